/* The second unit of indirect.c.  */

static int
usual (int n)
{
  return 3 * n;
}

static int
unusual (int n)
{
  return n / 3;
}

volatile int picked;
int (*volatile handlers[2]) (int) = { usual, unusual };

int
pick (int n)
{
  picked = n;
  return n % 8 == 0;
}
