/* The observations of one function, by instruction.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Observations come in no fixed order, so everything here is done in integers
   and comes out the same in any.  */

#include "infer/function_evidence.h"

#include "machine/machine_patches.h"
#include "support/count_math.h"

struct gathering
{
  struct function_evidence *evidence;
  struct machine_code *code;

  /* For each instruction, the last one that a range from it can reach.  */
  uint32_t *range_limits;

  /* The branches that only a patch can have made.  */
  AFDO_VEC (struct afdo_count_entry) patches;
};

/* Return the index of the instruction of CODE that ran at ADDRESS.  */

static uint32_t
find_start (const struct machine_code *code, uint64_t address)
{
  uint32_t index = machine_code_find (code, address);

  return index != NO_INSTRUCTION
	     && (code->instructions.items[index].address == address
		 || instruction_may_vary (&code->instructions.items[index]))
	   ? index
	   : NO_INSTRUCTION;
}

/* Return the index of the instruction of CODE that control comes to when it
   lands at ADDRESS, in instruction INDEX.  A call that was written over a
   longer one returns to the NOPs that fill the rest.  */

static uint32_t
landing (const struct machine_code *code, uint32_t index, uint64_t address)
{
  const struct instruction *insn = &code->instructions.items[index];

  return index
	 + (insn->address != address && instruction_may_vary (insn)
	    && index + 1 < code->instructions.length);
}

static uint32_t *
find_range_limits (const struct machine_code *code)
{
  uint32_t *limits = XNEWVEC (uint32_t, code->instructions.length);

  for (uint32_t i = code->instructions.length; i-- > 0;)
    {
      const struct instruction *insn = &code->instructions.items[i];
      bool passed = machine_code_runs_on (code, i)
		    && (!instruction_is_call (insn) || insn->patched);
      limits[i] = passed ? limits[i + 1] : i;
    }
  return limits;
}

/* Each of the next functions adds ENTRY to the evidence, or returns false if
   the code rules it out.  */

static bool
add_range (struct gathering *gathering, const struct afdo_count_entry *entry)
{
  uint32_t first = machine_code_find (gathering->code, entry->from);
  uint32_t last = find_start (gathering->code, entry->to);

  if (last == NO_INSTRUCTION || last < first)
    return false;
  if (last > first)
    first = landing (gathering->code, first, entry->from);
  if (last > gathering->range_limits[first])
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

  if (last == NO_INSTRUCTION)
    return true;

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
  afdo_count_add (&gathering->evidence->at[index].not_taken, entry->weight);
  return true;
}

static bool
add_address (struct gathering *gathering, const struct afdo_count_entry *entry)
{
  uint32_t index = machine_code_find (gathering->code, entry->from);
  const struct instruction *insn = &gathering->code->instructions.items[index];

  afdo_count_add (&gathering->evidence->at[index].addresses, entry->weight);
  if (insn->address != entry->from && !instruction_may_vary (insn))
    afdo_count_add (&gathering->evidence->misaligned_weight, entry->weight);
  return true;
}

static bool
add_arrival (struct gathering *gathering, const struct afdo_count_entry *entry)
{
  uint32_t index = find_start (gathering->code, entry->to);

  if (index == NO_INSTRUCTION)
    return false;
  index = landing (gathering->code, index, entry->to);
  afdo_count_add (&gathering->evidence->at[index].arrivals, entry->weight);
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

  const struct instruction *insn = &code->instructions.items[from];
  if (machine_code_needs_patch (code, insn, entry->to))
    {
      AFDO_VEC_PUSH (gathering->patches, *entry);
      return false;
    }

  /* What ran in the place of an instruction may branch within itself.  To
     branch to its end is to run on.  */
  if (instruction_may_vary (insn) && to == from && entry->to != insn->address)
    return true;
  if (instruction_may_vary (insn) && to == from + 1 && to != code->entry
      && entry->to == insn->address + insn->length && entry->to != insn->target
      && insn->kind <= INSTRUCTION_CONDITIONAL)
    {
      gathering->evidence->at[from].runs_on += entry->weight;
      gathering->evidence->at[to].runs_on -= entry->weight;
      return true;
    }

  /* Where a branch leaves the function, any target will do: stubs and the
     kernel's patches come between.  */
  bool is_direct_jump
    = insn->kind == INSTRUCTION_JUMP || insn->kind == INSTRUCTION_CONDITIONAL;
  if (!instruction_is_branch (insn)
      || (is_direct_jump && entry->to != insn->target
	  && insn->thunk == THUNK_NONE
	  && machine_code_find (code, insn->target) != NO_INSTRUCTION))
    return false;

  afdo_count_add (&gathering->evidence->at[from].departures, entry->weight);
  if (instruction_is_indirect (insn)
      || (insn->patched && insn->kind == INSTRUCTION_CALL))
    AFDO_VEC_PUSH (gathering->evidence->targets,
		   (struct seen_target){ from, entry->to, entry->weight });

  if (to != NO_INSTRUCTION && insn->kind == INSTRUCTION_INDIRECT_JUMP)
    code->instructions.items[to].leader = true;
  else if (to != NO_INSTRUCTION && !is_direct_jump)
    add_arrival (gathering, entry);
  return true;
}

/* Add SEEN to the evidence, or return false if the code rules it out.  */

static inline bool
add_observation (struct gathering *gathering, const struct observation *seen)
{
  static bool (*const adders[]) (struct gathering *,
				 const struct afdo_count_entry *)
    = {
	[OBSERVATION_RANGE] = add_range,
	[OBSERVATION_NOT_TAKEN] = add_not_taken,
	[OBSERVATION_ADDRESS] = add_address,
	[OBSERVATION_DEPARTURE] = add_departure,
	[OBSERVATION_ARRIVAL] = add_arrival,
	[OBSERVATION_RUN] = add_run,
      };
  const struct machine_code *code = gathering->code;

  /* A thunk that was inside the function counts as one outside it.  */
  if (code->uses_thunks
      && machine_code_find (code, (seen->kind == OBSERVATION_ARRIVAL
				     ? seen->entry.to
				     : seen->entry.from))
	   == NO_INSTRUCTION)
    {
      if (seen->kind == OBSERVATION_DEPARTURE)
	add_arrival (gathering, &seen->entry);
      return true;
    }
  return adders[seen->kind](gathering, &seen->entry);
}

/* Fill in the evidence of GATHERING from OBSERVED.  */

static void
add_observations (struct gathering *gathering, const observation_vec *observed)
{
  struct function_evidence *evidence = gathering->evidence;

  *evidence = (struct function_evidence){
    .at = XCNEWVEC (struct instruction_evidence,
		    gathering->code->instructions.length)
  };
  gathering->range_limits = find_range_limits (gathering->code);
  AFDO_VEC_FOR_EACH (seen, *observed)
    {
      uint64_t time = seen->entry.first_time;
      if (seen->kind == OBSERVATION_THUNKED)
	continue;
      if (!add_observation (gathering, seen))
	{
	  afdo_count_add (&evidence->impossible_weight, seen->entry.weight);
	  continue;
	}
      afdo_count_add (&evidence->weight, seen->entry.weight);
      if (time != 0
	  && (evidence->first_time == 0 || time < evidence->first_time))
	evidence->first_time = time;
    }
  free (gathering->range_limits);
}

/* Order patches so that the commonest form of a site is the last.  */

static int
compare_patches (const void *left, const void *right)
{
  const struct afdo_count_entry *a = left, *b = right;

  return (AFDO_COMPARE (a->weight, b->weight)
	    ?: AFDO_COMPARE (a->from, b->from)
	    ?: AFDO_COMPARE (a->to, b->to));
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
			  const struct observation_index *index)
{
  const observation_vec *observed = observations_of (index, code->function);
  struct gathering gathering = { .evidence = evidence, .code = code };

  /* Patches are rare, so they are found on the way, and we start again.  */
  add_observations (&gathering, observed);
  if (gathering.patches.length != 0)
    {
      AFDO_VEC_SORT (gathering.patches, compare_patches);
      AFDO_VEC_FOR_EACH (patch, gathering.patches)
	machine_code_patch (code, patch->from, patch->to);
      function_evidence_free (evidence);
      add_observations (&gathering, observed);
      AFDO_VEC_FREE (gathering.patches);
    }
}

void
function_evidence_finish (struct function_evidence *evidence,
			  struct machine_code *code)
{
  finish_instructions (evidence, code);
  AFDO_VEC_SORT (evidence->targets, compare_targets);
}

void
function_evidence_free (struct function_evidence *evidence)
{
  free (evidence->at);
  AFDO_VEC_FREE (evidence->targets);
}
