/* From SPE records to observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_COUNTER_H
#define AFDO_SPE_COUNTER_H

#include "capture/core/capture_session.h"
#include "capture/spe/spe_decoder.h"
#include "capture/spe/tuning.h"

/* Some records that are alike.  */

struct spe_bucket
{
  uint64_t pc, target, previous_target;

  /* Their process above their flags, and the SINCE of their epoch.  */
  uint64_t tag, since;

  /* How many they are, and the earliest of their times.  */
  uint64_t count, time;
};

/* One thread's counting.  It holds records back until it is flushed or full.
   All zeros is an empty one.  */

struct spe_counter
{
  /* The records weigh PERIOD each, and go to COUNTS, which are WORKER's. Flush
     before changing these.  */
  struct capture_worker *worker;
  struct source_counts *counts;
  uint64_t period;

  /* Whether their times are nanoseconds, and not just an order.  */
  bool timed;

  /* The classes of all that were flushed, as a mask of enum recorded_class. */
  unsigned seen;

  /* An open hash table of indices into BUCKETS, whose first is never used.  */
  size_t n_buckets;
  uint16_t slots[1 << SLOT_BITS];
  struct spe_bucket buckets[MAX_BUCKETS + 1];
};

/* Add to COUNTER the N RECORDS, a batch at most, which are retired and of
   EPOCH.  Their TIME is by now that of the address spaces.  */
extern void spe_counter_add (struct spe_counter *counter,
			     const struct mapping_epoch *epoch,
			     const struct spe_record *records, size_t n);

/* Hand over all that COUNTER holds.  Do this before the mappings change.  */
extern void spe_counter_flush (struct spe_counter *counter);

#endif /* AFDO_SPE_COUNTER_H */
