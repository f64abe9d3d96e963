/* Keeping a good profile from an empty one.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_EMPTY_PROFILE_H
#define AFDO_EMPTY_PROFILE_H

#include "profile/source_profile.h"
#include "support/diagnostic.h"

/* Return true if nothing ran, by PROFILE.  */
extern bool profile_is_empty (const struct afdo_profile *profile);

/* Fail unless an empty profile may be written to NAME.  It may where there is
   no file, or one without counts: GCC's bootstrap converts empty captures, and
   may do so twice.  */
extern bool empty_profile_may_replace (const char *name,
				       struct afdo_diagnostics *diag);

#endif /* AFDO_EMPTY_PROFILE_H */
