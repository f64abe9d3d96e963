/* A stretch of perf script output, taken apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/script/script_chunk.h"

uint32_t
script_name_number (struct script_names *names, const char *text,
		    size_t length)
{
  if (names->latest == 0 || length != names->latest_length
      || memcmp (names->table.list.items[names->latest - 1], text, length)
	   != 0)
    names->latest = afdo_name_number (&names->table, text, length, true);
  names->latest_length = length;
  return names->latest;
}

void
script_chunk_clear (struct script_chunk *chunk)
{
  chunk->samples.length = chunk->records.length = 0;
  chunk->words.length = chunk->dsos.length = 0;
  chunk->events.latest = chunk->files.latest = 0;
  afdo_name_table_free (&chunk->events.table);
  afdo_name_table_free (&chunk->files.table);
  afdo_diagnostics_clear (&chunk->diag);
}

void
script_chunk_free (struct script_chunk *chunk)
{
  script_chunk_clear (chunk);
  AFDO_VEC_FREE (chunk->block.bytes);
  AFDO_VEC_FREE (chunk->samples);
  AFDO_VEC_FREE (chunk->records);
  AFDO_VEC_FREE (chunk->words);
  AFDO_VEC_FREE (chunk->dsos);
}

void
script_name_dso (struct script_chunk *chunk, const char *text, size_t length,
		 struct script_address *address)
{
  const char *digits = text + length;
  uint64_t offset;

  /* The field dsoff adds the offset to the name.  */
  while (digits > text && text_hex_digit (digits[-1]) < 16)
    digits--;
  bool has_offset = digits - text > 3 && memcmp (digits - 3, "+0x", 3) == 0
		    && text_hex_digits (digits, &offset) != digits;
  address->dso = script_name_number (
    &chunk->files, text, has_offset ? (size_t) (digits - 3 - text) : length);
  if (has_offset && *text != '[' && address->value < KERNEL_HALF)
    *address = (struct script_address){ offset, address->dso | DSO_OF_OFFSET };
}

void
script_find_dso (struct script_chunk *chunk, const char *start,
		 const char *end, struct script_address *address)
{
  const char *path = NULL;

  /* Symbols have parentheses too, and so may paths.  */
  while (start != end && end[-1] == ')'
	 && !(path && (*path == '/' || *path == '['))
	 && (start = memchr (start, '(', end - start)))
    if (text_is_blank (start++ [-1]))
      path = start;
  if (path)
    script_name_dso (chunk, path, end - 1 - path, address);
}

void
script_add_word (struct script_chunk *chunk, struct script_address address)
{
  AFDO_VEC_PUSH (chunk->words, address.value);
  while (address.dso != 0 && chunk->dsos.length < chunk->words.length)
    AFDO_VEC_PUSH (chunk->dsos, 0);
  if (address.dso != 0)
    AFDO_VEC_LAST (chunk->dsos) = address.dso;
}
