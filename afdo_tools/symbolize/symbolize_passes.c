/* How often control passes through source that has no statement markers.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The code of one statement, or of one inlined body, may be in several blocks.
   Some are copies, whose counts add up, and some are parts that run one after
   another, whose counts do not.  Without markers only the graph can tell.  So
   each block's count is followed backwards along the edges, in proportion to
   theirs.  What comes from another of the blocks carries on a pass that began
   there.  What comes round a loop, or from before them all, is a new one.  */

#include "symbolize/symbolize_body.h"

#include "support/sorted_search.h"

/* Executions that have been followed back to the end of BLOCK.  */

struct waiting
{
  uint32_t block;
  double count;
};

/* The search for the passes that begin in one block.  */

struct search
{
  const struct body *body;
  const struct passage *passage;
  uint32_t origin;

  /* The lowest rank among the passage's blocks.  */
  uint32_t first_rank;

  /* The executions that are known to begin a pass.  */
  double fresh;

  /* True if any executions, of this block or an earlier one, have come from
     the passage.  */
  bool sequential;

  /* By rising rank.  */
  struct waiting waiting[MAX_WAITING];
  uint32_t n_waiting;
};

/* Return true if BLOCK is one of those of PASSAGE.  */

static bool
passage_holds (const struct passage *passage, uint32_t block)
{
  size_t n = count_up_to (passage->blocks.items, passage->blocks.length,
			  sizeof (uint64_t), 0, sizeof (uint64_t), block);
  return n > 0 && passage->blocks.items[n - 1] == block;
}

/* Note that COUNT executions of SEARCH come from BLOCK.  */

static void
reach_block (struct search *search, uint32_t block, double count)
{
  const struct block_info *blocks = search->body->blocks.items;
  struct waiting *waiting = search->waiting;
  uint32_t i = 0;

  while (i < search->n_waiting
	 && blocks[waiting[i].block].rank < blocks[block].rank)
    i++;

  if (blocks[block].rank < search->first_rank)
    search->fresh += count;
  else if (passage_holds (search->passage, block))
    search->sequential = true;
  else if (i < search->n_waiting && waiting[i].block == block)
    waiting[i].count += count;
  else if (search->n_waiting < MAX_WAITING)
    {
      memmove (&waiting[i + 1], &waiting[i],
	       (search->n_waiting++ - i) * sizeof *waiting);
      waiting[i] = (struct waiting){ block, count };
    }
}

/* Follow COUNT executions of SEARCH from BLOCK back to the blocks before.  */

static void
step_back (struct search *search, uint32_t block, double count)
{
  const struct body *body = search->body;
  uint32_t n_edges = body_n_in_edges (body, block);
  bool inside = body_is_in_loop (body, search->origin, block);
  double total = block == body->counted->entry_block ? body->counted->head : 0;
  double fresh = total;

  /* What has left a loop came in by its top, however often it went round.  */
  for (uint32_t n = 0; n < n_edges; n++)
    if (inside || !body_closes_loop (body, body_in_edge (body, block, n)))
      total += body_in_edge (body, block, n)->count;
  if ((inside && search->passage->tests
       && body_is_latch (body, search->origin))
      || (block == search->origin && body->blocks.items[block].peeled))
    {
      search->fresh += count;
      return;
    }

  /* Edges that never ran still show that one block follows another.  */
  if (total == 0)
    fresh = total = 1;

  for (uint32_t n = 0; n < n_edges; n++)
    {
      const struct counted_edge *edge = body_in_edge (body, block, n);

      if (!body_closes_loop (body, edge))
	reach_block (search, edge->from, count * (edge->count / total));
      else if (inside)
	fresh += edge->count;
    }
  search->fresh += count * (fresh / total);
}

static int
compare_blocks (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const uint64_t *) left, *(const uint64_t *) right);
}

uint64_t
body_count_passes (const struct body *body, struct passage *passage)
{
  uint32_t first_rank = UINT32_MAX;
  uint64_t passes = 0;
  size_t n_blocks = 0;
  bool ran = false;

  AFDO_VEC_FOR_EACH (block, passage->blocks)
    ran |= body->counted->blocks.items[*block].count != 0;
  if (!ran)
    return 0;

  AFDO_VEC_SORT (passage->blocks, compare_blocks);
  AFDO_VEC_FOR_EACH (block, passage->blocks)
    if (n_blocks == 0 || *block != passage->blocks.items[n_blocks - 1])
      {
	first_rank = MIN (first_rank, body->blocks.items[*block].rank);
	passage->blocks.items[n_blocks++] = *block;
      }
  passage->blocks.length = n_blocks;

  struct search search
    = { .body = body, .passage = passage, .first_rank = first_rank };
  AFDO_VEC_FOR_EACH (block, passage->blocks)
    {
      uint64_t count = body->counted->blocks.items[*block].count;
      if (count == 0 && (!passage->sequential || search.sequential))
	continue;

      search.origin = *block;
      search.fresh = search.n_waiting = 0;
      step_back (&search, *block, 1);
      for (int n = 0; n < MAX_PASS_STEPS && search.n_waiting > 0; n++)
	{
	  struct waiting next = search.waiting[--search.n_waiting];
	  step_back (&search, next.block, next.count);
	}
      afdo_count_add (&passes, count_share (count, search.fresh));
    }
  if (passage->sequential && search.sequential)
    *passage->sequential = true;
  return passes;
}

/* Return true if OCCURRENCE counts, given whether one of its source is
   IN_PLACE.  A test that is ahead of its loop is then the first turn's.  */

static bool
is_believed (const struct occurrence *occurrence, bool in_place)
{
  return (occurrence->kind < OCCURRENCE_LOOSE
	  || (occurrence->kind == OCCURRENCE_LOOSE
	      && !(in_place && occurrence->hoisted)));
}

uint64_t
body_count_unmarked (const struct body *body, const struct occurrence *first,
		     const struct occurrence *end, bool *sequential)
{
  struct passage passage = { .tests = true, .sequential = sequential };
  uint64_t largest = 0;
  bool several = false, in_place = any_in_place (first, end);

  for (const struct occurrence *occurrence = first; occurrence < end;
       occurrence++)
    if (is_believed (occurrence, in_place))
      {
	largest = MAX (largest, occurrence->count);
	several |= occurrence->block != first->block;
      }
  if (!several)
    return largest;

  AFDO_VEC_RESERVE (passage.blocks, (size_t) (end - first));
  for (; first < end; first++)
    if (is_believed (first, in_place) && !first->inlined_call)
      {
	AFDO_VEC_PUSH (passage.blocks, first->block);
	passage.tests &= first->kind == OCCURRENCE_FIXED;
      }
  uint64_t passes = body_count_passes (body, &passage);
  AFDO_VEC_FREE (passage.blocks);
  return MAX (passes, largest);
}
