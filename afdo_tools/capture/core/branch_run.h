/* Runs of branch stacks, packed as the keys of a table.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BRANCH_RUN_H
#define AFDO_BRANCH_RUN_H

#include "support/count_table.h"

/* A straight run and the taken branch that ends it.  */

struct branch_run
{
  uint64_t start;
  uint64_t from;
  uint64_t to;
  bool mispredicted;
};

/* The key of a run is the place of its branch, and a word with the distance to
   the target in the high half, then the length of the range, then a bit for a
   misprediction.  A run therefore lies within a window of this size.  */
#define RUN_DISTANCE_SHIFT 32
#define RUN_WINDOW (UINT64_C (1) << 31)

/* Return the run that ENTRY, of a table of runs, stands for.  */

static inline struct branch_run
branch_run_unpack (const struct afdo_count_entry *entry)
{
  return (struct branch_run){
    .start = entry->from - (uint32_t) entry->to / 2,
    .from = entry->from,
    .to = entry->from + (int32_t) (entry->to >> RUN_DISTANCE_SHIFT),
    .mispredicted = entry->to & 1
  };
}

#endif /* AFDO_BRANCH_RUN_H */
