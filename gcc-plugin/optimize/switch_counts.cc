/* Mending the counts that the lowering of switches upsets.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC gives the cases of a jump table even odds, and the tests that lead to it
   counts that may be far off.  Later passes would spread those faults, and
   cases that never ran would stay among the hot code.  The blocks that were
   there before still have their counts, and these decide the rest.  */

#include "optimize/optimize.h"

/* The blocks that CFUN had, and whether each ended in a switch that ran.  This
   is empty if none did.  */
static std::map<basic_block, bool> old_blocks;

void
note_switches ()
{
  bool any = false;
  basic_block bb;

  if (!ENTRY_BLOCK_PTR_FOR_FN (cfun)->count.ipa ().nonzero_p ())
    return;
  FOR_ALL_BB_FN (bb, cfun)
    any |= old_blocks[bb]
      = (last_statement<gswitch> (bb) && bb->count.ipa ().nonzero_p ());
  if (!any)
    old_blocks.clear ();
}

/* Return the counts of FUNCTION that still hold, by slot.  */

static std::vector<uint64_t>
sound_counts (const description &function)
{
  std::vector<uint64_t> counts (afdo_cfg_n_slots (&function.body.cfg),
				AFDO_UNKNOWN_COUNT);
  auto keep = [&] (unsigned slot, profile_count count) {
    if (count.ipa ().initialized_p ())
      counts[slot] = count.ipa ().to_gcov_type ();
  };

  for (basic_block bb : function.blocks)
    if (auto old = old_blocks.find (bb);
	old != old_blocks.end () && bb->index != EXIT_BLOCK)
      {
	keep (function.slot (bb), bb->count);
	if (!old->second && !single_succ_p (bb))
	  for (edge e : bb->succs)
	    keep (function.slot (e), e->count ());
      }
  return counts;
}

void
repair_switches ()
{
  if (old_blocks.empty ())
    return;

  description function (cgraph_node::get (current_function_decl));
  function.read_cfg ();
  afdo_match_repair (&function, sound_counts (function).data ());
  apply_late_flow (function);
  afdo_match_clear (&function.match);
  old_blocks.clear ();
}
