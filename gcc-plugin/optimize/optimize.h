/* The plugin's own transformations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OPTIMIZE_H
#define AFDO_OPTIMIZE_H

#include "annotate/annotate.h"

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

/* Inline the calls of NODES, callers first, that are hottest for their size in
   a profile whose counts add up to TOTAL.  */
extern void inline_hottest_calls (const std::vector<cgraph_node *> &nodes,
				  uint64_t total);

/* switches.cc */

/* Put a test for the usual case in front of the hot switches of CFUN.  */
extern void peel_switches ();

#endif /* AFDO_OPTIMIZE_H */
