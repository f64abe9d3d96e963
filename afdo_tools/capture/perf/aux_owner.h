/* Which thread a piece of AUX data belongs to.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUX_OWNER_H
#define AFDO_AUX_OWNER_H

#include "capture/core/capture_session.h"
#include "capture/perf/aux_clock.h"
#include "capture/perf/aux_schedule.h"
#include "capture/perf/aux_stream.h"
#include "capture/perf/perf_file_reader.h"

/* In place of a task: only an address can tell, if anything can.  */
#define TASK_AMBIGUOUS (TASK_UNKNOWN - 1)

/* The most threads, or processes, among which an address is looked for.  */
#define MAX_CANDIDATES 1024

#define N_ADDRESS_OWNERS 8

/* What the other records of a capture say of who ran.  */

struct aux_history
{
  struct capture_session *session;
  struct aux_schedule schedule;

  /* How timestamps become the times of other records, if they can.  */
  struct aux_clock clock;
  bool has_clock;

  /* Whether the kernel was asked for switch records.  */
  bool has_switches;

  /* All the processes, unless there are more than MAX_CANDIDATES.  */
  uint32_t processes[MAX_CANDIDATES + 1];
  size_t n_processes;
};

/* The owner of some addresses at some times.  */

struct address_owner
{
  /* What was asked for: a task, or TASK_AMBIGUOUS.  */
  uint32_t asked;

  /* TASK_UNKNOWN if there is none, or if AMBIGUOUS.  */
  uint32_t task;
  bool ambiguous;

  /* What the task had there, within the addresses and times for which this
     answer holds.  */
  struct mapping mapping;

  /* The task had that no later than at this time.  */
  uint64_t until;
};

/* One thread's search for the owners of what one CPU put in one span.  All
   zeros is ready for aux_owners_start.  */

struct aux_owners
{
  const struct aux_history *history;
  struct spill_cursor *cursor;
  const struct aux_stream *stream;
  const struct cpu_schedule *cpu;

  /* The span was written between these times.  LAST_TID ran on the CPU at its
     end, or is PERF_UNKNOWN.  */
  uint64_t since;
  uint64_t when;
  uint32_t last_tid;

  /* Whether the last context ID that switches could check was not theirs.  It
     lasts from span to span.  */
  bool foreign_ids;

  /* Once they are LISTED, the THREADS that ran, if switches tell of ALL.  */
  bool listed;
  bool all;
  AFDO_VEC (uint32_t) threads;

  /* The recent answers of aux_owner_of_address.  */
  struct address_owner recent[N_ADDRESS_OWNERS];
  unsigned n_added;
};

/* Make *HISTORY, which is all zeros and will not move, that of SESSION.  */
extern void aux_history_init (struct aux_history *history,
			      struct capture_session *session);

/* Take in a RECORD that a trace decoder was given, with TRAILER and of time
   WHEN: into HISTORY, or into STREAMS.  */
extern void aux_history_add (struct aux_history *history,
			     struct aux_streams *streams,
			     const struct perf_record *record,
			     const struct perf_trailer *trailer,
			     uint64_t when);

/* Prepare HISTORY, of a capture with EVENTS, for the functions below.  */
extern void aux_history_survey (struct aux_history *history,
				const struct perf_events *events);

/* Set OWNERS to what CPU wrote to STREAM between SINCE and WHEN, when LAST_TID
   was running.  CURSOR is for the schedule of HISTORY.  */
extern void aux_owners_start (struct aux_owners *owners,
			      const struct aux_history *history,
			      struct spill_cursor *cursor,
			      const struct aux_stream *stream, uint32_t cpu,
			      uint64_t since, uint64_t when,
			      uint32_t last_tid);

/* Return the task that made data with the ID CONTEXT, which may be 0, at TIME
   if that is EXACT.  The TID of the result is a task, TASK_UNKNOWN or
   TASK_AMBIGUOUS.  */
extern struct time_slice aux_owner_find (struct aux_owners *owners,
					 uint32_t context, uint64_t time,
					 bool exact);

/* Return the earliest time in the span of OWNERS at which TASK, which
   aux_owner_find gave, can have run on its CPU.  */
extern uint64_t aux_owner_arrival (struct aux_owners *owners, uint32_t task);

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
