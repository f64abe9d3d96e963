/* Sorted arrays that may outgrow memory.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPILL_ARRAY_H
#define AFDO_SPILL_ARRAY_H

#include "capture/perf/byte_store.h"

/* The bytes that are put aside, and read back, at a time.  */
#define SPILL_CHUNK_SIZE (32 * 1024)

/* What the arrays of one type of item share.  An item begins with its key, a
   uint64_t, and its size is a power of two.  */

struct spill_pool
{
  size_t item_size;

  /* An order for qsort that goes by the key first.  */
  int (*compare) (const void *, const void *);

  struct byte_store store;

  /* Why a chunk could not be read back, or 0.  Its items read as zeros.  */
  _Atomic int error;
};

struct spill_chunk
{
  uint64_t first_key;
  struct stored_bytes bytes;
};

/* All zeros, but for POOL, is an empty array.  */

struct spill_array
{
  struct spill_pool *pool;
  size_t length;

  /* The rest is private.  The items are in CHUNKS and then in TAIL, after
     N_DROPPED that are no longer wanted.  */
  AFDO_VEC (struct spill_chunk) chunks;
  AFDO_VEC (uint8_t) tail;
  size_t n_dropped;
  bool unsorted;
};

/* The chunk that one thread last read back for one pool.  All zeros is none.
 */

struct spill_cursor
{
  /* Where it ends in the store's file.  */
  uint64_t end;

  uint8_t bytes[SPILL_CHUNK_SIZE];
};

/* Append a copy of ITEM to ARRAY.  */
extern void spill_array_push (struct spill_array *array, const void *item);

/* Return the last item of ARRAY, or NULL.  All but its key may be changed.  */
extern void *spill_array_last (const struct spill_array *array);

/* Put ARRAY in order, which takes no time if its keys came in order.  */
extern void spill_array_sort (struct spill_array *array);

/* Remove the first N items of ARRAY.  */
extern void spill_array_drop_first (struct spill_array *array, size_t n);

/* Release the memory of ARRAY, and leave it empty.  */
extern void spill_array_free (struct spill_array *array);

/* Return item INDEX of ARRAY, which lasts until CURSOR is used again.  Any
   thread may call this, and the next.  */
extern const void *spill_array_at (const struct spill_array *array,
				   struct spill_cursor *cursor, size_t index);

/* Return how many items of ARRAY, which is sorted, have a key up to KEY.  */
extern size_t spill_array_count_up_to (const struct spill_array *array,
				       struct spill_cursor *cursor,
				       uint64_t key);

/* Fail if an item of POOL, which is for the capture NAME, has been lost.  */
extern bool spill_pool_check (const struct spill_pool *pool, const char *name,
			      struct afdo_diagnostics *diag);

#endif /* AFDO_SPILL_ARRAY_H */
