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

#include "infer/thunk_targets.h"

#include "infer/block_counts.h"
#include "support/count_math.h"

/* The most functions to search for those that led to a return by tail calls.
 */
#define MAX_TAIL_CALLERS 32

/* The work on one branch to a thunk.  */

struct site
{
  const struct machine_code *code;
  const struct observation_index *index;
  const struct instruction *insn;

  /* Where the thunk begins, and the rest of what is known of it.  */
  uint64_t start;
  struct thunk thunk;

  /* The weight of each target, under FROM, and the sum.  ADDRESS_OUTSIDE also
     stands for those that are unknown.  */
  struct afdo_count_table targets;
  uint64_t total;
};

static void
add_target (struct site *site, uint64_t address, uint64_t weight)
{
  afdo_count_table_add (&site->targets, address, 0, weight, 0);
  afdo_count_add (&site->total, weight);
}

static bool
holds (const struct instruction *insn, uint64_t address)
{
  return address - insn->address < insn->length;
}

static bool
is_in_thunk (const struct site *site, uint64_t address)
{
  return address >= site->start && address < site->thunk.end;
}

/* Return the instruction that the file of CODE has at ADDRESS.  */

static struct instruction
file_instruction (const struct machine_code *code, uint64_t address)
{
  struct instruction insn = { .address = address };
  size_t size;
  const uint8_t *bytes = elf_image_bytes (code->image, address, &size);

  if (size != 0)
    code->instruction_set->decode (&insn, bytes, size);
  return insn;
}

/* Add the targets that were recorded together with SITE.  */

static void
add_recorded (struct site *site)
{
  AFDO_VEC_FOR_EACH (seen,
		     *observations_of (site->index, site->code->function))
    if (seen->kind == OBSERVATION_THUNKED
	&& holds (site->insn, seen->entry.from))
      add_target (site, seen->entry.to, seen->entry.weight);
}

/* Add all the targets of the thunk of SITE, if nothing else entered it.  */

static void
add_unshared (struct site *site)
{
  const struct elf_function *holder
    = function_holding (site->code->image, site->start);

  if (!holder)
    return;

  const observation_vec *observed = observations_of (site->index, holder);
  AFDO_VEC_FOR_EACH (seen, *observed)
    if ((seen->kind == OBSERVATION_ARRIVAL
	 || seen->kind == OBSERVATION_DEPARTURE)
	&& seen->entry.to == site->start
	&& !holds (site->insn, seen->entry.from))
      return;
  AFDO_VEC_FOR_EACH (seen, *observed)
    if (seen->kind == OBSERVATION_DEPARTURE
	&& is_in_thunk (site, seen->entry.from)
	&& !is_in_thunk (site, seen->entry.to))
      add_target (site, seen->entry.to, seen->entry.weight);
}

/* Return the target of the thunk of SITE that is FUNCTION or leads to it by
   tail calls, or ADDRESS_OUTSIDE unless there is just one.  */

static uint64_t
find_origin (const struct site *site, const struct elf_function *function)
{
  const struct elf_function *found[MAX_TAIL_CALLERS] = { function };
  uint64_t origin = ADDRESS_OUTSIDE;

  for (size_t i = 0, n = 1; i < n; i++)
    {
      uint64_t entry = found[i]->start;
      if (afdo_count_table_get (&site->index->observations->taken,
				site->thunk.last, entry))
	{
	  if (origin != ADDRESS_OUTSIDE)
	    return ADDRESS_OUTSIDE;
	  origin = entry;
	}

      AFDO_VEC_FOR_EACH (seen, *observations_of (site->index, found[i]))
	{
	  if (seen->kind != OBSERVATION_ARRIVAL || seen->entry.to != entry)
	    continue;

	  /* The jump of an indirect thunk ends a call.  */
	  const struct elf_function *caller
	    = function_holding (site->code->image, seen->entry.from);
	  struct instruction insn
	    = file_instruction (site->code, seen->entry.from);
	  if (!caller || instruction_is_call (&insn)
	      || ends_indirect_thunk (
		site->code->image, site->code->instruction_set, insn.address))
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

  AFDO_VEC_FOR_EACH (seen, *observations_of (site->index, code->function))
    if ((seen->kind == OBSERVATION_ARRIVAL
	 || seen->kind == OBSERVATION_DEPARTURE)
	&& seen->entry.to == site->insn->address + site->insn->length)
      {
	const struct elf_function *source
	  = function_holding (code->image, seen->entry.from);
	if (source == code->function
	    && file_instruction (code, seen->entry.from).kind
		 != INSTRUCTION_RETURN)
	  continue;
	add_target (site,
		    source ? find_origin (site, source) : ADDRESS_OUTSIDE,
		    seen->entry.weight);
      }
}

/* Add to EVIDENCE the targets of instruction NUMBER of CODE, which entered a
   thunk with WEIGHT, as INDEX shows them.  */

static void
resolve_site (struct function_evidence *evidence,
	      const struct machine_code *code,
	      const struct observation_index *index, uint32_t number,
	      uint64_t weight)
{
  struct site site = { .code = code,
		       .index = index,
		       .insn = &code->instructions.items[number] };

  site.start = file_instruction (code, site.insn->address).target;
  site.thunk = thunk_at (code->image, code->instruction_set, site.start);
  add_recorded (&site);

  /* Linux may have sent the branch elsewhere.  */
  bool enters = afdo_count_table_get (&index->observations->taken,
				      site.insn->address, site.start)
		!= 0;
  if (site.total == 0 && enters)
    add_unshared (&site);
  if (site.total == 0 && enters && instruction_is_call (site.insn))
    add_returned (&site);

  /* Each kind of evidence misses some of the branches, whatever their target.
   */
  struct afdo_count_entry *targets = afdo_count_table_sorted (&site.targets);
  uint64_t left = weight;
  for (size_t i = 0; i < site.targets.n_entries; i++)
    {
      double exact = (double) targets[i].weight * weight / site.total + 0.5;
      uint64_t share = exact < left ? (uint64_t) exact : left;
      if (targets[i].from == ADDRESS_OUTSIDE || share == 0)
	continue;
      AFDO_VEC_PUSH (evidence->targets,
		     (struct seen_target){ number, targets[i].from, share });
      left -= share;
    }
  if (left != 0)
    AFDO_VEC_PUSH (evidence->targets,
		   (struct seen_target){ number, ADDRESS_OUTSIDE, left });
  free (targets);
  afdo_count_table_free (&site.targets);
}

/* Where a jump of CODE comes back to it through a thunk, that is an edge.  So
   start a block there, and take the arrivals that INDEX has from the thunk out
   of EVIDENCE.  */

static void
join_jumps (struct function_evidence *evidence, struct machine_code *code,
	    const struct observation_index *index)
{
  struct instruction *insns = code->instructions.items;
  struct afdo_count_table labels = { 0 };

  AFDO_VEC_FOR_EACH (target, evidence->targets)
    if (insns[target->instruction].thunk == THUNK_INDIRECT
	&& insns[target->instruction].kind == INSTRUCTION_INDIRECT_JUMP)
      afdo_count_table_add (&labels, target->address, 0, 1, 0);
  AFDO_VEC_FOR_EACH (insn, code->instructions)
    if (insn->thunk == THUNK_DIRECT && !instruction_is_call (insn))
      afdo_count_table_add (&labels, insn->target, 0, 1, 0);

  AFDO_VEC_FOR_EACH (target, evidence->targets)
    {
      uint32_t to = machine_code_find (code, target->address);
      if (to != NO_INSTRUCTION
	  && insns[target->instruction].kind == INSTRUCTION_INDIRECT_JUMP)
	insns[to].leader = true;
    }
  AFDO_VEC_FOR_EACH (seen, *observations_of (index, code->function))
    {
      if (seen->kind != OBSERVATION_ARRIVAL
	  || !afdo_count_table_get (&labels, seen->entry.to, 0))
	continue;

      uint32_t to = machine_code_find (code, seen->entry.to);
      enum thunk_kind source
	= thunk_at (code->image, code->instruction_set, seen->entry.from).kind;
      if (to != NO_INSTRUCTION && source != THUNK_NONE
	  && (source != THUNK_RETURN
	      || (to > 0 && !instruction_is_call (&insns[to - 1]))))
	evidence->at[to].arrivals
	  -= MIN (evidence->at[to].arrivals, seen->entry.weight);
    }
  afdo_count_table_free (&labels);
}

void
thunk_targets_resolve (struct function_evidence *evidence,
		       struct machine_code *code,
		       const struct observation_index *index)
{
  uint64_t *entered = XCNEWVEC (uint64_t, code->instructions.length);
  size_t kept = 0;

  /* Where Linux has done away with the thunk, the targets are true ones.  */
  AFDO_VEC_FOR_EACH (target, evidence->targets)
    if (code->instructions.items[target->instruction].thunk == THUNK_INDIRECT
	&& (target->address == ADDRESS_OUTSIDE
	    || thunk_at (code->image, code->instruction_set, target->address)
		   .kind
		 == THUNK_INDIRECT))
      afdo_count_add (&entered[target->instruction], target->weight);
    else
      evidence->targets.items[kept++] = *target;
  evidence->targets.length = kept;

  for (uint32_t i = 0; i < code->instructions.length; i++)
    if (entered[i] != 0)
      resolve_site (evidence, code, index, i, entered[i]);
  free (entered);
  join_jumps (evidence, code, index);
}
