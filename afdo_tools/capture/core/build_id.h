/* Build IDs, as captures keep them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BUILD_ID_H
#define AFDO_BUILD_ID_H

#include "support/system.h"

struct elf_image;

/* The most bytes of a build ID that a capture keeps.  */
#define BUILD_ID_SIZE 20

struct build_id
{
  /* Zero if the ID is not known.  The unused bytes are zero.  */
  uint8_t size;
  uint8_t bytes[BUILD_ID_SIZE];
};

/* Return the ID of SIZE bytes at BYTES, cut to what a capture can hold.  */
extern struct build_id build_id_make (const uint8_t *bytes, size_t size);

/* Return the build ID of IMAGE.  */
extern struct build_id build_id_of_image (const struct elf_image *image);

/* Return true if A and B are known and are the same.  */
extern bool build_id_equal (const struct build_id *a,
			    const struct build_id *b);

/* Write ID to TEXT in hexadecimal, and return TEXT.  */
#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_SIZE + 1)
extern char *build_id_format (const struct build_id *id,
			      char text[BUILD_ID_TEXT_SIZE]);

#endif /* AFDO_BUILD_ID_H */
