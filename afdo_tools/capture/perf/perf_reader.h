/* The state of reading one perf.data file into counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PERF_READER_H
#define AFDO_PERF_READER_H

#include "capture/perf/trace_decoder.h"

#include <pthread.h>

/* What can be made of an event's branch stacks.  */

enum stack_use
{
  STACKS_NONE,

  /* Every taken branch is there, by the hardware's word or by perf inject.  */
  STACKS_COMPLETE,
  STACKS_INJECTED,

  /* Neighbours are not consecutive branches.  */
  STACKS_FILTERED,
  STACKS_OF_CALLS
};

struct event_state
{
  enum stack_use stacks;
  bool user_only;
  bool by_cycles;

  /* The indices of the sources that its samples can feed.  */
  unsigned plain_source;
  unsigned stack_source;
  unsigned operation_source;

  uint64_t n_samples;
};

static inline bool
has_whole_stacks (const struct event_state *state)
{
  return state->stacks == STACKS_COMPLETE || state->stacks == STACKS_INJECTED;
}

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

  /* The latest time of a mapping, fork or exec before it.  */
  uint64_t time_before;

  /* The only process so far, which owns the samples that name none, or
     PERF_UNKNOWN.  */
  uint32_t sole_process;

  /* Whether it has any sample, and the latest time among them.  */
  bool has_samples;
  uint64_t last_sample;
};

/* One thread at a time scans, and only that one changes this.  */

struct perf_reader
{
  struct capture_session *session;
  struct perf_file file;

  /* By event index.  */
  AFDO_VEC (struct event_state) events;

  /* True if some event's samples have no time.  In a timed file, they are
     taken to be as late as any mapping before them.  */
  bool has_untimed_event;

  /* Held for reading while samples are counted, and for writing to add an
     event or to borrow the workers.  */
  pthread_rwlock_t counting;

  /* The position after what has been scanned, and after the last round marker
     in it.  These count payloads too.  */
  uint64_t position;
  uint64_t round_position;
  uint64_t n_rounds;

  /* The latest time in any record so far, and in a mapping, fork or exec.  The
     second is kept only if there is an untimed event.  */
  uint64_t latest_time;
  uint64_t latest_change;

  /* The latest time among the samples that have been let go for counting.  A
     mapping from before it comes late.  */
  uint64_t horizon;
  uint64_t n_late;

  /* The sums of the LOST and of the LOST_SAMPLES records.  */
  uint64_t lost_records;
  uint64_t lost_samples;

  /* The kind of AUX data, or 0, and its decoder, if we have one.  */
  uint32_t trace_kind;
  const struct trace_decoder *decoder;
  struct aux_reader *aux;

  /* The records and payloads that came since the last decoding.  */
  size_t n_undecoded;

  /* A file's payloads wait until its time has gone on by DELAY.  Those that
     are decoded hold times up to TRACE_HORIZON, which is 0 before the first.
     They were DECODED_EARLY if a record then comes from before it.  LATENESS
     is the delay that would have been enough.  */
  uint64_t delay;
  uint64_t lateness;
  uint64_t trace_horizon;
  bool decoded_early;

  /* The body of a TIME_CONV record that came before the decoder.  */
  uint8_t early_conversion[64];
  size_t early_conversion_size;
};

/* Give the new events of READER's file their states and sources.  */
extern void perf_reader_add_events (struct perf_reader *reader);

/* Take in all the records of BLOCK but its samples, unless that has been DONE
   in an earlier pass, and fill in its fields from N_ROUNDS on.  Its payload,
   if any, is left to the caller.  */
extern bool perf_reader_scan (struct perf_reader *reader,
			      struct sample_block *block, bool done);

/* Raise *LATEST to the time of RECORD, if that changes an address space and
   READER has an untimed event.  */
extern void perf_reader_note_change (const struct perf_reader *reader,
				     const struct perf_record *record,
				     uint64_t *latest);

/* Count the samples among RECORDS, those of BLOCK, on WORKER.  */
extern void perf_reader_count (const struct perf_reader *reader,
			       const struct sample_block *block,
			       struct afdo_cursor records,
			       struct capture_worker *worker);

/* Go through all the records of READER's file, counting samples on all
   threads and feeding the decoder.  */
extern bool perf_reader_run (struct perf_reader *reader);

#endif /* AFDO_PERF_READER_H */
