/* The observations of one function, by instruction.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Observations come in no fixed order, so everything here is done in integers
   and comes out the same in any.  Those that cover a range of instructions are
   noted as differences at its ends, and summed when all are in.  */

#include "infer/inference_internal.h"
#include "machine/machine_patches.h"

/* Return true if ADDRESS lies in instruction INDEX of CODE, if there is one,
   and an instruction can have begun there.  */

static bool
is_start (const struct machine_code *code, uint32_t index, uint64_t address)
{
  return index != NO_INSTRUCTION
	 && (code->instructions.items[index].address == address
	     || instruction_may_vary (&code->instructions.items[index]));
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

/* Each of the next functions adds ENTRY to EVIDENCE, or returns false if the
   code rules it out.  Its ends are in the instructions FROM and TO.  */

static bool
add_range (struct function_evidence *evidence,
	   const struct afdo_count_entry *entry, uint32_t from, uint32_t to)
{
  if (!is_start (&evidence->code, to, entry->to) || to < from)
    return false;
  if (to > from)
    from = landing (&evidence->code, from, entry->from);
  if (to > evidence->at[from].range_limit)
    return false;
  evidence->at[from].runs_on += entry->weight;
  evidence->at[to].runs_on -= entry->weight;
  return true;
}

static bool
add_arrival (struct function_evidence *evidence,
	     const struct afdo_count_entry *entry, uint32_t to)
{
  if (!is_start (&evidence->code, to, entry->to))
    return false;
  to = landing (&evidence->code, to, entry->to);
  afdo_count_add (&evidence->at[to].arrivals, entry->weight);
  return true;
}

static bool
add_departure (struct function_evidence *evidence,
	       const struct afdo_count_entry *entry, uint32_t from,
	       uint32_t to)
{
  struct machine_code *code = &evidence->code;
  const struct instruction *insn = &code->instructions.items[from];

  if (!is_start (code, from, entry->from))
    return false;
  if (machine_code_needs_patch (code, insn, entry->to))
    {
      AFDO_VEC_PUSH (evidence->patches, *entry);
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
      evidence->at[from].runs_on += entry->weight;
      evidence->at[to].runs_on -= entry->weight;
      return true;
    }

  /* Where a branch leaves the function, any target will do: stubs and the
     kernel's patches come between.  */
  if (!instruction_is_branch (insn)
      || (instruction_is_jump (insn) && entry->to != insn->target
	  && insn->thunk == THUNK_NONE
	  && machine_code_find (code, insn->target) != NO_INSTRUCTION))
    return false;
  afdo_count_add (&evidence->at[from].departures, entry->weight);

  /* Where Linux has done away with a thunk, the target is a true one.  */
  if (insn->thunk == THUNK_INDIRECT
      && (entry->to == ADDRESS_OUTSIDE
	  || disassembler_thunk (evidence->inference->disassembler, entry->to)
		 .kind
	       == THUNK_INDIRECT))
    afdo_count_add (&evidence->at[from].thunked, entry->weight);
  else if (instruction_is_indirect (insn)
	   || (insn->patched && insn->kind == INSTRUCTION_CALL))
    afdo_count_table_bump (&evidence->targets, from, entry->to, entry->weight);

  if (to != NO_INSTRUCTION && insn->kind == INSTRUCTION_INDIRECT_JUMP)
    code->instructions.items[to].leader = true;
  else if (!instruction_is_jump (insn))
    add_arrival (evidence, entry, to);
  return true;
}

/* Likewise for an ENTRY of any KIND.  */

static bool
add_observation (struct function_evidence *evidence,
		 const struct afdo_count_entry *entry,
		 enum observation_kind kind)
{
  const struct machine_code *code = &evidence->code;
  const struct instruction *insns = code->instructions.items;
  struct instruction_evidence *at = evidence->at;
  uint32_t from = machine_code_find (code, entry->from);
  uint32_t to = machine_code_find (code, entry->to);

  /* A thunk that was inside the function counts as one outside it.  */
  if (kind == OBSERVATION_ARRIVAL)
    return to == NO_INSTRUCTION || add_arrival (evidence, entry, to);
  if (from == NO_INSTRUCTION)
    {
      if (kind == OBSERVATION_DEPARTURE)
	add_arrival (evidence, entry, to);
      return true;
    }

  switch (kind)
    {
    case OBSERVATION_RANGE:
      return add_range (evidence, entry, from, to);

    case OBSERVATION_DEPARTURE:
      return add_departure (evidence, entry, from, to);

    case OBSERVATION_NOT_TAKEN:
      if (!is_start (code, from, entry->from)
	  || insns[from].kind != INSTRUCTION_CONDITIONAL)
	return false;
      afdo_count_add (&at[from].not_taken, entry->weight);
      return true;

    case OBSERVATION_ADDRESS:
      afdo_count_add (&at[from].addresses, entry->weight);
      if (!is_start (code, from, entry->from))
	afdo_count_add (&evidence->fit.misaligned, entry->weight);
      return true;

    default:
      if (to == NO_INSTRUCTION)
	return true;
      at[from].executions += entry->weight;
      at[to + 1].executions -= entry->weight;
      return true;
    }
}

/* Fill in EVIDENCE afresh from the observations of its function.  */

static void
add_observations (struct function_evidence *evidence)
{
  const struct machine_code *code = &evidence->code;

  free (evidence->at);
  afdo_count_table_free (&evidence->targets);
  evidence->fit = (struct fit){ 0 };
  evidence->first_time = 0;
  evidence->at
    = XCNEWVEC (struct instruction_evidence, code->instructions.length + 1);
  for (uint32_t i = code->instructions.length; i-- > 0;)
    {
      const struct instruction *insn = &code->instructions.items[i];
      bool passed = machine_code_runs_on (code, i)
		    && (!instruction_is_call (insn) || insn->patched);
      evidence->at[i].range_limit
	= passed ? evidence->at[i + 1].range_limit : i;
    }

  AFDO_VEC_FOR_EACH (seen,
		     *observations_of (evidence->inference, code->function))
    {
      uint64_t time = seen->entry.first_time;
      if (seen->kind == OBSERVATION_THUNKED)
	continue;

      if (!add_observation (evidence, &seen->entry, seen->kind))
	{
	  afdo_count_add (&evidence->fit.impossible, seen->entry.weight);
	  continue;
	}
      afdo_count_add (&evidence->fit.good, seen->entry.weight);
      if (time != 0
	  && (evidence->first_time == 0 || time < evidence->first_time))
	evidence->first_time = time;
    }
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

void
gather_evidence (struct function_evidence *evidence)
{
  struct machine_code *code = &evidence->code;

  /* Patches are rare, so they are found on the way, and we start again.  */
  add_observations (evidence);
  if (evidence->patches.length != 0)
    {
      AFDO_VEC_SORT (evidence->patches, compare_patches);
      AFDO_VEC_FOR_EACH (patch, evidence->patches)
	machine_code_patch (code, patch->from, patch->to);
      add_observations (evidence);
      AFDO_VEC_FREE (evidence->patches);
    }
  if (code->uses_thunks)
    resolve_thunks (evidence);

  /* A block starts wherever control arrives other than by a return, or a
     traced count changes.  */
  for (uint32_t i = 1; i < code->instructions.length; i++)
    {
      struct instruction_evidence *at = &evidence->at[i];
      struct instruction *insn = &code->instructions.items[i];

      at->runs_on += at[-1].runs_on;
      at->executions += at[-1].executions;
      if (at->executions
	    != (machine_code_runs_on (code, i - 1) ? at[-1].executions : 0)
	  || (at->arrivals > 0 && !instruction_is_call (insn - 1)))
	insn->leader = true;
    }
}
