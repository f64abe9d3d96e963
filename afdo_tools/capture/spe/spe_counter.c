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

#define INSTRUCTION_SIZE 4

/* The flags of a branch that fell through, and all those in a tag.  */
#define FELL_THROUGH \
  (SPE_RECORD_BRANCH | SPE_RECORD_CONDITIONAL | SPE_EVENT_NOT_TAKEN)
#define TAG_FLAGS                                            \
  (FELL_THROUGH | SPE_EVENT_MISPREDICTED | SPE_RECORD_MEMORY \
   | SPE_RECORD_STORE | SPE_EVENT_L1_REFILL)

/* Return what the process of BUCKET had at ADDRESS.  */

static inline const struct mapping *
find_mapping (const struct spe_counter *counter,
	      const struct spe_bucket *bucket, uint64_t address)
{
  return mapping_cache_find (&counter->aux.shared->mappings, bucket->tag >> 32,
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
  uint64_t time = counter->aux.reader->file->events.timed ? bucket->time : 0;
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

/* Add BUCKET, which has loads in MAPPING, to the observations.  */

static void
count_load_bucket (const struct spe_counter *counter,
		   const struct spe_bucket *bucket,
		   const struct mapping *mapping)
{
  bool far = bucket->previous_target & SPE_EVENT_LAST_LEVEL_MISS;
  const uint64_t met[AFDO_N_CODE_EVENTS] = {
    [AFDO_LOADS] = bucket->count,
    [AFDO_LOAD_MISSES]
    = far || bucket->tag & SPE_EVENT_L1_REFILL ? bucket->count : 0,
    [AFDO_LAST_LEVEL_MISSES] = far ? bucket->count : 0,
    [AFDO_LOAD_CYCLES] = bucket->cycles,
  };

  count_loads (counter->counts,
	       mapping_place (mapping, spe_code_address (bucket->pc)), met,
	       counter->settings.period);
}

/* Hand over BUCKET, one of those of COUNTER.  */

static void
flush_bucket (struct spe_counter *counter, const struct spe_bucket *bucket)
{
  struct source_counts *counts = counter->counts;
  uint64_t weight = MIN (
    (unsigned __int128) bucket->count * counter->settings.period, UINT64_MAX);
  uint32_t pid = bucket->tag >> 32;

  if (!capture_wants_pid (counter->aux.reader->session->options, pid))
    {
      counts->drops[DROP_OTHER_PROCESS] += bucket->count;
      return;
    }

  /* A copy, since looking up a target may take its place in the cache.  */
  struct mapping mapping
    = *find_mapping (counter, bucket, spe_code_address (bucket->pc));
  if (mapping.file != NO_FILE)
    {
      struct file_share *share = source_counts_share (counts, mapping.file);
      share->records += bucket->count;
      share->items += bucket->count;
      share->period = afdo_saturating_add (share->period, weight);
    }
  else
    counts->drops[mapping.kernel	? DROP_KERNEL
		  : pid == TASK_UNKNOWN ? DROP_UNKNOWN_PROCESS
					: DROP_UNMAPPED]
      += bucket->count;
  count_places (counter, bucket, &mapping, weight);
  if ((bucket->tag & (SPE_RECORD_MEMORY | SPE_RECORD_STORE))
	== SPE_RECORD_MEMORY
      && mapping.counted)
    count_load_bucket (counter, bucket, &mapping);
  counter->seen
    |= (bucket->tag & SPE_RECORD_BRANCH ? RECORDED_TAKEN | RECORDED_NOT_TAKEN
					: RECORDED_OTHER);
}

void
spe_counter_flush (struct spe_counter *counter)
{
  for (size_t i = 1; i <= counter->n_buckets; i++)
    flush_bucket (counter, &counter->buckets[i]);
  if (counter->n_buckets != 0)
    memset (counter->slots, 0, sizeof counter->slots);
  counter->n_buckets = 0;
}

/* Put RECORD, which is of EPOCH and TIME, in a bucket of COUNTER.  */

static inline void
add_record (struct spe_counter *counter, const struct spe_record *record,
	    const struct mapping_epoch *epoch, uint64_t time)
{
  uint64_t cycles = record->flags & SPE_RECORD_MEMORY ? record->target : 0;
  uint64_t pc = record->pc, target = record->target - cycles;
  uint64_t previous = record->previous_target, since = epoch->since;
  uint64_t tag = (uint64_t) epoch->pid << 32 | (record->flags & TAG_FLAGS);
  uint64_t mixed
    = pc + (target << 19) + (previous << 27) + (tag << 12) + since;
  size_t slot = mixed * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);

  for (; counter->slots[slot] != 0; slot = (slot + 1) % (1 << SLOT_BITS))
    {
      struct spe_bucket *bucket = &counter->buckets[counter->slots[slot]];
      if (bucket->pc == pc && bucket->target == target
	  && bucket->previous_target == previous && bucket->tag == tag
	  && bucket->since == since)
	{
	  bucket->count++;
	  bucket->cycles += cycles;
	  bucket->time = MIN (bucket->time, time);
	  return;
	}
    }
  counter->slots[slot] = ++counter->n_buckets;
  counter->buckets[counter->n_buckets]
    = (struct spe_bucket){ pc, target, previous, tag, since, 1, time, cycles };
  if (counter->n_buckets == MAX_BUCKETS)
    spe_counter_flush (counter);
}

/* Add RECORD, of TIME if that is EXACT, to COUNTER for whoever had code at its
   address: TASK, or any task if that is TASK_AMBIGUOUS.  */

static void __attribute__ ((noinline))
add_by_address (struct spe_counter *counter, const struct spe_record *record,
		uint32_t task, uint64_t time, bool exact)
{
  const struct address_owner *owner = aux_owner_of_address (
    &counter->owners, task, spe_code_address (record->pc),
    exact ? time : counter->owners.span.since, time);

  counter->counts->drops[DROP_UNKNOWN_PROCESS] += owner->ambiguous;
  counter->aux.n_ambiguous += owner->ambiguous;
  if (!owner->ambiguous)
    add_record (counter, record, &owner->epoch, exact ? time : owner->until);
}

/* Drop the records of COUNTER from RECORD on that an earlier snapshot had, or
   that were on a wrong path.  Return the first other one, or END.  */

static inline const struct spe_record *
skip_unwanted (struct spe_counter *counter, const struct spe_record *record,
	       const struct spe_record *end)
{
  for (; record < end; record++)
    if (record->time - 1 < counter->last_old_tick)
      counter->counts->drops[DROP_REPEATED_RECORD]++;
    else if (!(record->flags & SPE_EVENT_RETIRED))
      counter->counts->drops[DROP_NOT_RETIRED]++;
    else
      break;
  return record;
}

/* Add to COUNTER the RECORD, and those after it and before END that the same
   task made with the same mappings.  Return the first that is left.  */

static const struct spe_record *
add_for_task (struct spe_counter *counter, const struct spe_record *record,
	      const struct spe_record *end)
{
  const struct aux_reader *reader = counter->aux.reader;
  const struct aux_span *span = &counter->owners.span;

  /* In a guest, the physical counter is ahead of the one that perf uses.  */
  uint64_t limit = counter->settings.physical_time ? span->when : UINT64_MAX;
  uint64_t time = aux_clock_time (&reader->clock, record->time);
  const bool has_ticks = record->time != 0;
  const bool exact = reader->has_clock && has_ticks && time <= limit;
  const struct aux_clock clock
    = exact ? reader->clock : (struct aux_clock){ .zero = time = span->when };

  const uint32_t context = record->context;
  struct time_slice slice
    = aux_owner_find (&counter->owners, context, time, exact);
  struct mapping_epoch epoch
    = address_spaces_epoch (reader->session->spaces, slice.tid, time);
  bool by_address = (slice.tid == TASK_AMBIGUOUS
		     || (!exact && epoch.first_time > span->since));
  uint64_t first = MAX (epoch.first_time, slice.first_time);
  uint64_t last = MIN (MIN (epoch.last_time, slice.last_time), limit);

  counter->latest_time = exact ? time : span->since;
  do
    {
      if (by_address)
	add_by_address (counter, record, slice.tid, time, exact);
      else
	add_record (counter, record, &epoch, time);
      record = skip_unwanted (counter, record + 1, end);
      if (record == end)
	break;
      time = aux_clock_time (&clock, record->time);
    }
  while (record->context == context && (record->time != 0) == has_ticks
	 && time - first <= last - first);
  return record;
}

void
spe_counter_add (struct spe_counter *counter, const struct spe_record *records,
		 size_t n)
{
  const struct spe_record *end = records + n;

  counter->counts->records += n;
  counter->counts->items += n;
  counter->aux.shared->counters[COUNTER_SPE_RECORDS] += n;
  for (records = skip_unwanted (counter, records, end); records < end;)
    records = add_for_task (counter, records, end);
}
