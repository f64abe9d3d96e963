/* Putting the AUX streams of a capture back together.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each buffer is a stream of bytes, which reaches the capture in payloads.  A
   payload gives its offset in the stream, but its size only after padding to
   a multiple of 8, so its true end shows when the next one comes.  Payloads
   may also leave gaps, or overlap.

   In snapshot mode the buffer is a ring, and a payload is all of it, under an
   offset that is right only modulo the ring's size.  So an overlap is never
   taken on trust: the bytes that the stream ended with must be found where
   the offsets put them.  Failing that, the payload starts a new run, and the
   decoder may look for repeats by their timestamps.

   The payloads may come a batch at a time, and then go.  A stream's last run
   stays open, and a copy of what could not be decoded yet is its first extent
   in the next batch.  */

#include "capture/perf/aux_stream.h"

#include "support/sorted_search.h"

#include <assert.h>

#define MAX_PADDING 7

/* perf's rings are powers of two, and none is larger than this.  */
#define MAX_RING_SIZE (UINT64_C (1) << 32)

/* In a key, these stand in for the number of a buffer, which has 32 bits.  */
#define BY_CPU (UINT64_C (1) << 32)
#define BY_THREAD (UINT64_C (2) << 32)

/* Return the one of STREAMS that OWNER, a CPU or a thread, has as BUFFER.  */

static struct aux_stream *
find_stream (const struct aux_streams *streams, uint32_t owner,
	     uint64_t buffer)
{
  return (void *) (uintptr_t) afdo_count_table_get (&streams->index, owner,
						    buffer);
}

/* An AUX record does not name its stream, and comes before the payload that
   tells whether buffers go by CPU or by thread.  So it may have to wait, and
   then later ones must not get ahead of it.  */

void
aux_streams_add_span (struct aux_streams *streams, const struct aux_span *span)
{
  struct aux_stream *stream
    = (find_stream (streams, span->cpu, BY_CPU)
	 ?: find_stream (streams, span->tid, BY_THREAD));

  if (stream && !streams->has_new_stream)
    spill_array_push (&stream->spans, span);
  else
    {
      spill_array_push (&streams->unclaimed, span);
      streams->unclaimed_bytes = afdo_saturating_add (streams->unclaimed_bytes,
						      span->end - span->start);
    }
}

/* Return a new empty array for the spans of STREAMS.  */

static struct spill_array
no_spans (const struct aux_streams *streams)
{
  return (struct spill_array){ streams->unclaimed.store,
			       .item_size = sizeof (struct aux_span) };
}

bool
aux_streams_add_payload (struct aux_streams *streams,
			 const struct aux_payload *payload, uint64_t when)
{
  /* For perf the index is enough, but other writers give one index to several
     CPUs or threads.  */
  uint64_t kind = payload->cpu != PERF_UNKNOWN ? BY_CPU : BY_THREAD;
  uint32_t owner = kind == BY_CPU ? payload->cpu : payload->tid;
  struct aux_stream *stream = find_stream (streams, owner, payload->index);

  if (!stream)
    {
      if (streams->list.length == MAX_AUX_STREAMS)
	return false;
      stream = XNEW (struct aux_stream);
      *stream
	= (struct aux_stream){ streams, streams->list.length, payload->cpu,
			       payload->tid, .spans = no_spans (streams) };
      AFDO_VEC_PUSH (streams->list, stream);
      afdo_count_table_add (&streams->index, owner, payload->index,
			    (uintptr_t) stream, 0);
      if (!find_stream (streams, owner, kind))
	afdo_count_table_add (&streams->index, owner, kind, (uintptr_t) stream,
			      0);
      streams->has_new_stream = true;
    }

  uint64_t start = payload->offset % AUX_OFFSET_LIMIT;
  struct aux_extent extent
    = { start, start + payload->bytes.size, when, payload->bytes, start };
  AFDO_VEC_PUSH (streams->payloads, (struct queued_payload){ stream, extent });
  return true;
}

static int
compare_spans (const void *left, const void *right)
{
  const struct aux_span *a = left, *b = right;
  return AFDO_COMPARE (a->end, b->end) ?: AFDO_COMPARE (a->when, b->when);
}

/* Give the new ones of STREAMS their spans, and put all spans in order.  */

static void
claim_spans (struct aux_streams *streams)
{
  if (streams->has_new_stream)
    {
      struct spill_array spans = streams->unclaimed;

      streams->unclaimed = no_spans (streams);
      streams->unclaimed_bytes = 0;
      streams->has_new_stream = false;
      for (size_t i = 0; i < spans.length; i++)
	aux_streams_add_span (streams,
			      spill_array_at (&spans, &streams->cursor, i));
      spill_array_free (&spans);
    }
  AFDO_VEC_FOR_EACH (stream, streams->list)
    spill_array_sort (&(*stream)->spans, &streams->cursor, compare_spans);
}

const struct aux_extent *
aux_run_extent (const struct aux_run *run, uint64_t offset)
{
  size_t index = COUNT_UP_TO (run->extents, end, offset);
  return &run->extents.items[MIN (index, run->extents.length - 1)];
}

struct aux_span
aux_run_span (const struct aux_run *run, struct spill_cursor *cursor,
	      uint64_t offset)
{
  const struct spill_array *spans = &run->stream->spans;
  size_t index = spill_array_count_up_to (spans, cursor, offset);
  const struct aux_extent *extent = aux_run_extent (run, offset);
  struct aux_span span
    = { .start = extent->end, .end = extent->end, .tid = PERF_UNKNOWN };

  if (run->has_spans && index < spans->length)
    span = *(const struct aux_span *) spill_array_at (spans, cursor, index);
  span.when = span.when ?: extent->when;
  if (run->has_spans && index > 0)
    {
      const struct aux_span *before
	= spill_array_at (spans, cursor, index - 1);
      span.since = MIN (before->when, span.when);
    }

  /* Spans that could not be read back must not stall the caller.  */
  span.end = MAX (span.end, offset + 1);
  return span;
}

/* Copy the SIZE bytes at OFFSET of EXTENT, which is of STREAM, to BUFFER.  */

static void
read_extent (const struct aux_stream *stream, const struct aux_extent *extent,
	     uint64_t offset, size_t size, uint8_t *buffer)
{
  const uint8_t *data = stored_bytes_read (
    &extent->bytes, offset - extent->origin, size, buffer);

  if (!data)
    {
      stream->streams->error = errno;
      memset (buffer, 0, size);
    }
  else if (data != buffer)
    memcpy (buffer, data, size);
}

void
aux_run_read (const struct aux_run *run, uint64_t offset, size_t size,
	      uint8_t *buffer)
{
  for (uint64_t end = offset + size; offset < end; offset += size)
    {
      const struct aux_extent *extent = aux_run_extent (run, offset);

      assert (extent->start <= offset && offset < extent->end);
      size = MIN (end, extent->end) - offset;
      read_extent (run->stream, extent, offset, size, buffer);
      buffer += size;
    }
}

/* Set *TAIL to the last bytes of RUN.  Return how many of them could be a
   payload's padding.  */

static size_t
read_tail (const struct aux_run *run, struct aux_tail *tail)
{
  size_t n = 0;

  tail->size = MIN (run->end - run->extents.items[0].start, AUX_TAIL_SIZE);
  aux_run_read (run, run->end - tail->size, tail->size, tail->bytes);
  while (n < MIN (tail->size, MAX_PADDING)
	 && tail->bytes[tail->size - n - 1] == 0)
    n++;
  return n;
}

/* Replace the last UNWANTED bytes of RUN with those of PAYLOAD from SKIP on.
 */

static void
extend_run (struct aux_run *run, uint64_t unwanted, struct aux_extent payload,
	    uint64_t skip)
{
  run->stream->claimed_end = payload.end;
  payload.start = run->end - unwanted;
  payload.origin = payload.start - skip;
  payload.end = run->end = payload.origin + payload.bytes.size;
  run->start = MIN (run->start, run->end);
  if (run->extents.length > 0)
    AFDO_VEC_LAST (run->extents).end = payload.start;
  AFDO_VEC_PUSH (run->extents, payload);
}

/* Hand the last run of STREAM, if any, to the decoder, and leave it OPEN.  */

static void
publish_run (struct aux_stream *stream, bool open)
{
  struct aux_run *run = stream->run;
  struct aux_tail tail;

  if (!run || (open && run->carried && run->extents.length == 1))
    return;
  run->open = open;
  run->padding = open ? read_tail (run, &tail) : 0;
  run->resume = (struct aux_resume){ run->start, 0, run->discarding };
  AFDO_VEC_PUSH (stream->streams->runs, run);
  stream->run = open ? run : NULL;
}

/* Start a new run of STREAM with PAYLOAD.  Unless EARLIER is NULL, that may
   repeat bytes which ended so.  */

static void
start_run (struct aux_stream *stream, const struct aux_extent *payload,
	   const struct aux_tail *earlier)
{
  struct aux_run *run = XCNEW (struct aux_run);

  publish_run (stream, false);
  stream->run = run;
  run->stream = stream;
  run->origin = run->start = run->end = payload->start;
  run->has_spans = !earlier && !stream->streams->false_offsets;
  run->earlier = earlier ? XDUP (struct aux_tail, earlier) : NULL;
  extend_run (run, 0, *payload, 0);
}

/* Return true if the first SIZE bytes of PAYLOAD, which is of STREAM, end as
   the N_KNOWN bytes at KNOWN do.  */

static bool
ends_alike (const struct aux_stream *stream, const struct aux_extent *payload,
	    uint64_t size, const uint8_t *known, size_t n_known)
{
  uint8_t bytes[AUX_TAIL_SIZE];
  size_t n = MIN (n_known, size);

  if (n == 0 || size > payload->bytes.size)
    return false;
  read_extent (stream, payload, payload->start + size - n, n, bytes);
  known += n_known - n;

  /* The payload may end sooner, in padding of its own.  */
  while (n > 0 && bytes[n - 1] == 0
	 && payload->bytes.size - size-- < MAX_PADDING)
    n--;
  return memcmp (bytes, known, n) == 0;
}

/* Add PAYLOAD to STREAM, whose bytes it may repeat.  No more than LAST_SIZE
   of those can be padding.  */

static void
place_overlap (struct aux_stream *stream, const struct aux_extent *payload,
	       uint64_t last_size)
{
  bool in_ring = stream->streams->false_offsets;
  struct aux_tail tail;
  size_t padding = read_tail (stream->run, &tail);

  padding = MIN (padding, last_size);

  /* Try the distance as it is, and then modulo each size that the ring could
     have.  A snapshot with nothing new is a whole ring away.  */
  uint64_t distance = stream->claimed_end - padding - payload->start;
  for (uint64_t ring = MAX_RING_SIZE, repeated = distance;; ring /= 2)
    {
      if (ends_alike (stream, payload, repeated, tail.bytes,
		      tail.size - padding))
	{
	  extend_run (stream->run, padding, *payload, repeated);
	  return;
	}
      if (!in_ring || ring < payload->bytes.size)
	break;
      repeated = (distance - 1) % ring + 1;
    }

  if (in_ring || payload->start == stream->run->origin
      || distance <= payload->bytes.size)
    start_run (stream, payload, &tail);
}

/* Note that STREAMS lack the bytes from START to END, if there are any.  */

static void
note_missing (struct aux_streams *streams, uint64_t start, uint64_t end)
{
  if (start < end && !streams->false_offsets)
    streams->missing_bytes
      = afdo_saturating_add (streams->missing_bytes, end - start);
}

/* Add PAYLOAD, which is not empty, to STREAM.  */

static void
place_payload (struct aux_stream *stream, const struct aux_extent *payload)
{
  struct aux_streams *streams = stream->streams;
  struct aux_run *run = stream->run;
  uint64_t end = stream->claimed_end;

  if (!run
      || (!streams->false_offsets
	  && (payload->start > end || payload->end <= run->origin)))
    {
      /* A stream need not start at 0, unless a span says that it did.  */
      if (run
	  || spill_array_count_up_to (&stream->spans, &streams->cursor,
				      payload->start)
	       > 0)
	note_missing (streams, end, payload->start);
      start_run (stream, payload, NULL);
      return;
    }

  uint64_t last_size = run->end - AFDO_VEC_LAST (run->extents).start;
  if (streams->false_offsets
      || end - payload->start > MIN (MAX_PADDING, last_size))
    place_overlap (stream, payload, last_size);
  else
    extend_run (run, end - payload->start, *payload, 0);
}

void
aux_streams_assemble (struct aux_streams *streams, size_t n_payloads,
		      bool last)
{
  struct queued_payload *payloads = streams->payloads.items;

  assert (n_payloads <= streams->payloads.length);
  claim_spans (streams);
  for (size_t i = 0; i < n_payloads; i++)
    if (payloads[i].extent.bytes.size != 0)
      place_payload (payloads[i].stream, &payloads[i].extent);
  AFDO_VEC_DROP_FIRST (streams->payloads, n_payloads);

  AFDO_VEC_FOR_EACH (stream, streams->list)
    {
      const struct aux_span *span = spill_array_last (&(*stream)->spans);
      if (last && span)
	note_missing (streams, (*stream)->claimed_end, span->end);
      publish_run (*stream, !last);
    }
  if (last)
    note_missing (streams, 0, streams->unclaimed_bytes);
}

/* Leave RUN, which is open, with one extent: a copy of its tail and of what
   its decoder wants to see again.  */

static void
carry_over (struct aux_run *run)
{
  struct aux_extent *extent = run->extents.items;
  uint64_t size = MAX (run->end - run->resume.start,
		       MIN (run->end - extent->start, AUX_TAIL_SIZE));
  uint64_t start = run->end - size, when = AFDO_VEC_LAST (run->extents).when;
  uint8_t *copy = xmalloc (size);

  aux_run_read (run, start, size, copy);
  free (run->carried);
  run->carried = copy;
  *extent = (struct aux_extent){
    start, run->end, when, { .size = size, .memory = copy }, start
  };
  run->extents.length = 1;
  run->start = run->resume.start;
  run->discarding = run->resume.discarding;

  /* The last span that is done stays, to tell when the next began.  */
  spill_array_trim (&run->stream->spans,
		    run->has_spans ? run->start : UINT64_MAX);
}

static void
free_run (struct aux_run *run)
{
  AFDO_VEC_FREE (run->extents);
  free (run->earlier);
  free (run->carried);
  free (run);
}

void
aux_streams_retire (struct aux_streams *streams)
{
  AFDO_VEC_FOR_EACH (run, streams->runs)
    if ((*run)->open)
      carry_over (*run);
    else
      free_run (*run);
  AFDO_VEC_FREE (streams->runs);
}

void
aux_streams_free (struct aux_streams *streams)
{
  AFDO_VEC_FOR_EACH (stream, streams->list)
    {
      if ((*stream)->run)
	free_run ((*stream)->run);
      spill_array_free (&(*stream)->spans);
      free (*stream);
    }
  AFDO_VEC_FREE (streams->list);
  AFDO_VEC_FREE (streams->payloads);
  spill_array_free (&streams->unclaimed);
  afdo_count_table_free (&streams->index);
}
