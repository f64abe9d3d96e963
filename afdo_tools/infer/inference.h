/* Inferring the counts of all the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_INFERENCE_H
#define AFDO_INFERENCE_H

#include "infer/block_counts.h"

/* Set *COUNTS to the counts in IMAGE that best explain OBSERVATIONS, using
   up to JOBS threads.  */
extern bool block_counts_infer (struct block_counts *counts,
				const struct elf_image *image,
				const struct observations *observations,
				unsigned jobs,
				const struct afdo_progress *progress,
				struct afdo_diagnostics *diag);

#endif /* AFDO_INFERENCE_H */
