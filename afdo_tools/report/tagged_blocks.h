/* The counts of the plugin's tags, in a form that can be compared.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TAGGED_BLOCKS_H
#define AFDO_TAGGED_BLOCKS_H

#include "profile/source_profile.h"

/* Return true if PROFILE has counts by block.  */
extern bool has_tagged_blocks (const struct afdo_profile *profile);

/* Return a new profile with a position for each block of PROFILE, but for
   those that have lost their tags in either that or OTHER.  */
extern struct afdo_profile *tagged_blocks (const struct afdo_profile *profile,
					   const struct afdo_profile *other);

#endif /* AFDO_TAGGED_BLOCKS_H */
