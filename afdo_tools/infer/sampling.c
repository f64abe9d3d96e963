/* How well a capture covers the run.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/inference_internal.h"

/* Return the weight in TABLE that starts inside the binary.  The sum is an
   integer, so that the order of the slots does not matter.  */

static double
inside_weight (const struct afdo_count_table *table)
{
  uint64_t total = 0;

  AFDO_FOR_EACH_COUNT (entry, *table)
    if (entry->from != ADDRESS_OUTSIDE)
      afdo_count_add (&total, entry->weight);
  return total;
}

struct sampling
sampling_of (const struct observations *observations)
{
  double n_samples = MAX (observations->n_samples, 1);
  double ranges = inside_weight (&observations->ranges);
  double taken = inside_weight (&observations->taken);
  unsigned recorded = observations->recorded;
  struct sampling sampling = {
    .unit = MAX (observations->total_period / n_samples, 1),
    .range_weight = PREVIOUS_TARGET_WEIGHT,
    .correlation = 1,
    .edges_only = observations->evidence == EVIDENCE_EDGES,
    .exact = observations->evidence == EVIDENCE_TRACE,
  };

  if (sampling.exact)
    sampling.taken_rate = 1;
  else if (observations->evidence == EVIDENCE_STACKS && ranges > 0)
    {
      /* Each range ends in a taken branch, so the two tables would weigh the
	 same if both were complete.  */
      double n_ranges = observations->n_ranges ?: n_samples;
      sampling.unit = MAX (ranges / n_ranges, 1);
      sampling.range_rate = sampling.range_weight = 1;
      sampling.taken_rate = taken / ranges;
      sampling.correlation += STACK_REDUNDANCY * n_ranges / n_samples;
    }
  else if (taken > 0 || observations->not_taken.n_entries > 0)
    {
      sampling.taken_rate = taken > 0 || (recorded & RECORDED_TAKEN);
      sampling.range_rate = taken > 0 ? ranges / taken : 0;
      sampling.not_taken_rate = (recorded & RECORDED_NOT_TAKEN) != 0;
      sampling.address_rate = (recorded & RECORDED_OTHER) != 0;
    }
  else
    {
      sampling.address_rate = 1;
      sampling.addresses_only = true;
      sampling.branches_only
	= recorded == (RECORDED_TAKEN | RECORDED_NOT_TAKEN);
    }
  return sampling;
}

/* What a trace with gaps says about the whole run depends on how much the
   program changes from one window to the next.  No count of instructions
   shows that, since a million of them may be one look at one loop.  So the
   reader deals the windows into two halves, and we see how well they agree. */

double
trace_expected_loss (const struct observations *observations)
{
  size_t n = observations->ranges.n_entries;

  if (observations->n_gaps == 0 || n == 0)
    return 0;

  struct afdo_count_entry *ranges
    = afdo_count_table_sorted (&observations->ranges);
  double (*bytes)[2] = xcalloc (n, sizeof *bytes);
  double totals[2] = { 0, 0 }, overlap = 0;

  for (size_t i = 0; i < n; i++)
    {
      double size = ranges[i].to - ranges[i].from + TRACED_INSTRUCTION_SIZE;
      uint64_t half = afdo_count_table_get (&observations->half,
					    ranges[i].from, ranges[i].to);
      totals[0] += bytes[i][0] = size * half;
      totals[1] += bytes[i][1] = size * (ranges[i].weight - half);
    }
  for (size_t i = 0; i < n && totals[0] > 0 && totals[1] > 0; i++)
    overlap += MIN (bytes[i][0] / totals[0], bytes[i][1] / totals[1]);
  free (bytes);
  free (ranges);

  /* Two halves differ by twice as much as their sum does from the truth.  */
  return MAX (1 - overlap, 0) / 2;
}
