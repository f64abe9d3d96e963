/* How densely a capture covers each kind of event.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SAMPLING_H
#define AFDO_SAMPLING_H

#include "observations/observations.h"

/* Inference measures flow in units of UNIT executions, chosen so that one
   unit shows about one sample.  Each rate is the number of samples expected
   when one unit of flow does that thing, and 0 if it was not recorded.  */

struct sampling
{
  double unit;

  /* Taking a branch.  */
  double taken_rate;

  /* Running on into the next instruction, as ranges show it.  */
  double range_rate;

  /* What a range counts for at each edge that it crosses, up to 1.  */
  double range_say;

  /* Not taking a conditional branch, as a record of its own shows it.  */
  double not_taken_rate;

  /* Executing an instruction, as a lone address shows it.  */
  double address_rate;

  /* True if nothing is known of branches, so that lone addresses also stand
     for branch instructions, and for time rather than executions.  */
  bool addresses_only;

  /* True if those are of branch instructions alone, and of executions.  */
  bool branches_only;

  /* True for EVIDENCE_EDGES, where not all silence is evidence.  */
  bool edges_only;

  /* True for a trace, which leaves nothing to infer.  */
  bool exact;

  /* How many observations it takes to learn as much as from one that is
     independent of the others.  */
  double correlation;
};

/* Set *SAMPLING to what OBSERVATIONS, which are not empty, were taken with. */
extern void sampling_init (struct sampling *sampling,
			   const struct observations *observations);

#endif /* AFDO_SAMPLING_H */
