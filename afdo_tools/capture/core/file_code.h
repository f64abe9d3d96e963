/* The code of mapped files, while their capture is read.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FILE_CODE_H
#define AFDO_FILE_CODE_H

#include "capture/core/translation.h"
#include "machine/instruction.h"

/* The binary that a mapped file is taken for.  */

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
