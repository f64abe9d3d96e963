/* Opening the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/section.h"

#include "profile/read_errors.h"

/* The bytes for each symbol in the index of version 1.  */
#define V1_INDEX_ENTRY_SIZE 16

const struct afdo_field afdo_section_fields[]
  = { AFDO_FIELD (4, FIELD_UNION, afdo_section, metadata.producers),
      AFDO_FIELD (6, FIELD_LARGEST, afdo_section, metadata.consumer),
      AFDO_FIELD (8, FIELD_UNION, afdo_section, metadata.evidence),
      AFDO_FIELD (10, FIELD_UNION, afdo_section, metadata.foreign_versions),
      AFDO_FIELD (12, FIELD_ADDED, afdo_section, metadata.samples),
      AFDO_FIELD (14, FIELD_ADDED, afdo_section, metadata.weight),
      AFDO_FIELD (16, FIELD_ADDED, afdo_section, metadata.gaps),
      AFDO_FIELD (18, FIELD_UNION, afdo_section, metadata.units),
      AFDO_FIELD (20, FIELD_LARGEST, afdo_section, metadata.event),
      AFDO_FIELD (32, FIELD_LARGEST, afdo_section, max_count),
      AFDO_FIELD (34, FIELD_ADDED, afdo_section, total_count),
      AFDO_FIELD (36, FIELD_LARGEST, afdo_section, working_set),
      AFDO_FIELD (65, FIELD_BYTES, afdo_section, v1.strings),
      AFDO_FIELD (67, FIELD_BYTES, afdo_section, v1.index),
      AFDO_FIELD (69, FIELD_BYTES, afdo_section, v1.bodies),
      AFDO_FIELD (81, FIELD_BYTES, afdo_section, units),
      AFDO_FIELD (83, FIELD_BYTES, afdo_section, v1.graphs),
      AFDO_FIELD (87, FIELD_BYTES, afdo_section, v1.fingerprints),
      AFDO_FIELD (101, FIELD_BYTES, afdo_section, keys),
      AFDO_FIELD (103, FIELD_BYTES, afdo_section, stored[AFDO_NAMES]),
      AFDO_FIELD (105, FIELD_BYTES, afdo_section, stored[AFDO_FILES]),
      AFDO_FIELD (107, FIELD_BYTES, afdo_section, stored[AFDO_SCHEMAS]),
      AFDO_FIELD (109, FIELD_BYTES, afdo_section, stored[AFDO_TALLIES]),
      AFDO_FIELD (111, FIELD_BYTES, afdo_section, stored[AFDO_FINGERPRINTS]),
      AFDO_FIELD (113, FIELD_BYTES, afdo_section, graph_index),
      AFDO_FIELD (115, FIELD_BYTES, afdo_section, graph_schemas),
      AFDO_FIELD (117, FIELD_BYTES, afdo_section, graph_tallies),
      { 0 } };

/* Fail for the record of SECTION, in which CURSOR met a fault.  */

static bool
fail_in_header (const struct afdo_section *section,
		const struct afdo_cursor *cursor,
		struct afdo_diagnostics *diag)
{
  bool ends_whole
    = (cursor->size >= SECTION_MAGIC_SIZE + SECTION_TRAILER_SIZE
       && memcmp (cursor->data + cursor->size - SECTION_MAGIC_SIZE,
		  SECTION_MAGIC, SECTION_MAGIC_SIZE)
	    == 0);

  return (cursor->overrun && !ends_whole
	    ? fail_cut_short (diag, section->name)
	    : fail_damaged (diag, section->name, _ ("its header")));
}

/* Version 1 has the same entries as the columns have now, but not compressed,
   and with an index.  These functions make columns of them.  */

/* Give symbol number INDEX of SECTION the string at OFFSET in COLUMN, if one
   begins there.  */

static void
set_v1_string (struct afdo_section *section, enum afdo_symbol_column column,
	       uint32_t index, uint32_t offset)
{
  const struct afdo_cursor *strings = &section->v1.strings;

  if (offset < strings->size && (offset == 0 || !strings->data[offset - 1]))
    afdo_column_set (section->columns[column], index, strings->data + offset,
		     strings->size - offset);
}

static bool
index_v1_symbols (struct afdo_section *section)
{
  struct afdo_cursor index = section->v1.index, bodies = section->v1.bodies;
  int64_t last_name = -1;

  for (uint32_t i = 0; i < section->n_symbols; i++)
    {
      uint32_t name = afdo_cursor_u32 (&index);
      uint32_t file = afdo_cursor_u32 (&index);
      uint64_t size = afdo_cursor_u64 (&index) - bodies.offset;

      if (name > last_name)
	set_v1_string (section, AFDO_NAMES, i, last_name = name);
      set_v1_string (section, AFDO_FILES, i, file);
      afdo_column_set (section->columns[AFDO_SCHEMAS], i,
		       afdo_cursor_take (&bodies, size), size);
    }
  return !bodies.overrun && afdo_cursor_used_up (&index);
}

static bool
index_v1_fingerprints (struct afdo_section *section)
{
  struct afdo_cursor list = section->v1.fingerprints;
  uint64_t place = 0;
  size_t first = 0;

  while (afdo_cursor_left (&list) > 0)
    {
      size_t start = list.offset;
      uint64_t step = afdo_cursor_leb128 (&list) >> AFDO_FINGERPRINT_FLAG_BITS;

      if (step >= section->n_symbols - place)
	return false;
      place += step;
      if (step != 0)
	first = start;

      /* Step over the hashes, the producers and the locations.  */
      afdo_cursor_u32 (&list);
      afdo_cursor_leb128 (&list);
      afdo_cursor_take (&list, afdo_cursor_leb128 (&list));
      afdo_column_set (section->columns[AFDO_FINGERPRINTS], place,
		       list.data + first, list.offset - first);
    }
  return !list.overrun;
}

/* Open the columns and the graphs of SECTION, whose record has been read.  */

static bool
open_parts (struct afdo_section *section, struct afdo_diagnostics *diag)
{
  bool is_v1 = !section->has_tallies;
  const struct afdo_cursor none = { 0 };
  size_t n = (is_v1 ? section->v1.index.size / V1_INDEX_ENTRY_SIZE
		    : section->keys.size / SECTION_KEY_SIZE);

  section->n_symbols = MIN (n, UINT32_MAX);
  for (int i = 0; i < AFDO_N_SYMBOL_COLUMNS; i++)
    section->columns[i] = afdo_column_open (is_v1 ? none : section->stored[i],
					    section->n_symbols);

  if (is_v1 && !index_v1_symbols (section))
    return fail_damaged (diag, section->name, _ ("its index"));
  if (is_v1 && !index_v1_fingerprints (section))
    return fail_damaged (diag, section->name, _ ("its fingerprints"));
  return ((is_v1
	     ? afdo_graph_table_open_v1 (&section->graphs, section->v1.graphs)
	     : afdo_graph_table_open (&section->graphs, section->graph_index,
				      section->graph_schemas,
				      section->graph_tallies))
	  || fail_damaged (diag, section->name, _ ("its block counts")));
}

bool
afdo_section_open (struct afdo_section *section, const char *name,
		   const uint8_t *data, size_t size,
		   struct afdo_diagnostics *diag)
{
  struct afdo_cursor cursor = { .data = data, .size = size };
  struct record record = { .cursor = &cursor, .field = afdo_section_fields };

  *section = (struct afdo_section){ .name = name };
  afdo_cursor_take (&cursor, SECTION_MAGIC_SIZE);
  if (!next_field (&record) || record.key != SECTION_READER_VERSION)
    return fail_in_header (section, &cursor, diag);
  if (record.number > SECTION_VERSION)
    return afdo_fail (
      diag, _ ("%s: the profile needs a newer afdo-tools; upgrade"), name);
  section->has_tallies = record.number > 1;

  bool all_known = true;
  while (next_field (&record))
    if (record.field->key != record.key)
      all_known = false;
    else if (FIELD_HAS_BYTES (record.key))
      *(struct afdo_cursor *) field_address (section, record.field)
	= (struct afdo_cursor){ .data = record.bytes, .size = record.number };
    else
      field_add (section, record.field, record.number, 1, 1);

  section->size = afdo_cursor_u64 (&cursor);
  const uint8_t *magic = afdo_cursor_take (&cursor, SECTION_MAGIC_SIZE);
  if (!magic || section->size != cursor.offset
      || memcmp (magic, SECTION_MAGIC, SECTION_MAGIC_SIZE) != 0)
    return fail_in_header (section, &cursor, diag);
  if (!all_known)
    warn_of_unknown_field (diag, name);

  return open_parts (section, diag);
}

void
afdo_section_close (struct afdo_section *section)
{
  for (int i = 0; i < AFDO_N_SYMBOL_COLUMNS; i++)
    afdo_column_close (section->columns[i]);
  afdo_graph_table_close (&section->graphs);
  *section = (struct afdo_section){ 0 };
}

uint32_t
afdo_section_identity (const struct afdo_section *section)
{
  uint64_t hash = 0;
  const uint64_t totals[] = { section->metadata.samples, section->n_symbols,
			      section->max_count, section->total_count };

  for (size_t i = 0; i < ARRAY_SIZE (totals); i++)
    hash = (hash + totals[i]) * UINT64_C (0x9e3779b97f4a7c15);
  return hash >> 32;
}

const char *
afdo_section_string (const struct afdo_section *section,
		     enum afdo_symbol_column column, uint32_t index)
{
  struct afdo_cursor entry = afdo_column_get (section->columns[column], index);

  return (entry.size > 0 && entry.data[entry.size - 1] == '\0'
	    ? (const char *) entry.data
	    : NULL);
}
