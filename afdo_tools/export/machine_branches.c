/* Inferred counts as the branches and runs that hardware records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Inference keeps what a source profile needs: blocks, the edges between them,
   and calls to the binary's own functions.  Tools that expect branch records
   also want the calls that leave the binary, the entries from outside and the
   returns.  Flow is conserved, so each of those is what a block's count has
   over its edges, and the instructions say which it is.  */

#include "export/machine_branches.h"

#include "binary/elf_image.h"
#include "machine/disassembler.h"

/* So many runs that began at one place and have not ended yet.  */

struct open_run
{
  uint64_t start;
  uint64_t count;
};

struct finder
{
  struct machine_branches *result;

  /* Under FROM: how often each block was entered by none of its function's
     edges, and how often a call or a tail call explains that.  */
  struct afdo_count_table entered;
  struct afdo_count_table called;

  /* The function at hand, and the first of its edges and calls to come.  */
  const struct counted_function *function;
  struct machine_code code;
  size_t next_edge;
  size_t next_call;
  size_t n_indirect_jumps;

  /* By instruction: true if a direct jump leads there.  */
  bool *jumped_to;

  /* The latest is last.  */
  AFDO_VEC (struct open_run) open;
  uint64_t n_open;
};

static uint64_t
excess (uint64_t a, uint64_t b)
{
  return a > b ? a - b : 0;
}

static void
add_branch (struct finder *finder, uint64_t from, uint64_t to, uint64_t count,
	    enum machine_branch_kind kind)
{
  if (count != 0)
    AFDO_VEC_PUSH (finder->result->branches,
		   (struct machine_branch){ from, to, count, kind });
}

static void
add_call (struct finder *finder, uint64_t from, uint64_t to, uint64_t count)
{
  add_branch (finder, from, to, count, BRANCH_TAKEN);
  if (count != 0)
    afdo_count_table_add (&finder->called, to, 0, count, 0);
}

/* Begin as many runs at ADDRESS as it takes for COUNT to be open.  */

static void
open_runs (struct finder *finder, uint64_t address, uint64_t count)
{
  if (count <= finder->n_open)
    return;
  AFDO_VEC_PUSH (finder->open,
		 (struct open_run){ address, count - finder->n_open });
  finder->n_open = count;
}

/* End all but KEPT of the open runs at ADDRESS.  Any choice gives the same
   counts, and taking the latest gives few distinct runs.  */

static void
close_runs (struct finder *finder, uint64_t address, uint64_t kept)
{
  while (finder->n_open > kept)
    {
      struct open_run *run = &AFDO_VEC_LAST (finder->open);
      uint64_t count = MIN (run->count, finder->n_open - kept);

      afdo_count_table_add (&finder->result->runs, run->start, address, count,
			    0);
      finder->n_open -= count;
      run->count -= count;
      if (run->count == 0)
	finder->open.length--;
    }
}

/* Add the branches by which INSN left the function COUNT times.  */

static void
add_departures (struct finder *finder, const struct instruction *insn,
		uint64_t count)
{
  const struct counted_function *function = finder->function;

  if (insn->kind == INSTRUCTION_RETURN)
    add_branch (finder, insn->address, ADDRESS_OUTSIDE, count, BRANCH_RETURN);
  else if (insn->kind == INSTRUCTION_INDIRECT_CALL
	   || insn->kind == INSTRUCTION_INDIRECT_JUMP)
    {
      for (; finder->next_call < function->calls.length; finder->next_call++)
	{
	  const struct counted_call *call
	    = &function->calls.items[finder->next_call];
	  if (call->address > insn->address)
	    break;
	  if (call->address < insn->address)
	    continue;

	  /* The shares of the targets were rounded one by one.  */
	  uint64_t share = MIN (call->count, count);
	  add_call (finder, insn->address, call->callee->start, share);
	  count -= share;
	}
      add_branch (finder, insn->address, ADDRESS_OUTSIDE, count, BRANCH_TAKEN);
    }
  else if (instruction_is_branch (insn))
    add_call (finder, insn->address, insn->target, count);
}

/* Return true if BOLT begins a block at INSN.  It follows the jump tables of
   x86 switches, but not those of AArch64, nor a computed goto in
   position-independent code.  */

static bool
is_marked (const struct finder *finder, const struct instruction *insn)
{
  const struct machine_code *code = &finder->code;

  return finder->jumped_to[insn - code->instructions.items]
	 || (insn->case_label && elf_image_machine (code->image) != EM_AARCH64
	     && !(insn->pointed_to && elf_image_type (code->image) == ET_DYN));
}

/* Return the kind of EDGE, which leaves from the instruction LAST.  */

static enum machine_branch_kind
edge_kind (const struct finder *finder, const struct counted_edge *edge,
	   const struct instruction *last)
{
  const struct machine_code *code = &finder->code;
  const struct instruction *target
    = &code->instructions.items[machine_code_find (
      code, finder->function->blocks.items[edge->to].start)];

  if (!edge->taken)
    return last->kind == INSTRUCTION_CONDITIONAL || is_marked (finder, target)
	     ? BRANCH_FALL_THROUGH
	     : BRANCH_UNMARKED_FALL_THROUGH;
  return last->kind != INSTRUCTION_INDIRECT_JUMP
	     || (finder->n_indirect_jumps == 1 && target->case_label)
	   ? BRANCH_TAKEN
	   : BRANCH_DOUBTFUL;
}

/* Add the ways out of block number INDEX, which ends in LAST.  Return how
   often it ran on into the next.  */

static uint64_t
add_block_end (struct finder *finder, size_t index,
	       const struct instruction *last)
{
  const struct counted_function *function = finder->function;
  uint64_t leaving = function->blocks.items[index].count, straight = 0;

  for (; finder->next_edge < function->edges.length
	 && function->edges.items[finder->next_edge].from == index;
       finder->next_edge++)
    {
      const struct counted_edge *edge
	= &function->edges.items[finder->next_edge];
      uint64_t to = function->blocks.items[edge->to].start;

      /* Through a thunk, the hardware leaves the function and comes back.  */
      if (edge->taken && instruction_is_direct (last) && last->target != to)
	{
	  add_branch (finder, ADDRESS_OUTSIDE, to, edge->count, BRANCH_TAKEN);
	  continue;
	}
      add_branch (finder, last->address, to, edge->count,
		  edge_kind (finder, edge, last));
      leaving = excess (leaving, edge->count);
      if (!edge->taken)
	straight = edge->count;
    }
  if (!instruction_is_call (last))
    add_departures (finder, last, leaving);
  return straight;
}

static void
add_block (struct finder *finder, size_t index)
{
  const struct counted_block *block = &finder->function->blocks.items[index];
  const struct instruction *insns = finder->code.instructions.items;
  const struct instruction *last
    = &insns[machine_code_find (&finder->code, block->last)];
  const struct instruction *insn
    = &insns[machine_code_find (&finder->code, block->start)];
  uint64_t straight = 0;

  open_runs (finder, block->start, block->count);
  for (; insn <= last; insn++)
    {
      straight
	= insn == last ? add_block_end (finder, index, last) : block->count;
      if (!instruction_is_call (insn))
	continue;

      uint64_t next = insn->address + insn->length;
      add_departures (finder, insn, block->count);
      close_runs (finder, insn->address, 0);
      add_branch (finder, ADDRESS_OUTSIDE, next, straight, BRANCH_RETURN);
      open_runs (finder, next, straight);
    }
  close_runs (finder, block->last, straight);
}

/* Note how often each block of FUNCTION was entered from elsewhere.  */

static void
note_entries (struct finder *finder, const struct counted_function *function)
{
  uint64_t *inflow = XCNEWVEC (uint64_t, function->blocks.length);

  AFDO_VEC_FOR_EACH (edge, function->edges)
    inflow[edge->to] = afdo_saturating_add (inflow[edge->to], edge->count);
  for (size_t i = 0; i < function->blocks.length; i++)
    {
      const struct counted_block *block = &function->blocks.items[i];
      if (block->count > inflow[i])
	afdo_count_table_add (&finder->entered, block->start, 0,
			      block->count - inflow[i], 0);
    }
  free (inflow);
}

static void
add_function (struct finder *finder, struct disassembler *disassembler,
	      const struct counted_function *function)
{
  if (!machine_code_decode (&finder->code, disassembler, function->symbol))
    return;

  finder->function = function;
  finder->next_edge = finder->next_call = finder->n_indirect_jumps = 0;
  finder->jumped_to = XCNEWVEC (bool, finder->code.instructions.length);
  AFDO_VEC_FOR_EACH (insn, finder->code.instructions)
    if (insn->kind == INSTRUCTION_JUMP
	|| insn->kind == INSTRUCTION_CONDITIONAL)
      {
	uint32_t target = machine_code_find (&finder->code, insn->target);
	if (target != NO_INSTRUCTION)
	  finder->jumped_to[target] = true;
      }
    else if (insn->kind == INSTRUCTION_INDIRECT_JUMP)
      finder->n_indirect_jumps++;
  for (size_t i = 0; i < function->blocks.length; i++)
    add_block (finder, i);
  note_entries (finder, function);
  free (finder->jumped_to);
  machine_code_free (&finder->code);
}

/* Add a branch from outside for each entry that no call explains.  */

static void
add_outside_entries (struct finder *finder)
{
  for (size_t i = 0; i < finder->entered.n_slots; i++)
    {
      const struct afdo_count_entry *entry = &finder->entered.slots[i];
      add_branch (finder, ADDRESS_OUTSIDE, entry->from,
		  excess (entry->weight, afdo_count_table_get (
					   &finder->called, entry->from, 0)),
		  BRANCH_TAKEN);
    }
}

static int
compare_branches (const void *left, const void *right)
{
  const struct machine_branch *a = left, *b = right;

  return (AFDO_COMPARE (a->from, b->from)
	    ?: AFDO_COMPARE (a->to, b->to)
	    ?: AFDO_COMPARE (a->kind, b->kind));
}

/* Sort the branches of RESULT, and add up those that are alike.  */

static void
merge_branches (struct machine_branches *result)
{
  struct machine_branch *branches = result->branches.items;
  size_t n = 0;

  AFDO_VEC_SORT (result->branches, compare_branches);
  AFDO_VEC_FOR_EACH (branch, result->branches)
    if (n != 0 && compare_branches (&branches[n - 1], branch) == 0)
      branches[n - 1].count
	= afdo_saturating_add (branches[n - 1].count, branch->count);
    else
      branches[n++] = *branch;
  result->branches.length = n;
}

bool
machine_branches_find (struct machine_branches *result,
		       const struct block_counts *counts,
		       const struct elf_image *image,
		       struct afdo_diagnostics *diag)
{
  struct finder finder = { .result = result };
  struct disassembler *disassembler = disassembler_new (image, diag);

  *result = (struct machine_branches){ 0 };
  if (!disassembler)
    return false;

  AFDO_VEC_FOR_EACH (function, counts->functions)
    add_function (&finder, disassembler, function);
  add_outside_entries (&finder);
  merge_branches (result);

  afdo_count_table_free (&finder.entered);
  afdo_count_table_free (&finder.called);
  AFDO_VEC_FREE (finder.open);
  disassembler_free (disassembler);
  return true;
}

void
machine_branches_free (struct machine_branches *result)
{
  AFDO_VEC_FREE (result->branches);
  afdo_count_table_free (&result->runs);
}
