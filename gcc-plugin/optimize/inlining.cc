/* The inlining that the plugin does by itself.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Where the sampled build inlined a call, the profile has counts for just
   that caller.  Inlining it again before annotation keeps them apart from the
   callee's other counts.

   After annotation, the few calls that are hottest for their size are inlined
   too.  GCC's own limits on size hardly rise with the count of a call.  */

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

/* Return true if the call E may be inlined now, and gains from that.  */

static bool
inlinable_p (cgraph_edge *e)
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

  /* GCC will inline a function with one caller, and its counts are that
     caller's anyway.  */
  if (!e->callee->callers->next_caller
      && callee->can_remove_if_no_direct_calls_and_refs_p ())
    return false;

  ipa_fn_summary *summary = ipa_fn_summaries->get (callee);
  return summary && summary->inlinable;
}

void
mark_call (cgraph_edge *e, const char *reason)
{
  if (dump_enabled_p ())
    dump_printf_loc (MSG_OPTIMIZED_LOCATIONS, e->call_stmt,
		     "inlining %s into %s %s\n", symbol_name (e->callee->decl),
		     symbol_name (e->caller->decl), reason);
  inline_call (e, true, nullptr, nullptr, false);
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
      if (!e || !e->callee || !inlinable_p (e))
	continue;
      mark_call (e, "as in the sampled build");
      any = true;
    }
  return any;
}

bool
may_inline_p ()
{
  return (!flag_no_inline && flag_early_inlining && !optimize_size
	  && !optimize_debug && ipa_fn_summaries
	  && !DECL_DISREGARD_INLINE_LIMITS (current_function_decl));
}

void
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
  for (int depth = 0;
       depth < MAX_DEPTH && may_inline_p () && choose_calls (function);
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

/* Return the instructions of NODE, by GCC's estimate.  */

static int
size_of (cgraph_node *node)
{
  return MAX (ipa_size_summaries->get (node->ultimate_alias_target ())->size,
	      1);
}

int
growth_of (cgraph_edge *e)
{
  return MAX (
    size_of (e->callee) - ipa_call_summaries->get (e)->call_stmt_size, 1);
}

/* Return true if the call E is within an inlined copy of its callee.  */

static bool
recursive_p (cgraph_edge *e)
{
  tree callee = DECL_ORIGIN (e->callee->ultimate_alias_target ()->decl);

  for (tree block = gimple_block (e->call_stmt);
       block && TREE_CODE (block) == BLOCK; block = BLOCK_SUPERCONTEXT (block))
    if (inlined_function_outer_scope_p (block)
	&& block_ultimate_origin (block) == callee)
      return true;
  return false;
}

double
saving (cgraph_edge *e, double bonus)
{
  if (!e->count.ipa ().nonzero_p () || !e->maybe_hot_p () || !inlinable_p (e)
      || size_of (e->callee) > MAX_CALLEE_SIZE || recursive_p (e))
    return 0;

  /* The caller may be recursive, or its stack small.  */
  if (ipa_size_summaries->get (e->callee->ultimate_alias_target ())
	->estimated_self_stack_size
      > opt_for_fn (e->caller->decl, param_large_stack_frame))
    return 0;
  if (!DECL_DECLARED_INLINE_P (e->callee->decl)
      && !opt_for_fn (e->caller->decl, flag_inline_functions))
    return 0;
  return (e->count.ipa ().to_gcov_type () + bonus) / growth_of (e);
}

inline_budget::inline_budget (const unit_description &unit)
    : minimum (MIN_SAVING * unit.summary.total_count)
{
  for (const description &function : unit.functions)
    {
      cgraph_node *node = function.node;

      compute_fn_summary (node, true);
      if (node->count.ipa ().nonzero_p ())
	base += GROWTH * size_of (node);
      else if (node->count.ipa_p () && !DECL_COMDAT (node->decl)
	       && !DECL_EXTERNAL (node->decl))
	base += UNEXECUTED_GROWTH * size_of (node);
    }
}

/* Return the least saving at which the calls of UNIT keep to BUDGET.  */

static double
find_cutoff (const unit_description &unit, inline_budget budget)
{
  std::vector<std::pair<double, int> > calls;

  for (const description &function : unit.functions)
    for (cgraph_edge *e = function.node->callees; e; e = e->next_callee)
      if (double saved = saving (e); saved >= budget.minimum)
	calls.emplace_back (-saved, growth_of (e));

  std::sort (calls.begin (), calls.end ());
  for (auto [negated, added] : calls)
    if (budget.allows_p (-negated, added))
      budget.growth += added;
    else
      return -negated;
  return budget.minimum;
}

/* Mark the calls of NODE that save CUTOFF and keep to BUDGET, and charge them
   to that.  Return true if there are any.  */

static bool
mark_hottest_calls (cgraph_node *node, double cutoff, inline_budget &budget)
{
  bool any = false;

  for (cgraph_edge *e = node->callees; e; e = e->next_callee)
    if (double saved = saving (e);
	saved >= cutoff && budget.allows_p (saved, growth_of (e)))
      {
	budget.growth += growth_of (e);
	mark_call (e, "for its count");
	any = true;
      }
  return any;
}

/* Take what was inlined of NODE, which is CFUN, off the counts of its
   blocks.  */

static void
update_counts (cgraph_node *node)
{
  if (node->count.ipa_p ()
      && !(node->count == ENTRY_BLOCK_PTR_FOR_FN (cfun)->count))
    {
      tidy_function ();
      compute_fn_summary (node, true);
    }
}

void
inline_hottest_calls (const unit_description &unit, inline_budget &budget)
{
  if (budget.minimum == 0)
    return;

  /* With callers first, each copy of a call is judged by its own count.  */
  double cutoff = find_cutoff (unit, budget);
  for (const description &function : unit.functions)
    {
      function_scope scope (function.node);

      update_counts (function.node);
      for (int depth = 0;
	   depth < MAX_DEPTH && may_inline_p ()
	   && mark_hottest_calls (function.node, cutoff, budget);
	   depth++)
	inline_marked_calls (function.node);
    }
  for (const description &function : unit.functions)
    {
      function_scope scope (function.node);
      update_counts (function.node);
    }
}
