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

#include "record/recording_internal.h"

#include "record/bursts/bursts.h"

#define SPE_TERMS "branch_filter=1,jitter=1,ts_enable=1"

/* The events, best first.  */

static const struct event_choice
{
  enum record_source source;

  /* An event or the terms of one, or NULL for the machine's event for taken
     branches; and the modifiers after its privilege.  */
  const char *event, *modifiers;
  unsigned period;

  /* True to give each unit's code for taken branches, for a perf that is older
     than the processor, and the name only for the capture's readers.  */
  bool raw;
} choices[] = {
  { RECORD_STACKS, NULL, "p", TAKEN_BRANCH_PERIOD, false },
  { RECORD_STACKS, NULL, "", TAKEN_BRANCH_PERIOD, false },
  { RECORD_STACKS, NULL, "p", TAKEN_BRANCH_PERIOD, true },
  { RECORD_STACKS, NULL, "", TAKEN_BRANCH_PERIOD, true },

  /* With these, code that has few taken branches weighs too much.  */
  { RECORD_STACKS, "branches", "", BRANCH_PERIOD, false },
  { RECORD_STACKS, "cycles", "", STACK_CYCLE_PERIOD, false },

  /* Event 1 keeps to the operations that retire.  */
  { RECORD_SPE, SPE_TERMS ",event_filter=2", "", SPE_PERIOD, false },
  { RECORD_SPE, SPE_TERMS, "", SPE_PERIOD, false },
  { RECORD_CYCLES, "cycles", "P", CYCLE_PERIOD, false },
  { RECORD_CYCLES, "cycles", "", CYCLE_PERIOD, false },
  { RECORD_CLOCK, "cpu-clock", "", CLOCK_PERIOD, false },

  /* Timestamps tell what ran before an exec from what ran after it.  */
  { RECORD_ETM, "timestamp", "", 0, false },
  { RECORD_ETM, "", "", 0, false },
};

/* SPE's period is a multiple of this.  */
#define SPE_PERIOD_STEP 256

/* The kernel's timer takes no fewer nanoseconds than this.  */
#define MIN_CLOCK_PERIOD 10000

/* Higher values of kernel.perf_event_paranoid come from a patch that Debian
   and Ubuntu carry, which does not heed CAP_PERFMON.  */
#define MAX_UPSTREAM_PARANOIA 2

/* This value of kernel.yama.ptrace_scope lasts until the next boot.  */
#define PTRACE_FORBIDDEN 3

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
  [RECORD_BURSTS] = N_ ("bursts"),
  [RECORD_CLOCK] = N_ ("samples of a clock"),
  [RECORD_ETM] = N_ ("a CoreSight trace"),
};

/* The state of the search.  */

struct chooser
{
  struct recording *recording;
  command_words *notes;
  struct machine machine;

  /* The modifiers of an event that say whose code it samples.  */
  const char *privilege;

  /* True once perf or the kernel has refused to put build IDs in mappings.  */
  bool no_build_ids;

  /* The largest buffers that the current source may yet get.  */
  const struct buffer_sizes *buffers;

  /* Why the latest trial failed, in a few words.  Then the results of
     trial_refusal, and the SPE unit among several that got nothing.  */
  const char *reason, *refusal;
  int error;
  struct pmu *idle_unit;
};

/* Return true if SOURCE has buffers of AUX data.  */

static bool
has_aux (enum record_source source)
{
  return source == RECORD_SPE || source == RECORD_ETM;
}

/* Return true if the kernel can sample SOURCE at a frequency on MACHINE.  */

static bool
takes_frequency (const struct machine *machine, enum record_source source)
{
  return !has_aux (source) && !(source == RECORD_STACKS && machine->has_brs);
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

/* Return perf's name for CHOICE on UNIT, which may be NULL.  */

static const char *
event_on_unit (const struct chooser *chooser,
	       const struct event_choice *choice, const struct pmu *unit)
{
  const char *event = choice->event ?: chooser->machine.taken_branches;
  const char *modifiers
    = keep_format ("%s%s", chooser->privilege, choice->modifiers);

  if (choice->source == RECORD_ETM)
    return keep_format ("cs_etm/%s/%s", event, modifiers);
  if (!unit)
    return keep_format ("%s:%s", event, modifiers);

  /* Arm's units do not know the generic names.  */
  if (choice->raw)
    event = keep_format ("config=%#x,name=%s", unit->taken_code, event);
  else if (chooser->machine.is_arm && strcmp (event, "cycles") == 0)
    event = "cpu_cycles";
  else if (chooser->machine.is_arm && strcmp (event, "branches") == 0)
    event = "br_retired";
  return keep_format ("%s/%s/%s", unit->name, event, modifiers);
}

/* Set WORDS to CHOOSER's perf command for EVENTS, of SOURCE, with PERIOD.  For
   the BUSY loop leave out the user's options, whose target may be asleep.  */

static void
set_words (const struct chooser *chooser, command_words *words,
	   enum record_source source, const char *events, uint64_t period,
	   bool busy)
{
  const struct recording *recording = chooser->recording;
  const struct buffer_sizes *buffers = chooser->buffers;

  words->length = 0;
  words_add (words, "perf", "record", keep_format ("--event=%s", events),
	     NULL);
  if (source == RECORD_STACKS)
    words_format (words, "--branch-filter=any%s%s",
		  recording->user ? ",u" : "",
		  strchr (chooser->privilege, 'k') ? ",k" : "");
  if (!busy && recording->call_chains)
    AFDO_VEC_PUSH (*words, "-g");
  if (!busy && recording->frequency
      && takes_frequency (&chooser->machine, source))
    words_format (words, "--freq=%s", recording->frequency);
  else if (source != RECORD_ETM)
    words_format (words, "--count=%" PRIu64, period);

  /* Build IDs that perf looks up at the end are missing from a pipe, and wrong
     for a program that has been rebuilt by then.  */
  if (!busy && !chooser->no_build_ids)
    AFDO_VEC_PUSH (*words, "--buildid-mmap");
  words_add (words, "--no-buildid-cache", "--no-bpf-event", NULL);

  /* perf asks for switches by itself only from 5.16.  */
  if (has_aux (source))
    words_add (
      words, "--switch-events",
      keep_format ("--mmap-pages=%uK,%uK", buffers->records, buffers->aux),
      NULL);
  else if (buffers != buffer_sizes)
    words_format (words, "--mmap-pages=%uK", buffers->records);

  /* Being last, these overrule ours.  */
  if (!busy)
    AFDO_VEC_FOR_EACH (option, recording->perf_options)
      AFDO_VEC_PUSH (*words, *option);
}

/* Return true if perf's MESSAGES say that it may not lock so much memory.  */

static bool
is_about_memory (const char *messages)
{
  return (strstr (messages, "Permission error mapping pages")
	  || strstr (messages, "failed to mmap with 12 "));
}

/* Return true if they say that it may not record.  */

static bool
is_about_permission (const char *messages)
{
  return strstr (messages, "perf_event_paranoid")
	 || strstr (messages, "No permission")
	 || strstr (messages, "Operation not permitted");
}

/* Set the recorder of CHOOSER as set_words does, and return true if perf
   starts with that, or with less.  */

static bool
fit_words (struct chooser *chooser, enum record_source source,
	   const char *events, uint64_t period)
{
  command_words *words = &chooser->recording->recorder;
  const char *said;

  chooser->idle_unit = NULL;
  for (;;)
    {
      unsigned records = chooser->buffers->records;

      set_words (chooser, words, source, events, period, false);
      said = trial_refusal (words, &chooser->error);
      chooser->refusal = said ?: "";
      if (!said)
	return true;
      if (!chooser->no_build_ids
	  && (strstr (said, "build id in mmap")
	      || strstr (said, "option `buildid-mmap")))
	chooser->no_build_ids = true;
      else if (!is_about_memory (said) || chooser->buffers == SMALLEST_BUFFERS)
	break;
      else
	do
	  chooser->buffers++;
	while (!has_aux (source) && chooser->buffers->records == records);
    }

  const char *heading = strstr (said, "Error:");
  const char *line = heading ? heading + strlen ("Error:") : said;
  line += strspn (line, " \t\n");
  chooser->reason
    = (is_about_memory (said)
	 ? _ ("perf may not lock enough memory; lower -m, raise "
	      "'ulimit -l' or kernel.perf_event_mlock_kb, or get CAP_IPC_LOCK")
	 : keep_format (_ ("perf says '%.*s'"), (int) strcspn (line, "\n"),
			line));
  return false;
}

/* Return true if CHOICE, which is EVENTS on all its UNITS, gets samples of a
   busy loop on each kind of core.  */

static bool
gets_samples (struct chooser *chooser, const struct event_choice *choice,
	      const pmu_vec *units, const char *events)
{
  static command_words words;
  bool is_spe = choice->source == RECORD_SPE;

  for (size_t i = 0; i < (units ? units->length : 1); i++)
    {
      struct pmu *unit = units ? &units->items[i] : NULL;

      /* Counters work apart, but perf before 6.12 sets up AUX buffers for only
	 one of the SPE units that it is given.  */
      set_words (chooser, &words, choice->source,
		 is_spe ? events : event_on_unit (chooser, choice, unit),
		 TRIAL_PERIOD, true);
      if (!trial_gets_nothing (&words, unit ? unit->cpus : ""))
	continue;
      chooser->idle_unit = is_spe && units->length > 1 ? unit : NULL;
      if (chooser->idle_unit)
	chooser->reason
	  = keep_format (_ ("a trial on a busy loop got no samples on CPUs %s "
			    "(perf before 6.12 records only one SPE unit)"),
			 unit->cpus);
      else
	chooser->reason = _ ("a trial on a busy loop got no samples");
      return false;
    }
  return true;
}

/* Set the recorder of CHOOSER to CHOICE, and return true if that works.  */

static bool
try_event (struct chooser *chooser, const struct event_choice *choice)
{
  const struct machine *machine = &chooser->machine;
  enum record_source source = choice->source;
  const pmu_vec *units = units_of (machine, choice);
  const char *events
    = event_on_unit (chooser, choice, units ? units->items : NULL);
  uint64_t period = recording_period (chooser->recording, choice->period);

  for (size_t i = 1; units && i < units->length; i++)
    events = keep_format ("%s,%s", events,
			  event_on_unit (chooser, choice, &units->items[i]));
  if (source == RECORD_CLOCK)
    period = MAX (period, MIN_CLOCK_PERIOD);
  if (source == RECORD_SPE)
    period = MAX (period - period % SPE_PERIOD_STEP,
		  MAX (SPE_PERIOD_STEP, machine->min_spe_period));

  /* A clock and a trace have nothing to fall back on.  */
  if (!fit_words (chooser, source, events, period)
      || (source != RECORD_CLOCK && source != RECORD_ETM
	  && !gets_samples (chooser, choice, units, events)))
    return false;

  if (chooser->recording->frequency && source != RECORD_ETM
      && !takes_frequency (machine, source))
    words_format (chooser->notes,
		  _ ("this hardware takes no frequency, so -F is ignored; "
		     "give -c or --rate"));
  if (chooser->buffers != buffer_sizes)
    words_format (chooser->notes,
		  _ ("the buffers are small, and may overflow; for larger "
		     "ones, raise 'ulimit -l' or get CAP_IPC_LOCK"));
  words_format (chooser->notes, _ ("recording %s: %s"),
		source == RECORD_STACKS ? machine->stacks
					: _ (source_names[source]),
		events);
  return true;
}

/* Return true if CHOICE makes sense on MACHINE.  */

static bool
suits (const struct machine *machine, const struct event_choice *choice)
{
  AFDO_VEC_FOR_EACH (unit, machine->counters)
    if (choice->raw && unit->taken_code == 0)
      return false;
  if (!choice->event)
    return machine->precise || !*choice->modifiers;
  return choice->source != RECORD_STACKS || !machine->has_brs;
}

/* Try the events of SOURCE until one works for CHOOSER.  */

static bool
try_source (struct chooser *chooser, enum record_source source)
{
  pmu_vec *spe_units = &chooser->machine.spe_units;
  const char *why_not_taken = NULL;

  for (const struct event_choice *choice = choices;
       choice < choices + ARRAY_SIZE (choices); choice++)
    if (choice->source != source || !suits (&chooser->machine, choice))
      continue;
    else if (try_event (chooser, choice))
      {
	if (choice->event && why_not_taken)
	  words_format (
	    chooser->notes,
	    _ ("taken branches cannot be counted, so some code will weigh "
	       "too much: %s"),
	    why_not_taken);
	return true;
      }
    else if (!choice->event)
      why_not_taken = chooser->reason;

  /* If SPE was asked for, make do with the cores where it works.  */
  if (chooser->recording->source != RECORD_SPE || !chooser->idle_unit)
    return false;
  words_format (chooser->notes, "%s", chooser->reason);
  for (struct pmu *unit = chooser->idle_unit;
       unit < &AFDO_VEC_LAST (*spe_units); unit++)
    unit[0] = unit[1];
  spe_units->length--;
  return try_source (chooser, source);
}

/* Return true if MACHINE has SOURCE on only some cores.  */

static bool
is_partial (const struct machine *machine, enum record_source source)
{
  if (source == RECORD_SPE)
    return machine_lacks_some_spe (machine);
  return (source == RECORD_STACKS && machine->is_arm
	  && machine->stack_counters.length < machine->counters.length);
}

/* Return why CHOOSER cannot have bursts, or NULL if it can.  */

static const char *
why_no_bursts (const struct chooser *chooser)
{
  const struct recording *recording = chooser->recording;
  struct afdo_diagnostics refusal = { 0 };

  if (recording->needs_perf || recording->kernel || recording->call_chains
      || recording->period)
    return _ ("they are only of a command's user code, and take neither -c, "
	      "-g nor the options for perf");
  if (chooser->machine.ptrace_scope == PTRACE_FORBIDDEN)
    return _ ("kernel.yama.ptrace_scope forbids ptrace to all");
  return bursts_try (&refusal) ? NULL : keep_string (refusal.error);
}

/* Make RECORDING one of bursts.  */

static void
choose_bursts (struct recording *recording)
{
  recording->source = RECORD_BURSTS;
  recording->recorder.length = 0;
  words_add (&recording->recorder, process_self (), RECORD_BURSTS_WORD,
	     keep_format ("%g", recording->rate * recording->burst_rate),
	     NULL);
  words_format (&recording->notes,
		_ ("recording bursts: branch stacks from copies of threads"));
}

/* Return why the machine of CHOOSER cannot have SOURCE, or NULL if it may.  */

static const char *
why_absent (const struct chooser *chooser, enum record_source source)
{
  const struct machine *machine = &chooser->machine;
  bool asked_for = chooser->recording->source == source;

  if (source == RECORD_CLOCK)
    return NULL;
  if (source == RECORD_BURSTS)
    return why_no_bursts (chooser);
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
  if (!asked_for && is_partial (machine, source))
    return _ ("only some cores have the hardware; to use it, keep the program "
	      "to those with taskset, and give --source");
  return NULL;
}

/* Report why the latest trial of CHOOSER, which was of SOURCE, failed.  Return
   false.  */

static bool
explain_failure (const struct chooser *chooser, enum record_source source,
		 struct afdo_diagnostics *diag)
{
  const struct recording *recording = chooser->recording;
  long paranoia = chooser->machine.paranoia;
  int needed = recording->whole_processors ? 0 : recording->kernel ? 1 : 2;

  if (chooser->error != 0)
    return afdo_fail (
      diag,
      _ ("cannot run perf: %s; install it (the package is linux-perf or "
	 "perf), or use --emulate"),
      xstrerror (chooser->error));
  if (is_about_memory (chooser->refusal))
    return afdo_fail (diag, "%s", chooser->reason);
  if (!is_about_permission (chooser->refusal))
    return afdo_fail (
      diag,
      _ ("cannot record %s: %s; mend that, or run a command with --emulate"),
      _ (source_names[source]), chooser->reason);
  if (paranoia > needed)
    return afdo_fail (
      diag,
      _ ("no permission to record, as kernel.perf_event_paranoid is "
	 "%ld; run 'sysctl kernel.perf_event_paranoid=%d' as root, "
	 "get %s, or use --emulate"),
      paranoia, needed,
      paranoia > MAX_UPSTREAM_PARANOIA ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
  return afdo_fail (
    diag, _ ("no permission to record, though kernel.perf_event_paranoid "
	     "allows it; a container must allow perf_event_open, and "
	     "another user's process needs CAP_PERFMON"));
}

bool
recorder_choose_perf (struct recording *recording,
		      struct afdo_diagnostics *diag)
{
  static struct chooser chooser = { .buffers = buffer_sizes };
  bool best = recording->source == RECORD_BEST;

  chooser.recording = recording;
  chooser.notes = &recording->notes;
  chooser.privilege = !recording->kernel ? "u" : recording->user ? "uk" : "k";
  machine_read (&chooser.machine);

  /* perf would keep to user code without a word.  */
  if (recording->user && recording->kernel
      && !fit_words (&chooser, RECORD_CLOCK, "cpu-clock:k", TRIAL_PERIOD)
      && is_about_permission (chooser.refusal))
    {
      chooser.privilege = "u";
      afdo_warn (diag,
		 _ ("only user code is sampled, as the kernel needs more "
		    "permission; run 'sysctl kernel.perf_event_paranoid=1' "
		    "as root, or leave out --all"));
    }

  for (enum record_source source = best ? RECORD_STACKS : recording->source;;
       source++)
    {
      const char *name = _ (source_names[source]);
      const char *absent = why_absent (&chooser, source);

      if (!absent && source == RECORD_BURSTS)
	{
	  choose_bursts (recording);
	  return true;
	}
      chooser.buffers = buffer_sizes;
      if (!absent && try_source (&chooser, source))
	{
	  if (is_partial (&chooser.machine, source))
	    afdo_warn (diag,
		       _ ("only some cores can record %s, and what runs "
			  "on the others is not sampled; keep the "
			  "program to those with taskset"),
		       name);
	  return true;
	}
      if (!best && absent)
	return afdo_fail (
	  diag,
	  _ ("cannot record %s: %s; leave out --source, or use --emulate"),
	  name, absent);
      if (!best || source == RECORD_CLOCK)
	return explain_failure (&chooser, source, diag);
      words_format (chooser.notes, _ ("no %s: %s"), name,
		    absent ?: chooser.reason);
    }
}
