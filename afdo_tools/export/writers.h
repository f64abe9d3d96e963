/* Writing machine counts in the formats of other tools.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_WRITERS_H
#define AFDO_WRITERS_H

#include "export/context_text.h"

/* Print to STREAM, as AutoFDO text, the COUNTS that OBSERVATIONS gave for
   IMAGE, which ran as PATH.  Those of another binary may follow.  */
extern void autofdo_text_print (FILE *stream,
				const struct block_counts *counts,
				const struct observations *observations,
				const struct elf_image *image,
				const char *path);

/* Write COUNTS, of IMAGE, to the file NAME as an unsymbolized profile.  */
extern bool unsymbolized_write (const char *name,
				const struct block_counts *counts,
				const struct elf_image *image,
				struct afdo_diagnostics *diag);

/* Likewise for the ranges and branches of CONTEXTS.  */
extern bool unsymbolized_write_contexts (const char *name,
					 const text_contexts *contexts,
					 const struct elf_image *image,
					 struct afdo_diagnostics *diag);

/* Write COUNTS, of IMAGE, to the file NAME for BOLT.  They came from
   OBSERVATIONS, which give the mispredictions.  */
extern bool fdata_write (const char *name, const struct block_counts *counts,
			 const struct observations *observations,
			 const struct elf_image *image,
			 struct afdo_diagnostics *diag);

#endif /* AFDO_WRITERS_H */
