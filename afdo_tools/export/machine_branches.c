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
#include "support/sorted_search.h"

struct finder
{
  struct machine_branches *result;

  /* Under FROM, how often an edge or a call led to each address.  */
  struct afdo_count_table inflows;

  /* The function at hand, and the targets of its direct jumps.  */
  const struct counted_function *function;
  struct machine_code code;
  struct afdo_count_table jump_targets;
  size_t n_indirect_jumps;

  /* The runs that have begun at FROM and not ended, the latest last, and the
     sum of their weights.  */
  AFDO_VEC (struct afdo_count_entry) open;
  uint64_t n_open;
};

/* Give FINDER a jump or a call from FROM to TO that was taken COUNT times.  */

static void
add_taken (struct finder *finder, uint64_t from, uint64_t to, uint64_t count)
{
  afdo_count_table_bump (&finder->result->taken, from, to, count);
  afdo_count_table_bump (&finder->result->edges, from, to, count);
  afdo_count_table_bump (&finder->inflows, to, 0, count);
}

/* Begin as many runs at ADDRESS as it takes for COUNT to be open.  */

static void
open_runs (struct finder *finder, uint64_t address, uint64_t count)
{
  if (count > finder->n_open)
    AFDO_VEC_PUSH (
      finder->open,
      (struct afdo_count_entry){ address, .weight = count - finder->n_open });
  finder->n_open = MAX (finder->n_open, count);
}

/* End all but KEPT of the open runs at ADDRESS.  Any choice gives the same
   counts, and taking the latest gives few distinct runs.  */

static void
close_runs (struct finder *finder, uint64_t address, uint64_t kept)
{
  while (finder->n_open > kept)
    {
      struct afdo_count_entry *run = &AFDO_VEC_LAST (finder->open);
      uint64_t count = MIN (run->weight, finder->n_open - kept);

      afdo_count_table_bump (&finder->result->runs, run->from, address, count);
      finder->n_open -= count;
      run->weight -= count;
      finder->open.length -= run->weight == 0;
    }
}

/* Add the branches by which INSN left the function COUNT times.  */

static void
add_departures (struct finder *finder, const struct instruction *insn,
		uint64_t count)
{
  const struct counted_function *function = finder->function;
  const struct counted_call *calls = function->calls.items;

  if (instruction_is_direct (insn))
    add_taken (finder, insn->address, insn->target, count);
  else if (insn->kind == INSTRUCTION_RETURN)
    afdo_count_table_bump (&finder->result->taken, insn->address,
			   ADDRESS_OUTSIDE, count);
  else if (instruction_is_branch (insn))
    {
      for (size_t i = COUNT_BELOW (function->calls, address, insn->address);
	   i < function->calls.length && calls[i].address == insn->address;
	   i++)
	{
	  /* The shares of the targets were rounded one by one.  */
	  uint64_t share = MIN (calls[i].count, count);
	  add_taken (finder, insn->address, calls[i].callee->start, share);
	  count -= share;
	}
      add_taken (finder, insn->address, ADDRESS_OUTSIDE, count);
    }
}

/* Return true if BOLT begins a block at INSN.  It follows the jump tables of
   x86 switches, but not those of AArch64, nor a computed goto in
   position-independent code.  */

static bool
begins_bolt_block (const struct finder *finder, const struct instruction *insn)
{
  const struct elf_image *image = finder->code.image;

  return afdo_count_table_get (&finder->jump_targets, insn->address, 0)
	 || (insn->case_label && elf_image_machine (image) != EM_AARCH64
	     && !(insn->pointed_to && elf_image_type (image) == ET_DYN));
}

/* Add the successor edges of block number INDEX, which ends in LAST.  Return
   how often it ran on into the next.  */

static uint64_t
add_successors (struct finder *finder, size_t index,
		const struct instruction *last)
{
  const struct counted_function *function = finder->function;
  struct machine_branches *result = finder->result;
  uint64_t leaving = function->blocks.items[index].count, straight = 0;

  for (size_t i = first_edge_from (function, index);
       i < function->edges.length && function->edges.items[i].from == index;
       i++)
    {
      const struct counted_edge *edge = &function->edges.items[i];
      uint64_t from = last->address,
	       to = function->blocks.items[edge->to].start;
      const struct instruction *target
	= &finder->code.instructions
	     .items[machine_code_find (&finder->code, to)];

      /* Through a thunk, the hardware leaves the function and comes back.  */
      if (edge->taken && instruction_is_direct (last) && last->target != to)
	from = ADDRESS_OUTSIDE;
      else
	leaving = afdo_saturating_sub (leaving, edge->count);

      if (edge->taken)
	{
	  add_taken (finder, from, to, edge->count);
	  if (last->kind == INSTRUCTION_INDIRECT_JUMP
	      && (finder->n_indirect_jumps > 1 || !target->case_label))
	    afdo_count_table_bump (&result->guessed, from, to, 1);
	  continue;
	}
      straight = edge->count;
      afdo_count_table_bump (&finder->inflows, to, 0, straight);
      if (last->kind == INSTRUCTION_CONDITIONAL
	  || begins_bolt_block (finder, target))
	afdo_count_table_bump (&result->edges, from, to, straight);
    }
  if (!instruction_is_call (last))
    add_departures (finder, last, leaving);
  return straight;
}

/* Add the runs and branches of block number INDEX.  */

static void
add_block (struct finder *finder, size_t index)
{
  const struct counted_block *block = &finder->function->blocks.items[index];
  const struct instruction *insns = finder->code.instructions.items;
  const struct instruction *last
    = &insns[machine_code_find (&finder->code, block->last)];
  uint64_t straight = add_successors (finder, index, last);

  open_runs (finder, block->start, block->count);
  for (const struct instruction *insn
       = &insns[machine_code_find (&finder->code, block->start)];
       insn <= last; insn++)
    if (instruction_is_call (insn))
      {
	uint64_t next = insn->address + insn->length;
	uint64_t returns = insn == last ? straight : block->count;

	add_departures (finder, insn, block->count);
	close_runs (finder, insn->address, 0);
	afdo_count_table_bump (&finder->result->taken, ADDRESS_OUTSIDE, next,
			       returns);
	open_runs (finder, next, returns);
      }
  close_runs (finder, block->last, straight);
}

/* Add those of FUNCTION, whose code FINDER has, and free that.  */

static void
add_function (struct finder *finder, const struct counted_function *function)
{
  finder->function = function;
  finder->n_indirect_jumps = 0;
  AFDO_VEC_FOR_EACH (insn, finder->code.instructions)
    if (instruction_is_direct (insn) && !instruction_is_call (insn))
      afdo_count_table_bump (&finder->jump_targets, insn->target, 0, 1);
    else if (insn->kind == INSTRUCTION_INDIRECT_JUMP)
      finder->n_indirect_jumps++;
  for (size_t i = 0; i < function->blocks.length; i++)
    add_block (finder, i);
  afdo_count_table_free (&finder->jump_targets);
  machine_code_free (&finder->code);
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
    if (machine_code_decode (&finder.code, disassembler, function->symbol))
      add_function (&finder, function);

  /* What no edge or call explains came from outside.  */
  AFDO_VEC_FOR_EACH (function, counts->functions)
    AFDO_VEC_FOR_EACH (block, function->blocks)
      {
	uint64_t inflow
	  = afdo_count_table_get (&finder.inflows, block->start, 0);
	if (block->count > inflow)
	  add_taken (&finder, ADDRESS_OUTSIDE, block->start,
		     block->count - inflow);
      }

  afdo_count_table_free (&finder.inflows);
  AFDO_VEC_FREE (finder.open);
  disassembler_free (disassembler);
  return true;
}

void
machine_branches_free (struct machine_branches *result)
{
  afdo_count_table_free (&result->runs);
  afdo_count_table_free (&result->taken);
  afdo_count_table_free (&result->edges);
  afdo_count_table_free (&result->guessed);
}
