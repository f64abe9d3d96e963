/* The records that make up the data of a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "records.h"

/* The most words that a record has before its name, and after it.  */
#define MAX_FIXED_WORDS 8
#define MAX_TRAILER_WORDS 4

void
record_raw (struct session *session, uint32_t type, uint16_t misc,
	    const void *body, size_t size)
{
  struct perf_event_header header = { type, misc, sizeof header + size };
  uint8_t *place = session_reserve (session, header.size);

  memcpy (place, &header, sizeof header);
  memcpy (place + sizeof header, body, size);
  session_commit (session, header.size);
}

uint64_t
record_sample_type (const struct settings *settings)
{
  uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

  if (settings->source == SOURCE_SPE)
    type |= PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
  if (settings->source == SOURCE_BRANCH_STACK)
    type |= PERF_SAMPLE_BRANCH_STACK;
  if (settings->chains != CHAINS_NONE)
    type |= PERF_SAMPLE_CALLCHAIN;
  return type;
}

void
record_side_band (struct session *session, const struct task *task,
		  uint32_t type, uint16_t misc, const uint64_t *words,
		  size_t n_words, const char *name)
{
  uint64_t body[MAX_FIXED_WORDS + PATH_MAX / 8 + MAX_TRAILER_WORDS];
  size_t n = n_words;

  memcpy (body, words, n_words * sizeof *words);
  if (name)
    {
      size_t length = strlen (name);
      body[n + length / 8] = 0;
      memcpy (&body[n], name, length);
      n += length / 8 + 1;
    }

  /* No SPE record shares its time with this one, so their order is plain.  */
  body[n++] = PAIR (task->pid, task->tid);
  body[n++] = START_TIME + session->clock + 1;
  session->clock += 2;

  if (session->settings.source == SOURCE_SPE)
    {
      bool of_spe
	= type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START;
      body[n++] = task->cpu;
      body[n++] = of_spe ? SAMPLING_EVENT_ID : TRACKING_EVENT_ID;
    }
  record_raw (session, type, misc, body, n * sizeof *body);
}
