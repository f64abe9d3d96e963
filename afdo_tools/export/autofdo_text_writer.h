/* Writing machine counts as AutoFDO text.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUTOFDO_TEXT_WRITER_H
#define AFDO_AUTOFDO_TEXT_WRITER_H

#include "infer/block_counts.h"

/* Print to STREAM the COUNTS that OBSERVATIONS gave for IMAGE, which ran as
   PATH.  Those of another binary may follow.  */
extern void autofdo_text_print (FILE *stream,
				const struct block_counts *counts,
				const struct observations *observations,
				const struct elf_image *image,
				const char *path);

#endif /* AFDO_AUTOFDO_TEXT_WRITER_H */
