/* Finding the callers of each range of a branch stack.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_UNWINDER_H
#define AFDO_UNWINDER_H

#include "capture/core/capture_session.h"

/* An entry of a branch stack.  Its ends are places, or ADDRESS_OUTSIDE where
   the file is not counted.  */

struct placed_branch
{
  uint64_t from;
  uint64_t to;

  /* True if the processor went there of its own accord, or if one end is
     hidden or the kernel's.  */
  bool exceptional;
};

/* A call chain with the stack that led up to it, both newest first.  */

struct chained_stack
{
  /* The place where the chain was taken, and those where the callers will go
     on.  These too may be ADDRESS_OUTSIDE.  */
  const uint64_t *chain;
  size_t chain_length;

  const struct placed_branch *branches;
  size_t n_branches;

  /* What each range counts for.  */
  uint64_t weight;
};

/* Add the runs of STACK to the contexts of COUNTS, and count what became of
   its chain.  */
extern void unwind_stack (const struct chained_stack *stack,
			  struct source_counts *counts);

#endif /* AFDO_UNWINDER_H */
