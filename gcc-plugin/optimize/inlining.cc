/* Inlining before GCC has the counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Where the sampled build inlined a call, the profile has counts for just
   that caller.  Inlining it again before annotation keeps them apart from the
   callee's other counts.  */

#include "optimize/optimize.h"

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
	  && !lookup_attribute ("strub", DECL_ATTRIBUTES (callee))
	  && !lookup_attribute ("strub", TYPE_ATTRIBUTES (TREE_TYPE (callee)))
	  && targetm.target_option.can_inline_p (caller, callee));
}

bool
inlinable_p (cgraph_edge *e)
{
  availability available;
  cgraph_node *caller = e->caller->inlined_to ?: e->caller;
  cgraph_node *callee = e->callee->ultimate_alias_target (&available, caller);

  if (!e->inline_failed || e->speculative || e->call_stmt_cannot_inline_p
      || cgraph_inline_failed_type (e->inline_failed) == CIF_FINAL_ERROR
      || available <= AVAIL_INTERPOSABLE || callee == caller
      || !callee->has_gimple_body_p () || callee->calls_comdat_local
      || DECL_UNINLINABLE (callee->decl)
      || !compiled_alike_p (caller->decl, callee->decl))
    return false;

  ipa_fn_summary *summary = ipa_fn_summaries->get (callee);
  return summary && summary->inlinable;
}

bool
last_call_p (cgraph_edge *e)
{
  return (!e->callee->callers->next_caller
	  && e->callee->can_remove_if_no_direct_calls_and_refs_p ());
}

/* Return true if inlining the call E gains something before GCC's own inliner
   has run.  */

static bool
early_inlinable_p (cgraph_edge *e)
{
  /* GCC will inline a function with one caller, and its counts are that
     caller's anyway.  */
  return (inlinable_p (e) && !last_call_p (e)
	  && describable_p (e->callee->ultimate_alias_target ()));
}

void
mark_call (cgraph_edge *e, const char *reason)
{
  cgraph_node *caller = e->caller->inlined_to ?: e->caller;

  if (dump_enabled_p ())
    dump_printf_loc (MSG_OPTIMIZED_LOCATIONS, e->call_stmt,
		     "inlining %s into %s %s\n", symbol_name (e->callee->decl),
		     symbol_name (caller->decl), reason);
  inline_call (e, true, nullptr, nullptr, false);

  /* GCC's own update would trust a table of sizes that its inliner has left
     out of date.  */
  if (symtab->state > IPA_SSA)
    ipa_update_overall_fn_summary (caller);
}

/* Mark the calls of FUNCTION that are to be inlined, as they were.  Return
   true if there are any.  */

static bool
choose_calls (description &function)
{
  std::vector<uint64_t> counts (function.calls.size ());
  bool any = false;

  afdo_find_inlining (&function, counts.data ());
  for (unsigned i = 0; i < counts.size (); i++)
    {
      if (counts[i] == 0 || counts[i] < (uint64_t) get_hot_bb_threshold ())
	continue;

      cgraph_edge *e = function.node->get_edge (function.calls[i]);
      if (!e || !e->callee || !early_inlinable_p (e))
	continue;
      mark_call (e, "as in the sampled build");
      any = true;
    }
  return any;
}

bool
may_inline_p (tree decl)
{
  return (!opt_for_fn (decl, flag_no_inline) && opt_for_fn (decl, optimize)
	  && opt_for_fn (decl, flag_early_inlining)
	  && !opt_for_fn (decl, optimize_size)
	  && !opt_for_fn (decl, optimize_debug) && ipa_fn_summaries
	  && !DECL_DISREGARD_INLINE_LIMITS (decl));
}

/* Inline the calls of NODE, which is CFUN, that have been marked.  */

static void
inline_marked_calls (cgraph_node *node)
{
  /* Some are those of the calls that are about to go.  */
  node->remove_all_references ();
  optimize_inline_calls (node->decl);
  tidy_function ();
  execute_update_addresses_taken ();
  compute_fn_summary (node, true);
}

void
replay_inlining (description &function)
{
  for (int depth = 0; depth < MAX_DEPTH && may_inline_p (function.node->decl)
		      && choose_calls (function);
       depth++)
    {
      inline_marked_calls (function.node);
      function.read_cfg ();
      function.read_statements ();
    }
}

void
keep_out_of_line (const description &function)
{
  tree decl = function.node->decl;
  bool leads_on = false;

  for (const afdo_callee &callee : function.callees)
    leads_on |= callee.function
		&& callee.function->match.method != AFDO_NEVER_EXECUTED;
  if (function.match.may_run_long && (leads_on || number_of_loops (cfun) > 1)
      && !DECL_DECLARED_INLINE_P (decl)
      && !DECL_DISREGARD_INLINE_LIMITS (decl))
    DECL_UNINLINABLE (decl) = true;
}
