/* Taking one line of text apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TEXT_LINE_H
#define AFDO_TEXT_LINE_H

#include "capture/core/build_id.h"
#include "support/cursor.h"
#include "support/diagnostic.h"

/* This many bytes after any line can be read.  */
#define TEXT_PADDING 64

/* A line that is being parsed.  It has no line end and no blanks at its end.
   The byte at END can be read, and is white space.  */

struct text_line
{
  const char *start;
  const char *end;

  /* The next byte to parse.  */
  const char *at;

  /* For messages: the line's number, from 1, and the name of its file.  */
  uint64_t number;
  const char *name;

  /* NULL to parse on trial, without messages.  */
  struct afdo_diagnostics *diag;
};

/* Record the error "FILE:LINE:COLUMN: FORMAT..." for the next byte of LINE,
   and return false.  */
extern bool text_error (const struct text_line *line, const char *format,
			...) ATTRIBUTE_PRINTF_2;

/* The same, to say that LINE should go on with WHAT, a translated phrase such
   as "a count", and what it has instead.  */
extern bool text_expected (const struct text_line *line, const char *what);

static inline bool
text_is_blank (char c)
{
  return c == ' ' || c == '\t';
}

static inline bool
text_is_digit (char c)
{
  return c >= '0' && c <= '9';
}

/* Return the value of the hexadecimal digit C, or 16 if it is none.  */

static inline unsigned
text_hex_digit (char c)
{
  unsigned letter = (unsigned char) (c | 0x20) - 'a';

  return text_is_digit (c) ? c & 15u : letter < 6 ? letter + 10 : 16;
}

/* Bytes that are dealt with at once.  */
typedef uint8_t text_lanes __attribute__ ((vector_size (16)));
typedef int8_t text_truths __attribute__ ((vector_size (16)));

static inline text_lanes
text_load_lanes (const char *text)
{
  text_lanes lanes;

  memcpy (&lanes, text, sizeof lanes);
  return lanes;
}

/* Return a bit for each of TRUTHS, with the first lowest.  */

static inline uint64_t
text_lane_bits (text_truths truths)
{
#ifdef __SSE2__
  typedef char bytes __attribute__ ((vector_size (16)));
  return (unsigned) __builtin_ia32_pmovmskb128 ((bytes) truths);
#else
  const uint64_t bits = 0x8040201008040201, sum = 0x0101010101010101;
  uint64_t low = afdo_load_le64 (&truths) & bits;
  uint64_t high = afdo_load_le64 ((const char *) &truths + 8) & bits;
  return low * sum >> 56 | high * sum >> 56 << 8;
#endif
}

/* Return the index of the first of TRUTHS that holds, or else their number. */

static inline unsigned
text_first_lane (text_truths truths)
{
  return __builtin_ctzll (text_lane_bits (truths) | 1 << sizeof truths);
}

/* Set *VALUE to that of LANES as sixteen hexadecimal digits, and return a bit
   for each lane that is no digit, and so has made up four bits.  The higher
   bits are set too.  */

static inline uint64_t
text_hex_lanes (text_lanes lanes, uint64_t *value)
{
  typedef uint16_t pairs_type __attribute__ ((vector_size (16)));
  typedef uint8_t bytes_type __attribute__ ((vector_size (8)));
  text_truths letters = (text_lanes) ((lanes | 0x20) - 'a') < 6;
  pairs_type pairs = (pairs_type) ((lanes & 15) + ((text_lanes) letters & 9));

  pairs = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? pairs << 4 | pairs >> 8
						    : pairs >> 4 | pairs;
#if __GNUC__ >= 9 || defined __clang__
  bytes_type bytes = __builtin_convertvector(pairs, bytes_type);
#else
  bytes_type bytes = { 0 };
  for (size_t i = 0; i < sizeof bytes; i++)
    bytes[i] = pairs[i];
#endif
  *value = __builtin_bswap64 (afdo_load_le64 (&bytes));
  return ~text_lane_bits (letters | ((text_lanes) (lanes - '0') < 10));
}

/* Set *VALUE to that of the hexadecimal digits at TEXT, up to sixteen, and
   return their end.  If there are none, *VALUE means nothing.  */

static inline const char *
text_hex_digits (const char *text, uint64_t *value)
{
  int n = __builtin_ctzll (text_hex_lanes (text_load_lanes (text), value));

  *value >>= (64 - 4 * n) & 63;
  return text + n;
}

/* Return TEXT, or what follows if it starts with 0x.  */

static inline const char *
text_skip_hex_prefix (const char *text)
{
  return text + 2 * (text[0] == '0' && (text[1] | 0x20) == 'x');
}

static inline bool
text_at_end (const struct text_line *line)
{
  return line->at == line->end;
}

/* Move LINE past all that is BLANK, or all that is not, and return how much.
 */

static inline size_t
text_span (struct text_line *line, bool blank)
{
  const char *first = line->at, *at = first;

  for (unsigned n = sizeof (text_lanes);
       n == sizeof (text_lanes) && at < line->end; at += n)
    {
      text_lanes lanes = text_load_lanes (at);
      text_truths blanks = (lanes == ' ') | (lanes == '\t');
      n = text_first_lane (blank ? ~blanks : blanks);
    }
  line->at = MIN (at, line->end);
  return line->at - first;
}

/* Move LINE past any spaces and tabs.  Return true if there were some.  */

static inline bool
text_skip_blanks (struct text_line *line)
{
  return text_span (line, true) != 0;
}

/* Skip blanks, and move LINE past all up to the next blank.  Return the length
   of that word, which ends at LINE->at, and is 0 at the end of the line.  */

static inline size_t
text_word (struct text_line *line)
{
  text_skip_blanks (line);
  return text_span (line, false);
}

/* If LINE goes on with TEXT, move past it and return true.  */

static inline bool
text_accept (struct text_line *line, const char *text)
{
  size_t length = strlen (text);

  if ((size_t) (line->end - line->at) < length
      || memcmp (line->at, text, length) != 0)
    return false;
  line->at += length;
  return true;
}

/* Each of these skips blanks, and then moves LINE past what it names, or else
   records an error and returns false.  */

/* TEXT itself.  */
extern bool text_expect (struct text_line *line, const char *text);

/* A hexadecimal number in either case, with or without 0x.  */
extern bool text_hex (struct text_line *line, uint64_t *value);

/* A decimal number.  */
extern bool text_decimal (struct text_line *line, uint64_t *value);

/* Nothing: the line must end.  */
extern bool text_end (struct text_line *line);

/* Skip blanks, and return a new string with the rest of LINE.  If that has a
   control character, record an error and return NULL.  */
extern char *text_rest (struct text_line *line);

/* Move LINE past the hexadecimal digits of a build ID, and return that.  */
extern struct build_id text_build_id (struct text_line *line);

#endif /* AFDO_TEXT_LINE_H */
