/* From SPE records to observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_COUNTER_H
#define AFDO_SPE_COUNTER_H

#include "capture/perf/aux_reader.h"
#include "capture/spe/spe_decoder.h"
#include "capture/spe/spe_settings.h"

/* Some records that are alike.  */

struct spe_bucket
{
  uint64_t pc, target, previous_target;

  /* Their process above their flags, and the SINCE of their epoch.  */
  uint64_t tag, since;

  /* How many they are, and the earliest of their times.  */
  uint64_t count, time;

  /* For loads and stores, which have no TARGET, the sum of their latencies. */
  uint64_t cycles;
};

/* One thread's counting.  It holds records back until it is flushed or full.
   It starts as zeros, and the caller sets the fields up to OWNERS.  */

struct spe_counter
{
  struct aux_worker aux;

  /* The records were made with SETTINGS, and go to COUNTS.  Flush before
     changing those.  An earlier snapshot had the ticks up to LAST_OLD_TICK. */
  struct spe_settings settings;
  struct source_counts *counts;
  uint64_t last_old_tick;

  /* Who ran in the span that they are of.  */
  struct aux_owners owners;

  /* A time that no record after the last is before, and the classes of all
     that were flushed, as a mask of enum recorded_class.  */
  uint64_t latest_time;
  unsigned seen;

  /* An open hash table of indices into BUCKETS, whose first is never used.  */
  size_t n_buckets;
  uint16_t slots[1 << SLOT_BITS];
  struct spe_bucket buckets[MAX_BUCKETS + 1];
};

/* Add the N RECORDS to COUNTER.  */
extern void spe_counter_add (struct spe_counter *counter,
			     const struct spe_record *records, size_t n);

/* Hand over all that COUNTER holds.  Do this before the mappings change.  */
extern void spe_counter_flush (struct spe_counter *counter);

#endif /* AFDO_SPE_COUNTER_H */
