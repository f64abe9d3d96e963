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

#include "afdo_plugin.h"

/* How many levels of calls are inlined.  */
static const int MAX_REPLAY_DEPTH = 8;

/* A call is worth inlining if its count for each instruction of the callee is
   at least this share of the profile's total.  */
static const double MIN_SAVING = 1.5e-6;

/* The most instructions that such a callee may have.  */
static const int MAX_CALLEE_SIZE = 400;

/* Such calls may add this share of a unit's code that ran, this share of its
   code that did not, which shrinks by more than that, and this many
   instructions in any case.  */
static const double GROWTH = 0.04;
static const double IDLE_GROWTH = 0.15;
static const int MIN_GROWTH = 50;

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
  return (!flag_no_inline && flag_early_inlining && ipa_fn_summaries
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
replay_inlining (afdo_unit *unit, description &function)
{
  for (int depth = 0; depth < MAX_REPLAY_DEPTH && may_inline_p ()
		      && choose_calls (unit, function);
       depth++)
    {
      inline_marked_calls (function.node);
      function.read_shape ();
      function.read_statements ();
    }
}

int
size_of (cgraph_node *node)
{
  return MAX (ipa_size_summaries->get (node->ultimate_alias_target ())->size,
	      1);
}

/* Return the count of the call E for each instruction that inlining it would
   add, or 0 if it is not to be inlined.  */

static double
saving (cgraph_edge *e)
{
  if (!e->count.ipa ().nonzero_p () || !e->maybe_hot_p () || !inlinable_p (e)
      || size_of (e->callee) > MAX_CALLEE_SIZE)
    return 0;

  /* The caller may be recursive, or its stack small.  */
  if (ipa_size_summaries->get (e->callee->ultimate_alias_target ())
	->estimated_self_stack_size
      > opt_for_fn (e->caller->decl, param_large_stack_frame))
    return 0;
  if (!DECL_DECLARED_INLINE_P (e->callee->decl)
      && !opt_for_fn (e->caller->decl, flag_inline_functions))
    return 0;
  return (double) e->count.ipa ().to_gcov_type () / size_of (e->callee);
}

bool
candidate_p (cgraph_edge *e)
{
  return saving (e) > 0;
}

/* Return the least saving at which the calls of NODES fit the unit's budget,
   and at least MINIMUM.  Set *BUDGET.  */

static double
find_cutoff (const std::vector<cgraph_node *> &nodes, double minimum,
	     int *budget)
{
  std::vector<std::pair<double, int> > calls;
  double growth = MIN_GROWTH;

  for (cgraph_node *node : nodes)
    {
      if (node->count.ipa ().nonzero_p ())
	growth += GROWTH * size_of (node);
      else if (node->count.ipa_p () && !DECL_COMDAT (node->decl)
	       && !DECL_EXTERNAL (node->decl))
	growth += IDLE_GROWTH * size_of (node);
      for (cgraph_edge *e = node->callees; e; e = e->next_callee)
	if (double saved = saving (e); saved >= minimum)
	  calls.emplace_back (-saved, size_of (e->callee));
    }

  int left = *budget = growth;
  std::sort (calls.begin (), calls.end ());
  for (auto [negated, size] : calls)
    if (size <= *budget && (left -= size) < 0)
      return -negated;
  return minimum;
}

void
inline_hottest_calls (const std::vector<cgraph_node *> &nodes, uint64_t total)
{
  if (!ipa_fn_summaries || total == 0)
    return;
  for (cgraph_node *node : nodes)
    compute_fn_summary (node, true);

  int budget;
  double cutoff = find_cutoff (nodes, MIN_SAVING * total, &budget);
  for (auto next = nodes.rbegin (); next != nodes.rend (); ++next)
    {
      cgraph_node *node = *next;
      function_scope scope (node);
      bool any = false;

      for (cgraph_edge *e = node->callees; e && may_inline_p ();
	   e = e->next_callee)
	if (saving (e) >= cutoff && size_of (e->callee) <= budget)
	  {
	    budget -= size_of (e->callee);
	    mark_call (e, "for its count");
	    any = true;
	  }
      if (any)
	inline_marked_calls (node);
    }

  /* Take what was inlined off the counts of the callees' blocks.  */
  for (cgraph_node *node : nodes)
    {
      function_scope scope (node);
      if (node->count.ipa_p ()
	  && !(node->count == ENTRY_BLOCK_PTR_FOR_FN (cfun)->count))
	tidy_function ();
    }
}
