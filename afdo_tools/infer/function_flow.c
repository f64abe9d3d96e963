/* A function as a flow network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each block is an arc from a node where flow enters it to a node where flow
   leaves it, and each edge is an arc between two such nodes.  Calls to the
   function come from the outside, and returns and tail calls go there.

   Every observation becomes samples of one arc, and every instruction that
   could have been observed adds to the exposure of one.  So silence is
   evidence too: a path with many branches and no samples is one that flow
   is unlikely to take.  */

#include "infer/inference_internal.h"

#include <assert.h>

/* What the functions below work on.  They name an instruction by its INDEX. */

struct builder
{
  struct function_flow *flow;
  const struct sampling *sampling;
  const struct machine_code *code;
  struct instruction *insns;
  struct instruction_evidence *at;

  /* The targets of the evidence, by instruction.  */
  AFDO_VEC (struct afdo_count_entry) targets;

  /* What the code has, and what kinds of branch were seen in it.  */
  bool has_cases, has_indirect_jump, has_return;
  bool has_taken, has_not_taken;
};

/* Note that ARC, watched at RATE, showed WEIGHT.  Silence means nothing in a
   function that BOLT's edges only enter.  */

static void
observe (struct builder *builder, uint32_t arc, double weight, double rate)
{
  struct afdo_flow_arc *arcs = builder->flow->network.arcs.items;

  if (builder->sampling->edges_only && weight == 0 && !builder->has_taken
      && !builder->has_not_taken)
    rate = FAINT_RATE;
  if (rate > 0)
    {
      arcs[arc].samples += weight / builder->sampling->unit;
      arcs[arc].exposure += rate;
    }
}

/* Add an arc from the block FROM to the block TO, and return it.  NO_BLOCK
   stands for the outside.  Any other arc is an edge, which may be TAKEN.  */

static uint32_t
add_arc (struct builder *builder, uint32_t from, uint32_t to, bool taken)
{
  struct function_flow *flow = builder->flow;
  uint32_t dispatch = 2 * flow->counted.blocks.length + 1;

  if (from != NO_BLOCK && to != NO_BLOCK)
    AFDO_VEC_PUSH (flow->counted.edges,
		   (struct counted_edge){ from, to, 0, taken });
  return afdo_flow_add_arc (&flow->network,
			    from == NO_BLOCK	     ? AFDO_FLOW_OUTSIDE
			    : from == DISPATCH_BLOCK ? dispatch
						     : 2 * from + 2,
			    to == NO_BLOCK	   ? AFDO_FLOW_OUTSIDE
			    : to == DISPATCH_BLOCK ? dispatch
						   : 2 * to + 1);
}

/* Return the block that holds ADDRESS, or NO_BLOCK.  */

static uint32_t
block_at (const struct builder *builder, uint64_t address)
{
  uint32_t index = machine_code_find (builder->code, address);

  return index == NO_INSTRUCTION ? NO_BLOCK : builder->at[index].block;
}

/* Return true if instruction INDEX is where a call returns to.  */

static bool
is_return_site (const struct builder *builder, uint32_t index)
{
  return index > 0 && index != builder->code->entry
	 && instruction_is_call (&builder->insns[index - 1])
	 && machine_code_runs_on (builder->code, index - 1);
}

/* Return true if instruction INDEX is a call that plainly does not return
   just once each time, as with exceptions, longjmp and setjmp.  */

static bool
is_unbalanced_call (const struct builder *builder, uint32_t index)
{
  if (!is_return_site (builder, index + 1) || builder->sampling->edges_only)
    return false;

  double calls = builder->at[index].departures / builder->sampling->unit;
  double returns = builder->at[index + 1].arrivals / builder->sampling->unit;
  double gap = __builtin_fabs (calls - returns);
  return gap > IMBALANCE_SHARE * (calls + returns)
	 && gap * gap > IMBALANCE_DEVIATIONS * IMBALANCE_DEVIATIONS
			  * (calls + returns);
}

/* Record that instruction INDEX calls TARGET, if that is a function, with
   SHARE of the flow of ARC, and was seen to with WEIGHT.  */

static void
add_call (struct builder *builder, uint32_t index, uint64_t target,
	  uint32_t arc, double share, uint64_t weight)
{
  const struct instruction *insn = &builder->insns[index];
  const struct elf_image *image = builder->code->image;
  struct counted_call site = {
    .address = insn->address,
    .callee = function_entered (image, target),
    .indirect
    = instruction_is_indirect (insn)
      && !(insn->target && elf_image_import_name (image, insn->target)),
    .tail = !instruction_is_call (insn),
  };

  if (site.callee)
    AFDO_VEC_PUSH (builder->flow->calls,
		   (struct flow_call){
		     site, arc, share, weight / builder->sampling->unit,
		     insn->patched && builder->sampling->addresses_only });
}

/* Record the calls that instruction INDEX was seen to make.  They have their
   part of a TOTAL weight in the flow of ARC.  */

static void
add_seen_calls (struct builder *builder, uint32_t index, uint32_t arc,
		uint64_t total)
{
  for (size_t i = COUNT_BELOW (builder->targets, from, index),
	      end = COUNT_UP_TO (builder->targets, from, index);
       i < end; i++)
    {
      const struct afdo_count_entry *target = &builder->targets.items[i];
      if (builder->insns[index].kind != INSTRUCTION_INDIRECT_JUMP
	  || block_at (builder, target->to) == NO_BLOCK)
	add_call (builder, index, target->to, arc,
		  (double) target->weight / total, target->weight);
    }
}

/* Return what a plain sample at instruction INDEX counts for.  An interrupt
   reports the instruction after the one that took the time.  So the first of a
   block has the time of other blocks, and the second that of a misprediction.
 */

static double
sample_trust (const struct builder *builder, uint32_t index)
{
  const struct instruction_evidence *at = &builder->at[index];
  const struct instruction *insn = &builder->insns[index];

  if (index < 1 || at[-1].block != at->block)
    return FIRST_TRUST;
  if (index < 2 || at[-2].block != at->block)
    return SECOND_TRUST;
  return insn[-1].memory || instruction_is_call (&insn[-1])
	   ? AFTER_MEMORY_TRUST
	   : 1;
}

/* Add the evidence at instruction INDEX to the arc of its block, and record
   any calls that it makes.  */

static void
add_instruction (struct builder *builder, uint32_t index)
{
  const struct sampling *sampling = builder->sampling;
  const struct instruction *insn = &builder->insns[index];
  const struct instruction_evidence *at = &builder->at[index];
  double trust = instruction_may_vary (insn) ? FAINT_RATE : 1;

  if (has_plain_samples (sampling))
    trust *= sample_trust (builder, index);
  if (instruction_is_branch (insn) ? sampling->addresses_only
				   : !sampling->branches_only)
    observe (builder, at->block, trust * at->addresses,
	     trust * sampling->address_rate);
  if (!instruction_is_call (insn))
    return;

  /* A patched call may have been left out for any part of the time.  */
  double rate = insn->patched ? 0 : sampling->taken_rate;
  observe (builder, at->block, at->departures, rate);
  if (machine_code_runs_on (builder->code, index) && !sampling->edges_only
      && !is_unbalanced_call (builder, index))
    observe (builder, at->block, at[1].arrivals, rate);

  /* The source knows nothing of calls to tracers.  */
  if (insn->kind == INSTRUCTION_CALL && insn->target == 0)
    return;
  if (insn->kind == INSTRUCTION_CALL
      && (!insn->patched || sampling->addresses_only))
    add_call (builder, index, insn->target, at->block, 1, at->departures);
  add_seen_calls (builder, index, at->block,
		  afdo_saturating_add (at->departures, at->runs_on));
}

/* Add the arcs out of BLOCK, which ends in the indirect jump INDEX.  */

static void
add_indirect_jump (struct builder *builder, uint32_t block, uint32_t index)
{
  double rate = builder->sampling->taken_rate;
  uint64_t leaving = 0;

  for (size_t i = COUNT_BELOW (builder->targets, from, index),
	      end = COUNT_UP_TO (builder->targets, from, index);
       i < end; i++)
    {
      const struct afdo_count_entry *target = &builder->targets.items[i];
      uint32_t to = block_at (builder, target->to);
      if (to == NO_BLOCK)
	afdo_count_add (&leaving, target->weight);
      else
	observe (builder, add_arc (builder, block, to, true), target->weight,
		 rate);
    }
  if (builder->has_cases)
    observe (builder, add_arc (builder, block, DISPATCH_BLOCK, true), 0, rate);

  /* Any indirect jump may be a tail call, though one of a switch is not.  */
  uint32_t exit = add_arc (builder, block, NO_BLOCK, true);
  observe (builder, exit, leaving, rate);
  if (builder->has_cases && builder->sampling->addresses_only)
    observe (builder, exit, 0, ABORT_COST);
  add_seen_calls (builder, index, exit, leaving);
}

/* Add the arc out of BLOCK for its last instruction INDEX, a return or a
   direct jump, being taken.  */

static void
add_taken_branch (struct builder *builder, uint32_t block, uint32_t index)
{
  const struct instruction *insn = &builder->insns[index];
  bool returns = insn->kind == INSTRUCTION_RETURN;
  uint32_t to = returns ? NO_BLOCK : block_at (builder, insn->target);
  uint32_t arc = add_arc (builder, block, to, true);
  uint64_t departures = builder->at[index].departures;

  if (!returns || !builder->sampling->edges_only)
    observe (builder, arc, departures, builder->sampling->taken_rate);
  if (!returns && to == NO_BLOCK)
    add_call (builder, index, insn->target, arc, 1, departures);
  add_seen_calls (builder, index, arc, departures);
}

/* Return true if it would show had the conditional branch INDEX fallen
   through.  BOLT has no edge for that in a function whose graph it cannot
   make, before a jump, or from a branch that leaves the function, as one to a
   cold part does.  */

static bool
shows_fall_through (const struct builder *builder, uint32_t index)
{
  const struct instruction *insn = &builder->insns[index];
  const struct elf_image *image = builder->code->image;

  return !builder->sampling->edges_only || builder->at[index].not_taken != 0
	 || (builder->has_not_taken && insn[1].kind != INSTRUCTION_JUMP
	     && elf_image_function_at (image, insn->address)
		  == elf_image_function_at (image, insn->target));
}

/* Add the arc out of BLOCK for its last instruction INDEX not branching for
   good.  */

static void
add_fall_through (struct builder *builder, uint32_t block, uint32_t index)
{
  const struct instruction *insn = &builder->insns[index];
  const struct instruction_evidence *at = &builder->at[index];
  const struct sampling *sampling = builder->sampling;
  bool runs_on = machine_code_runs_on (builder->code, index);
  uint32_t arc
    = add_arc (builder, block, runs_on ? block + 1 : NO_BLOCK, false);

  if (!runs_on)
    {
      if (builder->has_return
	  && builder->flow->network.arcs.items[block].samples == 0)
	observe (builder, arc, 0, ABORT_COST);
      return;
    }
  assert (at[1].block == block + 1);

  /* A jump that has become a NOP leaves no record of not being taken.  */
  if (insn->kind == INSTRUCTION_CONDITIONAL
      && (!insn->patched || at->not_taken != 0))
    observe (builder, arc, at->not_taken,
	     shows_fall_through (builder, index) ? sampling->not_taken_rate
						 : FAINT_RATE);
  if (!instruction_is_call (insn))
    observe (builder, arc, at->runs_on * sampling->range_weight,
	     sampling->range_rate * sampling->range_weight);
  else if (is_unbalanced_call (builder, index)
	   && at->departures > at[1].arrivals)
    {
      observe (builder, arc, (double) at[1].arrivals + at->runs_on,
	       sampling->taken_rate);
      add_arc (builder, block, NO_BLOCK, true);
    }
  else if (is_unbalanced_call (builder, index))
    add_arc (builder, NO_BLOCK, block + 1, true);
}

/* Add the evidence and the arcs of the block that begins with instruction
   FIRST, and return its last one.  */

static uint32_t
add_block (struct builder *builder, uint32_t first)
{
  struct function_flow *flow = builder->flow;
  uint32_t block = builder->at[first].block, last = first;
  uint64_t arrivals = builder->at[first].arrivals;

  add_instruction (builder, first);
  while (builder->at[last + 1].block == block)
    add_instruction (builder, ++last);

  if (first == builder->code->entry)
    {
      flow->counted.entry_block = block;
      flow->entry_arc = add_arc (builder, NO_BLOCK, block, true);
      if (arrivals != 0 || !builder->sampling->edges_only)
	observe (builder, flow->entry_arc, arrivals,
		 builder->sampling->taken_rate);
    }
  else if (arrivals > 0 && !is_return_site (builder, first))
    observe (builder, add_arc (builder, NO_BLOCK, block, true), arrivals,
	     builder->sampling->taken_rate);

  const struct instruction *insn = &builder->insns[last];
  if (insn->kind <= INSTRUCTION_CONDITIONAL || insn->kind == INSTRUCTION_TRAP)
    add_fall_through (builder, block, last);
  if (insn->kind == INSTRUCTION_INDIRECT_JUMP)
    add_indirect_jump (builder, block, last);
  else if (instruction_is_jump (insn) || insn->kind == INSTRUCTION_RETURN)
    add_taken_branch (builder, block, last);
  return last;
}

/* Divide the code into blocks, give each an arc, and note what it has.  One
   starts at each leader, and after each instruction that may not run on.  */

static void
find_blocks (struct builder *builder)
{
  struct function_flow *flow = builder->flow;
  uint32_t n = builder->code->instructions.length;

  /* Whether the previous instruction leads here, and nowhere else.  */
  bool reached = false, continued = false;

  builder->at[n].block = NO_BLOCK;
  for (uint32_t i = 0; i < n; i++)
    {
      const struct instruction *insn = &builder->insns[i];
      uint32_t n_blocks = flow->counted.blocks.length;

      builder->at[i].block = NO_BLOCK;
      if (!reached && !insn->leader && insn->kind == INSTRUCTION_NOP)
	continue;
      if (insn->leader || !continued)
	{
	  AFDO_VEC_PUSH (flow->counted.blocks,
			 (struct counted_block){ .start = insn->address });
	  afdo_flow_add_arc (&flow->network, 2 * n_blocks + 1,
			     2 * n_blocks + 2);
	}
      AFDO_VEC_LAST (flow->counted.blocks).last = insn->address;
      AFDO_VEC_LAST (flow->counted.blocks).end = insn->address + insn->length;
      builder->at[i].block = flow->counted.blocks.length - 1;
      reached = machine_code_runs_on (builder->code, i);
      continued = (reached && insn->kind != INSTRUCTION_CONDITIONAL
		   && !(instruction_is_call (insn)
			&& is_unbalanced_call (builder, i)));

      builder->has_cases |= insn->case_label;
      builder->has_indirect_jump |= insn->kind == INSTRUCTION_INDIRECT_JUMP;
      builder->has_return |= insn->kind == INSTRUCTION_RETURN;
      builder->has_taken |= builder->at[i].departures != 0;
      builder->has_not_taken |= builder->at[i].not_taken != 0;
    }
}

/* With no table to go by, take the blocks that nothing else leads to for the
   case labels.  */

static void
guess_cases (struct builder *builder)
{
  const struct machine_code *code = builder->code;

  for (uint32_t i = 0; i < code->instructions.length; i++)
    builder->insns[i].case_label
      = (builder->at[i].block != NO_BLOCK && i != code->entry
	 && !builder->insns[i].jump_target
	 && (i == 0 || builder->at[i - 1].block == NO_BLOCK
	     || !machine_code_runs_on (code, i - 1)));
  AFDO_VEC_FOR_EACH (insn, code->instructions)
    builder->has_cases |= insn->case_label;
}

void
build_flow (struct function_flow *flow, struct function_evidence *evidence)
{
  size_t n_insns = evidence->code.instructions.length;
  struct builder builder = {
    .flow = flow,
    .sampling = &evidence->inference->sampling,
    .code = &evidence->code,
    .insns = evidence->code.instructions.items,
    .at = evidence->at,
    .targets.items = afdo_count_table_sorted (&evidence->targets),
    .targets.length = evidence->targets.n_entries,
  };

  find_blocks (&builder);

  /* Besides its own arc, a block has on average less than two edges.  */
  AFDO_VEC_RESERVE (flow->network.arcs, 2 * flow->counted.blocks.length);
  if (builder.has_indirect_jump && !builder.has_cases)
    guess_cases (&builder);
  flow->counted.first_time = evidence->first_time;
  flow->network.n_nodes
    = 2 * flow->counted.blocks.length + 1 + builder.has_cases;
  for (uint32_t i = 0; i < n_insns; i++)
    if (builder.at[i].block != NO_BLOCK)
      i = add_block (&builder, i);
  for (uint32_t i = 0; builder.has_cases && i < n_insns; i++)
    if (builder.insns[i].case_label)
      add_arc (&builder, DISPATCH_BLOCK, builder.at[i].block, true);

  /* Landing pads have no predecessor yet, and endless loops no exit.  */
  afdo_flow_connect (&flow->network,
		     builder.sampling->addresses_only ? ABORT_COST : 1);
  free (builder.targets.items);
}
