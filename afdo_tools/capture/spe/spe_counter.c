/* From SPE records to observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each record is a sample by itself: its neighbours tell nothing of what ran
   between them.  So a taken branch is one edge, a branch that fell through is
   noted as such, and anything else is a lone address.

   Which kind comes next is as good as random, and asking costs a processor
   more than all the decoding.  But nearly every record is like an earlier
   one.  So records are first counted as they are, under the state of their
   process's mappings, and each distinct one is looked at once.  */

#include "capture/spe/spe_counter.h"

#include <assert.h>

#define INSTRUCTION_SIZE 4

/* The flags of a branch that fell through, and all those in a tag.  The one
   that every record has keeps it out of the unused bucket.  */
#define FELL_THROUGH \
  (SPE_RECORD_BRANCH | SPE_RECORD_CONDITIONAL | SPE_EVENT_NOT_TAKEN)
#define TAG_FLAGS (FELL_THROUGH | SPE_EVENT_MISPREDICTED | SPE_EVENT_RETIRED)

/* Return what the process of BUCKET had at ADDRESS.  */

static inline const struct mapping *
find_mapping (const struct spe_counter *counter,
	      const struct spe_bucket *bucket, uint64_t address)
{
  return mapping_cache_find (&counter->worker->mappings, bucket->tag >> 32,
			     bucket->time, address);
}

/* Count the straight run that ends in BUCKET, a taken branch in MAPPING, with
   WEIGHT and TIME.  Any other record names the start of its run too, but a run
   has only one such branch, so this way a long run is seen no more often than
   a short one.  */

static void
count_run (const struct spe_counter *counter, const struct spe_bucket *bucket,
	   const struct mapping *mapping, uint64_t weight, uint64_t time)
{
  uint64_t start = spe_code_address (bucket->previous_target);
  uint64_t end = spe_code_address (bucket->pc);

  if (start == 0 || !mapping->counted)
    return;

  /* What looks like two mappings may be two parts of one.  */
  const struct mapping *first = find_mapping (counter, bucket, start);
  uint64_t from = mapping_place (first, start);
  uint64_t to = mapping_place (mapping, end);
  if (first->file != mapping->file || to - from != end - start)
    counter->counts->drops[DROP_LEAVING_RANGE] += bucket->count;
  else if (start > end)
    counter->counts->drops[DROP_REVERSED_RANGE] += bucket->count;
  else
    afdo_count_table_add (&counter->counts->places.ranges, from, to, weight,
			  time);
}

/* Add BUCKET, which lies in MAPPING and has WEIGHT, to the observations.  */

static void
count_places (const struct spe_counter *counter,
	      const struct spe_bucket *bucket, const struct mapping *mapping,
	      uint64_t weight)
{
  struct observations *places = &counter->counts->places;
  uint64_t from = spe_code_address (bucket->pc);
  uint64_t to = spe_code_address (bucket->target);
  uint64_t time = counter->timed ? bucket->time : 0;
  bool fell_through = (bucket->tag & FELL_THROUGH) == FELL_THROUGH;

  /* Some cores say "not taken" of branches that always are.  The target
     still counts, unless it is just what a branch not taken would have.  */
  if (fell_through || to == 0
      || (bucket->tag & SPE_EVENT_NOT_TAKEN && to == from + INSTRUCTION_SIZE))
    {
      if (mapping->counted)
	afdo_count_table_add (fell_through ? &places->not_taken
					   : &places->addresses,
			      mapping_place (mapping, from), 0, weight, time);
      if (fell_through && bucket->tag & SPE_EVENT_MISPREDICTED)
	count_edge (&places->mispredicted, mapping, from, mapping,
		    from + INSTRUCTION_SIZE, weight, time);
      return;
    }

  const struct mapping *target = find_mapping (counter, bucket, to);
  count_edge (&places->taken, mapping, from, target, to, weight, time);
  if (bucket->tag & SPE_EVENT_MISPREDICTED)
    count_edge (&places->mispredicted, mapping, from, target, to, weight,
		time);
  count_run (counter, bucket, mapping, weight, time);
}

/* Credit BUCKET, of WEIGHT, to the file of MAPPING, or drop it if none.  */

static void
credit_file (struct source_counts *counts, const struct spe_bucket *bucket,
	     const struct mapping *mapping, uint64_t weight)
{
  if (mapping->file != NO_FILE)
    {
      struct file_share *share = source_counts_share (counts, mapping->file);
      share->records += bucket->count;
      share->items += bucket->count;
      share->period = afdo_saturating_add (share->period, weight);
    }
  else if (mapping->kernel)
    counts->drops[DROP_KERNEL] += bucket->count;
  else if (bucket->tag >> 32 == TASK_UNKNOWN)
    counts->drops[DROP_UNKNOWN_PROCESS] += bucket->count;
  else
    counts->drops[DROP_UNMAPPED] += bucket->count;
}

void
spe_counter_flush (struct spe_counter *counter)
{
  for (size_t i = 1; i <= counter->n_buckets; i++)
    {
      const struct spe_bucket *bucket = &counter->buckets[i];
      uint64_t weight;

      /* A copy, since looking up a target may take its place in the cache.  */
      struct mapping mapping
	= *find_mapping (counter, bucket, spe_code_address (bucket->pc));
      if (__builtin_mul_overflow (bucket->count, counter->period, &weight))
	weight = UINT64_MAX;
      credit_file (counter->counts, bucket, &mapping, weight);
      count_places (counter, bucket, &mapping, weight);
      counter->seen |= (bucket->tag & SPE_RECORD_BRANCH
			  ? RECORDED_TAKEN | RECORDED_NOT_TAKEN
			  : RECORDED_OTHER);
    }
  if (counter->n_buckets != 0)
    memset (counter->slots, 0, sizeof counter->slots);
  counter->n_buckets = 0;
}

/* Return an empty bucket for RECORD, which is of EPOCH.  */

static inline struct spe_bucket
bucket_for (const struct spe_record *record, const struct mapping_epoch *epoch)
{
  return (struct spe_bucket){ record->pc,
			      record->target,
			      record->previous_target,
			      (uint64_t) epoch->pid << 32
				| (record->flags & TAG_FLAGS),
			      epoch->since,
			      0,
			      record->time };
}

static inline bool
are_alike (const struct spe_bucket *a, const struct spe_bucket *b)
{
  return !((a->pc ^ b->pc) | (a->target ^ b->target)
	   | (a->previous_target ^ b->previous_target) | (a->tag ^ b->tag)
	   | (a->since ^ b->since));
}

/* Return the bucket of COUNTER for RECORD, which is of EPOCH.  Look for it
   from SLOT on, and start one if there is none.  */

static struct spe_bucket *__attribute__ ((noinline))
intern_bucket (struct spe_counter *counter, const struct spe_record *record,
	       const struct mapping_epoch *epoch, size_t slot)
{
  struct spe_bucket key = bucket_for (record, epoch),
		    *buckets = counter->buckets;

  if (counter->n_buckets == MAX_BUCKETS)
    spe_counter_flush (counter);
  for (; counter->slots[slot] != 0; slot = (slot + 1) % (1 << SLOT_BITS))
    if (are_alike (&buckets[counter->slots[slot]], &key))
      return &buckets[counter->slots[slot]];

  counter->slots[slot] = ++counter->n_buckets;
  buckets[counter->n_buckets] = key;
  return &buckets[counter->n_buckets];
}

void
spe_counter_add (struct spe_counter *counter,
		 const struct mapping_epoch *restrict epoch,
		 const struct spe_record *records, size_t n)
{
  uint32_t slots[SPE_BATCH_SIZE];

  assert (n <= SPE_BATCH_SIZE);

  /* The capture streams through the cache and pushes the table out, so fetch
     the buckets well before they are needed.  */
  for (size_t i = 0; i < n; i++)
    {
      struct spe_bucket key = bucket_for (&records[i], epoch);
      uint64_t mixed
	= (key.pc + (key.target << 19) + (key.previous_target << 27)
	   + (key.tag << 12) + key.since);
      slots[i] = mixed * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
      __builtin_prefetch (&counter->buckets[counter->slots[slots[i]]]);
    }

  for (size_t i = 0; i < n; i++)
    {
      struct spe_bucket key = bucket_for (&records[i], epoch);
      struct spe_bucket *bucket = &counter->buckets[counter->slots[slots[i]]];

      if (!are_alike (bucket, &key))
	bucket = intern_bucket (counter, &records[i], epoch, slots[i]);
      bucket->count++;
      if (key.time < bucket->time)
	bucket->time = key.time;
    }
}
