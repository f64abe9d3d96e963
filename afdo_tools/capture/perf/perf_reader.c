/* Reading a perf.data file into counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/perf_reader.h"

#include "capture/core/capture_reader.h"

/* The ways from AUX data that we cannot decode to a capture that we can.  */

static const struct
{
  uint32_t kind;
  const char *name;
  const char *remedy;
} foreign_traces[] = {
  { TRACE_INTEL_PT, "Intel PT",
    N_ (
      "turn it into branch stacks with 'perf inject --itrace=i100usl64 "
      "--strip -i CAPTURE -o stacks.data', or record with 'perf record -b'") },
  { TRACE_INTEL_BTS, "Intel BTS", N_ ("record with 'perf record -b'") },
  { TRACE_CORESIGHT, "CoreSight ETM",
    N_ ("this afdo-tools was built without OpenCSD, so install "
	"libopencsd-dev and build it again, or turn the trace into branch "
	"stacks with 'perf inject --itrace=i1000il64 "
	"--strip -i CAPTURE -o stacks.data'") }
};

/* Say that READER's file holds AUX data that was of no use.  That is an error
   if it holds nothing else.  */

static bool
name_foreign_trace (const struct perf_reader *reader)
{
  const struct capture_session *session = reader->session;
  const char *name = _ ("AUX"), *remedy = N_ ("record with 'perf record -b'");

  for (size_t i = 0; i < ARRAY_SIZE (foreign_traces); i++)
    if (foreign_traces[i].kind == reader->trace_kind)
      {
	name = foreign_traces[i].name;
	remedy = foreign_traces[i].remedy;
      }

  if (session->counters[COUNTER_SAMPLES] == 0)
    return afdo_fail (
      session->diag,
      _ ("%s: the capture holds only %s trace, which cannot be "
	 "used as it is; %s"),
      session->name, name, _ (remedy));
  afdo_warn (
    session->diag,
    _ ("%s: the %s trace cannot be used as it is, so only the samples "
       "are; %s"),
    session->name, name, _ (remedy));
  return true;
}

/* Warn if the event NAME, with STATE, has stacks that give no ranges.  */

static void
name_unusable_stacks (const struct capture_session *session,
		      const struct event_state *state, const char *name)
{
  if (state->stacks == STACKS_OF_CALLS)
    afdo_warn (
      session->diag,
      _ ("the branch stacks of %s are call stacks (--call-graph lbr), "
	 "which give no ranges, so it counts as plain samples; record "
	 "with 'perf record -b' and no --call-graph lbr"),
      name);
  else if (state->stacks == STACKS_FILTERED)
    afdo_warn (session->diag,
	       _ ("the branch stacks of %s are filtered, which leaves no "
		  "ranges, so it counts as plain samples; record with 'perf "
		  "record -b' or '-j any,u'"),
	       name);
}

/* Name the sources of EVENT, and list it in READER's session.  */

static void
describe_event (const struct perf_reader *reader,
		const struct perf_event *event)
{
  struct capture_session *session = reader->session;
  const struct perf_events *events = &reader->file.events;
  const struct event_state *state = &reader->events.items[event->index];
  struct capture_source *sources = session->sources.items;

  perf_event_describe (events, event, &sources[state->plain_source]);
  sources[state->plain_source].leftover = has_whole_stacks (state);
  if (has_whole_stacks (state))
    perf_event_describe (events, event, &sources[state->stack_source]);
  if (state->stacks == STACKS_INJECTED)
    {
      perf_event_describe (events, event, &sources[state->operation_source]);
      sources[state->operation_source].recorded = RECORDED_TAKEN;
    }
  AFDO_VEC_PUSH (session->events,
		 (struct capture_event){ perf_event_name (events, event),
					 state->n_samples });
  if (state->n_samples != 0 && capture_wants_binaries (session->options))
    name_unusable_stacks (session, state,
			  AFDO_VEC_LAST (session->events).name);
}

/* Fail if SESSION has skipped records without which counts may be wrong.  */

static bool
check_skipped (const struct capture_session *session)
{
  uint64_t n_damaged = session->counters[COUNTER_DAMAGED_RECORDS];

  for (unsigned i = 0; i < session->jobs; i++)
    if (session->workers[i])
      n_damaged += session->workers[i]->counters[COUNTER_DAMAGED_RECORDS];
  if (n_damaged != 0)
    return afdo_fail (session->diag,
		      _ ("%s: %" PRIu64 " records are too short for their "
			 "fields, or of no event that the capture has; copy "
			 "or record it again"),
		      session->name, n_damaged);

  /* A new type that tells of something else is rare beside the samples.  One
     that holds them, as each new kind of compression has, is not.  */
  return session->counters[COUNTER_UNKNOWN_RECORDS]
	   <= session->counters[COUNTER_SAMPLES]
	 || session->counters[COUNTER_AUX_BYTES] != 0
	 || afdo_fail (session->diag,
		       _ ("%s: most of the capture is in records of unknown "
			  "types; record without -z, or update afdo-tools"),
		       session->name);
}

/* Give READER's session what is known only at the end.  */

static bool
finish (const struct perf_reader *reader)
{
  struct capture_session *session = reader->session;
  const struct capture_input *input = reader->file.input;

  if (reader->file.events.list.length == 0)
    return afdo_fail (session->diag,
		      _ ("%s: the capture ends before it names any event; see "
			 "whether perf record failed to start"),
		      session->name);
  if (capture_wants_binaries (session->options) && !session->options->listing
      && !check_skipped (session))
    return false;

  /* Where the kernel keeps count of each event's losses, perf ends the file
     with those counts, and so tells of the same losses twice.  */
  session->counters[COUNTER_LOST]
    = reader->file.events.list.items[0]->read_format & READ_LOST
	? MAX (reader->lost_records, reader->lost_samples)
	: afdo_saturating_add (reader->lost_records, reader->lost_samples);
  session->machine = reader->file.machine;
  session->cortex_a53 = reader->file.cortex_a53;
  session->remote = reader->file.remote;
  if (!reader->file.has_parts)
    session->counters[COUNTER_BYTES] = input->size;
  AFDO_VEC_FOR_EACH (event, reader->file.events.list)
    describe_event (reader, *event);
  if (address_spaces_too_deep (session->spaces))
    afdo_warn (session->diag,
	       _ ("%s: more than %d generations of processes mapped code "
		  "with no exec (MAX_FORK_DEPTH), so samples of the later "
		  "ones count as unmapped; record those with perf record -p"),
	       session->name, MAX_FORK_DEPTH);
  if (reader->n_late != 0 && capture_wants_binaries (session->options))
    return afdo_fail (session->diag,
		      _ ("%s: %" PRIu64 " mappings came too far out of order "
			 "for a pipe, so samples would be misplaced; save the "
			 "capture and give it as a file"),
		      session->name, reader->n_late);
  if (session->options->listing && !reader->decoder)
    return reader->trace_kind == TRACE_CORESIGHT
	     ? name_foreign_trace (reader)
	     : afdo_fail (
	       session->diag,
	       _ ("%s: this capture has no SPE or ETM data, and so no "
		  "packets; leave out --packets to see what it holds"),
	       session->name);
  return reader->decoder || !capture_wants_binaries (session->options)
	 || session->counters[COUNTER_AUX_BYTES] == 0
	 || name_foreign_trace (reader);
}

/* Read INPUT into SESSION, and start again if DELAY was too short.  */

static bool
attempt_read (struct capture_session *session, struct capture_input *input,
	      uint64_t delay)
{
  struct perf_reader reader = { .session = session,
				.delay = delay,
				.counting = PTHREAD_RWLOCK_INITIALIZER };

  bool ok
    = perf_file_open (&reader.file, input, &session->files, session->diag);
  if (ok)
    {
      perf_reader_add_events (&reader);
      ok = perf_reader_run (&reader) && perf_file_finish (&reader.file)
	   && (reader.decoded_early || finish (&reader));
    }
  if (reader.aux)
    aux_reader_close (reader.aux);
  perf_file_close (&reader.file);
  AFDO_VEC_FREE (reader.events);
  if (!ok || !reader.decoded_early)
    return ok;

  capture_session_restart (session);
  return attempt_read (session, input,
		       delay == 0 && reader.lateness != 0 ? reader.lateness
							  : UINT64_MAX);
}

static bool
read_perf_file (struct capture_session *session, struct capture_input *input)
{
  return attempt_read (session, input, 0);
}

const struct capture_reader perf_capture_reader
  = { perf_file_recognize, read_perf_file };
