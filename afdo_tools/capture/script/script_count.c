/* Counting the samples that perf script printed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/branch_stack.h"
#include "capture/script/script_reader.h"
#include "capture/text/text_counts.h"
#include "support/count_math.h"

/* Add N times REPEATS to *SUM.  */

static void
add_times (uint64_t *sum, uint64_t n, uint64_t repeats)
{
  afdo_count_add (sum, afdo_count_scale (n, repeats, 1));
}

/* Count SAMPLE, which has been PLACED, into COUNTS, which are of SOURCE.
   Return false if it has a stack that is too short.  */

static bool
count_once (const struct script_sample *sample,
	    const struct stack_sample *placed, enum script_source source,
	    struct source_counts *counts)
{
  if (sample->task == TASK_UNWANTED)
    source_counts_leave_out (counts,
			     source == SCRIPT_STACKS ? sample->n_branches : 1);
  else if (source == SCRIPT_STACKS)
    return branch_stack_count (placed, counts);
  else if (source == SCRIPT_ENTRIES)
    return branch_stack_count_operation (placed, counts);
  else if (source == SCRIPT_PAIRS && sample->addr.value != 0)
    {
      /* The binary's code will tell a branch's target from a load's data.  */
      const uint64_t entry[ENTRY_WORDS]
	= { htole64 (sample->ip.value), htole64 (sample->addr.value) };
      struct stack_sample pair = *placed;
      pair.fields.branches = (const uint8_t *) entry;
      pair.fields.n_branches = 1;
      branch_stack_count_operation (&pair, counts);
    }
  else if (source == SCRIPT_PAIRS || sample->has & TRAIT_IP
	   || sample->n_frames != 0)
    sample_count_address (placed, false, counts);
  return true;
}

/* The same for a SAMPLE that stands for several, whose period is that of all.
   It is counted once with its counters apart, and those are multiplied.  */

static bool
count_repeated (const struct script_sample *sample,
		const struct stack_sample *placed, enum script_source source,
		struct source_counts *counts)
{
  const struct source_counts before = *counts;
  uint64_t n = sample->repeats;

  source_counts_start_counters (counts);
  bool counted = count_once (sample, placed, source, counts);
  const struct source_counts once = *counts;

  counts->shares = before.shares;
  counts->n_share_slots = before.n_share_slots;
  counts->n_shares = before.n_shares;
  counts->records = before.records;
  counts->items = before.items;
  memcpy (counts->drops, before.drops, sizeof before.drops);
  memcpy (counts->counters, before.counters, sizeof before.counters);
  add_times (&counts->records, once.records, n);
  add_times (&counts->items, once.items, n);
  for (size_t i = 0; i < N_DROP_REASONS; i++)
    add_times (&counts->drops[i], once.drops[i], n);
  for (size_t i = 0; i < N_COUNTERS; i++)
    add_times (&counts->counters[i], once.counters[i], n);
  for (const struct file_share *own = once.shares;
       own < once.shares + once.n_share_slots; own++)
    if (own->file != NO_FILE)
      {
	struct file_share *share = source_counts_share (counts, own->file);
	add_times (&share->records, own->records, n);
	add_times (&share->items, own->items, n);
	add_times (&share->ranges, own->ranges, n);
	add_times (&share->period, own->period, 1);
      }
  free (once.shares);
  return counted;
}

/* Count SAMPLE of WORKER, which has been PLACED, as a SOURCE of its event.
   Return as count_once does.  */

static bool
count_as (struct script_worker *worker, const struct script_sample *sample,
	  struct stack_sample *placed, enum script_source source)
{
  const struct script_event *event = &worker->events.items[sample->event];
  struct source_counts *counts
    = capture_worker_counts (worker->shared, event->first_source + source);
  uint64_t period = sample->period;
  bool scaled = (event->period_unit == PERIOD_CYCLES
		 || event->period_unit == PERIOD_INSTRUCTIONS);

  /* With no period, each range counts once.  That of SPE is said to be 1.  */
  if (period == 0 && source == SCRIPT_STACKS)
    period = (sample->n_branches - 1) * (scaled ? SCALABLE_WEIGHT : 1);
  else if (!sample->has_arrow
	   && period <= (event->like_spe || source == SCRIPT_ENTRIES))
    period = TEXT_SAMPLE_PERIOD;
  placed->fields.period
    = afdo_count_scale (MAX (period, 1), sample->repeats, 1);
  return (sample->repeats == 1 ? count_once : count_repeated) (sample, placed,
							       source, counts);
}

void
script_count_sample (struct script_worker *worker,
		     struct script_sample *sample)
{
  const struct script_event *event = &worker->events.items[sample->event];
  const uint64_t *words = worker->chunk.words.items;
  uint64_t *counters = worker->shared->counters;
  enum script_source source = SCRIPT_ADDRESSES;

  if (sample->n_branches != 0)
    source = event->has_stacks ? SCRIPT_STACKS : SCRIPT_ENTRIES;
  else if (sample->has_arrow || (sample->has_addr && event->like_spe))
    source = SCRIPT_PAIRS;
  if (sample->task != TASK_UNWANTED)
    script_place_sample (worker, sample);

  struct stack_sample placed
    = { .fields = { .ip = sample->ip.value,
		    .pid = TASK_OF_PLACES,
		    .time = sample->time,
		    .n_branches = sample->n_branches,
		    .chain_length = sample->n_frames },
	.when = sample->position,
	.position = UINT64_MAX,
	.user_only = event->user_only,
	.period_unit = event->period_unit,
	.mappings = &worker->shared->mappings };
  if (words)
    {
      placed.fields.chain = (const uint8_t *) &words[sample->first_word];
      placed.fields.branches
	= placed.fields.chain + sizeof *words * sample->n_frames;
    }

  bool is_spe = source == SCRIPT_PAIRS && !sample->has_arrow;
  afdo_count_add (&counters[is_spe ? COUNTER_SPE_RECORDS : COUNTER_SAMPLES],
		  sample->repeats);
  add_times (&counters[COUNTER_BRANCH_ENTRIES], sample->n_branches,
	     sample->repeats);
  if (!count_as (worker, sample, &placed, source))
    count_as (worker, sample, &placed, SCRIPT_ADDRESSES);
}
