/* The command that turns captures into profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"
#include "capture/capture.h"
#include "commands/command.h"
#include "commands/conversion.h"
#include "profile/lower.h"
#include "support/parallel.h"

static const char help[] = N_ ("\
Usage: afdo_create --binary=FILE [OPTION]... [CAPTURE]...\n\
Turn hardware samples of a program into a profile for gcc -fauto-profile.\n\
\n\
A CAPTURE is what perf record wrote: Arm SPE, branch stacks or plain samples.\n\
The default is perf.data, and - is standard input.\n\
\n\
  --binary=FILE       the program or library that was recorded, built with -g\n\
  --profile=CAPTURE   another way to name a capture\n\
  --gcov=FILE         where to write the profile; the default is fbdata.afdo\n\
  --gcc=RELEASE       the GCC that will use the profile, 11 to 16; the default\n\
                        is the one that built the binary\n\
  --gcov_version=N    the version of the file format, 1 to 3; picks the\n\
                        nearest release that reads it\n\
  --format=FORMAT     gcov (the default), or autofdo-text for counts by file\n\
                        offset, which needs no debug information\n\
  --jobs=N            use up to N threads; the default is one a processor\n\
  --help              print this help and exit\n\
  --version           print the version and exit\n\
\n\
Examples:\n\
  perf record -e arm_spe/branch_filter=1,jitter=1/u ./program\n\
  afdo_create --binary=program\n\
  gcc -O2 -fauto-profile=fbdata.afdo program.c\n\
\n\
  perf record -b -o - ./program | afdo_create --binary=program --gcc=16 -\n");

struct request
{
  const char *binary;
  const char *output;
  AFDO_VEC (const char *) captures;
  struct conversion_options conversion;
};

enum
{
  OPTION_BINARY = 256,
  OPTION_PROFILE,
  OPTION_GCOV,
  OPTION_GCC,
  OPTION_GCOV_VERSION,
  OPTION_FORMAT,
  OPTION_JOBS,
  OPTION_HELP,
  OPTION_VERSION
};

static const struct option long_options[] = {
  { "binary", required_argument, NULL, OPTION_BINARY },
  { "profile", required_argument, NULL, OPTION_PROFILE },
  { "gcov", required_argument, NULL, OPTION_GCOV },
  { "gcc", required_argument, NULL, OPTION_GCC },
  { "gcov_version", required_argument, NULL, OPTION_GCOV_VERSION },
  { "format", required_argument, NULL, OPTION_FORMAT },
  { "jobs", required_argument, NULL, OPTION_JOBS },
  { "help", no_argument, NULL, OPTION_HELP },
  { "version", no_argument, NULL, OPTION_VERSION },
  { NULL, 0, NULL, 0 },
};

static void
parse_arguments (struct request *request, int argc, char **argv)
{
  struct conversion_options *conversion = &request->conversion;
  const char *profile = NULL, *format = "gcov";

  for (int option;
       (option = getopt_long_only (argc, argv, "", long_options, NULL)) != -1;)
    switch (option)
      {
      case OPTION_BINARY:
	request->binary = optarg;
	break;
      case OPTION_PROFILE:
	profile = optarg;
	break;
      case OPTION_GCOV:
	request->output = optarg;
	break;
      case OPTION_GCC:
	conversion->release = command_parse_number (
	  "--gcc", optarg, AFDO_OLDEST_RELEASE, AFDO_NEWEST_RELEASE);
	break;
      case OPTION_GCOV_VERSION:
	conversion->gcov_version = command_parse_number (
	  "--gcov_version", optarg, 1,
	  afdo_release_gcov_version (AFDO_NEWEST_RELEASE));
	break;
      case OPTION_FORMAT:
	format = optarg;
	break;
      case OPTION_JOBS:
	conversion->jobs
	  = command_parse_number ("--jobs", optarg, 1, AFDO_MAX_JOBS);
	break;
      case OPTION_HELP:
	command_help (_ (help));
      case OPTION_VERSION:
	command_version ();
      default:
	command_usage_exit ();
      }

  conversion->format = output_format_find (format);
  if (!conversion->format)
    command_usage_error (_ ("--format takes gcov or autofdo-text, not '%s'"),
			 format);
  if (!request->binary)
    command_usage_error (
      _ ("name the program that was recorded with --binary"));
  if (conversion->release && conversion->gcov_version
      && afdo_release_gcov_version (conversion->release)
	   != conversion->gcov_version)
    command_usage_error (
      _ ("GCC %u does not read version %u; leave out --gcov_version"),
      conversion->release, conversion->gcov_version);

  if (profile || optind == argc)
    AFDO_VEC_PUSH (request->captures, profile ? profile : "perf.data");
  while (optind < argc)
    AFDO_VEC_PUSH (request->captures, argv[optind++]);
}

static void
convert_binary (const struct request *request, const struct elf_image *image,
		struct afdo_diagnostics *diag)
{
  struct capture_options options = {
    .jobs = request->conversion.jobs,
    .progress = request->conversion.progress,
    .binaries = &image,
    .n_binaries = 1,
  };
  struct capture_result captures = { 0 };
  struct conversion conversion;

  if (conversion_init (&conversion, &request->conversion, image, diag)
      && capture_read (&captures, request->captures.items,
		       request->captures.length, &options, diag))
    conversion_run (&conversion, &captures.binaries.items[0].observations,
		    request->output, diag);
  conversion_free (&conversion);
  capture_result_free (&captures);
}

int
main (int argc, char **argv)
{
  struct afdo_diagnostics diag = { 0 };

  command_start ("afdo_create", &argc, &argv);

  struct request request = {
    .output = "fbdata.afdo",
    .conversion
    = { .jobs = afdo_default_jobs (), .progress = command_progress () },
  };
  parse_arguments (&request, argc, argv);

  struct elf_image *image = elf_image_open (request.binary, NULL, &diag);
  if (image)
    convert_binary (&request, image, &diag);
  elf_image_close (image);
  AFDO_VEC_FREE (request.captures);
  return command_finish (&diag);
}
