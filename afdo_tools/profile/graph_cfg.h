/* The control flow of a function, as the GCC plugin describes it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GRAPH_CFG_H
#define AFDO_GRAPH_CFG_H

/* The plugin's C++ files include this beside GCC's headers, so it can depend
   on no other header of ours.  */

#include <stdint.h>

/* Every CFG begins with these two blocks, which hold no code.  */
#define AFDO_ENTRY_BLOCK 0
#define AFDO_EXIT_BLOCK 1

/* What stands for the callee of an indirect call.  */
#define AFDO_INDIRECT_CALL 0

struct afdo_cfg_block
{
  /* Hashes of all its statements, and of the test that ends it.  They are 0
     if there is none, and do not depend on line numbers.  */
  uint32_t content;
  uint32_t test;

  /* Its edges and its calls run from here up to those of the next block.  */
  uint32_t first_edge;
  uint32_t first_call;
};

/* A slot is something that has a count: first the blocks, then the edges.  */

struct afdo_cfg
{
  uint32_t n_blocks;
  uint32_t n_edges;
  uint32_t n_calls;

  /* In the order of the source, with one more at the end.  */
  struct afdo_cfg_block *blocks;

  /* The block that each edge leads to.  A condition and its negation have
     one hash, and their edges for the same outcome in the same order.  */
  uint32_t *edges;

  /* A hash of each callee's unqualified name.  */
  uint32_t *calls;
};

static inline uint32_t
afdo_cfg_n_slots (const struct afdo_cfg *cfg)
{
  return cfg->n_blocks + cfg->n_edges;
}

static inline uint32_t
afdo_edge_slot (const struct afdo_cfg *cfg, uint32_t edge)
{
  return cfg->n_blocks + edge;
}

static inline uint32_t
afdo_block_n_edges (const struct afdo_cfg *cfg, uint32_t block)
{
  return cfg->blocks[block + 1].first_edge - cfg->blocks[block].first_edge;
}

/* Loop with a new variable over the indices of the edges out of BLOCK of
   CFG, or of its calls.  */
#define AFDO_FOR_EACH_EDGE(edge, cfg, block)            \
  for (uint32_t edge = (cfg)->blocks[block].first_edge; \
       edge < (cfg)->blocks[(block) + 1].first_edge; edge++)
#define AFDO_FOR_EACH_CALL(call, cfg, block)            \
  for (uint32_t call = (cfg)->blocks[block].first_call; \
       call < (cfg)->blocks[(block) + 1].first_call; call++)

#endif /* AFDO_GRAPH_CFG_H */
