/* A program for BOLT to rearrange.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.  */

/* It is compiled twice, the second time with -DSECOND, for two static
   functions of one name.  The hints are wrong, so that BOLT inverts the
   branches, and moves blocks between a function and its cold part.  */

#include <stdlib.h>

#define APART __attribute__ ((noipa))
#define ROUNDS 40000

extern volatile unsigned sink;
extern unsigned second (unsigned);

static APART unsigned
namesake (unsigned n)
{
#ifdef SECOND
  while (n > 1000)
    n /= 7;
#else
  if (__builtin_expect (n % 8 != 0, 0))
    sink += n / 7;
#endif
  if (sink == 0xdeadbeef && n == 3)
    exit (sink / 5);
  return n;
}

#ifdef SECOND

volatile unsigned sink;

unsigned
second (unsigned n)
{
  return n % 4 ? namesake (n) : n;
}

#else

/* These two have the same code.  */

APART unsigned
often (unsigned n)
{
  for (unsigned i = n % 8; i > 0; i--)
    sink ^= i;
  return n;
}

APART unsigned
seldom (unsigned n)
{
  for (unsigned i = n % 8; i > 0; i--)
    sink ^= i;
  return n;
}

static APART __attribute__ ((cold)) void
complain (unsigned n)
{
  sink -= n;
}

APART unsigned
choose (unsigned n)
{
  if (n % 3 == 0)
    complain (n);
  if (__builtin_expect (n % 16 != 0, 0))
    sink += n * 5;
  else
    sink ^= n / 3;
  return n % 5 ? namesake (n) : second (n);
}

static unsigned
halve (unsigned n)
{
  return n / 2;
}

static unsigned
triple (unsigned n)
{
  return n * 3;
}

APART unsigned
dispatch (unsigned (*step) (unsigned), unsigned n)
{
  return step (n) + 1;
}

int
main (void)
{
  unsigned state = 1;

  for (unsigned round = 0; round < ROUNDS; round++)
    {
      state = state * 1103515245 + 12345;
      sink += choose (state >> 12);
      sink += dispatch (state >> 29 ? halve : triple, round);
      sink += state >> 30 ? often (state >> 16) : seldom (state >> 16);
    }
  return 0;
}

#endif
