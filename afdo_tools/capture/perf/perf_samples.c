/* Counting the sample records of a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/branch_stack.h"
#include "capture/perf/perf_reader.h"

static enum stack_use
stack_use (const struct perf_event *event)
{
  uint64_t filter = event->branch_sample_type;

  if (!(event->sample_type & SAMPLE_BRANCH_STACK))
    return STACKS_NONE;
  if (filter & BRANCH_CALL_STACK)
    return STACKS_OF_CALLS;
  if (filter & BRANCH_ANY)
    return STACKS_COMPLETE;

  /* The kernel insists on some kind of branch, but perf inject names none.  */
  return filter & BRANCH_SOME ? STACKS_FILTERED : STACKS_INJECTED;
}

/* Return true if the stacks of EVENT should hold user branches only.  */

static bool
is_user_only (const struct perf_event *event)
{
  uint64_t levels = event->branch_sample_type & (BRANCH_USER | BRANCH_KERNEL);

  return levels ? levels == BRANCH_USER : event->flags & EVENT_EXCLUDE_KERNEL;
}

void
perf_reader_add_events (struct perf_reader *reader)
{
  struct capture_session *session = reader->session;
  const struct perf_events *events = &reader->file.events;

  while (reader->events.length < events->list.length)
    {
      const struct perf_event *event
	= events->list.items[reader->events.length];
      struct event_state state
	= { .stacks = stack_use (event),
	    .user_only = is_user_only (event),
	    .by_cycles = perf_event_counts_cycles (event),
	    .plain_source
	    = capture_session_add_source (session, EVIDENCE_SAMPLES) };

      if (has_whole_stacks (&state))
	state.stack_source
	  = capture_session_add_source (session, EVIDENCE_STACKS);
      if (state.stacks == STACKS_INJECTED)
	state.operation_source
	  = capture_session_add_source (session, EVIDENCE_OPERATIONS);
      reader->has_untimed_event |= event->time_at < 0;
      AFDO_VEC_PUSH (reader->events, state);
    }
}

/* Return the counts of SOURCE on WORKER.  */

static inline struct source_counts *
counts_of (struct capture_worker *worker, unsigned source)
{
  return source < worker->counts.length && worker->counts.items[source]
	   ? worker->counts.items[source]
	   : capture_worker_counts (worker, source);
}

/* Count the address of SAMPLE, which ran in MODE, into COUNTS.  */

static inline void
count_address (const struct stack_sample *sample, unsigned mode,
	       struct source_counts *counts)
{
  if (mode < MISC_HYPERVISOR)
    sample_count_address (sample, mode == MISC_KERNEL, counts);
  else
    {
      counts->records++;
      counts->items++;
      counts->drops[DROP_GUEST]++;
    }
}

/* Count SAMPLE, which ran in MODE, as the best evidence that it holds.  */

static inline void
count_sample (const struct stack_sample *sample, unsigned mode,
	      const struct event_state *state, struct capture_worker *worker)
{
  if (has_whole_stacks (state) && mode < MISC_HYPERVISOR)
    {
      if (state->stacks == STACKS_INJECTED
	  && branch_stack_count_operation (
	    sample, counts_of (worker, state->operation_source)))
	return;
      if (branch_stack_count (sample, counts_of (worker, state->stack_source)))
	return;
    }
  count_address (sample, mode, counts_of (worker, state->plain_source));
}

void
perf_reader_note_change (const struct perf_reader *reader,
			 const struct perf_record *record, uint64_t *latest)
{
  if (reader->has_untimed_event
      && (record->type == RECORD_MMAP || record->type == RECORD_MMAP2
	  || record->type == RECORD_COMM || record->type == RECORD_FORK))
    {
      struct perf_trailer trailer;
      perf_trailer_parse (&reader->file.events, &record->body, 0, &trailer);
      *latest = MAX (*latest, trailer.time);
    }
}

void
perf_reader_count (const struct perf_reader *reader,
		   const struct sample_block *block,
		   struct afdo_cursor records, struct capture_worker *worker)
{
  const struct perf_events *events = &reader->file.events;
  struct stack_sample sample
    = { .big_endian = records.big_endian, .mappings = &worker->mappings };
  uint64_t latest = block->time_before;
  struct perf_record record;

  while (perf_next_record (&records, &record))
    {
      if (record.type != RECORD_SAMPLE)
	{
	  perf_reader_note_change (reader, &record, &latest);
	  continue;
	}

      const struct perf_event *event
	= perf_events_of_sample (events, &record.body);
      if (!event || !perf_sample_parse (event, &record.body, &sample.fields))
	{
	  worker->counters[COUNTER_DAMAGED_RECORDS]++;
	  continue;
	}

      const struct event_state *state = &reader->events.items[event->index];
      sample.position = block->position + records.offset;
      if (!events->timed)
	sample.when = sample.position;
      else
	sample.when = event->time_at < 0 ? latest : sample.fields.time;
      if (event->tid_at < 0)
	sample.fields.pid = block->sole_process;
      sample.user_only = state->user_only;
      sample.by_cycles = state->by_cycles;
      worker->counters[COUNTER_BRANCH_ENTRIES] += sample.fields.n_branches;
      if (capture_wants_pid (reader->session->options, sample.fields.pid))
	count_sample (&sample, record.misc & MISC_MODE_MASK, state, worker);
      else if (has_whole_stacks (state))
	source_counts_leave_out (counts_of (worker, state->stack_source),
				 sample.fields.n_branches);
      else
	source_counts_leave_out (counts_of (worker, state->plain_source), 1);
    }
}
