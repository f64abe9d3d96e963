/* From SPE packets to records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_DECODER_H
#define AFDO_SPE_DECODER_H

#include "capture/spe/spe_packet.h"

/* A record with more bytes is damaged.  The architecture allows 2,048.  */
#define SPE_MAX_RECORD_SIZE 4096

/* The decoder loads, and ignores, up to this many bytes past its input.  */
#define SPE_DECODER_SLACK 128

/* The low byte of a record's flags is that of its events.  The next is the
   payload of its operation packet.  */
#define SPE_RECORD_CONDITIONAL (SPE_BRANCH_CONDITIONAL << 8)
#define SPE_RECORD_BRANCH 0x10000
#define SPE_RECORD_HAS_TIMESTAMP 0x20000

/* What a profile needs to know of one sampled operation.  A field that the
   record lacks is 0.  */

struct spe_record
{
  /* Payloads, for spe_code_address.  Only a branch has the last two.  */
  uint64_t pc;
  uint64_t target;
  uint64_t previous_target;

  /* Its timestamp, in ticks.  */
  uint64_t time;

  uint32_t context;
  uint32_t flags;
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

/* What has been learnt of the layouts of records.  It makes decoding faster
   and never changes the result.  One thread uses it at a time.  */
struct spe_decoder;

extern struct spe_decoder *spe_decoder_new (void);
extern void spe_decoder_free (struct spe_decoder *decoder);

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
