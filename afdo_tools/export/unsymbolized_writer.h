/* Writing machine counts as llvm-profgen's unsymbolized profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_UNSYMBOLIZED_WRITER_H
#define AFDO_UNSYMBOLIZED_WRITER_H

#include "export/context_text.h"

/* Write COUNTS, of IMAGE, to the file called NAME, whole or not at all.  */
extern bool unsymbolized_write (const char *name,
				const struct block_counts *counts,
				const struct elf_image *image,
				struct afdo_diagnostics *diag);

/* Likewise for the ranges and branches of CONTEXTS.  */
extern bool unsymbolized_write_contexts (const char *name,
					 const text_contexts *contexts,
					 const struct elf_image *image,
					 struct afdo_diagnostics *diag);

#endif /* AFDO_UNSYMBOLIZED_WRITER_H */
