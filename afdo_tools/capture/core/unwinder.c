/* Finding the callers of each range of a branch stack.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The call chain gives the frames at the newest end of the stack.  Going back
   from there, a return brings a frame to life and a call ends one.

   A chain made from frame pointers lacks the frame of a function that has not
   set one up, and no chain shows a tail call.  Either comes to light only at
   the call itself, after the ranges that ran in that frame have gone by.  So a
   first pass builds a tree of frames, putting in those that were missed, and
   a second counts the ranges.

   Whether a frame can have called the next is not asked here.  That is done
   once for each distinct chain, in contexts/context_tree.c.  */

#include "capture/core/unwinder.h"

#include "capture/core/file_code.h"
#include "capture/core/perf_event.h"
#include "capture/core/tuning.h"
#include "machine/machine_roles.h"

#include <assert.h>

/* The index of no frame, and where a frame returns to if that is unknown.  */
#define NO_FRAME UINT32_MAX
#define UNKNOWN_RETURN 0

/* What a taken branch does to the frames.  */

enum transfer_kind
{
  TRANSFER_JUMP,
  TRANSFER_CALL,
  TRANSFER_TAIL_CALL,
  TRANSFER_RETURN
};

struct transfer
{
  /* The places that the branch leaves and reaches, as they were recorded.  */
  uint64_t from;
  uint64_t to;

  /* For a call, the place after it, and for a return, the place that it leads
     to.  ADDRESS_OUTSIDE if the code there cannot be read.  */
  uint64_t next;

  enum transfer_kind kind;

  /* True if the code at FROM can be read.  */
  bool readable;
};

/* One call of a function.  */

struct frame
{
  /* The place after the instruction that made the call.  */
  uint64_t returns_to;
  uint32_t caller;

  /* True if the stack shows the return, and not just the chain the frame.  */
  bool returned;

  /* Its callers, once they have been looked up.  */
  const struct calling_context *context;
};

/* What one worker keeps from stack to stack.  */

struct unwinder
{
  struct source_counts *counts;

  /* Recent branches, each in the one slot that its ends choose.  */
  struct transfer transfers[TRANSFER_SLOTS];

  /* For the stack in hand: its frames, of which each branch adds at most one,
     and that of each branch's source, or NO_FRAME if the run that it ends is
     not to be counted.  */
  struct frame frames[MAX_CHAIN_FRAMES + MAX_STACK_ENTRIES];
  uint32_t n_frames;
  uint32_t frame_of[MAX_STACK_ENTRIES];

  /* The counter for what has become of its chain so far.  */
  enum capture_counter outcome;
};

/* Return PLACE, or ADDRESS_OUTSIDE if UNWINDER cannot read its file.  */

static inline uint64_t
readable (const struct unwinder *unwinder, uint64_t place)
{
  return place != ADDRESS_OUTSIDE
	     && file_code_for (unwinder->counts, PLACE_FILE (place))
		  ->instructions
	   ? place
	   : ADDRESS_OUTSIDE;
}

/* What a binary has at some place.  */

struct location
{
  const struct file_code *code;
  uint64_t address;

  /* The function that holds it in either of its parts, or NULL.  */
  const struct elf_function *function;
};

/* Return what UNWINDER finds at PLACE, which is readable or else outside.  */

static struct location
locate (const struct unwinder *unwinder, uint64_t place)
{
  if (place == ADDRESS_OUTSIDE)
    return (struct location){ 0 };

  const struct file_code *code
    = file_code_for (unwinder->counts, PLACE_FILE (place));
  uint64_t address = file_target_address (&code->target, place);
  return (struct location){ address != ADDRESS_OUTSIDE ? code : NULL, address,
			    function_holding (code->target.image, address) };
}

/* Return true if the branch at SOURCE is in a thunk that passes a call on.  */

static bool
is_in_thunk (struct location source)
{
  const struct elf_image *image = source.code->target.image;
  const struct instruction_set *set = source.code->instructions;
  enum thunk_kind kind = thunk_at (image, set, source.address).kind;

  return (kind == THUNK_DIRECT || kind == THUNK_INDIRECT
	  || ends_indirect_thunk (image, set, source.address));
}

/* Return what the branch from SOURCE to TARGET does.  Set *LENGTH to its
   bytes, or to 0 if they cannot be read.  */

static enum transfer_kind
classify (struct location source, struct location target, unsigned *length)
{
  bool enters = target.function && target.address == target.function->start;
  struct instruction insn = { .address = source.address };
  size_t size = 0;
  const uint8_t *bytes
    = source.code
	? elf_image_bytes (source.code->target.image, insn.address, &size)
	: NULL;

  if (size != 0)
    source.code->instructions->decode (&insn, bytes, size);
  *length = insn.length;

  /* Foreign code either calls us back, or has been called and is done.  */
  if (size == 0)
    return (!target.function ? TRANSFER_JUMP
	    : enters	     ? TRANSFER_CALL
			     : TRANSFER_RETURN);
  if (instruction_is_call (&insn)
      || (insn.kind == INSTRUCTION_NOP && source.function != target.function))
    return TRANSFER_CALL;
  if (is_in_thunk (source))
    return TRANSFER_JUMP;
  if (insn.kind == INSTRUCTION_RETURN)
    return TRANSFER_RETURN;
  return (enters && source.function && source.function != target.function
	    ? TRANSFER_TAIL_CALL
	    : TRANSFER_JUMP);
}

/* Work out for UNWINDER what BRANCH does.  */

static struct transfer __attribute__ ((noinline))
study_branch (struct unwinder *unwinder, const struct placed_branch *branch)
{
  uint64_t from = readable (unwinder, branch->from);
  uint64_t to = readable (unwinder, branch->to);
  unsigned length;
  enum transfer_kind kind
    = classify (locate (unwinder, from), locate (unwinder, to), &length);

  return (struct transfer){ .from = branch->from,
			    .to = branch->to,
			    .next = (kind == TRANSFER_RETURN ? to
				     : length != 0	     ? from + length
						   : ADDRESS_OUTSIDE),
			    .kind = kind,
			    .readable = from != ADDRESS_OUTSIDE };
}

/* Return what BRANCH does.  The result lasts until the next call.  */

static inline const struct transfer *
transfer_of (struct unwinder *unwinder, const struct placed_branch *branch)
{
  struct transfer *slot
    = &unwinder->transfers[afdo_count_hash (branch->from, branch->to)
			   % TRANSFER_SLOTS];

  if (slot->from != branch->from || slot->to != branch->to)
    *slot = study_branch (unwinder, branch);
  return slot;
}

/* Add to UNWINDER a frame that RETURNS_TO a place in CALLER, and return its
   index.  The stack may show that it RETURNED.  */

static inline uint32_t
add_frame (struct unwinder *unwinder, uint64_t returns_to, uint32_t caller,
	   bool returned)
{
  unwinder->frames[unwinder->n_frames]
    = (struct frame){ returns_to, caller, returned, NULL };
  return unwinder->n_frames++;
}

/* Return true if the chain of STACK was taken in the function that its newest
   branch led to.  If not, the interrupt came late, after more calls or
   returns.  */

static bool
chain_fits (struct unwinder *unwinder, const struct chained_stack *stack)
{
  if (stack->chain_length == 0)
    return false;

  uint64_t taken_at = readable (unwinder, stack->chain[0]);
  uint64_t target = readable (unwinder, stack->branches[0].to);
  return (taken_at == target
	  || (PLACE_FILE (taken_at) == PLACE_FILE (target)
	      && locate (unwinder, taken_at).function
		   == locate (unwinder, target).function));
}

/* Make frames of the chain of STACK, and return the newest.  Foreign frames
   in a row are one, since their calls and returns go unseen.  */

static uint32_t
add_chain (struct unwinder *unwinder, const struct chained_stack *stack)
{
  uint32_t frame = add_frame (unwinder, UNKNOWN_RETURN, NO_FRAME, false);

  unwinder->outcome = COUNTER_CHAINS_MISMATCHED;
  if (!chain_fits (unwinder, stack))
    return frame;
  unwinder->outcome = COUNTER_CHAINS_UNWOUND;

  uint64_t place = readable (unwinder, stack->chain[stack->chain_length - 1]);
  for (size_t i = stack->chain_length - 1; i > 0; i--)
    {
      uint64_t callee = readable (unwinder, stack->chain[i - 1]);
      if (place != ADDRESS_OUTSIDE || callee != ADDRESS_OUTSIDE)
	frame = add_frame (unwinder, place, frame, false);
      place = callee;
    }
  return frame;
}

/* Return the frame of UNWINDER that ran before TRANSFER, which led into frame
   number INDEX.  */

static inline uint32_t
undo_transfer (struct unwinder *unwinder, uint32_t index,
	       const struct transfer *transfer)
{
  if (transfer->kind == TRANSFER_JUMP)
    return index;
  if (transfer->kind == TRANSFER_RETURN)
    return add_frame (unwinder, transfer->next, index, true);

  struct frame *frame = &unwinder->frames[index], known = *frame;
  bool call = transfer->kind == TRANSFER_CALL;
  if (call && known.returns_to == transfer->next)
    return known.caller;

  /* Foreign code may have jumped to us.  But if a call of ours returned
     elsewhere, a longjmp, an exception or a gap in the stack came between, and
     the later frames say nothing of the earlier ones.  */
  *frame = (struct frame){ transfer->next, NO_FRAME, false, NULL };
  if (call && known.returned && transfer->next != ADDRESS_OUTSIDE)
    {
      if (unwinder->outcome == COUNTER_CHAINS_UNWOUND)
	unwinder->outcome = COUNTER_CHAINS_CUT_SHORT;
      return add_frame (unwinder, UNKNOWN_RETURN, NO_FRAME, false);
    }

  /* A frame was missed.  What was known of this one holds for that caller.  */
  return frame->caller = add_frame (unwinder, known.returns_to, known.caller,
				    known.returned);
}

/* Return how many of the N places at RETURNS are left, once the last few are
   taken away if they only repeat those before them.  */

static size_t
fold_recursion (const uint64_t *returns, size_t n)
{
  for (size_t cycle = 1; 2 * cycle <= n; cycle++)
    if (returns[n - 1] == returns[n - 1 - cycle]
	&& memcmp (returns + n - cycle, returns + n - 2 * cycle,
		   cycle * sizeof *returns)
	     == 0)
      return n - cycle;
  return n;
}

/* Return the context in TABLE of FRAME, which runs code of FILE.  It ends with
   the first caller from elsewhere, as ADDRESS_OUTSIDE.  */

static const struct calling_context *
find_context (const struct unwinder *unwinder, const struct frame *frame,
	      uint32_t file, struct context_table *table)
{
  uint64_t returns[MAX_CONTEXT_DEPTH];
  size_t n = 0;

  while (n < unwinder->counts->session->options->context_depth
	 && frame->returns_to != UNKNOWN_RETURN)
    {
      bool foreign = PLACE_FILE (frame->returns_to) != file;

      returns[n++] = foreign ? ADDRESS_OUTSIDE : frame->returns_to;
      n = fold_recursion (returns, n);
      if (foreign || frame->caller == NO_FRAME)
	break;
      frame = &unwinder->frames[frame->caller];
    }
  return context_table_chain (table, returns, n);
}

/* Add the runs of STACK, whose frames UNWINDER has, to TABLE.  */

static void
count_runs (struct unwinder *unwinder, const struct chained_stack *stack,
	    struct context_table *table)
{
  uint32_t last_file = NO_FILE;

  for (size_t i = 0; i + 1 < stack->n_branches; i++)
    {
      const struct placed_branch *branch = &stack->branches[i];
      uint64_t start = branch[1].to;
      uint32_t file = PLACE_FILE (branch->from);

      if (unwinder->frame_of[i] == NO_FRAME || start > branch->from
	  || PLACE_FILE (start) != file)
	continue;

      /* A frame passes from one file to another through a stub.  */
      struct frame *frame = &unwinder->frames[unwinder->frame_of[i]];
      if (!frame->context || file != last_file)
	frame->context = find_context (unwinder, frame, file, table);
      last_file = file;

      struct context_run run
	= { frame->context, start, branch->from,
	    PLACE_FILE (branch->to) == file ? branch->to : ADDRESS_OUTSIDE,
	    stack->weight };
      context_table_add (table, &run);
    }
  context_table_trim (table, 0);
}

void
unwind_stack (const struct chained_stack *stack, struct source_counts *counts)
{
  assert (stack->chain_length <= MAX_CHAIN_FRAMES
	  && stack->n_branches <= MAX_STACK_ENTRIES);
  if (!counts->unwinder)
    counts->unwinder = XCNEW (struct unwinder);

  struct unwinder *unwinder = counts->unwinder;
  unwinder->counts = counts;
  unwinder->n_frames = 0;

  uint32_t frame = add_chain (unwinder, stack);
  for (size_t i = 0; i < stack->n_branches; i++)
    {
      const struct placed_branch *branch = &stack->branches[i];
      const struct transfer *transfer
	= branch->exceptional ? NULL : transfer_of (unwinder, branch);

      if (transfer)
	frame = undo_transfer (unwinder, frame, transfer);
      unwinder->frame_of[i]
	= transfer && transfer->readable ? frame : NO_FRAME;
    }
  counts->counters[unwinder->outcome]++;
  count_runs (unwinder, stack, &counts->places.contexts);
}
