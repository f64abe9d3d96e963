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

#include <linux/perf_event.h>

/* The types of record that Linux 4.18 did not have, or that are not the
   kernel's.  */

enum perf_record_type
{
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

/* Newer bits of a record's misc field, whose meaning depends on its type, and
   of an event's read_format and branch_sample_type.  */
#define MISC_FORK_MADE_UP (1 << 13)
#define MISC_MMAP_BUILD_ID (1 << 14)
#define MISC_BUILD_ID_SIZE (1 << 15)
#define MISC_LOST_BY_FILTER (1 << 15)
#define FORMAT_LOST (1 << 4)
#define BRANCH_HW_INDEX (1 << 17)
#define BRANCH_COUNTERS (1 << 19)

/* In a sample of raw event 0, afdo_record thus marks the first stack of each
 * of its bursts.  */
#define MISC_NEW_BURST (1 << 13)

/* A newer bit of its sample_type, for a weight with the latency in its low
   half.  */
#define SAMPLE_WEIGHT_STRUCT (1 << 24)

/* The bit-fields of perf_event_attr, as a little-endian machine has them.  */
#define EVENT_EXCLUDE_KERNEL (1 << 5)
#define EVENT_FREQUENCY (1 << 10)
#define EVENT_SAMPLE_ID_ALL (1 << 18)
#define EVENT_USE_CLOCKID (1 << 25)
#define EVENT_CONTEXT_SWITCH (1 << 26)
#define EVENT_BUILD_ID (UINT64_C (1) << 34)
#define EVENT_REMOVE_ON_EXEC (UINT64_C (1) << 36)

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
  uint64_t sample_regs_user;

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

  /* One more than an event's index, as the weight under each of its IDs, and
     how many were listed.  */
  struct afdo_count_table by_id;
  size_t n_ids;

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

/* The bytes in an entry of a stack, and the most that fit in a record.  */
#define BRANCH_ENTRY_SIZE 24
#define MAX_STACK_ENTRIES (UINT16_MAX / BRANCH_ENTRY_SIZE)

/* Return the 64-bit word at OFFSET of BYTES, or 0 if there is none.  */

static inline uint64_t
perf_word_at (const struct afdo_cursor *bytes, ptrdiff_t offset)
{
  if (offset < 0 || (size_t) offset + 8 > bytes->size)
    return 0;

  uint64_t word = afdo_load_le64 (bytes->data + offset);
  return bytes->big_endian ? __builtin_bswap64 (word) : word;
}

/* Step CURSOR over SIZE bytes, and return a cursor for just those.  */

static inline struct afdo_cursor
perf_take (struct afdo_cursor *cursor, uint64_t size)
{
  const uint8_t *bytes = afdo_cursor_take (cursor, size);

  return (struct afdo_cursor){ bytes, bytes ? size : 0, 0, cursor->big_endian,
			       !bytes };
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

/* Return true if BODY, a sample of EVENT that has a data source, is of a load.
   Then fill in MET, by enum afdo_code_event.  */
extern bool perf_sample_load (const struct perf_event *event,
			      struct afdo_cursor body, uint64_t *met);

/* Set *TRAILER from the end of BODY, whose first USED bytes are known to be
   the record's own fields.  */
extern void perf_trailer_parse (const struct perf_events *events,
				const struct afdo_cursor *body, size_t used,
				struct perf_trailer *trailer);

/* Return what the period of EVENT counts, or of the event with NAME.  */
extern enum period_unit
perf_event_period_unit (const struct perf_event *event);
extern enum period_unit perf_event_name_period_unit (const char *name);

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
