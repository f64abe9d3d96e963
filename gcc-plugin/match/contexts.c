/* The counts that a function has under one of its callers.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A function's match is of all its calls together.  Where the profile has a
   body under a call, the plugin may inline that call with the body's counts,
   and they are then taken off the match.  The call is found by its line.  The
   counts are those of the context's graphs if the build was tagged, and
   otherwise those of its lines.  */

#include "match/contexts.h"

#include "match/lines.h"

/* What a function keeps of each count, as a divisor.  Two estimates that are
   taken from one another must not make a path seem dead.  It runs for long if
   a block has the second number times its entries.  Neither was tuned.  */
#define MIN_KEPT_SHARE 256
#define LONG_RUN 8

/* A tree of the profile, and the context whose graphs have its counts.  */

struct context_tree
{
  const struct afdo_instance *instance;
  uint32_t number;
};

/* One call of the source can have been several in the sampled build.  */

struct afdo_context
{
  AFDO_VEC (struct context_tree) trees;

  /* The sum of their graphs, and the function's own match while it is lent
     that of the context.  */
  struct afdo_graphs graphs;
  struct afdo_match own;
};

bool
afdo_unit_has_context_graphs (const struct afdo_unit *unit)
{
  afdo_numbers numbers = afdo_store_find_graphs (
    &unit->store, &(char){ AFDO_CONTEXT_MARK }, 1, false);

  free (numbers.items);
  return numbers.length > 0;
}

/* Return true if the tree INSTANCE has a context in it.  */

static bool
holds_contexts (const struct afdo_instance *instance)
{
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    if (site->callee->context || holds_contexts (site->callee))
      return true;
  return false;
}

/* Add to CONTEXTS, by call of BODY, what TREE has there.  Outside any context,
   a body that was inlined has gone to its function's own counts.  */

static void
find_in_tree (const struct afdo_body *body, struct context_tree tree,
	      struct afdo_context **contexts)
{
  struct afdo_pairing pairing = afdo_pair_lines (body, tree.instance);

  for (uint32_t i = 0; i < body->n_statements; i++)
    {
      const struct afdo_instance *callee = pairing.inlined[i];
      if (!callee || (!callee->context && !tree.number))
	continue;

      struct afdo_context **context = &contexts[body->statements[i].index];
      if (!*context)
	*context = XCNEW (struct afdo_context);
      AFDO_VEC_PUSH (
	(*context)->trees,
	(struct context_tree){ callee, callee->context ?: tree.number });
    }
  afdo_pairing_free (&pairing);
}

void
afdo_find_contexts (const struct afdo_function *function,
		    const struct afdo_context *outer,
		    struct afdo_context **contexts)
{
  if (outer)
    AFDO_VEC_FOR_EACH (tree, outer->trees)
      find_in_tree (&function->body, *tree, contexts);
  else
    AFDO_VEC_FOR_EACH (instance, function->trees)
      if (holds_contexts (*instance))
	find_in_tree (&function->body, (struct context_tree){ *instance, 0 },
		      contexts);
}

uint64_t
afdo_context_gain (const struct afdo_context *context)
{
  uint64_t gain = 0;

  AFDO_VEC_FOR_EACH (tree, context->trees)
    afdo_count_add (&gain, tree->instance->gain);
  return gain;
}

/* Add to CONTEXT the graph that FUNCTION, as it is now, has in the context
   NUMBER of UNIT.  Give it the function's name and no key, so that those of
   several contexts add up.  */

static void
add_graph (struct afdo_unit *unit, struct afdo_context *context,
	   const struct afdo_function *function, uint32_t number)
{
  char *name = afdo_context_graph_name (function->name.symbol, number);
  afdo_numbers numbers
    = afdo_store_find_graphs (&unit->store, name, strlen (name) + 1, false);
  afdo_buffer description = { 0 };
  uint64_t key
    = afdo_graph_describe (&description, name, 0, &function->body.cfg);

  AFDO_VEC_FOR_EACH (index, numbers)
    {
      struct afdo_graph *graph = afdo_store_graph (&unit->store, *index);
      struct afdo_graphs found = { 0 };

      if (!graph || graph->key != key)
	{
	  afdo_graph_free (graph);
	  continue;
	}
      graph->key = 0;
      free (graph->name);
      graph->name = xstrdup (function->name.symbol);
      AFDO_VEC_PUSH (found, graph);
      afdo_graphs_absorb (&context->graphs, &found, 1, 1);
    }
  AFDO_VEC_FREE (description);
  AFDO_VEC_FREE (numbers);
  free (name);
}

/* Match FUNCTION of UNIT with the graphs of CONTEXT, or else with its lines.
 */

static void
match_context (struct afdo_unit *unit, struct afdo_context *context,
	       struct afdo_function *function)
{
  if (context->own.method == AFDO_BY_BLOCK)
    AFDO_VEC_FOR_EACH (tree, context->trees)
      add_graph (unit, context, function, tree->number);
  AFDO_VEC_FOR_EACH (graph, context->graphs)
    afdo_match_graph (unit, function, *graph);
  if (function->match.method > AFDO_NEVER_EXECUTED)
    return;

  struct afdo_instance *sum
    = afdo_instance_new (context->trees.items[0].instance->symbol);
  AFDO_VEC_FOR_EACH (tree, context->trees)
    afdo_instance_add (unit->store.profile, sum, tree->instance, 1, 1);
  afdo_match_tree (unit, function, sum);
  afdo_instance_free (sum);
}

/* Return true if COUNTS of BODY, less LESS unless that is NULL, have hot code
   behind a thin entry.  GCC scales what it inlines by the count of the call,
   which would then make that code cold or hot by chance.  */

static bool
runs_long_unseen (const struct afdo_unit *unit, const struct afdo_body *body,
		  const uint64_t *counts, const uint64_t *less)
{
  uint64_t entries = 0, largest = 0;

  /* The entry is the last to be looked at.  */
  for (uint32_t block = body->cfg.n_blocks; block-- > 0;)
    {
      entries = afdo_saturating_sub (counts[block], less ? less[block] : 0);
      largest = MAX (largest, entries);
    }
  return entries < unit->thin
	 && largest > MAX (entries * LONG_RUN, unit->thin);
}

bool
afdo_context_lend (struct afdo_unit *unit, struct afdo_context *context,
		   struct afdo_function *function)
{
  struct afdo_match *match = &function->match;

  context->own = *match;
  *match = (struct afdo_match){ 0 };
  match_context (unit, context, function);
  if (match->method > AFDO_NEVER_EXECUTED
      && !runs_long_unseen (unit, &function->body, match->counts, NULL)
      && !runs_long_unseen (unit, &function->body, context->own.counts,
			    match->counts))
    return true;
  afdo_match_clear (match);
  *match = context->own;
  return false;
}

/* Return what is left of COUNT without the SHARE that calls took of LENT.  */

static uint64_t
count_left (uint64_t count, uint64_t lent, double share)
{
  return MAX (afdo_saturating_sub (count, lent * share + 0.5),
	      afdo_count_scale (count, 1, MIN_KEPT_SHARE));
}

void
afdo_context_take_back (const struct afdo_unit *unit,
			const struct afdo_context *context,
			struct afdo_function *function, uint64_t calls)
{
  struct afdo_match *match = &function->match, lent = *match;
  double share = MIN ((double) calls / lent.counts[AFDO_ENTRY_BLOCK], 1);
  afdo_observations left = { 0 };

  *match = context->own;
  for (uint32_t slot = 0; slot < afdo_cfg_n_slots (&function->body.cfg);
       slot++)
    AFDO_VEC_PUSH (
      left, (struct afdo_observation){
	      slot, count_left (match->counts[slot], lent.counts[slot], share),
	      1, 1 });
  afdo_estimate (&function->body, NULL, &left, match->counts);
  AFDO_VEC_FREE (left);

  for (uint32_t i = 0; i < match->n_targets; i++)
    for (uint32_t j = 0; j < lent.n_targets; j++)
      if (match->targets[i].call == lent.targets[j].call
	  && afdo_same_function (match->targets[i].symbol,
				 lent.targets[j].symbol))
	match->targets[i].count
	  = count_left (match->targets[i].count, lent.targets[j].count, share);
  afdo_match_update (unit, function);
  afdo_match_clear (&lent);
}

void
afdo_context_decline (const struct afdo_context *context,
		      struct afdo_function *function)
{
  AFDO_VEC_FOR_EACH (tree, context->trees)
    if (tree->instance->context)
      AFDO_VEC_PUSH (function->trees, tree->instance);
}

void
afdo_context_free (struct afdo_context *context)
{
  AFDO_VEC_FREE (context->trees);
  afdo_graphs_free (&context->graphs);
  free (context);
}
