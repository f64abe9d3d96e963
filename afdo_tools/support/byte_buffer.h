/* Building binary data in memory.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BYTE_BUFFER_H
#define AFDO_BYTE_BUFFER_H

#include "support/vec.h"

#include <endian.h>

typedef AFDO_VEC (uint8_t) afdo_buffer;

/* The most bytes that a 64-bit number takes in LEB128.  */
#define AFDO_MAX_LEB128 10

static inline void
afdo_put_bytes (afdo_buffer *buffer, const void *bytes, size_t size)
{
  if (size == 0)
    return;
  AFDO_VEC_RESERVE (*buffer, size);
  memcpy (buffer->items + buffer->length, bytes, size);
  buffer->length += size;
}

/* Append VALUE to BUFFER in little-endian order.  */

static inline void
afdo_put_u32 (afdo_buffer *buffer, uint32_t value)
{
  value = htole32 (value);
  afdo_put_bytes (buffer, &value, sizeof value);
}

static inline void
afdo_put_u64 (afdo_buffer *buffer, uint64_t value)
{
  value = htole64 (value);
  afdo_put_bytes (buffer, &value, sizeof value);
}

/* Store VALUE at BYTES as unsigned LEB128, and return its size.  */

static inline size_t
afdo_store_leb128 (uint8_t *bytes, uint64_t value)
{
  size_t size = 0;

  for (; value >= 0x80; value >>= 7)
    bytes[size++] = value | 0x80;
  bytes[size++] = value;
  return size;
}

static inline void
afdo_put_leb128 (afdo_buffer *buffer, uint64_t value)
{
  AFDO_VEC_RESERVE (*buffer, AFDO_MAX_LEB128);
  buffer->length += afdo_store_leb128 (buffer->items + buffer->length, value);
}

#endif /* AFDO_BYTE_BUFFER_H */
