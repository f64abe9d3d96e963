/* What BOLT leaves in a binary that it has rewritten.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* LLVM's bolt/docs/BAT.md describes the section .note.bolt_bat.  Its layout
   has changed several times and it has no version, so each layout is tried.
   The right one uses every byte.  */

#include "binary/bolt_tables.h"

#include "binary/elf_file.h"
#include "support/cursor.h"
#include "support/sorted_search.h"

#define INFO_SECTION ".note.bolt_info"
#define TABLES_SECTION ".note.bolt_bat"

/* The bytes in the hash of a function or a block.  */
#define HASH_SIZE 8

/* The layouts, oldest first.  Each after the second adds to the one before. */

enum layout
{
  /* Words of fixed sizes, up to LLVM 17.  */
  LAYOUT_WORDS,

  /* Differences in LEB128, from LLVM 18.  */
  LAYOUT_DELTAS,

  /* Hashes, numbers of blocks and further entry points, from LLVM 19.  */
  LAYOUT_HASHES,

  /* Split parts too leave out the offsets that follow from the addresses.  */
  LAYOUT_SKEWS,
  N_LAYOUTS
};

struct reader
{
  struct bolt_tables *tables;
  struct afdo_cursor cursor;
  enum layout layout;

  /* The latest address.  */
  uint64_t address;
};

/* Return a cursor for the contents of the note in FILE's section NAME.  */

static struct afdo_cursor
open_note (const struct elf_file *file, const char *name)
{
  const Elf_Data *data = elf_file_contents (file, name);
  struct afdo_cursor note
    = { .data = data ? data->d_buf : NULL, .size = data ? data->d_size : 0 };
  uint64_t name_size = afdo_cursor_u32 (&note);
  uint32_t size = afdo_cursor_u32 (&note);

  /* Step over the type, and the name with its padding.  */
  afdo_cursor_take (&note, 4 + (name_size + 3) / 4 * 4);
  const uint8_t *contents = afdo_cursor_take (&note, size);
  return (struct afdo_cursor){ .data = contents, .size = contents ? size : 0 };
}

bool
bolt_wrote (const struct elf_file *file)
{
  return elf_file_section (file, INFO_SECTION)
	 || elf_file_section (file, TABLES_SECTION)
	 || elf_file_section (file, ".bolt.org.text");
}

char **
bolt_command (const struct elf_file *file)
{
  struct afdo_cursor note = open_note (file, INFO_SECTION);
  char *text = xstrndup (note.size ? (const char *) note.data : "", note.size);
  char **words = buildargv (text);

  free (text);
  return words;
}

static int
compare_fragments (const void *left, const void *right)
{
  const struct bolt_fragment *a = left, *b = right;

  return AFDO_COMPARE (a->address, b->address);
}

/* Read the tables of READER in LAYOUT_WORDS.  */

static void
read_words (struct reader *reader)
{
  struct afdo_cursor *cursor = &reader->cursor;
  struct bolt_tables *tables = reader->tables;

  for (uint32_t n = afdo_cursor_u32 (cursor); n > 0 && !cursor->overrun; n--)
    {
      uint64_t start = afdo_cursor_u64 (cursor);
      AFDO_VEC_PUSH (tables->fragments,
		     (struct bolt_fragment){ start, start });
      for (uint32_t m = afdo_cursor_u32 (cursor); m > 0 && !cursor->overrun;
	   m--)
	{
	  uint64_t address = start + afdo_cursor_u32 (cursor);
	  uint32_t word = afdo_cursor_u32 (cursor);
	  AFDO_VEC_PUSH (tables->entries,
			 (struct bolt_entry){ start, address, word & INT32_MAX,
					      word >> 31 });
	}
    }
  AFDO_VEC_SORT (tables->fragments, compare_fragments);
  for (uint32_t n = afdo_cursor_u32 (cursor); n > 0 && !cursor->overrun; n--)
    {
      size_t above
	= COUNT_UP_TO (tables->fragments, address, afdo_cursor_u64 (cursor));
      uint64_t function = afdo_cursor_u64 (cursor);
      if (above != 0)
	tables->fragments.items[above - 1].function = function;
    }
}

/* Read a signed LEB128 number from CURSOR.  */

static uint64_t
read_signed (struct afdo_cursor *cursor)
{
  size_t start = cursor->offset;
  uint64_t value = afdo_cursor_leb128 (cursor);
  size_t bits = 7 * (cursor->offset - start);

  return bits != 0 && bits < 64 && value >> (bits - 1)
	   ? value | UINT64_MAX << bits
	   : value;
}

/* Read the entries of a fragment of READER.  If ABRIDGED, the first of
   them have the offsets that they had, less SKEW.  */

static void
read_entries (struct reader *reader, bool abridged, uint64_t skew)
{
  struct afdo_cursor *cursor = &reader->cursor;
  uint64_t start = reader->address, n = afdo_cursor_leb128 (cursor);
  uint64_t n_equal = abridged ? afdo_cursor_leb128 (cursor) : 0;
  const uint8_t *branches
    = afdo_cursor_take (cursor, n_equal / 8 + (n_equal % 8 != 0));

  /* An offset, with a bit below it for a branch.  */
  uint64_t word = 0;

  for (uint64_t i = 0; i < n && !cursor->overrun; i++)
    {
      reader->address += afdo_cursor_leb128 (cursor);
      if (i < n_equal)
	word = (reader->address - start + skew) << 1
	       | (branches[i / 8] >> i % 8 & 1);
      else
	word += read_signed (cursor);
      AFDO_VEC_PUSH (reader->tables->entries,
		     (struct bolt_entry){ start, reader->address,
					  (uint32_t) word >> 1, word & 1 });
      if (reader->layout >= LAYOUT_HASHES && !(word & 1))
	{
	  afdo_cursor_take (cursor, HASH_SIZE);
	  afdo_cursor_leb128 (cursor);
	}
    }
}

/* Read the tables of READER in a later layout: the functions, and then the
   parts that were split from them.  */

static void
read_deltas (struct reader *reader)
{
  struct afdo_cursor *cursor = &reader->cursor;
  struct bolt_tables *tables = reader->tables;
  bool skewed = reader->layout >= LAYOUT_SKEWS;

  for (uint64_t n = afdo_cursor_leb128 (cursor); n > 0 && !cursor->overrun;
       n--)
    {
      uint64_t start = reader->address += afdo_cursor_leb128 (cursor);
      uint64_t n_entry_points = 0;

      AFDO_VEC_PUSH (tables->fragments,
		     (struct bolt_fragment){ start, start });
      if (reader->layout >= LAYOUT_HASHES)
	{
	  afdo_cursor_take (cursor, HASH_SIZE);
	  afdo_cursor_leb128 (cursor);
	  n_entry_points = afdo_cursor_leb128 (cursor);
	}
      read_entries (reader, true, 0);
      while (n_entry_points-- > 0 && !cursor->overrun)
	afdo_cursor_leb128 (cursor);
    }

  /* LLVM 18 can have the wrong index, so there the function is left open.  */
  size_t n_functions
    = reader->layout > LAYOUT_DELTAS ? tables->fragments.length : 0;
  for (uint64_t n = afdo_cursor_leb128 (cursor), index = 0;
       n > 0 && !cursor->overrun; n--)
    {
      struct bolt_fragment part
	= { reader->address += afdo_cursor_leb128 (cursor), 0 };

      index += afdo_cursor_leb128 (cursor);
      if (index < n_functions)
	part.function = tables->fragments.items[index].address;
      AFDO_VEC_PUSH (tables->fragments, part);
      read_entries (reader, skewed, skewed ? afdo_cursor_leb128 (cursor) : 0);
    }
  AFDO_VEC_SORT (tables->fragments, compare_fragments);
}

void
bolt_tables_read (struct bolt_tables *tables, const struct elf_file *file)
{
  tables->present = elf_file_section (file, TABLES_SECTION) != NULL;
  for (int layout = N_LAYOUTS; tables->present && layout-- > 0;)
    {
      struct reader reader
	= { tables, open_note (file, TABLES_SECTION), layout, 0 };

      (layout == LAYOUT_WORDS ? read_words : read_deltas) (&reader);
      if (!reader.cursor.overrun && afdo_cursor_left (&reader.cursor) == 0)
	return;
      AFDO_VEC_FREE (tables->fragments);
      AFDO_VEC_FREE (tables->entries);
    }
}
