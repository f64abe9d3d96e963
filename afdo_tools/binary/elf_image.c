/* A program, library, kernel or module as it lies in memory.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"

#include "binary/code_checksum.h"
#include "binary/symbol_dirs.h"
#include "support/sorted_search.h"

/* The most executable segments that a binary may have.  Linkers make one or
   two, and they are searched in turn.  */
#define ELF_MAX_CODE_SEGMENTS 1024

/* Return true if DYNAMIC, a segment of FILE, says that it is a program.  */

static bool
is_marked_pie (const struct elf_file *file, const GElf_Phdr *dynamic)
{
  Elf_Data *data = elf_getdata_rawchunk (file->elf, dynamic->p_offset,
					 dynamic->p_filesz, ELF_T_DYN);
  GElf_Dyn entry;

  for (int i = 0; data && gelf_getdyn (data, i, &entry); i++)
    if (entry.d_tag == DT_DEBUG
	|| (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE)))
      return true;
  return false;
}

/* Fill in the regions and code of IMAGE from its program headers.  */

static bool
read_segments (struct elf_image *image, struct afdo_diagnostics *diag)
{
  const struct elf_file *file = &image->file;
  size_t count;

  if (elf_getphdrnum (file->elf, &count) != 0)
    return elf_file_damaged (file, _ ("program headers"), diag);

  image->is_program = file->header.e_type == ET_EXEC;
  for (size_t i = 0; i < count; i++)
    {
      GElf_Phdr header;

      if (!gelf_getphdr (file->elf, i, &header))
	return elf_file_damaged (file, _ ("program headers"), diag);
      if (header.p_type == PT_DYNAMIC)
	image->is_program |= is_marked_pie (file, &header);
      if (header.p_type != PT_LOAD || header.p_filesz == 0)
	continue;
      if (header.p_offset > file->size
	  || header.p_filesz > file->size - header.p_offset
	  || header.p_vaddr + header.p_filesz < header.p_vaddr)
	return elf_file_damaged (file, _ ("a segment is past its end"), diag);

      struct elf_code_segment segment
	= { header.p_offset, header.p_vaddr, header.p_filesz,
	    file->bytes + header.p_offset };
      AFDO_VEC_PUSH (image->regions, segment);
      if (header.p_flags & PF_X)
	AFDO_VEC_PUSH (image->code, segment);
    }

  if (image->code.length > ELF_MAX_CODE_SEGMENTS)
    return afdo_fail (diag,
		      _ ("%s: more than %d executable segments, the limit "
			 "ELF_MAX_CODE_SEGMENTS; link it with fewer"),
		      file->path, ELF_MAX_CODE_SEGMENTS);
  return true;
}

/* Order segments by address.  */

static int
compare_segments (const void *left, const void *right)
{
  const struct elf_code_segment *a = left;
  const struct elf_code_segment *b = right;

  return AFDO_COMPARE (a->address, b->address);
}

/* Fill in IMAGE, whose file is open.  */

static bool
read_image (struct elf_image *image, struct afdo_diagnostics *diag)
{
  const struct elf_file *file = &image->file;
  struct elf_symbols *symbols = &image->symbols;

  if (elf_file_lacks_code (file))
    return afdo_fail (diag,
		      _ ("%s: this is a separate debug file, with no code; "
			 "give the program itself, stripped or not, and name "
			 "this file's directory with --symdir"),
		      file->path);
  if (file->header.e_type == ET_CORE)
    return afdo_fail (diag,
		      _ ("%s: this is a core dump; give the program that was "
			 "recorded"),
		      file->path);

  if (file->header.e_type == ET_REL
	? !elf_module_load (image, diag)
	: !read_segments (image, diag) || !elf_find_slots (image, diag))
    return false;
  if (image->code.length == 0)
    return afdo_fail (
      diag,
      _ ("%s: the file holds no machine code; give the program "
	 "or library that was recorded"),
      file->path);

  AFDO_VEC_SORT (image->regions, compare_segments);
  AFDO_VEC_SORT (image->code, compare_segments);

  if (!elf_file_has_dwarf (file)
      && debug_files_find_separate (&image->debug_file, file, image->dirs,
				    &image->stale_debug_path)
      && file->header.e_type == ET_REL)
    elf_module_copy_layout (&image->debug_file, file);

  /* A debug file has the symbols that strip removed.  */
  if (!elf_symbols_open (symbols, &image->debug_file, SHT_SYMTAB, diag)
      || (symbols->count == 0
	  && !elf_symbols_open (symbols, file, SHT_SYMTAB, diag))
      || (symbols->count == 0
	  && !elf_symbols_open (symbols, file, SHT_DYNSYM, diag)))
    return false;
  bolt_tables_read (&image->bolt, file);
  elf_find_functions (image);
  return true;
}

struct elf_image *
elf_image_open (const char *path, const struct symbol_dirs *dirs,
		struct afdo_diagnostics *diag)
{
  struct elf_image *image = XCNEW (struct elf_image);

  image->dirs = dirs;
  if (elf_file_open (&image->file, path, diag) && read_image (image, diag))
    return image;
  elf_image_close (image);
  return NULL;
}

void
elf_image_close (struct elf_image *image)
{
  if (!image)
    return;
  elf_file_close (&image->file);
  elf_file_close (&image->debug_file);
  free (image->stale_debug_path);
  AFDO_VEC_FREE (image->regions);
  AFDO_VEC_FREE (image->code);
  AFDO_VEC_FREE (image->functions);
  AFDO_VEC_FREE (image->starts);
  AFDO_VEC_FREE (image->slots);
  AFDO_VEC_FREE (image->aliases);
  AFDO_VEC_FREE (image->bolt.fragments);
  AFDO_VEC_FREE (image->bolt.entries);
  free (image);
}

void
elf_image_release (const struct elf_image *image)
{
  elf_file_release (&image->file);
}

const char *
elf_image_path (const struct elf_image *image)
{
  return image->file.path;
}

unsigned
elf_image_machine (const struct elf_image *image)
{
  return image->file.header.e_machine;
}

bool
elf_image_is_kernel (const struct elf_image *image)
{
  /* A 64-bit kernel is linked in the upper half of the address space.  */
  return image->file.header.e_type == ET_REL
	 || (int64_t) AFDO_VEC_LAST (image->code).address < 0;
}

unsigned
elf_image_type (const struct elf_image *image)
{
  return image->file.header.e_type;
}

unsigned
elf_image_address_size (const struct elf_image *image)
{
  return image->file.header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

bool
elf_image_big_endian (const struct elf_image *image)
{
  return elf_file_big_endian (&image->file);
}

const uint8_t *
elf_image_build_id (const struct elf_image *image, size_t *size)
{
  *size = image->file.build_id_size;
  return image->file.build_id;
}

const struct elf_code_segment *
elf_image_code_segments (const struct elf_image *image, size_t *n)
{
  *n = image->code.length;
  return image->code.items;
}

bool
elf_image_segment_beside (const struct elf_image *image,
			  const struct elf_code_segment *code, bool after,
			  struct elf_code_segment *segment)
{
  size_t index
    = COUNT_UP_TO (image->regions, address, code->address) - (after ? 0 : 2);

  if (index >= image->regions.length || elf_image_type (image) == ET_REL)
    return false;
  *segment = image->regions.items[index];
  return true;
}

bool
elf_image_is_program (const struct elf_image *image)
{
  return image->is_program;
}

uint64_t
elf_image_code_checksum (const struct elf_image *image)
{
  uint64_t sum = CODE_CHECKSUM_START;

  AFDO_VEC_FOR_EACH (section, image->file.sections)
    if (elf_section_is_code (section))
      {
	size_t size;
	const uint8_t *bytes
	  = elf_image_bytes (image, section->header.sh_addr, &size);
	sum = code_checksum_add (sum, bytes,
				 MIN (size, section->header.sh_size));
      }
  return sum;
}

uint64_t
elf_image_lowest_address (const struct elf_image *image)
{
  return image->regions.items[0].address;
}

bool
elf_image_offset_to_address (const struct elf_image *image, uint64_t offset,
			     uint64_t *address)
{
  AFDO_VEC_FOR_EACH (segment, image->code)
    if (offset - segment->offset < segment->size)
      {
	*address = offset - segment->offset + segment->address;
	return true;
      }
  return false;
}

const struct elf_code_segment *
elf_image_code_at (const struct elf_image *image, uint64_t address)
{
  AFDO_VEC_FOR_EACH (segment, image->code)
    if (address - segment->address < segment->size)
      return segment;
  return NULL;
}

bool
elf_image_address_to_offset (const struct elf_image *image, uint64_t address,
			     uint64_t *offset)
{
  const struct elf_code_segment *segment = elf_image_code_at (image, address);

  if (segment)
    *offset = address - segment->address + segment->offset;
  return segment != NULL;
}

bool
elf_image_symbol_address (const struct elf_image *image, const char *name,
			  uint64_t *address)
{
  /* Go backward, to meet the global symbols first.  */
  for (size_t i = image->symbols.count; i-- > 0;)
    {
      struct elf_symbol symbol;

      if (elf_symbols_get (&image->symbols, i, &symbol) && symbol.defined
	  && strcmp (symbol.name, name) == 0)
	{
	  *address = symbol.address;
	  return true;
	}
    }
  return false;
}

const uint8_t *
elf_image_bytes (const struct elf_image *image, uint64_t address, size_t *size)
{
  size_t above = COUNT_UP_TO (image->regions, address, address);
  const struct elf_code_segment *region
    = above ? &image->regions.items[above - 1] : NULL;

  *size = 0;
  if (!region || address - region->address >= region->size)
    return NULL;
  *size = region->size - (address - region->address);
  return region->bytes + (address - region->address);
}

const struct elf_function *
elf_image_functions (const struct elf_image *image, size_t *n)
{
  *n = image->functions.length;
  return image->functions.items;
}

const struct elf_function *
elf_image_function_at (const struct elf_image *image, uint64_t address)
{
  size_t above = count_up_to (image->starts.items, image->starts.length,
			      sizeof (uint64_t), 0, sizeof address, address);

  if (above == 0 || address >= image->functions.items[above - 1].end)
    return NULL;
  return &image->functions.items[above - 1];
}

bool
elf_function_is_thunk (const struct elf_function *function)
{
  const char *name = function->name;
  return strncmp (name, "_ZT", 3) == 0 && name[3] && strchr ("chv", name[3]);
}

const struct elf_function *
function_holding (const struct elf_image *image, uint64_t address)
{
  const struct elf_function *part = elf_image_function_at (image, address);

  return part && part->parent ? part->parent : part;
}
