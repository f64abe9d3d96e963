/* The tuning numbers of calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXTS_TUNING_H
#define AFDO_CONTEXTS_TUNING_H

/* These are not tuned.  */

/* The most calls that are found behind one return address, and the most that
   are looked at in the search for them.  */
#define MAX_LINK_CALLS 4
#define MAX_SEARCH_STEPS 20000

/* A path is certain if all others together have this many times less.  */
#define DOMINANCE 16

#endif /* AFDO_CONTEXTS_TUNING_H */
