/* Writing the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SECTION_WRITER_H
#define AFDO_SECTION_WRITER_H

#include "profile/source_profile.h"
#include "support/byte_buffer.h"

/* Append the section for SOURCE to BUFFER.  Nothing of SOURCE is lost, and
   equal profiles give equal bytes.  */
extern void afdo_section_encode (afdo_buffer *buffer,
				 const struct afdo_profile *source);

/* Return that section in a new buffer.  The graphs of SOURCE are written
   first and then released, which makes room for lowering.  */
extern afdo_buffer afdo_section_finish (struct afdo_profile *source);

#endif /* AFDO_SECTION_WRITER_H */
