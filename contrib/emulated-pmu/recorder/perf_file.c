/* What perf record puts around the kernel's records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "perf_file.h"

#include "perf_events.h"
#include "support/byte_buffer.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#define MAGIC "PERFILE2"
#define FILE_HEADER_SIZE 104
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16
#define STRING_ALIGNMENT 64
#define AUXTRACE_KIND_SPE 4

/* A build ID is stored in a field that ends with its size.  */
#define MAX_BUILD_ID_SIZE 20
#define MISC_BUILD_ID_SIZE (1 << 15)

/* The timer ticks once a nanosecond, and is this many bits wide.  */
#define TIMER_SHIFT 21
#define TIMER_BITS 56

/* Return the size of TEXT with its terminator and padding.  */

static size_t
padded_size (const char *text)
{
  return (strlen (text) / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;
}

static void
put_padded (afdo_buffer *out, const char *text)
{
  static const uint8_t zeros[STRING_ALIGNMENT];

  afdo_put_bytes (out, text, strlen (text));
  afdo_put_bytes (out, zeros, padded_size (text) - strlen (text));
}

static void
put_string (afdo_buffer *out, const char *text)
{
  afdo_put_u32 (out, padded_size (text));
  put_padded (out, text);
}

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

/* Likewise, as the body of a record of TYPE.  */

static void
emit_record (struct session *session, uint32_t type, afdo_buffer *body)
{
  while (body->length % 8 != 0)
    AFDO_VEC_PUSH (*body, 0);
  record_raw (session, type, 0, body->items, body->length);
  AFDO_VEC_FREE (*body);
}

/* Put the record that gives the build ID of the file PATH, if it has one.  */

static void
put_build_id (afdo_buffer *out, const char *path)
{
  int fd = open (path, O_RDONLY);
  if (fd < 0)
    return;

  Elf *elf = elf_begin (fd, ELF_C_READ_MMAP, NULL);
  const void *id;
  ssize_t size = elf ? dwelf_elf_gnu_build_id (elf, &id) : 0;
  if (size > 0)
    {
      struct
      {
	struct perf_event_header header;
	int32_t pid;
	uint8_t id[MAX_BUILD_ID_SIZE];
	uint32_t size;
      } record
	= { { RECORD_BUILD_ID, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE,
	      sizeof record + padded_size (path) },
	    .pid = -1,
	    .size = MIN (size, MAX_BUILD_ID_SIZE) };
      memcpy (record.id, id, record.size);
      afdo_put_bytes (out, &record, sizeof record);
      put_padded (out, path);
    }
  elf_end (elf);
  close (fd);
}

/* Each of the next functions puts one feature of FILE.  */

static void
put_build_ids (afdo_buffer *out, const struct perf_file *file)
{
  for (uint32_t i = 0; i < file->session->n_files; i++)
    put_build_id (out, file->session->files[i]);
}

static void
put_architecture (afdo_buffer *out, const struct perf_file *file)
{
  put_string (out, file->architecture);
}

static void
put_cpu_count (afdo_buffer *out, const struct perf_file *file)
{
  uint32_t n_cpus
    = CPUS_PER_TASK * (file->piped ? MAX_LIVE_TASKS : file->session->n_slots);

  /* Those that exist, and those that are online.  */
  afdo_put_u32 (out, n_cpus);
  afdo_put_u32 (out, n_cpus);
}

static void
put_cpu_name (afdo_buffer *out, const struct perf_file *file ATTRIBUTE_UNUSED)
{
  put_string (out, "emulated PMU of " PACKAGE_NAME);
}

static void
put_event_names (afdo_buffer *out, const struct perf_file *file)
{
  struct perf_event events[MAX_EVENTS];
  size_t n_events
    = perf_events_describe (&file->session->settings, file->machine, events);

  afdo_put_u32 (out, n_events);
  afdo_put_u32 (out, events->attr.size);
  for (size_t i = 0; i < n_events; i++)
    {
      afdo_put_bytes (out, events[i].words, events[i].attr.size);
      afdo_put_u32 (out, 1);
      put_string (out, events[i].name);
      afdo_put_u64 (out, events[i].id);
    }
}

static void
put_nothing (afdo_buffer *out ATTRIBUTE_UNUSED,
	     const struct perf_file *file ATTRIBUTE_UNUSED)
{
}

static void
put_pmu_names (afdo_buffer *out, const struct perf_file *file ATTRIBUTE_UNUSED)
{
  afdo_put_u32 (out, 2);
  afdo_put_u32 (out, PERF_TYPE_SOFTWARE);
  put_string (out, "software");
  afdo_put_u32 (out, SPE_PMU_TYPE);
  put_string (out, SPE_PMU_NAME);
}

static void
put_payload_index (afdo_buffer *out, const struct perf_file *file)
{
  afdo_put_u64 (out, file->session->n_payloads);
  for (uint32_t i = 0; i < file->session->n_payloads; i++)
    {
      afdo_put_u64 (out, file->session->payloads[i]);
      afdo_put_u64 (out, AUXTRACE_RECORD_SIZE);
    }
}

struct feature
{
  void (*put) (afdo_buffer *out, const struct perf_file *file);
  unsigned number;

  /* The one source that has it, or SOURCE_NONE if all do.  */
  enum source source;

  /* Whether the pipe form has it too, before the records.  */
  bool piped;
};

static const struct feature features[] = {
  { put_build_ids, 2, SOURCE_NONE, false },
  { put_architecture, 6, SOURCE_NONE, true },
  { put_cpu_count, 7, SOURCE_NONE, true },
  { put_cpu_name, 8, SOURCE_NONE, true },
  { put_event_names, 12, SOURCE_NONE, true },
  { put_nothing, 15, SOURCE_BRANCH_STACK, true },
  { put_pmu_names, 16, SOURCE_SPE, true },
  { put_payload_index, 18, SOURCE_SPE, false },
};

static bool
has_feature (const struct perf_file *file, const struct feature *feature)
{
  return (feature->piped || !file->piped)
	 && (feature->source == SOURCE_NONE
	     || feature->source == file->session->settings.source);
}

/* Return the features of FILE, one bit each.  */

static uint64_t
feature_bits (const struct perf_file *file)
{
  uint64_t bits = 0;

  for (size_t i = 0; i < ARRAY_SIZE (features); i++)
    if (has_feature (file, &features[i]))
      bits |= UINT64_C (1) << features[i].number;
  return bits;
}

/* Write the start of FILE, up to the DATA_SIZE bytes of its records.  */

static void
write_file_header (struct perf_file *file, uint64_t data_size)
{
  struct perf_event events[MAX_EVENTS];
  size_t n_events
    = perf_events_describe (&file->session->settings, file->machine, events);
  uint64_t stride = events->attr.size + SECTION_SIZE;
  uint64_t attrs = FILE_HEADER_SIZE + n_events * sizeof events->id;
  afdo_buffer out = { 0 };

  file->data_offset = attrs + n_events * stride;
  uint64_t header[FILE_HEADER_SIZE / 8 - 1] = { FILE_HEADER_SIZE,
						stride,
						attrs,
						n_events * stride,
						file->data_offset,
						data_size,
						[8] = feature_bits (file) };
  afdo_put_bytes (&out, MAGIC, strlen (MAGIC));
  afdo_put_bytes (&out, header, sizeof header);

  for (size_t i = 0; i < n_events; i++)
    afdo_put_u64 (&out, events[i].id);
  for (size_t i = 0; i < n_events; i++)
    {
      afdo_put_bytes (&out, events[i].words, events[i].attr.size);
      afdo_put_u64 (&out, FILE_HEADER_SIZE + i * sizeof events->id);
      afdo_put_u64 (&out, sizeof events->id);
    }
  emit (file->session, &out);
}

/* Write the start of FILE in the pipe form, where all is records.  */

static void
write_pipe_header (const struct perf_file *file)
{
  struct perf_event events[MAX_EVENTS];
  size_t n_events
    = perf_events_describe (&file->session->settings, file->machine, events);
  afdo_buffer out = { 0 };

  afdo_put_bytes (&out, MAGIC, strlen (MAGIC));
  afdo_put_u64 (&out, PIPE_HEADER_SIZE);
  emit (file->session, &out);

  for (size_t i = 0; i < n_events; i++)
    {
      afdo_put_bytes (&out, events[i].words, events[i].attr.size);
      afdo_put_u64 (&out, events[i].id);
      emit_record (file->session, RECORD_ATTR, &out);
    }
  for (size_t i = 0; i < ARRAY_SIZE (features); i++)
    if (has_feature (file, &features[i]))
      {
	afdo_put_u64 (&out, features[i].number);
	features[i].put (&out, file);
	emit_record (file->session, RECORD_FEATURE, &out);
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
  if (file->piped)
    write_pipe_header (file);
  else
    write_file_header (file, 0);
  if (file->session->settings.source == SOURCE_SPE)
    write_spe_prologue (file->session);
}

/* Write the features of FILE, whose records end at offset END.  */

static void
write_features (const struct perf_file *file, uint64_t end)
{
  uint64_t first
    = end + __builtin_popcountll (feature_bits (file)) * SECTION_SIZE;
  afdo_buffer table = { 0 }, contents = { 0 };

  for (size_t i = 0; i < ARRAY_SIZE (features); i++)
    if (has_feature (file, &features[i]))
      {
	size_t start = contents.length;
	features[i].put (&contents, file);
	afdo_put_u64 (&table, first + start);
	afdo_put_u64 (&table, contents.length - start);
      }
  emit (file->session, &table);
  emit (file->session, &contents);
}

void
perf_file_finish (struct perf_file *file)
{
  struct session *session = file->session;

  record_raw (session, RECORD_FINISHED_ROUND, 0, "", 0);
  if (file->piped)
    {
      afdo_buffer records = { 0 };
      put_build_ids (&records, file);
      emit (session, &records);
    }
  else
    {
      uint64_t end = session->written + session->buffered;
      write_features (file, end);
      session_flush (session);
      session->written = 0;
      write_file_header (file, end - file->data_offset);
    }
  session_flush (session);
}
