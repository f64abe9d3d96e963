/* What perf record puts around the kernel's records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "perf_file.h"

#include "perf_events.h"

#define AUXTRACE_KIND_SPE 4

enum
{
  FEATURE_BUILD_IDS = 2,
  FEATURE_PMU_NAMES = 16,
  FEATURE_PAYLOAD_INDEX = 18
};

/* The timer ticks once a nanosecond, and is this many bits wide.  */
#define TIMER_SHIFT 21
#define TIMER_BITS 56

/* Add the contents of BYTES to the output of SESSION, and free them.  */

static void
emit (struct session *session, afdo_buffer *bytes)
{
  for (size_t done = 0, size; done < bytes->length; done += size)
    {
      size = MIN (bytes->length - done, OUTPUT_BUFFER_SIZE);
      memcpy (session_reserve (session, size), bytes->items + done, size);
      session_commit (session, size);
    }
  AFDO_VEC_FREE (*bytes);
}

/* Put the build IDs of the files of SESSION in OUT.  */

static void
put_build_ids (afdo_buffer *out, const struct session *session)
{
  for (uint32_t i = 0; i < session->n_files; i++)
    perf_put_build_id (out, session->files[i]);
}

/* Bring the features of FILE up to date.  */

static void
describe (struct perf_file *file)
{
  const struct session *session = file->session;
  struct perf_writer *writer = &file->writer;

  perf_writer_describe (
    writer, file->architecture, "emulated PMU of " PACKAGE_NAME,
    CPUS_PER_TASK * (writer->piped ? MAX_LIVE_TASKS : session->n_slots));
  if (!writer->piped)
    put_build_ids (perf_writer_feature (writer, FEATURE_BUILD_IDS), session);
  if (session->settings.source != SOURCE_SPE)
    return;

  afdo_buffer *out = perf_writer_feature (writer, FEATURE_PMU_NAMES);
  afdo_put_u32 (out, 2);
  afdo_put_u32 (out, PERF_TYPE_SOFTWARE);
  perf_put_string (out, "software");
  afdo_put_u32 (out, SPE_PMU_TYPE);
  perf_put_string (out, SPE_PMU_NAME);
  if (writer->piped)
    return;

  out = perf_writer_feature (writer, FEATURE_PAYLOAD_INDEX);
  afdo_put_u64 (out, session->n_payloads);
  for (uint32_t i = 0; i < session->n_payloads; i++)
    {
      afdo_put_u64 (out, session->payloads[i]);
      afdo_put_u64 (out, AUXTRACE_RECORD_SIZE);
    }
}

/* Write what a reader must know before it meets SESSION's SPE data.  */

static void
write_spe_prologue (struct session *session)
{
  /* The last word says that the zero is valid and that the timer wraps.  */
  const uint64_t conversion[] = {
    TIMER_SHIFT, UINT64_C (1) << TIMER_SHIFT,	   START_TIME - START_TICKS,
    START_TICKS, (UINT64_C (1) << TIMER_BITS) - 1, 0x0101
  };
  const uint64_t info[] = { AUXTRACE_KIND_SPE, SPE_PMU_TYPE, 0 };

  record_raw (session, RECORD_TIME_CONV, 0, conversion, sizeof conversion);
  record_raw (session, RECORD_AUXTRACE_INFO, 0, info, sizeof info);
}

void
perf_file_start (struct perf_file *file)
{
  struct session *session = file->session;
  afdo_buffer out = { 0 };

  file->writer.n_events = perf_events_describe (
    &session->settings, file->machine, file->writer.events);
  describe (file);
  perf_writer_put_header (&file->writer, 0, &out);
  emit (session, &out);
  if (session->settings.source == SOURCE_SPE)
    write_spe_prologue (session);
}

void
perf_file_finish (struct perf_file *file)
{
  struct session *session = file->session;
  struct perf_writer *writer = &file->writer;
  afdo_buffer out = { 0 };

  record_raw (session, RECORD_FINISHED_ROUND, 0, "", 0);
  if (writer->piped)
    put_build_ids (&out, session);
  else
    {
      uint64_t size
	= session->written + session->buffered - writer->data_offset;

      describe (file);
      perf_writer_put_features (writer, size, &out);
      emit (session, &out);
      session_flush (session);
      session->written = 0;
      perf_writer_put_header (writer, size, &out);
    }
  emit (session, &out);
  session_flush (session);
  perf_writer_free (writer);
}
