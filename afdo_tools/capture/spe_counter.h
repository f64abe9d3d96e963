/* From SPE records to observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_COUNTER_H
#define AFDO_SPE_COUNTER_H

#include "capture/capture_session.h"
#include "capture/spe_decoder.h"

/* The task of a record whose thread is not known.  No process has this ID, so
   only the kernel's addresses mean anything in it.  */
#define TASK_UNKNOWN (TASK_KERNEL - 1)

/* The flags that bear on how a record is counted.  */
#define SPE_COUNTED_FLAGS                                           \
  (SPE_EVENT_RETIRED | SPE_EVENT_NOT_TAKEN | SPE_EVENT_MISPREDICTED \
   | SPE_RECORD_CONDITIONAL | SPE_RECORD_BRANCH)

/* An operation that has been counted, and how often it has come since.  */

struct spe_repeat
{
  uint64_t pc;
  uint64_t target;
  uint64_t previous_target;

  /* Its task, above its flags.  */
  uint64_t tag;

  /* The time at which it was counted, and for how long from then on the
     mappings of its addresses stay the same.  Zero marks a free entry.  */
  uint64_t time;
  uint64_t duration;

  uint64_t count;
};

/* One thread's counting.  Nearly every record is like a recent one, and then
   costs one increment, with no need to ask what kind it is or where its
   addresses lie.  */

struct spe_counter
{
  struct capture_worker *worker;
  struct source_counts *counts;
  uint64_t period;

  /* Whether times are nanoseconds, and not just an order.  */
  bool timed;

  /* 1 << (64 - SHIFT) of them.  */
  struct spe_repeat *repeats;
  unsigned shift;

  /* The retired branches among the records that have been flushed.  */
  uint64_t n_branches;
};

/* Set up *COUNTER for about N_BYTES of SPE data.  */
extern void spe_counter_start (struct spe_counter *counter, uint64_t n_bytes,
			       bool timed);

/* Let the next records of COUNTER be from SOURCE, weigh PERIOD each, and go
   to WORKER.  */
extern void spe_counter_aim (struct spe_counter *counter,
			     struct capture_worker *worker, unsigned source,
			     uint64_t period);

/* Hand all that COUNTER holds to its worker, and release its memory.  */
extern void spe_counter_finish (struct spe_counter *counter);

/* Count RECORD of TIME, which has TAG, and let it take over ENTRY.  */
extern void spe_counter_replace (struct spe_counter *counter,
				 struct spe_repeat *entry,
				 const struct spe_record *record, uint64_t tag,
				 uint64_t time);

/* Count RECORD, which thread TASK gave at TIME.  */

static inline void
spe_counter_add (struct spe_counter *counter, const struct spe_record *record,
		 uint32_t task, uint64_t time)
{
  uint64_t tag = (uint64_t) task << 32 | (record->flags & SPE_COUNTED_FLAGS);
  uint64_t mixed = (record->pc + (record->target << 17)
		    + (record->previous_target << 25) + (tag << 11));
  struct spe_repeat *entry
    = &counter->repeats[mixed * 0x9e3779b97f4a7c15 >> counter->shift];

  if (((entry->pc ^ record->pc) | (entry->target ^ record->target)
       | (entry->previous_target ^ record->previous_target)
       | (entry->tag ^ tag))
	== 0
      && time - entry->time < entry->duration)
    entry->count++;
  else
    spe_counter_replace (counter, entry, record, tag, time);
}

#endif /* AFDO_SPE_COUNTER_H */
