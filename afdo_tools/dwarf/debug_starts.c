/* Functions whose first line, or whose calls, DWARF does not give.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A profile counts lines from the one that defines a function, so an error in
   that line moves every count.  Code that the compiler made up begins at its
   lowest line.  What was written by hand seldom does, and reduced debug
   information leaves some of that without a line too.  */

#include "dwarf/debug_info_internal.h"

/* Return true if DWARF has no line for the function of SCOPE, though the
   source does.  */

static bool
lacks_start (const struct debug_scope *scope)
{
  const struct debug_definition *own = scope->definition;

  /* The first row of a lambda that is out of line is at its bracket.  */
  return (own->lineless && own->name
	  && (!own->artificial
	      || (scope->parent != DEBUG_NO_SCOPE
		  && strncmp (own->name, "operator()", 10) == 0)));
}

/* Note that the function of SCOPE has LINE of FILE, which may be NULL.  */

static void
note_line (const struct debug_scope *scope, const char *file, uint32_t line)
{
  struct debug_definition *own = (struct debug_definition *) scope->definition;

  if (!own->lineless || line == 0)
    return;
  if (own->line == 0)
    {
      own->file = file;
      own->line = line;
      own->several_lines = false;
    }
  else if (file == own->file && line != own->line)
    {
      own->line = MIN (own->line, line);
      own->several_lines = true;
    }
}

/* Return true if SCOPE of READER, a lambda, has code on the line of one of the
   calls that lead to it.  It is then an argument of that call, and cannot
   begin any earlier.  */

static bool
begins_at_call (const struct debug_reader *reader,
		const struct debug_scope *scope)
{
  const struct debug_definition *own = scope->definition;

  for (const struct debug_scope *caller; scope->parent != DEBUG_NO_SCOPE;
       scope = caller)
    {
      caller = &reader->scopes.items[scope->parent];
      if (scope->call_line == own->line && caller->definition != own
	  && (!own->file || caller->definition->file == own->file))
	return true;
    }
  return false;
}

/* Return true if READER's function has inlined bodies that PRODUCER described
   in strict DWARF 2.  That has no lines for calls, and only one range for a
   body, so the rest of its code would count as the caller's.  */

static bool
lacks_calls (const struct debug_reader *reader,
	     const struct debug_producer *producer)
{
  const char *options = strstr (producer->text, " -");
  Dwarf_Half version = 0;

  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    if (scope->call_line != 0)
      return false;
  dwarf_cu_info (reader->header->cu, &version, NULL, NULL, NULL, NULL, NULL,
		 NULL);
  return (reader->scopes.length > 1 && version == 2
	  && producer->compiler == DEBUG_COMPILER_GCC
	  && (!options || strstr (options, " -gstrict-dwarf")));
}

bool
debug_supply_starts (struct debug_reader *reader,
		     const struct debug_producer *producer)
{
  const char *path = reader->info->file.elf.path;
  struct debug_scope *scopes = reader->scopes.items;

  if (lacks_start (scopes) && producer->compiler != DEBUG_COMPILER_ASSEMBLER)
    return false;
  if (lacks_calls (reader, producer))
    {
      reader->failed = true;
      return afdo_fail (
	reader->diag,
	_ ("%s: strict DWARF 2 does not say where functions were "
	   "inlined; build without -gstrict-dwarf, or with a later "
	   "version"),
	path);
    }

  AFDO_VEC_FOR_EACH (row, reader->rows)
    note_line (&scopes[row->scope], row->file, row->line);
  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    if (scope != scopes && lacks_start (&scopes[scope->parent]))
      note_line (&scopes[scope->parent],
		 scopes[scope->parent].definition->file, scope->call_line);
  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    scope->start_uncertain
      = (scope->definition != scopes->definition && lacks_start (scope)
	 && !(scope->definition->artificial
	      && begins_at_call (reader, scope)));

  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    if (scope->start_uncertain)
      {
	struct debug_definition *own
	  = (struct debug_definition *) scope->definition;

	/* A body of several lines mostly begins on the line after its head. */
	own->line -= own->several_lines && own->line > 1;
	own->several_lines = false;
	afdo_warn (
	  reader->diag,
	  _ ("%s: the debug information does not say where some "
	     "inlined functions begin, as for lambdas under -g1, so "
	     "only some of their lines get counts; build with plain -g"),
	  path);
      }
  return true;
}
