/* Reading the stock part of a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Other tools write no usable lengths, so the only way to tell a whole file
   of theirs from a truncated one is to read it to its end.  So a file is first
   skimmed, which checks all of it and notes where its bodies are.  Decoding
   then cannot fail, and a compiler does it for just the functions it has.  */

#include "profile/gcov_reader.h"

#include "profile/read_errors.h"

/* The bytes of the pieces whose size is fixed.  */
#define HEADER_SIZE 12
#define SUMMARY_ROW_SIZE 20
#define WORKING_SET_ROW_SIZE 12
#define POSITION_SIZE 4
#define BODY_SIZE 12
#define COUNT_SIZE 16
#define TARGET_SIZE 20

/* An entry of the table of names.  Its symbol is NULL until it is needed.  */

struct name
{
  const char *text, *file;
  const struct afdo_symbol *symbol;
};

/* A body, inlined or not.  Those inlined into it follow it, up to number END.
 */

struct body
{
  size_t offset, end;
};

/* A count, which has no NAME, a target, or a body by its number.  */

struct entry
{
  struct afdo_position position;
  struct name *name;
  uint64_t value;
  bool is_body;
};

struct afdo_gcov_index
{
  const char *name;
  struct afdo_cursor cursor;
  unsigned version;
  struct afdo_profile *profile;
  struct afdo_diagnostics *diag;
  struct afdo_gcov_totals totals;

  AFDO_VEC (const char *) files;
  AFDO_VEC (struct name) names;
  AFDO_VEC (struct body) bodies;
  AFDO_VEC (struct entry) functions;

  /* The entries of the bodies that are being decoded, outermost first.  */
  AFDO_VEC (struct entry) stack;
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
  /* An instrumented program spells GCC's release in letters and digits.  */
  else if (*version >> 24 >= '3' && *version >> 24 <= 'Z')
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

/* Read the tag and the length that begin a part at CURSOR.  Return true if it
   is TAG.  */

static bool
begin_part (struct afdo_cursor *cursor, uint32_t tag)
{
  return afdo_cursor_u32 (cursor) == tag && afdo_cursor_take (cursor, 4);
}

/* Step CURSOR over the header of VERSION, and over the summary, since the
   counts imply all of it.  */

static bool
skip_header (struct afdo_cursor *cursor, unsigned version)
{
  afdo_cursor_take (cursor, HEADER_SIZE);
  return (version < 3
	  || (afdo_cursor_u32 (cursor) == GCOV_TAG_SUMMARY
	      && afdo_cursor_take (cursor, 5 * sizeof (uint64_t))
	      && afdo_cursor_take (cursor,
				   afdo_count_scale (afdo_cursor_u64 (cursor),
						     SUMMARY_ROW_SIZE, 1))));
}

/* Step CURSOR over the parts that follow the functions.  GCC does without the
   working set, and up to release 15 without the modules, so either may be
   missing.  */

static bool
skip_trailer (struct afdo_cursor *cursor)
{
  if (!is_at_end (cursor)
      && (!begin_part (cursor, GCOV_TAG_MODULES)
	  || afdo_cursor_u32 (cursor) != 0 || cursor->overrun))
    return false;
  return (is_at_end (cursor)
	  || (begin_part (cursor, GCOV_TAG_WORKING_SET)
	      && afdo_cursor_take (cursor, GCOV_WORKING_SET_ROWS
					     * WORKING_SET_ROW_SIZE)));
}

/* Fail for the damage in WHAT of INDEX, or for the end of the file if that is
   why it looks damaged.  */

static bool
fail_in (struct afdo_gcov_index *index, const char *what)
{
  return index->cursor.overrun ? fail_cut_short (index->diag, index->name)
			       : fail_damaged (index->diag, index->name, what);
}

/* Return the next string of INDEX, or NULL if it is damaged.  */

static const char *
read_string (struct afdo_gcov_index *index)
{
  uint64_t size = afdo_cursor_u32 (&index->cursor);

  if (index->version == 1)
    size *= 4;
  const char *text = (const char *) afdo_cursor_take (&index->cursor, size);
  return text && size > 0 && text[size - 1] == '\0' ? text : NULL;
}

/* Read the files and the names of INDEX.  */

static bool
read_names (struct afdo_gcov_index *index)
{
  struct afdo_cursor *cursor = &index->cursor;
  bool has_files = index->version >= 3;

  if (!begin_part (cursor, GCOV_TAG_NAMES))
    return fail_in (index, _ ("its names"));
  for (uint32_t n = has_files ? afdo_cursor_u32 (cursor) : 0; n > 0; n--)
    {
      const char *file = read_string (index);
      if (!file)
	return fail_in (index, _ ("its names"));
      if (strlen (file) > AFDO_MAX_PROFILE_FILE_NAME)
	return fail_long_file_name (index->diag, index->name);
      AFDO_VEC_PUSH (index->files, file);
    }
  for (uint32_t n = afdo_cursor_u32 (cursor); n > 0; n--)
    {
      struct name name = { read_string (index), "", NULL };
      uint32_t file = has_files ? afdo_cursor_u32 (cursor) : GCOV_NO_FILE;

      if (!name.text || (file != GCOV_NO_FILE && file >= index->files.length))
	return fail_in (index, _ ("its names"));
      if (file != GCOV_NO_FILE)
	name.file = index->files.items[file];
      AFDO_VEC_PUSH (index->names, name);
    }
  return true;
}

/* Step over a position with its count and targets, and add it to the totals of
   INDEX.  */

static bool
skim_count (struct afdo_gcov_index *index)
{
  const uint8_t *entry = afdo_cursor_take (&index->cursor, COUNT_SIZE);

  if (!entry)
    return false;

  uint64_t count = afdo_load_le64 (entry + 8);
  index->totals.max_count = MAX (index->totals.max_count, count);
  afdo_count_add (&index->totals.total_count, count);
  for (uint32_t n = afdo_load_le32 (entry + 4); n > 0; n--)
    {
      const uint8_t *target = afdo_cursor_take (&index->cursor, TARGET_SIZE);
      if (!target || afdo_load_le64 (target + 4) >= index->names.length)
	return false;
    }
  return true;
}

/* Step over the next body, which is inlined DEPTH deep, and add it to INDEX.
   The PREFIX bytes before it are its position, or its head and time.  */

static bool
skim_body (struct afdo_gcov_index *index, size_t prefix, unsigned depth)
{
  size_t number = index->bodies.length, offset = index->cursor.offset + prefix;
  const uint8_t *bytes = afdo_cursor_take (&index->cursor, prefix + BODY_SIZE);

  if (!bytes || afdo_load_le32 (bytes + prefix) >= index->names.length)
    return fail_in (index, _ ("its functions"));
  for (uint32_t n = afdo_load_le32 (bytes + prefix + 4); n > 0; n--)
    if (!skim_count (index))
      return fail_in (index, _ ("its functions"));

  AFDO_VEC_PUSH (index->bodies, (struct body){ .offset = offset });
  for (uint32_t n = afdo_load_le32 (bytes + prefix + 8); n > 0; n--)
    if (depth == AFDO_MAX_PROFILE_DEPTH)
      return fail_too_deep (index->diag, index->name);
    else if (!skim_body (index, POSITION_SIZE, depth + 1))
      return false;
  index->bodies.items[number].end = index->bodies.length;
  return true;
}

/* Return the bytes of body NUMBER of INDEX.  */

static const uint8_t *
body_bytes (const struct afdo_gcov_index *index, size_t number)
{
  return index->cursor.data + index->bodies.items[number].offset;
}

/* Return the entry for body NUMBER of INDEX, which is at POSITION.  */

static struct entry
body_entry (const struct afdo_gcov_index *index, size_t number,
	    struct afdo_position position)
{
  uint32_t name = afdo_load_le32 (body_bytes (index, number));
  return (struct entry){ position, &index->names.items[name], number, true };
}

/* Skim the stock part that the cursor of INDEX begins with, up to its end.  */

static bool
skim (struct afdo_gcov_index *index)
{
  struct afdo_cursor *cursor = &index->cursor;

  if (!skip_header (cursor, index->version))
    return fail_in (index, _ ("its summary"));
  if (!read_names (index))
    return false;
  if (!begin_part (cursor, GCOV_TAG_FUNCTIONS))
    return fail_in (index, _ ("its functions"));
  index->totals.n_functions = afdo_cursor_u32 (cursor);
  while (index->functions.length < index->totals.n_functions)
    {
      size_t number = index->bodies.length;

      if (!skim_body (index, index->version >= 3 ? 16 : 8, 0))
	return false;
      AFDO_VEC_PUSH (index->functions,
		     body_entry (index, number, (struct afdo_position){ 0 }));
    }
  return ((!cursor->overrun && skip_trailer (cursor))
	  || fail_in (index, _ ("its trailer")));
}

/* Order entries by position, and then as their symbols sort.  */

static int
compare_entries (const void *left, const void *right)
{
  const struct entry *a = left, *b = right;
  int order = AFDO_COMPARE (afdo_position_key (a->position),
			    afdo_position_key (b->position));

  if (order != 0 || !a->name || !b->name)
    return order ?: AFDO_COMPARE (!b->name, !a->name);
  return strcmp (a->name->text, b->name->text)
	   ?: strcmp (a->name->file, b->name->file);
}

/* Return the symbol for NAME in the profile of INDEX.  */

static const struct afdo_symbol *
symbol_of (struct afdo_gcov_index *index, struct name *name)
{
  if (!name->symbol)
    name->symbol
      = afdo_profile_symbol (index->profile, name->text, name->file);
  return name->symbol;
}

/* Return the position at BYTES.  */

static struct afdo_position
load_position (const uint8_t *bytes)
{
  uint32_t packed = afdo_load_le32 (bytes);
  return (struct afdo_position){ (int16_t) (packed >> 16), packed & 0xffff };
}

/* Add body NUMBER of INDEX to INSTANCE.  Other tools write its entries in any
   order; sorting them first keeps insertion cheap.  */

static void
add_body (struct afdo_gcov_index *index, size_t number,
	  struct afdo_instance *instance)
{
  const uint8_t *bytes = body_bytes (index, number);
  const struct body *bodies = index->bodies.items;
  uint32_t n_counts = afdo_load_le32 (bytes + 4);
  size_t first = index->stack.length;

  afdo_counts_reserve (&instance->counts, n_counts);
  for (bytes += BODY_SIZE; n_counts > 0; n_counts--)
    {
      struct entry entry = { .position = load_position (bytes),
			     .value = afdo_load_le64 (bytes + 8) };
      uint32_t n_targets = afdo_load_le32 (bytes + 4);

      AFDO_VEC_PUSH (index->stack, entry);
      for (bytes += COUNT_SIZE; n_targets-- > 0; bytes += TARGET_SIZE)
	{
	  /* No GCC looks at the kind of histogram, which comes first.  */
	  entry.name = &index->names.items[afdo_load_le64 (bytes + 4)];
	  entry.value = afdo_load_le64 (bytes + 12);
	  AFDO_VEC_PUSH (index->stack, entry);
	}
    }
  for (size_t i = number + 1; i < bodies[number].end; i = bodies[i].end)
    AFDO_VEC_PUSH (
      index->stack,
      body_entry (index, i,
		  load_position (body_bytes (index, i) - POSITION_SIZE)));

  size_t end = index->stack.length;
  if (end - first > 1)
    qsort (index->stack.items + first, end - first, sizeof (struct entry),
	   compare_entries);
  for (size_t i = first; i < end; i++)
    {
      struct entry entry = index->stack.items[i];
      const struct afdo_symbol *callee
	= entry.name ? symbol_of (index, entry.name) : NULL;

      if (entry.is_body)
	add_body (index, entry.value,
		  afdo_instance_inline (instance, entry.position, callee));
      else
	afdo_count_add (
	  callee
	    ? afdo_targets_slot (&instance->targets, entry.position, callee)
	    : afdo_counts_slot (&instance->counts, entry.position),
	  entry.value);
    }
  index->stack.length = first;
}

/* Add the FUNCTION of INDEX to its profile.  */

static void
add_function (struct afdo_gcov_index *index, const struct entry *function)
{
  const uint8_t *bytes = body_bytes (index, function->value);
  bool has_time = index->version >= 3;
  struct afdo_instance scalars
    = { .head = afdo_load_le64 (bytes - (has_time ? 16 : 8)),
	.first_seen = has_time ? afdo_load_le64 (bytes - 8) : 0 };
  struct afdo_instance *instance = afdo_profile_function (
    index->profile, symbol_of (index, function->name));

  afdo_instance_add_scalars (instance, &scalars, 1, 1);
  add_body (index, function->value, instance);
}

/* Return a new index, still empty, for the arguments of afdo_gcov_skim.  */

static struct afdo_gcov_index *
new_index (const char *name, const uint8_t *data, size_t size,
	   unsigned version, struct afdo_diagnostics *diag)
{
  struct afdo_gcov_index index = { .name = name,
				   .cursor = { .data = data, .size = size },
				   .version = version,
				   .diag = diag };
  return xmemdup (&index, sizeof index, sizeof index);
}

struct afdo_gcov_index *
afdo_gcov_skim (const char *name, const uint8_t *data, size_t size,
		unsigned version, struct afdo_profile *profile,
		struct afdo_gcov_totals *totals, struct afdo_diagnostics *diag)
{
  struct afdo_gcov_index *index = new_index (name, data, size, version, diag);

  /* To take what is left of one of our files for another tool's would put
     lowered counts into a sum.  */
  if (!skim (index)
      || (is_at_section (&index->cursor) && !fail_cut_short (diag, name))
      || (afdo_cursor_left (&index->cursor) != 0
	  && !fail_in (index, _ ("its trailer"))))
    {
      afdo_gcov_index_free (index);
      return NULL;
    }

  AFDO_VEC_SORT (index->functions, compare_entries);
  index->profile = profile;
  *totals = index->totals;
  return index;
}

void
afdo_gcov_index_free (struct afdo_gcov_index *index)
{
  if (!index)
    return;
  AFDO_VEC_FREE (index->files);
  AFDO_VEC_FREE (index->names);
  AFDO_VEC_FREE (index->bodies);
  AFDO_VEC_FREE (index->functions);
  AFDO_VEC_FREE (index->stack);
  free (index);
}

struct afdo_profile *
afdo_gcov_decode (const char *name, const uint8_t *data, size_t size,
		  unsigned version, struct afdo_diagnostics *diag)
{
  struct afdo_gcov_totals totals;
  struct afdo_gcov_index *index
    = afdo_gcov_skim (name, data, size, version, NULL, &totals, diag);

  if (!index)
    return NULL;

  struct afdo_profile *profile = index->profile = afdo_profile_new ();
  AFDO_VEC_FOR_EACH (function, index->functions)
    add_function (index, function);
  afdo_gcov_index_free (index);
  return profile;
}

/* Step CURSOR over the part with TAG by its length, and return true if
   NEXT_TAG follows.  */

static bool
jump_over_part (struct afdo_cursor *cursor, uint32_t tag, uint32_t next_tag)
{
  if (afdo_cursor_u32 (cursor) != tag)
    return false;

  /* The length is rounded up to whole words.  */
  afdo_cursor_take (cursor, 4 * (uint64_t) afdo_cursor_u32 (cursor) - 3);
  for (int i = 0; i < 3 && !is_at_word (*cursor, next_tag); i++)
    afdo_cursor_take (cursor, 1);
  return is_at_word (*cursor, next_tag);
}

size_t
afdo_gcov_size (const char *name, const uint8_t *data, size_t size,
		unsigned version, struct afdo_diagnostics *diag)
{
  struct afdo_cursor cursor = { .data = data, .size = size };

  /* The lengths in a file of ours lead to its section.  */
  if (skip_header (&cursor, version)
      && jump_over_part (&cursor, GCOV_TAG_NAMES, GCOV_TAG_FUNCTIONS)
      && jump_over_part (&cursor, GCOV_TAG_FUNCTIONS, GCOV_TAG_MODULES)
      && skip_trailer (&cursor) && is_at_section (&cursor))
    return cursor.offset;

  /* If nothing can follow, leave the checking to whoever reads it.  */
  uint32_t magic = htole32 (GCOV_MAGIC);
  if (!memmem (data + 1, size - 1, &magic, sizeof magic)
      && !memmem (data, size, SECTION_MAGIC, SECTION_MAGIC_SIZE))
    return size;

  struct afdo_gcov_index *index = new_index (name, data, size, version, diag);
  size_t found = skim (index) ? index->cursor.offset : 0;
  afdo_gcov_index_free (index);
  return found;
}

const char *
afdo_gcov_function_name (const struct afdo_gcov_index *index, uint32_t number)
{
  return index->functions.items[number].name->text;
}

/* Return true if function NUMBER of INDEX repeats the one before it.  */

static bool
is_repeat (const struct afdo_gcov_index *index, size_t number)
{
  const struct entry *function = &index->functions.items[number];

  return (number > 0 && number < index->functions.length
	  && compare_entries (function - 1, function) == 0);
}

const struct afdo_symbol *
afdo_gcov_add_function (struct afdo_gcov_index *index, uint32_t number)
{
  if (is_repeat (index, number))
    return NULL;
  do
    add_function (index, &index->functions.items[number]);
  while (is_repeat (index, ++number));
  return index->functions.items[number - 1].name->symbol;
}

bool *
afdo_gcov_find_hosts (const struct afdo_gcov_index *index,
		      bool (*wanted) (const char *, const void *),
		      const void *context)
{
  bool *names = XNEWVEC (bool, index->names.length);
  bool *hosts = XCNEWVEC (bool, index->functions.length);

  for (size_t i = 0; i < index->names.length; i++)
    names[i] = wanted (index->names.items[i].text, context);
  for (size_t i = 0, first = 0; i < index->functions.length; i++)
    {
      size_t number = index->functions.items[i].value;

      first = is_repeat (index, i) ? first : i;
      for (size_t j = number + 1; j < index->bodies.items[number].end; j++)
	hosts[first] |= names[afdo_load_le32 (body_bytes (index, j))];
    }
  free (names);
  return hosts;
}
