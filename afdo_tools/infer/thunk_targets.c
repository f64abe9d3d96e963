/* Where branches went that go through a thunk.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Many calls share a retpoline, so its targets are those of them all.  To deal
   them out in proportion would give each call targets that it never had.  A
   call gets only those that one of these ties to it, the best first:

   - A branch stack or a trace has both the entry and the exit.
   - No other branch was seen to enter the thunk.
   - A function that the thunk went to returned to just after the call.

   What is left stays without a target.  */

#include "infer/inference_internal.h"

/* The work on one branch to a thunk.  */

struct site
{
  const struct inference *inference;
  const struct machine_code *code;
  const struct instruction *insn;

  /* Where the thunk begins, and the rest of what is known of it.  */
  uint64_t start;
  struct thunk thunk;

  /* The weight of each target, under FROM, and the sum.  ADDRESS_OUTSIDE also
     stands for those that are unknown.  */
  struct afdo_count_table targets;
  uint64_t total;
};

/* Note that SITE went to ADDRESS with WEIGHT.  */

static void
add_target (struct site *site, uint64_t address, uint64_t weight)
{
  afdo_count_table_bump (&site->targets, address, 0, weight);
  afdo_count_add (&site->total, weight);
}

/* Return true if SEEN is a branch to ADDRESS.  */

static bool
goes_to (const struct observation *seen, uint64_t address)
{
  return (seen->entry.to == address
	  && (seen->kind == OBSERVATION_ARRIVAL
	      || seen->kind == OBSERVATION_DEPARTURE));
}

/* Add all the targets of the thunk of SITE, if nothing else entered it.  */

static void
add_unshared (struct site *site)
{
  const struct elf_function *holder
    = function_holding (site->code->image, site->start);
  uint64_t size = site->thunk.end - site->start;

  if (!holder)
    return;
  AFDO_VEC_FOR_EACH (seen, *observations_of (site->inference, holder))
    if (goes_to (seen, site->start)
	&& seen->entry.from - site->insn->address >= site->insn->length)
      return;
  AFDO_VEC_FOR_EACH (seen, *observations_of (site->inference, holder))
    if (seen->kind == OBSERVATION_DEPARTURE
	&& seen->entry.from - site->start < size
	&& seen->entry.to - site->start >= size)
      add_target (site, seen->entry.to, seen->entry.weight);
}

/* Return the target of the thunk of SITE that is FUNCTION or leads to it by
   tail calls, or ADDRESS_OUTSIDE unless there is just one.  */

static uint64_t
find_origin (const struct site *site, const struct elf_function *function)
{
  const struct inference *inference = site->inference;
  const struct elf_function *found[MAX_TAIL_CALLERS] = { function };
  uint64_t origin = ADDRESS_OUTSIDE;

  for (size_t i = 0, n = function != NULL; i < n; i++)
    {
      uint64_t entry = found[i]->start;
      if (afdo_count_table_get (&inference->observations->taken,
				site->thunk.last, entry))
	{
	  if (origin != ADDRESS_OUTSIDE)
	    return ADDRESS_OUTSIDE;
	  origin = entry;
	}

      AFDO_VEC_FOR_EACH (seen, *observations_of (inference, found[i]))
	{
	  if (seen->kind != OBSERVATION_ARRIVAL || seen->entry.to != entry)
	    continue;

	  /* The jump of an indirect thunk ends a call.  */
	  const struct elf_function *caller
	    = function_holding (inference->image, seen->entry.from);
	  struct instruction insn;
	  disassembler_decode (inference->disassembler, seen->entry.from,
			       &insn);
	  if (!caller || instruction_is_call (&insn)
	      || ends_indirect_thunk (
		inference->image, site->code->instruction_set, insn.address))
	    continue;

	  size_t known = 0;
	  while (known < n && found[known] != caller)
	    known++;
	  if (known == MAX_TAIL_CALLERS)
	    return ADDRESS_OUTSIDE;
	  found[known] = caller;
	  n += known == n;
	}
    }
  return origin;
}

/* Add the targets that the returns to SITE, which is a call, show.  */

static void
add_returned (struct site *site)
{
  const struct machine_code *code = site->code;
  struct instruction insn;

  AFDO_VEC_FOR_EACH (seen, *observations_of (site->inference, code->function))
    if (goes_to (seen, site->insn->address + site->insn->length))
      {
	const struct elf_function *source
	  = function_holding (code->image, seen->entry.from);
	disassembler_decode (site->inference->disassembler, seen->entry.from,
			     &insn);
	if (source != code->function || insn.kind == INSTRUCTION_RETURN)
	  add_target (site, find_origin (site, source), seen->entry.weight);
      }
}

/* Add to EVIDENCE the targets of instruction INDEX, which entered a thunk.  */

static void
resolve_site (struct function_evidence *evidence, uint32_t index)
{
  const struct inference *inference = evidence->inference;
  const struct instruction *insn = &evidence->code.instructions.items[index];
  struct instruction in_file;

  disassembler_decode (inference->disassembler, insn->address, &in_file);

  struct site site = {
    .inference = inference,
    .code = &evidence->code,
    .insn = insn,
    .start = in_file.target,
    .thunk = disassembler_thunk (inference->disassembler, in_file.target),
  };
  AFDO_VEC_FOR_EACH (seen, *observations_of (inference, site.code->function))
    if (seen->kind == OBSERVATION_THUNKED
	&& seen->entry.from - insn->address < insn->length)
      add_target (&site, seen->entry.to, seen->entry.weight);

  /* Linux may have sent the branch elsewhere.  */
  bool enters = afdo_count_table_get (&inference->observations->taken,
				      insn->address, site.start);
  if (site.total == 0 && enters)
    add_unshared (&site);
  if (site.total == 0 && enters && instruction_is_call (insn))
    add_returned (&site);

  /* Each kind of evidence misses some branches, whatever their target.  */
  struct afdo_count_entry *targets = afdo_count_table_sorted (&site.targets);
  uint64_t weight = evidence->at[index].thunked, left = weight;
  for (size_t i = 0; i < site.targets.n_entries; i++)
    {
      double exact = (double) targets[i].weight * weight / site.total + 0.5;
      uint64_t share = exact < left ? (uint64_t) exact : left;
      afdo_count_table_bump (&evidence->targets, index, targets[i].from,
			     share);
      left -= share;
    }
  afdo_count_table_bump (&evidence->targets, index, ADDRESS_OUTSIDE, left);
  free (targets);
  afdo_count_table_free (&site.targets);
}

/* Where a jump of the function of EVIDENCE comes back to it through a thunk,
   that is an edge.  So start a block there, and take out the arrivals from the
   thunk.  */

static void
join_jumps (struct function_evidence *evidence)
{
  const struct machine_code *code = &evidence->code;
  struct instruction *insns = code->instructions.items;
  struct afdo_count_table labels = { 0 };

  AFDO_FOR_EACH_COUNT (target, evidence->targets)
    {
      uint32_t to = machine_code_find (code, target->to);
      if (to != NO_INSTRUCTION && insns[target->from].thunk == THUNK_INDIRECT
	  && insns[target->from].kind == INSTRUCTION_INDIRECT_JUMP)
	{
	  afdo_count_table_bump (&labels, target->to, 0, 1);
	  insns[to].leader = true;
	}
    }
  AFDO_VEC_FOR_EACH (insn, code->instructions)
    if (insn->thunk == THUNK_DIRECT && !instruction_is_call (insn))
      afdo_count_table_bump (&labels, insn->target, 0, 1);

  AFDO_VEC_FOR_EACH (seen,
		     *observations_of (evidence->inference, code->function))
    {
      if (seen->kind != OBSERVATION_ARRIVAL
	  || !afdo_count_table_get (&labels, seen->entry.to, 0))
	continue;

      uint32_t to = machine_code_find (code, seen->entry.to);
      enum thunk_kind source
	= disassembler_thunk (evidence->inference->disassembler,
			      seen->entry.from)
	    .kind;
      if (to != NO_INSTRUCTION && source != THUNK_NONE
	  && (source != THUNK_RETURN
	      || (to > 0 && !instruction_is_call (&insns[to - 1]))))
	evidence->at[to].arrivals
	  -= MIN (evidence->at[to].arrivals, seen->entry.weight);
    }
  afdo_count_table_free (&labels);
}

void
resolve_thunks (struct function_evidence *evidence)
{
  for (uint32_t i = 0; i < evidence->code.instructions.length; i++)
    if (evidence->at[i].thunked != 0)
      resolve_site (evidence, i);
  join_jumps (evidence);
}
