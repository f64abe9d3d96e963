/* Code that samples miss is not taken for more, or for less, than it is.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink, never;

/* Its entries are mostly its own calls, and say little about main.  */
static __attribute__ ((noinline)) void
descend (int depth)
{
  for (int i = 0; i < 2000; i++)
    sink = i;
  if (depth > 0)
    descend (depth - 1);
  sink = depth;
}

int
main ()
{
  for (int n = 0; n < 400000; n++)
    {
      sink = n;
      if (never)
	__builtin_abort ();	/* count(0) */
    }
  descend (200);
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { scan-ipa-dump {^Function main: .*\n  bb 0: \d\d?,} afdo } } */
