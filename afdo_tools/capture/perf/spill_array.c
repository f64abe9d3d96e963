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
  return *(const uint64_t *) item;
}

/* Make a chunk of the tail of ARRAY.  */

static void
store_tail (struct spill_array *array)
{
  const uint8_t *items = array->tail.items;
  size_t size = array->tail.length;
  struct stored_bytes bytes;

  /* With no room for a temporary file, memory will have to do.  */
  if (!byte_store_reserve (&array->store->bytes, size, &bytes)
      || !stored_bytes_write (&bytes, 0, items, size))
    bytes = (struct stored_bytes){ .size = size,
				   .memory = xmemdup (items, size, size) };
  AFDO_VEC_PUSH (array->chunks, (struct spill_chunk){ key_of (items), bytes });
  array->tail.length = 0;
}

void
spill_array_push (struct spill_array *array, const void *item)
{
  size_t size = array->item_size;

  assert (size <= SPILL_MAX_ITEM_SIZE);
  if (array->length > 0 && key_of (item) < key_of (spill_array_last (array)))
    array->unsorted = true;
  if (array->tail.length == SPILL_CHUNK_ITEMS * size)
    store_tail (array);
  AFDO_VEC_RESERVE (array->tail, size);
  memcpy (array->tail.items + array->tail.length, item, size);
  array->tail.length += size;
  array->length++;
}

void *
spill_array_last (const struct spill_array *array)
{
  return array->length == 0
	   ? NULL
	   : array->tail.items + array->tail.length - array->item_size;
}

const void *
spill_array_at (const struct spill_array *array, struct spill_cursor *cursor,
		size_t index)
{
  size_t number = index / SPILL_CHUNK_ITEMS;
  size_t offset = index % SPILL_CHUNK_ITEMS * array->item_size;

  assert (index < array->length);
  if (number == array->chunks.length)
    return array->tail.items + offset;

  const struct stored_bytes *bytes = &array->chunks.items[number].bytes;
  if (bytes->memory)
    return bytes->memory + offset;

  /* A store never uses a place in its file twice.  */
  if (cursor->end != bytes->offset + bytes->size
      && !stored_bytes_read (bytes, 0, bytes->size, cursor->bytes))
    {
      array->store->error = errno;
      memset (cursor->bytes, 0, sizeof cursor->bytes);
    }
  cursor->end = bytes->offset + bytes->size;
  return cursor->bytes + offset;
}

/* Return the number of the last chunk of ARRAY that begins with a key up to
   KEY, or else 0.  The tail counts as a chunk.  */

static size_t
find_chunk (const struct spill_array *array, uint64_t key)
{
  assert (!array->unsorted);
  if (array->chunks.length == 0 || key >= key_of (array->tail.items))
    return array->chunks.length;
  return (COUNT_UP_TO (array->chunks, first_key, key) ?: 1) - 1;
}

size_t
spill_array_count_up_to (const struct spill_array *array,
			 struct spill_cursor *cursor, uint64_t key)
{
  size_t first = find_chunk (array, key) * SPILL_CHUNK_ITEMS;
  size_t n = MIN (array->length - first, SPILL_CHUNK_ITEMS);

  if (n == 0)
    return 0;
  return first
	 + count_up_to (spill_array_at (array, cursor, first), n,
			array->item_size, 0, sizeof key, key);
}

void
spill_array_sort (struct spill_array *array, struct spill_cursor *cursor,
		  int (*compare) (const void *, const void *))
{
  if (!array->unsorted)
    return;

  size_t n = array->length, size = array->item_size;
  uint8_t *items = xcalloc (n, size);
  for (size_t i = 0; i < n; i++)
    memcpy (items + i * size, spill_array_at (array, cursor, i), size);
  qsort (items, n, size, compare);
  spill_array_free (array);
  for (size_t i = 0; i < n; i++)
    spill_array_push (array, items + i * size);
  free (items);
}

void
spill_array_trim (struct spill_array *array, uint64_t key)
{
  size_t n_chunks = find_chunk (array, key), n = 0;

  for (size_t i = 0; i < n_chunks; i++)
    byte_store_release (&array->store->bytes, &array->chunks.items[i].bytes);
  AFDO_VEC_DROP_FIRST (array->chunks, n_chunks);
  array->length -= n_chunks * SPILL_CHUNK_ITEMS;

  /* The tail needs no cursor.  */
  if (array->chunks.length == 0)
    n = (spill_array_count_up_to (array, NULL, key) ?: 1) - 1;
  AFDO_VEC_DROP_FIRST (array->tail, n * array->item_size);
  array->length -= n;
  array->trimmed |= n_chunks + n > 0;
}

void
spill_array_free (struct spill_array *array)
{
  AFDO_VEC_FOR_EACH (chunk, array->chunks)
    byte_store_release (&array->store->bytes, &chunk->bytes);
  AFDO_VEC_FREE (array->chunks);
  AFDO_VEC_FREE (array->tail);
  array->length = 0;
  array->unsorted = false;
}
