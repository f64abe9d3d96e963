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
   one.  So records are first counted as they are, under a number for the state
   of their process's mappings, and each distinct one is looked at once.  */

#include "capture/spe/spe_counter.h"

#include <assert.h>

#define INSTRUCTION_SIZE 4

/* The size of the table, which is kept mostly empty to make probes short.  */
#define MIN_SLOT_BITS 10
#define MAX_SLOT_BITS 15
#define BYTES_PER_SLOT 256
#define SLOTS_PER_BUCKET 4

/* The epochs whose numbers are remembered.  */
#define N_EPOCHS 256

/* The flags that bear on how a record is counted.  An epoch's number goes
   above them.  */
#define COUNTED_FLAGS                                                    \
  (SPE_EVENT_NOT_TAKEN | SPE_EVENT_MISPREDICTED | SPE_RECORD_CONDITIONAL \
   | SPE_RECORD_BRANCH)
#define EPOCH_SHIFT 32

/* Some records that are alike.  */

struct bucket
{
  uint64_t pc;
  uint64_t target;
  uint64_t previous_target;
  uint64_t tag;

  uint64_t count;

  /* The earliest of their times.  */
  uint64_t time;

  uint32_t pid;

  /* The slot that leads here.  */
  uint32_t slot;
};

/* What stands in a tag for the mappings that PID has had SINCE.  */

struct epoch_number
{
  uint64_t since;
  uint32_t pid;
  uint32_t number;
};

struct spe_counter
{
  struct capture_worker *worker;
  struct source_counts *counts;
  uint64_t period;
  bool timed;
  struct spe_kinds kinds;

  /* An open hash table of indices into BUCKETS, whose first is never used.
     There are 1 << SLOT_BITS slots.  */
  uint16_t *slots;
  unsigned slot_bits;
  struct bucket *buckets;
  size_t n_buckets;
  size_t max_buckets;

  /* By process.  A number of 0 marks a free one.  */
  struct epoch_number epochs[N_EPOCHS];
  uint32_t last_number;
};

struct spe_counter *
spe_counter_new (uint64_t n_bytes, bool timed)
{
  struct spe_counter *counter = XCNEW (struct spe_counter);
  unsigned bits = MIN_SLOT_BITS;

  while (bits < MAX_SLOT_BITS && n_bytes >> bits > BYTES_PER_SLOT)
    bits++;
  counter->timed = timed;
  counter->slot_bits = bits;
  counter->slots = XCNEWVEC (uint16_t, 1 << bits);
  counter->max_buckets = (1 << bits) / SLOTS_PER_BUCKET;
  counter->buckets = XNEWVEC (struct bucket, counter->max_buckets + 1);
  counter->buckets[0] = (struct bucket){ 0 };
  return counter;
}

void
spe_counter_free (struct spe_counter *counter)
{
  free (counter->slots);
  free (counter->buckets);
  free (counter);
}

/* Return what the process of BUCKET had at ADDRESS, trying NEARBY first.  */

static inline const struct mapping *
find_mapping (const struct spe_counter *counter, const struct bucket *bucket,
	      const struct mapping *nearby, uint64_t address)
{
  return (mapping_holds (nearby, address)
	    ? nearby
	    : mapping_cache_find (&counter->worker->mappings, bucket->pid,
				  bucket->time, address));
}

/* Count the straight run that ends in BUCKET, a taken branch in MAPPING, with
   WEIGHT and TIME.  Any other record names the start of its run too, but a run
   has only one such branch, so this way a long run is seen no more often than
   a short one.  */

static void
count_run (const struct spe_counter *counter, const struct bucket *bucket,
	   const struct mapping *mapping, uint64_t weight, uint64_t time)
{
  uint64_t start = spe_code_address (bucket->previous_target);
  uint64_t end = spe_code_address (bucket->pc);

  if (start == 0 || !mapping->counted)
    return;

  /* What looks like two mappings may be two parts of one.  */
  const struct mapping *first = find_mapping (counter, bucket, mapping, start);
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
count_places (const struct spe_counter *counter, const struct bucket *bucket,
	      const struct mapping *mapping, uint64_t weight)
{
  const uint64_t fall_through
    = SPE_RECORD_BRANCH | SPE_RECORD_CONDITIONAL | SPE_EVENT_NOT_TAKEN;
  struct observations *places = &counter->counts->places;
  uint64_t from = spe_code_address (bucket->pc);
  uint64_t to = spe_code_address (bucket->target);
  uint64_t time = counter->timed ? bucket->time : 0;
  bool fell_through = (bucket->tag & fall_through) == fall_through;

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

  const struct mapping *target = find_mapping (counter, bucket, mapping, to);
  count_edge (&places->taken, mapping, from, target, to, weight, time);
  if (bucket->tag & SPE_EVENT_MISPREDICTED)
    count_edge (&places->mispredicted, mapping, from, target, to, weight,
		time);
  count_run (counter, bucket, mapping, weight, time);
}

/* Credit BUCKET, of WEIGHT, to the file of MAPPING, or drop it if none.  */

static void
credit_file (struct source_counts *counts, const struct bucket *bucket,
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
  else if (bucket->pid == TASK_UNKNOWN)
    counts->drops[DROP_UNKNOWN_PROCESS] += bucket->count;
  else
    counts->drops[DROP_UNMAPPED] += bucket->count;
}

/* Hand over the buckets of COUNTER, but let the epochs keep their numbers.  */

static void
empty_table (struct spe_counter *counter)
{
  /* A copy, since looking up a target may take its place in the cache.  */
  struct mapping mapping = { 0 };

  for (size_t i = 1; i <= counter->n_buckets; i++)
    {
      const struct bucket *bucket = &counter->buckets[i];
      uint64_t pc = spe_code_address (bucket->pc);
      uint64_t weight;

      if (!mapping_holds (&mapping, pc)
	  || (bucket->tag ^ bucket[-1].tag) >> EPOCH_SHIFT)
	mapping = *mapping_cache_find (&counter->worker->mappings, bucket->pid,
				       bucket->time, pc);
      if (__builtin_mul_overflow (bucket->count, counter->period, &weight))
	weight = UINT64_MAX;
      credit_file (counter->counts, bucket, &mapping, weight);
      count_places (counter, bucket, &mapping, weight);
      counter->kinds.branches |= (bucket->tag & SPE_RECORD_BRANCH) != 0;
      counter->kinds.others |= (bucket->tag & SPE_RECORD_BRANCH) == 0;
      counter->slots[bucket->slot] = 0;
    }
  counter->n_buckets = 0;
}

void
spe_counter_flush (struct spe_counter *counter)
{
  empty_table (counter);
  memset (counter->epochs, 0, sizeof counter->epochs);
  counter->last_number = 0;
}

void
spe_counter_aim (struct spe_counter *counter, struct capture_worker *worker,
		 struct source_counts *counts, uint64_t period)
{
  if (counts != counter->counts || period != counter->period)
    empty_table (counter);
  counter->worker = worker;
  counter->counts = counts;
  counter->period = period;
}

struct spe_kinds
spe_counter_kinds (const struct spe_counter *counter)
{
  return counter->kinds;
}

/* Return a number, never 0, that COUNTER has given to no epoch but EPOCH.  */

static uint64_t
number_epoch (struct spe_counter *counter, const struct mapping_epoch *epoch)
{
  struct epoch_number *known = &counter->epochs[epoch->pid % N_EPOCHS];

  if (known->number == 0 || known->pid != epoch->pid
      || known->since != epoch->since)
    {
      if (counter->last_number == UINT32_MAX)
	spe_counter_flush (counter);
      *known = (struct epoch_number){ epoch->since, epoch->pid,
				      ++counter->last_number };
    }
  return known->number;
}

static inline bool
is_bucket_of (const struct bucket *bucket, const struct spe_record *record,
	      uint64_t tag)
{
  return ((bucket->pc ^ record->pc) | (bucket->target ^ record->target)
	  | (bucket->previous_target ^ record->previous_target)
	  | (bucket->tag ^ tag))
	 == 0;
}

/* Return the bucket of COUNTER for RECORD, which is of process PID and has
   TAG. Look for it from SLOT on, and start one if there is none.  */

static struct bucket *__attribute__ ((noinline))
intern_bucket (struct spe_counter *counter, const struct spe_record *record,
	       uint64_t tag, uint32_t pid, size_t slot)
{
  size_t mask = ((size_t) 1 << counter->slot_bits) - 1;

  if (counter->n_buckets == counter->max_buckets)
    empty_table (counter);
  for (; counter->slots[slot] != 0; slot = (slot + 1) & mask)
    if (is_bucket_of (&counter->buckets[counter->slots[slot]], record, tag))
      return &counter->buckets[counter->slots[slot]];

  struct bucket *bucket = &counter->buckets[++counter->n_buckets];
  counter->slots[slot] = counter->n_buckets;
  *bucket = (struct bucket){ .pc = record->pc,
			     .target = record->target,
			     .previous_target = record->previous_target,
			     .tag = tag,
			     .time = record->time,
			     .pid = pid,
			     .slot = slot };
  return bucket;
}

static inline uint64_t
tag_of (const struct spe_record *record, uint64_t epoch_number)
{
  return epoch_number << EPOCH_SHIFT | (record->flags & COUNTED_FLAGS);
}

void
spe_counter_add (struct spe_counter *counter,
		 const struct mapping_epoch *epoch,
		 const struct spe_record *records, size_t n)
{
  const uint64_t number = number_epoch (counter, epoch);
  const unsigned shift = 64 - counter->slot_bits;
  const uint16_t *slots = counter->slots;
  struct bucket *buckets = counter->buckets;
  uint32_t homes[SPE_BATCH_SIZE];

  assert (n <= SPE_BATCH_SIZE);

  /* The capture streams through the cache and pushes the table out, so fetch
     the buckets well before they are needed.  */
  for (size_t i = 0; i < n; i++)
    {
      const struct spe_record *record = &records[i];
      uint64_t mixed = (record->pc + (record->target << 19)
			+ (record->previous_target << 27)
			+ (tag_of (record, number) << 12));
      homes[i] = mixed * 0x9e3779b97f4a7c15 >> shift;
      __builtin_prefetch (&buckets[slots[homes[i]]]);
    }

  for (size_t i = 0; i < n; i++)
    {
      const struct spe_record *record = &records[i];
      uint64_t tag = tag_of (record, number);
      struct bucket *bucket = &buckets[slots[homes[i]]];

      if (!is_bucket_of (bucket, record, tag))
	bucket = intern_bucket (counter, record, tag, epoch->pid, homes[i]);
      bucket->count++;
      if (record->time < bucket->time)
	bucket->time = record->time;
    }
}
