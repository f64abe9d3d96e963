/* The block graphs in a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/graph_table.h"

#include "support/sorted_search.h"

/* The bytes for each graph in the index.  In version 1, the offset at which it
   ends is in the place of its key.  */
#define INDEX_ENTRY_SIZE 12

/* Append the schema of GRAPH to BUFFER, which is empty, and return its key. */

static uint64_t
encode_schema (afdo_buffer *buffer, const struct afdo_graph *graph)
{
  afdo_buffer description = { 0 };

  afdo_put_leb128 (buffer, graph->state);
  if (graph->state != AFDO_GRAPH_RAN)
    {
      afdo_put_bytes (buffer, graph->name, strlen (graph->name) + 1);
      return graph->key ^ graph->state;
    }

  afdo_graph_describe (&description, graph->name, graph->unit, &graph->cfg);
  afdo_put_leb128 (buffer, description.length);
  afdo_put_bytes (buffer, description.items, description.length);
  AFDO_VEC_FREE (description);
  for (uint32_t i = 0; i < afdo_cfg_n_slots (&graph->cfg); i++)
    afdo_put_leb128 (buffer, graph->slots[i].seen << 1);
  return afdo_graph_key (buffer->items, buffer->length);
}

/* Append the tally of GRAPH, which ran, to BUFFER.  */

static void
encode_tally (afdo_buffer *buffer, const struct afdo_graph *graph)
{
  struct tally_writer tally = { .buffer = buffer };

  for (uint32_t i = 0; i < afdo_cfg_n_slots (&graph->cfg); i++)
    {
      tally_put (&tally, graph->slots[i].count);
      tally_put (&tally, graph->slots[i].share);
    }
  if (graph->targets.length > 0)
    afdo_put_leb128 (buffer, 0);
  AFDO_VEC_FOR_EACH (target, graph->targets)
    {
      afdo_put_leb128 (buffer, target->call);
      afdo_put_bytes (buffer, target->name, strlen (target->name) + 1);
      afdo_put_leb128 (buffer, target->count);
    }
}

void
afdo_graph_table_encode (afdo_buffer *index, afdo_buffer *schemas,
			 afdo_buffer *tallies,
			 const struct afdo_graphs *graphs)
{
  struct afdo_column_writer schema_writer = { 0 }, tally_writer = { 0 };

  *index = (afdo_buffer){ 0 };
  AFDO_VEC_FOR_EACH (graph, *graphs)
    {
      afdo_put_u64 (index, encode_schema (&schema_writer.entry, *graph));
      afdo_put_u32 (index, (*graph)->unit);
      if ((*graph)->state == AFDO_GRAPH_RAN)
	encode_tally (&tally_writer.entry, *graph);
      afdo_column_end_entry (&schema_writer);
      afdo_column_end_entry (&tally_writer);
    }
  *schemas = afdo_column_finish (&schema_writer);
  *tallies = afdo_column_finish (&tally_writer);
}

bool
afdo_graph_table_open (struct afdo_graph_table *table,
		       struct afdo_cursor index, struct afdo_cursor schemas,
		       struct afdo_cursor tallies)
{
  table->length = MIN (index.size / INDEX_ENTRY_SIZE, UINT32_MAX);
  table->index = index.data;
  table->schemas = afdo_column_open (schemas, table->length);
  table->tallies = afdo_column_open (tallies, table->length);
  return index.size == (size_t) table->length * INDEX_ENTRY_SIZE;
}

/* Return the key that TABLE has for graph number INDEX.  */

static uint64_t
key_of (const struct afdo_graph_table *table, uint32_t index)
{
  return afdo_load_le64 (table->index + (size_t) index * INDEX_ENTRY_SIZE);
}

bool
afdo_graph_table_open_v1 (struct afdo_graph_table *table,
			  struct afdo_cursor bytes)
{
  if (bytes.size == 0)
    return true;

  uint32_t length = afdo_cursor_u32 (&bytes);
  table->index
    = afdo_cursor_take (&bytes, (uint64_t) length * INDEX_ENTRY_SIZE);
  if (bytes.overrun)
    return false;

  size_t start = bytes.offset;
  table->length = length;
  table->schemas = afdo_column_open ((struct afdo_cursor){ 0 }, length);
  for (uint32_t i = 0; i < length; i++)
    {
      uint64_t size = key_of (table, i) - (bytes.offset - start);
      afdo_column_set (table->schemas, i, afdo_cursor_take (&bytes, size),
		       size);
    }
  return !bytes.overrun;
}

void
afdo_graph_table_close (struct afdo_graph_table *table)
{
  afdo_column_close (table->schemas);
  afdo_column_close (table->tallies);
}

uint32_t
afdo_graph_table_unit (const struct afdo_graph_table *table, uint32_t index)
{
  return afdo_load_le32 (table->index + (size_t) index * INDEX_ENTRY_SIZE + 8);
}

const char *
afdo_graph_table_name (const struct afdo_graph_table *table, uint32_t index)
{
  struct afdo_cursor record = afdo_column_get (table->schemas, index);

  /* A description begins with the name too.  */
  if (afdo_cursor_leb128 (&record) == AFDO_GRAPH_RAN)
    afdo_cursor_leb128 (&record);
  return afdo_cursor_string (&record);
}

/* A search of TABLE for NAME.  */

struct name_search
{
  const struct afdo_graph_table *table;
  const char *name;
};

/* Return true if graph number INDEX is before what the search DATA is for.  */

static bool
graph_is_before (size_t index, const void *data)
{
  const struct name_search *search = data;
  return strcmp (afdo_graph_table_name (search->table, index), search->name)
	 < 0;
}

uint32_t
afdo_graph_table_find (const struct afdo_graph_table *table, const char *name)
{
  return partition_point (table->length, graph_is_before,
			  &(struct name_search){ table, name });
}

/* Add the targets that end RECORD, times NUMERATOR / DENOMINATOR, to GRAPH. */

static void
add_targets (struct afdo_graph *graph, struct afdo_cursor *record,
	     uint64_t numerator, uint64_t denominator)
{
  uint64_t last_call = 0;
  const char *last_name = "";

  while (afdo_cursor_left (record) > 0)
    {
      uint64_t call = afdo_cursor_leb128 (record);
      const char *name = afdo_cursor_string (record);
      uint64_t count = afdo_cursor_leb128 (record);

      if (call >= graph->cfg.n_calls || call < last_call
	  || (call == last_call && strcmp (name, last_name) <= 0))
	{
	  record->overrun = true;
	  return;
	}
      afdo_graph_add_target (graph, call, name,
			     afdo_count_scale (count, numerator, denominator));
      last_call = call;
      last_name = name;
    }
}

/* Return the graph that ran and is the rest of RECORD, or NULL.  Only in
   version 1 does that have counts and targets.  */

static struct afdo_graph *
decode_described (struct afdo_cursor *record)
{
  uint64_t size = afdo_cursor_leb128 (record);
  const uint8_t *description = afdo_cursor_take (record, size);
  struct afdo_graph *graph
    = description ? afdo_graph_parse (description, size) : NULL;

  if (!graph)
    return NULL;
  for (uint32_t i = 0; i < afdo_cfg_n_slots (&graph->cfg); i++)
    {
      uint64_t value = afdo_cursor_leb128 (record);
      uint64_t share = value & 1 ? afdo_cursor_leb128 (record) : 0;

      if (value >> 1 != 0)
	graph->slots[i] = (struct afdo_slot){ (value >> 1) - 1, share, true };
    }
  add_targets (graph, record, 1, 1);
  return graph;
}

/* Return a new graph with the schema of number INDEX in TABLE, or NULL.  */

static struct afdo_graph *
decode_schema (const struct afdo_graph_table *table, uint32_t index)
{
  struct afdo_cursor record = afdo_column_get (table->schemas, index);
  uint64_t state = afdo_cursor_leb128 (&record);
  uint32_t unit = afdo_graph_table_unit (table, index);
  struct afdo_graph *graph;

  if (state == AFDO_GRAPH_RAN)
    graph = decode_described (&record);
  else
    {
      graph = XCNEW (struct afdo_graph);
      graph->name = xstrdup (afdo_cursor_string (&record));
      graph->unit = unit;
      graph->key = (table->tallies ? key_of (table, index) ^ state
				   : afdo_cursor_u64 (&record));
    }

  if (!graph || state > AFDO_GRAPH_RAN || graph->unit != unit
      || !afdo_cursor_used_up (&record))
    {
      afdo_graph_free (graph);
      return NULL;
    }
  graph->state = state;
  return graph;
}

/* Return an empty sum for the tallies of GRAPH.  */

static struct afdo_tally
tally_for (struct afdo_graph *graph)
{
  return (struct afdo_tally){ .graph = graph,
			      .n_slots
			      = 2 * (size_t) afdo_cfg_n_slots (&graph->cfg) };
}

/* Add tally number INDEX of TABLE, times NUMERATOR / DENOMINATOR, to SUM.
   Return false if it is damaged.  */

static bool
add_tally (struct afdo_tally *sum, const struct afdo_graph_table *table,
	   uint32_t index, uint64_t numerator, uint64_t denominator)
{
  struct afdo_cursor cursor = afdo_column_get (table->tallies, index);

  if (cursor.size > 0)
    {
      afdo_tally_add_counts (sum, &cursor, numerator, denominator);
      add_targets (sum->graph, &cursor, numerator, denominator);
    }
  return !cursor.overrun;
}

struct afdo_graph *
afdo_graph_table_decode (const struct afdo_graph_table *table, uint32_t index)
{
  struct afdo_graph *graph = decode_schema (table, index);

  if (!graph || graph->state != AFDO_GRAPH_RAN || !table->tallies)
    return graph;

  struct afdo_tally sum = tally_for (graph);
  bool ok = add_tally (&sum, table, index, 1, 1);

  afdo_tally_settle (&sum);
  if (ok)
    return graph;
  afdo_graph_free (graph);
  return NULL;
}

/* Add all of TABLE, times NUMERATOR / DENOMINATOR, to the graphs of SCHEMAS.
   Append those that are new to FOUND.  */

static bool
add_to_schemas (struct afdo_schema_table *schemas, struct afdo_graphs *found,
		const struct afdo_graph_table *table, uint64_t numerator,
		uint64_t denominator)
{
  size_t previous = AFDO_NO_SCHEMA;

  for (uint32_t i = 0; i < table->length; i++)
    {
      bool is_new_pair;
      size_t number = afdo_schema_find (schemas, previous, key_of (table, i),
					&is_new_pair);
      struct afdo_schema *schema = &schemas->list.items[number];

      if (number + 2 * AFDO_SCHEMAS_AHEAD < schemas->list.length)
	afdo_schemas_prefetch (schemas, number + AFDO_SCHEMAS_AHEAD,
			       number + 2 * AFDO_SCHEMAS_AHEAD);
      if (!schema->tally)
	{
	  struct afdo_graph *graph = decode_schema (table, i);
	  if (!graph)
	    return false;
	  AFDO_VEC_PUSH (*found, graph);
	  schema->tally = XNEW (struct afdo_tally);
	  *schema->tally = tally_for (graph);
	}
      if ((is_new_pair
	   && afdo_graph_compare (&schemas->list.items[previous].tally->graph,
				  &schema->tally->graph)
		>= 0)
	  || !add_tally (schema->tally, table, i, numerator, denominator))
	return false;
      previous = number;
    }
  return true;
}

bool
afdo_graph_table_add (struct afdo_graphs *graphs, struct afdo_schemas *schemas,
		      const struct afdo_graph_table *table, uint64_t numerator,
		      uint64_t denominator, bool stripped)
{
  struct afdo_graphs found = { 0 };

  if (schemas)
    {
      bool ok = add_to_schemas (&schemas->graphs, &found, table, numerator,
				denominator);

      if (found.length > 0)
	AFDO_VEC_PUSH (schemas->new_graphs, found);
      return ok;
    }

  for (uint32_t i = 0; i < table->length; i++)
    {
      struct afdo_graph *graph = afdo_graph_table_decode (table, i);
      if (!graph
	  || (i > 0 && afdo_graph_compare (&found.items[i - 1], &graph) >= 0))
	{
	  afdo_graph_free (graph);
	  afdo_graphs_free (&found);
	  return false;
	}
      if (stripped)
	afdo_graph_strip (graph);
      AFDO_VEC_PUSH (found, graph);
    }
  afdo_graphs_absorb (graphs, &found, numerator, denominator);
  return true;
}
