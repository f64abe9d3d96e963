/* Decoding and counting one part of an SPE stream.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A run is cut into tasks at fixed distances.  Each cut is moved on to the
   next place that is sure to lie between records.  The tasks on both sides
   find that place from the same bytes, so they need not talk to each other.
   If there is no such place nearby, the cut is dropped: the task before it
   goes on, and the one after it does nothing.  */

#include "capture/spe_task.h"

/* The bytes read at a time, which should stay in a core's cache.  */
#define BUFFER_SIZE (128 * 1024)

/* How far past a cut to look for a boundary.  */
#define BOUNDARY_SEARCH_SIZE 2048

/* The records decoded at a time.  */
#define BATCH_SIZE 128

/* Whose records these are, for as long as nothing that bears on it changes. */

struct owner
{
  uint32_t task;
  bool guessed;

  /* This holds for records with CONTEXT, from FIRST_TIME on for DURATION.  */
  uint32_t context;
  uint64_t first_time;
  uint64_t duration;
};

/* A task under way.  */

struct walk
{
  const struct spe_capture *capture;
  struct spe_worker *worker;
  const struct aux_run *run;
  const struct spe_stream *stream;

  /* The span of the last record.  */
  struct aux_span span;

  /* A timestamp that comes out later than this is of another clock.  */
  uint64_t time_limit;

  /* Records with an earlier timestamp were in an earlier snapshot.  */
  uint64_t first_new_tick;

  struct owner owner;
  uint64_t latest_time;
};

/* Return the thread that the AUX records suggest for WALK.  They name the one
   that was running at the end of a span.  When one command is recorded, a
   span ends at most switches; when the whole system is, at none.  */

static uint32_t
guess_task (const struct walk *walk, const struct cpu_schedule *cpu)
{
  const uint32_t hints[]
    = { walk->span.tid, cpu ? cpu->first_tid : PERF_UNKNOWN,
	walk->run->stream->tid, walk->capture->sole_process };

  for (size_t i = 0; i < ARRAY_SIZE (hints); i++)
    if (hints[i] != PERF_UNKNOWN)
      return hints[i];
  return TASK_UNKNOWN;
}

/* Return the owner of a record of WALK with CONTEXT.  TIME is that of the
   record if EXACT, and otherwise that of its span.  */

static struct owner
find_owner (const struct walk *walk, uint32_t context, uint64_t time,
	    bool exact)
{
  const struct spe_capture *capture = walk->capture;
  const struct aux_stream *stream = walk->run->stream;
  struct owner owner = { .context = context, .duration = UINT64_MAX };

  if (stream->cpu == PERF_UNKNOWN && stream->tid != PERF_UNKNOWN)
    {
      owner.task = stream->tid;
      return owner;
    }

  /* In a container, no other record knows a thread by the ID in a context
     packet.  A kernel that does not set the register leaves it 0.  */
  if (context != 0
      && address_spaces_has_task (capture->session->spaces, context))
    {
      owner.task = context;
      return owner;
    }

  const struct cpu_schedule *cpu
    = aux_schedule_cpu (&capture->schedule, stream->cpu);
  struct time_slice slice = aux_schedule_find (exact ? cpu : NULL, time);
  bool switched = cpu && cpu->switches.length > 0;

  owner.first_time = slice.first_time;
  owner.duration = afdo_saturating_add (slice.last_time - slice.first_time, 1);
  if (slice.tid != PERF_UNKNOWN)
    owner.task = slice.tid;
  else if (slice.certain || (context != 0 && stream->tid == PERF_UNKNOWN))
    owner.task = TASK_UNKNOWN;
  else
    {
      owner.task = guess_task (walk, cpu);
      owner.guessed
	= (owner.task != TASK_UNKNOWN && capture->sole_process == PERF_UNKNOWN
	   && (switched ? !exact : !capture->has_switches));
    }
  return owner;
}

/* Move WALK to the span of the record that ends at END.  */

static void
enter_span (struct walk *walk, uint64_t end)
{
  walk->span = aux_run_span (walk->run, end - 1);
  walk->owner.duration = 0;

  /* In a guest, the physical counter is ahead of the one that perf uses.  */
  if (walk->stream->settings.physical_time)
    walk->time_limit = walk->span.when;
}

/* Count the N RECORDS, which are the next of WALK.  */

static void
count_records (struct walk *walk, const struct spe_record *records, size_t n)
{
  struct spe_counter *counter = &walk->worker->counter;
  const struct spe_clock clock = walk->capture->clock;
  uint32_t clock_flag
    = walk->capture->has_clock ? SPE_RECORD_HAS_TIMESTAMP : 0;
  uint64_t time = walk->latest_time, n_guessed = 0;

  for (const struct spe_record *record = records; record < records + n;
       record++)
    {
      if (record->end > walk->span.end)
	enter_span (walk, record->end);

      time = spe_clock_time (&clock, record->ticks);
      bool exact = record->flags & clock_flag && time <= walk->time_limit;
      if (!exact)
	time = walk->span.when;

      struct owner *owner = &walk->owner;
      if (record->context != owner->context
	  || time - owner->first_time >= owner->duration)
	*owner = find_owner (walk, record->context, time, exact);
      n_guessed += owner->guessed && !spe_is_kernel_address (record->pc);
      spe_counter_add (counter, record, owner->task, time);
    }
  walk->worker->n_guessed += n_guessed;
  walk->latest_time = time;
}

/* Remove those of the N RECORDS that an earlier snapshot of WALK's stream had,
   and return how many are left.  */

static size_t
remove_repeats (const struct walk *walk, struct spe_record *records, size_t n)
{
  size_t n_left = 0;

  for (size_t i = 0; i < n; i++)
    if (!(records[i].flags & SPE_RECORD_HAS_TIMESTAMP)
	|| records[i].ticks >= walk->first_new_tick)
      records[n_left++] = records[i];
  walk->worker->counter.counts->drops[DROP_REPEATED_RECORD] += n - n_left;
  return n_left;
}

/* Return the tick after that of the last record in TAIL, or 0.  */

static uint64_t
tick_after (struct spe_worker *worker, const struct aux_tail *tail)
{
  struct spe_input input = { .data = worker->buffer, .size = tail->size };
  struct spe_record record = { 0 };

  memcpy (worker->buffer, tail->bytes, tail->size);
  while (spe_decode (worker->decoder, &input, &record, 1) > 0)
    continue;
  return record.flags & SPE_RECORD_HAS_TIMESTAMP ? record.ticks + 1 : 0;
}

/* Decode and count the bytes of WALK's run from the offset of INPUT to END. */

static bool
walk_bytes (struct walk *walk, struct spe_input *input, uint64_t end)
{
  struct spe_worker *worker = walk->worker;
  struct source_counts *counts = worker->counter.counts;
  struct spe_record records[BATCH_SIZE];

  while (input->offset + input->size < end)
    {
      input->data = worker->buffer;
      input->size = MIN (end - input->offset, BUFFER_SIZE);
      if (!aux_run_read (&walk->capture->aux, walk->run, input->offset,
			 input->size, worker->buffer))
	return false;

      size_t n;
      while ((n = spe_decode (worker->decoder, input, records, BATCH_SIZE))
	     > 0)
	{
	  counts->records += n;
	  counts->items += n;
	  worker->n_records += n;
	  worker->counter.worker->tallies[TALLY_SPE_RECORDS] += n;
	  if (walk->first_new_tick)
	    n = remove_repeats (walk, records, n);
	  count_records (walk, records, n);
	}
    }
  return true;
}

/* Set *BOUNDARY to where the cut at OFFSET of WALK's run moves, or to 0 if it
   is dropped.  */

static bool
move_cut (const struct walk *walk, uint64_t offset, uint64_t *boundary)
{
  uint8_t *buffer = walk->worker->buffer;
  size_t size = MIN (walk->run->end - offset, BOUNDARY_SEARCH_SIZE);

  if (!aux_run_read (&walk->capture->aux, walk->run, offset, size, buffer))
    return false;
  size = spe_find_boundary (buffer, size, offset);
  *boundary = size > 0 ? offset + size : 0;
  return true;
}

bool
spe_task_run (const struct spe_capture *capture, struct spe_worker *worker,
	      struct spe_task *task)
{
  const struct aux_run *run = task->run;
  struct walk walk = { .capture = capture,
		       .worker = worker,
		       .run = run,
		       .stream = &capture->streams.items[run->stream->number],
		       .time_limit = UINT64_MAX };
  struct spe_input input = { .offset = task->start };

  if (task->start == run->start)
    input.discarding = run->discarding;
  else if (!move_cut (&walk, task->start, &input.offset))
    return false;
  else if (input.offset == 0)
    return true;

  uint64_t end = 0;
  for (uint64_t cut = task->start + SPE_TASK_SIZE; end == 0 && cut < run->end;
       cut += SPE_TASK_SIZE)
    if (!move_cut (&walk, cut, &end))
      return false;
  task->reached_end = end == 0;

  if (run->earlier)
    walk.first_new_tick = tick_after (worker, run->earlier);
  if (!walk_bytes (&walk, &input, task->reached_end ? run->end : end))
    return false;
  if (!run->open)
    spe_input_finish (&input);

  worker->counter.counts->drops[DROP_INCOMPLETE_RECORD] += input.n_damaged;
  task->stop = input.offset;
  task->discarding = input.discarding;
  task->latest_time = walk.latest_time;
  return true;
}

void
spe_worker_start (struct spe_worker *worker, const struct spe_capture *capture,
		  uint64_t n_bytes)
{
  worker->decoder = spe_decoder_new ();
  worker->buffer = xcalloc (
    MAX (MIN (n_bytes, BUFFER_SIZE), AUX_TAIL_SIZE) + SPE_DECODER_SLACK, 1);
  spe_counter_start (&worker->counter, n_bytes, capture->timed);
}

void
spe_worker_finish (struct spe_worker *worker)
{
  spe_counter_finish (&worker->counter);
  spe_decoder_free (worker->decoder);
  free (worker->buffer);
}
