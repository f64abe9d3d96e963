/* Inferring the counts of all the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/inference_internal.h"
#include "support/parallel.h"

#include <math.h>

/* Return true if the functions need solving again with SAMPLING.  Stacks, and
   the edges made of them, run from caller to callee by themselves.  */

static bool
has_more_rounds (const struct sampling *sampling)
{
  if (sampling->addresses_only)
    return !sampling->branches_only;
  return (!sampling->exact && !sampling->edges_only
	  && sampling->correlation == 1 && sampling->taken_rate > 0);
}

/* Return true if the function of FLOW can take several paths, and EVIDENCE,
   which is BOLT's edges, enters it and shows none of them.  BOLT has put no
   counters there, or they did not fit.  Any counts would be made up.  */

static bool
lacks_edges (struct function_flow *flow,
	     const struct function_evidence *evidence)
{
  const struct machine_code *code = &evidence->code;
  const struct instruction *insns = code->instructions.items;
  uint64_t entries = evidence->at[code->entry].arrivals;
  bool branches = false, has_cases = false;

  /* To BOLT, a cold part is another function.  */
  for (uint32_t i = code->entry;
       i < code->instructions.length && insns[i].address < code->function->end;
       i++)
    {
      if (evidence->at[i].departures != 0 || evidence->at[i].not_taken != 0)
	return false;
      branches |= insns[i].kind == INSTRUCTION_CONDITIONAL;
      has_cases |= insns[i].case_label;
    }
  flow->unknown = entries != 0 && (branches || has_cases);
  flow->missed
    = flow->unknown
      && (has_cases
	  || entries >= MANY_ENTRIES * evidence->inference->sampling.unit);
  return flow->unknown;
}

/* Work out the error of the solved FLOW through CODE, whose samples have
   CORRELATION.  Normal noise averages sqrt (2 / pi) deviations.  */

static void
estimate_error (struct function_flow *flow, const struct machine_code *code,
		double correlation)
{
  const struct afdo_flow_arc *arc = flow->network.arcs.items;

  AFDO_VEC_FOR_EACH (block, flow->counted.blocks)
    {
      uint32_t size = arc->flow == 0
			? 0
			: machine_code_find (code, block->last) + 1
			    - machine_code_find (code, block->start);

      flow->executed += size * arc->flow;
      flow->error
	+= size * sqrt (M_2_PI * correlation * arc->flow / arc->precision);
      arc++;
    }
}

/* Build and solve flow number INDEX of the inference CONTEXT, unless nothing
   fits its function.  Count it too, if there is no second round.  */

static bool
solve_alone (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct inference *inference = context;
  struct function_flow *flow = &inference->flows.items[index];
  const struct sampling *sampling = &inference->sampling;
  struct function_evidence evidence = { .inference = inference };

  afdo_progress_update (inference->progress, _ ("inferring counts"), index,
			inference->flows.length);
  if (!machine_code_decode (&evidence.code, inference->disassembler,
			    flow->counted.symbol))
    return true;

  gather_evidence (&evidence);
  flow->fit = evidence.fit;
  if (flow->fit.good > 0
      && !(sampling->edges_only && lacks_edges (flow, &evidence)))
    {
      build_flow (flow, &evidence);
      if (sampling->exact)
	count_traced (flow, &evidence);
      else
	{
	  afdo_flow_solve (&flow->network);
	  estimate_error (flow, &evidence.code, sampling->correlation);
	  measure_residual (flow, sampling->correlation);
	  if (has_plain_samples (sampling))
	    measure_unevenness (flow, &evidence);
	  if (!has_more_rounds (sampling))
	    count_solved (flow, sampling->unit);
	}
    }
  free (evidence.at);
  afdo_count_table_free (&evidence.targets);
  machine_code_free (&evidence.code);
  return true;
}

/* Solve flow number INDEX of the inference CONTEXT if it was revised.  */

static bool
solve_again (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct function_flow *flow
    = &((struct inference *) context)->flows.items[index];

  if (flow->revised && flow->network.n_nodes != 0)
    afdo_flow_solve (&flow->network);
  flow->revised = false;
  return true;
}

/* Likewise, and then count it.  */

static bool
solve_and_count (void *context, unsigned worker, size_t index)
{
  struct inference *inference = context;
  struct function_flow *flow = &inference->flows.items[index];

  solve_again (context, worker, index);
  if (flow->network.n_nodes != 0)
    count_solved (flow, inference->sampling.unit);
  return true;
}

/* Finish the flows of INFERENCE, which were solved alone, on JOBS threads.  */

static void
solve_together (struct inference *inference, unsigned jobs)
{
  size_t n = inference->flows.length;

  if (inference->sampling.addresses_only
      && residual_share (inference) > MIN_RESIDUAL)
    {
      discount_slow_blocks (inference);
      afdo_parallel_for (jobs, n, solve_again, inference);
    }
  share_call_evidence (inference);
  afdo_parallel_for (jobs, n, solve_and_count, inference);
}

/* Move the functions of INFERENCE to its counts.  Warn in DIAG if those whose
   counts are unknown may matter.  */

static void
list_functions (struct inference *inference, struct afdo_diagnostics *diag)
{
  const struct function_flow *busiest = NULL;
  size_t n_missed = 0;

  AFDO_VEC_FOR_EACH (flow, inference->flows)
    {
      if (flow->counted.blocks.length != 0)
	AFDO_VEC_PUSH (inference->counts->functions, flow->counted);
      afdo_count_table_bump (&inference->counts->unknown,
			     flow->counted.symbol->start, 0, flow->unknown);
      if (flow->missed
	  && (n_missed++ == 0 || flow->fit.good > busiest->fit.good))
	busiest = flow;
    }
  if (busiest)
    afdo_warn (diag,
	       _ ("%s: functions that ran but have no edges in BOLT's profile "
		  "are left out, %zu in all, such as %s; record with "
		  "afdo_record to count them"),
	       elf_image_path (inference->image), n_missed,
	       busiest->counted.symbol->name);
}

/* Note in the counts of INFERENCE how far they can be trusted.  UNKNOWN is the
   weight that is in no known code.  */

static void
summarize (struct inference *inference, double unknown)
{
  struct block_counts *counts = inference->counts;
  double total = unknown, impossible = 0, misaligned = 0;
  double executed = 0, error = 0;

  AFDO_VEC_FOR_EACH (flow, inference->flows)
    {
      total += (double) flow->fit.good + flow->fit.impossible;
      impossible += flow->fit.impossible;
      misaligned += flow->fit.misaligned;
      executed += flow->executed;
      error += flow->error;
    }
  counts->impossible_share = impossible / MAX (total, 1);
  counts->misaligned_share = misaligned / MAX (total, 1);
  counts->unknown_code_share = unknown / MAX (total, 1);
  if (executed == 0 && !inference->sampling.exact)
    return;

  /* The overlap is 1 less half the relative error, and that falls as the
     square root of the number of samples.  */
  double loss = (inference->sampling.exact
		   ? trace_expected_loss (inference->observations)
		   : error / executed / 2);

  /* The stacks of a burst are alike, and its weight rests on one timing.  */
  if (inference->observations->evidence == EVIDENCE_STACKS
      && inference->observations->n_gaps != 0)
    loss = hypot (loss, BURST_LOSS / sqrt (inference->observations->n_gaps));

  double excess = loss / (1 - TRUSTED_OVERLAP);

  counts->expected_overlap = MAX (1 - hypot (loss, counts->bias_loss), 0);
  counts->record_longer = excess > 1 ? excess * excess : 0;
}

bool
block_counts_infer (struct block_counts *counts, const struct elf_image *image,
		    const struct observations *observations, unsigned jobs,
		    const struct afdo_progress *progress,
		    struct afdo_diagnostics *diag)
{
  *counts = (struct block_counts){ 0 };
  if (observations->n_samples == 0)
    return true;

  struct inference inference = {
    .image = image,
    .observations = observations,
    .progress = progress,
    .disassembler = disassembler_for_run_time (image, diag),
    .sampling = sampling_of (observations),
    .counts = counts,
  };
  if (!inference.disassembler)
    return false;
  inference.functions = elf_image_functions (image, &inference.n_functions);
  inference.observed = XCNEWVEC (observation_vec, inference.n_functions);
  counts->sample_weight = MIN (inference.sampling.unit + 0.5, 0x1p63);

  double unknown = distribute_observations (&inference);
  afdo_parallel_for (jobs, inference.flows.length, solve_alone, &inference);

  counts->bias_loss = bias_loss (&inference);
  if (has_more_rounds (&inference.sampling))
    solve_together (&inference, jobs);
  list_functions (&inference, diag);
  summarize (&inference, unknown);
  block_counts_verify (counts);

  for (size_t i = 0; i < inference.n_functions; i++)
    free (inference.observed[i].items);
  free (inference.observed);
  AFDO_VEC_FREE (inference.flows);
  disassembler_free (inference.disassembler);
  return true;
}
