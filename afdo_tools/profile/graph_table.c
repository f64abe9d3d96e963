/* The block graphs in a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/graph_table.h"

#include "support/sorted_search.h"

/* The table begins with the number of graphs.  For each, the index has the
   offset at which it ends and its unit.  */
#define HEADER_SIZE 4
#define INDEX_ENTRY_SIZE 12

/* Append the description and counts of GRAPH, which ran, to BUFFER.  */

static void
encode_counts (afdo_buffer *buffer, const struct afdo_graph *graph)
{
  afdo_buffer description = { 0 };

  afdo_graph_describe (&description, graph->name, graph->unit, &graph->cfg);
  afdo_put_leb128 (buffer, description.length);
  afdo_put_bytes (buffer, description.items, description.length);
  AFDO_VEC_FREE (description);

  for (uint32_t i = 0; i < afdo_cfg_n_slots (&graph->cfg); i++)
    {
      const struct afdo_slot *slot = &graph->slots[i];
      uint64_t count = MIN (slot->count, UINT64_MAX / 2 - 1) + slot->seen;

      afdo_put_leb128 (buffer, count << 1 | (slot->share != 0));
      if (slot->share != 0)
	afdo_put_leb128 (buffer, slot->share);
    }
  AFDO_VEC_FOR_EACH (target, graph->targets)
    {
      afdo_put_leb128 (buffer, target->call);
      afdo_put_bytes (buffer, target->name, strlen (target->name) + 1);
      afdo_put_leb128 (buffer, target->count);
    }
}

void
afdo_graph_table_encode (afdo_buffer *buffer, const struct afdo_graphs *graphs)
{
  afdo_buffer records = { 0 };

  afdo_put_u32 (buffer, graphs->length);
  for (size_t i = 0; i < graphs->length; i++)
    {
      const struct afdo_graph *graph = graphs->items[i];

      afdo_put_leb128 (&records, graph->state);
      if (graph->state == AFDO_GRAPH_RAN)
	encode_counts (&records, graph);
      else
	{
	  afdo_put_bytes (&records, graph->name, strlen (graph->name) + 1);
	  afdo_put_u64 (&records, graph->key);
	}
      afdo_put_u64 (buffer, records.length);
      afdo_put_u32 (buffer, graph->unit);
    }
  afdo_put_bytes (buffer, records.items, records.length);
  AFDO_VEC_FREE (records);
}

uint32_t
afdo_graph_table_length (const struct afdo_cursor *table)
{
  if (table->size < HEADER_SIZE)
    return 0;

  uint32_t length = afdo_load_le32 (table->data);
  return length <= (table->size - HEADER_SIZE) / INDEX_ENTRY_SIZE ? length : 0;
}

static const uint8_t *
index_entry (const struct afdo_cursor *table, uint32_t index)
{
  return table->data + HEADER_SIZE + (size_t) index * INDEX_ENTRY_SIZE;
}

uint32_t
afdo_graph_table_unit (const struct afdo_cursor *table, uint32_t index)
{
  return afdo_load_le32 (index_entry (table, index) + 8);
}

/* Return the bytes of graph number INDEX in TABLE, or none.  */

static struct afdo_cursor
record_bytes (const struct afdo_cursor *table, uint32_t index)
{
  const uint8_t *records
    = index_entry (table, afdo_graph_table_length (table));
  uint64_t start = index ? afdo_load_le64 (index_entry (table, index - 1)) : 0;
  uint64_t end = afdo_load_le64 (index_entry (table, index));

  if (start > end || end > (size_t) (table->data + table->size - records))
    start = end = 0;
  return (struct afdo_cursor){ .data = records + start, .size = end - start };
}

const char *
afdo_graph_table_name (const struct afdo_cursor *table, uint32_t index)
{
  struct afdo_cursor record = record_bytes (table, index);

  /* A description begins with the name too.  */
  if (afdo_cursor_leb128 (&record) == AFDO_GRAPH_RAN)
    afdo_cursor_leb128 (&record);
  return afdo_cursor_string (&record);
}

/* A search of TABLE for NAME.  */

struct name_search
{
  const struct afdo_cursor *table;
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
afdo_graph_table_find (const struct afdo_cursor *table, const char *name)
{
  return partition_point (afdo_graph_table_length (table), graph_is_before,
			  &(struct name_search){ table, name });
}

/* Read the targets of GRAPH from RECORD, which they end.  */

static void
decode_targets (struct afdo_graph *graph, struct afdo_cursor *record)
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
      afdo_graph_add_target (graph, call, name, count);
      last_call = call;
      last_name = name;
    }
}

/* Return the graph that encode_counts wrote to RECORD, or NULL.  */

static struct afdo_graph *
decode_counts (struct afdo_cursor *record)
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
  decode_targets (graph, record);
  return graph;
}

struct afdo_graph *
afdo_graph_table_decode (const struct afdo_cursor *table, uint32_t index)
{
  struct afdo_cursor record = record_bytes (table, index);
  uint64_t state = afdo_cursor_leb128 (&record);
  uint32_t unit = afdo_graph_table_unit (table, index);
  struct afdo_graph *graph;

  if (state == AFDO_GRAPH_RAN)
    graph = decode_counts (&record);
  else
    {
      graph = XCNEW (struct afdo_graph);
      graph->name = xstrdup (afdo_cursor_string (&record));
      graph->unit = unit;
      graph->key = afdo_cursor_u64 (&record);
    }

  if (!graph || state > AFDO_GRAPH_RAN || graph->unit != unit || record.overrun
      || afdo_cursor_left (&record) != 0)
    {
      afdo_graph_free (graph);
      return NULL;
    }
  graph->state = state;
  return graph;
}

bool
afdo_graph_table_add (struct afdo_graphs *graphs,
		      const struct afdo_cursor *table, uint64_t numerator,
		      uint64_t denominator)
{
  uint32_t length = afdo_graph_table_length (table);
  struct afdo_graphs found = { 0 };

  if (length == 0)
    return table->size == 0;
  for (uint32_t i = 0; i < length; i++)
    {
      struct afdo_graph *graph = afdo_graph_table_decode (table, i);
      if (!graph
	  || (i > 0 && afdo_graph_compare (&found.items[i - 1], &graph) >= 0))
	{
	  afdo_graph_free (graph);
	  afdo_graphs_free (&found);
	  return false;
	}
      AFDO_VEC_PUSH (found, graph);
    }
  afdo_graphs_absorb (graphs, &found, numerator, denominator);
  return true;
}
