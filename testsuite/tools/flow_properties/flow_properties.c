/* Seeded properties of the flow solver.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Usage: flow_properties PROPERTY
   Print the seed of each random network for which PROPERTY fails, and then
   the number of networks tried.  The true flow of a network is that of random
   walks through it, so it owes nothing to the solver.  */

#include "flow/flow_network.h"

#include <math.h>

#define N_SEEDS 120

static uint64_t random_state;

static uint32_t
random_below (uint32_t limit)
{
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return (random_state >> 33) % limit;
}

/* Give NETWORK N_NODES nodes, each with an arc to the next and another that
   goes at most REACH nodes away.  Set the counts of the arcs to those of
   N_WALKS walks.  Node N has arcs 2N and 2N + 1.  */

static void
make_network (struct afdo_flow_network *network, uint32_t n_nodes,
	      uint32_t reach, int n_walks)
{
  uint8_t *odds = XNEWVEC (uint8_t, n_nodes);

  *network = (struct afdo_flow_network){ .n_nodes = n_nodes };
  for (uint32_t node = 0; node < n_nodes; node++)
    {
      int64_t other = (int64_t) node + random_below (reach + 2) - reach / 4;
      afdo_flow_add_arc (network, node, (node + 1) % n_nodes);
      afdo_flow_add_arc (network, node,
			 other > 0 && other < n_nodes ? other : 0);
      odds[node] = random_below (3) ? random_below (other > node ? 11 : 5) : 0;
    }

  while (n_walks-- > 0)
    {
      uint32_t node = AFDO_FLOW_OUTSIDE;
      do
	{
	  struct afdo_flow_arc *arc
	    = &network->arcs
		 .items[2 * node + (random_below (10) < odds[node])];
	  arc->count++;
	  node = arc->to;
	}
      while (node != AFDO_FLOW_OUTSIDE);
    }
  free (odds);
}

/* Sample each of the true counts of NETWORK once in PERIOD, and leave some
   arcs unwatched.  */

static void
sample_network (struct afdo_flow_network *network, uint32_t period)
{
  AFDO_VEC_FOR_EACH (arc, network->arcs)
    if ((arc - network->arcs.items) % 2 || arc->to == 0 || random_below (4))
      {
	arc->exposure = 1;
	for (uint64_t i = 0; i < arc->count; i++)
	  arc->samples += random_below (period) == 0;
      }
}

static bool
is_conserved (const struct afdo_flow_network *network)
{
  uint64_t *surplus = XCNEWVEC (uint64_t, network->n_nodes);
  bool ok = true;

  AFDO_VEC_FOR_EACH (arc, network->arcs)
    {
      ok &= (int64_t) arc->count >= 0;
      surplus[arc->from] -= arc->count;
      surplus[arc->to] += arc->count;
    }
  for (uint32_t node = 0; node < network->n_nodes; node++)
    ok &= surplus[node] == 0;
  free (surplus);
  return ok;
}

/* Return the log-likelihood of NETWORK's samples if its counts, over SCALE,
   were the flow.  */

static double
log_likelihood (const struct afdo_flow_network *network, double scale)
{
  double sum = 0;

  AFDO_VEC_FOR_EACH (arc, network->arcs)
    {
      double flow = arc->count / scale;
      sum += (arc->samples > 0 ? arc->samples * log (flow) : 0)
	     - arc->exposure * flow;
    }
  return sum;
}

/* Counts conserve flow exactly, however coarse they are.  */

static bool
conserves (struct afdo_flow_network *network)
{
  make_network (network, 2 + random_below (200), 2 + random_below (40), 50);
  sample_network (network, 1 + random_below (100));
  afdo_flow_solve (network);
  afdo_flow_round (network, 1 + random_below (5));
  return is_conserved (network);
}

/* The result explains the samples at least as well as the truth does.  */

static bool
is_likeliest (struct afdo_flow_network *network)
{
  uint32_t period = 1 + random_below (300);

  make_network (network, 2 + random_below (200), 2 + random_below (40), 300);
  sample_network (network, period);

  double truth = log_likelihood (network, period);
  afdo_flow_solve (network);
  afdo_flow_round (network, 1e6);
  return log_likelihood (network, 1e6) >= truth - 1e-3;
}

/* Exact counts of all but a tree of arcs give every count exactly.  */

static bool
keeps_exact_counts (struct afdo_flow_network *network)
{
  make_network (network, 2 + random_below (200), 2 + random_below (40), 300);
  sample_network (network, 1);

  size_t size = network->arcs.length * sizeof *network->arcs.items;
  struct afdo_flow_arc *truth = xmemdup (network->arcs.items, size, size);
  bool ok = true;

  afdo_flow_solve (network);
  afdo_flow_round (network, 1);
  for (size_t i = 0; i < network->arcs.length; i++)
    ok &= network->arcs.items[i].count == truth[i].count;
  free (truth);
  return ok;
}

/* The arcs of a ring pool their samples and their exposure.  */

static bool
pools_evidence (struct afdo_flow_network *network)
{
  double samples = 0, exposure = 0;
  bool ok = true;

  *network = (struct afdo_flow_network){ .n_nodes = 2 + random_below (50) };
  for (uint32_t node = 0; node < network->n_nodes; node++)
    {
      afdo_flow_add_arc (network, node, (node + 1) % network->n_nodes);
      samples += AFDO_VEC_LAST (network->arcs).samples
	= 1 + random_below (1000);
      exposure += AFDO_VEC_LAST (network->arcs).exposure
	= 1 + random_below (9);
    }
  afdo_flow_solve (network);
  AFDO_VEC_FOR_EACH (arc, network->arcs)
    ok &= fabs (arc->flow * exposure / samples - 1) < 1e-6
	  && fabs (arc->precision / exposure - 1) < 1e-6;
  return ok;
}

/* So it is too where the graph is too dense to be solved directly.  */

static bool
copes_with_density (struct afdo_flow_network *network)
{
  make_network (network, 8000, 2000, 3000);
  sample_network (network, 10);

  double truth = log_likelihood (network, 10);
  afdo_flow_solve (network);
  afdo_flow_round (network, 1e6);
  return is_conserved (network) && log_likelihood (network, 1e6) >= truth;
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const char *name;
    bool (*holds) (struct afdo_flow_network *);
    int n_seeds;
  } properties[] = {
    { "conserves", conserves, N_SEEDS },
    { "likeliest", is_likeliest, N_SEEDS },
    { "exact", keeps_exact_counts, N_SEEDS },
    { "pools", pools_evidence, N_SEEDS },
    { "dense", copes_with_density, 1 },
  };

  for (size_t i = 0; argc == 2 && i < ARRAY_SIZE (properties); i++)
    if (strcmp (argv[1], properties[i].name) == 0)
      {
	for (int seed = 1; seed <= properties[i].n_seeds; seed++)
	  {
	    struct afdo_flow_network network;
	    random_state = seed;
	    if (!properties[i].holds (&network))
	      printf ("seed %d fails\n", seed);
	    AFDO_VEC_FREE (network.arcs);
	  }
	printf ("%d tried\n", properties[i].n_seeds);
	return EXIT_SUCCESS;
      }
  return EXIT_FAILURE;
}
