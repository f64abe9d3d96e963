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
#include <stdatomic.h>

/* An instruction begins with prefixes, an opcode and an address mode, and ends
   with any displacement and immediates.  The first part, its head, decides all
   that we want but for a target.  Compilers use a few thousand heads, so what
   Zydis says of each is kept.  */

/* What stands for an instruction's target.  */

enum target_kind
{
  TARGET_NONE,

  /* A distance from the instruction's end, and an address.  */
  TARGET_RELATIVE,
  TARGET_ABSOLUTE
};

/* What is common to the instructions with one head.  */

struct form
{
  /* The bytes of the head, as a little-endian number, and how many they are.
     None is the start of another.  */
  uint32_t head;
  unsigned head_size : 4;

  unsigned length : 4;
  unsigned kind : 4;
  unsigned memory : 1;

  /* An enum target_kind, and where the number is.  */
  unsigned target_kind : 2;
  unsigned target_offset : 4;
  unsigned target_size : 4;
  unsigned target_is_signed : 1;
};

_Static_assert(sizeof (struct form) == sizeof (uint64_t), "a form is a word");

/* Not tuned.  */
#define FORM_HASH_BITS 14

/* x86-64 or i386.  */

struct mode
{
  ZydisMachineMode machine;
  ZydisStackWidth width;

  /* The forms that any thread has met, by the hash of their heads.  */
  _Atomic uint64_t *forms;
};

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

/* Note in FORM where DECODED branches to, or else the fixed address that it
   moves or has in its memory operand.  */

static void
find_target (struct form *form, const ZydisDecodedInstruction *decoded)
{
  bool is_64_bit = decoded->machine_mode == ZYDIS_MACHINE_MODE_LONG_64;
  bool direct = decoded->raw.imm[0].is_relative;

  if (direct
      || (decoded->mnemonic == ZYDIS_MNEMONIC_MOV
	  && decoded->raw.imm[0].size >= 32))
    {
      form->target_kind = direct ? TARGET_RELATIVE : TARGET_ABSOLUTE;
      form->target_offset = decoded->raw.imm[0].offset;
      form->target_size = decoded->raw.imm[0].size / 8;
      form->target_is_signed = decoded->raw.imm[0].is_signed;
    }
  else if (decoded->raw.disp.size == 32 && decoded->raw.modrm.mod == 0)
    {
      form->target_kind
	= (is_64_bit && decoded->raw.modrm.rm == 5 ? TARGET_RELATIVE
						   : TARGET_ABSOLUTE);
      form->target_offset = decoded->raw.disp.offset;
      form->target_size = 4;
      form->target_is_signed = true;
    }
}

/* Return the form of the instruction that begins the SIZE BYTES in MODE, but
   for its HEAD.  That has no size if it does not decide the rest.  */

static struct form
decode_form (const struct mode *mode, const uint8_t *bytes, size_t size)
{
  ZydisDecoder decoder;
  ZydisDecodedInstruction decoded;

  ZydisDecoderInit (&decoder, mode->machine, mode->width);
  ZydisDecoderEnableMode (&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  if (!ZYAN_SUCCESS (
	ZydisDecoderDecodeInstruction (&decoder, NULL, bytes, size, &decoded)))
    return (struct form){ .length = 1, .kind = INSTRUCTION_TRAP };

  struct form form = { .length = decoded.length,
		       .kind = kind_of (&decoded),
		       .memory = accesses_memory (&decoded) };
  find_target (&form, &decoded);

  /* 3DNow! has its opcodes last.  */
  if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW)
    form.head_size = (decoded.raw.disp.offset
			?: decoded.raw.imm[0].offset ?: decoded.length);
  return form;
}

/* Return where MODE keeps the form with HEAD.  */

static _Atomic uint64_t *
form_slot (const struct mode *mode, uint32_t head)
{
  return &mode->forms[head * 0x9e3779b1 >> (32 - FORM_HASH_BITS)];
}

/* Like decode_form, but Zydis is asked only about new heads and long ones.  */

static inline struct form
find_form (const struct mode *mode, const uint8_t *bytes, size_t size)
{
  uint32_t heads[sizeof (uint32_t) + 1] = { 0 };
  union
  {
    struct form form;
    uint64_t word;
  } known;

  for (size_t n = 1; n < ARRAY_SIZE (heads) && n <= size; n++)
    {
      heads[n] = heads[n - 1] | (uint32_t) bytes[n - 1] << 8 * (n - 1);
      known.word = atomic_load_explicit (form_slot (mode, heads[n]),
					 memory_order_relaxed);
      if (known.form.head == heads[n] && known.form.head_size == n
	  && known.form.length <= size)
	return known.form;
    }

  known.form = decode_form (mode, bytes, size);
  if (known.form.head_size != 0 && known.form.head_size < ARRAY_SIZE (heads))
    {
      known.form.head = heads[known.form.head_size];
      atomic_store_explicit (form_slot (mode, known.form.head), known.word,
			     memory_order_relaxed);
    }
  return known.form;
}

/* Return the number in BYTES that stands for the target of FORM.  */

static uint64_t
read_target (struct form form, const uint8_t *bytes)
{
  const uint8_t *field = bytes + form.target_offset;
  uint64_t sign = (uint64_t) form.target_is_signed
		  << (8 * form.target_size - 1);
  uint64_t value = (form.target_size == 1   ? *field
		    : form.target_size == 2 ? afdo_load_le16 (field)
		    : form.target_size == 4 ? afdo_load_le32 (field)
					    : afdo_load_le64 (field));

  return (value ^ sign) - sign;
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

/* Fill in INSN from the SIZE BYTES at its address, for MODE.  */

static inline void
decode (struct instruction *insn, const uint8_t *bytes, size_t size,
	const struct mode *mode)
{
  struct form form = find_form (mode, bytes, size);
  uint64_t next = insn->address + form.length;

  insn->length = form.length;
  insn->kind = form.kind;
  insn->memory = form.memory;
  if (form.target_kind != TARGET_NONE)
    insn->target = (read_target (form, bytes)
		    + (form.target_kind == TARGET_RELATIVE ? next : 0));

  /* Position-independent 32-bit code finds itself by a call to nowhere.  */
  if (insn->kind == INSTRUCTION_CALL && insn->target == next
      && mode->machine != ZYDIS_MACHINE_MODE_LONG_64)
    insn->kind = INSTRUCTION_PLAIN;

  /* Nothing returns to the call in a retpoline.  */
  if (insn->kind == INSTRUCTION_CALL && skip_trap_loop (bytes, size) != 0)
    insn->kind = INSTRUCTION_JUMP;
}

/* The same for x86-64, and for i386.  */

static void
decode_64 (struct instruction *insn, const uint8_t *bytes, size_t size)
{
  static _Atomic uint64_t forms[1 << FORM_HASH_BITS] = { 0 };
  static const struct mode mode
    = { ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64, forms };

  decode (insn, bytes, size, &mode);
}

static void
decode_32 (struct instruction *insn, const uint8_t *bytes, size_t size)
{
  static _Atomic uint64_t forms[1 << FORM_HASH_BITS] = { 0 };
  static const struct mode mode
    = { ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32, forms };

  decode (insn, bytes, size, &mode);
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
