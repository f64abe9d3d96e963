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
#include "support/sorted_search.h"

/* The symbols whose functions one thread adds at a time.  */
#define SYMBOLS_PER_TASK 256

/* The work of adding a section, scaled, to a profile.  */

struct sum
{
  const struct afdo_section *section;
  struct afdo_profile *profile;
  uint64_t numerator, denominator;
  struct afdo_diagnostics *diag;

  /* For each symbol of the section, that of the profile, or NULL as long as
     it has not been needed.  */
  const struct afdo_symbol **symbols;

  /* Whether an instance had a field that this release does not know.  */
  _Atomic bool has_unknown_field;
};

/* A field of a record.  */

struct field
{
  uint64_t key;

  /* Its number, or else the size of its BYTES.  */
  uint64_t number;
  const uint8_t *bytes;
};

/* A walk along the entries of an array.  */

struct entries
{
  struct afdo_cursor cursor;
  uint32_t length;

  /* The entry last read: its index plus one, and its key.  */
  uint32_t n_read;
  struct afdo_position position;
  uint32_t symbol;
};

static inline bool
spoil (struct afdo_cursor *cursor)
{
  cursor->offset = cursor->size;
  cursor->overrun = true;
  return false;
}

/* Replace *FIELD, at first all zeros, by the next field at CURSOR.  Return
   false at the end of the record.  */

static inline bool
next_field (struct afdo_cursor *cursor, struct field *field)
{
  uint64_t key = afdo_cursor_leb128 (cursor);

  if (key == FIELD_END)
    return false;
  if (key <= field->key)
    return spoil (cursor);

  field->key = key;
  field->number = afdo_cursor_leb128 (cursor);
  if (FIELD_HAS_BYTES (key))
    field->bytes = afdo_cursor_take (cursor, field->number);
  return !cursor->overrun;
}

static inline struct afdo_cursor
field_cursor (const struct field *field)
{
  return (struct afdo_cursor){ .data = field->bytes, .size = field->number };
}

static void
warn_of_unknown_field (const struct afdo_section *section,
		       struct afdo_diagnostics *diag)
{
  afdo_warn (diag,
	     _ ("%s: leaving out data that a newer afdo-tools added; "
		"upgrade to keep it"),
	     section->name);
}

/* Store FIELD in SECTION.  Return false if its key is unknown.  */

static bool
store_section_field (struct afdo_section *section, const struct field *field)
{
  switch (field->key)
    {
    case SECTION_PRODUCERS:
      section->metadata.producers = field->number;
      return true;
    case SECTION_CONSUMER:
      section->metadata.consumer = field->number;
      return true;
    case SECTION_EVIDENCE:
      section->metadata.evidence = field->number;
      return true;
    case SECTION_FOREIGN_VERSIONS:
      section->metadata.foreign_versions = field->number;
      return true;
    case SECTION_SAMPLES:
      section->metadata.samples = field->number;
      return true;
    case SECTION_GAPS:
      section->metadata.gaps = field->number;
      return true;
    case SECTION_COUNT_UNITS:
      section->metadata.units = field->number;
      return true;
    case SECTION_EVENT:
      section->metadata.event = field->number;
      return true;
    case SECTION_WEIGHT:
      section->metadata.weight = field->number;
      return true;
    case SECTION_STRINGS:
      section->strings = field_cursor (field);
      return true;
    case SECTION_INDEX:
      section->index = field_cursor (field);
      return true;
    case SECTION_MAX_COUNT:
      section->max_count = field->number;
      return true;
    case SECTION_TOTAL_COUNT:
      section->total_count = field->number;
      return true;
    case SECTION_UNITS:
      section->units = field_cursor (field);
      return true;
    case SECTION_GRAPHS:
      section->graphs = field_cursor (field);
      return true;
    case SECTION_FINGERPRINTS:
      section->fingerprints = field_cursor (field);
      return true;
    case SECTION_BODIES:
      section->bodies = field_cursor (field);
      return true;
    default:
      return false;
    }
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
  struct field field = { 0 };

  *section = (struct afdo_section){ .name = name };
  afdo_cursor_take (&cursor, SECTION_MAGIC_SIZE);
  if (!next_field (&cursor, &field) || field.key != SECTION_READER_VERSION)
    return fail_in_header (section, &cursor, diag);
  if (field.number > SECTION_VERSION)
    return afdo_fail (
      diag, _ ("%s: the profile needs a newer afdo-tools; upgrade"), name);

  bool all_known = true;
  while (next_field (&cursor, &field))
    all_known &= store_section_field (section, &field);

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

/* Enter symbol number INDEX of the section into the profile.  */

static bool
import_symbol (struct sum *sum, uint32_t index)
{
  const struct afdo_section *section = sum->section;
  const char *name = afdo_section_symbol_name (section, index);
  const char *file
    = string_at (section, afdo_load_le32 (index_entry (section, index) + 4));

  if (!name || !file)
    return fail_damaged (sum->diag, section->name, _ ("its names"));
  if (strlen (file) > AFDO_MAX_PROFILE_FILE_NAME)
    return fail_long_file_name (sum->diag, section->name);
  sum->symbols[index] = afdo_profile_symbol (sum->profile, name, file);
  return true;
}

/* Return a walk along the array in FIELD.  */

static inline struct entries
start_entries (const struct field *field)
{
  struct entries entries = { .cursor = field_cursor (field) };
  uint64_t length = afdo_cursor_leb128 (&entries.cursor);

  /* No entry is shorter than three bytes.  */
  if (length > MIN (afdo_cursor_left (&entries.cursor) / 3, UINT32_MAX))
    spoil (&entries.cursor);
  else
    entries.length = length;
  return entries;
}

/* Read the key of the next of ENTRIES: its position, and its symbol unless
   SUM is null.  Return false after the last.  */

static inline bool
next_entry (struct entries *entries, struct sum *sum)
{
  struct afdo_cursor *cursor = &entries->cursor;

  if (entries->n_read == entries->length)
    return false;

  struct afdo_position position = entries->position;
  position.line
    = (uint32_t) position.line + (uint32_t) afdo_cursor_leb128 (cursor);
  position.discriminator = afdo_cursor_leb128 (cursor);
  uint64_t symbol = sum ? afdo_cursor_leb128 (cursor) : 0;
  if (cursor->overrun)
    return false;
  if (sum
      && (symbol >= sum->section->n_symbols
	  || (!sum->symbols[symbol] && !import_symbol (sum, symbol))))
    return spoil (cursor);

  int64_t key = afdo_position_key (position);
  int64_t last = afdo_position_key (entries->position);
  if (entries->n_read++ > 0
      && (key < last || (key == last && symbol <= entries->symbol)))
    return spoil (cursor);
  entries->position = position;
  entries->symbol = symbol;
  return true;
}

/* Return true if CURSOR has come exactly to its end.  */

static inline bool
used_up (const struct afdo_cursor *cursor)
{
  return !cursor->overrun && afdo_cursor_left (cursor) == 0;
}

/* Add the count at CURSOR to *TO.  Most are 0.  */

static inline void
add_count (const struct sum *sum, uint64_t *to, struct afdo_cursor *cursor)
{
  uint64_t count = afdo_cursor_leb128 (cursor);

  if (count != 0)
    afdo_count_add (
      to, afdo_count_scale (count, sum->numerator, sum->denominator));
}

/* Profiles of one binary have mostly the same entries.  So each of the next
   functions tries the same index of the sum before it searches.  */

static bool
add_counts (struct sum *sum, struct afdo_counts *counts,
	    const struct field *field)
{
  struct entries entries = start_entries (field);

  if (counts->length == 0)
    afdo_counts_reserve (counts, entries.length);
  for (uint32_t i = 0; next_entry (&entries, NULL); i++)
    {
      bool same
	= i < counts->length
	  && afdo_position_equal (counts->items[i].position, entries.position);
      add_count (sum,
		 same ? &counts->items[i].count
		      : afdo_counts_slot (counts, entries.position),
		 &entries.cursor);
    }
  return used_up (&entries.cursor);
}

static bool
add_targets (struct sum *sum, struct afdo_targets *targets,
	     const struct field *field)
{
  struct entries entries = start_entries (field);

  for (uint32_t i = 0; next_entry (&entries, sum); i++)
    {
      const struct afdo_symbol *callee = sum->symbols[entries.symbol];
      bool same = i < targets->length && targets->items[i].callee == callee
		  && afdo_position_equal (targets->items[i].position,
					  entries.position);
      add_count (sum,
		 same ? &targets->items[i].count
		      : afdo_targets_slot (targets, entries.position, callee),
		 &entries.cursor);
    }
  return used_up (&entries.cursor);
}

static bool add_instance (struct sum *, struct afdo_instance *,
			  struct afdo_cursor *, unsigned);

static bool
add_callsites (struct sum *sum, struct afdo_instance *caller,
	       const struct field *field, unsigned depth)
{
  const struct afdo_callsites *sites = &caller->callsites;
  struct entries entries = start_entries (field);

  if (depth == AFDO_MAX_PROFILE_DEPTH)
    return fail_too_deep (sum->diag, sum->section->name);
  for (uint32_t i = 0; next_entry (&entries, sum); i++)
    {
      const struct afdo_symbol *symbol = sum->symbols[entries.symbol];
      bool same
	= i < sites->length && sites->items[i].callee->symbol == symbol
	  && afdo_position_equal (sites->items[i].position, entries.position);
      struct afdo_instance *callee
	= same ? sites->items[i].callee
	       : afdo_instance_inline (caller, entries.position, symbol);
      if (!add_instance (sum, callee, &entries.cursor, depth + 1))
	return false;
    }
  return used_up (&entries.cursor);
}

/* Add the record at CURSOR to INSTANCE, which is inlined DEPTH deep.  */

static bool
add_instance (struct sum *sum, struct afdo_instance *instance,
	      struct afdo_cursor *cursor, unsigned depth)
{
  struct afdo_instance scalars = { 0 };
  struct field field = { 0 };
  bool ok = true;

  while (ok && next_field (cursor, &field))
    switch (field.key)
      {
      case INSTANCE_HEAD:
	scalars.head = field.number;
	break;
      case INSTANCE_FIRST_SEEN:
	scalars.first_seen = field.number;
	break;
      case INSTANCE_SIZE:
	scalars.size = field.number;
	break;
      case INSTANCE_FLAGS:
	scalars.flags = field.number;
	break;
      case INSTANCE_UNIT:
	scalars.unit = field.number;
	break;
      case INSTANCE_CONTEXT:
	scalars.context = field.number;
	break;
      case INSTANCE_GAIN:
	scalars.gain = field.number;
	break;
      case INSTANCE_SYMBOL_SIZE:
	scalars.symbol_size = field.number;
	break;
      case INSTANCE_NAMING:
	scalars.naming = field.number;
	break;
      case INSTANCE_COUNTS:
	ok = add_counts (sum, &instance->counts, &field);
	break;
      case INSTANCE_LINES:
	ok = add_counts (sum, &instance->lines, &field);
	break;
      case INSTANCE_UNRELIABLE_COUNTS:
	ok = add_counts (sum, &instance->unreliable_counts, &field);
	break;
      case INSTANCE_COLUMN_DELTAS:
	ok = add_counts (sum, &instance->column_deltas, &field);
	break;
      case INSTANCE_TARGETS:
	ok = add_targets (sum, &instance->targets, &field);
	break;
      case INSTANCE_CALLS:
	ok = add_targets (sum, &instance->calls, &field);
	break;
      case INSTANCE_CALLSITES:
	ok = add_callsites (sum, instance, &field, depth);
	break;
      default:
	if (!sum->has_unknown_field)
	  warn_of_unknown_field (sum->section, sum->diag);
	sum->has_unknown_field = true;
      }
  afdo_instance_add_scalars (instance, &scalars, sum->numerator,
			     sum->denominator);
  return ok && !cursor->overrun;
}

/* Return where the body of symbol number INDEX begins.  Each ends where the
   next begins, and an empty one stands for none.  */

static uint64_t
body_start (const struct afdo_section *section, uint32_t index)
{
  return index ? afdo_load_le64 (index_entry (section, index - 1) + 8) : 0;
}

/* Enter symbol number INDEX into the profile, with an out-of-line instance if
   it has a body.  */

static bool
import_function (struct sum *sum, uint32_t index)
{
  const struct afdo_section *section = sum->section;
  uint64_t start = body_start (section, index);
  uint64_t end = body_start (section, index + 1);

  if (start > end || end > section->bodies.size)
    return fail_damaged (sum->diag, section->name, _ ("its index"));
  if (!import_symbol (sum, index))
    return false;
  if (start < end)
    afdo_profile_function (sum->profile, sum->symbols[index]);
  return true;
}

/* Add the body of symbol number INDEX, after import_function.  */

static bool
add_function (struct sum *sum, uint32_t index)
{
  struct afdo_cursor cursor = { .data = sum->section->bodies.data,
				.size = body_start (sum->section, index + 1),
				.offset = body_start (sum->section, index) };

  if (used_up (&cursor)
      || (add_instance (sum, sum->symbols[index]->function, &cursor, 0)
	  && used_up (&cursor)))
    return true;
  return fail_damaged (sum->diag, sum->section->name, _ ("its functions"));
}

static bool
add_functions_task (void *context, unsigned worker ATTRIBUTE_UNUSED,
		    size_t task)
{
  struct sum *sum = context;
  size_t end = MIN ((task + 1) * SYMBOLS_PER_TASK, sum->section->n_symbols);

  for (size_t i = task * SYMBOLS_PER_TASK; i < end; i++)
    if (!add_function (sum, i))
      return false;
  return true;
}

/* Import every function.  Distinct symbols are what lets threads share the
   work that follows.  */

static bool
import_functions (struct sum *sum)
{
  for (uint32_t i = 0; i < sum->section->n_symbols; i++)
    {
      if (!import_function (sum, i))
	return false;
      if (i > 0
	  && afdo_symbol_compare (sum->symbols[i - 1], sum->symbols[i]) >= 0)
	return fail_damaged (sum->diag, sum->section->name, _ ("its index"));
    }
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

/* Give SYMBOL of PROFILE the fingerprint READ, which is still encoded.  */

static bool
add_fingerprint (struct afdo_profile *profile,
		 const struct afdo_symbol *symbol,
		 struct afdo_fingerprint *read)
{
  for (const struct afdo_fingerprint *known = symbol->fingerprints; known;
       known = known->next)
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
      uint64_t step = code >> AFDO_FINGERPRINT_FLAG_BITS;

      place += step;
      read.flags = code % (1 << AFDO_FINGERPRINT_FLAG_BITS);
      read.file = afdo_cursor_u16 (&cursor);
      read.folder = afdo_cursor_u16 (&cursor);
      read.producers = afdo_cursor_leb128 (&cursor);
      read.encoded_size = afdo_cursor_leb128 (&cursor);
      read.encoded = (uint8_t *) afdo_cursor_take (&cursor, read.encoded_size);
      ok = (!cursor.overrun && read.encoded_size != 0
	    && place < section->n_symbols
	    && (is_first || step != 0 || read.file > last_file)
	    && (sum->symbols[place] || import_symbol (sum, place))
	    && add_fingerprint (sum->profile, sum->symbols[place], &read));
    }
  AFDO_VEC_FREE (read.locations);
  return ok || fail_damaged (sum->diag, section->name, _ ("its fingerprints"));
}

static struct sum
start_sum (struct afdo_profile *profile, const struct afdo_section *section,
	   uint64_t numerator, uint64_t denominator,
	   struct afdo_diagnostics *diag)
{
  return (struct sum){ .section = section,
		       .profile = profile,
		       .numerator = numerator,
		       .denominator = denominator,
		       .diag = diag,
		       .symbols = XCNEWVEC (const struct afdo_symbol *,
					    section->n_symbols) };
}

bool
afdo_section_add (struct afdo_profile *profile,
		  const struct afdo_section *section, uint64_t numerator,
		  uint64_t denominator, unsigned jobs,
		  struct afdo_diagnostics *diag)
{
  struct sum sum = start_sum (profile, section, numerator, denominator, diag);
  size_t n_tasks = section->n_symbols / SYMBOLS_PER_TASK + 1;

  afdo_metadata_add (&profile->metadata, &section->metadata, numerator,
		     denominator);
  bool ok = import_functions (&sum) && add_fingerprints (&sum)
	    && afdo_parallel_for (jobs, n_tasks, add_functions_task, &sum);

  free (sum.symbols);
  return ok
	 && (afdo_graph_table_add (&profile->graphs, &section->graphs,
				   numerator, denominator)
	     || fail_damaged (diag, section->name, _ ("its block counts")));
}

bool
afdo_section_add_fingerprints (struct afdo_profile *profile,
			       const struct afdo_section *section,
			       struct afdo_diagnostics *diag)
{
  struct sum sum = start_sum (profile, section, 1, 1, diag);
  bool ok = add_fingerprints (&sum);

  free (sum.symbols);
  return ok;
}

/* A search of SECTION for NAME.  */

struct name_search
{
  const struct afdo_section *section;
  const char *name;
};

/* Return true if symbol number INDEX is sound, and before what the search DATA
   is for.  */

static bool
symbol_is_before (size_t index, const void *data)
{
  const struct name_search *search = data;
  const char *name = afdo_section_symbol_name (search->section, index);
  return name && strcmp (name, search->name) < 0;
}

uint32_t
afdo_section_find_symbol (const struct afdo_section *section, const char *name)
{
  return partition_point (section->n_symbols, symbol_is_before,
			  &(struct name_search){ section, name });
}

bool
afdo_section_add_function (struct afdo_profile *profile,
			   const struct afdo_section *section,
			   const char *name, struct afdo_diagnostics *diag)
{
  struct sum sum = start_sum (profile, section, 1, 1, diag);
  bool ok = true;

  afdo_metadata_add (&profile->metadata, &section->metadata, 1, 1);
  for (uint32_t i = afdo_section_find_symbol (section, name);
       ok && i < section->n_symbols; i++)
    {
      /* A damaged name is for import_function to report.  */
      const char *found = afdo_section_symbol_name (section, i);
      if (found && strcmp (found, name) != 0)
	break;
      ok = import_function (&sum, i) && add_function (&sum, i);
    }
  free (sum.symbols);
  return ok;
}

const struct afdo_symbol *
afdo_section_add_symbol (struct afdo_profile *profile,
			 const struct afdo_section *section, uint32_t index,
			 struct afdo_diagnostics *diag)
{
  struct sum sum = start_sum (profile, section, 1, 1, diag);

  afdo_metadata_add (&profile->metadata, &section->metadata, 1, 1);
  const struct afdo_symbol *symbol
    = (import_function (&sum, index) && add_function (&sum, index)
	 ? sum.symbols[index]
	 : NULL);

  free (sum.symbols);
  return symbol;
}
