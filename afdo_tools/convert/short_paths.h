/* Leaving the folders of a checkout out of a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SHORT_PATHS_H
#define AFDO_SHORT_PATHS_H

#include "profile/source_profile.h"
#include "support/diagnostic.h"

/* Replace *PROFILE, which is called NAME, by one in which the file of a symbol
   has only the folders that tell it from its namesakes.  */
extern bool shorten_paths (struct afdo_profile **profile, const char *name,
			   unsigned jobs, struct afdo_diagnostics *diag);

#endif /* AFDO_SHORT_PATHS_H */
