/* Growable arrays.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/vec.h"

#include "support/huge_pages.h"

/* Return ITEMS moved to a block with room for at least WANTED items of
   ITEM_SIZE bytes, and update *CAPACITY.  */

void *
afdo_vec_grow (void *items, size_t *capacity, size_t wanted, size_t item_size)
{
  size_t bytes;

  *capacity = MAX (wanted, *capacity + *capacity / 2 + 2);
  if (__builtin_mul_overflow (*capacity, item_size, &bytes))
    xmalloc_failed (SIZE_MAX);
  return afdo_note_allocation (xrealloc (items, bytes), bytes);
}
