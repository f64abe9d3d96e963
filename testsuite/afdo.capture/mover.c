/* A program that moves its code to anonymous memory, as for huge pages.
   Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.  */

/* Its arguments are "move" or "stay", and the number of rounds.  With 0 rounds
   it prints a line, and runs until its input ends.  */

#define _GNU_SOURCE
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096

extern char _init[], etext[];

__attribute__ ((noipa)) unsigned
spin (unsigned x)
{
  for (int i = 0; i < 20000; i++)
    x = x % 4 ? x * 33 + (x >> 7) : x * 5 + (x >> 3) + 1;
  return x;
}

/* Put a copy in the place of all the code.  Return 0 on success.  */

static int
move_code (void)
{
  uintptr_t start = (uintptr_t) _init & -PAGE;
  size_t size = ((uintptr_t) etext - start + PAGE - 1) & -PAGE;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  /* cppcheck-suppress invalidFunctionArg */
  char *copy = mmap (NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

  if (copy == MAP_FAILED)
    return 1;
  memcpy (copy, (void *) start, size);
  return mprotect (copy, size, PROT_READ | PROT_EXEC) != 0
	 || mremap (copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
		    (void *) start)
	      == MAP_FAILED
	 || mprotect ((void *) start, size, PROT_READ | PROT_EXEC) != 0;
}

int
main (int argc, char **argv)
{
  struct pollfd input = { .fd = 0, .events = POLLIN };
  volatile unsigned x = 1;

  if (argc != 3 || (strcmp (argv[1], "move") == 0 && move_code () != 0))
    return 1;

  int rounds = atoi (argv[2]);
  puts ("ready");
  fflush (stdout);
  for (int i = 0; rounds != 0 ? i < rounds : poll (&input, 1, 0) == 0; i++)
    x = spin (x);
  return 0;
}
