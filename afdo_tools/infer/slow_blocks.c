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

#include "infer/slow_blocks.h"

/* The fit is poor if chi-squared is above so much a block, plus a margin.  */
#define MISMATCH_PER_BLOCK 2
#define MISMATCH_MARGIN 100

/* A block counts as no more than this many samples or, if that is more, this
   share of its function's.  The share keeps a short block that no sample can
   land on from outvoting all the rest.  */
#define MAX_SAMPLES 30
#define MAX_SHARE 0.01

static bool
fits_poorly (const struct function_flow *flows, size_t n)
{
  double excess = 0;

  for (size_t i = 0; i < n; i++)
    for (size_t block = 0; block < flows[i].blocks.length; block++)
      {
	const struct afdo_flow_arc *arc = &flows[i].network.arcs.items[block];
	double expected = arc->flow * arc->exposure;
	double error = arc->samples - expected;
	if (expected >= 1)
	  excess += error * error / expected - MISMATCH_PER_BLOCK;
      }
  return excess > MISMATCH_MARGIN;
}

static void
discount_blocks (struct afdo_flow_arc *blocks, size_t n_blocks)
{
  double total = 0;

  for (size_t i = 0; i < n_blocks; i++)
    total += blocks[i].samples;

  double limit = MAX (MAX_SAMPLES, MAX_SHARE * total);
  for (size_t i = 0; i < n_blocks; i++)
    {
      double say = limit / (limit + blocks[i].samples);
      blocks[i].samples *= say;
      blocks[i].exposure *= say;
    }
}

void
discount_slow_blocks (struct function_flow *flows, size_t n)
{
  if (!fits_poorly (flows, n))
    return;
  for (size_t i = 0; i < n; i++)
    {
      discount_blocks (flows[i].network.arcs.items, flows[i].blocks.length);
      flows[i].revised = true;
    }
}
