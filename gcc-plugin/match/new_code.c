/* Guessing how often the code that a profile lacks will run.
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

#include "match/new_code.h"

#include <assert.h>

#include "match/paths.h"
#include "match/verify.h"

/* The most that an edge weighs, out of 1, if it leads to a call that was never
   made, and if it returns early.  */
#define RARE 0.02
#define EARLY_RETURN 0.1

/* A prior leaves this much to the static estimate.  */
#define STATIC_SHARE (1.0 / 256)

/* A count of this many samples is not chance.  */
#define FIRM_SAMPLES 50

/* The least probability of leaving a loop, and the most executions of a block
   for each call of its function.  */
#define MIN_EXIT 1e-4
#define MAX_FREQUENCY 1e9

static int
compare_priors (const void *left, const void *right)
{
  const struct afdo_prior *a = left, *b = right;
  return (a->hash != b->hash ? AFDO_COMPARE (a->hash, b->hash)
			     : AFDO_COMPARE (a->successor, b->successor));
}

/* Return how often EDGE of GRAPH was taken, or a negative number if that is
   not known.  N_SOURCES has the number of edges into each block.  */

static double
edge_count (const struct afdo_graph *graph, const uint32_t *n_sources,
	    uint32_t edge)
{
  uint32_t next = graph->cfg.edges[edge];
  const struct afdo_slot *slot
    = &graph->slots[afdo_edge_slot (&graph->cfg, edge)];

  if (!slot->seen && n_sources[next] == 1)
    slot = &graph->slots[next];
  return slot->seen ? (double) slot->count + slot->share : -1;
}

/* Return what the edges out of BLOCK of CFG are known by.  */

static uint32_t
branch_hash (const struct afdo_cfg *cfg, uint32_t block)
{
  return cfg->blocks[block].test + 2 * afdo_block_n_edges (cfg, block);
}

/* Add the branch that ends BLOCK of GRAPH to the priors of UNIT.  One of
   its edges may follow from the rest.  */

static void
note_branch (struct afdo_unit *unit, const struct afdo_graph *graph,
	     const uint32_t *n_sources, uint32_t block)
{
  const struct afdo_cfg *cfg = &graph->cfg;
  double left = (double) graph->slots[block].count + graph->slots[block].share;
  unsigned n_unknown = 0;

  AFDO_FOR_EACH_EDGE (edge, cfg, block)
    if (edge_count (graph, n_sources, edge) < 0)
      n_unknown++;
    else
      left -= edge_count (graph, n_sources, edge);
  if (n_unknown > graph->slots[block].seen)
    return;

  AFDO_FOR_EACH_EDGE (edge, cfg, block)
    {
      double count = edge_count (graph, n_sources, edge);
      AFDO_VEC_PUSH (unit->priors,
		     (struct afdo_prior){ branch_hash (cfg, block),
					  edge - cfg->blocks[block].first_edge,
					  count < 0 ? MAX (left, 0) : count });
    }
}

/* Add the branches and the calls of GRAPH to the priors of UNIT.  */

static void
note_graph (struct afdo_unit *unit, const struct afdo_graph *graph)
{
  const struct afdo_cfg *cfg = &graph->cfg;
  uint32_t *n_sources = XCNEWVEC (uint32_t, cfg->n_blocks);

  for (uint32_t edge = 0; edge < cfg->n_edges; edge++)
    n_sources[cfg->edges[edge]]++;
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    {
      const struct afdo_slot *slot = &graph->slots[block];

      if (cfg->blocks[block].test != 0)
	note_branch (unit, graph, n_sources, block);
      AFDO_FOR_EACH_CALL (call, cfg, block)
	if (slot->seen && cfg->calls[call] != AFDO_INDIRECT_CALL)
	  AFDO_VEC_PUSH (unit->priors, (struct afdo_prior){
					 cfg->calls[call], AFDO_PRIOR_CALL,
					 (double) slot->count + slot->share });
    }
  free (n_sources);
}

/* List the priors in the graphs that UNIT has decoded.  */

static void
list_priors (struct afdo_unit *unit)
{
  struct afdo_prior *last = NULL;

  AFDO_VEC_FOR_EACH (graph, unit->graphs)
    if ((*graph)->state == AFDO_GRAPH_RAN)
      note_graph (unit, *graph);
  AFDO_VEC_SORT (unit->priors, compare_priors);
  AFDO_VEC_FOR_EACH (prior, unit->priors)
    if (last && compare_priors (last, prior) == 0)
      last->count += prior->count;
    else
      *(last = last ? last + 1 : prior) = *prior;
  if (last)
    unit->priors.length = last + 1 - unit->priors.items;
  unit->has_priors = true;
}

static const struct afdo_prior *
find_prior (const struct afdo_unit *unit, uint32_t hash, uint32_t successor)
{
  struct afdo_prior key = { hash, successor, 0 };

  return (unit->priors.length == 0
	    ? NULL
	    : bsearch (&key, unit->priors.items, unit->priors.length,
		       sizeof key, compare_priors));
}

/* Set the PROBABILITIES of the edges out of BLOCK of CFG from the same
   branch elsewhere in UNIT.  Return false if none ever ran.  */

static bool
follow_branches (const struct afdo_unit *unit, const struct afdo_cfg *cfg,
		 uint32_t block, double *probabilities)
{
  uint32_t n_edges = afdo_block_n_edges (cfg, block);
  const struct afdo_prior *priors
    = find_prior (unit, branch_hash (cfg, block), n_edges - 1);
  double total = 0;

  if (!priors)
    return false;

  /* A branch is listed with all its edges.  */
  priors -= n_edges - 1;
  assert (priors >= unit->priors.items && priors->successor == 0);
  for (uint32_t i = 0; i < n_edges; i++)
    total += priors[i].count;

  double static_weight = total * STATIC_SHARE + afdo_unit_sample_weight (unit);
  for (uint32_t i = 0; i < n_edges && total > 0; i++)
    probabilities[i] = (priors[i].count + static_weight * probabilities[i])
		       / (total + static_weight);
  return total > 0;
}

/* Return true if BLOCK of CFG calls a function that the code of UNIT could
   have called, and never did.  Less than a sample's worth of calls is only
   what inference put on a branch that nothing saw.  */

static bool
makes_unused_call (const struct afdo_unit *unit, const struct afdo_cfg *cfg,
		   uint32_t block)
{
  AFDO_FOR_EACH_CALL (call, cfg, block)
    {
      const struct afdo_prior *calls
	= find_prior (unit, cfg->calls[call], AFDO_PRIOR_CALL);
      if (calls && calls->count < afdo_unit_sample_weight (unit))
	return true;
    }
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
      double most = (makes_unused_call (unit, cfg, next[i])   ? RARE
		     : goes_on && only_returns (cfg, next[i]) ? EARLY_RETURN
							      : 1);

      lowered |= probabilities[i] > most;
      total += probabilities[i] = MIN (probabilities[i], most);
    }
  for (uint32_t i = 0; i < n_edges && lowered; i++)
    probabilities[i] /= total;
}

/* Sends a flow through the blocks of a CFG in reverse postorder.  */

struct propagator
{
  const struct afdo_cfg *cfg;
  double *guesses;

  /* The blocks in postorder, and by block its place there.  */
  uint32_t *order;
  uint32_t *places;

  /* By block: its executions for each time that it is reached from before,
     if it heads a loop, or else 0.  */
  double *iterations;
};

/* Set the guesses of the blocks of PROPAGATOR to the flow that comes of one
   arrival at START.  Return how much of that comes back there.  */

static double
propagate (struct propagator *propagator, uint32_t start)
{
  const struct afdo_cfg *cfg = propagator->cfg;
  double *guesses = propagator->guesses, back = 0;

  memset (guesses, 0, cfg->n_blocks * sizeof *guesses);
  guesses[start] = 1;
  for (uint32_t place = propagator->places[start] + 1; place-- > 0;)
    {
      uint32_t block = propagator->order[place];

      guesses[block]
	= MIN (guesses[block] * MAX (propagator->iterations[block], 1),
	       MAX_FREQUENCY);
      AFDO_FOR_EACH_EDGE (edge, cfg, block)
	{
	  uint32_t next = cfg->edges[edge];
	  double flow = guesses[block] * guesses[afdo_edge_slot (cfg, edge)];

	  if (next == start)
	    back += flow;
	  else if (propagator->places[next] < place)
	    guesses[next] += flow;
	}
    }
  return back;
}

/* Work out the GUESSES for the blocks of CFG from those for its edges, as Wu
   and Larus do: inner loops first.  */

static void
guess_blocks (const struct afdo_cfg *cfg, double *guesses)
{
  uint32_t length;
  struct propagator propagator
    = { cfg, guesses, afdo_postorder (cfg, &length),
	XCNEWVEC (uint32_t, cfg->n_blocks), XCNEWVEC (double, cfg->n_blocks) };

  for (uint32_t place = 0; place < length; place++)
    propagator.places[propagator.order[place]] = place;
  for (uint32_t place = 0; place < length; place++)
    AFDO_FOR_EACH_EDGE (edge, cfg, propagator.order[place])
      if (propagator.places[cfg->edges[edge]] >= place)
	propagator.iterations[cfg->edges[edge]] = 1;

  for (uint32_t place = 0; place < length; place++)
    {
      uint32_t block = propagator.order[place];
      if (propagator.iterations[block] == 0)
	continue;

      double back = propagate (&propagator, block);
      propagator.iterations[block] = 1 / MAX (1 - back, MIN_EXIT);
    }
  propagate (&propagator, AFDO_ENTRY_BLOCK);
  free (propagator.iterations);
  free (propagator.places);
  free (propagator.order);
}

double *
afdo_revise_guesses (struct afdo_unit *unit, const struct afdo_body *body)
{
  const struct afdo_cfg *cfg = &body->cfg;
  size_t size = afdo_cfg_n_slots (cfg) * sizeof (double);
  double *guesses = xmemdup (body->guesses, size, size);

  if (!unit->has_priors)
    list_priors (unit);
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    {
      double *probabilities
	= &guesses[afdo_edge_slot (cfg, cfg->blocks[block].first_edge)];

      if (cfg->blocks[block].test != 0
	  && !follow_branches (unit, cfg, block, probabilities))
	avoid_special_cases (unit, cfg, block, probabilities);
    }
  if (memcmp (guesses, body->guesses, size) != 0)
    guess_blocks (cfg, guesses);
  return guesses;
}

/* Give the function of ENTRY, which has no counts, what else UNIT knows.  */

static void
guess_function (struct afdo_unit *unit, const struct afdo_entry *entry)
{
  struct afdo_function *function = entry->function;
  struct afdo_match *match = &function->match;

  match->guesses = afdo_revise_guesses (unit, &function->body);
  match->may_run_long
    = (match->method == AFDO_MISMATCH
       || (match->method == AFDO_ABSENT && afdo_unit_lists_all (unit)));
  if (match->method == AFDO_MISMATCH && entry->merged)
    match->former_calls = afdo_unit_scale (unit, entry->merged->head);
}

/* If FUNCTION now has several times as many CALLS as entries, multiply its
   counts to match.  */

static void
follow_calls (const struct afdo_unit *unit, struct afdo_function *function,
	      uint64_t calls)
{
  struct afdo_match *match = &function->match;
  uint32_t n_slots = afdo_cfg_n_slots (&function->body.cfg);
  uint64_t entries = MAX (match->counts[AFDO_ENTRY_BLOCK], 1);
  uint64_t largest = 1, factor = calls / entries;

  /* A whole factor keeps the flow exact.  Take the nearest.  */
  factor += factor >= 2 && calls % entries > entries / 2;

  /* Its entries may have been missed, so keep within the rest of the profile.
   */
  for (uint32_t slot = 0; slot < n_slots; slot++)
    largest = MAX (largest, match->counts[slot]);
  factor
    = MIN (factor, afdo_unit_scale (unit, unit->store.max_count) / largest);
  if (factor < 2 || calls < FIRM_SAMPLES * afdo_unit_sample_weight (unit))
    return;

  for (uint32_t slot = 0; slot < n_slots; slot++)
    match->counts[slot] *= factor;
  for (uint32_t i = 0; i < match->n_targets; i++)
    match->targets[i].count = MIN (match->targets[i].count, largest) * factor;
}

/* Add the calls of FUNCTION, which has counts, to CALLS, which is by the
   number of the callee.  */

static void
add_calls (const struct afdo_function *function, uint64_t *calls)
{
  const struct afdo_body *body = &function->body;

  for (uint32_t block = 0; block < body->cfg.n_blocks; block++)
    AFDO_FOR_EACH_CALL (call, &body->cfg, block)
      if (body->callees[call].function)
	afdo_count_add (&calls[body->callees[call].function->number],
			function->match.counts[block]);
}

void
afdo_unit_guess_new_code (struct afdo_unit *unit)
{
  /* Only the calls from functions that have changed can be news.  */
  uint64_t *calls = XCNEWVEC (uint64_t, unit->entries.length);

  AFDO_VEC_FOR_EACH (entry, unit->entries)
    {
      struct afdo_function *function = (*entry)->function;
      enum afdo_method method = function->match.method;

      if (method <= AFDO_NEVER_EXECUTED)
	guess_function (unit, *entry);
      else
	follow_calls (unit, function, calls[function->number]);
      if (method == AFDO_BY_CHANGED_BLOCK || method == AFDO_BY_CHANGED_LINE)
	add_calls (function, calls);
      afdo_verify_match (function);
    }
  free (calls);
}
