/* Writing the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/section_writer.h"

#include "profile/file_format.h"
#include "profile/section.h"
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

struct writer
{
  struct afdo_symbol_order order;

  /* By place, a hash of each symbol.  */
  uint64_t *symbol_hashes;

  /* The numbers of the section's record, and what becomes its other fields.
   */
  struct afdo_section section;
  struct afdo_column_writer columns[AFDO_N_SYMBOL_COLUMNS];
  afdo_buffer keys;

  /* The counts of positions.  */
  struct bucket histogram[N_BUCKETS];

  /* For the symbol at hand: its place, the key of its schema so far, and its
     tally.  */
  uint32_t place;
  uint64_t key;
  struct tally_writer tally;

  /* The records that end that tally.  The number of its function's next
     instance, and of the last that has a record.  */
  afdo_buffer records;
  uint32_t next_instance, last_recorded;

  /* Which functions have code of which units: each is a unit above a place. */
  AFDO_VEC (uint64_t) unit_pairs;
};

/* Make the key at hand of WRITER depend on NUMBER.  It may not depend on the
   places of symbols, which change with what was sampled.  */

static inline void
add_to_key (struct writer *writer, uint64_t number)
{
  writer->key = (writer->key ^ number) * UINT64_C (0x9e3779b97f4a7c15) + 1;
  writer->key ^= writer->key >> 29;
}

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

/* Write an entry of an array to BUFFER: POSITION, then CALLEE and COUNT unless
   they are null.  *LINE is the line of the entry before, and is updated.  An
   entry without a count is part of a schema.  */

static inline void
put_entry (struct writer *writer, afdo_buffer *buffer,
	   struct afdo_position position, const struct afdo_symbol *callee,
	   const uint64_t *count, int32_t *line)
{
  uint32_t place = callee ? writer->order.places[callee->id] : 0;

  AFDO_VEC_RESERVE (*buffer, 4 * AFDO_MAX_LEB128);

  uint8_t *next = buffer->items + buffer->length;
  next
    += afdo_store_leb128 (next, (uint32_t) position.line - (uint32_t) *line);
  next += afdo_store_leb128 (next, position.discriminator);
  if (callee)
    next += afdo_store_leb128 (next, place);
  if (count)
    next += afdo_store_leb128 (next, *count);
  buffer->length = next - buffer->items;
  *line = position.line;

  if (!count)
    add_to_key (writer, afdo_position_key (position));
  if (!count && callee)
    add_to_key (writer, writer->symbol_hashes[place]);
}

static void put_instance (struct writer *, const struct afdo_instance *,
			  uint32_t);

/* Write the array FIELD of INSTANCE to BUFFER, unless it is empty.  UNIT is as
   for put_instance.  */

static inline void
put_array (struct writer *writer, afdo_buffer *buffer,
	   const struct afdo_instance *instance,
	   const struct afdo_field *field, uint32_t unit)
{
  const struct afdo_counts *counts = field_address (instance, field);
  const struct afdo_targets *targets = field_address (instance, field);
  uint32_t length
    = (field->kind == FIELD_COUNTS    ? counts->length
       : field->kind == FIELD_TARGETS ? targets->length
				      : instance->callsites.length);
  int32_t line = 0;

  if (length == 0)
    return;
  afdo_put_leb128 (buffer, field->key);
  if (field->is_schema)
    add_to_key (writer, (uint64_t) length << 8 | field->key);

  size_t start = begin_bytes (buffer);
  afdo_put_leb128 (buffer, length);
  if (field->kind == FIELD_COUNTS)
    AFDO_VEC_FOR_EACH (entry, *counts)
      {
	assert (entry == counts->items
		|| (afdo_position_key (entry[-1].position)
		    < afdo_position_key (entry->position)));
	put_entry (writer, buffer, entry->position, NULL,
		   field->is_schema ? NULL : &entry->count, &line);
	if (field->is_schema)
	  tally_put (&writer->tally, entry->count);
      }
  else if (field->kind == FIELD_TARGETS)
    AFDO_VEC_FOR_EACH (target, *targets)
      put_entry (writer, buffer, target->position, target->callee,
		 &target->count, &line);
  else
    AFDO_VEC_FOR_EACH (site, instance->callsites)
      {
	put_entry (writer, buffer, site->position, site->callee->symbol, NULL,
		   &line);
	put_instance (writer, site->callee, unit);
      }
  end_bytes (buffer, start);
}

/* Write a record with the fields of INSTANCE that are no part of its schema,
   if it has any.  */

static void
put_sampled_fields (struct writer *writer,
		    const struct afdo_instance *instance)
{
  afdo_buffer *buffer = &writer->records;
  uint32_t number = writer->next_instance++;
  size_t start = buffer->length;

  afdo_put_leb128 (buffer, number - writer->last_recorded);

  size_t fields = buffer->length;
  for (const struct afdo_field *field = afdo_instance_fields; field->key;
       field++)
    if (!field->is_schema && field->kind < FIELD_COUNTS)
      put_number_field (buffer, field->key, field_number (instance, field));
    else if (!field->is_schema)
      put_array (writer, buffer, instance, field, 0);

  if (buffer->length == fields)
    buffer->length = start;
  else
    {
      afdo_put_leb128 (buffer, FIELD_END);
      writer->last_recorded = number;
    }
}

/* Write the tree INSTANCE, and note what the plugin must know of it without
   reading it.  UNIT is the last that was noted for its callers.  */

static void
put_instance (struct writer *writer, const struct afdo_instance *instance,
	      uint32_t unit)
{
  afdo_buffer *schema = &writer->columns[AFDO_SCHEMAS].entry;

  if (instance->unit != 0 && instance->unit != unit)
    {
      unit = instance->unit;
      AFDO_VEC_PUSH (writer->unit_pairs,
		     (uint64_t) unit << 32 | writer->place);
    }
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    add_to_totals (writer, entry->count);
  put_sampled_fields (writer, instance);

  /* The head is the one number of a schema that is added, and has a slot.  */
  tally_put (&writer->tally, instance->head);
  for (const struct afdo_field *field = afdo_instance_fields; field->key;
       field++)
    if (field->is_schema && field->kind >= FIELD_COUNTS)
      put_array (writer, schema, instance, field, unit);
    else if (field->is_schema && field->kind != FIELD_ADDED)
      {
	put_number_field (schema, field->key, field_number (instance, field));
	add_to_key (writer, field_number (instance, field));
      }
  afdo_put_leb128 (schema, FIELD_END);
  add_to_key (writer, FIELD_END);
}

/* Write the schema and the tally of FUNCTION.  */

static void
put_function (struct writer *writer, const struct afdo_instance *function)
{
  afdo_buffer *tally = &writer->columns[AFDO_TALLIES].entry;

  writer->tally = (struct tally_writer){ .buffer = tally };
  writer->records.length = writer->next_instance = writer->last_recorded = 0;
  put_instance (writer, function, 0);
  if (writer->records.length > 0)
    afdo_put_leb128 (tally, 0);
  afdo_put_bytes (tally, writer->records.items, writer->records.length);
}

/* Write FINGERPRINT, of the symbol at hand.  Most locations take one byte.  */

static void
put_fingerprint (struct writer *writer,
		 const struct afdo_fingerprint *fingerprint)
{
  afdo_buffer *buffer = &writer->columns[AFDO_FINGERPRINTS].entry;
  uint32_t last = 0;

  afdo_put_leb128 (buffer, fingerprint->flags);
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

/* Return a hash of the string TEXT.  */

static uint64_t
hash_string (const char *text)
{
  return afdo_graph_key ((const uint8_t *) text, strlen (text));
}

/* Fill the keys and the columns of WRITER.  */

static void
put_symbols (struct writer *writer)
{
  const struct afdo_symbol_order *order = &writer->order;
  struct afdo_column_writer *columns = writer->columns;
  const afdo_buffer *fingerprints = &columns[AFDO_FINGERPRINTS].entry;

  writer->symbol_hashes = XNEWVEC (uint64_t, order->symbols.length);
  for (size_t i = 0; i < order->symbols.length; i++)
    {
      writer->key = hash_string (order->symbols.items[i]->name);
      add_to_key (writer, 0);
      add_to_key (writer, hash_string (order->symbols.items[i]->file));
      writer->symbol_hashes[i] = writer->key;
    }

  for (; writer->place < order->symbols.length; writer->place++)
    {
      const struct afdo_symbol *symbol = order->symbols.items[writer->place];

      writer->key = writer->symbol_hashes[writer->place];
      afdo_put_bytes (&columns[AFDO_NAMES].entry, symbol->name,
		      strlen (symbol->name) + 1);
      afdo_put_bytes (&columns[AFDO_FILES].entry, symbol->file,
		      strlen (symbol->file) + 1);
      if (symbol->function)
	put_function (writer, symbol->function);
      put_fingerprints (writer, symbol);
      add_to_key (writer,
		  afdo_graph_key (fingerprints->items, fingerprints->length));
      afdo_put_u64 (&writer->keys, writer->key);
      for (int i = 0; i < AFDO_N_SYMBOL_COLUMNS; i++)
	afdo_column_end_entry (&columns[i]);
    }
  AFDO_VEC_FREE (writer->records);
  free (writer->symbol_hashes);
}

static int
compare_pairs (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const uint64_t *) left, *(const uint64_t *) right);
}

/* Return a part of a section that has taken over the bytes of BUFFER.  */

static struct afdo_cursor
part_of (afdo_buffer buffer)
{
  return (struct afdo_cursor){ .data = buffer.items, .size = buffer.length };
}

/* Fill in the fields of WRITER that hold GRAPHS.  */

static void
put_graphs (struct writer *writer, const struct afdo_graphs *graphs)
{
  struct afdo_section *section = &writer->section;
  afdo_buffer index, schemas, tallies;

  afdo_graph_table_encode (&index, &schemas, &tallies, graphs);
  section->graph_index = part_of (index);
  section->graph_schemas = part_of (schemas);
  section->graph_tallies = part_of (tallies);
  AFDO_VEC_FOR_EACH (graph, *graphs)
    if (!afdo_is_machine_graph (*graph))
      section->max_count
	= MAX (section->max_count, afdo_graph_max_count (*graph));
}

/* Fill in what WRITER has found out for the plugin about the symbols.  */

static void
put_plugin_fields (struct writer *writer)
{
  afdo_buffer units = { 0 };

  writer->section.working_set = working_set (writer);
  AFDO_VEC_SORT (writer->unit_pairs, compare_pairs);
  AFDO_VEC_FOR_EACH (pair, writer->unit_pairs)
    if (pair == writer->unit_pairs.items || *pair != pair[-1])
      afdo_put_u64 (&units, *pair);
  AFDO_VEC_FREE (writer->unit_pairs);
  writer->section.units = part_of (units);
}

/* Append the section for SOURCE to BUFFER.  WRITER has only its graphs.  */

static void
put_section (struct writer *writer, afdo_buffer *buffer,
	     const struct afdo_profile *source)
{
  size_t start = buffer->length;

  writer->section.metadata = source->metadata;
  afdo_symbol_order_init (&writer->order, source, true);
  put_symbols (writer);
  afdo_symbol_order_free (&writer->order);
  writer->section.keys = part_of (writer->keys);
  for (int i = 0; i < AFDO_N_SYMBOL_COLUMNS; i++)
    writer->section.stored[i]
      = part_of (afdo_column_finish (&writer->columns[i]));
  put_plugin_fields (writer);

  afdo_put_bytes (buffer, SECTION_MAGIC, SECTION_MAGIC_SIZE);
  put_number_field (buffer, SECTION_READER_VERSION, SECTION_VERSION);
  for (const struct afdo_field *field = afdo_section_fields; field->key;
       field++)
    if (!FIELD_HAS_BYTES (field->key))
      put_number_field (buffer, field->key,
			field_number (&writer->section, field));
    else
      {
	const struct afdo_cursor *part
	  = field_address (&writer->section, field);

	put_number_field (buffer, field->key, part->size);
	afdo_put_bytes (buffer, part->data, part->size);
	free ((void *) part->data);
      }
  afdo_put_leb128 (buffer, FIELD_END);
  afdo_put_u64 (buffer, buffer->length - start + SECTION_TRAILER_SIZE);
  afdo_put_bytes (buffer, SECTION_MAGIC, SECTION_MAGIC_SIZE);
}

void
afdo_section_encode (afdo_buffer *buffer, const struct afdo_profile *source)
{
  struct writer writer = { 0 };

  put_graphs (&writer, &source->graphs);
  put_section (&writer, buffer, source);
}

afdo_buffer
afdo_section_finish (struct afdo_profile *source)
{
  struct writer writer = { 0 };
  afdo_buffer buffer = { 0 };

  put_graphs (&writer, &source->graphs);
  afdo_graphs_free (&source->graphs);
  put_section (&writer, &buffer, source);
  return buffer;
}
