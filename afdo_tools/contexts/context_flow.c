/* The flow through a function in some of its calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The counts of the whole function come from all samples, with or without a
   call chain, and stay as they are.  Contexts only divide them.  Each share
   gets the flow that best explains its own runs, and then the count of each
   edge is split in proportion to those flows.  So the shares add up exactly,
   and runs whose caller is unknown go where the known ones went.  */

#include "contexts/context_flow.h"

#include "binary/elf_image.h"
#include "flow/flow_network.h"
#include "support/sorted_search.h"
#include "support/count_math.h"

#include <math.h>

/* By how many standard deviations a context must prefer an edge.  */
#define SIGNIFICANCE 3

/* The cost of flow that enters or leaves where no run can show it.  */
#define UNSEEN_EXPOSURE 1e-3

/* A flow of fewer samples than this is what the solver leaves of none.  */
#define NO_FLOW 1e-2

static size_t
edge_slot (const struct counted_function *function, size_t edge)
{
  return function->blocks.length + edge;
}

static size_t
call_slot (const struct counted_function *function, size_t call)
{
  return edge_slot (function, function->edges.length) + call;
}

static size_t
n_slots (const struct counted_function *function)
{
  return call_slot (function, function->calls.length);
}

void
context_weights_start (struct context_weights *weights,
		       const struct counted_function *function)
{
  *weights
    = (struct context_weights){ function,
				XCNEWVEC (uint64_t, n_slots (function)) };
}

static void
raise_slot (struct context_weights *weights, size_t slot, uint64_t weight)
{
  afdo_count_add (&weights->slots[slot], weight);
}

/* Add the branch that ends RUN to WEIGHTS.  */

static void
add_branch (struct context_weights *weights, const struct tree_run *run)
{
  const struct counted_function *function = weights->function;
  const struct counted_block *blocks = function->blocks.items;
  size_t block = COUNT_BELOW (function->blocks, last, run->from);

  for (size_t i = COUNT_BELOW (function->calls, address, run->from);
       i < function->calls.length
       && function->calls.items[i].address == run->from;
       i++)
    if (function->calls.items[i].callee->start == run->to)
      raise_slot (weights, call_slot (function, i), run->weight);

  if (block == function->blocks.length || blocks[block].last != run->from)
    return;
  for (size_t i = first_edge_from (function, block),
	      end = first_edge_from (function, block + 1);
       i < end; i++)
    if (function->edges.items[i].taken
	&& blocks[function->edges.items[i].to].start == run->to)
      {
	raise_slot (weights, edge_slot (function, i), run->weight);
	return;
      }
}

void
context_weights_add (struct context_weights *weights,
		     const struct tree_run *run)
{
  const struct counted_function *function = weights->function;

  if (run->to != RUN_LACKS)
    add_branch (weights, run);
  if (run->start == RUN_LACKS)
    return;

  /* Calls cut a block into several runs, so it counts where it ends.  */
  for (size_t i = COUNT_BELOW (function->blocks, last, run->start);
       i < function->blocks.length
       && function->blocks.items[i].last <= run->from;
       i++)
    raise_slot (weights, i, run->weight);
}

void
context_weights_merge (struct context_weights *weights,
		       const struct context_weights *other)
{
  for (size_t i = 0; i < n_slots (weights->function); i++)
    raise_slot (weights, i, other->slots[i]);
}

/* Return the weight in WEIGHTS that leaves BLOCK by no taken edge.  */

static uint64_t
untaken_weight (const struct context_weights *weights, size_t block)
{
  const struct counted_function *function = weights->function;
  uint64_t left = weights->slots[block];

  for (size_t i = first_edge_from (function, block),
	      end = first_edge_from (function, block + 1);
       i < end; i++)
    left -= MIN (left, weights->slots[edge_slot (function, i)]);
  return left;
}

/* Return the weight in WEIGHTS of SLOT, which is an edge or a call.  */

static uint64_t
edge_weight (const struct context_weights *weights, size_t slot)
{
  const struct counted_function *function = weights->function;
  size_t edge = slot - edge_slot (function, 0);

  return (edge < function->edges.length && !function->edges.items[edge].taken
	    ? untaken_weight (weights, function->edges.items[edge].from)
	    : weights->slots[slot]);
}

/* Return the slot from FIRST up to END that has most of WEIGHTS.  */

static size_t
likeliest_edge (const struct context_weights *weights, size_t first,
		size_t end)
{
  size_t best = first;

  for (size_t slot = first + 1; slot < end; slot++)
    if (edge_weight (weights, slot) > edge_weight (weights, best))
      best = slot;
  return best;
}

/* Return what PART gains at the choice between the slots from FIRST up to END,
   if its own likeliest edge is made the cheap one and not that of WHOLE.  */

static double
choice_gain (const struct context_weights *part,
	     const struct context_weights *whole, size_t first, size_t end,
	     uint64_t unit)
{
  if (end - first < 2)
    return 0;

  double own = edge_weight (part, likeliest_edge (part, first, end));
  double common = edge_weight (part, likeliest_edge (whole, first, end));
  return MAX (own - common - SIGNIFICANCE * sqrt ((own + common) * unit), 0);
}

uint64_t
context_weights_gain (const struct context_weights *part,
		      const struct context_weights *whole, uint64_t unit)
{
  const struct counted_function *function = part->function;
  double gain = 0;

  for (size_t i = 0, end; i < function->edges.length; i = end)
    {
      end = first_edge_from (function, function->edges.items[i].from + 1);
      gain += choice_gain (part, whole, edge_slot (function, i),
			   edge_slot (function, end), unit);
    }
  for (size_t i = 0, end; i < function->calls.length; i = end)
    {
      end = COUNT_UP_TO (function->calls, address,
			 function->calls.items[i].address);
      gain += choice_gain (part, whole, call_slot (function, i),
			   call_slot (function, end), unit);
    }
  return MIN (gain, 0x1p63);
}

/* The network of a share has a node for each block.  Its arcs are the edges,
   then one out of each block, then one into each, and then the entry.  */

static size_t
exit_arc (const struct counted_function *function, size_t block)
{
  return function->edges.length + block;
}

static size_t
entry_arc (const struct counted_function *function)
{
  return exit_arc (function, 2 * function->blocks.length);
}

/* Add an arc to NETWORK from block FROM to block TO, with SAMPLES at EXPOSURE.
   The outside is block -1.  */

static void
add_arc (struct afdo_flow_network *network, uint32_t from, uint32_t to,
	 double samples, double exposure)
{
  uint32_t arc = afdo_flow_add_arc (network, from + 1, to + 1);

  network->arcs.items[arc].samples = samples;
  network->arcs.items[arc].exposure = exposure;
}

/* Return true if BLOCK of FUNCTION can run on into the next.  */

static bool
runs_on (const struct counted_function *function, size_t block)
{
  for (size_t i = first_edge_from (function, block),
	      end = first_edge_from (function, block + 1);
       i < end; i++)
    if (!function->edges.items[i].taken)
      return true;
  return false;
}

/* Set *NETWORK to that of a share with WEIGHTS, in samples of UNIT.
   Flow that does not keep to the edges, as with exceptions, is as costly as
   two edges that no run shows.  */

static void
build_network (struct afdo_flow_network *network,
	       const struct context_weights *weights, double unit)
{
  const struct counted_function *function = weights->function;
  const uint32_t outside = -1, n_blocks = function->blocks.length;
  const double stray = 2;

  *network = (struct afdo_flow_network){ .n_nodes = n_blocks + 1 };
  for (size_t i = 0; i < function->edges.length; i++)
    add_arc (network, function->edges.items[i].from,
	     function->edges.items[i].to,
	     edge_weight (weights, edge_slot (function, i)) / unit, 1);
  for (uint32_t i = 0; i < n_blocks; i++)
    if (runs_on (function, i))
      add_arc (network, i, outside, 0, stray);
    else
      add_arc (network, i, outside, untaken_weight (weights, i) / unit, 1);
  for (uint32_t i = 0; i < n_blocks; i++)
    add_arc (network, outside, i, 0, stray);
  add_arc (network, outside, function->entry_block, 0, UNSEEN_EXPOSURE);
}

/* The division of one function's counts.  The arrays go by share.  */

struct division
{
  const struct counted_function *whole;
  struct counted_function *const *shares;
  const struct context_weights *weights;
  struct afdo_flow_network *networks;
  size_t n;

  /* What each claims of the count in hand, and what it gets.  */
  double *claims;
  uint64_t *parts;
};

/* Split COUNT into the parts of DIVISION, by its claims.  Return false, with
   all in the first part, if there are none.  */

static bool
split_count (struct division *division, uint64_t count)
{
  double left = 0;

  for (size_t i = 0; i < division->n; i++)
    left += division->claims[i];
  bool claimed = left > 0;
  for (size_t i = division->n; i-- > 1;)
    {
      double claim = division->claims[i];
      double part = claim >= left ? count : count * (claim / left) + 0.5;

      division->parts[i] = claim == 0	  ? 0
			   : part < count ? (uint64_t) part
					  : count;
      count -= division->parts[i];
      left -= claim;
    }
  division->parts[0] = count;
  return claimed;
}

/* Likewise by the flows of DIVISION on ARC.  */

static bool
split_by_arc (struct division *division, uint64_t count, size_t arc)
{
  for (size_t i = 0; i < division->n; i++)
    {
      double flow = division->networks[i].arcs.items[arc].flow;
      division->claims[i] = flow < NO_FLOW ? 0 : flow;
    }
  return split_count (division, count);
}

/* Likewise by its weights in SLOT.  */

static bool
split_by_slot (struct division *division, uint64_t count, size_t slot)
{
  for (size_t i = 0; i < division->n; i++)
    division->claims[i] = division->weights[i].slots[slot];
  return split_count (division, count);
}

/* Divide BLOCK of DIVISION's function, and the edges out of it.  */

static void
divide_block (struct division *division, size_t block)
{
  const struct counted_function *whole = division->whole;
  uint64_t left = whole->blocks.items[block].count;

  for (size_t i = 0; i < division->n; i++)
    {
      AFDO_VEC_PUSH (division->shares[i]->blocks, whole->blocks.items[block]);
      division->shares[i]->blocks.items[block].count = 0;
    }
  for (size_t edge = first_edge_from (whole, block),
	      end = first_edge_from (whole, block + 1);
       edge < end; edge++)
    {
      struct counted_edge copy = whole->edges.items[edge];
      uint64_t count = MIN (copy.count, left);

      left -= count;
      if (!split_by_arc (division, count, edge))
	split_by_slot (division, count, block);
      for (size_t i = 0; i < division->n; i++)
	{
	  copy.count = division->parts[i];
	  AFDO_VEC_PUSH (division->shares[i]->edges, copy);
	  division->shares[i]->blocks.items[block].count += copy.count;
	}
    }

  if (!split_by_arc (division, left, exit_arc (whole, block)))
    split_by_slot (division, left, block);
  for (size_t i = 0; i < division->n; i++)
    division->shares[i]->blocks.items[block].count += division->parts[i];
}

/* Divide call number INDEX of DIVISION's function, whose blocks are done.  */

static void
divide_call (struct division *division, size_t index)
{
  const struct counted_function *whole = division->whole;
  struct counted_call copy = whole->calls.items[index];
  size_t block = COUNT_BELOW (whole->blocks, last, copy.address);

  if (!copy.indirect
      || !split_by_slot (division, copy.count, call_slot (whole, index)))
    {
      for (size_t i = 0; i < division->n; i++)
	division->claims[i]
	  = (block < whole->blocks.length
	       ? division->shares[i]->blocks.items[block].count
	       : 0);
      split_count (division, copy.count);
    }
  for (size_t i = 0; i < division->n; i++)
    {
      copy.count = division->parts[i];
      AFDO_VEC_PUSH (division->shares[i]->calls, copy);
    }
}

void
context_weights_divide (struct counted_function *const *shares,
			const struct context_weights *weights, size_t n,
			uint64_t unit)
{
  const struct counted_function *whole = weights->function;
  struct division division
    = { .whole = whole,
	.shares = shares,
	.weights = weights,
	.networks = XNEWVEC (struct afdo_flow_network, n),
	.n = n,
	.claims = XNEWVEC (double, n),
	.parts = XNEWVEC (uint64_t, n) };

  for (size_t i = 0; i < n; i++)
    {
      build_network (&division.networks[i], &weights[i], unit);
      if (n > 1)
	afdo_flow_solve (&division.networks[i]);
    }
  split_by_arc (&division, whole->head, entry_arc (whole));
  for (size_t i = 0; i < n; i++)
    {
      shares[i]->symbol = whole->symbol;
      shares[i]->entry_block = whole->entry_block;
      shares[i]->first_time = whole->first_time;
      shares[i]->head = division.parts[i];
    }
  for (size_t block = 0; block < whole->blocks.length; block++)
    divide_block (&division, block);
  for (size_t call = 0; call < whole->calls.length; call++)
    divide_call (&division, call);

  for (size_t i = 0; i < n; i++)
    AFDO_VEC_FREE (division.networks[i].arcs);
  free (division.networks);
  free (division.claims);
  free (division.parts);
}
