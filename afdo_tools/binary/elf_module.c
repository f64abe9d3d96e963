/* Loading a kernel module as the kernel does.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A module is a relocatable object: it has no segments, and every section is
   at address 0.  A capture gives only the address where the module's code
   begins, so we must repeat the kernel's layout.  That puts the executable
   sections first, in the order of their headers and each at its alignment,
   except that those called .init* go elsewhere and are freed after loading.

   The relocations are then applied, so that the code has real branch targets
   and jump tables, and the DWARF real addresses.  Each undefined symbol gets
   a stand-in address of its own below the module.  */

#include "binary/elf_image.h"

#include "support/cursor.h"

/* Where the stand-ins begin, and how far apart they are.  */
#define FIRST_STAND_IN 0x10000
#define STAND_IN_SIZE 4

/* The module begins at a multiple of this, which is the largest page size. */
#define MODULE_ALIGNMENT 0x10000

/* The most memory that a module may take.  AArch64 kernels allow 128 MB.  */
#define ELF_MAX_MODULE_SIZE (UINT64_C (1) << 30)

/* The size of an entry in the PLT of an AArch64 module, and the alignment of
   the whole.  */
#define PLT_ENTRY_SIZE 12
#define PLT_ALIGNMENT 64

/* Return the first multiple of ALIGNMENT, if that is not 0, from VALUE on.  */

static uint64_t
round_up (uint64_t value, uint64_t alignment)
{
  return alignment ? (value + alignment - 1) / alignment * alignment : value;
}

/* Return the address that the undefined symbol SYMBOL_INDEX is given.  */

static uint64_t
stand_in (size_t symbol_index)
{
  return FIRST_STAND_IN + (uint64_t) symbol_index * STAND_IN_SIZE;
}

/* Return true if SECTION is code that stays while the module is loaded.  */

static bool
is_core_code (const struct elf_section *section)
{
  return (elf_section_is_code (section)
	  && strncmp (section->name, ".init", strlen (".init")) != 0);
}

/* Return the section of FILE that the relocations in SECTION apply to, or
   NULL if SECTION holds none.  */

static const struct elf_section *
relocated_section (const struct elf_file *file,
		   const struct elf_section *section)
{
  if (section->header.sh_type != SHT_RELA
      || section->header.sh_info >= file->sections.length)
    return NULL;
  return &file->sections.items[section->header.sh_info];
}

/* Return how many PLT entries an AArch64 kernel reserves for FILE, which has
   SYMBOLS: one for each distinct kind of branch from a section to a symbol
   outside it, and a spare.  */

static uint64_t
count_plt_entries (const struct elf_file *file,
		   const struct elf_symbols *symbols)
{
  /* The last section that jumps to each symbol, and that calls it.  */
  const void **seen = XCNEWVEC (const void *, 2 * symbols->count + 1);
  uint64_t count = 1;

  AFDO_VEC_FOR_EACH (section, file->sections)
    {
      const struct elf_section *code = relocated_section (file, section);
      GElf_Rela entry;

      if (!code || !is_core_code (code))
	continue;
      Elf_Data *data = elf_getdata (section->scn, NULL);
      for (int i = 0; gelf_getrela (data, i, &entry); i++)
	{
	  bool call = GELF_R_TYPE (entry.r_info) == R_AARCH64_CALL26;
	  size_t index = GELF_R_SYM (entry.r_info);
	  struct elf_symbol symbol;

	  if ((!call && GELF_R_TYPE (entry.r_info) != R_AARCH64_JUMP26)
	      || !elf_symbols_get (symbols, index, &symbol)
	      || symbol.section == code)
	    continue;
	  count += entry.r_addend != 0 || seen[2 * index + call] != code;
	  if (entry.r_addend == 0)
	    seen[2 * index + call] = code;
	}
    }
  free (seen);
  return count;
}

/* Return how many entries the ftrace trampoline of the AArch64 module FILE
   has: two before Linux 6.2, and one since.  */

static unsigned
count_trampoline_entries (const struct elf_file *file)
{
  static const char key[] = "vermagic=";
  const Elf_Data *info = elf_file_contents (file, ".modinfo");
  const char *item
    = info ? memmem (info->d_buf, info->d_size, key, strlen (key)) : NULL;

  if (!item)
    return 1;
  char *release
    = xstrndup (item, (const char *) info->d_buf + info->d_size - item);
  unsigned count = strverscmp (release + strlen (key), "6.2") < 0 ? 2 : 1;
  free (release);
  return count;
}

/* Turn the placeholder NAME of FILE, if there is one, into room for N_ENTRIES
   PLT entries at ALIGNMENT.  */

static void
reserve_plt (struct elf_file *file, const char *name, uint64_t n_entries,
	     uint64_t alignment)
{
  AFDO_VEC_FOR_EACH (section, file->sections)
    if (elf_section_is (section, name))
      {
	section->header.sh_type = SHT_NOBITS;
	section->header.sh_flags = SHF_ALLOC | SHF_EXECINSTR;
	section->header.sh_size = n_entries * PLT_ENTRY_SIZE;
	section->header.sh_addralign = alignment;
      }
}

/* Give addresses from *NEXT on to the core code of IMAGE if CODE, and
   otherwise to its other loaded sections.  */

static bool
place_sections (struct elf_image *image, bool code, uint64_t *next,
		struct afdo_diagnostics *diag)
{
  const struct elf_file *file = &image->file;

  AFDO_VEC_FOR_EACH (section, file->sections)
    {
      GElf_Shdr *header = &section->header;

      if (!(header->sh_flags & SHF_ALLOC) || is_core_code (section) != code)
	continue;
      if (MAX (*next, MAX (header->sh_size, header->sh_addralign))
	  > ELF_MAX_MODULE_SIZE)
	return afdo_fail (diag,
			  _ ("%s: the object is larger than a kernel module "
			     "can be, the limit ELF_MAX_MODULE_SIZE; give the "
			     "linked program"),
			  file->path);
      header->sh_addr = round_up (*next, header->sh_addralign);
      *next = header->sh_addr + header->sh_size;
      if (header->sh_type == SHT_NOBITS || header->sh_size == 0)
	continue;

      const Elf_Data *data = elf_getdata (section->scn, NULL);
      if (!data || !data->d_buf)
	return elf_file_damaged (file, section->name, diag);
      AFDO_VEC_PUSH (image->regions,
		     (struct elf_code_segment){ 0, header->sh_addr,
						data->d_size, data->d_buf });
    }
  return true;
}

/* Return the first address of the AArch64 module FILE that the workaround for
   erratum 843419 may move, or 0.  That makes the PLT longer, and keeps each
   ADRP out of the last 8 bytes of a 4 KiB page: it aligns the section so that
   the lowest clear bit of the offset, from bit 3 on, stays clear in the
   address.  */

static uint64_t
find_erratum_start (const struct elf_file *file)
{
  uint64_t start = UINT64_MAX;
  bool after_plt = false;
  GElf_Rela entry;

  AFDO_VEC_FOR_EACH (section, file->sections)
    {
      const struct elf_section *code = relocated_section (file, section);

      if (after_plt && is_core_code (section)
	  && section->header.sh_type != SHT_NOBITS)
	start = MIN (start, section->header.sh_addr);
      after_plt |= elf_section_is (section, ".plt");
      for (int i = 0;
	   code && is_core_code (code)
	   && gelf_getrela (elf_getdata (section->scn, NULL), i, &entry);
	   i++)
	{
	  uint64_t offset = entry.r_offset | 7, mask = offset ^ (offset + 1);
	  unsigned type = GELF_R_TYPE (entry.r_info);

	  if ((type == R_AARCH64_ADR_PREL_PG_HI21
	       || type == R_AARCH64_ADR_PREL_PG_HI21_NC)
	      && mask < 4096 && (code->header.sh_addr & mask) != 0)
	    start = MIN (start, code->header.sh_addr);
	}
    }
  return start == UINT64_MAX ? 0 : start;
}

uint64_t
elf_image_erratum_start (const struct elf_image *image)
{
  return image->erratum_start;
}

bool
elf_module_load (struct elf_image *image, struct afdo_diagnostics *diag)
{
  struct elf_file *file = &image->file;
  unsigned machine = file->header.e_machine;
  struct elf_symbols symbols;

  if (machine != EM_X86_64 && machine != EM_AARCH64)
    return afdo_fail (diag,
		      _ ("%s: only kernel modules for AArch64 and x86-64 can "
			 "be read; if this is an object file, give the linked "
			 "program"),
		      file->path);
  if (!elf_symbols_open (&symbols, file, SHT_SYMTAB, diag))
    return false;
  if (machine == EM_AARCH64)
    {
      reserve_plt (file, ".plt", count_plt_entries (file, &symbols),
		   PLT_ALIGNMENT);
      reserve_plt (file, ".text.ftrace_trampoline",
		   count_trampoline_entries (file), 4);
    }

  uint64_t base = round_up (stand_in (symbols.count), MODULE_ALIGNMENT);
  uint64_t next = base;
  if (!place_sections (image, true, &next, diag))
    return false;
  if (next != base)
    AFDO_VEC_PUSH (image->code,
		   (struct elf_code_segment){ 0, base, next - base, NULL });
  if (machine == EM_AARCH64)
    image->erratum_start = find_erratum_start (file);
  next = round_up (next + 1, MODULE_ALIGNMENT);
  if (!place_sections (image, false, &next, diag))
    return false;

  for (size_t i = 1; i < symbols.count; i++)
    {
      struct elf_symbol symbol;

      if (elf_symbols_get (&symbols, i, &symbol) && !symbol.defined)
	AFDO_VEC_PUSH (image->slots,
		       (struct elf_slot){ stand_in (i), symbol.name, 0 });
    }
  return elf_module_relocate (file, true, diag);
}

/* Stripping renumbers the sections, but keeps the loaded ones in order.  */

void
elf_module_copy_layout (struct elf_file *file, const struct elf_file *module)
{
  size_t next = 0;

  AFDO_VEC_FOR_EACH (section, file->sections)
    if (section->header.sh_flags & SHF_ALLOC)
      for (size_t i = next; i < module->sections.length; i++)
	if (strcmp (module->sections.items[i].name, section->name) == 0)
	  {
	    section->header.sh_addr = module->sections.items[i].header.sh_addr;
	    next = i + 1;
	    break;
	  }
}

/* What a relocation's value is measured from.  */

enum origin
{
  FROM_ZERO,
  FROM_PLACE,

  /* The page of the place, to the page of the target, split as in ADRP.  */
  FROM_PAGE
};

/* How to apply a relocation.  */

struct howto
{
  uint16_t machine;
  uint16_t type;

  /* The bytes that it changes.  */
  uint8_t size;
  enum origin origin : 8;

  /* For an AArch64 instruction, WIDTH bits of the value from bit SHIFT on go
     to bit POSITION.  WIDTH is 0 for plain data.  */
  uint8_t shift;
  uint8_t width;
  uint8_t position;
};

/* The relocations that bear on control flow and on DWARF.  */

static const struct howto howtos[]
  = { { EM_X86_64, R_X86_64_32, 4, FROM_ZERO, 0, 0, 0 },
      { EM_X86_64, R_X86_64_64, 8, FROM_ZERO, 0, 0, 0 },
      { EM_X86_64, R_X86_64_32S, 4, FROM_ZERO, 0, 0, 0 },
      { EM_X86_64, R_X86_64_PC32, 4, FROM_PLACE, 0, 0, 0 },
      { EM_X86_64, R_X86_64_PLT32, 4, FROM_PLACE, 0, 0, 0 },
      { EM_X86_64, R_X86_64_PC64, 8, FROM_PLACE, 0, 0, 0 },
      { EM_AARCH64, R_AARCH64_ABS32, 4, FROM_ZERO, 0, 0, 0 },
      { EM_AARCH64, R_AARCH64_ABS64, 8, FROM_ZERO, 0, 0, 0 },
      { EM_AARCH64, R_AARCH64_PREL32, 4, FROM_PLACE, 0, 0, 0 },
      { EM_AARCH64, R_AARCH64_PREL64, 8, FROM_PLACE, 0, 0, 0 },
      { EM_AARCH64, R_AARCH64_CALL26, 4, FROM_PLACE, 2, 26, 0 },
      { EM_AARCH64, R_AARCH64_JUMP26, 4, FROM_PLACE, 2, 26, 0 },
      { EM_AARCH64, R_AARCH64_CONDBR19, 4, FROM_PLACE, 2, 19, 5 },
      { EM_AARCH64, R_AARCH64_TSTBR14, 4, FROM_PLACE, 2, 14, 5 },
      { EM_AARCH64, R_AARCH64_ADR_PREL_PG_HI21, 4, FROM_PAGE, 14, 19, 5 },
      { EM_AARCH64, R_AARCH64_ADD_ABS_LO12_NC, 4, FROM_ZERO, 0, 12, 10 },
      { EM_AARCH64, R_AARCH64_LDST64_ABS_LO12_NC, 4, FROM_ZERO, 3, 9, 10 },
      { 0 } };

/* Return WORD with the low WIDTH bits of VALUE put in at bit POSITION.  */

static uint32_t
insert_bits (uint32_t word, uint64_t value, unsigned width, unsigned position)
{
  uint32_t mask = ((UINT32_C (1) << width) - 1) << position;

  return (word & ~mask) | (value << position & mask);
}

/* Make BYTES, which are at the address PLACE, refer to TARGET as HOWTO says.
   Data is BIG_ENDIAN or not; instructions never are.  */

static void
patch (uint8_t *bytes, uint64_t place, uint64_t target,
       const struct howto *howto, bool big_endian)
{
  uint64_t value = target;

  if (howto->origin == FROM_PLACE)
    value -= place;
  else if (howto->origin == FROM_PAGE)
    value -= place & ~UINT64_C (0xfff);

  if (howto->width != 0)
    {
      uint32_t word = afdo_load_le32 (bytes);

      if (howto->origin == FROM_PAGE)
	word = insert_bits (word, value >> 12, 2, 29);
      value = insert_bits (word, value >> howto->shift, howto->width,
			   howto->position);
      big_endian = false;
    }
  for (unsigned i = 0; i < howto->size; i++)
    bytes[big_endian ? howto->size - 1 - i : i] = value >> 8 * i;
}

/* Apply the relocations in SECTION, which refer to SYMBOLS, to TARGET.  */

static bool
relocate_section (const struct elf_section *section,
		  const struct elf_section *target,
		  const struct elf_symbols *symbols)
{
  const struct elf_file *file = symbols->file;
  Elf_Data *data = elf_getdata (section->scn, NULL);
  const Elf_Data *contents = elf_getdata (target->scn, NULL);
  GElf_Rela entry;

  /* Never write over the tables that are being read.  */
  if (!data || !contents || !contents->d_buf || contents == symbols->names
      || contents->d_type == ELF_T_SYM || contents->d_type == ELF_T_RELA)
    return false;

  for (int i = 0; gelf_getrela (data, i, &entry); i++)
    {
      const struct howto *howto = howtos;
      size_t index = GELF_R_SYM (entry.r_info);
      struct elf_symbol symbol;

      while (howto->machine
	     && (howto->machine != file->header.e_machine
		 || howto->type != GELF_R_TYPE (entry.r_info)))
	howto++;
      if (!howto->machine)
	continue;
      if (!elf_symbols_get (symbols, index, &symbol)
	  || entry.r_offset > contents->d_size
	  || howto->size > contents->d_size - entry.r_offset)
	return false;
      if (!symbol.defined && index != 0)
	symbol.address = stand_in (index);
      patch ((uint8_t *) contents->d_buf + entry.r_offset,
	     target->header.sh_addr + entry.r_offset,
	     symbol.address + entry.r_addend, howto,
	     elf_file_big_endian (file));
    }
  return true;
}

bool
elf_module_relocate (const struct elf_file *file, bool loaded,
		     struct afdo_diagnostics *diag)
{
  struct elf_symbols symbols;

  if (!elf_symbols_open (&symbols, file, SHT_SYMTAB, diag))
    return false;

  AFDO_VEC_FOR_EACH (section, file->sections)
    {
      const struct elf_section *target = relocated_section (file, section);

      if (target && target->header.sh_type != SHT_NOBITS
	  && target->header.sh_size != 0
	  && ((target->header.sh_flags & SHF_ALLOC) != 0) == loaded
	  && !relocate_section (section, target, &symbols))
	return elf_file_damaged (file, section->name, diag);
    }
  return true;
}
