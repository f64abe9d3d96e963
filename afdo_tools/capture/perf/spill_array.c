/* Sorted arrays that may outgrow memory.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/spill_array.h"

#include "support/sorted_search.h"

#include <assert.h>

static uint64_t
key_of (const void *item)
{
  uint64_t key;

  memcpy (&key, item, sizeof key);
  return key;
}

/* Make a chunk of the tail of ARRAY, which is full.  */

static void
store_tail (struct spill_array *array)
{
  struct byte_store *store = &array->pool->store;
  struct spill_chunk chunk = { .first_key = key_of (array->tail.items) };

  /* With no room for a temporary file, memory will have to do.  */
  if (!byte_store_reserve (store, SPILL_CHUNK_SIZE, &chunk.bytes)
      || !stored_bytes_write (&chunk.bytes, 0, array->tail.items,
			      SPILL_CHUNK_SIZE))
    chunk.bytes
      = (struct stored_bytes){ .size = SPILL_CHUNK_SIZE,
			       .memory = XDUPVEC (uint8_t, array->tail.items,
						  SPILL_CHUNK_SIZE) };
  AFDO_VEC_PUSH (array->chunks, chunk);
  array->tail.length = 0;
}

void
spill_array_push (struct spill_array *array, const void *item)
{
  size_t size = array->pool->item_size;

  assert (size >= sizeof (uint64_t) && (size & (size - 1)) == 0);
  if (array->length > 0 && key_of (item) < key_of (spill_array_last (array)))
    array->unsorted = true;
  if (array->tail.length == SPILL_CHUNK_SIZE)
    store_tail (array);
  AFDO_VEC_RESERVE (array->tail, size);
  memcpy (array->tail.items + array->tail.length, item, size);
  array->tail.length += size;
  array->length++;
}

void *
spill_array_last (const struct spill_array *array)
{
  return (array->length == 0
	    ? NULL
	    : array->tail.items + array->tail.length - array->pool->item_size);
}

/* Return the bytes of chunk NUMBER of ARRAY.  The tail counts as the last.  */

static const uint8_t *
read_chunk (const struct spill_array *array, struct spill_cursor *cursor,
	    size_t number)
{
  if (number == array->chunks.length)
    return array->tail.items;

  const struct stored_bytes *bytes = &array->chunks.items[number].bytes;
  if (bytes->memory)
    return bytes->memory;

  /* A store never uses a place in its file twice.  */
  if (cursor->end != bytes->offset + bytes->size
      && !stored_bytes_read (bytes, 0, bytes->size, cursor->bytes))
    {
      array->pool->error = errno;
      memset (cursor->bytes, 0, sizeof cursor->bytes);
    }
  cursor->end = bytes->offset + bytes->size;
  return cursor->bytes;
}

const void *
spill_array_at (const struct spill_array *array, struct spill_cursor *cursor,
		size_t index)
{
  size_t offset = (array->n_dropped + index) * array->pool->item_size;

  assert (index < array->length);
  return (read_chunk (array, cursor, offset / SPILL_CHUNK_SIZE)
	  + offset % SPILL_CHUNK_SIZE);
}

size_t
spill_array_count_up_to (const struct spill_array *array,
			 struct spill_cursor *cursor, uint64_t key)
{
  assert (!array->unsorted);
  if (array->length == 0)
    return 0;

  size_t n_begun = (key >= key_of (array->tail.items)
		      ? array->chunks.length + 1
		      : COUNT_UP_TO (array->chunks, first_key, key));
  if (n_begun == 0)
    return 0;

  size_t size = array->pool->item_size;
  size_t per_chunk = SPILL_CHUNK_SIZE >> __builtin_ctzl (size);
  size_t n = (n_begun - 1) * per_chunk;
  n += count_up_to (read_chunk (array, cursor, n_begun - 1),
		    MIN (per_chunk, array->n_dropped + array->length - n),
		    size, 0, key);
  return n - MIN (n, array->n_dropped);
}

void
spill_array_sort (struct spill_array *array)
{
  if (!array->unsorted)
    return;

  size_t n = array->length, size = array->pool->item_size;
  uint8_t *items = xcalloc (n, size);
  struct spill_cursor *cursor = XCNEW (struct spill_cursor);

  for (size_t i = 0; i < n; i++)
    memcpy (items + i * size, spill_array_at (array, cursor, i), size);
  qsort (items, n, size, array->pool->compare);
  spill_array_free (array);
  for (size_t i = 0; i < n; i++)
    spill_array_push (array, items + i * size);
  free (cursor);
  free (items);
}

void
spill_array_drop_first (struct spill_array *array, size_t n)
{
  size_t per_chunk = SPILL_CHUNK_SIZE / array->pool->item_size;

  assert (n <= array->length);
  array->length -= n;
  array->n_dropped += n;

  size_t n_chunks = MIN (array->n_dropped / per_chunk, array->chunks.length);
  for (size_t i = 0; i < n_chunks; i++)
    byte_store_release (&array->pool->store, &array->chunks.items[i].bytes);
  AFDO_VEC_DROP_FIRST (array->chunks, n_chunks);
  array->n_dropped -= n_chunks * per_chunk;
  if (array->chunks.length == 0)
    {
      AFDO_VEC_DROP_FIRST (array->tail,
			   array->n_dropped * array->pool->item_size);
      array->n_dropped = 0;
    }
}

void
spill_array_free (struct spill_array *array)
{
  spill_array_drop_first (array, array->length);
  AFDO_VEC_FREE (array->chunks);
  AFDO_VEC_FREE (array->tail);
  array->unsorted = false;
}

bool
spill_pool_check (const struct spill_pool *pool, const char *name,
		  struct afdo_diagnostics *diag)
{
  errno = pool->error;
  return errno == 0 || byte_store_failed (name, diag);
}
