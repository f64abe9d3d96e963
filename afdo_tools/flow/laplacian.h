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

/* Return the Laplacian of NETWORK with the CONDUCTANCES, which are positive by
   the time that it is used.  They may change between uses.  */
extern struct afdo_laplacian *
afdo_laplacian_new (const struct afdo_flow_network *network,
		    const double *conductances);

extern void afdo_laplacian_free (struct afdo_laplacian *laplacian);

/* Replace VALUES, the currents fed into the nodes of LAPLACIAN, by the
   potentials that result.  */
extern void afdo_laplacian_solve (struct afdo_laplacian *laplacian,
				  double *values);

/* Return a new array with the effective resistance of LAPLACIAN between the
   ends of each arc.  */
extern double *afdo_laplacian_resistances (struct afdo_laplacian *laplacian);

#endif /* AFDO_LAPLACIAN_H */
