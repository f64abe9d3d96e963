/* Undoing the merging of tails among the cases of a computed goto.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Where GCC has merged equal tails, the lines of one have the counts of all.
   In most code the branches that lead there outvote that.  But nothing counts
   the edges out of a computed goto, and its cases all end alike.  Only the
   start of a case is firm, since its label is never copied.  */

#include "match/cases.h"

struct case_block
{
  uint32_t n_predecessors;

  /* The case that was last followed to it, and along how many edges.  */
  const struct afdo_observation *start;
  uint32_t n_reached;

  /* The case that it is in, or NULL.  */
  const struct afdo_observation *owner;
};

/* Give the case that begins at START those BLOCKS of CFG to which only it
   leads.  STACK has room for all.  */

static void
follow_case (const struct afdo_cfg *cfg, const struct afdo_observation *start,
	     struct case_block *blocks, uint32_t *stack)
{
  uint32_t depth = 0;

  blocks[start->slot].owner = start;
  stack[depth++] = start->slot;
  while (depth > 0)
    {
      uint32_t block = stack[--depth];

      AFDO_FOR_EACH_EDGE (edge, cfg, block)
	{
	  struct case_block *next = &blocks[cfg->edges[edge]];

	  next->n_reached = next->start == start ? next->n_reached + 1 : 1;
	  next->start = start;
	  if (next->n_reached == next->n_predecessors && !next->owner)
	    {
	      next->owner = start;
	      stack[depth++] = cfg->edges[edge];
	    }
	}
    }
}

void
afdo_limit_cases (const struct afdo_cfg *cfg, const afdo_observations *starts,
		  afdo_observations *observations)
{
  if (starts->length == 0)
    return;

  struct case_block *blocks = XCNEWVEC (struct case_block, cfg->n_blocks);
  uint32_t *stack = XNEWVEC (uint32_t, cfg->n_blocks);

  for (uint32_t edge = 0; edge < cfg->n_edges; edge++)
    blocks[cfg->edges[edge]].n_predecessors++;
  AFDO_VEC_FOR_EACH (start, *starts)
    follow_case (cfg, start, blocks, stack);
  for (size_t i = 0, length = observations->length; i < length; i++)
    {
      struct afdo_observation lowered = observations->items[i];
      const struct afdo_observation *start
	= lowered.slot < cfg->n_blocks ? blocks[lowered.slot].owner : NULL;

      if (!start || lowered.count <= start->count)
	continue;

      /* The count of all the tails stays as an upper bound.  It tells how the
	 tests go in those that were merged away.  */
      observations->items[i].deficit_cost = 0;
      lowered.count = start->count;
      AFDO_VEC_PUSH (*observations, lowered);
    }
  free (stack);
  free (blocks);
}
