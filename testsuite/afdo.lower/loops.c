/* Loops whose code no longer has the shape of their source.  The layout of the
   lines matters, and each statement that is checked says so in a comment.  */

/* clang-format off */

#define APART __attribute__ ((noipa))

int data[1000], spare[24], length = 1000;
volatile int sink;

APART void
touch (int i)
{
  sink = i;
}

/* The test is copied before the loop, and the return into both ways out.  */

APART int
copied_test (int n)
{
  int i = 0;
  while (i < n)				/* check */
    {
      touch (i);			/* check */
      i++;				/* check */
    }
  return i;
}

/* The second test is threaded away, and the statement before it copied.  */

APART void
threaded (int i)
{
  int odd = 0;
  if (i & 1)				/* check */
    {
      touch (1);			/* check */
      odd = 1;
    }
  sink = i;				/* check */
  if (odd)				/* check */
    touch (2);				/* check */
  touch (3);				/* check */
}

APART void
unrolled (int i)
{
#pragma GCC unroll 4
  for (int n = 0; n < 4; n++)
    touch (i + n);			/* check */
}

/* The division is hoisted out of the loop.  */

APART void
hoisted (int n, unsigned d)
{
  for (int i = 0; i < n; i++)
    {
      int third = d / 3;		/* check */
      touch (third + i);		/* check */
    }
}

/* The statement before the label ends where the one after it begins.  */

APART int
before_label (int i)
{
  int result = 0;
  if (i % 8 == 0)			/* check */
    {
      touch (i);			/* check */
      result = i;			/* check */
    }
  touch (result);			/* check */
  return 0;
}

/* The arm becomes a conditional move, and the loop can be vectorized.  */

APART int
conditional_sum (int limit)
{
  int sum = 0;
  for (int i = 0; i < length; i++)
    {
      if (data[i] > limit)		/* check */
	sum += data[i];
    }
  return sum;
}

/* For AArch64, the scheduler lifts the marker of the arm above the branch.  */

APART int
scheduled (int divisor)
{
  int sum = 0;
  for (int i = 0; i < length; i++)
    if (data[i] % 7 == 0)		/* check */
      sum += data[i] / divisor;		/* check */
  return sum;
}

/* The first test is folded away, and its marker is lost with the empty block
   that held it.  */

APART void
guarded (int i)
{
  if (i % 4)
    for (int n = 0; n < 24; n++)
      spare[n] = i;
}

int
main (void)
{
  for (int i = 0; i < length; i++)
    data[i] = i % 7;
  for (int i = 0; i < 20000; i++)
    {
      copied_test (i % 4);
      threaded (i);
      unrolled (i);
      hoisted (i % 8, i);
      before_label (i);
      guarded (i);
      if (i % 200 == 0)
	conditional_sum (3), scheduled (i + 1);
    }
  return 0;
}
