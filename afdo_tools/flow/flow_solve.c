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

#include "flow/flow_series.h"
#include "flow/laplacian.h"

#include <assert.h>

#define MAX_STEPS 80

/* The barrier starts at one sample and ends at this.  */
#define FINAL_BARRIER 1e-8

/* A step leaves each flow and slack at least this share of its value.  */
#define STEP_MARGIN 0.02

/* The search ends when no sampled arc's flow changes by more than this.  */
#define TOLERANCE 1e-4

/* Without some cost, a cycle of unobserved arcs could carry any flow.  */
#define MIN_EXPOSURE 1e-9

/* The barrier and the samples must fit in one double together.  An arc has
   more than this only where a profile gave counts in place of samples.  */
#define MOST_SAMPLES 0x1p20

/* In working out precision, flows and exposures are at least these.  */
#define PRECISION_MIN_FLOW 1e-3
#define PRECISION_MIN_EXPOSURE 1e-3

struct arc_state
{
  double slack;

  /* The exposure plus the rise in potential, which SLACK converges to.  */
  double reduced_cost;

  double flow_step;
  double slack_step;
};

struct solver
{
  struct afdo_flow_network *network;
  struct afdo_laplacian *laplacian;
  struct arc_state *states;

  /* By arc, and by node.  */
  double *conductances;
  double *potentials;
};

static void
start_search (struct solver *solver)
{
  struct arc_state *state = solver->states;

  AFDO_VEC_FOR_EACH (arc, solver->network->arcs)
    {
      state->reduced_cost = MAX (arc->exposure, MIN_EXPOSURE);
      state->slack
	= arc->samples > 0 ? state->reduced_cost : MAX (arc->exposure, 1);
      arc->flow = (arc->samples + 1) / state->slack;
      state++;
    }
}

/* Work out the Newton step towards the optimum for BARRIER.  */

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

  afdo_laplacian_factor (solver->laplacian, solver->conductances);
  afdo_laplacian_solve (solver->laplacian, potentials);

  for (size_t i = 0; i < n_arcs; i++)
    {
      struct arc_state *state = &solver->states[i];
      double rise = potentials[arcs[i].to] - potentials[arcs[i].from];
      state->reduced_cost += rise;
      state->flow_step -= solver->conductances[i] * rise;
      state->slack_step = state->reduced_cost - state->slack;
    }
}

/* Return LENGTH, or less if that much of STEP would take VALUE too low.  */

static double
limit_step (double length, double value, double step)
{
  double room = (1 - STEP_MARGIN) * value;

  return length * -step > room ? room / -step : length;
}

/* Take as much of the step as keeps everything positive.  Set *LENGTH to the
   share taken, and return true if the step was a small one.  */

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
      slack_length
	= limit_step (slack_length, state->slack, state->slack_step);
    }
  for (size_t i = 0; i < n_arcs; i++)
    {
      struct arc_state *state = &solver->states[i];
      if (arcs[i].samples > 0
	  && __builtin_fabs (state->flow_step) > TOLERANCE * arcs[i].flow)
	settled = false;
      arcs[i].flow += flow_length * state->flow_step;
      state->slack += slack_length * state->slack_step;
    }
  *length = MIN (flow_length, slack_length);
  return settled;
}

/* Set the precision of each arc.  The variances of the separate estimates
   act as conductances, and conservation takes from each the share that the
   arc itself has in the conductance between its ends.  */

static void
find_precision (struct solver *solver)
{
  struct afdo_flow_arc *arcs = solver->network->arcs.items;
  size_t n_arcs = solver->network->arcs.length;
  double *resistances = XNEWVEC (double, n_arcs);

  for (size_t i = 0; i < n_arcs; i++)
    solver->conductances[i] = MAX (arcs[i].flow, PRECISION_MIN_FLOW)
			      / MAX (arcs[i].exposure, PRECISION_MIN_EXPOSURE);
  afdo_laplacian_factor (solver->laplacian, solver->conductances);
  afdo_laplacian_resistances (solver->laplacian, resistances);

  for (size_t i = 0; i < n_arcs; i++)
    {
      double kept = 1 - solver->conductances[i] * resistances[i];
      arcs[i].precision
	= MAX (arcs[i].exposure, PRECISION_MIN_EXPOSURE) / MAX (kept, 1e-9);
    }
  free (resistances);
}

static void
solve_network (struct afdo_flow_network *network)
{
  struct solver solver = {
    .network = network,
    .laplacian = afdo_laplacian_new (network),
    .states = XNEWVEC (struct arc_state, network->arcs.length),
    .conductances = XNEWVEC (double, network->arcs.length),
    .potentials = XNEWVEC (double, network->n_nodes),
  };
  double barrier = 1;

  start_search (&solver);
  for (int step = 0; step < MAX_STEPS; step++)
    {
      double length;
      find_step (&solver, barrier);
      if (take_step (&solver, &length) && length == 1
	  && barrier == FINAL_BARRIER)
	break;

      /* A short step means that the point is still far off.  */
      barrier = MAX (barrier * MAX (1 - length, 0.03), FINAL_BARRIER);
    }

  /* What only the barrier held up is really nothing.  */
  for (size_t i = 0; i < network->arcs.length; i++)
    {
      struct afdo_flow_arc *arc = &network->arcs.items[i];
      if (arc->samples == 0 && arc->flow < solver.states[i].slack
	  && arc->flow * arc->flow < barrier)
	arc->flow = 0;
    }
  find_precision (&solver);

  free (solver.potentials);
  free (solver.conductances);
  free (solver.states);
  afdo_laplacian_free (solver.laplacian);
}

/* Divide the samples of NETWORK by a power of 2 that brings them all within
   MOST_SAMPLES, and return that.  Its flows shrink in proportion.  */

static double
shrink_samples (struct afdo_flow_network *network)
{
  double scale = 1;

  AFDO_VEC_FOR_EACH (arc, network->arcs)
    while (arc->samples > MOST_SAMPLES * scale)
      scale *= 2;
  AFDO_VEC_FOR_EACH (arc, network->arcs)
    arc->samples /= scale;
  return scale;
}

void
afdo_flow_solve (struct afdo_flow_network *network)
{
  AFDO_VEC_FOR_EACH (arc, network->arcs)
    assert (arc->from < network->n_nodes && arc->to < network->n_nodes);

  struct afdo_flow_network joined;
  uint32_t *runs = afdo_flow_join_series (&joined, network);
  double scale = shrink_samples (&joined);

  solve_network (&joined);
  for (size_t i = 0; i < network->arcs.length; i++)
    {
      network->arcs.items[i].flow = joined.arcs.items[runs[i]].flow * scale;
      network->arcs.items[i].precision = joined.arcs.items[runs[i]].precision;
    }
  AFDO_VEC_FREE (joined.arcs);
  free (runs);
}
