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
#define RD(word) field (word, 0, 5)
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

/* Fill in INSN from the SIZE BYTES at its address.  */

static void
decode (struct instruction *insn, const uint8_t *bytes, size_t size)
{
  /* Code is little-endian even where data is not.  */
  uint32_t word = size < 4 ? 0 : afdo_load_le32 (bytes);

  insn->length = MIN (size, 4);
  insn->memory = (field (word, 25, 3) & 5) == 4;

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

uint64_t
aarch64_adr_value (uint32_t word, uint64_t here)
{
  uint64_t distance
    = sign_extend (field (word, 5, 19) << 2 | field (word, 29, 2), 21);

  return word >> 31 ? (here & -4096) + (distance << 12) : here + distance;
}

/* Return the thunk, maybe NAMED as one, in the SIZE BYTES at ADDRESS.  */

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
			   aarch64_adr_value (words[0], address)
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

/* A load with a register offset, as from a jump table, and maybe an ADD of
   what it gave to a label.  */

struct dispatch
{
  /* The index of the later of the two, and the encoding of each, or 0.  */
  size_t index;
  uint32_t load, add;

  /* The table, its number of entries or 0 if that is unknown, and the label.
   */
  uint64_t table;
  uint32_t length;
  uint64_t label;
};

/* Read into CODE the table of distances of DISPATCH.  */

static void
read_distances (struct machine_code *code, const struct dispatch *dispatch)
{
  /* The ADD has an extended or a shifted register.  */
  bool is_signed
    = ((field (dispatch->add, 21, 1) && field (dispatch->add, 15, 1))
       || field (dispatch->load, 23, 1));
  int shift = field (dispatch->add, 10, 3);
  int width = 8 << field (dispatch->load, 30, 2);
  struct afdo_cursor table
    = { .big_endian = elf_image_big_endian (code->image) };

  table.data = elf_image_bytes (code->image, dispatch->table, &table.size);
  for (size_t left = dispatch->length ?: UNCHECKED_ENTRIES; left > 0; left--)
    {
      uint64_t entry = width == 8    ? afdo_cursor_u8 (&table)
		       : width == 16 ? afdo_cursor_u16 (&table)
				     : afdo_cursor_u32 (&table);
      if (is_signed)
	entry = sign_extend (entry, width);
      if (table.overrun
	  || !machine_code_add_case (code, dispatch->label + (entry << shift)))
	break;
    }
}

/* What is known at one point of a scan through a function.  */

struct scan
{
  /* By register: the last address, and the last dispatch, that was put in it.
   */
  uint64_t addresses[32];
  struct dispatch dispatches[32];

  /* The index of the last comparison with a constant, and that plus one.  */
  size_t compared_at;
  uint32_t limit;

  /* By instruction: the limit that a range check lets get there, or 0.  */
  uint32_t *limits;
};

/* Take SCAN past instruction INDEX of CODE, which is encoded as WORD.  */

static void
scan_instruction (struct scan *scan, const struct machine_code *code,
		  size_t index, uint32_t word)
{
  const struct instruction *insn = &code->instructions.items[index];
  uint64_t base = scan->addresses[RN (word)];
  struct dispatch entry = scan->dispatches[RM (word)];
  uint32_t limit = index - scan->compared_at <= BOUND_WINDOW ? scan->limit : 0;

  if (insn->kind <= INSTRUCTION_NOP && index + 1 < code->instructions.length
      && !insn[1].leader)
    scan->limits[index + 1] = scan->limits[index];

  if ((word & 0x1f000000) == 0x10000000) /* ADR, ADRP.  */
    scan->addresses[RD (word)] = aarch64_adr_value (word, insn->address);
  else if ((word & 0xffc00000) == 0x91000000) /* ADD #offset.  */
    scan->addresses[RD (word)] = base ? base + field (word, 10, 12) : 0;
  else if ((word & 0x3f200c00) == 0x38200800) /* LDR [base, index].  */
    scan->dispatches[RD (word)]
      = (struct dispatch){ index, word, 0, base, scan->limits[index], 0 };
  else if ((word & 0xff000000) == 0x8b000000 /* ADD.  */
	   && !entry.add && index - entry.index <= DISPATCH_WINDOW)
    scan->dispatches[RD (word)]
      = (struct dispatch){ index,	entry.load,   word,
			   entry.table, entry.length, base };
  else if ((word & 0x7fc0001f) == 0x7100001f) /* CMP #limit.  */
    {
      scan->compared_at = index;
      scan->limit = field (word, 10, 12) + 1;
    }
  else if ((word & 0xff00001f) == 0x54000008) /* B.HI.  */
    scan->limits[index + 1] = limit;
  else if ((word & 0xff00001f) == 0x54000009 /* B.LS.  */
	   && machine_code_has_label (code, insn->target))
    scan->limits[machine_code_find (code, insn->target)] = limit;
}

/* Blocks come in any order, and loops keep the address of a table in a
   register, so CODE is scanned once before its jumps are looked at.  */

static void
read_jump_tables (struct machine_code *code)
{
  size_t n = code->instructions.length, size;
  struct scan scan = { .limits = XCNEWVEC (uint32_t, n + 1) };

  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < n; i++)
      {
	const struct instruction *insn = &code->instructions.items[i];
	const uint8_t *bytes
	  = elf_image_bytes (code->image, insn->address, &size);
	uint32_t word = size < 4 ? 0 : afdo_load_le32 (bytes);
	const struct dispatch *dispatch = &scan.dispatches[RN (word)];

	scan_instruction (&scan, code, i, word);
	if (pass == 0 || insn->kind != INSTRUCTION_INDIRECT_JUMP
	    || !dispatch->table || i - dispatch->index > DISPATCH_WINDOW)
	  continue;

	/* A computed goto loads the label itself.  */
	bool loads_pointer = field (dispatch->load, 30, 2) == 3;
	if (loads_pointer && !dispatch->add)
	  machine_code_add_labels (code, dispatch->table);
	else if (!loads_pointer && dispatch->add)
	  read_distances (code, dispatch);
      }
  free (scan.limits);
}

const struct instruction_set aarch64_instruction_set
  = { decode, read_jump_tables, read_thunk, 4 };
