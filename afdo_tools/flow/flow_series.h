/* Joining the arcs of a network that are in series.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FLOW_SERIES_H
#define AFDO_FLOW_SERIES_H

#include "flow/flow_network.h"

/* Arcs that meet at a node with no others must carry the same flow, so their
   evidence adds up.  Make *JOINED a copy of the connected NETWORK with one arc
   for each such run.  Return a new array that gives, for each arc of NETWORK,
   the arc of *JOINED that stands for it.  */
extern uint32_t *
afdo_flow_join_series (struct afdo_flow_network *joined,
		       const struct afdo_flow_network *network);

#endif /* AFDO_FLOW_SERIES_H */
