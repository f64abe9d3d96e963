/* Taking the fingerprints of functions from their debug information.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A fingerprint has the line and column of each row and inlined call, whether
   its code ran or not.  The function's own line is left out, since what GCC
   puts there depends on whether the copy is inlined.  */

#include "symbolize/fingerprint_rows.h"

#include "support/hashtab.h"
#include "support/symbol_name.h"

/* Where the locations of a scope go.  */

struct taker
{
  const struct debug_definition *definition;

  /* NULL if they are of no use.  */
  struct afdo_fingerprint *fingerprint;

  /* The line of the next function in its file.  GCC gives a scope a few rows
     of its callers, and how far off those are depends on other functions.  */
  uint32_t end;
};

static bool
is_lambda (const struct debug_definition *definition)
{
  return (definition->artificial && definition->name
	  && strncmp (definition->name, "operator()", strlen ("operator()"))
	       == 0);
}

/* Order pointers to takers by file, and within one from the last line up.  */

static int
compare_takers (const void *left, const void *right)
{
  const struct debug_definition *a
    = (*(struct taker *const *) left)->definition;
  const struct debug_definition *b
    = (*(struct taker *const *) right)->definition;

  return (AFDO_COMPARE ((uintptr_t) a->file, (uintptr_t) b->file)
	    ?: AFDO_COMPARE (b->line, a->line));
}

/* Find the ends of the N TAKERS.  */

static void
find_ends (struct taker *takers, size_t n)
{
  struct taker **order = XNEWVEC (struct taker *, n);
  uint32_t end = UINT32_MAX, next_end = UINT32_MAX;

  for (size_t i = 0; i < n; i++)
    order[i] = &takers[i];
  afdo_sort (order, n, sizeof *order, compare_takers);
  for (size_t i = 0; i < n; i++)
    {
      const struct debug_definition *own = order[i]->definition;

      if (i > 0 && own->file != order[i - 1]->definition->file)
	next_end = UINT32_MAX;
      if (i > 0 && compare_takers (&order[i - 1], &order[i]) != 0)
	end = next_end;
      order[i]->end = end;

      /* What the compiler made up, as a lambda, lies within other code.  */
      if (!own->artificial)
	next_end = own->line;
    }
  free (order);
}

/* Return the flags for scope number INDEX of FUNCTION.  */

static unsigned
scope_flags (const struct debug_function *function, size_t index)
{
  const struct debug_scope *scope = &function->scopes[index];

  /* A part is called from the line of its function.  */
  if (index > 0)
    return (scope->call_line == scope->definition->line
	      ? 0
	      : AFDO_FINGERPRINT_ENTERED);
  if (afdo_is_outlined (function->name))
    return 0;
  if (afdo_find_suffix (function->name, AFDO_SUFFIX_CLONE))
    return AFDO_FINGERPRINT_ENTERED;
  return AFDO_FINGERPRINT_ENTERED | AFDO_FINGERPRINT_WHOLE;
}

/* Return true if PATH is a header of the system or of GCC, installed or in its
   build tree.  */

static bool
is_system_header (const char *path)
{
  return (strstr (path, "/usr/include/") || strstr (path, "/include/c++/")
	  || strstr (path, "/lib/gcc/") || strstr (path, "/libstdc++-v3/"));
}

/* Return true if the rows of FUNCTION that have is_stmt begin statements.
   Where GCC writes no markers, nearly every row has it.  */

static bool
has_markers (const struct debug_function *function)
{
  const struct debug_row *rows = function->rows;

  if (function->producer->compiler != DEBUG_COMPILER_GCC
      || strstr (function->producer->text, "Fortran"))
    return false;
  for (size_t i = 1; i < function->n_rows; i++)
    if (!rows[i].is_stmt && rows[i].size != 0
	&& (rows[i].line != rows[i - 1].line
	    || rows[i].column != rows[i - 1].column))
      return true;
  return false;
}

/* Give TAKER the location at LINE and COLUMN, if it is its function's.  */

static void
take (const struct taker *taker, uint32_t line, uint32_t column,
      bool is_statement)
{
  uint32_t first = taker->definition->line;

  if (taker->fingerprint && line > first && line < taker->end
      && line - first <= AFDO_MAX_LOCATION_LINE
      && column <= AFDO_MAX_LOCATION_COLUMN)
    afdo_fingerprint_note (
      taker->fingerprint,
      AFDO_LOCATION (line - first, column, is_statement && column != 0));
}

uint32_t
afdo_producer_bit (const struct debug_producer *producer)
{
  if (producer->compiler == DEBUG_COMPILER_ASSEMBLER)
    return 0;
  if (producer->compiler != DEBUG_COMPILER_GCC)
    return 1;
  return 1u << MIN (producer->release, AFDO_MAX_PRODUCER);
}

void
afdo_take_fingerprints (struct afdo_profile *profile,
			const struct debug_function *function,
			const struct afdo_symbol *const *symbols,
			unsigned flags)
{
  struct taker *takers = XCNEWVEC (struct taker, function->n_scopes);
  struct afdo_fingerprint copy
    = { .producers = afdo_producer_bit (function->producer) };
  const char *path = NULL;
  unsigned path_flags = 0;

  for (size_t i = 0; i < function->n_scopes; i++)
    {
      const struct debug_scope *scope = &function->scopes[i];
      const struct debug_definition *own = scope->definition;

      /* The lines of made-up code may count from the lowest in each copy.  */
      takers[i].definition = own;
      if (!own->file || scope->start_uncertain
	  || (i > 0 && own->artificial && !is_lambda (own)))
	continue;

      if (own->file != path)
	{
	  const char *base = lbasename (path = own->file);

	  copy.file = afdo_fingerprint_file (base);
	  copy.folder = iterative_hash (path, base - path, 0);
	  path_flags = is_system_header (path) ? AFDO_FINGERPRINT_SYSTEM : 0;
	}
      copy.flags = (scope_flags (function, i) | path_flags
		    | (i == 0 ? flags : flags & AFDO_FINGERPRINT_COUNTED));
      takers[i].fingerprint
	= afdo_profile_fingerprint (profile, symbols[i], copy.file);
      afdo_fingerprint_add (takers[i].fingerprint, &copy);
    }
  find_ends (takers, function->n_scopes);

  bool marked = has_markers (function);
  for (size_t i = 0; i < function->n_rows; i++)
    {
      const struct debug_row *row = &function->rows[i];
      const struct taker *taker = &takers[row->scope];

      /* LTO mixes in code that has no markers.  */
      if (row->file == taker->definition->file)
	take (taker, row->line, row->column,
	      marked && row->is_stmt
		&& (row->size == 0 || !function->producer->lto));
    }
  for (size_t i = 1; i < function->n_scopes; i++)
    {
      const struct debug_scope *scope = &function->scopes[i];
      take (&takers[scope->parent], scope->call_line, scope->call_column,
	    false);
    }
  free (takers);
}
