/* What an edge of BOLT's graph says about machine instructions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An edge does not say whether its branch was taken: the instruction does.
   And it need not end where the instruction leads.  Before it instruments or
   rewrites a function, BOLT removes the NOPs, and may send a branch to a jump
   straight to that jump's target.  */

#include "binary/bolt_names.h"
#include "capture/lists/fdata.h"

const struct instruction *
fdata_instruction (const struct machine_code *code, uint64_t address)
{
  uint32_t index = code ? machine_code_find (code, address) : NO_INSTRUCTION;

  return index != NO_INSTRUCTION
	     && code->instructions.items[index].address == address
	   ? &code->instructions.items[index]
	   : NULL;
}

/* Return true if EDGE ends at ADDRESS.  */

static bool
ends_at (const struct fdata_edge *edge, uint64_t address)
{
  if (edge->to == address)
    return true;

  /* BOLT's counters give no offset for a jump into another function.  */
  const struct elf_function *function
    = elf_image_function_at (edge->code->image, address);
  if (function)
    return edge->to_name
	   && (edge->to == function->start
	       || (bolt_names_related (edge->to_name, function->name)
		   && (edge->to_offset == 0
		       || edge->to_offset == address - function->start)));

  /* It is a stub, and the edge may show where that led.  */
  function = elf_image_import_definition (edge->code->image, address);
  return edge->to == ADDRESS_OUTSIDE ? !edge->to_name
				     : function && edge->to == function->start;
}

/* Set *PATH and return true if EDGE ends where INSN leads when it is TAKEN, or
   is not, or after some NOPs and at most JUMPS jumps from there.  */

static bool
follow (struct fdata_path *path, const struct fdata_edge *edge,
	const struct instruction *insn, bool taken, int jumps)
{
  uint64_t address = taken ? insn->target : insn->address + insn->length;

  path->n_steps = taken || insn->kind == INSTRUCTION_CONDITIONAL;
  path->steps[0] = (struct fdata_step){ taken ? ITEM_TAKEN : ITEM_NOT_TAKEN,
					insn->address, address };
  for (int i = 0; !ends_at (edge, address); i++)
    if (i == LONGEST_PATH || !(insn = fdata_instruction (edge->code, address)))
      return false;
    else if (insn->kind == INSTRUCTION_NOP)
      address += insn->length;
    else if (insn->kind == INSTRUCTION_JUMP && jumps-- > 0)
      {
	path->steps[path->n_steps++]
	  = (struct fdata_step){ ITEM_TAKEN, address, insn->target };
	address = insn->target;
      }
    else
      return false;
  return true;
}

/* Set *PATH and return true if EDGE begins at INSN.  */

static bool
leaves (struct fdata_path *path, const struct fdata_edge *edge,
	const struct instruction *insn)
{
  const struct machine_code *code = edge->code;
  const struct instruction *target = fdata_instruction (code, edge->to);
  const struct elf_function *callee;
  struct fdata_path other;

  *path
    = (struct fdata_path){ 1, { { ITEM_TAKEN, insn->address, edge->to } } };
  switch (insn->kind)
    {
    case INSTRUCTION_RETURN:
      path->n_steps = 0;
      return edge->to_name || edge->to == ADDRESS_OUTSIDE
	     || (target && target != code->instructions.items
		 && instruction_is_call (target - 1));

    case INSTRUCTION_JUMP:
      return follow (path, edge, insn, true, SKIPPED_JUMPS);

    case INSTRUCTION_INDIRECT_JUMP:
      return target || machine_code_find (code, edge->to) == NO_INSTRUCTION;

    case INSTRUCTION_CONDITIONAL:
      if (!follow (path, edge, insn, true, SKIPPED_JUMPS))
	return follow (path, edge, insn, false, SKIPPED_JUMPS);
      if (path->n_steps > 1
	  && follow (&other, edge, insn, false, path->n_steps - 2))
	*path = other;
      return true;

    case INSTRUCTION_CALL:
      if (follow (&other, edge, insn, true, 0))
	{
	  *path = other;
	  return true;
	}

      /* BOLT may have folded the callee into an identical function.  */
      if (edge->translated && edge->to_name && edge->to_offset == 0)
	return true;
      break;

    case INSTRUCTION_INDIRECT_CALL:
      callee = elf_image_function_at (code->image, edge->to);
      if (!callee || callee->start == edge->to)
	return true;
      break;
    }
  return follow (path, edge, insn, false,
		 edge->translated ? SKIPPED_JUMPS : 0);
}

/* The same for a translated EDGE, which begins at INSN or later in its block.
   That may be several of ours, as BOLT does not know every jump table.  An
   edge that stays in the block is between two pieces that BOLT made of it.  */

static bool
leaves_block (struct fdata_path *path, const struct fdata_edge *edge,
	      const struct instruction *insn)
{
  const struct instruction *first = insn, *last = insn;

  for (bool ends = false; !ends; last += !ends)
    {
      ends = last->kind == INSTRUCTION_CONDITIONAL
	     || last - insn == LONGEST_PATH
	     || !machine_code_runs_on (edge->code,
				       last - edge->code->instructions.items);
      if ((ends || last[1].leader || instruction_is_call (last))
	  && leaves (path, edge, last))
	return true;
    }
  while (!first->leader && insn - first < LONGEST_PATH
	 && first[-1].kind < INSTRUCTION_CONDITIONAL)
    first--;
  path->n_steps = 0;
  return edge->to >= first->address && edge->to <= last->address;
}

bool
fdata_edge_trace (struct fdata_path *path, const struct fdata_edge *edge)
{
  /* To BOLT, an x86 lock prefix is an instruction of its own.  */
  const struct instruction *insn
    = fdata_instruction (edge->code, edge->from)
	?: fdata_instruction (edge->code, edge->from - 1);

  return insn
	 && (insn->address == edge->from || insn->kind == INSTRUCTION_PLAIN)
	 && (edge->translated ? leaves_block : leaves) (path, edge, insn);
}
