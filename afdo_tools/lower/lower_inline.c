/* Deciding which calls the consumer is to inline.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A hot body under a call site makes GCC inline the call, whatever its size,
   before it annotates anything.  It inlines into a callee before it inlines
   the callee, so what holds for a call in one copy of its caller holds in all.
   The plan is therefore made for the calls of the source, not for their
   copies.  It repeats the inlining that was sampled, where the consumer can,
   and adds the calls that save most for their size, within a budget.  */

#include "lower/lower_plan.h"

#include "profile/sorted_array.h"
#include "support/symbol_name.h"

/* Sizes and numbers of copies go no higher than this.  */
#define MAX_MEASURE UINT32_MAX

/* Order the sites of one caller.  Functions are in the order of their names.
 */

static inline int
compare_sites (const void *left, const void *right)
{
  const struct site *a = left, *b = right;

  return (AFDO_COMPARE (afdo_position_key (a->position),
			afdo_position_key (b->position))
	    ?: AFDO_COMPARE (a->callee, b->callee));
}

const struct site *
lower_find_site (struct source_function *caller, struct afdo_position position,
		 struct source_function *callee)
{
  struct site key = { .callee = callee, .position = position };
  size_t index;

  if (!sorted_find (caller->sites.items, caller->sites.length, sizeof key,
		    &key, compare_sites, &index))
    abort ();
  return &caller->sites.items[index];
}

/* Return the site of LOWERING where CALLER calls CALLEE at POSITION, making it
   if need be.  */

static struct site *
site_for (const struct lowering *lowering, struct source_function *caller,
	  struct afdo_position position, const struct afdo_symbol *callee)
{
  struct site key
    = { caller, lower_node (lowering, callee), .position = position };
  return SORTED_SLOT (caller->sites, key, compare_sites);
}

/* Add the calls in the tree INSTANCE to the sites of LOWERING.  */

static void
collect_sites (struct lowering *lowering, const struct afdo_instance *instance)
{
  struct source_function *node = lower_node (lowering, instance->symbol);
  uint64_t size = instance->size;

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      afdo_count_add (&node->total, entry->count);
      if (entry->count / 2 > instance->head
	  && entry->count >= lowering->hot_count)
	size = (uint64_t) instance->size * lowering->rules->loop_growth;
    }
  node->size = MIN (MAX (node->size, size), MAX_MEASURE);
  node->unit = MAX (node->unit, instance->unit);
  node->naming |= instance->naming;

  AFDO_VEC_FOR_EACH (call, instance->calls)
    {
      struct site *site
	= site_for (lowering, node, call->position, call->callee);
      afdo_count_add (&site->called, call->count);
    }
  AFDO_VEC_FOR_EACH (call, instance->callsites)
    {
      struct site *site
	= site_for (lowering, node, call->position, call->callee->symbol);
      if (call->callee->context)
	{
	  afdo_count_add (&site->called, call->callee->head);
	  afdo_count_add (&site->set_apart, call->callee->head);
	}
      else
	{
	  afdo_count_add (&site->inlined, call->callee->head);
	  site->was_inlined = true;
	}
      collect_sites (lowering, call->callee);
    }
}

/* Make the functions of LOWERING, and their sites.  */

static void
build_call_graph (struct lowering *lowering)
{
  lowering->n_nodes = lowering->gathered->symbols.length;
  lowering->nodes = XCNEWVEC (struct source_function, lowering->n_nodes + 1);
  AFDO_VEC_FOR_EACH (symbol, lowering->gathered->symbols)
    lower_node (lowering, *symbol)->symbol = *symbol;
  AFDO_VEC_FOR_EACH (function, lowering->gathered->functions)
    collect_sites (lowering, *function);
  for (size_t i = 0; i < lowering->n_nodes; i++)
    {
      struct source_function *node = &lowering->nodes[i];
      node->stays_out
	= (!lowering->rules->unified_structors && node->total != 0
	   && afdo_structor_digit (node->symbol->name) != 0);
    }
}

static int
compare_foldings (const void *left, const void *right)
{
  const struct folding *a = left, *b = right;
  return (a->folded != b->folded
	    ? AFDO_COMPARE (a->folded->id, b->folded->id)
	    : AFDO_COMPARE (a->original->id, b->original->id));
}

/* Link the functions of LOWERING that never ran to those that ran for
   them.  */

static void
link_foldings (struct lowering *lowering)
{
  const struct source_function *last = NULL;

  AFDO_VEC_SORT (lowering->foldings, compare_foldings);
  AFDO_VEC_FOR_EACH (folding, lowering->foldings)
    {
      struct source_function *folded = lower_node (lowering, folding->folded);
      struct source_function *original
	= lower_node (lowering, folding->original);
      unsigned n = 0;

      for (struct source_function *other = original->first_folded; other;
	   other = other->next_folded)
	n++;
      if (folded == last || folded->total != 0 || original->total == 0
	  || n == MAX_FOLDED)
	continue;
      folded->next_folded = original->first_folded;
      original->first_folded = folded;
      last = folded;
    }
}

/* One walk of the calls that are to be inlined.  */

struct walk
{
  uint64_t number;

  /* A function that must not be met, or NULL.  */
  const struct source_function *forbidden;

  /* True if it was, or if the walk went too deep.  */
  bool failed;
};

/* Return the bytes of NODE with all that is to be inlined into it.  It is
   DEPTH calls below the start of WALK.  */

static uint64_t
expanded_size (struct source_function *node, struct walk *walk, unsigned depth)
{
  walk->failed |= node == walk->forbidden || depth > MAX_CHAIN;
  if (node->walk == walk->number || walk->failed)
    return node->found;

  uint64_t size = node->size;
  AFDO_VEC_FOR_EACH (site, node->sites)
    if (site->inline_it)
      size += expanded_size (site->callee, walk, depth + 1);
  node->walk = walk->number;
  return node->found = MIN (size, MAX_MEASURE);
}

/* Likewise for the number of copies that there will be of NODE.  */

static uint64_t
count_copies (struct source_function *node, struct walk *walk, unsigned depth)
{
  walk->failed |= depth > MAX_CHAIN;
  if (node->walk == walk->number || walk->failed)
    return node->found;

  uint64_t copies = node->symbol->function != NULL;
  for (struct site *site = node->first_inlined; site;
       site = site->next_inlined)
    copies += count_copies (site->caller, walk, depth + 1);
  node->walk = walk->number;
  return node->found = MIN (MAX (copies, 1), MAX_MEASURE);
}

struct planner
{
  struct lowering *lowering;
  uint64_t n_walks;
};

/* Return the bytes that SITE would have once inlined, or 0 if that would
   recurse.  */

static uint64_t
inlined_size (struct planner *planner, const struct site *site)
{
  struct walk walk = { ++planner->n_walks, site->caller, false };
  uint64_t size = expanded_size (site->callee, &walk, 0);
  return walk.failed ? 0 : MAX (size, 1);
}

static void
inline_site (struct site *site)
{
  assert (!site->inline_it && site->caller != site->callee);
  site->inline_it = true;
  site->next_inlined = site->callee->first_inlined;
  site->callee->first_inlined = site;
  afdo_count_add (&site->callee->calls_inlined,
		  site->called - site->set_apart);
}

/* Return true if the body of SITE's callee is known to be in another unit.
   Even with LTO, it is then inlined only after annotation.  */

static bool
crosses_units (const struct site *site)
{
  return (site->caller->unit && site->callee->unit
	  && site->caller->unit != site->callee->unit);
}

/* Plan to repeat the inlining that was sampled.  */

static void
plan_replay (struct planner *planner)
{
  for (size_t i = 0; i < planner->lowering->n_nodes; i++)
    AFDO_VEC_FOR_EACH (site, planner->lowering->nodes[i].sites)
      if (site->was_inlined && site->inlined >= site->called
	  && !crosses_units (site) && !site->callee->stays_out)
	{
	  uint64_t size = inlined_size (planner, site);
	  if (size != 0 && (site->called == 0 || size <= MAX_SPREAD_SIZE))
	    inline_site (site);
	}
}

/* Return true if the consumer can be told to inline SITE.  */

static bool
can_hint (const struct site *site)
{
  const struct source_function *callee = site->callee;

  return (!site->inline_it && site->called != 0 && callee->total != 0
	  && !callee->stays_out && callee->size != 0
	  && callee->size <= MAX_HINTED_SIZE
	  && (callee->unit == 0 || callee->unit == site->caller->unit));
}

/* Return the bytes that inlining SITE would add, or 0 if it must not be.  */

static uint64_t
hint_cost (struct planner *planner, const struct site *site)
{
  uint64_t size = inlined_size (planner, site);
  if (size == 0 || size > MAX_HINTED_SIZE)
    return 0;

  struct walk walk = { ++planner->n_walks, NULL, false };
  uint64_t copies = count_copies (site->caller, &walk, 0);
  return walk.failed ? 0 : copies * (MAX (size, 2 * CALL_BYTES) - CALL_BYTES);
}

/* Return the most calls that inlining SITE could save for each byte.  */

static double
best_saving (const struct site *site)
{
  return ((double) site->called
	  / (MAX (site->callee->size, 2 * CALL_BYTES) - CALL_BYTES));
}

/* Return the bytes of the tree INSTANCE.  */

static uint64_t
tree_size (const struct afdo_instance *instance)
{
  uint64_t size = instance->size;

  AFDO_VEC_FOR_EACH (site, instance->callsites)
    size += tree_size (site->callee);
  return size;
}

/* Plan to inline more calls, those that save most for their size first.  */

static void
plan_hints (struct planner *planner)
{
  const struct lowering *lowering = planner->lowering;
  AFDO_VEC (struct site *) candidates = { 0 };
  uint64_t budget = 0;
  double n_calls = 0, bar = 0;

  AFDO_VEC_FOR_EACH (function, lowering->gathered->functions)
    {
      struct source_function *node
	= lower_node (lowering, (*function)->symbol);
      budget += (tree_size (*function)
		 * (node->total == 0 ? lowering->rules->never_executed_budget
				     : lowering->rules->executed_budget));
    }
  budget /= 100;
  for (size_t i = 0; i < lowering->n_nodes; i++)
    AFDO_VEC_FOR_EACH (site, lowering->nodes[i].sites)
      {
	n_calls += site->called;
	if (can_hint (site))
	  {
	    bar = MAX (bar, best_saving (site));
	    AFDO_VEC_PUSH (candidates, site);
	  }
      }

  /* Each choice changes the cost of others, so lower the bar in steps.  */
  for (; bar > 0 && bar >= n_calls * MIN_SAVING / 1e6; bar *= BAR_STEP)
    AFDO_VEC_FOR_EACH (each, candidates)
      if (!(*each)->inline_it && best_saving (*each) >= bar)
	{
	  struct site *site = *each;
	  uint64_t cost = hint_cost (planner, site);
	  if (cost != 0 && cost <= budget
	      && (double) site->called / cost >= bar)
	    {
	      budget -= cost;
	      inline_site (site);
	    }
	}
  AFDO_VEC_FREE (candidates);
}

void
lower_plan_inlining (struct lowering *lowering)
{
  struct planner planner = { lowering, 0 };

  build_call_graph (lowering);
  link_foldings (lowering);
  plan_replay (&planner);
  plan_hints (&planner);
}
