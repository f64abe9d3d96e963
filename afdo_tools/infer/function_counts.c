/* Reading the counts of a function off its flow network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/function_flow.h"

#include <assert.h>

/* Add edges to FUNCTION that take COUNT from the block FROM to case labels.
   Nothing tells which jump went where, so any pairing will do.  *NEXT_CASE is
   the first edge of FLOW out of the dispatch that has some count left.  */

static void
pair_with_cases (struct function_flow *flow, size_t *next_case, uint32_t from,
		 uint64_t count, struct counted_function *function)
{
  while (count > 0)
    {
      /* What enters the dispatch leaves it.  */
      assert (*next_case < flow->edges.length);

      const struct flow_edge *edge = &flow->edges.items[*next_case];
      uint64_t *left = &flow->network.arcs.items[edge->arc].count;
      uint64_t part = MIN (count, *left);

      AFDO_VEC_PUSH (function->edges,
		     (struct counted_edge){ from, edge->to, part, true });
      count -= part;
      *left -= part;
      if (*left == 0)
	++*next_case;
    }
}

static void
count_edges (struct function_flow *flow, struct counted_function *function)
{
  size_t n_ordinary = flow->edges.length;

  while (n_ordinary > 0
	 && flow->edges.items[n_ordinary - 1].from == DISPATCH_BLOCK)
    n_ordinary--;

  size_t next_case = n_ordinary;
  AFDO_VEC_RESERVE (function->edges, n_ordinary);
  for (size_t i = 0; i < n_ordinary; i++)
    {
      const struct flow_edge *edge = &flow->edges.items[i];
      uint64_t count = flow->network.arcs.items[edge->arc].count;
      if (edge->to == DISPATCH_BLOCK)
	pair_with_cases (flow, &next_case, edge->from, count, function);
      else
	AFDO_VEC_PUSH (
	  function->edges,
	  (struct counted_edge){ edge->from, edge->to, count, edge->taken });
    }
}

void
function_flow_count (struct function_flow *flow,
		     struct counted_function *function)
{
  const struct afdo_flow_arc *arcs = flow->network.arcs.items;

  *function = (struct counted_function){
    .symbol = flow->symbol,
    .head = arcs[flow->entry_arc].count,
    .entry_block = flow->entry_block,
    .first_time = flow->first_time,
  };

  AFDO_VEC_RESERVE (function->blocks, flow->blocks.length);
  for (size_t i = 0; i < flow->blocks.length; i++)
    {
      AFDO_VEC_PUSH (function->blocks, flow->blocks.items[i].place);
      function->blocks.items[i].count = arcs[i].count;
    }

  AFDO_VEC_FOR_EACH (call, flow->calls)
    {
      uint64_t count = arcs[call->arc].count;
      AFDO_VEC_PUSH (function->calls, call->site);
      AFDO_VEC_LAST (function->calls).count
	= call->share < 1 ? (uint64_t) (count * call->share + 0.5) : count;
    }
  count_edges (flow, function);
}
