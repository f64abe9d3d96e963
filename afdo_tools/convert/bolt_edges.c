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
   gives the flow from one such block to another, however it was laid out.
   Each block is then read in the original, and the flow to each of its
   successors is given to the branches that lead there.

   Inference gives a thunk no counts, and its targets to the branches that go
   through it.  So both binaries are read in the same manner here.  */

#include "convert/bolt_edges.h"

#include "machine/bolt_map.h"
#include "machine/disassembler.h"
#include "support/sorted_search.h"

/* The most NOPs and jumps that are followed from one block to the next.  This
   only ends a loop of jumps.  */
#define LONGEST_DETOUR 32

/* The block that code belongs to if it has none.  */
#define NO_ORIGIN 0

/* The block that stands for all callers of the function at START.  */
#define CALLERS_OF(start) (ADDRESS_OUTSIDE - (start))

/* All tables but the first are keyed by addresses of the original.  */

struct translator
{
  const struct elf_image *rewritten;
  const struct elf_image *original;
  struct bolt_map map;
  struct disassembler *new_code;
  struct disassembler *old_code;

  /* The address that each moved block had, under the one that it has.  */
  struct afdo_count_table origins;

  /* The starts of all blocks that are known, and of the moved functions whose
     old code has been written over.  */
  struct afdo_count_table leaders;
  struct afdo_count_table overwritten;

  /* How often each block ran, went to each other, and was reached from any. */
  struct afdo_count_table blocks;
  struct afdo_count_table flows;
  struct afdo_count_table inflows;

  /* How often each function was entered, how often by a direct call, and how
     often by an indirect branch that is in TAKEN.  */
  struct afdo_count_table heads;
  struct afdo_count_table called;
  struct afdo_count_table arrivals;

  /* How often each indirect branch ran, how much of that is in TAKEN, and the
     indirect jump that each block ends in.  */
  struct afdo_count_table indirect;
  struct afdo_count_table aimed;
  struct afdo_count_table jumps;

  struct afdo_count_table taken;
  struct afdo_count_table not_taken;
};

/* Return the weight of ENTRY without what TABLE has under its address.  */

static uint64_t
less (const struct afdo_count_entry *entry,
      const struct afdo_count_table *table)
{
  return afdo_saturating_sub (entry->weight,
			      afdo_count_table_get (table, entry->from, 0));
}

/* Return ADDRESS if the code there is still as it was in the original, and
   otherwise NO_ORIGIN.  Even that of a moved function may run, if BOLT has
   given up on a caller.  */

static uint64_t
unmoved (const struct translator *t, uint64_t address)
{
  const struct elf_function *part
    = elf_image_function_at (t->original, address);
  const struct elf_function *now
    = elf_image_function_at (t->rewritten, address);
  uint64_t offset;
  bool kept = part
		? !afdo_count_table_get (&t->overwritten, part->start, 0)
		: elf_image_address_to_offset (t->original, address, &offset);

  return kept && !(now && moved_to (&t->map.functions, now->start))
	   ? address
	   : NO_ORIGIN;
}

/* Return the address that the function at ADDRESS had, or NO_ORIGIN.  */

static uint64_t
function_origin (const struct translator *t, uint64_t address)
{
  const struct moved_address *move = moved_to (&t->map.functions, address);

  return move ? move->before : unmoved (t, address);
}

/* The same for a block.  */

static uint64_t
block_origin (const struct translator *t, uint64_t address)
{
  return afdo_count_table_get (&t->origins, address, 0)
	   ?: unmoved (t, address);
}

/* Return true if BLOCK is one that BOLT has made, and lists under the address
   of a branch.  It does so for the jump of a conditional tail call, and for
   the guesses at the target of an indirect branch.  *CODE is the last function
   of the original that was decoded, if any.  */

static bool
is_made_up (const struct translator *t, const struct moved_address *block,
	    struct machine_code *code)
{
  struct instruction now, before;

  disassembler_resolve (t->old_code, block->before, &before);
  if (before.kind == INSTRUCTION_CONDITIONAL)
    return disassembler_resolve (t->new_code, block->now, &now)
	   && now.kind == INSTRUCTION_JUMP;

  const struct elf_function *function
    = function_holding (t->original, block->before);
  if (!function || !instruction_is_indirect (&before))
    return false;
  if (function != code->function)
    {
      machine_code_free (code);
      machine_code_decode (code, t->old_code, function);
    }

  const struct instruction *insns = code->instructions.items;
  uint32_t index
    = insns ? machine_code_find (code, block->before) : NO_INSTRUCTION;
  return index != NO_INSTRUCTION && !insns[index].leader
	 && insns[index - 1].kind <= INSTRUCTION_INDIRECT_CALL;
}

/* Return the end of the thunk that the rewritten code has written out at
   ADDRESS, or 0 if there is none.  */

static uint64_t
inline_thunk_end (const struct translator *t, uint64_t address)
{
  struct instruction insn;

  disassembler_resolve (t->new_code, address, &insn);
  return insn.thunk == THUNK_INLINE ? address + insn.length : 0;
}

/* Note the blocks of T's map that are blocks of the original, and the
   functions that are no longer where they were.  BOLT also lists the blocks
   within a thunk, which is one instruction here.  */

static void
find_origins (struct translator *t)
{
  const moved_vec *branches = &t->map.branches;
  struct machine_code code = { 0 };
  uint64_t thunk_end = 0;
  size_t i = 0, old_size, new_size;

  AFDO_VEC_FOR_EACH (block, t->map.blocks)
    {
      for (; i < branches->length && branches->items[i].now < block->now; i++)
	if (branches->items[i].now >= thunk_end)
	  thunk_end = inline_thunk_end (t, branches->items[i].now);
      if (block->now < thunk_end)
	continue;
      thunk_end = inline_thunk_end (t, block->now);
      if (!is_made_up (t, block, &code))
	{
	  afdo_count_table_bump (&t->origins, block->now, 0, block->before);
	  afdo_count_table_bump (&t->leaders, block->before, 0, 1);
	}
    }
  machine_code_free (&code);

  AFDO_VEC_FOR_EACH (function, t->map.functions)
    {
      uint64_t start = function->before;
      const struct elf_function *part
	= elf_image_function_at (t->original, start);
      const uint8_t *before = elf_image_bytes (t->original, start, &old_size);
      const uint8_t *now = elf_image_bytes (t->rewritten, start, &new_size);

      if (!part || part->end - start > MIN (old_size, new_size)
	  || memcmp (before, now, part->end - start) != 0)
	afdo_count_table_bump (&t->overwritten, start, 0, 1);
    }
}

/* Note that control went COUNT times from the block FROM to TO.  */

static void
add_flow (struct translator *t, uint64_t from, uint64_t to, uint64_t count)
{
  if (from == NO_ORIGIN || to == NO_ORIGIN)
    return;
  afdo_count_table_bump (&t->flows, from, to, count);
  afdo_count_table_bump (&t->inflows, to, 0, count);
}

/* Count the blocks of the original that BLOCK consists of, and return the last
   of them.  If BLOCK is one that BOLT has made, it goes on from ORIGIN.  */

static uint64_t
gather_block (struct translator *t, const struct counted_block *block,
	      uint64_t origin)
{
  const moved_vec *moves = &t->map.blocks;

  if (block_origin (t, block->start) != NO_ORIGIN)
    {
      afdo_count_table_bump (&t->leaders, origin, 0, 1);
      afdo_count_table_bump (&t->blocks, origin, 0, block->count);
    }
  for (size_t i = COUNT_UP_TO (*moves, now, block->start);
       i < moves->length && moves->items[i].now < block->end; i++)
    {
      uint64_t next = block_origin (t, moves->items[i].now);
      if (next == NO_ORIGIN)
	continue;
      afdo_count_table_bump (&t->blocks, next, 0, block->count);
      add_flow (t, origin, next, block->count);
      origin = next;
    }
  return origin;
}

/* Count the blocks of FUNCTION and the flow between them.  A block that BOLT
   has made belongs to the one that leads to it, so they are taken in the order
   in which they are reached.  */

static void
gather_blocks (struct translator *t, const struct counted_function *function)
{
  const struct counted_block *blocks = function->blocks.items;
  const struct counted_edge *edges = function->edges.items;
  uint64_t *origins = XNEWVEC (uint64_t, function->blocks.length);
  AFDO_VEC (uint32_t) work = { 0 };
  struct instruction last;

  for (size_t i = 0; i < function->blocks.length; i++)
    if ((origins[i] = block_origin (t, blocks[i].start)) != NO_ORIGIN)
      AFDO_VEC_PUSH (work, i);
  for (size_t next = 0; next < work.length; next++)
    {
      uint32_t index = work.items[next];
      uint64_t from = gather_block (t, &blocks[index], origins[index]);
      uint64_t left = blocks[index].count;

      for (size_t i = first_edge_from (function, index);
	   i < function->edges.length && edges[i].from == index; i++)
	{
	  uint32_t to = edges[i].to;
	  add_flow (t, from, block_origin (t, blocks[to].start),
		    edges[i].count);
	  left -= MIN (left, edges[i].count);
	  if (edges[i].count != 0 && origins[to] == NO_ORIGIN)
	    {
	      origins[to] = from;
	      AFDO_VEC_PUSH (work, to);
	    }
	}

      /* The rest goes to another function, or another part of this one.  */
      disassembler_resolve (t->new_code, blocks[index].last, &last);
      if (instruction_is_direct (&last) && !instruction_is_call (&last)
	  && function_holding (t->rewritten, last.target) != function->symbol)
	add_flow (t, from,
		  function_origin (t, last.target)
		    ?: block_origin (t, last.target),
		  left);
    }
  AFDO_VEC_FREE (work);
  free (origins);
}

/* Add an edge of COUNT from the indirect branch FROM to TO.  */

static void
add_indirect_edge (struct translator *t, uint64_t from, uint64_t to,
		   uint64_t count)
{
  afdo_count_table_bump (&t->taken, from, to, count);
  afdo_count_table_bump (&t->aimed, from, 0, count);
  if (function_holding (t->original, from)
      != function_holding (t->original, to))
    afdo_count_table_bump (&t->arrivals, to, 0, count);
}

/* Move *INSN of CODE on to the next indirect branch of its straight run, and
   return true if there is one.  */

static bool
next_indirect (struct disassembler *code, struct instruction *insn)
{
  while (disassembler_resolve (code, insn->address + insn->length, insn))
    if (instruction_is_indirect (insn) || insn->kind > INSTRUCTION_CALL)
      break;
  return instruction_is_indirect (insn);
}

/* Return the address that CALL had, or NO_ORIGIN.  The tables lack the
   branches that BOLT's --insert-retpolines has replaced, so those go by their
   order in the block.  */

static uint64_t
call_origin (const struct translator *t, const struct counted_call *call)
{
  const moved_vec *blocks = &t->map.blocks;
  const struct moved_address *move = moved_to (&t->map.branches, call->address)
				       ?: moved_to (blocks, call->address);
  uint64_t origin = move ? move->before : unmoved (t, call->address);
  size_t above = COUNT_UP_TO (*blocks, now, call->address);

  if (origin != NO_ORIGIN || !call->indirect || above == 0)
    return origin;

  struct instruction now = { .address = blocks->items[above - 1].now };
  struct instruction before = { .address = blocks->items[above - 1].before };
  while (next_indirect (t->new_code, &now)
	 && next_indirect (t->old_code, &before)
	 && now.address <= call->address && now.kind == before.kind)
    if (now.address == call->address)
      return before.address;
  return NO_ORIGIN;
}

/* Count what ran of FUNCTION.  Return false if it is none of the original.  */

static bool
gather_function (struct translator *t, const struct counted_function *function)
{
  uint64_t start = function_origin (t, function->symbol->start);
  const struct moved_address *first
    = moved_to (&t->map.blocks, function->symbol->start);
  const struct elf_function *part = elf_image_function_at (t->original, start);
  struct instruction insn;

  if (part && !part->parent && function->head != 0)
    {
      afdo_count_table_add (&t->heads, start, 0, function->head,
			    function->first_time);
      add_flow (t, CALLERS_OF (start), first ? first->before : start,
		function->head);
    }
  gather_blocks (t, function);
  AFDO_VEC_FOR_EACH (call, function->calls)
    {
      uint64_t from = call_origin (t, call),
	       to = function_origin (t, call->callee->start);
      if (from != NO_ORIGIN && to != NO_ORIGIN
	  && disassembler_resolve (t->old_code, from, &insn)
	  && instruction_is_indirect (&insn))
	add_indirect_edge (t, from, to, call->count);
    }
  return start != NO_ORIGIN || first;
}

/* Add an edge of COUNT for the direct branch INSN of the original.  How often
   a function is entered is known already, so a call leads nowhere.  */

static void
add_direct_edge (struct translator *t, const struct instruction *insn,
		 uint64_t count)
{
  bool within = !instruction_is_call (insn)
		&& function_holding (t->original, insn->address)
		     == function_holding (t->original, insn->target);

  afdo_count_table_bump (&t->taken, insn->address,
			 within ? insn->target : ADDRESS_OUTSIDE, count);
  if (!within)
    afdo_count_table_bump (&t->called, insn->target, 0, count);
}

/* Return the flow, up to LIMIT, that the block FROM sends by way of ADDRESS.
   BOLT may have cut out NOPs and jumps on that path, and those get their edges
   here.  DEPTH of them have been passed.  */

static uint64_t
route (struct translator *t, uint64_t from, uint64_t address, uint64_t limit,
       unsigned depth)
{
  uint64_t here = MIN (afdo_count_table_get (&t->flows, from, address), limit),
	   beyond = 0;
  struct instruction insn;

  if (here == limit || depth == LONGEST_DETOUR
      || !disassembler_resolve (t->old_code, address, &insn))
    return here;
  if (insn.kind == INSTRUCTION_NOP)
    beyond = route (t, from, address + insn.length, limit - here, depth + 1);
  else if (insn.kind == INSTRUCTION_JUMP)
    {
      beyond = route (t, from, insn.target, limit - here, depth + 1);
      add_direct_edge (t, &insn, beyond);
    }
  return here + beyond;
}

/* Add the direct edges of the original's block at START, which ran COUNT
   times, and note its indirect branches.  */

static void
add_block_edges (struct translator *t, uint64_t start, uint64_t count)
{
  const struct elf_function *part = elf_image_function_at (t->original, start);
  struct instruction insn = { .kind = INSTRUCTION_PLAIN };

  for (uint64_t at = start;
       part && at < part->end && insn.kind < INSTRUCTION_CONDITIONAL;
       at += insn.length)
    {
      if (at != start && afdo_count_table_get (&t->leaders, at, 0))
	{
	  route (t, start, at, count, 0);
	  return;
	}
      if (!disassembler_resolve (t->old_code, at, &insn))
	return;

      if (insn.kind == INSTRUCTION_CONDITIONAL)
	{
	  uint64_t fell = route (t, start, at + insn.length, count, 0);
	  afdo_count_table_bump (&t->not_taken, at, 0, fell);
	  count -= fell;
	}
      if (insn.kind == INSTRUCTION_INDIRECT_JUMP)
	afdo_count_table_bump (&t->jumps, start, 0, at);
      if (instruction_is_indirect (&insn)
	  || (insn.kind == INSTRUCTION_CONDITIONAL
	      && insn.thunk == THUNK_RETURN))
	afdo_count_table_bump (&t->indirect, at, 0, count);
      else if (instruction_is_direct (&insn))
	{
	  uint64_t routed = instruction_is_call (&insn)
			      ? 0
			      : route (t, start, insn.target, count, 0);
	  add_direct_edge (
	    t, &insn, insn.kind == INSTRUCTION_CONDITIONAL ? routed : count);
	}
    }
}

/* Turn the blocks and flows of T into edges.  */

static void
add_edges (struct translator *t)
{
  AFDO_FOR_EACH_COUNT (block, t->blocks)
    {
      add_block_edges (t, block->from, block->weight);

      /* No edge leads to a landing pad.  */
      if (!afdo_count_table_get (&t->inflows, block->from, 0))
	afdo_count_table_bump (&t->taken, ADDRESS_OUTSIDE, block->from,
			       block->weight);
    }
  AFDO_FOR_EACH_COUNT (flow, t->flows)
    {
      uint64_t jump = afdo_count_table_get (&t->jumps, flow->from, 0);
      if (jump != 0)
	add_indirect_edge (t, jump, flow->to, flow->weight);
    }
  AFDO_FOR_EACH_COUNT (branch, t->indirect)
    afdo_count_table_bump (&t->taken, branch->from, ADDRESS_OUTSIDE,
			   less (branch, &t->aimed));

  /* An edge of weight 1 at least carries the time.  BOLT may have cut out NOPs
     or a jump before the first block.  */
  AFDO_FOR_EACH_COUNT (head, t->heads)
    {
      afdo_count_table_add (&t->taken, ADDRESS_OUTSIDE, head->from,
			    MAX (less (head, &t->arrivals), 1),
			    head->first_time);
      route (t, CALLERS_OF (head->from), head->from, head->weight, 0);
    }
}

/* Return true if the original's function at START can take a share of the
   edges of FUNCTION.  */

static bool
can_share (const struct translator *t, const struct elf_function *function,
	   uint64_t start)
{
  const struct elf_function *other
    = elf_image_function_at (t->original, start);

  return other && other->start == start
	 && other->end - start == function->end - function->start;
}

/* Add ENTRY, of FUNCTION, to TABLE.  BOLT has folded those from FIRST up to
   END into that, so each gets the share that the calls to it explain, and a
   like share of the rest.  */

static void
share_out (const struct translator *t, struct afdo_count_table *table,
	   const struct afdo_count_entry *entry,
	   const struct elf_function *function,
	   const struct moved_address *first, const struct moved_address *end)
{
  double called = 0, n = 0,
	 head = afdo_count_table_get (&t->heads, function->start, 0);

  for (const struct moved_address *copy = first; copy < end; copy++)
    if (can_share (t, function, copy->before))
      {
	called += afdo_count_table_get (&t->called, copy->before, 0);
	n++;
      }

  double total = MAX (MAX (called, head), 1);
  for (const struct moved_address *copy = first; copy < end; copy++)
    {
      double own = afdo_count_table_get (&t->called, copy->before, 0);
      uint64_t count = MIN (
	entry->weight * (own + (total - called) / MAX (n, 1)) / total + 0.5,
	0x1p63);
      uint64_t ends[] = { entry->from, entry->to };

      for (int i = 0; i < 2; i++)
	if (ends[i] >= function->start && ends[i] < function->end)
	  ends[i] += copy->before - function->start;
      if (count != 0 && can_share (t, function, copy->before))
	afdo_count_table_add (table, ends[0], ends[1], count,
			      entry->first_time);
    }
}

/* Add the edges in SOURCE, one of T's tables, to TABLE.  */

static void
hand_over (const struct translator *t, struct afdo_count_table *table,
	   const struct afdo_count_table *source)
{
  const moved_vec *moves = &t->map.functions;
  struct afdo_count_table folded = { 0 };

  /* The edges of functions that were folded are all in the first.  */
  for (size_t i = 1; i < moves->length; i++)
    if (moves->items[i].now == moves->items[i - 1].now
	&& moved_to (moves, moves->items[i].now) == &moves->items[i - 1])
      afdo_count_table_bump (&folded, moves->items[i - 1].before, 0,
			     moves->items[i].now);

  AFDO_FOR_EACH_COUNT (entry, *source)
    {
      const struct elf_function *function = elf_image_function_at (
	t->original, entry->from == ADDRESS_OUTSIDE ? entry->to : entry->from);
      uint64_t now
	= function ? afdo_count_table_get (&folded, function->start, 0) : 0;
      if (now != 0)
	share_out (t, table, entry, function, moved_to (moves, now),
		   moves->items + COUNT_UP_TO (*moves, now, now));
      else
	afdo_count_table_add (table, entry->from, entry->to, entry->weight,
			      entry->first_time);
    }
  afdo_count_table_free (&folded);
}

bool
bolt_edges_add (struct observations *edges, const struct block_counts *counts,
		const struct elf_image *rewritten,
		const struct elf_image *original, double *lost_share,
		struct afdo_diagnostics *diag)
{
  struct translator t = { .rewritten = rewritten, .original = original };
  struct afdo_count_table *const tables[]
    = { &t.origins, &t.leaders, &t.overwritten, &t.blocks,   &t.flows,
	&t.inflows, &t.heads,	&t.called,	&t.arrivals, &t.indirect,
	&t.aimed,   &t.jumps,	&t.taken,	&t.not_taken };
  double executed = 0, lost = 0;

  /* The two are for one machine.  */
  bool ok = bolt_map_make (&t.map, rewritten, original, diag)
	    && (t.new_code = disassembler_for_run_time (rewritten, diag));
  if (ok)
    {
      t.old_code = disassembler_for_run_time (original, diag);
      find_origins (&t);
      AFDO_VEC_FOR_EACH (function, counts->functions)
	{
	  executed += executed_bytes (function);
	  if (!gather_function (&t, function))
	    lost += executed_bytes (function);
	}
      add_edges (&t);
      hand_over (&t, &edges->taken, &t.taken);
      hand_over (&t, &edges->not_taken, &t.not_taken);
      disassembler_free (t.new_code);
      disassembler_free (t.old_code);
    }
  *lost_share = lost / MAX (executed, 1);
  for (size_t i = 0; i < ARRAY_SIZE (tables); i++)
    afdo_count_table_free (tables[i]);
  bolt_map_free (&t.map);
  return ok;
}
