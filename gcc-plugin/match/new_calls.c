/* Telling the calls that a function has gained since it was sampled.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/names.h"
#include "match/unit.h"

/* Return true if the graphs that FUNCTION of UNIT was matched with have the
   callee of its CALL.  */

static bool
graphs_have_callee (const struct afdo_unit *unit,
		    const struct afdo_function *function, uint32_t call)
{
  AFDO_VEC_FOR_EACH (graph, unit->graphs)
    if ((*graph)->state == AFDO_GRAPH_RAN
	&& afdo_same_function ((*graph)->name, function->match.source))
      for (uint32_t i = 0; i < (*graph)->cfg.n_calls; i++)
	if ((*graph)->cfg.calls[i] == function->body.cfg.calls[call])
	  return true;
  return false;
}

/* Return true if the tree INSTANCE calls NAME, or has inlined it.  */

static bool
tree_has_callee (const struct afdo_instance *instance,
		 const struct afdo_name *name)
{
  AFDO_VEC_FOR_EACH (call, instance->calls)
    if (afdo_name_matches (name, call->callee->name))
      return true;
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    if (afdo_name_matches (name, site->callee->symbol->name)
	|| tree_has_callee (site->callee, name))
      return true;
  return false;
}

/* Return the name of what CALL of BODY leads to, or NULL if it has no line. */

static const struct afdo_name *
callee_name (const struct afdo_body *body, uint32_t call)
{
  for (uint32_t i = 0; i < body->n_statements; i++)
    if (body->statements[i].kind == AFDO_STATEMENT_CALL
	&& body->statements[i].index == call)
      return &body->statements[i].callee;
  return NULL;
}

bool
afdo_is_new_call (const struct afdo_unit *unit,
		  const struct afdo_function *function, uint32_t block,
		  uint32_t call)
{
  const struct afdo_body *body = &function->body;
  const struct afdo_match *match = &function->match;
  const struct afdo_name *name;

  if (!unit->summary.lists_all || !body->callees[call].symbol
      || body->guesses[block] == 0 || (match->never && match->never[block]))
    return false;

  switch (match->method)
    {
    case AFDO_ABSENT:
    case AFDO_MISMATCH:
      return !function->has_same_graph;
    case AFDO_NEVER_EXECUTED:
      return function->has_new_call;
    case AFDO_BY_CHANGED_BLOCK:
      return !graphs_have_callee (unit, function, call);
    case AFDO_BY_LINE:
    case AFDO_BY_CHANGED_LINE:
      /* A tree lacks the calls that have no samples, so it takes a sign of an
	 edit as well.  */
      if (match->method == AFDO_BY_LINE && match->counts[block] < unit->thin)
	return false;
      name = callee_name (body, call);
      return name && !tree_has_callee (function->merged, name);
    default:
      return false;
    }
}
