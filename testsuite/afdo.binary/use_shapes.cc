/* A lambda, a local class and calls into another unit.  */
/* clang-format off */
#include "shapes.h"

int
main (int argc, char **)
{
  struct local
  {
    static int __attribute__ ((noinline))
    negate (int n)
    {
      return -n * sink;
    }
  };
  plane::shape shape (argc);
  auto add = [&] (int n)
  {
    sink = n;
    sink = sink + argc;
  };

  add (shape.area ());
  int unused = argc;
  unused++;
  sink = shape.grow (local::negate (plane::twice (argc)));
  return 0;
}
