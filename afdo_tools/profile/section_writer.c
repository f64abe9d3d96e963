/* Writing the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/section_writer.h"

#include "profile/file_format.h"
#include "profile/graph_table.h"
#include "profile/symbol_order.h"

#include <assert.h>

struct writer
{
  afdo_buffer *buffer;
  struct afdo_symbol_order order;

  /* What the GCC plugin needs to know of the functions that it skips: the
     largest count, their sum, and which functions have code of which units.  A
     pair is a unit above the place of a symbol.  */
  uint64_t max_count, total_count;
  AFDO_VEC (uint64_t) unit_pairs;
};

/* Write the field KEY with VALUE, unless that is the default of 0.  */

static void
put_number_field (afdo_buffer *buffer, unsigned key, uint64_t value)
{
  if (value == 0)
    return;
  afdo_put_leb128 (buffer, key);
  afdo_put_leb128 (buffer, value);
}

/* Begin the field KEY, which holds bytes.  Return what end_field needs.  */

static size_t
begin_field (afdo_buffer *buffer, unsigned key)
{
  afdo_put_leb128 (buffer, key);

  /* Most lengths fit in one byte.  */
  afdo_put_leb128 (buffer, 0);
  return buffer->length;
}

/* Fill in the length of the field whose bytes begin at START.  */

static void
end_field (afdo_buffer *buffer, size_t start)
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

/* Write POSITION relative to *LINE, the line before, and update that.  */

static void
put_position (afdo_buffer *buffer, struct afdo_position position,
	      int32_t *line)
{
  afdo_put_leb128 (buffer, (uint32_t) position.line - (uint32_t) *line);
  afdo_put_leb128 (buffer, position.discriminator);
  *line = position.line;
}

static void
put_counts (struct writer *writer, enum instance_field key,
	    const struct afdo_counts *counts)
{
  if (counts->length == 0)
    return;

  size_t start = begin_field (writer->buffer, key);
  int32_t line = 0;
  afdo_put_leb128 (writer->buffer, counts->length);
  AFDO_VEC_FOR_EACH (entry, *counts)
    {
      assert (entry == counts->items
	      || (afdo_position_key (entry[-1].position)
		  < afdo_position_key (entry->position)));
      put_position (writer->buffer, entry->position, &line);
      afdo_put_leb128 (writer->buffer, entry->count);
    }
  end_field (writer->buffer, start);
}

static void
put_targets (struct writer *writer, enum instance_field key,
	     const struct afdo_targets *targets)
{
  if (targets->length == 0)
    return;

  size_t start = begin_field (writer->buffer, key);
  int32_t line = 0;
  afdo_put_leb128 (writer->buffer, targets->length);
  AFDO_VEC_FOR_EACH (target, *targets)
    {
      put_position (writer->buffer, target->position, &line);
      afdo_put_leb128 (writer->buffer,
		       writer->order.places[target->callee->id]);
      afdo_put_leb128 (writer->buffer, target->count);
    }
  end_field (writer->buffer, start);
}

static void put_instance (struct writer *, const struct afdo_instance *);

static void
put_callsites (struct writer *writer, const struct afdo_callsites *sites)
{
  if (sites->length == 0)
    return;

  size_t start = begin_field (writer->buffer, INSTANCE_CALLSITES);
  int32_t line = 0;
  afdo_put_leb128 (writer->buffer, sites->length);
  AFDO_VEC_FOR_EACH (site, *sites)
    {
      put_position (writer->buffer, site->position, &line);
      afdo_put_leb128 (writer->buffer,
		       writer->order.places[site->callee->symbol->id]);
      put_instance (writer, site->callee);
    }
  end_field (writer->buffer, start);
}

static void
put_instance (struct writer *writer, const struct afdo_instance *instance)
{
  put_number_field (writer->buffer, INSTANCE_HEAD, instance->head);
  put_number_field (writer->buffer, INSTANCE_FIRST_SEEN, instance->first_seen);
  put_number_field (writer->buffer, INSTANCE_SIZE, instance->size);
  put_number_field (writer->buffer, INSTANCE_FLAGS, instance->flags);
  put_number_field (writer->buffer, INSTANCE_UNIT, instance->unit);
  put_number_field (writer->buffer, INSTANCE_CONTEXT, instance->context);
  put_number_field (writer->buffer, INSTANCE_GAIN, instance->gain);
  put_number_field (writer->buffer, INSTANCE_SYMBOL_SIZE,
		    instance->symbol_size);
  put_number_field (writer->buffer, INSTANCE_NAMING, instance->naming);
  put_counts (writer, INSTANCE_COUNTS, &instance->counts);
  put_counts (writer, INSTANCE_LINES, &instance->lines);
  put_counts (writer, INSTANCE_UNRELIABLE_COUNTS,
	      &instance->unreliable_counts);
  put_targets (writer, INSTANCE_TARGETS, &instance->targets);
  put_targets (writer, INSTANCE_CALLS, &instance->calls);
  put_counts (writer, INSTANCE_COLUMN_DELTAS, &instance->column_deltas);
  put_callsites (writer, &instance->callsites);
  afdo_put_leb128 (writer->buffer, FIELD_END);
}

static void
put_metadata (afdo_buffer *buffer, const struct afdo_metadata *metadata)
{
  put_number_field (buffer, SECTION_PRODUCERS, metadata->producers);
  put_number_field (buffer, SECTION_CONSUMER, metadata->consumer);
  put_number_field (buffer, SECTION_EVIDENCE, metadata->evidence);
  put_number_field (buffer, SECTION_FOREIGN_VERSIONS,
		    metadata->foreign_versions);
  put_number_field (buffer, SECTION_SAMPLES, metadata->samples);
  put_number_field (buffer, SECTION_WEIGHT, metadata->weight);
  put_number_field (buffer, SECTION_GAPS, metadata->gaps);
  put_number_field (buffer, SECTION_COUNT_UNITS, metadata->units);
  put_number_field (buffer, SECTION_EVENT, metadata->event);
}

/* Append TEXT to STRINGS, and return its offset.  */

static uint32_t
add_string (afdo_buffer *strings, const char *text)
{
  uint32_t offset = strings->length;

  afdo_put_bytes (strings, text, strlen (text) + 1);
  return offset;
}

/* Write PART to BUFFER as the field KEY, and release it.  */

static void
move_to_field (afdo_buffer *buffer, enum section_field key, afdo_buffer *part)
{
  afdo_put_leb128 (buffer, key);
  afdo_put_leb128 (buffer, part->length);
  afdo_put_bytes (buffer, part->items, part->length);
  AFDO_VEC_FREE (*part);
}

/* Take note in WRITER of the tree INSTANCE, which is part of the function at
   PLACE.  Its parent has been noted under KNOWN_UNIT.  */

static void
survey_instance (struct writer *writer, const struct afdo_instance *instance,
		 uint32_t place, uint32_t known_unit)
{
  if (instance->unit != 0 && instance->unit != known_unit)
    {
      known_unit = instance->unit;
      AFDO_VEC_PUSH (writer->unit_pairs, (uint64_t) known_unit << 32 | place);
    }
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      writer->max_count = MAX (writer->max_count, entry->count);
      afdo_count_add (&writer->total_count, entry->count);
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    survey_instance (writer, site->callee, place, known_unit);
}

static int
compare_pairs (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const uint64_t *) left, *(const uint64_t *) right);
}

/* Write the pairs of WRITER and the GRAPHS to BUFFER, where there are any.  */

static void
put_plugin_fields (afdo_buffer *buffer, struct writer *writer,
		   const struct afdo_graphs *graphs)
{
  afdo_buffer part = { 0 };

  AFDO_VEC_SORT (writer->unit_pairs, compare_pairs);
  AFDO_VEC_FOR_EACH (pair, writer->unit_pairs)
    if (pair == writer->unit_pairs.items || *pair != pair[-1])
      afdo_put_u64 (&part, *pair);
  AFDO_VEC_FREE (writer->unit_pairs);
  if (part.length > 0)
    move_to_field (buffer, SECTION_UNITS, &part);

  if (graphs->length > 0)
    {
      afdo_graph_table_encode (&part, graphs);
      move_to_field (buffer, SECTION_GRAPHS, &part);
    }
}

/* Append the locations of FINGERPRINT to BUFFER.  Most take one byte.  */

static void
put_locations (afdo_buffer *buffer, const struct afdo_fingerprint *fingerprint)
{
  uint32_t last = 0;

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
}

/* Append the fingerprints of SYMBOL to BUFFER, as one for each file.  It is at
   PLACE, and *LAST_PLACE is that of the fingerprint before.  */

static void
put_fingerprints (afdo_buffer *buffer, const struct afdo_symbol *symbol,
		  uint32_t place, uint32_t *last_place)
{
  for (uint32_t lowest = 0;;)
    {
      const struct afdo_fingerprint *each;
      uint32_t file = UINT32_MAX;

      for (each = symbol->fingerprints; each; each = each->next)
	if (each->file >= lowest && each->locations.length > 0)
	  file = MIN (file, each->file);
      if (file == UINT32_MAX)
	return;

      struct afdo_fingerprint sum = { 0 };
      for (each = symbol->fingerprints; each; each = each->next)
	if (each->file == file && each->locations.length > 0)
	  afdo_fingerprint_add (&sum, each);

      uint16_t hashes[] = { htole16 (file), htole16 (sum.folder) };
      afdo_put_leb128 (buffer, (uint64_t) (place - *last_place)
				   << AFDO_FINGERPRINT_FLAG_BITS
				 | sum.flags);
      afdo_put_bytes (buffer, hashes, sizeof hashes);
      afdo_put_leb128 (buffer, sum.producers);
      afdo_put_leb128 (buffer, 0);

      size_t start = buffer->length;
      put_locations (buffer, &sum);
      end_field (buffer, start);
      AFDO_VEC_FREE (sum.locations);
      *last_place = place;
      lowest = file + 1;
    }
}

/* Write the strings, the index and the bodies of SOURCE to BUFFER.  */

static void
put_symbols (afdo_buffer *buffer, const struct afdo_profile *source)
{
  afdo_buffer strings = { 0 }, index = { 0 }, bodies = { 0 };
  afdo_buffer fingerprints = { 0 };
  uint32_t last_place = 0;
  struct writer writer = { .buffer = &bodies };
  const struct afdo_symbol_order *order = &writer.order;

  afdo_symbol_order_init (&writer.order, source, true);
  uint32_t *files = XNEWVEC (uint32_t, order->files.length);
  uint32_t no_file = add_string (&strings, "");
  for (size_t i = 0; i < order->files.length; i++)
    files[i] = add_string (&strings, order->files.items[i]);

  for (size_t i = 0; i < order->symbols.length; i++)
    {
      const struct afdo_symbol *symbol = order->symbols.items[i];
      if (symbol->function)
	{
	  put_instance (&writer, symbol->function);
	  survey_instance (&writer, symbol->function, i, 0);
	}
      put_fingerprints (&fingerprints, symbol, i, &last_place);
      afdo_put_u32 (&index, add_string (&strings, symbol->name));
      afdo_put_u32 (&index,
		    *symbol->file
		      ? files[afdo_symbol_order_file (order, symbol->file)]
		      : no_file);
      afdo_put_u64 (&index, bodies.length);
    }
  free (files);
  afdo_symbol_order_free (&writer.order);

  AFDO_VEC_FOR_EACH (graph, source->graphs)
    writer.max_count = MAX (writer.max_count, afdo_graph_max_count (*graph));
  put_number_field (buffer, SECTION_MAX_COUNT, writer.max_count);
  put_number_field (buffer, SECTION_TOTAL_COUNT, writer.total_count);
  move_to_field (buffer, SECTION_STRINGS, &strings);
  move_to_field (buffer, SECTION_INDEX, &index);
  move_to_field (buffer, SECTION_BODIES, &bodies);
  put_plugin_fields (buffer, &writer, &source->graphs);
  if (fingerprints.length > 0)
    move_to_field (buffer, SECTION_FINGERPRINTS, &fingerprints);
}

void
afdo_section_encode (afdo_buffer *buffer, const struct afdo_profile *source)
{
  size_t start = buffer->length;

  afdo_put_bytes (buffer, SECTION_MAGIC, SECTION_MAGIC_SIZE);
  put_number_field (buffer, SECTION_READER_VERSION, SECTION_VERSION);
  put_metadata (buffer, &source->metadata);
  put_symbols (buffer, source);
  afdo_put_leb128 (buffer, FIELD_END);
  afdo_put_u64 (buffer, buffer->length - start + SECTION_TRAILER_SIZE);
  afdo_put_bytes (buffer, SECTION_MAGIC, SECTION_MAGIC_SIZE);
}
