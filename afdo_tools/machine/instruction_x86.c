/* Branches and jump tables of x86.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"
#include "machine/machine_code.h"
#include "support/cursor.h"

#ifdef HAVE_ZYDIS

#include <Zydis/Decoder.h>

/* Return the kind of DECODED.  */

static enum instruction_kind
kind_of (const ZydisDecodedInstruction *decoded)
{
  bool direct = decoded->raw.imm[0].is_relative;

  switch (decoded->mnemonic)
    {
    case ZYDIS_MNEMONIC_CALL:
      return direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;

    case ZYDIS_MNEMONIC_JMP:
      return direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;

    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
      return INSTRUCTION_RETURN;

    /* Code is padded with INT3 too, and a program resumes after one.  */
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
      return INSTRUCTION_NOP;

    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return INSTRUCTION_TRAP;

    default:
      return direct ? INSTRUCTION_CONDITIONAL : INSTRUCTION_PLAIN;
    }
}

/* Return true if DECODED has an operand in memory, or is a PUSH or POP.  */

static bool
accesses_memory (const ZydisDecodedInstruction *decoded)
{
  if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH
      || decoded->mnemonic == ZYDIS_MNEMONIC_POP)
    return true;
  return (decoded->raw.modrm.offset != 0 && decoded->raw.modrm.mod != 3
	  && decoded->mnemonic != ZYDIS_MNEMONIC_LEA
	  && decoded->mnemonic != ZYDIS_MNEMONIC_NOP);
}

/* Return the fixed address that DECODED, which ends at NEXT, moves or has in
   its memory operand, or 0.  */

static uint64_t
fixed_address (const ZydisDecodedInstruction *decoded, uint64_t next)
{
  bool is_64_bit = decoded->machine_mode == ZYDIS_MACHINE_MODE_LONG_64;

  if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV
      && decoded->raw.imm[0].size >= 32)
    return decoded->raw.imm[0].value.u;
  if (decoded->raw.disp.size != 32 || decoded->raw.modrm.mod != 0)
    return 0;
  if (is_64_bit && decoded->raw.modrm.rm == 5)
    return next + decoded->raw.disp.value;
  return decoded->raw.disp.value;
}

/* A retpoline begins with a call over a loop that traps speculation.  Clang
   aligns what follows the loop.  */
#define CALL_LENGTH 5
#define TRAP_LOOP "\xf3\x90\x0f\xae\xe8\xeb\xf9"
#define MAX_TRAP_PADDING 16

/* If the SIZE BYTES begin with such a call, return the offset of its target.
   Otherwise return 0.  */

static size_t
skip_trap_loop (const uint8_t *bytes, size_t size)
{
  const size_t length = sizeof TRAP_LOOP - 1;

  if (size < CALL_LENGTH + length || bytes[0] != 0xe8)
    return 0;

  size_t distance = afdo_load_le32 (bytes + 1);
  return (distance - length <= MAX_TRAP_PADDING
	      && CALL_LENGTH + distance < size
	      && memcmp (bytes + CALL_LENGTH, TRAP_LOOP, length) == 0
	    ? CALL_LENGTH + distance
	    : 0);
}

/* Return the thunk that the SIZE BYTES at ADDRESS begin with, if any.  */

static struct thunk
read_thunk (uint64_t address, const uint8_t *bytes, size_t size,
	    bool named ATTRIBUTE_UNUSED)
{
  size_t at = skip_trap_loop (bytes, size);
  enum thunk_kind kind = THUNK_NONE;

  if (size - at < 5)
    return (struct thunk){ THUNK_NONE };

  /* After any REX prefix, a MOV replaces the return address, or an LEA drops
     it.  Such a MOV and a RET are a thunk even by themselves.  */
  bool whole = at != 0;
  at += (bytes[at] & 0xf0) == 0x40;
  if (bytes[at] == 0x89 && (bytes[at + 1] & 0xc7) == 0x04
      && bytes[at + 2] == 0x24 && (whole || bytes[at + 3] == 0xc3))
    kind = THUNK_INDIRECT, at += 3;
  else if (whole && memcmp (bytes + at, "\x8d\x64\x24", 3) == 0)
    kind = THUNK_RETURN, at += 4;
  return (struct thunk){ kind, address + at, address + at + 1, 0 };
}

/* Fill in INSN from the SIZE BYTES at its address, for MODE and WIDTH.  */

static void
decode (struct instruction *insn, const uint8_t *bytes, size_t size,
	ZydisMachineMode mode, ZydisStackWidth width)
{
  ZydisDecoder decoder;
  ZydisDecodedInstruction decoded;

  ZydisDecoderInit (&decoder, mode, width);
  ZydisDecoderEnableMode (&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  if (!ZYAN_SUCCESS (
	ZydisDecoderDecodeInstruction (&decoder, NULL, bytes, size, &decoded)))
    {
      insn->length = 1;
      insn->kind = INSTRUCTION_TRAP;
      return;
    }

  uint64_t next = insn->address + decoded.length;
  insn->length = decoded.length;
  insn->kind = kind_of (&decoded);
  insn->memory = accesses_memory (&decoded);
  if (decoded.raw.imm[0].is_relative)
    insn->target = next + decoded.raw.imm[0].value.s;
  else
    insn->target = fixed_address (&decoded, next);

  /* Position-independent 32-bit code finds itself by a call to nowhere.  */
  if (insn->kind == INSTRUCTION_CALL && insn->target == next
      && mode != ZYDIS_MACHINE_MODE_LONG_64)
    insn->kind = INSTRUCTION_PLAIN;

  /* Nothing returns to the call in a retpoline.  */
  if (insn->kind == INSTRUCTION_CALL && skip_trap_loop (bytes, size) != 0)
    insn->kind = INSTRUCTION_JUMP;
}

/* The same for x86-64, and for i386.  */

static void
decode_64 (struct instruction *insn, const uint8_t *bytes, size_t size)
{
  decode (insn, bytes, size, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static void
decode_32 (struct instruction *insn, const uint8_t *bytes, size_t size)
{
  decode (insn, bytes, size, ZYDIS_MACHINE_MODE_LEGACY_32,
	  ZYDIS_STACK_WIDTH_32);
}

/* Read at most SIZE bytes at TABLE as distances from TABLE into CODE.  */

static void
read_distances (struct machine_code *code, uint64_t table, uint64_t size)
{
  size_t available;
  const uint8_t *bytes = elf_image_bytes (code->image, table, &available);

  for (size_t i = 0; i + 4 <= MIN (size, available); i += 4)
    if (!machine_code_add_case (code,
				table + (int32_t) afdo_load_le32 (bytes + i)))
      break;
}

/* The address of a table is often loaded far from the jump, so try all the
   data that CODE refers to.  Other data rarely leads to its instructions.  */

static void
read_jump_tables (struct machine_code *code)
{
  struct afdo_count_table data = { 0 };

  AFDO_VEC_FOR_EACH (insn, code->instructions)
    if (insn->target != 0
	&& (insn->kind == INSTRUCTION_PLAIN
	    || insn->kind == INSTRUCTION_INDIRECT_JUMP))
      afdo_count_table_bump (&data, insn->target, 0, 1);

  struct afdo_count_entry *tables = afdo_count_table_sorted (&data);
  for (size_t i = 0; i < data.n_entries; i++)
    {
      uint64_t next = i + 1 < data.n_entries ? tables[i + 1].from : UINT64_MAX;
      machine_code_add_labels (code, tables[i].from);
      read_distances (code, tables[i].from, next - tables[i].from);
    }
  free (tables);
  afdo_count_table_free (&data);
}

const struct instruction_set x86_64_instruction_set
  = { decode_64, read_jump_tables, read_thunk, CALL_LENGTH };
const struct instruction_set i386_instruction_set
  = { decode_32, read_jump_tables, read_thunk, CALL_LENGTH };

#endif /* HAVE_ZYDIS */
