/* Which profiles have counts on one scale.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COUNT_SCALE_H
#define AFDO_COUNT_SCALE_H

#include "profile/source_profile.h"
#include "support/diagnostic.h"

/* What the profiles of a sum have in common.  All zeros is an empty sum.  */

struct afdo_scale
{
  /* The scales that all of them may be on, as a set.  */
  uint32_t shared;

  /* As in struct afdo_metadata.  */
  uint32_t event;

  /* The first of them, and what its counts are.  */
  const char *name;
  const char *counts;
};

/* Add the profile NAME, which has METADATA, to the sum that SCALE describes,
   or fail if its counts are on another scale.  NAME must outlast SCALE.  */
extern bool afdo_scale_admit (struct afdo_scale *scale,
			      const struct afdo_metadata *metadata,
			      const char *name, struct afdo_diagnostics *diag);

#endif /* AFDO_COUNT_SCALE_H */
