/* Moving counts from places in files to addresses in binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/collect/evidence.h"

#include "capture/core/branch_stack.h"
#include "support/count_math.h"

/* What the key of a table stands for.  */

enum key_kind
{
  KEY_RUN,
  KEY_RANGE,
  KEY_EDGE,
  KEY_ADDRESS
};

void
destination_start (struct destination *destination,
		   const struct mapped_file *file)
{
  const struct file_target *target = &destination->target;
  const struct elf_image *taken_for
    = file->code ? file->code->target.image : NULL;
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (target->image, &n);

  for (size_t i = 0; i < n; i++)
    if (segments[i].size > destination->code.size)
      destination->code = segments[i];
  if (target->anchored)
    destination->code.offset = destination->code.address - target->bias;
  destination->mistaken = taken_for && taken_for != target->image;
}

/* Add the weight of ENTRY to TABLE, under the addresses FROM and TO, unless
   both are outside.  */

static inline void
add (struct afdo_count_table *table, uint64_t from, uint64_t to,
     const struct afdo_count_entry *entry)
{
  if (from != ADDRESS_OUTSIDE || to != ADDRESS_OUTSIDE)
    afdo_count_table_add (table, from, to, entry->weight, entry->first_time);
}

/* Add the edge of RUN, with the weight of ENTRY, to OBSERVATIONS.  */

static void
add_run_edge (struct observations *observations, struct branch_run run,
	      const struct afdo_count_entry *entry)
{
  add (&observations->taken, run.from, run.to, entry);
  if (run.mispredicted)
    add (&observations->mispredicted, run.from, run.to, entry);
}

void
evidence_finish (struct binary_evidence *evidence)
{
  struct observations *observations = &evidence->observations;

  /* Most runs have a range and an edge of their own.  */
  afdo_count_table_reserve (&observations->ranges, evidence->runs.n_entries);
  afdo_count_table_reserve (&observations->taken, evidence->runs.n_entries);
  AFDO_FOR_EACH_COUNT (entry, evidence->runs)
    {
      struct branch_run run = branch_run_unpack (entry);
      add (&observations->ranges, run.start, run.from, entry);
      add_run_edge (observations, run, entry);
    }
  afdo_count_table_free (&evidence->runs);
}

/* Add ENTRY, whose key is of KIND and lies in TARGET, to TABLE.  Return true
   if it is in the code, or for an edge if its source is.  */

static bool
add_entry (const struct file_target *target, enum key_kind kind,
	   const struct afdo_count_entry *entry,
	   struct afdo_count_table *table)
{
  uint64_t from = file_target_address (target, entry->from);
  uint64_t to = kind == KEY_ADDRESS ? entry->to
				    : file_target_address (target, entry->to);
  bool inside
    = from != ADDRESS_OUTSIDE
      && (kind != KEY_RANGE
	  || (to != ADDRESS_OUTSIDE && to - from == entry->to - entry->from));

  if (inside || kind == KEY_EDGE)
    add (table, from, to, entry);
  return inside;
}

/* Add ENTRY, a run, to DESTINATION.  Return true if its range is in the code.
   Nearly all lie in the largest piece of that, and can stay packed.  */

static inline bool
add_run (const struct destination *destination,
	 const struct afdo_count_entry *entry)
{
  const struct elf_code_segment *code = &destination->code;
  const struct file_target *target = &destination->target;
  struct binary_evidence *evidence = destination->evidence;
  struct branch_run run = branch_run_unpack (entry);
  uint64_t base
    = entry->from - (PLACE_OFFSET (entry->from) & ~PLACE_COPY) + code->offset;

  if (run.start - base < code->size && run.from - base < code->size
      && run.to - base < code->size)
    {
      afdo_count_table_add (&evidence->runs, run.from - base + code->address,
			    entry->to, entry->weight, entry->first_time);
      return true;
    }

  const struct afdo_count_entry range
    = { run.start, run.from, entry->weight, entry->first_time };
  run.from = file_target_address (target, run.from);
  run.to = file_target_address (target, run.to);
  add_run_edge (&evidence->observations, run, entry);
  return add_entry (target, KEY_RANGE, &range, &evidence->observations.ranges);
}

/* Add the entries of TABLE, whose keys are of KIND, to the table at OFFSET in
   the observations of their DESTINATIONS.  If WEIGH, note there how much is in
   the code.  */

static inline __attribute__ ((always_inline)) void
add_table (const struct afdo_count_table *table, enum key_kind kind,
	   size_t offset, bool weigh, const struct destination *destinations)
{
  AFDO_FOR_EACH_COUNT (entry, *table)
    {
      uint64_t place
	= entry->from == ADDRESS_OUTSIDE ? entry->to : entry->from;
      const struct destination *to = &destinations[PLACE_FILE (place)];
      struct binary_evidence *evidence = to->evidence;
      if (!evidence || (place & to->target.false_copies))
	continue;

      void *sum = (char *) &evidence->observations + offset;
      bool inside = kind == KEY_RUN
		      ? add_run (to, entry)
		      : add_entry (&to->target, kind, entry, sum);
      if (weigh && entry->from != ADDRESS_OUTSIDE)
	afdo_count_add (inside ? &evidence->weight_inside
			       : &evidence->weight_outside,
			entry->weight);
    }
}

void
evidence_add_counts (const struct source_counts *counts,
		     const struct destination *destinations)
{
  enum evidence kind = counts->session->sources.items[counts->source].evidence;

  /* In a stack or a trace, the range that an edge ends is weighed for it.  */
  const struct
  {
    size_t offset;
    enum key_kind kind;
    bool weigh;
  } tables[] = {
    { offsetof (struct observations, ranges), KEY_RANGE, true },
    { offsetof (struct observations, half), KEY_RANGE, false },
    { offsetof (struct observations, taken), KEY_EDGE,
      kind < EVIDENCE_STACKS },
    { offsetof (struct observations, mispredicted), KEY_EDGE, false },
    { offsetof (struct observations, thunked), KEY_EDGE, false },
    { offsetof (struct observations, not_taken), KEY_ADDRESS, true },
    { offsetof (struct observations, addresses), KEY_ADDRESS, true },
    { offsetof (struct observations, loads), KEY_ADDRESS, false },
  };

  for (size_t i = 0; i < counts->n_share_slots; i++)
    {
      const struct file_share *share = &counts->shares[i];
      struct binary_evidence *evidence = destinations[share->file].evidence;
      if (!evidence)
	continue;

      evidence->items += share->items;
      evidence->weight_outside += share->mismatches;
      evidence->observations.n_samples += share->records;
      evidence->observations.n_gaps += share->gaps;
      if (kind == EVIDENCE_STACKS)
	evidence->observations.n_ranges += share->ranges;
      afdo_count_add (&evidence->observations.total_period, share->period);
    }
  add_table (&counts->runs, KEY_RUN, 0, true, destinations);
  for (size_t i = 0; i < ARRAY_SIZE (tables); i++)
    add_table (
      (const void *) ((const char *) &counts->places + tables[i].offset),
      tables[i].kind, tables[i].offset, tables[i].weigh, destinations);
}

/* Add RUN, which lies in TARGET, to TABLE.  */

static void
add_context_run (const struct file_target *target, struct context_run run,
		 struct context_table *table)
{
  const struct calling_context *context = run.context;
  uint64_t returns[MAX_CONTEXT_DEPTH];

  if (run.start != RUN_LACKS)
    run.start = file_target_address (target, run.start);
  if (run.to != RUN_LACKS)
    run.to = file_target_address (target, run.to);
  run.from = file_target_address (target, run.from);
  if (run.start == ADDRESS_OUTSIDE || run.from == ADDRESS_OUTSIDE)
    return;

  for (uint32_t i = 0; i < context->depth; i++)
    returns[i] = file_target_address (target, context->returns[i]);
  run.context
    = context->name
	? context_table_named (table, context->name, strlen (context->name))
	: context_table_chain (table, returns, context->depth);
  context_table_add (table, &run);
}

void
evidence_add_contexts (const struct context_table *contexts,
		       const struct destination *destinations)
{
  for (size_t i = 0; i < contexts->n_slots; i++)
    {
      const struct context_run *run = context_table_slot (contexts, i);
      if (!run->context || run->from == ADDRESS_OUTSIDE)
	continue;

      const struct destination *to = &destinations[PLACE_FILE (run->from)];
      if (!to->evidence || to->mistaken)
	continue;

      struct context_table *table = &to->evidence->observations.contexts;
      context_table_trim (table, contexts->n_cuts);
      add_context_run (&to->target, *run, table);
    }
}
