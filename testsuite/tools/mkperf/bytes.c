/* Growing strings of bytes.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "bytes.h"

#include "script.h"

bool big_endian;

/* Make OUT longer by SIZE bytes, and return where they are.  */

static unsigned char *
extend (struct bytes *out, size_t size)
{
  if (size >= out->capacity - out->size)
    {
      out->capacity = 2 * (out->size + size) + 64;
      out->data = xrealloc (out->data, out->capacity);
    }
  out->size += size;
  return out->data + out->size - size;
}

void
store (unsigned char *place, uint64_t value, size_t size, bool big)
{
  for (size_t i = 0; i < size; i++)
    place[big ? size - 1 - i : i] = (unsigned char) (value >> (8 * i));
}

void
put_data (struct bytes *out, const void *data, size_t size)
{
  if (size)
    memcpy (extend (out, size), data, size);
}

void
put_zeros (struct bytes *out, size_t size)
{
  memset (extend (out, size), 0, size);
}

void
put_hex (struct bytes *out, const char *text)
{
  hex_init ();
  while (*(text += strspn (text, " ,")))
    {
      if (!hex_p (text[0]) || !hex_p (text[1]))
	script_fail ("'%s' is not hexadecimal bytes", text);
      put_little (out, hex_value (text[0]) * 16 + hex_value (text[1]), 1);
      text += 2;
    }
}

void
put_little (struct bytes *out, uint64_t value, size_t size)
{
  store (extend (out, size), value, size, false);
}

void
put_u16 (struct bytes *out, uint64_t value)
{
  store (extend (out, 2), value, 2, big_endian);
}

void
put_u32 (struct bytes *out, uint64_t value)
{
  store (extend (out, 4), value, 4, big_endian);
}

void
put_u64 (struct bytes *out, uint64_t value)
{
  store (extend (out, 8), value, 8, big_endian);
}

void
put_string (struct bytes *out, const char *text)
{
  size_t length = strlen (text);
  put_data (out, text, length);
  put_zeros (out, 8 - length % 8);
}

void
put_bit_fields (struct bytes *out, uint64_t value, const int *widths)
{
  if (big_endian)
    {
      /* Such a compiler fills a word from its high end.  */
      uint64_t flipped = 0;
      for (int done = 0, width; done < 64; done += width)
	{
	  width = *widths ? *widths++ : 1;
	  flipped = flipped << width | (value & ((UINT64_C (1) << width) - 1));
	  value >>= width;
	}
      value = flipped;
    }
  put_u64 (out, value);
}

uint64_t
put_words (struct bytes *out, const char *list)
{
  uint64_t count = 0;
  for (; *list; count++)
    put_u64 (out, evaluate_item (&list, NULL));
  return count;
}
