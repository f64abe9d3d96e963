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
   one.  So records are first tallied as they are, under a number for the state
   of their process's mappings, and each distinct one is looked at once.  */

#include "capture/spe/spe_counter.h"

#define INSTRUCTION_SIZE 4

/* The size of the table, which is kept mostly empty to make probes short.  */
#define MIN_SLOT_BITS 10
#define MAX_SLOT_BITS 15
#define BYTES_PER_SLOT 256
#define SLOTS_PER_TALLY 4

/* The epochs whose numbers are remembered.  */
#define N_EPOCHS 256

/* The flags that bear on how a record is counted.  An epoch's number goes
   above them.  */
#define COUNTED_FLAGS                                                    \
  (SPE_EVENT_NOT_TAKEN | SPE_EVENT_MISPREDICTED | SPE_RECORD_CONDITIONAL \
   | SPE_RECORD_BRANCH)
#define EPOCH_SHIFT 32

/* Some records that are alike.  */

struct tally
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

  /* An open hash table of indices into TALLIES, whose first is never used.
     There are 1 << SLOT_BITS slots.  */
  uint16_t *slots;
  unsigned slot_bits;
  struct tally *tallies;
  size_t n_tallies;
  size_t max_tallies;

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
  counter->max_tallies = (1 << bits) / SLOTS_PER_TALLY;
  counter->tallies = XNEWVEC (struct tally, counter->max_tallies + 1);
  counter->tallies[0] = (struct tally){ 0 };
  return counter;
}

void
spe_counter_free (struct spe_counter *counter)
{
  free (counter->slots);
  free (counter->tallies);
  free (counter);
}

/* Return what the process of TALLY had at ADDRESS, trying NEARBY first.  */

static inline const struct mapping *
find_mapping (const struct spe_counter *counter, const struct tally *tally,
	      const struct mapping *nearby, uint64_t address)
{
  return (mapping_holds (nearby, address)
	    ? nearby
	    : mapping_cache_find (&counter->worker->mappings, tally->pid,
				  tally->time, address));
}

/* Count the straight run that ends in TALLY, a taken branch in MAPPING, with
   WEIGHT and TIME.  Any other record names the start of its run too, but a run
   has only one such branch, so this way a long run is seen no more often than
   a short one.  */

static void
count_run (const struct spe_counter *counter, const struct tally *tally,
	   const struct mapping *mapping, uint64_t weight, uint64_t time)
{
  uint64_t start = spe_code_address (tally->previous_target);
  uint64_t end = spe_code_address (tally->pc);

  if (start == 0 || !mapping->counted)
    return;

  /* What looks like two mappings may be two parts of one.  */
  const struct mapping *first = find_mapping (counter, tally, mapping, start);
  uint64_t from = mapping_place (first, start);
  uint64_t to = mapping_place (mapping, end);
  if (first->file != mapping->file || to - from != end - start)
    counter->counts->drops[DROP_LEAVING_RANGE] += tally->count;
  else if (start > end)
    counter->counts->drops[DROP_REVERSED_RANGE] += tally->count;
  else
    afdo_count_table_add (&counter->counts->places.ranges, from, to, weight,
			  time);
}

/* Add TALLY, which lies in MAPPING and has WEIGHT, to the observations.  */

static void
count_places (const struct spe_counter *counter, const struct tally *tally,
	      const struct mapping *mapping, uint64_t weight)
{
  const uint64_t fall_through
    = SPE_RECORD_BRANCH | SPE_RECORD_CONDITIONAL | SPE_EVENT_NOT_TAKEN;
  struct observations *places = &counter->counts->places;
  uint64_t from = spe_code_address (tally->pc);
  uint64_t to = spe_code_address (tally->target);
  uint64_t time = counter->timed ? tally->time : 0;
  bool fell_through = (tally->tag & fall_through) == fall_through;

  /* Some cores say "not taken" of branches that always are.  The target
     still counts, unless it is just what a branch not taken would have.  */
  if (fell_through || to == 0
      || (tally->tag & SPE_EVENT_NOT_TAKEN && to == from + INSTRUCTION_SIZE))
    {
      if (mapping->counted)
	afdo_count_table_add (fell_through ? &places->not_taken
					   : &places->addresses,
			      mapping_place (mapping, from), 0, weight, time);
      if (fell_through && tally->tag & SPE_EVENT_MISPREDICTED)
	count_edge (&places->mispredicted, mapping, from, mapping,
		    from + INSTRUCTION_SIZE, weight, time);
      return;
    }

  const struct mapping *target = find_mapping (counter, tally, mapping, to);
  count_edge (&places->taken, mapping, from, target, to, weight, time);
  if (tally->tag & SPE_EVENT_MISPREDICTED)
    count_edge (&places->mispredicted, mapping, from, target, to, weight,
		time);
  count_run (counter, tally, mapping, weight, time);
}

/* Credit TALLY, of WEIGHT, to the file of MAPPING, or drop it if none.  */

static void
credit_file (struct source_counts *counts, const struct tally *tally,
	     const struct mapping *mapping, uint64_t weight)
{
  if (mapping->file != NO_FILE)
    {
      struct file_share *share = source_counts_share (counts, mapping->file);
      share->records += tally->count;
      share->items += tally->count;
      share->period = afdo_saturating_add (share->period, weight);
    }
  else if (mapping->kernel)
    counts->drops[DROP_KERNEL] += tally->count;
  else if (tally->pid == TASK_UNKNOWN)
    counts->drops[DROP_UNKNOWN_PROCESS] += tally->count;
  else
    counts->drops[DROP_UNMAPPED] += tally->count;
}

/* Hand over the tallies of COUNTER, but let the epochs keep their numbers.  */

static void
empty_table (struct spe_counter *counter)
{
  /* A copy, since looking up a target may take its place in the cache.  */
  struct mapping mapping = { 0 };

  for (size_t i = 1; i <= counter->n_tallies; i++)
    {
      const struct tally *tally = &counter->tallies[i];
      uint64_t pc = spe_code_address (tally->pc);
      uint64_t weight;

      if (!mapping_holds (&mapping, pc)
	  || (tally->tag ^ tally[-1].tag) >> EPOCH_SHIFT)
	mapping = *mapping_cache_find (&counter->worker->mappings, tally->pid,
				       tally->time, pc);
      if (__builtin_mul_overflow (tally->count, counter->period, &weight))
	weight = UINT64_MAX;
      credit_file (counter->counts, tally, &mapping, weight);
      count_places (counter, tally, &mapping, weight);
      counter->kinds.branches |= (tally->tag & SPE_RECORD_BRANCH) != 0;
      counter->kinds.others |= (tally->tag & SPE_RECORD_BRANCH) == 0;
      counter->slots[tally->slot] = 0;
    }
  counter->n_tallies = 0;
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
is_tally_of (const struct tally *tally, const struct spe_record *record,
	     uint64_t tag)
{
  return ((tally->pc ^ record->pc) | (tally->target ^ record->target)
	  | (tally->previous_target ^ record->previous_target)
	  | (tally->tag ^ tag))
	 == 0;
}

/* Return the tally of COUNTER for RECORD, which is of process PID and has TAG.
   Look for it from SLOT on, and start one if there is none.  */

static struct tally *__attribute__ ((noinline))
intern_tally (struct spe_counter *counter, const struct spe_record *record,
	      uint64_t tag, uint32_t pid, size_t slot)
{
  size_t mask = ((size_t) 1 << counter->slot_bits) - 1;

  if (counter->n_tallies == counter->max_tallies)
    empty_table (counter);
  for (; counter->slots[slot] != 0; slot = (slot + 1) & mask)
    if (is_tally_of (&counter->tallies[counter->slots[slot]], record, tag))
      return &counter->tallies[counter->slots[slot]];

  struct tally *tally = &counter->tallies[++counter->n_tallies];
  counter->slots[slot] = counter->n_tallies;
  *tally = (struct tally){ .pc = record->pc,
			   .target = record->target,
			   .previous_target = record->previous_target,
			   .tag = tag,
			   .time = record->time,
			   .pid = pid,
			   .slot = slot };
  return tally;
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
  struct tally *tallies = counter->tallies;
  uint32_t homes[SPE_BATCH_SIZE];

  /* The capture streams through the cache and pushes the table out, so fetch
     the tallies well before they are needed.  */
  for (size_t i = 0; i < n; i++)
    {
      const struct spe_record *record = &records[i];
      uint64_t mixed = (record->pc + (record->target << 19)
			+ (record->previous_target << 27)
			+ (tag_of (record, number) << 12));
      homes[i] = mixed * 0x9e3779b97f4a7c15 >> shift;
      __builtin_prefetch (&tallies[slots[homes[i]]]);
    }

  for (size_t i = 0; i < n; i++)
    {
      const struct spe_record *record = &records[i];
      uint64_t tag = tag_of (record, number);
      struct tally *tally = &tallies[slots[homes[i]]];

      if (!is_tally_of (tally, record, tag))
	tally = intern_tally (counter, record, tag, epoch->pid, homes[i]);
      tally->count++;
      if (record->time < tally->time)
	tally->time = record->time;
    }
}
