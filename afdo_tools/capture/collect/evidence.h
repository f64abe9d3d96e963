/* Moving counts from places in files to addresses in binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_EVIDENCE_H
#define AFDO_EVIDENCE_H

#include "capture/core/file_code.h"

/* What one source says about one binary.  */

struct binary_evidence
{
  struct observations observations;
  uint64_t items;

  /* Runs of stacks, by address, that are not in OBSERVATIONS yet.  Many small
     captures repeat the same ones, so they are taken apart last.  */
  struct afdo_count_table runs;

  /* The weight of the ranges and lone instructions that were in the binary's
     code, and of those that were not.  */
  uint64_t weight_inside;
  uint64_t weight_outside;
};

/* Where the counts of one mapped file go.  */

struct destination
{
  /* NULL if the file is no wanted binary.  */
  struct binary_evidence *evidence;
  struct file_target target;

  /* The offsets of the largest piece of its code, and the first address.  */
  struct elf_code_segment code;

  /* True if it was taken for another binary when stacks were unwound.  */
  bool mistaken;
};

/* Fill in all but the evidence of DESTINATION from its target, which FILE has
   been given.  */
extern void destination_start (struct destination *destination,
			       const struct mapped_file *file);

/* Add COUNTS, but for their contexts, to DESTINATIONS, an array by file
   index.  */
extern void evidence_add_counts (const struct source_counts *counts,
				 const struct destination *destinations);

/* Likewise for the CONTEXTS that all the workers of a capture have found.  */
extern void evidence_add_contexts (const struct context_table *contexts,
				   const struct destination *destinations);

/* Move the runs of EVIDENCE to its observations.  */
extern void evidence_finish (struct binary_evidence *evidence);

#endif /* AFDO_EVIDENCE_H */
