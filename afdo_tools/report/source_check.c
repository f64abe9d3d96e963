/* Checking that a source file is the one that a binary was built from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC records no checksum of a source, and a date changes with every checkout.
   But the debug information says at which lines and columns tokens begin, and
   where the names of functions are.  Once lines have moved, those fall on
   blanks, on comments or in the middle of words.

   Distcc and -save-temps compile the preprocessor's output, in which only the
   indentation of a line is as in the source.  So a landmark further along a
   line is only a mismatch if it does not fit, and source_listing.c weighs such
   mismatches over all the files.  */

#include "report/source_listing.h"

#include <ctype.h>

bool
is_named_as_c (const char *path)
{
  static const char *const suffixes[]
    = { ".c", ".cc", ".cpp", ".cxx", ".c++",
	".h", ".hh", ".hpp", ".hxx", ".tcc" };
  const char *suffix = strrchr (lbasename (path), '.');

  for (size_t i = 0; suffix && i < ARRAY_SIZE (suffixes); i++)
    if (strcasecmp (suffix, suffixes[i]) == 0)
      return true;
  return false;
}

static bool
is_word_character (char c)
{
  return isalnum ((unsigned char) c) || c == '_';
}

/* Return line NUMBER of TEXT, which is empty if there is none.  */

static const char *
line_of (const source_lines *text, int64_t number)
{
  return number >= 1 && (uint64_t) number <= text->length
	   ? text->items[number - 1]
	   : "";
}

/* Return true if LINE has code, which begins by COLUMN unless that is 0.  The
   preprocessor puts the expansion of a system macro one column early.  */

static bool
has_code_by (const char *line, uint32_t column)
{
  size_t indent = strspn (line, " \t");

  return (line[indent] != '\0'
	  && (column == 0
	      || (indent <= column && strncmp (line + indent, "//", 2) != 0)));
}

/* Return true if a token may begin at COLUMN of LINE, which is not 0.  */

static bool
begins_token (const char *line, uint32_t column)
{
  if (column >= AFDO_MAX_LOCATION_COLUMN)
    return true;
  if (strnlen (line, column) < column)
    return false;

  const char *at = line + column - 1;
  return (
    !isspace ((unsigned char) *at)
    && !(at[0] == '/' && (at[1] == '*' || at[1] == '/'))
    && !(column > 1 && is_word_character (at[-1]) && is_word_character (*at)));
}

/* Return true if the token at COLUMN of LINE is the first LENGTH bytes of
 * NAME.
 */

static bool
has_word (const char *line, uint32_t column, const char *name, size_t length)
{
  return (begins_token (line, column)
	  && strncmp (line + column - 1, name, length) == 0
	  && !is_word_character (line[column - 1 + length]));
}

/* Return true if the function of LANDMARK is defined on another line of TEXT,
   and another on its own.  To miss it there is not enough, as a macro may make
   up a name.  */

static bool
has_moved (const struct landmark *landmark, const source_lines *text)
{
  const char *own = line_of (text, landmark->line);
  size_t length = 0;

  while (is_word_character (landmark->name[length]))
    length++;
  if (length == 0 || !strchr (own, '(')
      || memmem (own, strlen (own), landmark->name, length))
    return false;
  AFDO_VEC_FOR_EACH (line, *text)
    if (has_word (*line, landmark->column, landmark->name, length)
	&& strchr (*line, '(') && !strchr (*line, ';')
	&& !strchr (*line, '\\'))
      return true;
  return false;
}

struct source_fit
listed_file_fit (const struct listed_file *file, const source_lines *text)
{
  struct source_fit fit = { 0 };
  uint32_t last = 0, last_mismatched = 0;

  /* The columns of other languages mean other things, and those of a
     generator's input mean nothing.  */
  bool columns = is_named_as_c (file->path);

  AFDO_VEC_FOR_EACH (landmark, file->landmarks)
    {
      const char *line = line_of (text, landmark->line);
      uint32_t column = columns ? landmark->column : 0;

      if (!has_code_by (line, column)
	  || (column != 0 && landmark->name && has_moved (landmark, text)))
	{
	  fit.wrong_line = landmark->line;
	  break;
	}
      fit.n_lines += landmark->line != last;
      last = landmark->line;
      if (column != 0 && last != last_mismatched
	  && !begins_token (line, column))
	{
	  fit.mismatched_line = fit.mismatched_line ?: last;
	  fit.n_mismatched++;
	  last_mismatched = last;
	}
    }
  return fit;
}
