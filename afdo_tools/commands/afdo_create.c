/* The command that turns captures into profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/create_job.h"
#include "commands/gcc_option.h"
#include "support/parallel.h"

static const char help[] = N_ ("\
Usage: afdo_create --binary=FILE... [OPTION]... [CAPTURE]...\n\
  or:  afdo_create --symdir=DIR [OPTION]... [CAPTURE]...\n\
Turn hardware samples of a program into a profile for GCC, Clang or BOLT.\n\
\n\
A CAPTURE is what perf record wrote: Arm SPE, branch stacks, plain samples or\n\
an ETM trace.  It may also be text, from perf script, AutoFDO, llvm-profgen or\n\
BOLT.  The default is perf.data, and - is standard input.  Several are added\n\
up, if their counts are on one scale.  @FILE stands for the arguments in FILE.\n\
\n\
  --binary=FILE       a program or library that was recorded, built with -g;\n\
                        may be repeated, for one profile of them all\n\
  --profile=CAPTURE   another way to name one capture\n\
  --gcov=FILE         where to write the profile; the default is fbdata.afdo,\n\
                        and - is standard output\n\
  --symdir=DIR        look under DIR for binaries and their debug files, by\n\
                        build ID or else by name; without --binary, take all\n\
                        that were sampled; may be repeated\n\
  --only=REGEX        look only for binaries whose recorded paths match REGEX;\n\
                        may be repeated\n\
  --output-dir=DIR    write NAME.afdo there for each binary, and for every\n\
                        other sampled one that --symdir has\n\
  --pid=PID,...       count only these processes, with all their threads; may\n\
                        be repeated\n\
  --same-build        vouch that a binary with no build ID, rebuilt or copied\n\
                        since the recording, has the code that ran\n\
  --gcc=GCC           the GCC that will use the profile: a release, 12 to 17\n\
                        or the untested 11, or a compiler to ask; the default\n\
                        is the one that built the binary\n\
  --gcov_version=N    the version of the file format, 1 to 3; picks the\n\
                        nearest release that reads it\n\
  --format=FORMAT     gcov (the default) for GCC, llvm-text for Clang, fdata\n\
                        for BOLT, unsymbolized for llvm-profgen, or\n\
                        autofdo-text; the last three need no debug information\n\
  --refine=PROFILE    for the plugin, write PROFILE again with counts by\n\
                        machine block; the binary must have been built with\n\
                        it and with -fplugin-arg-afdo-train\n\
  --short-paths       leave out where the sources were, for a profile of the\n\
                        format gcov that goes into version control\n\
  --no-contexts       leave callers out of an unsymbolized profile;\n\
                        --contexts, the default, puts them in\n\
  --jobs=N            use up to N threads; the default is one a processor\n\
  --report=FILE       write what was read, used and dropped to FILE as JSON\n\
  --quiet             print only warnings and errors\n\
  --help              print this help and exit\n\
  --version           print the version and exit\n\
\n\
The flags of create_gcov are accepted too, with one dash or two.\n\
\n\
Examples:\n\
  afdo_record ./program\n\
  afdo_create --binary=program\n\
  gcc -O2 -fauto-profile=fbdata.afdo program.c\n\
\n\
  perf record -b -o - ./program | afdo_create --binary=program --gcc=16 -\n\
\n\
  afdo_record make check\n\
  afdo_create --symdir=. --gcov=tree.afdo\n\
\n\
  afdo_create --symdir=build --output-dir=profiles captures/*.data\n\
\n\
  afdo_create --symdir=symbols --format=autofdo-text --gcov=all.txt etm.data\n");

/* Exit for wrong usage unless REQUEST says which profiles go where.  */

static void
settle_outputs (struct create_request *request)
{
  const struct output_format *format = request->conversion.format;

  if (request->output && request->output_dir)
    command_usage_error (_ ("--gcov names one profile and --output-dir a "
			    "directory for many; give one of them"));
  if (!request->binary && request->symbol_dirs.length == 0)
    command_usage_error (
      _ ("name the program that was recorded with --binary"));
  if ((!request->binary || request->more_binaries.length != 0)
      && !request->output_dir && !format->finish && !format->concatenates)
    command_usage_error (_ ("a file of the format %s holds one binary; give "
			    "one --binary, or --output-dir"),
			 format->name);
  if (!request->output && !request->output_dir)
    request->output = "fbdata.afdo";
  if (request->output && request->report
      && strcmp (request->output, request->report) == 0)
    command_usage_error (_ ("--gcov and --report name the same file"));
}

/* Add the processes in LISTS, which have commas between them, to REQUEST.  */

static void
parse_pids (struct create_request *request, const string_vec *lists)
{
  AFDO_VEC_FOR_EACH (list, *lists)
    for (char *rest = (char *) *list, *pid; (pid = strsep (&rest, ","));)
      AFDO_VEC_PUSH (request->pids,
		     command_parse_number ("--pid", pid, 0, INT32_MAX));
}

/* Limit the search of REQUEST to the paths that match any of PATTERNS.  */

static void
parse_only (struct create_request *request, const string_vec *patterns)
{
  static regex_t compiled;
  char *all = NULL;

  if (request->symbol_dirs.length == 0 || (request->binary && request->output))
    command_usage_error (_ ("--only limits the search for binaries, which "
			    "takes --symdir and no --binary"));
  AFDO_VEC_FOR_EACH (pattern, *patterns)
    all = reconcat (all, all ?: "", all ? "|" : "", *pattern, NULL);
  if (regcomp (&compiled, all, REG_EXTENDED | REG_NOSUB) != 0)
    command_usage_error (_ ("--only takes a regular expression, not '%s'"),
			 all);
  request->only = &compiled;
  free (all);
}

/* Fill in REQUEST from ARGV.  */

static void
parse_arguments (struct create_request *request, char **argv)
{
  static string_vec operands, binaries, only, pids;
  struct conversion_options *conversion = &request->conversion;
  const char *profile = NULL, *format = "gcov", *gcc = NULL, *version = NULL;
  const char *contexts = "yes";
  const struct command_option options[]
    = { { "binary", required_argument, .list = &binaries },
	{ "profile", required_argument, .input = &profile },
	{ "gcov", required_argument, .text = &request->output },
	{ "symdir", required_argument, .list = &request->symbol_dirs },
	{ "only", required_argument, .list = &only },
	{ "output-dir", required_argument, .text = &request->output_dir },
	{ "pid", required_argument, .list = &pids },
	{ "same-build", no_argument, .flag = &request->same_build },
	{ "gcc", required_argument, .text = &gcc },
	{ "gcov_version", required_argument, .text = &version },
	{ "format", required_argument, .text = &format },
	{ "refine", required_argument, .text = &conversion->refined },
	{ "short-paths", no_argument, .flag = &conversion->short_paths },
	{ "contexts", no_argument, "yes", .text = &contexts },
	{ "no-contexts", no_argument, "no", .text = &contexts },
	{ "jobs", required_argument, .number = &conversion->jobs, 1,
	  AFDO_MAX_JOBS },
	{ "report", required_argument, .text = &request->report },
	{ "quiet", no_argument, .flag = &request->quiet },
	{ 0 } };

  command_line_parse (argv, options, true, help, &operands);
  create_set_binaries (request, &binaries);
  parse_pids (request, &pids);
  conversion->format = output_format_find (format);
  if (!conversion->format)
    command_usage_error (_ ("--format takes gcov, llvm-text, fdata, "
			    "unsymbolized or autofdo-text, not '%s'"),
			 format);
  conversion->flat = *contexts == 'n';
  if (conversion->refined
      && (strcmp (format, "gcov") != 0 || gcc || version
	  || request->output_dir))
    command_usage_error (_ ("--refine keeps its one profile as it is; leave "
			    "out --format, --gcc, --gcov_version "
			    "and --output-dir"));
  settle_outputs (request);
  if (only.length != 0)
    parse_only (request, &only);
  conversion->release = gcc_option_release (gcc);
  conversion->gcov_version
    = command_line_gcov_version (version, conversion->release);

  if (!profile && operands.length == 0)
    command_line_refuse_empty ();
  if (profile || operands.length == 0)
    AFDO_VEC_PUSH (request->captures, profile ?: "perf.data");
  AFDO_VEC_FOR_EACH (operand, operands)
    AFDO_VEC_PUSH (request->captures, *operand);
}

int
main (int argc ATTRIBUTE_UNUSED, char **argv)
{
  static struct create_request request;
  struct afdo_diagnostics diag = { 0 };

  command_start ("afdo_create");

  request.conversion.jobs = afdo_default_jobs ();
  request.conversion.progress = console_progress ();
  parse_arguments (&request, argv);
  if (create_claim_outputs (&request, &diag))
    create_run (&request, &diag);
  return command_finish (&diag);
}
