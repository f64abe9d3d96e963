/* Definitions that LTO inlines into another unit.  */
/* clang-format off */
#include "shapes.h"

volatile int sink;

__attribute__ ((noipa))
plane::shape::shape (int n)
{
  side = twice (n);
}

__attribute__ ((noipa))
plane::shape::~shape ()
{
  sink = side;
}

int
plane::shape::area () const
{
  sink = side;
  return side * sink;
}

int __attribute__ ((noipa))
plane::shape::grow (int n)
{
  return side += n;
}
