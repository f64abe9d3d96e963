/* Giving a function separate counts for the callers that it differs by.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_SHARES_H
#define AFDO_CONTEXT_SHARES_H

#include "contexts/context_tree.h"

/* Choose the contexts of TREE that are worth their own copy of a function, and
   fill in the shares of COUNTS, from which TREE was made.  */
extern void context_shares_make (struct block_counts *counts,
				 const struct context_tree *tree);

#endif /* AFDO_CONTEXT_SHARES_H */
