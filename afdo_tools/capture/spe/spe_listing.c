/* The SPE packets of a capture, one to a line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The lines are laid out as "perf report -D" has them.  But perf goes payload
   by payload, and loses its way where a packet is split between two.  Here
   each buffer is put back together first, and offsets are the stream's.  */

#include "capture/spe/spe_listing.h"

#include "capture/spe/spe_packet.h"

#define BYTES_PER_LINE 16

/* Print PACKET, whose bytes are at DATA and at OFFSET in their stream.  */

static void
print_packet (FILE *stream, const struct spe_packet *packet,
	      const uint8_t *data, uint64_t offset)
{
  fprintf (stream, ".  %08" PRIx64 ": ", offset);
  for (size_t i = 0; i < BYTES_PER_LINE; i++)
    if (i < packet->size)
      fprintf (stream, " %02x", data[i]);
    else
      fputs ("   ", stream);
  putc (' ', stream);
  spe_packet_print (stream, packet);
  putc ('\n', stream);
}

size_t
spe_list_bytes (FILE *stream, const uint8_t *data, size_t size,
		uint64_t offset, bool last)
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
      print_packet (stream, &packet, data + done, offset + done);
      done += packet.size;
    }
  return done;
}

bool
spe_list_run (FILE *stream, const struct aux_streams *aux,
	      const struct aux_run *run)
{
  uint8_t buffer[SPE_LISTING_BUFFER_SIZE];

  if (run->stream->cpu == PERF_UNKNOWN)
    fprintf (stream, _ ("Thread %" PRId32), (int32_t) run->stream->tid);
  else
    fprintf (stream, _ ("CPU %" PRIu32), run->stream->cpu);
  fprintf (stream, _ (", %" PRIu64 " bytes:\n"), run->end - run->start);

  for (uint64_t offset = run->start; offset < run->end && !ferror (stream);)
    {
      size_t size = MIN (run->end - offset, sizeof buffer);
      if (!aux_run_read (aux, run, offset, size, buffer))
	return false;
      offset += spe_list_bytes (stream, buffer, size, offset,
				offset + size == run->end);
    }
  return true;
}
