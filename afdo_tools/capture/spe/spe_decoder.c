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

#include "capture/spe/tuning.h"
#include "support/cursor.h"

/* Layouts are compared in blocks, and the longer ones are not remembered.  */
#define BLOCK_SIZE 64
#define MAX_LAYOUT_SIZE SPE_DECODER_SLACK

typedef uint64_t word_pair __attribute__ ((vector_size (16), may_alias));

enum field
{
  FIELD_PC,
  FIELD_TARGET,
  FIELD_PREVIOUS_TARGET,
  FIELD_TICKS,
  FIELD_CONTEXT,
  FIELD_EVENTS,
  FIELD_OPERATION,
  N_FIELDS
};

struct layout
{
  /* A record has this layout if it equals PATTERN under MASK.  */
  uint8_t pattern[MAX_LAYOUT_SIZE] __attribute__ ((aligned (16)));
  uint8_t mask[MAX_LAYOUT_SIZE] __attribute__ ((aligned (16)));

  /* Where each field is, and which bits there are its: none if absent.  */
  uint32_t place[N_FIELDS];
  uint64_t bits[N_FIELDS];

  /* The flags of a record that follow from its headers.  */
  uint32_t flags;

  /* The record's bytes, with the padding before it.  */
  size_t size;

  /* Whether it holds only at its own offset in the stream.  */
  bool aligned;

  /* The next layout with the same byte at the decoder's SELECTOR.  */
  const struct layout *next;
};

struct spe_decoder
{
  struct layout layouts[MAX_LAYOUTS];
  size_t n_layouts;

  /* The first place where the layouts do not all agree, which is therefore a
     header in each, and the layouts by their byte there.  */
  size_t selector;
  const struct layout *by_selector[256];
};

/* What reading a record packet by packet came to.  */

enum scan_result
{
  SCAN_RECORD,
  SCAN_DAMAGED,
  SCAN_NEED_MORE
};

struct spe_decoder *
spe_decoder_new (void)
{
  return XCNEW (struct spe_decoder);
}

void
spe_decoder_free (struct spe_decoder *decoder)
{
  free (decoder);
}

static inline void
advance (struct spe_input *input, size_t size)
{
  input->data += size;
  input->size -= size;
  input->offset += size;
}

/* Return the bits in which the block at PLACE in DATA is not LAYOUT's.  */

static inline word_pair
difference (const struct layout *layout, const uint8_t *data, size_t place)
{
  word_pair bytes, differing = { 0 };

#pragma GCC unroll 4
  for (size_t i = place; i < place + BLOCK_SIZE; i += sizeof bytes)
    {
      memcpy (&bytes, data + i, sizeof bytes);
      differing |= (bytes & *(const word_pair *) &layout->mask[i])
		   ^ *(const word_pair *) &layout->pattern[i];
    }
  return differing;
}

/* Whether the SIZE bytes of DATA start with a record that has LAYOUT.  */

static inline bool
matches (const struct layout *layout, const uint8_t *data, size_t size)
{
  word_pair differing = difference (layout, data, 0);

  if (layout->size > BLOCK_SIZE)
    differing |= difference (layout, data, BLOCK_SIZE);
  return (differing[0] | differing[1]) == 0 && layout->size <= size;
}

/* Return the layout of DECODER that the SIZE bytes of DATA match, or null.  */

static inline const struct layout *
find_layout (const struct spe_decoder *decoder, const uint8_t *data,
	     size_t size)
{
  const struct layout *layout = decoder->by_selector[data[decoder->selector]];

  while (layout && !matches (layout, data, size))
    layout = layout->next;
  return layout;
}

static inline uint64_t
fetch (const struct layout *layout, const uint8_t *data, enum field field)
{
  return afdo_load_le64 (data + layout->place[field]) & layout->bits[field];
}

/* Fill in *RECORD from DATA, which has LAYOUT.  */

static inline void
extract (const struct layout *layout, const uint8_t *data,
	 struct spe_record *restrict record)
{
  record->pc = afdo_load_le64 (data + layout->place[FIELD_PC]);
  record->target = fetch (layout, data, FIELD_TARGET);
  record->previous_target = fetch (layout, data, FIELD_PREVIOUS_TARGET);
  record->time = fetch (layout, data, FIELD_TICKS);
  record->context = fetch (layout, data, FIELD_CONTEXT);
  record->flags = (layout->flags | fetch (layout, data, FIELD_EVENTS)
		   | fetch (layout, data, FIELD_OPERATION) << 8);
}

/* Return the field that PACKET holds, or N_FIELDS if it is of no use.  */

static enum field
field_of (const struct spe_packet *packet)
{
  switch (packet->type)
    {
    case SPE_PACKET_TIMESTAMP:
      return FIELD_TICKS;
    case SPE_PACKET_EVENTS:
      return FIELD_EVENTS;
    case SPE_PACKET_OPERATION:
      return FIELD_OPERATION;
    case SPE_PACKET_CONTEXT:
      return packet->index < 2 ? FIELD_CONTEXT : N_FIELDS;
    case SPE_PACKET_ADDRESS:
      return (packet->index == SPE_ADDRESS_PC	    ? FIELD_PC
	      : packet->index == SPE_ADDRESS_TARGET ? FIELD_TARGET
	      : packet->index == SPE_ADDRESS_PREVIOUS_TARGET
		? FIELD_PREVIOUS_TARGET
		: N_FIELDS);
    default:
      return N_FIELDS;
    }
}

/* Add PACKET, which is the next of the record at DATA, to LAYOUT.  Return
   false if it shows the record to be damaged.  */

static bool
add_packet (struct layout *layout, const uint8_t *data,
	    const struct spe_packet *packet)
{
  static const uint64_t field_bits[N_FIELDS] = {
    UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT32_MAX, 0xff, 0xff
  };
  size_t payload = layout->size + packet->header_size;

  for (size_t i = layout->size; i < MIN (payload, MAX_LAYOUT_SIZE); i++)
    {
      layout->pattern[i] = data[i];
      layout->mask[i] = 0xff;
    }
  layout->size += packet->size;
  layout->aligned |= packet->type == SPE_PACKET_ALIGNMENT;

  enum field field = field_of (packet);
  if (field == N_FIELDS)
    return packet->type != SPE_PACKET_BAD;

  /* A field comes twice where a cut record runs into the next.  But a core
     may give both context registers, and then the host's counts.  */
  if (layout->bits[field] != 0 && field != FIELD_CONTEXT)
    return false;
  if (layout->bits[field] == 0 || packet->index == 1)
    layout->place[field] = payload;
  layout->bits[field] = field_bits[field];

  if (field == FIELD_TICKS)
    layout->flags |= SPE_RECORD_HAS_TIMESTAMP;
  if (field == FIELD_OPERATION && packet->index == SPE_CLASS_BRANCH)
    layout->flags |= SPE_RECORD_BRANCH;
  return true;
}

static bool
closes_record (const struct spe_packet *packet)
{
  return packet->type == SPE_PACKET_END
	 || packet->type == SPE_PACKET_TIMESTAMP;
}

/* Find the *LAYOUT of the record at INPUT, which begins with PADDING bytes of
   zero.  If it is damaged, set its size to where that showed, short of any
   closing packet.  */

static enum scan_result
scan_record (const struct spe_input *input, size_t padding,
	     struct layout *layout)
{
  struct spe_packet packet;

  memset (layout, 0, sizeof *layout);
  do
    {
      size_t size = layout->size;
      if (size >= padding + SPE_MAX_RECORD_SIZE)
	return SCAN_DAMAGED;
      if (!spe_packet_decode (input->data + size, input->size - size,
			      input->offset + size, &packet))
	return SCAN_NEED_MORE;
      if (!add_packet (layout, input->data, &packet))
	return SCAN_DAMAGED;
    }
  while (!closes_record (&packet));

  if (layout->bits[FIELD_PC] == 0)
    {
      layout->size -= packet.size;
      return SCAN_DAMAGED;
    }
  if (!(layout->flags & SPE_RECORD_BRANCH))
    layout->bits[FIELD_TARGET] = layout->bits[FIELD_PREVIOUS_TARGET] = 0;
  return SCAN_RECORD;
}

/* Add LAYOUT, which is new, to those of DECODER.  */

static void
remember (struct spe_decoder *decoder, const struct layout *layout)
{
  struct layout *layouts = decoder->layouts;

  if (decoder->n_layouts == MAX_LAYOUTS)
    decoder->n_layouts = 0;
  /* No two layouts agree through the closing header.  */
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

/* Step over the packets of INPUT through the next that closes a record.
   Return false if INPUT ends first.  */

static bool
skip_to_close (struct spe_input *input)
{
  struct spe_packet packet;

  while (spe_packet_decode (input->data, input->size, input->offset, &packet))
    {
      advance (input, packet.size);
      if (closes_record (&packet))
	return true;
    }
  return false;
}

/* Step over the padding that starts INPUT, except for a short run before a
   record, which may well be part of every one.  Return what is left of it.  */

static size_t
skip_filling (struct spe_input *input)
{
  struct spe_packet packet;
  size_t size = 0;

  for (;;)
    {
      while (size < input->size && input->data[size] == 0)
	size++;
      bool whole = spe_packet_decode (input->data + size, input->size - size,
				      input->offset + size, &packet);
      bool alignment = whole && packet.type == SPE_PACKET_ALIGNMENT;
      if (whole && !alignment && size < BLOCK_SIZE)
	return size;

      advance (input, size + (alignment ? packet.size : 0));
      size = 0;
      if (!alignment)
	return 0;
    }
}

/* Take the next sound record from INPUT, packet by packet, and store it in
 *RECORD.  Return false if INPUT ends first.  */

static bool __attribute__ ((noinline))
decode_slowly (struct spe_decoder *decoder, struct spe_input *input,
	       struct spe_record *record)
{
  struct layout layout;

  for (;;)
    {
      if (input->discarding && !skip_to_close (input))
	return false;
      input->discarding = false;

      size_t padding = skip_filling (input);
      enum scan_result result = scan_record (input, padding, &layout);
      if (result == SCAN_RECORD)
	break;
      if (result == SCAN_NEED_MORE)
	{
	  advance (input, padding);
	  return false;
	}
      advance (input, layout.size);
      input->discarding = true;
      input->n_damaged++;
    }

  if (layout.size <= MAX_LAYOUT_SIZE && !layout.aligned
      && !find_layout (decoder, input->data, input->size))
    remember (decoder, &layout);
  extract (&layout, input->data, record);
  advance (input, layout.size);
  return true;
}

/* Take from INPUT up to CAPACITY records that have LAYOUT, as the first does,
   store them in RECORDS and return how many.  */

static size_t
decode_alike (const struct layout *restrict layout, struct spe_input *input,
	      struct spe_record *restrict records, size_t capacity)
{
  const uint8_t *data = input->data, *end = data + input->size;
  struct spe_record *record = records;

  do
    {
      extract (layout, data, record);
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
  size_t n = 0;

  while (n < capacity)
    {
      const struct layout *layout
	= input->discarding ? NULL
			    : find_layout (decoder, input->data, input->size);
      if (layout)
	n += decode_alike (layout, input, records + n, capacity - n);
      else if (decode_slowly (decoder, input, records + n))
	n++;
      else
	break;
    }
  return n;
}

void
spe_input_finish (struct spe_input *input)
{
  if (input->size > 0 && !input->discarding)
    input->n_damaged++;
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
  struct spe_input input = { .data = data, .size = size, .offset = offset };

  /* Bit N stands for a parse whose next packet is N bytes on.  */
  for (uint64_t parses = UINT64_MAX; parses != 1; advance (&input, 1))
    {
      struct spe_packet packet;
      if (!spe_packet_decode (input.data, input.size, input.offset, &packet))
	return 0;
      parses = parses >> 1 | (parses & 1) << (packet.size - 1);
    }
  return skip_to_close (&input) ? size - input.size : 0;
}
