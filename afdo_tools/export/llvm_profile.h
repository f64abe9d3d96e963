/* From machine block counts to a profile as Clang reads it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LLVM_PROFILE_H
#define AFDO_LLVM_PROFILE_H

#include "infer/block_counts.h"
#include "profile/source_profile.h"

struct debug_info;
struct debug_scope;

/* The tree is that of a source profile, with LLVM's names and positions.  Only
   these parts of an instance are used: HEAD, COUNTS, CALLSITES, CALLS for all
   targets, and LINES.  That has one entry, to which this points: the bytes
   that INSTANCE executed, with all that is inlined into it.  */

static inline uint64_t *
llvm_total (struct afdo_instance *instance)
{
  return afdo_counts_slot (&instance->lines, (struct afdo_position){ 0, 0 });
}

/* How a compiler fills in discriminators.  */

enum llvm_numbering
{
  /* A base, a duplication factor and a copy number, each in 1, 7 or 14 bits.
     Profiles have only the base.  */
  NUMBERING_PACKED,

  /* With -enable-fs-discriminator, each pass adds bits, and profiles keep them
     all.  */
  NUMBERING_BY_PASS,

  /* GCC's, which agree with Clang's only on which block of a line is the
     first.  Profiles have that one alone.  */
  NUMBERING_FOREIGN
};

/* Return the numbering that IMAGE has if Clang built it.  */
extern enum llvm_numbering llvm_numbering_of (const struct elf_image *image);

/* Return the position that llvm-profgen gives to LINE and DISCRIMINATOR in
   SCOPE, under NUMBERING.  */
extern struct afdo_position llvm_position (const struct debug_scope *scope,
					   uint32_t line,
					   uint32_t discriminator,
					   enum llvm_numbering numbering);

/* Add to PROFILE what Clang should be told, given the COUNTS of IMAGE and its
   debug information INFO, using up to JOBS threads.  Set *UNDESCRIBED_SHARE to
   the share of the executed code that INFO says nothing about.  */
extern bool llvm_profile_make (struct afdo_profile *profile,
			       const struct block_counts *counts,
			       const struct elf_image *image,
			       struct debug_info *info, unsigned jobs,
			       const struct afdo_progress *progress,
			       double *undescribed_share,
			       struct afdo_diagnostics *diag);

/* Write PROFILE, made as above, to the file NAME in LLVM's text format.  */
extern bool llvm_text_write (const char *name,
			     const struct afdo_profile *profile,
			     struct afdo_diagnostics *diag);

#endif /* AFDO_LLVM_PROFILE_H */
