/* The odds of branches that a profile lacks.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Much of what is new to a function is not new to its unit.  It came from a
   helper or from a caller, by an edit or by a change of inlining, or it
   repeats a test that is made elsewhere.  So a new branch is expected to go
   as the same test went in the unit's graphs, and to avoid a call that was
   never made at any of its old places.  Failing such a prior, an
   early return is taken to be for a special case.  Otherwise GCC's static
   estimate stands, since an added test is as often true as false.  */

#include "match/unit.h"

#include "match/tuning.h"

/* The priors are counters.  Each is found by the hash of a test or callee, and
   one of these.  */

enum prior
{
  /* How often the test took each of its edges.  */
  FIRST_EDGE,
  SECOND_EDGE,

  /* In how many places the function is called, and how often.  */
  CALL_SITES,
  CALLS
};

/* Return how often SLOT ran, with its share of merged code.  */

static uint64_t
slot_count (const struct afdo_slot *slot)
{
  return afdo_saturating_add (slot->count, slot->share);
}

void
afdo_add_priors (struct afdo_unit *unit, const struct afdo_graph *graph)
{
  const struct afdo_cfg *cfg = &graph->cfg;

  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    {
      const struct afdo_slot *edges
	= &graph->slots[afdo_edge_slot (cfg, cfg->blocks[block].first_edge)];

      if (afdo_is_condition (cfg, block) && edges[0].seen && edges[1].seen)
	for (enum prior edge = FIRST_EDGE; edge <= SECOND_EDGE; edge++)
	  afdo_count_table_bump (&unit->priors, cfg->blocks[block].test, edge,
				 slot_count (&edges[edge]));
      AFDO_FOR_EACH_CALL (call, cfg, block)
	if (graph->slots[block].seen && cfg->calls[call] != AFDO_INDIRECT_CALL)
	  {
	    afdo_count_table_bump (&unit->priors, cfg->calls[call], CALL_SITES,
				   1);
	    afdo_count_table_bump (&unit->priors, cfg->calls[call], CALLS,
				   slot_count (&graph->slots[block]));
	  }
    }
}

/* Set the two PROBABILITIES of a condition from the same TEST elsewhere in
   UNIT.  Return false if none ever ran.  */

static bool
follow_test (const struct afdo_unit *unit, uint32_t test,
	     double *probabilities)
{
  double first = afdo_count_table_get (&unit->priors, test, FIRST_EDGE);
  double total
    = first + afdo_count_table_get (&unit->priors, test, SECOND_EDGE);
  double static_weight = total * STATIC_SHARE + unit->sample;

  if (total == 0)
    return false;
  probabilities[0]
    = (first + static_weight * probabilities[0]) / (total + static_weight);
  probabilities[1] = 1 - probabilities[0];
  return true;
}

/* Return true if BLOCK of CFG calls a function that the code of UNIT could
   have called, and never did.  Less than a sample's worth of calls is only
   what inference put on a branch that nothing saw.  */

static bool
makes_unused_call (const struct afdo_unit *unit, const struct afdo_cfg *cfg,
		   uint32_t block)
{
  AFDO_FOR_EACH_CALL (call, cfg, block)
    if (afdo_count_table_get (&unit->priors, cfg->calls[call], CALL_SITES) != 0
	&& afdo_count_table_get (&unit->priors, cfg->calls[call], CALLS)
	     < unit->sample)
      return true;
  return false;
}

/* Return true if BLOCK of CFG leads straight to a return.  */

static bool
only_returns (const struct afdo_cfg *cfg, uint32_t block)
{
  if (afdo_block_n_edges (cfg, block) != 1
      || cfg->blocks[block].first_call != cfg->blocks[block + 1].first_call)
    return false;

  uint32_t next = cfg->edges[cfg->blocks[block].first_edge];
  return (next == AFDO_EXIT_BLOCK
	  || (next > block && cfg->blocks[block].content == 0
	      && only_returns (cfg, next)));
}

/* Lower the PROBABILITIES of the edges out of BLOCK of CFG that lead to a
   call that UNIT never made, or that return while another leads to more
   tests.  */

static void
avoid_special_cases (const struct afdo_unit *unit, const struct afdo_cfg *cfg,
		     uint32_t block, double *probabilities)
{
  const uint32_t *next = &cfg->edges[cfg->blocks[block].first_edge];
  uint32_t n_edges = afdo_block_n_edges (cfg, block);
  bool goes_on = false, lowered = false;
  double total = 0;

  for (uint32_t i = 0; i < n_edges; i++)
    goes_on |= next[i] > block && (cfg->blocks[next[i]].test != 0);
  for (uint32_t i = 0; i < n_edges; i++)
    {
      double most
	= (makes_unused_call (unit, cfg, next[i])   ? UNUSED_CALL_ODDS
	   : goes_on && only_returns (cfg, next[i]) ? EARLY_RETURN_ODDS
						    : 1);

      lowered |= probabilities[i] > most;
      total += probabilities[i] = MIN (probabilities[i], most);
    }
  for (uint32_t i = 0; i < n_edges && lowered; i++)
    probabilities[i] /= total;
}

double *
afdo_revise_odds (const struct afdo_unit *unit, const struct afdo_body *body)
{
  const struct afdo_cfg *cfg = &body->cfg;
  size_t size = afdo_cfg_n_slots (cfg) * sizeof (double);
  double *odds = xmemdup (body->guesses, size, size);

  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    {
      uint32_t test = cfg->blocks[block].test;
      double *probabilities
	= &odds[afdo_edge_slot (cfg, cfg->blocks[block].first_edge)];

      if (test != 0
	  && !(afdo_is_condition (cfg, block)
	       && follow_test (unit, test, probabilities)))
	avoid_special_cases (unit, cfg, block, probabilities);
    }
  return odds;
}
