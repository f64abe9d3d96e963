/* The reader of Arm SPE data in a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* aux_stream.c puts the bytes of each buffer in order, and aux_owner.c
   says whose they are.  This file shares the bytes out as tasks,
   for spe_task.c to decode and attribute, and says what the recording should
   have done differently.  */

#include "capture/perf/trace_decoder.h"
#include "capture/spe/spe_listing.h"
#include "capture/spe/spe_task.h"
#include "support/parallel.h"

#include <elf.h>

struct spe_reader
{
  struct spe_capture capture;
  const struct perf_file *file;
  struct spe_info info;

  /* The work of one call of decode_payloads.  */
  AFDO_VEC (struct spe_task) tasks;

  /* One for each job; null until it has a task.  */
  struct spe_worker **workers;
};

static void *
open_reader (struct capture_session *session, const struct perf_file *file,
	     struct afdo_cursor info)
{
  struct spe_reader *reader = XCNEW (struct spe_reader);

  reader->capture.session = session;
  aux_streams_init (&reader->capture.aux, session->name, session->diag);
  aux_history_init (&reader->capture.history, session);
  reader->file = file;
  reader->workers = XCNEWVEC (struct spe_worker *, session->jobs);
  spe_info_parse (&reader->info, info);
  return reader;
}

static bool
add_record (void *decoder, const struct perf_record *record,
	    const struct perf_trailer *trailer, uint64_t when)
{
  struct spe_capture *capture = &((struct spe_reader *) decoder)->capture;

  aux_history_add (&capture->history, &capture->aux, record, trailer, when);
  return true;
}

static bool
add_payload (void *decoder, const struct aux_payload *payload, uint64_t when)
{
  struct spe_reader *reader = decoder;
  return aux_streams_add_payload (&reader->capture.aux, payload, when);
}

/* Return the index of the source of READER's streams that have SETTINGS.  */

static unsigned
find_source (struct spe_reader *reader, const struct spe_settings *settings)
{
  struct capture_session *session = reader->capture.session;

  AFDO_VEC_FOR_EACH (stream, reader->capture.streams)
    if (stream->settings.event == settings->event)
      return stream->source;

  unsigned index = capture_session_add_source (session, EVIDENCE_OPERATIONS);
  struct capture_source *source = &session->sources.items[index];
  source->name
    = xstrdup (settings->event && settings->event->name ? settings->event->name
							: "arm_spe");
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

/* Bring what READER knows of its capture up to date.  */

static void
survey (struct spe_reader *reader)
{
  struct spe_capture *capture = &reader->capture;

  aux_history_survey (&capture->history, &reader->file->events);
  for (size_t i = capture->streams.length; i < capture->aux.list.length; i++)
    {
      struct spe_stream stream
	= { .settings = spe_settings_of (&reader->info, reader->file,
					 capture->aux.list.items[i]->cpu) };
      stream.source = find_source (reader, &stream.settings);
      AFDO_VEC_PUSH (capture->streams, stream);
    }
}

static int
compare_tasks (const void *left, const void *right)
{
  const struct spe_task *a = left, *b = right;
  return AFDO_COMPARE (a->position, b->position);
}

/* Cut the runs of READER into tasks, in the order that suits a disk.  */

static void
plan_tasks (struct spe_reader *reader)
{
  reader->tasks.length = 0;
  AFDO_VEC_FOR_EACH (run, reader->capture.aux.runs)
    for (uint64_t start = run->start; start < run->end; start += SPE_TASK_SIZE)
      {
	const struct aux_extent *extent = aux_run_extent (run, start);
	uint64_t position = extent->bytes.offset + (start - extent->start);
	AFDO_VEC_PUSH (reader->tasks,
		       (struct spe_task){
			 .run = run, .start = start, .position = position });
      }
  AFDO_VEC_SORT (reader->tasks, compare_tasks);
}

static struct spe_worker *
get_worker (struct spe_reader *reader, unsigned number)
{
  if (!reader->workers[number])
    {
      struct spe_worker *worker = XCNEW (struct spe_worker);
      worker->decoder = spe_decoder_new ();
      worker->counter = spe_counter_new (
	reader->capture.session->counters[COUNTER_AUX_BYTES],
	reader->file->events.timed);
      reader->workers[number] = worker;
    }
  return reader->workers[number];
}

static bool
run_task (void *context, unsigned number, size_t index)
{
  struct spe_reader *reader = context;
  const struct spe_capture *capture = &reader->capture;
  struct spe_task *task = &reader->tasks.items[index];
  const struct spe_stream *stream
    = &capture->streams.items[task->run->stream->number];
  struct spe_worker *worker = get_worker (reader, number);
  struct capture_worker *shared
    = capture_session_worker (capture->session, number);

  worker->counts = capture_worker_counts (shared, stream->source);
  spe_counter_aim (worker->counter, shared, worker->counts,
		   stream->settings.period);
  capture_session_advance (capture->session,
			   MIN (task->run->end - task->start, SPE_TASK_SIZE));
  return spe_task_run (capture, worker, task);
}

static bool
flush_worker (void *context, unsigned number ATTRIBUTE_UNUSED, size_t index)
{
  struct spe_reader *reader = context;

  if (reader->workers[index])
    spe_counter_flush (reader->workers[index]->counter);
  return true;
}

/* Do the tasks of READER on its session's threads.  */

static bool
run_tasks (struct spe_reader *reader)
{
  unsigned jobs = MIN (reader->capture.session->jobs, reader->tasks.length);

  return (afdo_parallel_for (jobs, reader->tasks.length, run_task, reader)
	  && afdo_parallel_for (jobs, jobs, flush_worker, reader));
}

/* Keep of READER's runs and switches only what later payloads need.  */

static bool
retire_runs (struct spe_reader *reader)
{
  struct spe_capture *capture = &reader->capture;

  AFDO_VEC_FOR_EACH (task, reader->tasks)
    if (task->reached_end && task->run->open)
      {
	task->run->end = task->stop;
	task->run->discarding = task->discarding;
	aux_schedule_forget (&capture->history.schedule,
			     task->run->stream->cpu, task->latest_time);
      }
  return (aux_streams_retire (&capture->aux)
	  && spill_pool_check (&capture->history.schedule.pool,
			       capture->session->name,
			       capture->session->diag));
}

/* Let the KINDS of records that READER has seen overrule its filters.  Or else
   inference would take a kind that is missing for code that never ran.  */

static void
apply_seen_kinds (struct spe_reader *reader, struct spe_kinds kinds)
{
  struct capture_session *session = reader->capture.session;
  unsigned present
    = ((kinds.branches ? RECORDED_TAKEN | RECORDED_NOT_TAKEN : 0)
       | (kinds.others ? RECORDED_OTHER : 0));

  AFDO_VEC_FOR_EACH (stream, reader->capture.streams)
    session->sources.items[stream->source].recorded &= present;
  if (kinds.others && !kinds.branches)
    afdo_warn (session->diag,
	       _ ("%s: the SPE data has no branch records, so the counts "
		  "rest on other operations and are rough; record with "
		  "-e arm_spe/branch_filter=1,jitter=1/"),
	       session->name);
}

/* Say what is wrong with the recording, now that READER has seen it all.  */

static void
conclude (struct spe_reader *reader)
{
  struct capture_session *session = reader->capture.session;
  struct spe_kinds kinds = { 0 };
  uint64_t n_ambiguous = 0;

  for (unsigned i = 0; i < session->jobs; i++)
    if (reader->workers[i])
      {
	struct spe_kinds own = spe_counter_kinds (reader->workers[i]->counter);
	kinds.branches |= own.branches;
	kinds.others |= own.others;
	session->counters[COUNTER_SPE_RECORDS]
	  += reader->workers[i]->n_records;
	n_ambiguous += reader->workers[i]->n_ambiguous;
      }

  session->counters[COUNTER_AUX_MISSING_BYTES]
    = reader->capture.aux.missing_bytes;
  if (spe_settings_of (&reader->info, reader->file, PERF_UNKNOWN).discard)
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
  apply_seen_kinds (reader, kinds);
}

/* Print the packets of AUX, which has all its N_PAYLOADS, to LISTING.  */

static bool
list_payloads (struct aux_streams *aux, size_t n_payloads, FILE *listing)
{
  bool ok = aux_streams_assemble (aux, n_payloads, true);

  AFDO_VEC_FOR_EACH (run, aux->runs)
    if (ok && run->start < run->end)
      ok = spe_list_run (listing, aux, run);
  return ok;
}

static bool
decode_payloads (void *decoder, size_t n_payloads, bool last)
{
  struct spe_reader *reader = decoder;
  FILE *listing = reader->capture.session->options->listing;

  if (listing)
    return list_payloads (&reader->capture.aux, n_payloads, listing);
  survey (reader);
  if (!aux_streams_assemble (&reader->capture.aux, n_payloads, last))
    return false;
  plan_tasks (reader);
  if (!run_tasks (reader) || !retire_runs (reader))
    return false;
  if (last)
    conclude (reader);
  return true;
}

static void
close_reader (void *decoder)
{
  struct spe_reader *reader = decoder;

  for (unsigned i = 0; i < reader->capture.session->jobs; i++)
    if (reader->workers[i])
      {
	spe_decoder_free (reader->workers[i]->decoder);
	spe_counter_free (reader->workers[i]->counter);
	AFDO_VEC_FREE (reader->workers[i]->owners.threads);
	free (reader->workers[i]);
      }
  free (reader->workers);
  aux_streams_free (&reader->capture.aux);
  aux_schedule_free (&reader->capture.history.schedule);
  AFDO_VEC_FREE (reader->capture.streams);
  AFDO_VEC_FREE (reader->info.cpus);
  AFDO_VEC_FREE (reader->tasks);
  free (reader);
}

const struct trace_decoder spe_trace_decoder = { .kind = TRACE_ARM_SPE,
						 .open = open_reader,
						 .add_record = add_record,
						 .add_payload = add_payload,
						 .decode = decode_payloads,
						 .close = close_reader };
