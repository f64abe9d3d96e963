/* Short recordings that show what perf can do.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/trial.h"

#include "capture/perf/perf_file_reader.h"
#include "record/process.h"

#include <fcntl.h>
#include <unistd.h>

/* The busy loop makes so many system calls, with so many turns after each.  In
   some 10 ms, user code and the kernel each get several samples.  */
#define BUSY_CALLS 50000
#define BUSY_TURNS 50

void
trial_keep_busy (const char *cpus)
{
  struct cpu_list allowed = { 0 };

  cpu_list_add (&allowed, cpus);
  if (*cpus && sched_setaffinity (0, sizeof allowed.sets, allowed.sets) != 0)
    _exit (EXIT_FAILURE);
  for (int i = 0; i < BUSY_CALLS; i++)
    {
      (void) getppid ();
      for (volatile int turn = 0; turn < BUSY_TURNS; turn++)
	continue;
    }
  _exit (EXIT_SUCCESS);
}

/* Run perf, which is WORDS, over the busy loop on CPUS, or over nothing if
   that is NULL.  Return true if it works, and set *FAILURE.  The capture goes
   to the descriptor OUTPUT.  */

static bool
run_trial (const command_words *words, const char *cpus, int output,
	   struct trial_failure *failure)
{
  FILE *messages = tmpfile ();
  command_words trial = { 0 };
  char text[BUFSIZ] = "";
  pid_t pid;

  words_append (&trial, words->items, words->length);
  words_add (&trial, "-o");
  words_add (&trial, "-");
  if (cpus)
    process_add_self (&trial, KEEP_BUSY);
  else
    words_add (&trial, "--");
  words_add (&trial, "%s", cpus ?: "true");

  struct process_setup setup
    = { .output = output, .messages = messages ? fileno (messages) : 0 };
  int error = process_start (&pid, &trial, &setup);
  bool works = error == 0 && process_wait (pid) == 0;
  if (messages)
    {
      rewind (messages);
      text[fread (text, 1, sizeof text - 1, messages)] = '\0';
      fclose (messages);
    }
  free (failure->messages);
  *failure
    = (struct trial_failure){ .error = error, .messages = xstrdup (text) };
  words_free (&trial);
  return works;
}

bool
trial_starts (const command_words *words, struct trial_failure *failure)
{
  int discard = open ("/dev/null", O_WRONLY | O_CLOEXEC);
  bool works = run_trial (words, NULL, discard, failure);

  close (discard);
  return works;
}

/* Return true if RECORD, of FILE, is a sample with what was asked for.  Some
   hypervisors accept branch stacks, and leave them empty.  */

static bool
is_full_sample (const struct perf_file *file, const struct perf_record *record)
{
  const struct perf_event *event
    = (record->type == RECORD_SAMPLE
	 ? perf_events_of_sample (&file->events, &record->body)
	 : NULL);
  struct perf_sample sample;

  return (
    event && perf_sample_parse (event, &record->body, &sample)
    && (sample.n_branches > 0 || !(event->sample_type & SAMPLE_BRANCH_STACK)));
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
	  empty = (block.payload.bytes.size == 0
		   || (*cpus && cpu != PERF_UNKNOWN
		       && !cpu_list_has (&wanted, cpu)));
	  byte_store_release (&file->store, &block.payload.bytes);
	}
      while (empty && perf_next_record (&block.records, &record))
	empty = (perf_file_absorb (file, &record)
		 && !is_full_sample (file, &record));
    }
  free (block.memory);
  return empty;
}

/* Return true if the descriptor FD has a capture with nothing of use from
   CPUS.  */

static bool
is_empty_capture (int fd, const char *cpus)
{
  char *path = afdo_format ("/proc/self/fd/%d", fd);
  struct afdo_diagnostics ignored = { 0 };
  struct capture_input input;
  bool empty = false;

  if (capture_input_open (&input, path, &ignored)
      && perf_file_recognize (&input))
    {
      struct perf_file file;
      empty = (perf_file_open (&file, &input, NULL, &ignored)
	       && holds_nothing (&file, cpus));
      perf_file_close (&file);
    }
  capture_input_close (&input);
  afdo_diagnostics_clear (&ignored);
  free (path);
  return empty;
}

bool
trial_gets_nothing (const command_words *words, const char *cpus)
{
  FILE *capture = tmpfile ();
  struct trial_failure failure = { 0 };

  if (!capture)
    return false;

  /* A loop that fails, as on CPUs outside our container, shows nothing.  */
  bool empty = (run_trial (words, cpus, fileno (capture), &failure)
		&& is_empty_capture (fileno (capture), cpus));
  fclose (capture);
  free (failure.messages);
  return empty;
}
