/* Giving a function separate counts for the callers that it differs by.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A context gains from a copy of its function where a branch mostly goes
   another way than it does for the other callers, or an indirect call to
   another target.  To get that copy, GCC must inline every call of the chain.
   It inlines a call of the source in all copies of the caller or in none, so
   it is calls that are chosen.  Then every chain of chosen calls that was seen
   gets a share of the counts.  Which of them are worth their size is for
   lowering or the plugin to say.  */

#include "contexts/context_shares.h"

#include "binary/elf_image.h"
#include "contexts/context_flow.h"
#include "support/count_math.h"
#include "support/symbol_name.h"

/* A node of the tree that gains, and its gain for each byte of the functions
   along its chain.  */

struct candidate
{
  const struct context_node *node;
  uint64_t gain;
  double rank;
};

/* A chosen call, and the gains of the contexts that need it.  */

struct chosen_call
{
  const struct call_site *site;
  uint64_t gain;
};

/* The chosen calls that a function makes, and those that are made of it.  */

enum direction
{
  CALLS_FROM,
  CALLS_TO
};

typedef AFDO_VEC (struct chosen_call) call_vec;

/* Where a share comes from: its node and, unless it is the first of its
   function, the call that enters it and the share that makes the call.  */

struct origin
{
  uint32_t node;
  const struct chosen_call *call;
  uint32_t caller;
};

struct planner
{
  struct block_counts *counts;
  const struct context_tree *tree;
  uint64_t unit;

  AFDO_VEC (struct candidate) candidates;

  /* By function of COUNTS, and direction.  */
  call_vec (*chosen)[2];

  /* By share of COUNTS.  */
  AFDO_VEC (struct origin) origins;

  /* By node of TREE: the counts that its runs are added to, or NULL.  */
  struct counted_function **sums;
};

/* Return the calls from or to FUNCTION, by DIRECTION, that PLANNER has chosen.
   The function must have run.  */

static call_vec *
chosen_calls (const struct planner *planner,
	      const struct elf_function *function, enum direction direction)
{
  return &planner->chosen[counts_of_function (planner->counts, function)
			  - planner->counts->functions.items][direction];
}

/* Return true if a compiler could inline the farthest call of NODE and find
   its counts, which PLANNER has.  Those of a function that was split, or
   folded with others, are not its alone.  */

static bool
can_inline (const struct planner *planner, const struct context_node *node)
{
  const struct call_site *site = node->site;

  if (!site || node->guessed || site->indirect || site->count == 0
      || site->callee == site->caller || node->depth > MAX_SHARE_DEPTH)
    return false;

  const struct elf_function *callee = site->callee;
  const struct counted_function *counted
    = counts_of_function (planner->counts, callee);
  if (!counted || !*callee->name || afdo_is_split_part (callee->name)
      || callee->n_aliases != 0
      || callee->end - callee->start > MAX_COPIED_SIZE)
    return false;
  AFDO_VEC_FOR_EACH (call, counted->calls)
    if (afdo_is_split_part (call->callee->name))
      return false;
  return true;
}

/* Make node INDEX a candidate of PLANNER if its runs differ from those of the
   next shorter one.  */

static void
judge_node (struct planner *planner, uint32_t index)
{
  const struct context_node *nodes = planner->tree->nodes.items;
  uint64_t size = 0, gain = context_counts_gain (
		       planner->sums[index],
		       planner->sums[nodes[index].shorter], planner->unit);

  for (uint32_t i = index; nodes[i].depth > 0; i = nodes[i].shorter)
    size += nodes[i].site->callee->end - nodes[i].site->callee->start;
  if (gain != 0)
    AFDO_VEC_PUSH (
      planner->candidates,
      (struct candidate){ &nodes[index], gain, (double) gain / size });
}

/* Find the candidates among the nodes of PLANNER for one function, which begin
   at ROOT, and return their end.  Move *RUN past that function's runs.  */

static uint32_t
judge_function (struct planner *planner, uint32_t root, size_t *run)
{
  const struct context_tree *tree = planner->tree;
  const struct context_node *nodes = tree->nodes.items;
  const struct counted_function *function
    = counts_of_function (planner->counts, nodes[root].function);
  struct counted_function **sums = planner->sums;
  uint32_t end = root, n_judged = 0;

  do
    if (function && n_judged < MAX_JUDGED
	&& nodes[end].weight / planner->unit >= MIN_JUDGED_RANGES
	&& (end == root
	    || (sums[nodes[end].shorter]
		&& can_inline (planner, &nodes[end]))))
      {
	sums[end] = XNEW (struct counted_function);
	*sums[end] = context_counts_new (function);
	n_judged++;
      }
  while (++end < tree->nodes.length && nodes[end].depth > 0);

  for (; *run < tree->runs.length && tree->runs.items[*run].node < end; ++*run)
    for (uint32_t i = tree->runs.items[*run].node;
	 i != NO_CONTEXT && n_judged > 1; i = nodes[i].shorter)
      if (sums[i])
	context_counts_add (sums[i], &tree->runs.items[*run]);

  for (uint32_t i = end; i-- > root;)
    if (sums[i])
      {
	if (i != root)
	  judge_node (planner, i);
	counted_function_free (sums[i]);
	free (sums[i]);
	sums[i] = NULL;
      }
  return end;
}

/* Return the most calls in a row that PLANNER has chosen from or to FUNCTION,
   by DIRECTION, but no more than LIMIT.  */

static unsigned
longest_chain (const struct planner *planner,
	       const struct elf_function *function, enum direction direction,
	       unsigned limit)
{
  const call_vec *calls = chosen_calls (planner, function, direction);
  unsigned longest = 0;

  for (size_t i = 0; i < calls->length && longest < limit; i++)
    {
      const struct call_site *site = calls->items[i].site;
      unsigned rest = longest_chain (
	planner, direction == CALLS_FROM ? site->callee : site->caller,
	direction, limit - 1);
      longest = MAX (longest, rest + 1);
    }
  return longest;
}

/* Have PLANNER choose the calls along NODE, and credit them with GAIN.  Return
   false, with none chosen, if that makes a chain too long, as a cycle is.  */

static bool
choose_calls (struct planner *planner, const struct context_node *node,
	      uint64_t gain)
{
  const struct call_site *site = node->site;

  if (node->depth == 0)
    return true;

  call_vec *from = chosen_calls (planner, site->caller, CALLS_FROM);
  call_vec *to = chosen_calls (planner, site->callee, CALLS_TO);
  size_t index = 0;
  while (index < from->length && from->items[index].site != site)
    index++;

  bool is_new = index == from->length;
  if (is_new)
    {
      AFDO_VEC_PUSH (*from, (struct chosen_call){ site, 0 });
      AFDO_VEC_PUSH (*to, (struct chosen_call){ site, 0 });
    }
  if (longest_chain (planner, site->caller, CALLS_TO, MAX_SHARE_DEPTH)
	  + longest_chain (planner, site->callee, CALLS_FROM, MAX_SHARE_DEPTH)
	< MAX_SHARE_DEPTH
      && choose_calls (planner, &planner->tree->nodes.items[node->shorter],
		       gain))
    {
      afdo_count_add (&from->items[index].gain, gain);
      return true;
    }
  from->length -= is_new;
  to->length -= is_new;
  return false;
}

/* Order candidates by falling rank.  */

static int
compare_candidates (const void *left, const void *right)
{
  const struct candidate *a = left, *b = right;

  return AFDO_COMPARE (b->rank, a->rank) ?: AFDO_COMPARE (a->node, b->node);
}

/* Give PLANNER a share for CALL as share number CALLER makes it, if that was
   seen often enough.  */

static void
plan_share (struct planner *planner, const struct chosen_call *call,
	    uint32_t caller)
{
  const struct context_tree *tree = planner->tree;
  uint32_t node = context_tree_extend (
    tree, context_tree_root (tree, call->site->callee), call->site);

  for (const struct origin *above = &planner->origins.items[caller];
       above->call; above = &planner->origins.items[above->caller])
    node = context_tree_extend (tree, node, above->call->site);
  if (node != NO_CONTEXT
      && tree->nodes.items[node].weight / planner->unit >= MIN_SHARE_RANGES)
    AFDO_VEC_PUSH (planner->origins, (struct origin){ node, call, caller });
}

/* Make the shares of PLANNER, each after the one that calls it, and list them
   with their functions.  */

static void
make_shares (struct planner *planner)
{
  struct block_counts *counts = planner->counts;
  const struct context_node *nodes = planner->tree->nodes.items;

  for (size_t i = 0; i < counts->functions.length; i++)
    {
      uint32_t root
	= context_tree_root (planner->tree, counts->functions.items[i].symbol);
      if (root != NO_CONTEXT
	  && planner->chosen[i][CALLS_FROM].length
		 + planner->chosen[i][CALLS_TO].length
	       != 0)
	AFDO_VEC_PUSH (planner->origins, (struct origin){ .node = root });
    }

  size_t limit = planner->origins.length + MAX_CONTEXT_SHARES;
  for (uint32_t i = 0; i < planner->origins.length; i++)
    {
      const struct elf_function *function
	= nodes[planner->origins.items[i].node].function;
      const call_vec *calls = chosen_calls (planner, function, CALLS_FROM);

      AFDO_VEC_PUSH (counts->shares, context_counts_new (
				       counts_of_function (counts, function)));
      AFDO_VEC_FOR_EACH (call, *calls)
	if (planner->origins.length < limit)
	  plan_share (planner, call, i);
    }
  for (size_t i = counts->shares.length; i-- > 0;)
    {
      struct counted_function *share = &counts->shares.items[i];
      struct counted_function *whole
	= counts_of_function (counts, share->symbol);

      share->next_share = whole->next_share;
      whole->next_share = planner->sums[planner->origins.items[i].node]
	= share;
    }
}

/* Add RUN to the share of PLANNER that has most of its context, unless not
   even its nearest caller is sure.  */

static void
add_to_share (struct planner *planner, const struct tree_run *run)
{
  const struct context_node *nodes = planner->tree->nodes.items;
  uint32_t node = run->node;

  while (nodes[node].depth > 1 && !planner->sums[node])
    node = nodes[node].shorter;
  if (nodes[node].depth == 0 || nodes[node].guessed)
    return;

  struct counted_function *share
    = planner->sums[node] ?: planner->sums[nodes[node].shorter];
  if (share)
    context_counts_add (share, run);
}

/* Tie SHARE, one of SHARES, to the call that its ORIGIN names.  */

static void
link_share (struct counted_function *share, struct counted_function *shares,
	    const struct origin *origin)
{
  const struct call_site *site = origin->call->site;
  struct counted_function *caller = &shares[origin->caller];
  uint64_t name = htab_hash_string (site->caller->name);

  share->context = afdo_count_hash (name << 32 | caller->context,
				    site->address - site->caller->start)
		   | 1;
  AFDO_VEC_FOR_EACH (call, caller->calls)
    if (call->address == site->address)
      {
	call->share = share;
	share->gain
	  = origin->call->gain * ((double) call->count / site->count);
      }
}

void
context_shares_make (struct block_counts *counts,
		     const struct context_tree *tree)
{
  struct planner planner = {
    .counts = counts,
    .tree = tree,
    .unit = MAX (counts->sample_weight, 1),
    .chosen = xcalloc (counts->functions.length, sizeof *planner.chosen),
    .sums = XCNEWVEC (struct counted_function *, tree->nodes.length),
  };
  double taken = 0;

  for (size_t root = 0, run = 0; root < tree->nodes.length;)
    {
      taken += tree->nodes.items[root].weight;
      root = judge_function (&planner, root, &run);
    }
  AFDO_VEC_SORT (planner.candidates, compare_candidates);
  AFDO_VEC_FOR_EACH (candidate, planner.candidates)
    if (candidate->rank >= taken * MIN_GAIN)
      choose_calls (&planner, candidate->node, candidate->gain);

  make_shares (&planner);
  AFDO_VEC_FOR_EACH (run, tree->runs)
    add_to_share (&planner, run);
  AFDO_VEC_FOR_EACH (function, counts->functions)
    context_counts_divide (function, planner.unit);
  for (size_t i = 0; i < counts->shares.length; i++)
    if (planner.origins.items[i].call)
      link_share (&counts->shares.items[i], counts->shares.items,
		  &planner.origins.items[i]);
  block_counts_verify (counts);

  for (size_t i = 0; i < counts->functions.length; i++)
    {
      AFDO_VEC_FREE (planner.chosen[i][CALLS_FROM]);
      AFDO_VEC_FREE (planner.chosen[i][CALLS_TO]);
    }
  free (planner.chosen);
  free (planner.sums);
  AFDO_VEC_FREE (planner.candidates);
  AFDO_VEC_FREE (planner.origins);
}
