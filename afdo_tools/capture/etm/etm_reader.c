/* The reader of CoreSight ETM and ETE traces in a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The hardware starts afresh with each span, so aux_reader.c is given those to
   share out as tasks.  This file deals the bytes of a task to the decoder of
   each unit that wrote some.

   Units that share a buffer write in frames.  In a frame, each odd byte is
   data.  An even byte with its low bit set names the source of what follows.
   Any other is data, whose low bit is kept in the frame's last byte.  For an
   ID, the bit there says instead that the change of source comes one byte
   late.  OpenCSD can take frames apart too, but only from the start of a
   buffer, and an error in one source would stop them all.  */

#include "capture/etm/etm_packets.h"

#ifdef HAVE_OPENCSD

#define FRAME_SIZE 16
#define LAST_BYTE (FRAME_SIZE - 1)

/* The low bit of each even byte in half a frame.  */
#define ID_BITS UINT64_C (0x0001000100010001)

/* Each half of the frame that the kernel puts where trace was lost.  */
#define BARRIER UINT64_C (0x7fffffff7fffffff)

struct etm_reader
{
  struct aux_reader aux;
  struct etm_info info;
  struct etm_binaries binaries;

  /* One more than the index of the trace among the session's sources.  */
  unsigned source;

  /* The gaps that the records tell of.  */
  uint64_t n_gaps;
};

struct etm_worker
{
  struct aux_worker aux;
  struct etm_reader *reader;
  struct etm_code code;
  struct source_counts *counts;

  /* One for each unit; NULL until that has had bytes.  */
  struct etm_packets **decoders;

  /* The current task, whether that is past its end or has failed, and the
     decoders that have had bytes of it.  */
  const struct aux_task *task;
  bool past_end, failed;
  AFDO_VEC (struct etm_packets *) active;

  /* The source of the next byte in frames, and the bytes of each source that
     its decoder has not had yet.  */
  unsigned id;
  uint32_t lengths[ETM_N_IDS];
  uint8_t bytes[ETM_N_IDS][ETM_CHUNK_SIZE];
};

/* Return the decoder that WORKER has for UNIT.  */

static struct etm_packets *
find_decoder (struct etm_worker *worker, const struct etm_unit *unit)
{
  const struct capture_session *session = worker->reader->aux.session;
  struct etm_packets **slot
    = &worker->decoders[unit - worker->reader->info.units.items];

  if (*slot)
    return *slot;

  struct etm_packets *packets = *slot = XCNEW (struct etm_packets);
  packets->path = (struct etm_path){ unit, &worker->code, &worker->aux,
				     .counts = worker->counts };
  if (session->options->listing_level == LIST_PACKETS)
    packets->listing = session->options->listing;
  if (!etm_packets_open (packets))
    {
      afdo_error (session->diag,
		  _ ("%s: OpenCSD has no decoder for the trace unit of "
		     "CPU %" PRIu32 "; install a newer libopencsd"),
		  session->name, unit->cpu);
      worker->failed = true;
    }
  return packets;
}

/* Decode the SIZE bytes at DATA, which are the next that UNIT wrote.  */

static void
feed_unit (struct etm_worker *worker, const struct etm_unit *unit,
	   const uint8_t *data, size_t size)
{
  struct etm_packets *packets = find_decoder (worker, unit);

  if (packets->path.phase == PHASE_IDLE && !worker->past_end)
    {
      AFDO_VEC_PUSH (worker->active, packets);
      etm_packets_restart (packets);
      etm_path_start (&packets->path, worker->task);
    }
  if (packets->path.phase > PHASE_DONE && !worker->failed)
    etm_packets_feed (packets, data, size);
}

/* Note that whatever comes next does not follow from what WORKER has seen.  */

static void
break_sources (struct etm_worker *worker)
{
  AFDO_VEC_FOR_EACH (packets, worker->active)
    {
      etm_packets_restart (*packets);
      etm_path_take (&(*packets)->path,
		     (struct etm_event){ .kind = ETM_TRACE_ON });
    }
  worker->id = 0;
}

/* Decode the bytes that WORKER holds for each source.  */

static void
feed_sources (struct etm_worker *worker)
{
  for (unsigned id = 1; id < ETM_FIRST_RESERVED_ID; id++)
    if (worker->lengths[id] != 0)
      {
	const struct etm_unit *unit = etm_info_unit_of_id (
	  &worker->reader->info, worker->task->span.cpu, id);
	if (unit)
	  feed_unit (worker, unit, worker->bytes[id], worker->lengths[id]);
	else if (!worker->past_end)
	  worker->aux.shared->counters[COUNTER_TRACE_SKIPPED_BYTES]
	    += worker->lengths[id];
      }
  memset (worker->lengths, 0, sizeof worker->lengths);
}

static bool
is_barrier (const uint8_t *frame)
{
  return afdo_load_le64 (frame) == BARRIER
	 && afdo_load_le64 (frame + 8) == BARRIER;
}

/* Deal out the bytes of FRAME among the sources of WORKER.  */

static void
unpack_frame (struct etm_worker *worker, const uint8_t *frame)
{
  unsigned id = worker->id, bits = frame[LAST_BYTE];

  /* Most frames are all data.  */
  if (((afdo_load_le64 (frame) | afdo_load_le64 (frame + 8)) & ID_BITS) == 0)
    {
      uint8_t *out
	= memcpy (&worker->bytes[id][worker->lengths[id]], frame, FRAME_SIZE);
      for (unsigned i = 0; i < LAST_BYTE; i += 2, bits >>= 1)
	out[i] |= bits & 1;
      worker->lengths[id] += LAST_BYTE;
    }
  else if (is_barrier (frame))
    {
      feed_sources (worker);
      break_sources (worker);
    }
  else
    for (unsigned i = 0; i < LAST_BYTE; i += 2, bits >>= 1, id = worker->id)
      {
	if (frame[i] & 1)
	  worker->id = frame[i] >> 1;
	else
	  worker->bytes[id][worker->lengths[id]++] = frame[i] | (bits & 1);
	id = bits & 1 ? id : worker->id;
	if (i + 1 < LAST_BYTE)
	  worker->bytes[id][worker->lengths[id]++] = frame[i + 1];
      }
}

/* Decode or list up to SIZE bytes from OFFSET on in WORKER's span, but none
   from END on.  Return the offset after them.  */

static uint64_t
decode_chunk (struct etm_worker *worker, uint64_t offset, size_t size,
	      uint64_t end)
{
  const struct capture_options *options = worker->reader->aux.session->options;
  const struct aux_span *span = &worker->task->span;
  uint8_t bytes[ETM_CHUNK_SIZE];

  size = MIN (size, end - offset);
  aux_run_read (worker->task->run, offset, size, bytes);
  if (options->listing_level == LIST_RAW)
    for (size_t i = 0; i < size; i += FRAME_SIZE)
      {
	aux_list_bytes (options->listing, bytes + i,
			MIN (size - i, FRAME_SIZE), offset + i);
	putc ('\n', options->listing);
      }
  else if (span->flags & AUX_UNFRAMED)
    feed_unit (worker, etm_info_unit_of_cpu (&worker->reader->info, span->cpu),
	       bytes, size);
  else
    {
      for (size_t i = 0; i + FRAME_SIZE <= size; i += FRAME_SIZE)
	unpack_frame (worker, bytes + i);
      feed_sources (worker);
    }
  return offset + size;
}

/* Return true if WORKER has a source that it has yet to hand over.  One that
   it has not joined needs a point of synchronization from before its cut.  */

static bool
has_work (const struct etm_worker *worker)
{
  AFDO_VEC_FOR_EACH (item, worker->active)
    {
      const struct etm_packets *packets = *item;
      if (packets->path.phase != PHASE_DONE
	  && (packets->path.phase != PHASE_JOINING || packets->synchronized
	      || packets->position - packets->n_zeros < packets->path.cut))
	return true;
    }
  return false;
}

/* Return the source that holds after FRAME, or -1 if that does not tell.  */

static int
id_after (const uint8_t *frame)
{
  if (is_barrier (frame))
    return 0;
  for (int i = LAST_BYTE - 1; i >= 0; i -= 2)
    if (frame[i] & 1)
      return frame[i] >> 1;
  return -1;
}

/* In frames, a cut moves to the end of one that tells whose bytes follow.  */

static uint64_t
move_cut (const struct aux_task *task, uint64_t cut)
{
  uint8_t frames[ETM_SEARCH_SIZE];

  if (task->span.flags & AUX_UNFRAMED)
    return cut;
  aux_run_read (task->run, cut, sizeof frames, frames);
  for (size_t i = 0; i < sizeof frames; i += FRAME_SIZE)
    if (id_after (frames + i) >= 0)
      return cut + i + FRAME_SIZE;
  return 0;
}

static bool
run_task (struct aux_worker *aux, const struct aux_task *task)
{
  struct etm_worker *worker = (struct etm_worker *) aux;
  struct etm_reader *reader = (struct etm_reader *) aux->reader;
  uint64_t offset = task->start;

  if (!worker->reader)
    {
      worker->reader = reader;
      worker->code.binaries = &reader->binaries;
      worker->counts = capture_worker_counts (aux->shared, reader->source - 1);
      worker->decoders
	= XCNEWVEC (struct etm_packets *, reader->info.units.length);
    }
  worker->task = task;
  if (offset != task->span.start && !(task->span.flags & AUX_UNFRAMED))
    {
      uint8_t frame[FRAME_SIZE];
      aux_run_read (task->run, offset - FRAME_SIZE, FRAME_SIZE, frame);
      worker->id = id_after (frame);
    }

  worker->past_end = false;
  while (offset < task->end)
    offset = decode_chunk (worker, offset, ETM_CHUNK_SIZE, task->end);

  /* Go on until the next task has taken over each source.  */
  worker->past_end = true;
  AFDO_VEC_FOR_EACH (packets, worker->active)
    (*packets)->path.cut = (*packets)->position;
  while (offset < task->span.end && has_work (worker))
    offset = decode_chunk (worker, offset, ETM_SEARCH_SIZE, task->span.end);

  break_sources (worker);
  while (worker->active.length > 0)
    worker->active.items[--worker->active.length]->path.phase = PHASE_IDLE;
  return !worker->failed;
}

/* Blocks go by place, so their counts can wait until the end.  */

static void
flush_worker (struct aux_worker *aux)
{
  const struct etm_worker *worker = (struct etm_worker *) aux;

  if (aux->reader->last)
    etm_code_flush (&worker->code, &worker->counts->places);
}

/* Return AUX_OVERWRITE if READER's buffers are rings of which snapshots were
   taken, and otherwise 0.  */

static unsigned
snapshot_flag (const struct etm_reader *reader)
{
  return reader->info.snapshots ? AUX_OVERWRITE
				: reader->aux.streams.flags & AUX_OVERWRITE;
}

/* Plan the spans of RUN, but if it is open not those that may not be whole.
   AUX_TRUNCATED marks one whose gap is counted here.  */

static void
plan_run (struct aux_reader *aux, struct aux_run *run)
{
  struct etm_reader *reader = (struct etm_reader *) aux;

  for (uint64_t offset = run->start; offset < run->end;)
    {
      struct aux_span span = aux_run_span (run, &aux->streams.cursor, offset);
      bool recorded = span.start <= offset;

      /* Bytes that no record tells of make a span up to the next that one
	 does, or to the end of their payload.  */
      if (!recorded)
	{
	  span.end = MIN (span.start, aux_run_extent (run, offset)->end);
	  span.start = offset;
	  span.flags = aux->streams.flags & AUX_UNFRAMED;
	}
      run->resume.time = span.since;
      if (run->open && (recorded ? span.end > run->end : span.end >= run->end))
	break;

      /* A snapshot may begin within a frame.  */
      span.start
	= offset
	  + (span.flags & AUX_UNFRAMED ? 0
				       : (span.start - offset) % FRAME_SIZE);
      span.end = MIN (span.end, run->end);
      if (!recorded || run->stream->cpu != PERF_UNKNOWN)
	span.cpu = run->stream->cpu;
      span.flags |= snapshot_flag (reader);
      if (snapshot_flag (reader) && offset == run->origin)
	span.flags |= AUX_TRUNCATED;
      offset = run->resume.start = span.end;
      if (span.start + (recorded ? 1 : FRAME_SIZE) <= span.end)
	{
	  reader->n_gaps += (span.flags & AUX_TRUNCATED) != 0;
	  aux_reader_plan (aux, run, &span);
	}
    }
}

static void
prepare (struct aux_reader *aux)
{
  struct etm_reader *reader = (struct etm_reader *) aux;

  if (reader->source == 0)
    {
      reader->source
	= capture_session_add_source (aux->session, EVIDENCE_TRACE) + 1;

      struct capture_source *source = &AFDO_VEC_LAST (aux->session->sources);
      source->name = xstrdup ("cs_etm");
      source->unit = xstrdup ("cs_etm");
      source->rank = RANK_BRANCHES;
      source->machine = EM_AARCH64;
    }
  etm_binaries_refresh (&reader->binaries);
}

static bool
conclude (struct aux_reader *aux, uint64_t n_ambiguous)
{
  const struct etm_reader *reader = (struct etm_reader *) aux;
  struct capture_session *session = aux->session;
  uint64_t n_calls = reader->binaries.n_unfollowed_calls;

  /* What lies between snapshots was never meant to be kept.  */
  uint64_t n_missing = snapshot_flag (reader) ? 0 : aux->streams.missing_bytes;
  session->counters[COUNTER_AUX_MISSING_BYTES] = n_missing;
  session->sources.items[reader->source - 1].gaps
    = reader->n_gaps + (n_missing != 0) + (n_ambiguous != 0);

  if (n_ambiguous > 0)
    afdo_warn (session->diag,
	       _ ("%s: %" PRIu64 " traced branches are left out, since more "
		  "than one program may have made them; record with "
		  "--per-thread, or outside a container on a kernel with "
		  "CONFIG_PID_IN_CONTEXTIDR; across an exec, record with "
		  "timestamps, or start the last program directly"),
	       session->name, n_ambiguous);

  /* The same code would be missing after every such call.  */
  return (n_calls == 0 || session->options->listing
	  || afdo_fail (
	    session->diag,
	    _ ("%s: with retstack, the trace does not show where %" PRIu64
	       " calls to other binaries return; record without it, or give "
	       "those binaries with --symdir"),
	    session->name, n_calls));
}

static bool
open_reader (struct aux_reader *aux)
{
  struct etm_reader *reader = (struct etm_reader *) aux;

  etm_binaries_init (&reader->binaries, aux->session, aux->file->input->path);
  return etm_info_parse (&reader->info, aux->info, aux->session->name,
			 aux->session->diag);
}

static void
set_id (struct aux_reader *aux, uint32_t cpu, struct afdo_cursor body)
{
  uint64_t word = afdo_cursor_u64 (&body);

  AFDO_VEC_FOR_EACH (unit, ((struct etm_reader *) aux)->info.units)
    if (unit->cpu == cpu)
      {
	unit->id = word % ETM_N_IDS;
	unit->sink = word >> 8;
      }
}

/* Release what WORKER holds.  */

static void
close_worker (struct etm_worker *worker)
{
  for (size_t i = 0; i < worker->reader->info.units.length; i++)
    {
      if (worker->decoders[i])
	etm_packets_close (worker->decoders[i]);
      free (worker->decoders[i]);
    }
  free (worker->decoders);
  AFDO_VEC_FREE (worker->active);
  etm_code_free (&worker->code);
}

static void
close_reader (struct aux_reader *aux)
{
  struct etm_reader *reader = (struct etm_reader *) aux;

  for (unsigned i = 0; i < aux->session->jobs; i++)
    if (aux->workers[i])
      close_worker ((struct etm_worker *) aux->workers[i]);
  etm_binaries_free (&reader->binaries);
  AFDO_VEC_FREE (reader->info.units);
}

const struct trace_decoder etm_trace_decoder = {
  .kind = TRACE_CORESIGHT,
  .reader_size = sizeof (struct etm_reader),
  .worker_size = sizeof (struct etm_worker),
  .task_size = ETM_TASK_SIZE,
  .true_offsets = true,
  .open = open_reader,
  .set_id = set_id,
  .prepare = prepare,
  .plan = plan_run,
  .move_cut = move_cut,
  .run_task = run_task,
  .flush = flush_worker,
  .conclude = conclude,
  .close = close_reader,
};

#endif /* HAVE_OPENCSD */
