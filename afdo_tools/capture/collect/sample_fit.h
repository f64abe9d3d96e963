/* Whether the samples in a mapped file are of the code of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SAMPLE_FIT_H
#define AFDO_SAMPLE_FIT_H

#include "capture/core/capture_session.h"

enum sample_fit
{
  /* They are too few to matter.  */
  FIT_NEGLIGIBLE,

  /* They fit, but might as well fit other code.  So do any plain samples where
     all instructions have one size.  */
  FIT_POSSIBLE,

  /* They fit as those of other code would not.  */
  FIT_PROVEN,

  /* Too many do not fit, but most do.  */
  FIT_PARTLY,
  FIT_NOT
};

/* Return how IMAGE fits what SESSION has counted in FILE, at the places that
   have just the MARKS of PLACE_COPY.  If IMAGE may have been REBUILT, samples
   prove nothing that fit a function or loop which may have been moved.  */
extern enum sample_fit sample_fit (const struct capture_session *session,
				   const struct mapped_file *file,
				   uint64_t marks, bool rebuilt,
				   const struct elf_image *image);

/* Return false if IMAGE is a module, and samples that SESSION has of it as
   FILE may be in code that the kernel has laid out otherwise.  */
extern bool samples_fit_layout (const struct capture_session *session,
				const struct mapped_file *file,
				const struct elf_image *image);

#endif /* AFDO_SAMPLE_FIT_H */
