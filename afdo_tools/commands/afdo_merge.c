/* The command that adds up profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/command_line.h"
#include "commands/gcc_option.h"
#include "convert/empty_profile.h"
#include "lower/lower.h"
#include "profile/gcov_writer.h"
#include "profile/merge.h"
#include "profile/section_writer.h"
#include "support/output_file.h"
#include "support/parallel.h"

static const char help[] = N_ ("\
Usage: afdo_merge [OPTION]... [[--weight=N] PROFILE]...\n\
Add up profiles into one, for GCC's -fauto-profile or the plugin.\n\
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
  --gcc=GCC           the GCC that will use the profile: a release, 12 to 17\n\
                        or the untested 11, or a compiler to ask; the default\n\
                        is the one that the inputs were made for\n\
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
  struct afdo_merge_options merge;

  /* What the user asked for, or 0.  */
  unsigned release;
  unsigned gcov_version;
};

/* The profiles that have been named so far, and the inputs that the first of
   them have become.  */
static string_vec operands;
static AFDO_VEC (struct afdo_merge_input) inputs;

/* What the options say of the next profile, and true if it is yet to come.  */
static struct afdo_merge_input next_input = { .weight = 1 };
static bool weight_pending, newest_pending;

/* Make inputs of the operands since the last --weight or --newest.  */

static void
add_inputs (void)
{
  while (inputs.length < operands.length)
    {
      next_input.path = operands.items[inputs.length];
      afdo_note_input (next_input.path);
      AFDO_VEC_PUSH (inputs, next_input);
      weight_pending = newest_pending = false;
    }
}

/* Handle --weight with its ARGUMENT, and --newest.  */

static void
set_weight (const char *argument)
{
  add_inputs ();
  next_input.weight
    = command_parse_number ("--weight", argument, 1, AFDO_MAX_MERGE_WEIGHT);
  next_input.weighted = weight_pending = true;
}

static void
set_newest (const char *argument ATTRIBUTE_UNUSED)
{
  add_inputs ();
  newest_pending |= !next_input.newest;
  next_input.newest = true;
}

/* Fill in REQUEST and the inputs from ARGV.  */

static void
parse_arguments (struct request *request, char **argv)
{
  const char *gcc = NULL, *version = NULL;
  const struct command_option options[]
    = { { "output_file", required_argument, .text = &request->output },
	{ "weight", required_argument, .handler = set_weight },
	{ "newest", no_argument, .handler = set_newest },
	{ "gcc", required_argument, .text = &gcc },
	{ "gcov_version", required_argument, .text = &version },
	{ "jobs", required_argument, .number = &request->merge.jobs, 1,
	  AFDO_MAX_JOBS },
	{ 0 } };

  command_line_parse (argv, options, true, help, &operands);
  add_inputs ();
  if (inputs.length == 0)
    command_line_refuse_empty ();
  if (weight_pending && inputs.length != 0)
    command_usage_error (
      _ ("--weight must come before the profiles that it applies to"));
  if (newest_pending)
    command_usage_error (
      _ ("--newest must come before the profiles that it applies to"));
  request->release = gcc_option_release (gcc);
  request->gcov_version
    = command_line_gcov_version (version, request->release);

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
write_sum (const struct request *request, struct afdo_merge_result *result,
	   struct afdo_diagnostics *diag)
{
  /* The end of the process frees this.  */
  static struct afdo_profile *lowered;
  struct afdo_profile *sum = result->profile;
  struct afdo_graphs machine = afdo_graphs_take_machine (&sum->graphs);

  if (machine.length != 0)
    afdo_warn (
      diag,
      _ ("%s: counts by machine block were left out, as they fit only "
	 "the profile that they refine; refine this one anew"),
      request->output);
  afdo_graphs_free (&machine);

  if (is_lowered_already (request, &sum->metadata))
    {
      afdo_gcov_write (request->output,
		       newest_foreign_version (&sum->metadata), sum,
		       afdo_section_finish (sum), diag);
      return;
    }

  /* A release that nobody chose must not steer a later merge.  */
  unsigned release = choose_release (request, result, diag);
  if (request->release != 0 || request->gcov_version != 0)
    sum->metadata.consumer = release;

  afdo_warn_of_lost_functions (sum, release, request->output, diag);
  result->profile = NULL;
  afdo_lower_to_file (request->output, sum, release, request->merge.jobs,
		      &lowered, diag);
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
  request.merge.jobs = afdo_default_jobs ();
  request.merge.progress = console_progress ();
  parse_arguments (&request, argv);

  if (afdo_output_claim (request.output, &diag)
      && afdo_merge (&result, inputs.items, inputs.length, &request.merge,
		     &diag)
      && (!profile_is_empty (result.profile)
	  || empty_profile_may_replace (request.output, &diag)))
    write_sum (&request, &result, &diag);

  afdo_profile_free (result.profile);
  return command_finish (&diag);
}
