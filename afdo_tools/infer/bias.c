/* Samples that favour some code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A clock samples time, and SPE favours some branches.  More samples do not
   mend that, but they do show it: places that must have one count then differ
   by more than chance allows.  Stacks always add up, so their bias is known
   only from their event.  */

#include "infer/inference_internal.h"

#include <math.h>

void
measure_residual (struct function_flow *flow, double correlation)
{
  AFDO_VEC_FOR_EACH (arc, flow->network.arcs)
    if (arc->samples > 0 || arc->exposure < ABORT_COST)
      {
	double expected = arc->flow * arc->exposure;
	double chance
	  = MISFIT_DEVIATIONS * sqrt (correlation * (expected + 1));

	flow->samples += arc->samples;
	flow->residual += MAX (fabs (arc->samples - expected) - chance, 0);
      }
}

/* A loop that is slow for one load conserves flow, and leaves no residual.
   But its samples are not spread evenly over its instructions.  */

void
measure_unevenness (struct function_flow *flow,
		    const struct function_evidence *evidence)
{
  const struct afdo_flow_arc *arcs = flow->network.arcs.items;
  const struct instruction_evidence *first = evidence->at;
  const struct instruction_evidence *end
    = first + evidence->code.instructions.length;
  struct unevenness *sum = &flow->unevenness;
  double unit = evidence->inference->sampling.unit;

  if (flow->executed == 0)
    return;
  for (const struct instruction_evidence *at = first; at < end; at++)
    if (at->block != NO_BLOCK)
      sum->samples += at->addresses / unit;
  for (const struct instruction_evidence *at = first; at < end; at++)
    if (at->block != NO_BLOCK)
      {
	double mean = arcs[at->block].flow * sum->samples / flow->executed;

	/* This is half of Poisson's mean deviation.  */
	sum->chance
	  += mean < 1 ? mean * exp (-mean) : sqrt (mean / (2 * M_PI));
	sum->seen += fabs (at->addresses / unit - mean) / 2;
      }
}

double
residual_share (const struct inference *inference)
{
  double samples = 1, residual = 0;

  AFDO_VEC_FOR_EACH (flow, inference->flows)
    {
      samples += flow->samples;
      residual += flow->residual;
    }
  return residual / samples;
}

/* Return the share of the plain samples of INFERENCE that bias has moved.
   Bias and chance add up as squares.  */

static double
uneven_share (const struct inference *inference)
{
  struct unevenness sum = { .samples = 1 };

  AFDO_VEC_FOR_EACH (flow, inference->flows)
    {
      sum.samples += flow->unevenness.samples;
      sum.seen += flow->unevenness.seen;
      sum.chance += flow->unevenness.chance;
    }
  return (sqrt (MAX (sum.seen * sum.seen - sum.chance * sum.chance, 0))
	  / sum.samples);
}

double
bias_loss (const struct inference *inference)
{
  static const double stack_losses[] = {
    [STACK_BIAS_NONE] = 0,
    [STACK_BIAS_CORRECTED] = CORRECTED_STACK_LOSS,
    [STACK_BIAS_BRANCHES] = BRANCH_STACK_LOSS,
    [STACK_BIAS_TIME] = TIME_STACK_LOSS,
  };

  if (has_plain_samples (&inference->sampling))
    return UNEVEN_LOSS * uneven_share (inference);
  return MAX (MIN (residual_share (inference), MAX_RESIDUAL_LOSS),
	      stack_losses[inference->observations->stack_bias]);
}

/* Past a few samples an instruction, more of them tell how slow a block is,
   and not how often it ran.  A block cannot be much faster than the rest but
   can be far slower, so of two blocks that must have one count, the one with
   fewer samples is the better guide.  */

void
discount_slow_blocks (struct inference *inference)
{
  AFDO_VEC_FOR_EACH (flow, inference->flows)
    {
      double limit
	= MAX (MAX_INSTRUCTION_SAMPLES, MAX_INSTRUCTION_SHARE * flow->samples);

      AFDO_VEC_FOR_EACH (arc, flow->network.arcs)
	if (arc->samples > 0)
	  {
	    double trust = limit / (limit + arc->samples / arc->exposure);

	    arc->samples *= trust;
	    arc->exposure *= trust;
	  }
      flow->revised = true;
    }
}
