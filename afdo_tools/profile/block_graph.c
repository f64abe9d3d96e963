/* Execution counts by block, for binaries that the GCC plugin tagged.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/block_graph.h"

#include "profile/sorted_array.h"
#include "support/count_math.h"

/* The fewest bytes that describe a block, and those of a call.  */
#define MIN_BLOCK_SIZE 10
#define CALL_SIZE 4

uint64_t
afdo_graph_key (const uint8_t *data, size_t size)
{
  /* FNV-1a.  */
  uint64_t hash = UINT64_C (0xcbf29ce484222325);

  for (size_t i = 0; i < size; i++)
    hash = (hash ^ data[i]) * UINT64_C (0x100000001b3);
  return hash;
}

uint64_t
afdo_graph_describe (afdo_buffer *buffer, const char *name, uint32_t unit,
		     const struct afdo_cfg *cfg)
{
  size_t start = buffer->length;

  afdo_put_bytes (buffer, name, strlen (name) + 1);
  afdo_put_u32 (buffer, unit);
  afdo_put_leb128 (buffer, cfg->n_blocks);
  afdo_put_leb128 (buffer, cfg->n_edges);
  afdo_put_leb128 (buffer, cfg->n_calls);
  for (uint32_t i = 0; i < cfg->n_blocks; i++)
    {
      const struct afdo_cfg_block *block = &cfg->blocks[i];

      afdo_put_u32 (buffer, block->content);
      afdo_put_u32 (buffer, block->test);
      afdo_put_leb128 (buffer, afdo_block_n_edges (cfg, i));
      afdo_put_leb128 (buffer, block[1].first_call - block->first_call);
    }
  for (uint32_t i = 0; i < cfg->n_edges; i++)
    afdo_put_leb128 (buffer, cfg->edges[i]);
  for (uint32_t i = 0; i < cfg->n_calls; i++)
    afdo_put_u32 (buffer, cfg->calls[i]);
  return afdo_graph_key (buffer->items + start, buffer->length - start);
}

/* Read the blocks of CFG, whose sizes are set, from CURSOR.  */

static bool
parse_blocks (struct afdo_cfg *cfg, struct afdo_cursor *cursor)
{
  cfg->blocks = XCNEWVEC (struct afdo_cfg_block, cfg->n_blocks + 1);
  for (uint32_t i = 0; i < cfg->n_blocks; i++)
    {
      struct afdo_cfg_block *block = &cfg->blocks[i];

      block->content = afdo_cursor_u32 (cursor);
      block->test = afdo_cursor_u32 (cursor);

      uint64_t n_edges = afdo_cursor_leb128 (cursor);
      uint64_t n_calls = afdo_cursor_leb128 (cursor);
      if (n_edges > cfg->n_edges - block->first_edge
	  || n_calls > cfg->n_calls - block->first_call)
	return false;
      block[1].first_edge = block->first_edge + n_edges;
      block[1].first_call = block->first_call + n_calls;
    }
  return (cfg->blocks[cfg->n_blocks].first_edge == cfg->n_edges
	  && cfg->blocks[cfg->n_blocks].first_call == cfg->n_calls);
}

/* Read CFG from CURSOR, which it must end.  */

static bool
parse_cfg (struct afdo_cfg *cfg, struct afdo_cursor *cursor)
{
  uint64_t n_blocks = afdo_cursor_leb128 (cursor);
  uint64_t n_edges = afdo_cursor_leb128 (cursor);
  uint64_t n_calls = afdo_cursor_leb128 (cursor);
  size_t room = MIN (afdo_cursor_left (cursor), INT32_MAX);

  if (n_blocks <= AFDO_EXIT_BLOCK || n_blocks > room / MIN_BLOCK_SIZE
      || n_edges > room || n_calls > room / CALL_SIZE)
    return false;

  *cfg = (struct afdo_cfg){ .n_blocks = n_blocks,
			    .n_edges = n_edges,
			    .n_calls = n_calls,
			    .edges = XNEWVEC (uint32_t, n_edges),
			    .calls = XNEWVEC (uint32_t, n_calls) };
  if (!parse_blocks (cfg, cursor))
    return false;
  for (uint32_t i = 0; i < n_edges; i++)
    {
      uint64_t block = afdo_cursor_leb128 (cursor);
      if (block >= n_blocks)
	return false;
      cfg->edges[i] = block;
    }
  for (uint32_t i = 0; i < n_calls; i++)
    cfg->calls[i] = afdo_cursor_u32 (cursor);
  return afdo_cursor_used_up (cursor);
}

/* Return a new graph with KEY, and the name and unit at CURSOR.  */

static struct afdo_graph *
parse_name (struct afdo_cursor *cursor, uint64_t key)
{
  struct afdo_graph *graph = XCNEW (struct afdo_graph);

  graph->name = xstrdup (afdo_cursor_string (cursor));
  graph->unit = afdo_cursor_u32 (cursor);
  graph->key = key;
  return graph;
}

struct afdo_graph *
afdo_graph_parse_name (const uint8_t *data, size_t size, uint64_t key)
{
  return parse_name (&(struct afdo_cursor){ .data = data, .size = size }, key);
}

struct afdo_graph *
afdo_graph_parse (const uint8_t *data, size_t size)
{
  struct afdo_cursor cursor = { .data = data, .size = size };
  struct afdo_graph *graph = parse_name (&cursor, afdo_graph_key (data, size));

  if (!parse_cfg (&graph->cfg, &cursor))
    {
      afdo_graph_free (graph);
      return NULL;
    }
  graph->slots = XCNEWVEC (struct afdo_slot, afdo_cfg_n_slots (&graph->cfg));
  return graph;
}

void
afdo_graph_strip (struct afdo_graph *graph)
{
  AFDO_VEC_FOR_EACH (target, graph->targets)
    free (target->name);
  AFDO_VEC_FREE (graph->targets);
  free (graph->slots);
  free (graph->cfg.calls);
  free (graph->cfg.edges);
  free (graph->cfg.blocks);
  graph->slots = NULL;
  graph->cfg = (struct afdo_cfg){ 0 };
}

void
afdo_graph_free (struct afdo_graph *graph)
{
  if (!graph)
    return;

  afdo_graph_strip (graph);
  free (graph->name);
  free (graph);
}

/* Order the targets of a graph.  */

static int
compare_targets (const void *left, const void *right)
{
  const struct afdo_graph_target *a = left, *b = right;
  return AFDO_COMPARE (a->call, b->call) ?: strcmp (a->name, b->name);
}

void
afdo_graph_add_target (struct afdo_graph *graph, uint32_t call,
		       const char *name, uint64_t count)
{
  struct afdo_graph_target key = { call, (char *) name, 0 };
  size_t length = graph->targets.length;
  struct afdo_graph_target *target
    = SORTED_SLOT (graph->targets, key, compare_targets);

  if (graph->targets.length > length)
    target->name = xstrdup (name);
  afdo_count_add (&target->count, count);
}

uint64_t
afdo_graph_max_count (const struct afdo_graph *graph)
{
  uint64_t largest = 0;

  for (uint32_t i = 0; i < afdo_cfg_n_slots (&graph->cfg); i++)
    largest = MAX (largest, afdo_saturating_add (graph->slots[i].count,
						 graph->slots[i].share));
  return largest;
}

int
afdo_graph_compare (const void *left, const void *right)
{
  const struct afdo_graph *const *a = left, *const *b = right;
  int order = strcmp ((*a)->name, (*b)->name);

  return order ? order : AFDO_COMPARE ((*a)->key, (*b)->key);
}

/* Multiply the counts of GRAPH by NUMERATOR / DENOMINATOR.  */

static void
scale_graph (struct afdo_graph *graph, uint64_t numerator,
	     uint64_t denominator)
{
  for (uint32_t i = 0; i < afdo_cfg_n_slots (&graph->cfg); i++)
    {
      struct afdo_slot *slot = &graph->slots[i];
      slot->count = afdo_count_scale (slot->count, numerator, denominator);
      slot->share = afdo_count_scale (slot->share, numerator, denominator);
    }
  AFDO_VEC_FOR_EACH (target, graph->targets)
    target->count = afdo_count_scale (target->count, numerator, denominator);
}

/* Return the sum of A and B, which have one key, in place of both.  */

static struct afdo_graph *
join_graphs (struct afdo_graph *a, struct afdo_graph *b)
{
  if (a->state < b->state)
    return join_graphs (b, a);

  if (b->state == AFDO_GRAPH_RAN
      && afdo_cfg_n_slots (&a->cfg) == afdo_cfg_n_slots (&b->cfg)
      && a->cfg.n_calls == b->cfg.n_calls)
    {
      for (uint32_t i = 0; i < afdo_cfg_n_slots (&a->cfg); i++)
	{
	  afdo_count_add (&a->slots[i].count, b->slots[i].count);
	  afdo_count_add (&a->slots[i].share, b->slots[i].share);
	  a->slots[i].seen |= b->slots[i].seen;
	}
      AFDO_VEC_FOR_EACH (target, b->targets)
	afdo_graph_add_target (a, target->call, target->name, target->count);
    }
  afdo_graph_free (b);
  return a;
}

void
afdo_graphs_absorb (struct afdo_graphs *to, struct afdo_graphs *from,
		    uint64_t numerator, uint64_t denominator)
{
  struct afdo_graphs sum = { 0 };
  size_t next = 0;

  AFDO_VEC_FOR_EACH (graph, *from)
    {
      int order = 1;

      if (numerator != denominator)
	scale_graph (*graph, numerator, denominator);
      while (next < to->length
	     && (order = afdo_graph_compare (&to->items[next], graph)) < 0)
	AFDO_VEC_PUSH (sum, to->items[next++]);
      AFDO_VEC_PUSH (sum, order == 0 ? join_graphs (to->items[next++], *graph)
				     : *graph);
    }
  while (next < to->length)
    AFDO_VEC_PUSH (sum, to->items[next++]);
  AFDO_VEC_FREE (*from);
  AFDO_VEC_FREE (*to);
  *to = sum;
}

struct afdo_graphs
afdo_graphs_take_machine (struct afdo_graphs *graphs)
{
  struct afdo_graphs taken = { 0 };
  size_t n_kept = 0;

  AFDO_VEC_FOR_EACH (graph, *graphs)
    if (afdo_is_machine_graph (*graph))
      AFDO_VEC_PUSH (taken, *graph);
    else
      graphs->items[n_kept++] = *graph;
  graphs->length = n_kept;
  return taken;
}

void
afdo_graphs_free (struct afdo_graphs *graphs)
{
  AFDO_VEC_FOR_EACH (graph, *graphs)
    afdo_graph_free (*graph);
  AFDO_VEC_FREE (*graphs);
}
