/* The SPE packets of a capture, one to a line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The lines are laid out as "perf report -D" has them.  But perf goes payload
   by payload, and loses its way where a packet is split between two.  Here
   each buffer is put back together first, and offsets are the stream's.  */

#include "commands/dump_capture.h"

#include "capture/aux_stream.h"
#include "capture/spe_packet.h"
#include "capture/trace_decoder.h"

#define BUFFER_SIZE 65536
#define BYTES_PER_LINE 16

/* The AUX data of a perf.data file, as it is being gathered.  */

struct gathering
{
  struct perf_file file;
  struct aux_streams aux;
  AFDO_VEC (struct stored_bytes) payloads;
  bool is_spe;
};

/* Print PACKET, whose bytes are at DATA and at OFFSET in their stream.  */

static void
print_packet (const struct spe_packet *packet, const uint8_t *data,
	      uint64_t offset)
{
  printf (".  %08" PRIx64 ": ", offset);
  for (size_t i = 0; i < BYTES_PER_LINE; i++)
    if (i < packet->size)
      printf (" %02x", data[i]);
    else
      fputs ("   ", stdout);
  putchar (' ');
  spe_packet_print (stdout, packet);
  putchar ('\n');
}

/* Print the packets in the SIZE bytes of DATA, which are at OFFSET in their
   stream.  Unless they are the LAST, stop where more bytes might matter.
   Return how many were printed.  */

static size_t
print_packets (const uint8_t *data, size_t size, uint64_t offset, bool last)
{
  size_t done = 0;

  while (size - done > (last ? 0 : SPE_MAX_PACKET_SIZE))
    {
      struct spe_packet packet;
      if (!spe_packet_decode (data + done, size - done, offset + done,
			      &packet))
	packet = (struct spe_packet){ .type = SPE_PACKET_BAD, .size = 1 };

      if (packet.type == SPE_PACKET_PADDING
	  || packet.type == SPE_PACKET_ALIGNMENT)
	while (packet.size < MIN (size - done, BYTES_PER_LINE)
	       && data[done + packet.size] == 0)
	  packet.size++;
      print_packet (&packet, data + done, offset + done);
      done += packet.size;
    }
  return done;
}

/* Print INPUT, which is nothing but packets.  */

static bool
print_bare_bytes (struct capture_input *input, struct afdo_diagnostics *diag)
{
  uint8_t buffer[BUFFER_SIZE];
  size_t size = input->head_size;

  memcpy (buffer, input->head, size);
  for (uint64_t offset = 0; size > 0 && !ferror (stdout);)
    {
      size_t added;
      if (!capture_input_read (input, offset + size, buffer + size,
			       sizeof buffer - size, &added, diag))
	return false;
      size += added;

      size_t done = print_packets (buffer, size, offset, size < sizeof buffer);
      offset += done;
      size -= done;
      memmove (buffer, buffer + done, size);
    }
  return true;
}

static bool
print_run (const struct aux_streams *aux, const struct aux_run *run)
{
  uint8_t buffer[BUFFER_SIZE];

  if (run->stream->cpu == PERF_UNKNOWN)
    printf (_ ("Thread %" PRId32), (int32_t) run->stream->tid);
  else
    printf (_ ("CPU %" PRIu32), run->stream->cpu);
  printf (_ (", %" PRIu64 " bytes:\n"), run->end - run->start);

  for (uint64_t offset = run->start; offset < run->end && !ferror (stdout);)
    {
      size_t size = MIN (run->end - offset, sizeof buffer);
      if (!aux_run_read (aux, run, offset, size, buffer))
	return false;
      offset
	+= print_packets (buffer, size, offset, offset + size == run->end);
    }
  return true;
}

/* Take what RECORD says of AUX data into GATHERING.  */

static bool
gather_record (struct gathering *gathering, struct perf_record *record)
{
  uint64_t tallies[N_TALLIES] = { 0 };
  struct perf_trailer trailer;

  if (record->type == RECORD_AUXTRACE_INFO)
    gathering->is_spe = afdo_cursor_u32 (&record->body) == TRACE_ARM_SPE;
  if (record->type != RECORD_AUX)
    return perf_file_absorb (&gathering->file, record);

  perf_trailer_parse (&gathering->file.events, &record->body, 3 * 8, &trailer);
  return aux_streams_add_span (&gathering->aux, record->body, &trailer, 0,
			       tallies);
}

/* Go through the file of GATHERING, with BLOCK to read into.  */

static bool
gather (struct gathering *gathering, struct perf_block *block)
{
  while (perf_file_read_block (&gathering->file, block))
    {
      struct perf_record record;

      if (block->records.size == 0)
	return true;
      if (block->has_payload)
	{
	  AFDO_VEC_PUSH (gathering->payloads, block->payload.bytes);
	  if (!aux_streams_add_payload (&gathering->aux, &block->payload, 0))
	    return false;
	}
      while (perf_next_record (&block->records, &record))
	if (!gather_record (gathering, &record))
	  return false;
    }
  return false;
}

/* Print the packets of INPUT, a perf.data file.  */

static bool
print_perf_file (struct capture_input *input, struct afdo_diagnostics *diag)
{
  struct gathering gathering
    = { .aux = { .name = input->name, .diag = diag } };
  struct aux_streams *aux = &gathering.aux;
  struct perf_block block = { 0 };
  bool done = (perf_file_open (&gathering.file, input, NULL, diag)
	       && gather (&gathering, &block));

  if (done && !gathering.is_spe)
    done
      = afdo_fail (diag,
		   _ ("%s: this capture has no SPE data, and so no packets; "
		      "leave out --packets to see what it holds"),
		   input->name);
  done = done && aux_streams_assemble (aux, gathering.payloads.length, true);
  AFDO_VEC_FOR_EACH (run, aux->runs)
    if (done && run->start < run->end)
      done = print_run (aux, run);

  AFDO_VEC_FOR_EACH (bytes, gathering.payloads)
    byte_store_release (&gathering.file.store, bytes);
  AFDO_VEC_FREE (gathering.payloads);
  aux_streams_free (aux);
  free (block.memory);
  perf_file_close (&gathering.file);
  return done;
}

bool
dump_capture_packets (const char *path, struct afdo_diagnostics *diag)
{
  struct capture_input input;
  bool done = capture_input_open (&input, path, diag);

  if (done && perf_file_recognize (&input))
    done = print_perf_file (&input, diag);
  else if (done)
    done = print_bare_bytes (&input, diag);
  capture_input_close (&input);
  return done;
}
