/* The plugin's own transformations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OPTIMIZE_H
#define AFDO_OPTIMIZE_H

#include "annotate/annotate.h"

/* What inlining may add to a unit.  A unit where the program spends much of
   its time is worth more than its size says, so calls that save N times the
   minimum may add N times as much.  */

struct inline_budget
{
  /* The least saving for each instruction, and the instructions that calls
     with that saving may add.  */
  double minimum = 0;
  double base = 0;

  /* The instructions that have been added.  */
  double growth = 0;

  /* Return true if there is room for a call that adds SIZE instructions and
     saves SAVED for each.  */
  bool
  allows_p (double saved, double size) const
  {
    return saved >= minimum * MAX ((growth + size) / base, 1);
  }
};

/* contexts.cc */

/* Inline the calls of FUNCTIONS, callers first, that gain by having the counts
   of their calling context in UNIT.  */
extern void inline_contexts (afdo_unit *unit,
			     const description_list &functions);

/* inlining.cc */

/* Return true if we may inline into CFUN.  */
extern bool may_inline_p ();

/* Return true if the call E may be inlined for its count.  */
extern bool candidate_p (cgraph_edge *e);

/* Return the instructions of NODE, by GCC's estimate.  */
extern int size_of (cgraph_node *node);

/* Mark the call E to be inlined, for a REASON.  */
extern void mark_call (cgraph_edge *e, const char *reason);

/* Inline the calls of NODE, which is CFUN, that have been marked.  */
extern void inline_marked_calls (cgraph_node *node);

/* Inline the hot calls of FUNCTION, which is CFUN, that the sampled build of
   UNIT had inlined.  */
extern void replay_inlining (afdo_unit *unit, description &function);

/* Inline the calls of FUNCTIONS, callers first, that are hottest for their
   size in the profile of UNIT.  */
extern void inline_hottest_calls (afdo_unit *unit,
				  const description_list &functions);

/* switches.cc */

/* Put a test for the usual case in front of the hot switches of CFUN.  */
extern void peel_switches ();

#endif /* AFDO_OPTIMIZE_H */
