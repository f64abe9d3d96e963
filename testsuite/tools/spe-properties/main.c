/* Check the SPE decoder on random streams.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Usage: spe-properties SEED.  Print each property with the number of cases
   in which it was checked and the number in which it failed.  */

#include "capture/spe/spe_decoder.h"
#include "support/vec.h"

#define N_STREAMS 40
#define RECORDS_PER_STREAM 40
#define MAX_SHAPES 100

/* The bytes of a stream, and the records that are known to be in it.  */

struct stream
{
  AFDO_VEC (uint8_t) bytes;
  AFDO_VEC (struct spe_record) records;
  uint64_t n_damaged;
};

struct property
{
  const char *name;
  unsigned long cases;
  unsigned long failures;
};

static struct property written = { .name = "written" };
static struct property split = { .name = "split" };
static struct property forgetful = { .name = "forgetful" };
static struct property boundary = { .name = "boundary" };

static uint64_t
next_random (uint64_t *state)
{
  *state += 0x9e3779b97f4a7c15;
  uint64_t mixed = (*state ^ *state >> 31) * 0xd6e8feb86659fd93;
  return mixed ^ mixed >> 32;
}

static void
note (struct property *property, bool holds)
{
  property->cases++;
  property->failures += !holds;
}

/* Append to STREAM a packet with HEADER and a payload drawn from VALUES, and
   return that.  Half of its bytes look like headers.  */

static uint64_t
put_packet (struct stream *stream, uint8_t header, uint64_t *values)
{
  static const uint8_t lures[] = { 0, 1, 0x71, 0xb0, 0xb1, 0x4a, 0x20, 0x24 };
  uint64_t payload = 0;

  AFDO_VEC_PUSH (stream->bytes, header);
  for (int i = 0; i < 1 << (header >> 4 & 3); i++)
    {
      uint64_t choice = next_random (values);
      uint8_t byte = choice & 0x100 ? choice : lures[choice % sizeof lures];
      AFDO_VEC_PUSH (stream->bytes, byte);
      payload |= (uint64_t) byte << 8 * i;
    }
  return payload;
}

/* Append padding or a packet of no use to a profile, chosen by SHAPE.  */

static void
put_extra (struct stream *stream, uint64_t *shape, uint64_t *values)
{
  static const uint8_t headers[]
    = { 0x43, 0x53, 0x63, 0x73, 0x99, 0x9a, 0xb2, 0xb3, 0xb7, 0x66 };
  uint64_t choice = next_random (shape);

  switch (next_random (shape) % 24)
    {
    case 0:
      /* An index of 8 or more that must not pass for a PC or a target.  */
      AFDO_VEC_PUSH (stream->bytes, 0x21 + choice % 3);
      put_packet (stream, 0xb0 + choice / 3 % 2, values);
      break;
    case 1:
      {
	size_t start = stream->bytes.length, alignment = 2 << choice % 6;
	AFDO_VEC_PUSH (stream->bytes, 0x20 + choice % 6);
	AFDO_VEC_PUSH (stream->bytes, 0);
	while (stream->bytes.length < (start | (alignment - 1)) + 1)
	  AFDO_VEC_PUSH (stream->bytes, 0xb0);
      }
      break;
    case 2 ... 5:
      for (uint64_t n = choice % (choice & 0xf00 ? 8 : 100); n > 0; n--)
	AFDO_VEC_PUSH (stream->bytes, 0);
      break;
    case 6 ... 11:
      put_packet (stream, headers[choice % sizeof headers], values);
      break;
    default:
      break;
    }
}

/* Append a record whose packets and their order follow from SHAPE.  */

static void
put_record (struct stream *stream, uint64_t shape, uint64_t *values)
{
  struct spe_record record = { 0 };
  uint64_t choice = next_random (&shape);
  unsigned operation = choice % 3;
  unsigned stride = choice & 0x10 ? 1 : 5;
  uint64_t events = 0, latency = 0;

  for (unsigned i = 0; i < 7; i++)
    {
      put_extra (stream, &shape, values);
      uint64_t form = next_random (&shape);
      unsigned field = (i * stride + (choice >> 8)) % 7;
      if (field == 0)
	record.pc = put_packet (stream, 0xb0, values);
      else if (field == 1 && form & 4)
	record.target = put_packet (stream, 0xb1, values);
      else if (field == 2 && form & 4)
	record.previous_target = put_packet (stream, 0xb4, values);
      else if (field == 3 && form & 4)
	record.context = put_packet (stream, 0x64 + form % 2, values);
      else if (field == 4)
	events = put_packet (stream, 0x42 + form % 4 * 16, values);
      else if (field == 5)
	record.flags |= put_packet (stream, 0x48 + operation, values) << 8;
      else if (field == 6 && form & 4)
	latency = put_packet (stream, 0x98, values);
    }

  record.flags |= events & 255;
  if (operation == SPE_CLASS_BRANCH)
    record.flags |= SPE_RECORD_BRANCH;
  else if (operation == SPE_CLASS_MEMORY)
    {
      record.flags |= SPE_RECORD_MEMORY;
      record.target = latency;
      record.previous_target = events & SPE_EVENT_LAST_LEVEL_MISS;
    }
  else
    record.target = record.previous_target = 0;
  if (choice & 0x60)
    record.time = put_packet (stream, 0x71, values);
  else
    AFDO_VEC_PUSH (stream->bytes, 0x01);
  AFDO_VEC_PUSH (stream->records, record);
}

/* Decode the bytes of STREAM from INPUT's offset up to LIMIT, and add the
   records to RESULT.  What lies past LIMIT is hidden.  With a null DECODER,
   use a new one for each record.  */

static void
decode_part (struct spe_decoder *decoder, const struct stream *stream,
	     struct spe_input *input, size_t limit, struct stream *result)
{
  input->size = limit - input->offset;
  uint8_t *copy = xcalloc (input->size + SPE_DECODER_SLACK, 1);
  input->data
    = memcpy (copy, stream->bytes.items + input->offset, input->size);

  size_t n;
  do
    {
      struct spe_decoder *fresh = decoder ? NULL : XCNEW (struct spe_decoder);
      AFDO_VEC_RESERVE (result->records, 7);
      n = spe_decode (decoder ? decoder : fresh, input,
		      result->records.items + result->records.length,
		      decoder ? 7 : 1);
      result->records.length += n;
      free (fresh);
    }
  while (n > 0);
  free (copy);
}

/* Decode STREAM in two parts that meet at CUT.  If RESTART, the second knows
   nothing of the first.  */

static struct stream
decode (struct spe_decoder *decoder, const struct stream *stream, size_t cut,
	bool restart)
{
  struct stream result = { 0 };
  struct spe_input input = { 0 };

  decode_part (decoder, stream, &input, cut, &result);
  if (restart)
    spe_input_finish (&input);
  decode_part (decoder, stream, &input, stream->bytes.length, &result);
  spe_input_finish (&input);
  result.n_damaged = input.n_damaged;
  return result;
}

/* Note for PROPERTY whether ACTUAL agrees with EXPECTED, and free it.  */

static void
compare (struct property *property, struct stream actual,
	 const struct stream *expected)
{
  note (property,
	(actual.n_damaged == expected->n_damaged
	 && actual.records.length == expected->records.length
	 && memcmp (actual.records.items, expected->records.items,
		    actual.records.length * sizeof *actual.records.items)
	      == 0));
  AFDO_VEC_FREE (actual.records);
}

/* Check that STREAM decodes the same in every way.  */

static void
check_stream (struct spe_decoder *decoder, const struct stream *stream)
{
  struct stream whole = decode (decoder, stream, 0, false);
  size_t size = stream->bytes.length, last_boundary = 0;

  compare (&forgetful, decode (NULL, stream, 0, false), &whole);
  for (size_t cut = 0; cut < size; cut++)
    {
      compare (&split, decode (decoder, stream, cut, false), &whole);
      size_t length
	= spe_find_boundary (stream->bytes.items + cut, size - cut, cut);
      if (length > 0 && cut + length != last_boundary)
	{
	  last_boundary = cut + length;
	  compare (&boundary, decode (decoder, stream, last_boundary, true),
		   &whole);
	}
    }
  AFDO_VEC_FREE (whole.records);
}

int
main (int argc, char **argv)
{
  uint64_t state = argc > 1 ? strtoull (argv[1], NULL, 0) : 0;
  struct spe_decoder *decoder = XCNEW (struct spe_decoder);

  for (int i = 0; i < N_STREAMS; i++)
    {
      struct stream stream = { 0 };
      uint64_t first_shape = next_random (&state);
      uint64_t n_shapes = i % 8 == 7 ? MAX_SHAPES : i % 8 + 1;
      for (int j = 0; j < RECORDS_PER_STREAM; j++)
	put_record (&stream, first_shape + next_random (&state) % n_shapes,
		    &state);
      compare (&written, decode (decoder, &stream, 0, false), &stream);

      /* Damage every other stream.  */
      for (int j = 0; j < i % 2 * 30; j++)
	{
	  size_t place = next_random (&state) % stream.bytes.length;
	  stream.bytes.items[place] = next_random (&state);
	}
      check_stream (decoder, &stream);
      AFDO_VEC_FREE (stream.bytes);
      AFDO_VEC_FREE (stream.records);
    }
  free (decoder);

  const struct property *all[] = { &written, &split, &forgetful, &boundary };
  for (size_t i = 0; i < ARRAY_SIZE (all); i++)
    printf ("%s %lu %lu\n", all[i]->name, all[i]->cases, all[i]->failures);
  return 0;
}
