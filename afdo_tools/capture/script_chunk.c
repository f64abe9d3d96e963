/* A stretch of perf script output, taken apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/script_chunk.h"

uint32_t
script_names_number (struct script_names *names, const char *text,
		     size_t length)
{
  uint32_t number = names->latest;
  hashval_t hash = 0;

  for (int attempt = 0; attempt < 2; attempt++)
    {
      const struct script_name *name
	= number ? &names->list.items[number - 1] : NULL;
      if (name && name->length == length
	  && memcmp (name->text, text, length) == 0)
	return names->latest = number;
      if (attempt == 0)
	{
	  hash = iterative_hash (text, length, 0);
	  number = afdo_count_table_get (&names->numbers, hash, length);
	}
    }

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
