/* An ELF file's headers and sections.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

/* The most that a compressed section may grow by.  Real ones grow less than
   twentyfold, and zlib cannot do more than this.  */
#define ELF_MAX_EXPANSION 1032

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

bool
elf_file_damaged (const struct elf_file *file, const char *what,
		  struct afdo_diagnostics *diag)
{
  return afdo_fail (diag,
		    _ ("%s: the file is damaged or cut short (%s); copy or "
		       "build it again"),
		    file->path, what);
}

/* Fill in the sections of FILE.  */

static bool
read_sections (struct elf_file *file, struct afdo_diagnostics *diag)
{
  size_t count;
  size_t names;

  if (file->header.e_shoff == 0)
    return true;

  /* libelf takes headers past the end of the file for none at all.  */
  if (elf_getshdrnum (file->elf, &count) != 0 || count == 0
      || elf_getshdrstrndx (file->elf, &names) != 0)
    return elf_file_damaged (file, _ ("section headers"), diag);

  for (size_t i = 0; i < count; i++)
    {
      struct elf_section section = { .scn = elf_getscn (file->elf, i) };

      if (!gelf_getshdr (section.scn, &section.header))
	return elf_file_damaged (file, _ ("section headers"), diag);
      section.name = elf_strptr (file->elf, names, section.header.sh_name);
      if (!section.name)
	return elf_file_damaged (file, _ ("section names"), diag);
      section.zdebug = strncmp (section.name, ".zdebug", 7) == 0;
      AFDO_VEC_PUSH (file->sections, section);
    }
  return true;
}

/* Map FILE, whose descriptor is open, and read its headers.  */

static bool
read_headers (struct elf_file *file, struct afdo_diagnostics *diag)
{
  struct stat status;

  if (fstat (file->fd, &status) != 0 || !S_ISREG (status.st_mode))
    return afdo_fail (diag,
		      _ ("%s: not a regular file; give the program or library "
			 "that was recorded"),
		      file->path);

  /* Distributions compress kernel modules as a whole.  */
  file->elf = (strstr (lbasename (file->path), ".ko.")
		 ? dwelf_elf_begin (file->fd)
		 : elf_begin (file->fd, ELF_C_READ_MMAP_PRIVATE, NULL));
  if (!file->elf)
    return elf_file_damaged (file, elf_errmsg (-1), diag);
  if (elf_kind (file->elf) != ELF_K_ELF)
    return afdo_fail (diag,
		      _ ("%s: not an ELF file; give the program or library "
			 "that was recorded, not a script or an archive"),
		      file->path);

  file->bytes = (const uint8_t *) elf_rawfile (file->elf, &file->size);
  if (!file->bytes || !gelf_getehdr (file->elf, &file->header))
    return elf_file_damaged (file, elf_errmsg (-1), diag);
  if (!read_sections (file, diag))
    return false;

  const void *build_id;
  ssize_t size = dwelf_elf_gnu_build_id (file->elf, &build_id);
  if (size > 0)
    {
      file->build_id = build_id;
      file->build_id_size = size;
    }
  return true;
}

bool
elf_file_open (struct elf_file *file, const char *path,
	       struct afdo_diagnostics *diag)
{
  elf_version (EV_CURRENT);
  *file = (struct elf_file){ 0 };

  /* Do not wait for a writer if this is a named pipe.  */
  int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return afdo_fail (diag, _ ("%s: cannot open the binary: %s"), path,
		      xstrerror (errno));

  file->fd = fd;
  file->path = xstrdup (path);
  if (read_headers (file, diag))
    return true;
  elf_file_close (file);
  return false;
}

bool
elf_file_try_open (struct elf_file *file, const char *path)
{
  struct afdo_diagnostics ignored = { 0 };
  bool opened = elf_file_open (file, path, &ignored);

  afdo_diagnostics_clear (&ignored);
  return opened;
}

void
elf_file_close (struct elf_file *file)
{
  if (!file->path)
    return;
  elf_end (file->elf);
  close (file->fd);
  AFDO_VEC_FOR_EACH (section, file->sections)
    free (section->buffer);
  AFDO_VEC_FREE (file->sections);
  free (file->path);
  *file = (struct elf_file){ 0 };
}

bool
elf_section_is (const struct elf_section *section, const char *name)
{
  return (section->zdebug ? strcmp (section->name + 2, name + 1)
			  : strcmp (section->name, name))
	 == 0;
}

struct elf_section *
elf_file_section (const struct elf_file *file, const char *name)
{
  AFDO_VEC_FOR_EACH (section, file->sections)
    if (section->header.sh_type != SHT_NOBITS && section->header.sh_size != 0
	&& elf_section_is (section, name))
      return section;
  return NULL;
}

Elf_Data *
elf_file_contents (const struct elf_file *file, const char *name)
{
  const struct elf_section *section = elf_file_section (file, name);
  Elf_Data *data = section ? elf_getdata (section->scn, NULL) : NULL;

  return data && data->d_buf && data->d_size ? data : NULL;
}

void
elf_file_release (const struct elf_file *file)
{
  uint64_t page = getpagesize ();

  /* We have written only to those of a relocatable object.  To map the others
     anew is right even if libelf has read the file instead.  */
  if (file->header.e_type == ET_REL || (uintptr_t) file->bytes % page != 0)
    return;
  AFDO_VEC_FOR_EACH (section, file->sections)
    {
      uint64_t offset = MIN (section->header.sh_offset, file->size);
      uint64_t size = MIN (section->header.sh_size, file->size - offset);
      uint64_t start = offset / page * page + page;
      uint64_t end = (offset + size) / page * page;

      if (section->header.sh_type == SHT_NOBITS || start >= end)
	continue;

      /* cppcheck-suppress leakReturnValNotUsed */
      if (mmap ((void *) (file->bytes + start), end - start,
		PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file->fd,
		start)
	  == MAP_FAILED)
	xmalloc_failed (end - start);
    }
}

/* Decompress FILE's SECTION into SIZE bytes with zstd, which libelf knows
   only from release 0.189, and only if it was built to.  */

static bool
decompress_zstd (const struct elf_file *file, struct elf_section *section,
		 size_t size)
{
  Elf_Data *data = elf_getdata (section->scn, NULL);
  Elf_Data *raw = elf_rawdata (section->scn, NULL);
  size_t skip = gelf_fsize (file->elf, ELF_T_CHDR, 1, EV_CURRENT);
  GElf_Shdr header = section->header;

  section->buffer = malloc (size);
  if (!raw || !section->buffer
      || (ZSTD_decompress (section->buffer, size,
			   (const char *) data->d_buf + skip,
			   data->d_size - skip)
	  != size))
    return false;

  /* libdw reads the raw data from release 0.189, and the other before.  */
  raw->d_buf = data->d_buf = section->buffer;
  raw->d_size = data->d_size = size;
  raw->d_type = data->d_type = ELF_T_BYTE;
  header.sh_flags &= ~SHF_COMPRESSED;
  return gelf_update_shdr (section->scn, &header);
}

bool
elf_file_decompress (const struct elf_file *file, struct elf_section *section,
		     struct afdo_diagnostics *diag)
{
  bool sound = true;
  GElf_Chdr header;

  if (!(section->header.sh_flags & SHF_COMPRESSED))
    sound = !section->zdebug || elf_compress_gnu (section->scn, 0, 0) >= 0;
  else if (!gelf_getchdr (section->scn, &header))
    sound = false;
  else if (header.ch_size / ELF_MAX_EXPANSION > section->header.sh_size)
    return afdo_fail (diag,
		      _ ("%s: section %s grows more than %d times, the limit "
			 "ELF_MAX_EXPANSION; if it is sound, use objcopy "
			 "--decompress-debug-sections"),
		      file->path, section->name, ELF_MAX_EXPANSION);
  else if (header.ch_type == ELFCOMPRESS_ZSTD)
    sound = decompress_zstd (file, section, header.ch_size);
  else
    sound = elf_compress (section->scn, 0, 0) >= 0;

  if (!sound || !elf_getdata (section->scn, NULL))
    return elf_file_damaged (file, section->name, diag);
  return true;
}

bool
elf_file_has_dwarf (const struct elf_file *file)
{
  return elf_file_section (file, ".debug_info") != NULL;
}

bool
elf_file_lacks_code (const struct elf_file *file)
{
  bool listed = false;

  AFDO_VEC_FOR_EACH (section, file->sections)
    if (elf_section_is_code (section) && section->header.sh_size != 0)
      {
	if (section->header.sh_type != SHT_NOBITS)
	  return false;
	listed = true;
      }
  return listed;
}

bool
elf_symbols_open (struct elf_symbols *symbols, const struct elf_file *file,
		  unsigned type, struct afdo_diagnostics *diag)
{
  const struct elf_section *table = NULL;

  *symbols = (struct elf_symbols){ .file = file };
  AFDO_VEC_FOR_EACH (section, file->sections)
    if (section->header.sh_type == type)
      table = section;
    else if (section->header.sh_type == SHT_SYMTAB_SHNDX && type == SHT_SYMTAB)
      symbols->extended_indices = elf_getdata (section->scn, NULL);
  if (!table)
    return true;

  symbols->data = elf_getdata (table->scn, NULL);
  symbols->names
    = elf_getdata (elf_getscn (file->elf, table->header.sh_link), NULL);

  const Elf_Data *names = symbols->names;
  if (!symbols->data || symbols->data->d_type != ELF_T_SYM || !names
      || !names->d_buf || names->d_size == 0
      || ((const char *) names->d_buf)[names->d_size - 1] != '\0')
    return elf_file_damaged (file, table->name, diag);
  symbols->count
    = symbols->data->d_size / gelf_fsize (file->elf, ELF_T_SYM, 1, EV_CURRENT);
  return true;
}

bool
elf_symbols_get (const struct elf_symbols *symbols, size_t index,
		 struct elf_symbol *symbol)
{
  const struct elf_file *file = symbols->file;
  GElf_Sym entry;
  Elf32_Word section;

  if (index >= symbols->count
      || !gelf_getsymshndx (symbols->data, symbols->extended_indices, index,
			    &entry, &section)
      || entry.st_name >= symbols->names->d_size)
    return false;

  *symbol = (struct elf_symbol){
    .name = (const char *) symbols->names->d_buf + entry.st_name,
    .address = entry.st_value,
    .size = entry.st_size,
    .defined = entry.st_shndx != SHN_UNDEF,
    .type = GELF_ST_TYPE (entry.st_info),
    .binding = GELF_ST_BIND (entry.st_info),
    .visibility = GELF_ST_VISIBILITY (entry.st_other),
  };

  if (entry.st_shndx != SHN_XINDEX)
    section = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : SHN_UNDEF;
  if (section != SHN_UNDEF && section < file->sections.length)
    {
      symbol->section = &file->sections.items[section];
      if (file->header.e_type == ET_REL)
	symbol->address += symbol->section->header.sh_addr;
    }

  /* The low bit only marks Thumb code.  */
  if (file->header.e_machine == EM_ARM && symbol->type == STT_FUNC)
    symbol->address &= ~(uint64_t) 1;
  return true;
}
