/* Machine instructions, as far as they affect control flow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_INSTRUCTION_H
#define AFDO_INSTRUCTION_H

#include "support/diagnostic.h"

struct elf_image;
struct machine_code;

enum instruction_kind
{
  /* These run on into the next instruction.  A system call is plain.  */
  INSTRUCTION_PLAIN,
  INSTRUCTION_NOP,

  /* These are the branches, which hardware can record.  */
  INSTRUCTION_CALL,
  INSTRUCTION_INDIRECT_CALL,
  INSTRUCTION_CONDITIONAL,
  INSTRUCTION_JUMP,
  INSTRUCTION_INDIRECT_JUMP,
  INSTRUCTION_RETURN,

  /* A trap, or bytes that are no instruction.  */
  INSTRUCTION_TRAP
};

/* What a thunk does.  That is a piece of code which a compiler or a linker
   puts in the way of a branch, and of which the source knows nothing.  */

enum thunk_kind
{
  THUNK_NONE,

  /* It goes on to a fixed place, as a veneer does.  */
  THUNK_DIRECT,

  /* It goes where a register says, as a retpoline does.  */
  THUNK_INDIRECT,

  /* It returns.  */
  THUNK_RETURN,

  /* It is one of the last two, written out in the place of its only branch. */
  THUNK_INLINE,

  /* The rest are functions that are in the way of a branch for part of the
     time: the hook of a profiler or tracer, the trampoline of one of Linux's
     static calls, and the padding before one of its functions.  */
  ROLE_HOOK,
  ROLE_STATIC_CALL,
  ROLE_PREFIX
};

struct thunk
{
  enum thunk_kind kind;

  /* The address of the branch that leaves it, and the address after it.  */
  uint64_t last;
  uint64_t end;

  /* Where a direct one goes.  */
  uint64_t destination;
};

struct instruction
{
  uint64_t address;

  /* Where a direct branch goes.  For an indirect one, the fixed address that
     it loads its target from.  For a plain instruction, data that might be a
     jump table.  0 if none is known.  */
  uint64_t target;

  uint8_t length;

  /* An enum instruction_kind.  */
  uint8_t kind;

  /* True if it loads or stores.  */
  bool memory;

  /* The rest is not the decoder's to set.  */

  /* True for a call that does not return.  */
  bool final;

  /* True if it is the first of a basic block.  */
  bool leader;

  /* True if a direct jump leads to it, and true if a jump table does.  */
  bool jump_target;
  bool case_label;

  /* True if that is a table of pointers rather than of distances.  */
  bool pointed_to;

  /* The enum thunk_kind of the thunk that it goes through.  KIND and TARGET
     then tell what the two do together.  */
  uint8_t thunk;

  /* True if other code may run in its place.  If it is a branch, it may thus
     be passed over, and leave no record.  */
  bool patched;
};

static inline bool
instruction_is_branch (const struct instruction *insn)
{
  return insn->kind >= INSTRUCTION_CALL && insn->kind <= INSTRUCTION_RETURN;
}

/* Return true if INSN is a direct jump, conditional or not.  */

static inline bool
instruction_is_jump (const struct instruction *insn)
{
  return insn->kind == INSTRUCTION_CONDITIONAL
	 || insn->kind == INSTRUCTION_JUMP;
}

/* Return true if INSN is a branch that has its target in it.  */

static inline bool
instruction_is_direct (const struct instruction *insn)
{
  return insn->kind == INSTRUCTION_CALL || instruction_is_jump (insn);
}

static inline bool
instruction_is_call (const struct instruction *insn)
{
  return insn->kind == INSTRUCTION_CALL
	 || insn->kind == INSTRUCTION_INDIRECT_CALL;
}

/* Return true if INSN goes where a register or memory says.  A conditional
   branch can do so through a thunk.  */

static inline bool
instruction_is_indirect (const struct instruction *insn)
{
  return insn->kind == INSTRUCTION_INDIRECT_CALL
	 || insn->kind == INSTRUCTION_INDIRECT_JUMP
	 || insn->thunk == THUNK_INDIRECT;
}

/* Return true if any number of instructions may have run in the place of INSN.
   Linux writes the branch itself over one to a thunk.  */

static inline bool
instruction_may_vary (const struct instruction *insn)
{
  return insn->patched || insn->thunk != THUNK_NONE;
}

/* What is particular to one architecture.  */

struct instruction_set
{
  /* Fill in INSN, which is all zeros but for its address, from the SIZE
     BYTES there.  SIZE is at least 1, and so is the length found.  */
  void (*decode) (struct instruction *insn, const uint8_t *bytes, size_t size);

  /* Call machine_code_add_case on each entry of the jump tables of CODE.  */
  void (*read_jump_tables) (struct machine_code *code);

  /* Return the thunk that the SIZE BYTES at ADDRESS begin with, if any.  Code
     that may as well be something else counts only if NAMED as a thunk.  */
  struct thunk (*read_thunk) (uint64_t address, const uint8_t *bytes,
			      size_t size, bool named);

  /* The length of a direct call.  */
  uint8_t call_length;
};

extern const struct instruction_set aarch64_instruction_set;
extern const struct instruction_set x86_64_instruction_set;
extern const struct instruction_set i386_instruction_set;

/* Return the address that WORD, an ADR or ADRP at HERE, yields.  */
extern uint64_t aarch64_adr_value (uint32_t word, uint64_t here);

/* Return the instruction set of IMAGE, or NULL if this build has none.  */
extern const struct instruction_set *
instruction_set_of (const struct elf_image *image,
		    struct afdo_diagnostics *diag);

#endif /* AFDO_INSTRUCTION_H */
