/* Decoding the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "machine/disassembler.h"

#include "binary/elf_image.h"
#include "machine/machine_patches.h"

#include <fnmatch.h>
#include <stdatomic.h>

/* How far to look through a callee for an exit.  Those that never return are
   short: from 512 to 8,192, no count of the benchmarks changes.  */
#define MAX_NORETURN_SIZE 2048

/* That of AArch64, and about the mean of x86.  */
#define USUAL_INSTRUCTION_SIZE 4

/* No thunk is longer.  */
#define MAX_THUNK_SIZE 64

struct disassembler
{
  const struct elf_image *image;
  const struct instruction_set *instruction_set;
  const struct elf_function *functions;

  /* For each function, one more than its role, and than whether it returns,
     or 0 until that is asked.  Threads that race agree.  */
  atomic_uchar *roles;
  atomic_uchar *returns;

  /* True to decode functions as they run, with SITES.  */
  bool run_time;
  patch_sites sites;
};

struct disassembler *
disassembler_new (const struct elf_image *image, struct afdo_diagnostics *diag)
{
  const struct instruction_set *instruction_set
    = instruction_set_of (image, diag);
  if (!instruction_set)
    return NULL;

  size_t n_functions;
  struct disassembler *disassembler = XCNEW (struct disassembler);
  disassembler->image = image;
  disassembler->instruction_set = instruction_set;
  disassembler->functions = elf_image_functions (image, &n_functions);
  disassembler->returns = XCNEWVEC (atomic_uchar, n_functions);
  disassembler->roles = XCNEWVEC (atomic_uchar, n_functions);
  return disassembler;
}

struct disassembler *
disassembler_for_run_time (const struct elf_image *image,
			   struct afdo_diagnostics *diag)
{
  struct disassembler *disassembler = disassembler_new (image, diag);

  if (disassembler)
    {
      disassembler->run_time = true;
      disassembler->sites = patch_sites_read (image);
    }
  return disassembler;
}

void
disassembler_free (struct disassembler *disassembler)
{
  AFDO_VEC_FREE (disassembler->sites);
  free (disassembler->roles);
  free (disassembler->returns);
  free (disassembler);
}

enum thunk_kind
disassembler_role (const struct disassembler *disassembler,
		   const struct elf_function *function)
{
  atomic_uchar *known
    = &disassembler->roles[function - disassembler->functions];

  if (*known == 0)
    *known = 1
	     + role_of_function (disassembler->image,
				 disassembler->instruction_set, function);
  return *known - 1;
}

struct thunk
disassembler_thunk (const struct disassembler *disassembler, uint64_t address)
{
  return thunk_at (disassembler->image, disassembler->instruction_set,
		   address);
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
has_exit (const struct disassembler *disassembler,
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

      if (insn.kind == INSTRUCTION_RETURN
	  || insn.kind == INSTRUCTION_INDIRECT_JUMP
	  || (instruction_is_jump (&insn)
	      && insn.target - function->start >= size))
	return true;
      if (insn.kind != INSTRUCTION_NOP)
	runs_off_end = insn.kind == INSTRUCTION_PLAIN
		       || insn.kind == INSTRUCTION_CONDITIONAL;
    }
  return runs_off_end;
}

/* Return true if the call INSN, whose CALLEE may be NULL, does not return.  */

static bool
is_final_call (struct disassembler *disassembler,
	       const struct instruction *insn,
	       const struct elf_function *callee)
{
  if (!callee)
    {
      const char *name
	= elf_image_import_name (disassembler->image, insn->target);
      return name && is_noreturn_name (name);
    }

  atomic_uchar *known
    = &disassembler->returns[callee - disassembler->functions];
  if (*known == 0)
    *known = 1
	     + (!is_noreturn_name (callee->name)
		&& has_exit (disassembler, callee));
  return *known == 1;
}

/* Make the direct branch INSN what it is together with THUNK, its target.  */

static void
pass_thunk (struct instruction *insn, const struct thunk *thunk)
{
  bool calls = insn->kind == INSTRUCTION_CALL;

  /* Linux calls return thunks to train the predictor.  */
  if (thunk->kind == THUNK_NONE || (thunk->kind == THUNK_RETURN && calls))
    return;
  insn->thunk = thunk->kind;
  insn->target = thunk->destination;
  if (thunk->kind == THUNK_INDIRECT && insn->kind != INSTRUCTION_CONDITIONAL)
    insn->kind = calls ? INSTRUCTION_INDIRECT_CALL : INSTRUCTION_INDIRECT_JUMP;
  else if (thunk->kind == THUNK_RETURN && insn->kind == INSTRUCTION_JUMP)
    insn->kind = INSTRUCTION_RETURN;

  /* The veneer for an erratum runs one instruction and comes back.  */
  else if (insn->target == insn->address + insn->length && !calls)
    *insn = (struct instruction){ .address = insn->address,
				  .length = insn->length,
				  .kind = INSTRUCTION_CALL,
				  .leader = insn->leader,
				  .patched = true };
}

/* Make INSN, a branch whose CALLEE may be NULL, what it is at run time, and
   return its callee then.  */

static const struct elf_function *
see_through (const struct disassembler *disassembler, struct instruction *insn,
	     const struct elf_function *callee)
{
  const struct elf_image *image = disassembler->image;
  const char *import
    = callee ? NULL : elf_image_import_name (image, insn->target);
  enum thunk_kind role = (callee   ? disassembler_role (disassembler, callee)
			  : import ? role_of_name (import)
				   : THUNK_NONE);

  if (role == ROLE_HOOK || role == ROLE_STATIC_CALL)
    {
      insn->patched = instruction_is_call (insn);
      if (role == ROLE_HOOK)
	insn->target = 0;
      return NULL;
    }
  if (!instruction_is_direct (insn)
      || (role == THUNK_NONE && (callee || import)))
    return callee;

  struct thunk thunk = disassembler_thunk (disassembler, insn->target);
  pass_thunk (insn, &thunk);
  return function_entered (image, insn->target);
}

/* Work out where INSN of CODE leads, which is a call or a jump elsewhere.  */

static void
study_branch (struct machine_code *code, struct disassembler *disassembler,
	      struct instruction *insn)
{
  const struct elf_function *callee
    = function_entered (code->image, insn->target);
  bool changes_part
    = (code->function->cold && !instruction_is_call (insn)
       && function_holding (code->image, insn->target) == code->function);

  if (disassembler->run_time && insn->target != 0 && !changes_part)
    {
      callee = see_through (disassembler, insn, callee);
      code->uses_thunks |= insn->thunk != THUNK_NONE;
    }
  if (instruction_is_call (insn) && !insn->patched)
    insn->final = is_final_call (disassembler, insn, callee);
}

/* If the jump INSN of SET, which is the first of the SIZE BYTES, begins a
   retpoline that was written out in place, make it the one branch that the
   whole stands for.  A call jumps over its retpoline and then calls that.  */

static void
absorb_thunk (struct instruction *insn, const struct instruction_set *set,
	      const uint8_t *bytes, size_t size)
{
  uint64_t next = insn->address + insn->length;
  struct thunk thunk = set->read_thunk (insn->address, bytes, size, false);
  enum instruction_kind kind
    = (thunk.kind == THUNK_RETURN ? INSTRUCTION_RETURN
				  : INSTRUCTION_INDIRECT_JUMP);

  if (thunk.kind == THUNK_NONE)
    {
      struct instruction call = { .address = insn->target };
      size_t offset = insn->target - insn->address;

      thunk = set->read_thunk (next, bytes + insn->length, size - insn->length,
			       false);
      if (thunk.kind != THUNK_INDIRECT || thunk.end != insn->target
	  || offset >= size)
	return;
      set->decode (&call, bytes + offset, size - offset);
      if (call.kind != INSTRUCTION_CALL || call.target != next)
	return;
      kind = INSTRUCTION_INDIRECT_CALL;
      thunk.end += call.length;
    }
  if (thunk.end - insn->address > size)
    return;
  insn->kind = kind;
  insn->target = 0;
  insn->length = thunk.end - insn->address;
  insn->thunk = THUNK_INLINE;
}

/* Fill in INSN, which is all zeros but for its address.  That is in PART of
   CODE, and has BYTES up to the end of the part.  */

static inline void
decode_in_part (struct instruction *insn, const uint8_t *bytes,
		const struct elf_function *part, struct machine_code *code,
		struct disassembler *disassembler)
{
  size_t size = part->end - insn->address;

  disassembler->instruction_set->decode (insn, bytes, size);
  if (instruction_is_call (insn)
      || (instruction_is_direct (insn)
	  && insn->target - part->start >= part->end - part->start))
    study_branch (code, disassembler, insn);
  else if (insn->kind == INSTRUCTION_JUMP && disassembler->run_time
	   && insn->target - insn->address < MAX_THUNK_SIZE)
    absorb_thunk (insn, code->instruction_set, bytes, size);
}

bool
disassembler_resolve (struct disassembler *disassembler, uint64_t address,
		      struct instruction *insn)
{
  const struct elf_image *image = disassembler->image;
  const struct elf_function *part = elf_image_function_at (image, address);
  size_t size;
  const uint8_t *bytes = elf_image_bytes (image, address, &size);

  if (!part || size < part->end - address)
    return disassembler_decode (disassembler, address, insn);

  struct machine_code code
    = { .image = image,
	.instruction_set = disassembler->instruction_set,
	.function = part->parent ?: part };
  *insn = (struct instruction){ .address = address };
  decode_in_part (insn, bytes, part, &code, disassembler);
  return true;
}

/* Append the instructions of PART, which may be NULL, to CODE.  Return false
   if the binary lacks its bytes.  */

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
  AFDO_VEC_RESERVE (code->instructions, size / USUAL_INSTRUCTION_SIZE);
  for (size_t offset = 0; offset < size;)
    {
      struct instruction insn
	= { .address = part->start + offset, .leader = offset == 0 };
      decode_in_part (&insn, bytes + offset, part, code, disassembler);
      offset += insn.length;
      insn.final |= offset == size && instruction_is_call (&insn);
      AFDO_VEC_PUSH (code->instructions, insn);
    }
  return true;
}

/* Take out of CODE the thunks that its calls have inside it.  They would pass
   for code of whatever line comes before them.  */

static void
remove_called_thunks (struct machine_code *code,
		      const struct disassembler *disassembler)
{
  AFDO_VEC (uint64_t) targets = { 0 };
  struct instruction call;

  AFDO_VEC_FOR_EACH (insn, code->instructions)
    if (insn->thunk == THUNK_INDIRECT && instruction_is_call (insn)
	&& disassembler_decode (disassembler, insn->address, &call))
      AFDO_VEC_PUSH (targets, call.target);

  AFDO_VEC_FOR_EACH (target, targets)
    {
      uint32_t first = machine_code_find (code, *target), end = first;
      if (first == NO_INSTRUCTION || first == code->entry)
	continue;

      struct thunk thunk = disassembler_thunk (disassembler, *target);
      while (end < code->instructions.length && end != code->entry
	     && code->instructions.items[end].address < thunk.end)
	end++;
      machine_code_remove (code, first, end);
    }
  AFDO_VEC_FREE (targets);
}

/* Mark the targets of the jumps of CODE as leaders.  */

static void
mark_jump_targets (struct machine_code *code)
{
  bool has_indirect_jump = false;

  AFDO_VEC_FOR_EACH (insn, code->instructions)
    if (instruction_is_jump (insn))
      {
	uint32_t target = machine_code_find (code, insn->target);
	if (target != NO_INSTRUCTION)
	  machine_code_add_label (code, target);
      }
    else if (insn->kind == INSTRUCTION_INDIRECT_JUMP)
      has_indirect_jump = true;

  if (has_indirect_jump)
    code->instruction_set->read_jump_tables (code);
  afdo_count_table_free (&code->label_tables);
}

bool
machine_code_decode (struct machine_code *code,
		     struct disassembler *disassembler,
		     const struct elf_function *function)
{
  const struct elf_function *cold = function->cold;
  bool cold_first = cold && cold->start < function->start;

  *code
    = (struct machine_code){ .image = disassembler->image,
			     .instruction_set = disassembler->instruction_set,
			     .function = function };
  if (!decode_part (code, disassembler, cold_first ? cold : function)
      || !decode_part (code, disassembler, cold_first ? function : cold))
    {
      machine_code_free (code);
      return false;
    }
  if (code->uses_thunks)
    remove_called_thunks (code, disassembler);
  mark_jump_targets (code);
  if (disassembler->run_time)
    patch_sites_apply (&disassembler->sites, code);
  return true;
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
