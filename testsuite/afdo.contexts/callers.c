/* Functions that behave differently by caller.  Each has too much code for GCC
   to inline it unasked.  */

#include "hit.h"

#define NOINLINE __attribute__ ((noipa))
#define WORK(n) (sink = n, sink = sink * 3, sink = sink ^ n, sink = sink + 7)
#define MUCH_WORK(n) (WORK (n), WORK (n))

volatile unsigned sink;
volatile int yes = 1, no = 0;

NOINLINE void
unit_of_count (void)
{
  hit (0);
  sink = 0;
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

/* GCC cannot be made to inline this.  */

NOINLINE void
apart (int first)
{
  if (first)
    {
      hit (6);
      sink = 15;
    }
  else
    {
      sink = 16;
      hit (7);
    }
  MUCH_WORK (9);
}

NOINLINE void
rare_caller (int round)
{
  choose (yes);
  outer (yes);
  apart (yes);
  steady (round);
  sink = 0;
}

NOINLINE void
usual_caller (int round)
{
  choose (no);
  outer (no);
  apart (no);
  steady (round);
  sink = 0;
}

int
main (void)
{
  for (int round = 0; round < rounds; round++)
    {
      unit_of_count ();
      rare_caller (round);
      usual_caller (round);
      usual_caller (round);
    }
  return 0;
}
