/* Reading a perf.data file into counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PERF_READER_H
#define AFDO_PERF_READER_H

#include "capture/perf/aux_reader.h"
#include "support/byte_buffer.h"

/* What can be made of an event's branch stacks.  */

enum stack_use
{
  STACKS_NONE,

  /* Neighbours are not consecutive branches.  */
  STACKS_FILTERED,
  STACKS_OF_CALLS,

  /* Every taken branch is there, by the hardware's word or by perf inject.  */
  STACKS_COMPLETE,
  STACKS_INJECTED
};

/* What becomes of the samples of one event.  */

struct event_state
{
  enum stack_use stacks;
  bool user_only;
  enum period_unit period_unit;

  /* The indices of the sources that they can feed.  */
  unsigned plain_source;
  unsigned stack_source;
  unsigned operation_source;

  uint64_t n_samples;
};

/* A block of records on its way from the thread that scans it to the one that
   counts its samples.  */

struct sample_block
{
  struct sample_block *next;
  struct perf_block block;

  /* Where the records are instead, if they have been put aside.  */
  struct stored_bytes stored;

  /* Its position among all the records, and the round markers up to its
     end.  */
  uint64_t position;
  uint64_t n_rounds;

  /* The only process so far, which owns the samples that name none, or
     PERF_UNKNOWN.  */
  uint32_t sole_process;

  /* Whether it has any sample, and the latest time among them.  */
  bool has_samples;
  uint64_t last_sample;

  /* The times for those of its samples that lack one in a timed file.  Each is
     taken to be as late as any mapping, fork or exec before it.  */
  AFDO_VEC (uint64_t) missing_times;
};

/* One pass over a file.  Only the thread that scans changes this.  */

struct perf_reader
{
  struct capture_session *session;
  struct perf_file file;

  /* True if the address spaces are complete, from an earlier pass.  */
  bool second_pass;

  /* By event index.  */
  AFDO_VEC (struct event_state) events;

  /* Held for reading while samples are counted, and for writing to add an
     event or to borrow the workers.  */
  pthread_rwlock_t counting;

  /* The position after what has been scanned, and after the last round marker
     in it.  These count payloads too.  */
  uint64_t position;
  uint64_t round_position;
  uint64_t n_rounds;

  /* The latest time in any record so far, and in a mapping, fork or exec.  */
  uint64_t latest_time;
  uint64_t latest_change;

  /* The latest time among the samples that have been let go for counting, and
     among the payloads of a file that have been decoded.  A record that bears
     on those is late.  A pipe counts such records in N_LATE, and a file
     NEEDS_SECOND_PASS.  */
  uint64_t horizon;
  uint64_t trace_horizon;
  uint64_t n_late;
  bool needs_second_pass;

  /* A file's payloads wait until its time has gone on by DELAY.  LATENESS is
     the delay that would have been enough so far.  */
  uint64_t delay;
  uint64_t lateness;

  /* The damaged samples, which any thread may add to.  */
  _Atomic uint64_t n_damaged;

  /* The sums of the LOST and of the LOST_SAMPLES records.  */
  uint64_t lost_records;
  uint64_t lost_samples;

  /* The kind of AUX data, or 0, and its reader, if we have one.  */
  uint32_t trace_kind;
  struct aux_reader *aux;

  /* The records and payloads that it got since the last decoding.  */
  size_t n_undecoded;

  /* The body of a TIME_CONV record that it has still to get.  */
  afdo_buffer time_conversion;
};

/* Count all of INPUT, a perf.data file or stream, into SESSION.  */
extern bool perf_read (struct capture_session *session,
		       struct capture_input *input);

/* Go through all the records of READER's file, counting samples on all
   threads and feeding the decoder.  */
extern bool perf_reader_run (struct perf_reader *reader);

/* Take in the records of BLOCK, short of counting its samples, and fill in its
   fields from N_ROUNDS on.  Its payload, if any, is left to the caller.  */
extern bool perf_reader_scan (struct perf_reader *reader,
			      struct sample_block *block);

/* Give the new events of READER's file their states and sources.  */
extern void perf_reader_add_events (struct perf_reader *reader);

/* Name those sources, and list the events in READER's session.  */
extern void perf_reader_describe_events (const struct perf_reader *reader);

/* Count the samples among RECORDS, those of BLOCK, on WORKER.  */
extern void perf_reader_count (struct perf_reader *reader,
			       const struct sample_block *block,
			       struct afdo_cursor records,
			       struct capture_worker *worker);

#endif /* AFDO_PERF_READER_H */
