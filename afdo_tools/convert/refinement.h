/* Adding counts by machine block to an earlier profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_REFINEMENT_H
#define AFDO_REFINEMENT_H

#include "convert/conversion.h"

/* Write the profile that CONVERSION is to refine, with the machine graphs of
   its source profile in place of any that it had.  */
extern bool write_refinement (struct conversion *conversion,
			      struct afdo_diagnostics *diag);

#endif /* AFDO_REFINEMENT_H */
