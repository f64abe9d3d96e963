/* Recognizing the blocks of a function that has changed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ALIGN_BLOCKS_H
#define AFDO_ALIGN_BLOCKS_H

#include "match/match.h"

/* How alike two blocks are.  */

enum afdo_likeness
{
  AFDO_UNLIKE,

  /* They only have the same place between blocks that are paired.  */
  AFDO_SAME_PLACE,

  /* They end in the same test, or call the same function.  */
  AFDO_SIMILAR,

  AFDO_IDENTICAL
};

struct afdo_block_pair
{
  /* Meaningless if the likeness is AFDO_UNLIKE.  */
  uint32_t old_block;
  enum afdo_likeness likeness;
};

/* Return a new array that gives, for each block of the CFG NOW, the block
   of OLD that it used to be.  Their entries and exits are paired if
   SAME_ENTRY.  */
extern struct afdo_block_pair *afdo_align_blocks (const struct afdo_cfg *old,
						  const struct afdo_cfg *now,
						  bool same_entry);

#endif /* AFDO_ALIGN_BLOCKS_H */
