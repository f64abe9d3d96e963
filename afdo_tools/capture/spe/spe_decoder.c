/* From SPE packets to records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The packets of a record may come in any order, with padding anywhere, so
   the only general way to read one is packet by packet.  Yet a core writes
   its records in a handful of layouts.  So reading a record the slow way
   yields its layout: the bytes that steered the parse, which are the headers
   and the padding, and the place of each field.  Any record that agrees in
   those bytes would parse alike, and a few masked comparisons prove that it
   does.  Fields are always fetched through a layout, be it remembered or
   fresh, so the two ways cannot come to differ.  */

#include "capture/spe/spe_decoder.h"

#include "support/cursor.h"

/* Layouts are compared in one or two blocks.  */
#define BLOCK_SIZE (SPE_DECODER_SLACK / 2)

typedef uint64_t word_pair __attribute__ ((vector_size (16), may_alias));

/* Step over SIZE bytes of INPUT.  */

static inline void
advance (struct spe_input *input, size_t size)
{
  input->data += size;
  input->size -= size;
  input->offset += size;
}

/* Set *PACKET to the one SKIP bytes into INPUT, if it is all there.  */

static bool
peek (const struct spe_input *input, size_t skip, struct spe_packet *packet)
{
  return spe_packet_decode (input->data + skip, input->size - skip,
			    input->offset + skip, packet);
}

static bool
closes_record (const struct spe_packet *packet)
{
  return packet->type == SPE_PACKET_END
	 || packet->type == SPE_PACKET_TIMESTAMP;
}

/* Whether the SIZE bytes of DATA start with a record that has LAYOUT.  */

static inline bool
matches (const struct spe_layout *layout, const uint8_t *data, size_t size)
{
  const word_pair *mask = (const word_pair *) layout->mask;
  const word_pair *pattern = (const word_pair *) layout->pattern;
  word_pair bytes, differing = { 0 };

#pragma GCC unroll 8
  for (size_t i = 0; i < SPE_DECODER_SLACK / sizeof bytes; i++)
    {
      if (i == BLOCK_SIZE / sizeof bytes && layout->size <= BLOCK_SIZE)
	break;
      memcpy (&bytes, data + i * sizeof bytes, sizeof bytes);
      differing |= (bytes & mask[i]) ^ pattern[i];
    }
  return (differing[0] | differing[1]) == 0 && layout->size <= size;
}

/* Return the layout of DECODER that the next record of INPUT has, or null.  */

static inline const struct spe_layout *
find_layout (const struct spe_decoder *decoder, const struct spe_input *input)
{
  const struct spe_layout *layout
    = decoder->by_selector[input->data[decoder->selector]];

  while (layout && !matches (layout, input->data, input->size))
    layout = layout->next;
  return layout;
}

/* Return FIELD of the record at DATA, which has LAYOUT.  */

static inline uint64_t
fetch (const struct spe_layout *layout, const uint8_t *data,
       enum spe_field field)
{
  return afdo_load_le64 (data + layout->place[field]) & layout->bits[field];
}

/* Return the field that PACKET holds, or N_SPE_FIELDS if it is of no use.  */

static enum spe_field
field_of (const struct spe_packet *packet)
{
  static const enum spe_field addresses[]
    = { FIELD_PC, FIELD_TARGET, N_SPE_FIELDS, N_SPE_FIELDS,
	FIELD_PREVIOUS_TARGET };

  switch (packet->type)
    {
    case SPE_PACKET_TIMESTAMP:
      return FIELD_TICKS;
    case SPE_PACKET_EVENTS:
      return FIELD_EVENTS;
    case SPE_PACKET_OPERATION:
      return FIELD_OPERATION;
    case SPE_PACKET_CONTEXT:
      return packet->index < 2 ? FIELD_CONTEXT : N_SPE_FIELDS;
    case SPE_PACKET_ADDRESS:
      return packet->index < ARRAY_SIZE (addresses) ? addresses[packet->index]
						    : N_SPE_FIELDS;
    default:
      return N_SPE_FIELDS;
    }
}

/* Add PACKET, which is the next of the record at DATA, to LAYOUT.  Return
   false if it shows the record to be damaged.  */

static bool
add_packet (struct spe_layout *layout, const uint8_t *data,
	    const struct spe_packet *packet)
{
  size_t payload = layout->size + packet->header_size;
  enum spe_field field = field_of (packet);

  for (size_t i = layout->size; i < MIN (payload, SPE_DECODER_SLACK); i++)
    {
      layout->pattern[i] = data[i];
      layout->mask[i] = 0xff;
    }
  layout->size += packet->size;
  layout->aligned |= packet->type == SPE_PACKET_ALIGNMENT;
  if (packet->type == SPE_PACKET_COUNTER
      && packet->index == SPE_COUNTER_TOTAL_LATENCY)
    layout->latency_place = payload;
  if (field == N_SPE_FIELDS)
    return packet->type != SPE_PACKET_BAD;

  /* A field comes twice where a cut record runs into the next.  But a core
     may give both context registers, and then the host's counts.  */
  if (layout->bits[field] != 0 && field != FIELD_CONTEXT)
    return false;
  if (layout->bits[field] == 0 || packet->index == 1)
    layout->place[field] = payload;
  layout->bits[field] = field >= FIELD_EVENTS ? UINT8_MAX : UINT64_MAX;
  if (field == FIELD_OPERATION && packet->index == SPE_CLASS_BRANCH)
    layout->flags = SPE_RECORD_BRANCH;
  if (field == FIELD_OPERATION && packet->index == SPE_CLASS_MEMORY)
    layout->flags = SPE_RECORD_MEMORY;
  if (field == FIELD_EVENTS)
    layout->has_more_events = packet->size - packet->header_size > 1;
  return true;
}

/* Give the two targets of LAYOUT, which is whole and not of a branch, the
   meanings that struct spe_record has for them.  */

static void
replace_targets (struct spe_layout *layout)
{
  bool memory = layout->flags & SPE_RECORD_MEMORY;

  layout->place[FIELD_TARGET] = layout->latency_place;
  layout->bits[FIELD_TARGET]
    = memory && layout->latency_place ? UINT16_MAX : 0;
  layout->place[FIELD_PREVIOUS_TARGET] = layout->place[FIELD_EVENTS];
  layout->bits[FIELD_PREVIOUS_TARGET]
    = memory && layout->has_more_events ? SPE_EVENT_LAST_LEVEL_MISS : 0;
}

/* Add LAYOUT, which is new, to those of DECODER.  */

static void
remember (struct spe_decoder *decoder, const struct spe_layout *layout)
{
  struct spe_layout *layouts = decoder->layouts;

  /* No two layouts agree through the closing header.  */
  decoder->n_layouts %= MAX_LAYOUTS;
  if (decoder->n_layouts == 0)
    decoder->selector = layout->size - (layout->bits[FIELD_TICKS] ? 9 : 1);
  layouts[decoder->n_layouts++] = *layout;
  for (size_t i = 0; i < decoder->selector; i++)
    if (layout->pattern[i] != layouts[0].pattern[i])
      decoder->selector = i;

  memset (decoder->by_selector, 0, sizeof decoder->by_selector);
  for (size_t i = decoder->n_layouts; i-- > 0;)
    {
      uint8_t byte = layouts[i].pattern[decoder->selector];
      layouts[i].next = decoder->by_selector[byte];
      decoder->by_selector[byte] = &layouts[i];
    }
}

/* Step over the rest of the record that INPUT is discarding, if any.  Return
   false if INPUT ends first.  */

static bool
discard (struct spe_input *input)
{
  for (struct spe_packet packet; input->discarding && peek (input, 0, &packet);
       advance (input, packet.size))
    input->discarding = !closes_record (&packet);
  return !input->discarding;
}

/* Step over the padding that starts INPUT, except for a short run before a
   record, which may well be part of every one.  Return what is left of it.  */

static size_t
skip_filling (struct spe_input *input)
{
  for (struct spe_packet packet;; advance (input, packet.size))
    {
      size_t size = 0;
      while (size < input->size && input->data[size] == 0)
	size++;

      bool whole = peek (input, size, &packet);
      bool aligns = whole && packet.type == SPE_PACKET_ALIGNMENT;
      if (whole && !aligns && size < BLOCK_SIZE)
	return size;
      advance (input, size);
      if (!aligns)
	return 0;
    }
}

/* Move INPUT to its next sound record, packet by packet, and set *LAYOUT to
   that record's.  Return false if INPUT ends first.  */

static bool __attribute__ ((noinline))
scan_record (struct spe_decoder *decoder, struct spe_input *input,
	     struct spe_layout *layout)
{
  while (discard (input))
    {
      size_t padding = skip_filling (input);
      struct spe_packet packet;
      bool sound, closed;

      memset (layout, 0, sizeof *layout);
      do
	{
	  if (!peek (input, layout->size, &packet))
	    {
	      advance (input, padding);
	      return false;
	    }
	  sound = add_packet (layout, input->data, &packet);
	  closed = closes_record (&packet);
	}
      while (sound && !closed && layout->size < padding + SPE_MAX_RECORD_SIZE);

      if (closed && layout->bits[FIELD_PC] != 0)
	{
	  if (!(layout->flags & SPE_RECORD_BRANCH))
	    replace_targets (layout);
	  if (layout->size <= SPE_DECODER_SLACK && !layout->aligned
	      && !find_layout (decoder, input))
	    remember (decoder, layout);
	  return true;
	}
      advance (input, layout->size);
      input->discarding = !closed;
      input->n_damaged++;
    }
  return false;
}

/* Take from INPUT up to CAPACITY records that have LAYOUT, as the first does,
   store them in RECORDS and return how many.  */

static size_t
decode_alike (const struct spe_layout *restrict layout,
	      struct spe_input *input, struct spe_record *restrict records,
	      size_t capacity)
{
  const uint8_t *data = input->data, *end = data + input->size;
  struct spe_record *record = records;

  do
    {
      record->pc = afdo_load_le64 (data + layout->place[FIELD_PC]);
      record->target = fetch (layout, data, FIELD_TARGET);
      record->previous_target = fetch (layout, data, FIELD_PREVIOUS_TARGET);
      record->time = fetch (layout, data, FIELD_TICKS);
      record->context = fetch (layout, data, FIELD_CONTEXT);
      record->flags = (layout->flags | fetch (layout, data, FIELD_EVENTS)
		       | fetch (layout, data, FIELD_OPERATION) << 8);
      data += layout->size;
    }
  while (++record < records + capacity && matches (layout, data, end - data));
  advance (input, data - input->data);
  return record - records;
}

size_t
spe_decode (struct spe_decoder *decoder, struct spe_input *input,
	    struct spe_record *records, size_t capacity)
{
  struct spe_layout fresh;
  size_t n = 0;

  while (n < capacity)
    {
      const struct spe_layout *layout
	= input->discarding ? NULL : find_layout (decoder, input);
      if (!layout && !scan_record (decoder, input, &fresh))
	break;
      n += decode_alike (layout ?: &fresh, input, records + n,
			 layout ? capacity - n : 1);
    }
  return n;
}

void
spe_input_finish (struct spe_input *input)
{
  input->n_damaged += input->size > 0 && !input->discarding;
  advance (input, input->size);
  input->discarding = false;
}

/* SPE has no mark to synchronize on.  But the true parse has a packet that
   starts within the first SPE_MAX_PACKET_SIZE bytes, so follow a parse from
   each of them.  They fall in step with each other within a record or two,
   and the one that is left is the true one.  */

size_t
spe_find_boundary (const uint8_t *data, size_t size, uint64_t offset)
{
  struct spe_input input = { data, size, offset, .discarding = true };
  struct spe_packet packet;

  /* Bit N stands for a parse whose next packet is N bytes on.  */
  for (uint64_t parses = UINT64_MAX; parses != 1; advance (&input, 1))
    {
      if (!peek (&input, 0, &packet))
	return 0;
      parses = parses >> 1 | (parses & 1) << (packet.size - 1);
    }
  return discard (&input) ? size - input.size : 0;
}
