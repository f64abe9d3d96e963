/* Sorting with the comparison inlined.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SORT_H
#define AFDO_SORT_H

#include "support/system.h"

/* Do as qsort does with the N ITEMS of SIZE bytes, but keep the order of those
   that COMPARE finds equal.  Most arrays here are nearly in order, so there is
   often little or nothing to merge, which qsort would not notice.  */

static inline __attribute__ ((always_inline)) void
afdo_sort (void *items, size_t n, size_t size,
	   int (*compare) (const void *, const void *))
{
  char *room = NULL;

  for (size_t width = 1; width < n; width *= 2)
    for (size_t middle = width; middle < n; middle += 2 * width)
      {
	char *right = (char *) items + middle * size,
	     *to = right - width * size;
	const char *end = right + MIN (width, n - middle) * size;

	if (compare (right - size, right) <= 0)
	  continue;
	if (!room)
	  room = (char *) xmalloc (n * size);

	const char *left = (char *) memcpy (room, to, width * size);
	for (; to < right; to += size)
	  if (right < end && compare (left, right) > 0)
	    memcpy (to, right, size), right += size;
	  else
	    memcpy (to, left, size), left += size;
      }
  free (room);
}

#endif /* AFDO_SORT_H */
