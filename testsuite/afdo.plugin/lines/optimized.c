/* Lines whose code the sampled build has changed beyond recognition.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink, twenty_nine = 29;
int table[64];

/* The arm becomes a conditional move, which runs as often as the test.  The
   line has the counts of both, which would be 400,000 if the arm got that
   count.  */
__attribute__ ((noipa)) int
wrap (int j, int size)
{
  j--; if (j < 0) j += size;	/* count(170000..340000) */
  return table[j];
}

/* It is inlined into itself, on the line where a part would be.  With its
   last call made a loop, it is entered 832,040 times.  */
int leaves (int n) { return n < 2 ? 1 : leaves (n - 1) + leaves (n - 2); }

int
main (void)
{
  for (int n = 0; n < 200000; n++)
    sink = wrap (1 + n % 64, 64);
  sink = leaves (twenty_nine);
  return 0;
}

/* { dg-final { check-match wrap lines } } */
/* { dg-final { check-counts } } */
/* { dg-final { scan-ipa-dump {^Function leaves: .*\n  bb 0: (7[6-9]|8\d)\d{4},} afdo } } */
