/* Deciding which mapped files are a wanted binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BINARY_MATCH_H
#define AFDO_BINARY_MATCH_H

#include "capture/collect/binary_identity.h"

/* The files of one capture that are one binary.  With MATCH_NONE, they are
   those that have its name but are another build.  */

struct file_match
{
  enum binary_match how;
  AFDO_VEC (struct mapped_file *) files;
};

/* Return the files of SESSION that are BINARY.  The caller frees the list.  */
extern struct file_match match_binary (const struct capture_session *session,
				       const struct binary_identity *binary);

/* Return true if FILE is among those.  */
extern bool file_matches (const struct capture_session *session,
			  const struct mapped_file *file,
			  const struct binary_identity *binary);

/* FILE of SESSION, which has been read, matches BINARY and has samples. Return
   false, with a message, if those must not count after all.  That is an error,
   and sets *REFUSED, if the user gave BINARY and it cannot be known whose they
   are.  */
extern bool admit_file (const struct capture_session *session,
			struct mapped_file *file,
			const struct binary_identity *binary, bool *refused);

#endif /* AFDO_BINARY_MATCH_H */
