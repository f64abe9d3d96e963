/* How much of a profile no longer fits the sources.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_STALENESS_H
#define AFDO_STALENESS_H

#include "profile/source_profile.h"
#include "support/diagnostic.h"

/* Shares are of all the counts of the profile.  */

struct stale_function
{
  const struct afdo_symbol *symbol;

  /* The share of its own lines, wherever they were inlined, and the part of
     that which is stale.  */
  double share, stale;
};

struct staleness
{
  /* The share that is stale, which is 1 for an empty profile.  */
  double stale;

  /* The functions that add to it, the largest part first.  */
  AFDO_VEC (struct stale_function) functions;
};

/* Fill *STALENESS for PROFILE from the plugin's REPORT on a whole build with
   it.  The caller frees the functions.  */
extern bool staleness_measure (struct staleness *staleness,
			       const struct afdo_profile *profile,
			       const char *report,
			       struct afdo_diagnostics *diag);

#endif /* AFDO_STALENESS_H */
