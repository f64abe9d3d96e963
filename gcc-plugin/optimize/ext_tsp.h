/* Ordering blocks by the extended travelling salesman score.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_EXT_TSP_H
#define AFDO_EXT_TSP_H

#include <stdbool.h>
#include <stdint.h>

struct afdo_layout_block
{
  /* In bytes, and not 0.  */
  uint32_t size;
  double count;
};

struct afdo_layout_edge
{
  uint32_t from, to;
  double count;

  /* What each execution scores if TO comes just after FROM.  */
  double fallthru_weight;
};

/* Set ORDER to the indices of the N_BLOCKS BLOCKS, as they are best laid out
   for their N_EDGES EDGES.  Block 0 stays first.  All stay where they are
   if no better order is found.  */
extern void afdo_order_blocks (const struct afdo_layout_block *blocks,
			       uint32_t n_blocks,
			       const struct afdo_layout_edge *edges,
			       uint32_t n_edges, uint32_t *order);

#endif /* AFDO_EXT_TSP_H */
