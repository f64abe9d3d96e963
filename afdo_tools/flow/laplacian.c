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

   Interpreters and generated state machines can be too dense for that.  From
   some point on, a node's neighbours are then linked only to the one that
   conducts best, and the inexact factors precondition conjugate gradients.  */

#include "flow/laplacian.h"

#include "flow/tuning.h"
#include "support/count_table.h"

#define NONE UINT32_MAX

/* A node at the time when it is eliminated, and one of its neighbours then. */

struct pivot
{
  uint32_t node;
  uint32_t n_neighbours;

  /* One over the sum of the conductances to its neighbours.  */
  double resistance;
};

struct neighbour
{
  uint32_t node;
  uint32_t link;

  /* The share of a current into the pivot that goes here.  */
  double share;
};

struct afdo_laplacian
{
  const struct afdo_flow_network *network;
  const double *conductances;

  /* The link of each arc, or NONE for a loop, and the conductance of each
     link.  That is all the arcs between two nodes, and their fill-in.  */
  uint32_t *arc_links;
  AFDO_VEC (double) links;

  /* The pivots in order, and the neighbours of one after another.  The first
     N_EXACT also have the link between each pair of their neighbours.  */
  AFDO_VEC (struct pivot) pivots;
  AFDO_VEC (struct neighbour) neighbours;
  AFDO_VEC (uint32_t) pairs;
  size_t n_exact;

  /* True once the graph has proved too dense for exact elimination.  */
  bool dense;
};

/* A cell of a list of nodes.  */

struct cell
{
  uint32_t node;
  uint32_t link;
  uint32_t next;
};

/* The graph of the nodes that are still to be eliminated.  */

struct graph
{
  struct afdo_laplacian *laplacian;

  /* One more than the link between each pair of nodes.  */
  struct afdo_count_table link_numbers;

  /* For each node, its neighbours left, or NONE once it is eliminated.  */
  uint32_t *degrees;

  /* Lists of the neighbours of each node, and of the nodes of each degree.
     Cells that have gone stale are skipped rather than removed.  */
  uint32_t *neighbours;
  uint32_t *nodes_of_degree;
  AFDO_VEC (struct cell) cells;
  uint32_t lowest_degree;
};

/* Put NODE and LINK at the head of LIST, one of GRAPH's.  */

static inline void
push_cell (struct graph *graph, uint32_t *list, uint32_t node, uint32_t link)
{
  AFDO_VEC_PUSH (graph->cells, (struct cell){ node, link, *list });
  *list = graph->cells.length - 1;
}

/* Add CONDUCTANCE to the link between the nodes A and B of GRAPH, making it if
   need be, and return it.  */

static uint32_t
link_nodes (struct graph *graph, uint32_t a, uint32_t b, double conductance)
{
  uint32_t link
    = afdo_count_table_get (&graph->link_numbers, MIN (a, b), MAX (a, b)) - 1;

  if (link == NONE)
    {
      link = graph->laplacian->links.length;
      AFDO_VEC_PUSH (graph->laplacian->links, 0);
      afdo_count_table_add (&graph->link_numbers, MIN (a, b), MAX (a, b),
			    link + 1, 0);
      push_cell (graph, &graph->neighbours[a], b, link);
      push_cell (graph, &graph->neighbours[b], a, link);
      graph->degrees[a]++;
      graph->degrees[b]++;
    }
  graph->laplacian->links.items[link] += conductance;
  return link;
}

/* List NODE of GRAPH under its present degree.  */

static void
queue_node (struct graph *graph, uint32_t node)
{
  if (node == AFDO_FLOW_OUTSIDE)
    return;
  push_cell (graph, &graph->nodes_of_degree[graph->degrees[node]], node, NONE);
  graph->lowest_degree = MIN (graph->lowest_degree, graph->degrees[node]);
}

/* Return a node of GRAPH with the fewest neighbours.  One must be left.  */

static uint32_t
dequeue_node (struct graph *graph)
{
  for (;;)
    {
      while (graph->nodes_of_degree[graph->lowest_degree] == NONE)
	graph->lowest_degree++;

      uint32_t *list = &graph->nodes_of_degree[graph->lowest_degree];
      struct cell cell = graph->cells.items[*list];
      *list = cell.next;
      if (graph->degrees[cell.node] == graph->lowest_degree)
	return cell.node;
    }
}

/* Set the resistance of PIVOT and the shares of its NEIGHBOURS from LINKS.  */

static inline void
weigh_pivot (struct pivot *pivot, struct neighbour *neighbours,
	     const double *links)
{
  double total = 0;

  for (uint32_t i = 0; i < pivot->n_neighbours; i++)
    total += links[neighbours[i].link];
  pivot->resistance = 1 / total;
  for (uint32_t i = 0; i < pivot->n_neighbours; i++)
    neighbours[i].share = links[neighbours[i].link] * pivot->resistance;
}

/* Take NODE out of GRAPH, and link all pairs of its neighbours if EXACT.  */

static void
eliminate_node (struct graph *graph, uint32_t node, bool exact)
{
  struct afdo_laplacian *laplacian = graph->laplacian;
  uint32_t n = graph->degrees[node], nearest = 0;

  graph->degrees[node] = NONE;
  for (uint32_t i = graph->neighbours[node]; i != NONE;
       i = graph->cells.items[i].next)
    {
      struct cell cell = graph->cells.items[i];
      if (graph->degrees[cell.node] == NONE)
	continue;
      AFDO_VEC_PUSH (laplacian->neighbours,
		     (struct neighbour){ cell.node, cell.link, 0 });
      graph->degrees[cell.node]--;
    }

  struct neighbour *around = &AFDO_VEC_LAST (laplacian->neighbours) + 1 - n;
  AFDO_VEC_PUSH (laplacian->pivots, (struct pivot){ node, n, 0 });
  weigh_pivot (&AFDO_VEC_LAST (laplacian->pivots), around,
	       laplacian->links.items);
  laplacian->n_exact += exact;
  for (uint32_t i = 0; i < n; i++)
    if (around[i].share > around[nearest].share)
      nearest = i;
  for (uint32_t i = 0; i < n; i++)
    if (exact)
      for (uint32_t j = 0; j < i; j++)
	{
	  uint32_t link = link_nodes (
	    graph, around[i].node, around[j].node,
	    around[i].share * laplacian->links.items[around[j].link]);
	  AFDO_VEC_PUSH (laplacian->pairs, link);
	}
    else if (i != nearest)
      link_nodes (graph, around[i].node, around[nearest].node,
		  laplacian->links.items[around[i].link]);
  for (uint32_t i = 0; i < n; i++)
    queue_node (graph, around[i].node);
}

/* Factor LAPLACIAN from scratch, choosing the order of the pivots.  */

static void
factor_afresh (struct afdo_laplacian *laplacian)
{
  const struct afdo_flow_arc *arcs = laplacian->network->arcs.items;
  size_t n_arcs = laplacian->network->arcs.length;
  uint32_t n_nodes = laplacian->network->n_nodes;
  size_t size = n_nodes * sizeof (uint32_t);
  struct graph graph = {
    .laplacian = laplacian,
    .degrees = XCNEWVEC (uint32_t, n_nodes),
    .neighbours = memset (xmalloc (size), 0xff, size),
    .nodes_of_degree = memset (xmalloc (size), 0xff, size),
  };

  laplacian->links.length = laplacian->neighbours.length = 0;
  laplacian->pivots.length = laplacian->pairs.length = laplacian->n_exact = 0;

  /* Elimination about doubles the links of compiled code.  */
  afdo_count_table_reserve (&graph.link_numbers, n_arcs);
  AFDO_VEC_RESERVE (laplacian->links, 2 * n_arcs);
  AFDO_VEC_RESERVE (laplacian->neighbours, 2 * n_arcs);
  AFDO_VEC_RESERVE (graph.cells, 8 * n_arcs);

  for (size_t i = 0; i < n_arcs; i++)
    laplacian->arc_links[i] = arcs[i].from == arcs[i].to
				? NONE
				: link_nodes (&graph, arcs[i].from, arcs[i].to,
					      laplacian->conductances[i]);
  for (uint32_t node = 0; node < n_nodes; node++)
    queue_node (&graph, node);

  bool exact = true;
  for (uint32_t left = n_nodes - 1; left > 0; left--)
    {
      uint32_t node = dequeue_node (&graph);
      double degree = graph.degrees[node];
      exact &= (degree <= CHEAP_DEGREE
		|| (!laplacian->dense
		    && degree * degree / 2 * left <= PAIR_BUDGET));
      eliminate_node (&graph, node, exact);
    }
  laplacian->dense |= !exact;

  afdo_count_table_free (&graph.link_numbers);
  free (graph.degrees);
  free (graph.neighbours);
  free (graph.nodes_of_degree);
  AFDO_VEC_FREE (graph.cells);
}

/* Factor LAPLACIAN with its present conductances.  Exact factors have the same
   links whatever those are, so only their arithmetic is repeated.  */

static void
factor (struct afdo_laplacian *laplacian)
{
  double *links = laplacian->links.items;
  struct neighbour *around = laplacian->neighbours.items;
  const uint32_t *pair = laplacian->pairs.items;

  if (!links || laplacian->dense)
    {
      factor_afresh (laplacian);
      return;
    }

  memset (links, 0, laplacian->links.length * sizeof *links);
  for (size_t i = 0; i < laplacian->network->arcs.length; i++)
    if (laplacian->arc_links[i] != NONE)
      links[laplacian->arc_links[i]] += laplacian->conductances[i];
  AFDO_VEC_FOR_EACH (pivot, laplacian->pivots)
    {
      weigh_pivot (pivot, around, links);
      for (uint32_t i = 1; i < pivot->n_neighbours; i++)
	for (uint32_t j = 0; j < i; j++)
	  links[*pair++] += around[i].share * links[around[j].link];
      around += pivot->n_neighbours;
    }
}

/* Replace the currents in VALUES by the potentials that the factors of
   LAPLACIAN give them.  */

static void
substitute (const struct afdo_laplacian *laplacian, double *values)
{
  const struct neighbour *next = laplacian->neighbours.items;

  AFDO_VEC_FOR_EACH (pivot, laplacian->pivots)
    for (uint32_t i = 0; i < pivot->n_neighbours; i++, next++)
      values[next->node] += values[pivot->node] * next->share;

  values[AFDO_FLOW_OUTSIDE] = 0;
  for (size_t p = laplacian->pivots.length; p-- > 0;)
    {
      const struct pivot *pivot = &laplacian->pivots.items[p];
      double potential = values[pivot->node] * pivot->resistance;
      next -= pivot->n_neighbours;
      for (uint32_t i = 0; i < pivot->n_neighbours; i++)
	potential += values[next[i].node] * next[i].share;
      values[pivot->node] = potential;
    }
}

/* Set CURRENTS to what POTENTIALS draw from the nodes of LAPLACIAN, and return
   the power that takes.  */

static double
draw_currents (const struct afdo_laplacian *laplacian,
	       const double *potentials, double *currents)
{
  const double *conductance = laplacian->conductances;
  double power = 0;

  memset (currents, 0, laplacian->network->n_nodes * sizeof *currents);
  AFDO_VEC_FOR_EACH (arc, laplacian->network->arcs)
    {
      double drop = potentials[arc->from] - potentials[arc->to];
      double current = drop * *conductance++;
      currents[arc->from] += current;
      currents[arc->to] -= current;
      power += drop * current;
    }
  return power;
}

/* Replace the currents in VALUES by their potentials in LAPLACIAN, whose
   factors are inexact.  */

static void
conjugate_gradients (const struct afdo_laplacian *laplacian, double *values)
{
  uint32_t n = laplacian->network->n_nodes;
  size_t size = n * sizeof *values;
  double *residuals = xmemdup (values, size, 3 * size);
  double *direction = residuals + n, *scratch = direction + n;
  double first_error = 0, last_error = 1;

  memset (values, 0, size);
  for (int step = 0; step < MAX_CG_STEPS; step++)
    {
      double error = 0;
      substitute (laplacian, memcpy (scratch, residuals, size));
      for (uint32_t node = 0; node < n; node++)
	error += scratch[node] * residuals[node];
      first_error = MAX (first_error, error);
      if (error <= first_error * CG_TOLERANCE)
	break;

      for (uint32_t node = 0; node < n; node++)
	direction[node] = scratch[node] + error / last_error * direction[node];

      double length = error / draw_currents (laplacian, direction, scratch);
      for (uint32_t node = 0; node < n; node++)
	{
	  values[node] += length * direction[node];
	  residuals[node] -= length * scratch[node];
	}
      last_error = error;
    }
  free (residuals);
}

void
afdo_laplacian_solve (struct afdo_laplacian *laplacian, double *values)
{
  factor (laplacian);
  if (laplacian->dense)
    conjugate_gradients (laplacian, values);
  else
    substitute (laplacian, values);
}

double *
afdo_laplacian_resistances (struct afdo_laplacian *laplacian)
{
  factor (laplacian);

  size_t n_arcs = laplacian->network->arcs.length;
  double *resistances = XNEWVEC (double, n_arcs);
  double *across = XCNEWVEC (double, laplacian->links.length);
  const struct neighbour *around
    = laplacian->neighbours.items + laplacian->neighbours.length;
  size_t first_pair = laplacian->pairs.length;

  /* The resistance from a pivot to its neighbours follows from that between
     them.  Where that is unknown, a neighbour is taken to hold back the
     current from elsewhere as much as the pivot does.  */
  for (size_t p = laplacian->pivots.length; p-- > 0;)
    {
      const struct pivot *pivot = &laplacian->pivots.items[p];
      size_t n = p < laplacian->n_exact ? pivot->n_neighbours : 0;
      double spread = 0;

      around -= pivot->n_neighbours;
      first_pair -= n * (n - 1) / 2;
      for (size_t i = 1, pair = first_pair; i < n; i++)
	for (size_t j = 0; j < i; j++)
	  {
	    double between = across[laplacian->pairs.items[pair++]];
	    across[around[i].link] += around[j].share * between;
	    across[around[j].link] += around[i].share * between;
	    spread += around[i].share * around[j].share * between;
	  }
      for (uint32_t i = 0; i < pivot->n_neighbours; i++)
	across[around[i].link]
	  += (n ? pivot->resistance - spread
		: pivot->resistance * (2 - around[i].share));
    }

  for (size_t i = 0; i < n_arcs; i++)
    resistances[i]
      = laplacian->arc_links[i] == NONE ? 0 : across[laplacian->arc_links[i]];
  free (across);
  return resistances;
}

struct afdo_laplacian *
afdo_laplacian_new (const struct afdo_flow_network *network,
		    const double *conductances)
{
  struct afdo_laplacian *laplacian = XCNEW (struct afdo_laplacian);

  laplacian->network = network;
  laplacian->conductances = conductances;
  laplacian->arc_links = XNEWVEC (uint32_t, network->arcs.length);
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
  free (laplacian);
}
