/* Following markers through the merging of equal code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* When GCC finds two blocks with the same code, it deletes one with its
   markers, and those of the other are then passed on behalf of both.  It says
   nothing of that, so while either of the two passes that do it is running, we
   wrap the CFG hook by which it redirects an edge.  The markers that remain
   become shared ones, which stand for those of both blocks.

   Comparing the blocks before and after a pass would not do: that shows which
   have gone, but not which took their place.  */

#include "train/train.h"

/* Make the block markers of SURVIVOR stand for the VICTIMS too.  */

static void
share_blocks (basic_block survivor, const std::vector<marker_set> &victims)
{
  marker_set extra;

  for (const marker_set &set : victims)
    {
      extra.members.insert (extra.members.end (), set.members.begin (),
			    set.members.end ());
      extra.n_merged = MAX (extra.n_merged, set.n_merged);
    }

  for_each_marker (survivor, [&] (location_t location) {
    marker_set set = markers_at (location);
    if (set.kind () != marker::BLOCK)
      return location;
    set.share_with (extra);
    extra.members.clear ();
    return shared_location (set);
  });
}

/* Likewise for the conditions that end SURVIVOR and VICTIM.  */

static void
share_conditions (basic_block survivor, basic_block victim)
{
  marker_set set = closing_condition (survivor);
  marker_set extra = closing_condition (victim);

  if (set.members.empty ())
    return;
  if (EDGE_SUCC (survivor, 0)->dest != EDGE_SUCC (victim, 0)->dest)
    for (marker &condition : extra.members)
      std::swap (condition.first, condition.second);
  set.share_with (extra);
  insert_marker (gsi_last_bb (survivor), shared_location (set));
}

/* Return true if A and B are different blocks with the same successors, and
   neither leads to the other.  */

static bool
parallel_p (basic_block a, basic_block b)
{
  if (a == b || EDGE_COUNT (a->succs) != EDGE_COUNT (b->succs)
      || (single_succ_p (a) && (single_succ (a) == a || single_succ (a) == b)))
    return false;
  for (edge e : a->succs)
    if (!find_edge (b, e->dest))
      return false;
  return true;
}

/* While WATCHING: GCC's own hooks, and the copy that stands in for them.  */
static cfg_hooks own_hooks, wrapped_hooks;
static bool watching;

/* Tail merging moves the edges into a block, one by one, to the SURVIVOR.  */

static edge
merge_tails (edge e, basic_block survivor)
{
  if (single_pred_p (e->dest) && parallel_p (e->dest, survivor))
    {
      share_blocks (survivor, markers_in (e->dest, marker::BLOCK));
      share_conditions (survivor, e->dest);
    }
  return own_hooks.redirect_edge_and_branch (e, survivor);
}

/* Cross-jumping splits off the end of a block, and makes the edge E between
   the two halves lead to the SURVIVOR, which has the same code as that end. */

static basic_block
cross_jump (edge e, basic_block survivor)
{
  std::vector<marker_set> victims = markers_in (e->dest, marker::BLOCK);

  /* A first half with no code will be removed.  */
  if (contains_no_active_insn_p (e->src))
    for (const marker_set &set : markers_in (e->src, marker::BLOCK))
      victims.push_back (set);
  share_blocks (survivor, victims);
  for (const marker_set &set : markers_in (survivor, marker::FINAL_BLOCK))
    share_final_condition (set.members[0].first);
  return own_hooks.redirect_edge_and_branch_force (e, survivor);
}

/* Use WRAPPER for the member HOOK of the hooks that are in force.  */

template <typename function>
static void
watch (function cfg_hooks::*hook, function wrapper)
{
  gcc_assert (!watching);
  watching = true;
  wrapped_hooks = own_hooks = copy_cfg_hooks ();
  wrapped_hooks.*hook = wrapper;
  use_cfg_hooks (&wrapped_hooks);
}

void
watch_tail_merging ()
{
  watch (&cfg_hooks::redirect_edge_and_branch, merge_tails);
}

void
watch_cross_jumping ()
{
  watch (&cfg_hooks::redirect_edge_and_branch_force, cross_jump);
}

void
stop_watching ()
{
  /* There may be nothing to undo: a __GIMPLE function starts at any pass.  */
  if (std::exchange (watching, false))
    use_cfg_hooks (&own_hooks);
}
