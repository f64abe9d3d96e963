/* Paths between the outside and the nodes of a flow network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "flow/flow_network.h"

#define NO_ARC UINT32_MAX

/* A search along the arcs of a network, or against them.  */

struct search
{
  bool backward;

  /* The arc by which each node was reached.  */
  uint32_t *routes;

  /* For each node, a list of the arcs still to follow from it.  */
  uint32_t *first_arcs;
  uint32_t *next_arcs;

  /* The arcs out of the nodes reached, by whether they have flow.  */
  AFDO_VEC (uint32_t) waiting[2];
};

/* Extend SEARCH to all that NODE leads to by ARCS.  */

static void
search_from (struct search *search, const struct afdo_flow_arc *arcs,
	     uint32_t node)
{
  for (;;)
    {
      for (uint32_t i = search->first_arcs[node]; i != NO_ARC;
	   i = search->next_arcs[i])
	AFDO_VEC_PUSH (search->waiting[arcs[i].flow > 0], i);
      search->first_arcs[node] = NO_ARC;

      bool flowing = search->waiting[true].length > 0;
      if (search->waiting[flowing].length == 0)
	return;

      uint32_t index
	= search->waiting[flowing].items[--search->waiting[flowing].length];
      node = search->backward ? arcs[index].from : arcs[index].to;
      if (search->routes[node] == NO_ARC)
	search->routes[node] = index;
    }
}

uint32_t *
afdo_flow_routes (struct afdo_flow_network *network, double exposure,
		  bool backward)
{
  size_t size = network->n_nodes * sizeof (uint32_t);
  struct search search = {
    .backward = backward,
    .routes = memset (xmalloc (size), 0xff, size),
    .first_arcs = memset (xmalloc (size), 0xff, size),
    .next_arcs = XNEWVEC (uint32_t, network->arcs.length),
  };

  for (uint32_t i = 0; i < network->arcs.length; i++)
    {
      const struct afdo_flow_arc *arc = &network->arcs.items[i];
      uint32_t *first = &search.first_arcs[backward ? arc->to : arc->from];
      search.next_arcs[i] = *first;
      *first = i;
    }
  search_from (&search, network->arcs.items, AFDO_FLOW_OUTSIDE);

  /* Code mostly runs forward, so one arc at its start or end serves it all. */
  for (uint32_t i = 1; i < network->n_nodes; i++)
    {
      uint32_t node = backward ? network->n_nodes - i : i;
      if (search.routes[node] != NO_ARC)
	continue;
      search.routes[node]
	= backward ? afdo_flow_add_arc (network, node, AFDO_FLOW_OUTSIDE)
		   : afdo_flow_add_arc (network, AFDO_FLOW_OUTSIDE, node);
      AFDO_VEC_LAST (network->arcs).exposure = exposure;
      search_from (&search, network->arcs.items, node);
    }

  AFDO_VEC_FREE (search.waiting[false]);
  AFDO_VEC_FREE (search.waiting[true]);
  free (search.next_arcs);
  free (search.first_arcs);
  return search.routes;
}

void
afdo_flow_connect (struct afdo_flow_network *network, double exposure)
{
  free (afdo_flow_routes (network, exposure, false));
  free (afdo_flow_routes (network, exposure, true));
}
