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

#include "export/llvm_profile.h"

#define FRAME_SEPARATOR " @ "

/* One frame within the text of a context.  */

struct frame
{
  const char *text;
  size_t length;
};

typedef AFDO_VEC (struct frame) frame_vec;

/* Set *FRAMES to those of CONTEXT, the outermost first.  */
extern void frames_split (frame_vec *frames, const char *context);

/* The frames of the code of some functions.  All zeros but for IMAGE is a map
   that wants none.  */

struct frame_map
{
  const struct elf_image *image;
  enum llvm_numbering numbering;

  /* The starts of the functions that it is to have, as FROM.  Once it has been
     read, the weight of each is one more than its index below.  */
  struct afdo_count_table wanted;

  /* Those functions, by address, and their frames.  */
  AFDO_VEC (const struct elf_function *) functions;
  struct function_frames *frames;
};

/* Let MAP have the function that holds ADDRESS, if there is one.  */
extern void frame_map_want (struct frame_map *map, uint64_t address);

/* Fill in MAP from the debug information INFO, on up to JOBS threads.  */
extern bool frame_map_read (struct frame_map *map, struct debug_info *info,
			    unsigned jobs, struct afdo_diagnostics *diag);

extern void frame_map_free (struct frame_map *map);

/* Return the frames of ADDRESS in FUNCTION as the end of a context, or NULL if
   MAP does not know them.  FUNCTION may be NULL.  */
extern const char *frame_map_body (const struct frame_map *map,
				   const struct elf_function *function,
				   uint64_t address);

/* Likewise for the call SITE, with its position and in a new string.  */
struct call_site;
extern char *frame_map_call (const struct frame_map *map,
			     const struct call_site *site);

#endif /* AFDO_CONTEXT_FRAMES_H */
