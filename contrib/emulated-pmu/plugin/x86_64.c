/* x86-64 guests.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* QEMU gives the length of each instruction, so the opcode is enough.
   Branches must be told exactly.  Loads and divisions only feed the rough
   model of cycles, and just their common forms are known.  */

#include "guest.h"

#include "support/cursor.h"

#define MAX_INSTRUCTION_SIZE 15

/* Opcodes that follow the escape byte have this added.  */
#define ESCAPE 0x0f
#define ESCAPED 0x100

static bool
is_repeat_prefix (uint8_t byte)
{
  return byte == 0xf2 || byte == 0xf3;
}

static bool
is_prefix (uint8_t byte)
{
  static const uint8_t others[]
    = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0 };
  bool rex = (byte & 0xf0) == 0x40;

  return rex || is_repeat_prefix (byte)
	 || memchr (others, byte, sizeof others);
}

/* Return what OPCODE does.  MODRM is the byte after it, and REPEATED says
   whether a REP prefix came before.  */

static enum operation
classify (unsigned opcode, uint8_t modrm, bool repeated)
{
  unsigned extension = (modrm >> 3) & 7;
  bool in_memory = modrm < 0xc0;

  switch (opcode)
    {
    case 0x70 ... 0x7f:			    /* Jcc */
    case ESCAPED + 0x80 ... ESCAPED + 0x8f: /* Jcc */
    case 0xe0 ... 0xe3:			    /* LOOP, JRCXZ */
      return OP_CONDITIONAL;
    case 0xe8:
      return OP_CALL;
    case 0xe9:
    case 0xeb:
      return OP_JUMP;
    case 0xc2:
    case 0xc3:
      return OP_RETURN;
    case 0xff:
      if (extension == 2)
	return OP_INDIRECT_CALL;
      return extension == 4 ? OP_INDIRECT_JUMP : OP_OTHER;

    case 0xa4 ... 0xa7: /* MOVS, CMPS */
    case 0xaa ... 0xaf: /* STOS, LODS, SCAS */
      return repeated ? OP_REPEAT : OP_OTHER;

    case 0xf6:
    case 0xf7:
      return extension >= 6 ? OP_DIVIDE : OP_OTHER;
    case ESCAPED + 0x5e: /* DIVSD and kin */
      return OP_DIVIDE;

    case 0x03:		/* ADD */
    case 0x38 ... 0x3b: /* CMP */
    case 0x63:		/* MOVSXD */
    case 0x80:		/* Arithmetic with an immediate.  */
    case 0x83:
    case 0x8a: /* MOV */
    case 0x8b:
    case ESCAPED + 0x10: /* MOVSD and kin */
    case ESCAPED + 0xb6: /* MOVZX */
    case ESCAPED + 0xb7:
    case ESCAPED + 0xbe: /* MOVSX */
    case ESCAPED + 0xbf:
      return in_memory ? OP_LOAD : OP_OTHER;

    default:
      return OP_OTHER;
    }
}

static enum operation
decode (const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target)
{
  struct afdo_cursor cursor = { .data = bytes, .size = size };
  bool repeated = false;
  unsigned opcode;

  while (is_prefix (opcode = afdo_cursor_u8 (&cursor)))
    repeated |= is_repeat_prefix (opcode);
  if (opcode == ESCAPE)
    opcode = ESCAPED + afdo_cursor_u8 (&cursor);

  /* The offset of a direct branch is all that follows its opcode.  */
  struct afdo_cursor offset = cursor;
  enum operation operation
    = classify (opcode, afdo_cursor_u8 (&cursor), repeated);
  if (is_branch (operation) && !is_indirect (operation))
    *target = address + size
	      + (afdo_cursor_left (&offset) == 1
		   ? (int8_t) afdo_cursor_u8 (&offset)
		   : (int32_t) afdo_cursor_u32 (&offset));
  return operation;
}

const struct guest x86_64_guest = {
  .name = "x86_64",
  .max_overhang = MAX_INSTRUCTION_SIZE - 1,
  .decode = decode,
  .mmap = 9,
  .munmap = 11,
  .mremap = 25,
  .execve = 59,
};
