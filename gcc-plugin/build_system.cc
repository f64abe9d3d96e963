/* Getting on with the build system that runs the compiler.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Flags in CFLAGS reach much more than the project's own units: the probes of
   configure, the preprocessor as ccache runs it, and only some of the links.
 */

#include "plugin_internal.h"

/* What only some front ends have.  Their headers are not for plugins, or not
   for those that LTO loads too.  */
extern cpp_reader *parse_in __attribute__ ((weak));
extern void deps_add_dep (mkdeps *, const char *);
extern bool gfc_cpp_makedep () __attribute__ ((weak));
extern void gfc_cpp_add_dep (const char *, bool) __attribute__ ((weak));

bool
configure_probe_p ()
{
  return (main_input_filename
	  && startswith (lbasename (main_input_filename), "conftest."));
}

bool
may_advise_p ()
{
  return !inhibit_warnings && !configure_probe_p ();
}

/* The name of the profile, and a name that stands for its contents.  */
static const char *profile_name;
static std::string profile_contents;

/* A callback for PLUGIN_INCLUDE_FILE, which the preprocessor calls first for
   the main file and then for its built-in macros, each with its NAME.  */

static void
enter_file (void *name, void *)
{
  static unsigned n_calls;

  /* The main file must be the first of the dependencies, and the first in the
     preprocessed text.  */
  if (++n_calls != 2 || cpp_get_options (parse_in)->preprocessed
      || cpp_get_options (parse_in)->lang == CLK_ASM)
    return;
  if (mkdeps *deps = cpp_get_deps (parse_in))
    deps_add_dep (deps, profile_name);

  /* ccache knows a unit by its preprocessed text, and by the files that the
     line markers there name.  */
  if (flag_preprocess_only)
    for (const char *file : { profile_name, profile_contents.c_str (),
			      static_cast<const char *> (name) })
      cpp_change_file (parse_in, LC_RENAME, file);
}

/* A callback for PLUGIN_START_UNIT in Fortran.  */

static void
add_fortran_dependency (void *, void *)
{
  if (gfc_cpp_makedep ())
    gfc_cpp_add_dep (profile_name, false);
}

/* If dependencies are written, act as if -MP were given.  Otherwise make would
   stop for want of a profile that has been deleted, with nothing in the
   project to say why it is wanted.  */

static void
allow_for_deletion ()
{
  for (unsigned i = 0; i < save_decoded_options_count; i++)
    for (size_t option : { OPT_M, OPT_MM, OPT_MD, OPT_MMD })
      if (save_decoded_options[i].opt_index == option)
	imply_option (OPT_MP);
}

void
depend_on_profile (const char *name, const char *path, const afdo_unit *unit)
{
  profile_name = path;
  allow_for_deletion ();
  if (flag_preprocess_only)
    profile_contents
      = "<profile " + std::to_string (afdo_unit_checksum (unit)) + ">";
  if (&parse_in)
    register_callback (name, PLUGIN_INCLUDE_FILE, enter_file, nullptr);
  else if (gfc_cpp_add_dep)
    register_callback (name, PLUGIN_START_UNIT, add_fortran_dependency,
		       nullptr);
}

void
hide_folders ()
{
  for (unsigned i = 0; i < save_decoded_options_count; i++)
    {
      cl_decoded_option &option = save_decoded_options[i];
      const char *text = option.orig_option_with_args_text;

      if ((option.opt_index == OPT_fplugin_
	   || (option.opt_index == OPT_fplugin_arg_
	       && startswith (option.arg, "afdo-")))
	  && strchr (text, '='))
	{
	  const char *path = strchr (text, '=') + 1;

	  option.orig_option_with_args_text = xasprintf (
	    "%.*s%s", static_cast<int> (path - text), text, lbasename (path));
	}
    }
}

/* An object cannot have an LTO link load a plugin, and libtool leaves options
   that it does not know out of a library's link.  So each unit carries an asm
   that complains, unless the compiler that prints it has set this symbol.  */
#define LOADED ".Lafdo_loaded"

static const char link_check[]
  = ("\t.ifndef " LOADED "\n"
     "\t.set " LOADED ", 1\n"
     "\t.warning \"this LTO link lacks the afdo plugin, so tags and layout "
     "are lost; give it the plugin's options, which libtool passes on only "
     "from CC or an @FILE\"\n"
     "\t.endif");

/* A callback for PLUGIN_START_UNIT.  */

static void
set_loaded (void *, void *)
{
  if (asm_out_file && (in_lto_p || flag_generate_lto))
    fputs ("\t.set " LOADED ", 1\n", asm_out_file);
}

/* A callback for PLUGIN_ALL_IPA_PASSES_START.  */

static void
add_link_check (void *, void *)
{
  if (flag_generate_lto && !in_lto_p && optimize && may_advise_p ())
    symtab->finalize_toplevel_asm (
      build_string (sizeof link_check, link_check));
}

void
check_for_plugin_at_link (const char *name)
{
  register_callback (name, PLUGIN_START_UNIT, set_loaded, nullptr);
  register_callback (name, PLUGIN_ALL_IPA_PASSES_START, add_link_check,
		     nullptr);
}
