/* From machine block counts to the graphs of a tagged binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BLOCK_TAGS_H
#define AFDO_BLOCK_TAGS_H

#include "profile/block_graph.h"
#include "support/diagnostic.h"

struct block_counts;
struct debug_info;
struct elf_image;

/* Set the empty GRAPHS to those that the GCC plugin described in IMAGE, whose
   debug information is INFO, with the COUNTS of their tags.  Most binaries
   have none.  */
extern bool block_tags_count (struct afdo_graphs *graphs,
			      const struct block_counts *counts,
			      const struct elf_image *image,
			      const struct debug_info *info,
			      struct afdo_diagnostics *diag);

#endif /* AFDO_BLOCK_TAGS_H */
