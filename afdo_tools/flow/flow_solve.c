/* The likeliest flow through a network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Up to a constant, the log-likelihood of flows X is the sum over the arcs of

     samples * log X - exposure * X.

   It is concave, so under the linear constraint of conservation it has one
   maximum.  There each node has a potential such that, on every arc,

     X * slack = samples,  where slack = exposure + rise in potential.

   An arc with no samples thus has no flow or no slack, as in a minimum-cost
   flow.  A primal-dual interior-point method finds that point: it adds a
   barrier to every arc's samples, takes a Newton step, which amounts to
   solving a Laplacian system, and shrinks the barrier.  The number of steps
   hardly depends on the size of the network.

   Only the four basic operations are used, so that every host computes the
   same bits.  */

#include "flow/laplacian.h"
#include "flow/tuning.h"

#include <assert.h>

/* Without some cost, a cycle of unobserved arcs could carry any flow.  */
#define MIN_EXPOSURE 1e-9

/* The barrier and the samples must fit in one double together.  An arc has
   more than this only where a profile gave counts in place of samples.  */
#define MOST_SAMPLES 0x1p20

struct arc_state
{
  double slack;

  /* The exposure plus the rise in potential, which SLACK converges to.  */
  double reduced_cost;

  double flow_step;
};

struct solver
{
  struct afdo_flow_network *network;
  struct afdo_laplacian *laplacian;

  /* By arc.  */
  struct arc_state *states;
  double *conductances;

  /* By node.  */
  double *potentials;
};

/* Work out the Newton step of SOLVER towards the optimum for BARRIER.  */

static void
find_step (struct solver *solver, double barrier)
{
  const struct afdo_flow_arc *arcs = solver->network->arcs.items;
  size_t n_arcs = solver->network->arcs.length;
  double *potentials = solver->potentials;

  /* The flows that the present potentials call for are not conserved.  What
     they leave over at each node is the right-hand side.  */
  memset (potentials, 0, solver->network->n_nodes * sizeof *potentials);
  for (size_t i = 0; i < n_arcs; i++)
    {
      struct arc_state *state = &solver->states[i];
      double inverse = 1 / state->slack;
      solver->conductances[i] = arcs[i].flow * inverse;
      state->flow_step
	= (MAX (arcs[i].samples, barrier) - arcs[i].flow * state->reduced_cost)
	  * inverse;
      potentials[arcs[i].from] -= arcs[i].flow + state->flow_step;
      potentials[arcs[i].to] += arcs[i].flow + state->flow_step;
    }

  afdo_laplacian_solve (solver->laplacian, potentials);
  for (size_t i = 0; i < n_arcs; i++)
    {
      double rise = potentials[arcs[i].to] - potentials[arcs[i].from];
      solver->states[i].reduced_cost += rise;
      solver->states[i].flow_step -= solver->conductances[i] * rise;
    }
}

/* Return LENGTH, or less if that much of STEP would take VALUE too low.  */

static double
limit_step (double length, double value, double step)
{
  double room = (1 - STEP_MARGIN) * value;

  return length * -step > room ? room / -step : length;
}

/* Take as much of SOLVER's step as keeps everything positive.  Set *LENGTH to
   the share taken, and return true if the step was a small one.  */

static bool
take_step (struct solver *solver, double *length)
{
  struct afdo_flow_arc *arcs = solver->network->arcs.items;
  size_t n_arcs = solver->network->arcs.length;
  double flow_length = 1, slack_length = 1;
  bool settled = true;

  for (size_t i = 0; i < n_arcs; i++)
    {
      const struct arc_state *state = &solver->states[i];
      flow_length = limit_step (flow_length, arcs[i].flow, state->flow_step);
      slack_length = limit_step (slack_length, state->slack,
				 state->reduced_cost - state->slack);
    }
  for (size_t i = 0; i < n_arcs; i++)
    {
      struct arc_state *state = &solver->states[i];
      if (arcs[i].samples > 0
	  && __builtin_fabs (state->flow_step)
	       > NEWTON_TOLERANCE * arcs[i].flow)
	settled = false;
      arcs[i].flow += flow_length * state->flow_step;
      state->slack += slack_length * (state->reduced_cost - state->slack);
    }
  *length = MIN (flow_length, slack_length);
  return settled;
}

/* Set the flow of each arc of SOLVER.  */

static void
find_flow (struct solver *solver)
{
  struct arc_state *state = solver->states;
  double barrier = 1, length;

  AFDO_VEC_FOR_EACH (arc, solver->network->arcs)
    {
      state->reduced_cost = MAX (arc->exposure, MIN_EXPOSURE);
      state->slack
	= arc->samples > 0 ? state->reduced_cost : MAX (arc->exposure, 1);
      arc->flow = (arc->samples + 1) / state++->slack;
    }
  for (int step = 0; step < MAX_NEWTON_STEPS; step++)
    {
      find_step (solver, barrier);
      if (take_step (solver, &length) && length == 1
	  && barrier == FINAL_BARRIER)
	break;

      /* A short step means that the point is still far off.  */
      barrier
	= MAX (barrier * MAX (1 - length, BARRIER_SHRINK), FINAL_BARRIER);
    }

  /* What only the barrier held up is really nothing.  */
  state = solver->states;
  for (size_t i = 0; i < solver->network->arcs.length; i++)
    {
      struct afdo_flow_arc *arc = &solver->network->arcs.items[i];
      if (arc->samples == 0 && arc->flow < state[i].slack
	  && arc->flow * arc->flow < barrier)
	arc->flow = 0;
    }
}

/* Set the precision of each arc of SOLVER.  The variances of the separate
   estimates act as conductances, and conservation takes from each the share
   that the arc itself has in the conductance between its ends.  */

static void
find_precision (struct solver *solver)
{
  struct afdo_flow_arc *arcs = solver->network->arcs.items;
  size_t n_arcs = solver->network->arcs.length;

  for (size_t i = 0; i < n_arcs; i++)
    {
      arcs[i].precision = MAX (arcs[i].exposure, PRECISION_FLOOR);
      solver->conductances[i]
	= MAX (arcs[i].flow, PRECISION_FLOOR) / arcs[i].precision;
    }

  double *resistances = afdo_laplacian_resistances (solver->laplacian);
  for (size_t i = 0; i < n_arcs; i++)
    arcs[i].precision
      /= MAX (1 - solver->conductances[i] * resistances[i], 1e-9);
  free (resistances);
}

/* Arcs that meet at a node with no others must carry the same flow, so their
   evidence adds up.  Fill JOINED with one arc for each such path of NETWORK,
   and set PATHS to the one that stands for each arc.  */

static void
join_series (struct afdo_flow_network *joined,
	     const struct afdo_flow_network *network, uint32_t *paths)
{
  const uint32_t gone = UINT32_MAX;
  const struct afdo_flow_arc *arcs = network->arcs.items;
  struct node
  {
    uint32_t n_in, n_out, last_out, new_number;
  } *nodes = XCNEWVEC (struct node, network->n_nodes);

  for (uint32_t i = 0; i < network->arcs.length; i++)
    {
      assert (MAX (arcs[i].from, arcs[i].to) < network->n_nodes);
      nodes[arcs[i].to].n_in++;
      nodes[arcs[i].from].n_out++;
      nodes[arcs[i].from].last_out = i;
    }
  for (uint32_t i = 0; i < network->n_nodes; i++)
    nodes[i].new_number
      = (i != AFDO_FLOW_OUTSIDE && nodes[i].n_in == 1 && nodes[i].n_out == 1
	   ? gone
	   : joined->n_nodes++);

  AFDO_VEC_RESERVE (joined->arcs, network->arcs.length);
  for (uint32_t first = 0; first < network->arcs.length; first++)
    {
      struct afdo_flow_arc path
	= { .from = nodes[arcs[first].from].new_number, .to = gone };
      if (path.from == gone)
	continue;

      for (uint32_t i = first; path.to == gone; i = nodes[arcs[i].to].last_out)
	{
	  path.to = nodes[arcs[i].to].new_number;
	  path.samples += arcs[i].samples;
	  path.exposure += arcs[i].exposure;
	  paths[i] = joined->arcs.length;
	}
      AFDO_VEC_PUSH (joined->arcs, path);
    }
  free (nodes);
}

void
afdo_flow_solve (struct afdo_flow_network *network)
{
  struct afdo_flow_network joined = { 0 };
  uint32_t *paths = XNEWVEC (uint32_t, network->arcs.length);
  double scale = 1;

  join_series (&joined, network, paths);
  AFDO_VEC_FOR_EACH (arc, joined.arcs)
    while (arc->samples > MOST_SAMPLES * scale)
      scale *= 2;
  AFDO_VEC_FOR_EACH (arc, joined.arcs)
    arc->samples /= scale;

  struct solver solver = {
    .network = &joined,
    .states = XNEWVEC (struct arc_state, joined.arcs.length),
    .conductances = XNEWVEC (double, joined.arcs.length),
    .potentials = XNEWVEC (double, joined.n_nodes),
  };
  solver.laplacian = afdo_laplacian_new (&joined, solver.conductances);
  find_flow (&solver);
  find_precision (&solver);
  for (size_t i = 0; i < network->arcs.length; i++)
    {
      network->arcs.items[i].flow = joined.arcs.items[paths[i]].flow * scale;
      network->arcs.items[i].precision = joined.arcs.items[paths[i]].precision;
    }

  afdo_laplacian_free (solver.laplacian);
  free (solver.potentials);
  free (solver.conductances);
  free (solver.states);
  AFDO_VEC_FREE (joined.arcs);
  free (paths);
}
