/* Reading the lines of a source file that a listing shows.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/source_listing.h"

#include "support/output_file.h"

#include <sys/stat.h>

/* The lines that are shown on either side of a hot one.  */
#define CONTEXT_LINES 3

/* The rest of a longer line is not shown.  */
#define LONGEST_LINE 1000

#define TAB_WIDTH 8

/* Open PATH and set *STATUS, or return NULL.  A binary can name any file, so
   only a regular one will do, and none of the endless ones that claim to be
   empty.  */

static FILE *
open_regular (const char *path, struct stat *status)
{
  if (stat (path, status) != 0 || !S_ISREG (status->st_mode)
      || status->st_size == 0)
    return NULL;
  afdo_note_input (path);
  return fopen (path, "r");
}

/* Likewise for the source file PATH.  Under the source directory of OPTIONS,
   the longest end of PATH that exists is taken.  */

static FILE *
open_source (const char *path, const struct dump_profile_options *options,
	     struct stat *status)
{
  for (const char *end = path; options->source_dir && end;
       end = *end ? strchr (end + 1, '/') : NULL)
    {
      char *moved = concat (options->source_dir, "/", end, NULL);
      FILE *stream = open_regular (moved, status);

      free (moved);
      if (stream)
	return stream;
    }
  return open_regular (path, status);
}

/* Read the next line of STREAM into TEXT, or return false at its end.  As for
   GCC, a line ends in LF, CR LF or CR.  */

static bool
read_line (FILE *stream, char text[LONGEST_LINE + 1])
{
  size_t length = 0;
  int c = getc (stream);

  if (c == EOF)
    return false;
  for (; c != EOF && c != '\n' && c != '\r'; c = getc (stream))
    {
      size_t width = c == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;
      while (width-- > 0 && length < LONGEST_LINE)
	text[length++] = c == '\t' || c == '\f' || c == '\0' ? ' ' : c;
    }
  if (c == '\r' && (c = getc (stream)) != '\n')
    ungetc (c, stream);
  text[length] = '\0';
  return true;
}

/* List the lines of FILE that have at least MIN_COUNT, with CONTEXT more on
   either side, but without their text.  */

static void
choose_lines (struct listed_file *file, uint64_t min_count, int context)
{
  int64_t next = 1;

  AFDO_VEC_FOR_EACH (hot, file->counts)
    {
      int64_t middle = hot->position.line;

      if (hot->count < min_count)
	continue;
      for (next = MAX (next, middle - context);
	   next <= MIN (middle + context, INT32_MAX); next++)
	{
	  const struct afdo_count *entry = afdo_counts_find (
	    &file->counts, (struct afdo_position){ next, 0 });
	  struct listed_line line
	    = { next, entry != NULL, entry ? entry->count : 0, NULL };
	  AFDO_VEC_PUSH (file->lines, line);
	}
    }
}

/* Give the lines of FILE their text from STREAM, which may be NULL.  Of those
   past its end, keep the ones that ran.  Return true if there are none.  */

static bool
fill_lines (struct listed_file *file, FILE *stream)
{
  char text[LONGEST_LINE + 1];
  uint32_t n_read = 0;
  size_t kept = 0;
  bool whole = true;

  if (stream
      && !(fgets (text, sizeof BYTE_ORDER_MARK, stream)
	   && strcmp (text, BYTE_ORDER_MARK) == 0))
    rewind (stream);
  for (size_t i = 0; i < file->lines.length; i++)
    {
      struct listed_line line = file->lines.items[i];

      while (stream && n_read < line.number && read_line (stream, text))
	n_read++;
      bool found = n_read == line.number;
      if (!found && line.count == 0)
	continue;
      whole &= found;
      line.text = xstrdup (found ? text : "");
      file->lines.items[kept++] = line;
    }
  file->lines.length = kept;
  return whole;
}

void
listed_file_read (struct listed_file *file, uint64_t min_count,
		  const struct dump_profile_options *options,
		  struct afdo_diagnostics *diag)
{
  struct stat source, original, binary;

  choose_lines (file, min_count, CONTEXT_LINES);
  if (file->lines.length == 0)
    return;

  FILE *stream = open_source (file->path, options, &source);
  bool whole = fill_lines (file, stream);
  if (!stream)
    {
      afdo_warn (diag,
		 _ ("%s: cannot read this source file; say where the sources "
		    "are with --source-dir"),
		 file->path);
      return;
    }
  fclose (stream);

  /* The date of a copy in another directory means nothing.  */
  if (stat (file->path, &original) == 0 && original.st_dev == source.st_dev
      && original.st_ino == source.st_ino
      && stat (options->binary, &binary) == 0
      && source.st_mtime > binary.st_mtime)
    afdo_warn (diag,
	       _ ("%s: it seems to have changed since the binary was built; "
		  "name the sources of that time with --source-dir"),
	       file->path);
  else if (!whole)
    afdo_warn (
      diag,
      _ ("%s: some counts lie past its end; unless its functions take "
	 "lines from other files, give the sources that were built"),
      file->path);
}
