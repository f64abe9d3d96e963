/* One run of afdo_build, from a project to a faster one.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Tags and debug information change no code, so the build that is sampled is
   also the one to beat.  */

#include "commands/build_job.h"

#include "commands/tuning.h"
#include "profile/profile_file.h"
#include "project/products.h"
#include "project/verdict.h"
#include "support/clock.h"
#include "support/output_file.h"

#include <fcntl.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Building, recording and converting.  */
#define STEPS_OF_A_ROUND 3

struct job
{
  struct build_request *request;
  struct afdo_diagnostics *diag;

  /* A folder of our own, and the capture and the plugin's report there.  */
  const char *work, *capture, *report;

  /* The null device.  */
  int nowhere;

  /* The steps that have begun, and how many there are.  */
  unsigned step, n_steps;

  /* How often the training must run to take the seconds that are wanted.  */
  unsigned repeats;

  /* What afdo_record is to have for --burst-rate.  */
  double burst_rate;

  /* The programs and libraries, with their first builds.  */
  product_vec first;

  /* Where the profile that was there before has gone, or NULL.  */
  const char *earlier;
};

/* Time on the clock, and of CPUs in user code.  */

struct seconds
{
  double wall, user;
};

static void
begin_step (struct job *job, const char *name)
{
  console_say ("[%u/%u] %s", ++job->step, job->n_steps, name);
}

/* Run WORDS for JOB, and free them.  They are called NAME, and have the files
   OUTPUT and MESSAGES, as for process_start.  A request to stop is passed on,
   and so becomes a failure after which all is put back.  */

static bool
run (struct job *job, const char *name, command_words words, int output,
     int messages)
{
  pid_t pid = process_start (&words, output, messages, false);

  AFDO_VEC_FREE (words);
  if (pid < 0)
    return afdo_fail (job->diag,
		      _ ("%s: cannot start it: %s; see that it is installed"),
		      name, xstrerror (-pid));
  process_forward_signals (pid, 0);
  int status = process_wait (pid);
  process_hold_signals ();
  return (status == 0
	  || afdo_fail (job->diag,
			_ ("%s: this step failed, with status %d; see that it "
			   "works by itself"),
			name,
			(WIFEXITED (status) ? WEXITSTATUS (status)
					    : 128 + WTERMSIG (status))));
}

/* Likewise for the shell's COMMAND.  */

static bool
run_shell (struct job *job, const char *command, int output, int messages)
{
  command_words words = { 0 };

  words_add (&words, "sh", "-c", command, NULL);
  return run (job, command, words, output, messages);
}

/* Return the present time, and that of the children that have ended.  */

static struct seconds
read_clocks (void)
{
  struct rusage usage;

  getrusage (RUSAGE_CHILDREN, &usage);
  return (struct seconds){ read_clock (CLOCK_MONOTONIC),
			   usage.ru_utime.tv_sec
			     + usage.ru_utime.tv_usec / 1e6 };
}

/* Run the training of JOB with MESSAGES, and set *TAKEN to what it took.  */

static bool
run_training (struct job *job, int messages, struct seconds *taken)
{
  struct seconds start = read_clocks ();
  bool ok = run_shell (job, job->request->train, job->nowhere, messages);
  struct seconds end = read_clocks ();

  *taken = (struct seconds){ end.wall - start.wall, end.user - start.user };
  return ok;
}

/* Return a command line that begins with our command NAME.  */

static command_words
own_command (const char *name)
{
  const char *self = process_self ();
  command_words words = { 0 };

  words_format (&words, "%.*s%s", (int) (lbasename (self) - self), self, name);
  return words;
}

/* Record the training of JOB.  */

static bool
record (struct job *job)
{
  command_words words = own_command ("afdo_record");

  begin_step (job, job->repeats == 1
		     ? _ ("recording the training")
		     : keep_format (_ ("recording %u runs of the training"),
				    job->repeats));
  words_format (&words, "--burst-rate=%.0f", job->burst_rate);
  AFDO_VEC_FOR_EACH (option, job->request->record_options)
    AFDO_VEC_PUSH (words, *option);
  words_add (&words, "-o", job->capture, "--", "sh", "-c",
	     keep_format ("for i in $(seq %u); do sh -c \"$0\" || exit; done",
			  job->repeats),
	     job->request->train, NULL);
  return run (job, job->request->train, words, job->nowhere, 0);
}

/* Make the profile of JOB from its capture, or if REFINE, add to it.  It must
   have its final name in a build, as dependency files will have that.  */

static bool
convert (struct job *job, bool refine)
{
  const struct build_request *request = job->request;
  command_words words = own_command ("afdo_create");
  const char *aside
    = keep_format ("%s.%ld.%u", request->profile, (long) getpid (), job->step);
  bool moved = rename (request->profile, aside) == 0;

  begin_step (job, _ ("making the profile"));
  words_add (&words, "--symdir", request->folder, "--gcov", request->profile,
	     job->capture, NULL);
  if (refine)
    words_add (&words, "--refine", aside, NULL);
  else
    words_add (&words, "--short-paths",
	       keep_format ("--gcc=%d", atoi (request->compiler.version)),
	       NULL);

  bool ok = run (job, "afdo_create", words, 0, 0);
  if (moved && !ok)
    rename (aside, request->profile);
  else if (refine)
    unlink (aside);
  else if (moved)
    job->earlier = aside;
  return ok;
}

/* Fail unless the build of JOB has linked something that can be profiled.  */

static bool
check_linked (const struct job *job, const product_vec *linked)
{
  const struct build_request *request = job->request;

  if (linked->length == 0)
    return afdo_fail (job->diag,
		      _ ("%s: it made no program or library under %s; give "
			 "--dir the folder of the build"),
		      request->build, request->folder);
  AFDO_VEC_FOR_EACH (product, *linked)
    if (request->compiler.plugin ? product->tagged : product->described)
      return true;
  return afdo_fail (job->diag,
		    _ ("%s: nothing that it linked can be profiled; see that "
		       "it optimizes and does not strip, and give --gcc its "
		       "compiler if that is not %s"),
		    request->build, request->compiler.command);
}

/* Find how often and how densely to record the training of JOB, whose first
   run has TAKEN so long.  That may have been only for what it built.  Samples
   come by the time in user code, of which a busy machine gives less.  */

static bool
plan_recording (struct job *job, struct seconds taken)
{
  bool repeat = job->request->seconds != 0 && taken.wall <= LONGEST_TRIAL;

  if (repeat && !run_training (job, job->nowhere, &taken))
    return false;

  double busy = MIN (MAX (taken.user, taken.wall / MOST_IDLE), taken.wall);
  job->repeats
    = repeat ? MIN (ceil (job->request->seconds / busy), MOST_REPEATS) : 1;
  job->burst_rate
    = MIN (ceil (BURST_SECONDS / (job->repeats * busy)), MOST_BURST_RATE);
  return true;
}

/* Build all of JOB's project again: with the profile if USE, and if TRAIN for
   a recording, which is then made.  */

static bool
build (struct job *job, bool use, bool train)
{
  const struct build_request *request = job->request;
  const struct compiler *compiler = &request->compiler;
  command_words options
    = compiler_options (compiler, use ? request->profile : NULL, train);
  struct seconds taken;

  begin_step (job, !use	   ? _ ("building for the training")
		   : train ? _ ("building for a second round")
			   : _ ("building with the profile"));
  if (compiler->plugin && !train)
    words_format (&options, "-fplugin-arg-afdo-report=%s", job->report);

  /* The training may build too, as make check does.  So it runs once before it
     is recorded or timed.  */
  product_vec products = products_outdate (request->folder);
  bool ok = (compiler_set_options (compiler, &options, train, job->diag)
	     && run_shell (job, request->build, STDERR_FILENO, 0)
	     && run_training (job, 0, &taken));
  if (ok && !use)
    {
      job->first = products_linked (request->folder);
      ok = check_linked (job, &job->first) && plan_recording (job, taken);
    }
  products_restore (&products);
  AFDO_VEC_FREE (options);
  return ok && (!train || record (job));
}

/* Set *SECONDS to what the training of JOB takes: with the first build if
   BEFORE, and otherwise with the last.  */

static bool
time_training (struct job *job, bool before, double *seconds)
{
  struct seconds taken = { 0 };

  if (!before || products_exchange (&job->first, job->diag))
    run_training (job, job->nowhere, &taken);
  *seconds = taken.wall;
  return before ? products_exchange (&job->first, job->diag)
		: !job->diag->error;
}

/* Time the two builds of JOB.  They take turns to go first, so that a drift in
   the machine's speed falls on both.  */

static void
compare_builds (struct job *job)
{
  unsigned runs = job->request->runs;
  timed_pairs pairs = { 0 };

  if (runs == RUNS_AS_NEEDED)
    runs = MAX (job->repeats, FEWEST_RUNS);
  begin_step (job, _ ("timing both builds"));
  for (unsigned i = 0; i < runs && !job->diag->error; i++)
    {
      double seconds[2];

      if (time_training (job, i % 2, &seconds[i % 2])
	  && time_training (job, !(i % 2), &seconds[!(i % 2)]))
	AFDO_VEC_PUSH (pairs, (struct timed_pair){ .before = seconds[true],
						   .after = seconds[false] });
    }
  if (!job->diag->error)
    verdict_print_times (&pairs);
  AFDO_VEC_FREE (pairs);
}

/* Return true if JOB, which has its first profile, is to take a second round.
   That only orders blocks, and plain samples say too little of branches.  */

static bool
wants_second_round (struct job *job)
{
  const struct build_request *request = job->request;
  struct afdo_profile_file file;

  if (request->refine != REFINE_IF_IT_PAYS)
    return request->refine == REFINE_ALWAYS;

  bool pays = (afdo_profile_file_open (&file, request->profile, job->diag)
	       && file.section.metadata.evidence != AFDO_EVIDENCE_SAMPLES);
  afdo_profile_file_close (&file);
  if (!pays)
    {
      console_say (_ ("no second round, as the samples show no branches"));
      job->n_steps -= STEPS_OF_A_ROUND;
    }
  return pays;
}

/* Take the steps of JOB, which has its folder.  */

static void
take_steps (struct job *job)
{
  struct build_request *request = job->request;

  /* afdo_create would take the copies for the binaries, so they come later. */
  if (!compiler_intercept (&request->compiler, job->work, job->diag)
      || !build (job, false, true) || !convert (job, false)
      || (request->runs != 0
	  && !products_copy (&job->first, job->work, job->diag))
      || (wants_second_round (job)
	  && !(build (job, true, true) && convert (job, true)))
      || !build (job, true, false))
    return;
  if ((!request->compiler.plugin
       || verdict_print_matches (request->profile, job->report, job->diag))
      && request->runs != 0)
    compare_builds (job);
}

void
build_run (struct build_request *request, struct afdo_diagnostics *diag)
{
  char *work
    = keep_format ("%s/" WORK_FOLDER_PREFIX "XXXXXX", request->folder);
  struct job job = { .request = request, .diag = diag, .work = work };

  if (!afdo_output_claim (request->profile, diag))
    return;
  process_hold_signals ();
  if (!mkdtemp (work))
    {
      afdo_error (diag,
		  _ ("%s: cannot work in this folder: %s; give --dir the "
		     "folder of the build"),
		  request->folder, xstrerror (errno));
      return;
    }
  job.capture = keep_format ("%s/perf.data", work);
  job.report = keep_format ("%s/report.json", work);
  job.n_steps = (STEPS_OF_A_ROUND * (request->refine == REFINE_NEVER ? 1 : 2)
		 + 1 + (request->runs != 0));

  /* The training runs many times, and each must have the same input.  */
  job.nowhere = open ("/dev/null", O_RDWR | O_CLOEXEC);
  dup2 (job.nowhere, STDIN_FILENO);
  take_steps (&job);

  if (job.earlier && diag->error)
    rename (job.earlier, request->profile);
  else if (job.earlier)
    unlink (job.earlier);
  products_free (&job.first);
  remove_work_folder (work);
}
