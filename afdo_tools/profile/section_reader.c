/* Reading the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The reader insists on everything that the writer sorts: keys, symbols and
   positions must rise, and names and bodies must not overlap.  That catches
   most damage, and keeps time and memory in proportion to the file.

   A cursor's overrun flag stands for any fault in the bytes under it.  Once
   it is set, all further numbers read as 0, and so every loop ends.  */

#include "profile/section_reader.h"

#include "profile/graph_table.h"
#include "profile/read_errors.h"
#include "support/parallel.h"

/* The symbols whose functions one thread adds at a time.  It is not tuned, and
   no result depends on it.  */
#define SYMBOLS_PER_TASK 256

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
      AFDO_FIELD (65, FIELD_BYTES, afdo_section, strings),
      AFDO_FIELD (67, FIELD_BYTES, afdo_section, index),
      AFDO_FIELD (69, FIELD_BYTES, afdo_section, bodies),
      AFDO_FIELD (81, FIELD_BYTES, afdo_section, units),
      AFDO_FIELD (83, FIELD_BYTES, afdo_section, graphs),
      AFDO_FIELD (87, FIELD_BYTES, afdo_section, fingerprints),
      { 0 } };

/* The work of adding a section, scaled, to a profile.  */

struct sum
{
  const struct afdo_section *section;
  struct afdo_profile *profile;
  uint64_t numerator, denominator;
  struct afdo_diagnostics *diag;

  /* NULL, or for each symbol of the section that of the profile.  */
  const struct afdo_symbol **symbols;

  /* Whether an instance had a field that this release does not know.  */
  _Atomic bool has_unknown_field;
};

/* A walk along the fields of a record.  Begin it with the first two set.  */

struct record
{
  struct afdo_cursor *cursor;

  /* The first row of the record's table whose key is not below KEY.  */
  const struct afdo_field *field;

  /* The field last read: its number, or else the size of its BYTES.  */
  uint64_t key, number;
  const uint8_t *bytes;
};

/* Note a fault in the bytes under CURSOR, and return false.  */

static inline bool
spoil (struct afdo_cursor *cursor)
{
  cursor->offset = cursor->size;
  cursor->overrun = true;
  return false;
}

/* Return true if CURSOR has come exactly to its end.  */

static inline bool
used_up (const struct afdo_cursor *cursor)
{
  return !cursor->overrun && afdo_cursor_left (cursor) == 0;
}

/* Read the next field of RECORD, or return false at its end.  */

static inline bool
next_field (struct record *record)
{
  uint64_t key = afdo_cursor_leb128 (record->cursor);

  if (key == FIELD_END)
    return false;
  if (key <= record->key)
    return spoil (record->cursor);

  record->key = key;
  record->number = afdo_cursor_leb128 (record->cursor);
  if (FIELD_HAS_BYTES (key))
    record->bytes = afdo_cursor_take (record->cursor, record->number);
  while (record->field->key != FIELD_END && record->field->key < key)
    record->field++;
  return !record->cursor->overrun;
}

/* Say that SECTION has a key that no table has.  */

static void
warn_of_unknown_field (const struct afdo_section *section,
		       struct afdo_diagnostics *diag)
{
  afdo_warn (diag,
	     _ ("%s: leaving out data that a newer afdo-tools added; "
		"upgrade to keep it"),
	     section->name);
}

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
    warn_of_unknown_field (section, diag);

  const struct afdo_cursor *strings = &section->strings;
  if (strings->size == 0 || strings->size > UINT32_MAX
      || strings->data[strings->size - 1] != '\0'
      || section->index.size % SECTION_INDEX_ENTRY_SIZE != 0
      || section->index.size / SECTION_INDEX_ENTRY_SIZE > strings->size)
    return fail_damaged (diag, name, _ ("its header"));
  section->n_symbols = section->index.size / SECTION_INDEX_ENTRY_SIZE;
  return true;
}

/* Return the bytes that the index of SECTION has for number SYMBOL.  */

static const uint8_t *
index_entry (const struct afdo_section *section, uint32_t symbol)
{
  return section->index.data + (size_t) symbol * SECTION_INDEX_ENTRY_SIZE;
}

/* Return the string that begins at OFFSET, or NULL if none does.  */

static const char *
string_at (const struct afdo_section *section, uint32_t offset)
{
  const char *strings = (const char *) section->strings.data;

  if (offset >= section->strings.size
      || (offset > 0 && strings[offset - 1] != '\0'))
    return NULL;
  return strings + offset;
}

const char *
afdo_section_symbol_name (const struct afdo_section *section, uint32_t index)
{
  uint32_t offset = afdo_load_le32 (index_entry (section, index));

  if (index > 0 && offset <= afdo_load_le32 (index_entry (section, index - 1)))
    return NULL;
  return string_at (section, offset);
}

/* Enter symbol number INDEX of the section into the profile of SUM.  Return
   it, or NULL.  */

static const struct afdo_symbol *
import_symbol (struct sum *sum, uint32_t index)
{
  const struct afdo_section *section = sum->section;
  const char *name = afdo_section_symbol_name (section, index);
  const char *file
    = string_at (section, afdo_load_le32 (index_entry (section, index) + 4));

  if (!name || !file)
    fail_damaged (sum->diag, section->name, _ ("its names"));
  else if (strlen (file) > AFDO_MAX_PROFILE_FILE_NAME)
    fail_long_file_name (sum->diag, section->name);
  else
    return afdo_profile_symbol (sum->profile, name, file);
  return NULL;
}

/* Likewise for an INDEX that may be out of range or imported already.  */

static inline const struct afdo_symbol *
symbol_at (struct sum *sum, uint64_t index)
{
  if (index >= sum->section->n_symbols)
    return NULL;
  return sum->symbols ? sum->symbols[index] : import_symbol (sum, index);
}

/* Profiles of one binary have mostly the same entries.  So these try item
   number I of the sum before they search for POSITION and CALLEE.  Without
   that, adding ten profiles of Lua or JsonCpp takes 16% to 30% more
   instructions.  */

static inline uint64_t *
count_slot (struct afdo_counts *counts, uint32_t i,
	    struct afdo_position position)
{
  if (i < counts->length
      && afdo_position_equal (counts->items[i].position, position))
    return &counts->items[i].count;
  return afdo_counts_slot (counts, position);
}

static inline struct afdo_instance *
inlined_instance (struct afdo_instance *caller, uint32_t i,
		  struct afdo_position position,
		  const struct afdo_symbol *callee)
{
  const struct afdo_callsites *sites = &caller->callsites;

  if (i < sites->length && sites->items[i].callee->symbol == callee
      && afdo_position_equal (sites->items[i].position, position))
    return sites->items[i].callee;
  return afdo_instance_inline (caller, position, callee);
}

static bool add_instance (struct sum *, struct afdo_instance *,
			  struct afdo_cursor *, unsigned);

/* Add the array that RECORD stands at, which is of KIND, to INSTANCE, which is
   inlined DEPTH deep.  Each kind gets a loop of its own by inlining.  */

static inline __attribute__ ((always_inline)) bool
add_array (struct sum *sum, struct afdo_instance *instance,
	   const struct record *record, enum afdo_field_kind kind,
	   unsigned depth)
{
  struct afdo_cursor cursor
    = { .data = record->bytes, .size = record->number };
  void *array = field_address (instance, record->field);
  uint64_t length = afdo_cursor_leb128 (&cursor), last_index = 0;
  struct afdo_position position = { 0 };

  if (kind == FIELD_CALLSITES && depth == AFDO_MAX_PROFILE_DEPTH)
    return fail_too_deep (sum->diag, sum->section->name);

  /* No entry is shorter than three bytes.  */
  if (length > MIN (afdo_cursor_left (&cursor) / 3, UINT32_MAX))
    return false;
  if (kind == FIELD_COUNTS)
    afdo_counts_reserve (array, length);

  for (uint32_t i = 0; i < length; i++)
    {
      int64_t last_key = afdo_position_key (position);

      position.line += afdo_cursor_leb128 (&cursor);
      position.discriminator = afdo_cursor_leb128 (&cursor);

      uint64_t index = kind == FIELD_COUNTS ? 0 : afdo_cursor_leb128 (&cursor);
      const struct afdo_symbol *callee = NULL;
      int64_t key = afdo_position_key (position);
      if ((i > 0
	   && (key < last_key || (key == last_key && index <= last_index)))
	  || (kind != FIELD_COUNTS && !(callee = symbol_at (sum, index))))
	return false;
      last_index = index;

      if (kind == FIELD_CALLSITES)
	{
	  if (!add_instance (sum,
			     inlined_instance (instance, i, position, callee),
			     &cursor, depth + 1))
	    return false;
	  continue;
	}

      /* Most counts are 0.  */
      uint64_t *slot = kind == FIELD_COUNTS
			 ? count_slot (array, i, position)
			 : afdo_targets_slot (array, position, callee);
      uint64_t count = afdo_cursor_leb128 (&cursor);
      if (count != 0)
	afdo_count_add (
	  slot, afdo_count_scale (count, sum->numerator, sum->denominator));
    }
  return used_up (&cursor);
}

/* Add the record at CURSOR to INSTANCE, which is inlined DEPTH deep.  */

static bool
add_instance (struct sum *sum, struct afdo_instance *instance,
	      struct afdo_cursor *cursor, unsigned depth)
{
  struct record record = { .cursor = cursor, .field = afdo_instance_fields };
  bool ok = true;

  while (ok && next_field (&record))
    if (record.field->key != record.key)
      {
	if (!sum->has_unknown_field)
	  warn_of_unknown_field (sum->section, sum->diag);
	sum->has_unknown_field = true;
      }
    else if (!FIELD_HAS_BYTES (record.key))
      field_add (instance, record.field, record.number, sum->numerator,
		 sum->denominator);
    else if (record.field->kind == FIELD_COUNTS)
      ok = add_array (sum, instance, &record, FIELD_COUNTS, depth);
    else
      ok = add_array (sum, instance, &record, record.field->kind, depth);
  return ok && !cursor->overrun;
}

/* Return a cursor, which may be out of bounds, for the body of symbol number
   INDEX.  Each begins where the one before ends, and may be empty.  */

static struct afdo_cursor
body_of (const struct afdo_section *section, uint32_t index)
{
  return (struct afdo_cursor){
    .data = section->bodies.data,
    .size = afdo_load_le64 (index_entry (section, index) + 8),
    .offset = index ? afdo_load_le64 (index_entry (section, index - 1) + 8) : 0
  };
}

/* Like import_symbol, but also create the function if it has a body.  */

static const struct afdo_symbol *
import_function (struct sum *sum, uint32_t index)
{
  struct afdo_cursor body = body_of (sum->section, index);
  const struct afdo_symbol *symbol = NULL;

  if (body.offset > body.size || body.size > sum->section->bodies.size)
    fail_damaged (sum->diag, sum->section->name, _ ("its index"));
  else if ((symbol = import_symbol (sum, index)) && !used_up (&body))
    afdo_profile_function (sum->profile, symbol);
  return symbol;
}

/* Add the body of number INDEX to SYMBOL, which import_function gave.  */

static bool
add_function (struct sum *sum, uint32_t index,
	      const struct afdo_symbol *symbol)
{
  struct afdo_cursor body = body_of (sum->section, index);

  return (
    used_up (&body)
    || (add_instance (sum, symbol->function, &body, 0) && used_up (&body))
    || fail_damaged (sum->diag, sum->section->name, _ ("its functions")));
}

/* An afdo_task_fn that adds some functions for the struct sum CONTEXT.  */

static bool
add_functions_task (void *context, unsigned worker ATTRIBUTE_UNUSED,
		    size_t task)
{
  struct sum *sum = context;
  size_t end = MIN ((task + 1) * SYMBOLS_PER_TASK, sum->section->n_symbols);

  for (size_t i = task * SYMBOLS_PER_TASK; i < end; i++)
    if (!add_function (sum, i, sum->symbols[i]))
      return false;
  return true;
}

/* Replace the locations of FINGERPRINT with those that it has encoded.  */

static bool
decode_locations (struct afdo_fingerprint *fingerprint)
{
  struct afdo_cursor cursor
    = { .data = fingerprint->encoded, .size = fingerprint->encoded_size };
  uint64_t line = 0, column = 0;

  fingerprint->locations.length = 0;
  while (afdo_cursor_left (&cursor) > 0)
    {
      uint64_t code = afdo_cursor_leb128 (&cursor), step = code & 3;

      if (step == LOCATION_LONG_STEP)
	step = afdo_cursor_leb128 (&cursor);
      column = (step == 0 ? column : 0) + (code >> 3);
      if (step > AFDO_MAX_LOCATION_LINE - line
	  || column > AFDO_MAX_LOCATION_COLUMN
	  || (step == 0 && (line == 0 || code >> 3 == 0)))
	return false;
      line += step;
      AFDO_VEC_PUSH (fingerprint->locations,
		     AFDO_LOCATION (line, column, code >> 2 & 1));
    }
  return !cursor.overrun;
}

/* Give SYMBOL of PROFILE the fingerprint READ, which is still encoded.  To
   decode those that it has already would make a merge 6% to 13% slower.  */

static bool
add_fingerprint (struct afdo_profile *profile,
		 const struct afdo_symbol *symbol,
		 struct afdo_fingerprint *read)
{
  AFDO_FOR_EACH_FINGERPRINT (known, symbol)
    if (known->encoded_size == read->encoded_size && known->file == read->file
	&& known->folder == read->folder && known->producers == read->producers
	&& known->flags == read->flags
	&& memcmp (known->encoded, read->encoded, read->encoded_size) == 0)
      return true;
  if (!decode_locations (read))
    return false;
  afdo_profile_keep_fingerprint (profile, symbol, read);
  return true;
}

/* Add the fingerprints of SUM's section to its profile.  */

static bool
add_fingerprints (struct sum *sum)
{
  const struct afdo_section *section = sum->section;
  struct afdo_cursor cursor = section->fingerprints;
  struct afdo_fingerprint read = { .origin = section->name };
  uint64_t place = 0;
  bool ok = true;

  while (ok && afdo_cursor_left (&cursor) > 0)
    {
      bool is_first = cursor.offset == 0;
      uint64_t code = afdo_cursor_leb128 (&cursor);
      uint16_t last_file = read.file;
      const struct afdo_symbol *symbol;
      uint64_t step = code >> AFDO_FINGERPRINT_FLAG_BITS;

      place += step;
      read.flags = code % (1 << AFDO_FINGERPRINT_FLAG_BITS);
      read.file = afdo_cursor_u16 (&cursor);
      read.folder = afdo_cursor_u16 (&cursor);
      read.producers = afdo_cursor_leb128 (&cursor);
      read.encoded_size = afdo_cursor_leb128 (&cursor);
      read.encoded = (uint8_t *) afdo_cursor_take (&cursor, read.encoded_size);
      ok = (!cursor.overrun && read.encoded_size != 0
	    && (is_first || step != 0 || read.file > last_file)
	    && (symbol = symbol_at (sum, place))
	    && add_fingerprint (sum->profile, symbol, &read));
    }
  AFDO_VEC_FREE (read.locations);
  return ok || fail_damaged (sum->diag, section->name, _ ("its fingerprints"));
}

bool
afdo_section_add (struct afdo_profile *profile,
		  const struct afdo_section *section, uint64_t numerator,
		  uint64_t denominator, unsigned jobs,
		  struct afdo_diagnostics *diag)
{
  const struct afdo_symbol **symbols
    = XNEWVEC (const struct afdo_symbol *, section->n_symbols);
  struct sum sum
    = { section, profile, numerator, denominator, diag, symbols, false };
  bool ok = true;

  afdo_metadata_add (&profile->metadata, &section->metadata, numerator,
		     denominator);

  /* Distinct symbols are what lets threads share the functions.  */
  for (uint32_t i = 0; ok && i < section->n_symbols; i++)
    ok = ((symbols[i] = import_function (&sum, i))
	  && (i == 0 || afdo_symbol_compare (symbols[i - 1], symbols[i]) < 0
	      || fail_damaged (diag, section->name, _ ("its index"))));
  ok = (ok && add_fingerprints (&sum)
	&& afdo_parallel_for (jobs, section->n_symbols / SYMBOLS_PER_TASK + 1,
			      add_functions_task, &sum)
	&& (afdo_graph_table_add (&profile->graphs, &section->graphs,
				  numerator, denominator)
	    || fail_damaged (diag, section->name, _ ("its block counts"))));
  free (symbols);
  return ok;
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

bool
afdo_section_add_fingerprints (struct afdo_profile *profile,
			       const struct afdo_section *section,
			       struct afdo_diagnostics *diag)
{
  struct sum sum = { section, profile, 1, 1, diag, NULL, false };
  return add_fingerprints (&sum);
}

const struct afdo_symbol *
afdo_section_add_symbol (struct afdo_profile *profile,
			 const struct afdo_section *section, uint32_t index,
			 struct afdo_diagnostics *diag)
{
  struct sum sum = { section, profile, 1, 1, diag, NULL, false };
  const struct afdo_symbol *symbol = import_function (&sum, index);

  return symbol && add_function (&sum, index, symbol) ? symbol : NULL;
}
