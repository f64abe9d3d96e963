/* Reading the lines of a source file that a listing shows.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/source_listing.h"

#include "support/output_file.h"

/* The lines that are shown on either side of a hot one.  */
#define CONTEXT_LINES 3

/* The rest of a longer line is not shown.  */
#define LONGEST_LINE 1000

#define TAB_WIDTH 8

/* Open PATH, or return NULL.  A binary can name any file, so only a regular
   one will do, and none of the endless ones that claim to be empty.  */

static FILE *
open_regular (const char *path)
{
  struct stat status;

  if (stat (path, &status) != 0 || !S_ISREG (status.st_mode)
      || status.st_size == 0)
    return NULL;
  afdo_note_input (path);
  return fopen (path, "r");
}

/* Open the source file PATH, and set *FOUND to a new string with the name that
   it has.  Under the source directory of OPTIONS, the longest end of PATH that
   exists is taken.  */

static FILE *
open_source (const char *path, const struct dump_profile_options *options,
	     char **found)
{
  for (const char *end = path; options->source_dir && end;
       end = *end ? strchr (end + 1, '/') : NULL)
    {
      *found = concat (options->source_dir, *end == '/' ? "" : "/", end, NULL);

      FILE *stream = open_regular (*found);
      if (stream)
	return stream;
      free (*found);
    }
  *found = xstrdup (path);
  return open_regular (path);
}

/* Return the next line of STREAM in new memory, or NULL at its end.  As for
   GCC, a line ends in LF, CR LF or CR.  */

static char *
read_line (FILE *stream)
{
  char text[AFDO_MAX_LOCATION_COLUMN];
  size_t length = 0;
  int c = getc_unlocked (stream);

  if (c == EOF)
    return NULL;
  for (; c != EOF && c != '\n' && c != '\r'; c = getc_unlocked (stream))
    if (length < sizeof text)
      text[length++] = c == '\f' || c == '\0' ? ' ' : c;
  if (c == '\r' && (c = getc_unlocked (stream)) != '\n')
    ungetc (c, stream);
  return xmemdup (text, length, length + 1);
}

/* Append the lines of STREAM to TEXT.  */

static void
read_lines (source_lines *text, FILE *stream)
{
  char start[sizeof BYTE_ORDER_MARK];

  if (!fgets (start, sizeof start, stream)
      || strcmp (start, BYTE_ORDER_MARK) != 0)
    rewind (stream);
  for (char *line; (line = read_line (stream));)
    AFDO_VEC_PUSH (*text, line);
}

/* Return a new copy of LINE as it is shown.  */

static char *
shown_text (const char *line)
{
  char text[LONGEST_LINE];
  size_t length = 0;

  for (; *line; line++)
    {
      size_t width = *line == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;
      while (width-- > 0 && length < LONGEST_LINE)
	text[length++] = *line == '\t' ? ' ' : *line;
    }
  return xmemdup (text, length, length + 1);
}

/* List the lines of FILE that have at least MIN_COUNT, and their neighbors,
   with their TEXT.  Of those past its end, keep the ones that ran.  */

static void
list_lines (struct listed_file *file, const source_lines *text,
	    uint64_t min_count)
{
  int64_t next = 1;

  AFDO_VEC_FOR_EACH (hot, file->counts)
    if (hot->count >= min_count)
      for (next = MAX (next, (int64_t) hot->position.line - CONTEXT_LINES);
	   next - CONTEXT_LINES <= hot->position.line && next <= INT32_MAX;
	   next++)
	{
	  const struct afdo_count *entry = afdo_counts_find (
	    &file->counts, (struct afdo_position){ next, 0 });
	  struct listed_line line
	    = { next, entry != NULL, entry ? entry->count : 0, NULL };
	  bool found = line.number <= text->length;

	  if (!found && line.count == 0)
	    continue;
	  file->is_short |= !found;
	  line.text = shown_text (found ? text->items[next - 1] : "");
	  AFDO_VEC_PUSH (file->lines, line);
	}
}

/* Return true unless FILE was found in its place, and is older than BINARY. */

static bool
is_newer (const struct listed_file *file, const char *binary)
{
  struct stat found, original, built;

  return (stat (file->found, &found) != 0 || stat (file->path, &original) != 0
	  || stat (binary, &built) != 0 || !afdo_same_file (&found, &original)
	  || (AFDO_COMPARE (found.st_mtime, built.st_mtime)
		?: AFDO_COMPARE (found.st_mtim.tv_nsec, built.st_mtim.tv_nsec))
	       >= 0);
}

void
listed_file_read (struct listed_file *file, uint64_t min_count,
		  const struct dump_profile_options *options,
		  struct afdo_diagnostics *diag)
{
  source_lines text = { 0 };
  FILE *stream = open_source (file->path, options, &file->found);

  if (stream)
    {
      read_lines (&text, stream);
      fclose (stream);
      file->fit = listed_file_fit (file, &text);
      if (!is_newer (file, options->binary))
	file->fit.mismatched_line = 0;
    }
  else
    afdo_warn (diag,
	       _ ("%s: cannot read this source file; say where the sources "
		  "are with --source-dir"),
	       file->path);
  list_lines (file, &text, min_count);
  file->is_short &= stream != NULL;

  AFDO_VEC_FOR_EACH (line, text)
    free (*line);
  AFDO_VEC_FREE (text);
}
