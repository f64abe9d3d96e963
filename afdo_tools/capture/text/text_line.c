/* Taking one line of text apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/text/text_line.h"

/* The most bytes of a bad line that a message quotes.  */
#define QUOTED_BYTES 24

bool
text_error (const struct text_line *line, const char *format, ...)
{
  va_list args;

  if (!line->diag)
    return false;
  va_start (args, format);
  char *text = afdo_vformat (format, args);
  va_end (args);
  afdo_error (line->diag, "%s:%" PRIu64 ":%d: %s", line->name, line->number,
	      (int) (line->at - line->start) + 1, text);
  free (text);
  return false;
}

bool
text_expected (const struct text_line *line, const char *what)
{
  int length = 0;

  if (text_at_end (line))
    return text_error (line,
		       _ ("the line ends where %s should be; see whether the "
			  "file was cut short"),
		       what);
  while (length < QUOTED_BYTES && afdo_is_printable (line->at[length])
	 && line->at[length] != ' ')
    length++;
  if (length == 0)
    return text_error (line,
		       _ ("there is a byte 0x%02x where %s should be; give "
			  "the text as its tool wrote it"),
		       (unsigned char) *line->at, what);
  return text_error (line,
		     _ ("there is '%.*s' where %s should be; give the text as "
			"its tool wrote it"),
		     length, line->at, what);
}

bool
text_expect (struct text_line *line, const char *text)
{
  text_skip_blanks (line);
  if (text_accept (line, text))
    return true;

  char *quoted = afdo_format ("'%s'", text);
  text_expected (line, quoted);
  free (quoted);
  return false;
}

/* Move LINE past the DIGITS of a number in BASE, and set *VALUE to it.  WHAT
   says what it is.  */

static inline bool
read_digits (struct text_line *line, const char *digits, unsigned base,
	     const char *what, uint64_t *value)
{
  const char *at = digits;
  uint64_t sum = 0;

  for (unsigned digit; (digit = text_hex_digit (*at)) < base; at++)
    if (__builtin_mul_overflow (sum, base, &sum)
	|| __builtin_add_overflow (sum, digit, &sum))
      return text_error (line, _ ("the number has more than 64 bits; give the "
				  "text as its tool wrote it"));
  *value = sum;
  if (at == digits)
    return line->diag && text_expected (line, _ (what));
  line->at = at;
  return true;
}

bool
text_hex (struct text_line *line, uint64_t *value)
{
  text_skip_blanks (line);

  const char *digits = text_skip_hex_prefix (line->at);
  const char *end = text_hex_digits (digits, value);
  if (end != digits && text_hex_digit (*end) == 16)
    {
      line->at = end;
      return true;
    }
  return read_digits (line, digits, 16, N_ ("a hexadecimal number"), value);
}

bool
text_decimal (struct text_line *line, uint64_t *value)
{
  text_skip_blanks (line);
  return read_digits (line, line->at, 10, N_ ("a decimal number"), value);
}

bool
text_end (struct text_line *line)
{
  text_skip_blanks (line);
  return text_at_end (line) || text_expected (line, _ ("the end of the line"));
}

struct build_id
text_build_id (struct text_line *line)
{
  uint8_t bytes[BUILD_ID_SIZE] = { 0 };
  size_t n = 0;

  line->at = text_skip_hex_prefix (line->at);
  for (;
       text_hex_digit (line->at[0]) < 16 && text_hex_digit (line->at[1]) < 16;
       line->at += 2)
    if (n < BUILD_ID_SIZE)
      bytes[n++]
	= 16 * text_hex_digit (line->at[0]) + text_hex_digit (line->at[1]);
  return build_id_make (bytes, n);
}

char *
text_rest (struct text_line *line)
{
  text_skip_blanks (line);

  const char *first = line->at;
  while (!text_at_end (line)
	 && (afdo_is_printable (*line->at) || *line->at == '\t'
	     || (*line->at & 0x80)))
    line->at++;
  return text_end (line) ? xstrndup (first, line->at - first) : NULL;
}
