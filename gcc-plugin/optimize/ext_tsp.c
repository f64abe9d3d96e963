/* Ordering blocks by the extended travelling salesman score.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The score is that of Newell and Pupyrev, "Improved basic block reordering"
   (2020): an edge earns its count if it falls through, and a little of that if
   it is a short jump.  Each block begins as a chain.  The two chains that gain
   most are merged, until none do.  One of the two may be cut for that, which
   mends an earlier greedy choice.  */

#include "support/vec.h"

#include "optimize/ext_tsp.h"
#include "optimize/tuning.h"

typedef AFDO_VEC (uint32_t) indices;

/* A chain has the index of the block that it began as.  */

struct chain
{
  indices blocks;

  /* The edges between its own blocks, and those to or from other chains.  */
  indices inner, outer;

  uint32_t size;
  double count;

  /* The number of the last merge that changed it.  */
  uint32_t version;
};

struct place
{
  uint32_t chain, offset;
};

/* The pieces of a merge: the host before its cut and after, and the guest.  */

enum piece
{
  HEAD,
  TAIL,
  GUEST,
  N_PIECES
};

static const enum piece arrangements[][N_PIECES]
  = { { HEAD, GUEST, TAIL }, { GUEST, TAIL, HEAD }, { TAIL, HEAD, GUEST } };

struct merge
{
  uint32_t host, guest;

  /* An offset in the host, and the order of the pieces.  */
  uint32_t cut;
  const enum piece *order;

  double gain;

  /* How many merges had been made when this one was found.  */
  uint32_t version;
};

struct layout
{
  const struct afdo_layout_block *blocks;
  const struct afdo_layout_edge *edges;
  struct place *places;
  struct chain *chains;

  /* The best for each pair of chains.  Some may be out of date.  */
  AFDO_VEC (struct merge) merges;
  uint32_t version;
};

/* Return the score of EDGE of LAYOUT if its blocks begin at FROM and TO.  */

static double
edge_score (const struct layout *layout, const struct afdo_layout_edge *edge,
	    uint32_t from, uint32_t to)
{
  uint32_t end = from + layout->blocks[edge->from].size;
  double reach = (to >= end ? (to - end) / (double) FORWARD_REACH
			    : (end - to) / (double) BACKWARD_REACH);

  return edge->count
	 * (to == end ? edge->fallthru_weight
		      : JUMP_WEIGHT * MAX (1 - reach, 0));
}

/* Set SHIFTS to how far MERGE of LAYOUT moves each of its pieces.  */

static void
find_shifts (const struct layout *layout, const struct merge *merge,
	     uint32_t *shifts)
{
  const uint32_t sizes[N_PIECES]
    = { merge->cut, layout->chains[merge->host].size - merge->cut,
	layout->chains[merge->guest].size };
  uint32_t offset = 0;

  for (int i = 0; i < N_PIECES; offset += sizes[merge->order[i++]])
    shifts[merge->order[i]] = offset;
  shifts[TAIL] -= merge->cut;
}

static enum piece
piece_of (const struct merge *merge, struct place place)
{
  return (place.chain == merge->guest ? GUEST
	  : place.offset < merge->cut ? HEAD
				      : TAIL);
}

/* Return what MERGE of LAYOUT, with its SHIFTS, adds to the score of EDGES. */

static double
score_change (const struct layout *layout, const struct merge *merge,
	      const uint32_t *shifts, const indices *edges)
{
  double change = 0;

  AFDO_VEC_FOR_EACH (index, *edges)
    {
      const struct afdo_layout_edge *edge = &layout->edges[*index];
      struct place from = layout->places[edge->from];
      struct place to = layout->places[edge->to];
      enum piece source = piece_of (merge, from);
      enum piece target = piece_of (merge, to);

      if (source == target)
	continue;
      change += edge_score (layout, edge, from.offset + shifts[source],
			    to.offset + shifts[target]);
      if (from.chain == to.chain)
	change -= edge_score (layout, edge, from.offset, to.offset);
    }
  return change;
}

/* Replace *BEST by MERGE of LAYOUT in an order that gains more, if there is
   one.  BETWEEN are the edges between its chains.  */

static void
try_cut (const struct layout *layout, struct merge merge,
	 const indices *between, struct merge *best)
{
  const struct chain *host = &layout->chains[merge.host];
  bool whole = merge.cut == 0 || merge.cut == host->size;
  struct place entry = layout->places[0];

  if (!whole && host->blocks.length > MAX_CUT_CHAIN)
    return;
  for (size_t i = 0; i < (whole ? 1 : ARRAY_SIZE (arrangements)); i++)
    {
      uint32_t shifts[N_PIECES];

      merge.order = arrangements[i];
      find_shifts (layout, &merge, shifts);
      if ((entry.chain == merge.host || entry.chain == merge.guest)
	  && shifts[piece_of (&merge, entry)] != 0)
	continue;
      merge.gain = score_change (layout, &merge, shifts, between);
      if (!whole)
	merge.gain += score_change (layout, &merge, shifts, &host->inner);
      if (merge.gain > best->gain)
	*best = merge;
    }
}

/* Note the best merge of the two chains of LAYOUT that have the edges BETWEEN
   them.  A cut can only pay where one of those then falls through.  */

static void
find_merge (struct layout *layout, const indices *between)
{
  struct merge best = { .gain = 0 };

  AFDO_VEC_FOR_EACH (index, *between)
    {
      const struct afdo_layout_edge *edge = &layout->edges[*index];
      struct place from = layout->places[edge->from];
      struct place to = layout->places[edge->to];
      const struct merge tries[]
	= { { .host = from.chain,
	      .guest = to.chain,
	      .cut = from.offset + layout->blocks[edge->from].size },
	    { .host = to.chain, .guest = from.chain, .cut = to.offset },
	    { .host = to.chain, .guest = from.chain },
	    { .host = from.chain, .guest = to.chain } };

      /* The last two are the same for all the edges.  */
      for (int i = 0; i < (index == between->items ? 4 : 2); i++)
	try_cut (layout, tries[i], between, &best);
    }
  best.version = layout->version;
  if (best.gain > 0)
    AFDO_VEC_PUSH (layout->merges, best);
}

/* Return the chain that edge number INDEX of LAYOUT joins to CHAIN.  */

static uint32_t
other_chain (const struct layout *layout, uint32_t index, uint32_t chain)
{
  uint32_t from = layout->places[layout->edges[index].from].chain;
  return from != chain ? from : layout->places[layout->edges[index].to].chain;
}

static int
compare_keys (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const uint64_t *) left, *(const uint64_t *) right);
}

/* Note the merges of CHAIN in LAYOUT with its neighbours from FIRST on.  */

static void
find_merges (struct layout *layout, uint32_t chain, uint32_t first)
{
  AFDO_VEC (uint64_t) keys = { 0 };
  indices between = { 0 };

  AFDO_VEC_FOR_EACH (index, layout->chains[chain].outer)
    AFDO_VEC_PUSH (keys, (uint64_t) other_chain (layout, *index, chain) << 32
			   | *index);
  AFDO_VEC_SORT (keys, compare_keys);
  AFDO_VEC_FOR_EACH (key, keys)
    {
      AFDO_VEC_PUSH (between, (uint32_t) *key);
      if (key != &AFDO_VEC_LAST (keys) && key[1] >> 32 == *key >> 32)
	continue;
      if (*key >> 32 >= first)
	find_merge (layout, &between);
      between.length = 0;
    }
  AFDO_VEC_FREE (between);
  AFDO_VEC_FREE (keys);
}

/* Drop the merges of LAYOUT that are out of date, and return the best of the
   others, or NULL.  */

static const struct merge *
best_merge (struct layout *layout)
{
  struct merge *kept = layout->merges.items, *best = NULL;

  AFDO_VEC_FOR_EACH (merge, layout->merges)
    if (layout->chains[merge->host].version <= merge->version
	&& layout->chains[merge->guest].version <= merge->version)
      {
	*kept = *merge;
	if (!best || kept->gain > best->gain)
	  best = kept;
	kept++;
      }
  layout->merges.length = kept - layout->merges.items;
  return best;
}

static void
free_chain (struct chain *chain)
{
  AFDO_VEC_FREE (chain->blocks);
  AFDO_VEC_FREE (chain->inner);
  AFDO_VEC_FREE (chain->outer);
}

/* Add the edges of PART to WHOLE, which is to be chain number INDEX of LAYOUT.
   Both parts have those that joined them, so only one passes these on.  */

static void
take_edges (const struct layout *layout, struct chain *whole, uint32_t index,
	    const struct chain *part)
{
  AFDO_VEC_FOR_EACH (edge, part->inner)
    AFDO_VEC_PUSH (whole->inner, *edge);
  AFDO_VEC_FOR_EACH (edge, part->outer)
    if (other_chain (layout, *edge, index) != index)
      AFDO_VEC_PUSH (whole->outer, *edge);
    else if (part == &layout->chains[index])
      AFDO_VEC_PUSH (whole->inner, *edge);
}

/* Carry out MERGE in LAYOUT.  The result takes the place of the host.  */

static void
merge_chains (struct layout *layout, struct merge merge)
{
  struct chain *host = &layout->chains[merge.host];
  struct chain *guest = &layout->chains[merge.guest];
  struct chain whole
    = { .count = host->count + guest->count, .version = ++layout->version };

  for (int i = 0; i < N_PIECES; i++)
    AFDO_VEC_FOR_EACH (block, (merge.order[i] == GUEST ? guest : host)->blocks)
      if (piece_of (&merge, layout->places[*block]) == merge.order[i])
	AFDO_VEC_PUSH (whole.blocks, *block);
  AFDO_VEC_FOR_EACH (block, whole.blocks)
    {
      layout->places[*block] = (struct place){ merge.host, whole.size };
      whole.size += layout->blocks[*block].size;
    }
  take_edges (layout, &whole, merge.host, host);
  take_edges (layout, &whole, merge.host, guest);

  free_chain (host);
  free_chain (guest);
  *host = whole;
  guest->version = whole.version;
}

/* Order two chains with the entry first, and then by falling density.  */

static int
compare_chains (const void *left, const void *right)
{
  const struct chain *a = left, *b = right;

  if (a->blocks.length == 0 || b->blocks.length == 0)
    return AFDO_COMPARE (b->blocks.length, a->blocks.length);

  uint32_t first_a = a->blocks.items[0], first_b = b->blocks.items[0];
  int order = AFDO_COMPARE (b->count / b->size, a->count / a->size);
  return first_a && first_b && order ? order : AFDO_COMPARE (first_a, first_b);
}

/* Return the score of the N_EDGES edges of LAYOUT with its N_BLOCKS blocks in
   ORDER, or if that is NULL, in that of their indices.  */

static double
total_score (struct layout *layout, const uint32_t *order, uint32_t n_blocks,
	     uint32_t n_edges)
{
  double score = 0;

  for (uint32_t i = 0, offset = 0; i < n_blocks; i++)
    {
      layout->places[order ? order[i] : i].offset = offset;
      offset += layout->blocks[order ? order[i] : i].size;
    }
  for (uint32_t i = 0; i < n_edges; i++)
    score += edge_score (layout, &layout->edges[i],
			 layout->places[layout->edges[i].from].offset,
			 layout->places[layout->edges[i].to].offset);
  return score;
}

void
afdo_order_blocks (const struct afdo_layout_block *blocks, uint32_t n_blocks,
		   const struct afdo_layout_edge *edges, uint32_t n_edges,
		   uint32_t *order)
{
  struct chain *chains = XCNEWVEC (struct chain, n_blocks);
  struct layout layout = { .blocks = blocks,
			   .edges = edges,
			   .places = XCNEWVEC (struct place, n_blocks),
			   .chains = chains };

  for (uint32_t i = 0; i < n_blocks; i++)
    {
      AFDO_VEC_PUSH (chains[i].blocks, i);
      chains[i].size = blocks[i].size;
      chains[i].count = blocks[i].count * blocks[i].size;
      layout.places[i].chain = i;
    }
  for (uint32_t i = 0; i < n_edges; i++)
    if (edges[i].from != edges[i].to)
      {
	AFDO_VEC_PUSH (chains[edges[i].from].outer, i);
	AFDO_VEC_PUSH (chains[edges[i].to].outer, i);
      }
  for (uint32_t i = 0; i < n_blocks; i++)
    find_merges (&layout, i, i);

  for (const struct merge *best; (best = best_merge (&layout));)
    {
      uint32_t host = best->host;
      merge_chains (&layout, *best);
      find_merges (&layout, host, 0);
    }

  qsort (chains, n_blocks, sizeof *chains, compare_chains);
  for (uint32_t i = 0, n = 0; i < n_blocks; free_chain (&chains[i++]))
    AFDO_VEC_FOR_EACH (block, chains[i].blocks)
      order[n++] = *block;
  if (total_score (&layout, order, n_blocks, n_edges)
      <= total_score (&layout, NULL, n_blocks, n_edges))
    for (uint32_t i = 0; i < n_blocks; i++)
      order[i] = i;

  AFDO_VEC_FREE (layout.merges);
  free (layout.places);
  free (chains);
}
