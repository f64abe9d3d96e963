/* Giving a function separate counts for the callers that it differs by.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A context gains from a copy of its function where a branch mostly goes
   another way than it does for the other callers, or an indirect call to
   another target.  To get that copy, GCC must inline every call of the chain.
   It inlines a call of the source in all copies of the caller or in none, so
   it is calls that are chosen, those that gain most for their size first.
   Then every chain of chosen calls that was seen gets a share of the counts.
 */

#include "contexts/context_shares.h"

#include "binary/elf_image.h"
#include "contexts/context_flow.h"
#include "support/symbol_name.h"
#include "support/count_math.h"

/* The most bytes that a function may have to be copied.  */
#define MAX_COPIED_SIZE 4096

/* The chosen callees may have this percentage of the bytes of the functions
   that ran, and one may be chosen in any case.  */
#define BUDGET_PERCENT 10

/* A context must save this many millionths of all taken branches for each byte
   that it adds.  */
#define MIN_GAIN 0.1

/* The fewest ranges of a context that is judged, and of one with a share.  */
#define MIN_JUDGED_RANGES 64
#define MIN_SHARE_RANGES 8

/* The most contexts that are judged for one function, and the most shares that
   contexts get in all.  */
#define MAX_JUDGED 4096
#define MAX_CONTEXT_SHARES 16384

struct candidate
{
  uint32_t node;
  uint64_t gain;

  /* The gain for each byte of the functions along its chain.  */
  double rank;
};

struct chosen_call
{
  const struct call_site *site;

  /* The gains of the contexts that need it.  */
  uint64_t gain;
};

/* What is planned for one function that ran.  */

struct function_plan
{
  /* The runs of the tree that are in it.  */
  size_t first_run;
  size_t end_run;

  /* The chosen calls that it makes, and the functions that make one of it.  */
  AFDO_VEC (struct chosen_call) calls;
  AFDO_VEC (struct function_plan *) callers;

  /* The indices of its shares.  The first is for all other callers.  */
  AFDO_VEC (uint32_t) shares;
};

/* Where a share comes from.  */

struct share_plan
{
  uint32_t node;

  /* The call that enters it, or NULL for a function's first share, and the
     share that makes the call.  */
  const struct chosen_call *call;
  uint32_t caller;
};

struct planner
{
  struct block_counts *counts;
  const struct context_tree *tree;
  uint64_t unit;

  /* By index in COUNTS.  */
  struct function_plan *functions;

  AFDO_VEC (struct candidate) candidates;
  AFDO_VEC (struct share_plan) shares;

  /* For each node of the tree, where its runs go among the weights that are
     being added up for its function.  */
  uint32_t *places;
};

static uint64_t
size_of (const struct elf_function *function)
{
  return function->end - function->start;
}

/* Return the plan for FUNCTION, or NULL if that never ran.  */

static struct function_plan *
plan_of (const struct planner *planner, const struct elf_function *function)
{
  const struct counted_function *counted
    = counts_of_function (planner->counts, function);

  return counted
	   ? &planner->functions[counted - planner->counts->functions.items]
	   : NULL;
}

/* Return true if a compiler could inline FUNCTION and find its counts.  Those
   of a function that was split, or folded with others, are not its alone.  */

static bool
can_copy (const struct counted_function *function)
{
  const struct elf_function *symbol = function->symbol;

  AFDO_VEC_FOR_EACH (call, function->calls)
    if (afdo_is_split_part (call->callee->name))
      return false;
  return (*symbol->name && !afdo_is_split_part (symbol->name)
	  && symbol->n_aliases == 0 && size_of (symbol) <= MAX_COPIED_SIZE);
}

/* Return true if the farthest call of NODE could be inlined.  */

static bool
can_inline (const struct planner *planner, const struct context_node *node)
{
  const struct call_site *site = node->site;

  return (site && !node->guessed && !site->indirect && site->count != 0
	  && site->callee != site->caller && node->depth <= MAX_SHARE_DEPTH
	  && plan_of (planner, site->callee)
	  && can_copy (counts_of_function (planner->counts, site->callee)));
}

/* Return the bytes of the functions that are called along NODE.  */

static uint64_t
chain_size (const struct context_tree *tree, uint32_t node)
{
  uint64_t size = 0;

  for (const struct context_node *at = &tree->nodes.items[node]; at->depth > 0;
       at = &tree->nodes.items[at->shorter])
    size += size_of (at->site->callee);
  return size;
}

/* Find what the contexts of FUNCTION, the nodes from ROOT up to END, gain.  */

static void
judge_function (struct planner *planner,
		const struct counted_function *function, uint32_t root,
		uint32_t end)
{
  const struct context_tree *tree = planner->tree;
  const struct function_plan *plan = plan_of (planner, function->symbol);
  AFDO_VEC (uint32_t) judged = { 0 };
  uint32_t *places = planner->places;

  places[root] = 0;
  AFDO_VEC_PUSH (judged, root);
  for (uint32_t i = root + 1; i < end; i++)
    {
      const struct context_node *node = &tree->nodes.items[i];

      places[i] = places[node->shorter];
      if (judged.items[places[i]] == node->shorter
	  && judged.length < MAX_JUDGED
	  && node->weight / planner->unit >= MIN_JUDGED_RANGES
	  && can_inline (planner, node))
	{
	  places[i] = judged.length;
	  AFDO_VEC_PUSH (judged, i);
	}
    }

  struct context_weights *weights
    = XNEWVEC (struct context_weights, judged.length);
  for (size_t i = 0; i < judged.length; i++)
    context_weights_start (&weights[i], function);
  for (size_t i = plan->first_run; i < plan->end_run; i++)
    context_weights_add (&weights[places[tree->runs.items[i].node]],
			 &tree->runs.items[i]);
  for (size_t i = judged.length; i-- > 1;)
    context_weights_merge (
      &weights[places[tree->nodes.items[judged.items[i]].shorter]],
      &weights[i]);

  for (size_t i = 1; i < judged.length; i++)
    {
      uint32_t node = judged.items[i];
      uint64_t gain = context_weights_gain (
	&weights[i], &weights[places[tree->nodes.items[node].shorter]],
	planner->unit);

      if (gain != 0)
	AFDO_VEC_PUSH (
	  planner->candidates,
	  (struct candidate){ node, gain,
			      (double) gain / chain_size (tree, node) });
    }
  for (size_t i = 0; i < judged.length; i++)
    free (weights[i].slots);
  free (weights);
  AFDO_VEC_FREE (judged);
}

/* Find the runs of each function of PLANNER, and its candidates.  */

static void
judge_functions (struct planner *planner)
{
  const struct context_tree *tree = planner->tree;
  size_t run = 0;

  for (uint32_t root = 0, end; root < tree->nodes.length; root = end)
    {
      const struct elf_function *function = tree->nodes.items[root].function;
      size_t first_run = run;

      for (end = root + 1;
	   end < tree->nodes.length && tree->nodes.items[end].depth > 0;)
	end++;
      while (run < tree->runs.length && tree->runs.items[run].node < end)
	run++;

      struct function_plan *plan = plan_of (planner, function);
      if (!plan)
	continue;
      plan->first_run = first_run;
      plan->end_run = run;

      const struct counted_function *counted
	= counts_of_function (planner->counts, function);
      if (can_copy (counted))
	judge_function (planner, counted, root, end);
    }
}

/* Return the entry for SITE among the chosen calls of PLANNER, or NULL.  */

static struct chosen_call *
find_chosen (const struct planner *planner, const struct call_site *site)
{
  const struct function_plan *plan = plan_of (planner, site->caller);

  AFDO_VEC_FOR_EACH (call, plan->calls)
    if (call->site == site)
      return call;
  return NULL;
}

/* Return the most chosen calls in a row that start in PLAN, or more than LIMIT
   if that is passed.  */

static unsigned
depth_below (const struct planner *planner, const struct function_plan *plan,
	     unsigned limit)
{
  unsigned depth = 0;

  AFDO_VEC_FOR_EACH (call, plan->calls)
    {
      unsigned below
	= limit == 0
	    ? 0
	    : depth_below (planner, plan_of (planner, call->site->callee),
			   limit - 1);
      depth = MAX (depth, below + 1);
    }
  return depth;
}

/* Likewise for those that end there.  */

static unsigned
depth_above (const struct function_plan *plan, unsigned limit)
{
  unsigned depth = 0;

  AFDO_VEC_FOR_EACH (caller, plan->callers)
    {
      unsigned above = limit == 0 ? 0 : depth_above (*caller, limit - 1);
      depth = MAX (depth, above + 1);
    }
  return depth;
}

/* Take back the choice of SITE, which was the latest.  */

static void
reject_call (struct planner *planner, const struct call_site *site)
{
  plan_of (planner, site->caller)->calls.length--;
  plan_of (planner, site->callee)->callers.length--;
}

/* Choose SITE.  Return false if that makes a chain of chosen calls too long,
   as one that closes a cycle is.  */

static bool
choose_call (struct planner *planner, const struct call_site *site)
{
  struct function_plan *caller = plan_of (planner, site->caller);
  struct function_plan *callee = plan_of (planner, site->callee);

  AFDO_VEC_PUSH (caller->calls, (struct chosen_call){ site, 0 });
  AFDO_VEC_PUSH (callee->callers, caller);
  return (depth_above (caller, MAX_SHARE_DEPTH) + 1
	    + depth_below (planner, callee, MAX_SHARE_DEPTH)
	  <= MAX_SHARE_DEPTH);
}

/* Choose the calls of CANDIDATE if those that are new fit in *BUDGET, and take
   their bytes from that.  */

static void
try_candidate (struct planner *planner, const struct candidate *candidate,
	       uint64_t *budget)
{
  const struct context_node *nodes = planner->tree->nodes.items;
  const struct call_site *added[MAX_SHARE_DEPTH];
  unsigned n_added = 0;
  uint64_t cost = 0;
  bool fits = true;

  for (const struct context_node *node = &nodes[candidate->node];
       node->depth > 0 && fits; node = &nodes[node->shorter])
    if (!find_chosen (planner, node->site))
      {
	added[n_added++] = node->site;
	cost += size_of (node->site->callee);
	fits = choose_call (planner, node->site) && cost <= *budget;
      }
  if (!fits)
    {
      while (n_added > 0)
	reject_call (planner, added[--n_added]);
      return;
    }

  *budget -= cost;
  for (const struct context_node *node = &nodes[candidate->node];
       node->depth > 0; node = &nodes[node->shorter])
    {
      struct chosen_call *call = find_chosen (planner, node->site);
      afdo_count_add (&call->gain, candidate->gain);
    }
}

static int
compare_candidates (const void *left, const void *right)
{
  const struct candidate *a = left, *b = right;

  return (a->rank != b->rank ? AFDO_COMPARE (b->rank, a->rank)
			     : AFDO_COMPARE (a->node, b->node));
}

static void
choose_calls (struct planner *planner)
{
  uint64_t budget = 0;
  double taken = 0;

  AFDO_VEC_FOR_EACH (function, planner->counts->functions)
    budget += size_of (function->symbol);
  budget = MAX (budget * BUDGET_PERCENT / 100, MAX_COPIED_SIZE);
  AFDO_VEC_FOR_EACH (node, planner->tree->nodes)
    if (node->depth == 0)
      taken += node->weight;

  AFDO_VEC_SORT (planner->candidates, compare_candidates);
  AFDO_VEC_FOR_EACH (candidate, planner->candidates)
    if (candidate->rank >= taken * MIN_GAIN / 1e6)
      try_candidate (planner, candidate, &budget);
}

/* Add SHARE, which is of the function of PLAN, to PLANNER.  */

static void
add_share (struct planner *planner, struct function_plan *plan,
	   struct share_plan share)
{
  AFDO_VEC_PUSH (plan->shares, planner->shares.length);
  AFDO_VEC_PUSH (planner->shares, share);
}

/* Plan a share for CALL as share number CALLER makes it, if it was seen to. */

static void
plan_share (struct planner *planner, const struct chosen_call *call,
	    uint32_t caller)
{
  const struct context_tree *tree = planner->tree;
  const struct elf_function *callee = call->site->callee;
  uint32_t node
    = context_tree_extend (tree, context_tree_root (tree, callee), call->site);

  for (const struct share_plan *above = &planner->shares.items[caller];
       above->call; above = &planner->shares.items[above->caller])
    node = context_tree_extend (tree, node, above->call->site);
  if (node != NO_CONTEXT
      && tree->nodes.items[node].weight / planner->unit >= MIN_SHARE_RANGES)
    add_share (planner, plan_of (planner, callee),
	       (struct share_plan){ node, call, caller });
}

/* Plan the shares of PLANNER, each after the one that calls it.  */

static void
plan_shares (struct planner *planner)
{
  const struct context_tree *tree = planner->tree;

  for (size_t i = 0; i < planner->counts->functions.length; i++)
    {
      struct function_plan *plan = &planner->functions[i];
      uint32_t root
	= context_tree_root (tree, planner->counts->functions.items[i].symbol);

      if (root != NO_CONTEXT && (plan->calls.length || plan->callers.length))
	add_share (planner, plan, (struct share_plan){ .node = root });
    }

  size_t limit = planner->shares.length + MAX_CONTEXT_SHARES;
  for (uint32_t i = 0; i < planner->shares.length; i++)
    {
      const struct context_node *node
	= &tree->nodes.items[planner->shares.items[i].node];

      AFDO_VEC_FOR_EACH (call, plan_of (planner, node->function)->calls)
	if (planner->shares.length < limit)
	  plan_share (planner, call, i);
    }
}

/* Return the place among the shares of their function where the runs of NODE
   go, or NO_CONTEXT if not even their nearest caller is sure.  */

static uint32_t
place_of_runs (const struct planner *planner, uint32_t node)
{
  const struct context_node *nodes = planner->tree->nodes.items;

  while (nodes[node].depth > 1 && planner->places[node] == 0)
    node = nodes[node].shorter;
  return (nodes[node].depth == 0 || nodes[node].guessed
	    ? NO_CONTEXT
	    : planner->places[node]);
}

/* Divide the counts of FUNCTION among the shares of its PLAN.  */

static void
divide_function (struct planner *planner, struct counted_function *function,
		 const struct function_plan *plan)
{
  size_t n = plan->shares.length;
  struct counted_function **shares = XNEWVEC (struct counted_function *, n);
  struct context_weights *weights = XNEWVEC (struct context_weights, n);
  struct counted_function *last = function;

  for (size_t i = 0; i < n; i++)
    {
      shares[i] = &planner->counts->shares.items[plan->shares.items[i]];
      last->next_share = shares[i];
      last = shares[i];
      planner->places[planner->shares.items[plan->shares.items[i]].node] = i;
      context_weights_start (&weights[i], function);
    }
  for (size_t i = plan->first_run; i < plan->end_run && n > 1; i++)
    {
      const struct tree_run *run = &planner->tree->runs.items[i];
      uint32_t place = place_of_runs (planner, run->node);

      if (place != NO_CONTEXT)
	context_weights_add (&weights[place], run);
    }
  context_weights_divide (shares, weights, n, planner->unit);

  for (size_t i = 0; i < n; i++)
    free (weights[i].slots);
  free (weights);
  free (shares);
}

/* Tie share number INDEX of PLANNER to the call that enters it.  */

static void
link_share (struct planner *planner, size_t index)
{
  const struct share_plan *plan = &planner->shares.items[index];
  const struct call_site *site = plan->call->site;
  struct counted_function *share = &planner->counts->shares.items[index];
  struct counted_function *caller
    = &planner->counts->shares.items[plan->caller];
  uint64_t name = htab_hash_string (site->caller->name);

  share->context = afdo_count_hash (name << 32 | caller->context,
				    site->address - site->caller->start)
		   | 1;
  AFDO_VEC_FOR_EACH (call, caller->calls)
    if (call->address == site->address)
      {
	call->share = share;
	share->gain = plan->call->gain * ((double) call->count / site->count);
      }
}

void
context_shares_make (struct block_counts *counts,
		     const struct context_tree *tree)
{
  size_t n_functions = counts->functions.length;
  struct planner planner
    = { .counts = counts,
	.tree = tree,
	.unit = MAX (counts->sample_weight, 1),
	.functions = XCNEWVEC (struct function_plan, n_functions + 1),
	.places = XNEWVEC (uint32_t, tree->nodes.length + 1) };

  judge_functions (&planner);
  choose_calls (&planner);
  plan_shares (&planner);

  memset (planner.places, 0, tree->nodes.length * sizeof *planner.places);
  for (size_t i = 0; i < planner.shares.length; i++)
    AFDO_VEC_PUSH (counts->shares, (struct counted_function){ 0 });
  for (size_t i = 0; i < n_functions; i++)
    if (planner.functions[i].shares.length > 0)
      divide_function (&planner, &counts->functions.items[i],
		       &planner.functions[i]);
  for (size_t i = 0; i < planner.shares.length; i++)
    if (planner.shares.items[i].call)
      link_share (&planner, i);

  for (size_t i = 0; i < n_functions; i++)
    {
      AFDO_VEC_FREE (planner.functions[i].calls);
      AFDO_VEC_FREE (planner.functions[i].callers);
      AFDO_VEC_FREE (planner.functions[i].shares);
    }
  free (planner.functions);
  free (planner.places);
  AFDO_VEC_FREE (planner.candidates);
  AFDO_VEC_FREE (planner.shares);
}
