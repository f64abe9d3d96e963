/* From scattered and fallible counts to a flow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ESTIMATE_H
#define AFDO_ESTIMATE_H

#include "match/match.h"
#include "support/vec.h"

/* A count that the profile gives for a slot.  */

struct afdo_observation
{
  uint32_t slot;
  uint64_t count;

  /* What each execution costs that the slot is given beyond COUNT, and each
     that it is denied.  If both are 0, this is only a hint at how a flow
     divides.  */
  float excess_cost;
  float deficit_cost;
};

typedef AFDO_VEC (struct afdo_observation) afdo_observations;

/* Set COUNTS, by slot, to the flow through BODY that departs from
   OBSERVATIONS at the least cost.  Where they leave it open, it follows the
   body's guesses.  Return how well it agrees with them, from 0 to 1.  */
extern double afdo_estimate (const struct afdo_body *body,
			     const afdo_observations *observations,
			     uint64_t *counts);

#endif /* AFDO_ESTIMATE_H */
