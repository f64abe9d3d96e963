/* Growing strings of bytes.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef MKPERF_BYTES_H
#define MKPERF_BYTES_H

#include "support/system.h"

struct bytes
{
  unsigned char *data;
  size_t size;
  size_t capacity;
};

/* The byte order of the machine that is to seem to have recorded.  */
extern bool big_endian;

/* Each of these appends to OUT.  */
void put_data (struct bytes *out, const void *data, size_t size);
void put_zeros (struct bytes *out, size_t size);
void put_hex (struct bytes *out, const char *text);
void put_little (struct bytes *out, uint64_t value, size_t size);
void put_u16 (struct bytes *out, uint64_t value);
void put_u32 (struct bytes *out, uint64_t value);
void put_u64 (struct bytes *out, uint64_t value);

/* Append TEXT, ended and padded by zeros to a multiple of 8 bytes.  */
void put_string (struct bytes *out, const char *text);

/* Append each item of LIST as a word, and return how many there were.  */
uint64_t put_words (struct bytes *out, const char *list);

/* Append a word of bit-fields.  VALUE has the first at its low end; WIDTHS
   gives their widths, ends in 0, and is taken to go on in ones.  */
void put_bit_fields (struct bytes *out, uint64_t value, const int *widths);

/* Store the SIZE low bytes of VALUE at PLACE, in the order BIG says.  */
void store (unsigned char *place, uint64_t value, size_t size, bool big);

#endif
