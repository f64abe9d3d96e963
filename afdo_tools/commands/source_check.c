/* Checking that a source file is the one that a binary was built from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC records no checksum of a source, and a date changes with every checkout.
   But the debug information says at which lines and columns tokens begin, and
   where the names of functions are.  Once lines have moved, those fall on
   blanks, on comments or in the middle of words.

   Only the first token of a line is sure to keep its column, as distcc and
   -save-temps compile the preprocessor's output.  So the other landmarks count
   only if they all fit again a few lines away.  */

#include "commands/source_listing.h"

#include <ctype.h>

/* How far that is.  A larger move brings the landmarks to lines of another
   indentation.  */
#define MAX_SMALL_MOVE 4

/* Return true if PATH is named as C or C++ is.  The columns of other languages
   mean other things, and those of a generator's input mean nothing.  */

static bool
has_columns (const char *path)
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

/* Return true if a token may begin at COLUMN of LINE, or anywhere on it if
   COLUMN is 0.  */

static bool
begins_token (const char *line, uint32_t column)
{
  if (column == 0 || column >= AFDO_MAX_LOCATION_COLUMN)
    return line[strspn (line, " \t")] != '\0';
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

/* Return true if the function of LANDMARK is defined on another line of TEXT.
   To miss it on its own is not enough, as a macro may make up a name.  */

static bool
has_moved (const struct landmark *landmark, const source_lines *text)
{
  const char *own = line_of (text, landmark->line);
  size_t length = 0;

  while (is_word_character (landmark->name[length]))
    length++;
  if (length == 0 || memmem (own, strlen (own), landmark->name, length))
    return false;
  AFDO_VEC_FOR_EACH (line, *text)
    if (has_word (*line, landmark->column, landmark->name, length)
	&& strchr (*line, '(') && !strchr (*line, ';')
	&& !strchr (*line, '\\'))
      return true;
  return false;
}

/* Return true if the landmarks from FIRST up to END fit TEXT, MOVE lines
   further on.  */

static bool
all_fit (const struct landmark *first, const struct landmark *end,
	 const source_lines *text, int move)
{
  for (const struct landmark *each = first; each < end; each++)
    if (!begins_token (line_of (text, (int64_t) each->line + move),
		       each->column))
      return false;
  return true;
}

uint32_t
listed_file_misfit (const struct listed_file *file, const source_lines *text)
{
  const struct landmark *line_start = NULL, *doubted = NULL;
  bool columns = has_columns (file->path);

  AFDO_VEC_FOR_EACH (landmark, file->landmarks)
    {
      const char *line = line_of (text, landmark->line);
      uint32_t column = columns ? landmark->column : 0;

      if (!line_start || line_start->line != landmark->line)
	line_start = landmark;
      if (!begins_token (line, column))
	{
	  if (landmark == line_start)
	    return landmark->line;
	  doubted = doubted ?: line_start;
	}
      else if (column != 0 && landmark->name && has_moved (landmark, text))
	return landmark->line;
    }

  const struct landmark *end
    = doubted ? file->landmarks.items + file->landmarks.length : NULL;
  for (int move = -MAX_SMALL_MOVE; doubted && move <= MAX_SMALL_MOVE; move++)
    if (all_fit (doubted, end, text, move))
      return doubted->line;
  return 0;
}
