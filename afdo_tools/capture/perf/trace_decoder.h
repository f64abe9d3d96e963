/* What turns the AUX data of a perf.data file into counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRACE_DECODER_H
#define AFDO_TRACE_DECODER_H

#include "capture/core/capture_session.h"
#include "capture/perf/perf_file_reader.h"

/* The first word of an AUXTRACE_INFO record.  */

enum trace_kind
{
  TRACE_INTEL_PT = 1,
  TRACE_INTEL_BTS = 2,
  TRACE_CORESIGHT = 3,
  TRACE_ARM_SPE = 4
};

/* One kind of AUX data.  The functions are called one at a time, in the order
   of the capture, and report errors to the session's diagnostics.

   WHEN is a record's time as the address spaces know it.  That is the time in
   nanoseconds if the file's events are TIMED, and otherwise just a position
   in the capture.  A record with no time of its own gets the latest so far.

   By the time a decoder sees a record, the address spaces know which process
   each thread in it belongs to.  */

struct trace_decoder
{
  enum trace_kind kind;

  /* Return a new decoder for FILE, or NULL.  INFO holds the words of the
     AUXTRACE_INFO record that follow its kind and its spare word.  */
  void *(*open) (struct capture_session *session, const struct perf_file *file,
		 struct afdo_cursor info);

  /* Take a RECORD of type AUX, ITRACE_START, SWITCH, SWITCH_CPU_WIDE, LOST,
     AUX_OUTPUT_HW_ID or TIME_CONV.  The last has a blank TRAILER, and comes
     after OPEN even if the capture has it first.  */
  bool (*add_record) (void *decoder, const struct perf_record *record,
		      const struct perf_trailer *trailer, uint64_t when);

  /* Take a copy of *PAYLOAD.  Its bytes can be read until a call of DECODE
     covers it.  */
  bool (*add_payload) (void *decoder, const struct aux_payload *payload,
		       uint64_t when);

  /* Count the oldest N_PAYLOADS payloads that are not counted yet, on the
     session's workers, and note their size with capture_session_advance.
     Every record that bears on them has been added.  LAST is true in the
     final call, which covers all that are left.  */
  bool (*decode) (void *decoder, size_t n_payloads, bool last);

  void (*close) (void *decoder);
};

/* The AUX data of one capture, and its decoder.  */

struct aux_reader
{
  const struct trace_decoder *decoder;
  void *state;
};

/* These call the functions of the reader's decoder.  */

static inline struct aux_reader *
aux_reader_open (const struct trace_decoder *decoder,
		 struct capture_session *session, const struct perf_file *file,
		 struct afdo_cursor info)
{
  struct aux_reader reader = { decoder, decoder->open (session, file, info) };
  return reader.state ? XDUP (struct aux_reader, &reader) : NULL;
}

static inline void
aux_reader_add_record (struct aux_reader *reader,
		       const struct perf_record *record,
		       const struct perf_trailer *trailer, uint64_t when)
{
  reader->decoder->add_record (reader->state, record, trailer, when);
}

static inline bool
aux_reader_add_payload (struct aux_reader *reader,
			const struct aux_payload *payload, uint64_t when)
{
  return reader->decoder->add_payload (reader->state, payload, when);
}

static inline bool
aux_reader_decode (struct aux_reader *reader, size_t n_payloads, bool last)
{
  return reader->decoder->decode (reader->state, n_payloads, last);
}

static inline void
aux_reader_close (struct aux_reader *reader)
{
  reader->decoder->close (reader->state);
  free (reader);
}

extern const struct trace_decoder spe_trace_decoder;

/* This is there only with HAVE_OPENCSD.  */
extern const struct trace_decoder etm_trace_decoder;

#endif /* AFDO_TRACE_DECODER_H */
