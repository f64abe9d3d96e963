/* From places in mapped files to the code of binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FILE_CODE_H
#define AFDO_FILE_CODE_H

#include "binary/elf_image.h"
#include "capture/core/capture_session.h"
#include "machine/instruction.h"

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

/* The binary that a mapped file is taken for while its capture is read.  */

struct file_code
{
  /* With no image if there is none.  */
  struct file_target target;

  /* NULL if its code cannot be read.  */
  const struct instruction_set *instructions;

  /* True if its calls may share thunks.  */
  bool has_thunks;
};

/* Return the code of file number FILE of SESSION, to any thread.  */
extern const struct file_code *file_code_find (struct capture_session *session,
					       uint32_t file);

/* The same for the worker that has COUNTS, which need not lock each time.  */

static inline const struct file_code *
file_code_for (struct source_counts *counts, uint32_t file)
{
  while (counts->code.length <= file)
    AFDO_VEC_PUSH (counts->code, NULL);
  if (!counts->code.items[file])
    counts->code.items[file] = file_code_find (counts->session, file);
  return counts->code.items[file];
}

/* Return the kind of thunk at PLACE, in a file that has some, for the worker
   that has COUNTS.  */
extern enum thunk_kind file_code_thunk (struct source_counts *counts,
					uint64_t place);

#endif /* AFDO_FILE_CODE_H */
