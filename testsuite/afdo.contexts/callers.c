/* Functions that behave differently by caller.  Each has too much code for GCC
   to inline it unasked, and calls hit with a number of its own on each path.  */

#define NOINLINE __attribute__ ((noipa))
#define WORK(n) (sink = n, sink = sink * 3, sink = sink ^ n, sink = sink + 7)
#define MUCH_WORK(n) (WORK (n), WORK (n), WORK (n), WORK (n), WORK (n))

volatile unsigned sink;
volatile int yes = 1, no = 0;

NOINLINE void
hit (int number)
{
  sink = number;
}

void
choose (int first)
{
  MUCH_WORK (1);
  if (first)
    {
      hit (1);
      sink = 11;
    }
  else
    {
      sink = 12;
      hit (2);
    }
  MUCH_WORK (2);
}

/* What this does depends on the caller of its caller.  */

void
inner (int first)
{
  MUCH_WORK (3);
  if (first)
    {
      hit (3);
      sink = 13;
    }
  else
    {
      sink = 14;
      hit (4);
    }
  MUCH_WORK (4);
}

void
outer (int first)
{
  MUCH_WORK (5);
  inner (first);
  MUCH_WORK (6);
}

/* This does the same for all.  */

void
steady (int round)
{
  MUCH_WORK (7);
  if (round % 4 == 0)
    hit (5);
  MUCH_WORK (8);
}

NOINLINE void
rare_caller (int round)
{
  choose (yes);
  outer (yes);
  steady (round);
  sink = 0;
}

NOINLINE void
usual_caller (int round)
{
  choose (no);
  outer (no);
  steady (round);
  sink = 0;
}

int
main (void)
{
  for (int round = 0; round < 40000; round++)
    {
      rare_caller (round);
      usual_caller (round);
      usual_caller (round);
    }
  return 0;
}
