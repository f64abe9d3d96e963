/* The reader of Arm SPE data in a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* aux_reader.c shares the bytes out as tasks.  This file has spe_decoder.c
   make records of them, a batch at a time, for spe_counter.c to count.  */

#include "capture/spe/spe_counter.h"
#include "capture/spe/spe_listing.h"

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

struct spe_worker
{
  struct spe_counter counter;
  struct spe_decoder decoder;
  struct spill_cursor span_cursor;
  uint8_t buffer[SPE_READ_SIZE + SPE_DECODER_SLACK];
};

/* Decode and count on WORKER the bytes of INPUT, which are of RUN.  */

static void
count_input (struct spe_worker *worker, const struct aux_run *run,
	     struct spe_input *input)
{
  struct spe_counter *counter = &worker->counter;
  struct spe_record batch[SPE_BATCH_SIZE];
  uint64_t end = input->offset + input->size;

  /* A record belongs to the span that it ends in.  */
  for (struct aux_span span = { .end = input->offset }; span.end < end;)
    {
      span = aux_run_span (run, &worker->span_cursor, span.end);
      aux_owners_start (&counter->owners, &counter->aux.reader->schedule,
			&counter->aux.switch_cursor, run->stream, &span,
			run->stream->cpu);
      input->size = MIN (span.end, end) - input->offset;
      for (size_t n;
	   (n = spe_decode (&worker->decoder, input, batch, SPE_BATCH_SIZE));)
	spe_counter_add (counter, batch, n);
    }
}

/* Return the timestamp of the last record in TAIL, or 0, using WORKER.  */

static uint64_t
last_tick (struct spe_worker *worker, const struct aux_tail *tail)
{
  struct spe_input input = { .data = worker->buffer, .size = tail->size };
  struct spe_record record = { 0 };

  memcpy (worker->buffer, tail->bytes, tail->size);
  while (spe_decode (&worker->decoder, &input, &record, 1) > 0)
    continue;
  return record.time;
}

/* Count TASK, which is of STREAM, on WORKER.  */

static void
count_task (struct spe_worker *worker, const struct spe_stream *stream,
	    const struct aux_task *task)
{
  struct aux_run *run = task->run;
  struct spe_counter *counter = &worker->counter;
  struct source_counts *counts
    = capture_worker_counts (counter->aux.shared, stream->source);
  struct spe_input input = { .data = worker->buffer, .offset = task->start };

  if (counter->counts != counts
      || counter->settings.period != stream->settings.period)
    spe_counter_flush (counter);
  counter->counts = counts;
  counter->settings = stream->settings;
  counter->last_old_tick = run->earlier ? last_tick (worker, run->earlier) : 0;
  counter->owners.foreign_ids = false;
  counter->latest_time = 0;

  input.discarding = task->start == run->start && run->discarding;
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
    run->resume = (struct aux_resume){ input.offset, counter->latest_time,
				       input.discarding };
  counts->drops[DROP_INCOMPLETE_RECORD] += input.n_damaged;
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
  const struct spe_reader *reader = (struct spe_reader *) aux->reader;
  FILE *listing = aux->reader->session->options->listing;

  if (listing)
    list_task (listing, task, worker->buffer);
  else
    count_task (worker, &reader->streams.items[task->run->stream->number],
		task);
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

  /* Loads alone serve beside another source, however they were chosen.  */
  if (settings->bias && settings->recorded)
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
  if (reader->seen == RECORDED_OTHER
      && reader->streams.items[0].settings.recorded)
    afdo_warn (session->diag,
	       _ ("%s: the SPE data has no branch records, so the counts "
		  "rest on other operations and are rough; record with "
		  "afdo_record --source=spe, which sets branch_filter=1"),
	       session->name);

  /* Inference would take a class that is missing for code that never ran.  */
  AFDO_VEC_FOR_EACH (stream, reader->streams)
    session->sources.items[stream->source].recorded &= reader->seen;
  return true;
}

static void
close_reader (struct aux_reader *reader)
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
  .close = close_reader,
};
