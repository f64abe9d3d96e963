/* The places where a program changes its own code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Linux rewrites thousands of instructions as it starts, and more whenever a
   static key flips or tracing is turned on.  The file does not say which form
   ran, and one recording may hold both.  So such a site is given every
   successor that any of its forms has: a jump that may be a NOP is a
   conditional branch, and a call may be passed over.  The samples then divide
   the flow.

   A NOP needs no table, as it may be anything that it is seen to be.  But that
   a run passes over a jump or a call is the usual sign of a bad record or of
   another build, so it is believed only where the binary lists the site.  */

#include "machine/machine_patches.h"

#include "binary/elf_image.h"
#include "support/cursor.h"
#include "support/sorted_search.h"

enum site_kind
{
  /* A NOP or a jump, which may be the other.  */
  SITE_KEY,

  /* A call or a tail call, which may go elsewhere or be left out.  */
  SITE_CALL,

  /* Instructions that may give way to any others.  */
  SITE_ALTERNATIVE
};

struct patch_site
{
  uint64_t address;

  /* Where a key jumps to, or where the replacement of an alternative is.  */
  uint64_t other;

  /* The length of an alternative, and that of its replacement.  */
  uint8_t length;
  uint8_t other_length;

  uint8_t kind;
};

/* The form of an entry of SIZE bytes.  It begins with the address of the site
   and then, if it has ADDRESSES for two, the other one.  They are 32-bit
   distances from where they stand, or else POINTERS.  The lengths are bytes
   at the offsets given, unless those are 0.  */

struct layout
{
  uint8_t size;
  uint8_t addresses;
  bool pointers;
  uint8_t length_at;
  uint8_t other_length_at;
};

/* A table is a section, except that the link of vmlinux leaves only symbols
   around some.  Its layout depends on the machine and the release.  */

static const struct table
{
  const char *section;
  const char *start;
  const char *stop;
  enum site_kind kind;
  struct layout layouts[3];
} tables[] = {
  { "__jump_table",
    "__start___jump_table",
    "__stop___jump_table",
    SITE_KEY,
    { { 16, 2, false, 0, 0 },
      { 12, 2, false, 0, 0 },
      { 24, 2, true, 0, 0 } } },
  { ".static_call_sites",
    "__start_static_call_sites",
    "__stop_static_call_sites",
    SITE_CALL,
    { { 8, 1, false, 0, 0 } } },
  { "__mcount_loc",
    "__start_mcount_loc",
    "__stop_mcount_loc",
    SITE_CALL,
    { { 8, 1, true, 0, 0 } } },
  { ".altinstructions",
    NULL,
    NULL,
    SITE_ALTERNATIVE,
    { { 12, 2, false, 10, 11 },
      { 13, 2, false, 10, 11 },
      { 14, 2, false, 12, 13 } } },
  { ".parainstructions",
    NULL,
    NULL,
    SITE_ALTERNATIVE,
    { { 16, 1, true, 9, 0 } } },
};

/* Return the size of TABLE in IMAGE, and set *START to its address.  */

static uint64_t
find_table (const struct elf_image *image, const struct table *table,
	    uint64_t *start)
{
  const struct elf_section *section
    = elf_file_section (&image->file, table->section);
  uint64_t stop;

  if (section)
    {
      *start = section->header.sh_addr;
      return section->header.sh_size;
    }
  return (table->start && elf_image_is_kernel (image)
	      && elf_image_symbol_address (image, table->start, start)
	      && elf_image_symbol_address (image, table->stop, &stop)
	    ? stop - *start
	    : 0);
}

/* Return address number INDEX of the entry of LAYOUT whose BYTES are at ENTRY
   in IMAGE.  */

static uint64_t
read_address (const struct elf_image *image, const struct layout *layout,
	      uint64_t entry, const uint8_t *bytes, unsigned index)
{
  struct afdo_cursor cursor = { .data = bytes + 4 * index,
				.size = 4,
				.big_endian = elf_image_big_endian (image) };
  uint64_t value;

  if (index >= layout->addresses)
    return 0;
  if (!layout->pointers)
    return entry + 4 * index + (int32_t) afdo_cursor_u32 (&cursor);
  return elf_image_read_pointer (image, entry + 8 * index, &value) ? value : 0;
}

/* Take the SIZE bytes at START of IMAGE for entries of KIND and LAYOUT.  Add
   the sites that lie in functions to SITES, and return their bytes.  */

static uint64_t
read_entries (patch_sites *sites, const struct elf_image *image,
	      enum site_kind kind, const struct layout *layout, uint64_t start,
	      uint64_t size)
{
  size_t first = sites->length;
  size_t available;
  const uint8_t *bytes = elf_image_bytes (image, start, &available);

  for (size_t i = 0; i < MIN (size, available); i += layout->size)
    {
      /* The last entry may lack its padding, but none of the fields.  */
      if (MAX (MAX (layout->length_at, layout->other_length_at) + 1,
	       4 * layout->addresses)
	  > (int64_t) (MIN (size, available) - i))
	break;

      const uint8_t *entry = bytes + i;
      struct patch_site site = {
	.address = read_address (image, layout, start + i, entry, 0),
	.other = read_address (image, layout, start + i, entry, 1),
	.length = layout->length_at ? entry[layout->length_at] : 1,
	.other_length
	= layout->other_length_at ? entry[layout->other_length_at] : 0,
	.kind = kind,
      };
      if (elf_image_function_at (image, site.address))
	AFDO_VEC_PUSH (*sites, site);
    }
  return (sites->length - first) * layout->size;
}

/* Add the sites in TABLE of IMAGE to SITES.  Of its layouts, take the one by
   which most of it makes sense.  */

static void
read_table (patch_sites *sites, const struct elf_image *image,
	    const struct table *table)
{
  uint64_t start, size = find_table (image, table, &start), most = 0;
  const struct layout *best = NULL;
  size_t length = sites->length;

  for (size_t i = 0; i < ARRAY_SIZE (table->layouts); i++)
    if (table->layouts[i].size != 0 && most < size)
      {
	uint64_t found = read_entries (sites, image, table->kind,
				       &table->layouts[i], start, size);
	if (found >= size)
	  return;
	if (found > most)
	  best = &table->layouts[i];
	most = MAX (most, found);
	sites->length = length;
      }
  if (best)
    read_entries (sites, image, table->kind, best, start, size);
}

/* Order sites by address, leaving nothing to chance.  */

static int
compare_sites (const void *left, const void *right)
{
  const struct patch_site *a = left, *b = right;

  return (AFDO_COMPARE (a->address, b->address)
	    ?: AFDO_COMPARE (a->kind, b->kind)
	    ?: AFDO_COMPARE (a->other, b->other)
	    ?: AFDO_COMPARE (a->length, b->length)
	    ?: AFDO_COMPARE (a->other_length, b->other_length));
}

patch_sites
patch_sites_read (const struct elf_image *image)
{
  patch_sites sites = { 0 };

  for (size_t i = 0; i < ARRAY_SIZE (tables); i++)
    read_table (&sites, image, &tables[i]);
  AFDO_VEC_SORT (sites, compare_sites);
  return sites;
}

/* Let INSN of CODE either run on or jump to the label TARGET.  */

static void
may_jump (struct machine_code *code, struct instruction *insn, uint64_t target)
{
  insn->kind = INSTRUCTION_CONDITIONAL;
  insn->target = target;
  insn->thunk = THUNK_NONE;
  insn->final = false;
  insn->patched = true;
  machine_code_add_label (code, machine_code_find (code, target));
}

/* Where instructions vary in length, a replacement has its own boundaries.  So
   make one of those of CODE from FIRST on that begin before END, as far as
   they are one block with at most one branch.  */

static void
join_instructions (struct machine_code *code, uint32_t first, uint64_t end)
{
  struct instruction *whole = &code->instructions.items[first];
  uint32_t next = first + 1;

  if (elf_image_machine (code->image) == EM_AARCH64)
    return;
  for (; next < code->instructions.length; next++)
    {
      const struct instruction *part = &code->instructions.items[next];
      if (part->address >= end || part->leader
	  || part->address != whole->address + whole->length
	  || whole->length + part->length > UINT8_MAX
	  || (whole->kind > INSTRUCTION_NOP && part->kind > INSTRUCTION_NOP))
	break;
      whole->length += part->length;
      if (part->kind > INSTRUCTION_NOP)
	{
	  whole->kind = part->kind;
	  whole->target = part->target;
	  whole->thunk = part->thunk;
	  whole->final = part->final;
	}
    }
  machine_code_remove (code, first + 1, next);
}

/* Apply the alternative SITE to CODE from the instruction FIRST on.  */

static void
apply_alternative (const struct patch_site *site, struct machine_code *code,
		   uint32_t first)
{
  uint64_t end = site->address + site->length;

  for (uint32_t i = first; i < code->instructions.length
			   && code->instructions.items[i].address < end;
       i++)
    {
      join_instructions (code, i, end);

      struct instruction *insn = &code->instructions.items[i];
      if (insn->kind == INSTRUCTION_INDIRECT_JUMP)
	insn->target = 0;
      if (insn->kind > INSTRUCTION_CONDITIONAL)
	insn->kind = INSTRUCTION_CONDITIONAL;
      insn->patched = true;
      insn->final = false;
    }

  /* The kernel keeps the target of a jump that it copies.  */
  size_t available;
  const uint8_t *bytes
    = elf_image_bytes (code->image, site->other, &available);
  size_t size = MIN (available, MIN (site->length, site->other_length));
  for (size_t offset = 0; offset < size;)
    {
      struct instruction other = { .address = site->other + offset };
      uint32_t index = machine_code_find (code, site->address + offset);

      code->instruction_set->decode (&other, bytes + offset, size - offset);
      offset += other.length;
      if (instruction_is_jump (&other) && other.target - site->other > size
	  && index != NO_INSTRUCTION
	  && machine_code_has_label (code, other.target))
	may_jump (code, &code->instructions.items[index], other.target);
    }
}

/* Apply those of SITES that lie in PART to CODE.  */

static void
apply_to_part (const patch_sites *sites, struct machine_code *code,
	       const struct elf_function *part)
{
  for (size_t i = COUNT_BELOW (*sites, address, part->start);
       i < sites->length && sites->items[i].address < part->end; i++)
    {
      const struct patch_site *site = &sites->items[i];
      uint32_t index = machine_code_find (code, site->address);
      if (index == NO_INSTRUCTION)
	continue;

      struct instruction *insn = &code->instructions.items[index];
      if (site->kind == SITE_ALTERNATIVE)
	apply_alternative (site, code, index);
      else if (site->kind == SITE_KEY
	       && machine_code_has_label (code, site->other))
	may_jump (code, insn, site->other);
      else if (site->kind == SITE_KEY && insn->kind == INSTRUCTION_JUMP)
	{
	  insn->kind = INSTRUCTION_CONDITIONAL;
	  insn->patched = true;
	}
      else if (site->kind == SITE_CALL && instruction_is_call (insn))
	{
	  insn->final = false;
	  insn->patched = true;
	}
    }
}

void
patch_sites_apply (const patch_sites *sites, struct machine_code *code)
{
  struct instruction *insns = code->instructions.items;
  size_t first = code->entry + (insns[code->entry].kind != INSTRUCTION_NOP);
  size_t end = first;

  /* -fpatchable-function-entry puts one-byte NOPs at the entry, or after its
     ENDBR.  No alignment is made of several.  */
  while (end < code->instructions.length && insns[end].kind == INSTRUCTION_NOP
	 && insns[end].length == 1)
    end++;
  for (size_t i = first;
       end - first >= code->instruction_set->call_length && i < end; i++)
    insns[i].patched = true;

  apply_to_part (sites, code, code->function);
  if (code->function->cold)
    apply_to_part (sites, code, code->function->cold);
}

bool
machine_code_needs_patch (const struct machine_code *code,
			  const struct instruction *insn, uint64_t address)
{
  if (!insn->patched)
    return insn->kind == INSTRUCTION_NOP;
  if (address - insn->address <= insn->length)
    return false;
  return (!instruction_is_branch (insn)
	  || (address != insn->target && !instruction_is_call (insn)
	      && machine_code_has_label (code, address)));
}

void
machine_code_patch (struct machine_code *code, uint64_t from, uint64_t to)
{
  uint32_t index = machine_code_find (code, from);
  struct instruction *insn = &code->instructions.items[index];

  if (machine_code_has_label (code, to))
    {
      may_jump (code, insn, to);
      return;
    }

  /* A call may take the place of several NOPs, and returns after them all.  */
  uint64_t end = insn->address + insn->length;
  for (uint32_t i = index + 1;
       end < from + code->instruction_set->call_length
       && i < code->instructions.length
       && code->instructions.items[i].kind == INSTRUCTION_NOP;
       i++)
    end += code->instructions.items[i].length;
  join_instructions (code, index, end);
  insn->kind = INSTRUCTION_CALL;
  insn->target = 0;
  insn->patched = true;
}
