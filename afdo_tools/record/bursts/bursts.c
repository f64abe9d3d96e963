/* Recording branch stacks with no hardware for that.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* At a tick of the clock we hold the thread that was running, and let a copy
   of it run on in a sandbox, for some thousands of branches.  That is a burst.
   The thread then does the same itself.  Nothing is written to the program or
   sent to it, so there is nothing to undo if we are killed.

   Only one thread is held at a time, and for a limited share of the time.  So
   that share bounds the slowdown, however the threads wait for each other.  */

#include "record/bursts/bursts.h"

#include "capture/core/tuning.h"
#include "record/bursts/burst_file.h"
#include "record/bursts/stopwatch.h"
#include "support/clock.h"

#ifdef HAVE_BURSTS

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

struct recorder
{
  struct ticks ticks;
  struct translation translation;
  struct burst burst;
  struct burst_file file;
  struct stopwatch stopwatch;

  /* The tick of BURST, and how many it stands for.  That is 0 once it is
     written.  */
  struct tick tick;
  uint64_t n_ticks;

  /* The mean speed of the bursts so far.  */
  double mean_speed;

  /* As for bursts_begin and bursts_record, and when the latter was called.  */
  double rate;
  pid_t child;
  double start;

  /* The count of ticks and the time at the last burst, and the count at which
     the next is due.  */
  uint64_t last_count, due_count;
  double last_time;

  /* The seconds that the tries for this burst have cost, and the mean of that
     over the latest N_COSTS.  */
  double cost, mean_cost;
  unsigned n_costs;

  /* The tries that have failed in a row, and the bursts so far.  */
  unsigned n_failures;
  uint64_t n_bursts;

  /* True if we are attached to a thread that must not be stopped.  */
  bool must_detach;

  /* True once the child has ended, with this status.  */
  bool ended;
  int status;
};

/* Return the seconds of CPU time that RECORDER has used.  */

static double
time_used (const struct recorder *recorder)
{
  return (read_clock (CLOCK_THREAD_CPUTIME_ID)
	  + read_clock (recorder->translation.sandbox.clock));
}

/* Return true if THREAD may have a sanitizer.  LeakSanitizer attaches to all
   threads, and would fail for one that we hold.  */

static bool
may_have_sanitizer (pid_t thread)
{
  char name[32], text[32] = "";

  sprintf (name, "/proc/%d/statm", thread);
  int fd = open (name, O_RDONLY | O_CLOEXEC);
  bool known = fd >= 0 && read (fd, text, sizeof text - 1) > 0;
  if (fd >= 0)
    close (fd);
  return known && strtoull (text, NULL, 10) >= SANITIZER_SIZE / getpagesize ();
}

/* Try for a burst at the next tick of RECORDER.  Return false if it is worth
   trying again.  */

static bool
try_burst (struct recorder *recorder)
{
  struct ticks *ticks = &recorder->ticks;
  struct translation *translation = &recorder->translation;
  struct tick tick;

  if (!ticks_await (ticks, translation->sandbox.pid, &tick))
    return false;
  if (tick.process == recorder->child || may_have_sanitizer (tick.thread))
    return true;
  if (!ticks_thread_is_still (ticks, &tick))
    return false;
  if (!tracee_attach (tick.thread))
    return true;

  /* On a busy machine we are preempted in that call once in 1,000 times.  */
  recorder->must_detach = !ticks_thread_is_still (ticks, &tick);
  if (recorder->must_detach)
    return false;

  int held = tracee_hold (tick.thread);
  if (held < 0)
    return true;

  if (translation_follow (translation, tick.process, tick.thread, tick.pc,
			  &recorder->burst))
    {
      recorder->cost
	+= stopwatch_set (&recorder->stopwatch, tick.thread, &recorder->burst);
      recorder->tick = tick;
      recorder->n_ticks = ticks->count - recorder->last_count;
    }
  tracee_release (tick.thread, held);
  return true;
}

/* Write out the records of RECORDER, with the stacks of its burst if it has
   one.  */

static void
write_records (struct recorder *recorder)
{
  struct ticks *ticks = &recorder->ticks;

  if (recorder->n_ticks != 0)
    {
      double speed = stopwatch_stop (&recorder->stopwatch, &recorder->burst,
				     recorder->mean_speed);

      recorder->mean_speed
	+= (speed - recorder->mean_speed) / (++recorder->n_bursts + 1);
      burst_put_stacks (&ticks->records, &recorder->burst, &recorder->tick,
			recorder->n_ticks, speed * ticks->attr.sample_period);
      recorder->n_ticks = 0;
    }
  burst_file_write (&recorder->file, &ticks->records);
}

/* Say when the next burst of RECORDER is due.  That is counted in ticks: the
   first tick after a time of day would favour what follows a sleep.  */

static void
plan_burst (struct recorder *recorder)
{
  const struct ticks *ticks = &recorder->ticks;
  double now = read_clock (CLOCK_MONOTONIC);
  double early = EARLY_SECONDS / (now - recorder->start + EARLY_SECONDS);
  double share = recorder->rate * (STEADY_SHARE + early * early);
  double ticks_per_second = MAX (1e9 / ticks->attr.sample_period,
				 (ticks->count - recorder->last_count)
				   / (now - recorder->last_time));

  recorder->n_costs = MIN (recorder->n_costs + 1, COSTS_IN_MEAN);
  recorder->mean_cost
    += (recorder->cost - recorder->mean_cost) / recorder->n_costs;
  recorder->cost = 0;
  recorder->last_time = now;
  recorder->last_count = ticks->count;

  /* Equal gaps could keep step with the program.  */
  recorder->due_count
    = ticks->count
      + (0.5 + drand48 ()) * recorder->mean_cost / share * ticks_per_second;
  recorder->n_failures = 0;
}

/* Do what is next for RECORDER: wait, or try for a burst.  */

static void
step (struct recorder *recorder)
{
  struct ticks *ticks = &recorder->ticks;

  ticks_drain (ticks);

  /* The stacks must be written in the same round as their tick.  */
  if (stopwatch_is_running (&recorder->stopwatch)
      && read_clock (CLOCK_MONOTONIC) < recorder->last_time + TIMING_SECONDS)
    {
      ticks_sleep (ticks, ticks->count);
      return;
    }
  write_records (recorder);
  if (recorder->translation.sandbox.pid == 0 || recorder->file.error != 0)
    recorder->due_count = UINT64_MAX;
  if (!ticks->latest || ticks->count < recorder->due_count)
    {
      ticks_sleep (ticks, recorder->due_count);
      return;
    }

  double before = time_used (recorder);
  bool done = try_burst (recorder) || ++recorder->n_failures == MAX_FAILURES;
  recorder->cost += MAX (time_used (recorder) - before, 0);
  if (done)
    plan_burst (recorder);
}

/* Wait for those that have ended of the children of RECORDER, and of the
   threads that were killed while it held them.  */

static void
reap (struct recorder *recorder)
{
  struct sandbox *sandbox = &recorder->translation.sandbox;

  while (!recorder->ended)
    {
      siginfo_t info = { 0 };

      /* To take the report of a stop would lose the signal that caused it.  */
      if (waitid (P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0
	  || info.si_pid == 0 || info.si_code == CLD_TRAPPED)
	break;
      waitpid (info.si_pid, &recorder->status, __WALL);
      recorder->ended = info.si_pid == recorder->child;
      if (info.si_pid == sandbox->pid)
	sandbox->pid = 0;
    }
}

/* Be a thread that takes steps for the recorder DATA.  Only by ending can it
   detach from a thread without stopping that.  */

static void *
serve (void *data)
{
  struct recorder *recorder = data;

  ticks_shorten_slice ();
  sandbox_adopt (&recorder->translation.sandbox);
  for (recorder->must_detach = false;
       !recorder->must_detach && !recorder->ended; reap (recorder))
    step (recorder);
  sandbox_leave (&recorder->translation.sandbox);
  return NULL;
}

/* Get RECORDER ready for RATE.  The sandbox must not inherit the clock.  */

static bool
prepare (struct recorder *recorder, double rate, struct afdo_diagnostics *diag)
{
  struct sandbox *sandbox = &recorder->translation.sandbox;

  recorder->rate = rate;
  recorder->mean_speed = BYTES_PER_NANOSECOND;
  if (!sandbox_start (sandbox))
    return afdo_fail (diag,
		      _ ("cannot trace a child: %s; allow ptrace, with "
			 "kernel.yama.ptrace_scope at most 1"),
		      xstrerror (errno));
  return (ticks_open (&recorder->ticks, TICK_PERIOD / MIN (rate, 1))
	  || afdo_fail (diag,
			_ ("cannot open the clock: %s; allow perf_event_open, "
			   "and some locked memory"),
			xstrerror (errno)));
}

bool
bursts_try (struct afdo_diagnostics *diag)
{
  struct recorder *recorder = XCNEW (struct recorder);
  bool possible = prepare (recorder, 1, diag);

  sandbox_free (&recorder->translation.sandbox);
  ticks_close (&recorder->ticks);
  free (recorder);
  return possible;
}

static struct recorder the_recorder;

bool
bursts_begin (double rate, const char *output, struct afdo_diagnostics *diag)
{
  struct recorder *recorder = &the_recorder;

  return (
    prepare (recorder, rate, diag)
    && burst_file_open (&recorder->file, output, &recorder->ticks, diag));
}

bool
bursts_record (pid_t child, struct afdo_diagnostics *diag)
{
  struct recorder *recorder = &the_recorder;
  pthread_t server;

  /* We must not pause with the job while we hold one of its threads.  */
  signal (SIGTTOU, SIG_IGN);
  signal (SIGPIPE, SIG_IGN);
  setpgid (0, 0);

  recorder->child = child;
  recorder->start = recorder->last_time = read_clock (CLOCK_MONOTONIC);
  sandbox_leave (&recorder->translation.sandbox);
  while (!recorder->ended)
    if (pthread_create (&server, NULL, serve, recorder) == 0)
      pthread_join (server, NULL);
    else
      {
	/* The command may have all the processes that are allowed.  */
	ticks_sleep (&recorder->ticks, UINT64_MAX);
	reap (recorder);
      }
  ticks_drain (&recorder->ticks);
  write_records (recorder);

  if (recorder->translation.sandbox.pid == 0)
    afdo_warn (diag, _ ("the sandbox was killed, and there were no bursts "
			"after that; record again"));
  else if (recorder->n_bursts < ENOUGH_BURSTS * MIN (recorder->rate, 1))
    afdo_warn (diag,
	       _ ("only %" PRIu64 " bursts were recorded, and good counts "
		  "take %d; record a longer run, or raise --rate"),
	       recorder->n_bursts, ENOUGH_BURSTS);
  sandbox_free (&recorder->translation.sandbox);
  return burst_file_close (&recorder->file, diag) && recorder->status == 0;
}

#else /* !HAVE_BURSTS */

bool
bursts_try (struct afdo_diagnostics *diag)
{
  return afdo_fail (diag, _ ("this build cannot follow a thread; build for "
			     "AArch64, or for x86-64 with Zydis"));
}

bool
bursts_begin (double rate ATTRIBUTE_UNUSED,
	      const char *output ATTRIBUTE_UNUSED,
	      struct afdo_diagnostics *diag)
{
  return bursts_try (diag);
}

bool
bursts_record (pid_t child ATTRIBUTE_UNUSED, struct afdo_diagnostics *diag)
{
  return bursts_try (diag);
}

#endif /* !HAVE_BURSTS */
