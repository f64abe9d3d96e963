/* The plugin's own transformations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OPTIMIZE_H
#define AFDO_OPTIMIZE_H

#include "annotate/annotate.h"
#include "optimize/tuning.h"

extern "C"
{
#include "match/contexts.h"
}

/* inlining.cc */

/* What all our inlining may add to a unit.  A unit where the program spends
   much of its time is worth more than its size says, so calls that save N
   times the minimum may add N times as much.  */

struct inline_budget
{
  /* Measure the functions of UNIT, which have their counts.  */
  explicit inline_budget (const unit_description &unit);

  /* The least saving for each instruction, and the instructions that calls
     with that saving may add.  */
  double minimum;
  double base = MIN_GROWTH;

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

/* Return true if we may inline into CFUN.  */
extern bool may_inline_p ();

/* Return the count of the call E, plus BONUS, for each instruction that
   inlining it would add, or 0 if it is not to be inlined.  */
extern double saving (cgraph_edge *e, double bonus = 0);

/* Return those instructions.  */
extern int growth_of (cgraph_edge *e);

/* Mark the call E to be inlined, for a REASON.  */
extern void mark_call (cgraph_edge *e, const char *reason);

/* Inline the calls of NODE, which is CFUN, that have been marked.  */
extern void inline_marked_calls (cgraph_node *node);

/* Inline the hot calls of FUNCTION, which is CFUN, that the sampled build had
   inlined.  */
extern void replay_inlining (description &function);

/* Keep FUNCTION, which is CFUN, out of its callers if it is new and may run
   for long.  There it would take their low counts, and be optimized for size.
 */
extern void keep_out_of_line (const description &function);

/* Inline the calls of UNIT, callers first, that are hottest for their size and
   keep to BUDGET.  */
extern void inline_hottest_calls (const unit_description &unit,
				  inline_budget &budget);

/* contexts.cc */

/* Likewise for those that gain by the counts of their calling context.  */
extern void inline_contexts (unit_description &unit, inline_budget &budget);

/* switches.cc */

/* Put a test for the usual case in front of the hot switches of UNIT.  */
extern void peel_switches (const unit_description &unit);

#endif /* AFDO_OPTIMIZE_H */
