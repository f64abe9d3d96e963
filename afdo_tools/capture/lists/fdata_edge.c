/* What an edge of BOLT's graph says about machine instructions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An edge does not say whether its branch was taken: the instruction does.
   And it need not end where the instruction leads.  Before it instruments or
   rewrites a function, BOLT removes the NOPs, and may send a branch to a jump
   straight to that jump's target.  */

#include "capture/lists/fdata_edge.h"

#include "binary/bolt_names.h"
#include "binary/elf_image.h"
#include "observations/observations.h"

/* How far a translated edge may begin before its branch.  Straight code that
   is longer than this goes without that evidence.  */
#define LONGEST_BLOCK 4096

/* The most instructions of padding between two blocks.  */
#define LONGEST_PADDING 64

/* Return the instruction of CODE that starts at ADDRESS, or NULL.  */

static const struct instruction *
instruction_at (const struct machine_code *code, uint64_t address)
{
  uint32_t index = machine_code_find (code, address);

  return index != NO_INSTRUCTION
	     && code->instructions.items[index].address == address
	   ? &code->instructions.items[index]
	   : NULL;
}

static void
add_step (struct fdata_path *path, uint64_t from, uint64_t to, bool taken)
{
  path->steps[path->n_steps++] = (struct fdata_step){ from, to, taken };
}

/* Return true if EDGE, from CODE, ends at ADDRESS.  */

static bool
ends_at (const struct fdata_edge *edge, const struct machine_code *code,
	 uint64_t address)
{
  if (edge->to == address)
    return true;

  const struct elf_function *function
    = elf_image_function_at (code->image, address);

  /* BOLT's counters give no offset for a jump into another function.  */
  if (function)
    return edge->to_name
	   && (edge->to == function->start
	       || (bolt_names_related (edge->to_name, function->name)
		   && (edge->to_offset == 0
		       || edge->to_offset == address - function->start)));

  /* It is a stub, and the edge may show where that led.  */
  function = elf_image_import_definition (code->image, address);
  return edge->to == ADDRESS_OUTSIDE ? !edge->to_name
				     : function && edge->to == function->start;
}

/* Return true if only NOPs and at most JUMPS jumps lie between ADDRESS in CODE
   and the end of EDGE, and if so add the jumps to PATH.  */

static bool
leads_to_end (struct fdata_path *path, const struct fdata_edge *edge,
	      const struct machine_code *code, uint64_t address, int jumps)
{
  const struct instruction *insn = NULL;

  for (int i = 0; i <= LONGEST_PADDING; i++)
    {
      if (ends_at (edge, code, address))
	return true;
      insn = instruction_at (code, address);
      if (!insn || insn->kind != INSTRUCTION_NOP)
	break;
      address += insn->length;
    }
  if (!insn || insn->kind != INSTRUCTION_JUMP || jumps == 0)
    return false;

  add_step (path, insn->address, insn->target, true);
  if (leads_to_end (path, edge, code, insn->target, jumps - 1))
    return true;
  path->n_steps--;
  return false;
}

/* Set PATH and return true if EDGE is the way that INSN goes when it is TAKEN,
   or is not, and then through at most JUMPS jumps.  */

static bool
try_way (struct fdata_path *path, const struct fdata_edge *edge,
	 const struct machine_code *code, const struct instruction *insn,
	 bool taken, int jumps)
{
  uint64_t address = taken ? insn->target : insn->address + insn->length;

  path->n_steps = 0;
  if (taken || insn->kind == INSTRUCTION_CONDITIONAL)
    add_step (path, insn->address, address, taken);
  return leads_to_end (path, edge, code, address, jumps);
}

/* Return true if EDGE is a call that an instruction of CODE could make.  */

static bool
ends_at_entry (const struct fdata_edge *edge, const struct machine_code *code)
{
  const struct elf_function *callee
    = elf_image_function_at (code->image, edge->to);

  return !callee || callee->start == edge->to;
}

/* Return true if EDGE is a return that an instruction of CODE could make.  */

static bool
ends_after_call (const struct fdata_edge *edge,
		 const struct machine_code *code)
{
  const struct instruction *site = instruction_at (code, edge->to);

  if (edge->to_name || edge->to == ADDRESS_OUTSIDE)
    return true;
  return site && site != code->instructions.items
	 && instruction_is_call (site - 1);
}

/* Set PATH and return true if EDGE begins at INSN of CODE, and passes at most
   JUMPS jumps after it.  */

static bool
try_instruction (struct fdata_path *path, const struct fdata_edge *edge,
		 const struct machine_code *code,
		 const struct instruction *insn, int jumps)
{
  bool anywhere = false;

  switch (insn->kind)
    {
    case INSTRUCTION_RETURN:
      path->n_steps = 0;
      return ends_after_call (edge, code);

    case INSTRUCTION_JUMP:
      return try_way (path, edge, code, insn, true, jumps);

    case INSTRUCTION_CONDITIONAL:
      return try_way (path, edge, code, insn, true, jumps)
	     || try_way (path, edge, code, insn, false, jumps);

    case INSTRUCTION_CALL:
      if (try_way (path, edge, code, insn, true, 0))
	return true;

      /* BOLT may have folded the callee into its twin.  */
      anywhere = edge->translated && edge->to_name && edge->to_offset == 0;
      break;

    case INSTRUCTION_INDIRECT_CALL:
      anywhere = ends_at_entry (edge, code);
      break;

    case INSTRUCTION_INDIRECT_JUMP:
      anywhere = machine_code_find (code, edge->to) == NO_INSTRUCTION
		 || instruction_at (code, edge->to);
      break;

    default:
      break;
    }

  if (!anywhere)
    return insn->kind != INSTRUCTION_INDIRECT_JUMP
	   && try_way (path, edge, code, insn, false,
		       edge->translated ? jumps : 0);
  path->n_steps = 0;
  add_step (path, insn->address, edge->to, true);
  return true;
}

/* The same for the shortest way from INSN.  */

static bool
try_shortest (struct fdata_path *path, const struct fdata_edge *edge,
	      const struct machine_code *code, const struct instruction *insn)
{
  for (int jumps = 0; jumps <= FDATA_SKIPPED_JUMPS; jumps++)
    if (try_instruction (path, edge, code, insn, jumps))
      return true;
  return false;
}

/* The same for a translated EDGE, which begins at INSN or later in its block.
   That may be several of ours, as BOLT does not know every jump table.  An
   edge that stays in the block is between two pieces that BOLT made of it.  */

static bool
try_block (struct fdata_path *path, const struct fdata_edge *edge,
	   const struct machine_code *code, const struct instruction *insn)
{
  const struct instruction *insns = code->instructions.items;
  const struct instruction *first = insn, *last = insn;

  for (;; last++)
    {
      bool ends = last->kind == INSTRUCTION_CONDITIONAL
		  || !machine_code_runs_on (code, last - insns)
		  || last - insn == LONGEST_BLOCK;
      if ((ends || last[1].leader || instruction_is_call (last))
	  && try_shortest (path, edge, code, last))
	return true;
      if (ends)
	break;
    }

  while (!first->leader && insn - first < LONGEST_BLOCK
	 && first[-1].kind < INSTRUCTION_CONDITIONAL)
    first--;
  path->n_steps = 0;
  return edge->to >= first->address && edge->to <= last->address;
}

bool
fdata_edge_trace (struct fdata_path *path, const struct fdata_edge *edge,
		  const struct machine_code *code)
{
  /* To BOLT, an x86 lock prefix is an instruction of its own.  */
  const struct instruction *insn = instruction_at (code, edge->from)
				     ?: instruction_at (code, edge->from - 1);

  if (!insn
      || (insn->address != edge->from && insn->kind != INSTRUCTION_PLAIN))
    return false;
  return edge->translated ? try_block (path, edge, code, insn)
			  : try_shortest (path, edge, code, insn);
}
