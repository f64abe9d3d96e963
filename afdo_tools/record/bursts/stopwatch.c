/* Timing a thread as it runs what its copy has run.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Ticks favour slow code, so a burst must weigh as much as it is fast.  The
   copy is no guide to that: its time goes on faults and traps.  But it shows
   which instructions the thread will seldom run, and breakpoints on two of
   those give the time between them.  They are perf events that only count, so
   the thread is not stopped and gets no signal.  */

#include "record/bursts/stopwatch.h"

#include "support/clock.h"

#include "capture/core/perf_event.h"

#ifdef HAVE_BURSTS

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The bit of /proc/PID/pagemap for a page of a file or of shared memory.  */
#define PAGE_OF_FILE (UINT64_C (1) << 61)

/* Set MARK in THREAD, or in ours if that is 0.  */

static void
open_mark (struct mark *mark, pid_t thread)
{
  struct perf_event_attr attr = {
    .type = PERF_TYPE_BREAKPOINT,
    .size = sizeof attr,
    .bp_type = HW_BREAKPOINT_X,
    .bp_addr = mark->address,
    .bp_len = host.breakpoint_size,
    .sample_period = mark->hits,
    .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
    .disabled = true,
    .exclude_kernel = true,
    .exclude_hv = true,
  };

  /* The next program may have a system call here; see is_safe.  Linux before
     5.13 refuses this bit, and its headers do not name it.  */
  __u64 *flags = &attr.read_format + 1;
  if (host.steps_past_breakpoints)
    *flags |= EVENT_REMOVE_ON_EXEC;

  int fd = syscall (SYS_perf_event_open, &attr, thread, -1, -1,
		    PERF_FLAG_FD_CLOEXEC);

  mark->fd = MAX (fd, 0);
  if (mark->fd)
    ioctl (fd, PERF_EVENT_IOC_REFRESH, 1);
}

/* Return the nanoseconds for which the thread ran until the last hit of MARK,
   or NAN if that has not come.  */

static double
read_mark (const struct mark *mark)
{
  struct
  {
    uint64_t hits, time;
  } values;

  return (mark->fd && read (mark->fd, &values, sizeof values) == sizeof values
	      && values.hits == mark->hits
	    ? (double) values.time
	    : NAN);
}

/* Take MARK away, if it is set.  */

static void
close_mark (struct mark *mark)
{
  if (mark->fd)
    close (mark->fd);
  mark->fd = 0;
}

/* Return the nanoseconds that a mark of HITS adds to our own thread.  */

static double
time_hits (unsigned hits)
{
  int (*volatile trivial) (int) = abs;
  struct mark mark = { .address = (uintptr_t) trivial, .hits = hits };

  open_mark (&mark, 0);
  double before = read_clock (CLOCK_MONOTONIC);
  while (hits-- > 0)
    trivial (0);
  double seconds = read_clock (CLOCK_MONOTONIC) - before;
  close_mark (&mark);
  return seconds * 1e9;
}

/* Set the costs of WATCH.  In a virtual machine they change from one moment
   to the next.  */

static void
calibrate (struct stopwatch *watch)
{
  double once = fmin (time_hits (1), time_hits (1));
  double often = fmin (time_hits (TRIAL_HITS), time_hits (TRIAL_HITS));

  watch->hit_cost = (often - once) / (TRIAL_HITS - 1);
  watch->off_cost = once - watch->hit_cost;
}

/* Return how often BURST runs the instruction at ADDRESS, in the ranges that
   follow its branches from FIRST to before END.  */

static uint64_t
count_hits (const struct burst *burst, uint64_t address, size_t first,
	    size_t end)
{
  const struct burst_branch *branches = burst->branches;
  uint64_t hits = 0;

  for (size_t i = first; i < end; i++)
    hits += branches[i].to <= address && address <= branches[i + 1].from;
  return hits;
}

/* Return the mark for the target of BRANCH in BURST.  */

static struct mark
mark_at (const struct burst *burst, size_t branch)
{
  uint64_t address = burst->branches[branch].to;
  bool at_once = burst->start <= address && address <= burst->branches[0].from;

  return (struct mark){
    .address = address,
    .hits = at_once + count_hits (burst, address, 0, branch) + 1,
    .branch = branch,
  };
}

/* How often a burst runs each byte of code and each line of the cache, by the
   low 16 bits of their addresses.  */

struct executions
{
  uint16_t bytes[UINT16_MAX + 1];
  uint16_t lines[(UINT16_MAX + 1) / LINE_SIZE];
};

/* Fill in COUNTS, which is all zeros, from BURST.  */

static void
count_executions (const struct burst *burst, struct executions *counts)
{
  uint16_t count = 0;

  for (size_t i = 1; i < burst->length; i++)
    {
      uint16_t first = burst->branches[i - 1].to;
      uint16_t end = burst->branches[i].from + 1;

      counts->bytes[first]++;
      counts->bytes[end]--;
      count += end < first;
    }
  for (size_t i = 0; i <= UINT16_MAX; i++)
    {
      counts->bytes[i] = count += counts->bytes[i];
      counts->lines[i / LINE_SIZE] = MAX (counts->lines[i / LINE_SIZE], count);
    }
}

/* Return the mark in BURST that disturbs it least by its COUNTS, among the
   branches from FIRST towards END.  */

static struct mark
rarest_mark (const struct burst *burst, const struct executions *counts,
	     size_t first, size_t end)
{
  uint32_t least = UINT32_MAX;
  size_t best = first;

  for (size_t i = first; i != end; i += first < end ? 1 : -1)
    {
      uint16_t address = burst->branches[i].to;
      uint32_t slowdown = (HIT_ERROR * counts->bytes[address]
			   + LINE_DELAY * counts->lines[address / LINE_SIZE]);

      if (slowdown < least)
	least = slowdown, best = i;
    }

  struct mark mark = mark_at (burst, best);
  mark.slowdown = least;
  return mark;
}

/* Return true if MARK can be set in THREAD.  To step past a system call raises
   SIGTRAP.  A burst has none, but code that the program has written may have
   one by the time that the thread comes to it.  */

static bool
is_safe (const struct mark *mark, pid_t thread)
{
  char name[32];
  uint64_t page;

  if (!host.steps_past_breakpoints)
    return true;
  sprintf (name, "/proc/%d/pagemap", thread);
  int fd = open (name, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return false;

  off_t offset = mark->address / getpagesize () * sizeof page;
  bool known = pread (fd, &page, sizeof page, offset) == sizeof page;
  close (fd);
  return known && (page & PAGE_OF_FILE);
}

double
stopwatch_set (struct stopwatch *watch, pid_t thread,
	       const struct burst *burst)
{
  size_t eighth = burst->length / 8;

  if (burst->length < LEAST_TIMED_LENGTH)
    return 0;

  struct executions *counts = XCNEW (struct executions);
  count_executions (burst, counts);

  /* At first the thread has to fill the caches again.  */
  watch->start = rarest_mark (burst, counts, eighth, 3 * eighth);
  watch->finish = rarest_mark (burst, counts, burst->length - 2, 5 * eighth);
  free (counts);

  uint64_t hits = watch->start.hits + watch->finish.hits;
  if (hits > MAX_HITS || !is_safe (&watch->start, thread)
      || !is_safe (&watch->finish, thread))
    return 0;
  calibrate (watch);
  open_mark (&watch->start, thread);
  open_mark (&watch->finish, thread);
  return (hits * watch->hit_cost + 2 * watch->off_cost) / 1e9;
}

bool
stopwatch_is_running (const struct stopwatch *watch)
{
  return watch->finish.fd && isnan (read_mark (&watch->finish));
}

double
stopwatch_stop (struct stopwatch *watch, const struct burst *burst,
		double usual)
{
  size_t start = watch->start.branch, finish = watch->finish.branch;
  double time = read_mark (&watch->finish) - read_mark (&watch->start);

  close_mark (&watch->start);
  close_mark (&watch->finish);

  /* The finish can come first if the thread went another way than its copy, or
     if the breakpoint made an exclusive store fail again and again.  */
  if (!(time > 0))
    return usual;

  /* Two marks at one address are hit together.  */
  uint64_t hits = (count_hits (burst, watch->finish.address, start, finish)
		   + (watch->start.address != watch->finish.address));
  time -= watch->off_cost + hits * watch->hit_cost;

  /* Of the times that may be true, take the nearest to the usual one.  */
  double bytes = burst_bytes (burst, start, finish);
  double least = time - watch->start.slowdown - watch->finish.slowdown;
  time = MIN (MAX (bytes / usual, least), time);
  return bytes / MAX (time, bytes / MAX_SPEED);
}

#endif /* HAVE_BURSTS */
