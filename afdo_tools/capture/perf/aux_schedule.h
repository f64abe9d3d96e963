/* Which thread ran on each CPU, and when.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUX_SCHEDULE_H
#define AFDO_AUX_SCHEDULE_H

#include "capture/core/perf_event.h"
#include "capture/perf/spill_array.h"

/* Linux has no CPU with a number as high as this.  */
#define MAX_CPUS (1 << 16)

/* In place of a thread: any may have run, as switch records are missing.  */
#define ANY_THREAD (PERF_UNKNOWN - 1)

/* At TIME, thread TID took a CPU over from thread PREVIOUS.  Either may be
   PERF_UNKNOWN or ANY_THREAD.  */

struct task_switch
{
  uint64_t time;
  uint32_t tid;
  uint32_t previous;
};

struct cpu_schedule
{
  /* Of struct task_switch.  With -a, a CPU's data may stay in its buffer for
     the whole recording, and then all its switches wait.  */
  struct spill_array switches;

  /* The switches before this time are forgotten.  */
  uint64_t kept_since;

  /* The thread that was running when recording began, or PERF_UNKNOWN.  */
  uint32_t first_tid;
};

struct aux_schedule
{
  /* By number.  */
  AFDO_VEC (struct cpu_schedule) cpus;

  struct spill_pool pool;
  struct spill_cursor cursor;
};

/* A stretch of time in which one thread, or none that is known, had a CPU.  */

struct time_slice
{
  uint64_t first_time;
  uint64_t last_time;
  uint32_t tid;

  /* True if a TID of PERF_UNKNOWN means that the CPU ran none of the threads
     that were recorded, and not just that no switch tells.  */
  bool certain;
};

/* Make *SCHEDULE, which is all zeros and will not move, an empty one.  */
extern void aux_schedule_init (struct aux_schedule *schedule);

/* Add to SCHEDULE a RECORD of type SWITCH, SWITCH_CPU_WIDE, ITRACE_START or
   LOST, with TRAILER and of time WHEN.  */
extern void aux_schedule_add (struct aux_schedule *schedule,
			      const struct perf_record *record,
			      const struct perf_trailer *trailer,
			      uint64_t when);

/* Prepare SCHEDULE for aux_schedule_find.  */
extern void aux_schedule_sort (struct aux_schedule *schedule);

/* Return what SCHEDULE has for CPU, or null.  */
extern struct cpu_schedule *
aux_schedule_cpu (const struct aux_schedule *schedule, uint32_t cpu);

/* Return the slice of CPU, which may be null, that holds TIME.  Each thread
   needs its own CURSOR.  */
extern struct time_slice aux_schedule_find (const struct cpu_schedule *cpu,
					    struct spill_cursor *cursor,
					    uint64_t time);

/* Forget what SCHEDULE has for CPU that bears only on times before TIME.  */
extern void aux_schedule_forget (struct aux_schedule *schedule, uint32_t cpu,
				 uint64_t time);

extern void aux_schedule_free (struct aux_schedule *schedule);

#endif /* AFDO_AUX_SCHEDULE_H */
