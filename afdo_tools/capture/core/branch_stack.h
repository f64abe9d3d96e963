/* Counting the branch stacks of LBR, AMD and BRBE hardware.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BRANCH_STACK_H
#define AFDO_BRANCH_STACK_H

#include "capture/core/capture_session.h"
#include "capture/core/perf_event.h"

/* The flags of an entry, as a little-endian machine has them.  */
#define FLAG_MISPREDICTED UINT64_C (1)
#define FLAG_ABORT UINT64_C (8)
#define CYCLES_SHIFT 4
#define TYPE_SHIFT 20
#define SPECULATION_SHIFT 24
#define FLAG_NOT_TAKEN (UINT64_C (1) << 33)

#define SPECULATION_WRONG_PATH 1

enum branch_type
{
  TYPE_SYSCALL = 7,
  TYPE_SYSRET = 8,
  TYPE_EXCEPTION_RETURN = 11,
  TYPE_INTERRUPT = 12,
  TYPE_SYSTEM_ERROR = 13,
  TYPE_FAULT = 15
};

/* A sample on its way into the counts.  */

struct stack_sample
{
  struct perf_sample fields;
  bool big_endian;

  /* Its time as the address spaces know it, and its place in the capture.  */
  uint64_t when;
  uint64_t position;

  /* True if only branches in user code were asked for.  */
  bool user_only;

  /* What its period counts.  */
  enum period_unit period_unit;

  struct mapping_cache *mappings;
};

/* Set *MAPPING to what holds ADDRESS for SAMPLE.  */

static inline void
sample_find_mapping (const struct stack_sample *sample, uint64_t address,
		     struct mapping *mapping)
{
  *mapping = *mapping_cache_find (sample->mappings, sample->fields.pid,
				  sample->when, address);

  /* With a coarse clock, only the order of the records can tell.  */
  if (mapping->first_time == sample->when)
    address_spaces_find (sample->mappings->spaces, sample->fields.pid,
			 sample->when, sample->position, address, mapping);
}

/* Count the address of SAMPLE by itself into COUNTS.  IN_KERNEL is true if it
   is known to be the kernel's.  */

static inline void
sample_count_address (const struct stack_sample *sample, bool in_kernel,
		      struct source_counts *counts)
{
  const struct perf_sample *fields = &sample->fields;
  struct mapping mapping;

  counts->records++;
  counts->items++;
  sample_find_mapping (sample, fields->ip, &mapping);
  mapping.kernel |= in_kernel;
  if (source_counts_credit (counts, &mapping, fields->period))
    afdo_count_table_add (&counts->places.addresses,
			  mapping_place (&mapping, fields->ip), 0,
			  fields->period, fields->time);
}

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

/* Add the ranges and edges of SAMPLE's stack, in which neighbours are
   consecutive branches, to COUNTS.  Return false if it has too few entries to
   make a range.  */
extern bool branch_stack_count (const struct stack_sample *sample,
				struct source_counts *counts);

/* If SAMPLE's stack is what perf inject makes of one SPE record, add that to
   COUNTS and return true.  */
extern bool branch_stack_count_operation (const struct stack_sample *sample,
					  struct source_counts *counts);

#endif /* AFDO_BRANCH_STACK_H */
