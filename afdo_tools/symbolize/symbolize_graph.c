/* The CFG of a function's machine blocks.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "symbolize/symbolize_body.h"

#include "support/sorted_search.h"

static void
index_edges (struct body *body)
{
  const struct counted_function *counted = body->counted;
  size_t n_blocks = counted->blocks.length;

  body->blocks.length = body->in_edges.length = 0;
  AFDO_VEC_RESERVE (body->blocks, n_blocks + 1);
  AFDO_VEC_RESERVE (body->in_edges, counted->edges.length);
  body->blocks.length = n_blocks + 1;
  body->in_edges.length = counted->edges.length;

  struct block_info *blocks = body->blocks.items;
  memset (blocks, 0, (n_blocks + 1) * sizeof *blocks);
  AFDO_VEC_FOR_EACH (edge, counted->edges)
    {
      assert (edge->from < n_blocks && edge->to < n_blocks);
      assert (edge == counted->edges.items || edge[-1].from <= edge->from);
      blocks[edge->from + 1].first_out++;
      blocks[edge->to].first_in++;
    }
  for (size_t i = 1; i <= n_blocks; i++)
    {
      blocks[i].first_out += blocks[i - 1].first_out;
      blocks[i].first_in += blocks[i - 1].first_in;
    }
  AFDO_VEC_FOR_EACH (edge, counted->edges)
    if (body_n_out_edges (body, edge->from) > 1)
      afdo_count_add (&blocks[edge->to].critical_count, edge->count);
  for (size_t i = counted->edges.length; i-- > 0;)
    body->in_edges.items[--blocks[counted->edges.items[i].to].first_in] = i;
}

/* Return the row of BODY that holds ADDRESS, or NULL.  *NEXT is a row that
   begins no later, and is moved on past ADDRESS.  */

static const struct debug_row *
advance_to (const struct body *body, size_t *next, uint64_t address)
{
  const struct debug_row *rows = body->debug->rows;

  while (*next < body->debug->n_rows && rows[*next].address <= address)
    ++*next;
  return (*next > 0 && address - rows[*next - 1].address < rows[*next - 1].size
	    ? &rows[*next - 1]
	    : NULL);
}

/* Find the rows at both ends of each block of BODY.  */

static void
index_rows (struct body *body)
{
  struct block_info *info = body->blocks.items;
  size_t next = 0;

  AFDO_VEC_FOR_EACH (block, body->counted->blocks)
    {
      info->start_row = advance_to (body, &next, block->start);
      info++->last_row = advance_to (body, &next, block->last);
    }
}

/* Set the order of BODY, and its blocks' ranks.  */

static void
order_blocks (struct body *body)
{
  uint32_t n_blocks = body->counted->blocks.length, left = n_blocks;
  uint32_t *stack = XNEWVEC (uint32_t, n_blocks + 1);

  /* By block: one more than the number of edges followed, or 0.  */
  uint32_t *progress = XCNEWVEC (uint32_t, n_blocks + 1);

  assert (n_blocks == 0 || body->counted->entry_block < n_blocks);
  body->order.length = 0;
  AFDO_VEC_RESERVE (body->order, n_blocks);
  body->order.length = n_blocks;
  for (uint32_t i = 0; left > 0; i++)
    {
      uint32_t root = i == 0 ? body->counted->entry_block : i - 1;
      uint32_t depth = 0;

      if (progress[root] == 0)
	progress[stack[depth++] = root] = 1;
      while (depth > 0)
	{
	  uint32_t block = stack[depth - 1];
	  if (progress[block] > body_n_out_edges (body, block))
	    {
	      body->order.items[--left] = block;
	      body->blocks.items[block].rank = left;
	      depth--;
	      continue;
	    }

	  uint32_t next
	    = body_out_edge (body, block, progress[block]++ - 1)->to;
	  if (progress[next] == 0)
	    progress[stack[depth++] = next] = 1;
	}
    }
  free (progress);
  free (stack);
}

/* Return true if BLOCK of BODY makes a call.  */

static bool
makes_calls (const struct body *body, uint32_t block)
{
  const struct counted_function *counted = body->counted;
  const struct counted_block *place = &counted->blocks.items[block];

  return (COUNT_BELOW (counted->calls, address, place->start)
	  != COUNT_BELOW (counted->calls, address, place->end));
}

/* Return the place of BLOCK among the N BLOCKS, or N.  */

static uint32_t
find_block (const uint32_t *blocks, uint32_t n, uint32_t block)
{
  uint32_t place = 0;

  while (place < n && blocks[place] != block)
    place++;
  return place;
}

/* Mark the loop of BODY that BACK_EDGE closes, if it is tight.  */

static void
mark_tight_loop (struct body *body, const struct counted_edge *back_edge)
{
  uint32_t loop[MAX_TIGHT_LOOP] = { back_edge->to, back_edge->from };
  uint32_t size = back_edge->to == back_edge->from ? 1 : 2;

  for (uint32_t i = 0; i < size; i++)
    {
      if (makes_calls (body, loop[i]))
	return;
      for (uint32_t n = 0; i > 0 && n < body_n_in_edges (body, loop[i]); n++)
	{
	  uint32_t from = body_in_edge (body, loop[i], n)->from;
	  uint32_t place = find_block (loop, size, from);
	  if (place == MAX_TIGHT_LOOP)
	    return;
	  if (place == size)
	    loop[size++] = from;
	}
    }

  uint32_t n_exits = 0;
  for (uint32_t i = 0; i < size; i++)
    for (uint32_t n = 0; n < body_n_out_edges (body, loop[i]); n++)
      if (find_block (loop, size, body_out_edge (body, loop[i], n)->to) == size
	  && ++n_exits > MAX_TIGHT_EXITS)
	return;

  uint64_t count = body->counted->blocks.items[back_edge->to].count;
  for (uint32_t i = 0; i < size; i++)
    {
      struct block_info *block = &body->blocks.items[loop[i]];
      block->tight_loop_count = MAX (block->tight_loop_count, count);
    }
}

void
body_study_graph (struct body *body)
{
  index_edges (body);
  index_rows (body);
  order_blocks (body);
  AFDO_VEC_FOR_EACH (edge, body->counted->edges)
    if (body_closes_loop (body, edge)
	&& body->counted->blocks.items[edge->to].count != 0)
      mark_tight_loop (body, edge);
}

void
body_free (struct body *body)
{
  AFDO_VEC_FREE (body->blocks);
  AFDO_VEC_FREE (body->in_edges);
  AFDO_VEC_FREE (body->order);
  AFDO_VEC_FREE (body->loops);
  AFDO_VEC_FREE (body->vector_loops);
  AFDO_VEC_FREE (body->scopes);
  AFDO_VEC_FREE (body->closing_markers);
  AFDO_VEC_FREE (body->occurrences);
  AFDO_VEC_FREE (body->statements);
}

/* Two blocks must run equally often if every cycle, with the exits joined to
   the entry, passes both or neither.  So give each cycle of a basis a label
   that looks random, and each block the exclusive or of the labels of the
   cycles through it: equal labels mean equal sets.  The basis has one cycle
   for each edge that is not in a spanning tree.  */

/* Return the label of the cycle numbered N.  */

static uint64_t
cycle_label (uint64_t n)
{
  n = (n + 1) * 0x9e3779b97f4a7c15;
  n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9;
  n = (n ^ n >> 27) * 0x94d049bb133111eb;
  return n ^ n >> 31;
}

struct labelled_block
{
  uint64_t label;
  uint32_t block;

  /* The edge of the spanning tree that leads to it, if REACHED.  */
  const struct counted_edge *tree_edge;
  bool reached;
};

static int
compare_labels (const void *left, const void *right)
{
  const struct labelled_block *a = left, *b = right;
  return (a->label != b->label ? AFDO_COMPARE (a->label, b->label)
			       : AFDO_COMPARE (a->block, b->block));
}

/* Set ORDER to the blocks of BODY, each after its parent in a spanning tree
   that BLOCKS record.  */

static void
span_blocks (const struct body *body, struct labelled_block *blocks,
	     uint32_t *order)
{
  uint32_t n_blocks = body->counted->blocks.length, n_reached = 0, next = 0;

  for (uint32_t i = 0; i <= n_blocks; i++)
    {
      uint32_t root = i == 0 ? body->counted->entry_block : i - 1;
      if (blocks[root].reached)
	continue;

      blocks[root].reached = true;
      for (order[n_reached++] = root; next < n_reached; next++)
	for (uint32_t n = 0; n < body_n_out_edges (body, order[next]); n++)
	  {
	    const struct counted_edge *edge
	      = body_out_edge (body, order[next], n);
	    if (blocks[edge->to].reached)
	      continue;
	    blocks[edge->to].reached = true;
	    blocks[edge->to].tree_edge = edge;
	    order[n_reached++] = edge->to;
	  }
    }
}

/* Label the BLOCKS of BODY, given their ORDER in the spanning tree.  */

static void
label_blocks (const struct body *body, struct labelled_block *blocks,
	      const uint32_t *order)
{
  const struct counted_function *counted = body->counted;

  /* A block's label is that of its edges out, and also of its edges in.  */
  for (size_t i = 0; i < counted->edges.length; i++)
    {
      const struct counted_edge *edge = &counted->edges.items[i];
      if (blocks[edge->to].tree_edge != edge)
	blocks[edge->from].label ^= cycle_label (i);
    }
  for (size_t i = counted->blocks.length; i-- > 0;)
    {
      struct labelled_block *block = &blocks[order[i]];

      block->block = order[i];
      if (body_n_out_edges (body, order[i]) == 0)
	block->label = cycle_label (counted->edges.length + i);
      if (!block->tree_edge)
	continue;

      uint64_t label = block->label;
      for (uint32_t n = 0; n < body_n_in_edges (body, order[i]); n++)
	{
	  const struct counted_edge *edge = body_in_edge (body, order[i], n);
	  if (edge != block->tree_edge)
	    label ^= cycle_label (edge - counted->edges.items);
	}
      blocks[block->tree_edge->from].label ^= label;
    }
}

uint32_t *
body_find_classes (const struct body *body)
{
  size_t n_blocks = body->counted->blocks.length;
  struct labelled_block *blocks = XCNEWVEC (struct labelled_block, n_blocks);
  uint32_t *order = XNEWVEC (uint32_t, n_blocks);
  uint32_t *classes = XNEWVEC (uint32_t, n_blocks);

  span_blocks (body, blocks, order);
  label_blocks (body, blocks, order);
  qsort (blocks, n_blocks, sizeof *blocks, compare_labels);
  for (size_t i = 0; i < n_blocks; i++)
    classes[blocks[i].block] = (i > 0 && blocks[i].label == blocks[i - 1].label
				  ? classes[blocks[i - 1].block]
				  : blocks[i].block);
  free (order);
  free (blocks);
  return classes;
}
