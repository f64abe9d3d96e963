/* Sorted arrays that may outgrow memory.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPILL_ARRAY_H
#define AFDO_SPILL_ARRAY_H

#include "capture/perf/byte_store.h"

/* The items that are put aside, and read back, at a time, and the size of the
   largest.  */
#define SPILL_CHUNK_ITEMS 1024
#define SPILL_MAX_ITEM_SIZE 48

struct spill_store
{
  struct byte_store bytes;

  /* Why a chunk could not be read back, or 0.  Its items read as zeros.  */
  _Atomic int error;
};

struct spill_chunk
{
  uint64_t first_key;
  struct stored_bytes bytes;
};

/* Items that begin with their key, a uint64_t.  All zeros, but for the first
   two fields, is an empty array.  */

struct spill_array
{
  struct spill_store *store;
  size_t item_size;
  size_t length;

  /* Whether spill_array_trim has removed any.  */
  bool trimmed;

  /* The rest is private.  The items are in CHUNKS and then in TAIL.  */
  AFDO_VEC (struct spill_chunk) chunks;
  AFDO_VEC (uint8_t) tail;
  bool unsorted;
};

/* The chunk that one thread last read back from a store, and where that ends
   in the store's file.  All zeros is none.  */

struct spill_cursor
{
  uint64_t end;
  uint8_t bytes[SPILL_CHUNK_ITEMS * SPILL_MAX_ITEM_SIZE];
};

/* Append a copy of ITEM to ARRAY.  */
extern void spill_array_push (struct spill_array *array, const void *item);

/* Return the last item of ARRAY, or NULL.  All but its key may be changed.  */
extern void *spill_array_last (const struct spill_array *array);

/* Return item INDEX of ARRAY, which lasts until CURSOR is used again.  Any
   thread may call this, and the next.  */
extern const void *spill_array_at (const struct spill_array *array,
				   struct spill_cursor *cursor, size_t index);

/* Return how many items of ARRAY, which is sorted, have a key up to KEY.  */
extern size_t spill_array_count_up_to (const struct spill_array *array,
				       struct spill_cursor *cursor,
				       uint64_t key);

/* Sort ARRAY by COMPARE, unless its keys came in order.  */
extern void spill_array_sort (struct spill_array *array,
			      struct spill_cursor *cursor,
			      int (*compare) (const void *, const void *));

/* Let ARRAY, which is sorted, remove what comes before its last item with a
   key up to KEY.  Less than a chunk of that may stay.  */
extern void spill_array_trim (struct spill_array *array, uint64_t key);

/* Release the memory of ARRAY, and leave it empty.  */
extern void spill_array_free (struct spill_array *array);

#endif /* AFDO_SPILL_ARRAY_H */
