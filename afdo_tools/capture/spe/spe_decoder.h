/* From SPE packets to records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_DECODER_H
#define AFDO_SPE_DECODER_H

#include "capture/spe/spe_packet.h"
#include "capture/spe/tuning.h"

/* A record with more bytes is damaged.  The architecture allows 2,048.  */
#define SPE_MAX_RECORD_SIZE 4096

/* The decoder loads, and ignores, up to this many bytes past its input.  It
   remembers no layout that is longer.  */
#define SPE_DECODER_SLACK 128

/* The low byte of a record's flags is that of its events.  The next is the
   payload of its operation packet.  */
#define SPE_RECORD_CONDITIONAL (SPE_BRANCH_CONDITIONAL << 8)
#define SPE_RECORD_STORE (SPE_MEMORY_STORE << 8)
#define SPE_RECORD_BRANCH 0x10000
#define SPE_RECORD_MEMORY 0x20000

/* What a profile needs to know of one sampled operation.  A field that the
   record lacks is 0.  */

struct spe_record
{
  /* Payloads, for spe_code_address.  Only a branch has the last two.  So that
     branches pay nothing for them, a load or store has its latency as TARGET,
     and any SPE_EVENT_LAST_LEVEL_MISS as PREVIOUS_TARGET.  */
  uint64_t pc, target, previous_target;

  /* Its timestamp, in ticks.  A counter that is not running gives 0 too.  */
  uint64_t time;

  uint32_t context, flags;
};

/* Bytes of a stream, and what decoding has made of those before them.  To
   start at the beginning of a record, set the first three fields and clear
   the others.  */

struct spe_input
{
  /* The SIZE bytes that are left, at OFFSET in the stream.  */
  const uint8_t *data;
  size_t size;
  uint64_t offset;

  /* Whether DATA is within a record that is being discarded.  */
  bool discarding;

  /* The records discarded so far.  */
  uint64_t n_damaged;
};

/* The payloads that are of use.  Of the last two, only the low byte is.  */

enum spe_field
{
  FIELD_PC,
  FIELD_TARGET,
  FIELD_PREVIOUS_TARGET,
  FIELD_TICKS,
  FIELD_CONTEXT,
  FIELD_EVENTS,
  FIELD_OPERATION,
  N_SPE_FIELDS
};

struct spe_layout
{
  /* A record has this layout if it equals PATTERN under MASK.  */
  uint8_t pattern[SPE_DECODER_SLACK] __attribute__ ((aligned (16)));
  uint8_t mask[SPE_DECODER_SLACK];

  /* Where each field is, and which bits there are its: none if absent.  */
  uint32_t place[N_SPE_FIELDS];
  uint64_t bits[N_SPE_FIELDS];

  /* Where the total latency is, or 0, and whether there are events beyond the
     first byte.  */
  uint32_t latency_place;
  bool has_more_events;

  /* The flags of a record that follow from its headers.  */
  uint32_t flags;

  /* The record's bytes, with the padding before it.  */
  size_t size;

  /* Whether it holds only at its own offset in the stream.  */
  bool aligned;

  /* The next layout with the same byte at the decoder's SELECTOR.  */
  const struct spe_layout *next;
};

/* What one thread has learnt of the layouts of records.  It makes decoding
   faster and never changes the result.  All zeros is nothing.  */

struct spe_decoder
{
  struct spe_layout layouts[MAX_LAYOUTS];
  size_t n_layouts;

  /* The first place where the layouts do not all agree, which is therefore a
     header in each, and the layouts by their byte there.  */
  size_t selector;
  const struct spe_layout *by_selector[256];
};

/* Take up to CAPACITY records from INPUT, store them in RECORDS and return
   how many.  Zero means that INPUT needs more bytes after those it has left,
   which are fewer than SPE_MAX_RECORD_SIZE + SPE_MAX_PACKET_SIZE.  */
extern size_t spe_decode (struct spe_decoder *decoder, struct spe_input *input,
			  struct spe_record *records, size_t capacity);

/* Note that nothing follows INPUT, so that what it has left is damaged.  */
extern void spe_input_finish (struct spe_input *input);

/* The SIZE bytes of DATA lie at OFFSET in a stream.  Return the length of a
   prefix after which a record starts, whatever came before DATA, or 0 if
   these bytes do not settle that.  */
extern size_t spe_find_boundary (const uint8_t *data, size_t size,
				 uint64_t offset);

#endif /* AFDO_SPE_DECODER_H */
