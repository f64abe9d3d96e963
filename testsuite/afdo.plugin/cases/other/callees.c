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

int (*volatile handlers[2]) (int) = { usual, unusual };

int
pick (int n)
{
  return n % 8 == 0;
}
