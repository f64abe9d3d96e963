/* Reading counts off a trace.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A trace tells how often each instruction ran, so nothing is left to infer.
   That holds between its gaps too.  Flow is then not conserved where tracing
   stopped or started, but to mend that would be to change counts that are
   known for the sake of some that are not.

   What a trace with gaps says about the whole run depends on how much the
   program changes from one window to the next.  No count of instructions
   shows that, since a million of them may be one look at one loop.  So the
   reader deals the windows into two heaps, and we see how well they agree.  */

#include "infer/trace_counts.h"

/* Return the evidence at the instruction of CODE that has ADDRESS.  */

static const struct instruction_evidence *
evidence_at (const struct machine_code *code,
	     const struct function_evidence *evidence, uint64_t address)
{
  return &evidence->at[machine_code_find (code, address)];
}

/* Return how often block FROM of FLOW ran on into block TO.  */

static uint64_t
count_fall_through (const struct function_flow *flow,
		    const struct machine_code *code,
		    const struct function_evidence *evidence, uint32_t from,
		    uint32_t to)
{
  const struct afdo_flow_arc *arcs = flow->network.arcs.items;
  uint32_t last
    = machine_code_find (code, flow->blocks.items[from].place.last);
  uint64_t count = arcs[from].count;

  if (!instruction_is_call (&code->instructions.items[last]))
    count -= MIN (count, evidence->at[last].departures);
  return MIN (count, arcs[to].count);
}

void
trace_count_arcs (struct function_flow *flow, const struct machine_code *code,
		  const struct function_evidence *evidence)
{
  struct afdo_flow_arc *arcs = flow->network.arcs.items;

  /* The arc of a taken branch has one sample for each time.  */
  for (size_t i = 0; i < flow->network.arcs.length; i++)
    arcs[i].count
      = i < flow->blocks.length
	  ? evidence_at (code, evidence, flow->blocks.items[i].place.start)
	      ->executions
	  : (uint64_t) MIN (arcs[i].samples, 0x1p63);

  /* Calls from code that was not traced show only in the entry block.  */
  uint64_t head = arcs[flow->entry_block].count;
  AFDO_VEC_FOR_EACH (edge, flow->edges)
    {
      if (!edge->taken)
	arcs[edge->arc].count
	  = count_fall_through (flow, code, evidence, edge->from, edge->to);
      if (edge->to == flow->entry_block)
	head -= MIN (head, arcs[edge->arc].count);
    }
  arcs[flow->entry_arc].count = head;
}

/* Set HEAPS to the bytes of code that ran in RANGE, one of OBSERVATIONS, in
   each heap of windows.  */

static void
weigh_range (const struct observations *observations,
	     const struct afdo_count_entry *range, double heaps[2])
{
  double size = range->to - range->from + TRACED_INSTRUCTION_SIZE;
  uint64_t count
    = afdo_count_table_get (&observations->half, range->from, range->to);

  heaps[0] = size * count;
  heaps[1] = size * (range->weight - count);
}

double
trace_expected_loss (const struct observations *observations)
{
  size_t n = observations->ranges.n_entries;

  if (observations->n_gaps == 0 || n == 0)
    return 0;

  struct afdo_count_entry *ranges
    = afdo_count_table_sorted (&observations->ranges);
  double totals[2] = { 0, 0 }, heaps[2], overlap = 0;

  for (size_t i = 0; i < n; i++)
    {
      weigh_range (observations, &ranges[i], heaps);
      totals[0] += heaps[0];
      totals[1] += heaps[1];
    }
  for (size_t i = 0; i < n && totals[0] > 0 && totals[1] > 0; i++)
    {
      weigh_range (observations, &ranges[i], heaps);
      overlap += MIN (heaps[0] / totals[0], heaps[1] / totals[1]);
    }
  free (ranges);

  /* Two halves differ by twice as much as their sum does from the truth.  */
  return MAX (1 - overlap, 0) / 2;
}
