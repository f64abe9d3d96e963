/* What the files behind elf_image.h share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ELF_IMAGE_INTERNAL_H
#define AFDO_ELF_IMAGE_INTERNAL_H

#include "binary/bolt_tables.h"
#include "binary/elf_file.h"
#include "binary/elf_image.h"

/* Bytes of the file that are loaded at ADDRESS.  */

struct elf_region
{
  uint64_t address;
  uint64_t size;
  const uint8_t *bytes;
};

/* A pointer that is filled in at load time.  */

struct elf_slot
{
  uint64_t address;

  /* The symbol that it points to, or NULL.  */
  const char *name;

  /* Where it points, or 0 if that is outside the binary.  */
  uint64_t value;
};

struct elf_image
{
  struct elf_file file;
  const struct symbol_dirs *dirs;
  bool is_program;

  /* The separate debug file, open if FILE has no DWARF and one was found.  */
  struct elf_file debug_file;

  /* The last file that stood where that should, but is of another build.  */
  char *stale_debug_path;

  struct bolt_tables bolt;

  /* The fullest symbol table that there is.  */
  struct elf_symbols symbols;

  /* Each of these is sorted by address.  */
  AFDO_VEC (struct elf_region) regions;
  AFDO_VEC (struct elf_code_segment) code;
  AFDO_VEC (struct elf_function) functions;
  AFDO_VEC (struct elf_slot) slots;

  /* The aliases of all the functions.  */
  AFDO_VEC (const char *) aliases;

  /* As elf_image_erratum_start returns it.  */
  uint64_t erratum_start;

  /* What machine_roles.c has found out so far, or 0.  */
  _Atomic uint8_t thunk_survey;
};

/* Fill in the functions of IMAGE.  */
extern void elf_find_functions (struct elf_image *image);

/* Make the first part that BOLT split from each function of IMAGE its cold
   part.  Names cannot tell that for static functions.  */
extern void elf_link_bolt_parts (struct elf_image *image);

/* Fill in the slots of IMAGE from its dynamic relocations.  */
extern bool elf_find_slots (struct elf_image *image,
			    struct afdo_diagnostics *diag);

/* Lay out and relocate IMAGE, a relocatable object, and fill in its regions,
   code and slots.  */
extern bool elf_module_load (struct elf_image *image,
			     struct afdo_diagnostics *diag);

/* Give the sections of FILE, which holds the debug information of the
   relocatable object MODULE, the addresses that they have there.  */
extern void elf_module_copy_layout (struct elf_file *file,
				    const struct elf_file *module);

/* Apply the relocations of FILE, a relocatable object that has been laid out,
   to its loaded sections if LOADED, and otherwise to the rest.  */
extern bool elf_module_relocate (const struct elf_file *file, bool loaded,
				 struct afdo_diagnostics *diag);

#endif /* AFDO_ELF_IMAGE_INTERNAL_H */
