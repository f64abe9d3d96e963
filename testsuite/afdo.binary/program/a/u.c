/* A static function that has a namesake in b/u.c.  */
/* clang-format off */
#include "../shared.h"

static int __attribute__ ((noinline, noipa))
f (int n)
{
  if (n < 0)
    {
      complain (n);
      sink = 1;
    }
  return mix ((struct pair){ n, n + 1 });
}

/* Never called, and so long that its lines would cover the live code if they
   were taken to start at address 0.  */

void
unused (void)
{
#define TEN(x) x x x x x x x x x x
  TEN (TEN (TEN (sink = 1; sink = 2;)))
}

int
run_a (int n)
{
  return f (n) + 1;
}
