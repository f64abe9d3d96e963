/* The packets of Arm's Statistical Profiling Extension.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_PACKET_H
#define AFDO_SPE_PACKET_H

#include "support/system.h"

/* No packet is longer than this.  */
#define SPE_MAX_PACKET_SIZE 64

enum spe_packet_type
{
  /* One byte that starts no packet.  */
  SPE_PACKET_BAD,
  SPE_PACKET_PADDING,
  SPE_PACKET_ALIGNMENT,

  /* These two close a record.  From the second on, packets have a payload.  */
  SPE_PACKET_END,
  SPE_PACKET_TIMESTAMP,

  SPE_PACKET_EVENTS,
  SPE_PACKET_DATA_SOURCE,
  SPE_PACKET_CONTEXT,
  SPE_PACKET_OPERATION,

  /* These two may have an extended header.  */
  SPE_PACKET_COUNTER,
  SPE_PACKET_ADDRESS
};

/* The index of an address packet.  */

enum spe_address_index
{
  SPE_ADDRESS_PC,
  SPE_ADDRESS_TARGET,
  SPE_ADDRESS_DATA_VIRTUAL,
  SPE_ADDRESS_DATA_PHYSICAL,
  SPE_ADDRESS_PREVIOUS_TARGET
};

/* The index of an operation packet.  */

enum spe_operation_class
{
  SPE_CLASS_OTHER,
  SPE_CLASS_MEMORY,
  SPE_CLASS_BRANCH
};

/* A bit in the payload of a branch's operation packet.  */
#define SPE_BRANCH_CONDITIONAL 0x01

/* One in that of a load or store.  */
#define SPE_MEMORY_STORE 0x01

/* The index of the counter of all the cycles that an operation took.  */
#define SPE_COUNTER_TOTAL_LATENCY 0

/* Bits in the payload of an events packet.  */
#define SPE_EVENT_RETIRED 0x02
#define SPE_EVENT_L1_REFILL 0x08
#define SPE_EVENT_NOT_TAKEN 0x40
#define SPE_EVENT_MISPREDICTED 0x80
#define SPE_EVENT_LAST_LEVEL_MISS 0x200

struct spe_packet
{
  enum spe_packet_type type;

  /* Which address, counter, class of operation or context register.  */
  unsigned index;

  /* The bytes of its header, and of all of it.  */
  unsigned header_size, size;
};

/* Decode into *PACKET the packet that starts the SIZE bytes of DATA, which
   lie at OFFSET in their stream.  Return false if they end before it does.  */
extern bool spe_packet_decode (const uint8_t *data, size_t size,
			       uint64_t offset, struct spe_packet *packet);

/* Return the virtual address in PAYLOAD, that of a packet for code.  Its top
   byte holds the exception level and security state, and stands in for what
   would be copies of bit 55.  */

static inline uint64_t
spe_code_address (uint64_t payload)
{
  return (uint64_t) ((int64_t) (payload << 8) >> 8);
}

#endif /* AFDO_SPE_PACKET_H */
