/* The flow through a function in some of its calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_FLOW_H
#define AFDO_CONTEXT_FLOW_H

#include "contexts/context_tree.h"

/* What the runs of some contexts show of one function.  There is a weight for
   each of its blocks, then for each edge, then for each call.  */

struct context_weights
{
  const struct counted_function *function;
  uint64_t *slots;
};

/* Set *WEIGHTS to none for FUNCTION.  The caller frees the slots.  */
extern void context_weights_start (struct context_weights *weights,
				   const struct counted_function *function);

/* Add RUN, or all of OTHER, to WEIGHTS.  */
extern void context_weights_add (struct context_weights *weights,
				 const struct tree_run *run);
extern void context_weights_merge (struct context_weights *weights,
				   const struct context_weights *other);

/* Return how many taken branches and indirect calls PART would save if the
   code were made for it, rather than for WHOLE.  One sample weighs UNIT, and
   what chance could explain is left out.  */
extern uint64_t context_weights_gain (const struct context_weights *part,
				      const struct context_weights *whole,
				      uint64_t unit);

/* Divide the counts of a function among the N SHARES, which are all zeros, by
   their WEIGHTS.  The first gets whatever none of them explains.  */
extern void context_weights_divide (struct counted_function *const *shares,
				    const struct context_weights *weights,
				    size_t n, uint64_t unit);

#endif /* AFDO_CONTEXT_FLOW_H */
