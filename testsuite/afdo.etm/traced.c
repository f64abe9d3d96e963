/* A program with each kind of control flow, and counts that are easy to tell.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.  */

#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#define OPAQUE __attribute__ ((noipa))

static volatile int sink;
static jmp_buf escape;

OPAQUE static int
fibonacci (int n)
{
  if (n < 2)
    return n;
  sink = fibonacci (n - 1) + fibonacci (n - 2);
  return sink;
}

OPAQUE static int
compare (const void *a, const void *b)
{
  return *(const int *) a - *(const int *) b;
}

OPAQUE static void
rare (void)
{
  sink = 1;
}

OPAQUE static void
unused (void)
{
  sink = 2;
}

OPAQUE static void
give_up (void)
{
  longjmp (escape, 1);
}

OPAQUE static void
classify (int i)
{
  if (i % 100 == 0)
    rare ();
  if (i < 0)
    unused ();
  sink += i;
}

int
main (void)
{
  int numbers[40];

  for (int i = 0; i < 40; i++)
    numbers[i] = i * 17 % 40;
  qsort (numbers, 40, sizeof *numbers, compare);
  for (int i = 0; i < 700; i++)
    classify (i);
  fibonacci (11);
  __asm__ volatile("isb");
  sink = getppid ();
  if (!setjmp (escape))
    give_up ();
  return 0;
}
