/* Counts follow code that is moved about within its function.  */
/* { dg-do run } */
/* clang-format off */

#define SEPARATE __attribute__ ((noipa))

volatile int sink, other, zero;

SEPARATE void first (int n) { sink = n; }
SEPARATE void second (int n) { sink = -n; }

SEPARATE void
negated (int n)
{
  if (n % 8 != 0)		/* was:   if (n % 8 == 0) */
    second (n);			/* count(350000) */ /* was:     first (n); */
  else
    first (n);			/* count(50000) */ /* was:     second (n); */
  sink = 1;
}

/* One call takes the rest of its arm along.  */
SEPARATE void
negated_blocks (int n)
{
  if (n % 4 != 0)		/* was:   if (n % 4 == 0) */
    {
      other = 2;		/* count(300000) */ /* was:       sink = 4; */
      other = 3;		/* was:       sink = 5; */
    }				/* was:       first (n); */
  else				/* was:       sink = 6; */
    {				/* was:     } */
      sink = 4;			/* count(100000) */ /* was:   else */
      sink = 5;			/* was:     { */
      first (n);		/* was:       other = 2; */
      sink = 6;			/* was:       other = 3; */
    }
}

/* Each line lands on code where it was, but only its columns tell.  */
SEPARATE void
without_calls (int n)
{
  other = 7;			/* new */
  if (n % 8 == 1)
    sink = 8;			/* count(50000) */
  other = 9;			/* new */
  if (n % 4 != 2)
    sink = 10;			/* count(300000) */
  sink = 11;
}

SEPARATE void
enclosed (int n)
{
  if (zero == 0)		/* new */
    {				/* new */
      if (n % 8 == 3)		/* was:   if (n % 8 == 3) */
        first (n);		/* count(50000) */ /* was:     first (n); */
      second (n);		/* count(400000) */ /* was:   second (n); */
    }				/* new */
  sink = 12;
}

/* Nothing says that a new test is rare.  */
SEPARATE void
unknown (int n)
{
  first (n);
  if (n & 16)			/* new */
    sink = 13;			/* count(200000) */ /* new */
  second (n);
}

/* This is too large to be inlined early.  */
inline void
helper (int n, int)		/* was: helper (int n) */
{
  if (n % 16 == 5)
    first (n);			/* count(25000) */
  sink = 14, other = 15, sink = 16, other = 17, sink = 18;
  second (n);
  sink = 19, other = 20, sink = 21, other = 22, sink = 23;
}

/* The instances of a template are alike, but for their counts.  */
enum step { coarse = 2, fine = 20 };

template <step every> static SEPARATE void
instance (int n, long)		/* was: instance (int n) */
{
  if (n % 8 == 2)
    first (n);
  second (every);
}

int
main ()
{
  for (int n = 0; n < 400000; n++)
    {
      negated (n);
      negated_blocks (n);
      without_calls (n);
      enclosed (n);
      unknown (n);
      helper (n, 0);		/* was:       helper (n); */
      instance<fine> (n, 0);	/* was:       instance<fine> (n); */
      if (n % 4 == 0)
	instance<coarse> (n, 0);	/* was: 	instance<coarse> (n); */
    }
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { scan-ipa-dump {^Function \w*step2E\w*: .*, from \w*step2E} afdo } } */
/* { dg-final { scan-ipa-dump {^Function \w*step20E\w*: .*, from \w*step20E} afdo } } */
