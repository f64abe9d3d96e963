/* The basic blocks of a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_CFG_H
#define AFDO_MACHINE_CFG_H

#include "machine/machine_code.h"

/* The index of no block.  */
#define NO_BLOCK UINT32_MAX

struct machine_block
{
  /* The indices of its first and last instructions.  */
  uint32_t first;
  uint32_t last;

  /* The block that it runs on into, and the one that it jumps to directly.  */
  uint32_t next;
  uint32_t target;
};

struct machine_cfg
{
  /* By address.  */
  AFDO_VEC (struct machine_block) blocks;

  /* The block of each instruction.  Padding has none.  */
  uint32_t *block_of;
};

/* Set *CFG to the blocks of CODE.  One starts at each leader, and after each
   instruction that may not run on.  */
extern void machine_cfg_build (struct machine_cfg *cfg,
			       const struct machine_code *code);

extern void machine_cfg_free (struct machine_cfg *cfg);

#endif /* AFDO_MACHINE_CFG_H */
