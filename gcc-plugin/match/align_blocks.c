/* Recognizing the blocks of a function that has changed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The surest pairs are made first: blocks whose contents, test or callee
   occur once on each side, wherever they have moved to.  Each pair then
   vouches for its neighbours in the graph, which tells apart the many copies
   that macros and inlining make.  Where new code has come between, the order
   of the source does the same.  A wrong pair does little harm, since the flow
   outvotes its count.  */

#include "match/align_blocks.h"

#include "support/vec.h"

#define NONE UINT32_MAX

/* How many neighbours, or blocks in a row, are searched for a partner.  */
#define MAX_SEARCH 256

struct side
{
  const struct afdo_cfg *cfg;

  /* By block, the one on the other side or NONE.  */
  uint32_t *partners;

  /* The blocks with an edge to block B are from SOURCES[FIRST_SOURCE[B]] up
     to those of the next.  */
  uint32_t *first_source;
  uint32_t *sources;
};

struct aligner
{
  struct side old, now;

  /* The new blocks that are paired, in order of pairing.  */
  AFDO_VEC (uint32_t) paired;
};

struct neighbours
{
  const uint32_t *blocks;
  uint32_t length;
};

static void
start_side (struct side *side, const struct afdo_cfg *cfg)
{
  size_t size = cfg->n_blocks * sizeof (uint32_t);

  side->cfg = cfg;
  side->partners = memset (xmalloc (size), 0xff, size);
  side->first_source = XCNEWVEC (uint32_t, cfg->n_blocks + 1);
  side->sources = XNEWVEC (uint32_t, cfg->n_edges);
  for (uint32_t edge = 0; edge < cfg->n_edges; edge++)
    side->first_source[cfg->edges[edge]]++;
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    side->first_source[block + 1] += side->first_source[block];
  for (uint32_t block = cfg->n_blocks; block-- > 0;)
    AFDO_FOR_EACH_EDGE (edge, cfg, block)
      side->sources[--side->first_source[cfg->edges[edge]]] = block;
}

static void
free_side (struct side *side)
{
  free (side->partners);
  free (side->first_source);
  free (side->sources);
}

static struct neighbours
successors (const struct side *side, uint32_t block)
{
  const struct afdo_cfg *cfg = side->cfg;
  return (struct neighbours){ cfg->edges + cfg->blocks[block].first_edge,
			      afdo_block_n_edges (cfg, block) };
}

static struct neighbours
predecessors (const struct side *side, uint32_t block)
{
  const uint32_t *first = &side->first_source[block];
  return (struct neighbours){ side->sources + first[0], first[1] - first[0] };
}

/* Return the hash of the first or, if LAST, the last direct callee in BLOCK
   of CFG, or 0.  */

static uint32_t
outer_callee (const struct afdo_cfg *cfg, uint32_t block, bool last)
{
  uint32_t callee = 0;

  AFDO_FOR_EACH_CALL (call, cfg, block)
    if (cfg->calls[call] != AFDO_INDIRECT_CALL && (last || !callee))
      callee = cfg->calls[call];
  return callee;
}

/* What a block can be known by.  */

enum feature
{
  CONTENT,
  TEST,
  FIRST_CALLEE,
  LAST_CALLEE,
  N_FEATURES
};

/* Return the hash of FEATURE in BLOCK of CFG, or 0 if it lacks that.  */

static uint32_t
feature_hash (const struct afdo_cfg *cfg, uint32_t block, enum feature feature)
{
  if (feature == CONTENT)
    return cfg->blocks[block].content;
  if (feature == TEST)
    return cfg->blocks[block].test;
  return outer_callee (cfg, block, feature == LAST_CALLEE);
}

static enum afdo_likeness
likeness (const struct aligner *aligner, uint32_t old, uint32_t now)
{
  for (enum feature feature = CONTENT; feature < N_FEATURES; feature++)
    {
      uint32_t hash = feature_hash (aligner->old.cfg, old, feature);
      if (hash != 0 && hash == feature_hash (aligner->now.cfg, now, feature))
	return feature == CONTENT ? AFDO_IDENTICAL : AFDO_SIMILAR;
    }
  return AFDO_SAME_PLACE;
}

static bool
are_free (const struct aligner *aligner, uint32_t old, uint32_t now)
{
  return (aligner->old.partners[old] == NONE
	  && aligner->now.partners[now] == NONE);
}

static void
pair (struct aligner *aligner, uint32_t old, uint32_t now)
{
  aligner->old.partners[old] = now;
  aligner->now.partners[now] = old;
  AFDO_VEC_PUSH (aligner->paired, now);
}

struct keyed_block
{
  uint32_t hash;
  bool is_new;
  uint32_t block;
};

static int
compare_keyed_blocks (const void *left, const void *right)
{
  const struct keyed_block *a = left, *b = right;
  return (a->hash != b->hash ? AFDO_COMPARE (a->hash, b->hash)
			     : AFDO_COMPARE (a->is_new, b->is_new));
}

/* Pair the free blocks that alone have their FEATURE on both sides.  */

static void
pair_unique (struct aligner *aligner, enum feature feature)
{
  AFDO_VEC (struct keyed_block) keyed = { 0 };

  for (int is_new = 0; is_new < 2; is_new++)
    {
      const struct side *side = is_new ? &aligner->now : &aligner->old;
      for (uint32_t block = 0; block < side->cfg->n_blocks; block++)
	{
	  uint32_t hash = feature_hash (side->cfg, block, feature);
	  if (hash != 0 && side->partners[block] == NONE)
	    AFDO_VEC_PUSH (keyed, (struct keyed_block){ hash, is_new, block });
	}
    }

  AFDO_VEC_SORT (keyed, compare_keyed_blocks);
  for (size_t i = 0, end; i < keyed.length; i = end)
    {
      const struct keyed_block *first = &keyed.items[i];
      for (end = i;
	   end < keyed.length && keyed.items[end].hash == first->hash;)
	end++;
      if (end - i == 2 && !first[0].is_new && first[1].is_new)
	pair (aligner, first[0].block, first[1].block);
    }
  AFDO_VEC_FREE (keyed);
}

/* Pair each free block among NOW with the one free block among OLD that is
   at least as alike as WANTED.  */

static void
pair_neighbours (struct aligner *aligner, struct neighbours old,
		 struct neighbours now, enum afdo_likeness wanted)
{
  for (uint32_t i = 0; i < now.length && old.length <= MAX_SEARCH; i++)
    {
      uint32_t found = NONE, n_found = 0;
      for (uint32_t j = 0; j < old.length; j++)
	if (are_free (aligner, old.blocks[j], now.blocks[i])
	    && likeness (aligner, old.blocks[j], now.blocks[i]) >= wanted)
	  found = old.blocks[j], n_found++;
      if (n_found == 1)
	pair (aligner, found, now.blocks[i]);
    }
}

/* Pair the successors of the paired blocks OLD and NOW, edge by edge, if they
   are at least as alike as WANTED.  */

static void
pair_edgewise (struct aligner *aligner, uint32_t old, uint32_t now,
	       enum afdo_likeness wanted)
{
  struct neighbours from = successors (&aligner->old, old);
  struct neighbours to = successors (&aligner->now, now);

  if (from.length != to.length
      || (wanted == AFDO_SAME_PLACE
	  && aligner->old.cfg->blocks[old].test
	       != aligner->now.cfg->blocks[now].test))
    return;
  for (uint32_t i = 0; i < to.length; i++)
    if (are_free (aligner, from.blocks[i], to.blocks[i])
	&& likeness (aligner, from.blocks[i], to.blocks[i]) >= wanted
	&& (wanted > AFDO_SAME_PLACE
	    || predecessors (&aligner->old, from.blocks[i]).length
		 == predecessors (&aligner->now, to.blocks[i]).length))
      pair (aligner, from.blocks[i], to.blocks[i]);
}

/* Spread from every pair of ALIGNER to neighbours as alike as WANTED.  */

static void
spread (struct aligner *aligner, enum afdo_likeness wanted)
{
  for (size_t i = 0; i < aligner->paired.length; i++)
    {
      uint32_t now = aligner->paired.items[i];
      uint32_t old = aligner->now.partners[now];

      pair_edgewise (aligner, old, now, wanted);
      if (wanted == AFDO_SAME_PLACE)
	continue;
      pair_neighbours (aligner, successors (&aligner->old, old),
		       successors (&aligner->now, now), wanted);
      pair_neighbours (aligner, predecessors (&aligner->old, old),
		       predecessors (&aligner->now, now), wanted);
    }
}

/* Pair each free block with the first that is as alike as WANTED among the
   free ones after the partner of the last paired block before it.  */

static void
pair_in_order (struct aligner *aligner, enum afdo_likeness wanted)
{
  uint32_t last = AFDO_EXIT_BLOCK;

  for (uint32_t now = last + 1; now < aligner->now.cfg->n_blocks; now++)
    {
      uint32_t end = MIN (last + MAX_SEARCH, aligner->old.cfg->n_blocks);
      for (uint32_t old = last + 1; old < end && are_free (aligner, old, now);
	   old++)
	if (likeness (aligner, old, now) >= wanted)
	  pair (aligner, old, now);
      if (aligner->now.partners[now] != NONE)
	last = aligner->now.partners[now];
    }
}

struct afdo_block_pair *
afdo_align_blocks (const struct afdo_cfg *old, const struct afdo_cfg *now,
		   bool same_entry)
{
  struct aligner aligner = { 0 };

  start_side (&aligner.old, old);
  start_side (&aligner.now, now);
  pair (&aligner, AFDO_ENTRY_BLOCK, AFDO_ENTRY_BLOCK);
  pair (&aligner, AFDO_EXIT_BLOCK, AFDO_EXIT_BLOCK);
  if (!same_entry)
    aligner.paired.length = 0;

  pair_unique (&aligner, CONTENT);
  spread (&aligner, AFDO_IDENTICAL);
  pair_in_order (&aligner, AFDO_IDENTICAL);
  for (enum feature feature = CONTENT; feature < N_FEATURES; feature++)
    pair_unique (&aligner, feature);
  spread (&aligner, AFDO_SIMILAR);
  pair_in_order (&aligner, AFDO_SIMILAR);
  spread (&aligner, AFDO_SAME_PLACE);

  struct afdo_block_pair *pairs
    = XCNEWVEC (struct afdo_block_pair, now->n_blocks);
  AFDO_VEC_FOR_EACH (block, aligner.paired)
    {
      uint32_t partner = aligner.now.partners[*block];
      pairs[*block]
	= (struct afdo_block_pair){ partner,
				    likeness (&aligner, partner, *block) };
    }
  AFDO_VEC_FREE (aligner.paired);
  free_side (&aligner.old);
  free_side (&aligner.now);
  return pairs;
}
