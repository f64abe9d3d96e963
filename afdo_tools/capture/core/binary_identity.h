/* Holding a mapped file against the files of this machine.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BINARY_IDENTITY_H
#define AFDO_BINARY_IDENTITY_H

#include "capture/core/capture_session.h"

#include <sys/stat.h>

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

extern void binary_identity_start (struct binary_identity *binary,
				   const struct elf_image *image);
extern void binary_identity_free (struct binary_identity *binary);

/* How a file on this machine stands to one that was mapped.  */

enum file_fate
{
  FATE_UNRELATED,
  FATE_UNCHANGED,

  /* It is the same file, but has been written to or touched.  */
  FATE_TOUCHED,

  /* It is another file, which has come in its place.  */
  FATE_REPLACED
};

/* Return true if TIME is after SESSION's capture was written.  */
extern bool is_after_capture (struct timespec time,
			      const struct capture_session *session);

/* Return how the open file FD stands to the file that IDENTITY stood for when
   SESSION's capture was made.  */
extern enum file_fate fate_of (const struct capture_session *session,
			       const struct file_identity *identity, int fd);

/* Return a descriptor for PATH if that is a regular file, or else -1.  */
extern int open_regular_file (const char *path);

/* Return true if FILE goes by one of the names of BINARY.  */
extern bool file_has_name_of (const struct mapped_file *file,
			      const struct binary_identity *binary);

/* Give the files of SESSION that have no build ID the one they have on this
   machine, if they are still the very files that were mapped.  Only those
   with RECORDS, an array by file index, are looked at and marked as sampled,
   unless that is NULL.  */
extern void probe_build_ids (struct capture_session *session,
			     const uint64_t *records);

/* Return the binary that FILE will most likely be matched with, or NULL.  Any
   thread may ask while SESSION is still being read.  */
extern const struct elf_image *
likely_binary (const struct capture_session *session,
	       const struct mapped_file *file);

#endif /* AFDO_BINARY_IDENTITY_H */
