/* From places in mapped files to the addresses of binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRANSLATION_H
#define AFDO_TRANSLATION_H

#include "binary/elf_image.h"
#include "capture/core/capture_session.h"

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

/* How the offsets in one mapped file become addresses.  */

struct file_target
{
  /* NULL if the file is no wanted binary.  */
  const struct elf_image *image;

  /* True for a kernel, whose addresses are its offsets plus BIAS.  */
  bool anchored;
  uint64_t bias;

  /* The offsets of the largest piece of its code, and the first address.  */
  struct elf_code_segment code;

  /* As in struct mapped_file.  */
  uint64_t false_copies;

  /* True if it was taken for another binary when stacks were unwound.  */
  bool mistaken;

  /* Where its observations go.  */
  struct binary_evidence *evidence;
};

/* Move the runs of EVIDENCE to its observations.  */
extern void binary_evidence_finish (struct binary_evidence *evidence);

/* Make FILE the binary IMAGE in *TARGET, or warn why it cannot be.  */
extern void file_target_set (struct file_target *target,
			     const struct mapped_file *file,
			     const struct elf_image *image,
			     struct afdo_diagnostics *diag);

/* Return the address that PLACE has in TARGET, or ADDRESS_OUTSIDE if it is not
   in its code.  */
extern uint64_t file_target_address (const struct file_target *target,
				     uint64_t place);

/* Set *OFFSET to that of ADDRESS in TARGET, if that is in its code.  */
extern bool file_target_offset (const struct file_target *target,
				uint64_t address, uint64_t *offset);

/* Add the tables of COUNTS to the evidence of TARGETS, an array by file
   index.  */
extern void translate_counts (const struct source_counts *counts,
			      const struct file_target *targets);

/* Likewise for the CONTEXTS that all the workers of a capture have found.  */
extern void translate_contexts (const struct context_table *contexts,
				const struct file_target *targets);

#endif /* AFDO_TRANSLATION_H */
