/* Holding a mapped file against the files of this machine.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BINARY_IDENTITY_H
#define AFDO_BINARY_IDENTITY_H

#include "capture/core/capture_session.h"

/* What is compared with the files of each capture.  */

struct binary_identity
{
  const struct elf_image *image;
  struct build_id build_id;

  /* Its name with all links resolved, and its status there.  */
  char *real_path;
  struct stat status;

  enum file_kind kind;
};

/* Start *BINARY for IMAGE.  The caller frees its REAL_PATH.  */
extern void binary_identity_start (struct binary_identity *binary,
				   const struct elf_image *image);

/* Return true if the file IDENTITY goes by one of the names of BINARY.  */
extern bool file_has_name_of (const struct file_identity *identity,
			      const struct binary_identity *binary);

/* Return the build ID that the file IDENTITY of SESSION has on this machine,
   if it is still the very file that was mapped.  */
extern struct build_id local_build_id (const struct capture_session *session,
				       const struct file_identity *identity);

/* Give the files of SESSION that came with no build ID the one that it lists
   for them, or else their local one.  Unless ALL, look for that only where
   there are records.  */
extern void complete_build_ids (struct capture_session *session, bool all);

/* Return true if another file has taken the place of IDENTITY, of SESSION.  */
extern bool file_was_replaced (const struct capture_session *session,
			       const struct file_identity *identity);

/* Return what can be seen of whether FILE of SESSION is BINARY, apart from
   build IDs and samples.  FILE remembers the answer.  */
extern enum file_comparison
compare_with_binary (const struct capture_session *session,
		     struct mapped_file *file,
		     const struct binary_identity *binary);

#endif /* AFDO_BINARY_IDENTITY_H */
