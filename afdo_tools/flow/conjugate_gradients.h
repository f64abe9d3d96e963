/* Preconditioned conjugate gradients, for Laplacians too dense to eliminate.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONJUGATE_GRADIENTS_H
#define AFDO_CONJUGATE_GRADIENTS_H

#include "support/vec.h"

/* A conductance between two nodes.  */

struct afdo_link
{
  uint32_t ends[2];
  double conductance;
};

/* Replace VALUES, the currents fed into N_NODES nodes, by nearly the
   potentials that result.  The N_LINKS LINKS connect all the nodes, and the
   last node is grounded.  It is fastest if the nodes with the most links come
   last.  */
extern void afdo_conjugate_gradients (const struct afdo_link *links,
				      size_t n_links, uint32_t n_nodes,
				      double *values);

#endif /* AFDO_CONJUGATE_GRADIENTS_H */
