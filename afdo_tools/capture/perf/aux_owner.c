/* Which thread a piece of AUX data belongs to.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* SPE and ETM may name a thread by a context ID.  But that is the host's ID,
   while other records use those of the recorder's PID namespace, where it may
   be some other thread's.  So switch records come first.

   A switch gives two records, one from each thread.  In both, the trailer
   names the thread that wrote it.  Only SWITCH_CPU_WIDE has a body, which
   names the other one.  perf reads that body from a plain SWITCH as well, and
   so gives each slice to the thread before; do not take it as a model.

   Data without a timestamp has only the times of its span.  Even when one
   command is recorded, a span can hold several threads, since the kernel
   leaves the event running when it switches between two that inherited it.
   The owner is then the one that has code at the address.  If they have
   different code there, the data is left out.  */

#include "capture/perf/aux_owner.h"

/* Linux has no CPU with a number as high as this.  */
#define MAX_CPUS (1 << 16)

/* In place of a thread: any may have run, as switch records are missing.  */
#define ANY_THREAD (PERF_UNKNOWN - 1)

/* At TIME, thread TID took a CPU over from thread PREVIOUS.  Either may be
   PERF_UNKNOWN or ANY_THREAD.  */

struct task_switch
{
  uint64_t time;
  uint32_t tid, previous;
};

/* Add CHANGE to SWITCHES.  */

static void
add_switch (struct spill_array *switches, struct task_switch change)
{
  struct task_switch *last = spill_array_last (switches);

  /* The second record of a pair tells nothing new.  */
  if (last && last->time <= change.time && last->tid == change.tid
      && last->previous == change.previous && change.previous != PERF_UNKNOWN)
    return;
  if (last && last->time == change.time)
    last->tid = change.tid;
  else
    spill_array_push (switches, &change);
}

void
aux_schedule_add (struct aux_schedule *schedule,
		  const struct perf_record *record,
		  const struct perf_trailer *trailer, uint64_t when)
{
  struct cpu_schedule empty
    = { { schedule->store, .item_size = sizeof (struct task_switch) },
	PERF_UNKNOWN };

  if (trailer->cpu >= MAX_CPUS)
    return;
  while (schedule->cpus.length <= trailer->cpu)
    AFDO_VEC_PUSH (schedule->cpus, empty);

  struct cpu_schedule *cpu = &schedule->cpus.items[trailer->cpu];
  struct afdo_cursor body = record->body;
  afdo_cursor_u32 (&body);
  uint32_t named = record->type == PERF_RECORD_SWITCH
		     ? PERF_UNKNOWN
		     : afdo_cursor_u32 (&body);

  if (record->type == PERF_RECORD_LOST)
    {
      /* The loss came at any time since the last switch.  This record's own
	 time is no guide, being later than that of the record after it.  */
      const struct task_switch *last = spill_array_last (&cpu->switches);
      add_switch (&cpu->switches,
		  (struct task_switch){ last ? last->time : 0, ANY_THREAD,
					PERF_UNKNOWN });
    }
  else if (record->type == PERF_RECORD_ITRACE_START)
    cpu->first_tid = cpu->first_tid == PERF_UNKNOWN ? named : cpu->first_tid;
  else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
    add_switch (&cpu->switches,
		(struct task_switch){ when, named, trailer->tid });
  else
    add_switch (&cpu->switches,
		(struct task_switch){ when, trailer->tid, named });
}

/* Order by time, and at one time put a switch to no known thread first.  */

static int
compare_switches (const void *left, const void *right)
{
  const struct task_switch *a = left, *b = right;

  return (AFDO_COMPARE (a->time, b->time) ?: AFDO_COMPARE (b->tid, a->tid)
			     ?: AFDO_COMPARE (a->previous, b->previous));
}

void
aux_schedule_prepare (struct aux_schedule *schedule,
		      struct spill_cursor *cursor)
{
  if (schedule->n_processes <= MAX_CANDIDATES)
    schedule->n_processes = address_spaces_processes (
      schedule->session->spaces, schedule->processes,
      ARRAY_SIZE (schedule->processes));
  AFDO_VEC_FOR_EACH (cpu, schedule->cpus)
    spill_array_sort (&cpu->switches, cursor, compare_switches);
}

void
aux_schedule_trim (struct aux_schedule *schedule, uint32_t cpu, uint64_t time)
{
  if (cpu < schedule->cpus.length)
    spill_array_trim (&schedule->cpus.items[cpu].switches, time);
}

void
aux_schedule_free (struct aux_schedule *schedule)
{
  AFDO_VEC_FOR_EACH (cpu, schedule->cpus)
    spill_array_free (&cpu->switches);
  AFDO_VEC_FREE (schedule->cpus);
}

void
aux_owners_start (struct aux_owners *owners,
		  const struct aux_schedule *schedule,
		  struct spill_cursor *cursor, const struct aux_stream *stream,
		  const struct aux_span *span, uint32_t cpu)
{
  static const struct cpu_schedule no_cpu = { .first_tid = PERF_UNKNOWN };

  owners->schedule = schedule;
  owners->cursor = cursor;
  owners->cpu
    = cpu < schedule->cpus.length ? &schedule->cpus.items[cpu] : &no_cpu;
  owners->stream = stream;
  owners->span = *span;
  owners->listed = owners->all = false;
  owners->n_added = 0;
}

/* Return the slice of the CPU of OWNERS that holds TIME.  Its TID is
   PERF_UNKNOWN if no switch names a thread for it.  */

static struct time_slice
find_slice (const struct aux_owners *owners, uint64_t time)
{
  const struct spill_array *switches = &owners->cpu->switches;
  size_t next = spill_array_count_up_to (switches, owners->cursor, time);
  struct time_slice slice
    = { 0, UINT64_MAX, switches->trimmed ? ANY_THREAD : PERF_UNKNOWN };
  const struct task_switch *change;

  if (next > 0)
    {
      change = spill_array_at (switches, owners->cursor, next - 1);
      slice.first_time = change->time;
      slice.tid = change->tid;
    }

  /* The first slice has no switch in, and others may have lost theirs.  */
  if (next < switches->length)
    {
      change = spill_array_at (switches, owners->cursor, next);
      slice.last_time = MAX (change->time - 1, time);
      if (slice.tid == PERF_UNKNOWN)
	slice.tid = change->previous;
      if (slice.tid == PERF_UNKNOWN && next == 0)
	slice.tid = owners->cpu->first_tid;
    }
  return slice;
}

static bool
has_thread (const struct aux_owners *owners, uint32_t tid)
{
  for (size_t i = 0; i < owners->n_threads; i++)
    if (owners->threads[i] == tid)
      return true;
  return false;
}

/* Add TID to the threads of OWNERS.  Return false if they cannot be listed. */

static bool
add_thread (struct aux_owners *owners, uint32_t tid)
{
  if (tid != PERF_UNKNOWN && !has_thread (owners, tid))
    owners->threads[owners->n_threads++] = tid;
  return tid != ANY_THREAD && owners->n_threads <= MAX_CANDIDATES;
}

/* List the threads that ran in the span of OWNERS.  Return true if the
   switches tell of them all.  */

static bool
list_threads (struct aux_owners *owners)
{
  owners->n_threads = 0;
  if (!add_thread (owners, owners->span.tid))
    return false;
  if (owners->cpu->switches.length == 0)
    return (owners->schedule->has_switches
	    && add_thread (owners, owners->cpu->first_tid)
	    && owners->n_threads > 0);

  for (uint64_t time = owners->span.since;;)
    {
      struct time_slice slice = find_slice (owners, time);
      if (!add_thread (owners, slice.tid))
	return false;
      if (slice.last_time >= owners->span.when)
	return true;
      time = slice.last_time + 1;
    }
}

/* Return the task with CONTEXT in the span of OWNERS, where no switch record
   gives the very thread.  */

static uint32_t
task_in_span (struct aux_owners *owners, uint32_t context)
{
  const struct aux_schedule *schedule = owners->schedule;

  if (!owners->listed)
    owners->all = list_threads (owners);
  owners->listed = true;

  if (context != 0 && !owners->foreign_ids && has_thread (owners, context))
    return context;
  if (owners->all)
    return owners->n_threads == 1 ? owners->threads[0] : TASK_AMBIGUOUS;
  if (schedule->n_processes == 1)
    return schedule->processes[0];

  /* When one command is recorded, most spans have only their last thread, so
     another ID is as likely to be the host's.  */
  if (context == 0 || owners->foreign_ids
      || aux_owners_follow_command (owners))
    return TASK_AMBIGUOUS;
  return address_spaces_has_task (schedule->session->spaces, context)
	   ? context
	   : TASK_UNKNOWN;
}

struct time_slice
aux_owner_find (struct aux_owners *owners, uint32_t context, uint64_t time,
		bool exact)
{
  const struct aux_stream *stream = owners->stream;
  struct time_slice slice = { 0, UINT64_MAX, ANY_THREAD };

  /* The kernel lets no other thread inherit an event with such a buffer.  */
  if (stream->cpu == PERF_UNKNOWN && stream->tid != PERF_UNKNOWN)
    return (struct time_slice){ 0, UINT64_MAX, stream->tid };

  if (exact)
    slice = find_slice (owners, time);

  /* Before the first switch, nothing says that no recorded thread ran.  */
  if (slice.tid == PERF_UNKNOWN && slice.first_time != 0)
    slice.tid = TASK_UNKNOWN;
  else if (slice.tid == PERF_UNKNOWN || slice.tid == ANY_THREAD)
    slice.tid = task_in_span (owners, context);
  else if (context != 0)
    owners->foreign_ids = context != slice.tid;
  return slice;
}

uint64_t
aux_owner_arrival (const struct aux_owners *owners, uint32_t task)
{
  for (uint64_t time = owners->span.since; owners->all;)
    {
      struct time_slice slice = find_slice (owners, time);
      if (slice.tid == task)
	return time;
      if (slice.last_time >= owners->span.when)
	break;
      time = slice.last_time + 1;
    }
  return owners->span.since;
}

void
narrow_mapping (struct mapping *mapping, const struct mapping *other,
		uint64_t address)
{
  uint64_t before = MIN (address - mapping->start, address - other->start);
  uint64_t after = MIN (mapping->size - (address - mapping->start),
			other->size - (address - other->start));

  mapping->place = mapping_place (mapping, address - before);
  mapping->start = address - before;
  mapping->size = before + after;
}

/* Return true if SESSION counts what TASK does at TIME.  */

static bool
is_wanted (const struct capture_session *session, uint32_t task, uint64_t time)
{
  return capture_wants_pid (
    session->options, address_spaces_epoch (session->spaces, task, time).pid);
}

/* Bring into OWNER what TASK of SESSION had at ADDRESS from FIRST to LAST.  */

static void
add_candidate (struct address_owner *owner,
	       const struct capture_session *session, uint32_t task,
	       uint64_t address, uint64_t first, uint64_t last)
{
  struct mapping *known = &owner->mapping;

  for (int step = 0; step < MAX_STEPS_BACK; step++)
    {
      struct mapping found, before = *known;

      address_spaces_find (session->spaces, task, last, UINT64_MAX, address,
			   &found);
      if (owner->task == TASK_UNKNOWN
	  || (known->file == NO_FILE && found.file != NO_FILE))
	{
	  *known = found;
	  owner->task = task;
	  owner->until = last;
	}
      /* A copy of the code, as on huge pages, is the same code.  */
      else if (found.file != NO_FILE)
	owner->ambiguous
	  |= ((mapping_place (&found, address) | PLACE_COPY)
		!= (mapping_place (known, address) | PLACE_COPY)
	      || is_wanted (session, task, last)
		   != is_wanted (session, owner->task, owner->until));

      narrow_mapping (known, &found, address);
      narrow_mapping (known, &before, address);
      known->first_time = MAX (found.first_time, before.first_time);
      known->last_time = MIN (found.last_time, before.last_time);
      if (found.first_time <= first)
	break;
      last = found.first_time - 1;
    }
}

const struct address_owner *
aux_owner_of_address (struct aux_owners *owners, uint32_t task,
		      uint64_t address, uint64_t first, uint64_t last)
{
  const struct aux_schedule *schedule = owners->schedule;
  struct address_spaces *spaces = schedule->session->spaces;
  struct address_owner *owner = owners->recent;

  for (unsigned i = 0; i < MIN (owners->n_added, N_RECENT_OWNERS); i++)
    if (mapping_holds (&owner[i].mapping, address) && owner[i].asked == task
	&& owner[i].duration == last - first
	&& owner[i].mapping.first_time <= first
	&& last <= owner[i].mapping.last_time)
      return &owner[i];

  const uint32_t *tasks = &task;
  size_t n = 1;
  if (task == TASK_AMBIGUOUS)
    {
      tasks = owners->all ? owners->threads : schedule->processes;
      n = owners->all ? owners->n_threads : schedule->n_processes;
    }

  owner += owners->n_added++ % N_RECENT_OWNERS;
  *owner = (struct address_owner){
    .asked = task,
    .duration = last - first,
    .task = TASK_UNKNOWN,
    .ambiguous = n > MAX_CANDIDATES && address < KERNEL_HALF,
    .until = last,
  };

  /* The kernel's code is the same for all, and known without a task.  */
  struct mapping *mapping = &owner->mapping;
  address_spaces_find (spaces, TASK_UNKNOWN, last, UINT64_MAX, address,
		       mapping);
  for (size_t i = 0; i < n && n <= MAX_CANDIDATES && !owner->ambiguous; i++)
    add_candidate (owner, schedule->session, tasks[i], address, first, last);
  owner->epoch = address_spaces_epoch (spaces, owner->task, owner->until);
  if (owner->ambiguous)
    {
      owner->task = TASK_UNKNOWN;
      mapping->file = NO_FILE;
    }

  /* An answer for a stretch of time holds for just that.  */
  mapping->first_time = first != last
			  ? first
			  : MAX (mapping->first_time, owner->epoch.first_time);
  mapping->last_time
    = first != last ? last : MIN (mapping->last_time, owner->epoch.last_time);
  return owner;
}
