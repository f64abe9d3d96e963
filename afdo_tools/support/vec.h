/* Growable arrays.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_VEC_H
#define AFDO_VEC_H

#include "support/sort.h"

/* The type of a growable array of TYPE.  All zeros is an empty one.  The
   macros below take the array itself, and may evaluate it more than once.  */
#define AFDO_VEC(type) \
  struct               \
  {                    \
    type *items;       \
    size_t length;     \
    size_t capacity;   \
  }

extern void *afdo_vec_grow (void *items, size_t *capacity, size_t wanted,
			    size_t item_size);

/* Make room in VEC for N more items.  */
#define AFDO_VEC_RESERVE(vec, n)                                        \
  ((vec).length + (n) <= (vec).capacity                                 \
     ? (void) 0                                                         \
     : (void) ((vec).items = (__typeof__ ((vec).items)) afdo_vec_grow ( \
		 (vec).items, &(vec).capacity, (vec).length + (n),      \
		 sizeof *(vec).items)))

/* Append a value, which must not refer to VEC's items or length.  */
#define AFDO_VEC_PUSH(vec, ...) \
  (AFDO_VEC_RESERVE (vec, 1),   \
   (void) ((vec).items[(vec).length++] = (__VA_ARGS__)))

#define AFDO_VEC_LAST(vec) ((vec).items[(vec).length - 1])

/* Loop with ITEM, a new variable, pointing to each item of VEC in turn.  */
#define AFDO_VEC_FOR_EACH(item, vec)                  \
  for (__typeof__ (*(vec).items) *item = (vec).items; \
       item && item < (vec).items + (vec).length; item++)

/* Remove the first N items of VEC.  */
#define AFDO_VEC_DROP_FIRST(vec, n)                           \
  ((n) == 0 ? (void) 0                                        \
	    : (void) memmove ((vec).items, (vec).items + (n), \
			      ((vec).length -= (n)) * sizeof *(vec).items))

/* Sort VEC with a qsort comparison function.  */
#define AFDO_VEC_SORT(vec, compare) \
  afdo_sort ((vec).items, (vec).length, sizeof *(vec).items, compare)

/* Give back the room of VEC that its items do not need.  */
#define AFDO_VEC_TRIM(vec)                                                    \
  ((vec).length == 0 ? AFDO_VEC_FREE (vec)                                    \
		     : (void) ((vec).items = xrealloc (                       \
				 (vec).items, ((vec).capacity = (vec).length) \
						* sizeof *(vec).items)))

/* Release VEC's memory and leave it empty.  */
#define AFDO_VEC_FREE(vec)                 \
  (free ((vec).items), (vec).items = NULL, \
   (void) ((vec).length = (vec).capacity = 0))

#endif /* AFDO_VEC_H */
