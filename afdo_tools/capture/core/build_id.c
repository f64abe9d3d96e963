/* Build IDs as captures hold them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"
#include "capture/core/build_id.h"

struct build_id
build_id_make (const uint8_t *bytes, size_t size)
{
  struct build_id id = { 0 };

  /* Recorders write zeros where they found no ID.  */
  size = MIN (size, BUILD_ID_SIZE);
  for (size_t i = 0; i < size; i++)
    if ((id.bytes[i] = bytes[i]) != 0)
      id.size = size;
  return id;
}

struct build_id
build_id_of_image (const struct elf_image *image)
{
  size_t size;
  const uint8_t *bytes = elf_image_build_id (image, &size);

  return build_id_make (bytes, size);
}

bool
build_id_equal (const struct build_id *a, const struct build_id *b)
{
  /* Old captures pad a short ID with zeros, and do not give its size.  */
  return a->size != 0 && memcmp (a->bytes, b->bytes, BUILD_ID_SIZE) == 0;
}

char *
build_id_format (const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
  text[0] = '\0';
  for (size_t i = 0; i < id->size; i++)
    sprintf (text + 2 * i, "%02x", id->bytes[i]);
  return text;
}
