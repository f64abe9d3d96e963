/* Joining the arcs of a network that are in series.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "flow/flow_series.h"

#define PASSED_THROUGH UINT32_MAX

struct node
{
  uint32_t n_in;
  uint32_t n_out;
  uint32_t last_out;

  /* Its number in the joined network, or PASSED_THROUGH.  */
  uint32_t number;
};

uint32_t *
afdo_flow_join_series (struct afdo_flow_network *joined,
		       const struct afdo_flow_network *network)
{
  const struct afdo_flow_arc *arcs = network->arcs.items;
  struct node *nodes = XCNEWVEC (struct node, network->n_nodes);
  uint32_t *runs = XNEWVEC (uint32_t, network->arcs.length);

  *joined = (struct afdo_flow_network){ 0 };
  for (uint32_t i = 0; i < network->arcs.length; i++)
    {
      nodes[arcs[i].to].n_in++;
      nodes[arcs[i].from].n_out++;
      nodes[arcs[i].from].last_out = i;
    }
  for (uint32_t i = 0; i < network->n_nodes; i++)
    nodes[i].number
      = (i != AFDO_FLOW_OUTSIDE && nodes[i].n_in == 1 && nodes[i].n_out == 1
	   ? PASSED_THROUGH
	   : joined->n_nodes++);

  AFDO_VEC_RESERVE (joined->arcs, network->arcs.length
				    - (network->n_nodes - joined->n_nodes));
  for (uint32_t first = 0; first < network->arcs.length; first++)
    {
      struct afdo_flow_arc run
	= { .from = nodes[arcs[first].from].number, .to = PASSED_THROUGH };
      if (run.from == PASSED_THROUGH)
	continue;

      for (uint32_t i = first; run.to == PASSED_THROUGH;
	   i = nodes[arcs[i].to].last_out)
	{
	  run.to = nodes[arcs[i].to].number;
	  run.samples += arcs[i].samples;
	  run.exposure += arcs[i].exposure;
	  runs[i] = joined->arcs.length;
	}
      AFDO_VEC_PUSH (joined->arcs, run);
    }
  free (nodes);
  return runs;
}
