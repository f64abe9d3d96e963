/* SPE records, and the AUX buffers that carry them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "mkperf.h"

#include <zstd.h>

#define AUXTRACE_KIND_ETM 3
#define AUXTRACE_KIND_SPE 4
#define CPU_BLOCK_MAGIC UINT64_C (0x1010101010101010)
#define MIDR_NEOVERSE_V1 0x411fd401

struct buffer
{
  /* The CPU or thread that it belongs to.  */
  uint64_t owner;
  /* Who last added to it.  */
  struct context writer;
  /* The bytes that no AUXTRACE has taken yet, and the place of the first of
     them in the stream.  */
  struct bytes waiting;
  uint64_t offset;
  /* Where in the stream the next span starts.  */
  uint64_t span_start;
};

static struct buffer *buffers;
static size_t buffer_count;
static bool info_done;
static bool conversion_done;

static const struct flag_name aux_flag_names[] = {
  { "truncated", 1 }, { "overwrite", 2 }, { "partial", 4 },
  { "collision", 8 }, { NULL, 0 },
};

/* The event that owns the buffers.  */

static const struct event *
aux_event (void)
{
  const struct event *event = spe_event ();
  return event ? event : get_event (0);
}

void
run_auxtrace_info (struct statement *s)
{
  info_done = true;
  if (arg_flag (s, "none"))
    return;

  uint64_t type = aux_event ()->type;
  const char *words = arg_string (s, "words", NULL);
  struct bytes *body = begin_record ();
  put_u32 (body, arg_number (s, "kind",
			     aux_event ()->etm ? AUXTRACE_KIND_ETM
					       : AUXTRACE_KIND_SPE));
  put_u32 (body, 0);
  if (words)
    put_words (body, words);
  else if (aux_event ()->etm)
    put_etm_info (body, type);
  else if (arg_number (s, "version", 1) == 1)
    {
      put_u64 (body, type);
      put_u64 (body, 0);
    }
  else
    {
      uint64_t cpus = arg_number (s, "cpus", 1);
      uint64_t interval = arg_number (s, "interval", 256);
      const uint64_t header[] = { 2, 4, type, cpus };
      for (size_t i = 0; i < ARRAY_SIZE (header); i++)
	put_u64 (body, header[i]);
      for (uint64_t cpu = 0; cpu < cpus; cpu++)
	{
	  const uint64_t block[]
	    = { CPU_BLOCK_MAGIC, cpu, 3, MIDR_NEOVERSE_V1, type, interval };
	  for (size_t i = 0; i < ARRAY_SIZE (block); i++)
	    put_u64 (body, block[i]);
	}
    }
  write_record (RECORD_AUXTRACE_INFO, 0, body);
  if (aux_event ()->etm)
    write_etm_ids (aux_event ());
}

void
run_time_conv (struct statement *s)
{
  conversion_done = true;
  if (arg_flag (s, "none"))
    return;

  struct bytes *body = begin_record ();
  put_u64 (body, arg_number (s, "shift", 0));
  put_u64 (body, arg_number (s, "mult", 1));
  put_u64 (body, arg_number (s, "zero", 0));
  if (!arg_flag (s, "short"))
    {
      uint64_t mask = arg_number (s, "mask", 0);
      put_u64 (body, arg_number (s, "cycles", 0));
      put_u64 (body, mask);
      put_little (body, 1, 1);
      put_little (body, mask != 0, 7);
    }
  write_record (RECORD_TIME_CONV, 0, body);
}

void
start_spe (void)
{
  struct statement defaults = { 0 };
  if (!conversion_done)
    run_time_conv (&defaults);
  if (!info_done)
    run_auxtrace_info (&defaults);
}

/* The buffer that S means.  */

static struct buffer *
current_buffer (struct statement *s)
{
  start_spe ();
  update_context (s);
  uint64_t owner = aux_event ()->per_thread ? context.tid : context.cpu;
  size_t i = 0;
  while (i < buffer_count && buffers[i].owner != owner)
    i++;
  if (i == buffer_count)
    {
      buffers = XRESIZEVEC (struct buffer, buffers, ++buffer_count);
      buffers[i] = (struct buffer){ .owner = owner };
    }
  buffers[i].writer = context;
  return &buffers[i];
}

struct bytes *
aux_bytes (struct statement *s)
{
  return &current_buffer (s)->waiting;
}

/* Where in the stream the next byte of BUFFER goes.  */

static uint64_t
buffer_head (const struct buffer *buffer)
{
  return buffer->offset + buffer->waiting.size;
}

static void
put_packet (struct bytes *out, unsigned int header, uint64_t payload)
{
  put_little (out, header, 1);
  put_little (out, payload, 1u << (header >> 4 & 3));
}

/* Append a packet of INDEX for the code at ADDRESS.  The kernel's addresses
   are at exception level KERNEL_LEVEL.  */

static void
put_code_address (struct bytes *out, unsigned int index, uint64_t address,
		  uint64_t kernel_level)
{
  uint64_t level = (address & BIT (55)) ? kernel_level : 0;
  put_packet (out, 0xb0 + index,
	      BIT (63) | level << 61 | (address & (BIT (56) - 1)));
}

/* Append the operation packet that S asks for, and return whether it is a
   branch's.  */

static bool
put_operation (struct bytes *out, struct statement *s)
{
  bool stores = arg_flag (s, "store");
  if (stores || arg_flag (s, "load"))
    {
      put_packet (out, 0x49, stores);
      put_packet (out, 0xb2, 0xffffd0000000);
      put_packet (out, 0x9a, 1);
      put_packet (out, 0x43, 0);
      return false;
    }
  if (arg_flag (s, "other"))
    {
      put_packet (out, 0x48, 0);
      return false;
    }

  unsigned int kind = 0;
  if (!arg_flag (s, "unconditional")
      && (arg_flag (s, "cond") || arg_flag (s, "not_taken")))
    kind |= 1;
  if (arg_flag (s, "indirect"))
    kind |= 2;
  if (arg_flag (s, "call"))
    kind |= 1 << 3;
  if (arg_flag (s, "return"))
    kind |= 2 << 3 | 2;
  put_packet (out, 0x4a, kind);
  return true;
}

static void
put_events (struct bytes *out, struct statement *s)
{
  uint64_t bits = arg_number (s, "events", 0);
  if (!arg_flag (s, "unretired"))
    bits |= BIT (1);
  if (arg_flag (s, "not_taken"))
    bits |= BIT (6);
  if (arg_flag (s, "mispredicted"))
    bits |= BIT (7);

  uint64_t size = arg_number (s, "event_bytes", 2);
  if (size != 1 && size != 2 && size != 4 && size != 8)
    script_fail ("event_bytes must be 1, 2, 4 or 8");
  put_packet (out, 0x42 | (unsigned int) __builtin_ctzll (size) << 4, bits);
}

/* Append all of the record that S describes but its closing packet.  */

static void
put_fields (struct bytes *out, struct statement *s)
{
  uint64_t pc = evaluate (arg_required (s, "pc"));
  uint64_t level = arg_number (s, "el", 2);
  bool pc_last = arg_flag (s, "pc_last");

  if (!pc_last)
    put_code_address (out, 0, pc, level);
  if (arg_string (s, "context", NULL))
    put_packet (out, level == 2 ? 0x65 : 0x64, arg_number (s, "context", 0));
  bool branch = put_operation (out, s);
  put_events (out, s);
  put_packet (out, 0x99, 2);
  put_packet (out, 0x98, arg_number (s, "latency", 3));
  if (branch && (arg_string (s, "target", NULL) || arg_flag (s, "not_taken")))
    put_code_address (out, 1, arg_number (s, "target", pc + 4), level);
  if (arg_string (s, "previous", NULL))
    put_code_address (out, 4, arg_number (s, "previous", 0), level);
  put_hex (out, arg_string (s, "extra", ""));
  if (pc_last)
    put_code_address (out, 0, pc, level);
}

void
run_spe (struct statement *s)
{
  struct bytes *out = &current_buffer (s)->waiting;
  struct bytes *fields = begin_record ();
  put_fields (fields, s);

  bool timed = !arg_flag (s, "no_time") && (aux_event ()->config[0] & 1);
  size_t length = fields->size + (timed ? 9 : 1);
  uint64_t size = arg_number (s, "size", length);
  uint64_t cut = arg_number (s, "cut", 0);
  if (size < length || cut > size)
    script_fail ("the record has %zu bytes", length);
  put_zeros (fields, size - length);

  uint64_t ticks = arg_number (s, "ticks", context.time);
  for (uint64_t left = arg_number (s, "count", 1); left > 0; left--)
    {
      put_data (out, fields->data, fields->size);
      if (timed)
	put_packet (out, 0x71, ticks++);
      else
	put_little (out, 0x01, 1);
      out->size -= cut;
      context.time++;
    }
}

static void
put_file (struct bytes *out, const char *path)
{
  FILE *stream = fopen (path, "rb");
  if (!stream)
    script_fail ("%s: %s", path, strerror (errno));
  char block[BUFSIZ];
  size_t size;
  while ((size = fread (block, 1, sizeof block, stream)) > 0)
    put_data (out, block, size);
  fclose (stream);
}

void
run_spe_bytes (struct statement *s)
{
  struct buffer *buffer = current_buffer (s);
  bool outside = arg_flag (s, "outside");
  const char *path = arg_string (s, "file", NULL);

  for (const char *hex; (hex = arg_word (s));)
    put_hex (&buffer->waiting, hex);
  if (path)
    put_file (&buffer->waiting, path);
  put_zeros (&buffer->waiting, arg_number (s, "zeros", 0));
  if (outside)
    buffer->span_start = buffer_head (buffer);
}

/* End the open span of BUFFER, as S says.  */

static void
write_aux (struct buffer *buffer, struct statement *s)
{
  uint64_t flags
    = evaluate_flags (arg_string (s, "flags", ""), aux_flag_names);
  uint64_t head = buffer_head (buffer);
  struct bytes *body = begin_record ();
  put_u64 (body, arg_number (s, "offset",
			     (flags & PERF_AUX_FLAG_OVERWRITE)
			       ? head
			       : buffer->span_start));
  put_u64 (body, arg_number (s, "size", head - buffer->span_start));
  put_u64 (body, flags | aux_event ()->aux_flags);
  end_kernel_record (aux_event (), PERF_RECORD_AUX, 0);
  buffer->span_start = head;
}

/* Compress PAYLOAD by itself, as simpleperf does.  */

static void
compress_payload (struct bytes *payload)
{
  struct bytes packed = { 0 };

  put_zeros (&packed, ZSTD_compressBound (payload->size));
  packed.size = ZSTD_compress (packed.data, packed.size, payload->data,
			       payload->size, 1);
  free (payload->data);
  *payload = packed;
}

/* Write the first SIZE waiting bytes of BUFFER, as S says.  */

static void
write_payload_record (const struct buffer *buffer, struct statement *s,
		      size_t size)
{
  bool per_thread = aux_event ()->per_thread;
  struct bytes *body = begin_record (), payload = { 0 };

  put_data (&payload, buffer->waiting.data, size);
  put_zeros (&payload, -size % 8);
  if (arg_flag (s, "compressed"))
    compress_payload (&payload);
  put_u64 (body, payload.size);
  put_u64 (body, arg_number (s, "offset", buffer->offset));
  put_u64 (body, 0);
  put_u32 (body, per_thread ? (uint64_t) (buffer - buffers) : buffer->owner);
  put_u32 (body,
	   arg_number (s, "owner", per_thread ? buffer->owner : UINT32_MAX));
  put_u32 (body, per_thread ? UINT32_MAX : buffer->owner);
  put_u32 (body, 0);
  write_record (RECORD_AUXTRACE, 0, body);
  write_payload (payload.data, payload.size);
  free (payload.data);
}

/* Take waiting bytes out of BUFFER, as S says.  */

static void
write_auxtrace (struct buffer *buffer, struct statement *s)
{
  struct bytes *waiting = &buffer->waiting;
  uint64_t size = arg_number (s, "size", waiting->size);
  uint64_t keep = arg_number (s, "keep", 0);
  if (size > waiting->size || keep > size)
    script_fail ("only %zu bytes are waiting", waiting->size);
  if (!arg_flag (s, "drop"))
    write_payload_record (buffer, s, size);

  size -= keep;
  waiting->size -= size;
  buffer->offset += size;
  if (waiting->size)
    memmove (waiting->data, waiting->data + size, waiting->size);
}

void
run_aux (struct statement *s)
{
  write_aux (current_buffer (s), s);
}

void
run_auxtrace (struct statement *s)
{
  write_auxtrace (current_buffer (s), s);
}

void
flush_buffers (void)
{
  struct statement defaults = { 0 };
  struct context saved = context;

  for (size_t i = 0; i < buffer_count; i++)
    {
      struct buffer *buffer = &buffers[i];
      context = buffer->writer;
      context.time = saved.time++;
      if (buffer->span_start < buffer_head (buffer))
	write_aux (buffer, &defaults);
      if (buffer->waiting.size)
	write_auxtrace (buffer, &defaults);
    }
  context = saved;
}
