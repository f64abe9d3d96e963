/* Following the events of one trace source through the code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_PATH_H
#define AFDO_ETM_PATH_H

#include "capture/etm/etm_event.h"
#include "capture/etm/etm_memory.h"

/* The most branches that wait to be counted.  */
#define ETM_MAX_PENDING 1024

/* No unit remembers more calls.  */
#define ETM_RETURN_STACK_SIZE 16

/* Where one thread counts.  */

struct etm_counter
{
  struct etm_code code;
  struct source_counts *counts;
  uint64_t *counters;

  /* The branches whose process is ambiguous, and the calls to other binaries
     whose return may have gone unseen.  */
  uint64_t n_ambiguous;
  uint64_t n_unfollowed_calls;

  struct spill_cursor switch_cursor;
};

/* Whether the events of a path are its own task's to count.  */

enum etm_phase
{
  /* Not until the first address after a point of synchronization.  */
  PHASE_JOINING,

  PHASE_COUNTING,

  /* Up to the next address.  */
  PHASE_LEAVING,

  PHASE_DONE
};

enum etm_state
{
  /* Nothing says where the processor is, or nothing is known of that place. */
  STATE_LOST,

  /* It is in a file that we do not follow.  */
  STATE_ELSEWHERE,

  /* It is at the start of BLOCK.  */
  STATE_RUNNING,

  /* It has taken the indirect branch that ends BLOCK.  */
  STATE_BRANCHING
};

struct etm_path
{
  struct etm_counter *counter;
  enum etm_phase phase;

  /* A point of synchronization from this position on is the next task's.  */
  uint64_t cut;

  enum etm_state state;
  struct etm_block *block;
  unsigned flavor;

  /* The file of the last address, and whether that is the kernel's.  */
  uint32_t file;
  bool kernel;

  /* In STATE_LOST, why the branches are dropped, and whether that is because
     their process is ambiguous.  */
  enum drop_reason reason;
  bool ambiguous;

  /* Whether bytes that are skipped now belong to a gap that was counted.  */
  bool in_gap;

  /* Which half the current window goes to, and what decides the next's.  */
  unsigned half;
  uint64_t seed;

  /* This goes up with each branch, to tell what ran first.  */
  uint64_t time;

  FILE *listing;
  struct etm_memory memory;

  /* The newest N_CALLS calls, which end before index CALL_TOP, in a ring.  */
  struct etm_block *calls[ETM_RETURN_STACK_SIZE];
  unsigned n_calls;
  unsigned call_top;

  /* The edges taken that are not counted yet, all in FILE.  An address has
     borne out the first N_SURE.  */
  size_t n_sure;
  size_t n_pending;
  struct etm_edge *pending[ETM_MAX_PENDING];
};

/* Set up *PATH to count on COUNTER what UNIT wrote in SPAN of CAPTURE from
   OFFSET on.  */
extern void etm_path_start (struct etm_path *path, struct etm_counter *counter,
			    struct etm_capture *capture,
			    const struct etm_span *span,
			    const struct etm_unit *unit, uint64_t offset);

extern void etm_path_take_atoms (struct etm_path *path, uint32_t bits,
				 uint32_t n);
extern void etm_path_take_other (struct etm_path *path,
				 struct etm_event event);

static inline void
etm_path_take (struct etm_path *path, struct etm_event event)
{
  if (event.kind == ETM_ATOMS)
    etm_path_take_atoms (path, event.value, event.count);
  else
    etm_path_take_other (path, event);
}

/* Note that N_BYTES of PATH's source could not be decoded.  */
extern void etm_path_skip (struct etm_path *path, uint64_t n_bytes);

#endif /* AFDO_ETM_PATH_H */
