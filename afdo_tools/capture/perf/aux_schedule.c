/* Which thread ran on each CPU, and when.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A switch gives two records, one from each thread.  In both, the trailer
   names the thread that wrote it.  Only SWITCH_CPU_WIDE has a body, which
   names the other one.  perf reads that body from a plain SWITCH as well, and
   so gives each slice to the thread before; do not take it as a model.  */

#include "capture/perf/aux_schedule.h"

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
aux_schedule_init (struct aux_schedule *schedule)
{
  schedule->pool.item_size = sizeof (struct task_switch);
  schedule->pool.compare = compare_switches;
}

struct cpu_schedule *
aux_schedule_cpu (const struct aux_schedule *schedule, uint32_t cpu)
{
  return cpu < schedule->cpus.length ? &schedule->cpus.items[cpu] : NULL;
}

/* Add CHANGE to CPU.  */

static void
add_switch (struct cpu_schedule *cpu, struct task_switch change)
{
  struct task_switch *last = spill_array_last (&cpu->switches);

  /* The second record of a pair tells nothing new.  */
  if (last && last->time <= change.time && last->tid == change.tid
      && last->previous == change.previous && change.previous != PERF_UNKNOWN)
    return;
  if (last && last->time == change.time)
    last->tid = change.tid;
  else
    spill_array_push (&cpu->switches, &change);
}

/* Note that CPU has lost records since its last switch.  The time of a LOST
   record is no guide, being later than that of the record after it.  */

static void
add_loss (struct cpu_schedule *cpu)
{
  struct task_switch *last = spill_array_last (&cpu->switches);

  if (last)
    last->tid = ANY_THREAD;
  else
    add_switch (cpu, (struct task_switch){ 0, ANY_THREAD, PERF_UNKNOWN });
}

void
aux_schedule_add (struct aux_schedule *schedule,
		  const struct perf_record *record,
		  const struct perf_trailer *trailer, uint64_t when)
{
  if (trailer->cpu >= MAX_CPUS)
    return;

  while (schedule->cpus.length <= trailer->cpu)
    AFDO_VEC_PUSH (schedule->cpus,
		   (struct cpu_schedule){ .switches.pool = &schedule->pool,
					  .first_tid = PERF_UNKNOWN });

  struct cpu_schedule *cpu = &schedule->cpus.items[trailer->cpu];
  struct afdo_cursor body = record->body;
  uint32_t named = PERF_UNKNOWN;
  if (record->type != RECORD_SWITCH && afdo_cursor_left (&body) >= 8)
    {
      afdo_cursor_u32 (&body);
      named = afdo_cursor_u32 (&body);
    }

  if (record->type == RECORD_LOST)
    add_loss (cpu);
  else if (record->type == RECORD_ITRACE_START)
    {
      if (cpu->first_tid == PERF_UNKNOWN)
	cpu->first_tid = named;
    }
  else if (record->misc & MISC_SWITCH_OUT)
    add_switch (cpu, (struct task_switch){ when, named, trailer->tid });
  else
    add_switch (cpu, (struct task_switch){ when, trailer->tid, named });
}

void
aux_schedule_sort (struct aux_schedule *schedule)
{
  AFDO_VEC_FOR_EACH (cpu, schedule->cpus)
    spill_array_sort (&cpu->switches);
}

struct time_slice
aux_schedule_find (const struct cpu_schedule *cpu, struct spill_cursor *cursor,
		   uint64_t time)
{
  struct time_slice slice = { 0, UINT64_MAX, PERF_UNKNOWN, false };
  if (!cpu)
    return slice;
  if (time < cpu->kept_since)
    return (struct time_slice){ 0, cpu->kept_since - 1, ANY_THREAD, false };

  const struct task_switch *change;
  size_t next = spill_array_count_up_to (&cpu->switches, cursor, time);
  if (next > 0)
    {
      change = spill_array_at (&cpu->switches, cursor, next - 1);
      slice.first_time = change->time;
      slice.tid = change->tid;
      slice.certain = true;
    }

  /* The first slice has no switch in, and others may have lost theirs.  */
  if (next < cpu->switches.length)
    {
      change = spill_array_at (&cpu->switches, cursor, next);
      slice.last_time = MAX (change->time - 1, time);
      if (slice.tid == PERF_UNKNOWN)
	slice.tid = change->previous;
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
  size_t n_old
    = cpu ? spill_array_count_up_to (&cpu->switches, &schedule->cursor, time)
	  : 0;

  if (n_old > 1)
    {
      const struct task_switch *first
	= spill_array_at (&cpu->switches, &schedule->cursor, n_old - 1);
      cpu->kept_since = first->time;
      spill_array_drop_first (&cpu->switches, n_old - 1);
    }
}

void
aux_schedule_free (struct aux_schedule *schedule)
{
  AFDO_VEC_FOR_EACH (cpu, schedule->cpus)
    spill_array_free (&cpu->switches);
  AFDO_VEC_FREE (schedule->cpus);
  byte_store_free (&schedule->pool.store);
}
