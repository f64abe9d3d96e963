/* Reading the stock part of a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Other tools write no usable lengths, so the only way to tell a whole file
   of theirs from a truncated one is to read it to its end.  They write the
   entries of a function in any order; sorting them first keeps insertion
   cheap.

   A compiler needs few of the functions.  For it the file is skimmed, which
   checks it just as well but builds no trees, and the functions are decoded
   as they are asked for.  */

#include "profile/gcov_reader.h"

#include "profile/read_errors.h"
#include "support/cursor.h"

#define HEADER_SIZE 12
#define SUMMARY_ROW_SIZE 20
#define WORKING_SET_ROW_SIZE 12
#define COUNT_SIZE 16
#define TARGET_SIZE 20

/* An entry of the table of names.  */

struct name
{
  const char *text;

  /* NULL if it has none.  */
  const char *file;

  /* NULL until it is needed.  */
  const struct afdo_symbol *symbol;
};

struct reader
{
  const char *name;
  struct afdo_cursor cursor;
  unsigned version;
  struct afdo_profile *profile;
  struct afdo_diagnostics *diag;

  AFDO_VEC (const char *) files;
  AFDO_VEC (struct name) names;

  /* The entries of the body being read, as the file has them.  */
  AFDO_VEC (struct afdo_count) counts;
  AFDO_VEC (struct afdo_target) targets;
};

/* Return the layout of a file with create_gcov's default version, which
   differs between its releases.  CURSOR is after the header.  */

static unsigned
legacy_layout (struct afdo_cursor *cursor)
{
  if (afdo_cursor_u32 (cursor) == GCOV_TAG_SUMMARY)
    return 3;

  /* Step over the length, the number of names and the length of name 0, to
     see whether that empty string is padded to a word.  */
  afdo_cursor_take (cursor, 12);
  if (afdo_cursor_u32 (cursor) != 0)
    return 2;

  /* The tag that follows the last name begins with zeros too.  */
  return afdo_cursor_u8 (cursor) == GCOV_TAG_FUNCTIONS >> 24 ? 2 : 1;
}

/* Return true if VERSION is that of an instrumented program's data, which
   spells GCC's release in letters and digits.  */

static bool
is_instrumented_version (uint32_t version)
{
  return version >> 24 >= '3' && version >> 24 <= 'Z';
}

bool
afdo_gcov_version (const char *name, const uint8_t *data, size_t size,
		   unsigned *version, struct afdo_diagnostics *diag)
{
  struct afdo_cursor cursor = { .data = data, .size = size };

  if (size == 0)
    return afdo_fail (
      diag, _ ("%s: the file is empty, and so no profile; create it again"),
      name);
  if (afdo_cursor_u32 (&cursor) != GCOV_MAGIC)
    return afdo_fail (diag,
		      _ ("%s: not an AutoFDO profile; "
			 "afdo_create makes one from a capture"),
		      name);

  *version = afdo_cursor_u32 (&cursor);
  afdo_cursor_u32 (&cursor);
  if (cursor.overrun)
    return fail_cut_short (diag, name);

  if (*version == GCOV_LEGACY_VERSION)
    *version = legacy_layout (&cursor);
  else if (is_instrumented_version (*version))
    return afdo_fail (diag,
		      _ ("%s: data from -fprofile-generate, not an AutoFDO "
			 "profile; use gcov-tool or gcov-dump on it"),
		      name);
  else if (*version == 0 || *version > GCOV_NEWEST_VERSION)
    return afdo_fail (diag,
		      _ ("%s: unknown profile version %u; "
			 "create it with a version from 1 to %d"),
		      name, *version, GCOV_NEWEST_VERSION);
  return true;
}

/* Fail for the damage in WHAT, or for the end of the file if that is why it
   looks damaged.  */

static bool
fail_in (struct reader *reader, const char *what)
{
  return reader->cursor.overrun
	   ? fail_cut_short (reader->diag, reader->name)
	   : fail_damaged (reader->diag, reader->name, what);
}

/* Read the tag and the length that begin a part.  Return true if it is TAG. */

static bool
begin_part (struct reader *reader, uint32_t tag)
{
  uint32_t found = afdo_cursor_u32 (&reader->cursor);

  afdo_cursor_u32 (&reader->cursor);
  return found == tag && !reader->cursor.overrun;
}

/* Step over the summary, since the counts imply all of it.  */

static bool
skip_summary (struct reader *reader)
{
  struct afdo_cursor *cursor = &reader->cursor;

  if (afdo_cursor_u32 (cursor) != GCOV_TAG_SUMMARY)
    return fail_in (reader, _ ("its summary"));
  afdo_cursor_take (cursor, 5 * sizeof (uint64_t));
  afdo_cursor_take (
    cursor, afdo_count_scale (afdo_cursor_u64 (cursor), SUMMARY_ROW_SIZE, 1));
  return true;
}

/* Return the next string, or NULL if it is damaged.  */

static const char *
read_string (struct reader *reader)
{
  uint64_t size = afdo_cursor_u32 (&reader->cursor);

  if (reader->version == 1)
    size *= 4;
  const char *text = (const char *) afdo_cursor_take (&reader->cursor, size);
  return text && size > 0 && text[size - 1] == '\0' ? text : NULL;
}

static bool
read_files (struct reader *reader)
{
  for (uint32_t n = afdo_cursor_u32 (&reader->cursor); n > 0; n--)
    {
      const char *file = read_string (reader);
      if (!file)
	return fail_in (reader, _ ("its names"));
      if (strlen (file) > AFDO_MAX_PROFILE_FILE_NAME)
	return fail_long_file_name (reader->diag, reader->name);
      AFDO_VEC_PUSH (reader->files, file);
    }
  return true;
}

static bool
read_names (struct reader *reader)
{
  if (!begin_part (reader, GCOV_TAG_NAMES))
    return fail_in (reader, _ ("its names"));
  if (reader->version >= 3 && !read_files (reader))
    return false;

  for (uint32_t n = afdo_cursor_u32 (&reader->cursor); n > 0; n--)
    {
      const char *name = read_string (reader);
      uint32_t file = reader->version >= 3 ? afdo_cursor_u32 (&reader->cursor)
					   : GCOV_NO_FILE;
      if (!name || (file != GCOV_NO_FILE && file >= reader->files.length))
	return fail_in (reader, _ ("its names"));

      struct name entry
	= { name, file == GCOV_NO_FILE ? NULL : reader->files.items[file],
	    NULL };
      AFDO_VEC_PUSH (reader->names, entry);
    }
  return true;
}

/* Return the symbol that the file numbers INDEX, or NULL.  */

static const struct afdo_symbol *
symbol_at (struct reader *reader, uint64_t index)
{
  if (index >= reader->names.length || reader->cursor.overrun)
    return NULL;

  struct name *name = &reader->names.items[index];
  if (!name->symbol)
    name->symbol
      = afdo_profile_symbol (reader->profile, name->text, name->file);
  return name->symbol;
}

static struct afdo_position
read_position (struct reader *reader)
{
  uint32_t packed = afdo_cursor_u32 (&reader->cursor);
  return (struct afdo_position){ (int16_t) (packed >> 16), packed & 0xffff };
}

/* Read a position with its count and targets into READER's lists.  */

static bool
read_count (struct reader *reader)
{
  struct afdo_cursor *cursor = &reader->cursor;
  struct afdo_count entry = { .position = read_position (reader) };
  uint32_t n_targets = afdo_cursor_u32 (cursor);

  entry.count = afdo_cursor_u64 (cursor);
  AFDO_VEC_PUSH (reader->counts, entry);
  for (; n_targets > 0; n_targets--)
    {
      struct afdo_target target = { .position = entry.position };

      /* No GCC looks at the kind of histogram.  */
      afdo_cursor_u32 (cursor);
      target.callee = symbol_at (reader, afdo_cursor_u64 (cursor));
      target.count = afdo_cursor_u64 (cursor);
      if (!target.callee)
	return false;
      AFDO_VEC_PUSH (reader->targets, target);
    }
  return !cursor->overrun;
}

/* Order entries, which begin with their position.  */

static int
compare_positions (const void *left, const void *right)
{
  const struct afdo_position *a = left, *b = right;
  return AFDO_COMPARE (afdo_position_key (*a), afdo_position_key (*b));
}

static int
compare_targets (const void *left, const void *right)
{
  const struct afdo_target *a = left, *b = right;
  int order = compare_positions (a, b);
  return order ? order : afdo_symbol_compare (a->callee, b->callee);
}

static int
compare_callsites (const void *left, const void *right)
{
  const struct afdo_callsite *a = left, *b = right;
  int order = compare_positions (a, b);
  return order ? order
	       : afdo_symbol_compare (a->callee->symbol, b->callee->symbol);
}

/* Read N_POSITIONS counts, with their targets, into INSTANCE.  */

static bool
read_counts (struct reader *reader, struct afdo_instance *instance,
	     uint32_t n_positions)
{
  reader->counts.length = reader->targets.length = 0;
  for (; n_positions > 0; n_positions--)
    if (!read_count (reader))
      return fail_in (reader, _ ("its functions"));

  AFDO_VEC_SORT (reader->counts, compare_positions);
  afdo_counts_reserve (&instance->counts, reader->counts.length);
  AFDO_VEC_FOR_EACH (entry, reader->counts)
    afdo_count_add (afdo_counts_slot (&instance->counts, entry->position),
		    entry->count);

  AFDO_VEC_SORT (reader->targets, compare_targets);
  AFDO_VEC_FOR_EACH (target, reader->targets)
    afdo_count_add (
      afdo_targets_slot (&instance->targets, target->position, target->callee),
      target->count);
  return true;
}

/* Add the tree FROM to TO, and release it.  */

static void
absorb (struct reader *reader, struct afdo_instance *to,
	struct afdo_instance *from)
{
  if (to->counts.length == 0 && to->callsites.length == 0 && to->head == 0
      && to->first_seen == 0)
    {
      struct afdo_instance empty = *to;
      *to = *from;
      *from = empty;
    }
  else
    afdo_instance_add (reader->profile, to, from, 1, 1);
  afdo_instance_free (from);
}

static struct afdo_instance *read_body (struct reader *, unsigned);

/* Read N_SITES inlined calls into CALLER, which is inlined DEPTH deep.  */

static bool
read_callsites (struct reader *reader, struct afdo_instance *caller,
		uint32_t n_sites, unsigned depth)
{
  AFDO_VEC (struct afdo_callsite) sites = { 0 };

  if (n_sites > 0 && depth == AFDO_MAX_PROFILE_DEPTH)
    return fail_too_deep (reader->diag, reader->name);
  while (sites.length < n_sites)
    {
      struct afdo_callsite site = { .position = read_position (reader) };
      site.callee = read_body (reader, depth + 1);
      if (!site.callee)
	break;
      AFDO_VEC_PUSH (sites, site);
    }

  bool complete = sites.length == n_sites;
  AFDO_VEC_SORT (sites, compare_callsites);
  AFDO_VEC_FOR_EACH (site, sites)
    absorb (
      reader,
      afdo_instance_inline (caller, site->position, site->callee->symbol),
      site->callee);
  AFDO_VEC_FREE (sites);
  return complete;
}

/* Return a new tree for the next body, which is inlined DEPTH deep, or NULL.
 */

static struct afdo_instance *
read_body (struct reader *reader, unsigned depth)
{
  uint32_t index = afdo_cursor_u32 (&reader->cursor);
  uint32_t n_positions = afdo_cursor_u32 (&reader->cursor);
  uint32_t n_sites = afdo_cursor_u32 (&reader->cursor);
  const struct afdo_symbol *symbol = symbol_at (reader, index);

  if (!symbol)
    {
      fail_in (reader, _ ("its functions"));
      return NULL;
    }

  struct afdo_instance *instance = afdo_instance_new (symbol);
  if (read_counts (reader, instance, n_positions)
      && read_callsites (reader, instance, n_sites, depth))
    return instance;
  afdo_instance_free (instance);
  return NULL;
}

/* Add the next function to READER's profile.  */

static bool
read_function (struct reader *reader)
{
  uint64_t head = afdo_cursor_u64 (&reader->cursor);
  uint64_t time = reader->version >= 3 ? afdo_cursor_u64 (&reader->cursor) : 0;
  struct afdo_instance *body = read_body (reader, 0);

  if (!body)
    return false;
  body->head = head;
  body->first_seen = time;
  absorb (reader, afdo_profile_function (reader->profile, body->symbol), body);
  return true;
}

/* Read all that comes before the first function, and set *N_FUNCTIONS.  */

static bool
read_preamble (struct reader *reader, uint32_t *n_functions)
{
  afdo_cursor_take (&reader->cursor, HEADER_SIZE);
  if ((reader->version >= 3 && !skip_summary (reader)) || !read_names (reader))
    return false;
  if (!begin_part (reader, GCOV_TAG_FUNCTIONS))
    return fail_in (reader, _ ("its functions"));
  *n_functions = afdo_cursor_u32 (&reader->cursor);
  return !reader->cursor.overrun
	 || fail_cut_short (reader->diag, reader->name);
}

/* Return true if the bytes at CURSOR are WORD.  */

static bool
is_at_word (struct afdo_cursor cursor, uint32_t word)
{
  return afdo_cursor_u32 (&cursor) == word;
}

/* Return true if a stock part may end at CURSOR: with the file, or before
   another profile.  */

static bool
is_at_end (const struct afdo_cursor *cursor)
{
  return afdo_cursor_left (cursor) == 0 || is_at_word (*cursor, GCOV_MAGIC);
}

/* Return true if a section, or what is left of one, begins at CURSOR.  */

static bool
is_at_section (const struct afdo_cursor *cursor)
{
  size_t left = MIN (afdo_cursor_left (cursor), SECTION_MAGIC_SIZE);

  return (left > 0
	  && memcmp (cursor->data + cursor->offset, SECTION_MAGIC, left) == 0);
}

/* Step over the parts that follow the functions.  GCC does without the working
   set, and up to release 15 without the modules, so either may be missing.  */

static bool
skip_trailer (struct reader *reader)
{
  struct afdo_cursor *cursor = &reader->cursor;

  if (!is_at_end (cursor)
      && (!begin_part (reader, GCOV_TAG_MODULES)
	  || afdo_cursor_u32 (cursor) != 0 || cursor->overrun))
    return fail_in (reader, _ ("its trailer"));
  if (!is_at_end (cursor)
      && (!begin_part (reader, GCOV_TAG_WORKING_SET)
	  || !afdo_cursor_take (cursor,
				GCOV_WORKING_SET_ROWS * WORKING_SET_ROW_SIZE)))
    return fail_in (reader, _ ("its trailer"));
  return true;
}

/* Likewise, and check that nothing else is left.  */

static bool
read_trailer (struct reader *reader)
{
  if (!skip_trailer (reader))
    return false;

  /* To take what is left of one of our files for another tool's would put
     lowered counts into a sum.  */
  if (is_at_section (&reader->cursor))
    return fail_cut_short (reader->diag, reader->name);
  return (afdo_cursor_left (&reader->cursor) == 0
	  || fail_in (reader, _ ("its trailer")));
}

static void
free_reader (struct reader *reader)
{
  AFDO_VEC_FREE (reader->files);
  AFDO_VEC_FREE (reader->names);
  AFDO_VEC_FREE (reader->counts);
  AFDO_VEC_FREE (reader->targets);
}

struct afdo_profile *
afdo_gcov_decode (const char *name, const uint8_t *data, size_t size,
		  unsigned version, struct afdo_diagnostics *diag)
{
  struct reader reader = { .name = name,
			   .cursor = { .data = data, .size = size },
			   .version = version,
			   .profile = afdo_profile_new (),
			   .diag = diag };
  uint32_t n_functions = 0;

  bool ok = read_preamble (&reader, &n_functions);
  for (; ok && n_functions > 0; n_functions--)
    ok = read_function (&reader);
  ok = ok && read_trailer (&reader);

  free_reader (&reader);
  if (ok)
    return reader.profile;
  afdo_profile_free (reader.profile);
  return NULL;
}

/* A function that has been skimmed.  */

struct record
{
  const struct name *name;
  size_t offset;

  /* Its run of the index's BODIES.  */
  size_t first_body, end_body;
};

struct afdo_gcov_index
{
  struct reader reader;
  struct afdo_gcov_totals totals;

  /* Sorted by name and file.  */
  AFDO_VEC (struct record) records;

  /* The number of the name of each body, inlined or not.  */
  AFDO_VEC (uint32_t) bodies;
};

/* Step over a position with its count and targets, and add it to the totals of
   INDEX.  */

static bool
skim_count (struct afdo_gcov_index *index)
{
  struct afdo_cursor *cursor = &index->reader.cursor;
  const uint8_t *entry = afdo_cursor_take (cursor, COUNT_SIZE);

  if (!entry)
    return false;

  uint64_t count = afdo_load_le64 (entry + 8);
  index->totals.max_count = MAX (index->totals.max_count, count);
  afdo_count_add (&index->totals.total_count, count);
  for (uint32_t n_targets = afdo_load_le32 (entry + 4); n_targets > 0;
       n_targets--)
    {
      const uint8_t *target = afdo_cursor_take (cursor, TARGET_SIZE);
      if (!target || afdo_load_le64 (target + 4) >= index->reader.names.length)
	return false;
    }
  return true;
}

/* Step over the next body, which is inlined DEPTH deep, and add it to INDEX.
 */

static bool
skim_body (struct afdo_gcov_index *index, unsigned depth)
{
  struct reader *reader = &index->reader;
  uint32_t name = afdo_cursor_u32 (&reader->cursor);
  uint32_t n_positions = afdo_cursor_u32 (&reader->cursor);
  uint32_t n_sites = afdo_cursor_u32 (&reader->cursor);
  bool ok = name < reader->names.length && !reader->cursor.overrun;

  for (; ok && n_positions > 0; n_positions--)
    ok = skim_count (index);
  if (!ok)
    return fail_in (reader, _ ("its functions"));
  if (n_sites > 0 && depth == AFDO_MAX_PROFILE_DEPTH)
    return fail_too_deep (reader->diag, reader->name);

  AFDO_VEC_PUSH (index->bodies, name);
  for (; ok && n_sites > 0; n_sites--)
    {
      read_position (reader);
      ok = skim_body (index, depth + 1);
    }
  return ok;
}

static bool
skim_function (struct afdo_gcov_index *index)
{
  struct reader *reader = &index->reader;
  struct record record
    = { .offset = reader->cursor.offset, .first_body = index->bodies.length };

  afdo_cursor_take (&reader->cursor,
		    (reader->version >= 3 ? 2 : 1) * sizeof (uint64_t));
  if (!skim_body (index, 0))
    return false;
  record.name = &reader->names.items[index->bodies.items[record.first_body]];
  record.end_body = index->bodies.length;
  AFDO_VEC_PUSH (index->records, record);
  return true;
}

static int
compare_records (const void *left, const void *right)
{
  const struct name *a = ((const struct record *) left)->name;
  const struct name *b = ((const struct record *) right)->name;
  int order = strcmp (a->text, b->text);

  return order ? order
	       : strcmp (a->file ? a->file : "", b->file ? b->file : "");
}

/* Return a new index of the stock part that begins the SIZE bytes at DATA, or
   NULL.  Its reader stands after the last function.  The other arguments are
   those of afdo_gcov_skim.  */

static struct afdo_gcov_index *
skim_functions (const char *name, const uint8_t *data, size_t size,
		unsigned version, struct afdo_profile *profile,
		struct afdo_diagnostics *diag)
{
  struct afdo_gcov_index *index = XCNEW (struct afdo_gcov_index);

  index->reader = (struct reader){ .name = name,
				   .cursor = { .data = data, .size = size },
				   .version = version,
				   .profile = profile,
				   .diag = diag };
  bool ok = read_preamble (&index->reader, &index->totals.n_functions);
  while (ok && index->records.length < index->totals.n_functions)
    ok = skim_function (index);
  if (ok)
    return index;
  afdo_gcov_index_free (index);
  return NULL;
}

/* Step over the part at READER by its length, if it has TAG, and return true
   if NEXT_TAG follows.  */

static bool
jump_over_part (struct reader *reader, uint32_t tag, uint32_t next_tag)
{
  struct afdo_cursor *cursor = &reader->cursor;

  if (afdo_cursor_u32 (cursor) != tag)
    return false;

  /* The length is rounded up to whole words.  */
  afdo_cursor_take (cursor, 4 * (uint64_t) afdo_cursor_u32 (cursor) - 3);
  for (int i = 0; i < 3 && !is_at_word (*cursor, next_tag); i++)
    afdo_cursor_take (cursor, 1);
  return is_at_word (*cursor, next_tag);
}

/* Return the size of the stock part, of that VERSION, that begins the SIZE
   bytes at DATA, if its lengths lead to a section.  Otherwise return 0.  */

static size_t
size_by_lengths (const uint8_t *data, size_t size, unsigned version)
{
  struct afdo_diagnostics ignored = { 0 };
  struct reader reader = { .name = "",
			   .cursor = { .data = data, .size = size },
			   .diag = &ignored };

  afdo_cursor_take (&reader.cursor, HEADER_SIZE);
  bool ok = ((version < 3 || skip_summary (&reader))
	     && jump_over_part (&reader, GCOV_TAG_NAMES, GCOV_TAG_FUNCTIONS)
	     && jump_over_part (&reader, GCOV_TAG_FUNCTIONS, GCOV_TAG_MODULES)
	     && skip_trailer (&reader) && is_at_section (&reader.cursor));
  afdo_diagnostics_clear (&ignored);
  return ok ? reader.cursor.offset : 0;
}

size_t
afdo_gcov_size (const char *name, const uint8_t *data, size_t size,
		unsigned version, struct afdo_diagnostics *diag)
{
  size_t found = size_by_lengths (data, size, version);
  if (found != 0)
    return found;

  /* If nothing can follow, leave the checking to whoever reads it.  */
  uint32_t magic = htole32 (GCOV_MAGIC);
  if (!memmem (data + 1, size - 1, &magic, sizeof magic)
      && !memmem (data, size, SECTION_MAGIC, SECTION_MAGIC_SIZE))
    return size;

  struct afdo_gcov_index *index
    = skim_functions (name, data, size, version, NULL, diag);
  if (index && skip_trailer (&index->reader))
    found = index->reader.cursor.offset;
  afdo_gcov_index_free (index);
  return found;
}

struct afdo_gcov_index *
afdo_gcov_skim (const char *name, const uint8_t *data, size_t size,
		unsigned version, struct afdo_profile *profile,
		struct afdo_gcov_totals *totals, struct afdo_diagnostics *diag)
{
  struct afdo_gcov_index *index
    = skim_functions (name, data, size, version, profile, diag);

  if (!index || !read_trailer (&index->reader))
    {
      afdo_gcov_index_free (index);
      return NULL;
    }

  AFDO_VEC_SORT (index->records, compare_records);
  *totals = index->totals;
  return index;
}

void
afdo_gcov_index_free (struct afdo_gcov_index *index)
{
  if (!index)
    return;
  free_reader (&index->reader);
  AFDO_VEC_FREE (index->records);
  AFDO_VEC_FREE (index->bodies);
  free (index);
}

const char *
afdo_gcov_function_name (const struct afdo_gcov_index *index, uint32_t number)
{
  return index->records.items[number].name->text;
}

/* Return true if function NUMBER of INDEX repeats the one before it.  */

static bool
is_repeat (const struct afdo_gcov_index *index, size_t number)
{
  return (number > 0 && number < index->records.length
	  && compare_records (&index->records.items[number - 1],
			      &index->records.items[number])
	       == 0);
}

const struct afdo_symbol *
afdo_gcov_add_function (struct afdo_gcov_index *index, uint32_t number)
{
  struct reader *reader = &index->reader;
  const struct name *name = index->records.items[number].name;

  if (is_repeat (index, number))
    return NULL;
  do
    {
      reader->cursor.offset = index->records.items[number].offset;
      if (!read_function (reader))
	return NULL;
    }
  while (is_repeat (index, ++number));
  return name->symbol;
}

bool *
afdo_gcov_find_hosts (const struct afdo_gcov_index *index,
		      bool (*wanted) (const char *, const void *),
		      const void *context)
{
  const struct reader *reader = &index->reader;
  bool *names = XNEWVEC (bool, reader->names.length);
  bool *hosts = XCNEWVEC (bool, index->records.length);

  for (size_t i = 0; i < reader->names.length; i++)
    names[i] = wanted (reader->names.items[i].text, context);
  for (size_t i = 0, first = 0; i < index->records.length; i++)
    {
      const struct record *record = &index->records.items[i];

      first = is_repeat (index, i) ? first : i;
      for (size_t body = record->first_body + 1; body < record->end_body;
	   body++)
	hosts[first] |= names[index->bodies.items[body]];
    }
  free (names);
  return hosts;
}
