/* Searching sorted arrays.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SORTED_SEARCH_H
#define AFDO_SORTED_SEARCH_H

#include "support/system.h"

/* Return the first index below N for which IS_BEFORE, given DATA, is false, or
   else N.  It must be false for all later ones too.  */

static inline size_t
partition_point (size_t n, bool (*is_before) (size_t, const void *),
		 const void *data)
{
  size_t low = 0;

  while (low < n)
    {
      size_t middle = low + (n - low) / 2;

      if (is_before (middle, data))
	low = middle + 1;
      else
	n = middle;
    }
  return low;
}

/* Return the number at FIELD, whose WIDTH is that of a uint32_t or a
   uint64_t.  */

static inline uint64_t
load_key (const char *field, size_t width)
{
  uint32_t small;
  uint64_t large;

  if (width == sizeof small)
    {
      memcpy (&small, field, sizeof small);
      return small;
    }
  memcpy (&large, field, sizeof large);
  return large;
}

/* Return how many of the N items at ITEMS, each of SIZE bytes and with a
   rising number of WIDTH bytes at OFFSET, have one that is at most KEY.  The
   loop needs no branch on the numbers, which would be mispredicted every other
   time.  */

static inline size_t
count_up_to (const void *items, size_t n, size_t size, size_t offset,
	     size_t width, uint64_t key)
{
  const char *low = (const char *) items;

  if (n == 0)
    return 0;
  for (; n > 1; n -= n / 2)
    {
      const char *middle = low + n / 2 * size;
      low = load_key (middle + offset, width) <= key ? middle : low;
    }
  return ((size_t) (low - (const char *) items) / size
	  + (load_key (low + offset, width) <= key));
}

/* Return how many items of VEC, which is sorted by FIELD, have a FIELD of at
   most KEY, or of less than KEY.  */
#define COUNT_UP_TO(vec, field, key)                           \
  count_up_to ((vec).items, (vec).length, sizeof *(vec).items, \
	       offsetof (__typeof__ (*(vec).items), field),    \
	       sizeof (vec).items->field, key)
#define COUNT_BELOW(vec, field, key) \
  ((key) == 0 ? 0 : COUNT_UP_TO (vec, field, (key) -1))

#endif /* AFDO_SORTED_SEARCH_H */
