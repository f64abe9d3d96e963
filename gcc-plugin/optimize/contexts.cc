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

/* A context is worth a copy if it saves this share of the profile's total for
   each instruction, counting a call as two taken branches.  */
static const double MIN_CONTEXT_SAVING = 1e-6;

/* The copies may add this share of a unit's code that ran, and this many
   instructions in any case.  */
static const double CONTEXT_GROWTH = 0.04;
static const int MIN_CONTEXT_GROWTH = 100;

/* A statement keeps its uid when it is inlined.  From this one on, the uid of
   a call is the index of its context.  */
static const unsigned FIRST_CONTEXT_UID = 1u << 31;

/* Return true if the body of FUNCTION has counts, and is still the one that it
   describes.  GCC may have found dead code since.  */

static bool
current_p (const description &function)
{
  if (function.function.match.method <= AFDO_NEVER_EXECUTED)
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
  apply_flow (function);
  function.node->count = ENTRY_BLOCK_PTR_FOR_FN (cfun)->count;
  update_max_bb_count ();
  compute_function_frequency ();
  cgraph_edge::rebuild_edges ();
  compute_fn_summary (function.node, true);
}

namespace
{

class context_inliner
{
public:
  context_inliner (afdo_unit *unit, const description_list &functions);
  ~context_inliner ();

  /* Inline the calls of FUNCTION that have contexts, and theirs in turn.  */
  void inline_into (description &function);

private:
  bool mark_calls (const description &function, const afdo_context *outer);
  cgraph_edge *next_call (cgraph_node *node);
  void find_budget ();
  bool worth_p (cgraph_edge *e, const afdo_context *context);
  bool inline_context (cgraph_edge *e, description &callee,
		       const afdo_context *context);

  afdo_unit *m_unit;
  const description_list &m_functions;
  std::map<cgraph_node *, description *> m_by_node;
  std::vector<afdo_context *> m_contexts;

  /* Its base is 0 until it is needed.  */
  inline_budget m_budget;
};

context_inliner::context_inliner (afdo_unit *unit,
				  const description_list &functions)
    : m_unit (unit), m_functions (functions)
{
  for (auto &function : functions)
    m_by_node[function->node] = function.get ();
}

context_inliner::~context_inliner ()
{
  for (afdo_context *context : m_contexts)
    afdo_context_free (context);
}

/* Mark the calls of FUNCTION that have a context when it runs in OUTER, which
   may be NULL.  Return true if there are any.  */

bool
context_inliner::mark_calls (const description &function,
			     const afdo_context *outer)
{
  std::vector<afdo_context *> found (function.calls.size ());
  size_t first = m_contexts.size ();

  afdo_unit_find_contexts (m_unit, &function.function, outer, found.data ());
  if (std::count (found.begin (), found.end (), nullptr)
      == (long) found.size ())
    return false;

  bool usable = outer || current_p (function);
  for (unsigned i = 0; i < found.size (); i++)
    {
      if (usable)
	gimple_set_uid (function.calls[i],
			found[i] ? FIRST_CONTEXT_UID + m_contexts.size () : 0);
      if (found[i])
	m_contexts.push_back (found[i]);
    }
  return usable && m_contexts.size () > first;
}

/* Return the busiest call of NODE that is marked, or NULL.  */

cgraph_edge *
context_inliner::next_call (cgraph_node *node)
{
  cgraph_edge *best = nullptr;

  for (cgraph_edge *e = node->callees; e; e = e->next_callee)
    if (gimple_uid (e->call_stmt) - FIRST_CONTEXT_UID < m_contexts.size ()
	&& (!best || e->count > best->count))
      best = e;
  return best;
}

/* Measure all the functions, as few units need.  */

void
context_inliner::find_budget ()
{
  m_budget = { MIN_CONTEXT_SAVING * afdo_unit_total_count (m_unit),
	       MIN_CONTEXT_GROWTH };
  for (auto &function : m_functions)
    {
      compute_fn_summary (function->node, true);
      if (function->function.match.method > AFDO_NEVER_EXECUTED)
	m_budget.base += CONTEXT_GROWTH * size_of (function->node);
    }
}

/* Return true if the call E, which has CONTEXT, is to be inlined.  */

bool
context_inliner::worth_p (cgraph_edge *e, const afdo_context *context)
{
  if (m_budget.base == 0)
    find_budget ();
  if (!candidate_p (e))
    return false;

  double saved
    = 2.0 * e->count.ipa ().to_gcov_type () + afdo_context_gain (context);
  double size = size_of (e->callee);
  return m_budget.allows_p (saved / size, size);
}

/* Inline the call E of CALLEE with the counts of CONTEXT.  Return false if
   those do not fit it.  */

bool
context_inliner::inline_context (cgraph_edge *e, description &callee,
				 const afdo_context *context)
{
  afdo_match match;
  cgraph_node *caller = e->caller;
  gcov_type calls = e->count.ipa ().to_gcov_type ();

  if (!current_p (callee)
      || !afdo_context_match (m_unit, context, &callee.function, &match))
    return false;

  std::swap (callee.function.match, match);
  replace_counts (callee);
  if (dump_file)
    {
      fprintf (dump_file, "Context in %s of ", symbol_name (caller->decl));
      dump_match (callee);
    }
  mark_calls (callee, context);
  m_budget.growth += size_of (callee.node);
  mark_call (e, "with the counts of that caller");
  inline_marked_calls (caller);

  for (gcall *call : callee.calls)
    gimple_set_uid (call, 0);
  std::swap (callee.function.match, match);
  afdo_context_subtract (m_unit, &callee.function, &match, calls);
  replace_counts (callee);
  return true;
}

void
context_inliner::inline_into (description &function)
{
  function_scope scope (function.node);

  if (!may_inline_p () || !mark_calls (function, nullptr))
    return;
  while (cgraph_edge *e = next_call (function.node))
    {
      const afdo_context *context
	= m_contexts[gimple_uid (e->call_stmt) - FIRST_CONTEXT_UID];
      auto callee = m_by_node.find (e->callee->ultimate_alias_target ());

      gimple_set_uid (e->call_stmt, 0);
      if (callee != m_by_node.end ()
	  && !(worth_p (e, context)
	       && inline_context (e, *callee->second, context)))
	afdo_context_decline (m_unit, context, &callee->second->function);
    }
}

} // namespace

void
inline_contexts (afdo_unit *unit, const description_list &functions)
{
  context_inliner inliner (unit, functions);

  for (auto &function : functions)
    inliner.inline_into (*function);
}
