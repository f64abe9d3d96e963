/* Paths between the outside and the nodes of a flow network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FLOW_ROUTES_H
#define AFDO_FLOW_ROUTES_H

#include "flow/flow_network.h"

/* The index of no arc.  */
#define AFDO_NO_ARC UINT32_MAX

/* Return a new array with the arc by which each node of NETWORK is reached
   from the outside or, if BACKWARD, reaches it.  The routes keep to arcs with
   flow wherever they can.  */
extern uint32_t *afdo_flow_routes (const struct afdo_flow_network *network,
				   bool backward);

#endif /* AFDO_FLOW_ROUTES_H */
