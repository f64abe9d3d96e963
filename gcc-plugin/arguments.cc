/* The plugin's arguments.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "plugin_internal.h"

/* The argument no-NAME turns a transformation off, and NAME on again.  */

struct transformation
{
  const char *name;
  bool plugin_arguments::*enabled;
};

static const transformation transformations[] = {
  { "replay-splitting", &plugin_arguments::replay_splitting },
  { "replay-inlining", &plugin_arguments::replay_inlining },
  { "hot-inlining", &plugin_arguments::hot_inlining },
  { "keep-out-of-line", &plugin_arguments::keep_out_of_line },
  { "switch-peeling", &plugin_arguments::switch_peeling },
  { "goto-duplication", &plugin_arguments::goto_duplication },
  { "switch-counts", &plugin_arguments::switch_counts },
  { "copy-splitting", &plugin_arguments::copy_splitting },
  { "string-calls", &plugin_arguments::string_calls },
  { "caller-saves", &plugin_arguments::caller_saves },
  { "block-order", &plugin_arguments::block_order },
  { "cold-splitting", &plugin_arguments::cold_splitting },
  { "function-order", &plugin_arguments::function_order },
};

/* Return the arguments that turn the transformations off, each after a
   SEPARATOR.  */

static std::string
list_transformations (const std::string &separator)
{
  std::string list;

  for (const transformation &entry : transformations)
    list += separator + "no-" + entry.name;
  return list;
}

const char *
describe_arguments ()
{
  static const std::string text
    = ("Use a sampled profile as -fprofile-use would use exact counts.\n"
       "    -fplugin-arg-afdo-train         tag the build that will be "
       "sampled\n"
       "    -fplugin-arg-afdo-profile=FILE  optimize with the profile FILE\n"
       "    -fplugin-arg-afdo-report=FILE   append what matched to FILE\n"
       "    These turn off the plugin's own transformations:"
       + list_transformations ("\n    -fplugin-arg-afdo-"));

  return text.c_str ();
}

/* Return true if A and B name one file, which need not exist yet.  */

static bool
same_path_p (const std::string &a, const std::string &b)
{
  auto folder = [] (const std::string &path) {
    return path.substr (0, lbasename (path.c_str ()) - path.c_str ()) + ".";
  };

  return (a == b || same_file_p (a.c_str (), b.c_str ())
	  || (strcmp (lbasename (a.c_str ()), lbasename (b.c_str ())) == 0
	      && same_file_p (folder (a).c_str (), folder (b).c_str ())));
}

/* Set *FILE to the value of ARGUMENT of the plugin NAME.  A build may repeat
   the argument, but a second file is an error, for which there is a REMEDY. */

static void
set_file (const char *name, const plugin_argument &argument, const char **file,
	  const char *remedy)
{
  if (!argument.value || !*argument.value)
    error ("%<-fplugin-arg-%s-%s=%> needs the name of a file", name,
	   argument.key);
  else if (!*file)
    *file = argument.value;
  else if (!same_path_p (*file, argument.value))
    error ("%<-fplugin-arg-%s-%s=%> names two files, %qs and %qs; %s", name,
	   argument.key, *file, argument.value, remedy);
}

/* Set the flag of RESULT that KEY stands for.  Return false if there is
   none.  */

static bool
set_flag (const char *key, plugin_arguments *result)
{
  bool negated = startswith (key, "no-");

  if (strcmp (key, "train") == 0)
    return result->train = true;

  /* Release 0.1 had this transformation, and builds may still turn it off.  */
  if (strcmp (key, "no-context-inlining") == 0)
    return true;
  for (const transformation &entry : transformations)
    if (strcmp (key + (negated ? strlen ("no-") : 0), entry.name) == 0)
      {
	result->*entry.enabled = !negated;
	return true;
      }
  return false;
}

bool
parse_arguments (const plugin_name_args *plugin, plugin_arguments *result)
{
  const char *name = plugin->base_name;

  for (int i = 0; i < plugin->argc; i++)
    {
      const plugin_argument &argument = plugin->argv[i];

      if (strcmp (argument.key, "profile") == 0)
	set_file (name, argument, &result->profile,
		  "give one, or add them up with afdo_merge");
      else if (strcmp (argument.key, "report") == 0)
	set_file (name, argument, &result->report, "give one");
      else if (!set_flag (argument.key, result))
	error ("unknown argument %<-fplugin-arg-%s-%s%>; the plugin takes "
	       "train, profile=FILE, report=FILE%s",
	       name, argument.key, list_transformations (", ").c_str ());
      else if (argument.value)
	error ("%<-fplugin-arg-%s-%s%> takes no value", name, argument.key);
    }

  if (!seen_error () && result->report && !result->profile)
    error ("%<-fplugin-arg-%s-report%> needs %<-fplugin-arg-%s-profile%>",
	   name, name);
  return !seen_error ();
}
