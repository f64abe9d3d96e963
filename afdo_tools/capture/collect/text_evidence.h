/* Working out from the code what a text leaves unsaid.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TEXT_EVIDENCE_H
#define AFDO_TEXT_EVIDENCE_H

#include "observations/observations.h"

struct elf_image;

/* Make OBSERVATIONS of IMAGE, which are from a text, what they would have been
   had they come from the capture that the text was made of.  */
extern void text_evidence_complete (struct observations *observations,
				    const struct elf_image *image);

#endif /* AFDO_TEXT_EVIDENCE_H */
