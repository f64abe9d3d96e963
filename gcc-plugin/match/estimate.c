/* From scattered and fallible counts to a flow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The counts that reach the plugin are not noisy so much as right or wrong.
   Most agree exactly.  One is too low where jump threading went round its
   block, and too high where its block was merged with another.  An average
   would spread such a fault over the whole function, so the flow should keep
   the sum of the absolute errors least, which lets the majority prevail.
   The Poisson solver finds that flow if it is run a few times, with each
   count weighted by the inverse of its last error.

   A second step keeps what the counts have decided, and fills in the rest,
   such as the arms of a branch that became a conditional move, from GCC's
   static estimates.  Where the sampled build merged two equal tests, one has
   no counts and the other those of both, which are then the better guide.  */

#include "match/cfg_algorithms.h"

#include <assert.h>

#include "flow/flow_network.h"
#include "match/tuning.h"

struct estimator
{
  const struct afdo_body *body;
  const afdo_observations *observations;

  /* The first arcs are the slots.  */
  struct afdo_flow_network network;

  /* The count that a flow of 1 stands for.  */
  double unit;

  /* By arc: true if the observations leave its flow open.  */
  bool *open;

  /* By slot: the flow that is hinted at, or 0.  */
  double *hints;

  /* By slot: the probability by which an open edge shares in a flow.  */
  double *odds;
};

/* Give each block of ESTIMATOR's body two nodes, and each slot an arc.  */

static void
build_network (struct estimator *estimator)
{
  const struct afdo_cfg *cfg = &estimator->body->cfg;
  struct afdo_flow_network *network = &estimator->network;

  network->n_nodes = 1;
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    {
      uint32_t in
	= block == AFDO_ENTRY_BLOCK ? AFDO_FLOW_OUTSIDE : network->n_nodes++;
      bool ends
	= block != AFDO_ENTRY_BLOCK && afdo_block_n_edges (cfg, block) == 0;
      afdo_flow_add_arc (network, in,
			 ends ? AFDO_FLOW_OUTSIDE : network->n_nodes++);
    }
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    AFDO_FOR_EACH_EDGE (edge, cfg, block)
      afdo_flow_add_arc (network, network->arcs.items[block].to,
			 network->arcs.items[cfg->edges[edge]].from);
  afdo_flow_connect (network, LEAK_COST);
}

/* Return the count that a flow of 1 is to stand for, given OBSERVATIONS.  */

static double
choose_unit (const afdo_observations *observations)
{
  uint64_t smallest = UINT64_MAX, largest = 0;

  AFDO_VEC_FOR_EACH (observation, *observations)
    if (observation->count != 0 && observation->excess_cost != 0)
      {
	smallest = MIN (smallest, observation->count);
	largest = MAX (largest, observation->count);
      }
  return largest == 0 ? 1 : MAX (smallest, largest / MAX_RANGE);
}

/* Return the weight at which OBSERVATION pulls as hard as its costs say, if
   its slot has COUNT.  */

static double
weight_at (const struct afdo_observation *observation, double count)
{
  if (observation->count == 0)
    return observation->excess_cost;

  double error = 1 - observation->count / MAX (count, 1e-3);
  double mean = (observation->excess_cost + observation->deficit_cost) / 2;
  if (error > NOISE)
    return observation->excess_cost / error;
  if (error < -NOISE)
    return observation->deficit_cost / -error;
  return mean / NOISE;
}

/* Return what flow costs in SLOT of BODY, unless it is seen there.  */

static double
base_cost (const struct afdo_body *body, uint32_t slot)
{
  if (slot >= body->cfg.n_blocks)
    return body->guesses[slot] == 0 ? UNLIKELY_COST : UNOBSERVED_COST;

  /* Otherwise a call of abort would be the cheapest exit.  */
  return (slot != AFDO_EXIT_BLOCK && afdo_block_n_edges (&body->cfg, slot) == 0
	    ? NORETURN_COST
	    : UNOBSERVED_COST);
}

/* Solve ESTIMATOR's network with its observations at WEIGHTS.  */

static void
solve_weighted (struct estimator *estimator, const double *weights)
{
  const struct afdo_body *body = estimator->body;
  struct afdo_flow_arc *arcs = estimator->network.arcs.items;

  for (uint32_t slot = 0; slot < afdo_cfg_n_slots (&body->cfg); slot++)
    {
      arcs[slot].samples = 0;
      arcs[slot].exposure = base_cost (body, slot);
    }
  AFDO_VEC_FOR_EACH (observation, *estimator->observations)
    if (observation->count != 0)
      arcs[observation->slot].exposure = UNOBSERVED_COST;
  AFDO_VEC_FOR_EACH (observation, *estimator->observations)
    {
      struct afdo_flow_arc *arc = &arcs[observation->slot];
      arc->samples += *weights * observation->count / estimator->unit;
      arc->exposure += *weights++;
    }
  afdo_flow_solve (&estimator->network);
}

/* Find the flow that the observations of ESTIMATOR ask for.  */

static void
follow_observations (struct estimator *estimator)
{
  const struct afdo_observation *observations = estimator->observations->items;
  size_t n = estimator->observations->length;
  double *weights = XNEWVEC (double, n);
  bool settled = false;

  for (size_t i = 0; i < n; i++)
    weights[i] = weight_at (&observations[i], observations[i].count);
  for (int round = 0; round < MAX_ROUNDS && !settled; round++)
    {
      solve_weighted (estimator, weights);
      settled = true;
      for (size_t i = 0; i < n; i++)
	{
	  double flow
	    = estimator->network.arcs.items[observations[i].slot].flow;
	  double weight = weight_at (&observations[i], flow * estimator->unit);
	  settled &= (weight <= weights[i] * SETTLED_RATIO
		      && weights[i] <= weight * SETTLED_RATIO);
	  weights[i] = weight;
	}
    }
  free (weights);
}

/* The arcs at a node that are still open: how many, and their indices
   XORed.  */

struct open_arcs
{
  uint32_t length;
  uint32_t indices;
};

/* Say whether arc INDEX of ESTIMATOR is OPEN, and note that in its NODES.  */

static void
set_open (struct estimator *estimator, struct open_arcs *nodes, uint32_t index,
	  bool open)
{
  const struct afdo_flow_arc *arc = &estimator->network.arcs.items[index];

  estimator->open[index] = open;
  nodes[arc->from].length += open ? 1 : -1;
  nodes[arc->from].indices ^= index;
  nodes[arc->to].length += open ? 1 : -1;
  nodes[arc->to].indices ^= index;
}

/* Find the arcs of ESTIMATOR that are neither observed nor follow from those
   that are.  Return true if there are any.  */

static bool
find_open_arcs (struct estimator *estimator)
{
  const struct afdo_flow_network *network = &estimator->network;
  uint32_t n_slots = afdo_cfg_n_slots (&estimator->body->cfg);
  struct open_arcs *nodes = XCNEWVEC (struct open_arcs, network->n_nodes);
  bool any = false;

  for (uint32_t slot = 0; slot < n_slots; slot++)
    set_open (estimator, nodes, slot, true);
  AFDO_VEC_FOR_EACH (observation, *estimator->observations)
    if (estimator->open[observation->slot] && observation->excess_cost != 0)
      set_open (estimator, nodes, observation->slot, false);

  for (uint32_t start = 0; start < network->n_nodes; start++)
    for (uint32_t node = start; nodes[node].length == 1;)
      {
	const struct afdo_flow_arc *arc
	  = &network->arcs.items[nodes[node].indices];
	set_open (estimator, nodes, nodes[node].indices, false);
	node = arc->from == node ? arc->to : arc->from;
      }

  for (uint32_t slot = 0; slot < n_slots; slot++)
    any |= estimator->open[slot];
  free (nodes);
  return any;
}

/* What has come into a block so far: the flow that is expected, and GCC's
   guess for the same edges.  */

struct inflow
{
  double expected;
  double guessed;
};

/* Return the flow for each unit of the guesses over all that ESTIMATOR has
   decided.  */

static struct inflow
overall_scale (const struct estimator *estimator)
{
  struct inflow scale = { 0 };

  for (uint32_t block = 0; block < estimator->body->cfg.n_blocks; block++)
    if (!estimator->open[block] || estimator->hints[block] != 0)
      {
	scale.expected += MAX (estimator->network.arcs.items[block].flow,
			       estimator->hints[block]);
	scale.guessed += estimator->body->guesses[block];
      }
  return scale;
}

/* Return the flow that ESTIMATOR has a hint of for EDGE, or 0.  */

static double
edge_hint (const struct estimator *estimator, uint32_t edge)
{
  const struct afdo_cfg *cfg = &estimator->body->cfg;
  double hint = estimator->hints[afdo_edge_slot (cfg, edge)];

  return hint != 0 ? hint : estimator->hints[cfg->edges[edge]];
}

/* Share out the EXPECTED flow of BLOCK over its edges, and add it to the
   INFLOWS of the blocks that they lead to.  Hints are served first.  */

static void
expect_edges (const struct estimator *estimator, uint32_t block,
	      double *expected, struct inflow *inflows)
{
  const struct afdo_cfg *cfg = &estimator->body->cfg;
  const double *guesses = estimator->body->guesses;
  double left = expected[block], hinted = 0, guessed = 0;

  AFDO_FOR_EACH_EDGE (edge, cfg, block)
    if (!estimator->open[afdo_edge_slot (cfg, edge)])
      left -= expected[afdo_edge_slot (cfg, edge)];
    else if (edge_hint (estimator, edge) != 0)
      hinted += edge_hint (estimator, edge);
    else
      guessed += estimator->odds[afdo_edge_slot (cfg, edge)];

  left = MAX (left, 0);
  double for_hints = guessed > 0 ? MIN (left, hinted) : left;
  AFDO_FOR_EACH_EDGE (edge, cfg, block)
    {
      uint32_t slot = afdo_edge_slot (cfg, edge);

      if (estimator->open[slot] && edge_hint (estimator, edge) != 0)
	expected[slot] = for_hints * edge_hint (estimator, edge) / hinted;
      else if (estimator->open[slot] && guessed > 0)
	expected[slot] = (left - for_hints) * estimator->odds[slot] / guessed;
      inflows[cfg->edges[edge]].expected += expected[slot];
      inflows[cfg->edges[edge]].guessed += guesses[block] * guesses[slot];
    }
}

/* What a depth-first search knows of a block.  */

struct visit
{
  bool begun, ended;

  /* True if a back edge leads here.  */
  bool is_header;
};

/* Append to ORDER, in postorder, BLOCK of CFG and all that it leads to but has
   not had its turn in VISITS.  Return the new end of ORDER.  */

static uint32_t *
postorder (const struct afdo_cfg *cfg, uint32_t block, struct visit *visits,
	   uint32_t *order)
{
  visits[block].begun = true;
  AFDO_FOR_EACH_EDGE (edge, cfg, block)
    if (!visits[cfg->edges[edge]].begun)
      order = postorder (cfg, cfg->edges[edge], visits, order);
    else if (!visits[cfg->edges[edge]].ended)
      visits[cfg->edges[edge]].is_header = true;
  visits[block].ended = true;
  *order = block;
  return order + 1;
}

/* Return a new array with the flow to expect on each arc of ESTIMATOR: what
   is decided, and elsewhere the guesses scaled to what comes in.  */

static double *
expect_flows (const struct estimator *estimator)
{
  const struct afdo_body *body = estimator->body;
  const struct afdo_flow_network *network = &estimator->network;
  double *expected = XNEWVEC (double, network->arcs.length);
  struct inflow *inflows = XCNEWVEC (struct inflow, body->cfg.n_blocks);
  uint32_t *order = XNEWVEC (uint32_t, body->cfg.n_blocks);
  struct visit *visits = XCNEWVEC (struct visit, body->cfg.n_blocks);
  size_t length
    = postorder (&body->cfg, AFDO_ENTRY_BLOCK, visits, order) - order;

  for (size_t i = 0; i < network->arcs.length; i++)
    expected[i] = network->arcs.items[i].flow;
  inflows[AFDO_ENTRY_BLOCK] = overall_scale (estimator);
  while (length-- > 0)
    {
      uint32_t block = order[length];
      const struct inflow *inflow = &inflows[block];

      /* A loop's header runs more often than it has been entered so far.
	 Elsewhere such a ratio is a fault of GCC's, and would compound.  */
      bool scaled = block == AFDO_ENTRY_BLOCK || visits[block].is_header;
      if (estimator->open[block] && !scaled)
	expected[block] = inflow->expected;
      else if (estimator->open[block] && inflow->guessed > 0)
	expected[block]
	  = inflow->expected * body->guesses[block] / inflow->guessed;
      expect_edges (estimator, block, expected, inflows);
    }
  free (visits);
  free (order);
  free (inflows);
  return expected;
}

/* If the condition that ends BLOCK of ESTIMATOR's body, or its arms, were SEEN
   to run much more often than the flow allows, return the probability of its
   first edge by those counts.  Otherwise return a negative number.  */

static double
merged_odds (const struct estimator *estimator, const double *seen,
	     uint32_t block)
{
  const struct afdo_cfg *cfg = &estimator->body->cfg;
  const struct afdo_flow_arc *arcs = estimator->network.arcs.items;
  uint32_t edge = cfg->blocks[block].first_edge;
  double arms[2];

  /* A block that has or may have other predecessors says nothing about this
     edge.  */
  for (int i = 0; i < 2; i++)
    {
      uint32_t next = cfg->edges[edge + i];
      uint32_t slot = afdo_edge_slot (cfg, edge + i);

      arms[i] = (!estimator->open[slot]
		     && arcs[next].flow <= arcs[slot].flow * (1 + NOISE)
		   ? seen[next]
		   : 0);
    }

  double total = MAX (seen[block], arms[0] + arms[1]);
  if (total <= MERGED_RATIO * arcs[block].flow || arms[0] + arms[1] == 0)
    return -1;
  return arms[0] > 0 ? arms[0] / total : 1 - arms[1] / total;
}

/* Revise the odds of ESTIMATOR for conditions that have no counts and whose
   equal has too many.  */

static void
share_merged_odds (struct estimator *estimator)
{
  const struct afdo_cfg *cfg = &estimator->body->cfg;
  double *seen = XCNEWVEC (double, afdo_cfg_n_slots (cfg));

  AFDO_VEC_FOR_EACH (observation, *estimator->observations)
    if (observation->excess_cost != 0)
      seen[observation->slot]
	= MAX (seen[observation->slot], observation->count / estimator->unit);

  for (uint32_t survivor = 0; survivor < cfg->n_blocks; survivor++)
    {
      double odds = afdo_is_condition (cfg, survivor)
		      ? merged_odds (estimator, seen, survivor)
		      : -1;

      for (uint32_t block = 0; odds >= 0 && block < cfg->n_blocks; block++)
	if (cfg->blocks[block].test == cfg->blocks[survivor].test
	    && afdo_is_condition (cfg, block))
	  {
	    double *edge_odds
	      = &estimator
		   ->odds[afdo_edge_slot (cfg, cfg->blocks[block].first_edge)];
	    edge_odds[0] += SURVIVOR_TRUST * (odds - edge_odds[0]);
	    edge_odds[1] = 1 - edge_odds[0];
	  }
    }
  free (seen);
}

/* Decide the open arcs of ESTIMATOR by its odds.  */

static void
follow_odds (struct estimator *estimator)
{
  struct afdo_flow_arc *arcs = estimator->network.arcs.items;
  size_t n_arcs = estimator->network.arcs.length;

  share_merged_odds (estimator);

  double *expected = expect_flows (estimator);
  for (size_t i = 0; i < n_arcs; i++)
    {
      arcs[i].exposure = estimator->open[i] ? 1 : DECIDED_WEIGHT;
      arcs[i].samples = expected[i] * arcs[i].exposure;
    }
  afdo_flow_solve (&estimator->network);

  /* The solver leaves no flow at exactly 0.  */
  for (size_t i = 0; i < n_arcs; i++)
    if (!estimator->open[i] && expected[i] == 0)
      arcs[i].flow = 0;
  free (expected);
}

/* Return how well COUNTS agree with OBSERVATIONS, from 0 to 1.  */

static double
agreement (const afdo_observations *observations, const uint64_t *counts)
{
  double shared = 0, total = 0;

  AFDO_VEC_FOR_EACH (observation, *observations)
    {
      double count = counts[observation->slot], seen = observation->count;

      shared += observation->deficit_cost * MIN (count, seen);
      total += (observation->deficit_cost * seen
		+ observation->excess_cost * MAX (count - seen, 0));
    }
  return total > 0 ? shared / total : 1;
}

double
afdo_estimate (const struct afdo_body *body, const double *odds,
	       const afdo_observations *observations, uint64_t *counts)
{
  uint32_t n_slots = afdo_cfg_n_slots (&body->cfg);
  size_t size = n_slots * sizeof (double);
  struct estimator estimator
    = { .body = body,
	.observations = observations,
	.unit = choose_unit (observations),
	.hints = xcalloc (1, size),
	.odds = xmemdup (odds ?: body->guesses, size, size) };

  build_network (&estimator);
  estimator.open = XCNEWVEC (bool, estimator.network.arcs.length);

  AFDO_VEC_FOR_EACH (observation, *observations)
    {
      assert (observation->slot < n_slots);
      if (observation->excess_cost == 0)
	estimator.hints[observation->slot]
	  = observation->count / estimator.unit;
    }
  follow_observations (&estimator);
  if (find_open_arcs (&estimator))
    follow_odds (&estimator);
  afdo_flow_round (&estimator.network, estimator.unit);

  for (uint32_t slot = 0; slot < n_slots; slot++)
    counts[slot] = estimator.network.arcs.items[slot].count;
  afdo_connect_loops (body, counts);
  afdo_verify_flow (body, counts);
  free (estimator.odds);
  free (estimator.hints);
  free (estimator.open);
  AFDO_VEC_FREE (estimator.network.arcs);
  return agreement (observations, counts);
}
