/* Inference may send the flow through a call that no sample saw.  That is no
   sign that new code will make the call.  */
/* { dg-do run } */
/* clang-format off */

#define SEPARATE __attribute__ ((noipa))

volatile int sink, zero;

SEPARATE void work (int n) { sink = n; }
SEPARATE void complain (int n) { sink = ~n; }
SEPARATE void quit (void) { if (!zero) __builtin_exit (0); }

SEPARATE void							/* new */
checked (int n)							/* new */
{								/* new */
  if (n + zero < 0)						/* new */
    complain (n);						/* new */
  else								/* new */
    work (n);			/* count(600000) */		/* new */
}								/* new */

SEPARATE void
watchful (int n)
{
  if (zero > 5)
    complain (n);
  work (n);
}

int
main (void)
{
  for (int n = 0; n < 600000; n++)
    {
      watchful (n);
      checked (n);						/* new */
    }
  quit ();
  complain (0);
  return 0;
}

/* { dg-final { check-counts } } */
