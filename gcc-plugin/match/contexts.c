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

#include "match/align_lines.h"
#include "match/names.h"
#include "match/verify.h"
#include "profile/graph_table.h"

/* What a function keeps of each count, as a divisor.  Two estimates that are
   taken from one another must not make a path seem dead.  */
#define MIN_KEPT_SHARE 256

/* A function runs for long if a block has this many times its entries.  */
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
};

bool
afdo_unit_has_context_graphs (const struct afdo_unit *unit)
{
  const struct afdo_cursor *table = &unit->store.file.section.graphs;
  uint32_t index
    = afdo_graph_table_find (table, (const char[]){ AFDO_CONTEXT_MARK, '\0' });

  return (index < afdo_graph_table_length (table)
	  && *afdo_graph_table_name (table, index) == AFDO_CONTEXT_MARK);
}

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
  struct afdo_pairing pairing;

  afdo_pair_lines (&pairing, body, tree.instance);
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
afdo_unit_find_contexts (struct afdo_unit *unit,
			 const struct afdo_function *function,
			 const struct afdo_context *outer,
			 struct afdo_context **contexts)
{
  if (outer)
    AFDO_VEC_FOR_EACH (tree, outer->trees)
      find_in_tree (&function->body, *tree, contexts);
  else
    AFDO_VEC_FOR_EACH (instance, unit->entries.items[function->number]->trees)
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

/* Add to SUM the graph that FUNCTION, as it is now, has in the context NUMBER
   of UNIT.  Give it the function's name and no key, so that those of several
   contexts add up.  */

static void
add_graph (struct afdo_unit *unit, const struct afdo_function *function,
	   uint32_t number, struct afdo_graphs *sum)
{
  const struct afdo_cursor *table = &unit->store.file.section.graphs;
  char *name = afdo_context_graph_name (function->name.symbol, number);
  afdo_buffer description = { 0 };
  uint64_t key
    = afdo_graph_describe (&description, name, 0, &function->body.cfg);

  for (uint32_t i = afdo_graph_table_find (table, name);
       i < afdo_graph_table_length (table)
       && strcmp (afdo_graph_table_name (table, i), name) == 0;
       i++)
    {
      struct afdo_graph *graph = afdo_store_graph (&unit->store, i);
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
      afdo_graphs_absorb (sum, &found, 1, 1);
    }
  AFDO_VEC_FREE (description);
  free (name);
}

/* Match COPY, a function of UNIT, with the graphs of CONTEXT.  */

static void
match_graphs (struct afdo_unit *unit, const struct afdo_context *context,
	      struct afdo_function *copy)
{
  struct afdo_graphs sum = { 0 };

  AFDO_VEC_FOR_EACH (tree, context->trees)
    add_graph (unit, copy, tree->number, &sum);
  AFDO_VEC_FOR_EACH (graph, sum)
    {
      afdo_match_graph (unit, copy, *graph);
      AFDO_VEC_PUSH (unit->graphs, *graph);
    }
  AFDO_VEC_FREE (sum);
}

/* Likewise with its lines.  */

static void
match_trees (struct afdo_unit *unit, const struct afdo_context *context,
	     struct afdo_function *copy)
{
  struct afdo_instance *sum
    = afdo_instance_new (context->trees.items[0].instance->symbol);

  AFDO_VEC_FOR_EACH (tree, context->trees)
    afdo_instance_add (unit->store.profile, sum, tree->instance, 1, 1);
  afdo_match_tree (unit, copy, sum);
  afdo_instance_free (sum);
}

/* Return true if COUNTS of BODY, less LESS unless that is NULL, have hot code
   behind a thin entry.  GCC scales what it inlines by the count of the call,
   which would then make that code cold or hot by chance.  */

static bool
runs_long_unseen (const struct afdo_unit *unit, const struct afdo_body *body,
		  const uint64_t *counts, const uint64_t *less)
{
  uint64_t thin = THIN_SAMPLES * afdo_unit_sample_weight (unit);
  uint64_t entries = 0, largest = 0;

  for (uint32_t block = 0; block < body->cfg.n_blocks; block++)
    {
      uint64_t count
	= counts[block] - MIN (counts[block], less ? less[block] : 0);

      largest = MAX (largest, count);
      if (block == AFDO_ENTRY_BLOCK)
	entries = count;
    }
  return entries < thin && largest / LONG_RUN > MAX (entries, thin / LONG_RUN);
}

bool
afdo_context_match (struct afdo_unit *unit, const struct afdo_context *context,
		    const struct afdo_function *function,
		    struct afdo_match *match)
{
  struct afdo_function copy = *function;

  copy.match = (struct afdo_match){ 0 };
  if (function->match.method == AFDO_BY_BLOCK)
    match_graphs (unit, context, &copy);
  if (copy.match.method <= AFDO_NEVER_EXECUTED)
    match_trees (unit, context, &copy);
  *match = copy.match;
  if (match->method <= AFDO_NEVER_EXECUTED
      || runs_long_unseen (unit, &function->body, match->counts, NULL)
      || runs_long_unseen (unit, &function->body, function->match.counts,
			   match->counts))
    afdo_match_clear (match);
  return match->method > AFDO_NEVER_EXECUTED;
}

/* Return what is left of COUNT without the part that CALLS have of OTHER,
   which is the count of ENTRIES calls.  */

static uint64_t
count_left (uint64_t count, uint64_t other, uint64_t calls, uint64_t entries)
{
  uint64_t taken = afdo_count_scale (other, MIN (calls, entries), entries);

  return MAX (count - MIN (taken, count),
	      afdo_count_scale (count, 1, MIN_KEPT_SHARE));
}

static int
compare_targets (const void *left, const void *right)
{
  const struct afdo_call_target *a = left, *b = right;

  if (a->call != b->call)
    return AFDO_COMPARE (a->call, b->call);
  return AFDO_COMPARE (b->count, a->count) ?: strcmp (a->symbol, b->symbol);
}

void
afdo_context_subtract (const struct afdo_unit *unit,
		       struct afdo_function *function, struct afdo_match *copy,
		       uint64_t calls)
{
  struct afdo_match *match = &function->match;
  uint64_t entries = copy->counts[AFDO_ENTRY_BLOCK];
  afdo_observations left = { 0 };

  for (uint32_t slot = 0; slot < afdo_cfg_n_slots (&function->body.cfg);
       slot++)
    AFDO_VEC_PUSH (left, (struct afdo_observation){
			   slot,
			   count_left (match->counts[slot], copy->counts[slot],
				       calls, entries),
			   1, 1 });
  afdo_estimate (&function->body, &left, match->counts);
  afdo_unit_update_zeros (unit, function);
  AFDO_VEC_FREE (left);

  for (uint32_t i = 0; i < match->n_targets; i++)
    for (uint32_t j = 0; j < copy->n_targets; j++)
      if (match->targets[i].call == copy->targets[j].call
	  && afdo_same_function (match->targets[i].symbol,
				 copy->targets[j].symbol))
	match->targets[i].count = count_left (
	  match->targets[i].count, copy->targets[j].count, calls, entries);
  if (match->n_targets > 1)
    qsort (match->targets, match->n_targets, sizeof *match->targets,
	   compare_targets);
  afdo_verify_match (function);
  afdo_match_clear (copy);
}

void
afdo_context_decline (struct afdo_unit *unit,
		      const struct afdo_context *context,
		      const struct afdo_function *function)
{
  AFDO_VEC_FOR_EACH (tree, context->trees)
    if (tree->instance->context)
      AFDO_VEC_PUSH (unit->entries.items[function->number]->trees,
		     tree->instance);
}

void
afdo_context_free (struct afdo_context *context)
{
  AFDO_VEC_FREE (context->trees);
  free (context);
}
