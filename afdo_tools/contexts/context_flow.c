/* The flow through a function in some of its calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The counts of the whole function come from all samples, with or without a
   call chain, and stay as they are.  Contexts only divide them.  Each share
   gets the flow that best explains its own runs, and then each count is split
   in proportion to those flows.  So the shares add up exactly, and runs whose
   caller is unknown go where the known ones went.  */

#include "contexts/context_flow.h"

#include "binary/elf_image.h"
#include "flow/flow_network.h"
#include "support/count_math.h"
#include "support/sorted_search.h"

#include <math.h>

/* Return count number INDEX of FUNCTION, or NULL if it has no more.  Those of
   the edges come first, and then those of the calls.  */

static uint64_t *
counter (const struct counted_function *function, size_t index)
{
  if (index < function->edges.length)
    return &function->edges.items[index].count;
  index -= function->edges.length;
  if (index < function->calls.length)
    return &function->calls.items[index].count;
  index -= function->calls.length;
  if (index < function->blocks.length)
    return &function->blocks.items[index].count;
  return index == function->blocks.length ? (uint64_t *) &function->head
					  : NULL;
}

struct counted_function
context_counts_new (const struct counted_function *function)
{
  struct counted_function copy = { .symbol = function->symbol,
				   .entry_block = function->entry_block,
				   .first_time = function->first_time };

  AFDO_VEC_FOR_EACH (block, function->blocks)
    AFDO_VEC_PUSH (copy.blocks, *block);
  AFDO_VEC_FOR_EACH (edge, function->edges)
    AFDO_VEC_PUSH (copy.edges, *edge);
  AFDO_VEC_FOR_EACH (call, function->calls)
    AFDO_VEC_PUSH (copy.calls, *call);
  for (size_t i = 0; counter (&copy, i); i++)
    *counter (&copy, i) = 0;
  return copy;
}

void
context_counts_add (struct counted_function *counts,
		    const struct tree_run *run)
{
  struct counted_block *blocks = counts->blocks.items;
  struct counted_call *calls = counts->calls.items;
  struct counted_edge *edges = counts->edges.items;

  /* Calls cut a block into several runs, so it counts where it ends.  What the
     run lacks matches no address.  */
  size_t end = COUNT_UP_TO (counts->blocks, last, run->from);
  for (size_t i = COUNT_BELOW (counts->blocks, last, run->start); i < end; i++)
    afdo_count_add (&blocks[i].count, run->weight);

  for (size_t i = COUNT_BELOW (counts->calls, address, run->from);
       i < counts->calls.length && calls[i].address == run->from; i++)
    if (calls[i].callee->start == run->to)
      afdo_count_add (&calls[i].count, run->weight);

  if (end == 0 || blocks[end - 1].last != run->from)
    return;
  for (size_t i = first_edge_from (counts, end - 1);
       i < counts->edges.length && edges[i].from == end - 1; i++)
    if (edges[i].taken && blocks[edges[i].to].start == run->to)
      {
	afdo_count_add (&edges[i].count, run->weight);
	return;
      }
}

/* Return the weight of the runs in COUNTS that leave BLOCK by no taken edge.
 */

static uint64_t
untaken_weight (const struct counted_function *counts, size_t block)
{
  uint64_t left = counts->blocks.items[block].count;

  for (size_t i = first_edge_from (counts, block);
       i < counts->edges.length && counts->edges.items[i].from == block; i++)
    left -= MIN (left, counts->edges.items[i].count);
  return left;
}

/* Return the weight of the runs in COUNTS along the edge or call whose counter
   has INDEX.  */

static uint64_t
weight_of (const struct counted_function *counts, size_t index)
{
  return (index < counts->edges.length && !counts->edges.items[index].taken
	    ? untaken_weight (counts, counts->edges.items[index].from)
	    : *counter (counts, index));
}

uint64_t
context_counts_gain (const struct counted_function *part,
		     const struct counted_function *whole, uint64_t unit)
{
  size_t n_edges = part->edges.length;
  double gain = 0;

  /* At each branch or call, PART's likeliest target could be the cheap one in
     place of WHOLE's.  */
  for (size_t i = 0; i < n_edges + part->calls.length;)
    {
      size_t end
	= i < n_edges
	    ? first_edge_from (part, part->edges.items[i].from + 1)
	    : n_edges
		+ COUNT_UP_TO (part->calls, address,
			       part->calls.items[i - n_edges].address);
      size_t usual = i;
      double own = 0;

      for (; i < end; i++)
	{
	  own = MAX (own, weight_of (part, i));
	  if (weight_of (whole, i) > weight_of (whole, usual))
	    usual = i;
	}

      double common = weight_of (part, usual);
      gain
	+= MAX (own - common - SIGNIFICANCE * sqrt ((own + common) * unit), 0);
    }
  return MIN (gain, 0x1p63);
}

/* Add an arc to NETWORK from the node FROM to TO, with SAMPLES at EXPOSURE. */

static void
add_arc (struct afdo_flow_network *network, uint32_t from, uint32_t to,
	 double samples, double exposure)
{
  AFDO_VEC_PUSH (network->arcs,
		 (struct afdo_flow_arc){ from, to, .samples = samples,
					 .exposure = exposure });
}

/* Return the flow of ARC, which is in samples of UNIT, as a count.  */

static uint64_t
count_of (const struct afdo_flow_arc *arc, double unit)
{
  return arc->flow < NO_FLOW ? 0 : MIN (arc->flow * unit + 0.5, 0x1p63);
}

/* Replace the runs of SHARE, in samples of UNIT, by the flow that explains
   them best.  The network has a node for each block.  Its arcs are one out of
   each of those, then the edges, and at the end the entry.  */

static void
infer_share (struct counted_function *share, double unit)
{
  uint32_t n_blocks = share->blocks.length;
  struct counted_block *blocks = share->blocks.items;
  struct afdo_flow_network network = { .n_nodes = n_blocks + 1 };

  for (uint32_t i = 0; i < n_blocks; i++)
    add_arc (&network, i + 1, AFDO_FLOW_OUTSIDE,
	     untaken_weight (share, i) / unit, 1);
  AFDO_VEC_FOR_EACH (edge, share->edges)
    {
      add_arc (&network, edge->from + 1, edge->to + 1,
	       weight_of (share, edge - share->edges.items) / unit, 1);
      if (edge->taken)
	continue;
      network.arcs.items[edge->from].samples = 0;
      network.arcs.items[edge->from].exposure = STRAY_COST;
    }
  for (uint32_t i = 0; i < n_blocks; i++)
    add_arc (&network, AFDO_FLOW_OUTSIDE, i + 1, 0, STRAY_COST);
  add_arc (&network, AFDO_FLOW_OUTSIDE, share->entry_block + 1, 0, ENTRY_COST);
  afdo_flow_solve (&network);

  const struct afdo_flow_arc *arc = network.arcs.items;
  share->head = count_of (&AFDO_VEC_LAST (network.arcs), unit);
  AFDO_VEC_FOR_EACH (block, share->blocks)
    block->count = count_of (arc++, unit);
  AFDO_VEC_FOR_EACH (edge, share->edges)
    {
      edge->count = count_of (arc++, unit);
      afdo_count_add (&blocks[edge->from].count, edge->count);
    }
  AFDO_VEC_FOR_EACH (call, share->calls)
    if (!call->indirect)
      call->count
	= blocks[COUNT_BELOW (share->blocks, last, call->address)].count;
  AFDO_VEC_FREE (network.arcs);
}

void
context_counts_divide (const struct counted_function *function, uint64_t unit)
{
  struct counted_function *first = function->next_share, *share;

  for (share = first; share && first->next_share; share = share->next_share)
    infer_share (share, unit);
  for (size_t i = 0; first && counter (function, i); i++)
    {
      uint64_t left = *counter (function, i), claimed = 0;

      for (share = first; share; share = share->next_share)
	afdo_count_add (&claimed, *counter (share, i));
      for (share = first->next_share; share; share = share->next_share)
	{
	  uint64_t claim = MIN (*counter (share, i), claimed);
	  *counter (share, i)
	    = claim ? afdo_count_scale (left, claim, claimed) : 0;
	  left -= *counter (share, i);
	  claimed -= claim;
	}
      *counter (first, i) = left;
    }
}
