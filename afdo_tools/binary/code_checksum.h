/* A checksum that tells apart builds with no build ID.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* It covers the executable sections in the order of their headers, which strip
   leaves alone.  The emulated PMU records it where the kernel has the
   generation of an inode, since its captures are to have no trace of the file
   system that they were made on.  */

#ifndef AFDO_CODE_CHECKSUM_H
#define AFDO_CODE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The sum is 64-bit FNV-1a.  */
#define CODE_CHECKSUM_START UINT64_C (0xcbf29ce484222325)

/* Return SUM with the SIZE BYTES added.  */

static inline uint64_t
code_checksum_add (uint64_t sum, const uint8_t *bytes, size_t size)
{
  for (size_t i = 0; i < size; i++)
    sum = (sum ^ bytes[i]) * UINT64_C (0x100000001b3);
  return sum;
}

#endif /* AFDO_CODE_CHECKSUM_H */
