/* Whole counts from a fractional flow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The counts of the arcs outside a spanning tree determine the rest.  So
   those are rounded, and the tree is made of the arcs with the most flow,
   where the errors matter least.  Should that leave a tree arc below zero,
   the deficit is sent round a cycle through it.  */

#include "flow/flow_network.h"

#include <assert.h>

/* The flows are scaled down if need be, so that their sum stays below this
   and nothing can overflow.  */
#define MAX_TOTAL 0x1p61

struct node
{
  /* What flows in less what flows out, by the counts so far.  */
  int64_t surplus;

  /* The number of its tree arcs that lack a count, and their indices XORed. */
  uint32_t n_tree_arcs;
  uint32_t tree_arcs;

  /* Its parent in the union-find forest of Kruskal's algorithm.  */
  uint32_t parent;
};

/* Order pointers to arcs by falling flow.  */

static int
compare_flows (const void *left, const void *right)
{
  struct afdo_flow_arc *const *a = left, *const *b = right;

  return AFDO_COMPARE ((*b)->flow, (*a)->flow) ?: AFDO_COMPARE (*a, *b);
}

/* Return the one of NODES that stands for the subtree of NODE.  */

static uint32_t
find_root (struct node *nodes, uint32_t node)
{
  while (nodes[node].parent != node)
    node = nodes[node].parent = nodes[nodes[node].parent].parent;
  return node;
}

/* Add COUNT to ARC, which joins two of NODES.  */

static void
add_count (struct afdo_flow_arc *arc, struct node *nodes, int64_t count)
{
  arc->count += count;
  nodes[arc->from].surplus -= count;
  nodes[arc->to].surplus += count;
}

/* Add arc INDEX of ARCS to the tree on NODES, or with a CHANGE of -1 take it
   out.  */

static void
change_tree (const struct afdo_flow_arc *arcs, struct node *nodes,
	     uint32_t index, int change)
{
  nodes[arcs[index].from].n_tree_arcs += change;
  nodes[arcs[index].from].tree_arcs ^= index;
  nodes[arcs[index].to].n_tree_arcs += change;
  nodes[arcs[index].to].tree_arcs ^= index;
}

/* Span the NODES of NETWORK with trees of arcs that have flow, and give each
   other arc its flow times SCALE as its count.  */

static void
grow_tree (struct afdo_flow_network *network, struct node *nodes, double scale)
{
  AFDO_VEC (struct afdo_flow_arc *) ranking = { 0 };
  double total = 0;

  for (uint32_t node = 0; node < network->n_nodes; node++)
    nodes[node].parent = node;
  AFDO_VEC_FOR_EACH (arc, network->arcs)
    {
      arc->count = 0;
      total += arc->flow;
      if (arc->flow > 0)
	AFDO_VEC_PUSH (ranking, arc);
    }
  if (total * scale > MAX_TOTAL)
    scale = MAX_TOTAL / total;

  AFDO_VEC_SORT (ranking, compare_flows);
  AFDO_VEC_FOR_EACH (arc, ranking)
    {
      uint32_t from = find_root (nodes, (*arc)->from);
      uint32_t to = find_root (nodes, (*arc)->to);
      nodes[from].parent = to;
      if (from == to)
	add_count (*arc, nodes, (*arc)->flow * scale + 0.5);
      else
	change_tree (network->arcs.items, nodes, *arc - network->arcs.items,
		     1);
    }
  AFDO_VEC_FREE (ranking);
}

/* Raise each count of NETWORK that is below zero to zero, along with those of
   a path through its NODES.  */

static void
raise_negative_counts (struct afdo_flow_network *network, struct node *nodes)
{
  struct afdo_flow_arc *arcs = network->arcs.items;
  uint32_t *in_arcs = NULL, *out_arcs = NULL;

  AFDO_VEC_FOR_EACH (arc, network->arcs)
    {
      int64_t deficit = -arc->count;
      if (deficit <= 0)
	continue;
      if (!in_arcs)
	{
	  /* NETWORK is connected, so this adds no arcs.  */
	  in_arcs = afdo_flow_routes (network, 0, false);
	  out_arcs = afdo_flow_routes (network, 0, true);
	}
      add_count (arc, nodes, deficit);
      for (uint32_t node = arc->from; node != AFDO_FLOW_OUTSIDE;
	   node = arcs[in_arcs[node]].from)
	add_count (&arcs[in_arcs[node]], nodes, deficit);
      for (uint32_t node = arc->to; node != AFDO_FLOW_OUTSIDE;
	   node = arcs[out_arcs[node]].to)
	add_count (&arcs[out_arcs[node]], nodes, deficit);
    }
  free (in_arcs);
  free (out_arcs);
}

void
afdo_flow_round (struct afdo_flow_network *network, double scale)
{
  struct afdo_flow_arc *arcs = network->arcs.items;
  struct node *nodes = XCNEWVEC (struct node, network->n_nodes);

  /* Count the tree's arcs from the leaves inwards.  */
  grow_tree (network, nodes, scale);
  for (uint32_t start = 0; start < network->n_nodes; start++)
    for (uint32_t leaf = start; nodes[leaf].n_tree_arcs == 1;)
      {
	uint32_t index = nodes[leaf].tree_arcs;
	bool leaves = arcs[index].from == leaf;
	add_count (&arcs[index], nodes,
		   leaves ? nodes[leaf].surplus : -nodes[leaf].surplus);
	change_tree (arcs, nodes, index, -1);
	leaf = leaves ? arcs[index].to : arcs[index].from;
      }
  raise_negative_counts (network, nodes);

  AFDO_VEC_FOR_EACH (arc, network->arcs)
    assert ((int64_t) arc->count >= 0 && nodes[arc->to].surplus == 0);
  free (nodes);
}
