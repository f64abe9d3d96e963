/* The command that adds up profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/argument_files.h"
#include "commands/command.h"
#include "commands/consumer_options.h"
#include "commands/incumbent_flags.h"
#include "convert/empty_profile.h"
#include "lower/lower.h"
#include "profile/gcov_writer.h"
#include "profile/merge.h"
#include "support/output_file.h"
#include "support/parallel.h"

static const char help[] = N_ ("\
Usage: afdo_merge [OPTION]... [[--weight=N] PROFILE]...\n\
Add up profiles into one for gcc -fauto-profile.\n\
\n\
A PROFILE comes from afdo_create, afdo_merge or create_gcov, and - is standard\n\
input.  @FILE stands for the arguments in FILE.  The result is the same in any\n\
order and grouping.  With no PROFILE, it is an empty profile.\n\
\n\
  --output_file=FILE  where to write the sum; the default is fbdata.afdo\n\
  --weight=N          count each PROFILE that follows N times, up to the next\n\
                        --weight; profiles of one weight must be on one\n\
                        scale, but --weight=1 adds any as they are\n\
  --newest            each PROFILE that follows is of the newest sources; only\n\
                        those count for a function that was edited, which is\n\
                        otherwise an error\n\
  --gcc=RELEASE       the GCC that will use the profile, 12 to 16, or the\n\
                        untested 11; the default is the one that the inputs\n\
                        were made for\n\
  --gcov_version=N    the version of the file format, 1 to 3; picks the\n\
                        nearest release that reads it\n\
  --jobs=N            use up to N threads; the default is one a processor\n\
  --help              print this help and exit\n\
  --version           print the version and exit\n\
\n\
The flags of profile_merger are accepted too, with one dash or two.\n\
\n\
Examples:\n\
  afdo_merge --output_file=all.afdo hosts/*.afdo\n\
  afdo_merge tests.afdo --weight=10 production.afdo\n\
  afdo_merge last-week.afdo --newest today/*.afdo\n\
  afdo_merge --gcc=16 --output_file=for-16.afdo for-12.afdo\n");

struct request
{
  const char *output;
  AFDO_VEC (struct afdo_merge_input) inputs;
  struct afdo_merge_options merge;

  /* What the user asked for, or 0.  */
  unsigned release;
  unsigned gcov_version;
};

enum
{
  /* What getopt returns for an operand, when they are taken in order.  */
  OPERAND = 1,
  OPTION_OUTPUT_FILE = FIRST_OPTION,
  OPTION_WEIGHT,
  OPTION_NEWEST,
  OPTION_GCC,
  OPTION_GCOV_VERSION,
  OPTION_JOBS
};

static const struct option long_options[] = {
  { "output_file", required_argument, NULL, OPTION_OUTPUT_FILE },
  { "weight", required_argument, NULL, OPTION_WEIGHT },
  { "newest", no_argument, NULL, OPTION_NEWEST },
  { "gcc", required_argument, NULL, OPTION_GCC },
  { "gcov_version", required_argument, NULL, OPTION_GCOV_VERSION },
  { "jobs", required_argument, NULL, OPTION_JOBS },
  COMMON_OPTIONS,
};

/* Add the profile PATH to REQUEST.  WEIGHT is 0 if none was given.  */

static void
add_input (struct request *request, const char *path, uint64_t weight)
{
  afdo_note_input (path);
  AFDO_VEC_PUSH (request->inputs,
		 (struct afdo_merge_input){ .path = path,
					    .weight = MAX (weight, 1),
					    .weighted = weight != 0 });
}

static void
parse_arguments (struct request *request, int argc, char **argv)
{
  const char *gcov_version = NULL;
  uint64_t weight = 0;
  size_t first_weighted = SIZE_MAX, first_newest = SIZE_MAX;

  incumbent_flags_translate (&argc, &argv, long_options);
  for (int option;
       (option = getopt_long_only (argc, argv, "-", long_options, NULL))
       != -1;)
    switch (option)
      {
      case OPERAND:
	add_input (request, optarg, weight);
	break;
      case OPTION_OUTPUT_FILE:
	request->output = optarg;
	break;
      case OPTION_WEIGHT:
	weight = command_parse_number ("--weight", optarg, 1,
				       AFDO_MAX_MERGE_WEIGHT);
	first_weighted = request->inputs.length;
	break;
      case OPTION_NEWEST:
	first_newest = MIN (first_newest, request->inputs.length);
	break;
      case OPTION_GCC:
	request->release = parse_release (optarg);
	break;
      case OPTION_GCOV_VERSION:
	gcov_version = optarg;
	break;
      case OPTION_JOBS:
	request->merge.jobs
	  = command_parse_number ("--jobs", optarg, 1, AFDO_MAX_JOBS);
	break;
      default:
	command_common_option (option, help);
      }

  while (optind < argc)
    add_input (request, argv[optind++], weight);
  if (request->inputs.length == 0)
    argument_files_refuse_empty ();
  if (first_weighted == request->inputs.length && first_weighted > 0)
    command_usage_error (
      _ ("--weight must come before the profiles that it applies to"));
  if (first_newest == request->inputs.length)
    command_usage_error (
      _ ("--newest must come before the profiles that it applies to"));
  for (size_t i = first_newest; i < request->inputs.length; i++)
    request->inputs.items[i].newest = true;
  request->gcov_version = parse_gcov_version (gcov_version);
  check_release_reads_version (request->release, request->gcov_version);

  struct afdo_metadata newest = { .consumer = AFDO_NEWEST_RELEASE };
  request->merge.consumer = request->release;
  if (request->release == 0 && request->gcov_version != 0)
    request->merge.consumer
      = afdo_default_release (&newest, request->gcov_version);
}

/* Return the newest version that foreign counts in METADATA came from, or 0.
 */

static unsigned
newest_foreign_version (const struct afdo_metadata *metadata)
{
  unsigned version = afdo_release_gcov_version (AFDO_NEWEST_RELEASE);

  while (version > 0 && !(metadata->foreign_versions >> version & 1))
    version--;
  return version;
}

/* Return true if the sum with METADATA is to be written as it is.  Other
   tools' profiles of one version are ready for their compiler, and do not say
   which of the releases that read the version it is.  */

static bool
is_lowered_already (const struct request *request,
		    const struct afdo_metadata *metadata)
{
  unsigned version = newest_foreign_version (metadata);

  return version != 0 && metadata->foreign_versions == 1u << version
	 && metadata->consumer == 0 && request->release == 0
	 && (request->gcov_version == 0 || request->gcov_version == version);
}

/* Return the release to lower the sum in RESULT for.  */

static unsigned
choose_release (const struct request *request,
		const struct afdo_merge_result *result,
		struct afdo_diagnostics *diag)
{
  const struct afdo_metadata *metadata = &result->profile->metadata;

  if (request->release != 0)
    return request->release;
  if (request->gcov_version != 0)
    return afdo_default_release (metadata, request->gcov_version);

  unsigned release = afdo_default_release (
    metadata, metadata->consumer ? 0 : newest_foreign_version (metadata));
  if ((result->consumers & ~(UINT64_C (1) << release))
      || (metadata->foreign_versions
	  & ~(1u << afdo_release_gcov_version (release))))
    afdo_warn (diag,
	       _ ("%s: the inputs were made for different releases, "
		  "and this is for GCC %u; choose another with --gcc"),
	       request->output, release);
  return release;
}

static void
write_sum (const struct request *request,
	   const struct afdo_merge_result *result,
	   struct afdo_diagnostics *diag)
{
  struct afdo_profile *sum = result->profile;

  if (is_lowered_already (request, &sum->metadata))
    {
      afdo_gcov_write (request->output,
		       newest_foreign_version (&sum->metadata), sum, sum,
		       request->merge.jobs, diag);
      return;
    }

  /* A release that nobody chose must not steer a later merge.  */
  unsigned release = choose_release (request, result, diag);
  if (request->release != 0 || request->gcov_version != 0)
    sum->metadata.consumer = release;

  afdo_warn_of_lost_functions (sum, release, request->output, diag);
  struct afdo_profile *lowered
    = afdo_lower (sum, release, request->merge.jobs);
  afdo_gcov_write (request->output, afdo_release_gcov_version (release),
		   lowered, sum, request->merge.jobs, diag);
  afdo_profile_free (lowered);
}

int
main (int argc, char **argv)
{
  struct request request = { .output = "fbdata.afdo" };
  struct afdo_diagnostics diag = { 0 };
  struct afdo_merge_result result = { 0 };

  command_start ("afdo_merge");

  /* GCC's Makefile cannot say --newest, and stops if a merge fails.  */
  request.merge.lenient
    = argc > 0 && strcmp (lbasename (argv[0]), "profile_merger") == 0;
  argument_files_expand (&argc, &argv);
  request.merge.jobs = afdo_default_jobs ();
  request.merge.progress = console_progress ();
  parse_arguments (&request, argc, argv);

  if (afdo_output_claim (request.output, &diag)
      && afdo_merge (&result, request.inputs.items, request.inputs.length,
		     &request.merge, &diag)
      && (!profile_is_empty (result.profile)
	  || empty_profile_may_replace (request.output, &diag)))
    write_sum (&request, &result, &diag);

  afdo_profile_free (result.profile);
  AFDO_VEC_FREE (request.inputs);
  return command_finish (&diag);
}
