/* SPE packets in words.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The words are perf's, so that the two dumps can be compared, and are not
   translated.  */

#include "capture/spe/spe_packet.h"

#define ADDRESS_BITS ((UINT64_C (1) << 56) - 1)

/* A word for the payloads that have VALUE under MASK.  A table of these ends
   in a null WORD.  */

struct spe_word
{
  uint32_t mask;
  uint32_t value;
  const char *word;
};

#define FLAG(bit, word)            \
  {                                \
    1u << (bit), 1u << (bit), word \
  }

static const struct spe_word event_words[] = {
  FLAG (0, "EXCEPTION-GEN"),
  FLAG (1, "RETIRED"),
  FLAG (2, "L1D-ACCESS"),
  FLAG (3, "L1D-REFILL"),
  FLAG (4, "TLB-ACCESS"),
  FLAG (5, "TLB-REFILL"),
  FLAG (6, "NOT-TAKEN"),
  FLAG (7, "MISPRED"),
  FLAG (8, "LLC-ACCESS"),
  FLAG (9, "LLC-REFILL"),
  FLAG (10, "REMOTE-ACCESS"),
  FLAG (11, "ALIGNMENT"),
  FLAG (16, "TXN"),
  FLAG (17, "SVE-PARTIAL-PRED"),
  FLAG (18, "SVE-EMPTY-PRED"),
  { 0, 0, NULL },
};

static const struct spe_word branch_words[] = {
  FLAG (0, "COND"),	    FLAG (1, "IND"),
  FLAG (2, "GCS"),	    { 0x18, 0x08, "CR-BL" },
  { 0x18, 0x10, "CR-RET" }, { 0x18, 0x18, "CR-NON-BL-RET" },
  { 0, 0, NULL },
};

static const struct spe_word memory_words[] = {
  { 0xe6, 0x06, "AT" },
  { 0xea, 0x0a, "EXCL" },
  { 0xf2, 0x12, "AR" },
  { 0xfe, 0x00, "GP-REG" },
  { 0xfe, 0x04, "SIMD-FP" },
  { 0xfe, 0x10, "UNSPEC-REG" },
  { 0xfe, 0x14, "MTE-TAG" },
  { 0xfe, 0x20, "MEMCPY" },
  { 0xff, 0x25, "MEMSET" },
  { 0xfe, 0x30, "NV-SYSREG" },
  { 0, 0, NULL },
};

static const struct spe_word vector_memory_words[]
  = { FLAG (2, "PRED"), FLAG (7, "SG"), { 0, 0, NULL } };

static const struct spe_word vector_other_words[]
  = { FLAG (1, "FP"), FLAG (2, "PRED"), { 0, 0, NULL } };

static void
print_words (FILE *stream, uint64_t payload, const struct spe_word *words)
{
  for (; words->word; words++)
    if ((payload & words->mask) == words->value)
      fprintf (stream, " %s", words->word);
}

/* Print the length of the SVE operation PAYLOAD, and its WORDS.  */

static void
print_vector (FILE *stream, uint64_t payload, const struct spe_word *words)
{
  fprintf (stream, " EVLEN %d", 32 << (payload >> 4 & 7));
  print_words (stream, payload, words);
}

/* Print PACKET, whose index has no known meaning, under NAME.  */

static void
print_unknown (FILE *stream, const char *name, const struct spe_packet *packet)
{
  fprintf (stream, "%s 0x%" PRIx64 " (%u)", name, packet->payload,
	   packet->index);
}

static void
print_operation (FILE *stream, const struct spe_packet *packet)
{
  uint64_t payload = packet->payload;

  switch (packet->index)
    {
    case SPE_CLASS_OTHER:
      if ((payload & 0x89) == 0x08)
	{
	  fputs ("SVE-OTHER", stream);
	  print_vector (stream, payload, vector_other_words);
	}
      else
	fputs (payload & 1 ? "OTHER COND-SELECT" : "OTHER INSN-OTHER", stream);
      break;
    case SPE_CLASS_MEMORY:
      fputs (payload & 1 ? "ST" : "LD", stream);
      print_words (stream, payload, memory_words);
      if ((payload & 0x0a) == 0x08)
	print_vector (stream, payload, vector_memory_words);
      break;
    case SPE_CLASS_BRANCH:
      fputs ("B", stream);
      print_words (stream, payload, branch_words);
      break;
    default:
      print_unknown (stream, "OP-TYPE", packet);
    }
}

static void
print_address (FILE *stream, const struct spe_packet *packet)
{
  static const char *const names[] = { "PC", "TGT", "VA", "PA", "PBT" };
  uint64_t address = packet->payload & ADDRESS_BITS;
  unsigned top = packet->payload >> 56;

  if (packet->index >= ARRAY_SIZE (names))
    print_unknown (stream, "ADDR", packet);
  else if (packet->index == SPE_ADDRESS_DATA_VIRTUAL)
    fprintf (stream, "VA 0x%" PRIx64, packet->payload);
  else if (packet->index == SPE_ADDRESS_DATA_PHYSICAL)
    fprintf (stream, "PA 0x%" PRIx64 " ns=%u ch=%u pat=%x", address, top >> 7,
	     top >> 6 & 1, top & 0xf);
  else
    fprintf (stream, "%s 0x%" PRIx64 " el%u ns=%u", names[packet->index],
	     address, top >> 5 & 3, top >> 7);
}

static void
print_counter (FILE *stream, const struct spe_packet *packet)
{
  static const char *const names[] = { "TOT", "ISSUE", "XLAT" };

  fprintf (stream, "LAT %" PRIu64, packet->payload);
  if (packet->index < ARRAY_SIZE (names))
    fprintf (stream, " %s", names[packet->index]);
}

void
spe_packet_print (FILE *stream, const struct spe_packet *packet)
{
  switch (packet->type)
    {
    case SPE_PACKET_BAD:
      fputs ("Bad packet!", stream);
      break;
    case SPE_PACKET_PADDING:
    case SPE_PACKET_ALIGNMENT:
      fputs ("PAD", stream);
      break;
    case SPE_PACKET_END:
      fputs ("END", stream);
      break;
    case SPE_PACKET_TIMESTAMP:
      fprintf (stream, "TS %" PRIu64, packet->payload);
      break;
    case SPE_PACKET_EVENTS:
      fputs ("EV", stream);
      print_words (stream, packet->payload, event_words);
      break;
    case SPE_PACKET_DATA_SOURCE:
      fprintf (stream, "DATA-SOURCE %" PRIu64, packet->payload);
      break;
    case SPE_PACKET_CONTEXT:
      fprintf (stream, "CONTEXT 0x%" PRIx64 " el%u", packet->payload,
	       packet->index + 1);
      break;
    case SPE_PACKET_OPERATION:
      print_operation (stream, packet);
      break;
    case SPE_PACKET_COUNTER:
      print_counter (stream, packet);
      break;
    case SPE_PACKET_ADDRESS:
      print_address (stream, packet);
      break;
    }
}
