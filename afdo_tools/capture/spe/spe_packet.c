/* From bytes to SPE packets.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/spe/spe_packet.h"

#include "support/cursor.h"

/* The enum spe_packet_type that each one-byte header starts.  */

static const uint8_t packet_types[256] = {
  [0x00] = SPE_PACKET_PADDING,		[0x01] = SPE_PACKET_END,
  [0x71] = SPE_PACKET_TIMESTAMP,	[0x42] = SPE_PACKET_EVENTS,
  [0x52] = SPE_PACKET_EVENTS,		[0x62] = SPE_PACKET_EVENTS,
  [0x72] = SPE_PACKET_EVENTS,		[0x43] = SPE_PACKET_DATA_SOURCE,
  [0x53] = SPE_PACKET_DATA_SOURCE,	[0x63] = SPE_PACKET_DATA_SOURCE,
  [0x73] = SPE_PACKET_DATA_SOURCE,	[0x48 ... 0x4b] = SPE_PACKET_OPERATION,
  [0x64 ... 0x67] = SPE_PACKET_CONTEXT, [0x98 ... 0x9f] = SPE_PACKET_COUNTER,
  [0xb0 ... 0xb7] = SPE_PACKET_ADDRESS,
};

/* Fill in *PACKET from the two-byte HEADER at OFFSET in its stream, or leave
   it bad.  */

static void
decode_extended (const uint8_t *header, uint64_t offset,
		 struct spe_packet *packet)
{
  unsigned low_bits = header[0] & 0xf, alignment = 2u << low_bits;

  /* Only drafts of the architecture had this packet.  Stray bytes that look
     like one must not hide kilobytes of records, so past a limit the filling
     is left to be read as padding.  */
  if (header[1] == 0)
    {
      packet->type = SPE_PACKET_ALIGNMENT;
      packet->header_size = packet->size = 2;
      if (alignment <= SPE_MAX_PACKET_SIZE)
	packet->size = MAX (2, alignment - offset % alignment);
    }
  else if (low_bits < 4 && packet_types[header[1]] >= SPE_PACKET_COUNTER)
    *packet = (struct spe_packet){ packet_types[header[1]],
				   low_bits << 3 | (header[1] & 7),
				   .header_size = 2 };
}

bool
spe_packet_decode (const uint8_t *data, size_t size, uint64_t offset,
		   struct spe_packet *packet)
{
  bool extended = size > 0 && (data[0] & 0xf0) == 0x20;

  if (size <= extended)
    return false;
  *packet = (struct spe_packet){ packet_types[data[0]], .header_size = 1,
				 .size = 1 };
  packet->index = data[0] & (packet->type >= SPE_PACKET_COUNTER ? 7 : 3);
  if (extended)
    decode_extended (data, offset, packet);
  if (packet->type >= SPE_PACKET_TIMESTAMP)
    packet->size
      = packet->header_size + (1 << (data[packet->header_size - 1] >> 4 & 3));
  return packet->size <= size;
}
