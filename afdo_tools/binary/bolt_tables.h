/* What BOLT leaves in a binary that it has rewritten.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BOLT_TABLES_H
#define AFDO_BOLT_TABLES_H

#include "support/vec.h"

struct elf_file;

/* A block or a branch of the rewritten code.  */

struct bolt_entry
{
  /* The address of its fragment, and its own.  */
  uint64_t fragment;
  uint64_t address;

  /* Where it was in the original function.  */
  uint32_t offset;
  bool is_branch;
};

/* A function of the rewritten code, or a part that was split from one.  */

struct bolt_fragment
{
  uint64_t address;

  /* The address of the function.  It is 0 until elf_find_functions if the
     tables do not say.  */
  uint64_t function;
};

/* The address translation tables of --enable-bat.  */

struct bolt_tables
{
  /* The fragments are by address, and so are the entries of each.  */
  AFDO_VEC (struct bolt_fragment) fragments;
  AFDO_VEC (struct bolt_entry) entries;

  /* True if the section is there, even if it could not be read.  */
  bool present;
};

/* Return true if FILE was written by BOLT.  */
extern bool bolt_wrote (const struct elf_file *file);

/* Return the words of the command that wrote FILE, for freeargv.  */
extern char **bolt_command (const struct elf_file *file);

/* Fill TABLES, which is all zeros, with those of FILE, if it has any.  */
extern void bolt_tables_read (struct bolt_tables *tables,
			      const struct elf_file *file);

#endif /* AFDO_BOLT_TABLES_H */
