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

#include "support/count_table.h"
#include "support/sorted_search.h"
#include "support/symbol_name.h"

/* Sizes and numbers of copies go no higher than this.  */
#define MAX_MEASURE UINT32_MAX

/* Return the site of LOWERING where CALLER calls CALLEE at POSITION, making it
   if need be.  NUMBERS has one more than the index of each.  */

static struct site *
site_for (struct lowering *lowering, struct afdo_count_table *numbers,
	  const struct afdo_symbol *caller, struct afdo_position position,
	  const struct afdo_symbol *callee)
{
  uint64_t ends = (uint64_t) caller->id << 32 | callee->id;
  uint64_t place = afdo_position_key (position);
  uint64_t number = afdo_count_table_get (numbers, ends, place);

  if (number == 0)
    {
      struct site site = { .caller = lower_node (lowering, caller),
			   .callee = lower_node (lowering, callee),
			   .position = position };
      AFDO_VEC_PUSH (lowering->sites, site);
      number = lowering->sites.length;
      afdo_count_table_add (numbers, ends, place, number, 0);
    }
  return &lowering->sites.items[number - 1];
}

/* Add the calls in the tree INSTANCE to the sites of LOWERING.  */

static void
collect_sites (struct lowering *lowering, struct afdo_count_table *numbers,
	       const struct afdo_instance *instance)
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
      struct site *site = site_for (lowering, numbers, instance->symbol,
				    call->position, call->callee);
      afdo_count_add (&site->called, call->count);
    }
  AFDO_VEC_FOR_EACH (call, instance->callsites)
    {
      struct site *site = site_for (lowering, numbers, instance->symbol,
				    call->position, call->callee->symbol);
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
      collect_sites (lowering, numbers, call->callee);
    }
}

/* Order sites.  Functions are in the order of their names.  */

static int
compare_sites (const void *left, const void *right)
{
  const struct site *a = left, *b = right;

  if (a->caller != b->caller)
    return AFDO_COMPARE (a->caller, b->caller);
  if (!afdo_position_equal (a->position, b->position))
    return AFDO_COMPARE (afdo_position_key (a->position),
			 afdo_position_key (b->position));
  return AFDO_COMPARE (a->callee, b->callee);
}

/* Return true if site INDEX of the caller of the site KEY comes before KEY. */

static bool
is_site_before (size_t index, const void *key)
{
  const struct site *site = key;
  return compare_sites (&site->caller->sites[index], site) < 0;
}

const struct site *
lower_find_site (struct source_function *caller, struct afdo_position position,
		 struct source_function *callee)
{
  struct site key
    = { .caller = caller, .callee = callee, .position = position };
  size_t index = partition_point (caller->n_sites, is_site_before, &key);

  assert (index < caller->n_sites
	  && compare_sites (&caller->sites[index], &key) == 0);
  return &caller->sites[index];
}

/* Make the functions of LOWERING, and their sites.  */

static void
build_call_graph (struct lowering *lowering)
{
  struct afdo_count_table numbers = { 0 };

  lowering->n_nodes = lowering->gathered->symbols.length;
  lowering->nodes = XCNEWVEC (struct source_function, lowering->n_nodes + 1);
  AFDO_VEC_FOR_EACH (symbol, lowering->gathered->symbols)
    lower_node (lowering, *symbol)->symbol = *symbol;
  AFDO_VEC_FOR_EACH (function, lowering->gathered->functions)
    collect_sites (lowering, &numbers, *function);
  afdo_count_table_free (&numbers);
  for (size_t i = 0; i < lowering->n_nodes; i++)
    {
      struct source_function *node = &lowering->nodes[i];
      node->stays_out
	= (!lowering->rules->unified_structors && node->total != 0
	   && afdo_structor_digit (node->symbol->name) != 0);
    }
  AFDO_VEC_SORT (lowering->sites, compare_sites);
  AFDO_VEC_FOR_EACH (site, lowering->sites)
    if (site->caller->n_sites++ == 0)
      site->caller->sites = site;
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
  for (size_t i = 0; i < node->n_sites; i++)
    if (node->sites[i].inline_it)
      size += expanded_size (node->sites[i].callee, walk, depth + 1);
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
  AFDO_VEC_FOR_EACH (site, planner->lowering->sites)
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
  AFDO_VEC_FOR_EACH (site, lowering->sites)
    {
      n_calls += site->called;
      if (can_hint (site))
	bar = MAX (bar, best_saving (site));
    }

  /* Each choice changes the cost of others, so lower the bar in steps.  */
  for (; bar > 0 && bar >= n_calls * MIN_SAVING / 1e6; bar *= BAR_STEP)
    AFDO_VEC_FOR_EACH (site, lowering->sites)
      if (can_hint (site) && best_saving (site) >= bar)
	{
	  uint64_t cost = hint_cost (planner, site);
	  if (cost != 0 && cost <= budget
	      && (double) site->called / cost >= bar)
	    {
	      budget -= cost;
	      inline_site (site);
	    }
	}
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
