/* The plugin's entry point, and GCC's options.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "plugin_internal.h"

#define EXPORTED __attribute__ ((visibility ("default")))

EXPORTED int plugin_is_GPL_compatible;

/* The most instructions of an interpreter's dispatch that are copied into each
   of its cases.  GCC's own limit is 8, and it counts some of them twice.  */
static const int MAX_DISPATCH_INSNS = 32;

plugin_arguments arguments;

bool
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

void
imply_option (opt_code option)
{
  cl_option_handlers handlers;

  set_default_handlers (&handlers, targetm.target_option.override);
  handle_generated_option (&global_options, &global_options_set, option,
			   nullptr, 1, lang_hooks.option_lang_mask (), 0,
			   UNKNOWN_LOCATION, &handlers, true, global_dc);
}

/* Turn on what -fprofile-use would, unless the user has chosen.  */

static void
enable_feedback_options ()
{
  int devirtualize = flag_devirtualize_speculatively;

  imply_option (OPT_fprofile_use);

  /* GCC has derived this from the options before it loads plugins.  */
  SET_OPTION_IF_UNSET (&global_options, &global_options_set,
		       flag_cunroll_grow_size,
		       flag_unroll_loops || flag_peel_loops || optimize >= 3);

  /* Where the sampled build guessed a target right, it made no indirect call
     to show that.  */
  flag_devirtualize_speculatively = devirtualize;

  /* GCC merges the ends of the cases of a computed goto, and copies them back
     only if they are tiny.  With counts, it leaves cold functions alone.  */
  if (arguments.goto_duplication)
    SET_OPTION_IF_UNSET (&global_options, &global_options_set,
			 param_max_goto_duplication_insns, MAX_DISPATCH_INSNS);

  /* Keep GCC from reading any .gcda file that lies about.  */
  profile_data_prefix = HOST_BIT_BUCKET;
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
  hide_folders ();
  if (arguments.profile)
    enable_feedback_options ();
  add_passes (name);
  return 0;
}
