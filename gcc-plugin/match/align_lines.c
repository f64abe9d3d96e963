/* Finding a body's lines and inlined calls in a tree of counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/lines.h"

#include "match/names.h"
#include "profile/sorted_array.h"

/* Return the field KEY of STATEMENT.  */

static uint32_t
field_of (const struct afdo_statement *statement, enum afdo_statement_key key)
{
  const uint32_t fields[] = { statement->scope, statement->line,
			      statement->discriminator, statement->column };
  return fields[key];
}

bool
afdo_take_group (struct afdo_statements *rest, enum afdo_statement_key key,
		 struct afdo_statements *group)
{
  *group = (struct afdo_statements){ rest->items, 0 };
  while (rest->length > 0
	 && field_of (rest->items, key) == field_of (group->items, key))
    rest->items++, rest->length--, group->length++;
  return group->length > 0;
}

/* Order a POSITION and the start of a LINE, which are never equal.  */

static int
compare_to_line (const void *position, const void *line)
{
  return ((const struct afdo_position *) position)->line
	     < *(const int32_t *) line
	   ? -1
	   : 1;
}

void *
afdo_first_from_line (void *items, uint32_t n, size_t size, int32_t line)
{
  size_t first;

  sorted_find (items, n, size, &line, compare_to_line, &first);
  return first < n ? (char *) items + first * size : NULL;
}

/* How a call of the source may be known among those inlined on its line, from
   the surest on.  */

enum resemblance
{
  SAME_NAME,
  OTHER_PARAMETERS,

  /* It is inlined, and the only call on its line now as then.  */
  SAME_PLACE
};

/* Return true if CALL has that RESEMBLANCE to a call of the function NAME.
   The two builds have N_CALLS on the line between them.  */

static bool
resembles (const struct afdo_statement *call, const char *name,
	   enum resemblance resemblance, unsigned n_calls)
{
  if (resemblance == SAME_NAME)
    return afdo_name_matches (&call->callee, name);
  if (resemblance == SAME_PLACE)
    return n_calls == 2 && call->kind == AFDO_STATEMENT_INLINED;

  size_t length = afdo_overload_length (&call->callee);
  return length > 0 && strncmp (call->callee.symbol, name, length) == 0;
}

/* Hand the inlined calls of INSTANCE to the STATEMENTS of one line of BODY,
   and note that in PAIRING.  TAKEN says which of them have gone.  */

static void
pair_calls (struct afdo_pairing *pairing, const struct afdo_body *body,
	    struct afdo_statements statements,
	    const struct afdo_instance *instance, bool *taken)
{
  int32_t line = pairing->lines[statements.items - body->statements];
  unsigned n_calls = 0;

  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, line)
    n_calls++;
  if (n_calls == 0)
    return;
  AFDO_VEC_FOR_EACH (call, statements)
    n_calls += call->kind == AFDO_STATEMENT_CALL
	       || call->kind == AFDO_STATEMENT_INLINED;

  for (enum resemblance kind = SAME_NAME; kind <= SAME_PLACE; kind++)
    AFDO_VEC_FOR_EACH (call, statements)
      {
	const struct afdo_instance **paired
	  = (call->kind == AFDO_STATEMENT_INLINED
	       ? &pairing->instances[call->index]
	       : &pairing->inlined[call - body->statements]);

	if (*call->callee.symbol)
	  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, line)
	    if (!*paired && !taken[site - instance->callsites.items]
		&& resembles (call, site->callee->symbol->name, kind, n_calls))
	      {
		taken[site - instance->callsites.items] = true;
		*paired = site->callee;
	      }
      }
}

/* Add to PAIRING how INSTANCE lies over the STATEMENTS of one scope of BODY.
 */

static void
pair_scope (struct afdo_pairing *pairing, const struct afdo_body *body,
	    struct afdo_statements statements,
	    const struct afdo_instance *instance)
{
  bool *taken = XCNEWVEC (bool, instance->callsites.length);

  afdo_align_runs (pairing, body, statements, instance);
  for (struct afdo_statements line;
       afdo_take_group (&statements, AFDO_LINE, &line);)
    pair_calls (pairing, body, line, instance, taken);
  for (uint32_t i = 0; i < instance->callsites.length; i++)
    if (!taken[i])
      AFDO_VEC_PUSH (pairing->unpaired, instance->callsites.items[i].callee);
  free (taken);
}

struct afdo_pairing
afdo_pair_lines (const struct afdo_body *body,
		 const struct afdo_instance *root)
{
  struct afdo_statements rest = { body->statements, body->n_statements },
			 scope;
  struct afdo_pairing pairing = {
    .instances = XCNEWVEC (const struct afdo_instance *, body->n_scopes),
    .lines = XNEWVEC (int32_t, body->n_statements),
    .inlined = XCNEWVEC (const struct afdo_instance *, body->n_statements),
  };

  for (uint32_t i = 0; i < body->n_statements; i++)
    pairing.lines[i] = AFDO_NO_LINE;

  /* A scope comes after the one that calls it.  */
  pairing.instances[0] = root;
  while (afdo_take_group (&rest, AFDO_SCOPE, &scope))
    if (pairing.instances[scope.items->scope])
      pair_scope (&pairing, body, scope,
		  pairing.instances[scope.items->scope]);
  return pairing;
}

void
afdo_pairing_free (struct afdo_pairing *pairing)
{
  free (pairing->instances);
  free (pairing->lines);
  free (pairing->inlined);
  AFDO_VEC_FREE (pairing->unpaired);
}
