/* Timing a thread as it runs what its copy has run.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_STOPWATCH_H
#define AFDO_STOPWATCH_H

#include "record/bursts/translation.h"

/* A hardware breakpoint that turns itself off at its last hit.  */

struct mark
{
  /* Its perf event, or 0.  */
  int fd;

  uint64_t address, hits;

  /* The branch of the burst that leads to the last hit.  */
  size_t branch;

  /* The most nanoseconds that it adds to the burst, beyond its known costs. */
  double slowdown;
};

/* All zeros is one that is not set.  */

struct stopwatch
{
  struct mark start, finish;

  /* The nanoseconds that the kernel takes for a hit, and for turning a mark
     off.  */
  double hit_cost, off_cost;
};

/* Set WATCH for THREAD, which is held and is about to run BURST.  Return
   the seconds that this will cost the thread.  */
extern double stopwatch_set (struct stopwatch *watch, pid_t thread,
			     const struct burst *burst);

/* Return true if WATCH is set, and its thread has yet to come to the end.  */
extern bool stopwatch_is_running (const struct stopwatch *watch);

/* Unset WATCH.  Return the speed of its thread in BURST, in bytes of code a
   nanosecond.  That is the USUAL one, unless the timing rules it out.  */
extern double stopwatch_stop (struct stopwatch *watch,
			      const struct burst *burst, double usual);

#endif /* AFDO_STOPWATCH_H */
