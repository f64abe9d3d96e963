/* Moving the code that never ran out of a function's way.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC does this before register allocation, only for zeros that are certain,
   never in a COMDAT function, and by default only on x86.  Here it is done
   again when the code is final, so that a wrong zero costs no more than two
   jumps.  */

#include "optimize/layout.h"

#ifdef GCC_AARCH64_H

/* Return true if the options and the target allow for a cold part.  GCC's own
   splitting is off by default here, since it cannot cope with jump tables.  */

static bool
target_splits_p ()
{
  return ((flag_reorder_blocks_and_partition
	   || !global_options_set.x_flag_reorder_blocks_and_partition)
	  && aarch64_cmodel != AARCH64_CMODEL_LARGE
	  && pcrelative_literal_loads != 1);
}

/* Return true if a jump to BB must stay within its section.  The linker may
   lengthen one that does not by a veneer, which clobbers two registers.  */

static bool
must_be_near_p (basic_block bb)
{
  return (REGNO_REG_SET_P (df_get_live_in (bb), IP0_REGNUM)
	  || REGNO_REG_SET_P (df_get_live_in (bb), IP1_REGNUM));
}

#else

static bool
target_splits_p ()
{
  return flag_reorder_blocks_and_partition && HAS_LONG_UNCOND_BRANCH;
}

static bool
must_be_near_p (basic_block)
{
  return false;
}

#endif

bool
may_split_p ()
{
  tree decl = current_function_decl;

  /* Both parts would be in one section.  GCC would put the label from which
     the cold part's table of exceptions counts before the hot part.  */
  if (!flag_reorder_functions
      || cgraph_node::get (decl)->frequency
	   == NODE_FREQUENCY_UNLIKELY_EXECUTED)
    return false;

  /* GDB once could not cope with two ranges for "main" under LTO.  */
  return (target_splits_p () && !has_own_section_p (decl)
	  && !lookup_attribute ("naked", DECL_ATTRIBUTES (decl))
	  && !(in_lto_p && MAIN_NAME_P (DECL_NAME (decl))));
}

/* Set the crossing flags of CFUN from the partitions of its blocks.  */

static void
mark_crossings ()
{
  basic_block bb;

  FOR_EACH_BB_FN (bb, cfun)
    {
      bool any = false;

      for (edge e : bb->succs)
	if (e->dest->index != EXIT_BLOCK
	    && BB_PARTITION (e->dest) != BB_PARTITION (bb))
	  e->flags |= EDGE_CROSSING, any = true;
	else
	  e->flags &= ~EDGE_CROSSING;
      if (JUMP_P (BB_END (bb)))
	CROSSING_JUMP_P (BB_END (bb)) = any;
    }
}

/* True while GCC's option for splitting is on only for CFUN's sake.  */
static bool option_lent;

void
finish_layout (void *, void *)
{
  if (std::exchange (option_lent, false))
    flag_reorder_blocks_and_partition = false;
}

void
set_partitions (basic_block first_cold)
{
  int partition = first_cold ? BB_HOT_PARTITION : BB_UNPARTITIONED;
  basic_block bb;

  if (first_cold)
    if (edge e = find_fallthru_edge (first_cold->preds))
      force_nonfallthru (e);
  FOR_EACH_BB_FN (bb, cfun)
    {
      if (bb == first_cold)
	partition = BB_COLD_PARTITION;
      BB_SET_PARTITION (bb, partition);
    }
  crtl->has_bb_partition = first_cold != nullptr;
  mark_crossings ();

  /* GCC asserts this as it makes the tables for exceptions.  */
  if (first_cold && !flag_reorder_blocks_and_partition)
    flag_reorder_blocks_and_partition = option_lent = true;
}

/* Take out of COLD the fewest blocks that lead from the entry to each of the
   others.  GCC allows no hot block that is reached only through cold ones.  */

static void
connect_hot_blocks (bitmap cold)
{
  std::vector<basic_block> parents (last_basic_block_for_fn (cfun));
  std::list<edge> queue = { single_succ_edge (ENTRY_BLOCK_PTR_FOR_FN (cfun)) };
  basic_block bb;

  while (!queue.empty ())
    {
      edge reached = queue.front ();

      queue.pop_front ();
      if (parents[reached->dest->index])
	continue;
      parents[reached->dest->index] = reached->src;
      for (edge e : reached->dest->succs)
	queue.insert (bitmap_bit_p (cold, e->dest->index) ? queue.end ()
							  : queue.begin (),
		      e);
    }
  FOR_EACH_BB_FN (bb, cfun)
    if (!bitmap_bit_p (cold, bb->index))
      for (basic_block parent = parents[bb->index];
	   parent && bitmap_clear_bit (cold, parent->index);
	   parent = parents[parent->index])
	continue;
}

/* Take out of COLD the blocks that cannot be in another section.  Return true
   if there were any.  */

static bool
keep_tied_blocks (bitmap cold)
{
  bool any = false;
  basic_block bb;

  FOR_EACH_BB_FN (bb, cfun)
    for (edge e : bb->preds)
      {
	/* A program may subtract the labels of a computed goto.  */
	if ((e->flags & (EDGE_ABNORMAL | EDGE_EH)) == EDGE_ABNORMAL)
	  any |= bitmap_clear_bit (cold, bb->index);
	if (bitmap_bit_p (cold, bb->index)
	      != bitmap_bit_p (cold, e->src->index)
	    && must_be_near_p (bb))
	  any |= (bitmap_clear_bit (cold, bb->index)
		  | bitmap_clear_bit (cold, e->src->index));
      }
  return any;
}

/* Return true if the edge E can lead to another section as it is.  */

static bool
can_cross_p (edge e)
{
  rtx_insn *end = BB_END (e->src);

  if (e->flags & EDGE_EH)
    return false;
  if (e->flags & EDGE_ABNORMAL || !JUMP_P (end) || simplejump_p (end)
      || computed_jump_p (end))
    return true;
  if (tablejump_p (end, nullptr, nullptr))
    return !CASE_VECTOR_PC_RELATIVE;
  return HAS_LONG_COND_BRANCH && any_condjump_p (end);
}

/* Make the EH EDGES, which have one landing pad, lead to a new one that goes
   on to the code of the old.  Return its block.  A table of exceptions can
   only name places in the section of the code that throws.  */

static basic_block
add_landing_pad (const std::vector<edge> &edges)
{
  basic_block old_bb = edges[0]->dest;
  eh_landing_pad old_pad
    = get_eh_landing_pad_from_rtx (BB_END (edges[0]->src));
  eh_landing_pad pad = gen_eh_landing_pad (old_pad->region);
  basic_block code = split_block_after_labels (old_bb)->dest;
  basic_block bb = create_empty_bb (code);

  pad->post_landing_pad = old_pad->post_landing_pad;
  pad->landing_pad = block_label (bb);
  LABEL_PRESERVE_P (pad->landing_pad) = true;
  make_single_succ_edge (bb, code, EDGE_FALLTHRU);
  for (edge e : edges)
    {
      XEXP (find_reg_note (BB_END (e->src), REG_EH_REGION, NULL_RTX), 0)
	= GEN_INT (pad->index);
      redirect_edge_succ (e, bb);
    }
  return bb;
}

/* Make the EDGES, which have one destination, go through a new block, and
   return that.  */

static basic_block
add_trampoline (const std::vector<edge> &edges)
{
  basic_block bb = split_edge (edges[0]);

  for (size_t i = 1; i < edges.size (); i++)
    redirect_edge_and_branch_force (edges[i], bb);
  return bb;
}

/* Give the edges into BB that cannot cross between COLD and the other blocks
   a block on their own side to go through.  Update COLD.  */

static void
bridge_edges (basic_block bb, bitmap cold)
{
  bool is_cold = bitmap_bit_p (cold, bb->index);
  std::vector<edge> edges;

  for (edge e : bb->preds)
    if (bitmap_bit_p (cold, e->src->index) != is_cold && !can_cross_p (e))
      edges.push_back (e);
  if (edges.empty ())
    return;

  basic_block bridge = bb;
  if (!(edges[0]->flags & EDGE_EH))
    bridge = add_trampoline (edges);
  else if (edges.size () < EDGE_COUNT (bb->preds))
    bridge = add_landing_pad (edges);
  else
    split_block_after_labels (bb);

  if (is_cold && edges[0]->flags & EDGE_EH)
    bitmap_set_bit (cold, single_succ (bb)->index);
  if (is_cold)
    bitmap_clear_bit (cold, bridge->index);
  else
    bitmap_set_bit (cold, bridge->index);
  bridge->count = profile_count::zero ();
  for (edge e : edges)
    bridge->count += e->count ();
}

void
separate_cold_blocks (bitmap cold)
{
  unsigned size = 0;
  basic_block bb;

  if (bitmap_empty_p (cold))
    return;
  if (!HAS_LONG_COND_BRANCH)
    df_analyze ();
  bitmap_clear_bit (cold, single_succ (ENTRY_BLOCK_PTR_FOR_FN (cfun))->index);
  do
    connect_hot_blocks (cold);
  while (keep_tied_blocks (cold));

  std::vector<basic_block> blocks;
  FOR_EACH_BB_FN (bb, cfun)
    {
      blocks.push_back (bb);
      size += bitmap_bit_p (cold, bb->index) ? block_size (bb) : 0;
    }
  if (size < MIN_COLD_SIZE)
    bitmap_clear (cold);
  for (basic_block block : blocks)
    bridge_edges (block, cold);
}
