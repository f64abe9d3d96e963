/* Keeping tags true through vectorization and scheduling.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "train/train.h"

/* Return how many lanes STMT works on if the vectorizer made it, or else 1. */

static unsigned
lanes_of (gimple *stmt)
{
  tree value = gimple_get_lhs (stmt);

  if (gimple_store_p (stmt) && is_gimple_assign (stmt))
    value = gimple_assign_rhs1 (stmt);
  if (!value || !VECTOR_TYPE_P (TREE_TYPE (value)))
    return 1;
  return estimated_poly_value (TYPE_VECTOR_SUBPARTS (TREE_TYPE (value)));
}

/* Return true if STMT defines one of the vectorizer's values or pointers.  */

static bool
from_vectorizer_p (gimple *stmt)
{
  tree value = gimple_get_lhs (stmt);
  tree name
    = (value && TREE_CODE (value) == SSA_NAME ? SSA_NAME_IDENTIFIER (value)
					      : NULL_TREE);

  return (
    name && startswith (IDENTIFIER_POINTER (name), "vect")
    && (!SSA_NAME_VAR (value) || DECL_ARTIFICIAL (SSA_NAME_VAR (value))));
}

/* Make the markers in LOOP count for as many rounds as one of its own stands
   for.  GCC does not keep that number, but it is seldom less than the lanes
   of the widest vector.  */

static void
scale_markers (class loop *loop)
{
  basic_block *blocks = get_loop_body (loop);
  unsigned lanes = 1;
  bool vectorized = false;

  for (unsigned i = 0; i < loop->num_nodes; i++)
    for (gimple *stmt : statements_of (blocks[i]))
      {
	lanes = MAX (lanes, lanes_of (stmt));
	vectorized |= from_vectorizer_p (stmt);
      }

  for (unsigned i = 0; vectorized && i < loop->num_nodes; i++)
    for_each_marker (blocks[i], [&] (location_t location) {
      marker_set set = markers_at (location);

      if (set.members.empty ())
	return location;

      /* The exit of the loop is not taken any more often.  */
      if (set.kind () != marker::BLOCK)
	set.members.clear ();
      set.times = lanes;
      return shared_location (set);
    });
  free (blocks);
}

void
scale_vector_loops ()
{
  for (auto loop : loops_list (cfun, LI_ONLY_INNERMOST))
    scale_markers (loop);
}

/* Our markers in the current function, in order, each with the block that it
   was in before scheduling.  */
static std::vector<std::pair<rtx_insn *, basic_block> > marker_blocks;

void
record_marker_blocks ()
{
  basic_block bb;
  rtx_insn *insn;

  FOR_EACH_BB_FN (bb, cfun)
    FOR_BB_INSNS (bb, insn)
      if (DEBUG_MARKER_INSN_P (insn)
	  && marker_at (INSN_LOCATION (insn)).kind != marker::NONE)
	marker_blocks.emplace_back (insn, bb);
}

/* A marker depends on nothing, so the scheduler hoists it out of an arm and
   above the branch, even if all the code stays.  Put those back.  */

void
restore_marker_blocks ()
{
  for (; !marker_blocks.empty (); marker_blocks.pop_back ())
    if (auto [insn, bb] = marker_blocks.back (); BLOCK_FOR_INSN (insn) != bb)
      reorder_insns (insn, insn, bb_note (bb));
}
