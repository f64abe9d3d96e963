/* Inlining the calls that are hottest for their size.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC's limits on the size of a callee hardly rise with the count of a call.
   So when its inliner is done, we go on with every call that saves enough for
   each instruction that it adds.  How much is enough depends only on the whole
   profile, so all units, and an LTO link, weigh a call alike.  */

#include "optimize/optimize.h"

/* Return the instructions of NODE, by GCC's estimate.  */

static int
size_of (cgraph_node *node)
{
  return ipa_size_summaries->get (node->ultimate_alias_target ())->size;
}

/* Return true if the call E is within an inlined copy of its callee.  */

static bool
recursive_p (cgraph_edge *e)
{
  cgraph_node *callee = e->callee->ultimate_alias_target ();

  for (cgraph_node *node = e->caller; node->inlined_to;
       node = node->callers->caller)
    if (node->decl == callee->decl)
      return true;
  return false;
}

/* Return the count of the call E for each instruction that inlining it would
   add, or 0 if it is not to be inlined.  */

static double
saving (cgraph_edge *e)
{
  if (!e->count.ipa ().nonzero_p () || !e->maybe_hot_p () || !inlinable_p (e)
      || size_of (e->callee) > MAX_CALLEE_SIZE || recursive_p (e))
    return 0;

  /* The caller may be recursive, or its stack small.  */
  cgraph_node *callee = e->callee->ultimate_alias_target ();
  if (ipa_fn_summaries->get (callee)->estimated_stack_size
      > opt_for_fn (e->caller->decl, param_large_stack_frame))
    return 0;
  if (!DECL_DECLARED_INLINE_P (callee->decl)
      && !opt_for_fn (e->caller->decl, flag_inline_functions))
    return 0;

  int growth = estimate_edge_growth (e);
  if (last_call_p (e))
    growth -= size_of (callee);
  return executions (e->count) / MAX (growth, 1);
}

/* Return the least such saving that pays in a profile with SUMMARY.  */

static double
least_saving (const afdo_summary &summary)
{
  return (
    summary.total_count
    * (TEXT_COST / (summary.working_set ?: USUAL_WORKING_SET) + CACHE_COST));
}

/* Replace *BEST by a call in NODE, or in what is inlined there, that saves
   more than *MOST, and update that.  */

static void
find_best_call (cgraph_node *node, cgraph_edge **best, double *most)
{
  for (cgraph_edge *e = node->callees; e; e = e->next_callee)
    if (!e->inline_failed)
      find_best_call (e->callee, best, most);
    else if (e->count.ipa () > *most)
      if (double saved = saving (e); saved > *most)
	*best = e, *most = saved;
}

/* Inline the calls of NODE that save more than LEAST, the best first.  */

static void
inline_into (cgraph_node *node, double least)
{
  int limit
    = 2 * size_of (node) + opt_for_fn (node->decl, param_large_function_insns);

  while (size_of (node) < limit)
    {
      cgraph_edge *best = nullptr;
      double most = least;

      find_best_call (node, &best, &most);
      if (!best)
	return;
      mark_call (best, "for its count");
    }
}

void
inline_hottest_calls (afdo_unit *profile)
{
  std::vector<cgraph_node *> order (symtab->cgraph_count + 1);
  std::vector<tree> callers;

  /* Inlining may remove nodes.  */
  order.resize (ipa_reverse_postorder (order.data ()));
  for (cgraph_node *node : order)
    if (node->has_gimple_body_p () && !node->inlined_to
	&& node->count.ipa ().nonzero_p () && may_inline_p (node->decl))
      callers.push_back (node->decl);

  /* With callers first, each copy of a call is judged by its own count.  */
  for (tree decl : callers)
    if (cgraph_node *node = cgraph_node::get (decl); node && !node->inlined_to)
      inline_into (node, least_saving (afdo_unit_summary (profile)));
}
