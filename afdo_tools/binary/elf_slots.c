/* Pointers that are filled in at load time, and calls through them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"

#include "support/cursor.h"
#include "support/sorted_search.h"

/* Return true if a dynamic relocation of TYPE for MACHINE stores the value of
   its symbol, if it has one, plus its addend.  */

static bool
stores_address (unsigned machine, unsigned type)
{
  if (machine == EM_X86_64)
    return (type == R_X86_64_RELATIVE || type == R_X86_64_64
	    || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT);
  return (machine == EM_AARCH64
	  && (type == R_AARCH64_RELATIVE || type == R_AARCH64_ABS64
	      || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT));
}

/* Add a slot to IMAGE for each relocation in DATA, which refer to SYMBOLS.  */

static void
add_slots (struct elf_image *image, Elf_Data *data,
	   const struct elf_symbols *symbols)
{
  GElf_Rela entry;

  for (int i = 0; gelf_getrela (data, i, &entry); i++)
    {
      struct elf_slot slot = { .address = entry.r_offset };
      struct elf_symbol symbol;

      if (GELF_R_TYPE (entry.r_info) == 0)
	continue;
      if (!stores_address (elf_image_machine (image),
			   GELF_R_TYPE (entry.r_info)))
	slot.value = 0;
      else if (GELF_R_SYM (entry.r_info) == 0)
	slot.value = entry.r_addend;
      else if (elf_symbols_get (symbols, GELF_R_SYM (entry.r_info), &symbol))
	{
	  slot.name = symbol.name;
	  if (symbol.defined && symbol.type != STT_GNU_IFUNC)
	    slot.value = symbol.address + entry.r_addend;
	}
      AFDO_VEC_PUSH (image->slots, slot);
    }
}

/* Order slots by address.  */

static int
compare_slots (const void *left, const void *right)
{
  const struct elf_slot *a = left;
  const struct elf_slot *b = right;

  return AFDO_COMPARE (a->address, b->address);
}

/* SHT_REL and SHT_RELR need no slots: their addends are in place.  */

bool
elf_find_slots (struct elf_image *image, struct afdo_diagnostics *diag)
{
  const struct elf_file *file = &image->file;
  struct elf_symbols symbols;
  size_t total = 0;

  if (!elf_symbols_open (&symbols, file, SHT_DYNSYM, diag))
    return false;

  AFDO_VEC_FOR_EACH (section, file->sections)
    if (section->header.sh_type == SHT_RELA
	&& (section->header.sh_flags & SHF_ALLOC))
      {
	Elf_Data *data = elf_getdata (section->scn, NULL);

	if (!data || (total += data->d_size) > file->size)
	  return elf_file_damaged (file, section->name, diag);
	add_slots (image, data, &symbols);
      }
  AFDO_VEC_SORT (image->slots, compare_slots);
  return true;
}

/* Return the slot of IMAGE at ADDRESS, or NULL.  */

static const struct elf_slot *
slot_at (const struct elf_image *image, uint64_t address)
{
  size_t above = COUNT_UP_TO (image->slots, address, address);

  if (above == 0 || image->slots.items[above - 1].address != address)
    return NULL;
  return &image->slots.items[above - 1];
}

bool
elf_image_read_pointer (const struct elf_image *image, uint64_t address,
			uint64_t *value)
{
  const struct elf_slot *slot = slot_at (image, address);
  struct afdo_cursor cursor = { .big_endian = elf_image_big_endian (image) };

  if (slot)
    {
      *value = slot->value;
      return slot->value != 0;
    }
  cursor.data = elf_image_bytes (image, address, &cursor.size);
  *value = (elf_image_address_size (image) == 4 ? afdo_cursor_u32 (&cursor)
						: afdo_cursor_u64 (&cursor));
  return !cursor.overrun;
}

/* If the bytes at CURSOR are the string PREFIX, step over them and return
   true.  */

static bool
skip_prefix (struct afdo_cursor *cursor, const char *prefix)
{
  size_t length = strlen (prefix);

  return (afdo_cursor_left (cursor) >= length
	  && memcmp (cursor->data + cursor->offset, prefix, length) == 0
	  && afdo_cursor_take (cursor, length));
}

/* Return the address of the pointer that the x86-64 stub at ADDRESS, whose
   code is at CURSOR, jumps through.  Return 0 if this is no stub.  */

static uint64_t
x86_64_stub_pointer (struct afdo_cursor *cursor, uint64_t address)
{
  /* endbr64; mold's "mov $index, %r11d"; the bnd prefix.  */
  skip_prefix (cursor, "\xf3\x0f\x1e\xfa");
  if (skip_prefix (cursor, "\x41\xbb"))
    afdo_cursor_u32 (cursor);
  skip_prefix (cursor, "\xf2");

  /* jmp *distance(%rip).  */
  if (!skip_prefix (cursor, "\xff\x25"))
    return 0;
  int32_t distance = afdo_cursor_u32 (cursor);
  return address + cursor->offset + distance;
}

/* The same for AArch64.  */

static uint64_t
aarch64_stub_pointer (struct afdo_cursor *cursor, uint64_t address)
{
  /* bti c.  */
  if (skip_prefix (cursor, "\x5f\x24\x03\xd5"))
    address += 4;

  /* adrp x16, page; ldr x17, [x16, #offset].  */
  uint32_t adrp = afdo_cursor_u32 (cursor);
  uint32_t load = afdo_cursor_u32 (cursor);
  if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
    return 0;

  uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
  pages = (pages ^ 0x100000) - 0x100000;
  return ((address >> 12) + pages) * 4096 + (load >> 10 & 0xfff) * 8;
}

/* Return the slot that a call through ADDRESS of IMAGE uses, or NULL.  */

static const struct elf_slot *
import_slot (const struct elf_image *image, uint64_t address)
{
  const struct elf_slot *slot = slot_at (image, address);
  struct afdo_cursor cursor = { 0 };

  if (slot || elf_image_function_at (image, address))
    return slot;

  cursor.data = elf_image_bytes (image, address, &cursor.size);
  if (elf_image_machine (image) == EM_X86_64)
    return slot_at (image, x86_64_stub_pointer (&cursor, address));
  if (elf_image_machine (image) == EM_AARCH64)
    return slot_at (image, aarch64_stub_pointer (&cursor, address));
  return NULL;
}

const char *
elf_image_import_name (const struct elf_image *image, uint64_t address)
{
  const struct elf_slot *slot = import_slot (image, address);

  return slot ? slot->name : NULL;
}

const struct elf_function *
elf_image_import_definition (const struct elf_image *image, uint64_t address)
{
  const struct elf_slot *slot = import_slot (image, address);
  const struct elf_function *function
    = slot && slot->value ? elf_image_function_at (image, slot->value) : NULL;

  return function && function->start == slot->value ? function : NULL;
}
