/* Two phases with as many calls, of which one takes far longer.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.  */

static volatile double sink = 1;

__attribute__ ((noipa)) void
fast (double x)
{
  for (int i = 0; i < 2000; i++)
    __asm__ volatile("" : : "m"(x));
}

/* Each division waits for the one before.  */

__attribute__ ((noipa)) void
slow (double x)
{
  for (int i = 0; i < 2000; i++)
    x = 3.1 / x;
  sink = x;
}

int
main (void)
{
  for (int round = 0; round < 40; round++)
    {
      for (int i = 0; i < 1000; i++)
	fast (sink);
      for (int i = 0; i < 1000; i++)
	slow (sink);
    }
  return 0;
}
