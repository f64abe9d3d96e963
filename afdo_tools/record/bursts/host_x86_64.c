/* Translating x86-64 code for the sandbox.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The flags are live everywhere and the stack has a red zone, so this uses
   only moves, LEA and JRCXZ, and keeps borrowed registers in the home.  An
   indirect branch comes to its landing with its target in RDX, and with RAX,
   RCX and RDX borrowed.  */

#include "record/bursts/host.h"

#if defined HAVE_BURSTS && defined __x86_64__

#include <Zydis/Zydis.h>
#include <elf.h>
#include <sys/reg.h>

/* Registers as instructions number them.  */

enum
{
  AX,
  CX,
  DX,
  BX,
  BP = 5,
  SI,
  DI
};

#define REX_W 0x48
#define OP_STORE 0x89
#define OP_LOAD 0x8b
#define OP_LEA 0x8d

#define EMIT(out, text) emit_bytes (out, text, sizeof text - 1)

static void
emit_u8 (struct emitter *out, uint8_t byte)
{
  *out->next++ = byte;
}

void
host_link (uint8_t *link, const uint8_t *destination)
{
  int32_t distance = destination - (link + sizeof distance);

  memcpy (link, &distance, sizeof distance);
}

/* End an instruction with its distance to PLACE.  */

static void
put_distance (struct emitter *out, const void *place)
{
  host_link (out->next, place);
  out->next += LINK_SIZE;
}

/* Put OPCODE, with the register REG and the memory at PLACE in the home.  */

static void
put_access (struct emitter *out, uint8_t opcode, unsigned reg,
	    const void *place)
{
  emit_u8 (out, REX_W | reg / 8 << 2);
  emit_u8 (out, opcode);
  emit_u8 (out, reg % 8 << 3 | 5);
  put_distance (out, place);
}

/* Save the register REG, or restore it, as OPCODE says.  Of those that are
   borrowed at once, no two have the same remainder.  */

static void
put_saved (struct emitter *out, uint8_t opcode, unsigned reg)
{
  put_access (out, opcode, reg,
	      &out->home->saved[reg % ARRAY_SIZE (out->home->saved)]);
}

/* Set the register REG to VALUE.  */

static void
put_constant (struct emitter *out, unsigned reg, uint64_t value)
{
  emit_u8 (out, REX_W | reg / 8);
  emit_u8 (out, 0xb8 + reg % 8);
  emit_bytes (out, &value, sizeof value);
}

void
host_put_jump (struct emitter *out, const uint8_t *destination)
{
  emit_u8 (out, 0xe9);
  put_distance (out, destination);
}

/* Log SITE, and leave the end of its entry in RAX.  */

static void
put_entry (struct emitter *out, uint32_t site)
{
  put_access (out, OP_LOAD, AX, &out->home->cursor);
  EMIT (out, "\x48\xc7\x00"); /* MOVQ $SITE, (%RAX).  */
  emit_u32 (out, site);
  EMIT (out, "\x48\x8d\x40\x10"); /* LEA 16(%RAX), %RAX.  */
  put_access (out, OP_STORE, AX, &out->home->cursor);
}

void
host_put_log (struct emitter *out, uint32_t site)
{
  put_saved (out, OP_STORE, AX);
  put_entry (out, site);
  put_saved (out, OP_LOAD, AX);
}

void
host_put_landing (struct emitter *out, uint64_t target, const uint8_t *other)
{
  put_constant (out, CX, -target);
  EMIT (out, "\x48\x8d\x0c\x11\xe3\x05"); /* LEA (%RCX,%RDX), %RCX; JRCXZ.  */
  host_put_jump (out, other);
  for (unsigned reg = AX; reg <= DX; reg++)
    put_saved (out, OP_LOAD, reg);
}

/* Decode the SIZE BYTES into *DECODED, and into OPERANDS unless that is NULL.
 */

static bool
decode (const uint8_t *bytes, size_t size, ZydisDecodedInstruction *decoded,
	ZydisDecodedOperand *operands)
{
  ZydisDecoder decoder;

  ZydisDecoderInit (&decoder, ZYDIS_MACHINE_MODE_LONG_64,
		    ZYDIS_STACK_WIDTH_64);
  return ZYAN_SUCCESS (
    operands
      ? ZydisDecoderDecodeFull (&decoder, bytes, size, decoded, operands)
      : ZydisDecoderDecodeInstruction (&decoder, NULL, bytes, size, decoded));
}

/* Return true if DECODED has an operand at a distance from itself.  */

static bool
is_relative (const ZydisDecodedInstruction *decoded)
{
  return (decoded->raw.disp.size == 32 && decoded->raw.modrm.mod == 0
	  && decoded->raw.modrm.rm == 5);
}

/* The instruction of SIZE BYTES has an operand that is a register plus a
   displacement.  Return that register, or -1 if it has another use there.  */

static int
free_base (const uint8_t *bytes, size_t size)
{
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  ZydisRegister base = ZYDIS_REGISTER_NONE;

  if (!decode (bytes, size, &decoded, operands))
    return -1;
  for (int i = decoded.operand_count; i-- > 0;)
    if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
      base = operands[i].mem.base;
  for (int i = 0; i < decoded.operand_count; i++)
    if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER
	&& ZydisRegisterGetLargestEnclosing (decoded.machine_mode,
					     operands[i].reg.value)
	     == base)
      return -1;
  return ZydisRegisterGetId (base);
}

/* Put DECODED, which is BYTES and ends at NEXT, with a borrowed register in
   the place of RIP.  Each encoding keeps the register's high bit elsewhere, so
   the decoder is asked which one that has become.  */

static bool
put_rebased (struct emitter *out, const ZydisDecodedInstruction *decoded,
	     const uint8_t *bytes, uint64_t next)
{
  static const uint8_t candidates[] = { SI, DI, BX, BP };
  uint8_t copy[MAX_INSTRUCTION_SIZE];

  memcpy (copy, bytes, decoded->length);
  for (size_t i = 0; i < ARRAY_SIZE (candidates); i++)
    {
      copy[decoded->raw.modrm.offset]
	= 0x80 | decoded->raw.modrm.reg << 3 | candidates[i];

      int base = free_base (copy, decoded->length);
      if (base < 0)
	continue;
      put_saved (out, OP_STORE, base);
      put_constant (out, base, next);
      emit_bytes (out, copy, decoded->length);
      put_saved (out, OP_LOAD, base);
      return true;
    }
  return false;
}

/* Push the return address NEXT, by way of RAX.  */

static void
put_return_address (struct emitter *out, uint64_t next)
{
  put_constant (out, AX, next);
  emit_u8 (out, 0x50);
}

/* Put the indirect branch INSN, which is DECODED and BYTES, and is SITE.  */

static void
put_indirect (struct emitter *out, const struct instruction *insn,
	      const ZydisDecodedInstruction *decoded, const uint8_t *bytes,
	      uint32_t site)
{
  uint64_t next = insn->address + insn->length;
  size_t rest = decoded->raw.modrm.offset + 1;

  for (unsigned reg = AX; reg <= DX; reg++)
    put_saved (out, OP_STORE, reg);
  if (insn->kind == INSTRUCTION_RETURN)
    emit_u8 (out, 0x5a); /* POP %RDX.  */
  else if (is_relative (decoded))
    {
      put_constant (out, DX, next + decoded->raw.disp.value);
      EMIT (out, "\x48\x8b\x12"); /* MOV (%RDX), %RDX.  */
    }
  else
    {
      /* Load RDX from the branch's own operand.  */
      if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
	emit_u8 (out, 0x64);
      if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS)
	emit_u8 (out, 0x65);
      emit_u8 (out, REX_W | decoded->raw.rex.X << 1 | decoded->raw.rex.B);
      emit_u8 (out, OP_LOAD);
      emit_u8 (out,
	       decoded->raw.modrm.mod << 6 | DX << 3 | decoded->raw.modrm.rm);
      emit_bytes (out, bytes + rest, insn->length - rest);
    }
  if (insn->kind == INSTRUCTION_INDIRECT_CALL)
    put_return_address (out, next);

  put_entry (out, site);
  EMIT (out, "\x48\x89\x50\xf8"); /* MOV %RDX, -8(%RAX).  */
  EMIT (out, "\x0f\xb7\xc2");	  /* MOVZWL %DX, %EAX.  */
  put_access (out, OP_LEA, CX, out->home->landings);
  EMIT (out, "\xff\x24\xc1"); /* JMP *(%RCX,%RAX,8).  */
}

/* Put a jump on the condition of DECODED.  */

static void
put_conditional (struct emitter *out, const ZydisDecodedInstruction *decoded)
{
  if (decoded->opcode < 0xe0)
    {
      emit_u8 (out, 0x0f);
      emit_u8 (out, 0x80 | decoded->opcode % 16);
    }
  else
    {
      /* LOOP and JRCXZ have no long form, so they hop over a short jump.  */
      emit_u8 (out, decoded->opcode);
      EMIT (out, "\x02\xeb\x05\xe9");
    }
  emit_u32 (out, 0);
}

/* Return the kind of DECODED, for our purpose.  */

static enum instruction_kind
kind_of (const ZydisDecodedInstruction *decoded)
{
  bool direct = decoded->raw.imm[0].is_relative;

  /* A thread that pauses is waiting for another, which the sandbox lacks.  */
  if (decoded->meta.category == ZYDIS_CATEGORY_SYSCALL
      || decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT
      || decoded->mnemonic == ZYDIS_MNEMONIC_PAUSE)
    return INSTRUCTION_TRAP;

  /* Compilers use no branches with other sizes or in other encodings.  */
  bool usual
    = ((decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_SHORT
	|| decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR)
       && decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY
       && decoded->operand_width == 64 && decoded->address_width == 64);

  switch (decoded->meta.category)
    {
    case ZYDIS_CATEGORY_CALL:
      return (!usual   ? INSTRUCTION_TRAP
	      : direct ? INSTRUCTION_CALL
		       : INSTRUCTION_INDIRECT_CALL);
    case ZYDIS_CATEGORY_UNCOND_BR:
      return (!usual   ? INSTRUCTION_TRAP
	      : direct ? INSTRUCTION_JUMP
		       : INSTRUCTION_INDIRECT_JUMP);
    case ZYDIS_CATEGORY_COND_BR:
      return usual ? INSTRUCTION_CONDITIONAL : INSTRUCTION_TRAP;
    case ZYDIS_CATEGORY_RET:
      return (usual && decoded->raw.imm[0].size == 0 ? INSTRUCTION_RETURN
						     : INSTRUCTION_TRAP);
    default:
      return direct ? INSTRUCTION_TRAP : INSTRUCTION_PLAIN;
    }
}

void
host_translate (struct emitter *out, struct instruction *insn,
		const uint8_t *bytes, size_t size, uint32_t site)
{
  ZydisDecodedInstruction decoded;

  insn->kind = INSTRUCTION_TRAP;
  if (!decode (bytes, size, &decoded, NULL))
    return;

  uint64_t next = insn->address + decoded.length;
  insn->length = decoded.length;
  insn->kind = kind_of (&decoded);
  if (instruction_is_direct (insn))
    insn->target = next + decoded.raw.imm[0].value.s;

  if (insn->kind == INSTRUCTION_CONDITIONAL)
    put_conditional (out, &decoded);
  else if (insn->kind == INSTRUCTION_CALL)
    {
      put_saved (out, OP_STORE, AX);
      put_return_address (out, next);
      put_saved (out, OP_LOAD, AX);
    }
  else if (instruction_is_indirect (insn) || insn->kind == INSTRUCTION_RETURN)
    put_indirect (out, insn, &decoded, bytes, site);
  else if (insn->kind != INSTRUCTION_PLAIN)
    return;
  else if (!is_relative (&decoded))
    emit_bytes (out, bytes, decoded.length);
  else if (decoded.address_width != 64
	   || !put_rebased (out, &decoded, bytes, next))
    insn->kind = INSTRUCTION_TRAP;
}

const struct host host = {
  .architecture = "x86_64",
  .trap = 0xcc,
  .illegal = 0x0b0f,
  .breakpoint_size = sizeof (long),
  .system_call = 0xcc050f,
  .sets = { { NT_PRSTATUS }, { NT_PRFPREG }, { NT_X86_XSTATE, true } },
  .pc = RIP,
  .sp = RSP,
  .call_number = RAX,
  .arguments = { RDI, RSI, RDX, R10, R8, R9 },
  .result = RAX,
};

#endif /* HAVE_BURSTS && __x86_64__ */
