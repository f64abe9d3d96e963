/* From machine block counts to the graphs of a tagged binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BLOCK_TAGS_H
#define AFDO_BLOCK_TAGS_H

#include "profile/block_graph.h"
#include "support/cursor.h"
#include "support/diagnostic.h"

struct block_counts;
struct block_tags;
struct elf_image;

/* Return an index of TABLE, which is the section AFDO_TAG_SECTION of IMAGE,
   for COUNTS.  In most binaries that is empty.  */
extern struct block_tags *block_tags_open (struct afdo_cursor table,
					   const struct elf_image *image,
					   const struct block_counts *counts);

/* Set the empty GRAPHS to those that the GCC plugin described in TAGS, with
   their counts.  This can be done once.  */
extern bool block_tags_count (struct afdo_graphs *graphs,
			      struct block_tags *tags,
			      struct afdo_diagnostics *diag);

/* Release TAGS, which may be NULL.  */
extern void block_tags_close (struct block_tags *tags);

#endif /* AFDO_BLOCK_TAGS_H */
