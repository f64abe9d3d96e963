/* What the files at the top of the plugin share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PLUGIN_INTERNAL_H
#define AFDO_PLUGIN_INTERNAL_H

#include "annotate/annotate.h"

/* arguments.cc */

struct plugin_arguments
{
  bool train = false;

  /* The names of the files, or NULL.  */
  const char *profile = nullptr;
  const char *report = nullptr;

  /* What the plugin does with a profile beyond setting counts.  */
  bool replay_splitting = true;
  bool replay_inlining = true;
  bool hot_inlining = true;
  bool keep_out_of_line = true;
  bool switch_peeling = true;
  bool goto_duplication = true;
  bool switch_counts = true;
  bool copy_splitting = true;
  bool string_calls = true;
  bool caller_saves = true;
  bool block_order = true;
  bool cold_splitting = true;
  bool function_order = true;
};

/* Return the text that describes the arguments for --help.  */
extern const char *describe_arguments ();

/* Read the arguments of PLUGIN into *RESULT.  Give an error and return false
   if they make no sense.  */
extern bool parse_arguments (const plugin_name_args *plugin,
			     plugin_arguments *result);

/* build_system.cc */

/* Return true if the unit is one of Autoconf's probes, some of which fail if
   the compiler says anything at all.  */
extern bool configure_probe_p ();

/* Return true if the user may be told that the plugin is of no use here.  That
   takes a note, since -Werror must not fail a unit that compiles without the
   plugin.  */
extern bool may_advise_p ();

/* Have the plugin NAME tell make and ccache that the unit depends on the
   profile PATH, which is open as UNIT.  */
extern void depend_on_profile (const char *name, const char *path,
			       const afdo_unit *unit);

/* Leave the folders of the plugin and its files out of the options that GCC
   records in a unit, so that two checkouts give the same binary.  */
extern void hide_folders ();

/* Have an LTO link of the unit give a warning if it lacks the plugin NAME.  */
extern void check_for_plugin_at_link (const char *name);

/* passes.cc */

/* Give the plugin NAME the passes and callbacks that its arguments ask for. */
extern void add_passes (const char *name);

/* plugin.cc */

extern plugin_arguments arguments;

/* Return true if this is the compiler of an LTO link.  GCC sets in_lto_p only
   after it has loaded its plugins.  */
extern bool linking_p ();

/* Act on OPTION, which has no argument, as if it had been given.  */
extern void imply_option (opt_code option);

/* use_profile.cc */

/* Give the unit's functions their counts in the profile UNIT, and make the
   transformations that the arguments allow.  */
extern void use_profile (afdo_unit *unit);

#endif /* AFDO_PLUGIN_INTERNAL_H */
