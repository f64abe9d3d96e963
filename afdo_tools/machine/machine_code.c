/* The decoded instructions of a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "machine/machine_code.h"

#include "binary/elf_image.h"
#include "support/sorted_search.h"

uint32_t
machine_code_find (const struct machine_code *code, uint64_t address)
{
  const struct instruction *insns = code->instructions.items;
  size_t n = COUNT_UP_TO (code->instructions, address, address);

  return (n > 0 && address - insns[n - 1].address < insns[n - 1].length
	    ? n - 1
	    : NO_INSTRUCTION);
}

void
machine_code_remove (struct machine_code *code, uint32_t first, uint32_t end)
{
  struct instruction *insns = code->instructions.items;

  memmove (insns + first, insns + end,
	   (code->instructions.length - end) * sizeof *insns);
  code->instructions.length -= end - first;
  if (code->entry >= end)
    code->entry -= end - first;
}

bool
machine_code_has_label (const struct machine_code *code, uint64_t address)
{
  uint32_t index = machine_code_find (code, address);

  return (index != NO_INSTRUCTION && index != code->entry
	  && code->instructions.items[index].address == address);
}

struct instruction *
machine_code_add_case (struct machine_code *code, uint64_t target)
{
  if (!machine_code_has_label (code, target))
    return NULL;

  struct instruction *insn
    = &code->instructions.items[machine_code_find (code, target)];
  insn->leader = insn->case_label = true;
  return insn;
}

void
machine_code_add_labels (struct machine_code *code, uint64_t table)
{
  struct instruction *insn;
  uint64_t label;

  /* Every handler of an interpreter jumps through the same table.  */
  if (afdo_count_table_get (&code->label_tables, table, 0))
    return;
  afdo_count_table_bump (&code->label_tables, table, 0, 1);
  for (; elf_image_read_pointer (code->image, table, &label)
	 && (insn = machine_code_add_case (code, label));
       table += elf_image_address_size (code->image))
    insn->pointed_to = true;
}

const struct elf_function *
function_entered (const struct elf_image *image, uint64_t target)
{
  if (target == 0)
    return NULL;

  const struct elf_function *callee = elf_image_function_at (image, target);
  if (!callee)
    return elf_image_import_definition (image, target);
  return callee->start == target && !callee->parent ? callee : NULL;
}

void
machine_code_free (struct machine_code *code)
{
  AFDO_VEC_FREE (code->instructions);
}
