/* Checking what the steps of matching hand to one another.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/verify.h"

#include <assert.h>

#include "match/paths.h"
#include "support/system.h"

void
afdo_verify_cfg (const struct afdo_cfg *cfg)
{
  const struct afdo_cfg_block *end = &cfg->blocks[cfg->n_blocks];

  assert (cfg->n_blocks > AFDO_EXIT_BLOCK);
  assert (end->first_edge == cfg->n_edges && end->first_call == cfg->n_calls);
  for (const struct afdo_cfg_block *block = cfg->blocks; block < end; block++)
    assert (block->first_edge <= block[1].first_edge
	    && block->first_call <= block[1].first_call);
  for (uint32_t edge = 0; edge < cfg->n_edges; edge++)
    assert (cfg->edges[edge] != AFDO_ENTRY_BLOCK
	    && cfg->edges[edge] < cfg->n_blocks);
}

void
afdo_verify_statements (const struct afdo_body *body)
{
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

void
afdo_verify_flow (const struct afdo_body *body, const uint64_t *counts)
{
  const struct afdo_cfg *cfg = &body->cfg;
  uint64_t *inflows = XCNEWVEC (uint64_t, cfg->n_blocks);
  uint32_t length, *reachable = afdo_postorder (cfg, &length);

  inflows[AFDO_ENTRY_BLOCK] = counts[AFDO_ENTRY_BLOCK];
  for (uint32_t edge = 0; edge < cfg->n_edges; edge++)
    inflows[cfg->edges[edge]] += counts[afdo_edge_slot (cfg, edge)];

  /* Flow may begin in dead code, and must end somewhere in an endless loop. */
  for (uint32_t i = 0; i < length; i++)
    {
      uint32_t block = reachable[i];
      uint64_t outflow = 0;

      AFDO_FOR_EACH_EDGE (edge, cfg, block)
	outflow += counts[afdo_edge_slot (cfg, edge)];
      assert (inflows[block] == counts[block]);
      assert (outflow == counts[block] || afdo_block_n_edges (cfg, block) == 0
	      || !afdo_reaches_end (body, counts, block));
    }
  free (reachable);
  free (inflows);
}

void
afdo_verify_match (const struct afdo_function *function)
{
  const struct afdo_match *match = &function->match;

  if (match->method <= AFDO_NEVER_EXECUTED)
    return;

  assert (match->counts && match->never);
  if (!match->rounded)
    afdo_verify_flow (&function->body, match->counts);
  for (uint32_t slot = 0; slot < afdo_cfg_n_slots (&function->body.cfg);
       slot++)
    assert (!match->never[slot] || match->counts[slot] == 0);
  for (uint32_t i = 1; i < match->n_targets; i++)
    assert (match->targets[i - 1].call <= match->targets[i].call);
}
