/* Bounded reading of binary data.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CURSOR_H
#define AFDO_CURSOR_H

#include "support/system.h"

#include <endian.h>

/* Return the little-endian number at BYTES, which need not be aligned.  */

static inline uint16_t
afdo_load_le16 (const void *bytes)
{
  uint16_t value;
  memcpy (&value, bytes, sizeof value);
  return le16toh (value);
}

static inline uint32_t
afdo_load_le32 (const void *bytes)
{
  uint32_t value;
  memcpy (&value, bytes, sizeof value);
  return le32toh (value);
}

static inline uint64_t
afdo_load_le64 (const void *bytes)
{
  uint64_t value;
  memcpy (&value, bytes, sizeof value);
  return le64toh (value);
}

/* A place in a block of bytes.  Reading past the end yields zeros and sets
   OVERRUN, so that a caller can read a whole structure and check once.  */

struct afdo_cursor
{
  const uint8_t *data;
  size_t size;
  size_t offset;
  bool big_endian;
  bool overrun;
};

static inline size_t
afdo_cursor_left (const struct afdo_cursor *cursor)
{
  return cursor->size - cursor->offset;
}

/* Note a fault in the bytes under CURSOR, as if they ended here.  Return
   false.  */

static inline bool
afdo_cursor_spoil (struct afdo_cursor *cursor)
{
  cursor->offset = cursor->size;
  cursor->overrun = true;
  return false;
}

/* Return true if CURSOR has come exactly to its end.  */

static inline bool
afdo_cursor_used_up (const struct afdo_cursor *cursor)
{
  return !cursor->overrun && afdo_cursor_left (cursor) == 0;
}

/* Step over SIZE bytes and return them, or NULL if the data ends first.  */

static inline const uint8_t *
afdo_cursor_take (struct afdo_cursor *cursor, uint64_t size)
{
  if (size > afdo_cursor_left (cursor))
    {
      afdo_cursor_spoil (cursor);
      return NULL;
    }
  cursor->offset += size;
  return cursor->data + cursor->offset - size;
}

static inline uint8_t
afdo_cursor_u8 (struct afdo_cursor *cursor)
{
  const uint8_t *bytes = afdo_cursor_take (cursor, 1);
  return bytes ? *bytes : 0;
}

static inline uint16_t
afdo_cursor_u16 (struct afdo_cursor *cursor)
{
  const uint8_t *bytes = afdo_cursor_take (cursor, 2);
  uint16_t value = bytes ? afdo_load_le16 (bytes) : 0;
  return cursor->big_endian ? __builtin_bswap16 (value) : value;
}

static inline uint32_t
afdo_cursor_u32 (struct afdo_cursor *cursor)
{
  const uint8_t *bytes = afdo_cursor_take (cursor, 4);
  uint32_t value = bytes ? afdo_load_le32 (bytes) : 0;
  return cursor->big_endian ? __builtin_bswap32 (value) : value;
}

static inline uint64_t
afdo_cursor_u64 (struct afdo_cursor *cursor)
{
  const uint8_t *bytes = afdo_cursor_take (cursor, 8);
  uint64_t value = bytes ? afdo_load_le64 (bytes) : 0;
  return cursor->big_endian ? __builtin_bswap64 (value) : value;
}

/* Step over N words of 8 bytes, or over all that are left, and return a cursor
   on them.  */

static inline struct afdo_cursor
afdo_cursor_words (struct afdo_cursor *cursor, uint64_t n)
{
  size_t size = 8 * MIN (n, afdo_cursor_left (cursor) / 8);
  return (struct afdo_cursor){ afdo_cursor_take (cursor, size), size,
			       .big_endian = cursor->big_endian };
}

/* Read an unsigned LEB128 number.  One that is too long is an overrun.  */

static inline uint64_t
afdo_cursor_leb128 (struct afdo_cursor *cursor)
{
  uint64_t value = 0;

  if (cursor->offset < cursor->size && cursor->data[cursor->offset] < 0x80)
    return cursor->data[cursor->offset++];
  for (unsigned shift = 0; shift < 64 && cursor->offset < cursor->size;
       shift += 7)
    {
      uint8_t byte = cursor->data[cursor->offset++];
      value |= (uint64_t) (byte & 0x7f) << shift;
      if (byte < 0x80)
	return value;
    }
  afdo_cursor_spoil (cursor);
  return 0;
}

/* Read a string that ends in a null byte.  After an overrun it is empty.  */

static inline const char *
afdo_cursor_string (struct afdo_cursor *cursor)
{
  size_t left = afdo_cursor_left (cursor);
  size_t length
    = left ? strnlen ((const char *) cursor->data + cursor->offset, left) : 0;
  const uint8_t *bytes = afdo_cursor_take (cursor, length + 1);

  return bytes ? (const char *) bytes : "";
}

#endif /* AFDO_CURSOR_H */
