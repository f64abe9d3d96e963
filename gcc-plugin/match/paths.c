/* Adding executions to a flow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/paths.h"

#include "support/vec.h"

#define NONE UINT32_MAX

/* What an edge costs at the least, and how unlikely one is taken to be at the
   most.  */
#define STEP_COST 0.01
#define MIN_PROBABILITY 1e-6

/* How the search came to a block.  */

struct step
{
  double cost;
  uint32_t block;
  uint32_t edge;
  bool reached;
  bool queued;
};

/* Return the odds against EDGE out of BLOCK in BODY, by its COUNTS if it has
   any and otherwise by the guesses.  */

static double
edge_cost (const struct afdo_body *body, const uint64_t *counts,
	   uint32_t block, uint32_t edge)
{
  uint32_t slot = afdo_edge_slot (&body->cfg, edge);
  double weight = 1 + counts[block] / 4.0;
  double probability
    = (counts[slot] + weight * body->guesses[slot]) / (counts[block] + weight);

  return STEP_COST + MAX (1 / MAX (probability, MIN_PROBABILITY) - 1, 0);
}

/* Return a new array with the cheapest path to each block of BODY from
   START.  */

static struct step *
search (const struct afdo_body *body, const uint64_t *counts, uint32_t start)
{
  const struct afdo_cfg *cfg = &body->cfg;
  struct step *steps = XCNEWVEC (struct step, cfg->n_blocks);
  uint32_t *queue = XNEWVEC (uint32_t, cfg->n_blocks);
  size_t head = 0, tail = 0;

  steps[start].reached = true;
  queue[tail++] = start;
  while (head < tail)
    {
      uint32_t block = queue[head++ % cfg->n_blocks];

      steps[block].queued = false;
      AFDO_FOR_EACH_EDGE (edge, cfg, block)
	{
	  struct step *next = &steps[cfg->edges[edge]];
	  double cost
	    = steps[block].cost + edge_cost (body, counts, block, edge);
	  if (next->reached && cost >= next->cost)
	    continue;
	  if (!next->queued)
	    queue[tail++ % cfg->n_blocks] = cfg->edges[edge];
	  *next = (struct step){ cost, block, edge, true, true };
	}
    }
  free (queue);
  return steps;
}

/* Return the cheapest end of CFG that STEPS reach: the exit if they do, or
   else a block with no successors, or else NONE.  */

static uint32_t
find_end (const struct afdo_cfg *cfg, const struct step *steps)
{
  uint32_t end = NONE;

  for (uint32_t block = AFDO_EXIT_BLOCK;
       block < cfg->n_blocks && end != AFDO_EXIT_BLOCK; block++)
    if (steps[block].reached && afdo_block_n_edges (cfg, block) == 0
	&& (end == NONE || steps[block].cost < steps[end].cost))
      end = block;
  return end;
}

bool
afdo_reaches_end (const struct afdo_body *body, const uint64_t *counts,
		  uint32_t block)
{
  struct step *steps = search (body, counts, block);
  bool reaches = find_end (&body->cfg, steps) != NONE;

  free (steps);
  return reaches;
}

/* Add AMOUNT to the COUNTS of CFG along STEPS from after START up to END. */

static void
add_along (const struct afdo_cfg *cfg, const struct step *steps,
	   uint32_t start, uint32_t end, uint64_t amount, uint64_t *counts)
{
  for (uint32_t block = end; block != start; block = steps[block].block)
    {
      counts[block] += amount;
      counts[afdo_edge_slot (cfg, steps[block].edge)] += amount;
    }
}

void
afdo_add_executions (const struct afdo_body *body, uint64_t *counts,
		     uint32_t block, uint64_t amount)
{
  struct step *in = search (body, counts, AFDO_ENTRY_BLOCK);
  struct step *out = search (body, counts, block);
  uint32_t end = find_end (&body->cfg, out);

  if (in[block].reached)
    {
      counts[AFDO_ENTRY_BLOCK] += amount;
      add_along (&body->cfg, in, AFDO_ENTRY_BLOCK, block, amount, counts);
      if (end != NONE)
	add_along (&body->cfg, out, block, end, amount, counts);
    }
  free (in);
  free (out);
}

/* Set ENTERED for START, and for all of CFG that its COUNTS lead on to.
   STACK has room for every block.  */

static void
enter (const struct afdo_cfg *cfg, const uint64_t *counts, uint32_t start,
       bool *entered, uint32_t *stack)
{
  uint32_t depth = 0;

  entered[stack[depth++] = start] = true;
  while (depth > 0)
    {
      uint32_t block = stack[--depth];
      AFDO_FOR_EACH_EDGE (edge, cfg, block)
	if (counts[afdo_edge_slot (cfg, edge)] != 0
	    && !entered[cfg->edges[edge]])
	  entered[stack[depth++] = cfg->edges[edge]] = true;
    }
}

void
afdo_connect_loops (const struct afdo_body *body, uint64_t *counts)
{
  const struct afdo_cfg *cfg = &body->cfg;
  bool *entered = XCNEWVEC (bool, cfg->n_blocks);
  uint32_t *stack = XNEWVEC (uint32_t, cfg->n_blocks);

  enter (cfg, counts, AFDO_ENTRY_BLOCK, entered, stack);
  for (uint32_t block = AFDO_EXIT_BLOCK + 1; block < cfg->n_blocks; block++)
    if (counts[block] != 0 && !entered[block])
      {
	afdo_add_executions (body, counts, block, 1);
	memset (entered, 0, cfg->n_blocks);
	enter (cfg, counts, AFDO_ENTRY_BLOCK, entered, stack);
      }
  free (stack);
  free (entered);
}

uint32_t *
afdo_postorder (const struct afdo_cfg *cfg, uint32_t *length)
{
  uint32_t *order = XNEWVEC (uint32_t, cfg->n_blocks);
  uint32_t *stack = XNEWVEC (uint32_t, cfg->n_blocks);

  /* By block: one more than the number of its edges followed so far.  */
  uint32_t *progress = XCNEWVEC (uint32_t, cfg->n_blocks);
  uint32_t depth = 0;

  *length = 0;
  stack[depth++] = AFDO_ENTRY_BLOCK;
  progress[AFDO_ENTRY_BLOCK] = 1;
  while (depth > 0)
    {
      uint32_t block = stack[depth - 1];
      if (progress[block] > afdo_block_n_edges (cfg, block))
	{
	  order[(*length)++] = stack[--depth];
	  continue;
	}

      uint32_t next
	= cfg->edges[cfg->blocks[block].first_edge + progress[block]++ - 1];
      if (progress[next] == 0)
	{
	  progress[next] = 1;
	  stack[depth++] = next;
	}
    }
  free (progress);
  free (stack);
  return order;
}
