/* The events of a perf.data file and the records they write.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/perf_event.h"

/* Where perf_event_attr has config and config1 to config4.  */
static const uint8_t config_offsets[] = { 8, 56, 64, 128, 136 };

/* Where it has FIELD, and its bit-fields.  */
#define ATTR(field) offsetof (struct perf_event_attr, field)
#define ATTR_FLAGS (ATTR (read_format) + 8)

/* The fields of one word that start a sample, and those of a trailer.  */
#define FIXED_FIELDS \
  (TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)
#define TRAILER_FIELDS                                 \
  (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID \
   | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* Return the bytes taken by those of the one-word FIELDS that MASK has.  */

static unsigned
size_of (uint64_t mask, unsigned fields)
{
  return 8 * __builtin_popcount (mask & fields);
}

/* Return the flags of an event that a big-endian machine wrote as FLAGS.  Its
   compiler hands out bit-fields from the top.  */

static uint64_t
mirror_flags (uint64_t flags)
{
  uint64_t mirrored = 0;

  for (unsigned i = 0; i < 64; i++)
    mirrored |= (flags >> i & 1) << (63 - i);
  return mirrored;
}

/* Return where a sample of TYPE has FIELD, or -1.  Up to the ID, the fields
   are in the order of their bits, but for the identifier.  */

static int
offset_of (uint64_t type, unsigned field)
{
  return (type & field) ? (int) size_of (
	   type, FIXED_FIELDS & (PERF_SAMPLE_IDENTIFIER | (field - 1)))
			: -1;
}

bool
perf_events_add (struct perf_events *events, struct afdo_cursor attr,
		 struct afdo_cursor ids)
{
  events->n_ids += ids.size / 8;
  if (events->list.length == MAX_PERF_EVENTS
      || events->n_ids > MAX_PERF_EVENT_IDS)
    return false;

  struct perf_event *event = XCNEW (struct perf_event);
  event->index = events->list.length;
  event->type = afdo_cursor_u32 (&attr);
  for (size_t i = 0; i < ARRAY_SIZE (config_offsets); i++)
    event->config[i] = perf_word_at (&attr, config_offsets[i]);
  event->sample_period = perf_word_at (&attr, ATTR (sample_period));
  event->sample_type = perf_word_at (&attr, ATTR (sample_type));
  event->read_format = perf_word_at (&attr, ATTR (read_format));
  event->flags = perf_word_at (&attr, ATTR_FLAGS);
  event->branch_sample_type = perf_word_at (&attr, ATTR (branch_sample_type));
  event->sample_regs_user = perf_word_at (&attr, ATTR (sample_regs_user));
  if (attr.big_endian)
    event->flags = mirror_flags (event->flags);

  uint64_t type = event->sample_type;
  event->fixed_size = size_of (type, FIXED_FIELDS);
  event->id_at
    = (type & PERF_SAMPLE_IDENTIFIER) ? 0 : offset_of (type, PERF_SAMPLE_ID);
  event->ip_at = offset_of (type, PERF_SAMPLE_IP);
  event->tid_at = offset_of (type, PERF_SAMPLE_TID);
  event->time_at = offset_of (type, PERF_SAMPLE_TIME);
  event->period_at = (type & PERF_SAMPLE_PERIOD) ? event->fixed_size - 8 : -1;
  AFDO_VEC_PUSH (events->list, event);

  while (afdo_cursor_left (&ids) >= 8)
    {
      uint64_t id = afdo_cursor_u64 (&ids);
      if (!perf_events_find (events, id))
	afdo_count_table_add (&events->by_id, id, 0, event->index + 1, 0);
    }
  if (event->time_at >= 0 && (event->flags & EVENT_SAMPLE_ID_ALL))
    events->timed = true;
  return true;
}

void
perf_events_free (struct perf_events *events)
{
  AFDO_VEC_FOR_EACH (event, events->list)
    {
      free ((*event)->name);
      free (*event);
    }
  AFDO_VEC_FREE (events->list);
  AFDO_VEC_FOR_EACH (pmu, events->pmus)
    free (pmu->name);
  AFDO_VEC_FREE (events->pmus);
  afdo_count_table_free (&events->by_id);
}

struct perf_event *
perf_events_find (const struct perf_events *events, uint64_t id)
{
  uint64_t number = afdo_count_table_get (&events->by_id, id, 0);

  return number ? events->list.items[number - 1] : NULL;
}

const struct perf_event *
perf_events_of_sample (const struct perf_events *events,
		       const struct afdo_cursor *body)
{
  if (events->list.length == 0)
    return NULL;

  /* Events may differ in layout, but all keep the ID in one place.  */
  const struct perf_event *first = events->list.items[0];
  if (events->list.length == 1 || first->id_at < 0)
    return first;

  uint64_t id = perf_word_at (body, first->id_at);
  const struct perf_event *event = perf_events_find (events, id);
  return event || id != 0 ? event : first;
}

/* Step CURSOR over COUNT items of SIZE bytes, and return the first.  */

static const uint8_t *
take_array (struct afdo_cursor *cursor, uint64_t count, unsigned size)
{
  return afdo_cursor_take (cursor, MIN (count, UINT32_MAX) * size);
}

/* Find the call chain and the branch stack in the BODY of SAMPLE, which EVENT
   wrote, and step over them.  */

static inline bool
find_branches (const struct perf_event *event, struct afdo_cursor *body,
	       struct perf_sample *sample)
{
  body->offset = event->fixed_size;
  if (event->sample_type & PERF_SAMPLE_READ)
    {
      uint64_t format = event->read_format;
      uint64_t n = (format & PERF_FORMAT_GROUP) ? afdo_cursor_u64 (body) : 1;
      afdo_cursor_take (body,
			size_of (format, PERF_FORMAT_TOTAL_TIME_ENABLED
					   | PERF_FORMAT_TOTAL_TIME_RUNNING));
      take_array (body, n, 8 + size_of (format, PERF_FORMAT_ID | FORMAT_LOST));
    }
  if (event->sample_type & PERF_SAMPLE_CALLCHAIN)
    {
      sample->chain_length = afdo_cursor_u64 (body);
      sample->chain = take_array (body, sample->chain_length, 8);
    }
  if (event->sample_type & PERF_SAMPLE_RAW)
    afdo_cursor_take (body, afdo_cursor_u32 (body));
  if (!(event->sample_type & PERF_SAMPLE_BRANCH_STACK))
    return !body->overrun;

  uint64_t count = afdo_cursor_u64 (body);

  /* A kernel that has no stack for a sample leaves the index out too.  */
  if (count != 0 && (event->branch_sample_type & BRANCH_HW_INDEX))
    afdo_cursor_take (body, 8);
  sample->branches = take_array (body, count, BRANCH_ENTRY_SIZE);
  sample->n_branches = count;
  return !body->overrun;
}

bool
perf_sample_parse (const struct perf_event *event,
		   const struct afdo_cursor *body, struct perf_sample *sample)
{
  if (body->size < event->fixed_size)
    return false;

  sample->ip = perf_word_at (body, event->ip_at);
  sample->time = perf_word_at (body, event->time_at);
  sample->pid = event->tid_at < 0  ? PERF_UNKNOWN
		: body->big_endian ? perf_word_at (body, event->tid_at) >> 32
				   : perf_word_at (body, event->tid_at);
  sample->period = event->period_at >= 0
		     ? perf_word_at (body, event->period_at)
		   : (event->flags & EVENT_FREQUENCY) ? 1
						      : event->sample_period;
  sample->period = MAX (sample->period, 1);
  sample->branches = NULL;
  sample->n_branches = 0;
  sample->chain_length = 0;
  if (!(event->sample_type & PERF_SAMPLE_BRANCH_STACK))
    return true;

  struct afdo_cursor rest = *body;
  return find_branches (event, &rest, sample);
}

/* Note in MET which caches a load missed, by its data SOURCE.  That names the
   level in an older way, a newer way or both.  */

static void
note_misses (uint64_t source, uint64_t *met)
{
  /* The newer way, which older headers lack.  */
  enum
  {
    L1 = 1,
    L3 = 3,
    CXL = 9,
    RAM = 13,
    PMEM = 14,
    UNKNOWN = 15
  };
  unsigned number = source >> 33 & 15;
  bool remote = source >> 37 & 1;

  const unsigned beyond_caches
    = (PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2
       | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2);
  unsigned level = source >> PERF_MEM_LVL_SHIFT & 0x3fff;

  met[AFDO_LOAD_MISSES]
    = (level & ~(PERF_MEM_LVL_NA | PERF_MEM_LVL_HIT | PERF_MEM_LVL_L1)
       || (number > L1 && number != UNKNOWN));
  met[AFDO_LAST_LEVEL_MISSES]
    = (level & beyond_caches || remote || number == CXL || number == RAM
       || number == PMEM
       || (level & PERF_MEM_LVL_MISS
	   && (level & PERF_MEM_LVL_L3 || number == L3)));
}

bool
perf_sample_load (const struct perf_event *event, struct afdo_cursor body,
		  uint64_t *met)
{
  uint64_t type = event->sample_type;
  struct perf_sample sample = { 0 };

  find_branches (event, &body, &sample);
  if (event->branch_sample_type & BRANCH_COUNTERS)
    take_array (&body, sample.n_branches, 8);

  /* A sample with no registers or no stack has only the first word.  */
  if (type & PERF_SAMPLE_REGS_USER && afdo_cursor_u64 (&body) != 0)
    take_array (&body, __builtin_popcountll (event->sample_regs_user), 8);
  uint64_t size
    = (type & PERF_SAMPLE_STACK_USER) ? afdo_cursor_u64 (&body) : 0;
  afdo_cursor_take (&body, size);
  afdo_cursor_take (&body, size ? 8 : 0);

  met[AFDO_LOADS] = 1;
  met[AFDO_LOAD_CYCLES] = (type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
			    ? (uint32_t) afdo_cursor_u64 (&body)
			    : 0;

  uint64_t source = afdo_cursor_u64 (&body);
  note_misses (source, met);
  return !body.overrun && source & PERF_MEM_OP_LOAD;
}

/* Return the one of EVENTS whose trailer ends BODY.  */

static const struct perf_event *
event_of_trailer (const struct perf_events *events,
		  const struct afdo_cursor *body)
{
  const struct perf_event *first = events->list.items[0];
  uint64_t type = first->sample_type;

  if (events->list.length == 1 || first->id_at < 0
      || !(first->flags & EVENT_SAMPLE_ID_ALL))
    return first;

  size_t from_end
    = (type & PERF_SAMPLE_IDENTIFIER)
	? 8
	: 8 + size_of (type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
  const struct perf_event *event
    = perf_events_find (events, perf_word_at (body, body->size - from_end));
  return event ? event : first;
}

void
perf_trailer_parse (const struct perf_events *events,
		    const struct afdo_cursor *body, size_t used,
		    struct perf_trailer *trailer)
{
  *trailer = (struct perf_trailer){ .pid = PERF_UNKNOWN,
				    .tid = PERF_UNKNOWN,
				    .cpu = PERF_UNKNOWN };
  if (events->list.length == 0)
    return;

  trailer->event = event_of_trailer (events, body);
  uint64_t type = trailer->event->sample_type;
  size_t size = size_of (type, TRAILER_FIELDS);
  if (!(trailer->event->flags & EVENT_SAMPLE_ID_ALL)
      || used + size > body->size)
    return;

  struct afdo_cursor fields = *body;
  fields.offset = body->size - size;
  if (type & PERF_SAMPLE_TID)
    {
      trailer->pid = afdo_cursor_u32 (&fields);
      trailer->tid = afdo_cursor_u32 (&fields);
    }
  if (type & PERF_SAMPLE_TIME)
    trailer->time = afdo_cursor_u64 (&fields);
  afdo_cursor_take (&fields,
		    size_of (type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
  if (type & PERF_SAMPLE_CPU)
    trailer->cpu = afdo_cursor_u32 (&fields);
}
