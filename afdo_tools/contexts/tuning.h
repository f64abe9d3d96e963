/* The tuning numbers of calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXTS_TUNING_H
#define AFDO_CONTEXTS_TUNING_H

/* No measurement backs these: on the benchmarks, contexts gain nothing.  */

/* The most calls that are found behind one return address, and the most that
   are looked at in the search for them.  */
#define MAX_LINK_CALLS 4
#define MAX_SEARCH_STEPS 20000

/* A path is certain if all others together have this many times less.  */
#define DOMINANCE 16

/* The most calls in a context that gets counts of its own.  */
#define MAX_SHARE_DEPTH 3

/* The most bytes that a function may have to be copied.  */
#define MAX_COPIED_SIZE 4096

/* By how many standard deviations a context must prefer an edge.  */
#define SIGNIFICANCE 3

/* The share of all taken branches that it must save for each byte.  */
#define MIN_GAIN 1e-7

/* The fewest ranges of a context that is judged, and of one with a share.  */
#define MIN_JUDGED_RANGES 64
#define MIN_SHARE_RANGES 8

/* The most contexts that are judged for one function, and that get shares.  */
#define MAX_JUDGED 4096
#define MAX_CONTEXT_SHARES 16384

/* The cost of flow into a share, which no run can show, and that of flow that
   leaves the edges as exceptions do.  An edge without runs costs 1.  */
#define ENTRY_COST 1e-3
#define STRAY_COST 2

/* A flow of fewer samples than this is what the solver leaves of none.  */
#define NO_FLOW 1e-2

#endif /* AFDO_CONTEXTS_TUNING_H */
