/* Finding a body's lines and inlined calls in a tree of counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/align_lines.h"

#include "match/align_runs.h"
#include "match/names.h"

/* Return the call that INSTANCE has inlined for STATEMENT, which was on LINE,
   or NULL.  TAKEN says which of them belong to other statements.  If EXACT,
   its discriminator must agree too.  */

static const struct afdo_callsite *
find_callsite (const struct afdo_instance *instance, const bool *taken,
	       const struct afdo_statement *statement, int32_t line,
	       bool exact)
{
  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, line)
    if (!taken[site - instance->callsites.items]
	&& (!exact
	    || site->position.discriminator % AFDO_DUPLICATE_STEP
		 == statement->discriminator)
	&& afdo_name_matches (&statement->callee, site->callee->symbol->name))
      return site;
  return NULL;
}

/* Return true if STATEMENT is the only call on its line among the STATEMENTS
   of its scope.  */

static bool
is_only_call (struct afdo_statements statements,
	      const struct afdo_statement *statement)
{
  const struct afdo_statement *other = statement;

  while (other > statements.first && other[-1].line == statement->line)
    other--;
  for (; other < statements.end && other->line == statement->line; other++)
    if (other != statement
	&& (other->kind == AFDO_STATEMENT_CALL
	    || other->kind == AFDO_STATEMENT_INLINED))
      return false;
  return true;
}

/* Return the call on LINE of INSTANCE that is not TAKEN, and that STATEMENT
   made before its callee was renamed or given other parameters, or NULL.
   STATEMENTS are those of its scope.  */

static const struct afdo_callsite *
find_renamed (const struct afdo_instance *instance, const bool *taken,
	      struct afdo_statements statements,
	      const struct afdo_statement *statement, int32_t line)
{
  const struct afdo_callsite *found = NULL;
  unsigned n_sites = 0;

  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, line)
    {
      n_sites++;
      if (taken[site - instance->callsites.items])
	continue;
      found = site;

      size_t length = afdo_overload_length (&statement->callee);
      if (length > 0
	  && strncmp (statement->callee.symbol, site->callee->symbol->name,
		      length)
	       == 0)
	return site;
    }
  return (n_sites == 1 && statement->kind == AFDO_STATEMENT_INLINED
	      && is_only_call (statements, statement)
	    ? found
	    : NULL);
}

/* Hand the inlined calls of INSTANCE to the STATEMENTS of one scope of BODY.
 */

static void
record_callsites (struct afdo_pairing *pairing, const struct afdo_body *body,
		  struct afdo_statements statements,
		  const struct afdo_instance *instance)
{
  bool *taken = XCNEWVEC (bool, instance->callsites.length);

  for (int round = 0; round < 3; round++)
    for (const struct afdo_statement *statement = statements.first;
	 statement < statements.end; statement++)
      {
	size_t index = statement - body->statements;
	int32_t line = pairing->lines[index];
	bool opens = statement->kind == AFDO_STATEMENT_INLINED;
	const struct afdo_instance **paired
	  = opens ? &pairing->instances[statement->index]
		  : &pairing->inlined[index];
	const struct afdo_callsite *site = NULL;

	if (!*statement->callee.symbol || *paired)
	  continue;
	if (round < 2)
	  site = find_callsite (instance, taken, statement, line, round == 0);
	else
	  site = find_renamed (instance, taken, statements, statement, line);
	if (site)
	  {
	    taken[site - instance->callsites.items] = true;
	    *paired = site->callee;
	  }
      }

  for (uint32_t i = 0; i < instance->callsites.length; i++)
    if (!taken[i])
      AFDO_VEC_PUSH (pairing->unpaired, instance->callsites.items[i].callee);
  free (taken);
}

void
afdo_pair_lines (struct afdo_pairing *pairing, const struct afdo_body *body,
		 const struct afdo_instance *root)
{
  *pairing = (struct afdo_pairing){
    .instances = XCNEWVEC (const struct afdo_instance *, body->n_scopes),
    .lines = XNEWVEC (int32_t, body->n_statements),
    .inlined = XCNEWVEC (const struct afdo_instance *, body->n_statements),
  };
  for (uint32_t i = 0; i < body->n_statements; i++)
    pairing->lines[i] = AFDO_NO_LINE;

  /* A scope comes after the one that calls it.  */
  pairing->instances[0] = root;
  for (uint32_t i = 0, end; i < body->n_statements; i = end)
    {
      uint32_t scope = body->statements[i].scope;
      for (end = i;
	   end < body->n_statements && body->statements[end].scope == scope;)
	end++;
      if (!pairing->instances[scope])
	continue;

      struct afdo_statements statements
	= { body->statements + i, body->statements + end };
      afdo_align_runs (pairing, body, statements, pairing->instances[scope]);
      record_callsites (pairing, body, statements, pairing->instances[scope]);
    }
}

void
afdo_pairing_free (struct afdo_pairing *pairing)
{
  free (pairing->instances);
  free (pairing->lines);
  free (pairing->inlined);
  AFDO_VEC_FREE (pairing->unpaired);
}
