/* The pass that gives a unit its counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* It takes the place of the pass that reads a .gcda file, so all that follows
   is as with -fprofile-use.  */

#include "plugin_internal.h"

#include "optimize/optimize.h"

/* Return descriptions of the unit's functions, callers first.  */

static description_list
describe_functions ()
{
  std::vector<cgraph_node *> order (symtab->cgraph_count + 1);
  description_list functions;

  order.resize (ipa_reverse_postorder (order.data ()));
  for (cgraph_node *node : order)
    if (describable_p (node))
      {
	function_scope scope (node);
	functions.emplace_back (new description (node));
	functions.back ()->read_cfg ();
      }
  return functions;
}

/* Match the FUNCTIONS of UNIT.  If REPLAY, first inline into them what the
   sampled build had inlined.  */

static void
match_functions (afdo_unit *unit, description_list &functions, bool replay)
{
  for (auto &function : functions)
    afdo_unit_declare (unit, &function->function);

  size_t n_matched = afdo_unit_match_blocks (unit);
  if (n_matched == functions.size () && !afdo_unit_has_context_graphs (unit))
    return;

  afdo_unit_gather_lines (unit);
  for (auto &function : functions)
    {
      function_scope scope (function->node);

      /* Counts by block are for bodies as they are now.  */
      function->read_statements ();
      if (replay && n_matched == 0)
	replay_inlining (unit, *function);
      afdo_unit_settle (unit, &function->function);
    }
  afdo_unit_match_lines (unit);
}

/* Tell each of the FUNCTIONS which of them it calls.  */

static void
link_callees (description_list &functions)
{
  std::map<cgraph_node *, afdo_function *> by_node;

  for (auto &function : functions)
    by_node[function->node] = &function->function;
  for (auto &function : functions)
    {
      function->callees.clear ();
      for (gcall *call : function->calls)
	{
	  tree decl = gimple_call_fndecl (call);
	  cgraph_node *node = decl ? cgraph_node::get (decl) : nullptr;
	  afdo_callee callee = {};

	  if (node)
	    callee = { symbol_name (decl),
		       by_node[node->ultimate_alias_target ()] };
	  function->callees.push_back (callee);
	}
      function->function.body.callees = function->callees.data ();
    }
}

/* Give the thunks that lead to NODE their counts in UNIT, and return the sum
   of those.  */

static uint64_t
count_thunks (afdo_unit *unit, cgraph_node *node)
{
  uint64_t sum = 0, entries;
  ipa_ref *ref;

  for (cgraph_edge *e = node->callers; e; e = e->next_caller)
    if (e->caller->thunk
	&& afdo_unit_thunk_entries (unit, symbol_name (e->caller->decl),
				    &entries))
      {
	e->count = e->caller->count
	  = profile_count::from_gcov_type (entries, ADJUSTED);
	sum += entries;
      }
  FOR_EACH_ALIAS (node, ref)
    sum += count_thunks (unit, as_a<cgraph_node *> (ref->referring));
  return sum;
}

/* Return true if the profile should have known of some of the FUNCTIONS, and
   knows of none.  */

static bool
all_absent_p (const description_list &functions)
{
  bool expected = false;

  for (auto &function : functions)
    {
      if (function->function.match.method != AFDO_ABSENT)
	return false;
      expected |= !function->function.local && !function->function.shared;
    }
  return expected;
}

/* Make the transformations that the ARGUMENTS allow in the FUNCTIONS of UNIT,
   which have their counts.  */

static void
transform (afdo_unit *unit, const plugin_arguments &arguments,
	   const description_list &functions)
{
  if (arguments.context_inlining)
    inline_contexts (unit, functions);
  if (arguments.hot_inlining)
    inline_hottest_calls (unit, functions);
  if (arguments.switch_peeling)
    for (auto &function : functions)
      if (function->function.match.method > AFDO_NEVER_EXECUTED)
	{
	  function_scope scope (function->node);
	  peel_switches ();
	}
}

void
use_profile (afdo_unit *unit, const plugin_arguments &arguments)
{
  description_list functions = describe_functions ();

  if (functions.empty ())
    return;
  set_profile_summary (afdo_unit_max_count (unit));
  link_callees (functions);
  match_functions (unit, functions, arguments.replay_inlining);

  /* Inlining may have changed the calls.  */
  link_callees (functions);
  for (auto &function : functions)
    afdo_unit_add_thunks (unit, &function->function,
			  count_thunks (unit, function->node));
  afdo_unit_balance (unit, flag_generate_lto);
  afdo_unit_guess_new_code (unit);
  if (const char *message = afdo_unit_error (unit))
    {
      error_at (UNKNOWN_LOCATION, "%s", message);
      return;
    }

  if (dump_file)
    fprintf (dump_file, "Profile %s: hot from %" PRId64 "\n",
	     arguments.profile, (int64_t) get_hot_bb_threshold ());
  set_profile_ids ();

  for (auto &function : functions)
    {
      function_scope scope (function->node);
      dump_match (*function);
      apply_counts (*function, afdo_unit_unexecuted_is_cold (unit),
		    arguments.keep_out_of_line);
    }
  transform (unit, arguments, functions);

  if (afdo_unit_lists_all (unit) && all_absent_p (functions))
    warning_at (UNKNOWN_LOCATION, OPT_Wmissing_profile,
		"profile %qs has none of the functions of %qs; is it that of "
		"another program?",
		arguments.profile, main_input_filename);
  if (arguments.report)
    write_report (unit, arguments.report);
}
