/* Finding the best source that perf can record on this machine.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The kernel's list of units says which sources are worth trying: asked for
   cycles where there are none, perf takes a clock without a word.  But only a
   trial shows what a hypervisor, the permissions and this perf allow.  So each
   source has a few forms, best first, and each is tried on a command that does
   nothing, with the options of the real recording.  */

#include "record/machine.h"
#include "record/process.h"

#include <fcntl.h>
#include <unistd.h>

/* These give a few megabytes a second for a busy core, or less.  Those that
   count events are prime, so as not to keep step with a loop; SPE has its
   jitter for that.  */
#define TAKEN_BRANCH_PERIOD 200003
#define BRANCH_PERIOD 400009
#define STACK_CYCLE_PERIOD 2000003
#define SPE_PERIOD 16384
#define CYCLE_PERIOD 500009
#define CLOCK_PERIOD 250007

/* SPE's period is a multiple of this.  */
#define SPE_PERIOD_STEP 256

/* The kernel's timer takes no fewer nanoseconds than this.  */
#define MIN_CLOCK_PERIOD 10000

static const char *const source_names[] = {
  [RECORD_STACKS] = N_ ("branch stacks"),
  [RECORD_SPE] = N_ ("Arm SPE"),
  [RECORD_CYCLES] = N_ ("samples of cycles"),
  [RECORD_CLOCK] = N_ ("samples of a clock"),
  [RECORD_ETM] = N_ ("a CoreSight trace"),
};

struct chooser
{
  const struct recording *recording;
  struct recorder *recorder;
  struct machine machine;

  /* The modifiers of an event that say whose code it samples.  */
  const char *privilege;

  /* True once perf or the kernel has refused to put build IDs in mappings.  */
  bool no_build_ids;

  /* Why the latest trial failed: the error that kept perf from starting, or
     else 0 and all that it said.  */
  int error;
  char *complaint;
};

/* Run WORDS, and note in CHOOSER what they say.  Return true if they work.  */

static bool
run_trial (struct chooser *chooser, const command_words *words)
{
  FILE *messages = tmpfile ();
  int discard = open ("/dev/null", O_WRONLY | O_CLOEXEC);
  char text[BUFSIZ] = "";
  pid_t pid;

  struct process_setup setup
    = { .output = discard,
	.messages = messages ? fileno (messages) : discard };
  chooser->error = process_start (&pid, words, &setup);
  bool works = chooser->error == 0 && process_wait (pid) == 0;
  close (discard);
  if (messages)
    {
      rewind (messages);
      text[fread (text, 1, sizeof text - 1, messages)] = '\0';
      fclose (messages);
    }
  free (chooser->complaint);
  chooser->complaint = xstrdup (text);
  return works;
}

/* Set the recorder of CHOOSER to record EVENTS, of SOURCE, with PERIOD.  */

static void
set_words (struct chooser *chooser, enum record_source source,
	   const char *events, uint64_t period)
{
  const struct recording *recording = chooser->recording;
  command_words *words = &chooser->recorder->words;

  words_free (words);
  words_add (words, "perf");
  words_add (words, "record");
  words_add (words, "--event=%s", events);
  if (source == RECORD_STACKS)
    words_add (words, "--branch-filter=any%s%s", recording->user ? ",u" : "",
	       strchr (chooser->privilege, 'k') ? ",k" : "");
  if (recording->call_chains)
    words_add (words, "-g");
  if (recording->frequency && source != RECORD_SPE && source != RECORD_ETM)
    words_add (words, "--freq=%s", recording->frequency);
  else if (source != RECORD_ETM)
    words_add (words, "--count=%" PRIu64, period);

  /* Build IDs that perf looks up at the end are missing from a pipe, and wrong
     for a program that has been rebuilt by then.  */
  if (!chooser->no_build_ids)
    words_add (words, "--buildid-mmap");
  words_add (words, "--no-buildid-cache");
  words_add (words, "--no-bpf-event");
  words_append (words, recording->perf_options.items,
		recording->perf_options.length);
}

/* Return true if the recorder of CHOOSER works.  */

static bool
try_words (struct chooser *chooser)
{
  static const char *const idle[] = { "-o", "-", "--", "true" };
  const command_words *words = &chooser->recorder->words;
  command_words trial = { 0 };

  words_append (&trial, words->items, words->length);
  words_append (&trial, (char *const *) idle, ARRAY_SIZE (idle));
  bool works = run_trial (chooser, &trial);
  words_free (&trial);
  return works;
}

/* Like set_words, and return true if that works.  */

static bool
try_events (struct chooser *chooser, enum record_source source,
	    const char *events, uint64_t period)
{
  struct recorder *recorder = chooser->recorder;

  set_words (chooser, source, events, period);
  bool works = try_words (chooser);
  if (!works && !chooser->no_build_ids
      && (strstr (chooser->complaint, "build id in mmap")
	  || strstr (chooser->complaint, "option `buildid-mmap")))
    {
      chooser->no_build_ids = true;
      return try_events (chooser, source, events, period);
    }
  if (works)
    words_add (&recorder->notes, _ ("recording %s: %s"),
	       source == RECORD_STACKS && chooser->machine.stacks
		 ? chooser->machine.stacks
		 : _ (source_names[source]),
	       events);
  return works;
}

/* Likewise for the event NAME with more MODIFIERS, whose usual period is
   USUAL.  */

static bool
try_counter (struct chooser *chooser, enum record_source source,
	     const char *name, const char *modifiers, uint64_t usual)
{
  char *event = concat (name, ":", chooser->privilege, modifiers, NULL);
  uint64_t period = recording_period (chooser->recording, usual);
  bool works = try_events (
    chooser, source, event,
    source == RECORD_CLOCK ? MAX (period, MIN_CLOCK_PERIOD) : period);

  free (event);
  return works;
}

static bool
try_stacks (struct chooser *chooser)
{
  const char *taken = chooser->machine.taken_branches;

  return (chooser->machine.precise
	  && try_counter (chooser, RECORD_STACKS, taken, "p",
			  TAKEN_BRANCH_PERIOD))
	 || (taken
	     && try_counter (chooser, RECORD_STACKS, taken, "",
			     TAKEN_BRANCH_PERIOD))
	 || try_counter (chooser, RECORD_STACKS, "branches", "", BRANCH_PERIOD)
	 || try_counter (chooser, RECORD_STACKS, "cycles", "",
			 STACK_CYCLE_PERIOD);
}

/* Try all SPE units at once, keeping the branches that FILTER lets by.  */

static bool
try_spe (struct chooser *chooser, const char *filter)
{
  uint64_t period = recording_period (chooser->recording, SPE_PERIOD);
  char *events = xstrdup ("");

  AFDO_VEC_FOR_EACH (unit, chooser->machine.spe_units)
    events = reconcat (events, events, *events ? "," : "", *unit,
		       "/branch_filter=1,jitter=1,ts_enable=1", filter, "/",
		       chooser->privilege, NULL);
  period = MAX (period - period % SPE_PERIOD_STEP, SPE_PERIOD_STEP);
  bool works = try_events (chooser, RECORD_SPE, events,
			   MAX (period, chooser->machine.min_spe_period));
  free (events);
  return works;
}

/* Timestamps tell what ran before an exec from what ran after it.  */

static bool
try_etm (struct chooser *chooser)
{
  char *timed = concat ("cs_etm/timestamp/", chooser->privilege, NULL);
  char *plain = concat ("cs_etm//", chooser->privilege, NULL);
  bool works = (try_events (chooser, RECORD_ETM, timed, 0)
		|| try_events (chooser, RECORD_ETM, plain, 0));

  free (timed);
  free (plain);
  return works;
}

static bool
try_source (struct chooser *chooser, enum record_source source)
{
  switch (source)
    {
    case RECORD_STACKS:
      return try_stacks (chooser);
    case RECORD_SPE:
      /* Event 1 is that the operation retired.  */
      return try_spe (chooser, ",event_filter=2") || try_spe (chooser, "");
    case RECORD_ETM:
      return try_etm (chooser);
    case RECORD_CYCLES:
      return try_counter (chooser, source, "cycles", "P", CYCLE_PERIOD)
	     || try_counter (chooser, source, "cycles", "", CYCLE_PERIOD);
    default:
      return try_counter (chooser, source, "cpu-clock", "", CLOCK_PERIOD);
    }
}

/* Return why MACHINE cannot have SOURCE, or NULL if it may.  */

static const char *
why_absent (const struct machine *machine, enum record_source source)
{
  if (source == RECORD_CLOCK)
    return NULL;
  if (source == RECORD_SPE)
    return machine->spe_units.length ? NULL
				     : _ ("the kernel shows no arm_spe unit");
  if (source == RECORD_ETM)
    return machine->has_etm ? NULL : _ ("the kernel shows no cs_etm unit");
  if (!machine->has_counters)
    return _ ("the kernel shows no counters, as in most virtual machines");
  if (source == RECORD_STACKS && !machine->stacks)
    return _ ("the kernel shows neither BRBE nor LBR");
  return NULL;
}

/* Return, in new memory, the line of COMPLAINT that says most.  */

static char *
gist (const char *complaint)
{
  const char *heading = strstr (complaint, "Error:");
  const char *start = heading ? heading + strlen ("Error:") : complaint;

  start += strspn (start, " \t\n");
  return afdo_format (_ ("perf says '%.*s'"), (int) strcspn (start, "\n"),
		      start);
}

static bool
is_about_permission (const char *complaint)
{
  return strstr (complaint, "perf_event_paranoid")
	 || strstr (complaint, "No permission")
	 || strstr (complaint, "Operation not permitted");
}

/* Report why the latest trial of CHOOSER, which was of SOURCE, failed.  */

static void
explain_failure (const struct chooser *chooser, enum record_source source,
		 struct afdo_diagnostics *diag)
{
  const struct recording *recording = chooser->recording;
  long paranoia = chooser->machine.paranoia;
  int needed = recording->whole_processors ? 0 : recording->kernel ? 1 : 2;
  char *said = gist (chooser->complaint);

  if (chooser->error != 0)
    afdo_error (
      diag,
      _ ("cannot run perf: %s; install it (on Debian, linux-perf), or "
	 "use --emulate"),
      xstrerror (chooser->error));
  else if (strstr (chooser->complaint, "Permission error mapping pages"))
    afdo_error (diag, _ ("perf may not lock enough memory; lower -m, or raise "
			 "kernel.perf_event_mlock_kb"));
  else if (!is_about_permission (chooser->complaint))
    afdo_error (
      diag,
      _ ("cannot record %s: %s; mend that, or run a command with --emulate"),
      _ (source_names[source]), said);
  else if (paranoia > needed)
    afdo_error (diag,
		_ ("no permission to record, as kernel.perf_event_paranoid is "
		   "%ld; run 'sysctl kernel.perf_event_paranoid=%d' as root, "
		   "get CAP_PERFMON, or use --emulate"),
		paranoia, needed);
  else
    afdo_error (
      diag, _ ("no permission to record, though kernel.perf_event_paranoid "
	       "allows it; a container must allow perf_event_open, and "
	       "another user's process needs CAP_PERFMON"));
  free (said);
}

/* Keep CHOOSER to user code if it may not sample the kernel.  perf would do so
   without a word.  */

static void
check_kernel (struct chooser *chooser, struct afdo_diagnostics *diag)
{
  set_words (chooser, RECORD_CLOCK, "cpu-clock:k", CLOCK_PERIOD);
  if (try_words (chooser) || !is_about_permission (chooser->complaint))
    return;
  chooser->privilege = "u";
  afdo_warn (diag, _ ("only user code is sampled, as the kernel needs more "
		      "permission; run 'sysctl kernel.perf_event_paranoid=1' "
		      "as root, or leave out --all"));
}

/* Try the sources from FIRST to LAST until one works.  */

static bool
choose (struct chooser *chooser, enum record_source first,
	enum record_source last, struct afdo_diagnostics *diag)
{
  for (enum record_source source = first;; source++)
    {
      const char *absent = why_absent (&chooser->machine, source);

      if (!absent && try_source (chooser, source))
	return true;
      if (source == last && absent)
	return afdo_fail (
	  diag,
	  _ ("cannot record %s: %s; leave out --source, or use "
	     "--emulate"),
	  _ (source_names[source]), absent);
      if (source == last)
	{
	  explain_failure (chooser, source, diag);
	  return false;
	}

      char *reason = absent ? xstrdup (absent) : gist (chooser->complaint);
      words_add (&chooser->recorder->notes, _ ("no %s: %s"),
		 _ (source_names[source]), reason);
      free (reason);
    }
}

bool
recorder_choose_perf (struct recorder *recorder,
		      const struct recording *recording,
		      struct afdo_diagnostics *diag)
{
  struct chooser chooser = { .recording = recording,
			     .recorder = recorder,
			     .privilege = !recording->kernel ? "u"
					  : recording->user  ? "uk"
							     : "k" };

  machine_read (&chooser.machine);
  if (recording->user && recording->kernel)
    check_kernel (&chooser, diag);
  bool ok = recording->source == RECORD_BEST
	      ? choose (&chooser, RECORD_STACKS, RECORD_CLOCK, diag)
	      : choose (&chooser, recording->source, recording->source, diag);
  machine_free (&chooser.machine);
  free (chooser.complaint);
  return ok;
}
