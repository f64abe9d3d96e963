/* Counting the sample records of a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/branch_stack.h"
#include "capture/perf/perf_reader.h"

/* The bits of branch_sample_type that ask for some kinds of branch, from
   PERF_SAMPLE_BRANCH_ANY_CALL to PERF_SAMPLE_BRANCH_CALL.  */
#define SOME_BRANCHES 0x3ff0

/* Return what can be made of the branch stacks of EVENT.  */

static enum stack_use
stack_use (const struct perf_event *event)
{
  uint64_t filter = event->branch_sample_type;

  if (!(event->sample_type & PERF_SAMPLE_BRANCH_STACK))
    return STACKS_NONE;
  if (filter & PERF_SAMPLE_BRANCH_CALL_STACK)
    return STACKS_OF_CALLS;
  if (filter & PERF_SAMPLE_BRANCH_ANY)
    return STACKS_COMPLETE;

  /* The kernel insists on some kind of branch, but perf inject names none.  */
  return filter & SOME_BRANCHES ? STACKS_FILTERED : STACKS_INJECTED;
}

void
perf_reader_add_events (struct perf_reader *reader)
{
  struct capture_session *session = reader->session;

  for (size_t i = reader->events.length; i < reader->file.events.list.length;
       i++)
    {
      const struct perf_event *event = reader->file.events.list.items[i];
      uint64_t levels
	= event->branch_sample_type
	  & (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL);
      struct event_state state
	= { .stacks = stack_use (event),
	    .user_only = levels ? levels == PERF_SAMPLE_BRANCH_USER
				: event->flags & EVENT_EXCLUDE_KERNEL,
	    .period_unit = perf_event_period_unit (event) };

      state.plain_source
	= capture_session_add_source (session, EVIDENCE_SAMPLES);
      if (state.stacks >= STACKS_COMPLETE)
	state.stack_source
	  = capture_session_add_source (session, EVIDENCE_STACKS);
      if (state.stacks == STACKS_INJECTED)
	state.operation_source
	  = capture_session_add_source (session, EVIDENCE_OPERATIONS);
      AFDO_VEC_PUSH (reader->events, state);
    }
}

void
perf_reader_describe_events (const struct perf_reader *reader)
{
  struct capture_session *session = reader->session;
  const struct perf_events *events = &reader->file.events;
  struct capture_source *sources = session->sources.items;

  AFDO_VEC_FOR_EACH (event, events->list)
    {
      const struct event_state *state = &reader->events.items[(*event)->index];
      struct capture_source *plain = &sources[state->plain_source];

      perf_event_describe (events, *event, plain);
      plain->leftover = state->stacks >= STACKS_COMPLETE;
      if (plain->leftover)
	perf_event_describe (events, *event, &sources[state->stack_source]);
      if (state->stacks == STACKS_INJECTED)
	{
	  perf_event_describe (events, *event,
			       &sources[state->operation_source]);
	  sources[state->operation_source].recorded = RECORDED_TAKEN;
	}
      AFDO_VEC_PUSH (
	session->events,
	(struct capture_event){ xstrdup (plain->name), state->n_samples });

      if (state->n_samples == 0 || !capture_wants_binaries (session->options))
	continue;
      if (state->stacks == STACKS_OF_CALLS)
	afdo_warn (session->diag,
		   _ ("the branch stacks of %s are call stacks (--call-graph "
		      "lbr), which give no ranges, so it counts as plain "
		      "samples; record with 'perf record -b' and no "
		      "--call-graph lbr"),
		   plain->name);
      else if (state->stacks == STACKS_FILTERED)
	afdo_warn (session->diag,
		   _ ("the branch stacks of %s are filtered, which leaves no "
		      "ranges, so it counts as plain samples; record with "
		      "'perf record -b' or '-j any,u'"),
		   plain->name);
    }
}

/* Count SAMPLE, which ran in MODE, on WORKER, as the best evidence that it
   holds.  STATE is that of its event.  */

static inline void
count_sample (const struct stack_sample *sample, unsigned mode,
	      const struct event_state *state, struct capture_worker *worker)
{
  bool wanted
    = capture_wants_pid (worker->session->options, sample->fields.pid);
  bool guest = mode >= PERF_RECORD_MISC_HYPERVISOR;

  if (state->stacks >= STACKS_COMPLETE && !wanted)
    {
      source_counts_leave_out (
	capture_worker_counts (worker, state->stack_source),
	sample->fields.n_branches);
      return;
    }
  if (state->stacks == STACKS_INJECTED && !guest
      && branch_stack_count_operation (
	sample, capture_worker_counts (worker, state->operation_source)))
    return;
  if (state->stacks >= STACKS_COMPLETE && !guest
      && branch_stack_count (
	sample, capture_worker_counts (worker, state->stack_source)))
    return;

  struct source_counts *counts
    = capture_worker_counts (worker, state->plain_source);
  if (wanted && !guest)
    sample_count_address (sample, mode == PERF_RECORD_MISC_KERNEL, counts);
  else
    {
      counts->records++;
      counts->items++;
      counts->drops[wanted ? DROP_GUEST : DROP_OTHER_PROCESS]++;
    }
}

/* If SAMPLE, which EVENT wrote as RECORD, is of a load, count that on WORKER.
   STATE is that of the event.  */

static void __attribute__ ((noinline))
count_load (const struct stack_sample *sample, const struct perf_event *event,
	    struct perf_record record, const struct event_state *state,
	    struct capture_worker *worker)
{
  const struct perf_sample *fields = &sample->fields;
  unsigned source = state->stacks == STACKS_COMPLETE ? state->stack_source
						     : state->plain_source;
  uint64_t met[AFDO_N_CODE_EVENTS];
  struct mapping mapping;

  if (!capture_wants_pid (worker->session->options, fields->pid)
      || (record.misc & PERF_RECORD_MISC_CPUMODE_MASK)
	   >= PERF_RECORD_MISC_HYPERVISOR
      || !perf_sample_load (event, record.body, met))
    return;
  sample_find_mapping (sample, fields->ip, &mapping);
  if (mapping.counted)
    count_loads (capture_worker_counts (worker, source),
		 mapping_place (&mapping, fields->ip), met, fields->period);
}

/* Count on WORKER the gap before the burst that SAMPLE begins.  STATE is that
   of its event.  */

static void __attribute__ ((noinline))
count_burst (const struct stack_sample *sample,
	     const struct event_state *state, struct capture_worker *worker)
{
  struct mapping mapping;

  sample_find_mapping (sample, sample->fields.ip, &mapping);
  if (state->stacks == STACKS_COMPLETE && mapping.counted
      && capture_wants_pid (worker->session->options, sample->fields.pid))
    source_counts_share (capture_worker_counts (worker, state->stack_source),
			 mapping.file)
      ->gaps++;
}

void
perf_reader_count (struct perf_reader *reader,
		   const struct sample_block *block,
		   struct afdo_cursor records, struct capture_worker *worker)
{
  const struct perf_events *events = &reader->file.events;
  struct stack_sample sample
    = { .big_endian = records.big_endian, .mappings = &worker->mappings };
  struct perf_record record;
  size_t n_untimed = 0;

  while (perf_next_record (&records, &record))
    {
      if (record.type != PERF_RECORD_SAMPLE)
	continue;

      const struct perf_event *event
	= perf_events_of_sample (events, &record.body);
      bool untimed = event && event->time_at < 0
		     && n_untimed++ < block->missing_times.length;
      if (!event || !perf_sample_parse (event, &record.body, &sample.fields))
	{
	  reader->n_damaged++;
	  continue;
	}

      const struct event_state *state = &reader->events.items[event->index];
      sample.position = block->position + records.offset;
      sample.when = !events->timed ? sample.position
		    : untimed	   ? block->missing_times.items[n_untimed - 1]
				   : sample.fields.time;
      if (event->tid_at < 0)
	sample.fields.pid = block->sole_process;
      sample.user_only = state->user_only;
      sample.period_unit = state->period_unit;
      worker->counters[COUNTER_BRANCH_ENTRIES] += sample.fields.n_branches;
      count_sample (&sample, record.misc & PERF_RECORD_MISC_CPUMODE_MASK,
		    state, worker);
      if (record.misc & MISC_NEW_BURST && event->type == PERF_TYPE_RAW
	  && event->config[0] == 0)
	count_burst (&sample, state, worker);
      if (event->sample_type & PERF_SAMPLE_DATA_SRC)
	count_load (&sample, event, record, state, worker);
    }
}
