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

#include "capture/core/binary_identity.h"
#include "capture/core/translation.h"
#include "machine/machine_roles.h"

/* The index of no frame, and where a frame returns to if that is unknown.  */
#define NO_FRAME UINT32_MAX
#define UNKNOWN_RETURN 0

/* Enough for the branches that a large program takes often.  */
#define TRANSFER_SLOTS (1 << 15)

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

/* The code of one mapped file.  */

struct file_code
{
  bool looked_for;

  /* With no image if it cannot be read.  */
  struct file_target target;
  const struct instruction_set *instructions;
};

struct unwinder
{
  struct capture_session *session;

  /* By file index.  */
  AFDO_VEC (struct file_code) files;

  /* Recent branches, each in the one slot that its ends choose.  */
  struct transfer transfers[TRANSFER_SLOTS];

  /* For the stack in hand: its frames, and that of each branch's source, or
     NO_FRAME if the run that it ends is not to be counted.  */
  AFDO_VEC (struct frame) frames;
  AFDO_VEC (uint32_t) frame_of;
};

const struct elf_image *
unwinder_image (const struct unwinder *unwinder, uint32_t file)
{
  return unwinder && file < unwinder->files.length
	   ? unwinder->files.items[file].target.image
	   : NULL;
}

void
unwinder_free (struct unwinder *unwinder)
{
  if (!unwinder)
    return;
  AFDO_VEC_FREE (unwinder->files);
  AFDO_VEC_FREE (unwinder->frames);
  AFDO_VEC_FREE (unwinder->frame_of);
  free (unwinder);
}

static void
look_for_code (struct unwinder *unwinder, uint32_t file)
{
  struct afdo_diagnostics ignored = { 0 };

  while (unwinder->files.length <= file)
    AFDO_VEC_PUSH (unwinder->files, (struct file_code){ 0 });

  struct file_code *code = &unwinder->files.items[file];
  const struct mapped_file *mapped
    = mapped_files_at (&unwinder->session->files, file);
  const struct elf_image *image = likely_binary (unwinder->session, mapped);

  /* What is wrong with a binary is reported when the capture has ended.  */
  code->looked_for = true;
  code->instructions = image ? instruction_set_of (image, &ignored) : NULL;
  if (code->instructions)
    file_target_set (&code->target, mapped, image, &ignored);
  afdo_diagnostics_clear (&ignored);
}

/* Return PLACE, or ADDRESS_OUTSIDE if UNWINDER cannot read its file.  */

static inline uint64_t
readable (struct unwinder *unwinder, uint64_t place)
{
  uint32_t file = PLACE_FILE (place);

  if (place == ADDRESS_OUTSIDE)
    return place;
  if (file >= unwinder->files.length
      || !unwinder->files.items[file].looked_for)
    look_for_code (unwinder, file);
  return unwinder->files.items[file].target.image ? place : ADDRESS_OUTSIDE;
}

/* What a binary has at some place.  */

struct location
{
  const struct file_code *code;
  uint64_t address;

  /* The function that holds it in either of its parts, or NULL.  */
  const struct elf_function *function;
};

/* Return what is at PLACE, which is readable or else outside.  */

static struct location
locate (const struct unwinder *unwinder, uint64_t place)
{
  struct location found = { 0 };

  if (place == ADDRESS_OUTSIDE)
    return found;

  const struct file_code *code = &unwinder->files.items[PLACE_FILE (place)];
  found.address = file_target_address (&code->target, place);
  if (found.address == ADDRESS_OUTSIDE)
    return found;

  const struct elf_function *part
    = elf_image_function_at (code->target.image, found.address);
  found.code = code;
  found.function = part && part->parent ? part->parent : part;
  return found;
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

/* Add FRAME to UNWINDER, and return its index.  */

static inline uint32_t
add_frame (struct unwinder *unwinder, struct frame frame)
{
  AFDO_VEC_PUSH (unwinder->frames, frame);
  return unwinder->frames.length - 1;
}

/* Return a new frame of which nothing is known.  */

static uint32_t
add_unknown_frame (struct unwinder *unwinder)
{
  return add_frame (unwinder,
		    (struct frame){ UNKNOWN_RETURN, NO_FRAME, false, NULL });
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
  uint32_t frame = add_unknown_frame (unwinder);

  if (!chain_fits (unwinder, stack))
    return frame;

  uint64_t place = readable (unwinder, stack->chain[stack->chain_length - 1]);
  for (size_t i = stack->chain_length - 1; i > 0; i--)
    {
      uint64_t callee = readable (unwinder, stack->chain[i - 1]);
      if (place != ADDRESS_OUTSIDE || callee != ADDRESS_OUTSIDE)
	frame
	  = add_frame (unwinder, (struct frame){ place, frame, false, NULL });
      place = callee;
    }
  return frame;
}

/* FRAME turns out to have been entered from just before the place NEXT.  What
   was known of it holds for that caller instead, which is returned.  */

static uint32_t
insert_caller (struct unwinder *unwinder, uint32_t frame, uint64_t next)
{
  struct frame known = unwinder->frames.items[frame];
  uint32_t caller = add_frame (unwinder, known);

  unwinder->frames.items[frame] = (struct frame){ next, caller, false, NULL };
  return caller;
}

/* Return the frame that made FRAME, by a call that returns to NEXT.  */

static uint32_t
undo_call (struct unwinder *unwinder, uint32_t frame, uint64_t next)
{
  const struct frame *callee = &unwinder->frames.items[frame];

  if (callee->returns_to == next)
    return callee->caller;

  /* Foreign code may have jumped to us.  But if a call of ours returned
     elsewhere, a longjmp, an exception or a gap in the stack came between, and
     the later frames say nothing of the earlier ones.  */
  if (callee->returned && next != ADDRESS_OUTSIDE)
    {
      unwinder->frames.items[frame] = (struct frame){ next, NO_FRAME, 0, 0 };
      return add_unknown_frame (unwinder);
    }
  return insert_caller (unwinder, frame, next);
}

/* Return the frame that ran before TRANSFER, which led into FRAME.  */

static inline uint32_t
undo_transfer (struct unwinder *unwinder, uint32_t frame,
	       const struct transfer *transfer)
{
  switch (transfer->kind)
    {
    case TRANSFER_CALL:
      return undo_call (unwinder, frame, transfer->next);
    case TRANSFER_TAIL_CALL:
      return insert_caller (unwinder, frame, transfer->next);
    case TRANSFER_RETURN:
      return add_frame (unwinder,
			(struct frame){ transfer->next, frame, true, NULL });
    default:
      return frame;
    }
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

  while (n < unwinder->session->options->context_depth
	 && frame->returns_to != UNKNOWN_RETURN)
    {
      bool foreign = PLACE_FILE (frame->returns_to) != file;

      returns[n++] = foreign ? ADDRESS_OUTSIDE : frame->returns_to;
      n = fold_recursion (returns, n);
      if (foreign || frame->caller == NO_FRAME)
	break;
      frame = &unwinder->frames.items[frame->caller];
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

      if (unwinder->frame_of.items[i] == NO_FRAME || start > branch->from
	  || PLACE_FILE (start) != file)
	continue;

      /* A frame passes from one file to another through a stub.  */
      struct frame *frame
	= &unwinder->frames.items[unwinder->frame_of.items[i]];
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
  if (!counts->unwinder)
    {
      counts->unwinder = XCNEW (struct unwinder);
      counts->unwinder->session = counts->session;
    }

  struct unwinder *unwinder = counts->unwinder;
  unwinder->frames.length = unwinder->frame_of.length = 0;

  uint32_t frame = add_chain (unwinder, stack);
  for (size_t i = 0; i < stack->n_branches; i++)
    {
      const struct placed_branch *branch = &stack->branches[i];
      const struct transfer *transfer
	= branch->exceptional ? NULL : transfer_of (unwinder, branch);

      if (transfer)
	frame = undo_transfer (unwinder, frame, transfer);
      AFDO_VEC_PUSH (unwinder->frame_of,
		     transfer && transfer->readable ? frame : NO_FRAME);
    }
  count_runs (unwinder, stack, &counts->places.contexts);
}
