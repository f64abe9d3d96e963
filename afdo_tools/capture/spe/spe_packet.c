/* From bytes to SPE packets.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/spe/spe_packet.h"

#include "support/cursor.h"

/* Return the kind of packet that the one-byte HEADER starts, and set *INDEX
   if that kind has one.  */

static enum spe_packet_type
classify (uint8_t header, unsigned *index)
{
  switch (header)
    {
    case 0x00:
      return SPE_PACKET_PADDING;
    case 0x01:
      return SPE_PACKET_END;
    case 0x71:
      return SPE_PACKET_TIMESTAMP;
    case 0x42:
    case 0x52:
    case 0x62:
    case 0x72:
      return SPE_PACKET_EVENTS;
    case 0x43:
    case 0x53:
    case 0x63:
    case 0x73:
      return SPE_PACKET_DATA_SOURCE;
    case 0x48 ... 0x4b:
      *index = header & 3;
      return SPE_PACKET_OPERATION;
    case 0x64 ... 0x67:
      *index = header & 3;
      return SPE_PACKET_CONTEXT;
    case 0x98 ... 0x9f:
      *index = header & 7;
      return SPE_PACKET_COUNTER;
    case 0xb0 ... 0xb7:
      *index = header & 7;
      return SPE_PACKET_ADDRESS;
    default:
      return SPE_PACKET_BAD;
    }
}

/* Fill in *PACKET from the two-byte HEADER at OFFSET in its stream, or leave
   it bad.  */

static void
classify_extended (const uint8_t *header, uint64_t offset,
		   struct spe_packet *packet)
{
  unsigned low_bits = header[0] & 0xf;

  if (header[1] == 0)
    {
      /* Only drafts of the architecture had this packet.  Stray bytes that
	 look like one must not hide kilobytes of records, so past a limit
	 the filling is left to be read as padding.  */
      unsigned alignment = 2u << low_bits;
      packet->type = SPE_PACKET_ALIGNMENT;
      packet->header_size = packet->size = 2;
      if (alignment <= SPE_MAX_PACKET_SIZE)
	packet->size = MAX (2, alignment - offset % alignment);
      return;
    }

  unsigned index = 0;
  enum spe_packet_type type = classify (header[1], &index);
  if (low_bits < 4
      && (type == SPE_PACKET_ADDRESS || type == SPE_PACKET_COUNTER))
    {
      packet->type = type;
      packet->index = low_bits << 3 | index;
      packet->header_size = 2;
    }
}

bool
spe_packet_decode (const uint8_t *data, size_t size, uint64_t offset,
		   struct spe_packet *packet)
{
  if (size == 0)
    return false;

  *packet = (struct spe_packet){ .header_size = 1, .size = 1 };
  if ((data[0] & 0xf0) != 0x20)
    packet->type = classify (data[0], &packet->index);
  else if (size < 2)
    return false;
  else
    classify_extended (data, offset, packet);
  if (packet->type < SPE_PACKET_TIMESTAMP)
    return packet->size <= size;

  const uint8_t *payload = data + packet->header_size;
  unsigned payload_size = 1u << (payload[-1] >> 4 & 3);
  packet->size = packet->header_size + payload_size;
  if (packet->size > size)
    return false;
  packet->payload = (payload_size == 8	 ? afdo_load_le64 (payload)
		     : payload_size == 4 ? afdo_load_le32 (payload)
		     : payload_size == 2 ? afdo_load_le16 (payload)
					 : *payload);
  return true;
}
