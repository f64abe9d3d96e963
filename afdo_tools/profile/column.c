/* Arrays of byte strings, compressed by the page.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/column.h"

#include "profile/tuning.h"
#include "support/parallel.h"
#include "support/sorted_search.h"

#include <zstd.h>
#include <zstd_errors.h>

/* A column begins with the number of its pages.  For each, the directory has
   the number of entries and the offset at which it ends.  */
#define DIRECTORY_ENTRY_SIZE 12

/* No page expands to more than this times its size, so that memory stays in
   proportion to the file.  One that would is padded.  */
#define MAX_EXPANSION 64

struct entry
{
  /* NULL until its page is expanded.  */
  const uint8_t *data;
  size_t size;
};

struct afdo_column
{
  uint32_t length, n_pages;
  const uint8_t *directory;
  struct afdo_cursor frames;

  /* NULL until the first use.  */
  struct entry *entries;
  uint8_t **pages;

  bool is_absent;
};

/* Compress the page at hand of WRITER.  */

static void
end_page (struct afdo_column_writer *writer)
{
  afdo_buffer *frames = &writer->frames;
  size_t size = writer->page.length, room = ZSTD_compressBound (size);
  size_t least_end = frames->length + size / MAX_EXPANSION + 1;

  if (!writer->context)
    {
      writer->context = ZSTD_createCCtx ();
      if (!writer->context)
	xmalloc_failed (room);
      ZSTD_CCtx_setParameter (writer->context, ZSTD_c_compressionLevel,
			      COMPRESSION_LEVEL);
      ZSTD_CCtx_setParameter (writer->context, ZSTD_c_checksumFlag, true);
    }
  AFDO_VEC_RESERVE (*frames, room);

  size_t stored
    = ZSTD_compress2 (writer->context, frames->items + frames->length, room,
		      writer->page.items, size);
  if (ZSTD_isError (stored))
    xmalloc_failed (room);
  frames->length += stored;
  while (frames->length < least_end)
    AFDO_VEC_PUSH (*frames, 0);

  afdo_put_u32 (&writer->directory, writer->length);
  afdo_put_u64 (&writer->directory, frames->length);
  writer->page.length = 0;
}

void
afdo_column_end_entry (struct afdo_column_writer *writer)
{
  afdo_put_leb128 (&writer->page, writer->entry.length);
  afdo_put_bytes (&writer->page, writer->entry.items, writer->entry.length);
  writer->entry.length = 0;
  writer->length++;
  if (writer->page.length >= COLUMN_PAGE_SIZE)
    end_page (writer);
}

afdo_buffer
afdo_column_finish (struct afdo_column_writer *writer)
{
  afdo_buffer bytes = { 0 };

  if (writer->page.length > 0)
    end_page (writer);
  if (writer->length > 0)
    afdo_put_u32 (&bytes, writer->directory.length / DIRECTORY_ENTRY_SIZE);
  afdo_put_bytes (&bytes, writer->directory.items, writer->directory.length);
  afdo_put_bytes (&bytes, writer->frames.items, writer->frames.length);

  ZSTD_freeCCtx (writer->context);
  AFDO_VEC_FREE (writer->entry);
  AFDO_VEC_FREE (writer->page);
  AFDO_VEC_FREE (writer->directory);
  AFDO_VEC_FREE (writer->frames);
  return bytes;
}

/* Return how many entries, or bytes, the first N pages of COLUMN have.  */

static uint32_t
entries_of_pages (const struct afdo_column *column, size_t n)
{
  return n ? afdo_load_le32 (column->directory
			     + (n - 1) * DIRECTORY_ENTRY_SIZE)
	   : 0;
}

static uint64_t
bytes_of_pages (const struct afdo_column *column, size_t n)
{
  return n ? afdo_load_le64 (column->directory + n * DIRECTORY_ENTRY_SIZE - 8)
	   : 0;
}

/* Return true if the pages of COLUMN share out its entries and its bytes.  */

static bool
has_sound_directory (const struct afdo_column *column)
{
  for (size_t n = 0; n < column->n_pages; n++)
    if (entries_of_pages (column, n) >= entries_of_pages (column, n + 1)
	|| bytes_of_pages (column, n) >= bytes_of_pages (column, n + 1))
      return false;
  return (entries_of_pages (column, column->n_pages) == column->length
	  && bytes_of_pages (column, column->n_pages) == column->frames.size);
}

struct afdo_column *
afdo_column_open (struct afdo_cursor stored, uint32_t length)
{
  struct afdo_column *column = XCNEW (struct afdo_column);

  column->length = length;
  column->is_absent = stored.size == 0;
  if (column->is_absent)
    return column;

  column->n_pages = afdo_cursor_u32 (&stored);
  column->directory = afdo_cursor_take (&stored, (uint64_t) column->n_pages
						   * DIRECTORY_ENTRY_SIZE);
  column->frames = (struct afdo_cursor){ .data = stored.data + stored.offset,
					 .size = afdo_cursor_left (&stored) };

  /* Without pages, each entry is damaged.  */
  if (stored.overrun || !has_sound_directory (column))
    column->n_pages = 0;
  return column;
}

void
afdo_column_close (struct afdo_column *column)
{
  if (!column)
    return;

  for (size_t i = 0; column->pages && i < column->n_pages; i++)
    free (column->pages[i]);
  free (column->pages);
  free (column->entries);
  free (column);
}

/* Give COLUMN room for its entries.  Many columns are never read.  */

static void
prepare (struct afdo_column *column)
{
  if (column->entries)
    return;
  column->entries = XCNEWVEC (struct entry, column->length);
  column->pages = XCNEWVEC (uint8_t *, column->n_pages);
}

void
afdo_column_set (struct afdo_column *column, uint32_t index, const void *data,
		 size_t size)
{
  prepare (column);
  column->entries[index] = (struct entry){ data, size };
}

/* An afdo_task_fn that fills in the entries of PAGE of the column CONTEXT.  */

static bool
expand_page (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t page)
{
  struct afdo_column *column = context;
  uint32_t first = entries_of_pages (column, page);
  uint32_t end = entries_of_pages (column, page + 1);

  if (column->pages[page])
    return column->entries[first].data != NULL;

  const uint8_t *frame = column->frames.data + bytes_of_pages (column, page);
  size_t room
    = bytes_of_pages (column, page + 1) - bytes_of_pages (column, page);
  size_t stored = ZSTD_findFrameCompressedSize (frame, room);
  uint64_t size = ZSTD_getFrameContentSize (frame, room);
  if (ZSTD_isError (stored) || size / MAX_EXPANSION > room)
    return false;

  uint8_t *bytes = column->pages[page] = xmalloc (size);
  size_t result = ZSTD_decompress (bytes, size, frame, stored);
  if (ZSTD_getErrorCode (result) == ZSTD_error_memory_allocation)
    xmalloc_failed (size);
  if (result != size)
    return false;

  struct afdo_cursor cursor = { .data = bytes, .size = size };
  for (struct entry *entry = column->entries + first;
       entry < column->entries + end; entry++)
    {
      entry->size = afdo_cursor_leb128 (&cursor);
      entry->data = afdo_cursor_take (&cursor, entry->size);
    }
  if (afdo_cursor_used_up (&cursor))
    return true;
  memset (column->entries + first, 0, (end - first) * sizeof (struct entry));
  return false;
}

/* A search of COLUMN for the page of entry number INDEX.  */

struct page_search
{
  const struct afdo_column *column;
  uint32_t index;
};

static bool
is_page_before (size_t page, const void *data)
{
  const struct page_search *search = data;
  return entries_of_pages (search->column, page + 1) <= search->index;
}

struct afdo_cursor
afdo_column_get (struct afdo_column *column, uint32_t index)
{
  if (!column->entries && column->is_absent)
    return (struct afdo_cursor){ 0 };
  prepare (column);

  const struct entry *entry = &column->entries[index];
  if (!entry->data && !column->is_absent
      && (column->n_pages == 0
	  || !expand_page (
	    column, 0,
	    partition_point (column->n_pages, is_page_before,
			     &(struct page_search){ column, index }))))
    return (struct afdo_cursor){ .overrun = true };
  return (struct afdo_cursor){ .data = entry->data, .size = entry->size };
}

bool
afdo_column_expand (struct afdo_column *column, unsigned jobs)
{
  if (column->is_absent)
    return true;
  prepare (column);
  return (column->n_pages > 0
	  && afdo_parallel_for (jobs, column->n_pages, expand_page, column));
}
