/* From machine block counts to a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOLIZE_H
#define AFDO_SYMBOLIZE_H

#include "support/diagnostic.h"
#include "support/progress.h"

struct afdo_profile;
struct block_counts;
struct debug_info;
struct elf_image;

/* Add to PROFILE how often each source position and each tagged block ran,
   given the COUNTS of IMAGE and its debug information INFO, using up to JOBS
   threads.  Of the profile's metadata this sets only the producers.  Set
   *UNDESCRIBED_SHARE to the share of the executed code that INFO says nothing
   about.  */
extern bool symbolize (struct afdo_profile *profile,
		       const struct block_counts *counts,
		       const struct elf_image *image, struct debug_info *info,
		       unsigned jobs, const struct afdo_progress *progress,
		       double *undescribed_share,
		       struct afdo_diagnostics *diag);

#endif /* AFDO_SYMBOLIZE_H */
