/* Counts survive inlining, unrolling, jump threading and switches.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink;
volatile int rounds = 400000;

/* Inlined late into two callers, where its result is threaded away.  */
static int
is_rare (int n)
{
  for (int i = 0; i < 3; i++)
    sink = i;			/* count(1500000) */
  sink = n;			/* count(500000) */
  sink = n + 1;
  if (n % 8 == 0)
    {
      sink = 0;			/* count(150000) */
      return 1;
    }
  return 0;
}

__attribute__ ((noipa)) void
choose (int n)
{
  switch (n % 16)
    {
    case 0: case 1: case 2: case 3: case 4: case 5: case 6: case 7:
      sink += 3;		/* count(200000) */
      break;
    case 8: case 9: case 10: case 11:
      sink ^= n;		/* count(100000) */
      /* Fall through.  */
    case 12: case 13:
      sink *= 5;		/* count(150000) */
      break;
    default:
      sink = -n;		/* count(50000) */
    }
}

int
main (void)
{
  for (int n = 0; n < rounds; n++)
    {
      if (is_rare (n))
	sink = 7;		/* count(50000) */
      if (n % 4 == 0 && is_rare (2 * n))
	sink = n;		/* count(100000) */
      choose (n);		/* count(400000) */
    }
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { check-match main % } } */
/* { dg-final { check-match choose % } } */
/* { dg-final { scan-ipa-dump {^Function choose: [a-z]+, fit (100|9\d)%} afdo } } */
/* { dg-final { scan-assembler {\.text\.sorted} } } */
