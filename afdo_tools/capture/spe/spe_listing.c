/* The SPE packets of a capture, one to a line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The lines are those of "perf report -D", so that the two can be compared,
   and are not translated.  But perf goes payload by payload, and loses its way
   where a packet is split between two.  Here each buffer is put back together
   first, and offsets are the stream's.  */

#include "capture/spe/spe_listing.h"

#include "capture/perf/aux_reader.h"
#include "capture/spe/spe_packet.h"

#define BYTES_PER_LINE 16

/* The words for the bits of an events packet.  */

static const char *const event_words[] = { "EXCEPTION-GEN",
					   "RETIRED",
					   "L1D-ACCESS",
					   "L1D-REFILL",
					   "TLB-ACCESS",
					   "TLB-REFILL",
					   "NOT-TAKEN",
					   "MISPRED",
					   "LLC-ACCESS",
					   "LLC-REFILL",
					   "REMOTE-ACCESS",
					   "ALIGNMENT",
					   NULL,
					   NULL,
					   NULL,
					   NULL,
					   "TXN",
					   "SVE-PARTIAL-PRED",
					   "SVE-EMPTY-PRED" };

/* The words for an operation of CLASS whose payload has VALUE under MASK.  A
   null one stands for the length of an SVE vector.  */

static const struct
{
  enum spe_operation_class class;
  uint8_t mask, value;
  const char *word;
} operation_words[] = {
  { SPE_CLASS_OTHER, 0x01, 0x01, "OTHER COND-SELECT" },
  { SPE_CLASS_OTHER, 0x09, 0x00, "OTHER INSN-OTHER" },
  { SPE_CLASS_OTHER, 0x89, 0x88, "OTHER INSN-OTHER" },
  { SPE_CLASS_OTHER, 0x89, 0x08, "SVE-OTHER" },
  { SPE_CLASS_OTHER, 0x89, 0x08, NULL },
  { SPE_CLASS_OTHER, 0x8b, 0x0a, "FP" },
  { SPE_CLASS_OTHER, 0x8d, 0x0c, "PRED" },
  { SPE_CLASS_MEMORY, 0x01, 0x00, "LD" },
  { SPE_CLASS_MEMORY, 0x01, 0x01, "ST" },
  { SPE_CLASS_MEMORY, 0xe6, 0x06, "AT" },
  { SPE_CLASS_MEMORY, 0xea, 0x0a, "EXCL" },
  { SPE_CLASS_MEMORY, 0xf2, 0x12, "AR" },
  { SPE_CLASS_MEMORY, 0xfe, 0x00, "GP-REG" },
  { SPE_CLASS_MEMORY, 0xfe, 0x04, "SIMD-FP" },
  { SPE_CLASS_MEMORY, 0xfe, 0x10, "UNSPEC-REG" },
  { SPE_CLASS_MEMORY, 0xfe, 0x14, "MTE-TAG" },
  { SPE_CLASS_MEMORY, 0xfe, 0x20, "MEMCPY" },
  { SPE_CLASS_MEMORY, 0xff, 0x25, "MEMSET" },
  { SPE_CLASS_MEMORY, 0xfe, 0x30, "NV-SYSREG" },
  { SPE_CLASS_MEMORY, 0x0a, 0x08, NULL },
  { SPE_CLASS_MEMORY, 0x0e, 0x0c, "PRED" },
  { SPE_CLASS_MEMORY, 0x8a, 0x88, "SG" },
  { SPE_CLASS_BRANCH, 0x00, 0x00, "B" },
  { SPE_CLASS_BRANCH, 0x01, 0x01, "COND" },
  { SPE_CLASS_BRANCH, 0x02, 0x02, "IND" },
  { SPE_CLASS_BRANCH, 0x04, 0x04, "GCS" },
  { SPE_CLASS_BRANCH, 0x18, 0x08, "CR-BL" },
  { SPE_CLASS_BRANCH, 0x18, 0x10, "CR-RET" },
  { SPE_CLASS_BRANCH, 0x18, 0x18, "CR-NON-BL-RET" },
};

/* Describe on STREAM the operation of CLASS that has PAYLOAD.  */

static void
print_operation (FILE *stream, unsigned class, unsigned payload)
{
  if (class > SPE_CLASS_BRANCH)
    fprintf (stream, " OP-TYPE 0x%x (%u)", payload, class);
  for (size_t i = 0; i < ARRAY_SIZE (operation_words); i++)
    if (operation_words[i].class != class
	|| (payload & operation_words[i].mask) != operation_words[i].value)
      continue;
    else if (operation_words[i].word)
      fprintf (stream, " %s", operation_words[i].word);
    else
      fprintf (stream, " EVLEN %d", 32 << (payload >> 4 & 7));
}

/* Describe on STREAM the address of INDEX that has PAYLOAD.  */

static void
print_address (FILE *stream, unsigned index, uint64_t payload)
{
  static const char *const names[] = { "PC", "TGT", "VA", "PA", "PBT" };
  uint64_t address = payload << 8 >> 8;
  unsigned top = payload >> 56;

  if (index >= ARRAY_SIZE (names))
    fprintf (stream, " ADDR 0x%" PRIx64 " (%u)", payload, index);
  else if (index == SPE_ADDRESS_DATA_VIRTUAL)
    fprintf (stream, " VA 0x%" PRIx64, payload);
  else if (index == SPE_ADDRESS_DATA_PHYSICAL)
    fprintf (stream, " PA 0x%" PRIx64 " ns=%u ch=%u pat=%x", address, top >> 7,
	     top >> 6 & 1, top & 0xf);
  else
    fprintf (stream, " %s 0x%" PRIx64 " el%u ns=%u", names[index], address,
	     top >> 5 & 3, top >> 7);
}

/* Describe on STREAM the PACKET at DATA.  */

static void
print_packet (FILE *stream, const struct spe_packet *packet,
	      const uint8_t *data)
{
  static const char *const latencies[] = { " TOT", " ISSUE", " XLAT", "" };
  uint64_t payload = 0;

  for (size_t i = packet->size; i > packet->header_size; i--)
    payload = payload << 8 | data[i - 1];
  if (packet->type == SPE_PACKET_ADDRESS)
    print_address (stream, packet->index, payload);
  else if (packet->type == SPE_PACKET_OPERATION)
    print_operation (stream, packet->index, payload);
  else if (packet->type == SPE_PACKET_COUNTER)
    fprintf (stream, " LAT %" PRIu64 "%s", payload,
	     latencies[MIN (packet->index, 3)]);
  else if (packet->type == SPE_PACKET_CONTEXT)
    fprintf (stream, " CONTEXT 0x%" PRIx64 " el%u", payload,
	     packet->index + 1);
  else if (packet->type == SPE_PACKET_DATA_SOURCE)
    fprintf (stream, " DATA-SOURCE %" PRIu64, payload);
  else if (packet->type == SPE_PACKET_TIMESTAMP)
    fprintf (stream, " TS %" PRIu64, payload);
  else if (packet->type == SPE_PACKET_EVENTS)
    {
      fputs (" EV", stream);
      for (size_t i = 0; i < ARRAY_SIZE (event_words); i++)
	if (event_words[i] && payload >> i & 1)
	  fprintf (stream, " %s", event_words[i]);
    }
  else if (packet->type == SPE_PACKET_BAD)
    fputs (" Bad packet!", stream);
  else
    fputs (packet->type == SPE_PACKET_END ? " END" : " PAD", stream);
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

      int n_shown = MIN (packet.size, BYTES_PER_LINE);
      aux_list_bytes (stream, data + done, n_shown, offset + done);
      fprintf (stream, "%*s", 3 * (BYTES_PER_LINE - n_shown), "");
      print_packet (stream, &packet, data + done);
      putc ('\n', stream);
      done += packet.size;
    }
  return done;
}
