/* From SPE records to observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_COUNTER_H
#define AFDO_SPE_COUNTER_H

#include "capture/core/capture_session.h"
#include "capture/spe/spe_decoder.h"

/* The most records that can be added at a time.  */
#define SPE_BATCH_SIZE 128

/* One thread's counting.  It holds records back, and hands them to a worker
   when it is flushed or full.  */
struct spe_counter;

/* Return a counter for about N_BYTES of SPE data.  TIMED says whether times
   are nanoseconds, and not just an order.  */
extern struct spe_counter *spe_counter_new (uint64_t n_bytes, bool timed);

extern void spe_counter_free (struct spe_counter *counter);

/* Let the next records of COUNTER weigh PERIOD each, and go to COUNTS, which
   are WORKER's.  */
extern void spe_counter_aim (struct spe_counter *counter,
			     struct capture_worker *worker,
			     struct source_counts *counts, uint64_t period);

/* Add to COUNTER the N RECORDS, which are retired and of EPOCH.  Their TIME is
   by now that of the address spaces.  */
extern void spe_counter_add (struct spe_counter *counter,
			     const struct mapping_epoch *epoch,
			     const struct spe_record *records, size_t n);

/* Hand over all that COUNTER holds.  Do this before the mappings change.  */
extern void spe_counter_flush (struct spe_counter *counter);

/* Whether there were branches among some records, and other operations.  */

struct spe_kinds
{
  bool branches;
  bool others;
};

/* Return the kinds of all the records that COUNTER has handed over.  */
extern struct spe_kinds spe_counter_kinds (const struct spe_counter *counter);

#endif /* AFDO_SPE_COUNTER_H */
