/* The forms of a perf.data file: seekable, piped and compressed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "mkperf.h"

#include <error.h>
#include <zstd.h>

#define MAGIC UINT64_C (0x32454c4946524550)
#define FILE_HEADER_SIZE 104
#define PIPE_HEADER_SIZE 16
#define MAX_RECORD_SIZE 65535
#define MAX_CHUNK 32768
#define BUILD_ID_FIELD_SIZE 24
#define MISC_BUILD_ID_SIZE BIT (15)

enum
{
  FEATURE_BUILD_ID = 2,
  FEATURE_ARCH = 6,
  FEATURE_EVENT_DESC = 12,
  FEATURE_PMU_MAPPINGS = 16,
  FEATURE_COMPRESSED = 27,
  FEATURE_COUNT = 256
};

/* What the script asked for.  */
static bool piped;
static bool unfinished;
static uint64_t compressed_type;
static size_t chunk_size = MAX_CHUNK;
static size_t attr_size = 128;
static const char *arch;

static FILE *output;
static bool started;
static uint64_t position;
static uint64_t attrs_offset;
static uint64_t data_offset;
static struct bytes features[FEATURE_COUNT];

static ZSTD_CCtx *compressor;

/* The records that wait to be compressed.  */
static struct bytes waiting;

static void
write_bytes (const void *data, size_t size)
{
  if (size && fwrite (data, size, 1, output) != 1)
    error (EXIT_FAILURE, errno, "cannot write");
  position += size;
}

/* Write BYTES, and free them.  */

static void
write_and_free (struct bytes *bytes)
{
  write_bytes (bytes->data, bytes->size);
  free (bytes->data);
}

static void
put_record (struct bytes *out, uint64_t type, uint64_t misc,
	    const struct bytes *body)
{
  if (body->size + 8 > MAX_RECORD_SIZE)
    script_fail ("the record is too long");
  put_u32 (out, type);
  put_u16 (out, misc);
  put_u16 (out, body->size + 8);
  put_data (out, body->data, body->size);
}

static void
write_plain_record (uint64_t type, uint64_t misc, const struct bytes *body)
{
  static struct bytes record;
  record.size = 0;
  put_record (&record, type, misc, body);
  write_bytes (record.data, record.size);
}

/* Write the waiting records as pieces of one zstd stream that never ends,
   cut with no regard for where a record does.  */

static void
compress_waiting (void)
{
  for (size_t done = 0; done < waiting.size; done += chunk_size)
    {
      static unsigned char packed[ZSTD_COMPRESSBOUND (MAX_CHUNK)];
      size_t left = waiting.size - done;
      ZSTD_inBuffer in
	= { waiting.data + done, left < chunk_size ? left : chunk_size, 0 };
      ZSTD_outBuffer out = { packed, sizeof packed, 0 };
      if (ZSTD_compressStream2 (compressor, &out, &in, ZSTD_e_flush) != 0)
	script_fail ("cannot compress");

      struct bytes body = { 0 };
      if (compressed_type == RECORD_COMPRESSED2)
	put_u64 (&body, out.pos);
      put_data (&body, packed, out.pos);
      if (compressed_type == RECORD_COMPRESSED2)
	put_zeros (&body, -out.pos % 8);
      write_plain_record (compressed_type, 0, &body);
      free (body.data);
    }
  waiting.size = 0;
}

/* Append TEXT to OUT in the form that features use.  */

static void
put_sized_string (struct bytes *out, const char *text)
{
  put_u32 (out, (strlen (text) + 8) & ~(size_t) 7);
  put_string (out, text);
}

/* Fill in the features that follow from the format and the events.  */

static void
describe_recording (void)
{
  const struct event *spe = spe_event ();
  if (arch || spe)
    put_sized_string (&features[FEATURE_ARCH], arch ? arch : "aarch64");

  struct bytes *out = &features[FEATURE_EVENT_DESC];
  put_u32 (out, event_count);
  put_u32 (out, attr_size);
  for (size_t i = 0; i < event_count; i++)
    {
      put_attr (out, &events[i], attr_size);
      put_u32 (out, 1);
      put_sized_string (out, events[i].name);
      put_u64 (out, events[i].id);
    }

  if (spe)
    {
      out = &features[FEATURE_PMU_MAPPINGS];
      put_u32 (out, 1);
      put_u32 (out, spe->type);
      put_sized_string (out, spe->etm ? "cs_etm" : "arm_spe_0");
    }

  if (compressed_type)
    {
      /* Version, method, level, ratio and the size of a ring.  */
      static const uint32_t fields[] = { 0, 1, 1, 1, 1 << 20 };
      for (size_t i = 0; i < ARRAY_SIZE (fields); i++)
	put_u32 (&features[FEATURE_COMPRESSED], fields[i]);
    }
}

static void
write_feature_record (size_t number)
{
  struct bytes body = { 0 };
  put_u64 (&body, number);
  put_data (&body, features[number].data, features[number].size);
  put_zeros (&body, -body.size % 8);
  write_plain_record (RECORD_FEATURE, 0, &body);
  free (body.data);
}

static void
start_pipe (void)
{
  struct bytes out = { 0 };
  put_u64 (&out, MAGIC);
  put_u64 (&out, PIPE_HEADER_SIZE);
  write_bytes (out.data, out.size);

  for (size_t i = 0; i < event_count; i++)
    {
      out.size = 0;
      put_attr (&out, &events[i], attr_size);
      put_u64 (&out, events[i].id);
      write_plain_record (RECORD_ATTR, 0, &out);
    }
  free (out.data);

  for (size_t number = 0; number < FEATURE_COUNT; number++)
    if (features[number].size)
      write_feature_record (number);
}

/* Write the header of a file with DATA_SIZE bytes of records.  */

static void
write_file_header (uint64_t data_size)
{
  struct bytes out = { 0 };
  put_u64 (&out, MAGIC);
  put_u64 (&out, FILE_HEADER_SIZE);
  put_u64 (&out, attr_size + 16);
  put_u64 (&out, attrs_offset);
  put_u64 (&out, data_offset - attrs_offset);
  put_u64 (&out, data_offset);
  put_u64 (&out, data_size);
  put_zeros (&out, 16);
  for (size_t first = 0; first < FEATURE_COUNT; first += 64)
    {
      uint64_t present = 0;
      for (size_t bit = 0; bit < 64; bit++)
	if (features[first + bit].size)
	  present |= BIT (bit);
      put_u64 (&out, present);
    }
  write_and_free (&out);
}

static void
start_file (void)
{
  attrs_offset = FILE_HEADER_SIZE + 8 * event_count;
  data_offset = attrs_offset + (attr_size + 16) * event_count;
  write_file_header (0);

  struct bytes out = { 0 };
  for (size_t i = 0; i < event_count; i++)
    put_u64 (&out, events[i].id);
  for (size_t i = 0; i < event_count; i++)
    {
      put_attr (&out, &events[i], attr_size);
      put_u64 (&out, FILE_HEADER_SIZE + 8 * i);
      put_u64 (&out, 8);
    }
  write_and_free (&out);
}

/* Write what comes before the first record, if that is still to do.  */

static void
start (void)
{
  if (started)
    return;
  get_event (0);
  started = true;
  describe_recording ();
  if (compressed_type)
    compressor = ZSTD_createCCtx ();
  if (piped)
    start_pipe ();
  else
    start_file ();
}

static void
finish_file (void)
{
  uint64_t data_size = position - data_offset;
  uint64_t offset = position;
  for (size_t number = 0; number < FEATURE_COUNT; number++)
    if (features[number].size)
      offset += 16;

  struct bytes table = { 0 };
  for (size_t number = 0; number < FEATURE_COUNT; number++)
    if (features[number].size)
      {
	put_u64 (&table, offset);
	put_u64 (&table, features[number].size);
	offset += features[number].size;
      }
  write_and_free (&table);
  for (size_t number = 0; number < FEATURE_COUNT; number++)
    write_bytes (features[number].data, features[number].size);

  if (fseek (output, 0, SEEK_SET) != 0)
    error (EXIT_FAILURE, errno, "only \"format pipe\" can go to a pipe");
  write_file_header (data_size);
}

void
container_open (const char *path)
{
  output = strcmp (path, "-") == 0 ? stdout : fopen (path, "wb");
  if (!output)
    error (EXIT_FAILURE, errno, "%s", path);
}

void
container_close (void)
{
  start ();
  compress_waiting ();
  ZSTD_freeCCtx (compressor);
  if (!piped && !unfinished)
    finish_file ();
  if (fclose (output) != 0)
    error (EXIT_FAILURE, errno, "cannot write");
}

bool
container_started (void)
{
  return started;
}

void
write_record (uint64_t type, uint64_t misc, const struct bytes *body)
{
  start ();
  /* perf compresses what the kernel gave it, and none of its own.  */
  if (compressed_type && type < RECORD_ATTR)
    {
      put_record (&waiting, type, misc, body);
      if (waiting.size >= 8 * MAX_CHUNK)
	compress_waiting ();
    }
  else
    {
      compress_waiting ();
      write_plain_record (type, misc, body);
    }
}

void
write_payload (const void *data, size_t size)
{
  start ();
  compress_waiting ();
  write_bytes (data, size);
}

void
run_format (struct statement *s)
{
  if (started || features[FEATURE_BUILD_ID].size)
    script_fail ("format must come first");
  piped |= arg_flag (s, "pipe");
  unfinished |= arg_flag (s, "unfinished");
  big_endian |= arg_flag (s, "big_endian");
  if (arg_flag (s, "zstd"))
    compressed_type = RECORD_COMPRESSED;
  if (arg_flag (s, "zstd2"))
    compressed_type = RECORD_COMPRESSED2;
  attr_size = arg_number (s, "attr_size", attr_size);
  arch = arg_string (s, "arch", arch);
  chunk_size = arg_number (s, "chunk", chunk_size);
  if (chunk_size == 0 || chunk_size > MAX_CHUNK)
    script_fail ("chunk must be from 1 to %d", MAX_CHUNK);
}

void
run_feature (struct statement *s)
{
  uint64_t number = evaluate (arg_required_word (s));
  if (number >= FEATURE_COUNT)
    script_fail ("there is no such feature");

  const char *text = arg_string (s, "string", NULL);
  put_hex (&features[number], arg_string (s, "hex", ""));
  if (text)
    put_sized_string (&features[number], text);
  if (piped && started)
    write_feature_record (number);
}

void
run_build_id (struct statement *s)
{
  struct bytes *body = begin_record ();
  uint64_t misc = (arg_flag (s, "kernel") ? PERF_RECORD_MISC_KERNEL
					  : PERF_RECORD_MISC_USER);
  put_u32 (body, UINT32_MAX);
  put_hex (body, arg_required (s, "id"));
  size_t length = body->size - 4;
  if (length > 20)
    script_fail ("the build ID is too long");
  put_zeros (body, BUILD_ID_FIELD_SIZE - length);
  if (!arg_flag (s, "unsized"))
    {
      body->data[4 + 20] = (unsigned char) length;
      misc |= MISC_BUILD_ID_SIZE;
    }
  put_string (body, arg_required (s, "path"));
  put_zeros (body, 4);

  if (piped)
    write_record (RECORD_BUILD_ID, misc, body);
  else
    put_record (&features[FEATURE_BUILD_ID], 0, misc, body);
}

void
run_bytes (struct statement *s)
{
  struct bytes *bytes = begin_record ();
  put_hex (bytes, arg_required_word (s));
  write_payload (bytes->data, bytes->size);
}
