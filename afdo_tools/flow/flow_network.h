/* The likeliest flow through a network, given samples of its arcs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FLOW_NETWORK_H
#define AFDO_FLOW_NETWORK_H

#include "support/vec.h"

/* The node that stands for everything outside the network.  */
#define AFDO_FLOW_OUTSIDE 0

/* An arc that carries a flow of X is expected to show EXPOSURE * X samples,
   with Poisson noise.  So independent evidence on one arc combines by adding
   both fields, an arc that cannot be observed has neither, and exposure
   without samples acts as a cost.  */

struct afdo_flow_arc
{
  uint32_t from;
  uint32_t to;
  double samples;
  double exposure;

  /* Set by afdo_flow_solve: the likeliest flow, and the exposure at which
     this arc alone would give an estimate as precise.  */
  double flow;
  double precision;

  /* Set by afdo_flow_round.  */
  uint64_t count;
};

struct afdo_flow_network
{
  uint32_t n_nodes;
  AFDO_VEC (struct afdo_flow_arc) arcs;
};

/* Append an arc with no evidence to NETWORK, and return its index.  */

static inline uint32_t
afdo_flow_add_arc (struct afdo_flow_network *network, uint32_t from,
		   uint32_t to)
{
  AFDO_VEC_PUSH (network->arcs,
		 (struct afdo_flow_arc){ .from = from, .to = to });
  return network->arcs.length - 1;
}

/* Add arcs with EXPOSURE to NETWORK until every node can be reached from the
   outside, and can reach it.  Solving and rounding need that.  */
extern void afdo_flow_connect (struct afdo_flow_network *network,
			       double exposure);

/* Do that for one direction.  Return a new array with the arc by which each
   node is reached or, if BACKWARD, leaves.  These routes keep to arcs with
   flow wherever they can.  */
extern uint32_t *afdo_flow_routes (struct afdo_flow_network *network,
				   double exposure, bool backward);

/* Find the flow that is conserved at every node of NETWORK and makes its
   samples likeliest.  Paths that are equally likely share it.  */
extern void afdo_flow_solve (struct afdo_flow_network *network);

/* Turn the flows of NETWORK, times SCALE, into whole counts that are
   conserved exactly.  */
extern void afdo_flow_round (struct afdo_flow_network *network, double scale);

#endif /* AFDO_FLOW_NETWORK_H */
