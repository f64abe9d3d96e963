/* Linear systems on a graph.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Taking a node out of a Laplacian and linking each pair of its neighbours
   leaves its Schur complement.  Control flow graphs are nearly
   series-parallel, so if the node with the fewest neighbours always goes
   first, few links are added and the whole takes linear time.  Conductances
   are only ever added and multiplied, so they may differ by many orders of
   magnitude without loss of precision.

   Generated state machines can be too dense for that.  Elimination then
   stops early, and the core that remains is solved approximately.  */

#include "flow/laplacian.h"

#include "flow/conjugate_gradients.h"
#include "support/count_table.h"

#define NONE UINT32_MAX
#define IN_CORE (NONE - 1)

/* A node is eliminated if it has no more neighbours than this, or if all the
   nodes left would at that rate link no more pairs than this.  */
#define CHEAP_DEGREE 6
#define PAIR_BUDGET (1 << 21)

struct neighbour
{
  uint32_t node;
  uint32_t link;
};

/* An eliminated node.  */

struct pivot
{
  uint32_t node;
  uint32_t n_neighbours;

  /* One over the sum of the conductances to its neighbours.  */
  double resistance;
};

struct afdo_laplacian
{
  uint32_t n_nodes;
  uint32_t n_arcs;

  /* The link of each arc, or NONE for a loop.  A link holds all the arcs
     between two nodes, and what elimination adds to them.  */
  uint32_t *arc_links;
  AFDO_VEC (struct afdo_link) links;

  /* The pivots in order.  The other two hold, for one pivot after another,
     its neighbours and the link between each pair of them.  */
  AFDO_VEC (struct pivot) pivots;
  AFDO_VEC (struct neighbour) neighbours;
  AFDO_VEC (uint32_t) pairs;

  /* The nodes that were not eliminated, from the fewest links to the most
     and then the outside, and the links between them.  */
  AFDO_VEC (uint32_t) core_nodes;
  AFDO_VEC (uint32_t) core;
};

/* A cell of a list of numbers.  */

struct cell
{
  uint32_t value;
  uint32_t next;
};

/* What is needed only to choose the order of elimination.  */

struct planner
{
  struct afdo_laplacian *laplacian;

  /* One more than the link between each pair of nodes.  */
  struct afdo_count_table link_numbers;

  /* For each node, its neighbours left, or NONE once it is eliminated, or
     IN_CORE once it never will be.  */
  uint32_t *degrees;

  /* Lists of the links of each node, and of the nodes of each degree.  Cells
     that have gone stale are skipped rather than removed.  */
  uint32_t *links_of_node;
  uint32_t *nodes_of_degree;
  AFDO_VEC (struct cell) cells;
  uint32_t lowest_degree;
};

static void
push_cell (struct planner *planner, uint32_t *list, uint32_t value)
{
  AFDO_VEC_PUSH (planner->cells, (struct cell){ value, *list });
  *list = planner->cells.length - 1;
}

/* Return the link between the nodes A and B, making it if need be.  */

static uint32_t
link_nodes (struct planner *planner, uint32_t a, uint32_t b)
{
  uint64_t known
    = afdo_count_table_get (&planner->link_numbers, MIN (a, b), MAX (a, b));
  if (known)
    return known - 1;

  uint32_t link = planner->laplacian->links.length;
  AFDO_VEC_PUSH (planner->laplacian->links, (struct afdo_link){ { a, b }, 0 });
  afdo_count_table_add (&planner->link_numbers, MIN (a, b), MAX (a, b),
			link + 1, 0);
  push_cell (planner, &planner->links_of_node[a], link);
  push_cell (planner, &planner->links_of_node[b], link);
  planner->degrees[a]++;
  planner->degrees[b]++;
  return link;
}

static void
queue_node (struct planner *planner, uint32_t node)
{
  uint32_t degree = planner->degrees[node];

  if (node == AFDO_FLOW_OUTSIDE)
    return;
  push_cell (planner, &planner->nodes_of_degree[degree], node);
  planner->lowest_degree = MIN (planner->lowest_degree, degree);
}

/* Return a node with the fewest neighbours.  One must be left.  */

static uint32_t
dequeue_node (struct planner *planner)
{
  for (;;)
    {
      uint32_t *list = &planner->nodes_of_degree[planner->lowest_degree];
      if (*list == NONE)
	{
	  planner->lowest_degree++;
	  continue;
	}

      struct cell cell = planner->cells.items[*list];
      *list = cell.next;
      if (planner->degrees[cell.value] == planner->lowest_degree)
	return cell.value;
    }
}

static void
eliminate_node (struct planner *planner, uint32_t node)
{
  struct afdo_laplacian *laplacian = planner->laplacian;
  size_t first = laplacian->neighbours.length;

  AFDO_VEC_PUSH (laplacian->pivots,
		 (struct pivot){ node, planner->degrees[node], 0 });
  planner->degrees[node] = NONE;
  for (uint32_t i = planner->links_of_node[node]; i != NONE;
       i = planner->cells.items[i].next)
    {
      uint32_t link = planner->cells.items[i].value;
      const uint32_t *ends = laplacian->links.items[link].ends;
      uint32_t other = ends[ends[0] == node];
      if (planner->degrees[other] != NONE)
	{
	  AFDO_VEC_PUSH (laplacian->neighbours,
			 (struct neighbour){ other, link });
	  planner->degrees[other]--;
	}
    }

  const struct neighbour *neighbours = laplacian->neighbours.items;
  for (size_t i = first; i < laplacian->neighbours.length; i++)
    for (size_t j = first; j < i; j++)
      {
	uint32_t link
	  = link_nodes (planner, neighbours[i].node, neighbours[j].node);
	AFDO_VEC_PUSH (laplacian->pairs, link);
      }
  for (size_t i = first; i < laplacian->neighbours.length; i++)
    queue_node (planner, neighbours[i].node);
}

static void
plan_elimination (struct planner *planner)
{
  struct afdo_laplacian *laplacian = planner->laplacian;

  for (uint32_t node = 0; node < laplacian->n_nodes; node++)
    queue_node (planner, node);
  for (uint32_t left = laplacian->n_nodes - 1; left > 0; left--)
    {
      uint32_t node = dequeue_node (planner);
      double degree = planner->degrees[node];
      if (laplacian->core_nodes.length == 0
	  && (degree <= CHEAP_DEGREE
	      || degree * degree / 2 * left <= PAIR_BUDGET))
	eliminate_node (planner, node);
      else
	{
	  AFDO_VEC_PUSH (laplacian->core_nodes, node);
	  planner->degrees[node] = IN_CORE;
	}
    }
  AFDO_VEC_PUSH (laplacian->core_nodes, AFDO_FLOW_OUTSIDE);

  for (uint32_t link = 0; link < laplacian->links.length; link++)
    {
      const uint32_t *ends = laplacian->links.items[link].ends;
      if (planner->degrees[ends[0]] != NONE
	  && planner->degrees[ends[1]] != NONE)
	AFDO_VEC_PUSH (laplacian->core, link);
    }
}

static uint32_t *
new_empty_lists (size_t n)
{
  return memset (XNEWVEC (uint32_t, n), 0xff, n * sizeof (uint32_t));
}

struct afdo_laplacian *
afdo_laplacian_new (const struct afdo_flow_network *network)
{
  struct afdo_laplacian *laplacian = XCNEW (struct afdo_laplacian);
  struct planner planner = {
    .laplacian = laplacian,
    .degrees = XCNEWVEC (uint32_t, network->n_nodes),
    .links_of_node = new_empty_lists (network->n_nodes),
    .nodes_of_degree = new_empty_lists (network->n_nodes),
  };

  laplacian->n_nodes = network->n_nodes;
  laplacian->n_arcs = network->arcs.length;
  laplacian->arc_links = XNEWVEC (uint32_t, laplacian->n_arcs);

  /* Elimination about doubles the links of compiled code.  */
  size_t n_links = 2 * (size_t) laplacian->n_arcs;
  afdo_count_table_reserve (&planner.link_numbers, laplacian->n_arcs);
  AFDO_VEC_RESERVE (laplacian->links, n_links);
  AFDO_VEC_RESERVE (laplacian->neighbours, n_links);
  AFDO_VEC_RESERVE (laplacian->pivots, laplacian->n_nodes);
  AFDO_VEC_RESERVE (planner.cells, 4 * n_links);

  for (uint32_t i = 0; i < laplacian->n_arcs; i++)
    {
      const struct afdo_flow_arc *arc = &network->arcs.items[i];
      laplacian->arc_links[i] = arc->from == arc->to
				  ? NONE
				  : link_nodes (&planner, arc->from, arc->to);
    }
  plan_elimination (&planner);

  afdo_count_table_free (&planner.link_numbers);
  free (planner.degrees);
  free (planner.links_of_node);
  free (planner.nodes_of_degree);
  AFDO_VEC_FREE (planner.cells);
  return laplacian;
}

void
afdo_laplacian_free (struct afdo_laplacian *laplacian)
{
  free (laplacian->arc_links);
  AFDO_VEC_FREE (laplacian->links);
  AFDO_VEC_FREE (laplacian->pivots);
  AFDO_VEC_FREE (laplacian->neighbours);
  AFDO_VEC_FREE (laplacian->pairs);
  AFDO_VEC_FREE (laplacian->core_nodes);
  AFDO_VEC_FREE (laplacian->core);
  free (laplacian);
}

void
afdo_laplacian_factor (struct afdo_laplacian *laplacian,
		       const double *conductances)
{
  struct afdo_link *links = laplacian->links.items;
  const struct neighbour *neighbours = laplacian->neighbours.items;
  const uint32_t *pair = laplacian->pairs.items;

  AFDO_VEC_FOR_EACH (link, laplacian->links)
    link->conductance = 0;
  for (uint32_t i = 0; i < laplacian->n_arcs; i++)
    if (laplacian->arc_links[i] != NONE)
      links[laplacian->arc_links[i]].conductance += conductances[i];

  AFDO_VEC_FOR_EACH (pivot, laplacian->pivots)
    {
      double total = 0;
      for (uint32_t i = 0; i < pivot->n_neighbours; i++)
	total += links[neighbours[i].link].conductance;
      pivot->resistance = 1 / total;

      for (uint32_t i = 1; i < pivot->n_neighbours; i++)
	{
	  double share
	    = links[neighbours[i].link].conductance * pivot->resistance;
	  for (uint32_t j = 0; j < i; j++)
	    links[*pair++].conductance
	      += share * links[neighbours[j].link].conductance;
	}
      neighbours += pivot->n_neighbours;
    }
}

/* Return the share of a current into PIVOT that goes to NEIGHBOUR.  */

static double
share_of (const struct afdo_laplacian *laplacian, const struct pivot *pivot,
	  const struct neighbour *neighbour)
{
  return laplacian->links.items[neighbour->link].conductance
	 * pivot->resistance;
}

/* Return a new array with the total conductance at each node of the core of
   LAPLACIAN, and 0 for the other nodes.  */

static double *
core_conductances (const struct afdo_laplacian *laplacian)
{
  double *totals = XCNEWVEC (double, laplacian->n_nodes);

  AFDO_VEC_FOR_EACH (index, laplacian->core)
    {
      const struct afdo_link *link = &laplacian->links.items[*index];
      totals[link->ends[0]] += link->conductance;
      totals[link->ends[1]] += link->conductance;
    }
  return totals;
}

/* Do for the core of LAPLACIAN what afdo_laplacian_solve does for all.  */

static void
solve_core (const struct afdo_laplacian *laplacian, double *values)
{
  const uint32_t *nodes = laplacian->core_nodes.items;
  uint32_t n = laplacian->core_nodes.length;
  uint32_t *ranks = XNEWVEC (uint32_t, laplacian->n_nodes);
  double *core_values = XNEWVEC (double, n);
  struct afdo_link *links = XNEWVEC (struct afdo_link, laplacian->core.length);

  for (uint32_t i = 0; i < n; i++)
    {
      ranks[nodes[i]] = i;
      core_values[i] = values[nodes[i]];
    }
  for (size_t i = 0; i < laplacian->core.length; i++)
    {
      links[i] = laplacian->links.items[laplacian->core.items[i]];
      links[i].ends[0] = ranks[links[i].ends[0]];
      links[i].ends[1] = ranks[links[i].ends[1]];
    }
  afdo_conjugate_gradients (links, laplacian->core.length, n, core_values);
  for (uint32_t i = 0; i < n; i++)
    values[nodes[i]] = core_values[i];

  free (links);
  free (core_values);
  free (ranks);
}

void
afdo_laplacian_solve (const struct afdo_laplacian *laplacian, double *values)
{
  const struct neighbour *next = laplacian->neighbours.items;

  AFDO_VEC_FOR_EACH (pivot, laplacian->pivots)
    for (uint32_t i = 0; i < pivot->n_neighbours; i++, next++)
      values[next->node]
	+= values[pivot->node] * share_of (laplacian, pivot, next);

  values[AFDO_FLOW_OUTSIDE] = 0;
  if (laplacian->core.length > 0)
    solve_core (laplacian, values);

  for (size_t p = laplacian->pivots.length; p-- > 0;)
    {
      const struct pivot *pivot = &laplacian->pivots.items[p];
      double potential = values[pivot->node] * pivot->resistance;
      next -= pivot->n_neighbours;
      for (uint32_t i = 0; i < pivot->n_neighbours; i++)
	potential
	  += values[next[i].node] * share_of (laplacian, pivot, &next[i]);
      values[pivot->node] = potential;
    }
}

/* Work out the resistance ACROSS the links from PIVOT to its NEIGHBOURS,
   which starts at 0, from that across the PAIRS of neighbours.  */

static void
resistances_at_pivot (const struct afdo_laplacian *laplacian,
		      const struct pivot *pivot,
		      const struct neighbour *neighbours,
		      const uint32_t *pairs, double *across)
{
  double spread = 0;

  for (uint32_t i = 1; i < pivot->n_neighbours; i++)
    for (uint32_t j = 0; j < i; j++)
      {
	double between = across[*pairs++];
	double share_i = share_of (laplacian, pivot, &neighbours[i]);
	double share_j = share_of (laplacian, pivot, &neighbours[j]);
	across[neighbours[i].link] += share_j * between;
	across[neighbours[j].link] += share_i * between;
	spread += share_i * share_j * between;
      }
  for (uint32_t i = 0; i < pivot->n_neighbours; i++)
    across[neighbours[i].link] += pivot->resistance - spread;
}

void
afdo_laplacian_resistances (const struct afdo_laplacian *laplacian,
			    double *resistances)
{
  double *across = XCNEWVEC (double, laplacian->links.length);
  double *totals = core_conductances (laplacian);
  size_t neighbour = laplacian->neighbours.length;
  size_t pair = laplacian->pairs.length;

  /* The core is so well connected that only a link's ends hold it back.  */
  AFDO_VEC_FOR_EACH (index, laplacian->core)
    {
      const struct afdo_link *link = &laplacian->links.items[*index];
      across[*index]
	= MIN (1 / link->conductance,
	       1 / totals[link->ends[0]] + 1 / totals[link->ends[1]]);
    }

  for (size_t p = laplacian->pivots.length; p-- > 0;)
    {
      const struct pivot *pivot = &laplacian->pivots.items[p];
      size_t n = pivot->n_neighbours;
      neighbour -= n;
      pair -= n * (n - 1) / 2;
      resistances_at_pivot (
	laplacian, pivot, &laplacian->neighbours.items[neighbour],
	n > 1 ? &laplacian->pairs.items[pair] : NULL, across);
    }

  for (uint32_t i = 0; i < laplacian->n_arcs; i++)
    resistances[i]
      = laplacian->arc_links[i] == NONE ? 0 : across[laplacian->arc_links[i]];
  free (totals);
  free (across);
}
