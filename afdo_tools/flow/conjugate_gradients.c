/* Preconditioned conjugate gradients, for Laplacians too dense to eliminate.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Eliminating a node exactly links all pairs of its neighbours.  A random
   tree on them, with the same expected conductances, is nearly as good and
   never adds more links than it removes; the idea is Kyng and Sachdeva's.
   That approximate Laplacian preconditions conjugate gradients.  */

#include "flow/conjugate_gradients.h"

/* Conjugate gradients stop after this many steps, or when the squared
   residual has shrunk by this factor.  */
#define MAX_STEPS 60
#define TOLERANCE 1e-6

/* A link to a later node.  */

struct spoke
{
  uint32_t node;
  double conductance;
};

typedef AFDO_VEC (struct spoke) spoke_vec;

/* The preconditioner.  */

struct sketch
{
  uint32_t n_nodes;

  /* For each node, its links at the time it is eliminated, and their sum.  */
  spoke_vec *spokes;
  double *totals;

  uint64_t random_state;
};

static void
add_link (struct sketch *sketch, uint32_t a, uint32_t b, double conductance)
{
  AFDO_VEC_PUSH (sketch->spokes[MIN (a, b)],
		 (struct spoke){ MAX (a, b), conductance });
}

static double
random_fraction (struct sketch *sketch)
{
  sketch->random_state
    = sketch->random_state * 6364136223846793005 + 1442695040888963407;
  return (sketch->random_state >> 11) * 0x1p-53;
}

static int
compare_spokes (const void *left, const void *right)
{
  const struct spoke *a = left, *b = right;

  return a->conductance != b->conductance
	   ? AFDO_COMPARE (b->conductance, a->conductance)
	   : AFDO_COMPARE (a->node, b->node);
}

/* Leave one of SPOKES for each node, the strongest first.  SCRATCH has a zero
   for each node.  */

static void
merge_spokes (spoke_vec *spokes, double *scratch)
{
  size_t n = 0;

  AFDO_VEC_FOR_EACH (spoke, *spokes)
    {
      bool is_first = scratch[spoke->node] == 0;
      scratch[spoke->node] += spoke->conductance;
      if (is_first)
	spokes->items[n++] = *spoke;
    }
  spokes->length = n;
  AFDO_VEC_FOR_EACH (spoke, *spokes)
    {
      spoke->conductance = scratch[spoke->node];
      scratch[spoke->node] = 0;
    }
  AFDO_VEC_SORT (*spokes, compare_spokes);
}

/* Eliminate NODE from SKETCH by linking each neighbour to a stronger one.
   SUMS is scratch space for a number a neighbour.  */

static void
eliminate_roughly (struct sketch *sketch, uint32_t node, double *sums)
{
  const struct spoke *spokes = sketch->spokes[node].items;
  size_t n = sketch->spokes[node].length;

  for (size_t i = 0; i < n; i++)
    sums[i] = sketch->totals[node] += spokes[i].conductance;

  for (size_t i = 1; i < n; i++)
    {
      double point = random_fraction (sketch) * sums[i - 1];
      size_t low = 0, high = i - 1;
      while (low < high)
	if (sums[(low + high) / 2] > point)
	  high = (low + high) / 2;
	else
	  low = (low + high) / 2 + 1;
      add_link (sketch, spokes[i].node, spokes[low].node,
		spokes[i].conductance * (sums[i - 1] / sums[n - 1]));
    }
}

static void
make_sketch (struct sketch *sketch, const struct afdo_link *links,
	     size_t n_links, uint32_t n_nodes)
{
  double *scratch = XCNEWVEC (double, 2 * (size_t) n_nodes);

  *sketch = (struct sketch){
    .n_nodes = n_nodes,
    .spokes = XCNEWVEC (spoke_vec, n_nodes),
    .totals = XCNEWVEC (double, n_nodes),
  };
  for (size_t i = 0; i < n_links; i++)
    add_link (sketch, links[i].ends[0], links[i].ends[1],
	      links[i].conductance);
  for (uint32_t node = 0; node + 1 < n_nodes; node++)
    {
      merge_spokes (&sketch->spokes[node], scratch);
      eliminate_roughly (sketch, node, scratch + n_nodes);
    }
  free (scratch);
}

/* Set POTENTIALS to what CURRENTS give in SKETCH.  Return their product.  */

static double
solve_sketch (const struct sketch *sketch, const double *currents,
	      double *potentials)
{
  uint32_t ground = sketch->n_nodes - 1;
  double power = 0;

  memcpy (potentials, currents, sketch->n_nodes * sizeof *potentials);
  for (uint32_t node = 0; node < ground; node++)
    {
      potentials[node] /= sketch->totals[node];
      AFDO_VEC_FOR_EACH (spoke, sketch->spokes[node])
	potentials[spoke->node] += potentials[node] * spoke->conductance;
    }

  potentials[ground] = 0;
  for (uint32_t node = ground; node-- > 0;)
    {
      double pull = 0;
      AFDO_VEC_FOR_EACH (spoke, sketch->spokes[node])
	pull += potentials[spoke->node] * spoke->conductance;
      potentials[node] += pull / sketch->totals[node];
      power += potentials[node] * currents[node];
    }
  return power;
}

/* Add to CURRENTS what POTENTIALS draw from each node through the N_LINKS
   LINKS, and return the power that takes.  */

static double
draw_currents (const struct afdo_link *links, size_t n_links,
	       const double *potentials, double *currents)
{
  double power = 0;

  for (const struct afdo_link *link = links; link < links + n_links; link++)
    {
      double drop = potentials[link->ends[0]] - potentials[link->ends[1]];
      currents[link->ends[0]] += drop * link->conductance;
      currents[link->ends[1]] -= drop * link->conductance;
      power += drop * drop * link->conductance;
    }
  return power;
}

void
afdo_conjugate_gradients (const struct afdo_link *links, size_t n_links,
			  uint32_t n_nodes, double *values)
{
  size_t size = n_nodes * sizeof *values;
  double *residuals = xmemdup (values, size, size);
  double *direction = XCNEWVEC (double, n_nodes);
  double *scratch = XNEWVEC (double, n_nodes);
  double first_error = 0, last_error = 1;
  struct sketch sketch;

  make_sketch (&sketch, links, n_links, n_nodes);
  memset (values, 0, size);
  for (int step = 0; step < MAX_STEPS; step++)
    {
      double error = solve_sketch (&sketch, residuals, scratch);
      first_error = MAX (first_error, error);
      if (error <= first_error * TOLERANCE)
	break;

      for (uint32_t node = 0; node < n_nodes; node++)
	direction[node] = scratch[node] + error / last_error * direction[node];
      memset (scratch, 0, size);

      double length
	= error / draw_currents (links, n_links, direction, scratch);
      for (uint32_t node = 0; node < n_nodes; node++)
	{
	  values[node] += length * direction[node];
	  residuals[node] -= length * scratch[node];
	}
      last_error = error;
    }

  for (uint32_t node = 0; node < n_nodes; node++)
    AFDO_VEC_FREE (sketch.spokes[node]);
  free (sketch.spokes);
  free (sketch.totals);
  free (scratch);
  free (direction);
  free (residuals);
}
