/* Flows along the paths of a CFG.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/cfg_algorithms.h"

#include <assert.h>

#define NONE UINT32_MAX

/* How a search came to a block.  */

struct step
{
  uint64_t cost;
  uint32_t block;
  uint32_t edge;
  bool reached;
  bool queued;
};

/* Return a new array with the cheapest path to each block of BODY from START.
   An edge is free if it has COUNTS, and one that GCC expects never to be taken
   costs more than any path of others.  */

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
	  uint32_t slot = afdo_edge_slot (cfg, edge);
	  uint64_t cost = steps[block].cost;

	  if (counts[slot] == 0)
	    cost += body->guesses[slot] == 0 ? cfg->n_blocks : 1;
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

void
afdo_connect_loops (const struct afdo_body *body, uint64_t *counts)
{
  struct step *steps = search (body, counts, AFDO_ENTRY_BLOCK);

  for (uint32_t block = AFDO_EXIT_BLOCK + 1; block < body->cfg.n_blocks;
       block++)
    if (counts[block] != 0 && steps[block].cost != 0)
      {
	afdo_add_executions (body, counts, block, 1);
	free (steps);
	steps = search (body, counts, AFDO_ENTRY_BLOCK);
      }
  free (steps);
}

uint64_t
afdo_largest_count (const struct afdo_body *body, const uint64_t *counts)
{
  uint64_t largest = 0;

  for (uint32_t block = 0; block < body->cfg.n_blocks; block++)
    largest = MAX (largest, counts[block]);
  return largest;
}

void
afdo_verify_flow (const struct afdo_body *body, const uint64_t *counts)
{
  const struct afdo_cfg *cfg = &body->cfg;
  uint64_t *inflows = XCNEWVEC (uint64_t, cfg->n_blocks);
  struct step *steps = search (body, counts, AFDO_ENTRY_BLOCK);

  inflows[AFDO_ENTRY_BLOCK] = counts[AFDO_ENTRY_BLOCK];
  for (uint32_t edge = 0; edge < cfg->n_edges; edge++)
    inflows[cfg->edges[edge]] += counts[afdo_edge_slot (cfg, edge)];

  /* Flow may begin in dead code, and must end somewhere in an endless loop. */
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    if (steps[block].reached)
      {
	uint64_t outflow = 0;

	assert (inflows[block] == counts[block]);
	AFDO_FOR_EACH_EDGE (edge, cfg, block)
	  outflow += counts[afdo_edge_slot (cfg, edge)];
	if (outflow != counts[block] && afdo_block_n_edges (cfg, block) != 0)
	  {
	    struct step *onward = search (body, counts, block);
	    assert (find_end (cfg, onward) == NONE);
	    free (onward);
	  }
      }
  free (steps);
  free (inflows);
}

void
afdo_verify_body (const struct afdo_body *body)
{
  const struct afdo_cfg *cfg = &body->cfg;
  const struct afdo_cfg_block *end = &cfg->blocks[cfg->n_blocks];

  assert (end->first_edge == cfg->n_edges && end->first_call == cfg->n_calls);
  for (uint32_t edge = 0; edge < cfg->n_edges; edge++)
    assert (cfg->edges[edge] != AFDO_ENTRY_BLOCK
	    && cfg->edges[edge] < cfg->n_blocks);

  for (uint32_t i = 0; i < body->n_statements; i++)
    {
      const struct afdo_statement *statement = &body->statements[i];

      assert (statement->scope < body->n_scopes);
      assert (statement->slot < afdo_cfg_n_slots (&body->cfg));
      if (statement->kind == AFDO_STATEMENT_CALL)
	assert (statement->index < body->cfg.n_calls);
      else if (statement->kind == AFDO_STATEMENT_INLINED)
	assert (statement->scope < statement->index
		&& statement->index < body->n_scopes);
      if (i > 0)
	assert ((AFDO_COMPARE (statement[-1].scope, statement->scope)
		   ?: AFDO_COMPARE (statement[-1].line, statement->line))
		<= 0);
    }
}
