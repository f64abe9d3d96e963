/* Writing profile files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GCOV_WRITER_H
#define AFDO_GCOV_WRITER_H

#include "profile/source_profile.h"
#include "support/byte_buffer.h"
#include "support/diagnostic.h"

/* Append LOWERED to BUFFER in VERSION 1, 2 or 3 of the stock format.  That
   keeps 16 bits of each line and discriminator, and holds files and times
   only in version 3.  Functions need not be sorted.  */
extern void afdo_gcov_encode (afdo_buffer *buffer, unsigned version,
			      const struct afdo_profile *lowered);

/* Write the file called NAME, whole or not at all: LOWERED as above, and then
   SECTION, which holds its source and is released.  */
extern bool afdo_gcov_write (const char *name, unsigned version,
			     const struct afdo_profile *lowered,
			     afdo_buffer section,
			     struct afdo_diagnostics *diag);

#endif /* AFDO_GCOV_WRITER_H */
