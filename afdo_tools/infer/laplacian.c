/* Linear systems on a graph.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Taking a node out of a circuit and linking each pair of its neighbours
   leaves a circuit that behaves the same.  Control flow graphs are nearly
   series-parallel, so if the node with the fewest neighbours always goes
   first, few links are added and the whole takes linear time.  Conductances
   are only ever added and multiplied, so they may differ by many orders of
   magnitude without loss of precision.

   Generated state machines can be too tangled for that.  Elimination then
   stops early, and conjugate gradients solve the core that remains.  */

#include "infer/laplacian.h"

#include "support/count_table.h"

#define NONE UINT32_MAX

/* Elimination goes on while the pairs of neighbours still to be linked seem
   to be fewer than this many, plus so many for each arc.  */
#define PAIR_BUDGET (1 << 22)
#define PAIR_BUDGET_PER_ARC 8

/* Conjugate gradients stop after this many steps, or when the squared
   residual has shrunk by this factor.  */
#define MAX_CORE_STEPS 200
#define CORE_TOLERANCE 1e-14

/* All the arcs between two nodes, and what elimination adds to them.  */

struct link
{
  uint32_t ends[2];
  double conductance;
};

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

  /* The link of each arc, or NONE for a loop.  */
  uint32_t *arc_links;
  AFDO_VEC (struct link) links;

  /* The pivots in order.  The other two hold, for one pivot after another,
     its neighbours and the link between each pair of them.  */
  AFDO_VEC (struct pivot) pivots;
  AFDO_VEC (struct neighbour) neighbours;
  AFDO_VEC (uint32_t) pairs;

  /* The links between nodes that were not eliminated.  */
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
  struct afdo_laplacian *circuit;

  /* One more than the link between each pair of nodes.  */
  struct afdo_count_table link_numbers;

  /* For each node, its neighbours left, or NONE once it is eliminated.  */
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

  uint32_t link = planner->circuit->links.length;
  AFDO_VEC_PUSH (planner->circuit->links, (struct link){ { a, b }, 0 });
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
  struct afdo_laplacian *circuit = planner->circuit;
  size_t first = circuit->neighbours.length;

  AFDO_VEC_PUSH (circuit->pivots,
		 (struct pivot){ node, planner->degrees[node], 0 });
  planner->degrees[node] = NONE;
  for (uint32_t i = planner->links_of_node[node]; i != NONE;
       i = planner->cells.items[i].next)
    {
      uint32_t link = planner->cells.items[i].value;
      const uint32_t *ends = circuit->links.items[link].ends;
      uint32_t other = ends[ends[0] == node];
      if (planner->degrees[other] != NONE)
	{
	  AFDO_VEC_PUSH (circuit->neighbours,
			 (struct neighbour){ other, link });
	  planner->degrees[other]--;
	}
    }

  const struct neighbour *neighbours = circuit->neighbours.items;
  for (size_t i = first; i < circuit->neighbours.length; i++)
    for (size_t j = first; j < i; j++)
      {
	uint32_t link
	  = link_nodes (planner, neighbours[i].node, neighbours[j].node);
	AFDO_VEC_PUSH (circuit->pairs, link);
      }
  for (size_t i = first; i < circuit->neighbours.length; i++)
    queue_node (planner, neighbours[i].node);
}

static void
plan_elimination (struct planner *planner)
{
  struct afdo_laplacian *circuit = planner->circuit;
  double budget = PAIR_BUDGET + (double) PAIR_BUDGET_PER_ARC * circuit->n_arcs;

  for (uint32_t node = 0; node < circuit->n_nodes; node++)
    queue_node (planner, node);
  for (uint32_t left = circuit->n_nodes - 1; left > 0; left--)
    {
      uint32_t node = dequeue_node (planner);
      double degree = planner->degrees[node];
      if (circuit->pairs.length + degree * (degree - 1) / 2 * left > budget)
	break;
      eliminate_node (planner, node);
    }

  for (uint32_t link = 0; link < circuit->links.length; link++)
    {
      const uint32_t *ends = circuit->links.items[link].ends;
      if (planner->degrees[ends[0]] != NONE
	  && planner->degrees[ends[1]] != NONE)
	AFDO_VEC_PUSH (circuit->core, link);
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
  struct afdo_laplacian *circuit = XCNEW (struct afdo_laplacian);
  struct planner planner = {
    .circuit = circuit,
    .degrees = XCNEWVEC (uint32_t, network->n_nodes),
    .links_of_node = new_empty_lists (network->n_nodes),
    .nodes_of_degree = new_empty_lists (network->n_nodes),
  };

  circuit->n_nodes = network->n_nodes;
  circuit->n_arcs = network->arcs.length;
  circuit->arc_links = XNEWVEC (uint32_t, circuit->n_arcs);
  for (uint32_t i = 0; i < circuit->n_arcs; i++)
    {
      const struct afdo_flow_arc *arc = &network->arcs.items[i];
      circuit->arc_links[i] = arc->from == arc->to
				? NONE
				: link_nodes (&planner, arc->from, arc->to);
    }
  plan_elimination (&planner);

  afdo_count_table_free (&planner.link_numbers);
  free (planner.degrees);
  free (planner.links_of_node);
  free (planner.nodes_of_degree);
  AFDO_VEC_FREE (planner.cells);
  return circuit;
}

void
afdo_laplacian_free (struct afdo_laplacian *circuit)
{
  free (circuit->arc_links);
  AFDO_VEC_FREE (circuit->links);
  AFDO_VEC_FREE (circuit->pivots);
  AFDO_VEC_FREE (circuit->neighbours);
  AFDO_VEC_FREE (circuit->pairs);
  AFDO_VEC_FREE (circuit->core);
  free (circuit);
}

void
afdo_laplacian_factor (struct afdo_laplacian *circuit,
		       const double *conductances)
{
  struct link *links = circuit->links.items;
  const struct neighbour *neighbours = circuit->neighbours.items;
  const uint32_t *pair = circuit->pairs.items;

  AFDO_VEC_FOR_EACH (link, circuit->links)
    link->conductance = 0;
  for (uint32_t i = 0; i < circuit->n_arcs; i++)
    if (circuit->arc_links[i] != NONE)
      links[circuit->arc_links[i]].conductance += conductances[i];

  AFDO_VEC_FOR_EACH (pivot, circuit->pivots)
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
share_of (const struct afdo_laplacian *circuit, const struct pivot *pivot,
	  const struct neighbour *neighbour)
{
  return circuit->links.items[neighbour->link].conductance * pivot->resistance;
}

/* Return a new array with the total conductance at each node of the core of
   CIRCUIT, and 0 for the other nodes.  */

static double *
core_conductances (const struct afdo_laplacian *circuit)
{
  double *totals = XCNEWVEC (double, circuit->n_nodes);

  AFDO_VEC_FOR_EACH (index, circuit->core)
    {
      const struct link *link = &circuit->links.items[*index];
      totals[link->ends[0]] += link->conductance;
      totals[link->ends[1]] += link->conductance;
    }
  return totals;
}

/* Set CURRENTS to what POTENTIALS draw from each node of CIRCUIT's core, and
   return the power that takes.  */

static double
core_currents (const struct afdo_laplacian *circuit, const double *potentials,
	       double *currents)
{
  double power = 0;

  memset (currents, 0, circuit->n_nodes * sizeof *currents);
  AFDO_VEC_FOR_EACH (index, circuit->core)
    {
      const struct link *link = &circuit->links.items[*index];
      double drop = potentials[link->ends[0]] - potentials[link->ends[1]];
      currents[link->ends[0]] += drop * link->conductance;
      currents[link->ends[1]] -= drop * link->conductance;
      power += drop * drop * link->conductance;
    }
  return power;
}

/* Do for the core of CIRCUIT what afdo_laplacian_solve does for all.  */

static void
solve_core (const struct afdo_laplacian *circuit, double *values)
{
  uint32_t n = circuit->n_nodes;
  double *totals = core_conductances (circuit);
  double *residuals = XNEWVEC (double, n);
  double *direction = XCNEWVEC (double, n);
  double *currents = XNEWVEC (double, n);
  AFDO_VEC (uint32_t) nodes = { 0 };
  double first_error = 0, last_error = 1;

  for (uint32_t node = 1; node < n; node++)
    if (totals[node] > 0)
      {
	AFDO_VEC_PUSH (nodes, node);
	residuals[node] = values[node];
	values[node] = 0;
      }

  for (int step = 0; step < MAX_CORE_STEPS; step++)
    {
      double error = 0;
      AFDO_VEC_FOR_EACH (node, nodes)
	error += residuals[*node] * residuals[*node] / totals[*node];
      first_error = MAX (first_error, error);
      if (error <= first_error * CORE_TOLERANCE)
	break;

      AFDO_VEC_FOR_EACH (node, nodes)
	direction[*node] = residuals[*node] / totals[*node]
			   + error / last_error * direction[*node];
      double length = error / core_currents (circuit, direction, currents);
      AFDO_VEC_FOR_EACH (node, nodes)
	{
	  values[*node] += length * direction[*node];
	  residuals[*node] -= length * currents[*node];
	}
      last_error = error;
    }

  AFDO_VEC_FREE (nodes);
  free (currents);
  free (direction);
  free (residuals);
  free (totals);
}

void
afdo_laplacian_solve (const struct afdo_laplacian *circuit, double *values)
{
  const struct neighbour *next = circuit->neighbours.items;

  AFDO_VEC_FOR_EACH (pivot, circuit->pivots)
    for (uint32_t i = 0; i < pivot->n_neighbours; i++, next++)
      values[next->node]
	+= values[pivot->node] * share_of (circuit, pivot, next);

  values[AFDO_FLOW_OUTSIDE] = 0;
  if (circuit->core.length > 0)
    solve_core (circuit, values);

  for (size_t p = circuit->pivots.length; p-- > 0;)
    {
      const struct pivot *pivot = &circuit->pivots.items[p];
      double potential = values[pivot->node] * pivot->resistance;
      next -= pivot->n_neighbours;
      for (uint32_t i = 0; i < pivot->n_neighbours; i++)
	potential
	  += values[next[i].node] * share_of (circuit, pivot, &next[i]);
      values[pivot->node] = potential;
    }
}

/* Work out the resistance ACROSS the links from PIVOT to its NEIGHBOURS,
   which starts at 0, from that across the PAIRS of neighbours.  */

static void
resistances_at_pivot (const struct afdo_laplacian *circuit,
		      const struct pivot *pivot,
		      const struct neighbour *neighbours,
		      const uint32_t *pairs, double *across)
{
  double spread = 0;

  for (uint32_t i = 1; i < pivot->n_neighbours; i++)
    for (uint32_t j = 0; j < i; j++)
      {
	double between = across[*pairs++];
	double share_i = share_of (circuit, pivot, &neighbours[i]);
	double share_j = share_of (circuit, pivot, &neighbours[j]);
	across[neighbours[i].link] += share_j * between;
	across[neighbours[j].link] += share_i * between;
	spread += share_i * share_j * between;
      }
  for (uint32_t i = 0; i < pivot->n_neighbours; i++)
    across[neighbours[i].link] += pivot->resistance - spread;
}

void
afdo_laplacian_resistances (const struct afdo_laplacian *circuit,
			    double *resistances)
{
  double *across = XCNEWVEC (double, circuit->links.length);
  double *totals = core_conductances (circuit);
  size_t neighbour = circuit->neighbours.length;
  size_t pair = circuit->pairs.length;

  /* The core is so well connected that only a link's ends hold it back.  */
  AFDO_VEC_FOR_EACH (index, circuit->core)
    {
      const struct link *link = &circuit->links.items[*index];
      across[*index]
	= MIN (1 / link->conductance,
	       1 / totals[link->ends[0]] + 1 / totals[link->ends[1]]);
    }

  for (size_t p = circuit->pivots.length; p-- > 0;)
    {
      const struct pivot *pivot = &circuit->pivots.items[p];
      size_t n = pivot->n_neighbours;
      neighbour -= n;
      pair -= n * (n - 1) / 2;
      resistances_at_pivot (
	circuit, pivot, &circuit->neighbours.items[neighbour],
	n > 1 ? &circuit->pairs.items[pair] : NULL, across);
    }

  for (uint32_t i = 0; i < circuit->n_arcs; i++)
    resistances[i]
      = circuit->arc_links[i] == NONE ? 0 : across[circuit->arc_links[i]];
  free (totals);
  free (across);
}
