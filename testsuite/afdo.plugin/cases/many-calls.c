/* GCC keeps a table of sizes for a function with many calls, and checks it.
   Inlining a hot call there, which reveals another, must not upset that.  */
/* { dg-do run } */
/* clang-format off */

#define TEN(X) X; X; X; X; X; X; X; X; X; X
#define TEST(N) if (n & 1 << (N) % 9) sink += N
#define TESTS(N) TEST (N); TEST (N + 1); TEST (N + 2); TEST (N + 3); TEST (N + 4)

volatile int sink;

__attribute__ ((noipa)) void
outside (int n)
{
  sink = n;
}

void
callback (int n)
{
  TEN (sink += n; sink += n; sink += n; sink += n);
}

void
large (int n, void (*function) (int))
{
  TESTS (0); TESTS (5); TESTS (10); TESTS (15);
  TESTS (20); TESTS (25); TESTS (30); TESTS (35);
  function (n);
  if (n < 0)
    outside (n);
}

__attribute__ ((noipa)) void
many (int n)
{
  if (n < 0)
    {
      TEN (TEN (outside (1)));
      TEN (outside (2); outside (3); outside (4));
    }
  large (n, callback);
  large (n & 7, outside);
  large (3, callback);
}

int
main (void)
{
  for (int n = 0; n < 20000; n++)
    many (n);
  return 0;
}

/* { dg-final { check-placement many normal } } */
