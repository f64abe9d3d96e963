/* From places in mapped files to the addresses of binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/translation.h"

#include "capture/core/branch_run.h"
#include "support/count_math.h"

/* Return the target for IMAGE.  A kernel is ANCHORED with BIAS.  */

static struct file_target
make_target (const struct elf_image *image, bool anchored, uint64_t bias)
{
  struct file_target target
    = { .image = image, .anchored = anchored, .bias = bias };
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (image, &n);

  for (size_t i = 0; i < n; i++)
    if (segments[i].size > target.code.size)
      target.code = segments[i];
  if (anchored)
    target.code.offset = target.code.address - bias;
  return target;
}

void
file_target_set (struct file_target *target, const struct mapped_file *file,
		 const struct elf_image *image, struct afdo_diagnostics *diag)
{
  const char *anchor = file->identity.anchor;
  uint64_t address;

  if (file->identity.kind != FILE_KERNEL)
    {
      *target = make_target (image, false, 0);
      target->false_copies = file->false_copies;
    }
  else if (!anchor)
    afdo_warn (
      diag,
      _ ("%s: the capture hides where the kernel lay; record as root, "
	 "with kernel.kptr_restrict set to 0"),
      elf_image_path (image));
  else if (!elf_image_symbol_address (image, anchor, &address))
    afdo_warn (diag,
	       _ ("%s: there is no symbol %s, by which the capture places the "
		  "kernel; give the vmlinux that was not stripped"),
	       elf_image_path (image), anchor);
  else
    *target = make_target (image, true, address - KERNEL_ANCHOR_OFFSET);
}

uint64_t
file_target_address (const struct file_target *target, uint64_t place)
{
  uint64_t offset = PLACE_OFFSET (place) & ~PLACE_COPY;
  uint64_t address = offset + target->bias;

  if (place == ADDRESS_OUTSIDE || (place & target->false_copies))
    return ADDRESS_OUTSIDE;
  return (target->anchored
	    ? elf_image_address_to_offset (target->image, address, &offset)
	    : elf_image_offset_to_address (target->image, offset, &address))
	   ? address
	   : ADDRESS_OUTSIDE;
}

bool
file_target_offset (const struct file_target *target, uint64_t address,
		    uint64_t *offset)
{
  if (!elf_image_address_to_offset (target->image, address, offset))
    return false;
  if (target->anchored)
    *offset = address - target->bias;
  return *offset < PLACE (1, 0);
}

/* Add the weight of ENTRY to TABLE, under FROM and TO.  */

static void
add (struct afdo_count_table *table, uint64_t from, uint64_t to,
     const struct afdo_count_entry *entry)
{
  afdo_count_table_add (table, from, to, entry->weight, entry->first_time);
}

/* Note in EVIDENCE whether the weight of ENTRY is INSIDE the code, and return
   that.  */

static bool
weigh (struct binary_evidence *evidence, bool inside,
       const struct afdo_count_entry *entry)
{
  uint64_t *sum
    = inside ? &evidence->weight_inside : &evidence->weight_outside;

  afdo_count_add (sum, entry->weight);
  return inside;
}

/* Add the range of LENGTH from the address START to END to EVIDENCE.  */

static void
add_range (struct binary_evidence *evidence, uint64_t start, uint64_t end,
	   uint64_t length, const struct afdo_count_entry *entry)
{
  if (weigh (evidence,
	     start != ADDRESS_OUTSIDE && end != ADDRESS_OUTSIDE
	       && end - start == length,
	     entry))
    add (&evidence->observations.ranges, start, end, entry);
}

static void
add_edge (struct afdo_count_table *table, uint64_t from, uint64_t to,
	  const struct afdo_count_entry *entry)
{
  if (from != ADDRESS_OUTSIDE || to != ADDRESS_OUTSIDE)
    add (table, from, to, entry);
}

/* Add the edge of a run, which may be MISPREDICTED, to OBSERVATIONS.  */

static void
add_run_edge (struct observations *observations, uint64_t from, uint64_t to,
	      bool mispredicted, const struct afdo_count_entry *entry)
{
  add_edge (&observations->taken, from, to, entry);
  if (mispredicted)
    add_edge (&observations->mispredicted, from, to, entry);
}

void
binary_evidence_finish (struct binary_evidence *evidence)
{
  for (size_t i = 0; i < evidence->runs.n_slots; i++)
    {
      const struct afdo_count_entry *entry = &evidence->runs.slots[i];
      if (entry->weight == 0)
	continue;

      struct branch_run run = branch_run_unpack (entry);
      add (&evidence->observations.ranges, run.start, run.from, entry);
      add_run_edge (&evidence->observations, run.from, run.to,
		    run.mispredicted, entry);
    }
  afdo_count_table_free (&evidence->runs);
}

/* Each of these adds an ENTRY of one table, which lies in TARGET.  */

typedef void entry_translator (const struct file_target *target,
			       const struct afdo_count_entry *entry);

static inline void
translate_run (const struct file_target *target,
	       const struct afdo_count_entry *entry)
{
  const struct elf_code_segment *code = &target->code;
  struct branch_run run = branch_run_unpack (entry);
  uint64_t base
    = entry->from - (PLACE_OFFSET (entry->from) & ~PLACE_COPY) + code->offset;

  if (run.start - base < code->size && run.from - base < code->size
      && run.to - base < code->size)
    {
      weigh (target->evidence, true, entry);
      add (&target->evidence->runs, run.from - base + code->address, entry->to,
	   entry);
      return;
    }

  uint64_t from = file_target_address (target, run.from);
  add_range (target->evidence, file_target_address (target, run.start), from,
	     run.from - run.start, entry);
  add_run_edge (&target->evidence->observations, from,
		file_target_address (target, run.to), run.mispredicted, entry);
}

static void
translate_range (const struct file_target *target,
		 const struct afdo_count_entry *entry)
{
  add_range (target->evidence, file_target_address (target, entry->from),
	     file_target_address (target, entry->to), entry->to - entry->from,
	     entry);
}

static void
translate_half (const struct file_target *target,
		const struct afdo_count_entry *entry)
{
  add (&target->evidence->observations.half,
       file_target_address (target, entry->from),
       file_target_address (target, entry->to), entry);
}

static void
translate_taken (const struct file_target *target,
		 const struct afdo_count_entry *entry)
{
  struct binary_evidence *evidence = target->evidence;
  uint64_t from = file_target_address (target, entry->from);

  /* In a stack or a trace, the range that the edge ends has been weighed.  */
  if (evidence->observations.evidence < EVIDENCE_STACKS
      && entry->from != ADDRESS_OUTSIDE)
    weigh (evidence, from != ADDRESS_OUTSIDE, entry);
  add_edge (&evidence->observations.taken, from,
	    file_target_address (target, entry->to), entry);
}

static void
translate_mispredicted (const struct file_target *target,
			const struct afdo_count_entry *entry)
{
  add_edge (&target->evidence->observations.mispredicted,
	    file_target_address (target, entry->from),
	    file_target_address (target, entry->to), entry);
}

static void
translate_thunked (const struct file_target *target,
		   const struct afdo_count_entry *entry)
{
  add_edge (&target->evidence->observations.thunked,
	    file_target_address (target, entry->from),
	    file_target_address (target, entry->to), entry);
}

static void
translate_not_taken (const struct file_target *target,
		     const struct afdo_count_entry *entry)
{
  uint64_t address = file_target_address (target, entry->from);

  if (weigh (target->evidence, address != ADDRESS_OUTSIDE, entry))
    add (&target->evidence->observations.not_taken, address, 0, entry);
}

static void
translate_address (const struct file_target *target,
		   const struct afdo_count_entry *entry)
{
  uint64_t address = file_target_address (target, entry->from);

  if (weigh (target->evidence, address != ADDRESS_OUTSIDE, entry))
    add (&target->evidence->observations.addresses, address, 0, entry);
}

/* Call TRANSLATOR for each entry of TABLE that lies in one of TARGETS.  */

static inline void
translate_table (const struct afdo_count_table *table,
		 const struct file_target *targets,
		 entry_translator *translator)
{
  for (size_t i = 0; i < table->n_slots; i++)
    {
      const struct afdo_count_entry *entry = &table->slots[i];
      if (entry->weight == 0)
	continue;

      uint64_t place
	= entry->from == ADDRESS_OUTSIDE ? entry->to : entry->from;
      const struct file_target *target = &targets[PLACE_FILE (place)];
      if (target->evidence && !(place & target->false_copies))
	translator (target, entry);
    }
}

void
translate_counts (const struct source_counts *counts,
		  const struct file_target *targets)
{
  const struct observations *places = &counts->places;

  translate_table (&counts->runs, targets, translate_run);
  translate_table (&places->ranges, targets, translate_range);
  translate_table (&places->half, targets, translate_half);
  translate_table (&places->taken, targets, translate_taken);
  translate_table (&places->mispredicted, targets, translate_mispredicted);
  translate_table (&places->thunked, targets, translate_thunked);
  translate_table (&places->not_taken, targets, translate_not_taken);
  translate_table (&places->addresses, targets, translate_address);
}

/* Add RUN, which lies in TARGET, to the contexts of its evidence.  */

static void
translate_context_run (const struct file_target *target,
		       struct context_run run)
{
  struct context_table *table = &target->evidence->observations.contexts;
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
translate_contexts (const struct context_table *contexts,
		    const struct file_target *targets)
{
  for (size_t i = 0; i < contexts->n_slots; i++)
    {
      const struct context_run *run = context_table_slot (contexts, i);
      if (!run->context || run->from == ADDRESS_OUTSIDE)
	continue;

      const struct file_target *target = &targets[PLACE_FILE (run->from)];
      if (!target->evidence || target->mistaken)
	continue;

      struct context_table *table = &target->evidence->observations.contexts;
      context_table_trim (table, contexts->n_cuts);
      translate_context_run (target, *run);
    }
}
