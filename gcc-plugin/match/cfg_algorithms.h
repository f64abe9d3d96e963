/* Algorithms on CFGs, which know nothing of profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CFG_ALGORITHMS_H
#define AFDO_CFG_ALGORITHMS_H

#include "match/match.h"
#include "support/vec.h"

/* Return true if BLOCK of CFG ends in a test with two outcomes.  */

static inline bool
afdo_is_condition (const struct afdo_cfg *cfg, uint32_t block)
{
  return cfg->blocks[block].test != 0 && afdo_block_n_edges (cfg, block) == 2;
}

/* estimate.c */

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

/* Set COUNTS, by slot, to the flow through BODY that departs from OBSERVATIONS
   at the least cost.  Where they leave it open, its edges follow ODDS, by
   slot, or the body's guesses if that is NULL.  Return how well it agrees with
   them, from 0 to 1.  */
extern double afdo_estimate (const struct afdo_body *body, const double *odds,
			     const afdo_observations *observations,
			     uint64_t *counts);

/* paths.c */

/* Add AMOUNT executions of BLOCK to the COUNTS of BODY, along the likeliest
   path from the entry through it to an end.  */
extern void afdo_add_executions (const struct afdo_body *body,
				 uint64_t *counts, uint32_t block,
				 uint64_t amount);

/* Samples can show a loop and miss the edge into it.  Add executions to the
   COUNTS of BODY until every block that has any is entered.  */
extern void afdo_connect_loops (const struct afdo_body *body,
				uint64_t *counts);

/* Return the largest of the COUNTS of the blocks of BODY.  */
extern uint64_t afdo_largest_count (const struct afdo_body *body,
				    const uint64_t *counts);

/* Assert that COUNTS, by slot, are a flow through BODY, and that all the
   indices in BODY are in range.  No profile can make these fail.  */
extern void afdo_verify_flow (const struct afdo_body *body,
			      const uint64_t *counts);
extern void afdo_verify_body (const struct afdo_body *body);

/* align_blocks.c */

/* How alike two blocks are, in rising order.  */

enum afdo_likeness
{
  AFDO_UNLIKE,

  /* They only have the same place between blocks that are paired.  */
  AFDO_SAME_PLACE,

  /* They end in the same test, or call the same function.  */
  AFDO_SIMILAR,

  AFDO_IDENTICAL
};

struct afdo_block_pair
{
  /* Meaningless if the likeness is AFDO_UNLIKE.  */
  uint32_t old_block;
  enum afdo_likeness likeness;
};

/* Return a new array that gives, for each block of the CFG NOW, the block
   of OLD that it used to be.  Their entries and exits are paired if
   SAME_ENTRY.  */
extern struct afdo_block_pair *afdo_align_blocks (const struct afdo_cfg *old,
						  const struct afdo_cfg *now,
						  bool same_entry);

#endif /* AFDO_CFG_ALGORITHMS_H */
