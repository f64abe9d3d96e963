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

#include "infer/function_flow.h"

#include "binary/elf_image.h"
#include "support/count_math.h"

/* A call is taken not to return once each time if its calls and returns
   differ by this many standard deviations, and by this share of their sum.  */
#define IMBALANCE_DEVIATIONS 5
#define IMBALANCE_SHARE 0.1

/* Samples never quite add up, and any cheap exit would drain off the
   excess.  So an abort that was not seen costs as much as so many samples. */
#define ABORT_COST 1000

/* What silence counts for where an edge may have gone unrecorded.  It is just
   enough to keep off flow that nothing else asks for.  */
#define FAINT_RATE 1e-4

struct builder
{
  struct function_flow *flow;
  const struct machine_code *code;
  const struct instruction *insns;
  const struct function_evidence *evidence;
  const struct sampling *sampling;
  struct machine_cfg cfg;

  /* The first of the evidence's targets that has not been used yet.  */
  size_t next_target;

  bool has_dispatch;
  bool has_return;

  /* True if some branch was seen to fall through.  */
  bool has_not_taken;

  /* True if BOLT's edges enter the function and say nothing else of it.  */
  bool uncovered;
};

static uint32_t
node_before (uint32_t block)
{
  return 2 * block + 1;
}

static uint32_t
node_after (uint32_t block)
{
  return 2 * block + 2;
}

static uint32_t
dispatch_node (const struct builder *builder)
{
  return node_before (builder->cfg.blocks.length);
}

/* Note that ARC, watched at RATE, showed WEIGHT.  */

static void
observe (struct builder *builder, uint32_t arc, double weight, double rate)
{
  if (builder->uncovered && weight == 0)
    rate = FAINT_RATE;
  if (rate > 0)
    {
      builder->flow->network.arcs.items[arc].samples
	+= weight / builder->sampling->unit;
      builder->flow->network.arcs.items[arc].exposure += rate;
    }
}

static uint32_t
add_entry (struct builder *builder, uint32_t block)
{
  return afdo_flow_add_arc (&builder->flow->network, AFDO_FLOW_OUTSIDE,
			    node_before (block));
}

static uint32_t
add_exit (struct builder *builder, uint32_t block)
{
  return afdo_flow_add_arc (&builder->flow->network, node_after (block),
			    AFDO_FLOW_OUTSIDE);
}

static uint32_t
add_edge (struct builder *builder, uint32_t from, uint32_t to, bool taken)
{
  uint32_t arc = afdo_flow_add_arc (
    &builder->flow->network,
    from == DISPATCH_BLOCK ? dispatch_node (builder) : node_after (from),
    to == DISPATCH_BLOCK ? dispatch_node (builder) : node_before (to));

  AFDO_VEC_PUSH (builder->flow->edges,
		 (struct flow_edge){ arc, from, to, taken });
  return arc;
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
  if (builder->sampling->edges_only
      || index + 1 >= builder->code->instructions.length
      || !is_return_site (builder, index + 1))
    return false;

  const struct sampling *sampling = builder->sampling;
  double calls = builder->evidence->at[index].departures / sampling->unit;
  double returns = builder->evidence->at[index + 1].arrivals / sampling->unit;
  double gap = __builtin_fabs (calls - returns);
  return gap > IMBALANCE_SHARE * (calls + returns)
	 && gap * gap > IMBALANCE_DEVIATIONS * IMBALANCE_DEVIATIONS
			  * (calls + returns);
}

/* Record that instruction INDEX calls CALLEE, if that is not NULL, with SHARE
   of the flow of ARC, and was seen to with WEIGHT.  */

static void
add_call (struct builder *builder, uint32_t index,
	  const struct elf_function *callee, uint32_t arc, double share,
	  uint64_t weight)
{
  const struct instruction *insn = &builder->insns[index];
  struct counted_call site = {
    .address = insn->address,
    .callee = callee,
    .indirect
    = instruction_is_indirect (insn)
      && !(insn->target
	   && elf_image_import_name (builder->code->image, insn->target)),
    .tail = !instruction_is_call (insn),
  };

  if (callee)
    AFDO_VEC_PUSH (builder->flow->calls,
		   (struct flow_call){ site, arc, share,
				       weight / builder->sampling->unit });
}

/* Return the targets seen for instruction INDEX, and set *N to their number.
   Instructions must be asked about in order.  */

static const struct seen_target *
take_targets (struct builder *builder, uint32_t index, size_t *n)
{
  const struct function_evidence *evidence = builder->evidence;

  while (builder->next_target < evidence->targets.length
	 && evidence->targets.items[builder->next_target].instruction < index)
    builder->next_target++;

  size_t first = builder->next_target;
  while (builder->next_target < evidence->targets.length
	 && evidence->targets.items[builder->next_target].instruction == index)
    builder->next_target++;
  *n = builder->next_target - first;
  return *n ? &evidence->targets.items[first] : NULL;
}

/* Record the call to TARGET, one of those with a TOTAL weight that share the
   flow of ARC.  */

static void
add_seen_call (struct builder *builder, const struct seen_target *target,
	       uint32_t arc, uint64_t total)
{
  struct instruction direct = { .target = target->address };

  add_call (builder, target->instruction,
	    instruction_callee (&direct, builder->code->image), arc,
	    (double) target->weight / total, target->weight);
}

/* Add the evidence and the callees of the call at INDEX, in BLOCK.  */

static void
add_call_instruction (struct builder *builder, uint32_t block, uint32_t index)
{
  const struct instruction *insn = &builder->insns[index];
  const struct instruction_evidence *at = &builder->evidence->at[index];
  double rate = builder->sampling->taken_rate;
  size_t n_targets;
  const struct seen_target *targets
    = take_targets (builder, index, &n_targets);

  /* A patched call may have been left out for any part of the time.  */
  if (insn->patched)
    rate = 0;
  observe (builder, block, at->departures, rate);
  if (machine_code_runs_on (builder->code, index)
      && !builder->sampling->edges_only
      && !is_unbalanced_call (builder, index))
    observe (builder, block, at[1].arrivals, rate);

  /* The source knows nothing of calls to tracers.  */
  if (insn->kind == INSTRUCTION_CALL && insn->target == 0)
    return;
  if (insn->kind == INSTRUCTION_CALL
      && (!insn->patched || builder->sampling->addresses_only))
    add_call (builder, index, instruction_callee (insn, builder->code->image),
	      block, 1, at->departures);
  for (size_t i = 0; i < n_targets; i++)
    add_seen_call (builder, &targets[i], block,
		   afdo_saturating_add (at->departures, at->runs_on));
}

/* Add the evidence from inside BLOCK to its arc.  */

static void
add_block_body (struct builder *builder, uint32_t block)
{
  const struct machine_block *range = &builder->cfg.blocks.items[block];
  const struct sampling *sampling = builder->sampling;

  for (uint32_t i = range->first; i <= range->last; i++)
    {
      double say = instruction_may_vary (&builder->insns[i]) ? FAINT_RATE : 1;

      if (instruction_is_branch (&builder->insns[i])
	    ? sampling->addresses_only
	    : !sampling->branches_only)
	observe (builder, block, say * builder->evidence->at[i].addresses,
		 say * sampling->address_rate);
      if (instruction_is_call (&builder->insns[i]))
	add_call_instruction (builder, block, i);
    }
}

/* Add the edges out of BLOCK, which ends in the indirect jump at INDEX.  */

static void
add_indirect_jump (struct builder *builder, uint32_t block, uint32_t index)
{
  double rate = builder->sampling->taken_rate;
  uint64_t leaving = 0;
  size_t n_targets;
  const struct seen_target *targets
    = take_targets (builder, index, &n_targets);

  for (size_t i = 0; i < n_targets; i++)
    {
      uint32_t to = machine_code_find (builder->code, targets[i].address);
      if (to == NO_INSTRUCTION)
	afdo_count_add (&leaving, targets[i].weight);
      else
	observe (builder,
		 add_edge (builder, block, builder->cfg.block_of[to], true),
		 targets[i].weight, rate);
    }
  if (builder->has_dispatch)
    observe (builder, add_edge (builder, block, DISPATCH_BLOCK, true), 0,
	     rate);

  /* Any indirect jump may be a tail call, though one of a switch is not.  */
  uint32_t exit = add_exit (builder, block);
  observe (builder, exit, leaving, rate);
  if (builder->has_dispatch && builder->sampling->addresses_only)
    observe (builder, exit, 0, ABORT_COST);
  for (size_t i = 0; i < n_targets; i++)
    if (machine_code_find (builder->code, targets[i].address)
	== NO_INSTRUCTION)
      add_seen_call (builder, &targets[i], exit, leaving);
}

/* Add the edge that BLOCK takes if its last instruction, INDEX, branches.  */

static void
add_taken_edge (struct builder *builder, uint32_t block, uint32_t index)
{
  const struct instruction *insn = &builder->insns[index];
  uint32_t target = builder->cfg.blocks.items[block].target;
  uint64_t departures = builder->evidence->at[index].departures;
  uint32_t arc = target != NO_BLOCK ? add_edge (builder, block, target, true)
				    : add_exit (builder, block);

  if (insn->kind != INSTRUCTION_RETURN || !builder->sampling->edges_only)
    observe (builder, arc, departures, builder->sampling->taken_rate);
  if (target == NO_BLOCK && insn->kind != INSTRUCTION_RETURN)
    add_call (builder, index, instruction_callee (insn, builder->code->image),
	      arc, 1, departures);

  size_t n_targets;
  const struct seen_target *targets
    = take_targets (builder, index, &n_targets);
  for (size_t i = 0; i < n_targets; i++)
    add_seen_call (builder, &targets[i], arc, departures);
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

  return !builder->sampling->edges_only
	 || builder->evidence->at[index].not_taken != 0
	 || (builder->has_not_taken && insn[1].kind != INSTRUCTION_JUMP
	     && elf_image_function_at (image, insn->address)
		  == elf_image_function_at (image, insn->target));
}

/* Add the edge that BLOCK takes if its last instruction, INDEX, does not
   branch for good.  */

static void
add_fall_through (struct builder *builder, uint32_t block, uint32_t index)
{
  const struct instruction *insn = &builder->insns[index];
  const struct instruction_evidence *at = &builder->evidence->at[index];
  const struct sampling *sampling = builder->sampling;
  uint32_t next = builder->cfg.blocks.items[block].next;

  if (next == NO_BLOCK)
    {
      uint32_t exit = add_exit (builder, block);
      if (builder->has_return
	  && builder->flow->network.arcs.items[block].samples == 0)
	observe (builder, exit, 0, ABORT_COST);
      return;
    }

  uint32_t arc = add_edge (builder, block, next, false);

  /* A jump that has become a NOP leaves no record of not being taken.  */
  if (insn->kind == INSTRUCTION_CONDITIONAL
      && (!insn->patched || at->not_taken != 0))
    observe (builder, arc, at->not_taken,
	     shows_fall_through (builder, index) ? sampling->not_taken_rate
						 : FAINT_RATE);
  if (!instruction_is_call (insn))
    observe (builder, arc, at->runs_on * sampling->range_say,
	     sampling->range_rate * sampling->range_say);
  else if (is_unbalanced_call (builder, index)
	   && at->departures > at[1].arrivals)
    {
      observe (builder, arc, (double) at[1].arrivals + at->runs_on,
	       sampling->taken_rate);
      add_exit (builder, block);
    }
  else if (is_unbalanced_call (builder, index))
    add_entry (builder, next);
}

/* Add the edges into and out of BLOCK.  */

static void
add_block_ends (struct builder *builder, uint32_t block)
{
  const struct machine_block *range = &builder->cfg.blocks.items[block];
  uint64_t arrivals = builder->evidence->at[range->first].arrivals;
  enum instruction_kind kind = builder->insns[range->last].kind;

  if (range->first == builder->code->entry)
    {
      builder->flow->entry_block = block;
      builder->flow->entry_arc = add_entry (builder, block);
      if (arrivals != 0 || !builder->sampling->edges_only)
	observe (builder, builder->flow->entry_arc, arrivals,
		 builder->sampling->taken_rate);
    }
  else if (arrivals > 0 && !is_return_site (builder, range->first))
    observe (builder, add_entry (builder, block), arrivals,
	     builder->sampling->taken_rate);

  if (kind == INSTRUCTION_INDIRECT_JUMP)
    add_indirect_jump (builder, block, range->last);
  else if (kind == INSTRUCTION_JUMP || kind == INSTRUCTION_RETURN)
    add_taken_edge (builder, block, range->last);
  else
    {
      add_fall_through (builder, block, range->last);
      if (kind == INSTRUCTION_CONDITIONAL)
	add_taken_edge (builder, block, range->last);
    }
}

/* Return a new array that tells which blocks an indirect jump may lead to.
   With no table to go by, those are the ones that nothing else leads to.  */

static bool *
find_cases (struct builder *builder)
{
  const struct machine_cfg *cfg = &builder->cfg;
  bool *is_case = XNEWVEC (bool, cfg->blocks.length);
  bool has_table = false, has_indirect_jump = false;

  AFDO_VEC_FOR_EACH (block, cfg->blocks)
    {
      has_table |= builder->insns[block->first].case_label;
      has_indirect_jump
	|= builder->insns[block->last].kind == INSTRUCTION_INDIRECT_JUMP;
      builder->has_return
	|= builder->insns[block->last].kind == INSTRUCTION_RETURN;
    }

  for (uint32_t i = 0; i < cfg->blocks.length; i++)
    {
      uint32_t first = cfg->blocks.items[i].first;
      is_case[i] = has_table
		     ? builder->insns[first].case_label
		     : has_indirect_jump && first != builder->code->entry;
    }
  if (!has_table)
    AFDO_VEC_FOR_EACH (block, cfg->blocks)
      {
	if (block->next != NO_BLOCK)
	  is_case[block->next] = false;
	if (block->target != NO_BLOCK)
	  is_case[block->target] = false;
      }

  builder->has_dispatch = memchr (is_case, 1, cfg->blocks.length) != NULL;
  return is_case;
}

static void
add_blocks (struct builder *builder)
{
  struct function_flow *flow = builder->flow;

  for (uint32_t i = 0; i < builder->cfg.blocks.length; i++)
    {
      const struct instruction *first
	= &builder->insns[builder->cfg.blocks.items[i].first];
      const struct instruction *last
	= &builder->insns[builder->cfg.blocks.items[i].last];
      struct counted_block place
	= { first->address, last->address, last->address + last->length, 0 };

      AFDO_VEC_PUSH (flow->blocks,
		     (struct flow_block){ place, last - first + 1 });
      afdo_flow_add_arc (&flow->network, node_before (i), node_after (i));
    }
}

/* Note which kinds of edges BOLT has for the function of BUILDER.  */

static void
survey_edges (struct builder *builder)
{
  bool has_taken = false;

  for (uint32_t i = 0; i < builder->code->instructions.length; i++)
    {
      builder->has_not_taken |= builder->evidence->at[i].not_taken != 0;
      has_taken |= builder->evidence->at[i].departures != 0;
    }
  builder->uncovered = !has_taken && !builder->has_not_taken;
}

void
function_flow_build (struct function_flow *flow, struct machine_code *code,
		     const struct function_evidence *evidence,
		     const struct sampling *sampling)
{
  struct builder builder = {
    .flow = flow,
    .code = code,
    .insns = code->instructions.items,
    .evidence = evidence,
    .sampling = sampling,
  };

  *flow = (struct function_flow){ .symbol = code->function,
				  .first_time = evidence->first_time };
  for (uint32_t i = 0; i < code->instructions.length; i++)
    if (instruction_is_call (&builder.insns[i])
	&& is_unbalanced_call (&builder, i))
      code->instructions.items[i + 1].leader = true;
  if (sampling->edges_only)
    survey_edges (&builder);
  machine_cfg_build (&builder.cfg, code);

  bool *is_case = find_cases (&builder);
  flow->network.n_nodes = dispatch_node (&builder) + builder.has_dispatch;
  add_blocks (&builder);
  for (uint32_t block = 0; block < builder.cfg.blocks.length; block++)
    {
      add_block_body (&builder, block);
      add_block_ends (&builder, block);
    }
  for (uint32_t block = 0; block < builder.cfg.blocks.length; block++)
    if (is_case[block])
      add_edge (&builder, DISPATCH_BLOCK, block, true);

  /* Landing pads have no predecessor yet, and endless loops no exit.  */
  afdo_flow_connect (&flow->network,
		     sampling->addresses_only ? ABORT_COST : 1);
  free (is_case);
  machine_cfg_free (&builder.cfg);
}

void
function_flow_free (struct function_flow *flow)
{
  AFDO_VEC_FREE (flow->network.arcs);
  AFDO_VEC_FREE (flow->blocks);
  AFDO_VEC_FREE (flow->edges);
  AFDO_VEC_FREE (flow->calls);
}
