/* Counts are recovered after edits, unless too little is left.  */
/* { dg-do run } */
/* clang-format off */

#define SEPARATE __attribute__ ((noipa))

volatile int sink, never;

extern "C"
{
SEPARATE void first (int n) { sink = n; }
SEPARATE void second (int n) { sink = -n; }
SEPARATE void third (int n) { sink = ~n; }

SEPARATE void
grown (int n)
{
  /* A comment, and a test that is never true.  */	/* new */
  if (never > 3)					/* new */
    sink = 11;						/* new */
  if (n % 2 == 0)
    first (n);			/* count(200000) */
  sink = 12;						/* new */
  sink = 13;						/* new */
  sink = 14;						/* new */
  if (n % 8 == 0)
    second (n);			/* count(50000) */
  /* was: sink = 15; */
  third (n);			/* count(400000) */
}

SEPARATE void
renamed (int n)			/* was: former (int n) */
{
  if (n % 4 == 1)
    second (n);			/* count(100000) */
  else
    third (n + 1);		/* count(300000) */
  sink = 21;
}

SEPARATE void
rewritten (int n)
{
  while (n > 9)			/* was: if (n % 2 == 0) */
    n = n / 3 + never;		/* was: first (n); */
  for (; n < 2; n++)		/* was: if (n % 3 == 0) */
    sink = sink * n;		/* was: second (n); */
  sink = n;			/* count(400000) */ /* was: third (n); */
}

SEPARATE void added (int n) { if (n > never) sink = 31; }	/* new */
}

SEPARATE void
widened (long n, bool)		/* was: widened (int n) */
{
  if (n % 16 < 3)
    third (n);			/* count(75000) */
  sink = 41;
  first (n);			/* count(400000) */
}

int
main ()
{
  for (int n = 0; n < 400000; n++)
    {
      grown (n);
      renamed (n);		/* was: former (n); */
      rewritten (n);
      widened (n, true);	/* was: widened (n); */
      added (n);		/* new */
    }
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { check-match first % } } */
/* { dg-final { check-match grown changed-% } } */
/* { dg-final { scan-ipa-dump {^Function renamed: .*, from former$} afdo } } */
/* { dg-final { scan-ipa-dump {^Function _Z7widenedlb: .*, from _Z7widenedi$} afdo } } */
/* { dg-final { check-match rewritten misfit } } */
/* { dg-final { check-match added absent } } */
/* { dg-final { check-placement added normal } } */
/* { dg-final { check-placement rewritten normal } } */
