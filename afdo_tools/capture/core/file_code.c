/* From places in mapped files to the code of binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Which binary a file is cannot be sure before the capture ends, but thunks,
   call chains and moved text need its code at once.  A wrong guess does no
   harm.  Inference asks about thunks only at the branches of the right binary
   that go through one, the collector drops contexts that rest on the wrong
   one, and the samples in moved text are held against the right one.  */

#include "capture/core/file_code.h"

#include "machine/machine_roles.h"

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

const struct file_code *
file_code_find (struct capture_session *session, uint32_t index)
{
  pthread_mutex_lock (&session->files.lock);
  struct mapped_file *file = session->files.list.items[index];
  const struct file_code *known = file->code;
  pthread_mutex_unlock (&session->files.lock);
  if (known)
    return known;

  /* What is wrong with a binary is reported when the capture has ended.  */
  struct afdo_diagnostics ignored = { 0 };
  struct file_code code = { 0 };
  const struct elf_image *image = session->likely_binary (session, file);
  if (image)
    file_target_set (&code.target, file, image, &ignored);
  if (code.target.image)
    {
      code.instructions = instruction_set_of (image, &ignored);
      code.has_thunks = has_shared_thunks (image);
    }
  afdo_diagnostics_clear (&ignored);

  pthread_mutex_lock (&session->files.lock);
  if (!file->code)
    file->code = XDUP (struct file_code, &code);
  pthread_mutex_unlock (&session->files.lock);
  return file->code;
}

enum thunk_kind
file_code_thunk (struct source_counts *counts, uint64_t place)
{
  uint64_t known = afdo_count_table_get (&counts->thunk_kinds, place, 0);

  if (known == 0)
    {
      const struct file_code *code
	= file_code_for (counts, PLACE_FILE (place));
      uint64_t address = file_target_address (&code->target, place);

      known
	= 1 + thunk_at (code->target.image, code->instructions, address).kind;
      afdo_count_table_add (&counts->thunk_kinds, place, 0, known, 0);
    }
  return known - 1;
}
