/* The observations of one function, by instruction.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Sightings come in no fixed order, so everything here is done in integers
   and comes out the same in any.  */

#include "infer/function_evidence.h"

struct gathering
{
  struct function_evidence *evidence;
  struct machine_code *code;

  /* For each instruction, the last one that a range from it can reach.  */
  uint32_t *range_limits;
};

/* Return the index of the instruction of CODE that starts at ADDRESS.  */

static uint32_t
find_start (const struct machine_code *code, uint64_t address)
{
  uint32_t index = machine_code_find (code, address);

  return index != NO_INSTRUCTION
	     && code->instructions.items[index].address == address
	   ? index
	   : NO_INSTRUCTION;
}

static uint32_t *
find_range_limits (const struct machine_code *code)
{
  uint32_t *limits = XNEWVEC (uint32_t, code->instructions.length);

  for (uint32_t i = code->instructions.length; i-- > 0;)
    {
      bool passed = machine_code_runs_on (code, i)
		    && !instruction_is_call (&code->instructions.items[i]);
      limits[i] = passed ? limits[i + 1] : i;
    }
  return limits;
}

static void
add_weight (uint64_t *sum, const struct afdo_count_entry *entry)
{
  *sum = afdo_saturating_add (*sum, entry->weight);
}

/* Each of the next functions adds ENTRY to the evidence, or returns false if
   the code rules it out.  */

static bool
add_range (struct gathering *gathering, const struct afdo_count_entry *entry)
{
  uint32_t first = machine_code_find (gathering->code, entry->from);
  uint32_t last = find_start (gathering->code, entry->to);

  if (last == NO_INSTRUCTION || last < first
      || last > gathering->range_limits[first])
    return false;

  /* These are differences for now, to be summed at the end.  */
  gathering->evidence->at[first].runs_on += entry->weight;
  gathering->evidence->at[last].runs_on -= entry->weight;
  return true;
}

static bool
add_run (struct gathering *gathering, const struct afdo_count_entry *entry)
{
  uint32_t first = machine_code_find (gathering->code, entry->from);
  uint32_t last = machine_code_find (gathering->code, entry->to);

  /* These too are differences.  */
  gathering->evidence->at[first].executions += entry->weight;
  if (last + 1 < gathering->code->instructions.length)
    gathering->evidence->at[last + 1].executions -= entry->weight;
  return true;
}

static bool
add_not_taken (struct gathering *gathering,
	       const struct afdo_count_entry *entry)
{
  uint32_t index = find_start (gathering->code, entry->from);

  if (index == NO_INSTRUCTION
      || gathering->code->instructions.items[index].kind
	   != INSTRUCTION_CONDITIONAL)
    return false;
  add_weight (&gathering->evidence->at[index].not_taken, entry);
  return true;
}

static bool
add_address (struct gathering *gathering, const struct afdo_count_entry *entry)
{
  uint32_t index = machine_code_find (gathering->code, entry->from);

  add_weight (&gathering->evidence->at[index].addresses, entry);
  if (gathering->code->instructions.items[index].address != entry->from)
    add_weight (&gathering->evidence->misaligned_weight, entry);
  return true;
}

static bool
add_arrival (struct gathering *gathering, const struct afdo_count_entry *entry)
{
  uint32_t index = find_start (gathering->code, entry->to);

  if (index == NO_INSTRUCTION)
    return false;
  add_weight (&gathering->evidence->at[index].arrivals, entry);
  return true;
}

static bool
add_departure (struct gathering *gathering,
	       const struct afdo_count_entry *entry)
{
  struct machine_code *code = gathering->code;
  uint32_t from = find_start (code, entry->from);
  uint32_t to = machine_code_find (code, entry->to);

  if (from == NO_INSTRUCTION)
    return false;

  /* Where a branch leaves the function, any target will do: stubs and the
     kernel's patches come between.  */
  const struct instruction *insn = &code->instructions.items[from];
  bool is_direct_jump
    = insn->kind == INSTRUCTION_JUMP || insn->kind == INSTRUCTION_CONDITIONAL;
  if (!instruction_is_branch (insn)
      || (is_direct_jump && entry->to != insn->target
	  && machine_code_find (code, insn->target) != NO_INSTRUCTION))
    return false;

  add_weight (&gathering->evidence->at[from].departures, entry);
  if (insn->kind == INSTRUCTION_INDIRECT_CALL
      || insn->kind == INSTRUCTION_INDIRECT_JUMP)
    AFDO_VEC_PUSH (gathering->evidence->targets,
		   (struct seen_target){ from, entry->to, entry->weight });

  if (to != NO_INSTRUCTION && insn->kind == INSTRUCTION_INDIRECT_JUMP)
    code->instructions.items[to].leader = true;
  else if (to != NO_INSTRUCTION && !is_direct_jump)
    add_arrival (gathering, entry);
  return true;
}

/* A kernel turns the NOP of a static key into a jump while the key is on.
   Make each NOP of CODE that SIGHTINGS show to jump a conditional branch.  */

static void
find_patched_jumps (struct machine_code *code, const sighting_vec *sightings)
{
  AFDO_VEC_FOR_EACH (seen, *sightings)
    {
      if (seen->kind != SIGHTING_DEPARTURE || (int64_t) seen->entry.from >= 0)
	continue;

      uint32_t from = find_start (code, seen->entry.from);
      uint32_t to = find_start (code, seen->entry.to);
      if (from == NO_INSTRUCTION || to == NO_INSTRUCTION)
	continue;

      struct instruction *insn = &code->instructions.items[from];
      if (insn->kind == INSTRUCTION_NOP)
	{
	  insn->kind = INSTRUCTION_CONDITIONAL;
	  insn->target = seen->entry.to;
	  code->instructions.items[to].leader = true;
	}
    }
}

/* Sum the differences that ranges left, and start a block wherever control
   arrives other than by a return, or a traced count changes.  */

static void
finish_instructions (struct function_evidence *evidence,
		     struct machine_code *code)
{
  struct instruction *insns = code->instructions.items;

  for (uint32_t i = 1; i < code->instructions.length; i++)
    {
      evidence->at[i].runs_on += evidence->at[i - 1].runs_on;
      evidence->at[i].executions += evidence->at[i - 1].executions;
      if (machine_code_runs_on (code, i - 1)
	    ? evidence->at[i].executions != evidence->at[i - 1].executions
	    : evidence->at[i].executions != 0)
	insns[i].leader = true;
      if (evidence->at[i].arrivals > 0 && !instruction_is_call (&insns[i - 1]))
	insns[i].leader = true;
    }
}

static int
compare_targets (const void *left, const void *right)
{
  const struct seen_target *a = left, *b = right;

  return a->instruction != b->instruction
	   ? AFDO_COMPARE (a->instruction, b->instruction)
	   : AFDO_COMPARE (a->address, b->address);
}

void
function_evidence_gather (struct function_evidence *evidence,
			  struct machine_code *code,
			  const sighting_vec *sightings)
{
  static bool (*const adders[]) (struct gathering *,
				 const struct afdo_count_entry *)
    = {
	[SIGHTING_RANGE] = add_range,	  [SIGHTING_NOT_TAKEN] = add_not_taken,
	[SIGHTING_ADDRESS] = add_address, [SIGHTING_DEPARTURE] = add_departure,
	[SIGHTING_ARRIVAL] = add_arrival, [SIGHTING_RUN] = add_run,
      };
  struct gathering gathering = { evidence, code, find_range_limits (code) };

  *evidence
    = (struct function_evidence){ .at = XCNEWVEC (struct instruction_evidence,
						  code->instructions.length) };
  find_patched_jumps (code, sightings);
  AFDO_VEC_FOR_EACH (seen, *sightings)
    {
      uint64_t time = seen->entry.first_time;
      if (!adders[seen->kind](&gathering, &seen->entry))
	{
	  add_weight (&evidence->impossible_weight, &seen->entry);
	  continue;
	}
      add_weight (&evidence->weight, &seen->entry);
      if (time != 0
	  && (evidence->first_time == 0 || time < evidence->first_time))
	evidence->first_time = time;
    }
  finish_instructions (evidence, code);
  AFDO_VEC_SORT (evidence->targets, compare_targets);
  free (gathering.range_limits);
}

void
function_evidence_free (struct function_evidence *evidence)
{
  free (evidence->at);
  AFDO_VEC_FREE (evidence->targets);
}
