/* Which thread a piece of AUX data belongs to.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* SPE and ETM may name a thread by a context ID.  But that is the host's ID,
   while other records use those of the recorder's PID namespace, where it may
   be some other thread's.  So switch records come first.

   Data without a timestamp has only the times of its span.  Even when one
   command is recorded, a span can hold several threads, since the kernel
   leaves the event running when it switches between two that inherited it.
   The owner is then the one that has code at the address.  If they have
   different code there, the data is left out.  */

#include "capture/perf/aux_owner.h"

/* The most changes of mappings within a span that are gone back over.  */
#define MAX_STEPS_BACK 256

void
aux_history_init (struct aux_history *history, struct capture_session *session)
{
  history->session = session;
  aux_schedule_init (&history->schedule);
}

void
aux_history_add (struct aux_history *history, struct aux_streams *streams,
		 const struct perf_record *record,
		 const struct perf_trailer *trailer, uint64_t when)
{
  if (record->type == RECORD_TIME_CONV)
    history->clock = aux_clock_parse (record->body);
  else if (record->type == RECORD_AUX)
    aux_streams_add_span (streams, record->body, trailer, when,
			  history->session->counters);
  else if (record->type != RECORD_AUX_OUTPUT_HW_ID)
    aux_schedule_add (&history->schedule, record, trailer, when);
}

void
aux_history_survey (struct aux_history *history,
		    const struct perf_events *events)
{
  uint64_t flags = 0;

  AFDO_VEC_FOR_EACH (event, events->list)
    flags |= (*event)->flags;

  /* TIME_CONV leads to perf's own clock, whichever the records go by.  */
  history->has_clock = (events->timed && history->clock.multiplier != 0
			&& !(flags & EVENT_USE_CLOCKID));
  history->has_switches = flags & EVENT_CONTEXT_SWITCH;
  if (history->n_processes <= MAX_CANDIDATES)
    history->n_processes
      = address_spaces_processes (history->session->spaces, history->processes,
				  ARRAY_SIZE (history->processes));
  aux_schedule_sort (&history->schedule);
}

void
aux_owners_start (struct aux_owners *owners, const struct aux_history *history,
		  struct spill_cursor *cursor, const struct aux_stream *stream,
		  uint32_t cpu, uint64_t since, uint64_t when,
		  uint32_t last_tid)
{
  owners->history = history;
  owners->cursor = cursor;
  owners->stream = stream;
  owners->cpu = aux_schedule_cpu (&history->schedule, cpu);
  owners->since = since;
  owners->when = when;
  owners->last_tid = last_tid;
  owners->listed = false;
  owners->n_added = 0;
}

static bool
has_thread (const struct aux_owners *owners, uint32_t tid)
{
  AFDO_VEC_FOR_EACH (thread, owners->threads)
    if (*thread == tid)
      return true;
  return false;
}

/* Add TID to the threads of OWNERS.  Return false if they cannot be listed. */

static bool
add_thread (struct aux_owners *owners, uint32_t tid)
{
  if (tid != PERF_UNKNOWN && !has_thread (owners, tid))
    AFDO_VEC_PUSH (owners->threads, tid);
  return tid != ANY_THREAD && owners->threads.length <= MAX_CANDIDATES;
}

/* List the threads that ran in the span of OWNERS.  Return true if the
   switches tell of them all.  */

static bool
list_threads (struct aux_owners *owners)
{
  const struct cpu_schedule *cpu = owners->cpu;

  owners->threads.length = 0;
  if (!add_thread (owners, owners->last_tid))
    return false;
  if (!cpu || cpu->switches.length == 0)
    return (owners->history->has_switches
	    && add_thread (owners, cpu ? cpu->first_tid : PERF_UNKNOWN)
	    && owners->threads.length > 0);

  for (uint64_t time = owners->since;;)
    {
      struct time_slice slice = aux_schedule_find (cpu, owners->cursor, time);
      if (!add_thread (owners, slice.tid))
	return false;
      if (slice.last_time >= owners->when)
	return true;
      time = slice.last_time + 1;
    }
}

/* Return the task with CONTEXT in the span of OWNERS, where no switch record
   gives the very thread.  */

static uint32_t
task_in_span (struct aux_owners *owners, uint32_t context)
{
  const struct aux_history *history = owners->history;
  uint32_t followed = owners->stream->tid;

  if (!owners->listed)
    owners->all = list_threads (owners);
  owners->listed = true;

  if (context != 0 && !owners->foreign_ids && has_thread (owners, context))
    return context;
  if (owners->all)
    return (owners->threads.length == 1 ? owners->threads.items[0]
					: TASK_AMBIGUOUS);
  if (history->n_processes == 1)
    return history->processes[0];

  /* When one command is recorded, most spans have only their last thread, so
     another ID is as likely to be the host's.  simpleperf follows thread 0. */
  if (context == 0 || owners->foreign_ids
      || (followed != PERF_UNKNOWN && followed != 0
	  && owners->last_tid != PERF_UNKNOWN))
    return TASK_AMBIGUOUS;
  return (address_spaces_has_task (history->session->spaces, context)
	    ? context
	    : TASK_UNKNOWN);
}

struct time_slice
aux_owner_find (struct aux_owners *owners, uint32_t context, uint64_t time,
		bool exact)
{
  const struct aux_stream *stream = owners->stream;

  /* The kernel lets no other thread inherit an event with such a buffer.  */
  if (stream->cpu == PERF_UNKNOWN && stream->tid != PERF_UNKNOWN)
    return (struct time_slice){ 0, UINT64_MAX, stream->tid, true };

  struct time_slice slice
    = aux_schedule_find (exact ? owners->cpu : NULL, owners->cursor, time);
  if (slice.tid == PERF_UNKNOWN && slice.certain)
    slice.tid = TASK_UNKNOWN;
  else if (slice.tid == PERF_UNKNOWN || slice.tid == ANY_THREAD)
    slice.tid = task_in_span (owners, context);
  else if (context != 0)
    owners->foreign_ids = context != slice.tid;
  return slice;
}

uint64_t
aux_owner_arrival (struct aux_owners *owners, uint32_t task)
{
  if (!owners->listed || !owners->all)
    return owners->since;
  for (uint64_t time = owners->since;;)
    {
      struct time_slice slice
	= aux_schedule_find (owners->cpu, owners->cursor, time);
      if (slice.tid == task)
	return time;
      if (slice.last_time >= owners->when)
	return owners->since;
      time = slice.last_time + 1;
    }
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

/* Return true if A and B have the same code at ADDRESS, though one may have a
   copy of it, as on huge pages.  */

static bool
is_same_code (const struct mapping *a, const struct mapping *b,
	      uint64_t address)
{
  return ((mapping_place (a, address) | PLACE_COPY)
	  == (mapping_place (b, address) | PLACE_COPY));
}

/* Bring into OWNER what TASK of SESSION had at ADDRESS from FIRST to LAST.  */

static void
add_candidate (struct address_owner *owner,
	       const struct capture_session *session, uint32_t task,
	       uint64_t address, uint64_t first, uint64_t last)
{
  for (int step = 0; step < MAX_STEPS_BACK; step++)
    {
      struct mapping found;

      address_spaces_find (session->spaces, task, last, UINT64_MAX, address,
			   &found);
      uint64_t since = found.first_time;
      uint64_t first_time = MAX (since, owner->mapping.first_time);
      uint64_t last_time = MIN (found.last_time, owner->mapping.last_time);
      if (owner->task == TASK_UNKNOWN
	  || (owner->mapping.file == NO_FILE && found.file != NO_FILE))
	{
	  narrow_mapping (&found, &owner->mapping, address);
	  owner->mapping = found;
	  owner->task = task;
	  owner->until = last;
	}
      else
	{
	  narrow_mapping (&owner->mapping, &found, address);
	  owner->ambiguous
	    |= (found.file != NO_FILE
		&& (!is_same_code (&found, &owner->mapping, address)
		    || (is_wanted (session, task, last)
			!= is_wanted (session, owner->task, owner->until))));
	}
      owner->mapping.first_time = first_time;
      owner->mapping.last_time = last_time;
      if (since <= first)
	break;
      last = since - 1;
    }
}

const struct address_owner *
aux_owner_of_address (struct aux_owners *owners, uint32_t task,
		      uint64_t address, uint64_t first, uint64_t last)
{
  const struct aux_history *history = owners->history;
  struct address_owner *owner = owners->recent;

  /* What is ambiguous over a stretch of time may not be from a later start. */
  for (unsigned i = 0; i < MIN (owners->n_added, N_ADDRESS_OWNERS); i++)
    if (owner[i].asked == task && mapping_holds (&owner[i].mapping, address)
	&& owner[i].mapping.first_time <= first
	&& last <= owner[i].mapping.last_time
	&& (!owner[i].ambiguous || first == last
	    || first == owner[i].mapping.first_time))
      return &owner[i];

  const uint32_t *tasks = &task;
  size_t n = 1;
  if (task == TASK_AMBIGUOUS)
    {
      tasks = owners->all ? owners->threads.items : history->processes;
      n = owners->all ? owners->threads.length : history->n_processes;
    }

  owner += owners->n_added++ % N_ADDRESS_OWNERS;
  *owner = (struct address_owner){
    .asked = task,
    .task = TASK_UNKNOWN,
    .ambiguous = n > MAX_CANDIDATES && address < KERNEL_HALF,
    .until = last,
  };

  /* The kernel's code is the same for all, and known without a task.  */
  address_spaces_find (history->session->spaces, TASK_UNKNOWN, last,
		       UINT64_MAX, address, &owner->mapping);
  for (size_t i = 0; i < n && n <= MAX_CANDIDATES && !owner->ambiguous; i++)
    add_candidate (owner, history->session, tasks[i], address, first, last);
  if (owner->ambiguous)
    {
      owner->task = TASK_UNKNOWN;
      owner->mapping.file = NO_FILE;
    }

  /* An answer for a stretch of time holds for just that.  */
  if (first != last)
    {
      owner->mapping.first_time = first;
      owner->mapping.last_time = last;
    }
  return owner;
}
