/* Linear systems on a graph.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LAPLACIAN_H
#define AFDO_LAPLACIAN_H

#include "flow/flow_network.h"

/* A flow network as a graph Laplacian, with a conductance for each arc and the
   outside grounded.  */
struct afdo_laplacian;

/* Prepare to solve Laplacians of the graph of NETWORK.  */
extern struct afdo_laplacian *
afdo_laplacian_new (const struct afdo_flow_network *network);

extern void afdo_laplacian_free (struct afdo_laplacian *laplacian);

/* Give the arcs of LAPLACIAN these positive CONDUCTANCES.  */
extern void afdo_laplacian_factor (struct afdo_laplacian *laplacian,
				   const double *conductances);

/* Replace VALUES, the currents fed into the nodes of LAPLACIAN, by the
   potentials that result.  */
extern void afdo_laplacian_solve (const struct afdo_laplacian *laplacian,
				  double *values);

/* Set RESISTANCES to that of all of LAPLACIAN between the ends of each arc. */
extern void afdo_laplacian_resistances (const struct afdo_laplacian *laplacian,
					double *resistances);

#endif /* AFDO_LAPLACIAN_H */
