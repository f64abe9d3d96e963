/* Functions that have no samples, and run all the same.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* That a function has no samples says nothing of the callers that it has
   gained since.  If one of those may run, it loses its zero counts, and so do
   its own callees.  So does one that is the only way to a function that ran.
   This works on the call graph, so at an LTO link it sees
   the callers in all units.  GCC brings the counts of a body in line with
   those of its node when it applies its inlining.  */

#include "annotate/annotate.h"

/* The attribute that lists the symbols that a function has begun to call.  It
   reaches an LTO link, and no source can spell it.  */
static const char NEW_CALLS[] = "afdo new calls";

void
note_new_calls (const afdo_unit *profile, const description &function)
{
  const afdo_cfg *cfg = &function.body.cfg;
  tree &attributes = DECL_ATTRIBUTES (function.node->decl);
  tree symbols = NULL_TREE;

  for (unsigned block = 0; block < cfg->n_blocks; block++)
    AFDO_FOR_EACH_CALL (call, cfg, block)
      if (afdo_is_new_call (profile, &function, block, call))
	symbols = tree_cons (
	  NULL_TREE, get_identifier (function.callees[call].symbol), symbols);
  if (symbols)
    attributes = tree_cons (get_identifier (NEW_CALLS), symbols, attributes);
}

/* Return true if the profile says how often NODE runs.  */

static bool
counted_p (cgraph_node *node)
{
  return node->count.ipa ().initialized_p ();
}

/* Return true if NODE may run, whatever calls it in the call graph.  What any
   unit may define runs for the callers in each, if at all.  */

static bool
may_run_p (cgraph_node *node)
{
  if (counted_p (node))
    return node->count.ipa ().nonzero_p ();
  return (node->address_taken
	  || (node->externally_visible && !DECL_COMDAT (node->decl)));
}

/* Leave NODE with just its static estimates, as it has a RELATION to OTHER. */

static void
drop_counts (cgraph_node *node, const char *relation, cgraph_node *other)
{
  auto drop = [] (profile_count &count) {
    if (count.initialized_p () && !(count == profile_count::zero ()))
      count = count.guessed_local ();
  };

  if (dump_file)
    fprintf (dump_file, "%s is no longer cold, as it %s %s\n",
	     symbol_name (node->decl), relation, symbol_name (other->decl));
  drop (node->count);
  for (cgraph_edge *first : { node->callees, node->indirect_calls })
    for (cgraph_edge *e = first; e; e = e->next_callee)
      drop (e->count);
  node->frequency = NODE_FREQUENCY_NORMAL;
}

/* Follow the new call E, and all that it leads to but has not been REACHED. */

static void
follow_call (cgraph_edge *e, hash_set<cgraph_node *> &reached)
{
  std::vector<cgraph_edge *> pending = { e };

  while (!pending.empty ())
    {
      e = pending.back ();
      pending.pop_back ();

      /* GCC has its own reasons for a precise zero.  */
      cgraph_node *callee = e->callee->function_symbol ();
      if (!callee->has_gimple_body_p () || callee->count.ipa ().nonzero_p ()
	  || callee->count == profile_count::zero ()
	  || lookup_attribute ("cold", DECL_ATTRIBUTES (callee->decl))
	  || reached.add (callee))
	continue;

      /* Inlined at a seldom call, it would be optimized for size after all. */
      if (counted_p (callee) && counted_p (e->caller) && !e->maybe_hot_p ()
	  && e->inline_failed && !DECL_DECLARED_INLINE_P (callee->decl)
	  && !DECL_DISREGARD_INLINE_LIMITS (callee->decl))
	e->inline_failed = CIF_FUNCTION_NOT_INLINABLE;
      if (counted_p (callee))
	drop_counts (callee, "is called by", e->caller);
      for (cgraph_edge *next = callee->callees; next; next = next->next_callee)
	if (!(next->count == profile_count::zero ()))
	  pending.push_back (next);
    }
}

/* If only cold functions can call NODE, return one that is so just for want of
   samples.  */

static cgraph_node *
unseen_caller (cgraph_node *node)
{
  cgraph_node *found = nullptr;

  if (!node->local)
    return nullptr;
  for (cgraph_edge *e : node->collect_callers ())
    if (e->caller == node)
      continue;
    else if (e->caller->frequency != NODE_FREQUENCY_UNLIKELY_EXECUTED)
      return nullptr;
    else if (!found && !(e->count == profile_count::zero ())
	     && !lookup_attribute ("cold", DECL_ATTRIBUTES (e->caller->decl)))
      found = e->caller;
  return found;
}

/* Give NODE, which ran, a chain of callers that are not cold.  Otherwise GCC
   would take it for cold too, and all that only it calls.  */

static void
warm_callers (cgraph_node *node)
{
  while (cgraph_node *caller = unseen_caller (node))
    {
      drop_counts (caller, "calls", node);
      node = caller;
    }
}

void
follow_unseen_calls ()
{
  hash_set<cgraph_node *> reached;
  cgraph_node *node;

  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY (node)
    if (tree list = lookup_attribute (NEW_CALLS, DECL_ATTRIBUTES (node->decl));
	list && may_run_p (node))
      for (cgraph_edge *e = node->callees; e; e = e->next_callee)
	if (value_member (get_identifier (symbol_name (e->callee->decl)),
			  TREE_VALUE (list)))
	  follow_call (e, reached);

  FOR_EACH_DEFINED_FUNCTION (node)
    if (node->count.ipa ().nonzero_p ())
      warm_callers (node);
}
