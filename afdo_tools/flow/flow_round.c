/* Whole counts from a fractional flow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The counts of the arcs outside a spanning tree determine the rest.  So
   those are rounded, and the tree is made of the arcs with the most flow,
   where the errors matter least.  Should that leave a tree arc below zero,
   the deficit is sent round a cycle through it.  */

#include "flow/flow_routes.h"

#include <assert.h>

/* The flows are scaled down if need be, so that their sum stays below this
   and nothing can overflow.  */
#define MAX_TOTAL 0x1p61

struct node
{
  /* What flows in less what flows out, over the arcs settled so far.  */
  int64_t surplus;

  /* The number of its unsettled tree arcs, and their indices XORed.  */
  uint32_t n_tree_arcs;
  uint32_t tree_arcs;

  /* Leads to the node that stands for its part of the growing tree.  */
  uint32_t leader;
};

struct ranked_arc
{
  double flow;
  uint32_t index;
};

static int
compare_ranked_arcs (const void *left, const void *right)
{
  const struct ranked_arc *a = left, *b = right;

  return a->flow != b->flow ? AFDO_COMPARE (b->flow, a->flow)
			    : AFDO_COMPARE (a->index, b->index);
}

static uint32_t
find_leader (struct node *nodes, uint32_t node)
{
  while (nodes[node].leader != node)
    node = nodes[node].leader = nodes[nodes[node].leader].leader;
  return node;
}

static void
settle_arc (struct afdo_flow_arc *arc, struct node *nodes, int64_t count)
{
  arc->count = count;
  nodes[arc->from].surplus -= count;
  nodes[arc->to].surplus += count;
}

/* Add arc number INDEX of NETWORK to the tree, or with a CHANGE of -1 take
   it out.  */

static void
change_tree (const struct afdo_flow_network *network, struct node *nodes,
	     uint32_t index, int change)
{
  const struct afdo_flow_arc *arc = &network->arcs.items[index];

  nodes[arc->from].n_tree_arcs += change;
  nodes[arc->from].tree_arcs ^= index;
  nodes[arc->to].n_tree_arcs += change;
  nodes[arc->to].tree_arcs ^= index;
}

/* Span the arcs of NETWORK that have flow with trees, and round the rest.  */

static void
grow_tree (struct afdo_flow_network *network, struct node *nodes, double scale)
{
  AFDO_VEC (struct ranked_arc) ranking = { 0 };
  double total = 0;

  for (uint32_t i = 0; i < network->arcs.length; i++)
    {
      struct afdo_flow_arc *arc = &network->arcs.items[i];
      arc->count = 0;
      total += arc->flow;
      if (arc->flow > 0)
	AFDO_VEC_PUSH (ranking, (struct ranked_arc){ arc->flow, i });
    }
  if (total * scale > MAX_TOTAL)
    scale = MAX_TOTAL / total;

  AFDO_VEC_SORT (ranking, compare_ranked_arcs);
  AFDO_VEC_FOR_EACH (ranked, ranking)
    {
      struct afdo_flow_arc *arc = &network->arcs.items[ranked->index];
      uint32_t from = find_leader (nodes, arc->from);
      uint32_t to = find_leader (nodes, arc->to);
      nodes[from].leader = to;
      if (from == to)
	settle_arc (arc, nodes, arc->flow * scale + 0.5);
      else
	change_tree (network, nodes, ranked->index, 1);
    }
  AFDO_VEC_FREE (ranking);
}

/* Settle the tree arcs of NETWORK from the leaves inwards.  */

static void
settle_tree (struct afdo_flow_network *network, struct node *nodes)
{
  for (uint32_t start = 0; start < network->n_nodes; start++)
    for (uint32_t leaf = start; nodes[leaf].n_tree_arcs == 1;)
      {
	uint32_t index = nodes[leaf].tree_arcs;
	struct afdo_flow_arc *arc = &network->arcs.items[index];
	bool leaves = arc->from == leaf;
	settle_arc (arc, nodes,
		    leaves ? nodes[leaf].surplus : -nodes[leaf].surplus);
	change_tree (network, nodes, index, -1);
	leaf = leaves ? arc->to : arc->from;
      }
}

/* Raise every count of NETWORK that is below zero to zero.  */

static void
mend_negative_counts (struct afdo_flow_network *network)
{
  struct afdo_flow_arc *arcs = network->arcs.items;
  uint32_t *in_arcs = NULL, *out_arcs = NULL;

  AFDO_VEC_FOR_EACH (arc, network->arcs)
    {
      if ((int64_t) arc->count >= 0)
	continue;
      if (!in_arcs)
	{
	  in_arcs = afdo_flow_routes (network, false);
	  out_arcs = afdo_flow_routes (network, true);
	}

      uint64_t deficit = -arc->count;
      arc->count = 0;
      for (uint32_t node = arc->from; node != AFDO_FLOW_OUTSIDE;
	   node = arcs[in_arcs[node]].from)
	arcs[in_arcs[node]].count += deficit;
      for (uint32_t node = arc->to; node != AFDO_FLOW_OUTSIDE;
	   node = arcs[out_arcs[node]].to)
	arcs[out_arcs[node]].count += deficit;
    }
  free (in_arcs);
  free (out_arcs);
}

/* Assert that the counts of NETWORK are a flow.  NODES are for scratch.  */

static void
verify_counts (const struct afdo_flow_network *network, struct node *nodes)
{
  for (uint32_t node = 0; node < network->n_nodes; node++)
    nodes[node].surplus = 0;
  AFDO_VEC_FOR_EACH (arc, network->arcs)
    {
      assert ((int64_t) arc->count >= 0);
      settle_arc (arc, nodes, arc->count);
    }
  for (uint32_t node = 0; node < network->n_nodes; node++)
    assert (nodes[node].surplus == 0);
}

void
afdo_flow_round (struct afdo_flow_network *network, double scale)
{
  struct node *nodes = XCNEWVEC (struct node, network->n_nodes);

  for (uint32_t node = 0; node < network->n_nodes; node++)
    nodes[node].leader = node;
  grow_tree (network, nodes, scale);
  settle_tree (network, nodes);
  mend_negative_counts (network);
  verify_counts (network, nodes);
  free (nodes);
}
