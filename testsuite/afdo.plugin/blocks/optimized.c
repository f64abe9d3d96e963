/* Tags stay true where optimization vectorizes, merges or empties blocks.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink;
int left[64], right[64], kind;

__attribute__ ((noipa)) void
add (void)
{
  for (int i = 0; i < 64; i++)
    left[i] += right[i];	/* count(6400000) */
}

__attribute__ ((noipa)) void note (int n) { sink = n; }

/* The two calls of note are merged.  */
__attribute__ ((noipa)) int
twins (int n)
{
  if (n % 4 == 0)
    {
      note (7);			/* count(400000) */
      return 1;
    }
  sink = n;
  if (n % 2 != 0)
    {
      note (7);			/* count(800000) */
      return 1;
    }
  return sink;
}

/* The stores sink out of the cases.  */
__attribute__ ((noipa)) void
classify (int n)
{
  switch (n)
    {
    case 0:
      kind = 5;			/* count(800000) */
      break;
    case 1:
      kind = 9;			/* count(400000) */
      break;
    case 2:
      kind = 2;			/* count(200000) */
      break;
    case 3:
      kind = 7;
      break;
    case 4:
      note (n);
      break;
    default:
      sink = n;
    }
}

/* On AArch64 the scheduler hoists the marker of the arm above its branch.  */
__attribute__ ((noipa)) int
divide (int rounds)
{
  int sum = 0;

  for (int k = 0; k < rounds; k++)
    for (int i = 0; i < 64; i++)
      if (right[i] % 7 == 0)
	sum += right[i] / (k + 1);	/* count(100000) */
  return sum;
}

/* Its one call is lost to sampling.  */
static void
run (void)
{
  for (int n = 1; n <= 1600000; n++)
    {
      if (n % 16 == 0)
	add ();			/* count(100000) */
      twins (n);
      classify (__builtin_ctz (n));
    }
}

int
main (void)
{
  if (!sink)
    run ();
  for (int i = 0; i < 64; i++)
    right[i] = i;
  sink = divide (10000);
  return 0;
}

/* { dg-final { check-counts } } */
/* { dg-final { check-placement main normal } } */
/* { dg-final { scan-assembler-not {main\.cold} } } */
