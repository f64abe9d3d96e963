/* The pass that gives a unit its counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* It takes the place of the pass that reads a .gcda file, so all that follows
   is as with -fprofile-use.  */

#include "plugin_internal.h"

#include "optimize/optimize.h"

/* Describe the functions of UNIT, callers first.  */

static void
describe_functions (unit_description &unit)
{
  std::vector<cgraph_node *> order (symtab->cgraph_count + 1);

  order.resize (ipa_reverse_postorder (order.data ()));
  for (cgraph_node *node : order)
    if (describable_p (node))
      unit.by_node[node] = &unit.functions.emplace_back (node, &unit);
  for (description &function : unit.functions)
    {
      function_scope scope (function.node);
      function.read_cfg ();
    }
}

/* Match the functions of UNIT.  If REPLAY, first inline into them what the
   sampled build had inlined.  */

static void
match_functions (unit_description &unit, bool replay)
{
  for (description &function : unit.functions)
    afdo_unit_declare (unit.profile, &function);

  size_t n_matched = afdo_unit_match_blocks (unit.profile);
  if (n_matched == unit.functions.size ())
    return;

  afdo_unit_gather_lines (unit.profile);
  for (description &function : unit.functions)
    {
      function_scope scope (function.node);

      /* Counts by block are for bodies as they are now.  */
      function.read_statements ();
      if (replay && n_matched == 0)
	replay_inlining (function);
      afdo_unit_settle (unit.profile, &function);
    }
  afdo_unit_match_lines (unit.profile);
}

/* Give the thunks that lead to NODE their counts in PROFILE, and tell FUNCTION
   of them.  */

static void
count_thunks (afdo_unit *profile, cgraph_node *node, afdo_function &function)
{
  uint64_t entries, largest;
  ipa_ref *ref;

  for (cgraph_edge *e = node->callers; e; e = e->next_caller)
    if (!e->caller->thunk)
      continue;
    else if (afdo_unit_activity (profile, symbol_name (e->caller->decl),
				 &entries, &largest))
      {
	e->count = e->caller->count
	  = profile_count::from_gcov_type (entries, ADJUSTED);
	function.thunk_entries += entries;
      }
    else
      function.has_unknown_thunk = true;
  FOR_EACH_ALIAS (node, ref)
    count_thunks (profile, as_a<cgraph_node *> (ref->referring), function);
}

/* Return true if the profile should have known of some of the functions of
   UNIT, and knows of none.  */

static bool
all_absent_p (const unit_description &unit)
{
  bool expected = false;

  for (const description &function : unit.functions)
    {
      if (function.match.method != AFDO_ABSENT)
	return false;
      expected |= !function.local && !function.shared;
    }
  return expected && unit.summary.lists_all;
}

/* Say that the profile PATH has nothing for UNIT.  The probes of any build
   system are such units, so unless the user has asked for a warning, give a
   note, and that only if there is a loop for a profile to speed up.  */

static void
diagnose_absence (const unit_description &unit, const char *path)
{
  static const char message[]
    = ("profile %qs has none of the functions of %qs; is it that of "
       "another program?");
  bool has_loop = false;

  for (const description &function : unit.functions)
    has_loop |= number_of_loops (function.node->get_fun ()) > 1;
  if (global_options_set.x_warn_missing_profile)
    warning_at (UNKNOWN_LOCATION, OPT_Wmissing_profile, message, path,
		main_input_filename);
  else if (has_loop)
    inform (UNKNOWN_LOCATION, message, path, main_input_filename);
}

void
use_profile (afdo_unit *profile)
{
  unit_description unit = { profile };

  describe_functions (unit);
  if (unit.functions.empty ())
    return;

  afdo_unit_start (profile, main_input_filename);
  unit.summary = afdo_unit_summary (profile);
  set_profile_summary (unit.summary.max_count);
  match_functions (unit, arguments.replay_inlining);
  for (description &function : unit.functions)
    count_thunks (profile, function.node, function);
  afdo_unit_balance (profile, get_hot_bb_threshold (), flag_generate_lto);
  if (const char *message = afdo_unit_error (profile))
    return error_at (UNKNOWN_LOCATION, "%s", message);

  if (dump_file)
    fprintf (dump_file, "Profile %s: hot from %" PRId64 "\n",
	     arguments.profile, (int64_t) get_hot_bb_threshold ());
  set_profile_ids ();
  for (description &function : unit.functions)
    {
      function_scope scope (function.node);

      dump_match (function);
      note_new_calls (profile, function);
      if (arguments.keep_out_of_line)
	keep_out_of_line (function);
      if (apply_counts (function, unit.summary.unexecuted_is_cold))
	tidy_function ();
      note_entries (function);
    }
  if (arguments.switch_peeling)
    peel_switches (unit);

  if (all_absent_p (unit) && may_advise_p ())
    diagnose_absence (unit, arguments.profile);
  if (arguments.report)
    write_report (profile, arguments.report);
}
