/* An ELF file's headers and sections.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ELF_FILE_H
#define AFDO_ELF_FILE_H

#include "support/diagnostic.h"

#include <gelf.h>

struct elf_section
{
  Elf_Scn *scn;
  const char *name;

  /* In a relocatable object, SH_ADDR is the address that we gave it.  */
  GElf_Shdr header;

  /* True if it is compressed in the old GNU way.  */
  bool zdebug;

  /* The memory that it was decompressed into, unless libelf owns that.  */
  void *buffer;
};

/* An open file, mapped so that changes stay in memory.  All zeros is a closed
   one.  libelf does no locking, so only one thread may call it.  */

struct elf_file
{
  char *path;
  Elf *elf;

  /* Stays open, since libdw finds the file's directory through it.  */
  int fd;

  GElf_Ehdr header;

  /* The whole file.  */
  const uint8_t *bytes;
  size_t size;

  /* By index.  */
  AFDO_VEC (struct elf_section) sections;

  /* NULL and 0 if there is none.  */
  const uint8_t *build_id;
  size_t build_id_size;
};

/* A symbol table.  All zeros is an empty one.  */

struct elf_symbols
{
  const struct elf_file *file;
  Elf_Data *data;
  Elf_Data *extended_indices;
  const Elf_Data *names;
  size_t count;
};

struct elf_symbol
{
  const char *name;
  uint64_t address;
  uint64_t size;

  /* NULL for an undefined or absolute symbol.  */
  const struct elf_section *section;
  bool defined;

  /* An STT_*, an STB_* and an STV_* value.  */
  uint8_t type;
  uint8_t binding;
  uint8_t visibility;
};

/* Open PATH as FILE.  On failure FILE is left closed.  */
extern bool elf_file_open (struct elf_file *file, const char *path,
			   struct afdo_diagnostics *diag);

/* The same for a file that need not exist or be sound.  */
extern bool elf_file_try_open (struct elf_file *file, const char *path);

extern void elf_file_close (struct elf_file *file);

/* Report that the part of FILE called WHAT is damaged, and return false.  */
extern bool elf_file_damaged (const struct elf_file *file, const char *what,
			      struct afdo_diagnostics *diag);

/* Return true if SECTION is called NAME, or is the .zdebug form of that.  */
extern bool elf_section_is (const struct elf_section *section,
			    const char *name);

/* Return the section of FILE that is called NAME, as above, and has contents.
   NULL if there is none.  */
extern struct elf_section *elf_file_section (const struct elf_file *file,
					     const char *name);

/* Return the contents of that section, or NULL.  */
extern Elf_Data *elf_file_contents (const struct elf_file *file,
				    const char *name);

/* Take the sections of FILE out of our memory until they are read again.  */
extern void elf_file_release (const struct elf_file *file);

/* Replace the contents of FILE's SECTION, for libdw too, if they are
   compressed.  */
extern bool elf_file_decompress (const struct elf_file *file,
				 struct elf_section *section,
				 struct afdo_diagnostics *diag);

/* Return true if FILE holds DWARF.  */
extern bool elf_file_has_dwarf (const struct elf_file *file);

/* Return true if FILE is a separate debug file: one that lists sections of
   code but does not hold them.  */
extern bool elf_file_lacks_code (const struct elf_file *file);

static inline bool
elf_file_big_endian (const struct elf_file *file)
{
  return file->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

static inline bool
elf_section_is_code (const struct elf_section *section)
{
  return ((section->header.sh_flags & SHF_ALLOC)
	  && (section->header.sh_flags & SHF_EXECINSTR));
}

/* Set *SYMBOLS to FILE's table of TYPE, SHT_SYMTAB or SHT_DYNSYM.  That is
   empty if FILE has none.  */
extern bool elf_symbols_open (struct elf_symbols *symbols,
			      const struct elf_file *file, unsigned type,
			      struct afdo_diagnostics *diag);

/* Set *SYMBOL to entry INDEX of SYMBOLS, and return true if there is one.  */
extern bool elf_symbols_get (const struct elf_symbols *symbols, size_t index,
			     struct elf_symbol *symbol);

#endif /* AFDO_ELF_FILE_H */
