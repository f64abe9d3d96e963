/* Counts follow code in and out of helpers, and new code learns from old.  */
/* { dg-do run } */
/* clang-format off */

#define SEPARATE __attribute__ ((noipa))

volatile int sink, zero;

SEPARATE void first (int n) { sink = n; }
SEPARATE void second (int n) { sink = -n; }
SEPARATE void complain (int n) { sink = ~n; }

SEPARATE void
precedent (int n)
{
  if (n % 5 < 4)
    first (n);
  if (zero > 5)
    complain (n);
}

/* It has taken in the body of its callee.  */
SEPARATE void
absorbing (int n)
{
  second (n);
  if (n % 5 >= 4)		/* was: precedent (n); */
    sink = 1;			/* count(200000) */ /* new */
  if (n & 64)
    second (n + 1);
  second (n + 2);
}

SEPARATE void							/* new */
added (int n)							/* new */
{								/* new */
  if (n % 5 < 4)						/* new */
    sink = 2;			/* count(800000) */		/* new */
}								/* new */

SEPARATE void							/* new */
checked (int n)							/* new */
{								/* new */
  if (n + zero < 0)						/* new */
    complain (n);						/* new */
  else								/* new */
    second (n);			/* count(1000000) */		/* new */
}								/* new */

SEPARATE void							/* new */
guarded (int n)							/* new */
{								/* new */
  switch (n + zero)						/* new */
    {								/* new */
    case -9: case -7: case -4:					/* new */
      return;							/* new */
    }								/* new */
  if (n & 2)			/* count(850000) */		/* new */
    first (n);							/* new */
}								/* new */

/* It has not changed, but has a new caller.  */
SEPARATE void
promoted (int n)
{
  if (n & 7 * 128)
    sink = 5;			/* count(980000) */
}

/* This loop used to be in the function that now calls it, once.  */
SEPARATE void
extracted (void)		/* was: host (void) */
{
  for (int n = 0; n < 1000000; n++)
    {
      if (n % 8 == 3)
	first (n + 3);		/* count(125000) */
      precedent (n + 1);
      if (n % 8 == 0)
	promoted (n);
      absorbing (n);		/* count(1000000) */
      added (n), checked (n), guarded (n), promoted (n);	/* new */
    }
}				/* was: if (zero) complain (0); } */

SEPARATE void							/* new */
host (void)							/* new */
{								/* new */
  extracted ();							/* new */
  if (zero) complain (0);					/* new */
}								/* new */

int
main (void)
{
  host ();
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { scan-ipa-dump {^Function extracted: changed-blocks.*, from host$} afdo } } */
