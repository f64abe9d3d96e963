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

#include "capture/spe/spe_task.h"

/* How far past a cut to look for a boundary.  */
#define BOUNDARY_SEARCH_SIZE 2048

/* Whose some records are.  */

struct owner
{
  uint32_t task;
  struct mapping_epoch epoch;

  /* True if it depends on each record's address, and not on EPOCH.  */
  bool by_address;

  /* This holds for the records of one span that have CONTEXT, and a time in
     this range that is their own if EXACT.  */
  uint32_t context;
  bool exact;
  uint64_t first_time;
  uint64_t last_time;
};

static const struct owner no_owner = { .first_time = 1, .last_time = 0 };

/* A task under way.  */

struct walk
{
  const struct spe_capture *capture;
  struct spe_worker *worker;
  const struct aux_run *run;
  const struct spe_stream *stream;

  /* The span of the last record, and when that began.  */
  struct aux_span span;
  uint64_t since;

  /* Records with an earlier timestamp were in an earlier snapshot.  */
  uint64_t first_new_tick;

  struct owner owner;
  uint64_t latest_time;
};

/* Make the owner of WALK that of RECORD, the next, and return its time.  */

static uint64_t
follow_record (struct walk *walk, const struct spe_record *record)
{
  const struct spe_capture *capture = walk->capture;
  struct owner *owner = &walk->owner;

  /* In a guest, the physical counter is ahead of the one that perf uses.
     One that is not running gives zeros.  */
  uint64_t limit
    = walk->stream->settings.physical_time ? walk->span.when : UINT64_MAX;
  uint64_t time = aux_clock_time (&capture->history.clock, record->time);
  bool exact
    = (capture->history.has_clock && record->flags & SPE_RECORD_HAS_TIMESTAMP
       && record->time != 0 && time <= limit);
  if (!exact)
    time = walk->span.when;

  if (record->context != owner->context || exact != owner->exact
      || time < owner->first_time || time > owner->last_time)
    {
      struct time_slice slice
	= aux_owner_find (&walk->worker->owners, record->context, time, exact);
      struct mapping_epoch epoch
	= address_spaces_epoch (capture->session->spaces, slice.tid, time);

      *owner = (struct owner){
	.task = slice.tid,
	.epoch = epoch,
	.by_address = (slice.tid == TASK_AMBIGUOUS
		       || (!exact && epoch.first_time > walk->since)),
	.context = record->context,
	.exact = exact,
	.first_time = MAX (slice.first_time, epoch.first_time),
	.last_time = MIN (MIN (slice.last_time, epoch.last_time), limit),
      };
    }
  return time;
}

/* Count the N RECORDS of WALK, which are of EPOCH.  */

static void
count_in_epoch (const struct walk *walk, const struct mapping_epoch *epoch,
		const struct spe_record *records, size_t n)
{
  if (capture_wants_pid (walk->capture->session->options, epoch->pid))
    spe_counter_add (walk->worker->counter, epoch, records, n);
  else
    walk->worker->counts->drops[DROP_OTHER_PROCESS] += n;
}

/* Count the first of the N RECORDS of WALK for whoever had code at its
   address, and those after it in the same mapping.  Return how many.  */

static size_t
count_by_address (const struct walk *walk, struct spe_record *records,
		  size_t n)
{
  bool exact = walk->owner.exact;
  const struct address_owner *owner = aux_owner_of_address (
    &walk->worker->owners, walk->owner.task, spe_code_address (records->pc),
    exact ? records->time : walk->since, records->time);
  uint64_t time = exact ? records->time : owner->until;
  struct mapping_epoch epoch
    = address_spaces_epoch (walk->capture->session->spaces, owner->task, time);
  uint64_t last_time = MIN (owner->mapping.last_time, epoch.last_time);
  size_t n_alike = 1;

  while (
    n_alike < n
    && mapping_holds (&owner->mapping, spe_code_address (records[n_alike].pc))
    && (!exact || records[n_alike].time - time <= last_time - time))
    n_alike++;
  if (records->time != time)
    for (size_t i = 0; i < n_alike; i++)
      records[i].time = time;
  if (owner->ambiguous)
    {
      walk->worker->counts->drops[DROP_UNKNOWN_PROCESS] += n_alike;
      walk->worker->n_ambiguous += n_alike;
    }
  else
    count_in_epoch (walk, &epoch, records, n_alike);
  return n_alike;
}

/* Count the first of the N RECORDS, which are the next of WALK, and those
   after it that have the same owner.  Return how many that is.  */

static size_t
count_for_owner (struct walk *walk, struct spe_record *records, size_t n)
{
  uint64_t time = records->time = follow_record (walk, records);
  const struct owner owner = walk->owner;
  const struct aux_clock clock = owner.exact
				   ? walk->capture->history.clock
				   : (struct aux_clock){ .zero = time };
  struct spe_record *next = records + 1;

  for (; next < records + n; next++)
    {
      time = aux_clock_time (&clock, next->time);
      if (next->context != owner.context
	  || (next->flags ^ records->flags) & SPE_RECORD_HAS_TIMESTAMP
	  || time - owner.first_time > owner.last_time - owner.first_time)
	break;
      next->time = time;
    }
  n = next - records;
  walk->latest_time = owner.exact ? next[-1].time : walk->since;
  if (!owner.by_address)
    count_in_epoch (walk, &owner.epoch, records, n);
  for (size_t done = 0; owner.by_address && done < n;)
    done += count_by_address (walk, records + done, n - done);
  return n;
}

/* Remove those of the N RECORDS of WALK that were on a wrong path, and return
   how many are left.  */

static size_t
remove_unretired (const struct walk *walk, struct spe_record *records,
		  size_t n)
{
  size_t n_left = 0;

  while (n_left < n && records[n_left].flags & SPE_EVENT_RETIRED)
    n_left++;
  for (size_t i = n_left; i < n; i++)
    {
      records[n_left] = records[i];
      n_left += (records[i].flags & SPE_EVENT_RETIRED) != 0;
    }
  walk->worker->counts->drops[DROP_NOT_RETIRED] += n - n_left;
  return n_left;
}

/* Remove those of the N RECORDS that an earlier snapshot of WALK's stream had,
   and return how many are left.  */

static size_t
remove_repeats (const struct walk *walk, struct spe_record *records, size_t n)
{
  size_t n_left = 0;

  for (size_t i = 0; i < n; i++)
    if (!(records[i].flags & SPE_RECORD_HAS_TIMESTAMP)
	|| records[i].time >= walk->first_new_tick)
      records[n_left++] = records[i];
  walk->worker->counts->drops[DROP_REPEATED_RECORD] += n - n_left;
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
  return record.flags & SPE_RECORD_HAS_TIMESTAMP ? record.time + 1 : 0;
}

/* Count the N RECORDS, which are the next of WALK.  */

static void
count_records (struct walk *walk, struct spe_record *records, size_t n)
{
  struct spe_worker *worker = walk->worker;

  worker->counts->records += n;
  worker->counts->items += n;
  worker->n_records += n;
  if (walk->first_new_tick)
    n = remove_repeats (walk, records, n);
  n = remove_unretired (walk, records, n);
  for (size_t done = 0; done < n;)
    done += count_for_owner (walk, records + done, n - done);
}

/* Decode and count the bytes of INPUT, which are of WALK's run.  */

static void
walk_input (struct walk *walk, struct spe_input *input)
{
  struct spe_worker *worker = walk->worker;
  const struct aux_stream *stream = walk->run->stream;
  struct spe_record records[SPE_BATCH_SIZE];
  uint64_t end = input->offset + input->size;

  /* A record belongs to the span that it ends in.  */
  for (uint64_t known = input->offset; known < end; known = walk->span.end)
    {
      walk->span
	= aux_run_span (walk->run, &worker->span_cursor, known, &walk->since);
      aux_owners_start (&worker->owners, &walk->capture->history,
			&worker->switch_cursor, stream, stream->cpu,
			walk->since, walk->span.when, walk->span.tid);
      walk->owner = no_owner;
      input->size = MIN (walk->span.end, end) - input->offset;

      size_t n;
      while (
	(n = spe_decode (worker->decoder, input, records, SPE_BATCH_SIZE)))
	count_records (walk, records, n);
    }
}

/* Read and count WALK's run from the offset of INPUT to END.  */

static bool
walk_bytes (struct walk *walk, struct spe_input *input, uint64_t end)
{
  while (input->offset + input->size < end)
    {
      input->data = walk->worker->buffer;
      input->size = MIN (end - input->offset, SPE_READ_SIZE);
      if (!aux_run_read (&walk->capture->aux, walk->run, input->offset,
			 input->size, walk->worker->buffer))
	return false;
      walk_input (walk, input);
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
  struct walk walk
    = { .capture = capture,
	.worker = worker,
	.run = run,
	.stream = &capture->streams.items[run->stream->number] };
  struct spe_input input = { .offset = task->start };

  /* The result must not depend on which tasks WORKER has had.  */
  worker->owners.foreign_ids = false;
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

  worker->counts->drops[DROP_INCOMPLETE_RECORD] += input.n_damaged;
  task->stop = input.offset;
  task->discarding = input.discarding;
  task->latest_time = walk.latest_time;
  return true;
}
