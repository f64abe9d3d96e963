/* Calls that the sampled build inlined are inlined again, and each keeps its
   own counts.  */
/* { dg-do run } */
/* { dg-options "--param=early-inlining-insns=0" } */
/* clang-format off */

volatile int sink, yes = 1, no;

static inline void
step (volatile int *flag)
{
  if (*flag)
    sink = sink + 1;		/* count(300000) */
  else
    sink = sink * 3;		/* count(100000) */
  sink = sink ^ 5;
}

__attribute__ ((noipa)) void
always (void)
{
  step (&yes);
}

__attribute__ ((noipa)) void
seldom (void)
{
  step (&no);
}

int
main (void)
{
  for (int n = 0; n < 300000; n++)
    always ();
  for (int n = 0; n < 100000; n++)
    seldom ();
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { scan-ipa-dump {inlining step into (always|seldom) as in the sampled build} afdo } } */
