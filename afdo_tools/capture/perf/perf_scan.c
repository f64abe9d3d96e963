/* The records of a perf.data file that give samples their meaning.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/perf_reader.h"

#include "capture/core/mapping_record.h"

#include <sys/sysmacros.h>

/* A record from the kernel, with what its trailer says.  */

struct timed_record
{
  struct perf_record record;
  uint64_t position;
  struct perf_trailer trailer;
  uint64_t when;
};

/* Read the trailer of RECORD, whose fields take at least USED bytes.  Return
   false, after tallying it, if the record is not even that long.  */

static bool
read_trailer (struct perf_reader *reader, struct timed_record *record,
	      size_t used)
{
  struct perf_trailer *trailer = &record->trailer;

  if (record->record.body.size < used)
    {
      reader->session->counters[COUNTER_DAMAGED_RECORDS]++;
      return false;
    }
  perf_trailer_parse (&reader->file.events, &record->record.body, used,
		      trailer);
  reader->latest_time = MAX (reader->latest_time, trailer->time);
  if (!reader->file.events.timed)
    record->when = record->position;
  else if (trailer->event->time_at < 0)
    record->when = reader->latest_time;
  else
    record->when = trailer->time;
  reader->decoded_early |= record->when < reader->trace_horizon;
  if (reader->trace_horizon != 0 && record->when < reader->latest_time)
    reader->lateness
      = MAX (reader->lateness, reader->latest_time - record->when);
  return true;
}

/* Return the time at which the change that RECORD makes takes effect.  */

static uint64_t
time_of_change (struct perf_reader *reader, const struct timed_record *record)
{
  if (record->when >= reader->horizon)
    return record->when;

  /* A file will be read again.  For a pipe, the samples that are being counted
     must not see the change, or the result would depend on the threads.  */
  reader->n_late++;
  return reader->file.input->seekable ? record->when : reader->horizon;
}

static void
note_thread (struct perf_reader *reader, uint32_t pid, uint32_t tid,
	     uint64_t when)
{
  /* A task that is being reaped has lost its IDs.  */
  if (pid < TASK_KERNEL && tid < TASK_KERNEL)
    address_spaces_thread (reader->session->spaces, tid, pid, when);
}

/* Read the device and inode, or the build ID, from the BODY of an MMAP2 record
   with the header bits MISC.  */

static void
read_file_identity (struct afdo_cursor *body, uint16_t misc,
		    struct file_identity *identity)
{
  if (misc & MISC_MMAP_BUILD_ID)
    {
      const uint8_t *field = afdo_cursor_take (body, 4 + BUILD_ID_SIZE);
      if (field)
	identity->build_id = build_id_make (field + 4, field[0]);
    }
  else
    {
      uint32_t major = afdo_cursor_u32 (body);
      uint32_t minor = afdo_cursor_u32 (body);
      identity->device = makedev (major, minor);
      identity->inode = afdo_cursor_u64 (body);
      identity->generation = afdo_cursor_u64 (body);
    }

  /* The protection and the flags.  */
  afdo_cursor_take (body, 8);
}

static bool
scan_mmap (struct perf_reader *reader, struct timed_record *record)
{
  struct afdo_cursor body = record->record.body;
  uint16_t misc = record->record.misc;
  unsigned mode = misc & MISC_MODE_MASK;
  struct file_identity identity = { .kind = FILE_USER };
  struct mapping mapping = { 0 };

  if (mode >= MISC_HYPERVISOR)
    return true;

  uint32_t pid = afdo_cursor_u32 (&body);
  uint32_t tid = afdo_cursor_u32 (&body);
  mapping.start = afdo_cursor_u64 (&body);
  mapping.size = afdo_cursor_u64 (&body);
  mapping.place = afdo_cursor_u64 (&body);
  if (record->record.type == RECORD_MMAP2)
    read_file_identity (&body, misc, &identity);

  const char *name = (const char *) body.data + body.offset;
  size_t length = strnlen (name, afdo_cursor_left (&body));
  if (!read_trailer (reader, record, body.offset + length + 1))
    return true;

  /* No code runs in a data mapping until another record says that it may.
     Those that perf found when it attached, which have no time, may be all
     that shows where a file was loaded.  */
  if (misc & MISC_MMAP_DATA)
    {
      if (record->when != 0 || reader->horizon != 0
	  || !capture_wants_binaries (reader->session->options))
	return true;
      mapping.role = ROLE_DATA;
    }
  if (mode == MISC_KERNEL)
    pid = TASK_KERNEL;
  note_thread (reader, pid, tid, record->when);
  mapping.first_time = time_of_change (reader, record);
  return mapping_record_add (reader->session, pid, name, length, &identity,
			     &mapping);
}

static void
scan_comm (struct perf_reader *reader, struct timed_record *record)
{
  struct afdo_cursor body = record->record.body;
  uint32_t pid = afdo_cursor_u32 (&body);
  uint32_t tid = afdo_cursor_u32 (&body);

  if (!read_trailer (reader, record, 2 * sizeof pid + 1))
    return;
  note_thread (reader, pid, tid, record->when);
  if ((record->record.misc & MISC_COMM_EXEC) && pid < TASK_KERNEL)
    address_spaces_exec (reader->session->spaces, pid,
			 time_of_change (reader, record));
}

static void
scan_fork (struct perf_reader *reader, struct timed_record *record)
{
  struct afdo_cursor body = record->record.body;
  uint32_t pid = afdo_cursor_u32 (&body);
  uint32_t parent = afdo_cursor_u32 (&body);
  uint32_t tid = afdo_cursor_u32 (&body);

  /* The parent's thread and a time follow.  */
  if (!read_trailer (reader, record, 4 * sizeof pid + sizeof (uint64_t)))
    return;
  note_thread (reader, pid, tid, record->when);
  if (pid == tid && pid != parent && pid < TASK_KERNEL
      && !(record->record.misc & MISC_FORK_MADE_UP))
    address_spaces_fork (reader->session->spaces, pid, parent,
			 time_of_change (reader, record));
}

/* Pass RECORD, whose fields take USED bytes, on to the decoder.  If HAS_TASK,
   they start with a process and a thread.  */

static bool
scan_for_decoder (struct perf_reader *reader, struct timed_record *record,
		  size_t used, bool has_task)
{
  if (!reader->aux || !read_trailer (reader, record, used))
    return true;

  reader->n_undecoded++;
  note_thread (reader, record->trailer.pid, record->trailer.tid, record->when);
  if (has_task)
    {
      struct afdo_cursor body = record->record.body;
      uint32_t pid = afdo_cursor_u32 (&body);
      note_thread (reader, pid, afdo_cursor_u32 (&body), record->when);
    }
  if (!reader->decoded_early)
    aux_reader_add_record (reader->aux, &record->record, &record->trailer,
			   record->when);
  return true;
}

/* Give the decoder the BODY of a TIME_CONV record, or keep it until there is
   one.  */

static bool
scan_time_conversion (struct perf_reader *reader, struct afdo_cursor body)
{
  if (reader->aux)
    {
      aux_reader_add_record (
	reader->aux,
	&(struct perf_record){ .type = RECORD_TIME_CONV, .body = body },
	&(struct perf_trailer){ NULL, PERF_UNKNOWN, PERF_UNKNOWN, PERF_UNKNOWN,
				0 },
	0);
      return true;
    }

  reader->early_conversion_size
    = MIN (body.size, sizeof reader->early_conversion);
  memcpy (reader->early_conversion, body.data, reader->early_conversion_size);
  return true;
}

/* Start the decoder that the BODY of an AUXTRACE_INFO record asks for.  */

static bool
scan_trace_info (struct perf_reader *reader, struct afdo_cursor body)
{
  if (reader->decoder)
    return true;
  reader->trace_kind = afdo_cursor_u32 (&body);
  afdo_cursor_u32 (&body);
  for (const struct trace_decoder *const *decoder = reader->session->decoders;
       *decoder; decoder++)
    if ((*decoder)->kind == reader->trace_kind)
      reader->decoder = *decoder;
  if (!reader->decoder)
    return true;

  struct afdo_cursor words = { .data = body.data + body.offset,
			       .size = afdo_cursor_left (&body),
			       .big_endian = body.big_endian };
  struct afdo_cursor conversion = { .data = reader->early_conversion,
				    .size = reader->early_conversion_size,
				    .big_endian = body.big_endian };
  reader->aux
    = aux_reader_open (reader->decoder, reader->session, &reader->file, words);
  return reader->aux
	 && (conversion.size == 0
	     || scan_time_conversion (reader, conversion));
}

static bool
scan_attr (struct perf_reader *reader, const struct perf_record *record)
{
  pthread_rwlock_wrlock (&reader->counting);
  bool ok = perf_file_absorb (&reader->file, record);
  perf_reader_add_events (reader);
  pthread_rwlock_unlock (&reader->counting);
  return ok;
}

/* Count RECORD if it tells of a loss, or if we do not know its type.  */

static void
count_loss (struct perf_reader *reader, const struct perf_record *record)
{
  uint64_t *counters = reader->session->counters;

  if (record->type == RECORD_LOST)
    reader->lost_records = afdo_saturating_add (
      reader->lost_records, perf_word_at (&record->body, 8));
  else if (record->type == RECORD_LOST_SAMPLES
	   && !(record->misc & MISC_LOST_BY_FILTER))
    reader->lost_samples = afdo_saturating_add (
      reader->lost_samples, perf_word_at (&record->body, 0));
  else if (record->type == RECORD_THROTTLE)
    counters[COUNTER_THROTTLES]++;
  else if ((record->type > RECORD_LAST_KERNEL && record->type < RECORD_ATTR)
	   || (record->type > RECORD_LAST_USER
	       && record->type < RECORD_FIRST_SIMPLEPERF))
    counters[COUNTER_UNKNOWN_RECORDS]++;
}

/* Take in RECORD, which is no sample.  */

static bool
scan_record (struct perf_reader *reader, struct timed_record *record)
{
  switch (record->record.type)
    {
    case RECORD_MMAP:
    case RECORD_MMAP2:
      return scan_mmap (reader, record);
    case RECORD_COMM:
      scan_comm (reader, record);
      return true;
    case RECORD_FORK:
      scan_fork (reader, record);
      return true;
    case RECORD_FINISHED_ROUND:
      reader->n_rounds++;
      reader->round_position = record->position;
      return true;
    case RECORD_AUX:
      return scan_for_decoder (reader, record, 24, false);
    case RECORD_ITRACE_START:
    case RECORD_SWITCH_CPU_WIDE:
      return scan_for_decoder (reader, record, 8, true);
    case RECORD_SWITCH:
      return scan_for_decoder (reader, record, 0, false);
    case RECORD_AUX_OUTPUT_HW_ID:
      return scan_for_decoder (reader, record, 8, false);
    case RECORD_LOST:
      count_loss (reader, &record->record);
      return scan_for_decoder (reader, record, 16, false);
    case RECORD_TIME_CONV:
      return scan_time_conversion (reader, record->record.body);
    case RECORD_AUXTRACE_INFO:
      return scan_trace_info (reader, record->record.body);
    case RECORD_ATTR:
      return scan_attr (reader, &record->record);
    case RECORD_BUILD_ID:
    case RECORD_EVENT_UPDATE:
    case RECORD_FEATURE:
      return perf_file_absorb (&reader->file, &record->record);
    default:
      count_loss (reader, &record->record);
      return true;
    }
}

/* Note the sample with BODY, which is in BLOCK.  */

static inline void
scan_sample (struct perf_reader *reader, struct sample_block *block,
	     const struct afdo_cursor *body)
{
  const struct perf_event *event
    = perf_events_of_sample (&reader->file.events, body);

  reader->session->counters[COUNTER_SAMPLES]++;
  block->has_samples = true;
  if (event)
    {
      uint64_t time = perf_word_at (body, event->time_at);
      reader->events.items[event->index].n_samples++;
      reader->latest_time = MAX (reader->latest_time, time);
      block->last_sample = MAX (
	block->last_sample, event->time_at < 0 ? reader->latest_change : time);
    }
}

bool
perf_reader_scan (struct perf_reader *reader, struct sample_block *block,
		  bool done)
{
  struct afdo_cursor records = block->block.records;
  struct perf_record record;

  block->time_before = reader->latest_change;
  block->has_samples = done && records.size != 0;
  block->last_sample = 0;
  while (perf_next_record (&records, &record))
    if (record.type != RECORD_SAMPLE)
      {
	struct timed_record other
	  = { .record = record, .position = block->position + records.offset };
	perf_reader_note_change (reader, &record, &reader->latest_change);
	address_spaces_move_to (reader->session->spaces, other.position);
	if (!done && !scan_record (reader, &other))
	  return false;
      }
    else if (!done)
      scan_sample (reader, block, &record.body);

  block->n_rounds = reader->n_rounds;
  block->sole_process = address_spaces_sole_process (reader->session->spaces);
  if (!reader->file.events.timed)
    block->last_sample = block->position + records.size;
  return mapping_record_check_limits (reader->session);
}
