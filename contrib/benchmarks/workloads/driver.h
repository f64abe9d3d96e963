/* Input and checksums for the drivers, in C and in C++.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef BENCHMARK_DRIVER_H
#define BENCHMARK_DRIVER_H

#include <stdio.h>
#include <stdlib.h>

/* Say that the run failed on SUBJECT because of REASON, and exit.  */

static inline __attribute__ ((noreturn)) void
fail (const char *subject, const char *reason)
{
  fprintf (stderr, "%s: %s\n", subject, reason);
  exit (1);
}

/* Return the contents of PATH, followed by a NUL, in memory from malloc.
   Store their length in *SIZE.  */

static inline char *
read_file (const char *path, size_t *size)
{
  FILE *file = fopen (path, "rb");
  if (!file || fseek (file, 0, SEEK_END) != 0)
    fail (path, "cannot be opened");
  *size = ftell (file);
  rewind (file);

  char *data = (char *) calloc (*size + 1, 1);
  if (!data || fread (data, 1, *size, file) != *size)
    fail (path, "cannot be read");
  fclose (file);
  return data;
}

/* Return SUM with the SIZE bytes at DATA mixed in.  The options are fixed so
   that no build gains or loses in this loop, which is no part of the program
   being measured.  */

static __attribute__ ((noipa, optimize ("Os"))) unsigned long
checksum (unsigned long sum, const char *data, size_t size)
{
  size_t i = 0;
  for (; i + sizeof sum <= size; i += sizeof sum)
    {
      unsigned long word;
      __builtin_memcpy (&word, data + i, sizeof word);
      sum = sum * 1000003 + word;
    }
  for (; i < size; i++)
    sum = sum * 1000003 + (unsigned char) data[i];
  return sum;
}

#endif
