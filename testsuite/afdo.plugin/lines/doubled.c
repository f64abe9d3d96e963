/* A count that is too high behind a new test says nothing of that test.  */
/* { dg-do run } */
/* clang-format off */

#define SEPARATE __attribute__ ((noipa))

volatile int sink, zero;

SEPARATE void first (int n) { sink = n; }
SEPARATE void second (int n) { sink = -n; }

SEPARATE void
grown (int n)
{
  first (n);
  if (n & 16)			/* new */
    sink = 1;			/* count(200000) */ /* new */
  second (n);			/* was:   for (int i = zero; i < 2; i++) second (n); */
  first (n);
  first (n + 1);
}

int
main (void)
{
  for (int n = 0; n < 400000; n++)
    grown (n);
  return 0;
}

/* { dg-final { check-counts } } */
