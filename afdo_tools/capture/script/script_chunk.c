/* A stretch of perf script output, taken apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/script/script_chunk.h"

/* Return true if NUMBER, which may be 0, stands in NAMES for the LENGTH bytes
   at TEXT.  */

static bool
stands_for (const struct script_names *names, uint32_t number,
	    const char *text, size_t length)
{
  return number != 0 && names->list.items[number - 1].length == length
	 && memcmp (names->list.items[number - 1].text, text, length) == 0;
}

uint32_t
script_names_number (struct script_names *names, const char *text,
		     size_t length)
{
  if (stands_for (names, names->latest, text, length))
    return names->latest;

  hashval_t hash = iterative_hash (text, length, 0);
  uint32_t number = afdo_count_table_get (&names->numbers, hash, length);
  if (stands_for (names, number, text, length))
    return names->latest = number;

  /* A name whose hash is taken merely gets more than one number.  */
  AFDO_VEC_PUSH (names->list, (struct script_name){ text, length });
  if (number == 0)
    afdo_count_table_add (&names->numbers, hash, length, names->list.length,
			  0);
  return names->latest = names->list.length;
}

static void
free_names (struct script_names *names)
{
  AFDO_VEC_FREE (names->list);
  afdo_count_table_free (&names->numbers);
  names->latest = 0;
}

void
script_chunk_clear (struct script_chunk *chunk)
{
  chunk->samples.length = 0;
  chunk->records.length = 0;
  chunk->words.length = 0;
  chunk->owners.length = 0;
  free_names (&chunk->events);
  free_names (&chunk->files);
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
  AFDO_VEC_FREE (chunk->owners);
}

void
script_chunk_name_owner (struct script_chunk *chunk, const char *text,
			 size_t length, struct script_address *address)
{
  const char *digits = text + length;
  uint64_t offset;

  /* The field dsoff adds the offset to the name.  */
  while (digits > text && text_hex_digit (digits[-1]) < 16)
    digits--;
  bool has_offset = digits - text > 3 && memcmp (digits - 3, "+0x", 3) == 0
		    && text_hex_digits (digits, &offset) != digits;
  address->owner = script_names_number (
    &chunk->files, text, has_offset ? (size_t) (digits - 3 - text) : length);
  if (has_offset && *text != '[' && address->value < KERNEL_HALF)
    {
      address->value = offset;
      address->owner |= OWNER_OF_OFFSET;
    }
}

void
script_chunk_add_address (struct script_chunk *chunk,
			  const struct script_address *address)
{
  if (address->owner != 0)
    {
      while (chunk->owners.length < chunk->words.length)
	AFDO_VEC_PUSH (chunk->owners, 0);
      AFDO_VEC_PUSH (chunk->owners, address->owner);
    }
  AFDO_VEC_PUSH (chunk->words, address->value);
}
