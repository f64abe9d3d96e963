/* GCC derives the options of these functions afresh, and clones one.  The arms
   of their tests become conditional moves, so only markers count them.  */

volatile int sink;

static __attribute__ ((noinline)) void
cloned (int times, int stride)
{
  for (int n = 0; n < times; n += stride)
    if (n % 5 == 0)
      sink = n;
}

__attribute__ ((noipa, optimize ("O3"))) int
with_attribute (int n)
{
  int sum = 1;

  for (int i = 0; i < (n & 3); i++)
    if (n % 13 == 0)
      continue;
    else if (sink > i)
      sum = 7;
  return sum;
}

__attribute__ ((noipa, optimize ("O0"))) int
unoptimized (int n)
{
  return n & 4 ? sink : 0;
}

#pragma GCC optimize("no-strict-aliasing")

__attribute__ ((noipa)) int
with_pragma (int n)
{
  if (n % 3 == 0)
    {
      if (n % 17 != 0)
	return 0;
      sink = 2;
    }
  return n;
}

int
main (void)
{
  for (int n = 0; n < 30000; n++)
    sink = with_attribute (n) + unoptimized (n) + with_pragma (n);
  cloned (sink + 50000, 1);
  cloned (sink, 1);
  return 0;
}
