/* The decoded instructions of a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_CODE_H
#define AFDO_MACHINE_CODE_H

#include "machine/machine_roles.h"
#include "support/count_table.h"

struct elf_function;

/* The index of no instruction.  */
#define NO_INSTRUCTION UINT32_MAX

/* A function together with its cold part.  */

struct machine_code
{
  const struct elf_image *image;
  const struct instruction_set *instruction_set;
  const struct elf_function *function;

  /* By address, with the leaders that the code itself shows marked.  */
  AFDO_VEC (struct instruction) instructions;

  /* The index of the function's first instruction.  */
  uint32_t entry;

  /* True if some of the instructions go through thunks.  Any thunks that are
     inside the function are then left out.  */
  bool uses_thunks;

  /* The tables of labels read so far, as FROM.  */
  struct afdo_count_table label_tables;
};

extern void machine_code_free (struct machine_code *code);

/* Return the index of the instruction of CODE that holds ADDRESS.  */
extern uint32_t machine_code_find (const struct machine_code *code,
				   uint64_t address);

/* Take the instructions from FIRST up to END out of CODE.  */
extern void machine_code_remove (struct machine_code *code, uint32_t first,
				 uint32_t end);

/* Return true if control can pass from instruction INDEX of CODE to the
   next, directly or by a return from a call.  */

static inline bool
machine_code_runs_on (const struct machine_code *code, uint32_t index)
{
  const struct instruction *insn = &code->instructions.items[index];

  return insn->kind <= INSTRUCTION_CONDITIONAL && !insn->final
	 && index + 1 < code->instructions.length
	 && insn[1].address == insn->address + insn->length;
}

/* Return the function of IMAGE that a call or jump to TARGET enters, or NULL.
 */
extern const struct elf_function *
function_entered (const struct elf_image *image, uint64_t target);

/* Note that a direct jump leads to instruction INDEX of CODE.  */

static inline void
machine_code_add_label (struct machine_code *code, uint32_t index)
{
  code->instructions.items[index].leader = true;
  code->instructions.items[index].jump_target = true;
}

/* Return true if a jump to ADDRESS stays in CODE.  One to its entry is taken
   for a call.  */
extern bool machine_code_has_label (const struct machine_code *code,
				    uint64_t address);

/* Note that a jump table of CODE has the entry TARGET, and return the
   instruction there.  NULL shows that the table has ended.  */
extern struct instruction *machine_code_add_case (struct machine_code *code,
						  uint64_t target);

/* The same for each entry of the array of pointers at TABLE.  */
extern void machine_code_add_labels (struct machine_code *code,
				     uint64_t table);

#endif /* AFDO_MACHINE_CODE_H */
