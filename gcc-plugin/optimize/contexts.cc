/* Inlining a call with the counts of its calling context.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC gives an inlined body the counts of its function, scaled to the call.
   So the function is lent the counts of the context for as long as it takes to
   inline it, and then gets what is left of its own.  Callers come first, while
   their callees are still as they were matched.  */

#include "optimize/optimize.h"

/* A statement keeps its uid when it is inlined.  From this one on, the uid of
   a call is the index of its context.  */
static const unsigned FIRST_CONTEXT_UID = 1u << 31;

/* Return true if the body of FUNCTION has counts, and is still the one that it
   describes.  GCC may have found dead code since.  */

static bool
current_p (const description &function)
{
  if (function.match.method <= AFDO_NEVER_EXECUTED)
    return false;

  function_scope scope (function.node);
  description now (function.node);
  now.read_cfg ();
  return (now.blocks == function.blocks && now.edges == function.edges
	  && now.calls == function.calls);
}

/* Give the body of FUNCTION the counts of its match, in place of others.  */

static void
replace_counts (const description &function)
{
  function_scope scope (function.node);

  for (gcall *call : function.calls)
    gimple_remove_stmt_histograms (cfun, call);
  apply_counts (function, false);
  cgraph_edge::rebuild_edges ();
  compute_fn_summary (function.node, true);
}

/* The contexts that have been found.  */
typedef std::vector<afdo_context *> context_list;

/* Mark the calls of FUNCTION that have a context when it runs in OUTER, which
   may be NULL, and add those to CONTEXTS.  Return true if there are any.  */

static bool
mark_contexts (const description &function, const afdo_context *outer,
	       context_list &contexts)
{
  context_list found (function.calls.size ());
  size_t first = contexts.size ();

  afdo_find_contexts (&function, outer, found.data ());
  std::remove_copy (found.begin (), found.end (),
		    std::back_inserter (contexts), nullptr);
  if (contexts.size () == first || (!outer && !current_p (function)))
    return false;
  for (unsigned i = 0; i < found.size (); i++)
    gimple_set_uid (function.calls[i],
		    found[i] ? FIRST_CONTEXT_UID + first++ : 0);
  return true;
}

/* Return the busiest call of NODE that is marked with one of the CONTEXTS, or
   NULL.  */

static cgraph_edge *
next_marked_call (cgraph_node *node, const context_list &contexts)
{
  cgraph_edge *best = nullptr;

  for (cgraph_edge *e = node->callees; e; e = e->next_callee)
    if (gimple_uid (e->call_stmt) - FIRST_CONTEXT_UID < contexts.size ()
	&& (!best || e->count > best->count))
      best = e;
  return best;
}

/* Inline the marked call E of UNIT with the counts of its context, if those
   fit and it pays.  Add the CONTEXTS within it.  */

static void
inline_context (unit_description &unit, cgraph_edge *e, context_list &contexts)
{
  afdo_context *context
    = contexts[gimple_uid (e->call_stmt) - FIRST_CONTEXT_UID];
  description *callee = unit.find (e->callee);
  cgraph_node *caller = e->caller;

  gimple_set_uid (e->call_stmt, 0);
  if (!callee)
    return;

  compute_fn_summary (caller, true);
  compute_fn_summary (callee->node, true);

  /* A call is two taken branches.  */
  double saved = saving (e, afdo_context_gain (context) / 2.0);
  if (saved <= least_saving (unit.summary) || !early_inlinable_p (e)
      || !current_p (*callee)
      || !afdo_context_lend (unit.profile, context, callee))
    return afdo_context_decline (context, callee);

  gcov_type calls = e->count.ipa ().to_gcov_type ();
  replace_counts (*callee);
  if (dump_file)
    {
      fprintf (dump_file, "Context in %s of ", symbol_name (caller->decl));
      dump_match (*callee);
    }
  mark_contexts (*callee, context, contexts);
  mark_call (e, "with the counts of that caller");
  inline_marked_calls (caller);

  for (gcall *call : callee->calls)
    gimple_set_uid (call, 0);
  afdo_context_take_back (unit.profile, context, callee, calls);
  replace_counts (*callee);
}

void
inline_contexts (unit_description &unit)
{
  context_list contexts;

  for (description &function : unit.functions)
    {
      function_scope scope (function.node);

      if (may_inline_p (function.node->decl)
	  && mark_contexts (function, nullptr, contexts))
	while (cgraph_edge *e = next_marked_call (function.node, contexts))
	  inline_context (unit, e, contexts);
    }
  std::for_each (contexts.begin (), contexts.end (), afdo_context_free);
}
