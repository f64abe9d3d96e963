/* The reader of CoreSight ETM and ETE traces in a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* aux_stream.c puts the bytes of each buffer in order.  The hardware starts
   afresh with each span of them, so this file shares the spans out as tasks,
   for etm_task.c to decode, and cuts the long ones up.  */

#include "capture/perf/trace_decoder.h"

#ifdef HAVE_OPENCSD

#include "capture/etm/etm_frames.h"
#include "capture/etm/etm_path.h"
#include "capture/etm/etm_task.h"
#include "support/parallel.h"

/* The bytes of a long span that make one task.  */
#define TASK_SIZE (256 * 1024)

/* So many tasks are done before more are planned.  */
#define TASK_BATCH 65536

/* How far past a cut to look for a frame that names its source.  */
#define ID_SEARCH_SIZE 1024

struct etm_reader
{
  struct etm_capture capture;
  const struct perf_events *events;

  /* The work that is planned and not done.  */
  AFDO_VEC (struct etm_task) tasks;

  /* One for each job; null until it has a task.  */
  struct etm_worker **workers;

  /* The gaps that the records tell of.  */
  uint64_t n_gaps;
};

static void
close_reader (void *decoder)
{
  struct etm_reader *reader = decoder;

  for (unsigned i = 0; i < reader->capture.session->jobs; i++)
    if (reader->workers[i])
      etm_worker_free (reader->workers[i]);
  free (reader->workers);
  aux_streams_free (&reader->capture.aux);
  etm_binaries_free (&reader->capture.binaries);
  AFDO_VEC_FREE (reader->capture.info.units);
  aux_schedule_free (&reader->capture.history.schedule);
  AFDO_VEC_FREE (reader->tasks);
  free (reader);
}

static void *
open_reader (struct capture_session *session, const struct perf_file *file,
	     struct afdo_cursor info)
{
  struct etm_reader *reader = XCNEW (struct etm_reader);

  reader->capture = (struct etm_capture){
    .session = session,
    .aux.true_offsets = true,
    .binaries = { .session = session,
		  .kernel_memory = kernel_memory_open (file->input->path),
		  .lock = PTHREAD_MUTEX_INITIALIZER },
    .source = UINT32_MAX,
  };
  aux_streams_init (&reader->capture.aux, session->name, session->diag);
  aux_history_init (&reader->capture.history, session);
  reader->events = &file->events;
  reader->workers = XCNEWVEC (struct etm_worker *, session->jobs);
  if (etm_info_parse (&reader->capture.info, info, session->name,
		      session->diag))
    return reader;
  close_reader (reader);
  return NULL;
}

static bool
add_record (void *decoder, const struct perf_record *record,
	    const struct perf_trailer *trailer, uint64_t when)
{
  struct etm_capture *capture = &((struct etm_reader *) decoder)->capture;

  if (record->type == RECORD_AUX_OUTPUT_HW_ID)
    etm_info_set_id (&capture->info, trailer->cpu, record->body);
  else
    aux_history_add (&capture->history, &capture->aux, record, trailer, when);
  return true;
}

static bool
add_payload (void *decoder, const struct aux_payload *payload, uint64_t when)
{
  struct etm_reader *reader = decoder;
  return aux_streams_add_payload (&reader->capture.aux, payload, when);
}

static void
add_source (struct etm_capture *capture)
{
  struct capture_session *session = capture->session;

  capture->source = capture_session_add_source (session, EVIDENCE_TRACE);

  struct capture_source *source = &session->sources.items[capture->source];
  source->name = xstrdup ("cs_etm");
  source->unit = xstrdup ("cs_etm");
  source->rank = RANK_BRANCHES;
  source->machine = EM_AARCH64;
}

/* Bring what READER knows of its capture up to date.  */

static void
survey (struct etm_reader *reader)
{
  struct etm_capture *capture = &reader->capture;

  aux_history_survey (&capture->history, reader->events);
  if (capture->source == UINT32_MAX)
    add_source (capture);
  etm_binaries_refresh (&capture->binaries);
}

/* Move the cut at *OFFSET of SPAN, which is in frames, to the end of one that
   tells whose bytes come next.  Set *ID to that source, or to -1 if no frame
   nearby does.  */

static bool
move_cut (const struct etm_reader *reader, const struct etm_span *span,
	  uint64_t *offset, int *id)
{
  uint8_t frames[ID_SEARCH_SIZE];

  if (!aux_run_read (&reader->capture.aux, span->run, *offset, sizeof frames,
		     frames))
    return false;
  *id = -1;
  for (size_t i = 0; i < sizeof frames && *id < 0; i += ETM_FRAME_SIZE)
    {
      *id = etm_frame_last_id (frames + i);
      *offset += ETM_FRAME_SIZE;
    }
  return true;
}

/* Add the tasks of SPAN to those of READER.  */

static bool
plan_span (struct etm_reader *reader, const struct etm_span *span)
{
  struct etm_task task = { .span = *span, .start = span->start };
  bool listed = reader->capture.session->options->listing;

  for (uint64_t next = span->start + TASK_SIZE;
       !listed && next + TASK_SIZE / 2 < span->end; next += TASK_SIZE)
    {
      int id = 0;
      task.cut = next;
      if (span->framed && !move_cut (reader, span, &task.cut, &id))
	return false;
      if (id < 0)
	continue;
      AFDO_VEC_PUSH (reader->tasks, task);
      task.start = task.cut;
      task.id = id;
    }
  task.cut = span->end;
  AFDO_VEC_PUSH (reader->tasks, task);
  return true;
}

/* Return the span of READER that begins at OFFSET of RUN.  It may end after
   the run does.  Set *TOLD to whether a record tells of it.  */

static struct etm_span
span_at (struct etm_reader *reader, const struct aux_run *run, uint64_t offset,
	 bool *told)
{
  struct aux_streams *aux = &reader->capture.aux;
  uint64_t since;
  struct aux_span record = aux_run_span (run, &aux->cursor, offset, &since);
  struct etm_span span = {
    .run = run,
    .start = offset,
    .end = record.end,
    .since = since,
    .when = record.when,
    .tid = record.tid,
    .cpu = run->stream->cpu,
  };

  *told = record.start <= offset;
  if (!*told)
    {
      span.end = MIN (record.start, aux_run_extent (run, offset)->end);
      span.framed = !(aux->flags & AUX_UNFRAMED);
      return span;
    }

  span.framed = !(record.flags & AUX_UNFRAMED);
  span.after_gap = record.flags & AUX_TRUNCATED;
  if (span.cpu == PERF_UNKNOWN)
    span.cpu = record.cpu;

  /* A snapshot may begin anywhere.  */
  if (span.framed)
    span.start += (record.start - offset) % ETM_FRAME_SIZE;
  return span;
}

static bool
run_task (void *context, unsigned number, size_t index)
{
  struct etm_reader *reader = context;
  struct capture_session *session = reader->capture.session;
  const struct etm_task *task = &reader->tasks.items[index];

  if (!reader->workers[number])
    reader->workers[number] = etm_worker_new (&reader->capture);
  capture_session_advance (session, task->cut - task->start);
  return etm_worker_run (reader->workers[number],
			 capture_session_worker (session, number), task);
}

/* Do the tasks of READER, and forget them.  */

static bool
run_tasks (struct etm_reader *reader)
{
  bool ok = afdo_parallel_for (reader->capture.session->jobs,
			       reader->tasks.length, run_task, reader);

  reader->tasks.length = 0;
  return ok;
}

/* Make tasks of the spans of RUN.  If it is open, leave those that may not be
   whole yet.  */

static bool
plan_run (struct etm_reader *reader, struct aux_run *run)
{
  const struct etm_capture *capture = &reader->capture;
  bool snapshots
    = capture->info.snapshots || (capture->aux.flags & AUX_OVERWRITE);

  /* An open run leaves out the zeros at its end, which may be padding.  */
  uint64_t limit
    = run->open ? aux_run_extent (run, UINT64_MAX)->end : run->end;
  uint64_t offset = run->start;

  while (offset < limit)
    {
      bool told;
      struct etm_span span = span_at (reader, run, offset, &told);
      if (run->open && (told ? span.end > limit : span.end >= limit))
	break;

      span.end = MIN (span.end, limit);
      span.in_snapshot = snapshots;
      span.after_gap |= snapshots && offset == run->origin;
      offset = span.end;
      if (span.start >= span.end
	  || (!told && span.end - span.start < ETM_FRAME_SIZE))
	continue;
      reader->n_gaps += span.after_gap;
      if (!plan_span (reader, &span)
	  || (reader->tasks.length >= TASK_BATCH && !run_tasks (reader)))
	return false;
    }
  if (run->open)
    run->end = offset;
  return true;
}

static bool
flush_worker (void *context, unsigned number ATTRIBUTE_UNUSED, size_t index)
{
  const struct etm_reader *reader = context;

  if (reader->workers[index])
    {
      const struct etm_counter *counter
	= etm_worker_counter (reader->workers[index]);
      etm_code_flush (&counter->code, &counter->counts->places);
    }
  return true;
}

/* Hand the counts of READER to its session, and say what was amiss.  */

static bool
conclude (struct etm_reader *reader)
{
  const struct etm_capture *capture = &reader->capture;
  struct capture_session *session = capture->session;
  uint64_t n_ambiguous = 0, n_unfollowed_calls = 0;

  afdo_parallel_for (session->jobs, session->jobs, flush_worker, reader);
  for (unsigned i = 0; i < session->jobs; i++)
    if (reader->workers[i])
      {
	n_ambiguous += etm_worker_counter (reader->workers[i])->n_ambiguous;
	n_unfollowed_calls
	  += etm_worker_counter (reader->workers[i])->n_unfollowed_calls;
      }

  /* What lies between snapshots was never meant to be kept.  */
  if (!capture->info.snapshots && !(capture->aux.flags & AUX_OVERWRITE))
    session->counters[COUNTER_AUX_MISSING_BYTES] = capture->aux.missing_bytes;
  session->sources.items[capture->source].gaps
    = (reader->n_gaps + (session->counters[COUNTER_AUX_MISSING_BYTES] != 0)
       + (n_ambiguous != 0));

  if (n_ambiguous > 0)
    afdo_warn (session->diag,
	       _ ("%s: %" PRIu64 " traced branches are left out, since more "
		  "than one program may have made them; record with "
		  "--per-thread, or outside a container on a kernel with "
		  "CONFIG_PID_IN_CONTEXTIDR; across an exec, record with "
		  "timestamps, or start the last program directly"),
	       session->name, n_ambiguous);

  /* The same code would be missing after every such call.  */
  return (n_unfollowed_calls == 0 || session->options->listing
	  || afdo_fail (
	    session->diag,
	    _ ("%s: with retstack, the trace does not show where %" PRIu64
	       " calls to other binaries return; record without it, or give "
	       "those binaries with --symdir"),
	    session->name, n_unfollowed_calls));
}

/* Keep of the switches in CAPTURE only what later spans need.  */

static bool
forget_switches (struct etm_capture *capture)
{
  struct aux_streams *aux = &capture->aux;

  AFDO_VEC_FOR_EACH (run, aux->runs)
    if (run->open)
      {
	uint64_t since;
	aux_run_span (run, &aux->cursor, run->end, &since);
	aux_schedule_forget (&capture->history.schedule, run->stream->cpu,
			     since);
      }
  return spill_pool_check (&capture->history.schedule.pool, aux->name,
			   aux->diag);
}

static bool
decode_payloads (void *decoder, size_t n_payloads, bool last)
{
  struct etm_reader *reader = decoder;
  struct aux_streams *aux = &reader->capture.aux;

  survey (reader);
  if (!aux_streams_assemble (aux, n_payloads, last))
    return false;
  AFDO_VEC_FOR_EACH (run, aux->runs)
    if (!plan_run (reader, run))
      return false;
  return (run_tasks (reader) && forget_switches (&reader->capture)
	  && aux_streams_retire (aux) && (!last || conclude (reader)));
}

const struct trace_decoder etm_trace_decoder = { .kind = TRACE_CORESIGHT,
						 .open = open_reader,
						 .add_record = add_record,
						 .add_payload = add_payload,
						 .decode = decode_payloads,
						 .close = close_reader };

#endif /* HAVE_OPENCSD */
