/* Reading the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The reader insists on everything that the writer sorts: keys, symbols and
   positions must rise.  That catches most damage, and keeps time and memory in
   proportion to the file.

   A cursor's overrun flag stands for any fault in the bytes under it.  Once
   it is set, all further numbers read as 0, and so every loop ends.  */

#include "profile/section_reader.h"

#include "profile/read_errors.h"
#include "support/parallel.h"

/* The symbols whose functions one thread adds at a time.  It is not tuned, and
   no result depends on it.  */
#define SYMBOLS_PER_TASK 256

/* The work of adding a section, scaled, to a profile.  */

struct sum
{
  const struct afdo_section *section;
  struct afdo_profile *profile;
  uint64_t numerator, denominator;
  struct afdo_diagnostics *diag;

  /* NULL, or for each symbol of the section that of the profile.  */
  const struct afdo_symbol **symbols;

  /* NULL, or the schemas that the profile has met, and for each symbol of the
     section the number of its own.  */
  struct afdo_schemas *schemas;
  size_t *numbers;

  /* True if only an outline is to be kept.  */
  bool is_outline;

  /* Whether an instance had a field that this release does not know.  */
  _Atomic bool has_unknown_field;
};

/* Enter symbol number INDEX of the section into the profile of SUM.  Return
   it, or NULL.  */

static const struct afdo_symbol *
import_symbol (struct sum *sum, uint32_t index)
{
  const struct afdo_section *section = sum->section;
  const char *name = afdo_section_string (section, AFDO_NAMES, index);
  const char *file = afdo_section_string (section, AFDO_FILES, index);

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

/* A walk along the entries of an array.  */

struct array
{
  struct afdo_cursor cursor;
  uint64_t length;

  /* How many have been read, and the last one up to its count or its record.
     INDEX is that of CALLEE.  */
  uint32_t n_read;
  struct afdo_position position;
  uint64_t index;
  const struct afdo_symbol *callee;
};

/* Begin a walk along the array that RECORD stands at.  */

static inline struct array
begin_array (const struct record *record)
{
  struct array array
    = { .cursor = { .data = record->bytes, .size = record->number } };

  /* No entry is shorter than two bytes.  */
  array.length = afdo_cursor_leb128 (&array.cursor);
  if (array.length > MIN (afdo_cursor_left (&array.cursor) / 2, UINT32_MAX))
    array.length = afdo_cursor_spoil (&array.cursor);
  return array;
}

/* Read the next entry of ARRAY, which is of KIND, or return false at its end.
 */

static inline __attribute__ ((always_inline)) bool
next_entry (struct sum *sum, struct array *array, enum afdo_field_kind kind)
{
  int64_t last_key = afdo_position_key (array->position);
  uint64_t last_index = array->index;

  if (array->n_read == array->length)
    return false;
  array->position.line += afdo_cursor_leb128 (&array->cursor);
  array->position.discriminator = afdo_cursor_leb128 (&array->cursor);
  if (kind != FIELD_COUNTS)
    array->index = afdo_cursor_leb128 (&array->cursor);

  int64_t key = afdo_position_key (array->position);
  if ((array->n_read++ > 0
       && (key < last_key || (key == last_key && array->index <= last_index)))
      || (kind != FIELD_COUNTS
	  && !(array->callee = symbol_at (sum, array->index))))
    return afdo_cursor_spoil (&array->cursor);
  return true;
}

/* Read the count of that entry, as SUM is to have it.  */

static inline uint64_t
read_count (const struct sum *sum, struct array *array)
{
  return afdo_count_scale (afdo_cursor_leb128 (&array->cursor), sum->numerator,
			   sum->denominator);
}

/* Return the place of POSITION in the field that RECORD stands at, which is of
   the instance NUMBER.  */

static inline struct afdo_place
place_in (const struct record *record, uint32_t number,
	  struct afdo_position position)
{
  return (struct afdo_place){ number, record->field - afdo_instance_fields,
			      position };
}

/* Like next_field, but step over those that SUM does not know.  */

static inline bool
next_known_field (struct sum *sum, struct record *record)
{
  while (next_field (record))
    {
      if (record->field->key == record->key)
	return true;
      if (!sum->has_unknown_field)
	warn_of_unknown_field (sum->diag, sum->section->name);
      sum->has_unknown_field = true;
    }
  return false;
}

static bool add_instance (struct sum *, struct afdo_tally *,
			  struct afdo_instance *, struct afdo_cursor *,
			  unsigned);

/* Add the array that RECORD stands at to INSTANCE.  TALLY and DEPTH are as for
   add_instance.  */

static inline bool
add_array (struct sum *sum, struct afdo_tally *tally,
	   struct afdo_instance *instance, const struct record *record,
	   unsigned depth)
{
  struct array array = begin_array (record);
  void *member = field_address (instance, record->field);

  if (record->field->kind == FIELD_COUNTS)
    {
      afdo_counts_reserve (member, array.length);
      while (next_entry (sum, &array, FIELD_COUNTS))
	{
	  uint64_t *slot
	    = count_slot (member, array.n_read - 1, array.position);

	  /* Calls come last, so no other instance has got a number since.  */
	  if (tally)
	    AFDO_VEC_PUSH (
	      tally->slots,
	      place_in (record, tally->instances.length - 1, array.position));
	  else
	    afdo_count_add (slot, read_count (sum, &array));
	}
    }
  else if (record->field->kind == FIELD_TARGETS)
    while (next_entry (sum, &array, FIELD_TARGETS))
      afdo_count_add (afdo_targets_slot (member, array.position, array.callee),
		      read_count (sum, &array));
  else if (depth == AFDO_MAX_PROFILE_DEPTH)
    return fail_too_deep (sum->diag, sum->section->name);
  else
    while (next_entry (sum, &array, FIELD_CALLSITES))
      if (!add_instance (sum, tally,
			 inlined_instance (instance, array.n_read - 1,
					   array.position, array.callee),
			 &array.cursor, depth + 1))
	return false;
  return afdo_cursor_used_up (&array.cursor);
}

/* Add the record at CURSOR to INSTANCE, which is inlined DEPTH deep.  Unless
   TALLY is NULL, the record has no counts, and its slots go there.  */

static bool
add_instance (struct sum *sum, struct afdo_tally *tally,
	      struct afdo_instance *instance, struct afdo_cursor *cursor,
	      unsigned depth)
{
  struct record record = { .cursor = cursor, .field = afdo_instance_fields };

  if (tally)
    {
      /* The first field is the head.  */
      struct afdo_place head = { .instance = tally->instances.length };

      AFDO_VEC_PUSH (tally->slots, head);
      AFDO_VEC_PUSH (tally->instances, instance);
    }
  while (next_known_field (sum, &record))
    if (!FIELD_HAS_BYTES (record.key))
      field_add (instance, record.field, record.number, sum->numerator,
		 sum->denominator);
    else if (!add_array (sum, tally, instance, &record, depth))
      return false;
  return !cursor->overrun;
}

/* Add the record at CURSOR, which has what only the samples say of instance
   NUMBER, to TALLY.  */

static bool
add_sampled_fields (struct sum *sum, struct afdo_tally *tally, uint32_t number,
		    struct afdo_cursor *cursor)
{
  struct record record = { .cursor = cursor, .field = afdo_instance_fields };

  while (next_known_field (sum, &record))
    {
      const struct afdo_field *field = record.field;

      if (field->is_schema)
	return false;
      if (!FIELD_HAS_BYTES (record.key))
	{
	  afdo_tally_add_entry (
	    tally, place_in (&record, number, (struct afdo_position){ 0 }),
	    NULL,
	    field_scale (field, record.number, sum->numerator,
			 sum->denominator));
	  continue;
	}

      struct array array = begin_array (&record);
      while (next_entry (sum, &array, field->kind))
	afdo_tally_add_entry (tally,
			      place_in (&record, number, array.position),
			      array.callee, read_count (sum, &array));
      if (!afdo_cursor_used_up (&array.cursor))
	return false;
    }
  return !cursor->overrun;
}

/* Add the tally of symbol number INDEX to TALLY.  */

static bool
add_tally (struct sum *sum, uint32_t index, struct afdo_tally *tally)
{
  struct afdo_cursor cursor
    = afdo_column_get (sum->section->columns[AFDO_TALLIES], index);

  if (cursor.size > 0)
    afdo_tally_add_counts (tally, &cursor, sum->numerator, sum->denominator);
  for (uint64_t number = 0; afdo_cursor_left (&cursor) > 0;)
    {
      number += afdo_cursor_leb128 (&cursor);
      if (number >= tally->instances.length
	  || !add_sampled_fields (sum, tally, number, &cursor))
	return false;
    }
  return !cursor.overrun;
}

/* Add the schema of symbol number INDEX to SYMBOL, and make the empty TALLY
   fit it.  */

static bool
add_schema (struct sum *sum, uint32_t index, const struct afdo_symbol *symbol,
	    struct afdo_tally *tally)
{
  const struct afdo_section *section = sum->section;
  struct afdo_cursor record
    = afdo_column_get (section->columns[AFDO_SCHEMAS], index);
  bool ok = (record.size == 0
	     || (add_instance (sum, section->has_tallies ? tally : NULL,
			       symbol->function, &record, 0)
		 && afdo_cursor_used_up (&record)));

  tally->n_slots = tally->slots.length;
  return ok;
}

/* Like import_symbol, but also create the function if it has one.  */

static const struct afdo_symbol *
import_function (struct sum *sum, uint32_t index)
{
  struct afdo_cursor record
    = afdo_column_get (sum->section->columns[AFDO_SCHEMAS], index);
  const struct afdo_symbol *symbol = NULL;

  if (record.overrun)
    fail_damaged (sum->diag, sum->section->name, _ ("its functions"));
  else if ((symbol = import_symbol (sum, index)) && record.size > 0)
    afdo_profile_function (sum->profile, symbol);
  return symbol;
}

/* Add the function of number INDEX to SYMBOL, which import_function gave.  */

static bool
add_function (struct sum *sum, uint32_t index,
	      const struct afdo_symbol *symbol)
{
  bool ok = true;

  if (sum->schemas)
    {
      struct afdo_schema *schema
	= &sum->schemas->symbols.list.items[sum->numbers[index]];

      if (!schema->tally)
	{
	  schema->tally = XCNEW (struct afdo_tally);
	  ok = add_schema (sum, index, symbol, schema->tally);
	}
      ok = ok && add_tally (sum, index, schema->tally);
    }
  else
    {
      struct afdo_tally tally = { 0 };

      ok = add_schema (sum, index, symbol, &tally)
	   && add_tally (sum, index, &tally);
      afdo_tally_settle (&tally);
    }
  return ok
	 || fail_damaged (sum->diag, sum->section->name, _ ("its functions"));
}

/* Replace the locations of FINGERPRINT with those at CURSOR.  */

static bool
decode_locations (struct afdo_fingerprint *fingerprint,
		  struct afdo_cursor cursor)
{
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

/* Add the fingerprints of symbol number INDEX to the profile of SUM.  SYMBOL
   is that symbol, or NULL if it is yet to be imported.  */

static bool
add_fingerprints (struct sum *sum, uint32_t index,
		  const struct afdo_symbol *symbol)
{
  const struct afdo_section *section = sum->section;
  struct afdo_cursor cursor
    = afdo_column_get (section->columns[AFDO_FINGERPRINTS], index);
  struct afdo_fingerprint read = { .origin = section->name };
  bool ok = !cursor.overrun;

  for (int last_file = -1; ok && afdo_cursor_left (&cursor) > 0;
       last_file = read.file)
    {
      read.flags
	= afdo_cursor_leb128 (&cursor) % (1 << AFDO_FINGERPRINT_FLAG_BITS);
      read.file = afdo_cursor_u16 (&cursor);
      read.folder = afdo_cursor_u16 (&cursor);
      read.producers = afdo_cursor_leb128 (&cursor);

      struct afdo_cursor locations = { .size = afdo_cursor_leb128 (&cursor) };
      locations.data = afdo_cursor_take (&cursor, locations.size);
      ok = (!cursor.overrun && locations.size != 0 && read.file > last_file
	    && (symbol = symbol ?: import_symbol (sum, index))
	    && decode_locations (&read, locations));
      if (ok)
	afdo_profile_keep_fingerprint (sum->profile, symbol, &read);
    }
  AFDO_VEC_FREE (read.locations);
  return ok || fail_damaged (sum->diag, section->name, _ ("its fingerprints"));
}

/* Find the symbols of SUM, and their schemas if it keeps those.  Add all that
   a new one has but its function.  */

static bool
find_symbols (struct sum *sum)
{
  const struct afdo_section *section = sum->section;
  struct afdo_cursor keys = section->keys;
  size_t number = AFDO_NO_SCHEMA;

  for (uint32_t i = 0; i < section->n_symbols; i++)
    {
      struct afdo_schema unkept = { 0 }, *schema = &unkept;
      bool is_new_pair = i > 0;

      if (sum->schemas)
	{
	  number = afdo_schema_find (&sum->schemas->symbols, number,
				     afdo_cursor_u64 (&keys), &is_new_pair);
	  schema = &sum->schemas->symbols.list.items[sum->numbers[i] = number];
	}
      if (!schema->symbol
	  && !((schema->symbol = import_function (sum, i))
	       && add_fingerprints (sum, i, schema->symbol)))
	return false;

      /* Distinct symbols are what lets threads share the functions.  */
      sum->symbols[i] = schema->symbol;
      if (is_new_pair
	  && afdo_symbol_compare (sum->symbols[i - 1], schema->symbol) >= 0)
	return fail_damaged (sum->diag, section->name, _ ("its index"));
    }
  return true;
}

/* An afdo_task_fn for the struct sum CONTEXT.  The first task adds the graphs,
   and each of the others some functions.  */

static bool
add_task (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t task)
{
  struct sum *sum = context;
  const struct afdo_section *section = sum->section;

  if (task == 0)
    return (
      afdo_graph_table_add (&sum->profile->graphs, sum->schemas,
			    &section->graphs, sum->numerator, sum->denominator,
			    sum->is_outline)
      || fail_damaged (sum->diag, section->name, _ ("its block counts")));

  size_t end = MIN (task * SYMBOLS_PER_TASK, section->n_symbols);
  for (size_t i = (task - 1) * SYMBOLS_PER_TASK; i < end; i++)
    {
      if (sum->schemas && i + 2 * AFDO_SCHEMAS_AHEAD < end)
	afdo_schemas_prefetch (&sum->schemas->symbols,
			       sum->numbers[i + AFDO_SCHEMAS_AHEAD],
			       sum->numbers[i + 2 * AFDO_SCHEMAS_AHEAD]);
      if (!add_function (sum, i, sum->symbols[i]))
	return false;
      if (sum->is_outline && sum->symbols[i]->function)
	afdo_instance_outline (sum->symbols[i]->function);
    }
  return true;
}

/* Add the whole section of SUM, on JOBS threads.  */

static bool
add_section (struct sum *sum, unsigned jobs)
{
  const struct afdo_section *section = sum->section;
  size_t n = section->n_symbols;

  sum->symbols = XNEWVEC (const struct afdo_symbol *, n);
  sum->numbers = XNEWVEC (size_t, n);
  afdo_metadata_add (&sum->profile->metadata, &section->metadata,
		     sum->numerator, sum->denominator);

  bool ok
    = (find_symbols (sum)
       && (afdo_column_expand (section->columns[AFDO_TALLIES], jobs)
	   || fail_damaged (sum->diag, section->name, _ ("its functions")))
       && afdo_parallel_for (jobs, n / SYMBOLS_PER_TASK + 2, add_task, sum));
  free (sum->numbers);
  free (sum->symbols);
  return ok;
}

bool
afdo_section_add (struct afdo_profile *profile, struct afdo_schemas *schemas,
		  const struct afdo_section *section, uint64_t numerator,
		  uint64_t denominator, unsigned jobs,
		  struct afdo_diagnostics *diag)
{
  struct sum sum = {
    section,	 profile, numerator,
    denominator, diag,	  .schemas = section->has_tallies ? schemas : NULL
  };
  return add_section (&sum, jobs);
}

bool
afdo_section_outline (struct afdo_profile *profile,
		      const struct afdo_section *section, unsigned jobs,
		      struct afdo_diagnostics *diag)
{
  struct sum sum = { section, profile, 1, 1, diag, .is_outline = true };
  return add_section (&sum, jobs);
}

void
afdo_section_fill_in (struct afdo_profile *profile,
		      const struct afdo_section *section,
		      const struct afdo_symbol *symbol)
{
  /* The outline has numbered the symbols as the section does, and has said all
     that there is to say about these bytes.  */
  struct afdo_diagnostics ignored = { 0 };
  struct sum sum = {
    section,  profile,
    1,	      1,
    &ignored, .symbols = (const struct afdo_symbol **) profile->symbols.items
  };

  afdo_instance_clear (symbol->function);
  add_function (&sum, symbol->id, symbol);
  afdo_diagnostics_clear (&ignored);
}

bool
afdo_section_add_fingerprints (struct afdo_profile *profile,
			       const struct afdo_section *section,
			       uint32_t index, struct afdo_diagnostics *diag)
{
  struct sum sum = { section, profile, 1, 1, .diag = diag };
  return add_fingerprints (&sum, index, NULL);
}

const struct afdo_symbol *
afdo_section_add_symbol (struct afdo_profile *profile,
			 const struct afdo_section *section, uint32_t index,
			 struct afdo_diagnostics *diag)
{
  struct sum sum = { section, profile, 1, 1, .diag = diag };
  const struct afdo_symbol *symbol = import_function (&sum, index);

  return symbol && add_function (&sum, index, symbol) ? symbol : NULL;
}
