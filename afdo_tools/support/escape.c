/* Printing names that came from an input file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/escape.h"

/* Return the length of the printable UTF-8 character at TEXT, or 0.  */

static size_t
printable_length (const unsigned char *text)
{
  /* Below these, a sequence is a control character or too long.  */
  static const uint32_t smallest[] = { 0, 0, 0xa0, 0x800, 0x10000 };

  if (text[0] < 0xc0 || text[0] > 0xf4)
    return text[0] >= ' ' && text[0] <= '~';

  size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
  uint32_t code = text[0] & (0x7f >> length);
  for (size_t i = 1; i < length; i++)
    {
      if ((text[i] & 0xc0) != 0x80)
	return 0;
      code = code << 6 | (text[i] & 0x3f);
    }

  bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= smallest[length] && code <= 0x10ffff && !surrogate ? length
								    : 0;
}

enum syntax
{
  SYNTAX_TEXT,
  SYNTAX_JSON,
  SYNTAX_HTML
};

/* Return true if the printable character C has a meaning in SYNTAX.  */

static inline bool
is_special (unsigned char c, enum syntax syntax)
{
  return (syntax == SYNTAX_JSON
	    ? c == '"' || c == '\\'
	    : syntax == SYNTAX_HTML && strchr ("<>&'\"", c));
}

static void
print_escaped (FILE *stream, const char *text, enum syntax syntax)
{
  bool json = syntax == SYNTAX_JSON;
  const unsigned char *next = (const unsigned char *) text;

  while (*next)
    {
      const unsigned char *start = next;
      size_t length;

      while ((length = printable_length (next)) != 0
	     && !is_special (*next, syntax))
	next += length;
      fwrite_unlocked (start, 1, next - start, stream);
      if (*next)
	fprintf (stream,
		 length != 0 ? (json ? "\\%c" : "&#%d;")
			     : (json ? "\\u%04x" : "\\x%02x"),
		 *next++);
    }
}

void
afdo_print_number (FILE *stream, uint64_t value)
{
  char digits[20], *end = digits + sizeof digits, *start = end;

  do
    *--start = '0' + value % 10;
  while ((value /= 10) != 0);
  while (start < end)
    putc_unlocked (*start++, stream);
}

void
afdo_print_text (FILE *stream, const char *text)
{
  print_escaped (stream, text, SYNTAX_TEXT);
}

void
afdo_print_json_string (FILE *stream, const char *text)
{
  putc_unlocked ('"', stream);
  print_escaped (stream, text, SYNTAX_JSON);
  putc_unlocked ('"', stream);
}

void
afdo_print_html (FILE *stream, const char *text)
{
  print_escaped (stream, text, SYNTAX_HTML);
}
