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

/* How many of a stream's last bytes are kept, to recognize them again.  */
#define AUX_TAIL_SIZE 512

/* The flags of an AUX record.  */

enum aux_flag
{
  AUX_TRUNCATED = 1,
  AUX_OVERWRITE = 2,
  AUX_PARTIAL = 4,
  AUX_COLLISION = 8,

  /* CoreSight data of one source, not in frames.  */
  AUX_UNFRAMED = 0x100
};

#define NO_SPAN_CPU ((1u << 20) - 1)

/* What an AUX record says: the hardware had got from START to END in its
   stream at time WHEN, as thread TID was running on CPU.  */

struct aux_span
{
  uint64_t end;
  uint64_t start;
  uint64_t when;
  uint32_t tid;

  /* No CPU has a number as high as NO_SPAN_CPU.  */
  uint32_t cpu : 20;

  /* A set of enum aux_flag.  */
  uint32_t flags : 12;
};

/* The bytes from START to END of a stream, which are at SKIP in BYTES and
   reached the capture at time WHEN.  */

struct aux_extent
{
  uint64_t start;
  uint64_t end;
  struct stored_bytes bytes;
  uint64_t skip;
  uint64_t when;
};

struct aux_tail
{
  size_t size;
  uint8_t bytes[AUX_TAIL_SIZE];
};

/* A stretch of a stream with nothing missing and no cut record in it.  */

struct aux_run
{
  struct aux_stream *stream;
  uint64_t start;
  uint64_t end;

  /* Where it began, if that was in an earlier call or before a cut record.  */
  uint64_t origin;

  /* Which of the stream's extents hold it.  */
  size_t first_extent;
  size_t n_extents;

  /* Whether the next call of aux_streams_assemble may add to it.  If so, its
     decoder sets END back to the first byte that it wants to see again, and
     DISCARDING to what it wants to be told then.  */
  bool open;

  /* Whether it starts within bytes that its decoder was throwing away.  */
  bool discarding;

  /* Whether its offsets are those that the stream's spans use.  */
  bool has_spans;

  /* If the run may begin with bytes that were seen before, the last that were
     seen.  Otherwise null.  */
  struct aux_tail *earlier;
};

/* What came from one buffer.  */

struct aux_stream
{
  /* Its place among the streams.  */
  size_t number;

  /* The CPU, or PERF_UNKNOWN if the buffer follows thread TID.  A CPU's
     buffer has a TID too, unless the whole system was recorded.  */
  uint32_t cpu;
  uint32_t tid;

  /* The rest is private.  SPANS are of struct aux_span.  */
  struct spill_array spans;
  AFDO_VEC (struct aux_extent) extents;

  /* The last run.  Its extents are the last, and its END includes padding.  */
  struct aux_run run;
  bool started;

  /* The offset that the last payload claimed to end at.  */
  uint64_t claimed_end;

  /* The last bytes of RUN, and those that its decoder left over.  */
  struct aux_tail tail;
  uint8_t *left_over;
};

struct aux_waiting
{
  struct aux_payload payload;
  uint64_t when;
};

struct aux_streams
{
  /* The capture's name, and where its errors go.  */
  const char *name;
  struct afdo_diagnostics *diag;

  /* Whether payloads have their true offsets even in snapshot mode.  */
  bool true_offsets;

  AFDO_VEC (struct aux_stream *) list;

  /* The result of aux_streams_assemble.  */
  AFDO_VEC (struct aux_run) runs;

  /* Whether the buffers were rings of which perf took snapshots, under offsets
     that cannot be trusted.  */
  bool snapshots;

  /* The flags that any AUX record had.  */
  unsigned flags;

  /* Bytes that the hardware wrote and the capture lacks.  */
  uint64_t missing_bytes;

  /* The rest is private.  One more than a stream's number is the weight under
     its index, and under its CPU or thread.  */
  struct afdo_count_table numbers;
  AFDO_VEC (struct aux_waiting) payloads;
  struct spill_array unclaimed_spans;
  bool has_new_stream;
  struct spill_pool pool;
  struct spill_cursor cursor;
};

/* Make *STREAMS, which is all zeros and will not move, an empty set for the
   capture NAME, whose errors go to DIAG.  */
extern void aux_streams_init (struct aux_streams *streams, const char *name,
			      struct afdo_diagnostics *diag);

/* Add the AUX record with BODY and TRAILER, of time WHEN, to STREAMS, and its
   flags to COUNTERS.  */
extern void aux_streams_add_span (struct aux_streams *streams,
				  struct afdo_cursor body,
				  const struct perf_trailer *trailer,
				  uint64_t when, uint64_t *counters);

/* Add PAYLOAD, of time WHEN, to STREAMS.  */
extern bool aux_streams_add_payload (struct aux_streams *streams,
				     const struct aux_payload *payload,
				     uint64_t when);

/* Turn the oldest N_PAYLOADS payloads of STREAMS into its runs.  If LAST, no
   more will come, and no run is open.  */
extern bool aux_streams_assemble (struct aux_streams *streams,
				  size_t n_payloads, bool last);

/* Forget the runs of STREAMS, and copy what is still needed of their bytes,
   which may then go.  */
extern bool aux_streams_retire (struct aux_streams *streams);

extern void aux_streams_free (struct aux_streams *streams);

/* Return the extent of RUN that holds OFFSET.  */
extern const struct aux_extent *aux_run_extent (const struct aux_run *run,
						uint64_t offset);

/* Copy the SIZE bytes at OFFSET of RUN, one of those of STREAMS, to BUFFER.
   Any thread may call this, and the next.  */
extern bool aux_run_read (const struct aux_streams *streams,
			  const struct aux_run *run, uint64_t offset,
			  size_t size, uint8_t *buffer);

/* Return the span that holds the byte at OFFSET of RUN.  If no record tells
   of one, make it up from the payload, with no thread, and starting at its
   end.  Set *SINCE to the time of the span before, or to 0.  Each thread needs
   its own CURSOR.  */
extern struct aux_span aux_run_span (const struct aux_run *run,
				     struct spill_cursor *cursor,
				     uint64_t offset, uint64_t *since);

#endif /* AFDO_AUX_STREAM_H */
