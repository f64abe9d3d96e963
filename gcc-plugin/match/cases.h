/* Undoing the merging of tails among the cases of a computed goto.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CASES_H
#define AFDO_CASES_H

#include "match/estimate.h"

/* STARTS has the counts of the blocks of CFG that begin cases.  Lower each
   of OBSERVATIONS to the count of the case that it is in, if it is in just one
   and not in or behind a loop there.  */
extern void afdo_limit_cases (const struct afdo_cfg *cfg,
			      const afdo_observations *starts,
			      afdo_observations *observations);

#endif /* AFDO_CASES_H */
