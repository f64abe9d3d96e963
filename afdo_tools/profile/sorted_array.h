/* Arrays that stay sorted as they grow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SORTED_ARRAY_H
#define AFDO_SORTED_ARRAY_H

#include "support/system.h"

/* Search the LENGTH sorted ITEMS, of SIZE bytes each, for one that COMPARE
   finds equal to KEY.  Set *INDEX to where it is or belongs, and return true
   if it is there.  Try the last first, since most callers append.  */

static inline bool
sorted_find (const void *items, size_t length, size_t size, const void *key,
	     int (*compare) (const void *, const void *), size_t *index)
{
  size_t low = 0, high = length;

  for (size_t i = high - 1; low < high; i = low + (high - low) / 2)
    {
      int order = compare ((const char *) items + i * size, key);

      if (order == 0)
	{
	  *index = i;
	  return true;
	}
      if (order < 0)
	low = i + 1;
      else
	high = i;
    }
  *index = low;
  return false;
}

/* Return the address of the item of ARRAY, which has the members of an
   AFDO_VEC, that COMPARE finds equal to the variable KEY.  If there is none,
   insert a copy of KEY.  Most arrays are short, so they grow by half.  */
#define SORTED_SLOT(array, key, compare)                                   \
  ({                                                                       \
    size_t at_;                                                            \
    if (!sorted_find ((array).items, (array).length, sizeof (key), &(key), \
		      compare, &at_))                                      \
      {                                                                    \
	if ((array).length == (array).capacity)                            \
	  {                                                                \
	    (array).capacity += (array).capacity / 2 + 1;                  \
	    (array).items                                                  \
	      = xrealloc ((array).items, (array).capacity * sizeof (key)); \
	  }                                                                \
	if (at_ < (array).length++)                                        \
	  memmove ((array).items + at_ + 1, (array).items + at_,           \
		   ((array).length - 1 - at_) * sizeof (key));             \
	(array).items[at_] = (key);                                        \
      }                                                                    \
    (array).items + at_;                                                   \
  })

#endif /* AFDO_SORTED_ARRAY_H */
