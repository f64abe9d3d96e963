/* An indirect call is promoted to a local function of another unit, and that
   unit gets the counts of what was inlined from it.  */
/* { dg-do run } */
/* { dg-options "-flto -fdump-ipa-profile_estimate" } */
/* { dg-additional-sources other/callees.c } */
/* clang-format off */

extern int (*volatile handlers[2]) (int);
extern int pick (int);
volatile int sink;

int
main (void)
{
  for (int n = 0; n < 400000; n++)
    sink = handlers[pick (n)] (n);	/* count(400000) */
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { check-match pick % } } */
/* { dg-final { check-match usual % } } */
/* { dg-final { scan-ipa-dump {call \d: 3\d{5} to usual} afdo } } */
/* { dg-final { scan-ipa-dump {speculative call main/\d+ => usual} profile_estimate } } */
