/* From SPE records to observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each record is a sample by itself: its neighbours tell nothing of what ran
   between them.  So a taken branch is one edge, a branch that fell through is
   noted as such, and anything else is a lone address.  */

#include "capture/spe_counter.h"

#define INSTRUCTION_SIZE 4

/* The entries should stay in a core's second-level cache.  */
#define MIN_REPEAT_BITS 6
#define MAX_REPEAT_BITS 14
#define BYTES_PER_REPEAT 512

/* Some records that are alike, as they are being counted.  */

struct batch
{
  struct spe_counter *counter;
  const struct spe_repeat *operation;
  uint64_t weight;

  /* The time for the observations.  */
  uint64_t first_seen;

  /* The address of the operation, and what was mapped there.  */
  uint64_t pc;
  struct mapping mapping;

  /* The last time at which all the mappings looked up so far hold.  */
  uint64_t last_time;
};

/* Return what the task of BATCH had at ADDRESS.  */

static const struct mapping *
find_mapping (struct batch *batch, uint64_t address)
{
  const struct mapping *mapping = mapping_cache_find (
    &batch->counter->worker->mappings, batch->operation->tag >> 32,
    batch->operation->time, address);

  batch->last_time = MIN (batch->last_time, mapping->last_time);
  return mapping;
}

/* Count BATCH in TABLE, under its address alone.  */

static void
count_address (const struct batch *batch, struct afdo_count_table *table)
{
  if (batch->mapping.counted)
    afdo_count_table_add (table, mapping_place (&batch->mapping, batch->pc), 0,
			  batch->weight, batch->first_seen);
}

/* Count the straight run that ends in the taken branch of BATCH.  Any other
   record names the start of its run too, but a run has only one such branch,
   so this way long runs are not seen more often than short ones.  */

static void
count_run (struct batch *batch)
{
  struct source_counts *counts = batch->counter->counts;
  uint64_t start = spe_code_address (batch->operation->previous_target);

  if (start == 0 || !batch->mapping.counted)
    return;

  const struct mapping *mapping = find_mapping (batch, start);
  uint64_t from = mapping_place (mapping, start);
  uint64_t to = mapping_place (&batch->mapping, batch->pc);
  if (mapping->file != batch->mapping.file || to - from != batch->pc - start)
    counts->drops[DROP_LEAVING_RANGE] += batch->operation->count;
  else if (start > batch->pc)
    counts->drops[DROP_REVERSED_RANGE] += batch->operation->count;
  else
    afdo_count_table_add (&counts->places.ranges, from, to, batch->weight,
			  batch->first_seen);
}

static void
count_branch (struct batch *batch, unsigned flags)
{
  struct observations *places = &batch->counter->counts->places;
  uint64_t target = spe_code_address (batch->operation->target);

  /* Some cores say "not taken" of branches that always are.  */
  if (flags & SPE_EVENT_NOT_TAKEN && flags & SPE_RECORD_CONDITIONAL)
    count_address (batch, &places->not_taken);
  else if (target == 0
	   || (flags & SPE_EVENT_NOT_TAKEN
	       && target == batch->pc + INSTRUCTION_SIZE))
    count_address (batch, &places->addresses);
  else
    {
      const struct mapping *mapping = find_mapping (batch, target);
      count_edge (&places->taken, &batch->mapping, batch->pc, mapping, target,
		  batch->weight, batch->first_seen);
      if (flags & SPE_EVENT_MISPREDICTED)
	count_edge (&places->mispredicted, &batch->mapping, batch->pc, mapping,
		    target, batch->weight, batch->first_seen);
      count_run (batch);
    }
}

/* Credit BATCH to the file that it lies in, or else drop it.  */

static void
credit_file (const struct batch *batch)
{
  struct source_counts *counts = batch->counter->counts;
  uint64_t n = batch->operation->count;

  if (batch->mapping.file != NO_FILE)
    {
      struct file_share *share
	= source_counts_share (counts, batch->mapping.file);
      share->records += n;
      share->items += n;
      share->period = afdo_saturating_add (share->period, batch->weight);
    }
  else if (batch->mapping.kernel)
    counts->drops[DROP_KERNEL] += n;
  else if (batch->operation->tag >> 32 == TASK_UNKNOWN)
    counts->drops[DROP_UNKNOWN_PROCESS] += n;
  else
    counts->drops[DROP_UNMAPPED] += n;
}

/* Hand the records of OPERATION to the worker of COUNTER.  Return the last
   time at which one like them would be counted in the same way.  */

static uint64_t
count_operation (struct spe_counter *counter,
		 const struct spe_repeat *operation)
{
  unsigned flags = (uint32_t) operation->tag;
  struct batch batch = { .counter = counter,
			 .operation = operation,
			 .first_seen = counter->timed ? operation->time : 0,
			 .pc = spe_code_address (operation->pc),
			 .last_time = UINT64_MAX };

  if (!(flags & SPE_EVENT_RETIRED))
    {
      counter->counts->drops[DROP_NOT_RETIRED] += operation->count;
      return UINT64_MAX;
    }

  if (__builtin_mul_overflow (operation->count, counter->period,
			      &batch.weight))
    batch.weight = UINT64_MAX;
  batch.mapping = *find_mapping (&batch, batch.pc);
  credit_file (&batch);
  if (flags & SPE_RECORD_BRANCH)
    {
      counter->n_branches += operation->count;
      count_branch (&batch, flags);
    }
  else
    count_address (&batch, &counter->counts->places.addresses);
  return batch.last_time;
}

void
spe_counter_replace (struct spe_counter *counter, struct spe_repeat *entry,
		     const struct spe_record *record, uint64_t tag,
		     uint64_t time)
{
  if (entry->count > 0)
    count_operation (counter, entry);

  /* The entry stands only for later records, so that the tables get the
     earliest time in whatever order the streams are read.  */
  *entry = (struct spe_repeat){ .pc = record->pc,
				.target = record->target,
				.previous_target = record->previous_target,
				.tag = tag,
				.time = time,
				.count = 1 };
  entry->duration
    = afdo_saturating_add (count_operation (counter, entry) - time, 1);
  entry->count = 0;
}

static size_t
n_repeats (const struct spe_counter *counter)
{
  return (size_t) 1 << (64 - counter->shift);
}

/* Hand all that COUNTER holds to its worker, and forget it.  */

static void
flush (struct spe_counter *counter)
{
  for (size_t i = 0; counter->counts && i < n_repeats (counter); i++)
    {
      struct spe_repeat *entry = &counter->repeats[i];
      if (entry->count > 0)
	count_operation (counter, entry);
      if (entry->duration > 0)
	entry->count = entry->duration = 0;
    }
}

void
spe_counter_start (struct spe_counter *counter, uint64_t n_bytes, bool timed)
{
  unsigned bits = MIN_REPEAT_BITS;

  while (bits < MAX_REPEAT_BITS && n_bytes >> bits > BYTES_PER_REPEAT)
    bits++;
  *counter = (struct spe_counter){ .timed = timed, .shift = 64 - bits };
  counter->repeats = XCNEWVEC (struct spe_repeat, n_repeats (counter));
}

void
spe_counter_aim (struct spe_counter *counter, struct capture_worker *worker,
		 unsigned source, uint64_t period)
{
  struct source_counts *counts = capture_worker_counts (worker, source);

  if (counts != counter->counts || period != counter->period)
    flush (counter);
  counter->worker = worker;
  counter->counts = counts;
  counter->period = period;
}

void
spe_counter_finish (struct spe_counter *counter)
{
  flush (counter);
  free (counter->repeats);
}
