/* Recognizing the blocks of a function that has changed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The surest pairs are made first: blocks whose contents, test or callee
   occur once on each side, wherever they have moved to.  Each pair then
   vouches for its successors, which tells apart the many copies that macros
   and inlining make.  A wrong pair does little harm, since the flow outvotes
   its count.  */

#include "match/cfg_algorithms.h"

#include "support/count_table.h"

struct aligner
{
  const struct afdo_cfg *old, *now;

  /* By new block, its pair; and by old one, whether it is in any.  */
  struct afdo_block_pair *pairs;
  bool *taken;

  /* The new blocks that are paired, in order of pairing.  */
  AFDO_VEC (uint32_t) paired;
};

/* What a block can be known by.  */

enum feature
{
  CONTENT,
  TEST,
  CALLEE,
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
  AFDO_FOR_EACH_CALL (call, cfg, block)
    if (cfg->calls[call] != AFDO_INDIRECT_CALL)
      return cfg->calls[call];
  return 0;
}

/* Pair the blocks OLD and NOW of ALIGNER, if both are free and they are as
   alike as WANTED.  */

static void
pair (struct aligner *aligner, uint32_t old, uint32_t now,
      enum afdo_likeness wanted)
{
  enum afdo_likeness likeness = AFDO_SAME_PLACE;

  if (aligner->taken[old] || aligner->pairs[now].likeness != AFDO_UNLIKE)
    return;
  for (enum feature feature = CONTENT; feature < N_FEATURES; feature++)
    {
      uint32_t hash = feature_hash (aligner->old, old, feature);
      if (hash != 0 && hash == feature_hash (aligner->now, now, feature))
	likeness
	  = MAX (likeness, feature == CONTENT ? AFDO_IDENTICAL : AFDO_SIMILAR);
    }
  if (likeness < wanted)
    return;
  aligner->taken[old] = true;
  aligner->pairs[now] = (struct afdo_block_pair){ old, likeness };
  AFDO_VEC_PUSH (aligner->paired, now);
}

/* Pair the free blocks of ALIGNER that alone have their FEATURE on both
   sides.  */

static void
pair_unique (struct aligner *aligner, enum feature feature)
{
  /* By hash: how many old and new blocks have it, and the sum of the first. */
  enum
  {
    N_OLD,
    N_NEW,
    OLD_BLOCKS
  };
  struct afdo_count_table table = { 0 };

  for (uint32_t old = 0; old < aligner->old->n_blocks; old++)
    if (!aligner->taken[old])
      {
	uint32_t hash = feature_hash (aligner->old, old, feature);
	afdo_count_table_bump (&table, hash, N_OLD, 1);
	afdo_count_table_bump (&table, hash, OLD_BLOCKS, old);
      }
  for (uint32_t now = 0; now < aligner->now->n_blocks; now++)
    if (aligner->pairs[now].likeness == AFDO_UNLIKE)
      afdo_count_table_bump (&table, feature_hash (aligner->now, now, feature),
			     N_NEW, 1);
  for (uint32_t now = 0; now < aligner->now->n_blocks; now++)
    {
      uint32_t hash = feature_hash (aligner->now, now, feature);
      if (hash != 0 && afdo_count_table_get (&table, hash, N_OLD) == 1
	  && afdo_count_table_get (&table, hash, N_NEW) == 1)
	pair (aligner, afdo_count_table_get (&table, hash, OLD_BLOCKS), now,
	      AFDO_SIMILAR);
    }
  afdo_count_table_free (&table);
}

/* Spread from every pair of ALIGNER, edge by edge, to successors that are as
   alike as WANTED.  Their place alone counts only behind the same test.  */

static void
spread (struct aligner *aligner, enum afdo_likeness wanted)
{
  for (size_t i = 0; i < aligner->paired.length; i++)
    {
      uint32_t now = aligner->paired.items[i],
	       old = aligner->pairs[now].old_block;
      const struct afdo_cfg_block *from = &aligner->old->blocks[old];
      const struct afdo_cfg_block *to = &aligner->now->blocks[now];
      uint32_t n_edges = afdo_block_n_edges (aligner->now, now);

      if (n_edges == afdo_block_n_edges (aligner->old, old)
	  && (wanted > AFDO_SAME_PLACE || from->test == to->test))
	for (uint32_t j = 0; j < n_edges; j++)
	  pair (aligner, aligner->old->edges[from->first_edge + j],
		aligner->now->edges[to->first_edge + j], wanted);
    }
}

struct afdo_block_pair *
afdo_align_blocks (const struct afdo_cfg *old, const struct afdo_cfg *now,
		   bool same_entry)
{
  struct aligner aligner
    = { old, now, XCNEWVEC (struct afdo_block_pair, now->n_blocks),
	.taken = XCNEWVEC (bool, old->n_blocks) };

  for (uint32_t block = AFDO_ENTRY_BLOCK; block <= AFDO_EXIT_BLOCK; block++)
    if (same_entry)
      pair (&aligner, block, block, AFDO_SAME_PLACE);
    else
      aligner.taken[block] = true;

  for (enum feature feature = CONTENT; feature < N_FEATURES; feature++)
    {
      pair_unique (&aligner, feature);
      spread (&aligner, feature == CONTENT ? AFDO_IDENTICAL : AFDO_SIMILAR);
    }
  spread (&aligner, AFDO_SAME_PLACE);
  AFDO_VEC_FREE (aligner.paired);
  free (aligner.taken);
  return aligner.pairs;
}
