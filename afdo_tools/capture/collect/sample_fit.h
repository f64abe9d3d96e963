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

/* Return how IMAGE fits what the workers of SESSION have counted in FILE, at
   the places that have just the MARKS of PLACE_COPY.  */
extern enum sample_fit sample_fit (const struct capture_session *session,
				   const struct mapped_file *file,
				   uint64_t marks,
				   const struct elf_image *image);

/* The same for FILE itself, where IMAGE may be a later build of it.  Samples
   prove nothing that fit a function or loop which may have been moved.  */
extern enum sample_fit
sample_fit_of_rebuild (const struct capture_session *session,
		       const struct mapped_file *file,
		       const struct elf_image *image);

/* Return false if IMAGE is a module, and samples that SESSION has of it as
   FILE may be in code that the kernel has laid out otherwise.  */
extern bool samples_fit_layout (const struct capture_session *session,
				const struct mapped_file *file,
				const struct elf_image *image);

#endif /* AFDO_SAMPLE_FIT_H */
