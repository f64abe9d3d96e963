/* AArch64 guests.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "guest.h"

#include "support/cursor.h"

/* A class of instructions: those whose bits under MASK are VALUE.  A direct
   branch has its offset, in words, in OFFSET_BITS bits from OFFSET_SHIFT.  */

struct encoding
{
  uint32_t mask;
  uint32_t value;
  enum operation operation;
  uint8_t offset_shift;
  uint8_t offset_bits;
};

/* The first match counts.  */
static const struct encoding encodings[] = {
  { 0xfc000000, 0x14000000, OP_JUMP, 0, 26 },	      /* B */
  { 0xfc000000, 0x94000000, OP_CALL, 0, 26 },	      /* BL */
  { 0xff000000, 0x54000000, OP_CONDITIONAL, 5, 19 },  /* B.cond */
  { 0x7e000000, 0x34000000, OP_CONDITIONAL, 5, 19 },  /* CBZ, CBNZ */
  { 0x7e000000, 0x36000000, OP_CONDITIONAL, 5, 14 },  /* TBZ, TBNZ */
  { 0xfee00000, 0xd6000000, OP_INDIRECT_JUMP, 0, 0 }, /* BR, BRAA */
  { 0xfee00000, 0xd6200000, OP_INDIRECT_CALL, 0, 0 }, /* BLR, BLRAA */
  { 0xffe00000, 0xd6400000, OP_RETURN, 0, 0 },	      /* RET, RETAA */
  { 0x7fe0f800, 0x1ac00800, OP_DIVIDE, 0, 0 },	      /* UDIV, SDIV */
  { 0xff20fc00, 0x1e201800, OP_DIVIDE, 0, 0 },	      /* FDIV */
  { 0x3b000000, 0x18000000, OP_LOAD, 0, 0 },	      /* LDR (literal) */
  { 0x3ec00000, 0x38800000, OP_LOAD, 0, 0 },	      /* LDRSW and kin */
  { 0x0a400000, 0x08400000, OP_LOAD, 0, 0 },
  { 0x0a400000, 0x08000000, OP_STORE, 0, 0 },
};

static enum operation
decode (const uint8_t *bytes, size_t size ATTRIBUTE_UNUSED, uint64_t address,
	uint64_t *target)
{
  uint32_t word = afdo_load_le32 (bytes);

  for (size_t i = 0; i < ARRAY_SIZE (encodings); i++)
    {
      const struct encoding *encoding = &encodings[i];
      if ((word & encoding->mask) != encoding->value)
	continue;
      if (encoding->offset_bits != 0)
	{
	  uint64_t sign = UINT64_C (1) << (encoding->offset_bits - 1);
	  uint64_t offset = (word >> encoding->offset_shift) & (2 * sign - 1);
	  *target
	    = address + ((offset ^ sign) - sign) * AARCH64_INSTRUCTION_SIZE;
	}
      return encoding->operation;
    }
  return OP_OTHER;
}

const struct guest aarch64_guest = {
  .name = "aarch64",
  .decode = decode,
  .mmap = 222,
  .munmap = 215,
  .mremap = 216,
  .execve = 221,
};
