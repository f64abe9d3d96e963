/* Branches and jump tables of AArch64.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"
#include "machine/machine_code.h"
#include "support/cursor.h"

/* How many instructions before a BR may compute its target, and how many
   before a range check may compare the index.  With half or twice as many, no
   count of the benchmarks changes.  */
#define DISPATCH_WINDOW 12
#define BOUND_WINDOW 8

/* How far to look for a table's address, which loops keep in a register.  The
   benchmarks need more than 256, and no more than 4,096.  */
#define ADDRESS_WINDOW 16384

/* The entries to read of a table whose index is not seen to be checked.  Not
   tuned.  To read so many of every table loses 0.0002 of overlap.  */
#define UNCHECKED_ENTRIES 256

/* Return WIDTH bits of WORD from bit LOW up.  */

static uint32_t
field (uint32_t word, int low, int width)
{
  return word >> low & ((1u << width) - 1);
}

/* Return the low WIDTH bits of VALUE as a signed number.  */

static int64_t
sign_extend (uint64_t value, int width)
{
  return (int64_t) (value << (64 - width)) >> (64 - width);
}

/* The register fields that most instructions share.  */
#define RN(word) field (word, 5, 5)
#define RM(word) field (word, 16, 5)

/* The barriers that -mharden-sls puts after a branch, where they never run. */
#define DSB_SY 0xd5033f9f
#define ISB 0xd5033fdf
#define SB 0xd50330ff

/* A group of encodings.  A direct branch has its distance in words in a
   signed field of WIDTH bits from bit LOW up.  */

static const struct encoding
{
  uint32_t mask, value;
  uint8_t kind, low, width;
} encodings[] = {
  { 0xfc000000, 0x94000000, INSTRUCTION_CALL, 0, 26 },	       /* BL.  */
  { 0xfc000000, 0x14000000, INSTRUCTION_JUMP, 0, 26 },	       /* B.  */
  { 0xff00000e, 0x5400000e, INSTRUCTION_JUMP, 5, 19 },	       /* B.AL.  */
  { 0xff000000, 0x54000000, INSTRUCTION_CONDITIONAL, 5, 19 },  /* B.cond.  */
  { 0x7e000000, 0x34000000, INSTRUCTION_CONDITIONAL, 5, 19 },  /* CBZ.  */
  { 0x7e000000, 0x36000000, INSTRUCTION_CONDITIONAL, 5, 14 },  /* TBZ.  */
  { 0x7e000000, 0x74000000, INSTRUCTION_CONDITIONAL, 5, 9 },   /* CB<cc>.  */
  { 0xfee00000, 0xd6000000, INSTRUCTION_INDIRECT_JUMP, 0, 0 }, /* BR.  */
  { 0xfee00000, 0xd6200000, INSTRUCTION_INDIRECT_CALL, 0, 0 }, /* BLR.  */
  { 0xfe000000, 0xd6000000, INSTRUCTION_RETURN, 0, 0 }, /* RET, ERET.  */
  { 0xffc0001f, 0x5500001f, INSTRUCTION_RETURN, 0, 0 }, /* RETAASPPC.  */
  { 0xffffffff, 0xd503201f, INSTRUCTION_NOP, 0, 0 },	/* NOP.  */
  { 0xffffffff, DSB_SY, INSTRUCTION_NOP, 0, 0 },
  { 0xffffffff, ISB, INSTRUCTION_NOP, 0, 0 },
  { 0xffffffff, SB, INSTRUCTION_NOP, 0, 0 },
  { 0xffe0001f, 0xd4200000, INSTRUCTION_TRAP, 0, 0 }, /* BRK.  */
  { 0xffe0001f, 0xd4400000, INSTRUCTION_TRAP, 0, 0 }, /* HLT.  */
  { 0xffff0000, 0x00000000, INSTRUCTION_TRAP, 0, 0 }, /* UDF.  */
};

static void
decode (struct instruction *insn, const uint8_t *bytes, size_t size)
{
  /* Code is little-endian even where data is not.  */
  uint32_t word = size < 4 ? 0 : afdo_load_le32 (bytes);

  insn->length = MIN (size, 4);

  /* Most instructions are outside the branch and system group.  */
  if (field (word, 26, 3) != 5 && word > 0xffff)
    return;
  for (size_t i = 0; i < ARRAY_SIZE (encodings); i++)
    {
      const struct encoding *group = &encodings[i];
      if ((word & group->mask) != group->value)
	continue;
      insn->kind = group->kind;
      if (group->width)
	insn->target
	  = insn->address + 4 * sign_extend (word >> group->low, group->width);
      return;
    }
}

/* Return the address that WORD, an ADR or ADRP at HERE, yields.  */

static uint64_t
adr_value (uint32_t word, uint64_t here)
{
  uint64_t distance
    = sign_extend (field (word, 5, 19) << 2 | field (word, 29, 2), 21);

  return word >> 31 ? (here & -4096) + (distance << 12) : here + distance;
}

static struct thunk
read_thunk (uint64_t address, const uint8_t *bytes, size_t size, bool named)
{
  const uint32_t br_x16 = 0xd61f0200;
  uint32_t words[6] = { 0 };

  for (size_t i = 0; i < MIN (size / 4, ARRAY_SIZE (words)); i++)
    words[i] = afdo_load_le32 (bytes + 4 * i);

  /* MOV X16, Xn; BR X16; and a barrier.  */
  if ((words[0] & 0xffe0ffff) == 0xaa0003f0 && words[1] == br_x16
      && (words[2] == DSB_SY || words[2] == SB))
    return (struct thunk){ THUNK_INDIRECT, address + 4,
			   address + (words[2] == SB ? 12 : 16), 0 };

  /* ADRP X16; ADD X16, X16, #offset; BR X16.  */
  if ((words[0] & 0x9f00001f) == 0x90000010
      && (words[1] & 0xffc003ff) == 0x91000210 && words[2] == br_x16)
    return (struct thunk){ THUNK_DIRECT, address + 8, address + 12,
			   adr_value (words[0], address)
			     + field (words[1], 10, 12) };

  /* LDR X16, . + 8; BR X16; and the address.  */
  if (words[0] == 0x58000050 && words[1] == br_x16)
    return (struct thunk){ THUNK_DIRECT, address + 4, address + 16,
			   words[2] | (uint64_t) words[3] << 32 };

  /* LDR X16, . + 16; ADR X17, .; ADD X16, X16, X17; BR X16; the distance.  */
  if (words[0] == 0x58000090 && words[1] == 0x10000011 && words[3] == br_x16)
    return (struct thunk){ THUNK_DIRECT, address + 12, address + 24,
			   address + 4 + words[4]
			     + ((uint64_t) words[5] << 32) };

  /* B, maybe after a BTI or an instruction that was moved for an erratum.  */
  for (size_t i = 0; named && i < 2; i++)
    if ((words[i] & 0xfc000000) == 0x14000000)
      return (struct thunk){ THUNK_DIRECT, address + 4 * i,
			     address + 4 * i + 4,
			     address + 4 * (i + sign_extend (words[i], 26)) };
  return (struct thunk){ THUNK_NONE };
}

/* A search for the instructions that lead up to an indirect jump.  */

struct search
{
  const struct machine_code *code;

  /* The instruction found last, and its encoding.  */
  size_t index;
  uint32_t word;
};

/* Move SEARCH back by at most LIMIT instructions to one whose bits under
   MASK are VALUE.  Blocks come in any order, so it wraps round.  */

static bool
search_back (struct search *search, size_t limit, uint32_t mask,
	     uint32_t value)
{
  const struct machine_code *code = search->code;
  size_t index = search->index;

  for (limit = MIN (limit, code->instructions.length); limit > 0; limit--)
    {
      size_t size;
      index = (index ? index : code->instructions.length) - 1;
      const uint8_t *bytes = elf_image_bytes (
	code->image, code->instructions.items[index].address, &size);
      if (size >= 4 && (afdo_load_le32 (bytes) & mask) == value)
	{
	  search->index = index;
	  search->word = afdo_load_le32 (bytes);
	  return true;
	}
    }
  return false;
}

/* Return the address that the ADR or ADRP at SEARCH yields.  */

static uint64_t
relative_address (const struct search *search)
{
  return adr_value (search->word,
		    search->code->instructions.items[search->index].address);
}

/* Return the address of the table that LOAD reads, or 0.  ADRP and one or
   two ADDs make it, or an ADR in the tiny code model.  */

static uint64_t
table_address (struct search load)
{
  uint32_t base = RN (load.word);
  uint64_t offset = 0;

  for (int adds = 0; adds <= 2; adds++)
    {
      struct search adr = load, add = load;
      size_t n = load.code->instructions.length;
      bool has_add
	= search_back (&add, ADDRESS_WINDOW, 0xffc0001f, 0x91000000 | base);
      size_t limit
	= has_add ? (load.index + n - 1 - add.index) % n : ADDRESS_WINDOW;

      if (search_back (&adr, limit, 0x1f00001f, 0x10000000 | base))
	return relative_address (&adr) + offset;
      if (!has_add)
	break;
      offset += field (add.word, 10, 12);
      base = RN (add.word);
      load = add;
    }
  return 0;
}

/* Move SEARCH back to the branch that lets only an index in range get there:
   a B.HI that is not taken, or a B.LS that is.  */

static bool
find_range_check (struct search *search)
{
  const struct instruction *insns = search->code->instructions.items;
  size_t first = search->index;

  while (!insns[first].leader && insns[first - 1].kind <= INSTRUCTION_NOP)
    first--;
  search->index = first;
  if (search_back (search, 1, 0xff00001f, 0x54000008))
    return true;

  for (size_t i = 0; i < search->code->instructions.length; i++)
    if (insns[i].target == insns[first].address)
      {
	search->index = i + 1;
	return search_back (search, 1, 0xff00001f, 0x54000009);
      }
  return false;
}

/* Return how many entries the table that LOAD reads can have.  */

static size_t
table_length (struct search load)
{
  /* The check is a CMP with an immediate.  */
  if (find_range_check (&load)
      && search_back (&load, BOUND_WINDOW, 0x7fc0001f, 0x7100001f))
    return field (load.word, 10, 12) + 1;
  return UNCHECKED_ENTRIES;
}

/* Read the table of distances that LOAD reads.  ADD, with an extended or a
   shifted register, adds the entry to a label that an ADR gives.  */

static void
read_distances (struct machine_code *code, struct search load,
		struct search add)
{
  struct search adr = add;
  if (!search_back (&adr, DISPATCH_WINDOW, 0x9f00001f,
		    0x10000000 | RN (add.word)))
    return;

  bool extended = field (add.word, 21, 1);
  bool is_signed
    = (extended && field (add.word, 15, 1)) || field (load.word, 23, 1);
  int shift = field (add.word, 10, 3);
  int width = 8 << field (load.word, 30, 2);
  struct afdo_cursor table
    = { .big_endian = elf_image_big_endian (code->image) };

  table.data
    = elf_image_bytes (code->image, table_address (load), &table.size);
  for (size_t left = table_length (load); left > 0; left--)
    {
      uint64_t entry = width == 8    ? afdo_cursor_u8 (&table)
		       : width == 16 ? afdo_cursor_u16 (&table)
				     : afdo_cursor_u32 (&table);
      if (is_signed)
	entry = sign_extend (entry, width);
      if (table.overrun
	  || !machine_code_add_case (code, relative_address (&adr)
					     + (entry << shift)))
	break;
    }
}

/* Read the table behind the indirect jump at INDEX in CODE, if any.  */

static void
read_jump_table (struct machine_code *code, size_t index)
{
  /* A load of any size with a register offset.  */
  const uint32_t load_mask = 0x3f200c1f, load_value = 0x38200800;
  struct search jump = { code, index + 1, 0 };

  if (!search_back (&jump, 1, 0, 0))
    return;

  struct search add = jump, load = jump;
  if (search_back (&add, DISPATCH_WINDOW, 0xff00001f,
		   0x8b000000 | RN (jump.word)))
    {
      struct search entry = add;
      if (search_back (&entry, DISPATCH_WINDOW, load_mask,
		       load_value | RM (add.word))
	  && field (entry.word, 30, 2) < 3)
	read_distances (code, entry, add);
    }

  /* A computed goto loads the label itself.  */
  if (search_back (&load, DISPATCH_WINDOW, load_mask | 0xc0000000,
		   load_value | 0xc0000000 | RN (jump.word)))
    machine_code_add_labels (code, table_address (load));
}

static void
read_jump_tables (struct machine_code *code)
{
  for (size_t i = 0; i < code->instructions.length; i++)
    if (code->instructions.items[i].kind == INSTRUCTION_INDIRECT_JUMP)
      read_jump_table (code, i);
}

const struct instruction_set aarch64_instruction_set
  = { decode, read_jump_tables, read_thunk, 4 };
