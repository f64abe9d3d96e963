/* The sampled build inlined two instances of a local template into a function
   that has gone.  DWARF tells them apart by their arguments alone.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink;

template <int N> __attribute__ ((noipa)) static void	/* was: template <int N> static inline void */
step (int n)
{
  if (n % N == 0)
    sink = N;
  sink = n;
}

__attribute__ ((noipa)) void
current (int limit)		/* was: former (void) */
{
  while (limit-- > 0)		/* was: for (int n = 0; n < 400000; n++) step<2> (n); */
    step<2> (limit);		/* was: for (int n = 0; n < 100000; n++) step<8> (n); */
  step<8> (0);			/* new */
}

int
main ()
{
  current (1);			/* was: former (); */
  return 0;
}

/* { dg-final { scan-ipa-dump {^Function _Z4stepILi2EEvi: .*\n  bb 0: (3[5-9]|4[0-4])\d{4},} afdo } } */
/* { dg-final { scan-ipa-dump {^Function _Z4stepILi8EEvi: .*\n  bb 0: (8[5-9]|9\d|1[01]\d)\d{3},} afdo } } */
