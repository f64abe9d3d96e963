/* Reading and running a script.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "script.h"

/* The whole script.  It lives until the program ends, so the other files
   may keep pointers to its strings.  */
static struct statement *statements;
static size_t statement_count;

static unsigned int current_line;

void
script_fail (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  fprintf (stderr, "mkperf: line %u: ", current_line);
  vfprintf (stderr, format, arguments);
  fputc ('\n', stderr);
  va_end (arguments);
  exit (EXIT_FAILURE);
}

/* Return a copy of the word at *TEXT without its quotes, and step over it.  */

static char *
take_word (const char **text)
{
  char *word = xstrdup (*text);
  char *end = word;
  bool quoted = false;
  for (; **text && (quoted || !strchr (" \t\n;", **text)); ++*text)
    if (**text == '"')
      quoted = !quoted;
    else
      *end++ = **text;
  *end = '\0';
  return word;
}

static void
add_argument (struct statement *s, char *word)
{
  char *value = strchr (word, '=');
  if (value)
    *value++ = '\0';
  s->arguments = XRESIZEVEC (struct argument, s->arguments, s->count + 1);
  s->arguments[s->count++] = (struct argument){ word, value, false };
}

static struct statement *
add_statement (char *name)
{
  statements = XRESIZEVEC (struct statement, statements, statement_count + 1);
  statements[statement_count]
    = (struct statement){ .name = name, .line = current_line };
  return &statements[statement_count++];
}

static void
parse_line (const char *text)
{
  struct statement *s = NULL;
  while (*(text += strspn (text, " \t\n")) && *text != '#')
    if (*text == ';')
      {
	s = NULL;
	text++;
      }
    else if (s)
      add_argument (s, take_word (&text));
    else
      s = add_statement (take_word (&text));
}

/* Find KEY in S, with or without a value as VALUED says.  The last wins.  */

static struct argument *
find_argument (struct statement *s, const char *key, bool valued)
{
  struct argument *found = NULL;
  for (size_t i = 0; i < s->count; i++)
    {
      struct argument *argument = &s->arguments[i];
      if (argument->key[0] == key[0] && (argument->value != NULL) == valued
	  && strcmp (argument->key, key) == 0)
	{
	  argument->used = true;
	  found = argument;
	}
    }
  return found;
}

bool
arg_flag (struct statement *s, const char *key)
{
  return find_argument (s, key, false) != NULL;
}

const char *
arg_string (struct statement *s, const char *key, const char *fallback)
{
  const struct argument *argument = find_argument (s, key, true);
  return argument ? argument->value : fallback;
}

uint64_t
arg_number (struct statement *s, const char *key, uint64_t fallback)
{
  const char *text = arg_string (s, key, NULL);
  return text ? evaluate (text) : fallback;
}

const char *
arg_required (struct statement *s, const char *key)
{
  const char *text = arg_string (s, key, NULL);
  if (!text)
    script_fail ("%s needs %s=", s->name, key);
  return text;
}

const char *
arg_word (struct statement *s)
{
  for (size_t i = 0; i < s->count; i++)
    if (!s->arguments[i].used && !s->arguments[i].value)
      {
	s->arguments[i].used = true;
	return s->arguments[i].key;
      }
  return NULL;
}

const char *
arg_required_word (struct statement *s)
{
  const char *word = arg_word (s);
  if (!word)
    script_fail ("%s needs an argument", s->name);
  return word;
}

static void
run_let (struct statement *s)
{
  for (size_t i = 0; i < s->count; i++)
    set_variable (s->arguments[i].key,
		  evaluate (arg_required (s, s->arguments[i].key)));
}

/* A misspelt argument must not pass for a default: refuse any that running
   S left unused.  */

static void
check_arguments (struct statement *s)
{
  for (size_t i = 0; i < s->count; i++)
    {
      if (!s->arguments[i].used)
	script_fail ("%s has no use for '%s'", s->name, s->arguments[i].key);
      s->arguments[i].used = false;
    }
}

/* The index of the "end" of the "repeat" at index START.  */

static size_t
find_end (size_t start)
{
  size_t depth = 0;
  for (size_t i = start; i < statement_count; i++)
    if (strcmp (statements[i].name, "repeat") == 0)
      depth++;
    else if (strcmp (statements[i].name, "end") == 0 && --depth == 0)
      return i;
  script_fail ("repeat has no end");
}

/* Run the statements from index FIRST up to LIMIT through EXECUTE.  */

static void
run_block (size_t first, size_t limit, void (*execute) (struct statement *))
{
  for (size_t i = first; i < limit; i++)
    {
      struct statement *s = &statements[i];
      current_line = s->line;
      if (strcmp (s->name, "repeat") == 0)
	{
	  uint64_t count = evaluate (arg_required_word (s));
	  const char *variable = arg_word (s);
	  size_t end = find_end (i);
	  for (uint64_t turn = 0; turn < count; turn++)
	    {
	      if (variable)
		set_variable (variable, turn);
	      run_block (i + 1, end, execute);
	    }
	  i = end;
	}
      else if (strcmp (s->name, "let") == 0)
	run_let (s);
      else
	execute (s);
      check_arguments (s);
    }
}

void
script_run (FILE *stream, void (*execute) (struct statement *))
{
  char *line = NULL;
  size_t capacity = 0;
  while (getline (&line, &capacity, stream) >= 0)
    {
      current_line++;
      parse_line (line);
    }
  free (line);
  run_block (0, statement_count, execute);
}
