/* Decoding and counting one part of an SPE stream.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_TASK_H
#define AFDO_SPE_TASK_H

#include "capture/perf/aux_owner.h"
#include "capture/spe/spe_counter.h"
#include "capture/spe/spe_settings.h"

/* The bytes of a run that make one task, give or take a record.  */
#define SPE_TASK_SIZE (1024 * 1024)

/* The bytes read at a time, which should stay in a core's cache.  */
#define SPE_READ_SIZE (64 * 1024)

/* What is known of one stream.  */

struct spe_stream
{
  struct spe_settings settings;

  /* The index of its source in the session.  */
  unsigned source;
};

/* What all the tasks of one capture share.  */

struct spe_capture
{
  struct capture_session *session;
  struct aux_streams aux;
  struct aux_history history;

  /* By the number of their AUX streams.  */
  AFDO_VEC (struct spe_stream) streams;
};

/* The records of RUN that start at about START.  */

struct spe_task
{
  struct aux_run *run;
  uint64_t start;

  /* Where START is in the capture, roughly.  */
  uint64_t position;

  /* If the task was the one to reach the end of RUN, it sets these to how far
     it got, to its state there, and to a time that no later record is before.
   */
  bool reached_end;
  uint64_t stop;
  bool discarding;
  uint64_t latest_time;
};

/* What one thread keeps from task to task.  */

struct spe_worker
{
  struct spe_decoder *decoder;
  struct spe_counter *counter;

  /* Where the counter is aimed.  */
  struct source_counts *counts;

  /* Its records, and those left out because their process is ambiguous.  */
  uint64_t n_records;
  uint64_t n_ambiguous;

  struct aux_owners owners;
  struct spill_cursor span_cursor, switch_cursor;

  uint8_t buffer[SPE_READ_SIZE + SPE_DECODER_SLACK];
};

/* Do TASK of CAPTURE with WORKER, whose counter is aimed for its stream.  */
extern bool spe_task_run (const struct spe_capture *capture,
			  struct spe_worker *worker, struct spe_task *task);

#endif /* AFDO_SPE_TASK_H */
