/* Profiles made from a seed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GENERATE_H
#define AFDO_GENERATE_H

#include "profile/source_profile.h"

/* Return the next number below LIMIT from the generator *STATE.  */
extern uint64_t random_below (uint64_t *state, uint64_t limit);

/* Return a profile for SEED, from a program of N_FUNCTIONS functions.  Those
   of different seeds overlap in part.  If STOCK_VERSION is not 0, it has
   nothing that this version of the stock format cannot hold.  */
extern struct afdo_profile *
generate_profile (uint64_t seed, unsigned n_functions, unsigned stock_version);

#endif /* AFDO_GENERATE_H */
