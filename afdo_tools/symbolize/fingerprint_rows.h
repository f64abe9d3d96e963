/* Taking the fingerprints of functions from their debug information.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FINGERPRINT_ROWS_H
#define AFDO_FINGERPRINT_ROWS_H

#include "dwarf/debug_info.h"
#include "profile/fingerprint.h"

/* Add the locations of FUNCTION, whose code is that of a function with a
   namesake if HAS_NAMESAKE, to the fingerprints of PROFILE.  SYMBOLS has one
   of its symbols for each scope.  */
extern void afdo_take_fingerprints (struct afdo_profile *profile,
				    const struct debug_function *function,
				    const struct afdo_symbol *const *symbols,
				    bool has_namesake);

#endif /* AFDO_FINGERPRINT_ROWS_H */
