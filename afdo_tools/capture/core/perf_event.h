/* The events of a perf.data file and the records they write.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PERF_EVENT_H
#define AFDO_PERF_EVENT_H

#include "capture/core/capture_result.h"
#include "support/cursor.h"
#include "support/diagnostic.h"

enum perf_record_type
{
  RECORD_MMAP = 1,
  RECORD_LOST = 2,
  RECORD_COMM = 3,
  RECORD_EXIT = 4,
  RECORD_THROTTLE = 5,
  RECORD_FORK = 7,
  RECORD_SAMPLE = 9,
  RECORD_MMAP2 = 10,
  RECORD_AUX = 11,
  RECORD_ITRACE_START = 12,
  RECORD_LOST_SAMPLES = 13,
  RECORD_SWITCH = 14,
  RECORD_SWITCH_CPU_WIDE = 15,
  RECORD_AUX_OUTPUT_HW_ID = 21,
  RECORD_LAST_KERNEL = 22,

  /* From here on the recorder writes them, with no trailer.  */
  RECORD_ATTR = 64,
  RECORD_TRACING_DATA = 66,
  RECORD_BUILD_ID = 67,
  RECORD_FINISHED_ROUND = 68,
  RECORD_AUXTRACE_INFO = 70,
  RECORD_AUXTRACE = 71,
  RECORD_EVENT_UPDATE = 78,
  RECORD_TIME_CONV = 79,
  RECORD_FEATURE = 80,
  RECORD_COMPRESSED = 81,
  RECORD_COMPRESSED2 = 83,
  RECORD_LAST_USER = 84,

  /* From here on they are simpleperf's own.  */
  RECORD_FIRST_SIMPLEPERF = 32768
};

#define RECORD_HEADER_SIZE 8

/* The misc field of a record.  The high bits depend on its type.  */

enum perf_record_misc
{
  MISC_MODE_MASK = 7,
  MISC_KERNEL = 1,
  MISC_USER = 2,
  MISC_HYPERVISOR = 3,
  MISC_GUEST_KERNEL = 4,
  MISC_GUEST_USER = 5,

  MISC_MMAP_DATA = 1 << 13,
  MISC_COMM_EXEC = 1 << 13,
  MISC_FORK_MADE_UP = 1 << 13,
  MISC_SWITCH_OUT = 1 << 13,
  MISC_MMAP_BUILD_ID = 1 << 14,
  MISC_BUILD_ID_SIZE = 1 << 15,
  MISC_LOST_BY_FILTER = 1 << 15
};

/* The fields that a sample may have, as far as the branch stack.  */

enum perf_sample_field
{
  SAMPLE_IP = 1 << 0,
  SAMPLE_TID = 1 << 1,
  SAMPLE_TIME = 1 << 2,
  SAMPLE_ADDR = 1 << 3,
  SAMPLE_READ = 1 << 4,
  SAMPLE_CALLCHAIN = 1 << 5,
  SAMPLE_ID = 1 << 6,
  SAMPLE_CPU = 1 << 7,
  SAMPLE_PERIOD = 1 << 8,
  SAMPLE_STREAM_ID = 1 << 9,
  SAMPLE_RAW = 1 << 10,
  SAMPLE_BRANCH_STACK = 1 << 11,
  SAMPLE_IDENTIFIER = 1 << 16
};

/* The bits of an event's read_format.  */

enum perf_read_field
{
  READ_TIME_ENABLED = 1 << 0,
  READ_TIME_RUNNING = 1 << 1,
  READ_ID = 1 << 2,
  READ_GROUP = 1 << 3,
  READ_LOST = 1 << 4
};

/* The flags of an event, numbered as a little-endian machine has them.  */

enum perf_event_flag
{
  EVENT_EXCLUDE_USER = 1 << 4,
  EVENT_EXCLUDE_KERNEL = 1 << 5,
  EVENT_FREQUENCY = 1 << 10,
  EVENT_SAMPLE_ID_ALL = 1 << 18,
  EVENT_USE_CLOCKID = 1 << 25,
  EVENT_CONTEXT_SWITCH = 1 << 26
};

/* The bits of an event's branch_sample_type.  */

enum perf_branch_filter
{
  BRANCH_USER = 1 << 0,
  BRANCH_KERNEL = 1 << 1,
  BRANCH_ANY = 1 << 3,

  /* Those that ask for some kinds of branch: calls, returns, indirect calls,
     aborts, in and out of transactions, conditional, the call stack, indirect
     jumps and direct calls.  */
  BRANCH_SOME = 0x3ff0,

  BRANCH_CALL_STACK = 1 << 11,
  BRANCH_HW_INDEX = 1 << 17
};

/* A pid, tid or cpu that a record does not give.  */
#define PERF_UNKNOWN UINT32_MAX

/* The most events in one capture, and the most IDs for them all.  */
#define MAX_PERF_EVENTS (1 << 14)
#define MAX_PERF_EVENT_IDS (1 << 22)

struct perf_event
{
  /* Its place among the capture's events.  */
  unsigned index;

  /* The name that the recorder gave it, or NULL.  */
  char *name;

  /* The fields of perf_event_attr; zero where the file's is too old.  CONFIG
     holds config and config1 to config4.  */
  uint32_t type;
  uint64_t config[5];
  uint64_t sample_period;
  uint64_t sample_type;
  uint64_t read_format;
  uint64_t flags;
  uint64_t branch_sample_type;

  /* Where a sample's body has these fields, or -1, and where those of
     varying size begin.  */
  int8_t id_at, ip_at, tid_at, time_at, period_at;
  uint8_t fixed_size;
};

/* A name that the recording machine had for an event type.  */

struct perf_pmu
{
  uint32_t type;
  char *name;
};

/* All zeros is an empty set.  */

struct perf_events
{
  AFDO_VEC (struct perf_event *) list;
  AFDO_VEC (struct perf_pmu) pmus;

  /* One more than an event's index, as the weight under each of its IDs.  */
  struct afdo_count_table by_id;

  /* True if the records of the kernel can be put in order by their times.  */
  bool timed;
};

/* One record.  */

struct perf_record
{
  uint32_t type;
  uint16_t misc;

  /* What follows the header.  Any trailer is at its end.  */
  struct afdo_cursor body;
};

/* What the trailer of a record from the kernel says.  */

struct perf_trailer
{
  /* The event that wrote it, or else the first one.  */
  const struct perf_event *event;

  uint32_t pid;
  uint32_t tid;
  uint32_t cpu;

  /* Zero if there is none.  */
  uint64_t time;
};

struct perf_sample
{
  uint64_t ip;
  uint32_t pid;

  /* Zero if there is none.  */
  uint64_t time;

  /* At least 1.  */
  uint64_t period;

  /* The entries of the branch stack, newest first, as the file has them.  */
  const uint8_t *branches;
  size_t n_branches;

  /* The words of the call chain, as the file has them: the sample's address
     and then where each caller will go on.  They may include the kernel's
     frames and its marks between privilege levels.  */
  const uint8_t *chain;
  size_t chain_length;
};

#define BRANCH_ENTRY_SIZE 24

/* Return the 64-bit word at OFFSET of BYTES, or 0 if there is none.  */

static inline uint64_t
perf_word_at (const struct afdo_cursor *bytes, ptrdiff_t offset)
{
  if (offset < 0 || (size_t) offset + 8 > bytes->size)
    return 0;

  uint64_t word = afdo_load_le64 (bytes->data + offset);
  return bytes->big_endian ? __builtin_bswap64 (word) : word;
}

/* Add the event whose attributes are ATTR and whose IDs are IDS.  Return
   false past a limit above.  */
extern bool perf_events_add (struct perf_events *events,
			     struct afdo_cursor attr, struct afdo_cursor ids);

extern void perf_events_free (struct perf_events *events);

/* Return the event of EVENTS that has ID, or NULL.  */
extern struct perf_event *perf_events_find (const struct perf_events *events,
					    uint64_t id);

/* Return the event that wrote the sample with BODY, or NULL.  */
extern const struct perf_event *
perf_events_of_sample (const struct perf_events *events,
		       const struct afdo_cursor *body);

/* Set *SAMPLE from the BODY of a sample of EVENT.  Return false if BODY is
   too short.  */
extern bool perf_sample_parse (const struct perf_event *event,
			       const struct afdo_cursor *body,
			       struct perf_sample *sample);

/* Set *TRAILER from the end of BODY, whose first USED bytes are known to be
   the record's own fields.  */
extern void perf_trailer_parse (const struct perf_events *events,
				const struct afdo_cursor *body, size_t used,
				struct perf_trailer *trailer);

/* Return true if EVENT is the one for cycles that every machine has.  */
extern bool perf_event_counts_cycles (const struct perf_event *event);
extern bool perf_event_name_counts_cycles (const char *name);

/* Return a new string that names EVENT of EVENTS.  */
extern char *perf_event_name (const struct perf_events *events,
			      const struct perf_event *event);

/* Fill in the name, unit and rank of SOURCE, which EVENT gave.  */
extern void perf_event_describe (const struct perf_events *events,
				 const struct perf_event *event,
				 struct capture_source *source);

/* Return a new string with the event that perf calls NAME, without its PMU,
   terms and modifiers.  */
extern char *perf_event_plain_name (const char *name);

/* Like perf_event_describe, for an event of which only the NAME is known.  */
extern void perf_event_describe_name (const char *name,
				      struct capture_source *source);

#endif /* AFDO_PERF_EVENT_H */
