/* From the code that BOLT wrote to the code that it read.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BOLT_MAP_H
#define AFDO_BOLT_MAP_H

#include "binary/elf_image.h"

/* An address in a rewritten binary, and the one that it had before.  */

struct moved_address
{
  uint64_t now;
  uint64_t before;
};

typedef AFDO_VEC (struct moved_address) moved_vec;

/* Each array is sorted by NOW.  All zeros is a map that moves nothing.  */

struct bolt_map
{
  /* The starts of functions.  Those that BOLT has folded into one have the
     same NOW, and the other arrays lead into the first of them.  */
  moved_vec functions;

  moved_vec blocks;

  /* Calls and the last instructions of blocks, unless they begin one.  */
  moved_vec branches;
};

/* Return true if the build ID of SIZE bytes at ID is the one that BOLT gives
   to what it makes of ORIGINAL.  */
extern bool bolt_gives_id (const struct elf_image *original, const uint8_t *id,
			   size_t size);

/* Return a new string with the path of what BOLT made of ORIGINAL, given that
   it ran as PATH, or NULL.  If it is KNOWN to have run, it may lie elsewhere,
   as in DIRS, which may be NULL.  */
extern char *bolt_find_output (const struct elf_image *original,
			       const char *path, bool known,
			       const struct symbol_dirs *dirs);

/* Likewise for the file that BOLT made REWRITTEN of.  */
extern char *bolt_find_input (const struct elf_image *rewritten,
			      const struct symbol_dirs *dirs);

/* Fail unless REWRITTEN has all that is needed to map it back.  */
extern bool bolt_check_output (const struct elf_image *rewritten,
			       struct afdo_diagnostics *diag);

/* Set *MAP to lead from REWRITTEN, which has that, to ORIGINAL.  The caller
   frees it in any case.  */
extern bool bolt_map_make (struct bolt_map *map,
			   const struct elf_image *rewritten,
			   const struct elf_image *original,
			   struct afdo_diagnostics *diag);

extern void bolt_map_free (struct bolt_map *map);

/* Return the first of MOVES that is at NOW, or NULL.  */
extern const struct moved_address *moved_to (const moved_vec *moves,
					     uint64_t now);

#endif /* AFDO_BOLT_MAP_H */
