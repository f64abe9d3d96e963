/* The plugin's entry point: GCC's options, and the passes.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "plugin_internal.h"

#include "optimize/optimize.h"
#include "train/train.h"

#define EXPORTED __attribute__ ((visibility ("default")))

EXPORTED int plugin_is_GPL_compatible;

/* The most instructions of an interpreter's dispatch that are copied into each
   of its cases.  GCC's own limit is 8, and it counts some of them twice.  */
static const int MAX_DISPATCH_INSNS = 32;

static plugin_arguments arguments;

/* The open profile.  */
static afdo_unit *unit;

/* Return true if this is the compiler of an LTO link.  GCC sets in_lto_p only
   after it has loaded its plugins.  */

static bool
linking_p ()
{
  return strcmp (lang_hooks.name, "GNU GIMPLE") == 0;
}

/* Return the target that the compiler of VERSION was configured for, or an
   empty string if that was left to be guessed.  */

static std::string
configured_target (const plugin_gcc_version *version)
{
  const char *option = strstr (version->configuration_arguments, "--target=");

  if (!option)
    return "";
  option += strlen ("--target=");
  return std::string (option, strcspn (option, " "));
}

/* Return true if the RUNNING compiler is the one that we were built for.
   GCC's own check fails for one that was moved after it was configured.  */

static bool
check_compiler (const char *path, const plugin_gcc_version *running)
{
  std::string ours = configured_target (&gcc_version);
  std::string theirs = configured_target (running);

  if (strcmp (running->basever, gcc_version.basever) == 0
      && strcmp (running->datestamp, gcc_version.datestamp) == 0
      && ours == theirs)
    return true;
  error ("%s was built for GCC %s %s (%s), and this is GCC %s %s (%s); build "
	 "it again with %<--with-plugin-gcc%> naming this compiler",
	 path, gcc_version.basever, ours.c_str (), gcc_version.datestamp,
	 running->basever, theirs.c_str (), running->datestamp);
  return false;
}

/* Return true if the arguments give the plugin NAME something to do.  */

static bool
has_work_p (const char *name)
{
  if (arguments.train || arguments.profile)
    return true;
  if (!linking_p () && !help_flag && !version_flag && may_advise_p ())
    inform (UNKNOWN_LOCATION,
	    "%<-fplugin=%s%> does nothing without %<-fplugin-arg-%s-train%> "
	    "or %<-fplugin-arg-%s-profile%>",
	    name, name, name);
  return false;
}

/* Return true if no option gives GCC counts from elsewhere, or has it
   collect them.  */

static bool
check_options (const char *name)
{
  const char *conflicting
    = (flag_auto_profile	   ? "-fauto-profile"
       : flag_profile_use	   ? "-fprofile-use"
       : flag_branch_probabilities ? "-fbranch-probabilities"
       : global_options_set.x_flag_branch_probabilities
	 ? "-fno-branch-probabilities"
	 : nullptr);

  if (conflicting)
    error ("%<-fplugin=%s%> cannot be used with %qs; leave that out, and name "
	   "the profile with %<-fplugin-arg-%s-profile%>",
	   name, conflicting, name);
  else if (instrumenting_p ())
    error ("%<-fplugin=%s%> cannot be used with %<-fprofile-generate%> or "
	   "%<--coverage%>",
	   name);
  return !seen_error ();
}

/* A callback for PLUGIN_START_UNIT.  Say if the options leave the plugin NAME
   nothing to work with.  */

static void
advise_on_options (void *, void *name)
{
  if (in_lto_p || !may_advise_p ())
    return;
  if (!optimize)
    inform (UNKNOWN_LOCATION,
	    "%<-fplugin=%s%> has no effect without optimization; add %<-O2%>",
	    static_cast<const char *> (name));

  /* A bootstrap uses -gtoggle to compare its stages.  */
  if (arguments.train && debug_info_level == DINFO_LEVEL_NONE
      && !global_options_set.x_flag_gtoggle)
    inform (UNKNOWN_LOCATION,
	    "%<-fplugin-arg-%s-train%> has no effect without debug "
	    "information; add %<-g%> or %<-g1%>",
	    static_cast<const char *> (name));
}

/* Turn on what -fprofile-use would, unless the user has chosen.  */

static void
enable_feedback_options ()
{
  cl_option_handlers handlers;
  int devirtualize = flag_devirtualize_speculatively;

  set_default_handlers (&handlers, targetm.target_option.override);
  handle_generated_option (&global_options, &global_options_set,
			   OPT_fprofile_use, nullptr, 1,
			   lang_hooks.option_lang_mask (), 0, UNKNOWN_LOCATION,
			   &handlers, true, global_dc);

  /* GCC has derived this from the options before it loads plugins.  */
  SET_OPTION_IF_UNSET (&global_options, &global_options_set,
		       flag_cunroll_grow_size,
		       flag_unroll_loops || flag_peel_loops || optimize >= 3);

  /* Where the sampled build guessed a target right, it made no indirect call
     to show that.  */
  flag_devirtualize_speculatively = devirtualize;

  /* Keep GCC from reading any .gcda file that lies about.  */
  profile_data_prefix = HOST_BIT_BUCKET;
}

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
  use_profile (unit, arguments);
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

/* Have the plugin NAME optimize the unit with the profile.  */

static void
set_up_annotation (const char *name)
{
  enable_feedback_options ();

  /* GCC merges the ends of the cases of a computed goto, and copies them back
     only if they are tiny.  With counts, it leaves cold functions alone.  */
  if (arguments.goto_duplication)
    SET_OPTION_IF_UNSET (&global_options, &global_options_set,
			 param_max_goto_duplication_insns, MAX_DISPATCH_INSNS);

  unit = afdo_unit_open (arguments.profile, GCCPLUGIN_VERSION_MAJOR);
  if (const char *message = afdo_unit_error (unit))
    {
      error ("%s", message);
      return;
    }

  depend_on_profile (name, arguments.profile, unit);
  add_pass (name, { IPA_PASS, "afdo_calls", follow_new_calls, BEFORE,
		    "profile_estimate", "ipa-profile_estimate" });

  /* The pass that is added last comes first.  */
  if (arguments.function_order)
    {
      add_pass (name, { IPA_PASS, "afdo_order", order_functions, AFTER,
			"inline", "ipa-inline" });
      use_sorted_sections ();
    }
  if (arguments.hot_inlining)
    add_pass (name, { IPA_PASS, "afdo_inline", inline_calls, AFTER, "inline",
		      "ipa-inline" });
  add_pass (name,
	    { RTL_PASS, "afdo_layout", lay_out, AFTER, "bbro", "rtl-bbro" });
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

EXPORTED int
plugin_init (plugin_name_args *plugin, plugin_gcc_version *version)
{
  static plugin_info about = { AFDO_VERSION, describe_arguments () };
  const char *name = plugin->base_name;

  if (!check_compiler (plugin->full_name, version))
    return 1;

  register_callback (name, PLUGIN_INFO, nullptr, &about);
  if (!parse_arguments (plugin, &arguments) || !has_work_p (name)
      || (!linking_p () && !check_options (name)))
    return 0;

  register_callback (name, PLUGIN_START_UNIT, advise_on_options,
		     plugin->base_name);
  check_for_plugin_at_link (name);
  add_pass (name, { RTL_PASS, "afdo_notes", turn_markers_into_notes, AFTER,
		    "vartrack" });
  if (arguments.train)
    set_up_training (name);
  if (arguments.profile)
    set_up_annotation (name);
  return 0;
}
