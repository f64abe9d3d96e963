/* The shape of a function's machine blocks.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/symbolize_body.h"

void
body_index_edges (struct body *body)
{
  const struct counted_function *counted = body->counted;
  size_t n_blocks = counted->blocks.length;

  body->blocks.length = body->in_edges.length = 0;
  AFDO_VEC_RESERVE (body->blocks, n_blocks + 1);
  AFDO_VEC_RESERVE (body->in_edges, counted->edges.length);
  body->blocks.length = n_blocks + 1;
  body->in_edges.length = counted->edges.length;

  struct block_facts *blocks = body->blocks.items;
  memset (blocks, 0, (n_blocks + 1) * sizeof *blocks);
  AFDO_VEC_FOR_EACH (edge, counted->edges)
    {
      blocks[edge->from + 1].first_out++;
      blocks[edge->to].first_in++;
    }
  for (size_t i = 1; i <= n_blocks; i++)
    {
      blocks[i].first_out += blocks[i - 1].first_out;
      blocks[i].first_in += blocks[i - 1].first_in;
    }
  for (size_t i = counted->edges.length; i-- > 0;)
    body->in_edges.items[--blocks[counted->edges.items[i].to].first_in] = i;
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
