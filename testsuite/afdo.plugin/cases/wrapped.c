/* New code that is called once may run for long, and so may what it calls.
   It must not be inlined where it seldom runs, nor be taken for cold.  */
/* { dg-do run } */
/* { dg-options "-fno-early-inlining" } */
/* clang-format off */

volatile int sink;

__attribute__ ((noipa)) void
work (int limit)
{
  for (int n = 0; n < limit; n++)
    sink = n;
}

static void							/* new */
wrapper (int limit)						/* new */
{								/* new */
  for (int n = limit; n > 0; n -= 3)				/* new */
    sink += n;							/* new */
  work (limit);							/* new */
}								/* new */

int
main (int argc, char **argv)
{
  /* So many rounds that a stray sample here does not make the call hot.  */
  wrapper (4000000 * argc);	/* was: work (4000000 * argc); */

  /* With no samples, a "main" that has changed would have no counts at all.  */
  for (int n = 0; n < 50000; n++)
    sink = n;
  return 0;
}

/* { dg-final { check-match wrapper absent } } */
/* { dg-final { check-placement wrapper normal } } */
/* { dg-final { check-placement main normal } } */
