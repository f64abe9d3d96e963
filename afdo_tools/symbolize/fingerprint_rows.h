/* Taking the fingerprints of functions from their debug information.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FINGERPRINT_ROWS_H
#define AFDO_FINGERPRINT_ROWS_H

#include "dwarf/debug_info.h"
#include "profile/fingerprint.h"

/* Return the bit of a profile's producers that stands for PRODUCER.  */
extern uint32_t afdo_producer_bit (const struct debug_producer *producer);

/* Add the locations of FUNCTION to the fingerprints of PROFILE.  SYMBOLS has
   one of its symbols for each scope.  FLAGS may have AFDO_FINGERPRINT_NAMESAKE
   and AFDO_FINGERPRINT_COUNTED, for FUNCTION itself.  */
extern void afdo_take_fingerprints (struct afdo_profile *profile,
				    const struct debug_function *function,
				    const struct afdo_symbol *const *symbols,
				    unsigned flags);

#endif /* AFDO_FINGERPRINT_ROWS_H */
