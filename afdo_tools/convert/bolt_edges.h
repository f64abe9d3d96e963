/* The counts of a binary that BOLT has rewritten, as edges of the original.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BOLT_EDGES_H
#define AFDO_BOLT_EDGES_H

#include "infer/block_counts.h"

/* Add to EDGES, which are EVIDENCE_EDGES of ORIGINAL, what COUNTS say of
   REWRITTEN.  Set *LOST_SHARE to the share of the executed code that has no
   place in ORIGINAL.  */
extern bool bolt_edges_add (struct observations *edges,
			    const struct block_counts *counts,
			    const struct elf_image *rewritten,
			    const struct elf_image *original,
			    double *lost_share, struct afdo_diagnostics *diag);

#endif /* AFDO_BOLT_EDGES_H */
