/* Putting counts in a unit that other captures share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The ranges of a branch stack share its period.  That gives executions if the
   event is the taken branch, which each range has one of.  Any other event
   occurs several times in a range, and the counts are too high by as much.
   The code of the blocks that ran tells that number for instructions and for
   branches.  Cycles are spread evenly over instructions, as they are for plain
   samples, so the two can be added.  */

#include "convert/calibration.h"

#include "capture/core/tuning.h"
#include "machine/disassembler.h"

enum afdo_count_unit
calibrated_unit (const struct capture_binary *binary)
{
  const struct capture_source *source = binary->source;
  const struct observations *observations = &binary->observations;

  /* Nothing says how much of the run the gaps of a trace hide.  */
  if (source->evidence == EVIDENCE_TRACE)
    return observations->n_gaps ? AFDO_UNIT_SAMPLES : AFDO_UNIT_EXECUTIONS;
  if (observations->total_period <= observations->n_samples)
    return AFDO_UNIT_SAMPLES;

  /* SPE picks one of so many operations.  What perf makes of its records has
     a period of perf's own choosing.  */
  if (source->evidence == EVIDENCE_OPERATIONS || source->incomplete)
    return source->machine == 0		 ? AFDO_UNIT_SAMPLES
	   : source->rank == RANK_BIASED ? AFDO_UNIT_EVENTS
					 : AFDO_UNIT_EXECUTIONS;

  switch (source->period_unit)
    {
    case PERIOD_UNKNOWN:
      return AFDO_UNIT_SAMPLES;
    case PERIOD_OTHER:
      return AFDO_UNIT_EVENTS;
    case PERIOD_NANOSECONDS:
      return AFDO_UNIT_NANOSECONDS;
    case PERIOD_CYCLES:
      return AFDO_UNIT_CYCLES;
    default:
      return AFDO_UNIT_EXECUTIONS;
    }
}

/* Return how many instructions ran by COUNTS, or if BRANCHES_ONLY, how many
   branches.  */

static double
count_instructions (const struct block_counts *counts,
		    const struct disassembler *disassembler,
		    bool branches_only)
{
  double total = 0;
  struct instruction insn;

  AFDO_VEC_FOR_EACH (function, counts->functions)
    AFDO_VEC_FOR_EACH (block, function->blocks)
      for (uint64_t address = block->start;
	   block->count != 0 && address < block->end
	   && disassembler_decode (disassembler, address, &insn);
	   address += insn.length)
	if (!branches_only || instruction_is_branch (&insn))
	  total += block->count;
  return total;
}

/* Return how many bytes of code ran by COUNTS.  */

static double
count_bytes (const struct block_counts *counts)
{
  double total = 0;

  AFDO_VEC_FOR_EACH (function, counts->functions)
    AFDO_VEC_FOR_EACH (block, function->blocks)
      total += (double) block->count * (block->end - block->start);
  return total;
}

/* The unit of a factor.  */
#define ONE (UINT64_C (1) << 32)

/* Multiply the counts of FUNCTION by FACTOR.  */

static void
scale_function (struct counted_function *function, uint64_t factor)
{
  function->head = afdo_count_scale (function->head, factor, ONE);
  AFDO_VEC_FOR_EACH (block, function->blocks)
    block->count = afdo_count_scale (block->count, factor, ONE);
  AFDO_VEC_FOR_EACH (edge, function->edges)
    edge->count = afdo_count_scale (edge->count, factor, ONE);
  AFDO_VEC_FOR_EACH (call, function->calls)
    call->count = afdo_count_scale (call->count, factor, ONE);
}

bool
calibrate_counts (struct block_counts *counts,
		  const struct capture_binary *binary,
		  struct afdo_diagnostics *diag)
{
  const struct capture_source *source = binary->source;

  if (!source || binary->observations.evidence != EVIDENCE_STACKS
      || source->period_unit == PERIOD_TAKEN_BRANCHES
      || calibrated_unit (binary) & (AFDO_UNIT_SAMPLES | AFDO_UNIT_EVENTS))
    return true;

  struct disassembler *disassembler = disassembler_new (binary->image, diag);
  if (!disassembler)
    return false;

  double implied = count_instructions (counts, disassembler,
				       source->period_unit == PERIOD_BRANCHES);
  disassembler_free (disassembler);
  if (implied == 0)
    return true;

  /* Slow ranges were given less than their share of the cycles, and
     instructions were shared out by the byte.  */
  double events
    = (source->period_unit == PERIOD_CYCLES
	 ? (double) binary->observations.total_period
	 : (double) binary->observations.n_ranges * counts->sample_weight);
  double known = (source->period_unit == PERIOD_INSTRUCTIONS
		    ? count_bytes (counts) / USUAL_RANGE_BYTES
		    : events * (1 - counts->unknown_code_share));
  uint64_t factor = MAX (MIN (known / implied * ONE, 0x1p63), 1);
  AFDO_VEC_FOR_EACH (function, counts->functions)
    scale_function (function, factor);

  /* Loads have a period of their own.  */
  AFDO_VEC_FOR_EACH (event, counts->events)
    if (event->to == AFDO_MISPREDICTIONS)
      event->weight = afdo_count_scale (event->weight, factor, ONE);
  counts->sample_weight
    = afdo_count_scale (counts->sample_weight, factor, ONE);
  return true;
}
