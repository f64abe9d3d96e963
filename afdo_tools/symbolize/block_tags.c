/* From machine block counts to the graphs of a tagged binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The plugin's table says, for many places in the machine code, which block
   or edge of which graph control passes there.  All that is left to do is to
   add up the counts of those places.  Of a graph that never ran a profile
   holds just the name, so only those that executed functions refer to are
   parsed.  */

#include "symbolize/block_tags.h"

#include "binary/elf_image.h"
#include "infer/block_counts.h"
#include "profile/source_profile.h"
#include "profile/tag_format.h"
#include "support/sorted_search.h"
#include "support/symbol_name.h"

/* The bytes of a graph's description in the table.  */

struct description
{
  uint64_t key;
  const uint8_t *data;
  size_t size;

  /* NULL until a tag refers to it.  DATA is then NULL.  */
  struct afdo_graph *graph;
};

/* The tags of one function or cold part.  */

struct record
{
  struct afdo_cursor tags;
  uint64_t address;

  /* NULL if the function never ran.  */
  const struct counted_function *function;
};

struct block_tags
{
  const struct block_counts *counts;
  const struct elf_image *image;

  /* One for each key, of which INDICES has one more than the index.  */
  AFDO_VEC (struct description) descriptions;
  struct afdo_count_table indices;

  /* Those whose code the linker has kept, and true if there are any at all. */
  AFDO_VEC (struct record) records;
  bool has_records;

  bool is_sound;
};

struct tag
{
  enum afdo_tag_kind kind;
  uint64_t index;
  uint64_t address;
  uint64_t key;

  /* How many pieces of code were merged here, or 0.  */
  uint64_t n_merged;

  /* How many executions one stands for.  */
  uint64_t times;
};

/* Read the address that begins a record at CURSOR.  */

static uint64_t
read_address (const struct block_tags *reader, struct afdo_cursor *cursor)
{
  return (elf_image_address_size (reader->image) == 8
	    ? afdo_cursor_u64 (cursor)
	    : afdo_cursor_u32 (cursor));
}

/* Replace *TAG by the next one at CURSOR.  Return false after the last.  */

static inline bool
next_tag (struct afdo_cursor *cursor, struct tag *tag)
{
  tag->n_merged = 0;
  tag->times = 1;
  for (;;)
    {
      uint64_t number = afdo_cursor_leb128 (cursor);

      tag->kind = number & ((1 << AFDO_TAG_KIND_BITS) - 1);
      tag->index = number >> AFDO_TAG_KIND_BITS;
      if (tag->kind == AFDO_TAG_END)
	return false;
      if (tag->kind == AFDO_TAG_KEY)
	tag->key = afdo_cursor_u64 (cursor);
      else if (tag->kind == AFDO_TAG_SHARED)
	tag->n_merged = tag->index;
      else if (tag->kind == AFDO_TAG_TIMES)
	tag->times = tag->index;
      else
	{
	  tag->address += afdo_cursor_leb128 (cursor);
	  return true;
	}
    }
}

/* Add the description at TABLE to READER, unless another unit has made it.  */

static void
index_description (struct block_tags *reader, struct afdo_cursor *table)
{
  uint64_t size = afdo_cursor_leb128 (table);
  const uint8_t *data = afdo_cursor_take (table, size);
  uint64_t key = data ? afdo_graph_key (data, size) : 0;

  if (!data || afdo_count_table_get (&reader->indices, key, 0) != 0)
    return;
  AFDO_VEC_PUSH (reader->descriptions,
		 (struct description){ key, data, size, NULL });
  afdo_count_table_bump (&reader->indices, key, 0,
			 reader->descriptions.length);
}

/* Add the record of tags at TABLE to READER.  */

static void
index_record (struct block_tags *reader, struct afdo_cursor *table)
{
  uint64_t address = read_address (reader, table);
  const struct elf_function *symbol
    = address ? function_holding (reader->image, address) : NULL;
  struct afdo_cursor rest = *table;

  if (symbol)
    AFDO_VEC_PUSH (
      reader->records,
      (struct record){ rest, address,
		       counts_of_function (reader->counts, symbol) });
  reader->has_records = true;
  for (struct tag tag = { 0 }; next_tag (&rest, &tag);)
    continue;
  *table = rest;
}

/* Divide TABLE into the descriptions and records of READER.  */

static bool
index_table (struct block_tags *reader, struct afdo_cursor table)
{
  while (afdo_cursor_left (&table) > 0)
    {
      uint8_t type = afdo_cursor_u8 (&table);

      if (type == AFDO_RECORD_GRAPH)
	index_description (reader, &table);
      else if (type == AFDO_RECORD_TAGS)
	index_record (reader, &table);
      else if (type != AFDO_RECORD_PADDING)
	return false;
    }
  return !table.overrun;
}

/* Return the graph of READER with KEY, or NULL.  Unless WHOLE, it need have no
   CFG.  */

static struct afdo_graph *
find_graph (struct block_tags *reader, uint64_t key, bool whole)
{
  size_t n = afdo_count_table_get (&reader->indices, key, 0);
  if (n == 0)
    return NULL;

  struct description *found = &reader->descriptions.items[n - 1];
  if (found->data)
    found->graph
      = (whole ? afdo_graph_parse (found->data, found->size)
	       : afdo_graph_parse_name (found->data, found->size, key));
  found->data = NULL;
  return found->graph;
}

/* Return the edge by which BLOCK of FUNCTION runs on into the next, or NULL.
 */

static const struct counted_edge *
edge_onward (const struct counted_function *function, uint32_t block)
{
  for (size_t i = first_edge_from (function, block);
       i < function->edges.length; i++)
    {
      const struct counted_edge *edge = &function->edges.items[i];
      if (edge->from != block || !edge->taken)
	return edge->from == block ? edge : NULL;
    }
  return NULL;
}

/* Set *COUNT to how often control passed TAG in FUNCTION.  Return false if
   the code there is not as the tag has it.  */

static bool
count_tag (const struct counted_function *function, const struct tag *tag,
	   uint64_t *count)
{
  uint64_t address = tag->address - (tag->kind != AFDO_TAG_AT);
  size_t n = COUNT_UP_TO (function->blocks, start, address);
  if (n == 0 || address >= function->blocks.items[n - 1].end)
    return false;

  const struct counted_block *block = &function->blocks.items[n - 1];
  *count = block->count;
  if (tag->kind == AFDO_TAG_AT || tag->address < block->end)
    return tag->kind != AFDO_TAG_TAKEN;

  const struct counted_edge *edge = edge_onward (function, n - 1);
  if (!edge)
    return false;
  *count = (tag->kind == AFDO_TAG_AFTER
	      ? edge->count
	      : block->count - MIN (edge->count, block->count));
  return true;
}

/* Add the callees of the call that TAG marks in FUNCTION to GRAPH.  */

static void
count_call (struct afdo_graph *graph, const struct counted_function *function,
	    const struct tag *tag)
{
  for (size_t i = COUNT_BELOW (function->calls, address, tag->address);
       i < function->calls.length; i++)
    {
      const struct counted_call *call = &function->calls.items[i];
      if (call->address != tag->address)
	break;
      if (call->indirect && call->count != 0 && *call->callee->name)
	afdo_graph_add_target (graph, tag->index, call->callee->name,
			       call->count);
    }
}

/* Credit TAG to GRAPH.  FUNCTION has the counts of its code, or is NULL if
   that never ran.  */

static void
credit_tag (struct afdo_graph *graph, const struct counted_function *function,
	    const struct tag *tag)
{
  uint64_t count = 0;

  if (tag->kind == AFDO_TAG_CALL)
    {
      if (function && tag->index < graph->cfg.n_calls)
	count_call (graph, function, tag);
    }
  else if (!graph->slots)
    graph->state = AFDO_GRAPH_NEVER_EXECUTED;
  else if (tag->index < afdo_cfg_n_slots (&graph->cfg)
	   && (!function || count_tag (function, tag, &count)))
    {
      struct afdo_slot *slot = &graph->slots[tag->index];

      slot->seen = true;
      afdo_count_add (
	tag->n_merged ? &slot->share : &slot->count,
	afdo_count_scale (count, tag->times, MAX (tag->n_merged, 1)));
      graph->state = MAX (graph->state,
			  count ? AFDO_GRAPH_RAN : AFDO_GRAPH_NEVER_EXECUTED);
    }
}

/* Credit the tags of RECORD to the graphs of READER.  */

static void
credit_record (struct block_tags *reader, struct record record)
{
  struct tag tag = { .address = record.address };
  struct afdo_graph *graph = NULL;

  while (next_tag (&record.tags, &tag))
    {
      if (!graph || graph->key != tag.key)
	graph = find_graph (reader, tag.key, record.function != NULL);
      if (graph)
	credit_tag (graph, record.function, &tag);
    }
}

/* Move the graphs of READER that a profile needs to GRAPHS.  The plugin has
   to know which functions were split, even if nothing is left of the part.  */

static void
collect_graphs (struct block_tags *reader, struct afdo_graphs *graphs)
{
  AFDO_VEC_FOR_EACH (description, reader->descriptions)
    if (description->data && memchr (description->data, 0, description->size)
	&& afdo_is_split_part ((const char *) description->data))
      find_graph (reader, description->key, false);
  AFDO_VEC_FOR_EACH (description, reader->descriptions)
    if (description->graph)
      AFDO_VEC_PUSH (*graphs, description->graph);
  AFDO_VEC_SORT (*graphs, afdo_graph_compare);
}

struct block_tags *
block_tags_open (struct afdo_cursor table, const struct elf_image *image,
		 const struct block_counts *counts)
{
  struct block_tags *reader = XCNEW (struct block_tags);

  reader->counts = counts;
  reader->image = image;
  reader->is_sound = index_table (reader, table);
  return reader;
}

bool
block_tags_count (struct afdo_graphs *graphs, struct block_tags *reader,
		  struct afdo_diagnostics *diag)
{
  if (!reader->is_sound)
    afdo_error (diag,
		_ ("%s: its block tags are damaged, or come from a newer "
		   "plugin; build it again, or upgrade afdo-tools"),
		elf_image_path (reader->image));
  else if (reader->has_records)
    {
      AFDO_VEC_FOR_EACH (record, reader->records)
	if (record->function)
	  credit_record (reader, *record);
      AFDO_VEC_FOR_EACH (record, reader->records)
	if (!record->function)
	  credit_record (reader, *record);
      collect_graphs (reader, graphs);
    }
  else if (reader->descriptions.length > 0)
    afdo_warn (diag,
	       _ ("%s: its block tags were lost in link-time optimization, so "
		  "counts will be matched by line; give -fplugin and "
		  "-fplugin-arg-afdo-train to the link too"),
	       elf_image_path (reader->image));
  return reader->is_sound;
}

void
block_tags_close (struct block_tags *reader)
{
  if (!reader)
    return;

  AFDO_VEC_FREE (reader->records);
  AFDO_VEC_FREE (reader->descriptions);
  afdo_count_table_free (&reader->indices);
  free (reader);
}
