/* The counts of a binary that BOLT has rewritten, as edges of the original.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Samples cannot be mapped back one by one.  BOLT inverts branches, and adds
   and deletes jumps, so what was sampled in one binary may be invisible in the
   other, and inference takes silence for evidence.  Counts are therefore
   inferred in the code that ran, and it is these that are mapped.

   The tables say which block of the original each stretch of code is.  That
   gives the flow from one such block to another, whichever way it was laid
   out.  Each block is then read in the original, and the flow to each of its
   successors is given to the branches that lead there.

   Inference gives a thunk no counts, and its targets to the branches that go
   through it.  So both binaries are read in the same manner here.  */

#include "convert/bolt_edges.h"

#include "machine/disassembler.h"
#include "support/sorted_search.h"

/* The most NOPs and jumps that are followed from one block to the next.  */
#define LONGEST_DETOUR 32

/* The block that code belongs to if it has none.  */
#define NO_ORIGIN 0

/* All tables but the first are keyed by addresses of the original.  */

struct translator
{
  const struct elf_image *rewritten;
  const struct elf_image *original;
  const struct bolt_map *map;
  struct disassembler *new_code;
  struct disassembler *old_code;

  /* The address that each moved block had, under the one that it has.  */
  struct afdo_count_table origins;

  /* The starts of all blocks that are known.  */
  struct afdo_count_table leaders;

  /* For each moved function, one more than its index in the map.  */
  struct afdo_count_table moved;

  /* Those among them whose old code has been written over.  */
  struct afdo_count_table overwritten;

  /* How often each block ran, and how often it was reached from a block.  */
  struct afdo_count_table blocks;
  struct afdo_count_table inflows;

  /* From block to block, and then the same in order.  */
  struct afdo_count_table flows;
  AFDO_VEC (struct afdo_count_entry) sorted_flows;

  /* How often each function was entered, how often by a direct call, and how
     often by an edge that is in TAKEN.  */
  struct afdo_count_table heads;
  struct afdo_count_table called;
  struct afdo_count_table arrivals;

  /* How many calls from each indirect call are in TAKEN.  */
  struct afdo_count_table aimed;

  struct afdo_count_table taken;
  struct afdo_count_table not_taken;
};

/* Add COUNT, which may be 0, to TABLE under FROM and TO.  */

static void
add (struct afdo_count_table *table, uint64_t from, uint64_t to,
     uint64_t count)
{
  if (count != 0)
    afdo_count_table_add (table, from, to, count, 0);
}

/* Return what is left of COUNT without what TABLE has under ADDRESS.  */

static uint64_t
less (uint64_t count, const struct afdo_count_table *table, uint64_t address)
{
  return count - MIN (count, afdo_count_table_get (table, address, 0));
}

/* Return true if the code at ADDRESS is still as it was in the original.  Even
   that of a moved function may run, if BOLT has given up on a caller.  */

static bool
is_unmoved (const struct translator *translator, uint64_t address)
{
  const struct elf_function *part
    = elf_image_function_at (translator->original, address);
  const struct elf_function *now
    = elf_image_function_at (translator->rewritten, address);
  uint64_t offset;

  if (now && moved_to (&translator->map->functions, now->start))
    return false;
  return part
	   ? !afdo_count_table_get (&translator->overwritten, part->start, 0)
	   : elf_image_address_to_offset (translator->original, address,
					  &offset);
}

/* Return the address that the function at ADDRESS had, or NO_ORIGIN.  */

static uint64_t
function_origin (const struct translator *translator, uint64_t address)
{
  const struct moved_address *move
    = moved_to (&translator->map->functions, address);

  return move				    ? move->before
	 : is_unmoved (translator, address) ? address
					    : NO_ORIGIN;
}

/* The same for a block.  */

static uint64_t
block_origin (const struct translator *translator, uint64_t address)
{
  return afdo_count_table_get (&translator->origins, address, 0)
	   ?: is_unmoved (translator, address) ? address
					       : NO_ORIGIN;
}

/* Return true if BLOCK is one that BOLT has made, and lists under the address
   of a branch.  It does so for the jump of a conditional tail call, and for
   the guesses at the target of an indirect branch.  *CODE, if it has a
   function, is the last one of the original that was decoded.  */

static bool
is_made_up (const struct translator *translator,
	    const struct moved_address *block, struct machine_code *code)
{
  struct instruction now, before;

  disassembler_resolve (translator->old_code, block->before, &before);
  if (before.kind == INSTRUCTION_CONDITIONAL)
    return disassembler_resolve (translator->new_code, block->now, &now)
	   && now.kind == INSTRUCTION_JUMP;
  if (!instruction_is_indirect (&before))
    return false;

  const struct elf_function *function
    = function_holding (translator->original, block->before);
  if (function != code->function)
    {
      machine_code_free (code);
      if (!function
	  || !machine_code_decode (code, translator->old_code, function))
	*code = (struct machine_code){ 0 };
    }

  uint32_t index = code->function ? machine_code_find (code, block->before)
				  : NO_INSTRUCTION;
  return index != NO_INSTRUCTION && index != 0
	 && !code->instructions.items[index].leader
	 && code->instructions.items[index - 1].kind
	      <= INSTRUCTION_INDIRECT_CALL;
}

/* Note the functions that the map of TRANSLATOR moves.  */

static void
find_moved (struct translator *translator)
{
  const moved_vec *functions = &translator->map->functions;

  for (size_t i = 0; i < functions->length; i++)
    {
      uint64_t start = functions->items[i].before;
      const struct elf_function *part
	= elf_image_function_at (translator->original, start);
      size_t old_size, new_size;
      const uint8_t *before
	= elf_image_bytes (translator->original, start, &old_size);
      const uint8_t *now
	= elf_image_bytes (translator->rewritten, start, &new_size);

      if (!afdo_count_table_get (&translator->moved, start, 0))
	add (&translator->moved, start, 0, i + 1);
      if (!part || part->end - start > MIN (old_size, new_size)
	  || memcmp (before, now, part->end - start) != 0)
	add (&translator->overwritten, start, 0, 1);
    }
}

/* Return the end of the thunk that the rewritten code has written out at
   ADDRESS, or 0 if there is none.  */

static uint64_t
inline_thunk_end (const struct translator *translator, uint64_t address)
{
  struct instruction insn;

  disassembler_resolve (translator->new_code, address, &insn);
  return insn.thunk == THUNK_INLINE ? address + insn.length : 0;
}

/* Note the blocks of TRANSLATOR's map that are blocks of the original.  BOLT
   also lists those within a thunk, which is one instruction here.  */

static void
find_origins (struct translator *translator)
{
  const moved_vec *branches = &translator->map->branches;
  struct machine_code code = { 0 };
  uint64_t thunk_end = 0;
  size_t i = 0;

  AFDO_VEC_FOR_EACH (block, translator->map->blocks)
    {
      for (; i < branches->length && branches->items[i].now < block->now; i++)
	if (branches->items[i].now >= thunk_end)
	  thunk_end = inline_thunk_end (translator, branches->items[i].now);
      if (block->now < thunk_end)
	continue;
      thunk_end = inline_thunk_end (translator, block->now);
      if (!is_made_up (translator, block, &code))
	{
	  add (&translator->origins, block->now, 0, block->before);
	  add (&translator->leaders, block->before, 0, 1);
	}
    }
  machine_code_free (&code);
}

/* Note that control went COUNT times from the block FROM to TO.  */

static void
add_flow (struct translator *translator, uint64_t from, uint64_t to,
	  uint64_t count)
{
  if (from == NO_ORIGIN || to == NO_ORIGIN)
    return;
  add (&translator->flows, from, to, count);
  add (&translator->inflows, to, 0, count);
}

/* Count the blocks of the original that BLOCK consists of, and return the last
   of them, or NO_ORIGIN.  If that goes on from before BLOCK, it is EARLIER. */

static uint64_t
gather_block (struct translator *translator, const struct counted_block *block,
	      uint64_t earlier)
{
  const moved_vec *moves = &translator->map->blocks;
  uint64_t origin = block_origin (translator, block->start);

  if (origin != NO_ORIGIN)
    {
      add (&translator->leaders, origin, 0, 1);
      add (&translator->blocks, origin, 0, block->count);
    }
  else
    origin = earlier;
  for (size_t i = COUNT_UP_TO (*moves, now, block->start);
       i < moves->length && moves->items[i].now < block->end; i++)
    {
      uint64_t next = block_origin (translator, moves->items[i].now);
      if (next == NO_ORIGIN)
	continue;
      add (&translator->blocks, next, 0, block->count);
      add_flow (translator, origin, next, block->count);
      origin = next;
    }
  return origin;
}

/* Count the flow out of block INDEX of FUNCTION, which ends in the block FROM
   of the original.  */

static void
gather_exits (struct translator *translator,
	      const struct counted_function *function, size_t index,
	      uint64_t from)
{
  const struct counted_block *block = &function->blocks.items[index];
  uint64_t left = block->count;
  struct instruction last;

  for (size_t i = first_edge_from (function, index);
       i < function->edges.length && function->edges.items[i].from == index;
       i++)
    {
      const struct counted_edge *edge = &function->edges.items[i];
      add_flow (
	translator, from,
	block_origin (translator, function->blocks.items[edge->to].start),
	edge->count);
      left -= MIN (left, edge->count);
    }

  /* The rest goes to another function, or another part of this one.  */
  disassembler_resolve (translator->new_code, block->last, &last);
  if (left != 0 && instruction_is_direct (&last)
      && !instruction_is_call (&last)
      && function_holding (translator->rewritten, last.target)
	   != function->symbol)
    add_flow (translator, from,
	      function_origin (translator, last.target)
		?: block_origin (translator, last.target),
	      left);
}

/* Count the blocks of FUNCTION and the flow between them.  A block that BOLT
   has made belongs to the one that leads to it, so they are taken in the order
   in which they are reached.  */

static void
gather_blocks (struct translator *translator,
	       const struct counted_function *function)
{
  size_t n = function->blocks.length;
  uint64_t *earlier = XCNEWVEC (uint64_t, n);
  AFDO_VEC (uint32_t) work = { 0 };

  for (size_t i = 0; i < n; i++)
    if ((earlier[i]
	 = block_origin (translator, function->blocks.items[i].start))
	!= NO_ORIGIN)
      AFDO_VEC_PUSH (work, i);
  for (size_t next = 0; next < work.length; next++)
    {
      uint32_t index = work.items[next];
      uint64_t origin = gather_block (
	translator, &function->blocks.items[index], earlier[index]);

      gather_exits (translator, function, index, origin);
      for (size_t i = first_edge_from (function, index);
	   i < function->edges.length
	   && function->edges.items[i].from == index;
	   i++)
	{
	  const struct counted_edge *edge = &function->edges.items[i];
	  if (edge->count != 0 && earlier[edge->to] == NO_ORIGIN)
	    {
	      earlier[edge->to] = origin;
	      AFDO_VEC_PUSH (work, edge->to);
	    }
	}
    }
  AFDO_VEC_FREE (work);
  free (earlier);
}

/* Add an edge of COUNT from the indirect branch FROM to TO.  */

static void
add_aimed_edge (struct translator *translator, uint64_t from, uint64_t to,
		uint64_t count)
{
  add (&translator->taken, from, to, count);
  add (&translator->aimed, from, 0, count);
  if (function_holding (translator->original, from)
      != function_holding (translator->original, to))
    add (&translator->arrivals, to, 0, count);
}

/* Set *INSN to the first indirect branch of CODE in the straight run from
   ADDRESS on, and return true if there is one.  */

static bool
next_indirect (struct disassembler *code, uint64_t address,
	       struct instruction *insn)
{
  for (; disassembler_resolve (code, address, insn); address += insn->length)
    if (instruction_is_indirect (insn) || insn->kind > INSTRUCTION_CALL)
      break;
  return instruction_is_indirect (insn);
}

/* Return the address that CALL had, or NO_ORIGIN.  The tables lack the
   branches that BOLT's --insert-retpolines has replaced, so those go by their
   order in the block.  */

static uint64_t
call_origin (const struct translator *translator,
	     const struct counted_call *call)
{
  const moved_vec *blocks = &translator->map->blocks;
  const struct moved_address *move
    = moved_to (&translator->map->branches, call->address)
	?: moved_to (blocks, call->address);
  size_t above = COUNT_UP_TO (*blocks, now, call->address);

  if (move)
    return move->before;
  if (is_unmoved (translator, call->address))
    return call->address;
  if (!call->indirect || above == 0)
    return NO_ORIGIN;

  struct instruction now = { .address = blocks->items[above - 1].now };
  struct instruction before = { .address = blocks->items[above - 1].before };
  while (next_indirect (translator->new_code, now.address + now.length, &now)
	 && next_indirect (translator->old_code,
			   before.address + before.length, &before)
	 && now.address <= call->address && now.kind == before.kind)
    if (now.address == call->address)
      return before.address;
  return NO_ORIGIN;
}

/* Add the calls of FUNCTION that are indirect in the original.  */

static void
gather_calls (struct translator *translator,
	      const struct counted_function *function)
{
  AFDO_VEC_FOR_EACH (call, function->calls)
    {
      uint64_t from = call_origin (translator, call);
      uint64_t to = function_origin (translator, call->callee->start);
      struct instruction insn;

      disassembler_resolve (translator->old_code, from, &insn);
      if (from != NO_ORIGIN && to != NO_ORIGIN
	  && instruction_is_indirect (&insn))
	add_aimed_edge (translator, from, to, call->count);
    }
}

/* Count what ran of FUNCTION.  Return false if it is none of the original.  */

static bool
gather_function (struct translator *translator,
		 const struct counted_function *function)
{
  uint64_t start = function_origin (translator, function->symbol->start);
  const struct elf_function *part
    = elf_image_function_at (translator->original, start);

  if (part && !part->parent && function->head != 0)
    afdo_count_table_add (&translator->heads, start, 0, function->head,
			  function->first_time);
  gather_blocks (translator, function);
  gather_calls (translator, function);
  return start != NO_ORIGIN
	 || moved_to (&translator->map->blocks, function->symbol->start);
}

/* Add an edge of COUNT for the direct branch INSN of the original.  How often
   a function is entered is known already, so a call leads nowhere.  */

static void
add_direct_edge (struct translator *translator, const struct instruction *insn,
		 uint64_t count)
{
  bool within = !instruction_is_call (insn)
		&& function_holding (translator->original, insn->address)
		     == function_holding (translator->original, insn->target);

  add (&translator->taken, insn->address,
       within ? insn->target : ADDRESS_OUTSIDE, count);
  if (!within)
    add (&translator->called, insn->target, 0, count);
}

/* Return the flow, up to LIMIT, that the block FROM sends by way of ADDRESS.
   BOLT may have cut out NOPs and jumps on that path, at most STEPS of them,
   and those get their edges here.  */

static uint64_t
route (struct translator *translator, uint64_t from, uint64_t address,
       uint64_t limit, unsigned steps)
{
  uint64_t here
    = MIN (afdo_count_table_get (&translator->flows, from, address), limit);
  struct instruction insn;

  if (here == limit || steps == 0
      || !disassembler_resolve (translator->old_code, address, &insn))
    return here;
  if (insn.kind == INSTRUCTION_NOP)
    return here
	   + route (translator, from, address + insn.length, limit - here,
		    steps - 1);
  if (insn.kind != INSTRUCTION_JUMP)
    return here;

  uint64_t beyond
    = route (translator, from, insn.target, limit - here, steps - 1);
  add_direct_edge (translator, &insn, beyond);
  return here + beyond;
}

/* Add the edges of the indirect jump INSN, which ends the block FROM.  */

static void
add_cases (struct translator *translator, uint64_t from,
	   const struct instruction *insn)
{
  for (size_t i = COUNT_BELOW (translator->sorted_flows, from, from);
       i < translator->sorted_flows.length
       && translator->sorted_flows.items[i].from == from;
       i++)
    add_aimed_edge (translator, insn->address,
		    translator->sorted_flows.items[i].to,
		    translator->sorted_flows.items[i].weight);
}

/* Add the edges of the original's block at START, which ran COUNT times.  */

static void
add_block_edges (struct translator *translator, uint64_t start, uint64_t count)
{
  const struct elf_function *part
    = elf_image_function_at (translator->original, start);
  struct instruction insn;

  for (uint64_t address = start; part && address < part->end;
       address += insn.length)
    {
      if (address != start
	  && afdo_count_table_get (&translator->leaders, address, 0))
	{
	  route (translator, start, address, count, LONGEST_DETOUR);
	  return;
	}
      if (!disassembler_resolve (translator->old_code, address, &insn))
	return;
      switch (insn.kind)
	{
	case INSTRUCTION_PLAIN:
	case INSTRUCTION_NOP:
	  break;

	case INSTRUCTION_CALL:
	  add_direct_edge (translator, &insn, count);
	  break;

	case INSTRUCTION_INDIRECT_CALL:
	  add (&translator->taken, address, ADDRESS_OUTSIDE,
	       less (count, &translator->aimed, address));
	  break;

	case INSTRUCTION_JUMP:
	  add_direct_edge (translator, &insn, count);
	  route (translator, start, insn.target, count, LONGEST_DETOUR);
	  return;

	case INSTRUCTION_CONDITIONAL:
	  {
	    uint64_t fell = route (translator, start, address + insn.length,
				   count, LONGEST_DETOUR);
	    add (&translator->not_taken, address, 0, fell);
	    if (insn.thunk == THUNK_INDIRECT || insn.thunk == THUNK_RETURN)
	      add (&translator->taken, address, ADDRESS_OUTSIDE,
		   less (count - fell, &translator->aimed, address));
	    else
	      add_direct_edge (translator, &insn,
			       route (translator, start, insn.target,
				      count - fell, LONGEST_DETOUR));
	    return;
	  }

	case INSTRUCTION_INDIRECT_JUMP:
	  add_cases (translator, start, &insn);
	  add (&translator->taken, address, ADDRESS_OUTSIDE,
	       less (count, &translator->aimed, address));
	  return;

	default:
	  return;
	}
    }
}

/* Add the edges that enter the functions of TRANSLATOR.  */

static void
add_entries (struct translator *translator)
{
  for (size_t i = 0; i < translator->heads.n_slots; i++)
    {
      const struct afdo_count_entry *head = &translator->heads.slots[i];
      if (head->weight == 0)
	continue;

      /* An edge of weight 1 at least carries the time.  */
      afdo_count_table_add (
	&translator->taken, ADDRESS_OUTSIDE, head->from,
	MAX (less (head->weight, &translator->arrivals, head->from), 1),
	head->first_time);

      /* BOLT may have cut out NOPs or a jump before the first block.  Its
	 flow comes from an address that stands for all callers.  */
      const struct moved_address *move = NULL;
      uint64_t number
	= afdo_count_table_get (&translator->moved, head->from, 0);
      if (number != 0)
	move = moved_to (&translator->map->blocks,
			 translator->map->functions.items[number - 1].now);
      uint64_t caller = ADDRESS_OUTSIDE - head->from;
      add_flow (translator, caller, move ? move->before : head->from,
		head->weight);
      route (translator, caller, head->from, head->weight, LONGEST_DETOUR);
    }
}

/* Turn the blocks and flows of TRANSLATOR into edges.  */

static void
add_edges (struct translator *translator)
{
  translator->sorted_flows.items
    = afdo_count_table_sorted (&translator->flows);
  translator->sorted_flows.length = translator->flows.n_entries;
  for (size_t i = 0; i < translator->blocks.n_slots; i++)
    if (translator->blocks.slots[i].weight != 0)
      add_block_edges (translator, translator->blocks.slots[i].from,
		       translator->blocks.slots[i].weight);
  add_entries (translator);

  /* No edge leads to a landing pad.  */
  for (size_t i = 0; i < translator->blocks.n_slots; i++)
    {
      const struct afdo_count_entry *block = &translator->blocks.slots[i];
      if (block->weight != 0
	  && !afdo_count_table_get (&translator->inflows, block->from, 0))
	add (&translator->taken, ADDRESS_OUTSIDE, block->from, block->weight);
    }
}

/* Return how many of the MOVES, of which there are LIMIT, have the NOW of the
   first.  */

static size_t
count_folded (const struct moved_address *moves, size_t limit)
{
  size_t n = 1;

  while (n < limit && moves[n].now == moves->now)
    n++;
  return n;
}

/* Return true if the original's function at START can take a share of the
   edges of FUNCTION.  */

static bool
can_share (const struct translator *translator,
	   const struct elf_function *function, uint64_t start)
{
  const struct elf_function *other
    = elf_image_function_at (translator->original, start);

  return other && other->start == start
	 && other->end - start == function->end - function->start;
}

/* Add ENTRY, of FUNCTION, to TABLE.  If BOLT has folded the N functions in
   FOLDED into that, each gets the share that the calls to it explain, and a
   like share of the rest.  */

static void
share_out (const struct translator *translator, struct afdo_count_table *table,
	   const struct afdo_count_entry *entry,
	   const struct elf_function *function,
	   const struct moved_address *folded, size_t n)
{
  double called = 0,
	 head = afdo_count_table_get (&translator->heads, function->start, 0);
  size_t n_sharing = 0;

  for (size_t i = 0; i < n; i++)
    if (can_share (translator, function, folded[i].before))
      {
	called
	  += afdo_count_table_get (&translator->called, folded[i].before, 0);
	n_sharing++;
      }

  double total = MAX (MAX (called, head), 1);
  for (size_t i = 0; i < n; i++)
    if (can_share (translator, function, folded[i].before))
      {
	double own
	  = afdo_count_table_get (&translator->called, folded[i].before, 0);
	uint64_t count = MIN (
	  entry->weight * (own + (total - called) / n_sharing) / total + 0.5,
	  0x1p63);
	uint64_t ends[] = { entry->from, entry->to };

	for (int j = 0; j < 2; j++)
	  if (ends[j] >= function->start && ends[j] < function->end)
	    ends[j] += folded[i].before - function->start;
	if (count != 0)
	  afdo_count_table_add (table, ends[0], ends[1], count,
				entry->first_time);
      }
}

/* Add the edges in SOURCE, one of TRANSLATOR's tables, to TABLE.  */

static void
hand_over (const struct translator *translator, struct afdo_count_table *table,
	   const struct afdo_count_table *source)
{
  const moved_vec *functions = &translator->map->functions;

  for (size_t i = 0; i < source->n_slots; i++)
    {
      const struct afdo_count_entry *entry = &source->slots[i];
      if (entry->weight == 0)
	continue;

      const struct elf_function *function = elf_image_function_at (
	translator->original,
	entry->from == ADDRESS_OUTSIDE ? entry->to : entry->from);
      size_t number = function ? afdo_count_table_get (&translator->moved,
						       function->start, 0)
			       : 0;
      size_t n = number ? count_folded (&functions->items[number - 1],
					functions->length - number + 1)
			: 1;
      if (n > 1)
	share_out (translator, table, entry, function,
		   &functions->items[number - 1], n);
      else
	afdo_count_table_add (table, entry->from, entry->to, entry->weight,
			      entry->first_time);
    }
}

/* Release all that TRANSLATOR holds.  */

static void
free_translator (struct translator *translator)
{
  struct afdo_count_table *const tables[]
    = { &translator->origins,	 &translator->leaders, &translator->moved,
	&translator->blocks,	 &translator->inflows, &translator->flows,
	&translator->heads,	 &translator->called,  &translator->arrivals,
	&translator->aimed,	 &translator->taken,   &translator->not_taken,
	&translator->overwritten };

  for (size_t i = 0; i < ARRAY_SIZE (tables); i++)
    afdo_count_table_free (tables[i]);
  AFDO_VEC_FREE (translator->sorted_flows);
  disassembler_free (translator->new_code);
  disassembler_free (translator->old_code);
}

bool
bolt_edges_add (struct observations *edges, const struct block_counts *counts,
		const struct elf_image *rewritten,
		const struct elf_image *original, const struct bolt_map *map,
		double *lost_share, struct afdo_diagnostics *diag)
{
  struct translator translator
    = { .rewritten = rewritten,
	.original = original,
	.map = map,
	.new_code = disassembler_for_run_time (rewritten, diag) };
  double executed = 0, lost = 0;

  /* The two are for one machine.  */
  if (!translator.new_code)
    return false;
  translator.old_code = disassembler_for_run_time (original, diag);

  find_moved (&translator);
  find_origins (&translator);
  AFDO_VEC_FOR_EACH (function, counts->functions)
    {
      executed += executed_bytes (function);
      if (!gather_function (&translator, function))
	lost += executed_bytes (function);
    }
  *lost_share = lost / MAX (executed, 1);

  add_edges (&translator);
  hand_over (&translator, &edges->taken, &translator.taken);
  hand_over (&translator, &edges->not_taken, &translator.not_taken);
  free_translator (&translator);
  return true;
}
