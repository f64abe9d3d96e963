/* The basic blocks of a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "machine/machine_cfg.h"

#include <assert.h>

static void
find_blocks (struct machine_cfg *cfg, const struct machine_code *code)
{
  const struct instruction *insns = code->instructions.items;

  /* Whether the previous instruction leads here, and nowhere else.  */
  bool reached = false, continued = false;

  for (uint32_t i = 0; i < code->instructions.length; i++)
    {
      if (!reached && !insns[i].leader && insns[i].kind == INSTRUCTION_NOP)
	{
	  cfg->block_of[i] = NO_BLOCK;
	  continue;
	}

      if (insns[i].leader || !continued)
	AFDO_VEC_PUSH (cfg->blocks,
		       (struct machine_block){ i, i, NO_BLOCK, NO_BLOCK });
      AFDO_VEC_LAST (cfg->blocks).last = i;
      cfg->block_of[i] = cfg->blocks.length - 1;
      reached = machine_code_runs_on (code, i);
      continued = reached && insns[i].kind != INSTRUCTION_CONDITIONAL;
    }
}

void
machine_cfg_build (struct machine_cfg *cfg, const struct machine_code *code)
{
  *cfg = (struct machine_cfg){ .block_of = XNEWVEC (
				 uint32_t, code->instructions.length) };
  find_blocks (cfg, code);

  AFDO_VEC_FOR_EACH (block, cfg->blocks)
    {
      const struct instruction *last = &code->instructions.items[block->last];
      if (machine_code_runs_on (code, block->last))
	block->next = cfg->block_of[block->last + 1];
      if (last->kind == INSTRUCTION_JUMP
	  || last->kind == INSTRUCTION_CONDITIONAL)
	{
	  uint32_t target = machine_code_find (code, last->target);
	  if (target != NO_INSTRUCTION)
	    block->target = cfg->block_of[target];
	}

      /* An edge that entered a block anywhere else would lose its counts.  */
      assert (block->next == NO_BLOCK
	      || cfg->blocks.items[block->next].first == block->last + 1);
    }
}

void
machine_cfg_free (struct machine_cfg *cfg)
{
  AFDO_VEC_FREE (cfg->blocks);
  free (cfg->block_of);
}
