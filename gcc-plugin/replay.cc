/* Repeating the inlining of the sampled build.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Where the sampled build inlined a call, the profile has counts for just
   that caller.  Inlining it again before annotation keeps them apart from the
   callee's other counts.  */

#include "afdo_plugin.h"

/* How many levels of calls are inlined.  */
static const int MAX_REPLAY_DEPTH = 8;

/* Return true if CALLER and CALLEE are compiled in the same way, so that no
   rule of GCC's inliner can forbid mixing their code.  */

static bool
compiled_alike_p (tree caller, tree callee)
{
  return (DECL_FUNCTION_SPECIFIC_OPTIMIZATION (caller)
	    == DECL_FUNCTION_SPECIFIC_OPTIMIZATION (callee)
	  && DECL_FUNCTION_SPECIFIC_TARGET (caller)
	       == DECL_FUNCTION_SPECIFIC_TARGET (callee)
	  && (!DECL_FUNCTION_PERSONALITY (caller)
	      || !DECL_FUNCTION_PERSONALITY (callee)
	      || DECL_FUNCTION_PERSONALITY (caller)
		   == DECL_FUNCTION_PERSONALITY (callee))
	  && !flag_sanitize && !flag_sanitize_coverage && !flag_tm
	  && targetm.target_option.can_inline_p (caller, callee));
}

/* Return true if the call E may be inlined now, and gains from that.  */

static bool
replayable_p (cgraph_edge *e)
{
  availability available;
  cgraph_node *callee
    = e->callee->ultimate_alias_target (&available, e->caller);

  if (!e->inline_failed || e->speculative || e->call_stmt_cannot_inline_p
      || cgraph_inline_failed_type (e->inline_failed) == CIF_FINAL_ERROR
      || available <= AVAIL_INTERPOSABLE || callee == e->caller
      || !describable_p (callee) || callee->calls_comdat_local
      || DECL_UNINLINABLE (callee->decl)
      || !compiled_alike_p (e->caller->decl, callee->decl))
    return false;

  /* The counts of a function with one caller are that caller's anyway.  */
  if (!e->callee->callers->next_caller
      && callee->can_remove_if_no_direct_calls_and_refs_p ())
    return false;

  ipa_fn_summary *summary = ipa_fn_summaries->get (callee);
  return summary && summary->inlinable;
}

/* Mark the calls of FUNCTION that are to be inlined, going by UNIT.  Return
   true if there are any.  */

static bool
choose_calls (afdo_unit *unit, description &function)
{
  std::vector<uint64_t> counts (function.calls.size ());
  bool any = false;

  afdo_unit_find_inlining (unit, &function.function, counts.data ());
  for (unsigned i = 0; i < counts.size (); i++)
    {
      if (counts[i] == 0 || counts[i] < (uint64_t) get_hot_bb_threshold ())
	continue;

      cgraph_edge *e = function.node->get_edge (function.calls[i]);
      if (!e || !e->callee || !replayable_p (e))
	continue;
      if (dump_enabled_p ())
	dump_printf_loc (MSG_OPTIMIZED_LOCATIONS, e->call_stmt,
			 "inlining %s into %s as in the sampled build\n",
			 symbol_name (e->callee->decl),
			 function.function.name.symbol);
      inline_call (e, true, nullptr, nullptr, false);
      any = true;
    }
  return any;
}

void
replay_inlining (afdo_unit *unit, description &function)
{
  if (flag_no_inline || !flag_early_inlining || !ipa_fn_summaries
      || DECL_DISREGARD_INLINE_LIMITS (function.node->decl))
    return;

  for (int depth = 0; depth < MAX_REPLAY_DEPTH; depth++)
    {
      if (!choose_calls (unit, function))
	return;

      optimize_inline_calls (current_function_decl);
      execute_fixup_cfg ();
      cleanup_tree_cfg (TODO_update_ssa);
      if (need_ssa_update_p (cfun))
	update_ssa (TODO_update_ssa);
      execute_update_addresses_taken ();
      free_dominance_info (CDI_DOMINATORS);
      free_dominance_info (CDI_POST_DOMINATORS);
      cgraph_edge::rebuild_edges ();
      compute_fn_summary (function.node, true);

      function.read_shape ();
      function.read_statements ();
    }
}
