/* The command that records a program with the best source at hand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/create_job.h"
#include "commands/gcc_option.h"
#include "record/recording.h"
#include "support/output_file.h"
#include "support/parallel.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help[] = N_ ("\
Usage: afdo_record [OPTION]... [--] COMMAND [ARGUMENT]...\n\
  or:  afdo_record [OPTION]... {-a | -p PID} [--duration=SECONDS]\n\
Record a command, a process or the whole system for an AutoFDO profile.\n\
\n\
This takes the best source that works here: branch stacks (BRBE or LBR), then\n\
Arm SPE, then cycles, then bursts, which need no PMU, then a clock.  It says\n\
which, and why.\n\
\n\
  -o, --output=FILE     the capture; the default is perf.data, and - is\n\
                          standard output\n\
  --binary=FILE         make a profile of this program or library; may be\n\
                          repeated; without -o, no capture is kept\n\
  --symdir=DIR          likewise of all that run from under DIR, or with\n\
                          --binary, look there for those and their debug files\n\
  --gcov=FILE           where to write the profile; the default is fbdata.afdo\n\
  --gcc=GCC             the GCC that will use it, as for afdo_create\n\
  --short-paths         leave out of it where the sources were\n\
  -a, --all-cpus        watch the whole system\n\
  -p, --pid=PID         watch a process that is running already, and all its\n\
                          descendants; may be repeated\n\
  --duration=SECONDS    stop watching after this long, and not at an interrupt\n\
  --kernel              sample the kernel, and not user code\n\
  --all                 sample both\n\
  --source=SOURCE       use only branch-stack, spe, cycles, bursts or\n\
                          cpu-clock, or etm for a full CoreSight trace of a\n\
                          short run\n\
  --emulate[=SOURCE]    run COMMAND under QEMU with an emulated PMU; the\n\
                          default is spe for AArch64, else branch-stack\n\
  -g, --call-chains     record callers too, by frame pointers\n\
  --rate=FACTOR         take this many times the usual number of samples\n\
  --burst-rate=FACTOR   take more bursts alone; 20 about halves the speed\n\
  -c, --count=N         take a sample every N events, whatever the source\n\
  --perf-option=OPTION  give OPTION to perf record; may be repeated\n\
  --dry-run             print the recorder's command, and do not run it\n\
  -q, --quiet           print only warnings and errors\n\
  --help                print this help and exit\n\
  --version             print the version and exit\n\
\n\
These options of perf record are taken too, as by gcc-auto-profile:\n\
-B (--no-buildid), -C (--cpu), -D (--delay), -F (--freq), -G (--cgroup),\n\
-N (--no-buildid-cache), -m (--mmap-pages), -t (--tid), -u (--uid),\n\
-v (--verbose), -z (--compression-level) and --inherit.\n\
Signals go to COMMAND, and its status is that of afdo_record.\n\
\n\
Examples:\n\
  afdo_record --binary=program --gcov=program.afdo ./program input\n\
  afdo_record --symdir=. --gcov=tree.afdo make check\n\
  afdo_record -o fleet.data -a --duration=60\n\
  afdo_record --emulate --binary=for-aarch64 ./for-aarch64 input\n");

enum
{
  OPTION_BINARY = FIRST_OPTION,
  OPTION_SYMDIR,
  OPTION_SHORT_PATHS,
  OPTION_GCOV,
  OPTION_GCC,
  OPTION_DURATION,
  OPTION_KERNEL,
  OPTION_ALL,
  OPTION_SOURCE,
  OPTION_EMULATE,
  OPTION_RATE,
  OPTION_BURST_RATE,
  OPTION_PERF_OPTION,
  OPTION_INHERIT,
  OPTION_DRY_RUN
};

static const char short_options[] = "+o:ap:c:qBC:D:F:G:Ngm:t:u:vz::";

static const struct option long_options[] = {
  { "output", required_argument, NULL, 'o' },
  { "binary", required_argument, NULL, OPTION_BINARY },
  { "symdir", required_argument, NULL, OPTION_SYMDIR },
  { "short-paths", no_argument, NULL, OPTION_SHORT_PATHS },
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
  { "burst-rate", required_argument, NULL, OPTION_BURST_RATE },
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

/* What the options ask for.  */

struct request
{
  struct recording recording;

  /* Where the capture goes, or NULL if it is only to be converted.  */
  const char *output;

  /* The arguments of --binary.  */
  string_vec binaries;

  /* Where those, or else the arguments of --symdir, led at the start, and what
     the watched processes run from there.  */
  string_vec places;
  running_files running;

  /* True if a profile is wanted, and its conversion.  */
  bool converts;
  struct create_request create;

  /* True to print the recorder's command, and not to run it.  */
  bool dry_run;

  /* True if something other than a command is to be recorded.  */
  bool has_target;

  /* The argument of -u, or NULL.  */
  const char *user;
};

/* Return the source that TEXT names.  */

static enum record_source
parse_source (const char *text)
{
  static const char *const names[]
    = { [RECORD_STACKS] = "branch-stack", [RECORD_SPE] = "spe",
	[RECORD_CYCLES] = "cycles",	  [RECORD_BURSTS] = "bursts",
	[RECORD_CLOCK] = "cpu-clock",	  [RECORD_ETM] = "etm" };

  for (size_t i = 0; i < ARRAY_SIZE (names); i++)
    if (strcmp (text, names[i]) == 0)
      return i;
  command_usage_error (_ ("the sources are branch-stack, spe, cycles, "
			  "bursts, cpu-clock and etm, not '%s'"),
		       text);
}

/* Apply OPTION, a letter of perf record, to REQUEST.  */

static void
parse_perf_option (struct request *request, int option)
{
  struct recording *recording = &request->recording;

  request->has_target |= strchr ("aCptu", option) != NULL;
  recording->whole_processors |= strchr ("aCG", option) != NULL;

  /* The others mean nothing to our own recorders, and do no harm.  */
  recording->needs_perf |= strchr ("BNmv", option) == NULL;
  if (option == 'u')
    command_set_once ("-u", &request->user, optarg);
  if (option == 'p')
    for (char *rest = keep_format ("%s", optarg), *pid;
	 (pid = strsep (&rest, ","));)
      AFDO_VEC_PUSH (recording->attached,
		     command_parse_number ("-p", pid, 1, INT32_MAX));
  if (option == 'F')
    {
      recording->frequency = optarg;
      return;
    }

  /* perf would use only the last of several lists.  */
  AFDO_VEC_FOR_EACH (word, recording->perf_options)
    if (strchr ("Cpt", option) && (*word)[0] == '-' && (*word)[1] == option
	&& (*word)[2])
      {
	*word = keep_format ("%s,%s", *word, optarg);
	return;
      }
  words_format (&recording->perf_options, "-%c%s", option, optarg ?: "");
}

/* Apply OPTION to REQUEST.  */

static void
parse_option (struct request *request, int option)
{
  struct recording *recording = &request->recording;

  switch (option)
    {
    case 'o':
      request->output = optarg;
      break;
    case OPTION_BINARY:
      AFDO_VEC_PUSH (request->binaries, optarg);
      break;
    case OPTION_SYMDIR:
      AFDO_VEC_PUSH (request->create.symbol_dirs, optarg);
      break;
    case OPTION_SHORT_PATHS:
      request->create.conversion.short_paths = true;
      break;
    case OPTION_GCOV:
      request->create.output = optarg;
      break;
    case OPTION_GCC:
      request->create.conversion.release = gcc_option_release (optarg);
      break;
    case OPTION_DURATION:
      command_parse_real ("--duration", optarg, 0.001, 1e9);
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
      recording->rate = command_parse_real ("--rate", optarg, 0.0001, 1000);
      break;
    case OPTION_BURST_RATE:
      recording->burst_rate
	= command_parse_real ("--burst-rate", optarg, 1, 1000);
      break;
    case 'g':
      recording->call_chains = true;
      break;
    case 'c':
      recording->period = command_parse_number ("-c", optarg, 1, INT64_MAX);
      recording->frequency = NULL;
      break;
    case OPTION_PERF_OPTION:
      recording->needs_perf = true;
      AFDO_VEC_PUSH (recording->perf_options, optarg);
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
      parse_perf_option (request, option);
    }
}

/* Fill in REQUEST from the ARGC words of ARGV.  */

static void
parse_arguments (struct request *request, int argc, char **argv)
{
  struct recording *recording = &request->recording;
  struct create_request *create = &request->create;

  for (int option;
       (option = getopt_long (argc, argv, short_options, long_options, NULL))
       != -1;)
    parse_option (request, option);

  if (optind < argc)
    recording->command = argv + optind;
  if (recording->emulate && (recording->needs_perf || !recording->user))
    command_usage_error (_ ("--emulate records only the user code of a "
			    "command; leave out the options for perf"));
  if (recording->emulate && recording->source == RECORD_ETM)
    command_usage_error (
      _ ("the emulated PMU has no trace unit; use --emulate=spe"));
  if (recording->emulate && recording->source == RECORD_BURSTS)
    command_usage_error (
      _ ("bursts are of real runs; use --emulate=branch-stack"));
  if (!recording->command && !request->has_target
      && (recording->emulate || !request->dry_run))
    command_usage_error (_ ("name a command to run, or give -a or -p"));
  if (recording->command && recording->duration)
    command_usage_error (
      _ ("--duration is for watching with -a or -p; leave out the command"));

  create_set_binaries (create, &request->binaries);
  request->converts = create->binary || create->symbol_dirs.length != 0;
  if (!request->converts
      && (create->output || create->conversion.release
	  || create->conversion.short_paths))
    command_usage_error (
      _ ("name the program that was recorded with --binary"));
  if (!create->output)
    create->output = "fbdata.afdo";
  if (strcmp (create->output, "-") == 0)
    command_usage_error (
      _ ("the command has standard output; give --gcov the name of a file"));
  if (!request->converts && !request->output)
    request->output = "perf.data";
  if (request->converts && request->output
      && (strcmp (request->output, "-") == 0
	  || strcmp (request->output, create->output) == 0))
    command_usage_error (
      _ ("with a profile, -o must name a file of its own; or leave it out"));
}

/* Keep open the files that REQUEST wants a profile of and that run already. */

static void
open_running_files (struct request *request)
{
  const string_vec *names
    = (request->create.binary ? &request->binaries
			      : &request->create.symbol_dirs);

  AFDO_VEC_FOR_EACH (name, *names)
    {
      AFDO_VEC_PUSH (request->places, keep_string (lrealpath (*name)));
      process_tree_open_files (&request->recording.attached,
			       AFDO_VEC_LAST (request->places),
			       &request->running);
    }
}

/* Make each binary of REQUEST that stood for FILE be OPEN_NAME.  */

static void
rename_binaries (struct request *request, const struct running_file *file,
		 const char *open_name)
{
  struct create_request *create = &request->create;

  /* Any names before those were of no file, and have been dropped.  */
  size_t first = request->places.length - 1 - create->more_binaries.length;

  for (size_t i = 0; i <= create->more_binaries.length; i++)
    if (strcmp (request->places.items[first + i], file->path) == 0)
      *(i == 0 ? &create->binary : &create->more_binaries.items[i - 1])
	= open_name;
}

/* Have the conversion of REQUEST take those of these files that have been
   replaced by now, and forget them.  */

static void
follow_replacements (struct request *request)
{
  struct create_request *create = &request->create;
  size_t n_kept = 0;

  AFDO_VEC_FOR_EACH (file, request->running)
    {
      const char *open_name = running_file_if_replaced (file);

      if (!open_name)
	{
	  request->running.items[n_kept++] = *file;
	  continue;
	}
      if (!create->quiet)
	console_say (_ ("%s has been replaced, so the profile is of the build "
			"that was running, which is open as %s"),
		     file->path, open_name);
      if (create->binary)
	rename_binaries (request, file, open_name);
      else
	AFDO_VEC_PUSH (create->replaced, open_name);
    }
  request->running.length = n_kept;
}

/* Make the profile of REQUEST from the file CAPTURE.  */

static void
convert (struct request *request, const char *capture,
	 struct afdo_diagnostics *diag)
{
  follow_replacements (request);
  AFDO_VEC_PUSH (request->create.captures, capture);
  create_run (&request->create, diag);
}

/* Record straight into a conversion, as REQUEST says.  */

static void
record_and_convert (struct request *request, struct afdo_diagnostics *diag)
{
  int ends[2];

  if (!process_pipe (ends, diag))
    return;

  /* A request to stop is for the command; the converter ends when the capture
     does.  */
  process_hold_signals ();
  pid_t converter = fork ();
  if (converter == 0)
    {
      dup2 (ends[0], STDIN_FILENO);
      close (ends[0]);
      close (ends[1]);
      AFDO_VEC_PUSH (request->create.captures, "-");
      create_run (&request->create, diag);
      _exit (command_finish (diag));
    }
  if (converter < 0)
    {
      afdo_error (diag,
		  _ ("cannot start the conversion: %s; raise the limit on "
		     "processes"),
		  xstrerror (errno));
      return;
    }
  close (ends[0]);

  /* The converter sees no end of its input while we hold the pipe, so a failed
     recording cannot replace a good profile.  */
  if (!recorder_run (&request->recording, NULL, ends[1], diag))
    kill (converter, SIGKILL);
  close (ends[1]);
  if (process_wait (converter) != 0 && request->recording.status == 0)
    request->recording.status = W_EXITCODE (EXIT_FAILURE, 0);
}

/* Likewise through a temporary file.  The command may build some of what it
   runs, so the folders are searched only when it has ended.  */

static void
record_then_search (struct request *request, struct afdo_diagnostics *diag)
{
  char *name = keep_format ("%s.XXXXXX", request->create.output);

  /* A request to stop must not leave the file.  */
  process_hold_signals ();
  int fd = mkstemp (name);

  if (fd < 0)
    {
      afdo_error (
	diag,
	_ ("%s: cannot write: %s; check its folder and the free space there"),
	name, xstrerror (errno));
      return;
    }
  close (fd);
  if (recorder_run (&request->recording, name, 0, diag))
    convert (request, name, diag);
  unlink (name);
}

/* Make RECORDING in the file OUTPUT.  The recorder writes it in place, so that
   even a killed one leaves its samples.  The earlier capture becomes OLD,
   unless that is NULL, or comes back after a failure.  */

static bool
record_to_file (struct recording *recording, const char *output,
		const char *old, struct afdo_diagnostics *diag)
{
  if (!old)
    return recorder_run (recording, output, 0, diag);

  const char *older = keep_format ("%s.%ld", old, (long) getpid ());
  process_hold_signals ();
  rename (old, older);
  if (rename (output, old) != 0)
    afdo_error (
      diag,
      _ ("%s: cannot keep the earlier capture as %s: %s; move it, or "
	 "name another output"),
      output, old, xstrerror (errno));
  else if (!recorder_run (recording, output, 0, diag))
    rename (old, output);
  if (diag->error)
    rename (older, old);
  else
    unlink (older);
  return !diag->error;
}

/* Claim the files that REQUEST writes, and check its binary.  Set *OLD to the
   name under which to keep an earlier capture, as perf does, if there is one.
 */

static bool
check_files (const struct request *request, const char **old,
	     struct afdo_diagnostics *diag)
{
  const struct create_request *create = &request->create;
  const char *output = request->output;
  char **command = request->recording.command;
  struct stat status = { 0 };

  /* The command may read any file that it is given.  */
  afdo_note_input ("-");
  for (size_t i = 0; command && command[i]; i++)
    afdo_note_input (i == 0 ? keep_string (process_find (*command))
			    : command[i]);

  /* perf itself looks after a directory.  */
  if (output && strcmp (output, "-") != 0 && stat (output, &status) == 0
      && S_ISREG (status.st_mode) && status.st_size != 0)
    *old = keep_format ("%s.old", output);
  return (
    (!request->converts || create_claim_outputs (create, diag))
    && (S_ISDIR (status.st_mode) || afdo_output_claim_capture (output, diag))
    && afdo_output_claim_capture (*old, diag)
    && (!request->converts || create_check (create, diag)));
}

/* Do what REQUEST asks.  */

static void
record (struct request *request, struct afdo_diagnostics *diag)
{
  struct recording *recording = &request->recording;
  const char *old = NULL;

  open_running_files (request);
  follow_replacements (request);
  if (!check_files (request, &old, diag))
    return;
  if (recording->emulate)
    recorder_choose_emulator (recording, diag);
  else if (!recorder_choose_perf (recording, diag))
    return;
  if (!recording->quiet)
    AFDO_VEC_FOR_EACH (note, recording->notes)
      console_say ("%s", *note);
  command_print_warnings (diag);

  if (request->dry_run)
    AFDO_VEC_FOR_EACH (word, recording->recorder)
      printf ("%s%c", *word,
	      word == &AFDO_VEC_LAST (recording->recorder) ? '\n' : ' ');
  else if (!request->output && request->create.symbol_dirs.length != 0)
    record_then_search (request, diag);
  else if (!request->output)
    record_and_convert (request, diag);
  else if (record_to_file (recording, request->output, old, diag)
	   && request->converts)
    convert (request, request->output, diag);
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
  static struct request request = {
    .recording
    = { .source = RECORD_BEST, .user = true, .rate = 1, .burst_rate = 1 },
    .create.needs_samples = true,
  };
  struct afdo_diagnostics diag = { 0 };

  recorder_supervise (argc, argv);
  command_start ("afdo_record");

  /* If this were ignored, no child would leave a status.  */
  signal (SIGCHLD, SIG_DFL);

  bool failed;
  if (recorder_serve_bursts (argc, argv, &failed, &diag))
    return command_finish (&diag) ?: failed;

  request.create.conversion.jobs = afdo_default_jobs ();
  request.create.conversion.format = output_format_find ("gcov");
  parse_arguments (&request, argc, argv);
  record (&request, &diag);

  int own = command_finish (&diag), status = request.recording.status;
  if (WIFSIGNALED (status))
    die_of (WTERMSIG (status));
  return WEXITSTATUS (status) ?: own;
}
