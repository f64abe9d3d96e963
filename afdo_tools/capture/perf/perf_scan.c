/* The records of a perf.data file that give samples their meaning.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/perf_reader.h"

#include "capture/core/mapping_record.h"
#include "support/count_math.h"

#include <sys/sysmacros.h>

/* A record that is no sample, and what its trailer says.  */

struct side_record
{
  struct perf_record record;
  struct perf_trailer trailer;

  /* The position after it, and its time as the address spaces know that.  */
  uint64_t position;
  uint64_t when;
};

/* Read the trailer of SIDE, whose fields take at least USED bytes.  If it is
   not even that long, count it as damaged in READER and return false.  */

static bool
read_trailer (struct perf_reader *reader, struct side_record *side,
	      size_t used)
{
  struct perf_trailer *trailer = &side->trailer;

  if (side->record.body.size < used)
    {
      reader->session->counters[COUNTER_DAMAGED_RECORDS]++;
      return false;
    }
  perf_trailer_parse (&reader->file.events, &side->record.body, used, trailer);
  reader->latest_time = MAX (reader->latest_time, trailer->time);
  side->when = !reader->file.events.timed    ? side->position
	       : trailer->event->time_at < 0 ? reader->latest_time
					     : trailer->time;
  if (side->when < reader->trace_horizon && !reader->second_pass)
    reader->needs_second_pass = true;
  return true;
}

/* Note for READER that TID is a thread of PID, by the word of SIDE.  */

static void
note_thread (struct perf_reader *reader, const struct side_record *side,
	     uint32_t pid, uint32_t tid)
{
  /* A task that is being reaped has lost its IDs.  */
  if (pid < TASK_KERNEL && tid < TASK_KERNEL && !reader->second_pass)
    address_spaces_thread (reader->session->spaces, tid, pid, side->when);
}

/* SIDE changes an address space.  Return false if READER has that change from
   an earlier pass.  Otherwise set the time of SIDE to when it takes effect. */

static bool
schedule_change (struct perf_reader *reader, struct side_record *side)
{
  reader->latest_change = MAX (reader->latest_change, side->trailer.time);
  if (reader->second_pass)
    return false;
  if (side->when < reader->horizon && reader->file.input->seekable)
    reader->needs_second_pass = true;
  else if (side->when < reader->horizon)
    {
      /* The samples that are being counted must not see the change, or the
	 result would depend on the threads.  */
      reader->n_late++;
      side->when = reader->horizon;
    }
  return true;
}

/* Take in SIDE, an MMAP or MMAP2 record, for READER.  */

static bool
scan_mmap (struct perf_reader *reader, struct side_record *side)
{
  struct afdo_cursor body = side->record.body;
  uint16_t misc = side->record.misc;
  unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
  struct file_identity identity = { .kind = FILE_USER };
  struct mapping mapping = { 0 };

  if (mode >= PERF_RECORD_MISC_HYPERVISOR)
    return true;

  uint32_t pid = afdo_cursor_u32 (&body);
  uint32_t tid = afdo_cursor_u32 (&body);
  mapping.start = afdo_cursor_u64 (&body);
  mapping.size = afdo_cursor_u64 (&body);
  mapping.place = afdo_cursor_u64 (&body);

  /* MMAP2 identifies the file, and then gives the protection and flags.  */
  if (side->record.type == PERF_RECORD_MMAP2 && (misc & MISC_MMAP_BUILD_ID))
    {
      const uint8_t *field = afdo_cursor_take (&body, 4 + BUILD_ID_SIZE + 8);
      if (field)
	identity.build_id = build_id_make (field + 4, field[0]);
    }
  else if (side->record.type == PERF_RECORD_MMAP2)
    {
      uint32_t major = afdo_cursor_u32 (&body);
      identity.device = makedev (major, afdo_cursor_u32 (&body));
      identity.inode = afdo_cursor_u64 (&body);
      identity.generation = afdo_cursor_u64 (&body);
      afdo_cursor_take (&body, 8);
    }

  const char *name = (const char *) body.data + body.offset;
  size_t length = strnlen (name, afdo_cursor_left (&body));
  if (!read_trailer (reader, side, body.offset + length + 1))
    return true;

  /* No code runs in a data mapping until another record says that it may.
     Those that perf found when it attached, which have no time, may be all
     that shows where a file was loaded.  */
  if (misc & PERF_RECORD_MISC_MMAP_DATA)
    {
      if (side->when != 0 || reader->horizon != 0
	  || !capture_wants_binaries (reader->session->options))
	return true;
      mapping.role = ROLE_DATA;
    }
  if (mode == PERF_RECORD_MISC_KERNEL)
    pid = TASK_KERNEL;
  note_thread (reader, side, pid, tid);
  if (!schedule_change (reader, side))
    return true;
  mapping.first_time = side->when;
  return mapping_record_add (reader->session, pid, name, length, &identity,
			     &mapping);
}

/* Likewise for a COMM record.  */

static void
scan_comm (struct perf_reader *reader, struct side_record *side)
{
  struct afdo_cursor body = side->record.body;
  uint32_t pid = afdo_cursor_u32 (&body);

  if (!read_trailer (reader, side, 2 * sizeof pid + 1))
    return;
  note_thread (reader, side, pid, afdo_cursor_u32 (&body));
  if ((side->record.misc & PERF_RECORD_MISC_COMM_EXEC) && pid < TASK_KERNEL
      && schedule_change (reader, side))
    address_spaces_exec (reader->session->spaces, pid, side->when);
}

/* Likewise for a FORK record.  */

static void
scan_fork (struct perf_reader *reader, struct side_record *side)
{
  struct afdo_cursor body = side->record.body;
  uint32_t pid = afdo_cursor_u32 (&body);
  uint32_t parent = afdo_cursor_u32 (&body);
  uint32_t tid = afdo_cursor_u32 (&body);

  /* The parent's thread and a time follow.  */
  if (!read_trailer (reader, side, 4 * sizeof pid + sizeof (uint64_t)))
    return;
  note_thread (reader, side, pid, tid);
  if (pid == tid && pid != parent && pid < TASK_KERNEL
      && !(side->record.misc & MISC_FORK_MADE_UP)
      && schedule_change (reader, side))
    address_spaces_fork (reader->session->spaces, pid, parent, side->when);
}

/* Pass SIDE, whose fields take USED bytes, on to the decoder of READER.  If
   HAS_TASK, they start with a process and a thread.  */

static void
scan_for_decoder (struct perf_reader *reader, struct side_record *side,
		  size_t used, bool has_task)
{
  struct afdo_cursor body = side->record.body;
  uint32_t pid = afdo_cursor_u32 (&body);

  if (!reader->aux || !read_trailer (reader, side, used))
    return;
  if (side->when < reader->latest_time)
    reader->lateness
      = MAX (reader->lateness, reader->latest_time - side->when);
  reader->n_undecoded++;
  note_thread (reader, side, side->trailer.pid, side->trailer.tid);
  if (has_task)
    note_thread (reader, side, pid, afdo_cursor_u32 (&body));
  if (!reader->needs_second_pass)
    aux_reader_add_record (reader->aux, &side->record, &side->trailer,
			   side->when);
}

/* Give the decoder of READER the TIME_CONV record, once there are both.  */

static void
pass_time_conversion (struct perf_reader *reader)
{
  const struct perf_record record
    = { .type = RECORD_TIME_CONV,
	.body = { .data = reader->time_conversion.items,
		  .size = reader->time_conversion.length,
		  .big_endian = reader->file.big_endian } };
  const struct perf_trailer none
    = { NULL, PERF_UNKNOWN, PERF_UNKNOWN, PERF_UNKNOWN, 0 };

  if (reader->aux && record.body.size != 0)
    aux_reader_add_record (reader->aux, &record, &none, 0);
}

/* Give READER the decoder that the BODY of an AUXTRACE_INFO record asks for,
   unless it has one.  */

static bool
scan_trace_info (struct perf_reader *reader, struct afdo_cursor body)
{
  if (reader->aux)
    return true;
  reader->trace_kind = afdo_cursor_u32 (&body);
  afdo_cursor_u32 (&body);

  const struct trace_decoder *const *decoder = reader->session->decoders;
  while (*decoder && (*decoder)->kind != reader->trace_kind)
    decoder++;
  if (!*decoder)
    return true;
  reader->aux = aux_reader_open (*decoder, reader->session, &reader->file,
				 perf_take (&body, afdo_cursor_left (&body)));
  pass_time_conversion (reader);
  return reader->aux != NULL;
}

/* Take in SIDE, of any type, for READER.  */

static bool
scan_record (struct perf_reader *reader, struct side_record *side)
{
  const struct perf_record *record = &side->record;
  uint64_t *counters = reader->session->counters;
  bool ok = true;

  switch (record->type)
    {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      return scan_mmap (reader, side);
    case PERF_RECORD_COMM:
      scan_comm (reader, side);
      break;
    case PERF_RECORD_FORK:
      scan_fork (reader, side);
      break;
    case PERF_RECORD_AUX:
      scan_for_decoder (reader, side, 24, false);
      break;
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      scan_for_decoder (reader, side, 8, true);
      break;
    case PERF_RECORD_SWITCH:
      scan_for_decoder (reader, side, 0, false);
      break;
    case RECORD_AUX_OUTPUT_HW_ID:
      scan_for_decoder (reader, side, 8, false);
      break;
    case PERF_RECORD_LOST:
      afdo_count_add (&reader->lost_records, perf_word_at (&record->body, 8));
      scan_for_decoder (reader, side, 16, false);
      break;
    case PERF_RECORD_LOST_SAMPLES:
      if (!(record->misc & MISC_LOST_BY_FILTER))
	afdo_count_add (&reader->lost_samples,
			perf_word_at (&record->body, 0));
      break;
    case PERF_RECORD_THROTTLE:
      counters[COUNTER_THROTTLES]++;
      break;
    case RECORD_FINISHED_ROUND:
      reader->n_rounds++;
      reader->round_position = side->position;
      break;
    case RECORD_TIME_CONV:
      reader->time_conversion.length = 0;
      afdo_put_bytes (&reader->time_conversion, record->body.data,
		      record->body.size);
      pass_time_conversion (reader);
      break;
    case RECORD_AUXTRACE_INFO:
      return scan_trace_info (reader, record->body);
    case RECORD_ATTR:
      pthread_rwlock_wrlock (&reader->counting);
      ok = perf_file_absorb (&reader->file, record);
      perf_reader_add_events (reader);
      pthread_rwlock_unlock (&reader->counting);
      break;
    default:
      counters[COUNTER_UNKNOWN_RECORDS]
	+= (record->type > RECORD_LAST_KERNEL && record->type < RECORD_ATTR)
	   || (record->type > RECORD_LAST_USER
	       && record->type < RECORD_FIRST_SIMPLEPERF);
      return perf_file_absorb (&reader->file, record);
    }
  return ok;
}

/* Note for READER the sample with BODY, which is in BLOCK.  */

static inline void
scan_sample (struct perf_reader *reader, struct sample_block *block,
	     const struct afdo_cursor *body)
{
  const struct perf_event *event
    = perf_events_of_sample (&reader->file.events, body);

  reader->session->counters[COUNTER_SAMPLES]++;
  block->has_samples = true;
  if (!event)
    return;

  uint64_t time = perf_word_at (body, event->time_at);
  reader->events.items[event->index].n_samples++;
  reader->latest_time = MAX (reader->latest_time, time);
  if (event->time_at < 0 && reader->file.events.timed)
    AFDO_VEC_PUSH (block->missing_times, time = reader->latest_change);
  block->last_sample = MAX (block->last_sample, time);
}

bool
perf_reader_scan (struct perf_reader *reader, struct sample_block *block)
{
  struct afdo_cursor records = block->block.records;
  struct side_record side;
  uint32_t pids[2];

  while (perf_next_record (&records, &side.record))
    if (side.record.type == PERF_RECORD_SAMPLE)
      scan_sample (reader, block, &side.record.body);
    else
      {
	side.position = block->position + records.offset;
	address_spaces_move_to (reader->session->spaces, side.position);
	if (!scan_record (reader, &side))
	  return false;
      }

  block->n_rounds = reader->n_rounds;
  block->sole_process
    = address_spaces_processes (reader->session->spaces, pids, 2) == 1
	? pids[0]
	: PERF_UNKNOWN;
  if (!reader->file.events.timed)
    block->last_sample = block->position + records.size;
  return mapping_record_check_limits (reader->session);
}
