/* Recursion through calls that are chosen at random, so that hardly two call
   chains are alike.  */

volatile int sink;

static unsigned long state = 1;

#define WAY(n)                   \
  case n:                        \
    sink = walk (depth - 1) + n; \
    break

__attribute__ ((noipa)) int
walk (int depth)
{
  state = state * 6364136223846793005 + 1442695040888963407;
  if (depth > 0)
    switch (state >> 61)
      {
	WAY (0);
	WAY (1);
	WAY (2);
	WAY (3);
	WAY (4);
	WAY (5);
	WAY (6);
	WAY (7);
      }
  return 0;
}

int
main (void)
{
  for (int n = 0; n < 12000; n++)
    walk (24);
  return 0;
}
