/* The sampled build merges two equal tails, so one has the counts of both and
   the other none.  */
/* { dg-do run } */
/* clang-format off */

volatile int sink;

__attribute__ ((noipa)) void left (void) { sink = 1; }
__attribute__ ((noipa)) void right (void) { sink = 2; }
__attribute__ ((noipa)) void usual (void) { sink = 3; }
__attribute__ ((noipa)) void rare (void) { sink = 4; }
__attribute__ ((noipa)) int is_odd_one (int n) { return n % 49 == 0; }

__attribute__ ((noipa)) void
step (int n)
{
  if (n % 3 == 0)
    {
      left ();
      if (is_odd_one (n))
	rare ();
      else
	usual ();		/* count(98000) */
    }
  else
    {
      right ();
      if (is_odd_one (n))
	rare ();
      else
	usual ();		/* count(196000) */
    }
  sink = n;
}

int
main (void)
{
  for (int n = 0; n < 300000; n++)
    step (n);
  return 0;
}

/* { dg-final { check-counts } } */
