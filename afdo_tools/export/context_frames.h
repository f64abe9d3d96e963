/* Addresses as the frames of llvm-profgen's contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_FRAMES_H
#define AFDO_CONTEXT_FRAMES_H

/* A context such as "main:3 @ parse:2.1 @ next" names each caller with the
   line offset and discriminator of its call, and last the function that runs.
   Inlined calls are frames like any other.  */

#include "support/diagnostic.h"

struct debug_info;
struct elf_function;
struct elf_image;

#define FRAME_SEPARATOR " @ "

/* The frames of the code of some functions.  */
struct frame_map;

/* Return the map of those functions of IMAGE that are WANTED, an array by
   function, from the debug information INFO and on up to JOBS threads.  Return
   NULL if INFO is damaged.  */
extern struct frame_map *frame_map_new (const struct elf_image *image,
					struct debug_info *info,
					const bool *wanted, unsigned jobs,
					struct afdo_diagnostics *diag);

/* Release MAP, which may be NULL.  */
extern void frame_map_free (struct frame_map *map);

/* Return the frames of ADDRESS in FUNCTION as the end of a context, or NULL if
   MAP does not know them.  */
extern const char *frame_map_body (const struct frame_map *map,
				   const struct elf_function *function,
				   uint64_t address);

/* Likewise for a call there, with its position and in a new string.  */
extern char *frame_map_call (const struct frame_map *map,
			     const struct elf_function *function,
			     uint64_t address);

#endif /* AFDO_CONTEXT_FRAMES_H */
