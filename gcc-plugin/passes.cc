/* The plugin's passes, and their places among GCC's.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "plugin_internal.h"

#include "optimize/optimize.h"
#include "train/train.h"

/* The open profile.  */
static afdo_unit *unit;

/* One of our passes, and its place by one of GCC's.  */

struct pass_entry
{
  opt_pass_type type;
  const char *name;
  void (*work) ();
  pass_positioning_ops position;
  const char *reference;

  /* If this is not NULL, the pass is for all functions, and writes to the dump
     of that name.  GCC reads its options before it knows of our passes, so
     none could ask for a dump of our own.  Otherwise it is for the functions
     that have markers.  */
  const char *dump = nullptr;
};

static const auto BEFORE = PASS_POS_INSERT_BEFORE,
		  AFTER = PASS_POS_INSERT_AFTER;

static const pass_entry training_passes[] = {
  { SIMPLE_IPA_PASS, "afdo_tag", tag_blocks, BEFORE, "profile" },
  { GIMPLE_PASS, "afdo_watch_pre", watch_tail_merging, BEFORE, "pre" },
  { GIMPLE_PASS, "afdo_unwatch_pre", stop_watching, AFTER, "pre" },
  { GIMPLE_PASS, "afdo_lanes", scale_vector_loops, AFTER, "vect" },
  { GIMPLE_PASS, "afdo_cases", mark_cases, BEFORE, "switchlower" },
  { GIMPLE_PASS, "afdo_branches", mark_final_blocks, AFTER, "optimized" },
  { RTL_PASS, "afdo_record", record_marker_blocks, BEFORE, "sched1" },
  { RTL_PASS, "afdo_restore", restore_marker_blocks, AFTER, "sched1" },
  { RTL_PASS, "afdo_watch_jump2", watch_cross_jumping, BEFORE, "jump2" },
  { RTL_PASS, "afdo_unwatch_jump2", stop_watching, AFTER, "jump2" },
  { RTL_PASS, "afdo_emit", emit_tags, BEFORE, "final" },
};

namespace
{

/* The pass for an entry.  */

template <typename base> class listed_pass : public base
{
public:
  /* The constructor of BASE may take MORE than that of any pass.  */
  template <typename... types>
  explicit listed_pass (const pass_entry &entry, types... more)
      : base ({ entry.type, entry.name, OPTGROUP_NONE, TV_PLUGIN_RUN, 0, 0, 0,
		0, 0 },
	      g, more...),
	m_entry (entry)
  {
  }

  bool
  gate (function *fun) final
  {
    return (fun ? m_entry.dump || fun->debug_nonbind_markers : !seen_error ());
  }

  unsigned int
  execute (function *) final
  {
    m_entry.work ();
    return m_entry.type == IPA_PASS ? TODO_remove_functions : 0;
  }

private:
  pass_entry m_entry;
};

} // namespace

/* Give the plugin NAME the pass for ENTRY.  */

static void
add_pass (const char *name, const pass_entry &entry)
{
  register_pass_info info = { nullptr, entry.reference, 1, entry.position };

  if (entry.type == GIMPLE_PASS)
    info.pass = new listed_pass<gimple_opt_pass> (entry);
  else if (entry.type == RTL_PASS)
    info.pass = new listed_pass<rtl_opt_pass> (entry);
  else if (entry.type == IPA_PASS)
    info.pass = new listed_pass<ipa_opt_pass_d> (entry, nullptr, nullptr,
						 nullptr, nullptr, nullptr,
						 nullptr, 0, nullptr, nullptr);
  else
    info.pass = new listed_pass<simple_ipa_opt_pass> (entry);
  register_callback (name, PLUGIN_PASS_MANAGER_SETUP, nullptr, &info);
  if (entry.dump)
    info.pass->static_pass_number
      = g->get_passes ()->get_pass_by_name (entry.dump)->static_pass_number;
}

/* A callback for PLUGIN_ALL_IPA_PASSES_START.  An inlined constructor or
   destructor goes by the symbol of its abstract origin.  Only -g has GCC make
   that, and -flto is about to free what it is made from.  */

static void
name_origins (void *, void *)
{
  cgraph_node *node;

  FOR_EACH_DEFINED_FUNCTION (node)
    symbol_name (DECL_ORIGIN (node->decl));
}

/* A callback for PLUGIN_OVERRIDE_GATE.  With a profile, GCC puts off
   splitting functions until it has the counts.  But tags are for the graphs
   that the tagged build had, so split the functions that it split.  */

static void
override_gate (void *gate, void *)
{
  if (current_function_decl && strcmp (current_pass->name, "fnsplit") == 0)
    *static_cast<bool *> (gate)
      = (flag_partial_inlining
	 && afdo_unit_was_split (unit, main_input_filename,
				 symbol_name (current_function_decl)));

  /* A second part might call the first, and GCC would not note that this is
     local to their COMDAT group.  */
  if (current_function_decl
      && strcmp (current_pass->name, "feedback_fnsplit") == 0
      && cgraph_node::get (current_function_decl)->calls_comdat_local)
    *static_cast<bool *> (gate) = false;
}

/* Have the plugin NAME tag the unit.  */

static void
set_up_training (const char *name)
{
  /* An LTO link would drop the markers as it reads them.  */
  if (linking_p ())
    enable_tag_markers ();
  for (const pass_entry &entry : training_passes)
    add_pass (name, entry);
}

/* The work of the passes that use the profile.  */

static void
annotate_unit ()
{
  use_profile (unit);
}

static void
reconcile_units ()
{
  count_copies_once ();
  follow_unseen_calls ();
}

static void
keep_hot_code ()
{
  limit_hot_threshold (afdo_unit_summary (unit).max_count);
}

static void
inline_calls ()
{
  inline_hottest_calls (unit);
}

static void
lay_out ()
{
  if (arguments.train)
    tag_machine_blocks (unit);
  if (afdo_unit_is_refined (unit))
    apply_machine_counts (unit);
  lay_out_function ({ arguments.block_order, arguments.cold_splitting });
}

/* A pass, and the argument that it depends on or NULL.  */

struct optimizing_pass
{
  bool plugin_arguments::*enabled;
  pass_entry entry;
};

/* Of two that follow one pass of GCC's, the later comes first.  */
static const optimizing_pass optimizing_passes[] = {
  { &plugin_arguments::function_order,
    { IPA_PASS, "afdo_order", order_functions, AFTER, "inline",
      "ipa-inline" } },
  { &plugin_arguments::hot_inlining,
    { IPA_PASS, "afdo_inline", inline_calls, AFTER, "inline", "ipa-inline" } },
  { &plugin_arguments::function_order,
    { SIMPLE_IPA_PASS, "afdo_places", keep_places, AFTER, "simdclone" } },
  { &plugin_arguments::switch_counts,
    { GIMPLE_PASS, "afdo_switches", note_switches, BEFORE, "switchlower",
      "tree-switchlower1" } },
  { &plugin_arguments::switch_counts,
    { GIMPLE_PASS, "afdo_repair", repair_switches, AFTER, "switchlower",
      "tree-switchlower1" } },
#ifdef I386_OPTS_H
  { &plugin_arguments::copy_splitting,
    { GIMPLE_PASS, "afdo_copies", split_copies, BEFORE, "optimized",
      "tree-optimized" } },
  { &plugin_arguments::string_calls,
    { GIMPLE_PASS, "afdo_calls_on", avoid_string_instructions, BEFORE,
      "optimized", "tree-optimized" } },
  { &plugin_arguments::string_calls,
    { RTL_PASS, "afdo_calls_off", restore_string_strategy, BEFORE, "vregs",
      "rtl-vregs" } },
#endif
  { &plugin_arguments::caller_saves,
    { RTL_PASS, "afdo_hide", hide_registers, BEFORE, "ira", "rtl-ira" } },
  { &plugin_arguments::caller_saves,
    { RTL_PASS, "afdo_reveal", reveal_registers, AFTER, "reload",
      "rtl-reload" } },
  { nullptr, { RTL_PASS, "afdo_layout", lay_out, AFTER, "bbro", "rtl-bbro" } },
};

/* Have the plugin NAME optimize the unit with the profile.  */

static void
set_up_annotation (const char *name)
{
  unit = afdo_unit_open (arguments.profile, GCCPLUGIN_VERSION_MAJOR);
  if (const char *message = afdo_unit_error (unit))
    {
      error ("%s", message);
      return;
    }

  depend_on_profile (name, arguments.profile, unit);
  add_pass (name, { IPA_PASS, "afdo_calls", reconcile_units, BEFORE,
		    "profile_estimate", "ipa-profile_estimate" });

  for (const optimizing_pass &pass : optimizing_passes)
    if (!pass.enabled || arguments.*pass.enabled)
      add_pass (name, pass.entry);
  if (arguments.function_order)
    use_sorted_sections ();
  register_callback (name, PLUGIN_ALL_PASSES_END, finish_layout, nullptr);
  if (linking_p ())
    {
      add_pass (name, { IPA_PASS, "afdo_hot", keep_hot_code, AFTER,
			"profile_estimate" });
      return;
    }

  /* A profile counts the statements of the source by their markers.  */
  enable_statement_markers ();
  add_pass (name, { GIMPLE_PASS, "afdo_markers", tidy_statement_markers, AFTER,
		    "release_ssa" });

  /* The first is set in the second compilation of -fcompare-debug.  */
  if (flag_compare_debug || configure_probe_p ())
    arguments.report = nullptr;

  add_pass (name, { SIMPLE_IPA_PASS, "afdo_plugin", annotate_unit,
		    PASS_POS_REPLACE, "profile", "ipa-afdo" });
  register_callback (name, PLUGIN_ALL_IPA_PASSES_START, name_origins, nullptr);
  if (arguments.replay_splitting)
    register_callback (name, PLUGIN_OVERRIDE_GATE, override_gate, nullptr);
}

void
add_passes (const char *name)
{
  add_pass (name, { RTL_PASS, "afdo_notes", turn_markers_into_notes, AFTER,
		    "vartrack" });
  if (arguments.train)
    set_up_training (name);
  if (arguments.profile)
    set_up_annotation (name);
}
