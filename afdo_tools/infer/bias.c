/* Samples that favour some code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A clock samples time, and SPE favours some branches.  More samples do not
   mend that, but they do show it: places that must have one count then differ
   by more than chance allows.  */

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

double
bias_loss (const struct inference *inference)
{
  double samples = 1, residual = 0;

  AFDO_VEC_FOR_EACH (flow, inference->flows)
    {
      samples += flow->samples;
      residual += flow->residual;
    }
  return MIN (residual / samples, MAX_BIAS_LOSS);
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
