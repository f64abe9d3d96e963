/* The flow through a function in some of its calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_FLOW_H
#define AFDO_CONTEXT_FLOW_H

#include "contexts/context_tree.h"

/* Return a copy of FUNCTION with no counts, to add the runs of contexts to. */
extern struct counted_function
context_counts_new (const struct counted_function *function);

/* Add RUN to COUNTS.  */
extern void context_counts_add (struct counted_function *counts,
				const struct tree_run *run);

/* Return how many taken branches and indirect calls the runs of PART would
   save if the code were made for them, rather than for those of WHOLE.  One
   sample weighs UNIT, and what chance could explain is left out.  */
extern uint64_t context_counts_gain (const struct counted_function *part,
				     const struct counted_function *whole,
				     uint64_t unit);

/* Replace the runs that each share of FUNCTION has, in samples of UNIT, by its
   part of the counts.  The first gets whatever none of them explains.  */
extern void context_counts_divide (const struct counted_function *function,
				   uint64_t unit);

#endif /* AFDO_CONTEXT_FLOW_H */
