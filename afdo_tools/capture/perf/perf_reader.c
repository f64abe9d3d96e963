/* Reading a perf.data file into counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/perf_reader.h"

/* Say that READER's file holds AUX data that we cannot decode, and how to get
   a capture that we can.  That is an error if it holds nothing else.  */

static bool
report_foreign_trace (const struct perf_reader *reader)
{
  const struct capture_session *session = reader->session;
  const char *name = _ ("AUX"), *remedy = _ ("record with 'perf record -b'");

  if (reader->trace_kind == TRACE_INTEL_BTS)
    name = "Intel BTS";
  else if (reader->trace_kind == TRACE_INTEL_PT)
    {
      name = "Intel PT";
      remedy = _ ("turn it into branch stacks with 'perf inject "
		  "--itrace=i100usl64 --strip -i CAPTURE -o stacks.data', or "
		  "record with 'perf record -b'");
    }
  else if (reader->trace_kind == TRACE_CORESIGHT)
    {
      name = "CoreSight ETM";
      remedy = _ ("this afdo-tools was built without OpenCSD, so install "
		  "libopencsd-dev and build it again, or turn the trace into "
		  "branch stacks with 'perf inject --itrace=i1000il64 --strip "
		  "-i CAPTURE -o stacks.data'");
    }

  if (session->counters[COUNTER_SAMPLES] == 0)
    return afdo_fail (session->diag,
		      _ ("%s: the capture holds only %s trace, which cannot "
			 "be used as it is; %s"),
		      session->name, name, remedy);
  afdo_warn (session->diag,
	     _ ("%s: the %s trace cannot be used as it is, so only the "
		"samples are; %s"),
	     session->name, name, remedy);
  return true;
}

/* Fail if SESSION has skipped records without which counts may be wrong.  */

static bool
check_skipped (const struct capture_session *session)
{
  const uint64_t *counters = session->counters;

  if (counters[COUNTER_DAMAGED_RECORDS] != 0)
    return afdo_fail (session->diag,
		      _ ("%s: %" PRIu64 " records are too short for their "
			 "fields, or of no event that the capture has; copy "
			 "or record it again"),
		      session->name, counters[COUNTER_DAMAGED_RECORDS]);

  /* A new type that tells of something else is rare beside the samples.  One
     that holds them, as each new kind of compression has, is not.  */
  return counters[COUNTER_UNKNOWN_RECORDS] <= counters[COUNTER_SAMPLES]
	 || counters[COUNTER_AUX_BYTES] != 0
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
  const struct perf_file *file = &reader->file;
  bool converting = capture_wants_binaries (session->options);
  bool listing = session->options->listing;

  if (file->events.list.length == 0)
    return afdo_fail (session->diag,
		      _ ("%s: the capture ends before it names any event; see "
			 "whether perf record failed to start"),
		      session->name);
  session->counters[COUNTER_DAMAGED_RECORDS] += reader->n_damaged;
  if (converting && !listing && !check_skipped (session))
    return false;

  /* Where the kernel keeps count of each event's losses, perf ends the file
     with those counts, and so tells of the same losses twice.  */
  session->counters[COUNTER_LOST]
    = (file->events.list.items[0]->read_format & FORMAT_LOST)
	? MAX (reader->lost_records, reader->lost_samples)
	: afdo_saturating_add (reader->lost_records, reader->lost_samples);
  session->counters[COUNTER_BYTES] = file->has_parts
				       ? file->data_start + file->bytes_read
				       : file->input->size;
  session->host = file->host;
  perf_reader_describe_events (reader);
  if (reader->n_late != 0 && converting)
    return afdo_fail (session->diag,
		      _ ("%s: %" PRIu64 " mappings came too far out of order "
			 "for a pipe, so samples would be misplaced; save the "
			 "capture and give it as a file"),
		      session->name, reader->n_late);
  if (reader->aux)
    return true;
  if (listing && reader->trace_kind != TRACE_CORESIGHT)
    return afdo_fail (session->diag,
		      _ ("%s: this capture has no SPE or ETM data, and so no "
			 "packets; leave out --packets to see what it holds"),
		      session->name);
  return !(listing || (converting && session->counters[COUNTER_AUX_BYTES]))
	 || report_foreign_trace (reader);
}

/* Make a pass of READER over INPUT, and release all that it took.  */

static bool
read_once (struct perf_reader *reader, struct capture_input *input)
{
  struct capture_session *session = reader->session;
  bool ok
    = perf_file_open (&reader->file, input, &session->files, session->diag);

  pthread_rwlock_init (&reader->counting, NULL);
  perf_reader_add_events (reader);
  ok = ok && perf_reader_run (reader) && perf_file_finish (&reader->file)
       && (reader->needs_second_pass || finish (reader));
  if (reader->aux)
    aux_reader_close (reader->aux);
  perf_file_close (&reader->file);
  AFDO_VEC_FREE (reader->events);
  AFDO_VEC_FREE (reader->time_conversion);
  return ok;
}

bool
perf_read (struct capture_session *session, struct capture_input *input)
{
  struct perf_reader reader = { .session = session };

  if (!read_once (&reader, input))
    return false;
  if (!reader.needs_second_pass)
    return true;
  capture_session_forget_counts (session);
  return read_once (&(struct perf_reader){ .session = session,
					   .second_pass = true,
					   .delay = reader.lateness },
		    input);
}
