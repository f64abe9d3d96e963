/* Whether a profile helped.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_VERDICT_H
#define AFDO_VERDICT_H

#include "support/diagnostic.h"

/* The seconds that a command took with each of two builds, in turn.  */

struct timed_pair
{
  double before, after;
};

typedef AFDO_VEC (struct timed_pair) timed_pairs;

/* Print what PAIRS, which are two or more, show.  */
extern void verdict_print_times (const timed_pairs *pairs);

/* Print the share of the counts in PROFILE that is not stale, by the plugin's
   REPORT.  Fail if there is none.  */
extern bool verdict_print_matches (const char *profile, const char *report,
				   struct afdo_diagnostics *diag);

#endif /* AFDO_VERDICT_H */
