/* Which parts of a profile belong to which parts of a body.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/pairing.h"

void *
afdo_first_on_line (void *items, uint32_t n, size_t size, int32_t line)
{
  uint32_t low = 0, high = n;

  while (low < high)
    {
      uint32_t middle = low + (high - low) / 2;
      const struct afdo_position *position
	= (const void *) ((const char *) items + middle * size);
      if (position->line < line)
	low = middle + 1;
      else
	high = middle;
    }
  return low < n ? (char *) items + low * size : NULL;
}
