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
  return (((const struct definition *) own)->placeless && own->name
	  && (!own->artificial
	      || (scope->parent != DEBUG_NO_SCOPE
		  && strncmp (own->name, "operator()", 10) == 0)));
}

/* Note that the function of SCOPE has LINE of FILE, which may be NULL.  */

static void
lower_place (const struct debug_scope *scope, const char *file, uint32_t line)
{
  struct definition *definition = (struct definition *) scope->definition;
  struct debug_definition *place = &definition->public;

  if (!definition->placeless || line == 0)
    return;
  if (place->line == 0)
    {
      place->file = file;
      place->line = line;
      definition->several_lines = false;
    }
  else if (file == place->file && line != place->line)
    {
      place->line = MIN (place->line, line);
      definition->several_lines = true;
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

void
debug_supply_places (struct debug_reader *reader)
{
  struct debug_scope *scopes = reader->scopes.items;

  AFDO_VEC_FOR_EACH (row, reader->rows)
    lower_place (&scopes[row->scope], row->file, row->line);
  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    if (scope != scopes && lacks_start (&scopes[scope->parent]))
      lower_place (&scopes[scope->parent],
		   scopes[scope->parent].definition->file, scope->call_line);
  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    scope->start_uncertain
      = (scope->definition != scopes->definition && lacks_start (scope)
	 && !(scope->definition->artificial
	      && begins_at_call (reader, scope)));

  /* A body of several lines mostly begins on the line after its head.  */
  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    {
      struct definition *definition = (struct definition *) scope->definition;

      if (scope->start_uncertain && definition->several_lines
	  && definition->public.line > 1)
	{
	  definition->public.line--;
	  definition->several_lines = false;
	}
    }
}

/* Return true if READER's function, which is in UNIT, has inlined bodies that
   strict DWARF 2 describes.  That has no lines for calls, and only one range
   for a body, so the rest of its code would count as the caller's.  */

static bool
lacks_calls (const struct debug_reader *reader, const struct debug_unit *unit)
{
  const char *options = strstr (unit->producer.text, " -");
  Dwarf_Half version;

  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    if (scope->call_line != 0)
      return false;
  return (reader->scopes.length > 1
	  && unit->producer.compiler == DEBUG_COMPILER_GCC
	  && (!options || strstr (options, " -gstrict-dwarf"))
	  && dwarf_cu_info (reader->unit->cu, &version, NULL, NULL, NULL, NULL,
			    NULL, NULL)
	       == 0
	  && version == 2);
}

enum debug_verdict
debug_judge_places (const struct debug_reader *reader,
		    const struct debug_unit *unit)
{
  const char *path = reader->info->file.path;

  if (unit->producer.compiler == DEBUG_COMPILER_ASSEMBLER)
    return DEBUG_USABLE;
  if (lacks_start (&reader->scopes.items[0]))
    return DEBUG_LEFT_OUT;
  if (lacks_calls (reader, unit))
    {
      afdo_error (reader->diag,
		  _ ("%s: strict DWARF 2 does not say where functions were "
		     "inlined; build without -gstrict-dwarf, or with a later "
		     "version"),
		  path);
      return DEBUG_REFUSED;
    }

  AFDO_VEC_FOR_EACH (scope, reader->scopes)
    if (scope->start_uncertain)
      {
	afdo_warn (
	  reader->diag,
	  _ ("%s: the debug information does not say where some "
	     "inlined functions begin, as for lambdas under -g1, so "
	     "only some of their lines get counts; build with plain -g"),
	  path);
	break;
      }
  return DEBUG_USABLE;
}
