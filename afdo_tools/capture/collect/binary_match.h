/* Deciding which mapped files are a wanted binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BINARY_MATCH_H
#define AFDO_BINARY_MATCH_H

#include "capture/core/binary_identity.h"

/* The files of one capture that are one binary.  */

struct file_match
{
  enum binary_match how;
  AFDO_VEC (const struct mapped_file *) files;

  /* If there are none, those that have its name but are another build.  */
  AFDO_VEC (const struct mapped_file *) other_builds;
};

/* Set *MATCH to the files of SESSION that are BINARY.  */
extern void match_binary (const struct capture_session *session,
			  const struct binary_identity *binary,
			  struct file_match *match);

/* FILE of SESSION, which has been read, matches BINARY and has samples. Return
   false, with a message, if those must not count after all.  That refuses the
   session if the user gave BINARY and it cannot be known whose they are.  */
extern bool admit_file (struct capture_session *session,
			const struct mapped_file *file,
			const struct binary_identity *binary);

/* Return true if the capture itself says what FILE is, by a build ID.  */
extern bool file_is_proven (const struct mapped_file *file);

extern void file_match_free (struct file_match *match);

#endif /* AFDO_BINARY_MATCH_H */
