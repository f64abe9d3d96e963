/* Which thread a piece of AUX data belongs to.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUX_OWNER_H
#define AFDO_AUX_OWNER_H

#include "capture/core/capture_session.h"
#include "capture/perf/aux_stream.h"
#include "capture/perf/aux_tuning.h"

/* In place of a task: only an address can tell, if anything can.  */
#define TASK_AMBIGUOUS (TASK_UNKNOWN - 1)

/* Who ran on one CPU.  */

struct cpu_schedule
{
  /* With -a, a CPU's data may stay in its buffer for the whole recording, and
     then all its switches wait.  */
  struct spill_array switches;

  /* The thread that was running when recording began, or PERF_UNKNOWN.  */
  uint32_t first_tid;
};

/* Who ran in a capture.  All zeros, but for the first two fields, is empty. */

struct aux_schedule
{
  const struct capture_session *session;
  struct spill_store *store;

  /* By number.  */
  AFDO_VEC (struct cpu_schedule) cpus;

  /* Whether the kernel was asked for switch records.  */
  bool has_switches;

  /* All the processes, unless there are more than MAX_CANDIDATES.  */
  uint32_t processes[MAX_CANDIDATES + 1];
  size_t n_processes;
};

/* Add to SCHEDULE a RECORD of type SWITCH, SWITCH_CPU_WIDE, ITRACE_START or
   LOST, with TRAILER and of time WHEN.  */
extern void aux_schedule_add (struct aux_schedule *schedule,
			      const struct perf_record *record,
			      const struct perf_trailer *trailer,
			      uint64_t when);

/* Prepare SCHEDULE for the searches below, using CURSOR.  */
extern void aux_schedule_prepare (struct aux_schedule *schedule,
				  struct spill_cursor *cursor);

/* Forget what SCHEDULE has for CPU that bears only on times before TIME.  */
extern void aux_schedule_trim (struct aux_schedule *schedule, uint32_t cpu,
			       uint64_t time);

extern void aux_schedule_free (struct aux_schedule *schedule);

/* A stretch of time in which TID had a CPU.  */

struct time_slice
{
  uint64_t first_time, last_time;
  uint32_t tid;
};

/* The owner of some addresses at some times.  */

struct address_owner
{
  /* What was asked for: a task or TASK_AMBIGUOUS, over so long a time.  */
  uint32_t asked;
  uint64_t duration;

  /* TASK_UNKNOWN if there is none, or if AMBIGUOUS.  */
  uint32_t task;
  bool ambiguous;

  /* What the task had there, within the addresses and times for which this
     answer holds.  It had that no later than at time UNTIL, in EPOCH.  */
  struct mapping mapping;
  uint64_t until;
  struct mapping_epoch epoch;
};

/* One thread's search for the owners of what one CPU put in one span.  All
 * zeros is ready for aux_owners_start.  */

struct aux_owners
{
  const struct aux_schedule *schedule;
  struct spill_cursor *cursor;
  const struct aux_stream *stream;
  const struct cpu_schedule *cpu;
  struct aux_span span;

  /* Whether the last context ID that switches could check was not theirs.  It
     lasts from span to span.  */
  bool foreign_ids;

  /* Once they are LISTED, the THREADS that ran, if switches tell of ALL.  */
  bool listed, all;
  size_t n_threads;
  uint32_t threads[MAX_CANDIDATES + 1];

  /* The recent answers of aux_owner_of_address.  */
  struct address_owner recent[N_RECENT_OWNERS];
  unsigned n_added;
};

/* Set OWNERS to what CPU wrote in SPAN of STREAM.  CURSOR is for SCHEDULE.  */
extern void aux_owners_start (struct aux_owners *owners,
			      const struct aux_schedule *schedule,
			      struct spill_cursor *cursor,
			      const struct aux_stream *stream,
			      const struct aux_span *span, uint32_t cpu);

/* Return the task that made data with the ID CONTEXT, which may be 0, at TIME
   if that is EXACT.  The TID of the result is a task, TASK_UNKNOWN or
   TASK_AMBIGUOUS.  */
extern struct time_slice aux_owner_find (struct aux_owners *owners,
					 uint32_t context, uint64_t time,
					 bool exact);

/* Return true if OWNERS are of a recording of one command, and know who was
   running at the end of the span.  simpleperf follows thread 0.  */

static inline bool
aux_owners_follow_command (const struct aux_owners *owners)
{
  return (owners->stream->tid != PERF_UNKNOWN && owners->stream->tid != 0
	  && owners->span.tid != PERF_UNKNOWN);
}

/* Return the earliest time in the span of OWNERS at which TASK, which
   aux_owner_find gave, can have run on its CPU.  */
extern uint64_t aux_owner_arrival (const struct aux_owners *owners,
				   uint32_t task);

/* Return who can have run ADDRESS between the times FIRST and LAST, and in
   which mapping: TASK, or if that is TASK_AMBIGUOUS any that OWNERS allows.
   The result lasts until the next call.  */
extern const struct address_owner *
aux_owner_of_address (struct aux_owners *owners, uint32_t task,
		      uint64_t address, uint64_t first, uint64_t last);

/* Keep MAPPING within the addresses of OTHER.  Both hold ADDRESS.  */
extern void narrow_mapping (struct mapping *mapping,
			    const struct mapping *other, uint64_t address);

#endif /* AFDO_AUX_OWNER_H */
