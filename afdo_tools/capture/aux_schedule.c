/* Which thread ran on each CPU, and when.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A switch gives two records, one from each thread.  In both, the trailer
   names the thread that wrote it.  Only SWITCH_CPU_WIDE has a body, which
   names the other one.  perf reads that body from a plain SWITCH as well, and
   so gives each slice to the thread before; do not take it as a model.  */

#include "capture/aux_schedule.h"

#include "binary/sorted_search.h"

struct cpu_schedule *
aux_schedule_cpu (const struct aux_schedule *schedule, uint32_t cpu)
{
  return cpu < schedule->cpus.length ? &schedule->cpus.items[cpu] : NULL;
}

/* Add CHANGE to CPU, and return whether that took another entry.  */

static bool
add_switch (struct cpu_schedule *cpu, struct task_switch change)
{
  if (cpu->switches.length > 0)
    {
      struct task_switch *last = &AFDO_VEC_LAST (cpu->switches);

      /* The second record of a pair tells nothing new.  */
      if (last->time <= change.time && last->tid == change.tid
	  && last->previous == change.previous
	  && change.previous != PERF_UNKNOWN)
	return false;
      if (last->time == change.time)
	{
	  last->tid = change.tid;
	  return false;
	}
      cpu->unsorted |= last->time > change.time;
    }
  AFDO_VEC_PUSH (cpu->switches, change);
  return true;
}

bool
aux_schedule_add (struct aux_schedule *schedule,
		  const struct perf_record *record,
		  const struct perf_trailer *trailer, uint64_t when)
{
  if (trailer->cpu >= MAX_CPUS)
    return true;

  while (schedule->cpus.length <= trailer->cpu)
    AFDO_VEC_PUSH (schedule->cpus,
		   (struct cpu_schedule){ .first_tid = PERF_UNKNOWN });

  struct cpu_schedule *cpu = &schedule->cpus.items[trailer->cpu];
  struct afdo_cursor body = record->body;
  uint32_t named = PERF_UNKNOWN;
  if (record->type != RECORD_SWITCH && afdo_cursor_left (&body) >= 8)
    {
      afdo_cursor_u32 (&body);
      named = afdo_cursor_u32 (&body);
    }

  if (record->type == RECORD_ITRACE_START)
    {
      if (cpu->first_tid == PERF_UNKNOWN)
	cpu->first_tid = named;
    }
  else if (record->misc & MISC_SWITCH_OUT)
    schedule->n_switches
      += add_switch (cpu, (struct task_switch){ when, named, trailer->tid });
  else
    schedule->n_switches
      += add_switch (cpu, (struct task_switch){ when, trailer->tid, named });
  return schedule->n_switches <= MAX_SWITCHES;
}

/* Order by time, and at one time put a switch to no known thread first.  */

static int
compare_switches (const void *left, const void *right)
{
  const struct task_switch *a = left, *b = right;

  return (a->time != b->time ? AFDO_COMPARE (a->time, b->time)
	  : a->tid != b->tid ? AFDO_COMPARE (b->tid, a->tid)
			     : AFDO_COMPARE (a->previous, b->previous));
}

void
aux_schedule_sort (struct aux_schedule *schedule)
{
  AFDO_VEC_FOR_EACH (cpu, schedule->cpus)
    if (cpu->unsorted)
      {
	AFDO_VEC_SORT (cpu->switches, compare_switches);
	cpu->unsorted = false;
      }
}

struct time_slice
aux_schedule_find (const struct cpu_schedule *cpu, uint64_t time)
{
  struct time_slice slice = { 0, UINT64_MAX, PERF_UNKNOWN, false };
  if (!cpu)
    return slice;

  size_t next = COUNT_UP_TO (cpu->switches, time, time);
  if (next > 0)
    {
      slice.first_time = cpu->switches.items[next - 1].time;
      slice.tid = cpu->switches.items[next - 1].tid;
      slice.certain = true;
    }

  /* The first slice has no switch in, and others may have lost theirs.  */
  if (next < cpu->switches.length)
    {
      slice.last_time = cpu->switches.items[next].time - 1;
      if (slice.tid == PERF_UNKNOWN)
	slice.tid = cpu->switches.items[next].previous;
      if (slice.tid == PERF_UNKNOWN && next == 0)
	slice.tid = cpu->first_tid;
    }
  return slice;
}

void
aux_schedule_forget (struct aux_schedule *schedule, uint32_t number,
		     uint64_t time)
{
  struct cpu_schedule *cpu = aux_schedule_cpu (schedule, number);
  size_t n_old = cpu ? COUNT_UP_TO (cpu->switches, time, time) : 0;

  if (n_old > 1)
    {
      AFDO_VEC_DROP_FIRST (cpu->switches, n_old - 1);
      schedule->n_switches -= n_old - 1;
    }
}

void
aux_schedule_free (struct aux_schedule *schedule)
{
  AFDO_VEC_FOR_EACH (cpu, schedule->cpus)
    AFDO_VEC_FREE (cpu->switches);
  AFDO_VEC_FREE (schedule->cpus);
}
