/* A program that spends a moment in one function, in two processes.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

volatile unsigned sink;

__attribute__ ((noinline)) void
spin (void)
{
  for (unsigned i = 0; i < 100000; i++)
    sink += i;
}

__attribute__ ((noinline)) void
idle (void)
{
  sink = 0;
}

int
main (void)
{
  /* Only the child works, and no record tells of its mappings.  */
  if (fork () != 0)
    return wait (NULL) < 0;
  do
    spin ();
  while (clock () < CLOCKS_PER_SEC / 40);
  return 0;
}
