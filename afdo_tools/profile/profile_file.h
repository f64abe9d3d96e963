/* Opening and reading a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PROFILE_FILE_H
#define AFDO_PROFILE_FILE_H

#include "profile/section_reader.h"
#include "support/byte_buffer.h"

/* A file may hold several profiles, end to end.  This stands at one of them.
 */

struct afdo_profile_file
{
  /* The name for messages.  */
  const char *name;

  /* The whole file.  Its offset is where this profile ends.  */
  struct afdo_cursor contents;

  const uint8_t *data;
  size_t size;

  /* The version of the stock part, from 1 to 3, and its size.  */
  unsigned version;
  size_t stock_size;

  /* Only a file that we wrote has a section.  */
  bool has_section;
  struct afdo_section section;

  /* What holds CONTENTS: a mapping of the file, or else a copy of a stream. */
  void *mapping;
  afdo_buffer copy;
};

/* Open PATH, where "-" is standard input, and which must hold just one
   profile.  PATH must outlast *FILE.  */
extern bool afdo_profile_file_open (struct afdo_profile_file *file,
				    const char *path,
				    struct afdo_diagnostics *diag);

/* Likewise for the SIZE bytes at DATA, which are called NAME.  */
extern bool afdo_profile_file_open_memory (struct afdo_profile_file *file,
					   const char *name,
					   const uint8_t *data, size_t size,
					   struct afdo_diagnostics *diag);

/* Likewise for a PATH that may hold several, and stand at the first.  */
extern bool afdo_profile_file_open_joined (struct afdo_profile_file *file,
					   const char *path,
					   struct afdo_diagnostics *diag);

/* Return true if nothing in FILE follows the profile that it stands at.  */

static inline bool
afdo_profile_file_at_last (const struct afdo_profile_file *file)
{
  return afdo_cursor_left (&file->contents) == 0;
}

/* Move FILE to the profile that begins at OFFSET, which is 0 or where another
   ends.  */
extern bool afdo_profile_file_seek (struct afdo_profile_file *file,
				    size_t offset,
				    struct afdo_diagnostics *diag);

/* Release FILE, and leave it all zeros, which it may be already.  */
extern void afdo_profile_file_close (struct afdo_profile_file *file);

/* Return the stock part of FILE, which is what GCC sees, or NULL.  */
extern struct afdo_profile *
afdo_profile_file_lowered (const struct afdo_profile_file *file,
			   struct afdo_diagnostics *diag);

/* Add the source profile of FILE, times NUMERATOR / DENOMINATOR, to PROFILE
   on JOBS threads.  In another tool's file, the stock part stands for it.
   After a failure, PROFILE may hold any part of it.  */
extern bool afdo_profile_file_add (struct afdo_profile *profile,
				   const struct afdo_profile_file *file,
				   uint64_t numerator, uint64_t denominator,
				   unsigned jobs,
				   struct afdo_diagnostics *diag);

#endif /* AFDO_PROFILE_FILE_H */
