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
   targets, and LINES.  That has one entry, at this position, for the bytes of
   the instance's own code that were executed.  */
#define LLVM_EXECUTED_BYTES ((struct afdo_position){ 0, 0 })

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

/* Return true if IMAGE was built with -enable-fs-discriminator.  */
extern bool llvm_numbers_by_pass (const struct elf_image *image);

/* Return the position that llvm-profgen gives to LINE and DISCRIMINATOR in
   SCOPE.  BY_PASS is as above.  */
extern struct afdo_position llvm_position (const struct debug_scope *scope,
					   uint32_t line,
					   uint32_t discriminator,
					   bool by_pass);

/* Write PROFILE, made as above, to the file called NAME in LLVM's text format,
   whole or not at all.  */
extern bool llvm_text_write (const char *name,
			     const struct afdo_profile *profile,
			     struct afdo_diagnostics *diag);

#endif /* AFDO_LLVM_PROFILE_H */
