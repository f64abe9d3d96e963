/* Writing the parts of a perf.data that surround its records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/core/perf_writer.h"

#include "capture/core/capture_input.h"
#include "capture/core/perf_event.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#define MAGIC "PERFILE2"
#define SECTION_SIZE 16
#define STRING_ALIGNMENT 64

/* A build ID is stored in a field that ends with its size.  */
#define BUILD_ID_ROOM 20

enum
{
  FEATURE_ARCHITECTURE = 6,
  FEATURE_CPU_COUNT = 7,
  FEATURE_CPU_NAME = 8,
  FEATURE_EVENT_NAMES = 12,
  FEATURE_BRANCH_STACK = 15
};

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

void
perf_put_string (afdo_buffer *out, const char *text)
{
  afdo_put_u32 (out, padded_size (text));
  put_padded (out, text);
}

void
perf_put_build_id (afdo_buffer *out, const char *path)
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
	uint8_t id[BUILD_ID_ROOM];
	uint32_t size;
      } record
	= { { RECORD_BUILD_ID, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE,
	      sizeof record + padded_size (path) },
	    .pid = -1,
	    .size = MIN (size, BUILD_ID_ROOM) };
      memcpy (record.id, id, record.size);
      afdo_put_bytes (out, &record, sizeof record);
      put_padded (out, path);
    }
  elf_end (elf);
  close (fd);
}

void
perf_put_record (afdo_buffer *out, uint32_t type, uint16_t misc,
		 const void *body, size_t size)
{
  static const uint8_t zeros[8];
  size_t padding = -size % sizeof zeros;
  struct perf_event_header header
    = { type, misc, sizeof header + size + padding };

  afdo_put_bytes (out, &header, sizeof header);
  afdo_put_bytes (out, body, size);
  afdo_put_bytes (out, zeros, padding);
}

afdo_buffer *
perf_writer_feature (struct perf_writer *writer, unsigned number)
{
  writer->feature_bits |= UINT32_C (1) << number;
  writer->features[number].length = 0;
  return &writer->features[number];
}

void
perf_writer_describe (struct perf_writer *writer, const char *architecture,
		      const char *cpu_name, uint32_t n_cpus)
{
  afdo_buffer *out = perf_writer_feature (writer, FEATURE_CPU_COUNT);

  /* Those that exist, and those that are online.  */
  afdo_put_u32 (out, n_cpus);
  afdo_put_u32 (out, n_cpus);

  perf_put_string (perf_writer_feature (writer, FEATURE_ARCHITECTURE),
		   architecture);
  perf_put_string (perf_writer_feature (writer, FEATURE_CPU_NAME), cpu_name);

  out = perf_writer_feature (writer, FEATURE_EVENT_NAMES);
  afdo_put_u32 (out, writer->n_events);
  afdo_put_u32 (out, writer->events->attr.size);
  for (size_t i = 0; i < writer->n_events; i++)
    {
      const struct written_event *event = &writer->events[i];

      afdo_put_bytes (out, event->words, event->attr.size);
      afdo_put_u32 (out, 1);
      perf_put_string (out, event->name);
      afdo_put_u64 (out, event->id);
      if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
	perf_writer_feature (writer, FEATURE_BRANCH_STACK);
    }
}

/* Like perf_writer_put_header, for the pipe form, where all is records.  */

static void
put_pipe_header (const struct perf_writer *writer, afdo_buffer *out)
{
  afdo_buffer body = { 0 };

  afdo_put_u64 (out, PIPE_HEADER_SIZE);
  for (size_t i = 0; i < writer->n_events; i++)
    {
      const struct written_event *event = &writer->events[i];

      body.length = 0;
      afdo_put_bytes (&body, event->words, event->attr.size);
      afdo_put_u64 (&body, event->id);
      perf_put_record (out, RECORD_ATTR, 0, body.items, body.length);
    }
  for (unsigned i = 0; i < MAX_WRITTEN_FEATURES; i++)
    if (writer->feature_bits >> i & 1)
      {
	body.length = 0;
	afdo_put_u64 (&body, i);
	afdo_put_bytes (&body, writer->features[i].items,
			writer->features[i].length);
	perf_put_record (out, RECORD_FEATURE, 0, body.items, body.length);
      }
  AFDO_VEC_FREE (body);
}

void
perf_writer_put_header (struct perf_writer *writer, uint64_t data_size,
			afdo_buffer *out)
{
  const struct written_event *events = writer->events;
  size_t n_events = writer->n_events;

  afdo_put_bytes (out, MAGIC, strlen (MAGIC));
  if (writer->piped)
    {
      put_pipe_header (writer, out);
      return;
    }

  uint64_t stride = events->attr.size + SECTION_SIZE;
  uint64_t attrs = FILE_HEADER_SIZE + n_events * sizeof events->id;
  writer->data_offset = attrs + n_events * stride;

  uint64_t header[FILE_HEADER_SIZE / 8 - 1] = { FILE_HEADER_SIZE,
						stride,
						attrs,
						n_events * stride,
						writer->data_offset,
						data_size,
						[8] = writer->feature_bits };
  afdo_put_bytes (out, header, sizeof header);
  for (size_t i = 0; i < n_events; i++)
    afdo_put_u64 (out, events[i].id);
  for (size_t i = 0; i < n_events; i++)
    {
      afdo_put_bytes (out, events[i].words, events[i].attr.size);
      afdo_put_u64 (out, FILE_HEADER_SIZE + i * sizeof events->id);
      afdo_put_u64 (out, sizeof events->id);
    }
}

void
perf_writer_put_features (const struct perf_writer *writer, uint64_t data_size,
			  afdo_buffer *out)
{
  uint64_t offset = writer->data_offset + data_size
		    + __builtin_popcount (writer->feature_bits) * SECTION_SIZE;

  for (unsigned i = 0; i < MAX_WRITTEN_FEATURES; i++)
    if (writer->feature_bits >> i & 1)
      {
	afdo_put_u64 (out, offset);
	afdo_put_u64 (out, writer->features[i].length);
	offset += writer->features[i].length;
      }
  for (unsigned i = 0; i < MAX_WRITTEN_FEATURES; i++)
    afdo_put_bytes (out, writer->features[i].items,
		    writer->features[i].length);
}

void
perf_writer_free (struct perf_writer *writer)
{
  for (unsigned i = 0; i < MAX_WRITTEN_FEATURES; i++)
    AFDO_VEC_FREE (writer->features[i]);
}
