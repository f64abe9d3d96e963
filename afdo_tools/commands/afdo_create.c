/* The command that turns captures into profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/argument_files.h"
#include "commands/consumer_options.h"
#include "commands/create_job.h"
#include "commands/incumbent_flags.h"
#include "convert/output_formats.h"
#include "support/parallel.h"

#include <malloc.h>

/* Each capture takes the same buffers again.  Left to itself, malloc would
   give them back to the kernel in between.  So does each function.  */
#define KEPT_MEMORY (4 << 20)

/* A thread's heap that is made at its full size never has to grow.  */
#define HEAP_STEP (64 << 20)

static const char help[] = N_ ("\
Usage: afdo_create --binary=FILE [OPTION]... [CAPTURE]...\n\
  or:  afdo_create --symdir=DIR --output-dir=DIR [OPTION]... [CAPTURE]...\n\
Turn hardware samples of a program into a profile for gcc -fauto-profile.\n\
\n\
A CAPTURE is what perf record wrote: Arm SPE, branch stacks, plain samples or\n\
an ETM trace.  It may also be text, from perf script, AutoFDO, llvm-profgen or\n\
BOLT.  The default is perf.data, and - is standard input.  Several are added\n\
up, if their counts are on one scale.\n\
\n\
  --binary=FILE       the program or library that was recorded, built with -g\n\
  --profile=CAPTURE   another way to name one capture\n\
  --gcov=FILE         where to write the profile; the default is fbdata.afdo\n\
  --symdir=DIR        look under DIR for binaries and their debug files, by\n\
                        build ID or else by name; may be repeated\n\
  --only=REGEX        look only for binaries whose recorded paths match REGEX;\n\
                        may be repeated\n\
  --output-dir=DIR    write NAME.afdo there for every sampled program and\n\
                        library that --symdir has\n\
  --pid=PID,...       count only these processes, with all their threads; may\n\
                        be repeated\n\
  --same-build        vouch that a binary with no build ID, rebuilt or copied\n\
                        since the recording, has the code that ran\n\
  --gcc=RELEASE       the GCC that will use the profile, 12 to 16, or the\n\
                        untested 11; the default is the one that built the\n\
                        binary\n\
  --gcov_version=N    the version of the file format, 1 to 3; picks the\n\
                        nearest release that reads it\n\
  --format=FORMAT     gcov (the default) for GCC, llvm-text for Clang, fdata\n\
                        for BOLT, unsymbolized for llvm-profgen, or\n\
                        autofdo-text; the last three need no debug information\n\
  --contexts          where the capture has call chains, give a function\n\
                        separate counts for the callers that it differs by\n\
  --no-contexts       leave callers out of an unsymbolized profile too\n\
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
  afdo_create --symdir=build --output-dir=profiles captures/*.data\n\
\n\
  afdo_create --symdir=symbols --format=autofdo-text --gcov=all.txt etm.data\n");

enum
{
  OPTION_BINARY = FIRST_OPTION,
  OPTION_PROFILE,
  OPTION_GCOV,
  OPTION_SYMDIR,
  OPTION_ONLY,
  OPTION_OUTPUT_DIR,
  OPTION_PID,
  OPTION_SAME_BUILD,
  OPTION_GCC,
  OPTION_GCOV_VERSION,
  OPTION_FORMAT,
  OPTION_CONTEXTS,
  OPTION_NO_CONTEXTS,
  OPTION_JOBS,
  OPTION_REPORT,
  OPTION_QUIET
};

static const struct option long_options[] = {
  { "binary", required_argument, NULL, OPTION_BINARY },
  { "profile", required_argument, NULL, OPTION_PROFILE },
  { "gcov", required_argument, NULL, OPTION_GCOV },
  { "symdir", required_argument, NULL, OPTION_SYMDIR },
  { "only", required_argument, NULL, OPTION_ONLY },
  { "output-dir", required_argument, NULL, OPTION_OUTPUT_DIR },
  { "pid", required_argument, NULL, OPTION_PID },
  { "same-build", no_argument, NULL, OPTION_SAME_BUILD },
  { "gcc", required_argument, NULL, OPTION_GCC },
  { "gcov_version", required_argument, NULL, OPTION_GCOV_VERSION },
  { "format", required_argument, NULL, OPTION_FORMAT },
  { "contexts", no_argument, NULL, OPTION_CONTEXTS },
  { "no-contexts", no_argument, NULL, OPTION_NO_CONTEXTS },
  { "jobs", required_argument, NULL, OPTION_JOBS },
  { "report", required_argument, NULL, OPTION_REPORT },
  { "quiet", no_argument, NULL, OPTION_QUIET },
  COMMON_OPTIONS,
};

/* Exit for wrong usage unless REQUEST says which profiles go where.  */

static void
settle_outputs (struct create_request *request)
{
  if (request->output && request->output_dir)
    command_usage_error (_ ("--gcov names one profile and --output-dir a "
			    "directory for many; give one of them"));
  if (!request->binary && request->symbol_dirs.length == 0)
    command_usage_error (
      _ ("name the program that was recorded with --binary"));
  if (!request->binary && !request->output_dir
      && !(request->output
	   && request->conversion.format
		== output_format_find ("autofdo-text")))
    command_usage_error (
      _ ("--symdir needs --output-dir for all profiles, or --binary for one"));
  if (!request->output && !request->output_dir)
    request->output = "fbdata.afdo";
  if (request->output && request->report
      && strcmp (request->output, request->report) == 0)
    command_usage_error (_ ("--gcov and --report name the same file"));
}

/* Add the processes in LIST, which has commas between them, to REQUEST.  */

static void
parse_pids (struct create_request *request, char *list)
{
  for (const char *pid; (pid = strsep (&list, ","));)
    AFDO_VEC_PUSH (request->pids,
		   command_parse_number ("--pid", pid, 0, INT32_MAX));
}

/* Limit the search of REQUEST to the paths that match PATTERN.  */

static void
parse_only (struct create_request *request, const char *pattern)
{
  static regex_t compiled;

  if (request->symbol_dirs.length == 0 || (request->binary && request->output))
    command_usage_error (_ ("--only limits the search for binaries, which "
			    "takes --symdir and no --binary"));
  if (regcomp (&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
    command_usage_error (_ ("--only takes a regular expression, not '%s'"),
			 pattern);
  request->only = &compiled;
}

static void
parse_arguments (struct create_request *request, int argc, char **argv)
{
  struct conversion_options *conversion = &request->conversion;
  const char *profile = NULL, *format = "gcov", *gcov_version = NULL;
  char *only = NULL;

  incumbent_flags_translate (&argc, &argv, long_options);
  for (int option;
       (option = getopt_long_only (argc, argv, "", long_options, NULL)) != -1;)
    switch (option)
      {
      case OPTION_BINARY:
	command_set_input ("--binary", &request->binary, optarg);
	break;
      case OPTION_PROFILE:
	command_set_input ("--profile", &profile, optarg);
	break;
      case OPTION_GCOV:
	request->output = optarg;
	break;
      case OPTION_SYMDIR:
	AFDO_VEC_PUSH (request->symbol_dirs, optarg);
	break;
      case OPTION_ONLY:
	only = reconcat (only, only ?: "", only ? "|" : "", optarg, NULL);
	break;
      case OPTION_OUTPUT_DIR:
	request->output_dir = optarg;
	break;
      case OPTION_PID:
	parse_pids (request, optarg);
	break;
      case OPTION_SAME_BUILD:
	request->same_build = true;
	break;
      case OPTION_GCC:
	conversion->release = parse_release (optarg);
	break;
      case OPTION_GCOV_VERSION:
	gcov_version = optarg;
	break;
      case OPTION_FORMAT:
	format = optarg;
	break;
      case OPTION_CONTEXTS:
	conversion->contexts = CONTEXTS_USED;
	break;
      case OPTION_NO_CONTEXTS:
	conversion->contexts = CONTEXTS_IGNORED;
	break;
      case OPTION_JOBS:
	conversion->jobs
	  = command_parse_number ("--jobs", optarg, 1, AFDO_MAX_JOBS);
	break;
      case OPTION_REPORT:
	request->report = optarg;
	break;
      case OPTION_QUIET:
	request->quiet = true;
	break;
      default:
	command_common_option (option, help);
      }

  conversion->format = output_format_find (format);
  if (!conversion->format)
    command_usage_error (_ ("--format takes gcov, llvm-text, fdata, "
			    "unsymbolized or autofdo-text, not '%s'"),
			 format);
  if (conversion->contexts == CONTEXTS_USED
      && conversion_context_depth (conversion) == 0)
    command_usage_error (_ ("--contexts is for the formats gcov and "
			    "unsymbolized, not '%s'"),
			 format);
  settle_outputs (request);
  if (only)
    parse_only (request, only);
  free (only);
  conversion->gcov_version = parse_gcov_version (gcov_version);
  check_release_reads_version (conversion->release, conversion->gcov_version);

  if (!profile && optind == argc)
    argument_files_refuse_empty ();
  if (profile || optind == argc)
    AFDO_VEC_PUSH (request->captures, profile ? profile : "perf.data");
  while (optind < argc)
    AFDO_VEC_PUSH (request->captures, argv[optind++]);
}

int
main (int argc, char **argv)
{
  struct afdo_diagnostics diag = { 0 };

  command_start ("afdo_create");
  argument_files_expand (&argc, &argv);
  mallopt (M_MMAP_THRESHOLD, KEPT_MEMORY);
  mallopt (M_TRIM_THRESHOLD, KEPT_MEMORY);
  mallopt (M_TOP_PAD, HEAP_STEP);

  struct create_request request = {
    .conversion
    = { .jobs = afdo_default_jobs (), .progress = console_progress () },
  };
  parse_arguments (&request, argc, argv);
  if (create_claim_outputs (&request, &diag))
    create_run (&request, &diag);
  AFDO_VEC_FREE (request.symbol_dirs);
  AFDO_VEC_FREE (request.captures);
  AFDO_VEC_FREE (request.pids);
  return command_finish (&diag);
}
