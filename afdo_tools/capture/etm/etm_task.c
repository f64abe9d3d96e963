/* Decoding and counting one part of an ETM trace.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/etm/etm_task.h"

#ifdef HAVE_OPENCSD

#include "capture/etm/etm_frames.h"
#include "capture/etm/etm_packets.h"
#include "capture/etm/etm_path.h"

/* Past its cut, a task reads this much at a time, since it may soon be done.
 */
#define OVERRUN_CHUNK_SIZE 1024

/* The decoder of one unit.  */

struct source
{
  struct etm_packets *packets;

  /* Whether the current task has come across it.  */
  bool active;

  struct etm_path path;
};

struct etm_worker
{
  struct etm_capture *capture;
  struct etm_counter counter;

  /* One for each unit; NULL until that has had bytes.  */
  struct source **sources;

  /* The current task, whether that is past its cut, and its sources.  */
  const struct etm_task *task;
  bool past_cut;
  AFDO_VEC (struct source *) active;

  uint8_t buffer[ETM_CHUNK_SIZE];
  struct etm_frames frames;
};

struct etm_worker *
etm_worker_new (struct etm_capture *capture)
{
  struct etm_worker *worker = XCNEW (struct etm_worker);

  worker->capture = capture;
  worker->sources = XCNEWVEC (struct source *, capture->info.units.length);
  return worker;
}

void
etm_worker_free (struct etm_worker *worker)
{
  for (size_t i = 0; i < worker->capture->info.units.length; i++)
    {
      struct source *source = worker->sources[i];
      if (!source)
	continue;
      if (source->packets)
	etm_packets_free (source->packets);
      AFDO_VEC_FREE (source->path.memory.owners.threads);
      free (source);
    }
  free (worker->sources);
  AFDO_VEC_FREE (worker->active);
  etm_code_free (&worker->counter.code);
  free (worker);
}

const struct etm_counter *
etm_worker_counter (const struct etm_worker *worker)
{
  return &worker->counter;
}

/* Return the listing of WORKER's capture if it is at LEVEL, or else NULL.  */

static FILE *
listing_at (const struct etm_worker *worker, enum listing_level level)
{
  const struct capture_options *options = worker->capture->session->options;

  return options->listing_level == level ? options->listing : NULL;
}

/* Decode the SIZE bytes at DATA, which are the next that UNIT wrote.  */

static bool
feed_unit (struct etm_worker *worker, const struct etm_unit *unit,
	   const uint8_t *data, size_t size)
{
  struct etm_capture *capture = worker->capture;
  struct source **slot = &worker->sources[unit - capture->info.units.items];

  if (!*slot)
    {
      *slot = XCNEW (struct source);
      (*slot)->packets = etm_packets_new (unit, &(*slot)->path,
					  listing_at (worker, LIST_PACKETS));
    }

  struct source *source = *slot;
  if (!source->packets)
    return afdo_fail (capture->session->diag,
		      _ ("%s: OpenCSD has no decoder for the trace unit of "
			 "CPU %" PRIu32 "; install a newer libopencsd"),
		      capture->session->name, unit->cpu);
  if (!source->active && !worker->past_cut)
    {
      source->active = true;
      AFDO_VEC_PUSH (worker->active, source);
      etm_packets_restart (source->packets);
      etm_path_start (&source->path, &worker->counter, capture,
		      &worker->task->span, unit, worker->task->start);
    }
  if (source->active && source->path.phase != PHASE_DONE)
    etm_packets_feed (source->packets, data, size);
  return true;
}

/* Note that whatever comes next does not follow from what WORKER has seen.  */

static void
break_sources (struct etm_worker *worker)
{
  AFDO_VEC_FOR_EACH (item, worker->active)
    {
      etm_packets_restart ((*item)->packets);
      etm_path_take (&(*item)->path,
		     (struct etm_event){ .kind = ETM_TRACE_ON });
    }
}

/* Decode the bytes that the frames of WORKER hold for each source.  */

static bool
feed_sources (struct etm_worker *worker)
{
  struct etm_frames *frames = &worker->frames;
  bool ok = true;

  for (unsigned id = 0; id < ETM_N_FRAME_IDS; id++)
    {
      uint32_t length = frames->lengths[id];
      frames->lengths[id] = 0;
      if (length == 0 || id == 0 || id >= ETM_N_IDS)
	continue;

      const struct etm_unit *unit = etm_info_unit_of_id (
	&worker->capture->info, worker->task->span.cpu, id);
      if (unit)
	ok = ok && feed_unit (worker, unit, frames->bytes[id], length);
      else if (!worker->past_cut)
	worker->counter.counters[COUNTER_TRACE_SKIPPED_BYTES] += length;
    }
  return ok;
}

/* Decode the SIZE bytes of frames in the buffer of WORKER.  */

static bool
feed_frames (struct etm_worker *worker, size_t size)
{
  for (size_t done = 0;; done += ETM_FRAME_SIZE)
    {
      done += etm_frames_unpack (&worker->frames, worker->buffer + done,
				 size - done);
      if (!feed_sources (worker))
	return false;
      if (done == size)
	return true;
      worker->frames.id = 0;
      break_sources (worker);
    }
}

/* Print the SIZE bytes at DATA, which are at OFFSET of their stream.  */

static void
list_bytes (FILE *listing, const uint8_t *data, size_t size, uint64_t offset)
{
  for (size_t line = 0; line < size; line += ETM_FRAME_SIZE)
    {
      fprintf (listing, ".  %08" PRIx64 ": ", offset + line);
      for (size_t i = line; i < MIN (size, line + ETM_FRAME_SIZE); i++)
	fprintf (listing, " %02x", data[i]);
      putc ('\n', listing);
    }
}

/* Decode the SIZE bytes at OFFSET of WORKER's span.  */

static bool
decode_chunk (struct etm_worker *worker, uint64_t offset, size_t size)
{
  const struct etm_capture *capture = worker->capture;
  const struct etm_span *span = &worker->task->span;
  FILE *listing = listing_at (worker, LIST_RAW);

  if (!aux_run_read (&capture->aux, span->run, offset, size, worker->buffer))
    return false;
  if (listing)
    {
      list_bytes (listing, worker->buffer, size, offset);
      return true;
    }
  return span->framed
	   ? feed_frames (worker, size)
	   : feed_unit (worker,
			etm_info_unit_of_cpu (&capture->info, span->cpu),
			worker->buffer, size);
}

/* Return true if WORKER has a source that it has yet to hand over.  */

static bool
has_work (const struct etm_worker *worker)
{
  AFDO_VEC_FOR_EACH (item, worker->active)
    {
      const struct etm_path *path = &(*item)->path;
      if (path->phase == PHASE_JOINING
	    ? !etm_packets_unsynced ((*item)->packets, path->cut)
	    : path->phase != PHASE_DONE)
	return true;
    }
  return false;
}

/* Decode the span of WORKER from its task's start, and past its cut for as
   long as that takes.  */

static bool
decode_task (struct etm_worker *worker)
{
  const struct etm_task *task = worker->task;
  uint64_t offset = task->start;

  for (size_t size; offset < task->cut; offset += size)
    {
      size = MIN (task->cut - offset, ETM_CHUNK_SIZE);
      if (!decode_chunk (worker, offset, size))
	return false;
    }

  worker->past_cut = true;
  AFDO_VEC_FOR_EACH (item, worker->active)
    (*item)->path.cut = etm_packets_position ((*item)->packets);
  for (size_t size; offset < task->span.end && has_work (worker);
       offset += size)
    {
      size = MIN (task->span.end - offset, OVERRUN_CHUNK_SIZE);
      if (!decode_chunk (worker, offset, size))
	return false;
    }
  return true;
}

static void
list_span (FILE *listing, const struct etm_span *span)
{
  if (span->run->stream->cpu == PERF_UNKNOWN)
    fprintf (listing, _ ("Thread %" PRId32), (int32_t) span->run->stream->tid);
  else
    fprintf (listing, _ ("CPU %" PRIu32), span->run->stream->cpu);
  fprintf (listing,
	   span->framed ? _ (", %" PRIu64 " bytes in frames:\n")
			: _ (", %" PRIu64 " bytes:\n"),
	   span->end - span->start);
}

bool
etm_worker_run (struct etm_worker *worker, struct capture_worker *shared,
		const struct etm_task *task)
{
  FILE *listing = worker->capture->session->options->listing;

  if (listing && ferror (listing))
    return true;
  if (listing)
    list_span (listing, &task->span);
  worker->counter.counts
    = capture_worker_counts (shared, worker->capture->source);
  worker->counter.counters = shared->counters;
  worker->task = task;
  worker->past_cut = false;
  worker->frames.id = task->id;

  bool ok = decode_task (worker);
  break_sources (worker);
  AFDO_VEC_FOR_EACH (item, worker->active)
    (*item)->active = false;
  worker->active.length = 0;
  return ok;
}

#endif /* HAVE_OPENCSD */
