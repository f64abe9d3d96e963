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

   The payloads may come a batch at a time, and then go.  A stream's
   last run stays open, and a copy of what could not be decoded yet is the
   first extent of the next batch.  */

#include "capture/perf/aux_stream.h"

#include "support/sorted_search.h"

#include <assert.h>

#define MAX_PADDING 7

/* perf's rings are powers of two, and none is larger than this.  */
#define MAX_RING_SIZE (UINT64_C (1) << 32)

/* Offsets are taken modulo this, so that adding sizes to them cannot wrap.  */
#define OFFSET_LIMIT (UINT64_C (1) << 62)

/* The second halves of the keys of a set's NUMBERS.  */

enum stream_key
{
  KEY_BUFFER,
  KEY_CPU,
  KEY_THREAD
};

static int
compare_spans (const void *left, const void *right)
{
  const struct aux_span *a = left, *b = right;

  return a->end != b->end ? AFDO_COMPARE (a->end, b->end)
			  : AFDO_COMPARE (a->when, b->when);
}

void
aux_streams_init (struct aux_streams *streams, const char *name,
		  struct afdo_diagnostics *diag)
{
  streams->name = name;
  streams->diag = diag;
  streams->pool.item_size = sizeof (struct aux_span);
  streams->pool.compare = compare_spans;
  streams->unclaimed_spans.pool = &streams->pool;
}

static struct aux_stream *
find_stream (const struct aux_streams *streams, enum stream_key key,
	     uint64_t value)
{
  uint64_t entry = afdo_count_table_get (&streams->numbers, value, key);
  return entry ? streams->list.items[entry - 1] : NULL;
}

/* Return what tells the buffer of PAYLOAD from others.  For perf the index is
   enough, but other writers give one index to several CPUs or threads.  */

static uint64_t
buffer_of (const struct aux_payload *payload)
{
  uint64_t owner = payload->cpu != PERF_UNKNOWN ? payload->cpu : payload->tid;

  return owner << 32 | payload->index;
}

/* Let STREAM be found under KEY and VALUE, unless another one is.  */

static void
name_stream (struct aux_streams *streams, const struct aux_stream *stream,
	     enum stream_key key, uint64_t value)
{
  if (!find_stream (streams, key, value))
    afdo_count_table_add (&streams->numbers, value, key, stream->number + 1,
			  0);
}

/* Give SPAN to its stream.  An AUX record does not name that, and comes before
   the payload that tells whether buffers go by CPU or by thread.  */

static void
claim_span (struct aux_streams *streams, const struct aux_span *span)
{
  struct aux_stream *stream
    = (find_stream (streams, KEY_CPU, span->cpu)
	 ?: find_stream (streams, KEY_THREAD, span->tid));

  spill_array_push (stream ? &stream->spans : &streams->unclaimed_spans, span);
}

void
aux_streams_add_span (struct aux_streams *streams, struct afdo_cursor body,
		      const struct perf_trailer *trailer, uint64_t when,
		      uint64_t *counters)
{
  uint64_t offset = afdo_cursor_u64 (&body);
  uint64_t size = afdo_cursor_u64 (&body);
  uint64_t flags = afdo_cursor_u64 (&body);

  counters[COUNTER_DAMAGED_RECORDS] += body.overrun;
  counters[COUNTER_AUX_TRUNCATED] += (flags & AUX_TRUNCATED) != 0;
  counters[COUNTER_AUX_PARTIAL] += (flags & AUX_PARTIAL) != 0;
  counters[COUNTER_AUX_COLLISIONS] += (flags & AUX_COLLISION) != 0;
  streams->flags |= flags;
  if (flags & AUX_OVERWRITE)
    streams->snapshots = !streams->true_offsets;
  else
    offset += size;
  offset %= OFFSET_LIMIT;

  /* The offsets of snapshots are not those of their spans.  */
  if (body.overrun || size == 0 || streams->snapshots)
    return;

  struct aux_span span = { .start = offset - MIN (size, offset),
			   .end = offset,
			   .when = when,
			   .tid = trailer->tid,
			   .cpu = MIN (trailer->cpu, NO_SPAN_CPU),
			   .flags = flags & 0xfff };

  /* Do not get ahead of those that wait for a new stream.  */
  if (streams->has_new_stream)
    spill_array_push (&streams->unclaimed_spans, &span);
  else
    claim_span (streams, &span);
}

bool
aux_streams_add_payload (struct aux_streams *streams,
			 const struct aux_payload *payload, uint64_t when)
{
  if (!find_stream (streams, KEY_BUFFER, buffer_of (payload)))
    {
      if (streams->list.length == MAX_AUX_STREAMS)
	return afdo_fail (streams->diag,
			  _ ("%s: more than %d AUX buffers (MAX_AUX_STREAMS); "
			     "record without --per-thread"),
			  streams->name, MAX_AUX_STREAMS);

      struct aux_stream *stream = XCNEW (struct aux_stream);
      stream->number = streams->list.length;
      stream->cpu = payload->cpu;
      stream->tid = payload->tid;
      stream->spans.pool = &streams->pool;
      AFDO_VEC_PUSH (streams->list, stream);
      name_stream (streams, stream, KEY_BUFFER, buffer_of (payload));
      if (stream->cpu == PERF_UNKNOWN)
	name_stream (streams, stream, KEY_THREAD, stream->tid);
      else
	name_stream (streams, stream, KEY_CPU, stream->cpu);
      streams->has_new_stream = true;
    }
  AFDO_VEC_PUSH (streams->payloads, (struct aux_waiting){ *payload, when });
  return true;
}

/* Return span INDEX of SPANS, which are among STREAMS.  */

static struct aux_span
span_at (struct aux_streams *streams, const struct spill_array *spans,
	 size_t index)
{
  return *(const struct aux_span *) spill_array_at (spans, &streams->cursor,
						    index);
}

/* Give the new ones of STREAMS their spans, and put all spans in order.  */

static void
claim_spans (struct aux_streams *streams)
{
  if (streams->has_new_stream)
    {
      struct spill_array waiting = streams->unclaimed_spans;

      streams->unclaimed_spans = (struct spill_array){ .pool = waiting.pool };
      for (size_t i = 0; i < waiting.length; i++)
	claim_span (streams, spill_array_at (&waiting, &streams->cursor, i));
      spill_array_free (&waiting);
      streams->has_new_stream = false;
    }
  AFDO_VEC_FOR_EACH (stream, streams->list)
    spill_array_sort (&(*stream)->spans);
}

/* Return the index of the first span of STREAM that ends after OFFSET.  */

static size_t
span_after (struct aux_streams *streams, const struct aux_stream *stream,
	    uint64_t offset)
{
  return spill_array_count_up_to (&stream->spans, &streams->cursor, offset);
}

const struct aux_extent *
aux_run_extent (const struct aux_run *run, uint64_t offset)
{
  const struct aux_extent *extents
    = run->stream->extents.items + run->first_extent;

  return &extents[count_up_to (extents, run->n_extents - 1, sizeof *extents,
			       offsetof (struct aux_extent, end), offset)];
}

struct aux_span
aux_run_span (const struct aux_run *run, struct spill_cursor *cursor,
	      uint64_t offset, uint64_t *since)
{
  const struct spill_array *spans = &run->stream->spans;
  size_t index = spill_array_count_up_to (spans, cursor, offset);
  const struct aux_extent *extent = aux_run_extent (run, offset);
  const struct aux_span *before
    = (run->has_spans && index > 0 ? spill_array_at (spans, cursor, index - 1)
				   : NULL);
  struct aux_span span
    = { .start = extent->end, .end = extent->end, .tid = PERF_UNKNOWN };

  *since = before ? before->when : 0;
  if (run->has_spans && index < spans->length)
    span = *(const struct aux_span *) spill_array_at (spans, cursor, index);
  if (span.when == 0)
    span.when = extent->when;
  *since = MIN (*since, span.when);

  /* Spans that could not be read back must not stall the caller.  */
  span.end = MAX (span.end, offset + 1);
  return span;
}

/* Copy the SIZE bytes at OFFSET of BYTES to BUFFER.  */

static bool
copy_bytes (const struct aux_streams *streams,
	    const struct stored_bytes *bytes, uint64_t offset, size_t size,
	    uint8_t *buffer)
{
  const uint8_t *data = stored_bytes_read (bytes, offset, size, buffer);

  if (!data)
    return afdo_fail (streams->diag, _ ("%s: cannot read its AUX data: %s"),
		      streams->name, xstrerror (errno));
  if (data != buffer)
    memcpy (buffer, data, size);
  return true;
}

bool
aux_run_read (const struct aux_streams *streams, const struct aux_run *run,
	      uint64_t offset, size_t size, uint8_t *buffer)
{
  while (size > 0)
    {
      const struct aux_extent *extent = aux_run_extent (run, offset);
      size_t part = MIN (size, extent->end - offset);

      assert (offset < extent->end);
      if (!copy_bytes (streams, &extent->bytes,
		       extent->skip + (offset - extent->start), part, buffer))
	return false;
      buffer += part;
      offset += part;
      size -= part;
    }
  return true;
}

/* Bring the tail of STREAM up to date.  An open run's first extent reaches
   back far enough for that.  */

static bool
read_tail (const struct aux_streams *streams, struct aux_stream *stream)
{
  const struct aux_run *run = &stream->run;
  uint64_t first = stream->extents.items[run->first_extent].start;

  stream->tail.size = MIN (run->end - first, AUX_TAIL_SIZE);
  return aux_run_read (streams, run, run->end - stream->tail.size,
		       stream->tail.size, stream->tail.bytes);
}

/* Return how many bytes at the end of TAIL could be a payload's padding.  */

static size_t
possible_padding (const struct aux_tail *tail)
{
  size_t n = 0;

  while (n < MIN (tail->size, MAX_PADDING)
	 && tail->bytes[tail->size - n - 1] == 0)
    n++;
  return n;
}

/* Add a copy of RUN to the runs of STREAMS.  */

static void
add_run (struct aux_streams *streams, struct aux_run run)
{
  if (run.earlier)
    run.earlier = XDUP (struct aux_tail, run.earlier);
  AFDO_VEC_PUSH (streams->runs, run);
}

/* Add the last run of STREAM to the runs of STREAMS, in one more part for
   each cut record in it.  */

static void
publish_run (struct aux_streams *streams, const struct aux_stream *stream,
	     bool open)
{
  struct aux_run run = stream->run;
  uint64_t end = run.end - (open ? possible_padding (&stream->tail) : 0);

  for (size_t i = span_after (streams, stream, run.start);
       run.has_spans && i < stream->spans.length; i++)
    {
      struct aux_span span = span_at (streams, &stream->spans, i);
      if (span.end > stream->run.end)
	break;
      if ((span.flags & AUX_PARTIAL) && span.end > run.start)
	{
	  run.end = span.end;
	  add_run (streams, run);
	  run.start = span.end;
	  run.discarding = false;
	}
    }
  run.end = MAX (run.start, end);
  run.open = open;
  add_run (streams, run);
}

/* Replace the last UNWANTED bytes of the last run of STREAM with those of
   WAITING from SKIP on.  */

static void
extend_run (struct aux_stream *stream, uint64_t unwanted,
	    const struct aux_waiting *waiting, uint64_t skip)
{
  struct aux_run *run = &stream->run;
  const struct stored_bytes *bytes = &waiting->payload.bytes;
  uint64_t start = run->end - unwanted;

  if (run->n_extents > 0)
    AFDO_VEC_LAST (stream->extents).end = start;
  run->end = start + bytes->size - skip;
  run->start = MIN (run->start, run->end);
  run->n_extents++;
  AFDO_VEC_PUSH (stream->extents, (struct aux_extent){ start, run->end, *bytes,
						       skip, waiting->when });
  stream->claimed_end = waiting->payload.offset + bytes->size;
}

/* Start a new run of STREAM with WAITING.  If it MAY_REPEAT, the stream's tail
   is up to date.  */

static void
start_run (struct aux_streams *streams, struct aux_stream *stream,
	   const struct aux_waiting *waiting, bool may_repeat)
{
  uint64_t offset = waiting->payload.offset;

  if (stream->started)
    publish_run (streams, stream, false);
  free (stream->run.earlier);
  stream->started = true;
  stream->run = (struct aux_run){
    .stream = stream,
    .start = offset,
    .end = offset,
    .origin = offset,
    .first_extent = stream->extents.length,
    .has_spans = !may_repeat && !streams->snapshots,
    .earlier = may_repeat ? XDUP (struct aux_tail, &stream->tail) : NULL
  };
  extend_run (stream, 0, waiting, 0);
}

/* Set *FOUND to whether the first SIZE bytes of PAYLOAD end like TAIL without
   its PADDING.  */

static bool
ends_alike (const struct aux_streams *streams,
	    const struct aux_payload *payload, uint64_t size,
	    const struct aux_tail *tail, size_t padding, bool *found)
{
  uint8_t bytes[AUX_TAIL_SIZE];
  size_t known = tail->size - padding;
  size_t n = MIN (known, size);

  if (n == 0 || size > payload->bytes.size)
    return true;
  if (!copy_bytes (streams, &payload->bytes, size - n, n, bytes))
    return false;

  /* The payload may end sooner, in padding of its own.  */
  const uint8_t *expected = tail->bytes + known - n;
  for (;
       n > 0 && bytes[n - 1] == 0 && payload->bytes.size - size < MAX_PADDING;
       size--)
    n--;
  *found = memcmp (bytes, expected, n) == 0;
  return true;
}

/* Add WAITING, which may repeat what STREAM already has.  */

static bool
place_overlap (struct aux_streams *streams, struct aux_stream *stream,
	       const struct aux_waiting *waiting)
{
  const struct aux_payload *payload = &waiting->payload;

  if (!read_tail (streams, stream))
    return false;

  const struct aux_extent *last = &AFDO_VEC_LAST (stream->extents);
  size_t padding
    = MIN (possible_padding (&stream->tail), last->end - last->start);
  uint64_t distance = stream->claimed_end - padding - payload->offset;

  /* Try it as it is, and then modulo each size that the ring could have.  A
     snapshot with nothing new is a whole ring away.  */
  uint64_t ring = MAX_RING_SIZE;
  for (uint64_t repeated = distance, tried = 0;; ring /= 2)
    {
      bool found = false;
      if (repeated != tried
	  && !ends_alike (streams, payload, repeated, &stream->tail, padding,
			  &found))
	return false;
      if (found)
	{
	  extend_run (stream, padding, waiting, repeated);
	  return true;
	}
      if (!streams->snapshots || ring < payload->bytes.size)
	break;
      tried = repeated;
      repeated = (distance - 1) % ring + 1;
    }

  if (streams->snapshots || payload->offset == stream->run.origin
      || distance <= payload->bytes.size)
    start_run (streams, stream, waiting, true);
  return true;
}

/* Add the payload WAITING to its stream.  */

static bool
place_payload (struct aux_streams *streams, struct aux_waiting *waiting)
{
  struct aux_stream *stream
    = find_stream (streams, KEY_BUFFER, buffer_of (&waiting->payload));
  uint64_t offset = waiting->payload.offset %= OFFSET_LIMIT;
  uint64_t size = waiting->payload.bytes.size;
  uint64_t end = stream->claimed_end;

  if (size == 0)
    return true;
  if (stream->started && streams->snapshots)
    return place_overlap (streams, stream, waiting);

  if (!stream->started || offset > end || offset + size <= stream->run.origin)
    {
      /* A stream need not start at 0, unless a span says that it did.  */
      if (offset > end && !streams->snapshots
	  && (stream->started || span_after (streams, stream, offset) > 0))
	streams->missing_bytes
	  = afdo_saturating_add (streams->missing_bytes, offset - end);
      start_run (streams, stream, waiting, false);
      return true;
    }

  const struct aux_extent *last = &AFDO_VEC_LAST (stream->extents);
  if (end - offset > MIN (MAX_PADDING, last->end - last->start))
    return place_overlap (streams, stream, waiting);
  extend_run (stream, end - offset, waiting, 0);
  return true;
}

/* Count the bytes that spans tell of and that no payload has followed.  */

static void
count_missing_ends (struct aux_streams *streams)
{
  for (size_t i = 0; i < streams->unclaimed_spans.length; i++)
    {
      struct aux_span span = span_at (streams, &streams->unclaimed_spans, i);
      streams->missing_bytes
	= afdo_saturating_add (streams->missing_bytes, span.end - span.start);
    }
  AFDO_VEC_FOR_EACH (item, streams->list)
    {
      const struct aux_span *last = spill_array_last (&(*item)->spans);
      if (last && last->end > (*item)->claimed_end)
	streams->missing_bytes = afdo_saturating_add (
	  streams->missing_bytes, last->end - (*item)->claimed_end);
    }
}

bool
aux_streams_assemble (struct aux_streams *streams, size_t n_payloads,
		      bool last)
{
  assert (n_payloads <= streams->payloads.length);
  claim_spans (streams);
  for (size_t i = 0; i < n_payloads; i++)
    if (!place_payload (streams, &streams->payloads.items[i]))
      return false;
  AFDO_VEC_DROP_FIRST (streams->payloads, n_payloads);

  AFDO_VEC_FOR_EACH (item, streams->list)
    {
      struct aux_stream *stream = *item;
      bool unchanged = stream->left_over && stream->extents.length == 1;
      if (!stream->started || (unchanged && !last))
	continue;
      if (!last && !read_tail (streams, stream))
	return false;
      publish_run (streams, stream, !last);
    }
  if (last && !streams->snapshots)
    count_missing_ends (streams);
  return true;
}

/* Make a copy of the end of RUN, which is open, its stream's only extent.  */

static bool
carry_over (struct aux_streams *streams, const struct aux_run *run)
{
  struct aux_stream *stream = run->stream;
  uint64_t end = stream->run.end;
  uint64_t start = MIN (run->end, end - stream->tail.size);
  uint8_t *copy = xmalloc (end - start);
  bool done = aux_run_read (streams, &stream->run, start, end - start, copy);

  free (stream->left_over);
  stream->left_over = copy;
  stream->extents.items[0]
    = (struct aux_extent){ .start = start,
			   .end = end,
			   .bytes = { .size = end - start, .memory = copy },
			   .when = AFDO_VEC_LAST (stream->extents).when };
  stream->extents.length = stream->run.n_extents = 1;
  stream->run.first_extent = 0;
  stream->run.start = run->end;
  stream->run.discarding = run->discarding;

  /* The last span that is done tells when the next began.  */
  size_t n_done = span_after (streams, stream, run->end);
  spill_array_drop_first (&stream->spans, run->has_spans
					    ? MAX (n_done, 1) - 1
					    : stream->spans.length);
  return done;
}

static void
clear_runs (struct aux_streams *streams)
{
  AFDO_VEC_FOR_EACH (run, streams->runs)
    free (run->earlier);
  AFDO_VEC_FREE (streams->runs);
}

bool
aux_streams_retire (struct aux_streams *streams)
{
  AFDO_VEC_FOR_EACH (run, streams->runs)
    if (run->open && !carry_over (streams, run))
      return false;
  clear_runs (streams);
  return spill_pool_check (&streams->pool, streams->name, streams->diag);
}

void
aux_streams_free (struct aux_streams *streams)
{
  clear_runs (streams);
  AFDO_VEC_FOR_EACH (item, streams->list)
    {
      struct aux_stream *stream = *item;
      spill_array_free (&stream->spans);
      AFDO_VEC_FREE (stream->extents);
      free (stream->run.earlier);
      free (stream->left_over);
      free (stream);
    }
  AFDO_VEC_FREE (streams->list);
  AFDO_VEC_FREE (streams->payloads);
  spill_array_free (&streams->unclaimed_spans);
  byte_store_free (&streams->pool.store);
  afdo_count_table_free (&streams->numbers);
}
