/* Straight runs of guest instructions, and their exact counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_BLOCK_H
#define PMU_BLOCK_H

#include "support/system.h"

enum operation
{
  OP_OTHER,
  OP_LOAD,
  OP_STORE,
  OP_DIVIDE,

  /* An x86 string instruction with a REP prefix.  */
  OP_REPEAT,

  /* The branches come last, and the direct ones first among them.  */
  OP_CONDITIONAL,
  OP_JUMP,
  OP_CALL,
  OP_INDIRECT_JUMP,
  OP_INDIRECT_CALL,
  OP_RETURN
};

static inline bool
is_branch (enum operation operation)
{
  return operation >= OP_CONDITIONAL;
}

static inline bool
is_indirect (enum operation operation)
{
  return operation >= OP_INDIRECT_JUMP;
}

struct instruction
{
  uint8_t size;
  uint8_t operation;
  uint8_t cycles;
};

/* Code that QEMU translated as one piece.  Only its last instruction can be
   a branch.  Blocks overlap, and the same code may be translated twice.  */

struct block
{
  /* How often the block was entered, and how often the next block did not
     start at END.  */
  uint64_t executions;
  uint64_t jumps;

  /* The run-time addresses of the block and of what follows it.  */
  uint64_t start;
  uint64_t end;

  /* Where the last instruction goes, if it is a direct branch.  */
  uint64_t target;

  /* START as the main program's ELF file has it, if IN_PROGRAM.  */
  uint64_t elf_address;
  bool in_program;

  /* The last instruction's operation, and the sum of all the cycles.  */
  uint8_t exit;
  uint32_t cycles;

  uint32_t length;
  struct instruction instructions[];
};

/* Keep the fields that every execution touches in one cache line.  */
#define BLOCK_ALIGNMENT 32

/* Return the bytes that a block of LENGTH instructions takes.  */

static inline size_t
block_bytes (size_t length)
{
  size_t size = sizeof (struct block) + length * sizeof (struct instruction);
  return (size + BLOCK_ALIGNMENT - 1) & -BLOCK_ALIGNMENT;
}

/* Return the run-time address of BLOCK's last instruction.  */

static inline uint64_t
block_last_address (const struct block *block)
{
  return block->end - block->instructions[block->length - 1].size;
}

#endif /* PMU_BLOCK_H */
