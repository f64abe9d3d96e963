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
share_blocks (basic_block survivor, const std::vector<location_t> &victims)
{
  marker_set extra;

  for (location_t victim : victims)
    {
      marker_set set = markers_at (victim);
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

/* GCC's own hooks while ours stand in for them, and otherwise NULL.  */
static edge (*gimple_redirect) (edge, basic_block);
static basic_block (*rtl_redirect) (edge, basic_block);

/* Tail merging moves the edges into a block, one by one, to the SURVIVOR.  */

static edge
watch_tail_merging (edge e, basic_block survivor)
{
  if (single_pred_p (e->dest) && parallel_p (e->dest, survivor))
    {
      share_blocks (survivor, markers_in (e->dest, marker::BLOCK));
      share_conditions (survivor, e->dest);
    }
  return gimple_redirect (e, survivor);
}

/* Cross-jumping splits off the end of a block, and makes the edge E between
   the two halves lead to the SURVIVOR, which has the same code as that end. */

static basic_block
watch_cross_jumping (edge e, basic_block survivor)
{
  std::vector<location_t> victims = markers_in (e->dest, marker::BLOCK);

  /* A first half with no code will be removed.  */
  if (contains_no_active_insn_p (e->src))
    for (location_t location : markers_in (e->src, marker::BLOCK))
      victims.push_back (location);
  share_blocks (survivor, victims);
  for (location_t location : markers_in (survivor, marker::FINAL_BLOCK))
    share_final_condition (marker_at (location).first);
  return rtl_redirect (e, survivor);
}

/* Put WATCHER in the place of HOOK, and keep that in SAVED.  */

template <typename type>
static void
wrap_hook (type &hook, type watcher, type &saved)
{
  gcc_assert (!saved);
  saved = std::exchange (hook, watcher);
}

/* Undo that, if it was done.  A __GIMPLE function can start at any pass.  */

template <typename type>
static void
unwrap_hook (type &hook, type &saved)
{
  if (saved)
    hook = std::exchange (saved, nullptr);
}

opt_pass *
make_pass_watch_tail_merging ()
{
  return make_marker_pass ("afdo_watch_pre", [] {
    wrap_hook (gimple_cfg_hooks.redirect_edge_and_branch, watch_tail_merging,
	       gimple_redirect);
  });
}

opt_pass *
make_pass_unwatch_tail_merging ()
{
  return make_marker_pass ("afdo_unwatch_pre", [] {
    unwrap_hook (gimple_cfg_hooks.redirect_edge_and_branch, gimple_redirect);
  });
}

opt_pass *
make_pass_watch_cross_jumping ()
{
  return make_rtl_marker_pass ("afdo_watch_jump2", [] {
    wrap_hook (rtl_cfg_hooks.redirect_edge_and_branch_force,
	       watch_cross_jumping, rtl_redirect);
  });
}

opt_pass *
make_pass_unwatch_cross_jumping ()
{
  return make_rtl_marker_pass ("afdo_unwatch_jump2", [] {
    unwrap_hook (rtl_cfg_hooks.redirect_edge_and_branch_force, rtl_redirect);
  });
}
