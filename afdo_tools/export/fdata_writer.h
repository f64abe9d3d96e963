/* Writing machine counts as a profile for BOLT.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FDATA_WRITER_H
#define AFDO_FDATA_WRITER_H

#include "infer/block_counts.h"

/* Write COUNTS, of IMAGE, to the file called NAME, whole or not at all.  They
   came from OBSERVATIONS, which give the mispredictions.  */
extern bool fdata_write (const char *name, const struct block_counts *counts,
			 const struct observations *observations,
			 const struct elf_image *image,
			 struct afdo_diagnostics *diag);

#endif /* AFDO_FDATA_WRITER_H */
