/* Allowing for blocks that take more time than their share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A clock samples time, and instructions differ in the time they take.  Past
   a few dozen samples, more of them tell how slow a block is, and not how
   often it ran.  A block cannot be much faster than the rest but can be far
   slower, so of two blocks that must have one count, the one with fewer
   samples is the better guide.  */

#include "infer/inference_internal.h"

/* Return true if the samples of INFERENCE fit worse than chance allows.  */

static bool
fits_poorly (const struct inference *inference)
{
  double excess = 0;

  AFDO_VEC_FOR_EACH (flow, inference->flows)
    for (size_t block = 0; block < flow->counted.blocks.length; block++)
      {
	const struct afdo_flow_arc *arc = &flow->network.arcs.items[block];
	double expected = arc->flow * arc->exposure;
	double error = arc->samples - expected;
	if (expected >= 1)
	  excess += error * error / expected - MISMATCH_PER_BLOCK;
      }
  return excess > MISMATCH_MARGIN;
}

void
discount_slow_blocks (struct inference *inference)
{
  if (!fits_poorly (inference))
    return;
  AFDO_VEC_FOR_EACH (flow, inference->flows)
    {
      struct afdo_flow_arc *blocks = flow->network.arcs.items;
      double total = 0;

      for (size_t i = 0; i < flow->counted.blocks.length; i++)
	total += blocks[i].samples;

      double limit = MAX (MAX_BLOCK_SAMPLES, MAX_BLOCK_SHARE * total);
      for (size_t i = 0; i < flow->counted.blocks.length; i++)
	{
	  double trust = limit / (limit + blocks[i].samples);
	  blocks[i].samples *= trust;
	  blocks[i].exposure *= trust;
	}
      flow->revised = true;
    }
}
