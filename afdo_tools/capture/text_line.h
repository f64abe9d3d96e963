/* Taking one line of text apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TEXT_LINE_H
#define AFDO_TEXT_LINE_H

#include "support/diagnostic.h"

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

static inline bool
text_at_end (const struct text_line *line)
{
  return line->at == line->end;
}

/* Move LINE past any spaces and tabs.  Return true if there were some.  */

static inline bool
text_skip_blanks (struct text_line *line)
{
  const char *first = line->at;

  while (line->at < line->end && text_is_blank (*line->at))
    line->at++;
  return line->at != first;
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

/* Skip blanks, and move LINE past all up to the next blank.  Return the length
   of that word, which ends at LINE->at, and is 0 at the end of the line.  */
extern size_t text_word (struct text_line *line);

#endif /* AFDO_TEXT_LINE_H */
