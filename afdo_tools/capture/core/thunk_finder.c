/* Knowing thunks while a capture is read.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Which binary a file is cannot be sure before the capture ends.  A wrong
   guess does no harm, since inference asks about thunks only at the branches
   of the right binary that go through one.  */

#include "capture/core/thunk_finder.h"

#include "capture/core/binary_identity.h"
#include "machine/machine_roles.h"

struct thunk_finder *
thunk_finder_new (void)
{
  return XCNEW (struct thunk_finder);
}

void
thunk_finder_free (struct thunk_finder *finder)
{
  if (!finder)
    return;
  AFDO_VEC_FREE (finder->files);
  afdo_count_table_free (&finder->kinds);
  free (finder);
}

/* Return false if no binary that OPTIONS ask for can have shared thunks.  */

static bool
is_worth_looking (const struct capture_options *options)
{
  for (size_t i = 0; i < options->n_binaries; i++)
    if (has_shared_thunks (options->binaries[i]))
      return true;
  return options->find_binary != NULL;
}

void
thunk_finder_look (struct thunk_finder *finder,
		   struct capture_session *session, uint32_t file)
{
  while (finder->files.length <= file)
    AFDO_VEC_PUSH (finder->files, (struct file_thunks){ 0 });

  struct file_thunks *thunks = &finder->files.items[file];
  thunks->looked_for = true;
  if (!is_worth_looking (session->options))
    return;

  const struct mapped_file *mapped = mapped_files_at (&session->files, file);
  const struct elf_image *image = likely_binary (session, mapped);
  if (!image || !has_shared_thunks (image))
    return;

  /* What is wrong with a binary is reported when the capture has ended.  */
  struct afdo_diagnostics ignored = { 0 };
  thunks->instructions = instruction_set_of (image, &ignored);
  file_target_set (&thunks->target, mapped, image, &ignored);
  afdo_diagnostics_clear (&ignored);
}

enum thunk_kind
thunk_finder_kind (struct thunk_finder *finder, uint64_t place)
{
  uint64_t known = afdo_count_table_get (&finder->kinds, place, 0);

  if (known == 0)
    {
      const struct file_thunks *file
	= &finder->files.items[PLACE_FILE (place)];
      uint64_t address = file_target_address (&file->target, place);

      known
	= 1 + thunk_at (file->target.image, file->instructions, address).kind;
      afdo_count_table_add (&finder->kinds, place, 0, known, 0);
    }
  return known - 1;
}
