/* How densely a capture covers each kind of event.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/sampling.h"

#include "support/count_math.h"

/* The ranges of a stack follow one another, often round one loop.  This share
   of them is redundant, as measured against exact counts.  */
#define STACK_REDUNDANCY 0.25

/* The run up to an SPE record is one sample, however many edges it crosses.
   At full weight it would drown out their own, independent records.  */
#define PREVIOUS_TARGET_SAY 0.25

/* Return the weight in TABLE that starts inside the binary.  The sum is an
   integer, so that the order of the slots does not matter.  */

static double
inside_weight (const struct afdo_count_table *table)
{
  uint64_t total = 0;

  for (size_t i = 0; i < table->n_slots; i++)
    if (table->slots[i].from != ADDRESS_OUTSIDE)
      afdo_count_add (&total, table->slots[i].weight);
  return total;
}

void
sampling_init (struct sampling *sampling,
	       const struct observations *observations)
{
  double n_samples = MAX (observations->n_samples, 1);
  double ranges = inside_weight (&observations->ranges);
  double taken = inside_weight (&observations->taken);

  *sampling = (struct sampling){
    .unit = MAX (observations->total_period / n_samples, 1),
    .range_say = PREVIOUS_TARGET_SAY,
    .edges_only = observations->evidence == EVIDENCE_EDGES,
    .correlation = 1,
  };

  if (observations->evidence == EVIDENCE_TRACE)
    {
      sampling->taken_rate = 1;
      sampling->exact = true;
      return;
    }

  /* Each range ends in a taken branch, so the two tables would weigh the same
     if both were complete.  */
  if (observations->evidence == EVIDENCE_STACKS && ranges > 0)
    {
      double n_ranges
	= observations->n_ranges ? observations->n_ranges : n_samples;
      sampling->unit = MAX (ranges / n_ranges, 1);
      sampling->range_rate = 1;
      sampling->range_say = 1;
      sampling->taken_rate = taken / ranges;
      sampling->correlation += STACK_REDUNDANCY * n_ranges / n_samples;
    }
  else if (taken > 0 || observations->not_taken.n_entries > 0)
    {
      unsigned recorded = observations->recorded;
      sampling->taken_rate = taken > 0 || (recorded & RECORDED_TAKEN);
      sampling->range_rate = taken > 0 ? ranges / taken : 0;
      sampling->not_taken_rate = (recorded & RECORDED_NOT_TAKEN) != 0;
      sampling->address_rate = (recorded & RECORDED_OTHER) != 0;
    }
  else
    {
      sampling->address_rate = 1;
      sampling->addresses_only = true;
      sampling->branches_only
	= observations->recorded == (RECORDED_TAKEN | RECORDED_NOT_TAKEN);
    }
}
