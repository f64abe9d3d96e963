/* The reader of Arm SPE data in a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* aux_reader.c shares the bytes out as tasks.  This file has spe_decoder.c
   make records of them, finds the process of each, and hands them to
   spe_counter.c.  All three work on a batch of records at a time.  */

#include "capture/perf/aux_reader.h"
#include "capture/spe/spe_counter.h"
#include "capture/spe/spe_listing.h"
#include "capture/spe/spe_settings.h"

#include <elf.h>

/* The SETTINGS of one stream, and the index of its SOURCE in the session.  */

struct spe_stream
{
  struct spe_settings settings;
  unsigned source;
};

struct spe_reader
{
  struct aux_reader aux;

  /* By the number of their AUX streams.  */
  AFDO_VEC (struct spe_stream) streams;

  /* The classes of records that have come, as a mask of enum recorded_class.
   */
  _Atomic unsigned seen;
};

/* Whose some records are.  This holds for those of one span that have CONTEXT,
   and a time within EPOCH that is their own if EXACT.  */

struct owner
{
  uint32_t task, context;
  struct mapping_epoch epoch;
  bool exact;

  /* True if it depends on each record's address, and not on EPOCH.  */
  bool by_address;
};

struct spe_worker
{
  struct aux_worker aux;
  struct spe_decoder *decoder;

  /* Of the current task: whether its timestamps are physical, and the first
     tick that no earlier snapshot had.  */
  bool physical_time;
  uint64_t first_new_tick;

  /* Who ran in the current span, the owner of the last record, and a time that
     no later one is before.  */
  struct aux_owners owners;
  struct owner owner;
  uint64_t latest_time;

  struct spill_cursor span_cursor;
  uint8_t buffer[SPE_READ_SIZE + SPE_DECODER_SLACK];
  struct spe_counter counter;
};

/* Make the owner of WORKER that of RECORD, the next, and return its time.  */

static uint64_t
follow_record (struct spe_worker *worker, const struct spe_record *record)
{
  const struct aux_reader *reader = worker->aux.reader;
  const struct aux_span *span = &worker->owners.span;
  struct owner *owner = &worker->owner;

  /* In a guest, the physical counter is ahead of the one that perf uses.
     One that is not running gives zeros.  */
  uint64_t limit = worker->physical_time ? span->when : UINT64_MAX;
  uint64_t time = aux_clock_time (&reader->clock, record->time);
  bool exact = reader->has_clock && record->time != 0 && time <= limit;
  if (!exact)
    time = span->when;

  if (record->context != owner->context || exact != owner->exact
      || time < owner->epoch.first_time || time > owner->epoch.last_time)
    {
      struct time_slice slice
	= aux_owner_find (&worker->owners, record->context, time, exact);
      struct mapping_epoch epoch
	= address_spaces_epoch (reader->session->spaces, slice.tid, time);
      bool by_address = (slice.tid == TASK_AMBIGUOUS
			 || (!exact && epoch.first_time > span->since));

      epoch.first_time = MAX (epoch.first_time, slice.first_time);
      epoch.last_time = MIN (epoch.last_time, MIN (slice.last_time, limit));
      *owner = (struct owner){ slice.tid, record->context, epoch, exact,
			       by_address };
    }
  return time;
}

/* Count on WORKER the N RECORDS, which are of EPOCH.  */

static void
count_in_epoch (struct spe_worker *worker, const struct mapping_epoch *epoch,
		const struct spe_record *records, size_t n)
{
  if (capture_wants_pid (worker->aux.reader->session->options, epoch->pid))
    spe_counter_add (&worker->counter, epoch, records, n);
  else
    worker->counter.counts->drops[DROP_OTHER_PROCESS] += n;
}

/* Count the first of the N RECORDS of WORKER for whoever had code at its
   address, and those after it in the same mapping.  Return how many.  */

static size_t
count_by_address (struct spe_worker *worker, struct spe_record *records,
		  size_t n)
{
  bool exact = worker->owner.exact;
  const struct address_owner *owner = aux_owner_of_address (
    &worker->owners, worker->owner.task, spe_code_address (records->pc),
    exact ? records->time : worker->owners.span.since, records->time);
  uint64_t time = exact ? records->time : owner->until;
  struct mapping_epoch epoch = address_spaces_epoch (
    worker->aux.reader->session->spaces, owner->task, time);
  uint64_t last_time = MIN (owner->mapping.last_time, epoch.last_time);
  size_t n_alike = 1;

  while (
    n_alike < n
    && mapping_holds (&owner->mapping, spe_code_address (records[n_alike].pc))
    && (!exact || records[n_alike].time - time <= last_time - time))
    n_alike++;
  for (size_t i = 0; !exact && i < n_alike; i++)
    records[i].time = time;
  if (owner->ambiguous)
    {
      worker->counter.counts->drops[DROP_UNKNOWN_PROCESS] += n_alike;
      worker->aux.n_ambiguous += n_alike;
    }
  else
    count_in_epoch (worker, &epoch, records, n_alike);
  return n_alike;
}

/* Count the first of the N RECORDS, which are the next of WORKER, and those
   after it that have the same owner.  Return how many that is.  */

static size_t
count_for_owner (struct spe_worker *worker, struct spe_record *records,
		 size_t n)
{
  uint64_t time = records->time = follow_record (worker, records);
  const struct owner owner = worker->owner;
  const uint64_t first = owner.epoch.first_time, last = owner.epoch.last_time;
  const struct aux_clock clock = owner.exact
				   ? worker->aux.reader->clock
				   : (struct aux_clock){ .zero = time };
  struct spe_record *next = records + 1;

  for (; next < records + n; next++)
    {
      time = aux_clock_time (&clock, next->time);
      if (next->context != owner.context
	  || (next->flags ^ records->flags) & SPE_RECORD_HAS_TIMESTAMP
	  || time - first > last - first)
	break;
      next->time = time;
    }
  n = next - records;
  worker->latest_time
    = owner.exact ? next[-1].time : worker->owners.span.since;
  if (!owner.by_address)
    count_in_epoch (worker, &owner.epoch, records, n);
  for (size_t done = 0; owner.by_address && done < n;)
    done += count_by_address (worker, records + done, n - done);
  return n;
}

/* Count the N RECORDS, which are the next of WORKER.  */

static void
count_records (struct spe_worker *worker, struct spe_record *records, size_t n)
{
  struct source_counts *counts = worker->counter.counts;
  uint64_t first_new_tick = worker->first_new_tick;
  size_t n_kept = 0, n_repeated = 0;

  /* Remove those that an earlier snapshot had, and those of a wrong path.  */
  while (!first_new_tick && n_kept < n
	 && records[n_kept].flags & SPE_EVENT_RETIRED)
    n_kept++;
  for (size_t i = n_kept; i < n; i++)
    if (records[i].time < first_new_tick
	&& records[i].flags & SPE_RECORD_HAS_TIMESTAMP)
      n_repeated++;
    else
      {
	records[n_kept] = records[i];
	n_kept += (records[i].flags & SPE_EVENT_RETIRED) != 0;
      }

  counts->records += n;
  counts->items += n;
  counts->drops[DROP_REPEATED_RECORD] += n_repeated;
  counts->drops[DROP_NOT_RETIRED] += n - n_repeated - n_kept;
  worker->aux.shared->counters[COUNTER_SPE_RECORDS] += n;
  for (size_t done = 0; done < n_kept;)
    done += count_for_owner (worker, records + done, n_kept - done);
}

/* Decode and count on WORKER the bytes of INPUT, which are of RUN.  */

static void
count_input (struct spe_worker *worker, const struct aux_run *run,
	     struct spe_input *input)
{
  struct spe_record records[SPE_BATCH_SIZE];
  uint64_t end = input->offset + input->size;
  size_t n;

  /* A record belongs to the span that it ends in.  */
  for (struct aux_span span = { .end = input->offset }; span.end < end;)
    {
      span = aux_run_span (run, &worker->span_cursor, span.end);
      aux_owners_start (&worker->owners, &worker->aux.reader->schedule,
			&worker->aux.switch_cursor, run->stream, &span,
			run->stream->cpu);
      worker->owner.epoch = (struct mapping_epoch){ .first_time = 1 };
      input->size = MIN (span.end, end) - input->offset;
      while (
	(n = spe_decode (worker->decoder, input, records, SPE_BATCH_SIZE)))
	count_records (worker, records, n);
    }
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

/* Set up WORKER for a task in RUN.  */

static void
start_task (struct spe_worker *worker, const struct aux_run *run)
{
  const struct spe_reader *reader = (struct spe_reader *) worker->aux.reader;
  const struct spe_stream *stream
    = &reader->streams.items[run->stream->number];
  struct spe_counter *counter = &worker->counter;
  struct source_counts *counts
    = capture_worker_counts (worker->aux.shared, stream->source);

  if (counter->counts != counts || counter->period != stream->settings.period)
    spe_counter_flush (counter);
  counter->worker = worker->aux.shared;
  counter->counts = counts;
  counter->period = stream->settings.period;
  counter->timed = reader->aux.file->events.timed;

  worker->decoder = worker->decoder ?: spe_decoder_new ();
  worker->physical_time = stream->settings.physical_time;
  worker->first_new_tick
    = run->earlier ? tick_after (worker, run->earlier) : 0;
  worker->owners.foreign_ids = false;
  worker->latest_time = 0;
}

/* Print the packets of TASK to LISTING, by way of BUFFER.  */

static void
list_task (FILE *listing, const struct aux_task *task, uint8_t *buffer)
{
  for (uint64_t offset = task->start; offset < task->end && !ferror (listing);)
    {
      size_t size = MIN (task->end - offset, SPE_READ_SIZE);
      aux_run_read (task->run, offset, size, buffer);
      offset += spe_list_bytes (listing, buffer, size, offset,
				offset + size == task->end);
    }
}

static bool
run_task (struct aux_worker *aux, const struct aux_task *task)
{
  struct spe_worker *worker = (struct spe_worker *) aux;
  FILE *listing = aux->reader->session->options->listing;
  struct aux_run *run = task->run;
  struct spe_input input
    = { .offset = task->start,
	.discarding = task->start == run->start && run->discarding };

  if (listing)
    {
      list_task (listing, task, worker->buffer);
      return true;
    }

  start_task (worker, run);
  while (input.offset + input.size < task->end)
    {
      input.data = worker->buffer;
      input.size = MIN (task->end - input.offset, SPE_READ_SIZE);
      aux_run_read (run, input.offset, input.size, worker->buffer);
      count_input (worker, run, &input);
    }
  if (!run->open || task->span.flags & AUX_PARTIAL)
    spe_input_finish (&input);
  if (task->end >= run->end - run->padding)
    run->resume = (struct aux_resume){ input.offset, worker->latest_time,
				       input.discarding };
  worker->counter.counts->drops[DROP_INCOMPLETE_RECORD] += input.n_damaged;
  return true;
}

/* A cut moves to the next place that is sure to lie between records.  */

static uint64_t
move_cut (const struct aux_task *task, uint64_t cut)
{
  uint8_t bytes[BOUNDARY_SEARCH_SIZE];

  aux_run_read (task->run, cut, sizeof bytes, bytes);
  size_t size = spe_find_boundary (bytes, sizeof bytes, cut);
  return size > 0 ? cut + size : 0;
}

static void
flush_worker (struct aux_worker *aux)
{
  struct spe_counter *counter = &((struct spe_worker *) aux)->counter;

  spe_counter_flush (counter);
  ((struct spe_reader *) aux->reader)->seen |= counter->seen;
}

/* Return the index of the source of READER's streams that have SETTINGS.  */

static unsigned
find_source (struct spe_reader *reader, const struct spe_settings *settings)
{
  struct capture_session *session = reader->aux.session;

  AFDO_VEC_FOR_EACH (stream, reader->streams)
    if (stream->settings.event == settings->event)
      return stream->source;

  unsigned index = capture_session_add_source (session, EVIDENCE_OPERATIONS);
  struct capture_source *source = &session->sources.items[index];
  source->name = xstrdup (settings->event->name ?: "arm_spe");
  source->unit = concat ("arm_spe ", settings->bias, NULL);
  source->recorded = settings->recorded;
  source->rank
    = settings->bias || !settings->recorded ? RANK_BIASED : RANK_BRANCHES;
  source->machine = EM_AARCH64;
  if (settings->bias)
    afdo_warn (session->diag,
	       _ ("%s: with this %s, SPE kept only some executions of each "
		  "instruction, so the counts are skewed; record without it"),
	       session->name, settings->bias);
  return index;
}

/* Plan RUN of READER.  Records go on from span to span, except where one ends
   in a cut record.  */

static void
plan_run (struct aux_reader *reader, struct aux_run *run)
{
  struct aux_span part
    = { .start = run->start, .flags = AUX_UNFRAMED | AUX_PARTIAL };

  for (uint64_t offset = run->start;
       reader->streams.flags & AUX_PARTIAL && offset < run->end;)
    {
      struct aux_span span
	= aux_run_span (run, &reader->streams.cursor, offset);
      offset = part.end = span.end;
      if (span.flags & AUX_PARTIAL && span.end <= run->end)
	{
	  aux_reader_plan (reader, run, &part);
	  part.start = part.end;
	}
    }
  part.end = run->end - run->padding;
  part.flags = AUX_UNFRAMED;
  aux_reader_plan (reader, run, &part);
}

static void
prepare (struct aux_reader *aux)
{
  struct spe_reader *reader = (struct spe_reader *) aux;

  while (reader->streams.length < aux->streams.list.length
	 && !aux->session->options->listing)
    {
      uint32_t cpu = aux->streams.list.items[reader->streams.length]->cpu;
      struct spe_stream stream
	= { .settings = spe_settings_of (aux->file, aux->info, cpu) };
      stream.source = find_source (reader, &stream.settings);
      AFDO_VEC_PUSH (reader->streams, stream);
    }
}

static bool
conclude (struct aux_reader *aux, uint64_t n_ambiguous)
{
  const struct spe_reader *reader = (struct spe_reader *) aux;
  struct capture_session *session = aux->session;

  session->counters[COUNTER_AUX_MISSING_BYTES] = aux->streams.missing_bytes;
  if (spe_settings_of (aux->file, aux->info, PERF_UNKNOWN).discard
      && !session->options->listing)
    afdo_warn (
      session->diag,
      _ ("%s: with discard=1, SPE writes no records; record without it"),
      session->name);
  if (n_ambiguous > 0)
    afdo_warn (session->diag,
	       _ ("%s: %" PRIu64 " SPE records are left out, since more than "
		  "one program may have made them; record with ts_enable=1 "
		  "and --switch-events, and without --clockid"),
	       session->name, n_ambiguous);
  if (reader->seen == RECORDED_OTHER)
    afdo_warn (session->diag,
	       _ ("%s: the SPE data has no branch records, so the counts "
		  "rest on other operations and are rough; record with "
		  "-e arm_spe/branch_filter=1,jitter=1/"),
	       session->name);

  /* Inference would take a class that is missing for code that never ran.  */
  AFDO_VEC_FOR_EACH (stream, reader->streams)
    session->sources.items[stream->source].recorded &= reader->seen;
  return true;
}

static void
free_worker (struct aux_worker *worker)
{
  spe_decoder_free (((struct spe_worker *) worker)->decoder);
}

static void
free_reader (struct aux_reader *reader)
{
  AFDO_VEC_FREE (((struct spe_reader *) reader)->streams);
}

const struct trace_decoder spe_trace_decoder = {
  .kind = TRACE_ARM_SPE,
  .reader_size = sizeof (struct spe_reader),
  .worker_size = sizeof (struct spe_worker),
  .task_size = SPE_TASK_SIZE,
  .prepare = prepare,
  .plan = plan_run,
  .move_cut = move_cut,
  .run_task = run_task,
  .flush = flush_worker,
  .conclude = conclude,
  .free_worker = free_worker,
  .free_reader = free_reader,
};
