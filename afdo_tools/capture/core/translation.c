/* From places in mapped files to the addresses of binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/translation.h"

void
file_target_set (struct file_target *target, const struct mapped_file *file,
		 const struct elf_image *image, struct afdo_diagnostics *diag)
{
  const char *anchor = file->identity.anchor;
  uint64_t address;

  if (file->identity.kind != FILE_KERNEL)
    *target = (struct file_target){ .image = image,
				    .false_copies = file->false_copies };
  else if (!anchor)
    afdo_warn (
      diag,
      _ ("%s: the capture hides where the kernel lay; record as root, "
	 "with kernel.kptr_restrict set to 0"),
      elf_image_path (image));
  else if (!elf_image_symbol_address (image, anchor, &address))
    afdo_warn (diag,
	       _ ("%s: there is no symbol %s, by which the capture places the "
		  "kernel; give the vmlinux that was not stripped"),
	       elf_image_path (image), anchor);
  else
    *target
      = (struct file_target){ image, true, address - KERNEL_ANCHOR_OFFSET, 0 };
}

uint64_t
file_target_address (const struct file_target *target, uint64_t place)
{
  uint64_t offset = PLACE_OFFSET (place) & ~PLACE_COPY;
  uint64_t address = offset + target->bias;

  if (place == ADDRESS_OUTSIDE || (place & target->false_copies))
    return ADDRESS_OUTSIDE;
  return (target->anchored
	    ? elf_image_address_to_offset (target->image, address, &offset)
	    : elf_image_offset_to_address (target->image, offset, &address))
	   ? address
	   : ADDRESS_OUTSIDE;
}

bool
file_target_offset (const struct file_target *target, uint64_t address,
		    uint64_t *offset)
{
  if (!elf_image_address_to_offset (target->image, address, offset))
    return false;
  if (target->anchored)
    *offset = address - target->bias;
  return *offset < PLACE (1, 0);
}
