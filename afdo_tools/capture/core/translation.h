/* From places in mapped files to the addresses of binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRANSLATION_H
#define AFDO_TRANSLATION_H

#include "binary/elf_image.h"
#include "capture/core/capture_session.h"

/* How the offsets in one mapped file become addresses.  */

struct file_target
{
  /* NULL if the file is no wanted binary.  */
  const struct elf_image *image;

  /* True for a kernel, whose addresses are its offsets plus BIAS.  */
  bool anchored;
  uint64_t bias;

  /* As in struct mapped_file.  */
  uint64_t false_copies;
};

/* Make FILE the binary IMAGE in *TARGET, or warn why it cannot be.  */
extern void file_target_set (struct file_target *target,
			     const struct mapped_file *file,
			     const struct elf_image *image,
			     struct afdo_diagnostics *diag);

/* Return the address that PLACE has in TARGET, or ADDRESS_OUTSIDE if it is not
   in its code.  */
extern uint64_t file_target_address (const struct file_target *target,
				     uint64_t place);

/* Set *OFFSET to that of ADDRESS in TARGET, if that is in its code.  */
extern bool file_target_offset (const struct file_target *target,
				uint64_t address, uint64_t *offset);

#endif /* AFDO_TRANSLATION_H */
