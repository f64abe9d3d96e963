/* Counting the branch stacks of LBR, AMD and BRBE hardware.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BRANCH_STACK_H
#define AFDO_BRANCH_STACK_H

#include "capture/capture_session.h"
#include "capture/perf_event.h"

/* The most entries that fit in a sample record.  */
#define MAX_STACK_ENTRIES (UINT16_MAX / BRANCH_ENTRY_SIZE)

/* A sample on its way into the counts.  */

struct stack_sample
{
  struct perf_sample fields;
  bool big_endian;

  /* Its time as the address spaces know it.  */
  uint64_t when;

  /* True if only branches in user code were asked for.  */
  bool user_only;

  struct mapping_cache *mappings;
};

/* Add the ranges and edges of SAMPLE's stack, in which neighbours are
   consecutive branches, to COUNTS.  Return false if it has too few entries to
   make a range.  */
extern bool branch_stack_count (const struct stack_sample *sample,
				struct source_counts *counts);

/* If SAMPLE's stack is what perf inject makes of one SPE record, add that to
   COUNTS and return true.  */
extern bool branch_stack_count_operation (const struct stack_sample *sample,
					  struct source_counts *counts);

/* A straight run and the taken branch that ends it, by place.  */

struct branch_run
{
  uint64_t start;
  uint64_t from;
  uint64_t to;
  bool mispredicted;
};

/* Return the run that ENTRY, of a table of runs, stands for.  */
extern struct branch_run
branch_run_unpack (const struct afdo_count_entry *entry);

#endif /* AFDO_BRANCH_STACK_H */
