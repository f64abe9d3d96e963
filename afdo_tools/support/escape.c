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

static void
print_escaped (FILE *stream, const char *text, enum syntax syntax)
{
  bool json = syntax == SYNTAX_JSON;
  const unsigned char *next = (const unsigned char *) text;

  while (*next)
    {
      size_t length = printable_length (next);
      if (length == 0)
	fprintf (stream, json ? "\\u%04x" : "\\x%02x", *next++);
      else if (json && (*next == '"' || *next == '\\'))
	putc ('\\', stream);
      else if (syntax == SYNTAX_HTML && strchr ("<>&'\"", *next))
	{
	  fprintf (stream, "&#%d;", *next++);
	  continue;
	}
      while (length-- > 0)
	putc (*next++, stream);
    }
}

void
afdo_print_text (FILE *stream, const char *text)
{
  print_escaped (stream, text, SYNTAX_TEXT);
}

void
afdo_print_json_string (FILE *stream, const char *text)
{
  putc ('"', stream);
  print_escaped (stream, text, SYNTAX_JSON);
  putc ('"', stream);
}

void
afdo_print_html (FILE *stream, const char *text)
{
  print_escaped (stream, text, SYNTAX_HTML);
}
