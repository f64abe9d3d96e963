/* Working out from the code what a text leaves unsaid.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Inference takes silence for evidence, so it must not be given observations
   that are silent only because of how they were written down.

   Lists of counts mostly leave out the branches that enter or leave the
   binary.  Their ranges may be blocks, which run through calls, or the pieces
   of a trace, which end at branches that were not taken.  Here they become
   runs from one taken branch to the next, with all those branches.

   An SPE record that perf script prints has an address that may be the target
   of a branch or the data of a load, and nothing says which, nor whether the
   branch was taken.  perf 6.12 and older print no targets at all.  */

#include "capture/collect/text_evidence.h"

#include "binary/elf_image.h"
#include "machine/disassembler.h"
#include "support/count_math.h"

/* Ranges are no runs if more than this share of them ends in no known branch.
 */
#define LOOSE_ENDS 0.02

/* The most instructions that a range is followed through, to bound time.  */
#define LONGEST_RANGE (1 << 14)

/* Only branches were sampled if there are so many times as many of them.  */
#define BRANCH_MAJORITY 50

struct completion
{
  struct observations *seen;
  const struct elf_image *image;
  struct disassembler *disassembler;

  /* The weight of the ranges that start at each address and stop at each, and
     of the branches that go to each and come from each.  */
  struct afdo_count_table starts, stops, arrivals, departures;
};

/* Return the instruction of COMPLETION at ADDRESS, or else a trap.  */

static struct instruction
instruction_at (const struct completion *completion, uint64_t address)
{
  struct instruction insn;

  return disassembler_decode (completion->disassembler, address, &insn)
	   ? insn
	   : (struct instruction){ .kind = INSTRUCTION_TRAP };
}

/* Return true if the next instruction can run straight after INSN.  */

static bool
falls_through (const struct instruction *insn)
{
  return insn->kind <= INSTRUCTION_NOP
	 || insn->kind == INSTRUCTION_CONDITIONAL;
}

/* Return how much more weight TABLE has at ADDRESS than OTHER has.  */

static uint64_t
excess (const struct afdo_count_table *table,
	const struct afdo_count_table *other, uint64_t address)
{
  return afdo_saturating_sub (afdo_count_table_get (table, address, 0),
			      afdo_count_table_get (other, address, 0));
}

/* Set FIRSTS and SECONDS to the weights of the two ends of PAIRS.  */

static void
sum_ends (const struct afdo_count_table *pairs,
	  struct afdo_count_table *firsts, struct afdo_count_table *seconds)
{
  afdo_count_table_free (firsts);
  afdo_count_table_free (seconds);
  AFDO_FOR_EACH_COUNT (pair, *pairs)
    {
      afdo_count_table_bump (firsts, pair->from, 0, pair->weight);
      afdo_count_table_bump (seconds, pair->to, 0, pair->weight);
    }
}

/* Add RANGE of COMPLETION to PIECES, cut after each call in it.  Return false
   if the code rules it out.  */

static bool
cut_at_calls (const struct completion *completion,
	      const struct afdo_count_entry *range,
	      struct afdo_count_table *pieces)
{
  AFDO_VEC (struct afdo_count_entry) cuts = { 0 };
  uint64_t start = range->from, at = start;

  for (size_t n = 0; at < range->to && n < LONGEST_RANGE; n++)
    {
      struct instruction insn = instruction_at (completion, at);
      if (instruction_is_call (&insn))
	{
	  AFDO_VEC_PUSH (cuts, (struct afdo_count_entry){ start, .to = at });
	  start = at + insn.length;
	}
      else if (!falls_through (&insn))
	break;
      at += insn.length;
    }
  AFDO_VEC_PUSH (cuts, (struct afdo_count_entry){ start, .to = at });
  AFDO_VEC_FOR_EACH (cut, cuts)
    afdo_count_table_bump (pieces, cut->from, cut->to,
			   at == range->to ? range->weight : 0);
  AFDO_VEC_FREE (cuts);
  return at == range->to;
}

/* Add to RUNS some that cover what the starts and stops of COMPLETION do, and
   that do not stop where they fell through.  How the ends are paired makes no
   difference to that.  */

static void
join_ends (const struct completion *completion, struct afdo_count_table *runs)
{
  struct afdo_count_entry *starts
    = afdo_count_table_sorted (&completion->starts);
  struct afdo_count_entry *stops
    = afdo_count_table_sorted (&completion->stops);
  size_t n_starts = completion->starts.n_entries;

  for (size_t i = 0, first = 0, next = 0; i < completion->stops.n_entries; i++)
    {
      uint64_t at = stops[i].from, left = stops[i].weight, weight = 0;
      struct instruction insn = instruction_at (completion, at);

      /* Where a function ends, so does the run.  */
      while (next < n_starts && starts[next].from < at + insn.length)
	next++;
      if (next < n_starts && starts[next].from == at + insn.length
	  && falls_through (&insn)
	  && elf_image_function_at (completion->image, at + insn.length)
	       == elf_image_function_at (completion->image, at))
	{
	  weight
	    = MIN (excess (&completion->stops, &completion->departures, at),
		   starts[next].weight);
	  starts[next].weight -= weight;
	}
      for (left -= weight; left != 0 && first < n_starts; left -= weight)
	{
	  weight = MIN (starts[first].weight, left);
	  afdo_count_table_bump (runs, starts[first].from, at, weight);
	  first += (starts[first].weight -= weight) == 0;
	}
    }
  free (starts);
  free (stops);
}

/* Make runs of the ranges of COMPLETION if many stop where no branch is known
   to have been taken.  One that cannot be is kept as it is, for inference to
   count as such, but its ends are forgotten.  */

static void
make_runs (struct completion *completion)
{
  struct afdo_count_table pieces = { 0 }, runs = { 0 }, impossible = { 0 };
  uint64_t loose = 0, all = 0;

  AFDO_FOR_EACH_COUNT (stop, completion->stops)
    {
      afdo_count_add (&all, stop->weight);
      afdo_count_add (&loose, excess (&completion->stops,
				      &completion->departures, stop->from));
    }
  if (loose <= LOOSE_ENDS * all)
    return;

  AFDO_FOR_EACH_COUNT (range, completion->seen->ranges)
    if (!cut_at_calls (completion, range, &pieces))
      afdo_count_table_bump (&impossible, range->from, range->to,
			     range->weight);
  sum_ends (&pieces, &completion->starts, &completion->stops);
  join_ends (completion, &runs);
  sum_ends (&runs, &completion->starts, &completion->stops);
  AFDO_FOR_EACH_COUNT (range, impossible)
    afdo_count_table_bump (&runs, range->from, range->to, range->weight);

  afdo_count_table_free (&pieces);
  afdo_count_table_free (&impossible);
  afdo_count_table_free (&completion->seen->ranges);
  completion->seen->ranges = runs;
}

/* Add to COMPLETION the branches that its runs show and that were not listed.
 */

static void
add_missing_branches (struct completion *completion)
{
  struct afdo_count_table *taken = &completion->seen->taken;
  const struct afdo_count_table *starts = &completion->starts;
  struct afdo_count_table *arrivals = &completion->arrivals;
  uint64_t offset;

  AFDO_FOR_EACH_COUNT (stop, completion->stops)
    {
      struct instruction insn = instruction_at (completion, stop->from);
      uint64_t weight
	= excess (&completion->stops, &completion->departures, stop->from);
      if (!instruction_is_branch (&insn) || falls_through (&insn))
	continue;

      bool inside = instruction_is_direct (&insn)
		    && elf_image_address_to_offset (completion->image,
						    insn.target, &offset);
      afdo_count_table_bump (taken, stop->from,
			     inside ? insn.target : ADDRESS_OUTSIDE, weight);
      afdo_count_table_bump (arrivals, insn.target, 0, inside ? weight : 0);
    }

  /* Those from outside are returns and calls.  */
  AFDO_FOR_EACH_COUNT (stop, completion->stops)
    {
      struct instruction insn = instruction_at (completion, stop->from);
      uint64_t next = stop->from + insn.length;
      if (instruction_is_call (&insn))
	afdo_count_table_bump (taken, ADDRESS_OUTSIDE, next,
			       excess (starts, arrivals, next));
    }
  AFDO_FOR_EACH_COUNT (start, *starts)
    {
      const struct elf_function *function
	= function_holding (completion->image, start->from);
      if (function && function->start == start->from)
	afdo_count_table_bump (taken, ADDRESS_OUTSIDE, start->from,
			       excess (starts, arrivals, start->from));
    }
}

/* Return the weight of the entries of TABLE that start in the binary of
   COMPLETION, at a branch instruction if OF_BRANCHES and otherwise not.  */

static uint64_t
weight_of (const struct completion *completion,
	   const struct afdo_count_table *table, bool of_branches)
{
  uint64_t sum = 0;

  AFDO_FOR_EACH_COUNT (entry, *table)
    {
      struct instruction insn = instruction_at (completion, entry->from);
      if (entry->from != ADDRESS_OUTSIDE
	  && instruction_is_branch (&insn) == of_branches)
	afdo_count_add (&sum, entry->weight);
    }
  return sum;
}

/* Put each SPE record of COMPLETION in its right table.  If the text has
   targets, one that fell through has the next instruction for that, or on
   early cores none.  If not, all are lone addresses.  */

static void
sort_operations (const struct completion *completion)
{
  struct observations *seen = completion->seen;
  struct afdo_count_table old[] = { seen->taken, seen->addresses };
  uint64_t bare_branches = weight_of (completion, &seen->addresses, true);
  bool has_targets
    = weight_of (completion, &seen->taken, true) > bare_branches;

  seen->taken = seen->addresses = (struct afdo_count_table){ 0 };
  for (size_t i = 0; i < ARRAY_SIZE (old); i++)
    {
      AFDO_FOR_EACH_COUNT (entry, old[i])
	{
	  struct instruction insn = instruction_at (completion, entry->from);
	  bool fell
	    = has_targets && insn.kind == INSTRUCTION_CONDITIONAL
	      && (entry->to == 0 || entry->to == entry->from + insn.length);

	  if (has_targets && !fell && entry->to != 0)
	    afdo_count_table_add (&seen->taken, entry->from, entry->to,
				  entry->weight, entry->first_time);
	  else if (entry->from != ADDRESS_OUTSIDE)
	    afdo_count_table_add (fell ? &seen->not_taken : &seen->addresses,
				  entry->from, 0, entry->weight,
				  entry->first_time);
	}
      afdo_count_table_free (&old[i]);
    }

  /* The other operations may be just loads, so their silence means nothing. */
  if (has_targets)
    seen->recorded
      = RECORDED_TAKEN | (seen->not_taken.n_entries ? RECORDED_NOT_TAKEN : 0);
  else if (bare_branches / BRANCH_MAJORITY
	   > weight_of (completion, &seen->addresses, false))
    seen->recorded = RECORDED_TAKEN | RECORDED_NOT_TAKEN;
}

void
text_evidence_complete (struct observations *observations,
			const struct elf_image *image)
{
  struct afdo_diagnostics ignored = { 0 };
  struct completion completion
    = { observations, image,
	.disassembler = disassembler_new (image, &ignored) };

  /* Inference says so if the machine is unknown.  */
  afdo_diagnostics_clear (&ignored);
  if (!completion.disassembler)
    return;
  if (observations->evidence == EVIDENCE_STACKS)
    {
      sum_ends (&observations->ranges, &completion.starts, &completion.stops);
      sum_ends (&observations->taken, &completion.departures,
		&completion.arrivals);
      make_runs (&completion);
      add_missing_branches (&completion);
    }
  else
    sort_operations (&completion);
  afdo_count_table_free (&completion.starts);
  afdo_count_table_free (&completion.stops);
  afdo_count_table_free (&completion.arrivals);
  afdo_count_table_free (&completion.departures);
  disassembler_free (completion.disassembler);
}
