/* Following the events of one trace source through the code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_PATH_H
#define AFDO_ETM_PATH_H

#include "capture/etm/etm_info.h"
#include "capture/etm/etm_memory.h"
#include "capture/etm/tuning.h"

/* No unit remembers more calls.  */
#define ETM_RETURN_STACK_SIZE 16

/* What the packets of a trace come down to.  */

enum etm_event_kind
{
  /* COUNT waypoints were passed.  VALUE has a bit for each, the first lowest,
     which is set if it branched.  */
  ETM_ATOMS,

  /* The code ran straight up to VALUE, where a branch was taken.  */
  ETM_SOURCE,

  /* An exception came just before the instruction at VALUE.  COUNT is 1 if
     none had run since a branch to there.  */
  ETM_EXCEPTION,

  /* Something that means nothing else, but takes part in speculation, as the
     kinds before it do.  */
  ETM_NOTHING,

  /* What ran since the last event was not traced.  */
  ETM_TRACE_ON,

  /* The same, because the unit could not keep up, a packet was bad, or VALUE
     bytes had to be skipped.  */
  ETM_OVERFLOW,
  ETM_BAD_PACKET,
  ETM_SKIP,

  /* The next instruction is at VALUE.  This kind and those after it are needed
     to join a trace.  */
  ETM_ADDRESS,

  /* The thread is VALUE, or 0 if not traced.  COUNT is 1 in 64-bit code.  */
  ETM_CONTEXT,

  /* The counter stood at VALUE.  */
  ETM_TIME,

  /* Decoding can start here, at position VALUE in the source's bytes.  */
  ETM_SYNC
};

struct etm_event
{
  enum etm_event_kind kind;
  uint32_t count;
  uint64_t value;
};

/* Whether the events of a path are its own task's to count.  */

enum etm_phase
{
  /* It has no task, or has handed over to the next.  */
  PHASE_IDLE,
  PHASE_DONE,

  /* Not until the first address after a point of synchronization.  */
  PHASE_JOINING,

  PHASE_COUNTING,

  /* Up to the next address.  */
  PHASE_LEAVING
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

/* The caller sets the first four fields, and clears the others.  */

struct etm_path
{
  /* What UNIT traced is followed through CODE, by WORKER and into COUNTS.  */
  const struct etm_unit *unit;
  struct etm_code *code;
  struct aux_worker *worker;
  struct source_counts *counts;

  /* A point of synchronization from position CUT on is the next task's.  */
  enum etm_phase phase;
  uint64_t cut;

  enum etm_state state;
  struct etm_block *block;
  unsigned modes;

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
  unsigned n_calls, call_top;

  /* The edges taken that are not counted yet, all in FILE.  An address has
     borne out the first N_SURE.  */
  size_t n_sure, n_pending;
  struct etm_edge *pending[ETM_MAX_PENDING];
};

/* Set up PATH for TASK.  */
extern void etm_path_start (struct etm_path *path,
			    const struct aux_task *task);

/* Give PATH the next EVENT of its source.  */
extern void etm_path_take (struct etm_path *path, struct etm_event event);

/* Likewise, and faster, for the N atoms in BITS.  */
extern void etm_path_take_atoms (struct etm_path *path, uint32_t bits,
				 uint32_t n);

#endif /* AFDO_ETM_PATH_H */
