/* Translating AArch64 code for the sandbox.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Translated code borrows X15 to X17, and keeps them some way below the stack
   pointer, where a signal's frame would go.  An indirect branch comes to its
   landing with its target in X17, and with all three borrowed.  */

#include "record/bursts/host.h"

#if defined HAVE_BURSTS && defined __aarch64__

#include <elf.h>

#define SAVE_X15_X16 0xa93043ef	   /* STP X15, X16, [SP, #-256].  */
#define RESTORE_X15_X16 0xa97043ef /* LDP X15, X16, [SP, #-256].  */
#define SAVE_X17 0xf81103f1	   /* STUR X17, [SP, #-240].  */
#define RESTORE_X17 0xf85103f1	   /* LDUR X17, [SP, #-240].  */
#define STRIP_X30 0xd50320ff	   /* XPACLRI.  */
#define BRK 0xd4200000
#define SVC 0xd4000001

#define LINK_REGISTER 30
#define ZERO_REGISTER 31

void
host_link (uint8_t *link, const uint8_t *destination)
{
  uint32_t word = 0x14000000 | ((destination - link) / 4 & 0x3ffffff);

  memcpy (link, &word, sizeof word);
}

void
host_put_jump (struct emitter *out, const uint8_t *destination)
{
  host_link (out->next, destination);
  out->next += LINK_SIZE;
}

/* Set the register REG to VALUE, with a MOVZ and some MOVKs.  */

static void
put_constant (struct emitter *out, unsigned reg, uint64_t value)
{
  for (unsigned part = 0; part == 0 || value != 0; part++, value >>= 16)
    emit_u32 (out, (part == 0 ? 0xd2800000 : 0xf2800000) | part << 21
		     | (value & UINT16_MAX) << 5 | reg);
}

/* Log SITE by way of X15, and leave the end of its entry in X16.  */

static void
put_entry (struct emitter *out, uint32_t site)
{
  put_constant (out, 15, (uintptr_t) &out->home->cursor);
  emit_u32 (out, 0xf94001f0); /* LDR X16, [X15].  */
  emit_u32 (out, 0x91004210); /* ADD X16, X16, #16.  */
  emit_u32 (out, 0xf90001f0); /* STR X16, [X15].  */
  put_constant (out, 15, site);
  emit_u32 (out, 0xf81f020f); /* STUR X15, [X16, #-16].  */
}

void
host_put_log (struct emitter *out, uint32_t site)
{
  emit_u32 (out, SAVE_X15_X16);
  put_entry (out, site);
  emit_u32 (out, RESTORE_X15_X16);
}

void
host_put_landing (struct emitter *out, uint64_t target, const uint8_t *other)
{
  put_constant (out, 16, target);
  emit_u32 (out, 0xca110210); /* EOR X16, X16, X17.  */
  emit_u32 (out, 0xb4000050); /* CBZ X16, . + 8.  */
  host_put_jump (out, other);
  emit_u32 (out, RESTORE_X15_X16);
  emit_u32 (out, RESTORE_X17);
}

/* Put the indirect branch INSN, which is WORD and SITE.  */

static bool
put_indirect (struct emitter *out, const struct instruction *insn,
	      uint32_t word, uint32_t site)
{
  unsigned reg = word >> 5 & 31;

  /* RETAA and RETAB; and then all that are not BR, BLR or RET.  */
  if ((word & 0xfffffbff) == 0xd65f0bff)
    {
      emit_u32 (out, STRIP_X30);
      reg = LINK_REGISTER;
    }
  else if ((word & 0xff9ffc1f) != 0xd61f0000)
    return false;

  emit_u32 (out, SAVE_X15_X16);
  emit_u32 (out, SAVE_X17);
  emit_u32 (out, 0xaa0003f1 | reg << 16); /* MOV X17, REG.  */
  if (insn->kind == INSTRUCTION_INDIRECT_CALL)
    put_constant (out, LINK_REGISTER, insn->address + 4);
  put_entry (out, site);
  emit_u32 (out, 0xf81f8211); /* STUR X17, [X16, #-8].  */
  emit_u32 (out, 0x92403e30); /* AND X16, X17, #0xffff.  */
  put_constant (out, 15, (uintptr_t) out->home->landings);
  emit_u32 (out, 0xf87079f0); /* LDR X16, [X15, X16, LSL #3].  */
  emit_u32 (out, 0xd61f0200); /* BR X16.  */
  return true;
}

/* Put a jump on the condition of WORD.  Its own reach is too short, so it hops
   over one jump to another.  */

static void
put_conditional (struct emitter *out, uint32_t word)
{
  /* TBZ, CB<cc> and the rest have distances of these widths.  */
  int width = ((word & 0x7e000000) == 0x36000000   ? 14
	       : (word & 0x7e000000) == 0x74000000 ? 9
						   : 19);

  emit_u32 (out, (word & ~(((1u << width) - 1) << 5)) | 2 << 5);
  host_put_jump (out, out->next + 8);
  emit_u32 (out, 0);
}

/* Put WORD, which loads a literal at a distance from ADDRESS.  */

static void
put_literal_load (struct emitter *out, uint32_t word, uint64_t address)
{
  /* By the bits opc and V, the same load from [X16].  The seventh is a
     prefetch, and the last is none.  */
  static const uint32_t loads[]
    = { 0xb9400200, 0xbd400200, 0xf9400200, 0xfd400200,
	0xb9800200, 0x3dc00200, 0xf9800200, 0 };
  unsigned form = word >> 30 << 1 | (word >> 26 & 1), reg = word & 31;
  uint64_t place = address + 4 * ((int32_t) (word << 8) >> 13);

  /* A general register can hold the address itself.  */
  if (form % 2 == 0 && form < 6 && reg != ZERO_REGISTER)
    {
      put_constant (out, reg, place);
      emit_u32 (out, (loads[form] & ~0x3ff) | reg << 5 | reg);
      return;
    }
  emit_u32 (out, SAVE_X15_X16);
  put_constant (out, 16, place);
  emit_u32 (out, loads[form] | reg);
  emit_u32 (out, RESTORE_X15_X16);
}

/* Put WORD, which is at ADDRESS and is no branch.  */

static bool
put_plain (struct emitter *out, uint32_t word, uint64_t address)
{
  /* SVC and its like.  Then YIELD, WFE and ISB, with which a thread waits for
     another, which the sandbox lacks.  */
  if ((word & 0xff000000) == 0xd4000000 || word == 0xd503203f
      || word == 0xd503205f || word == 0xd5033fdf)
    return false;

  if ((word & 0x1f000000) == 0x10000000) /* ADR, ADRP.  */
    put_constant (out, word & 31, aarch64_adr_value (word, address));
  else if ((word & 0x3b000000) == 0x18000000)
    put_literal_load (out, word, address);
  /* The sandbox has other keys, so it only strips a return address where the
     program would authenticate it.  */
  else if ((word & 0xffffff9f) == 0xd503239f)
    emit_u32 (out, STRIP_X30);
  else
    emit_u32 (out, word);
  return true;
}

void
host_translate (struct emitter *out, struct instruction *insn,
		const uint8_t *bytes, size_t size, uint32_t site)
{
  uint32_t word = 0;
  bool possible = true;

  memcpy (&word, bytes, MIN (size, sizeof word));
  aarch64_instruction_set.decode (insn, bytes, size);
  if (insn->kind == INSTRUCTION_CONDITIONAL)
    put_conditional (out, word);
  else if (insn->kind == INSTRUCTION_CALL)
    put_constant (out, LINK_REGISTER, insn->address + 4);
  else if (instruction_is_indirect (insn) || insn->kind == INSTRUCTION_RETURN)
    possible = put_indirect (out, insn, word, site);
  else if (insn->kind <= INSTRUCTION_NOP)
    possible = put_plain (out, word, insn->address);
  if (!possible)
    insn->kind = INSTRUCTION_TRAP;
}

const struct host host = {
  .architecture = "aarch64",
  .trap = BRK,
  .illegal = 0,
  .breakpoint_size = 4,
  .steps_past_breakpoints = true,
  .system_call = (uint64_t) BRK << 32 | SVC,
  .sets = { { NT_PRSTATUS },
	    { NT_ARM_TLS },
	    { NT_PRFPREG },
	    { NT_ARM_SVE, true, true } },
  .pc = 32,
  .sp = 31,
  .call_number = 8,
  .arguments = { 0, 1, 2, 3, 4, 5 },
  .result = 0,
};

#endif /* HAVE_BURSTS && __aarch64__ */
