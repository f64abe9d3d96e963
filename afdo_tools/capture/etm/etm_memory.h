/* What a traced thread had at each address.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_MEMORY_H
#define AFDO_ETM_MEMORY_H

#include "capture/etm/etm_code.h"
#include "capture/perf/aux_reader.h"

/* Addresses that hold one piece of one file, or nothing of use.  */

struct etm_region
{
  /* If its file is NO_FILE, REASON says why.  That may be because it is
     AMBIGUOUS: several programs may have run, with different code here.  */
  struct mapping mapping;
  enum drop_reason reason;
  bool ambiguous;

  /* NULL unless the file is a binary that is wanted.  */
  const struct etm_binary *binary;
};

struct etm_memory
{
  struct etm_binaries *binaries;
  struct aux_owners owners;

  /* What the trace last said, and the time that mappings are taken at.
     That is the end of the span until the trace is TIMED by a timestamp.  */
  uint32_t context;
  bool is_64_bit, timed;
  uint64_t time;

  /* The thread that this makes it, or TASK_AMBIGUOUS.  */
  uint32_t task;

  /* The recent answers, which hold in EPOCH if the trace is TIMED.  */
  struct mapping_epoch epoch;
  struct etm_region regions[N_RECENT_OWNERS];
  unsigned n_added;
};

/* Set up MEMORY, whose OWNERS have been started, to find BINARIES.  */
extern void etm_memory_start (struct etm_memory *memory,
			      struct etm_binaries *binaries);

/* Note that the trace gives CONTEXT, for code that IS_64_BIT or not.  */
extern void etm_memory_set_context (struct etm_memory *memory,
				    uint32_t context, bool is_64_bit);

/* Note that the trace has come to TIME, by perf's clock.  */
extern void etm_memory_set_time (struct etm_memory *memory, uint64_t time);

/* Return the region of MEMORY that has ADDRESS.  It lasts until the next
   call.  */
extern const struct etm_region *etm_memory_find (struct etm_memory *memory,
						 uint64_t address);

#endif /* AFDO_ETM_MEMORY_H */
