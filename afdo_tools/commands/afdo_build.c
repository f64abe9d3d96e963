/* The command that builds a project with a profile of its own.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/build_job.h"
#include "commands/tuning.h"
#include "lower/lower.h"
#include "profile/profile_file.h"

#include <unistd.h>

static const char help[] = N_ ("\
Usage: afdo_build [--build=COMMAND] --train=COMMAND [OPTION]...\n\
  or:  afdo_build --print-flags[=train] [OPTION]...\n\
Build a project, profile it, build it with the profile, and say if that helped.\n\
\n\
The project needs no change, and keeps its own flags, which must optimize.\n\
GCC gets further ones directly, whether make, libtool, CMake or Meson runs it.\n\
Each COMMAND is for the shell, and is run several times.\n\
\n\
  --build=COMMAND     what builds the project; the default is make\n\
  --train=COMMAND     a typical run of it\n\
  --dir=DIR           the folder that the build puts its files under; the\n\
                        default is the current one\n\
  --gcov=FILE         where to write the profile; the default is fbdata.afdo\n\
  --gcc=COMPILER      the GCC that the build runs; the default is $CC, $CXX\n\
                        or cc\n\
  --record=OPTION     give OPTION to afdo_record; may be repeated\n\
  --seconds=N         repeat a shorter training for about N seconds of CPU\n\
                        time; the default is 5\n\
  --refine, --no-refine  take a second round for a better layout, or do not;\n\
                        by default, one is taken if the samples show branches\n\
  --runs=N            time each build N times, which may be 0; the default is\n\
                        5, or more for a short training\n\
  --print-flags[=train]  only print the flags that build with the profile, or\n\
                        for a training\n\
  --help              print this help and exit\n\
  --version           print the version and exit\n\
\n\
Examples:\n\
  ./configure && afdo_build --build='make -j8' --train='make check'\n\
\n\
  cmake -B out -DCMAKE_BUILD_TYPE=Release\n\
  afdo_build --build='cmake --build out' --train='out/program input'\n\
\n\
  make CFLAGS=\"-O2 $(afdo_build --print-flags)\"\n");

/* Return PATH from the root, since a build compiles in many folders.  */

static const char *
absolute (const char *path)
{
  return *path == '/' ? path : keep_format ("%s/%s", getpwd (), path);
}

/* Return the value of NAME in the environment, or NULL if that is empty.  */

static const char *
variable (const char *name)
{
  const char *value = getenv (name);

  return value && *value ? value : NULL;
}

/* Print HEADING and the flags of REQUEST for its profile, or if TRAIN for a
   training.  They are quoted as in a response file.  */

static void
print_flags (const char *heading, const struct build_request *request,
	     bool train)
{
  command_words options = compiler_options (
    &request->compiler, train ? NULL : request->profile, train);

  if (train)
    words_add (&options, "-g", NULL);
  fputs (heading, stdout);
  AFDO_VEC_FOR_EACH (option, options)
    {
      for (const char *c = *option; *c; c++)
	printf (strchr (" \t\"'\\", *c) ? "\\%c" : "%c", *c);
      putchar (option == &AFDO_VEC_LAST (options) ? '\n' : ' ');
    }
  AFDO_VEC_FREE (options);
}

/* Return true, with a warning, if the compiler of REQUEST would reject its
   profile.  One in version control meets other releases than it was made for,
   and only the plugin takes any.  */

static bool
rejects_profile (const struct build_request *request,
		 struct afdo_diagnostics *diag)
{
  const struct compiler *compiler = &request->compiler;
  int release = atoi (compiler->version);
  struct afdo_diagnostics ignored = { 0 };
  struct afdo_profile_file file;

  if (compiler->plugin)
    return false;

  bool rejects = (afdo_profile_file_open (&file, request->profile, &ignored)
		  && file.version != afdo_release_gcov_version (release));
  if (rejects)
    afdo_warn (diag,
	       _ ("%s: not used, as GCC %d reads another format; install the "
		  "plugin, or convert it with afdo_merge --gcc=%d"),
	       request->profile, release, release);
  afdo_profile_file_close (&file);
  afdo_diagnostics_clear (&ignored);
  return rejects;
}

int
main (int argc ATTRIBUTE_UNUSED, char **argv)
{
  static struct build_request request = { .build = "make",
					  .folder = ".",
					  .profile = "fbdata.afdo",
					  .seconds = DEFAULT_SECONDS,
					  .runs = RUNS_AS_NEEDED };
  static string_vec operands;
  const char *gcc = variable ("CC") ?: variable ("CXX") ?: "cc";
  const char *flags = NULL, *refine = NULL;
  const struct command_option options[]
    = { { "build", required_argument, .text = &request.build },
	{ "train", required_argument, .once = &request.train },
	{ "dir", required_argument, .text = &request.folder },
	{ "gcov", required_argument, .text = &request.profile },
	{ "gcc", required_argument, .text = &gcc },
	{ "record", required_argument, .list = &request.record_options },
	{ "seconds", required_argument, .number = &request.seconds, 0,
	  100000 },
	{ "refine", no_argument, "yes", .text = &refine },
	{ "no-refine", no_argument, "no", .text = &refine },
	{ "runs", required_argument, .number = &request.runs, 0, 10000 },
	{ "print-flags", optional_argument, "use", .text = &flags },
	{ 0 } };
  struct afdo_diagnostics diag = { 0 };

  command_start ("afdo_build");

  /* If this were ignored, no child would leave a status.  */
  signal (SIGCHLD, SIG_DFL);

  command_line_parse (argv, options, false, help, &operands);
  if (operands.length != 0 || (!request.train && !flags))
    command_usage_error (
      _ ("give --train a typical run of the project, as one quoted word"));
  if (flags && strcmp (flags, "use") != 0 && strcmp (flags, "train") != 0)
    command_usage_error (_ ("--print-flags takes train or nothing, not '%s'"),
			 flags);
  if (request.runs == 1)
    command_usage_error (_ ("one run gives no interval; give --runs 0, or 2 "
			    "or more"));
  AFDO_VEC_FOR_EACH (option, request.record_options)
    if (strncmp (*option, "--em", 4) == 0)
      command_usage_error (_ ("emulation cannot follow a training's shell; "
			      "build with --print-flags=train, and run "
			      "afdo_record --emulate on the program"));
  request.refine = (!refine	     ? REFINE_IF_IT_PAYS
		    : *refine == 'y' ? REFINE_ALWAYS
				     : REFINE_NEVER);
  request.folder = absolute (keep_string (lrealpath (request.folder)));
  request.profile = absolute (keep_string (lrealpath (request.profile)));
  if (!compiler_identify (&request.compiler, gcc, &diag))
    return command_finish (&diag);

  if (!request.compiler.plugin)
    {
      afdo_warn (&diag,
		 _ ("%s: there is no plugin for GCC %s, so -fauto-profile "
		    "stands in, for one round; for a better result, make "
		    "install-plugin PLUGIN_GCC=%s in afdo-tools"),
		 gcc, request.compiler.version, gcc);
      command_print_warnings (&diag);
      request.refine = REFINE_NEVER;
    }
  if (!flags)
    {
      build_run (&request, &diag);
      if (!diag.error)
	print_flags (_ ("Flags:   "), &request, false);
    }
  else if (strcmp (flags, "train") == 0)
    print_flags ("", &request, true);
  else if (!rejects_profile (&request, &diag))
    print_flags ("", &request, false);
  return command_finish (&diag);
}
