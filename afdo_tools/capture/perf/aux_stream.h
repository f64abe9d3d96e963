/* Putting the AUX streams of a capture back together.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUX_STREAM_H
#define AFDO_AUX_STREAM_H

#include "capture/perf/perf_file_reader.h"
#include "capture/perf/spill_array.h"

/* The most streams in one capture.  */
#define MAX_AUX_STREAMS (1 << 16)

/* How many of a run's last bytes are kept, to recognize them again.  Not
   tuned: it is some eight SPE records.  */
#define AUX_TAIL_SIZE 512

/* The flags of an AUX record.  */

enum aux_flag
{
  AUX_TRUNCATED = 1,
  AUX_OVERWRITE = 2,
  AUX_PARTIAL = 4,
  AUX_COLLISION = 8,

  /* The data is of one source, and not in CoreSight's frames.  */
  AUX_UNFRAMED = 0x100
};

/* What an AUX record says: the hardware wrote the bytes from START to END of
   its stream between the times SINCE and WHEN.  Thread TID was then running on
   CPU; either may be PERF_UNKNOWN.  */

struct aux_span
{
  uint64_t end, start;
  uint64_t since, when;
  uint32_t tid, cpu;
  unsigned flags;
};

/* The bytes from START to END of a stream, which reached the capture at time
   WHEN in BYTES.  The first of those is at ORIGIN in the stream.  */

struct aux_extent
{
  uint64_t start, end;
  uint64_t when;
  struct stored_bytes bytes;
  uint64_t origin;
};

struct aux_tail
{
  size_t size;
  uint8_t bytes[AUX_TAIL_SIZE];
};

/* A stretch of a stream with nothing missing.  */

struct aux_run
{
  struct aux_stream *stream;

  /* It began at ORIGIN, and the bytes from START to END are undecoded.  */
  uint64_t origin, start, end;
  AFDO_VEC (struct aux_extent) extents;

  /* Whether its offsets are those that the stream's spans use.  */
  bool has_spans;

  /* If it may begin with bytes that were seen before, the last of those.  */
  struct aux_tail *earlier;

  /* Whether START is within bytes that the decoder was throwing away.  */
  bool discarding;

  /* Whether later payloads may add to it, and replace its last PADDING bytes.
     If so, the decoder says in RESUME what START and DISCARDING are to be
     then, and gives a time that nothing from there on is before.  */
  bool open;
  size_t padding;
  struct aux_resume
  {
    uint64_t start, time;
    bool discarding;
  } resume;

  /* The bytes of its first extent, if they are a copy.  */
  uint8_t *carried;
};

/* What came from one buffer.  */

struct aux_stream
{
  /* The set that it is in, and its place there.  */
  struct aux_streams *streams;
  size_t number;

  /* The CPU, or PERF_UNKNOWN if the buffer follows thread TID.  A CPU's
     buffer has a TID too, unless the whole system was recorded.  */
  uint32_t cpu, tid;

  /* Its struct aux_span, its last run or NULL, and the offset that its last
     payload claimed to end at.  */
  struct spill_array spans;
  struct aux_run *run;
  uint64_t claimed_end;
};

struct queued_payload
{
  struct aux_stream *stream;
  struct aux_extent extent;
};

/* All zeros is an empty set, once UNCLAIMED is an empty array of spans.  */

struct aux_streams
{
  AFDO_VEC (struct aux_stream *) list;

  /* The result of aux_streams_assemble.  */
  AFDO_VEC (struct aux_run *) runs;

  /* Whether the buffers were rings of which perf took snapshots, under offsets
     that cannot be trusted.  */
  bool false_offsets;

  /* The flags that any AUX record had.  */
  unsigned flags;

  /* Bytes that the hardware wrote and the capture lacks.  */
  uint64_t missing_bytes;

  /* Why some bytes could not be read, or 0.  They read as zeros.  */
  _Atomic int error;

  /* The spans that no stream has yet, their bytes, and whether a stream has
     come since they were last offered.  */
  struct spill_array unclaimed;
  uint64_t unclaimed_bytes;
  bool has_new_stream;

  /* A stream's address is the weight under its buffer, and under its CPU or
     thread.  */
  struct afdo_count_table index;
  AFDO_VEC (struct queued_payload) payloads;

  /* For the thread that goes through the capture in order.  */
  struct spill_cursor cursor;
};

/* Add to STREAMS the SPAN of an AUX record, whose SINCE is not known.  */
extern void aux_streams_add_span (struct aux_streams *streams,
				  const struct aux_span *span);

/* Add PAYLOAD, of time WHEN, to STREAMS, unless that makes them too many.  */
extern bool aux_streams_add_payload (struct aux_streams *streams,
				     const struct aux_payload *payload,
				     uint64_t when);

/* Turn the oldest N_PAYLOADS payloads of STREAMS into its runs.  If LAST, no
   more will come, and no run is open.  */
extern void aux_streams_assemble (struct aux_streams *streams,
				  size_t n_payloads, bool last);

/* Forget the runs of STREAMS, and copy what is still needed of their bytes,
   which may then go.  */
extern void aux_streams_retire (struct aux_streams *streams);

/* Release STREAMS, whose runs have been retired.  */
extern void aux_streams_free (struct aux_streams *streams);

/* Return the extent of RUN that holds OFFSET.  Any thread may call this, and
   the next two.  */
extern const struct aux_extent *aux_run_extent (const struct aux_run *run,
						uint64_t offset);

/* Copy the SIZE bytes at OFFSET of RUN to BUFFER.  */
extern void aux_run_read (const struct aux_run *run, uint64_t offset,
			  size_t size, uint8_t *buffer);

/* Return the first span of RUN that ends after OFFSET, using CURSOR.  If no
   record tells of one, make up an empty one at the end of the payload.  */
extern struct aux_span aux_run_span (const struct aux_run *run,
				     struct spill_cursor *cursor,
				     uint64_t offset);

/* Offsets are taken modulo this, so that adding sizes to them cannot wrap.  */
#define AUX_OFFSET_LIMIT (UINT64_C (1) << 62)

#endif /* AFDO_AUX_STREAM_H */
