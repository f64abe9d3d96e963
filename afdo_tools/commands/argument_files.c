/* Arguments that come from a file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* libiberty's expandargv will not do.  It reads no pipe, takes a null byte for
   the end of the file, and does not say which files it has read.  */

#include "commands/argument_files.h"

#include "commands/command.h"
#include "support/output_file.h"

/* A list may name others, but not for ever.  */
#define MAX_LIST_DEPTH 16

/* The new arguments, which live as long as the process.  */
static AFDO_VEC (char *) expanded;

static const char *empty_list;

/* Return the text of STREAM, the list NAME, in new memory.  */

static char *
read_list (FILE *stream, const char *name)
{
  char *text = NULL;
  size_t size = 0;
  ssize_t length = getdelim (&text, &size, '\0', stream);

  if (ferror (stream))
    command_usage_error (_ ("%s: cannot read the list of arguments: %s"), name,
			 xstrerror (errno));
  if (length <= 0)
    return reconcat (text, "", NULL);
  if (text[length - 1] == '\0')
    command_usage_error (_ ("%s: the list has null bytes, as from UTF-16 or "
			    "find -print0; give plain text, a name on each "
			    "line"),
			 name);
  return text;
}

/* Add WORD, which comes from inside DEPTH lists, to the new arguments.  */

static void
expand (const char *word, unsigned depth)
{
  FILE *stream = *word == '@' ? fopen (word + 1, "r") : NULL;

  if (!stream)
    {
      AFDO_VEC_PUSH (expanded, xstrdup (word));
      return;
    }
  if (depth == MAX_LIST_DEPTH)
    command_usage_error (_ ("%s: the lists name each other in a circle"),
			 word + 1);
  afdo_note_input (word + 1);

  char *text = read_list (stream, word + 1), *start = text;
  fclose (stream);
  if (strncmp (start, BYTE_ORDER_MARK, strlen (BYTE_ORDER_MARK)) == 0)
    start += strlen (BYTE_ORDER_MARK);
  start += strspn (start, " \t\r\n\f\v");
  if (!*start && !empty_list)
    empty_list = xstrdup (word + 1);

  char **words = *start ? buildargv (start) : NULL;
  for (size_t i = 0; words && words[i]; i++)
    expand (words[i], depth + 1);
  freeargv (words);
  free (text);
}

void
argument_files_expand (int *argc, char ***argv)
{
  AFDO_VEC_PUSH (expanded, (*argv)[0]);
  for (int i = 1; i < *argc; i++)
    expand ((*argv)[i], 0);
  *argc = expanded.length;
  AFDO_VEC_PUSH (expanded, NULL);
  *argv = expanded.items;
}

void
argument_files_refuse_empty (void)
{
  if (empty_list)
    command_usage_error (_ ("%s: the list is empty, and nothing else names an "
			    "input; see what was to fill it"),
			 empty_list);
}
