/* The kernel's clock, and what it tells of the command.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TICKS_H
#define AFDO_TICKS_H

#include "record/core/perf_writer.h"

#include <sys/types.h>

/* A sample of the clock, as the kernel writes it.  */

struct tick
{
  uint64_t id;
  uint64_t pc;
  pid_t process, thread;
  uint64_t time;
};

/* The records of one CPU.  */

struct ring
{
  int fd, cpu;
  struct perf_event_mmap_page *page;

  /* Its latest tick, and how many records have come since.  */
  struct tick tick;
  unsigned n_later;

  /* If the first of those says that the thread was preempted, how long after
     the tick.  */
  uint64_t delay;
};

struct ticks
{
  struct perf_event_attr attr;
  AFDO_VEC (struct ring) rings;

  /* The ticks so far, and the ring of the latest.  */
  uint64_t count;
  struct ring *latest;

  /* The ring whose thread is about to be held, or NULL.  */
  struct ring *watched;

  /* How many delays such rings have had, and the shortest.  */
  uint64_t n_delays, least_delay;

  /* Where the records go, for the event with the id TICK_EVENT_ID.  */
  afdo_buffer records;
};

#define TICK_EVENT_ID 1

/* Make TICKS, which is all zeros, follow the children that we start from now
   on, with PERIOD in nanoseconds.  On failure set errno.  */
extern bool ticks_open (struct ticks *ticks, uint64_t period);
extern void ticks_close (struct ticks *ticks);

/* Ask the scheduler to let us preempt other threads as soon as we wake.  */
extern void ticks_shorten_slice (void);

/* Take the records that the kernel has for TICKS.  */
extern void ticks_drain (struct ticks *ticks);

/* Sleep for a while, but hardly past the time when TICKS could have COUNT.  */
extern void ticks_sleep (const struct ticks *ticks, uint64_t count);

/* Move to the CPU of the latest tick, together with the process COMPANION, and
   wait for the next there.  If its thread is preempted, set *TICK and return
   true.  */
extern bool ticks_await (struct ticks *ticks, pid_t companion,
			 struct tick *tick);

/* Return true if that was at once, and the thread of TICK has not run since.
 */
extern bool ticks_thread_is_still (struct ticks *ticks,
				   const struct tick *tick);

#endif /* AFDO_TICKS_H */
