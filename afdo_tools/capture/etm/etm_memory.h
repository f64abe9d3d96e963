/* What a traced thread had at each address.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_MEMORY_H
#define AFDO_ETM_MEMORY_H

#include "capture/etm/etm_capture.h"

#define ETM_N_REGIONS 8

/* Addresses that hold one piece of one file, or nothing of use.  */

struct etm_region
{
  uint64_t start;
  uint64_t size;

  /* The place of START.  If its file is NO_FILE, REASON says why.  */
  uint64_t place;
  enum drop_reason reason;

  /* NULL unless the file is a binary that is wanted.  */
  const struct etm_binary *binary;

  bool kernel;

  /* True if several programs may have run, with different code here.  */
  bool ambiguous;
};

struct etm_memory
{
  struct etm_capture *capture;
  const struct etm_span *span;
  const struct etm_unit *unit;

  /* What the trace last said, and the time that mappings are taken at.
     That is the end of the span until the trace is TIMED by a timestamp.  */
  uint32_t context;
  bool is_64_bit;
  uint64_t time;
  bool timed;

  /* The thread that this makes it, or TASK_AMBIGUOUS.  */
  struct aux_owners owners;
  uint32_t task;

  /* The recent answers, which hold in EPOCH.  */
  struct mapping_epoch epoch;
  struct etm_region regions[ETM_N_REGIONS];
  unsigned n_added;
};

/* Set up *MEMORY for what UNIT wrote in SPAN of CAPTURE.  CURSOR is for
   the schedule.  */
extern void etm_memory_start (struct etm_memory *memory,
			      struct etm_capture *capture,
			      struct spill_cursor *cursor,
			      const struct etm_span *span,
			      const struct etm_unit *unit);

/* Note what an ETM_CONTEXT event, and what an ETM_TIME event, says.  */
extern void etm_memory_set_context (struct etm_memory *memory,
				    uint32_t context, bool is_64_bit);
extern void etm_memory_set_time (struct etm_memory *memory, uint64_t ticks);

extern const struct etm_region *etm_memory_add (struct etm_memory *memory,
						uint64_t address);

/* Return the region of MEMORY that has ADDRESS.  It lasts until the next
   call.  */

static inline const struct etm_region *
etm_memory_find (struct etm_memory *memory, uint64_t address)
{
  for (unsigned i = 0; i < ETM_N_REGIONS; i++)
    if (address - memory->regions[i].start < memory->regions[i].size)
      return &memory->regions[i];
  return etm_memory_add (memory, address);
}

#endif /* AFDO_ETM_MEMORY_H */
