/* Reading the AUX data of a perf.data file, whatever its kind.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUX_READER_H
#define AFDO_AUX_READER_H

#include "capture/perf/aux_owner.h"

/* The first word of an AUXTRACE_INFO record.  */

enum trace_kind
{
  TRACE_INTEL_PT = 1,
  TRACE_INTEL_BTS = 2,
  TRACE_CORESIGHT = 3,
  TRACE_ARM_SPE = 4
};

/* How timestamps become perf's nanoseconds.  The counter has only the bits of
   MASK, and wrapped last before BASE.  */

struct aux_clock
{
  uint64_t shift, multiplier, zero;
  uint64_t base, mask;
};

/* Return the time of TICKS by CLOCK.  */

static inline uint64_t
aux_clock_time (const struct aux_clock *clock, uint64_t ticks)
{
  ticks = clock->base + ((ticks - clock->base) & clock->mask);
  return (clock->zero
	  + (uint64_t) ((unsigned __int128) ticks * clock->multiplier
			>> (clock->shift & 63)));
}

/* The bytes from START to END of SPAN, which is in RUN and can be decoded
   without what came before.  */

struct aux_task
{
  struct aux_run *run;
  struct aux_span span;
  uint64_t start, end;

  /* Where START is in the capture.  */
  uint64_t position;
};

/* The AUX data of one capture.  A decoder's own state follows it.  */

struct aux_reader
{
  const struct trace_decoder *decoder;
  struct capture_session *session;
  const struct perf_file *file;

  /* The words of the AUXTRACE_INFO record, after its kind and spare word.  */
  struct afdo_cursor info;

  struct aux_streams streams;
  struct aux_schedule schedule;
  struct spill_store store;

  /* How timestamps become the times of other records, if they can.  */
  struct aux_clock clock;
  bool has_clock;

  /* The work that is planned and not done, and whether any has failed.  */
  AFDO_VEC (struct aux_task) tasks;
  bool failed;

  /* Whether it is the last.  */
  bool last;

  /* One for each job; NULL until it has a task.  */
  struct aux_worker **workers;
};

/* What one thread keeps from task to task.  A decoder's own state follows.  */

struct aux_worker
{
  struct aux_reader *reader;
  struct capture_worker *shared;

  /* The items that were left out because their process is ambiguous.  */
  uint64_t n_ambiguous;

  struct spill_cursor switch_cursor;
};

/* One kind of AUX data.  Errors go to the session's diagnostics.  */

struct trace_decoder
{
  enum trace_kind kind;

  /* The sizes of its reader and its workers, which start as zeros.  */
  size_t reader_size, worker_size;

  /* The bytes of a long span that make one task.  */
  size_t task_size;

  /* Whether its recorders give snapshots their true offsets.  */
  bool true_offsets;

  /* If not NULL, these take in READER's INFO, and the BODY of an
     AUX_OUTPUT_HW_ID record from CPU.  */
  bool (*open) (struct aux_reader *reader);
  void (*set_id) (struct aux_reader *reader, uint32_t cpu,
		  struct afdo_cursor body);

  /* Bring READER up to date with the records so far.  */
  void (*prepare) (struct aux_reader *reader);

  /* Call aux_reader_plan for what RUN of READER holds.  */
  void (*plan) (struct aux_reader *reader, struct aux_run *run);

  /* Return the first offset from CUT on where TASK can be cut, or 0 if there
     is none nearby.  */
  uint64_t (*move_cut) (const struct aux_task *task, uint64_t cut);

  /* Count TASK on WORKER, or list it if the options say so.  */
  bool (*run_task) (struct aux_worker *worker, const struct aux_task *task);

  /* Hand over what WORKER holds back, since the mappings may now change.  */
  void (*flush) (struct aux_worker *worker);

  /* Say what was amiss, now that READER has seen everything, and has left out
     N_AMBIGUOUS items.  */
  bool (*conclude) (struct aux_reader *reader, uint64_t n_ambiguous);

  /* Release what the decoder has put in READER and its workers.  */
  void (*close) (struct aux_reader *reader);
};

extern const struct trace_decoder spe_trace_decoder;

/* This is there only with HAVE_OPENCSD.  */
extern const struct trace_decoder etm_trace_decoder;

/* Return a reader with DECODER and INFO for FILE of SESSION, or NULL.

   The next functions are called in the order of the capture.  WHEN is a
   record's time as the address spaces know it, and they already know the
   process of each thread in the record.  */
extern struct aux_reader *aux_reader_open (const struct trace_decoder *decoder,
					   struct capture_session *session,
					   const struct perf_file *file,
					   struct afdo_cursor info);

/* Take a RECORD of type AUX, ITRACE_START, SWITCH, SWITCH_CPU_WIDE, LOST,
   AUX_OUTPUT_HW_ID or TIME_CONV.  The last needs no TRAILER.  */
extern void aux_reader_add_record (struct aux_reader *reader,
				   const struct perf_record *record,
				   const struct perf_trailer *trailer,
				   uint64_t when);

/* Take a copy of *PAYLOAD, whose bytes last until they have been decoded.  */
extern bool aux_reader_add_payload (struct aux_reader *reader,
				    const struct aux_payload *payload,
				    uint64_t when);

/* Count the oldest N_PAYLOADS payloads that are left, on the session's
   workers.  Every record that bears on them has been added.  LAST is true in
   the final call, which covers them all.  */
extern bool aux_reader_decode (struct aux_reader *reader, size_t n_payloads,
			       bool last);

extern void aux_reader_close (struct aux_reader *reader);

/* For a decoder: have SPAN of RUN decoded, in as many tasks as suit it.  */
extern void aux_reader_plan (struct aux_reader *reader, struct aux_run *run,
			     const struct aux_span *span);

/* Begin a line of LISTING with the SIZE bytes at DATA, which are at OFFSET in
   their stream, as "perf report -D" does.  */
extern void aux_list_bytes (FILE *listing, const uint8_t *data, size_t size,
			    uint64_t offset);

#endif /* AFDO_AUX_READER_H */
