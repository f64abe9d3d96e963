/* Finding the files that hold a binary's DWARF.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DEBUG_FILES_H
#define AFDO_DEBUG_FILES_H

#include "binary/elf_file.h"

struct symbol_dirs;

/* Open the separate debug file of BINARY as FILE, and return true if there is
   one.  DIRS may be NULL.  If a file of another build is met instead, replace
   *STALE_PATH with a new string that names it.  */
extern bool debug_files_find_separate (struct elf_file *file,
				       const struct elf_file *binary,
				       const struct symbol_dirs *dirs,
				       char **stale_path);

/* If dwz has moved some of the DWARF of DEBUG_FILE to a file that several
   binaries share, open that as FILE.  Otherwise leave FILE closed.  */
extern bool debug_files_find_shared (struct elf_file *file,
				     const struct elf_file *debug_file,
				     const struct symbol_dirs *dirs,
				     struct afdo_diagnostics *diag);

#endif /* AFDO_DEBUG_FILES_H */
