/* Finding the best source that perf can record on this machine.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The kernel's list of units says which sources are worth trying: asked for
   cycles where there are none, perf takes a clock without a word.  But only a
   trial shows what a hypervisor, the permissions and this perf allow.  So each
   source has a few events, best first, and each is tried on a command that
   does nothing, with the options of the real recording.  Arm's kernel accepts
   any event, counted or not, so each must also get samples of a busy loop.  */

#include "record/machine.h"
#include "record/trial.h"

/* These give a few megabytes a second for a busy core, or less.  Those that
   count events are prime, so as not to keep step with a loop; SPE has its
   jitter for that.  */
#define TAKEN_BRANCH_PERIOD 200003
#define BRANCH_PERIOD 400009
#define STACK_CYCLE_PERIOD 2000003
#define SPE_PERIOD 16384
#define CYCLE_PERIOD 500009
#define CLOCK_PERIOD 250007

#define SPE_TERMS "branch_filter=1,jitter=1,ts_enable=1"

/* SPE's period is a multiple of this.  */
#define SPE_PERIOD_STEP 256

/* The kernel's timer takes no fewer nanoseconds than this.  */
#define MIN_CLOCK_PERIOD 10000

/* Any event but a clock has several of these in the busy loop.  */
#define TRIAL_PERIOD 16384

/* Higher values of kernel.perf_event_paranoid come from a patch that Debian
   and Ubuntu carry, which does not heed CAP_PERFMON.  */
#define MAX_UPSTREAM_PARANOIA 2

/* The sizes of each CPU's buffers in KiB, to be tried in turn.  The first are
   what perf gives root.  Without CAP_IPC_LOCK, the kernel allows a user 516
   KiB for each CPU and a process RLIMIT_MEMLOCK more, and each CPU takes a
   page besides.  SPE needs two pages, which may be of 64 KiB.  */

static const struct buffer_sizes
{
  unsigned records, aux;
} buffer_sizes[] = { { 512, 4096 }, { 512, 2048 }, { 512, 1024 }, { 256, 512 },
		     { 256, 256 },  { 128, 256 },  { 64, 128 } };

#define SMALLEST_BUFFERS (&buffer_sizes[ARRAY_SIZE (buffer_sizes) - 1])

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

  /* The largest buffers that the current source may yet get.  */
  const struct buffer_sizes *buffers;

  /* Why the latest trial failed.  */
  struct trial_failure failure;
};

/* An event with which a source may be recorded.  */

struct event_choice
{
  enum record_source source;

  /* An event, or the terms of one, and the modifiers after its privilege.  */
  const char *event;
  const char *modifiers;

  uint64_t period;

  /* True to give each unit's code for taken branches, and EVENT only as the
     name by which the capture's readers know it.  */
  bool raw;
};

static bool
has_aux (enum record_source source)
{
  return source == RECORD_SPE || source == RECORD_ETM;
}

/* Return the units of MACHINE that must each be given an event for CHOICE, or
   NULL if there is none.  Left to itself, perf before 6.5 samples only one of
   Arm's kinds of core.  */

static const pmu_vec *
units_of (const struct machine *machine, const struct event_choice *choice)
{
  enum record_source source = choice->source;

  if (source == RECORD_SPE)
    return &machine->spe_units;
  if (source == RECORD_CLOCK || source == RECORD_ETM)
    return NULL;

  /* Terms need a unit.  So does "branch-brs", which perf before 6.5 otherwise
     reads as the start of a cache event.  */
  if (choice->raw || (source == RECORD_STACKS && machine->has_brs))
    return &machine->counters;
  if (machine->counters.length < 2)
    return NULL;

  /* The kinds of x86 core have one LBR driver.  */
  return (source == RECORD_STACKS && machine->is_arm ? &machine->stack_counters
						     : &machine->counters);
}

/* Return, in new memory, perf's name for CHOICE on UNIT, which may be NULL. */

static char *
event_on_unit (const struct chooser *chooser,
	       const struct event_choice *choice, const struct pmu *unit)
{
  const char *event = choice->event;

  if (choice->source == RECORD_ETM)
    return concat ("cs_etm/", event, "/", chooser->privilege, NULL);
  if (!unit)
    return concat (event, ":", chooser->privilege, choice->modifiers, NULL);
  if (choice->raw)
    return afdo_format ("%s/config=%#x,name=%s/%s%s", unit->name,
			unit->taken_code, event, chooser->privilege,
			choice->modifiers);

  /* Arm's units do not know the generic names.  */
  if (chooser->machine.is_arm && strcmp (event, "cycles") == 0)
    event = "cpu_cycles";
  else if (chooser->machine.is_arm && strcmp (event, "branches") == 0)
    event = "br_retired";
  return concat (unit->name, "/", event, "/", chooser->privilege,
		 choice->modifiers, NULL);
}

/* Likewise on all the units that need it.  */

static char *
all_events (const struct chooser *chooser, const struct event_choice *choice)
{
  const pmu_vec *units = units_of (&chooser->machine, choice);
  char *events = event_on_unit (chooser, choice, units ? units->items : NULL);

  for (size_t i = 1; units && i < units->length; i++)
    {
      char *next = event_on_unit (chooser, choice, &units->items[i]);
      events = reconcat (events, events, ",", next, NULL);
      free (next);
    }
  return events;
}

/* Set WORDS to the start of CHOOSER's perf command for EVENTS, of SOURCE.  */

static void
start_words (const struct chooser *chooser, command_words *words,
	     enum record_source source, const char *events)
{
  words_free (words);
  words_add (words, "perf");
  words_add (words, "record");
  words_add (words, "--event=%s", events);
  if (source == RECORD_STACKS)
    words_add (words, "--branch-filter=any%s%s",
	       chooser->recording->user ? ",u" : "",
	       strchr (chooser->privilege, 'k') ? ",k" : "");
}

/* Append to WORDS, which record SOURCE, the options that it needs whatever its
   target, with BUFFERS.  */

static void
add_fixed_options (command_words *words, enum record_source source,
		   const struct buffer_sizes *buffers)
{
  words_add (words, "--no-buildid-cache");
  words_add (words, "--no-bpf-event");
  if (has_aux (source))
    {
      /* perf asks for these by itself only from 5.16.  */
      words_add (words, "--switch-events");
      words_add (words, "--mmap-pages=%uK,%uK", buffers->records,
		 buffers->aux);
    }
  else if (buffers != buffer_sizes)
    words_add (words, "--mmap-pages=%uK", buffers->records);
}

/* Return true if the kernel can sample SOURCE at a frequency for CHOOSER.  */

static bool
takes_frequency (const struct chooser *chooser, enum record_source source)
{
  return !has_aux (source)
	 && !(source == RECORD_STACKS && chooser->machine.has_brs);
}

/* Set the recorder of CHOOSER to record EVENTS, of SOURCE, with PERIOD.  */

static void
set_words (struct chooser *chooser, enum record_source source,
	   const char *events, uint64_t period)
{
  const struct recording *recording = chooser->recording;
  command_words *words = &chooser->recorder->words;

  start_words (chooser, words, source, events);
  if (recording->call_chains)
    words_add (words, "-g");
  if (recording->frequency && takes_frequency (chooser, source))
    words_add (words, "--freq=%s", recording->frequency);
  else if (source != RECORD_ETM)
    words_add (words, "--count=%" PRIu64, period);

  /* Build IDs that perf looks up at the end are missing from a pipe, and wrong
     for a program that has been rebuilt by then.  */
  if (!chooser->no_build_ids)
    words_add (words, "--buildid-mmap");
  add_fixed_options (words, source, chooser->buffers);

  /* Being last, these overrule ours.  */
  words_append (words, recording->perf_options.items,
		recording->perf_options.length);
}

static bool
is_about_memory (const char *messages)
{
  return (strstr (messages, "Permission error mapping pages")
	  || strstr (messages, "failed to mmap with 12 "));
}

/* Return, in new memory, a few words on the latest failure of CHOOSER.  */

static char *
describe_failure (const struct chooser *chooser)
{
  const struct trial_failure *failure = &chooser->failure;
  const char *messages = failure->messages;

  if (failure->unit && is_spe_unit (failure->unit->name))
    return afdo_format (_ ("a trial on a busy loop got no samples on CPUs %s "
			   "(perf before 6.12 records only one SPE unit)"),
			failure->unit->cpus);
  if (failure->no_samples)
    return xstrdup (_ ("a trial on a busy loop got no samples"));
  if (is_about_memory (messages))
    return xstrdup (_ ("perf may not lock enough memory; lower -m, raise "
		       "'ulimit -l' or kernel.perf_event_mlock_kb, or get "
		       "CAP_IPC_LOCK"));

  const char *heading = strstr (messages, "Error:");
  const char *start = heading ? heading + strlen ("Error:") : messages;

  start += strspn (start, " \t\n");
  return afdo_format (_ ("perf says '%.*s'"), (int) strcspn (start, "\n"),
		      start);
}

/* Like set_words, and return true if perf starts with them, or with less.  */

static bool
fit_words (struct chooser *chooser, enum record_source source,
	   const char *events, uint64_t period)
{
  for (;;)
    {
      set_words (chooser, source, events, period);
      if (trial_starts (&chooser->recorder->words, &chooser->failure))
	return true;

      const char *messages = chooser->failure.messages;
      unsigned refused = chooser->buffers->records;
      if (!chooser->no_build_ids
	  && (strstr (messages, "build id in mmap")
	      || strstr (messages, "option `buildid-mmap")))
	chooser->no_build_ids = true;
      else if (!is_about_memory (messages)
	       || chooser->buffers == SMALLEST_BUFFERS)
	return false;
      else
	do
	  chooser->buffers++;
	while (!has_aux (source) && chooser->buffers->records == refused);
    }
}

/* Return true if CHOICE gets nothing on UNIT, which may be NULL.  The real
   target may be idle, so the options that name it are left out.  */

static bool
gets_nothing_on (const struct chooser *chooser,
		 const struct event_choice *choice, const struct pmu *unit)
{
  /* Counters work apart, but perf before 6.12 sets up AUX buffers for only one
     of the SPE units that it is given.  */
  char *event
    = (has_aux (choice->source) ? all_events (chooser, choice)
				: event_on_unit (chooser, choice, unit));
  command_words words = { 0 };

  start_words (chooser, &words, choice->source, event);
  words_add (&words, "--count=%d", TRIAL_PERIOD);
  add_fixed_options (&words, choice->source, chooser->buffers);

  bool empty = trial_gets_nothing (&words, unit ? unit->cpus : "");
  words_free (&words);
  free (event);
  return empty;
}

/* Return true if CHOICE gets nothing on some kind of core, and note that as
   the failure of CHOOSER.  */

static bool
gets_nothing (struct chooser *chooser, const struct event_choice *choice)
{
  const pmu_vec *units = units_of (&chooser->machine, choice);
  struct trial_failure *failure = &chooser->failure;

  /* These two have nothing to fall back on.  */
  if (choice->source == RECORD_CLOCK || choice->source == RECORD_ETM)
    return false;
  for (size_t i = 0; !failure->no_samples && i < (units ? units->length : 1);
       i++)
    {
      const struct pmu *unit = units ? &units->items[i] : NULL;

      failure->no_samples = gets_nothing_on (chooser, choice, unit);
      if (failure->no_samples && unit && units->length > 1)
	failure->unit = unit;
    }
  return failure->no_samples;
}

/* Set the recorder of CHOOSER to CHOICE, and return true if that works.  */

static bool
try_event (struct chooser *chooser, struct event_choice choice)
{
  command_words *notes = &chooser->recorder->notes;
  char *events = all_events (chooser, &choice);
  bool works = (fit_words (chooser, choice.source, events, choice.period)
		&& !gets_nothing (chooser, &choice));

  if (works && chooser->recording->frequency && choice.source != RECORD_ETM
      && !takes_frequency (chooser, choice.source))
    words_add (notes, _ ("this hardware takes no frequency, so -F is ignored; "
			 "give -c or --rate"));
  if (works && chooser->buffers != buffer_sizes)
    words_add (notes, _ ("the buffers are small, and may overflow; for larger "
			 "ones, raise 'ulimit -l' or get CAP_IPC_LOCK"));
  if (works)
    words_add (notes, _ ("recording %s: %s"),
	       choice.source == RECORD_STACKS
		 ? chooser->machine.stacks
		 : _ (source_names[choice.source]),
	       events);
  free (events);
  return works;
}

/* Likewise for the event NAME of SOURCE with more MODIFIERS, whose usual
   period is USUAL.  */

static bool
try_counter (struct chooser *chooser, enum record_source source,
	     const char *name, const char *modifiers, uint64_t usual)
{
  uint64_t period = recording_period (chooser->recording, usual);

  if (source == RECORD_CLOCK)
    period = MAX (period, MIN_CLOCK_PERIOD);
  return try_event (
    chooser, (struct event_choice){ source, name, modifiers, period, false });
}

/* Try branch stacks on the event for taken branches, by its code if RAW.  */

static bool
try_taken_branches (struct chooser *chooser, bool raw)
{
  const struct machine *machine = &chooser->machine;
  struct event_choice choice
    = { RECORD_STACKS, machine->taken_branches, "p",
	recording_period (chooser->recording, TAKEN_BRANCH_PERIOD), raw };

  AFDO_VEC_FOR_EACH (unit, machine->counters)
    if (raw && unit->taken_code == 0)
      return false;
  if (machine->precise && try_event (chooser, choice))
    return true;
  choice.modifiers = "";
  return try_event (chooser, choice);
}

/* Try branch stacks.  A perf that is older than the processor knows its events
   only by their codes.  "branches" counts those not taken too, so code that
   has many weighs too much.  */

static bool
try_stacks (struct chooser *chooser)
{
  if (try_taken_branches (chooser, false)
      || try_taken_branches (chooser, true))
    return true;
  if (chooser->machine.has_brs)
    return false;

  char *reason = describe_failure (chooser);
  bool works
    = (try_counter (chooser, RECORD_STACKS, "branches", "", BRANCH_PERIOD)
       || try_counter (chooser, RECORD_STACKS, "cycles", "",
		       STACK_CYCLE_PERIOD));
  if (works)
    words_add (&chooser->recorder->notes,
	       _ ("taken branches cannot be counted, so some code will weigh "
		  "too much: %s"),
	       reason);
  free (reason);
  return works;
}

/* Try SPE, if possible only for operations that retire, which is event 1.  */

static bool
try_spe_filters (struct chooser *chooser)
{
  uint64_t period = recording_period (chooser->recording, SPE_PERIOD);

  period = MAX (period - period % SPE_PERIOD_STEP, SPE_PERIOD_STEP);
  period = MAX (period, chooser->machine.min_spe_period);

  struct event_choice choice
    = { RECORD_SPE, SPE_TERMS ",event_filter=2", "", period, false };
  if (try_event (chooser, choice))
    return true;
  choice.event = SPE_TERMS;
  return try_event (chooser, choice);
}

/* Try SPE on all cores, or if it was asked for on those where it works.  */

static bool
try_spe (struct chooser *chooser)
{
  while (!try_spe_filters (chooser))
    {
      if (chooser->recording->source != RECORD_SPE || !chooser->failure.unit)
	return false;

      char *reason = describe_failure (chooser);
      words_add (&chooser->recorder->notes, "%s", reason);
      free (reason);
      machine_drop_spe_unit (&chooser->machine, chooser->failure.unit);
    }
  return true;
}

static bool
try_source (struct chooser *chooser, enum record_source source)
{
  chooser->buffers = buffer_sizes;
  switch (source)
    {
    case RECORD_STACKS:
      return try_stacks (chooser);
    case RECORD_SPE:
      return try_spe (chooser);
    case RECORD_ETM:
      /* Timestamps tell what ran before an exec from what ran after it.  */
      return (try_counter (chooser, source, "timestamp", "", 0)
	      || try_counter (chooser, source, "", "", 0));
    case RECORD_CYCLES:
      return try_counter (chooser, source, "cycles", "P", CYCLE_PERIOD)
	     || try_counter (chooser, source, "cycles", "", CYCLE_PERIOD);
    default:
      return try_counter (chooser, source, "cpu-clock", "", CLOCK_PERIOD);
    }
}

/* Return true if the machine of CHOOSER has SOURCE on only some cores.  */

static bool
is_partial (const struct chooser *chooser, enum record_source source)
{
  const struct machine *machine = &chooser->machine;

  return (source == RECORD_SPE
	    ? machine_lacks_on_some (machine, &machine->spe_units)
	    : (source == RECORD_STACKS && machine->is_arm
	       && machine->stack_counters.length < machine->counters.length));
}

/* Return why the machine of CHOOSER cannot have SOURCE, or NULL if it may.  */

static const char *
why_absent (const struct chooser *chooser, enum record_source source)
{
  const struct machine *machine = &chooser->machine;
  bool asked_for = chooser->recording->source == source;

  if (source == RECORD_CLOCK)
    return NULL;
  if (source == RECORD_ETM)
    return machine->has_etm ? NULL : _ ("the kernel shows no cs_etm unit");
  if (source == RECORD_SPE && machine->spe_units.length == 0)
    return (machine->is_arm || asked_for
	      ? _ ("the kernel shows no arm_spe unit (if the cores have SPE, "
		   "run 'modprobe arm_spe_pmu' on the host; if dmesg then "
		   "asks for kpti=off, know that it gives up a defence "
		   "against Meltdown; firmware and hypervisors may hide SPE)")
	      : _ ("the kernel shows no arm_spe unit"));
  if (source != RECORD_SPE && machine->counters.length == 0)
    return _ ("the kernel shows no counters, as in most virtual machines");
  if (source == RECORD_STACKS && !machine->stacks)
    return _ ("the kernel shows neither BRBE nor LBR");
  if (!asked_for && is_partial (chooser, source))
    return _ ("only some cores have the hardware; to use it, keep the program "
	      "to those with taskset, and give --source");
  return NULL;
}

static bool
is_about_permission (const char *messages)
{
  return strstr (messages, "perf_event_paranoid")
	 || strstr (messages, "No permission")
	 || strstr (messages, "Operation not permitted");
}

/* Report why the latest trial of CHOOSER, which was of SOURCE, failed.  */

static void
explain_failure (const struct chooser *chooser, enum record_source source,
		 struct afdo_diagnostics *diag)
{
  const struct recording *recording = chooser->recording;
  long paranoia = chooser->machine.paranoia;
  int needed = recording->whole_processors ? 0 : recording->kernel ? 1 : 2;
  const struct trial_failure *failure = &chooser->failure;
  char *said = describe_failure (chooser);

  if (failure->error != 0)
    afdo_error (
      diag,
      _ ("cannot run perf: %s; install it (the package is linux-perf or "
	 "perf), or use --emulate"),
      xstrerror (failure->error));
  else if (is_about_memory (failure->messages))
    afdo_error (diag, "%s", said);
  else if (failure->no_samples || !is_about_permission (failure->messages))
    afdo_error (
      diag,
      _ ("cannot record %s: %s; mend that, or run a command with --emulate"),
      _ (source_names[source]), said);
  else if (paranoia > needed)
    afdo_error (diag,
		_ ("no permission to record, as kernel.perf_event_paranoid is "
		   "%ld; run 'sysctl kernel.perf_event_paranoid=%d' as root, "
		   "get %s, or use --emulate"),
		paranoia, needed,
		paranoia > MAX_UPSTREAM_PARANOIA ? "CAP_SYS_ADMIN"
						 : "CAP_PERFMON");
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
  if (fit_words (chooser, RECORD_CLOCK, "cpu-clock:k", CLOCK_PERIOD)
      || !is_about_permission (chooser->failure.messages))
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
      const char *absent = why_absent (chooser, source);

      if (!absent && try_source (chooser, source))
	{
	  if (is_partial (chooser, source))
	    afdo_warn (diag,
		       _ ("only some cores can record %s, and what runs "
			  "on the others is not sampled; keep the "
			  "program to those with taskset"),
		       _ (source_names[source]));
	  return true;
	}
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

      char *reason = absent ? xstrdup (absent) : describe_failure (chooser);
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
			     .buffers = buffer_sizes,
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
  free (chooser.failure.messages);
  return ok;
}
