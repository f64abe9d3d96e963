/* Paths between the outside and the nodes of a flow network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "flow/flow_routes.h"

/* A search along the arcs of a network, or against them.  */

struct search
{
  const struct afdo_flow_network *network;
  bool backward;

  /* The arc by which each node was reached.  */
  uint32_t *routes;

  /* For each node, a list of the arcs still to follow from it.  */
  uint32_t *first_arcs;
  uint32_t *next_arcs;

  /* The arcs that lead on from the nodes reached, by whether they have flow.
   */
  AFDO_VEC (uint32_t) waiting[2];
};

static void
search_from (struct search *search, uint32_t node)
{
  const struct afdo_flow_arc *arcs = search->network->arcs.items;

  for (;;)
    {
      for (uint32_t i = search->first_arcs[node]; i != AFDO_NO_ARC;
	   i = search->next_arcs[i])
	AFDO_VEC_PUSH (search->waiting[arcs[i].flow > 0], i);
      search->first_arcs[node] = AFDO_NO_ARC;

      bool flowing = search->waiting[true].length > 0;
      if (search->waiting[flowing].length == 0)
	return;

      uint32_t index
	= search->waiting[flowing].items[--search->waiting[flowing].length];
      node = search->backward ? arcs[index].from : arcs[index].to;
      if (search->routes[node] == AFDO_NO_ARC)
	search->routes[node] = index;
    }
}

/* Set up SEARCH and run it from the outside of NETWORK.  */

static void
start_search (struct search *search, const struct afdo_flow_network *network,
	      bool backward)
{
  size_t size = network->n_nodes * sizeof (uint32_t);

  *search = (struct search){
    .network = network,
    .backward = backward,
    .routes = memset (xmalloc (size), 0xff, size),
    .first_arcs = memset (xmalloc (size), 0xff, size),
    .next_arcs = XNEWVEC (uint32_t, network->arcs.length),
  };
  for (uint32_t i = 0; i < network->arcs.length; i++)
    {
      const struct afdo_flow_arc *arc = &network->arcs.items[i];
      uint32_t *first = &search->first_arcs[backward ? arc->to : arc->from];
      search->next_arcs[i] = *first;
      *first = i;
    }
  search_from (search, AFDO_FLOW_OUTSIDE);
}

/* Release SEARCH, and return its routes.  */

static uint32_t *
finish_search (struct search *search)
{
  AFDO_VEC_FREE (search->waiting[false]);
  AFDO_VEC_FREE (search->waiting[true]);
  free (search->next_arcs);
  free (search->first_arcs);
  return search->routes;
}

uint32_t *
afdo_flow_routes (const struct afdo_flow_network *network, bool backward)
{
  struct search search;

  start_search (&search, network, backward);
  return finish_search (&search);
}

/* Add arcs with EXPOSURE to NETWORK until the outside reaches every node or,
   if BACKWARD, every node reaches the outside.  */

static void
connect_direction (struct afdo_flow_network *network, double exposure,
		   bool backward)
{
  struct search search;

  /* Code mostly runs forward, so one arc at its start or end serves it all. */
  start_search (&search, network, backward);
  for (uint32_t i = 1; i < network->n_nodes; i++)
    {
      uint32_t node = backward ? network->n_nodes - i : i;
      if (search.routes[node] != AFDO_NO_ARC)
	continue;
      search.routes[node]
	= backward ? afdo_flow_add_arc (network, node, AFDO_FLOW_OUTSIDE)
		   : afdo_flow_add_arc (network, AFDO_FLOW_OUTSIDE, node);
      AFDO_VEC_LAST (network->arcs).exposure = exposure;
      search_from (&search, node);
    }
  free (finish_search (&search));
}

void
afdo_flow_connect (struct afdo_flow_network *network, double exposure)
{
  connect_direction (network, exposure, false);
  connect_direction (network, exposure, true);
}
