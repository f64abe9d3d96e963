/* Writing the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/section_writer.h"

#include "profile/file_format.h"
#include "profile/graph_table.h"
#include "profile/section_reader.h"
#include "profile/sorted_array.h"
#include "profile/symbol_order.h"

#include <assert.h>

/* A histogram of counts has this many buckets for each power of two.  */
#define STEP_BITS 2
#define N_BUCKETS (64 << STEP_BITS)

struct bucket
{
  uint64_t length, sum;
};

/* The fields of a section that hold bytes, in the order of their keys.  Those
   after BODIES are left out if they are empty.  */

enum part
{
  STRINGS,
  INDEX,
  BODIES,
  UNITS,
  GRAPHS,
  FINGERPRINTS,
  N_PARTS
};

struct writer
{
  struct afdo_symbol_order order;

  /* The numbers of the section's record, and its other fields.  */
  struct afdo_section section;
  afdo_buffer parts[N_PARTS];

  /* The counts of positions.  */
  struct bucket histogram[N_BUCKETS];

  /* The place of the symbol at hand, and of the last that had a fingerprint.
   */
  uint32_t place, fingerprinted;

  /* Which functions have code of which units: each is a unit above a place. */
  AFDO_VEC (uint64_t) unit_pairs;
};

/* Add COUNT, which is that of a position, to the totals of WRITER.  */

static void
add_to_totals (struct writer *writer, uint64_t count)
{
  if (count == 0)
    return;

  unsigned zeros = __builtin_clzll (count);
  struct bucket *bucket
    = &writer->histogram[(63 - zeros) << STEP_BITS
			 | count << zeros << 1 >> (64 - STEP_BITS)];

  bucket->length++;
  afdo_count_add (&bucket->sum, count);
  writer->section.max_count = MAX (writer->section.max_count, count);
  afdo_count_add (&writer->section.total_count, count);
}

/* Return about how many positions make up 99% of the total of WRITER.  */

static uint64_t
working_set (const struct writer *writer)
{
  uint64_t total = writer->section.total_count;
  struct bucket hottest = { 0 };

  for (int i = N_BUCKETS; i-- > 0 && hottest.sum < total - total / 100;)
    {
      hottest.length += writer->histogram[i].length;
      afdo_count_add (&hottest.sum, writer->histogram[i].sum);
    }
  return hottest.length;
}

/* Leave room in BUFFER for a length, which most often takes one byte.  Return
   what end_bytes needs.  */

static size_t
begin_bytes (afdo_buffer *buffer)
{
  afdo_put_leb128 (buffer, 0);
  return buffer->length;
}

/* Fill in the length of the bytes from START to the end of BUFFER.  */

static void
end_bytes (afdo_buffer *buffer, size_t start)
{
  uint8_t prefix[AFDO_MAX_LEB128];
  size_t length = buffer->length - start;
  size_t extra = afdo_store_leb128 (prefix, length) - 1;

  if (extra != 0)
    {
      AFDO_VEC_RESERVE (*buffer, extra);
      memmove (buffer->items + start + extra, buffer->items + start, length);
      buffer->length += extra;
    }
  afdo_store_leb128 (buffer->items + start - 1, length);
}

/* Write KEY and NUMBER to BUFFER, unless that is the default of 0.  */

static inline void
put_number_field (afdo_buffer *buffer, unsigned key, uint64_t number)
{
  if (number == 0)
    return;
  afdo_put_leb128 (buffer, key);
  afdo_put_leb128 (buffer, number);
}

/* Write an entry of an array: POSITION, then CALLEE and COUNT unless they are
   null.  *LINE is the line of the entry before, and is updated.  */

static inline void
put_entry (struct writer *writer, struct afdo_position position,
	   const struct afdo_symbol *callee, const uint64_t *count,
	   int32_t *line)
{
  afdo_buffer *buffer = &writer->parts[BODIES];

  AFDO_VEC_RESERVE (*buffer, 4 * AFDO_MAX_LEB128);

  uint8_t *next = buffer->items + buffer->length;
  next
    += afdo_store_leb128 (next, (uint32_t) position.line - (uint32_t) *line);
  next += afdo_store_leb128 (next, position.discriminator);
  if (callee)
    next += afdo_store_leb128 (next, writer->order.places[callee->id]);
  if (count)
    next += afdo_store_leb128 (next, *count);
  buffer->length = next - buffer->items;
  *line = position.line;
}

static void put_instance (struct writer *, const struct afdo_instance *,
			  uint32_t);

/* Write the array FIELD of INSTANCE, unless it is empty.  UNIT is as for
   put_instance.  */

static inline void
put_array (struct writer *writer, const struct afdo_instance *instance,
	   const struct afdo_field *field, uint32_t unit)
{
  const struct afdo_counts *counts = field_address (instance, field);
  const struct afdo_targets *targets = field_address (instance, field);
  uint32_t length
    = (field->kind == FIELD_COUNTS    ? counts->length
       : field->kind == FIELD_TARGETS ? targets->length
				      : instance->callsites.length);
  afdo_buffer *buffer = &writer->parts[BODIES];
  int32_t line = 0;

  if (length == 0)
    return;
  afdo_put_leb128 (buffer, field->key);

  size_t start = begin_bytes (buffer);
  afdo_put_leb128 (buffer, length);
  if (field->kind == FIELD_COUNTS)
    AFDO_VEC_FOR_EACH (entry, *counts)
      {
	assert (entry == counts->items
		|| (afdo_position_key (entry[-1].position)
		    < afdo_position_key (entry->position)));
	put_entry (writer, entry->position, NULL, &entry->count, &line);
      }
  else if (field->kind == FIELD_TARGETS)
    AFDO_VEC_FOR_EACH (target, *targets)
      put_entry (writer, target->position, target->callee, &target->count,
		 &line);
  else
    AFDO_VEC_FOR_EACH (site, instance->callsites)
      {
	put_entry (writer, site->position, site->callee->symbol, NULL, &line);
	put_instance (writer, site->callee, unit);
      }
  end_bytes (buffer, start);
}

/* Write the tree INSTANCE, and note what the plugin must know of it without
   reading it.  UNIT is the last that was noted for its callers.  */

static void
put_instance (struct writer *writer, const struct afdo_instance *instance,
	      uint32_t unit)
{
  if (instance->unit != 0 && instance->unit != unit)
    {
      unit = instance->unit;
      AFDO_VEC_PUSH (writer->unit_pairs,
		     (uint64_t) unit << 32 | writer->place);
    }
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    add_to_totals (writer, entry->count);

  const struct afdo_field *field = afdo_instance_fields;
  for (; field->kind < FIELD_COUNTS; field++)
    put_number_field (&writer->parts[BODIES], field->key,
		      field_number (instance, field));
  for (; field->key; field++)
    put_array (writer, instance, field, unit);
  afdo_put_leb128 (&writer->parts[BODIES], FIELD_END);
}

/* Write FINGERPRINT, of the symbol at hand.  Most locations take one byte.  */

static void
put_fingerprint (struct writer *writer,
		 const struct afdo_fingerprint *fingerprint)
{
  afdo_buffer *buffer = &writer->parts[FINGERPRINTS];
  uint64_t skipped = writer->place - writer->fingerprinted;
  uint32_t last = 0;

  writer->fingerprinted = writer->place;
  afdo_put_leb128 (buffer,
		   skipped << AFDO_FINGERPRINT_FLAG_BITS | fingerprint->flags);
  afdo_put_u32 (buffer,
		(uint32_t) fingerprint->folder << 16 | fingerprint->file);
  afdo_put_leb128 (buffer, fingerprint->producers);

  size_t start = begin_bytes (buffer);
  AFDO_VEC_FOR_EACH (location, fingerprint->locations)
    {
      assert (*location >> 1 > last >> 1);

      uint32_t step
	= AFDO_LOCATION_LINE (*location) - AFDO_LOCATION_LINE (last);
      uint32_t column = (AFDO_LOCATION_COLUMN (*location)
			 - (step == 0 ? AFDO_LOCATION_COLUMN (last) : 0));

      afdo_put_leb128 (buffer, column << 3
				 | AFDO_LOCATION_IS_STATEMENT (*location) << 2
				 | MIN (step, LOCATION_LONG_STEP));
      if (step >= LOCATION_LONG_STEP)
	afdo_put_leb128 (buffer, step);
      last = *location;
    }
  end_bytes (buffer, start);
}

/* Order fingerprints by their files.  */

static int
compare_files (const void *left, const void *right)
{
  const struct afdo_fingerprint *a = left, *b = right;
  return AFDO_COMPARE (a->file, b->file);
}

/* Write the fingerprints of SYMBOL, as one for each file.  */

static void
put_fingerprints (struct writer *writer, const struct afdo_symbol *symbol)
{
  AFDO_VEC (struct afdo_fingerprint) sums = { 0 };

  AFDO_FOR_EACH_FINGERPRINT (each, symbol)
    if (each->locations.length > 0)
      {
	struct afdo_fingerprint key = { .file = each->file };
	afdo_fingerprint_add (SORTED_SLOT (sums, key, compare_files), each);
      }
  AFDO_VEC_FOR_EACH (sum, sums)
    {
      put_fingerprint (writer, sum);
      AFDO_VEC_FREE (sum->locations);
    }
  AFDO_VEC_FREE (sums);
}

/* Append TEXT to the strings of WRITER, and return its offset.  */

static uint32_t
add_string (struct writer *writer, const char *text)
{
  uint32_t offset = writer->parts[STRINGS].length;

  afdo_put_bytes (&writer->parts[STRINGS], text, strlen (text) + 1);
  return offset;
}

/* Fill the strings, the index, the bodies and the fingerprints of WRITER.  */

static void
put_symbols (struct writer *writer)
{
  const struct afdo_symbol_order *order = &writer->order;
  uint32_t *files = XNEWVEC (uint32_t, order->files.length);

  for (size_t i = 0; i < order->files.length; i++)
    files[i] = add_string (writer, order->files.items[i]);
  for (; writer->place < order->symbols.length; writer->place++)
    {
      const struct afdo_symbol *symbol = order->symbols.items[writer->place];

      if (symbol->function)
	put_instance (writer, symbol->function, 0);
      put_fingerprints (writer, symbol);
      afdo_put_u32 (&writer->parts[INDEX], add_string (writer, symbol->name));
      afdo_put_u32 (&writer->parts[INDEX],
		    files[afdo_symbol_order_file (order, symbol->file)]);
      afdo_put_u64 (&writer->parts[INDEX], writer->parts[BODIES].length);
    }
  free (files);
}

static int
compare_pairs (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const uint64_t *) left, *(const uint64_t *) right);
}

/* Fill in the fields of WRITER that are for the plugin, from SOURCE.  */

static void
put_plugin_fields (struct writer *writer, const struct afdo_profile *source)
{
  struct afdo_section *section = &writer->section;

  section->working_set = working_set (writer);
  AFDO_VEC_SORT (writer->unit_pairs, compare_pairs);
  AFDO_VEC_FOR_EACH (pair, writer->unit_pairs)
    if (pair == writer->unit_pairs.items || *pair != pair[-1])
      afdo_put_u64 (&writer->parts[UNITS], *pair);
  AFDO_VEC_FREE (writer->unit_pairs);

  if (source->graphs.length > 0)
    afdo_graph_table_encode (&writer->parts[GRAPHS], &source->graphs);
  AFDO_VEC_FOR_EACH (graph, source->graphs)
    if (!afdo_is_machine_graph (*graph))
      section->max_count
	= MAX (section->max_count, afdo_graph_max_count (*graph));
}

void
afdo_section_encode (afdo_buffer *buffer, const struct afdo_profile *source)
{
  struct writer writer = { .section.metadata = source->metadata };
  afdo_buffer *part = writer.parts;
  size_t start = buffer->length;

  afdo_symbol_order_init (&writer.order, source, true);
  put_symbols (&writer);
  afdo_symbol_order_free (&writer.order);
  put_plugin_fields (&writer, source);

  afdo_put_bytes (buffer, SECTION_MAGIC, SECTION_MAGIC_SIZE);
  put_number_field (buffer, SECTION_READER_VERSION, SECTION_VERSION);
  for (const struct afdo_field *field = afdo_section_fields; field->key;
       field++)
    if (!FIELD_HAS_BYTES (field->key))
      put_number_field (buffer, field->key,
			field_number (&writer.section, field));
    else
      {
	if (part->length > 0 || part <= &writer.parts[BODIES])
	  {
	    afdo_put_leb128 (buffer, field->key);
	    afdo_put_leb128 (buffer, part->length);
	    afdo_put_bytes (buffer, part->items, part->length);
	  }
	free (part++->items);
      }
  assert (part == writer.parts + N_PARTS);
  afdo_put_leb128 (buffer, FIELD_END);
  afdo_put_u64 (buffer, buffer->length - start + SECTION_TRAILER_SIZE);
  afdo_put_bytes (buffer, SECTION_MAGIC, SECTION_MAGIC_SIZE);
}
