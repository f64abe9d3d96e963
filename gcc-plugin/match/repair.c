/* Making a flow again of the counts that GCC has.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/unit.h"

#include "match/tuning.h"

void
afdo_match_repair (struct afdo_function *function, const uint64_t *counts)
{
  const struct afdo_body *body = &function->body;
  struct afdo_match *match = &function->match;
  uint32_t n_slots = afdo_cfg_n_slots (&body->cfg);
  afdo_observations observations = { 0 };

  for (uint32_t slot = 0; slot < n_slots; slot++)
    if (counts[slot] != AFDO_UNKNOWN_COUNT)
      {
	float cost = (slot == AFDO_ENTRY_BLOCK	  ? REPAIR_ENTRY_COST
		      : slot < body->cfg.n_blocks ? 1
						  : REPAIR_EDGE_COST);

	AFDO_VEC_PUSH (
	  observations,
	  (struct afdo_observation){ slot, MIN (counts[slot], AFDO_MAX_COUNT),
				     cost, cost });
      }
  match->counts = XNEWVEC (uint64_t, n_slots);
  match->fit = afdo_estimate (body, NULL, &observations, match->counts);
  match->method
    = match->counts[AFDO_ENTRY_BLOCK] != 0 ? AFDO_BY_BLOCK : AFDO_MISMATCH;

  /* GCC's certainties stay.  */
  match->never = XNEWVEC (bool, n_slots);
  for (uint32_t slot = 0; slot < n_slots; slot++)
    match->never[slot] = match->counts[slot] == 0 && body->guesses[slot] == 0;
  AFDO_VEC_FREE (observations);
}
