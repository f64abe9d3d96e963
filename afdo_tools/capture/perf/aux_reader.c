/* Reading the AUX data of a perf.data file, whatever its kind.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* aux_stream.c puts the bytes of each buffer in order, and aux_owner.c says
   whose they are.  This file shares them out among threads, for a decoder to
   count.

   A long span is cut into tasks at fixed distances.  Each cut is moved on to
   the next place where decoding can start.  The tasks on both sides find that
   place from the same bytes, so they need not talk to each other.  If there is
   no such place nearby, the cut is dropped: the task before it goes on, and
   the one after it does nothing.  */

#include "capture/perf/aux_reader.h"

#include "support/parallel.h"

struct aux_reader *
aux_reader_open (const struct trace_decoder *decoder,
		 struct capture_session *session, const struct perf_file *file,
		 struct afdo_cursor info)
{
  struct aux_reader *reader = xcalloc (1, decoder->reader_size);

  reader->decoder = decoder;
  reader->schedule.session = reader->session = session;
  reader->file = file;
  reader->info = info;
  reader->info.data = xmemdup (info.data, info.size, info.size);
  reader->schedule.store = reader->streams.unclaimed.store = &reader->store;
  reader->streams.unclaimed.item_size = sizeof (struct aux_span);
  reader->workers = XCNEWVEC (struct aux_worker *, session->jobs);
  if (!decoder->open || decoder->open (reader))
    return reader;
  aux_reader_close (reader);
  return NULL;
}

void
aux_reader_close (struct aux_reader *reader)
{
  reader->decoder->close (reader);
  for (unsigned i = 0; i < reader->session->jobs; i++)
    free (reader->workers[i]);
  aux_streams_free (&reader->streams);
  aux_schedule_free (&reader->schedule);
  byte_store_free (&reader->store.bytes);
  AFDO_VEC_FREE (reader->tasks);
  free (reader->workers);
  free ((void *) reader->info.data);
  free (reader);
}

/* Set CLOCK from the BODY of a TIME_CONV record, or to zeros if that is
   damaged.  */

static void
parse_clock (struct aux_clock *clock, struct afdo_cursor body)
{
  clock->shift = afdo_cursor_u64 (&body);
  clock->multiplier = afdo_cursor_u64 (&body);
  clock->zero = afdo_cursor_u64 (&body);
  if (body.overrun || clock->shift >= 64)
    clock->multiplier = 0;

  /* Only the longer form has these, and two flags.  The second says whether
     they count.  */
  clock->base = afdo_cursor_u64 (&body);
  clock->mask = afdo_cursor_u64 (&body);
  afdo_cursor_u8 (&body);
  if (!afdo_cursor_u8 (&body))
    clock->mask = UINT64_MAX;
}

/* Give READER the AUX record with BODY and TRAILER, of time WHEN.  */

static void
add_span (struct aux_reader *reader, struct afdo_cursor body,
	  const struct perf_trailer *trailer, uint64_t when)
{
  struct aux_streams *streams = &reader->streams;
  uint64_t *counters = reader->session->counters;
  uint64_t offset = afdo_cursor_u64 (&body);
  uint64_t size = afdo_cursor_u64 (&body);
  unsigned flags = afdo_cursor_u64 (&body);
  uint64_t end
    = (flags & AUX_OVERWRITE ? offset : offset + size) % AUX_OFFSET_LIMIT;
  struct aux_span span = { end,		 end - MIN (size, end), 0,    when,
			   trailer->tid, trailer->cpu,		flags };

  counters[COUNTER_AUX_TRUNCATED] += (flags & AUX_TRUNCATED) != 0;
  counters[COUNTER_AUX_PARTIAL] += (flags & AUX_PARTIAL) != 0;
  counters[COUNTER_AUX_COLLISIONS] += (flags & AUX_COLLISION) != 0;
  streams->flags |= flags;
  if (flags & AUX_OVERWRITE)
    streams->false_offsets = !reader->decoder->true_offsets;
  if (size != 0 && !streams->false_offsets)
    aux_streams_add_span (streams, &span);
}

void
aux_reader_add_record (struct aux_reader *reader,
		       const struct perf_record *record,
		       const struct perf_trailer *trailer, uint64_t when)
{
  if (record->type == RECORD_TIME_CONV)
    parse_clock (&reader->clock, record->body);
  else if (record->type == PERF_RECORD_AUX)
    add_span (reader, record->body, trailer, when);
  else if (record->type != RECORD_AUX_OUTPUT_HW_ID)
    aux_schedule_add (&reader->schedule, record, trailer, when);
  else if (reader->decoder->set_id)
    reader->decoder->set_id (reader, trailer->cpu, record->body);
}

bool
aux_reader_add_payload (struct aux_reader *reader,
			const struct aux_payload *payload, uint64_t when)
{
  return (aux_streams_add_payload (&reader->streams, payload, when)
	  || afdo_fail (reader->session->diag,
			_ ("%s: more than %d AUX buffers (MAX_AUX_STREAMS); "
			   "record without --per-thread"),
			reader->session->name, MAX_AUX_STREAMS));
}

/* Fail if READER could not read some of its bytes, spans or switches.  */

static bool
check_reads (const struct aux_reader *reader)
{
  const struct capture_session *session = reader->session;

  if (reader->streams.error != 0)
    return afdo_fail (session->diag, _ ("%s: cannot read its AUX data: %s"),
		      session->name, xstrerror (reader->streams.error));
  errno = reader->store.error;
  return errno == 0 || byte_store_failed (session->name, session->diag);
}

/* Return where the task of READER that starts at START of SPAN is to end.  */

static uint64_t
next_cut (const struct aux_reader *reader, const struct aux_span *span,
	  uint64_t start)
{
  size_t size = reader->decoder->task_size;
  bool whole = reader->session->options->listing
	       || span->end - start <= size + size / 2;

  return whole ? span->end : start + size;
}

void
aux_list_bytes (FILE *listing, const uint8_t *data, size_t size,
		uint64_t offset)
{
  static const char digits[] = "0123456789abcdef";

  fprintf (listing, ".  %08" PRIx64 ": ", offset);
  for (size_t i = 0; i < size; i++)
    {
      /* A printf for each byte would take half of a listing's time.  */
      putc_unlocked (' ', listing);
      putc_unlocked (digits[data[i] >> 4], listing);
      putc_unlocked (digits[data[i] & 15], listing);
    }
}

/* Print a heading for TASK to LISTING.  */

static void
list_heading (FILE *listing, const struct aux_task *task)
{
  const struct aux_stream *stream = task->run->stream;

  if (stream->cpu == PERF_UNKNOWN)
    fprintf (listing, _ ("Thread %" PRId32), (int32_t) stream->tid);
  else
    fprintf (listing, _ ("CPU %" PRIu32), stream->cpu);
  fprintf (listing,
	   task->span.flags & AUX_UNFRAMED
	     ? _ (", %" PRIu64 " bytes:\n")
	     : _ (", %" PRIu64 " bytes in frames:\n"),
	   task->end - task->start);
}

/* Do task INDEX of the reader CONTEXT, as worker NUMBER.  */

static bool
run_task (void *context, unsigned number, size_t index)
{
  struct aux_reader *reader = context;
  const struct trace_decoder *decoder = reader->decoder;
  FILE *listing = reader->session->options->listing;
  struct aux_task task = reader->tasks.items[index];

  capture_session_advance (reader->session, task.end - task.start);
  if (task.start != task.span.start)
    {
      task.start = decoder->move_cut (&task, task.start);
      if (task.start == 0)
	return true;
    }

  uint64_t moved = 0;
  while (task.end != task.span.end
	 && !(moved = decoder->move_cut (&task, task.end)))
    task.end = next_cut (reader, &task.span, task.end);
  task.end = moved ?: task.end;

  if (listing && ferror (listing))
    return true;
  if (listing)
    list_heading (listing, &task);

  struct aux_worker **worker = &reader->workers[number];
  if (!*worker)
    *worker = xcalloc (1, decoder->worker_size);
  (*worker)->reader = reader;
  (*worker)->shared = capture_session_worker (reader->session, number);
  return decoder->run_task (*worker, &task) && check_reads (reader);
}

/* Order tasks by where they start in the capture, which suits a disk.  */

static int
compare_tasks (const void *left, const void *right)
{
  const struct aux_task *a = left, *b = right;
  return AFDO_COMPARE (a->position, b->position);
}

/* Do the tasks of READER on its session's threads, and forget them.  */

static void
run_tasks (struct aux_reader *reader)
{
  if (!reader->session->options->listing)
    AFDO_VEC_SORT (reader->tasks, compare_tasks);
  if (!reader->failed)
    reader->failed = !afdo_parallel_for (
      reader->session->jobs, reader->tasks.length, run_task, reader);
  reader->tasks.length = 0;
}

void
aux_reader_plan (struct aux_reader *reader, struct aux_run *run,
		 const struct aux_span *span)
{
  struct aux_task task = { run, *span, .end = span->start };

  while (task.end < span->end)
    {
      const struct aux_extent *extent = aux_run_extent (run, task.end);

      task.start = task.end;
      task.end = next_cut (reader, span, task.start);
      task.position = extent->bytes.offset + (task.start - extent->origin);
      AFDO_VEC_PUSH (reader->tasks, task);
    }
  if (reader->tasks.length >= TASK_BATCH)
    run_tasks (reader);
}

/* Flush worker INDEX of the reader CONTEXT.  */

static bool
flush_worker (void *context, unsigned number ATTRIBUTE_UNUSED, size_t index)
{
  struct aux_reader *reader = context;

  if (reader->workers[index])
    reader->decoder->flush (reader->workers[index]);
  return true;
}

bool
aux_reader_decode (struct aux_reader *reader, size_t n_payloads, bool last)
{
  const struct perf_events *events = &reader->file->events;
  unsigned jobs = reader->session->jobs;
  uint64_t flags = 0, n_ambiguous = 0;

  /* TIME_CONV leads to perf's own clock, whichever the records go by.  */
  AFDO_VEC_FOR_EACH (event, events->list)
    flags |= (*event)->flags;
  reader->has_clock = (events->timed && reader->clock.multiplier != 0
		       && !(flags & EVENT_USE_CLOCKID));
  reader->schedule.has_switches = flags & EVENT_CONTEXT_SWITCH;
  reader->last = last;
  aux_schedule_prepare (&reader->schedule, &reader->streams.cursor);
  aux_streams_assemble (&reader->streams, n_payloads, last);

  reader->decoder->prepare (reader);
  AFDO_VEC_FOR_EACH (run, reader->streams.runs)
    reader->decoder->plan (reader, *run);
  run_tasks (reader);
  afdo_parallel_for (jobs, jobs, flush_worker, reader);

  AFDO_VEC_FOR_EACH (run, reader->streams.runs)
    if ((*run)->open)
      aux_schedule_trim (&reader->schedule, (*run)->stream->cpu,
			 (*run)->resume.time);
  aux_streams_retire (&reader->streams);

  for (unsigned i = 0; i < jobs; i++)
    n_ambiguous += reader->workers[i] ? reader->workers[i]->n_ambiguous : 0;
  return (check_reads (reader) && !reader->failed
	  && (!last || reader->decoder->conclude (reader, n_ambiguous)));
}
