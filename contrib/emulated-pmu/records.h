/* The records that make up the data of a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_RECORDS_H
#define PMU_RECORDS_H

#include "session.h"

#include <linux/perf_event.h>

/* The types of record that perf adds to the kernel's.  */

enum
{
  RECORD_FINISHED_ROUND = 68,
  RECORD_AUXTRACE_INFO = 70,
  RECORD_AUXTRACE = 71,
  RECORD_TIME_CONV = 79
};

#define AUXTRACE_RECORD_SIZE 48

/* The ids of the event that samples and, with SPE, of the dummy event that
   follows mappings and switches.  */
#define SAMPLING_EVENT_ID 101
#define TRACKING_EVENT_ID 102

/* The time in nanoseconds, and the count of the timer that SPE reads, when
   the session's clock is zero.  */
#define START_TIME UINT64_C (1000000000000)
#define START_TICKS UINT64_C (1017000000000)

/* Two 32-bit fields as one word of a record.  */
#define PAIR(low, high) ((uint32_t) (low) | (uint64_t) (high) << 32)

/* The callers of all these hold the lock of SESSION.  */

/* Add a record of TYPE and MISC whose body is the SIZE bytes at BODY.  */
extern void record_raw (struct session *session, uint32_t type, uint16_t misc,
			const void *body, size_t size);

/* Add a record as the kernel writes it for TASK: N_WORDS of WORDS, then NAME
   unless it is NULL, then the fields that say who and when.  */
extern void record_side_band (struct session *session, const struct task *task,
			      uint32_t type, uint16_t misc,
			      const uint64_t *words, size_t n_words,
			      const char *name);

/* Return the sample_type that goes with SETTINGS.  */
extern uint64_t record_sample_type (const struct settings *settings);

#endif /* PMU_RECORDS_H */
