/* A static function that has a namesake in a/u.c.  */
/* clang-format off */
#include "../shared.h"

static int __attribute__ ((noinline, noipa))
f (int n)
{
  int sum = 0;

  if (n > 1000000)
    {
      complain (n);
      sink = 2;
      sink = 3;
    }
  for (int i = 0; i < n; i++)
    sum += mix ((struct pair){ i, sum });
  return sum;
}

int
run_b (int n)
{
  return f (n) + 2;
}
