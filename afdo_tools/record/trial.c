/* Short recordings that show what perf can do.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/recording_internal.h"

#include "capture/perf/perf_file_reader.h"

#include <fcntl.h>
#include <unistd.h>

/* The first argument with which this program is the busy loop.  */
#define KEEP_BUSY "--keep-busy-for-afdo_record"

void
trial_keep_busy (char **argv)
{
  struct cpu_list allowed = { 0 };

  if (strcmp (argv[1], KEEP_BUSY) != 0)
    return;
  cpu_list_add (&allowed, argv[2]);
  if (*argv[2]
      && sched_setaffinity (0, sizeof allowed.sets, allowed.sets) != 0)
    _exit (EXIT_FAILURE);
  for (int i = 0; i < BUSY_CALLS; i++)
    {
      (void) getppid ();
      for (volatile int turn = 0; turn < BUSY_TURNS; turn++)
	continue;
    }
  _exit (EXIT_SUCCESS);
}

/* Like trial_refusal, but for the busy loop on CPUS unless that is NULL.  The
   capture goes to the descriptor OUTPUT.  */

static const char *
run_trial (command_words *words, const char *cpus, int output, int *error)
{
  FILE *messages = tmpfile ();
  size_t length = words->length;

  words_add (words, "-o", "-", "--", NULL);
  if (cpus)
    words_add (words, process_self (), KEEP_BUSY, cpus, NULL);
  else
    words_add (words, "true", NULL);

  pid_t pid
    = process_start (words, output, messages ? fileno (messages) : 0, false);
  bool works = pid > 0 && process_wait (pid) == 0;
  const char *said = keep_contents (messages);
  words->length = length;
  *error = MAX (-pid, 0);
  return works ? NULL : said;
}

const char *
trial_refusal (command_words *words, int *error)
{
  int discard = open ("/dev/null", O_WRONLY | O_CLOEXEC);
  const char *said = run_trial (words, NULL, discard, error);

  close (discard);
  return said;
}

/* Return true if RECORD, of FILE, is a sample with what was asked for.  Some
   hypervisors accept branch stacks, and leave them empty.  */

static bool
is_full_sample (const struct perf_file *file, const struct perf_record *record)
{
  const struct perf_event *event
    = (record->type == PERF_RECORD_SAMPLE
	 ? perf_events_of_sample (&file->events, &record->body)
	 : NULL);
  struct perf_sample sample;

  return (event && perf_sample_parse (event, &record->body, &sample)
	  && (sample.n_branches > 0
	      || !(event->sample_type & PERF_SAMPLE_BRANCH_STACK)));
}

/* Return true if FILE can be read to its end, and holds nothing of use.  AUX
   data must be of the list of CPUS, if that has any: the busy loop may start
   on another before it moves there.  */

static bool
holds_nothing (struct perf_file *file, const char *cpus)
{
  struct cpu_list wanted = { 0 };
  struct perf_block block = { 0 };
  struct perf_record record;
  bool empty = true;

  cpu_list_add (&wanted, cpus);
  while (empty && (empty = perf_file_read_block (file, &block))
	 && block.records.size != 0)
    {
      if (block.has_payload)
	{
	  uint32_t cpu = block.payload.cpu;
	  empty
	    = (block.payload.bytes.size == 0
	       || (*cpus && cpu != PERF_UNKNOWN
		   && !CPU_ISSET_S (cpu, sizeof wanted.sets, wanted.sets)));
	  byte_store_release (&file->store, &block.payload.bytes);
	}
      while (empty && perf_next_record (&block.records, &record))
	empty = (perf_file_absorb (file, &record)
		 && !is_full_sample (file, &record));
    }
  free (block.memory);
  return empty;
}

bool
trial_gets_nothing (command_words *words, const char *cpus)
{
  FILE *capture = tmpfile ();
  struct afdo_diagnostics ignored = { 0 };
  struct capture_input input;
  struct perf_file file;
  bool empty = false;
  int error;

  if (!capture)
    return false;

  /* A loop that fails, as on CPUs outside our container, shows nothing.  */
  if (!run_trial (words, cpus, fileno (capture), &error))
    {
      if (capture_input_open (
	    &input, keep_format ("/proc/self/fd/%d", fileno (capture)),
	    &ignored)
	  && perf_file_recognize (&input))
	{
	  empty = perf_file_open (&file, &input, NULL, &ignored)
		  && holds_nothing (&file, cpus);
	  perf_file_close (&file);
	}
      capture_input_close (&input);
      afdo_diagnostics_clear (&ignored);
    }
  fclose (capture);
  return empty;
}
