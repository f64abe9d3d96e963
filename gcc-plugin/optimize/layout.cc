/* Laying out the final code of a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* This runs after GCC's own pass, which copies small blocks to save jumps but
   grows its traces greedily, one block at a time.  */

#include "optimize/layout.h"

extern "C"
{
#include "optimize/ext_tsp.h"
}

unsigned
block_size (basic_block bb)
{
  unsigned size = 0;
  rtx_insn *insn;

  FOR_BB_INSNS (bb, insn)
    if (NONDEBUG_INSN_P (insn))
      size += get_attr_min_length (insn);
  return MAX (size, 1);
}

/* Return how often BB runs.  Some passes leave a count unknown, or too low
   for the edges that lead to it.  */

static double
block_count (basic_block bb)
{
  double incoming = 0;

  for (edge e : bb->preds)
    incoming += executions (e->count ());
  return MAX (executions (bb->count), incoming);
}

/* Return the share of the executions of its source that take E.  */

static double
edge_share (edge e)
{
  return (e->probability.initialized_p ()
	    ? e->probability.to_sreal ().to_double ()
	    : 1.0 / EDGE_COUNT (e->src->succs));
}

/* Return what it saves for each execution if E falls through.  */

static double
fallthru_weight (edge e)
{
  rtx_insn *end = BB_END (e->src);

  if (e->flags & EDGE_COMPLEX)
    return JUMP_WEIGHT;
  if (any_condjump_p (end))
    return 1;
  return e->flags & EDGE_FALLTHRU ? UNCONDITIONAL_WEIGHT : JUMP_WEIGHT;
}

/* Put BLOCKS, of which the first is the entry, in their best order.  */

static void
order_blocks (std::vector<basic_block> &blocks)
{
  std::vector<int> numbers (last_basic_block_for_fn (cfun), -1);
  std::vector<afdo_layout_block> nodes;
  std::vector<afdo_layout_edge> edges;
  std::vector<uint32_t> order (blocks.size ());

  for (basic_block bb : blocks)
    {
      numbers[bb->index] = nodes.size ();
      nodes.push_back ({ block_size (bb), block_count (bb) });
    }

  /* Where the counts say nothing, keep what GCC made fall through.  */
  for (uint32_t from = 0; from < blocks.size (); from++)
    for (edge e : blocks[from]->succs)
      if (int to = numbers[e->dest->index]; to >= 0)
	if (double count
	    = nodes[from].count * edge_share (e) + (to == (int) from + 1))
	  edges.push_back (
	    { from, (uint32_t) to, count, fallthru_weight (e) });

  afdo_order_blocks (nodes.data (), nodes.size (), edges.data (),
		     edges.size (), order.data ());
  std::vector<basic_block> before = blocks;
  for (size_t i = 0; i < order.size (); i++)
    blocks[i] = before[order[i]];
}

/* Leave layout mode with the blocks of CFUN in the order HOT, then COLD.  */

static void
commit_layout (std::vector<basic_block> hot,
	       const std::vector<basic_block> &cold)
{
  hot.insert (hot.end (), cold.begin (), cold.end ());
  for (size_t i = 0; i < hot.size (); i++)
    hot[i]->aux = i + 1 < hot.size () ? hot[i + 1] : nullptr;
  cfg_layout_finalize ();
  set_partitions (cold.empty () ? nullptr : cold[0]);

  basic_block bb;
  FOR_EACH_BB_FN (bb, cfun)
    df_recompute_luids (bb);
}

void
lay_out_function (const layout_options &options)
{
  if (!(options.order_blocks || options.split_cold) || !optimize
      || !flag_reorder_blocks || targetm.cannot_modify_jumps_p ()
      || find_fallthru_edge (EXIT_BLOCK_PTR_FOR_FN (cfun)->preds)
      || !ENTRY_BLOCK_PTR_FOR_FN (cfun)->count.ipa ().nonzero_p ())
    return;

  bool split = options.split_cold && may_split_p ();
  bool was_split = crtl->has_bb_partition;
  auto_bitmap is_cold;
  std::vector<basic_block> hot, cold;
  basic_block bb;

  set_partitions (nullptr);
  cfg_layout_initialize (0);
  FOR_EACH_BB_FN (bb, cfun)
    if (split ? block_count (bb) == 0
	      : was_split && probably_never_executed_bb_p (cfun, bb))
      bitmap_set_bit (is_cold, bb->index);
  separate_cold_blocks (is_cold);
  FOR_EACH_BB_FN (bb, cfun)
    (bitmap_bit_p (is_cold, bb->index) ? cold : hot).push_back (bb);

  if (options.order_blocks && !optimize_size)
    order_blocks (hot);
  commit_layout (hot, cold);
}
