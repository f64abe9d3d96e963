/* The numbers that make up a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FILE_FORMAT_H
#define AFDO_FILE_FORMAT_H

/* docs/internals/profile-format.md describes the layout.  Stored files must
   open in every later release, so no number here may change or be used again.
 */

#include "profile/fields.h"
#include "support/cursor.h"

/* The stock part, which GCC reads.  */

#define GCOV_MAGIC 0x67636461
#define GCOV_NEWEST_VERSION 3

/* The version that create_gcov writes unless it is told otherwise.  */
#define GCOV_LEGACY_VERSION 0x3430372a

#define GCOV_TAG_SUMMARY 0xa8000000
#define GCOV_TAG_NAMES 0xaa000000
#define GCOV_TAG_FUNCTIONS 0xac000000
#define GCOV_TAG_MODULES 0xae000000
#define GCOV_TAG_WORKING_SET 0xaf000000

#define GCOV_NO_FILE 0xffffffff
#define GCOV_INDIRECT_CALL 7
#define GCOV_WORKING_SET_ROWS 128

/* The longest source file name.  Any number of symbols may share one.  */
#define AFDO_MAX_PROFILE_FILE_NAME 4096

/* The section with the source profile.  It begins with the magic, and ends
   with its own size and the magic again.  */

#define SECTION_MAGIC "AFDO-SRC"
#define SECTION_MAGIC_SIZE 8
#define SECTION_TRAILER_SIZE (8 + SECTION_MAGIC_SIZE)
#define SECTION_VERSION 2

/* Return true if a section, or what is left of one, begins at CURSOR.  */

static inline bool
is_at_section (const struct afdo_cursor *cursor)
{
  size_t left = MIN (afdo_cursor_left (cursor), SECTION_MAGIC_SIZE);

  return (left > 0
	  && memcmp (cursor->data + cursor->offset, SECTION_MAGIC, left) == 0);
}

/* The bytes of the key of a symbol's schema.  */
#define SECTION_KEY_SIZE 8

/* The bytes for each pair of a unit and a symbol.  */
#define SECTION_UNITS_ENTRY_SIZE 8

/* In a fingerprint, the low bits of a location's first number say how
   many lines it is below the one before.  This means that a number follows. */
#define LOCATION_LONG_STEP 3

/* A field begins with a key.  An even key is followed by a number, and an odd
   one by a length and that many bytes, so a reader can skip what it does not
   know.  Keys rise within a record, and 0 ends it.  */

#define FIELD_END 0
#define FIELD_HAS_BYTES(key) ((key) % 2 != 0)

/* The key that begins a section.  afdo_section_fields and afdo_instance_fields
   have the others.  */
#define SECTION_READER_VERSION 2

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

/* Read the next field of RECORD, or return false at its end.  */

static inline bool
next_field (struct record *record)
{
  uint64_t key = afdo_cursor_leb128 (record->cursor);

  if (key == FIELD_END)
    return false;
  if (key <= record->key)
    return afdo_cursor_spoil (record->cursor);

  record->key = key;
  record->number = afdo_cursor_leb128 (record->cursor);
  if (FIELD_HAS_BYTES (key))
    record->bytes = afdo_cursor_take (record->cursor, record->number);
  while (record->field->key != FIELD_END && record->field->key < key)
    record->field++;
  return !record->cursor->overrun;
}

#endif /* AFDO_FILE_FORMAT_H */
