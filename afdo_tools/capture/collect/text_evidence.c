/* Working out from the code what a text leaves unsaid.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Inference takes silence for evidence, so it must not be given observations
   that are silent only because of how they were written down.

   Lists of counts mostly leave out the branches that enter or leave the
   binary. Their ranges may be blocks, which run through calls, or the pieces
   of a trace, which end at branches that were not taken.  Here they become
   runs from one taken branch to the next, with all those branches.

   An SPE record that perf script prints has an address that may be the target
   of a branch or the data of a load, and nothing says which, nor whether the
   branch was taken.  perf 6.12 and older print no targets at all.  */

#include "capture/collect/text_evidence.h"

#include "binary/elf_image.h"
#include "machine/disassembler.h"
#include "support/vec.h"
#include "support/count_math.h"

/* Ranges are no runs if more than this share of them ends in no known branch.
 */
#define LOOSE_ENDS 0.02

/* The most instructions that a range is followed through.  */
#define LONGEST_RANGE (1 << 14)

/* Only branches were sampled if there are so many times as many of them.  */
#define BRANCH_MAJORITY 50

struct completion
{
  struct observations *observations;
  const struct elf_image *image;
  struct disassembler *disassembler;
};

/* Loop with ENTRY, a new variable, pointing to each entry of TABLE in turn. */
#define FOR_EACH_ENTRY(entry, table)                              \
  for (const struct afdo_count_entry *entry = (table).slots;      \
       entry && entry < (table).slots + (table).n_slots; entry++) \
    if (entry->weight != 0)

/* Return the instruction of COMPLETION at ADDRESS.  It is a trap if there is
   none.  */

static struct instruction
instruction_at (const struct completion *completion, uint64_t address)
{
  struct instruction insn;

  if (address == ADDRESS_OUTSIDE
      || !disassembler_decode (completion->disassembler, address, &insn))
    insn = (struct instruction){ .kind = INSTRUCTION_TRAP };
  return insn;
}

/* Return true if the next instruction can run straight after INSN.  */

static bool
falls_through (const struct instruction *insn)
{
  return insn->kind <= INSTRUCTION_NOP
	 || insn->kind == INSTRUCTION_CONDITIONAL;
}

static void
add (struct afdo_count_table *table, uint64_t from, uint64_t to,
     uint64_t weight)
{
  if (weight != 0)
    afdo_count_table_add (table, from, to, weight, 0);
}

/* The weight of the ranges that start at each address and end at each, and of
   the branches that go to each and come from each.  */

struct ends
{
  struct afdo_count_table starts, stops, arrivals, departures;
};

static void
ends_free (struct ends *ends)
{
  afdo_count_table_free (&ends->starts);
  afdo_count_table_free (&ends->stops);
  afdo_count_table_free (&ends->arrivals);
  afdo_count_table_free (&ends->departures);
}

/* Return how much more weight TABLE has at ADDRESS than OTHER has.  */

static uint64_t
excess (const struct afdo_count_table *table,
	const struct afdo_count_table *other, uint64_t address)
{
  uint64_t weight = afdo_count_table_get (table, address, 0);

  return weight - MIN (weight, afdo_count_table_get (other, address, 0));
}

/* Add the ends of RANGES to ENDS.  */

static void
add_ranges (struct ends *ends, const struct afdo_count_table *ranges)
{
  FOR_EACH_ENTRY (range, *ranges)
    {
      add (&ends->starts, range->from, 0, range->weight);
      add (&ends->stops, range->to, 0, range->weight);
    }
}

/* Return true if many of the ranges that have ENDS stop where no branch is
   known to have been taken.  */

static bool
has_loose_ends (const struct ends *ends)
{
  uint64_t loose = 0, all = 0;

  FOR_EACH_ENTRY (stop, ends->stops)
    {
      afdo_count_add (&all, stop->weight);
      afdo_count_add (&loose,
		      excess (&ends->stops, &ends->departures, stop->from));
    }
  return loose > LOOSE_ENDS * all;
}

/* Add RANGE of COMPLETION to PIECES, cut after each call in it.  Return false
   if the code rules it out.  */

static bool
cut_at_calls (const struct completion *completion,
	      const struct afdo_count_entry *range,
	      struct afdo_count_table *pieces)
{
  AFDO_VEC (struct instruction) calls = { 0 };
  uint64_t at = range->from;

  for (size_t n = 0; at < range->to && n < LONGEST_RANGE; n++)
    {
      struct instruction insn = instruction_at (completion, at);
      if (instruction_is_call (&insn))
	AFDO_VEC_PUSH (calls, insn);
      else if (!falls_through (&insn))
	break;
      at += insn.length;
    }
  if (at == range->to)
    {
      uint64_t start = range->from;
      AFDO_VEC_FOR_EACH (call, calls)
	{
	  add (pieces, start, call->address, range->weight);
	  start = call->address + call->length;
	}
      add (pieces, start, range->to, range->weight);
    }
  AFDO_VEC_FREE (calls);
  return at == range->to;
}

/* Take out of ENDS, of COMPLETION, the stops and starts that lie on both sides
   of a fall-through.  What is left goes to *STARTS and *STOPS.  */

static void
join_ends (const struct completion *completion, const struct ends *ends,
	   struct afdo_count_table *starts, struct afdo_count_table *stops)
{
  struct afdo_count_table joined = { 0 };

  FOR_EACH_ENTRY (stop, ends->stops)
    {
      struct instruction insn = instruction_at (completion, stop->from);
      uint64_t next = stop->from + insn.length, weight = 0;

      /* Where a function ends, so does the run.  */
      if (falls_through (&insn)
	  && elf_image_function_at (completion->image, next)
	       == elf_image_function_at (completion->image, stop->from))
	weight = MIN (excess (&ends->stops, &ends->departures, stop->from),
		      afdo_count_table_get (&ends->starts, next, 0));
      add (&joined, next, 0, weight);
      add (stops, stop->from, 0, stop->weight - weight);
    }
  FOR_EACH_ENTRY (start, ends->starts)
    add (starts, start->from, 0, excess (&ends->starts, &joined, start->from));
  afdo_count_table_free (&joined);
}

/* Add to RANGES some that have STARTS and STOPS.  How they are paired makes no
   difference to what they cover.  */

static void
pair_ends (struct afdo_count_table *ranges,
	   const struct afdo_count_table *starts,
	   const struct afdo_count_table *stops)
{
  struct afdo_count_entry *first = afdo_count_table_sorted (starts);
  struct afdo_count_entry *last = afdo_count_table_sorted (stops);

  for (size_t i = 0, j = 0; i < starts->n_entries && j < stops->n_entries;)
    {
      uint64_t weight = MIN (first[i].weight, last[j].weight);
      add (ranges, first[i].from, last[j].from, weight);
      i += (first[i].weight -= weight) == 0;
      j += (last[j].weight -= weight) == 0;
    }
  free (first);
  free (last);
}

/* Make runs of the ranges of COMPLETION, and bring their ENDS up to date.  One
   that cannot be is kept as it is, for inference to count as such.  */

static void
make_runs (const struct completion *completion, struct ends *ends)
{
  struct afdo_count_table *ranges = &completion->observations->ranges;
  struct afdo_count_table pieces = { 0 }, runs = { 0 };
  struct afdo_count_table starts = { 0 }, stops = { 0 };

  FOR_EACH_ENTRY (range, *ranges)
    if (!cut_at_calls (completion, range, &pieces))
      add (&runs, range->from, range->to, range->weight);
  afdo_count_table_free (&ends->starts);
  afdo_count_table_free (&ends->stops);
  add_ranges (ends, &pieces);
  join_ends (completion, ends, &starts, &stops);
  pair_ends (&runs, &starts, &stops);

  afdo_count_table_free (&pieces);
  afdo_count_table_free (&ends->starts);
  afdo_count_table_free (&ends->stops);
  afdo_count_table_free (ranges);
  ends->starts = starts;
  ends->stops = stops;
  *ranges = runs;
}

/* Add to COMPLETION the branches that its ranges, which have ENDS, show and
   that were not listed.  */

static void
add_missing_branches (const struct completion *completion, struct ends *ends)
{
  struct afdo_count_table *taken = &completion->observations->taken;
  uint64_t offset;

  FOR_EACH_ENTRY (stop, ends->stops)
    {
      struct instruction insn = instruction_at (completion, stop->from);
      uint64_t weight = excess (&ends->stops, &ends->departures, stop->from);
      if (!instruction_is_branch (&insn) || falls_through (&insn))
	continue;

      bool inside = instruction_is_direct (&insn)
		    && elf_image_address_to_offset (completion->image,
						    insn.target, &offset);
      add (taken, stop->from, inside ? insn.target : ADDRESS_OUTSIDE, weight);
      add (&ends->arrivals, insn.target, 0, inside ? weight : 0);
    }

  FOR_EACH_ENTRY (stop, ends->stops)
    {
      struct instruction insn = instruction_at (completion, stop->from);
      uint64_t next = stop->from + insn.length;
      if (instruction_is_call (&insn))
	add (taken, ADDRESS_OUTSIDE, next,
	     excess (&ends->starts, &ends->arrivals, next));
    }
  FOR_EACH_ENTRY (start, ends->starts)
    {
      const struct elf_function *function
	= elf_image_function_at (completion->image, start->from);
      if (function && function->start == start->from && !function->parent)
	add (taken, ADDRESS_OUTSIDE, start->from,
	     excess (&ends->starts, &ends->arrivals, start->from));
    }
}

static void
complete_ranges (const struct completion *completion)
{
  struct ends ends = { 0 };

  add_ranges (&ends, &completion->observations->ranges);
  FOR_EACH_ENTRY (branch, completion->observations->taken)
    {
      add (&ends.departures, branch->from, 0, branch->weight);
      add (&ends.arrivals, branch->to, 0, branch->weight);
    }
  if (has_loose_ends (&ends))
    make_runs (completion, &ends);
  add_missing_branches (completion, &ends);
  ends_free (&ends);
}

/* Return the weight of the entries of TABLE that start in the binary of
   COMPLETION, at a branch instruction if OF_BRANCHES and otherwise not.  */

static uint64_t
weight_of (const struct completion *completion,
	   const struct afdo_count_table *table, bool of_branches)
{
  uint64_t sum = 0;

  FOR_EACH_ENTRY (entry, *table)
    {
      struct instruction insn = instruction_at (completion, entry->from);
      if (entry->from != ADDRESS_OUTSIDE
	  && instruction_is_branch (&insn) == of_branches)
	afdo_count_add (&sum, entry->weight);
    }
  return sum;
}

/* Move the records of COMPLETION that fell through to their own table.  Such a
   one has the next instruction for its target, or on early cores none.  */

static void
find_not_taken (const struct completion *completion)
{
  struct observations *seen = completion->observations;
  struct afdo_count_table *const tables[] = { &seen->taken, &seen->addresses };

  for (size_t i = 0; i < ARRAY_SIZE (tables); i++)
    {
      struct afdo_count_table rest = { 0 };
      FOR_EACH_ENTRY (entry, *tables[i])
	{
	  struct instruction insn = instruction_at (completion, entry->from);
	  bool fell
	    = insn.kind == INSTRUCTION_CONDITIONAL
	      && (entry->to == 0 || entry->to == entry->from + insn.length);
	  afdo_count_table_add (fell ? &seen->not_taken : &rest, entry->from,
				fell ? 0 : entry->to, entry->weight,
				entry->first_time);
	}
      afdo_count_table_free (tables[i]);
      *tables[i] = rest;
    }

  /* The other operations may be just loads, so their silence means nothing. */
  seen->recorded = RECORDED_TAKEN
		   | (seen->not_taken.n_entries != 0 ? RECORDED_NOT_TAKEN : 0);
}

static void
complete_operations (const struct completion *completion)
{
  struct observations *seen = completion->observations;
  uint64_t bare_branches = weight_of (completion, &seen->addresses, true);

  if (weight_of (completion, &seen->taken, true) > bare_branches)
    {
      find_not_taken (completion);
      return;
    }

  FOR_EACH_ENTRY (entry, seen->taken)
    if (entry->from != ADDRESS_OUTSIDE)
      afdo_count_table_add (&seen->addresses, entry->from, 0, entry->weight,
			    entry->first_time);
  afdo_count_table_free (&seen->taken);
  if (bare_branches / BRANCH_MAJORITY
      > weight_of (completion, &seen->addresses, false))
    seen->recorded = RECORDED_TAKEN | RECORDED_NOT_TAKEN;
}

void
text_evidence_complete (struct observations *observations,
			const struct elf_image *image)
{
  struct afdo_diagnostics ignored = { 0 };
  struct completion completion
    = { observations, image, disassembler_new (image, &ignored) };

  /* Inference says so if the machine is unknown.  */
  afdo_diagnostics_clear (&ignored);
  if (!completion.disassembler)
    return;
  if (observations->evidence == EVIDENCE_STACKS)
    complete_ranges (&completion);
  else
    complete_operations (&completion);
  disassembler_free (completion.disassembler);
}
