/* Finding binaries and debug files by build ID or name.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOL_DIRS_H
#define AFDO_SYMBOL_DIRS_H

#include "binary/elf_file.h"

/* An index of the ELF files under some directories, whatever their names.
   Any number of threads may search one at once.  */
struct symbol_dirs;

/* Index the N_PATHS directories PATHS and all below them.  Return NULL if one
   of PATHS cannot be read.  */
extern struct symbol_dirs *symbol_dirs_scan (const char *const *paths,
					     size_t n_paths,
					     struct afdo_diagnostics *diag);

/* Release DIRS, which may be NULL.  */
extern void symbol_dirs_free (struct symbol_dirs *dirs);

/* Return the path of a file in DIRS that has the build ID of SIZE bytes at
   BUILD_ID and holds the code, or NULL.  Zeros that pad an ID, as in old
   captures, are ignored.  DIRS may be NULL.  */
extern const char *symbol_dirs_find_binary (const struct symbol_dirs *dirs,
					    const uint8_t *build_id,
					    size_t size);

/* Return the path of the file in DIRS that holds code and has the base name of
   PATH, or NULL.  Among several, the one whose path ends most like it wins. */
extern const char *symbol_dirs_find_name (const struct symbol_dirs *dirs,
					  const char *path);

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

/* Return how many whole names the paths A and B have in common at their
   ends.  */
extern unsigned path_common_ending (const char *a, const char *b);

#endif /* AFDO_SYMBOL_DIRS_H */
