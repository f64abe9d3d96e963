/* Reading the counts of a function off its flow network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/inference_internal.h"

#include <assert.h>

/* Replace the edges of FUNCTION to and from DISPATCH_BLOCK by edges from jumps
   to case labels.  Nothing tells which went where, so any pairing will do.  */

static void
bypass_dispatch (struct counted_function *function)
{
  struct counted_edge *edges = function->edges.items;
  size_t n_edges = function->edges.length;
  size_t n_ordinary = first_edge_from (function, DISPATCH_BLOCK);

  if (n_ordinary == n_edges)
    return;
  memset (&function->edges, 0, sizeof function->edges);
  for (size_t i = 0, label = n_ordinary; i < n_ordinary; i++)
    {
      if (edges[i].to != DISPATCH_BLOCK)
	AFDO_VEC_PUSH (function->edges, edges[i]);
      while (edges[i].to == DISPATCH_BLOCK && edges[i].count > 0)
	{
	  /* What enters the dispatch leaves it.  */
	  assert (label < n_edges);

	  uint64_t part = MIN (edges[i].count, edges[label].count);
	  AFDO_VEC_PUSH (function->edges,
			 (struct counted_edge){ edges[i].from, edges[label].to,
						part, true });
	  edges[i].count -= part;
	  edges[label].count -= part;
	  label += edges[label].count == 0;
	}
    }
  free (edges);
}

/* Give the function of FLOW the counts of its arcs, and release those.  */

static void
take_counts (struct function_flow *flow)
{
  struct counted_function *function = &flow->counted;
  const struct afdo_flow_arc *arcs = flow->network.arcs.items, *arc = arcs;

  function->head = arcs[flow->entry_arc].count;
  AFDO_VEC_FOR_EACH (block, function->blocks)
    block->count = arc++->count;
  AFDO_VEC_FOR_EACH (edge, function->edges)
    {
      while (arc->from == AFDO_FLOW_OUTSIDE || arc->to == AFDO_FLOW_OUTSIDE)
	arc++;
      edge->count = arc++->count;
    }
  bypass_dispatch (function);
  AFDO_VEC_TRIM (function->blocks);
  AFDO_VEC_TRIM (function->edges);

  AFDO_VEC_RESERVE (function->calls, flow->calls.length);
  AFDO_VEC_FOR_EACH (call, flow->calls)
    {
      uint64_t count = arcs[call->arc].count;
      call->site.count
	= call->share < 1 ? (uint64_t) (count * call->share + 0.5) : count;
      AFDO_VEC_PUSH (function->calls, call->site);
    }
  AFDO_VEC_FREE (flow->network.arcs);
  AFDO_VEC_FREE (flow->calls);
}

void
count_solved (struct function_flow *flow, double unit)
{
  afdo_flow_round (&flow->network, unit);
  take_counts (flow);
}

/* A trace tells how often each instruction ran, so nothing is left to infer.
   That holds between its gaps too.  Flow is then not conserved where tracing
   stopped or started, but to mend that would be to change counts that are
   known for the sake of some that are not.  */

void
count_traced (struct function_flow *flow,
	      const struct function_evidence *evidence)
{
  const struct machine_code *code = &evidence->code;
  struct counted_function *function = &flow->counted;
  const struct counted_block *blocks = function->blocks.items;
  struct afdo_flow_arc *arcs = flow->network.arcs.items;

  /* The arc of a taken branch has one sample for each time.  */
  for (size_t i = 0; i < flow->network.arcs.length; i++)
    arcs[i].count
      = i < function->blocks.length
	  ? evidence->at[machine_code_find (code, blocks[i].start)].executions
	  : (uint64_t) MIN (arcs[i].samples, 0x1p63);
  take_counts (flow);

  /* Calls from code that was not traced show only in the entry block.  */
  blocks = function->blocks.items;
  function->head = blocks[function->entry_block].count;
  AFDO_VEC_FOR_EACH (edge, function->edges)
    {
      if (!edge->taken)
	{
	  uint32_t last = machine_code_find (code, blocks[edge->from].last);
	  uint64_t count = blocks[edge->from].count;
	  if (!instruction_is_call (&code->instructions.items[last]))
	    count -= MIN (count, evidence->at[last].departures);
	  edge->count = MIN (count, blocks[edge->to].count);
	}
      if (edge->to == function->entry_block)
	function->head -= MIN (function->head, edge->count);
    }
}
