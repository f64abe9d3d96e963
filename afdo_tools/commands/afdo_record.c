/* The command that records a program with the best source at hand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/consumer_options.h"
#include "commands/record_job.h"
#include "support/parallel.h"

#include <signal.h>
#include <sys/resource.h>

#define LOWEST_RATE 0.0001
#define HIGHEST_RATE 1000
#define SHORTEST_DURATION 0.001
#define LONGEST_DURATION 1e9

static const char help[] = N_ ("\
Usage: afdo_record [OPTION]... [--] COMMAND [ARGUMENT]...\n\
  or:  afdo_record [OPTION]... {-a | -p PID} [--duration=SECONDS]\n\
Record a command, a process or the whole system for an AutoFDO profile.\n\
\n\
This runs perf with the best source that works here: branch stacks (BRBE or\n\
LBR), then Arm SPE, then cycles, then a clock.  It says which, and why.\n\
\n\
  -o, --output=FILE     the capture; the default is perf.data, and - is\n\
                          standard output\n\
  --binary=FILE         make a profile of this program or library; without -o,\n\
                          no capture is written\n\
  --gcov=FILE           where to write the profile; the default is fbdata.afdo\n\
  --gcc=RELEASE         the GCC that will use it, as for afdo_create\n\
  -a, --all-cpus        watch the whole system\n\
  -p, --pid=PID         watch a process that is running already; may be\n\
                          repeated\n\
  --duration=SECONDS    stop watching after this long, and not at an interrupt\n\
  --kernel              sample the kernel, and not user code\n\
  --all                 sample both\n\
  --source=SOURCE       use only branch-stack, spe, cycles or cpu-clock, or\n\
                          etm for a full CoreSight trace of a short run\n\
  --emulate[=SOURCE]    run COMMAND under QEMU with an emulated PMU; the\n\
                          default is spe for AArch64, else branch-stack\n\
  -g, --call-chains     record callers too, by frame pointers, and with\n\
                          --binary use them as afdo_create --contexts does\n\
  --rate=FACTOR         take this many times the usual number of samples\n\
  -c, --count=N         take a sample every N events, whatever the source\n\
  --perf-option=OPTION  give OPTION to perf record; may be repeated\n\
  --dry-run             print the recorder's command, and do not run it\n\
  -q, --quiet           print only warnings and errors\n\
  --help                print this help and exit\n\
  --version             print the version and exit\n\
\n\
These options of perf record are passed on, as gcc-auto-profile does:\n\
-B, -C, -D, -F, -G, -N, -m, -t, -u, -v, -z and their long forms.\n\
Signals go to COMMAND, and its status is that of afdo_record.\n\
\n\
Examples:\n\
  afdo_record --binary=program --gcov=program.afdo ./program input\n\
  afdo_record -o fleet.data -a --duration=60\n\
  afdo_record --emulate --binary=for-aarch64 ./for-aarch64 input\n");

enum
{
  OPTION_BINARY = FIRST_OPTION,
  OPTION_GCOV,
  OPTION_GCC,
  OPTION_DURATION,
  OPTION_KERNEL,
  OPTION_ALL,
  OPTION_SOURCE,
  OPTION_EMULATE,
  OPTION_RATE,
  OPTION_PERF_OPTION,
  OPTION_INHERIT,
  OPTION_DRY_RUN
};

static const char short_options[] = "+o:ap:c:qBC:D:F:G:Ngm:t:u:vz::";

static const struct option long_options[] = {
  { "output", required_argument, NULL, 'o' },
  { "binary", required_argument, NULL, OPTION_BINARY },
  { "gcov", required_argument, NULL, OPTION_GCOV },
  { "gcc", required_argument, NULL, OPTION_GCC },
  { "all-cpus", no_argument, NULL, 'a' },
  { "pid", required_argument, NULL, 'p' },
  { "duration", required_argument, NULL, OPTION_DURATION },
  { "kernel", no_argument, NULL, OPTION_KERNEL },
  { "all", no_argument, NULL, OPTION_ALL },
  { "source", required_argument, NULL, OPTION_SOURCE },
  { "emulate", optional_argument, NULL, OPTION_EMULATE },
  { "rate", required_argument, NULL, OPTION_RATE },
  { "call-chains", no_argument, NULL, 'g' },
  { "count", required_argument, NULL, 'c' },
  { "perf-option", required_argument, NULL, OPTION_PERF_OPTION },
  { "dry-run", no_argument, NULL, OPTION_DRY_RUN },
  { "quiet", no_argument, NULL, 'q' },
  { "inherit", no_argument, NULL, OPTION_INHERIT },
  { "no-buildid", no_argument, NULL, 'B' },
  { "cpu", required_argument, NULL, 'C' },
  { "delay", required_argument, NULL, 'D' },
  { "freq", required_argument, NULL, 'F' },
  { "cgroup", required_argument, NULL, 'G' },
  { "no-buildid-cache", no_argument, NULL, 'N' },
  { "mmap-pages", required_argument, NULL, 'm' },
  { "tid", required_argument, NULL, 't' },
  { "uid", required_argument, NULL, 'u' },
  { "verbose", no_argument, NULL, 'v' },
  { "compression-level", optional_argument, NULL, 'z' },
  COMMON_OPTIONS,
};

/* What the options have said, beyond the request.  */

struct seen
{
  /* Something other than a command is to be recorded.  */
  bool target;

  /* An option that the emulator could not follow.  */
  bool needs_perf;

  /* The argument of -u, or NULL.  */
  const char *user;
};

static enum record_source
parse_source (const char *text)
{
  static const char *const names[] = { [RECORD_STACKS] = "branch-stack",
				       [RECORD_SPE] = "spe",
				       [RECORD_CYCLES] = "cycles",
				       [RECORD_CLOCK] = "cpu-clock",
				       [RECORD_ETM] = "etm" };

  for (size_t i = 0; i < ARRAY_SIZE (names); i++)
    if (strcmp (text, names[i]) == 0)
      return i;
  command_usage_error (_ ("the sources are branch-stack, spe, cycles, "
			  "cpu-clock and etm, not '%s'"),
		       text);
}

/* Add the argument of OPTION to the list that it has among WORDS, and return
   false if it has none.  perf would use only the last of several.  */

static bool
extend_list (command_words *words, int option)
{
  AFDO_VEC_FOR_EACH (word, *words)
    if ((*word)[0] == '-' && (*word)[1] == option && (*word)[2])
      {
	*word = reconcat (*word, *word, ",", optarg, NULL);
	return true;
      }
  return false;
}

/* Apply OPTION, a letter of perf record, to RECORDING.  */

static void
parse_perf_option (struct recording *recording, struct seen *seen, int option)
{
  seen->target |= strchr ("aCptu", option) != NULL;
  recording->whole_processors |= strchr ("aCG", option) != NULL;

  /* The size of the buffers means nothing to the emulator, and does no harm.
   */
  seen->needs_perf |= strchr ("BNmv", option) == NULL;
  if (option == 'u')
    command_set_once ("-u", &seen->user, optarg);
  if (option == 'F')
    recording->frequency = optarg;
  else if (!strchr ("Cpt", option)
	   || !extend_list (&recording->perf_options, option))
    words_add (&recording->perf_options, "-%c%s", option,
	       optarg ? optarg : "");
}

static void
parse_option (struct record_request *request, struct seen *seen, int option)
{
  struct recording *recording = &request->recording;

  switch (option)
    {
    case 'o':
      request->output = optarg;
      break;
    case OPTION_BINARY:
      command_set_input ("--binary", &request->create.binary, optarg);
      break;
    case OPTION_GCOV:
      request->create.output = optarg;
      break;
    case OPTION_GCC:
      request->create.conversion.release = parse_release (optarg);
      break;
    case OPTION_DURATION:
      command_parse_real ("--duration", optarg, SHORTEST_DURATION,
			  LONGEST_DURATION);
      recording->duration = optarg;
      break;
    case OPTION_KERNEL:
    case OPTION_ALL:
      recording->kernel = true;
      recording->user = option == OPTION_ALL;
      break;
    case OPTION_EMULATE:
    case OPTION_SOURCE:
      recording->emulate |= option == OPTION_EMULATE;
      if (optarg)
	recording->source = parse_source (optarg);
      break;
    case OPTION_RATE:
      recording->rate
	= command_parse_real ("--rate", optarg, LOWEST_RATE, HIGHEST_RATE);
      break;
    case 'g':
      recording->call_chains = true;
      request->create.conversion.contexts = CONTEXTS_USED;
      break;
    case 'c':
      recording->period = command_parse_number ("-c", optarg, 1, INT64_MAX);
      recording->frequency = NULL;
      break;
    case OPTION_PERF_OPTION:
      seen->needs_perf = true;
      words_add (&recording->perf_options, "%s", optarg);
      break;
    case OPTION_INHERIT:
      break;
    case OPTION_DRY_RUN:
      request->dry_run = true;
      break;
    case 'q':
      recording->quiet = request->create.quiet = true;
      break;
    case OPTION_HELP:
    case OPTION_VERSION:
    case '?':
      command_common_option (option, help);
    default:
      parse_perf_option (recording, seen, option);
    }
}

/* Exit for wrong usage unless REQUEST says which files to write.  */

static void
settle_outputs (struct record_request *request)
{
  struct create_request *create = &request->create;

  if (!create->binary && (create->output || create->conversion.release))
    command_usage_error (
      _ ("name the program that was recorded with --binary"));
  if (!create->output)
    create->output = "fbdata.afdo";
  if (strcmp (create->output, "-") == 0)
    command_usage_error (
      _ ("the command has standard output; give --gcov the name of a file"));
  if (!create->binary && !request->output)
    request->output = "perf.data";
  if (create->binary && request->output
      && (strcmp (request->output, "-") == 0
	  || strcmp (request->output, create->output) == 0))
    command_usage_error (
      _ ("with --binary, -o must name a file of its own; or leave it out"));
}

static void
parse_arguments (struct record_request *request, int argc, char **argv)
{
  struct recording *recording = &request->recording;
  struct seen seen = { 0 };

  for (int option;
       (option = getopt_long (argc, argv, short_options, long_options, NULL))
       != -1;)
    parse_option (request, &seen, option);

  if (optind < argc)
    recording->command = argv + optind;
  if (recording->emulate && (seen.needs_perf || !recording->user))
    command_usage_error (_ ("--emulate records only the user code of a "
			    "command; leave out the options for perf"));
  if (recording->emulate && recording->source == RECORD_ETM)
    command_usage_error (
      _ ("the emulated PMU has no trace unit; use --emulate=spe"));
  if (!recording->command && !seen.target
      && (recording->emulate || !request->dry_run))
    command_usage_error (_ ("name a command to run, or give -a or -p"));
  if (recording->command && recording->duration)
    command_usage_error (
      _ ("--duration is for watching with -a or -p; leave out the command"));
  settle_outputs (request);
}

/* End as the command did, with the signal NUMBER, but leave no core file in
   place of its own.  */

static void
die_of (int number)
{
  sigset_t set;

  setrlimit (RLIMIT_CORE, &(struct rlimit){ 0, 0 });
  signal (number, SIG_DFL);
  sigemptyset (&set);
  sigaddset (&set, number);
  sigprocmask (SIG_UNBLOCK, &set, NULL);
  raise (number);
}

int
main (int argc, char **argv)
{
  struct afdo_diagnostics diag = { 0 };
  struct record_outcome outcome;

  recorder_supervise (argc, argv);

  command_start ("afdo_record");

  /* If this were ignored, no child would leave a status.  */
  signal (SIGCHLD, SIG_DFL);

  struct record_request request = {
    .recording = { .source = RECORD_BEST, .user = true, .rate = 1 },
    .create.needs_samples = true,
    .create.conversion
    = { .jobs = afdo_default_jobs (), .format = output_format_find ("gcov") },
  };
  parse_arguments (&request, argc, argv);
  record_run (&request, &outcome, &diag);
  words_free (&request.recording.perf_options);

  int status = command_finish (&diag);
  if (outcome.signal != 0)
    die_of (outcome.signal);
  return outcome.status != 0 ? outcome.status : status;
}
