/* Allowing for blocks that take more time than their share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SLOW_BLOCKS_H
#define AFDO_SLOW_BLOCKS_H

#include "infer/function_flow.h"

/* The N FLOWS have been solved from plain samples.  If those fit worse than
   chance allows, lessen the say of the blocks with the most samples, and mark
   the flows as revised.  */
extern void discount_slow_blocks (struct function_flow *flows, size_t n);

#endif /* AFDO_SLOW_BLOCKS_H */
