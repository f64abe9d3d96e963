/* Turning what has been found for a function into its match.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/unit.h"

#include <assert.h>

void
afdo_evidence_free (struct afdo_evidence_set *evidence)
{
  AFDO_VEC_FREE (evidence->observations);
  AFDO_VEC_FREE (evidence->targets);
  free (evidence->odds);
}

/* Clear NEVER for EDGE of CFG, and for all that it leads to while that is
   set.  */

static void
clear_never_from (const struct afdo_cfg *cfg, uint32_t edge, bool *never)
{
  never[afdo_edge_slot (cfg, edge)] = false;
  if (!never[cfg->edges[edge]])
    return;
  never[cfg->edges[edge]] = false;
  AFDO_FOR_EACH_EDGE (onward, cfg, cfg->edges[edge])
    clear_never_from (cfg, onward, never);
}

/* Clear those zeros of MATCH that are behind a branch of BODY in UNIT that ran
   too seldom or, if that is not NULL, that was not OBSERVED to leave them out.
   So are those behind a switch: its unused cases are the likeliest to serve
   another input, and a jump table reaches them at no cost to the others.
   GCC's own certainties stay.  */

static void
clear_uncertain_zeros (const struct afdo_unit *unit,
		       const struct afdo_body *body, struct afdo_match *match,
		       const bool *observed)
{
  const struct afdo_cfg *cfg = &body->cfg;
  const uint64_t *counts = match->counts;

  for (uint32_t slot = 0; slot < afdo_cfg_n_slots (cfg); slot++)
    match->never[slot] &= counts[slot] == 0;
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    AFDO_FOR_EACH_EDGE (edge, cfg, block)
      {
	uint32_t slot = afdo_edge_slot (cfg, edge);
	bool shown = !observed || observed[slot] || observed[cfg->edges[edge]];

	if (counts[block] != 0 && counts[slot] == 0 && body->guesses[slot] != 0
	    && (counts[block] < unit->conclusive || !shown
		|| afdo_block_n_edges (cfg, block) > 2))
	  clear_never_from (cfg, edge, match->never);
      }
}

/* Order two call targets by call, and then by function.  */

static int
compare_target_names (const void *left, const void *right)
{
  const struct afdo_call_target *a = left, *b = right;

  if (a->call != b->call)
    return AFDO_COMPARE (a->call, b->call);
  return (afdo_same_function (a->symbol, b->symbol)
	    ? 0
	    : strcmp (a->symbol, b->symbol));
}

/* Likewise by call and falling count.  */

static int
compare_target_counts (const void *left, const void *right)
{
  const struct afdo_call_target *a = left, *b = right;

  if (a->call == b->call && a->count != b->count)
    return AFDO_COMPARE (b->count, a->count);
  return compare_target_names (left, right);
}

/* Give MATCH the targets of EVIDENCE in UNIT, with one entry for all the
   clones of a function.  */

static void
take_targets (const struct afdo_unit *unit, struct afdo_match *match,
	      struct afdo_evidence_set *evidence)
{
  struct afdo_call_target *last = NULL;

  match->targets
    = XCNEWVEC (struct afdo_call_target, evidence->targets.length);
  AFDO_VEC_SORT (evidence->targets, compare_target_names);
  AFDO_VEC_FOR_EACH (target, evidence->targets)
    {
      if (!last || compare_target_names (last, target) != 0)
	last = &match->targets[match->n_targets++];
      last->call = target->call;
      last->symbol = last->symbol ?: target->symbol;
      last->count = MIN (last->count + afdo_unit_scale (unit, target->count),
			 AFDO_MAX_COUNT);
    }
}

/* Set MATCH, which is clear, to what EVIDENCE says of BODY in UNIT.  */

static void
weigh_evidence (const struct afdo_unit *unit, const struct afdo_body *body,
		struct afdo_evidence_set *evidence, struct afdo_match *match)
{
  uint32_t n_slots = afdo_cfg_n_slots (&body->cfg);
  bool *observed = XCNEWVEC (bool, n_slots);

  AFDO_VEC_FOR_EACH (observation, evidence->observations)
    {
      observation->count = afdo_unit_scale (unit, observation->count);
      observed[observation->slot] |= observation->count == 0;
    }
  match->counts = XNEWVEC (uint64_t, n_slots);
  match->fit = evidence->coverage
	       * afdo_estimate (body, evidence->odds, &evidence->observations,
				match->counts);
  match->method = match->counts[AFDO_ENTRY_BLOCK] != 0 ? evidence->method
						       : AFDO_NEVER_EXECUTED;
  match->source = evidence->source;
  if (match->method != AFDO_NEVER_EXECUTED)
    {
      match->never = memset (XNEWVEC (bool, n_slots), true, n_slots);
      clear_uncertain_zeros (unit, body, match, observed);
    }
  take_targets (unit, match, evidence);
  qsort (match->targets, match->n_targets, sizeof *match->targets,
	 compare_target_counts);
  free (observed);
}

bool
afdo_unit_conclude (const struct afdo_unit *unit,
		    struct afdo_function *function,
		    struct afdo_evidence_set *evidence, double min_fit)
{
  struct afdo_match match
    = { .fit = evidence->coverage, .coverage = evidence->coverage };

  if (match.fit >= min_fit)
    weigh_evidence (unit, &function->body, evidence, &match);
  afdo_evidence_free (evidence);

  bool fits = match.fit >= min_fit;
  function->match.fit = MAX (function->match.fit, match.fit);
  afdo_match_clear (fits ? &function->match : &match);
  if (fits)
    function->match = match;
  return fits;
}

void
afdo_match_update (const struct afdo_unit *unit,
		   struct afdo_function *function)
{
  struct afdo_match *match = &function->match;

  assert (match->method > AFDO_NEVER_EXECUTED);
  if (!match->rounded)
    afdo_verify_flow (&function->body, match->counts);
  if (!match->never)
    match->never = XCNEWVEC (bool, afdo_cfg_n_slots (&function->body.cfg));
  clear_uncertain_zeros (unit, &function->body, match, NULL);
  if (match->n_targets > 1)
    qsort (match->targets, match->n_targets, sizeof *match->targets,
	   compare_target_counts);
}
