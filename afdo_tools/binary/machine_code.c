/* The decoded instructions of a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/machine_code.h"

#include "binary/elf_image.h"

#include <fnmatch.h>
#include <stdatomic.h>

/* How far to look through a callee for a way out.  Those that never return
   are short.  */
#define MAX_NORETURN_SIZE 2048

/* A call to the tracing hook ends within so many bytes of the entry.  */
#define HOOK_WINDOW 9

enum verdict
{
  NOT_EXAMINED,
  RETURNS,
  NEVER_RETURNS
};

struct disassembler
{
  const struct elf_image *image;
  const struct instruction_set *instruction_set;
  const struct elf_function *functions;

  /* An enum verdict for each function.  Threads that race agree.  */
  atomic_uchar *verdicts;
};

struct disassembler *
disassembler_new (const struct elf_image *image, struct afdo_diagnostics *diag)
{
  const struct instruction_set *instruction_set
    = instruction_set_of (image, diag);
  if (!instruction_set)
    return NULL;

  size_t n_functions;
  struct disassembler *disassembler = XNEW (struct disassembler);
  disassembler->image = image;
  disassembler->instruction_set = instruction_set;
  disassembler->functions = elf_image_functions (image, &n_functions);
  disassembler->verdicts = XCNEWVEC (atomic_uchar, n_functions);
  return disassembler;
}

void
disassembler_free (struct disassembler *disassembler)
{
  free (disassembler->verdicts);
  free (disassembler);
}

bool
disassembler_decode (const struct disassembler *disassembler, uint64_t address,
		     struct instruction *insn)
{
  size_t size;
  const uint8_t *bytes = elf_image_bytes (disassembler->image, address, &size);

  *insn = (struct instruction){ .address = address };
  if (size > 0)
    disassembler->instruction_set->decode (insn, bytes, size);
  return size > 0;
}

/* Return true if NAME is a function of the C or C++ run-time libraries that
   never returns.  */

static bool
is_noreturn_name (const char *name)
{
  static const char *const names[] = {
    "_Exit",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "__assert_fail",
    "__assert_perror_fail",
    "__chk_fail",
    "__cxa_bad_cast",
    "__cxa_bad_typeid",
    "__cxa_call_terminate",
    "__cxa_call_unexpected",
    "__cxa_rethrow",
    "__cxa_throw",
    "__cxa_throw_bad_array_new_length",
    "__fortify_fail",
    "__longjmp_chk",
    "__stack_chk_fail",
    "_exit",
    "_longjmp",
    "abort",
    "err",
    "errx",
    "exit",
    "longjmp",
    "pthread_exit",
    "quick_exit",
    "siglongjmp",
    "verr",
    "verrx",
  };

  for (size_t i = 0; i < ARRAY_SIZE (names); i++)
    if (name[0] == names[i][0] && strcmp (name, names[i]) == 0)
      return true;
  return strncmp (name, "_ZSt", 4) == 0
	 && fnmatch ("_ZSt[0-9][0-9]__throw_*", name, 0) == 0;
}

/* Return true unless FUNCTION is seen to have no return and no jump out.  */

static bool
has_way_out (const struct disassembler *disassembler,
	     const struct elf_function *function)
{
  size_t available, size = function->end - function->start;
  const uint8_t *bytes
    = elf_image_bytes (disassembler->image, function->start, &available);
  bool runs_off_end = true;

  if (size > MIN (available, MAX_NORETURN_SIZE))
    return true;
  for (size_t offset = 0; offset < size;)
    {
      struct instruction insn = { .address = function->start + offset };
      disassembler->instruction_set->decode (&insn, bytes + offset,
					     size - offset);
      offset += insn.length;

      bool jumps = insn.kind == INSTRUCTION_JUMP
		   || insn.kind == INSTRUCTION_CONDITIONAL;
      if (insn.kind == INSTRUCTION_RETURN
	  || insn.kind == INSTRUCTION_INDIRECT_JUMP
	  || (jumps && insn.target - function->start >= size))
	return true;
      if (insn.kind != INSTRUCTION_NOP)
	runs_off_end = insn.kind == INSTRUCTION_PLAIN
		       || insn.kind == INSTRUCTION_CONDITIONAL;
    }
  return runs_off_end;
}

const struct elf_function *
instruction_callee (const struct instruction *insn,
		    const struct elf_image *image)
{
  if (insn->target == 0)
    return NULL;

  const struct elf_function *callee
    = elf_image_function_at (image, insn->target);
  if (!callee)
    return elf_image_import_definition (image, insn->target);
  return callee->start == insn->target && !callee->parent ? callee : NULL;
}

/* Return true if the call INSN does not return.  */

static bool
is_final_call (struct disassembler *disassembler,
	       const struct instruction *insn)
{
  const struct elf_function *callee
    = instruction_callee (insn, disassembler->image);

  if (!callee)
    {
      const char *name
	= elf_image_import_name (disassembler->image, insn->target);
      return name && is_noreturn_name (name);
    }

  atomic_uchar *verdict
    = &disassembler->verdicts[callee - disassembler->functions];
  if (*verdict == NOT_EXAMINED)
    *verdict
      = is_noreturn_name (callee->name) || !has_way_out (disassembler, callee)
	  ? NEVER_RETURNS
	  : RETURNS;
  return *verdict == NEVER_RETURNS;
}

/* Return true if INSN calls the hook that an x86 kernel turns into a NOP as
   it starts.  */

static bool
is_tracing_hook (const struct elf_image *image, const struct instruction *insn)
{
  const struct elf_function *callee = instruction_callee (insn, image);
  const char *name
    = callee ? callee->name : elf_image_import_name (image, insn->target);

  return name && strcmp (name, "__fentry__") == 0;
}

/* Append the instructions of PART, which may be NULL, to CODE.  */

static bool
decode_part (struct machine_code *code, struct disassembler *disassembler,
	     const struct elf_function *part)
{
  if (!part)
    return true;

  size_t available, size = part->end - part->start;
  const uint8_t *bytes
    = elf_image_bytes (code->image, part->start, &available);
  if (size == 0 || size > available)
    return false;

  if (part == code->function)
    code->entry = code->instructions.length;
  for (size_t offset = 0; offset < size;)
    {
      struct instruction insn
	= { .address = part->start + offset, .leader = offset == 0 };
      disassembler->instruction_set->decode (&insn, bytes + offset,
					     size - offset);
      offset += insn.length;
      if (offset <= HOOK_WINDOW && insn.kind == INSTRUCTION_CALL
	  && is_tracing_hook (code->image, &insn))
	insn.kind = INSTRUCTION_PLAIN;
      if (instruction_is_call (&insn))
	insn.final = offset == size || is_final_call (disassembler, &insn);
      AFDO_VEC_PUSH (code->instructions, insn);
    }
  return true;
}

uint32_t
machine_code_find (const struct machine_code *code, uint64_t address)
{
  const struct instruction *insn = code->instructions.items;

  for (size_t n = code->instructions.length; n > 1; n -= n / 2)
    insn += insn[n / 2].address <= address ? n / 2 : 0;
  return address - insn->address < insn->length
	   ? insn - code->instructions.items
	   : NO_INSTRUCTION;
}

bool
machine_code_runs_on (const struct machine_code *code, uint32_t index)
{
  const struct instruction *insn = &code->instructions.items[index];

  return insn->kind <= INSTRUCTION_CONDITIONAL && !insn->final
	 && index + 1 < code->instructions.length
	 && insn[1].address == insn->address + insn->length;
}

bool
machine_code_add_case (struct machine_code *code, uint64_t target)
{
  uint32_t index = machine_code_find (code, target);

  if (index == NO_INSTRUCTION || index == code->entry
      || code->instructions.items[index].address != target)
    return false;
  code->instructions.items[index].leader = true;
  code->instructions.items[index].case_label = true;
  return true;
}

void
machine_code_add_labels (struct machine_code *code, uint64_t table)
{
  uint64_t label;

  /* Every handler of an interpreter jumps through the same table.  */
  if (afdo_count_table_get (&code->label_tables, table, 0))
    return;
  afdo_count_table_add (&code->label_tables, table, 0, 1, 0);
  while (elf_image_read_pointer (code->image, table, &label)
	 && machine_code_add_case (code, label))
    {
      code->instructions.items[machine_code_find (code, label)].pointed_to
	= true;
      table += elf_image_address_size (code->image);
    }
}

/* Mark the targets of the jumps of CODE as leaders.  */

static void
mark_jump_targets (struct machine_code *code,
		   const struct instruction_set *instruction_set)
{
  bool has_indirect_jump = false;

  AFDO_VEC_FOR_EACH (insn, code->instructions)
    if (insn->kind == INSTRUCTION_JUMP
	|| insn->kind == INSTRUCTION_CONDITIONAL)
      {
	uint32_t target = machine_code_find (code, insn->target);
	if (target != NO_INSTRUCTION)
	  code->instructions.items[target].leader = true;
      }
    else if (insn->kind == INSTRUCTION_INDIRECT_JUMP)
      has_indirect_jump = true;

  if (has_indirect_jump)
    instruction_set->read_jump_tables (code);
  afdo_count_table_free (&code->label_tables);
}

bool
machine_code_decode (struct machine_code *code,
		     struct disassembler *disassembler,
		     const struct elf_function *function)
{
  const struct elf_function *cold = function->cold;
  bool cold_first = cold && cold->start < function->start;

  *code = (struct machine_code){ .image = disassembler->image,
				 .function = function };
  if (!decode_part (code, disassembler, cold_first ? cold : function)
      || !decode_part (code, disassembler, cold_first ? function : cold))
    {
      machine_code_free (code);
      return false;
    }
  mark_jump_targets (code, disassembler->instruction_set);
  return true;
}

void
machine_code_free (struct machine_code *code)
{
  AFDO_VEC_FREE (code->instructions);
}

bool
disassembler_has_branch (const struct disassembler *disassembler,
			 uint64_t from, uint64_t to)
{
  struct instruction insn;

  return disassembler_decode (disassembler, from, &insn)
	 && instruction_is_branch (&insn)
	 && (!instruction_is_direct (&insn) || insn.target == to);
}
