/* Deciding which mapped files are a wanted binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The files with the binary's build ID are the binary.  Only if a capture has
   none such do names count, and never for a file known to have another ID.

   Captures made with -z or -B or into a pipe have no build IDs at all.  They
   do have inode numbers, so on the machine that recorded them the IDs can be
   read from the files themselves.  Failing that, several files may share the
   binary's base name, as the cc1 of two stages of a bootstrap do, and we take
   those whose path and size are most like the binary's.

   A name does not prove that the binary is the build that ran.  A file that is
   surely another build is left out, like one with another ID.  Where there is
   only a suspicion, the samples must show that they fit, or the capture is
   refused.  A copy under another name counts if its bytes or its samples show
   what it is.  */

#include "capture/collect/binary_match.h"

#include "binary/elf_image.h"
#include "binary/symbol_dirs.h"
#include "capture/core/moved_text.h"
#include "capture/core/sample_fit.h"

#include <unistd.h>

/* The pages that a mapping may be rounded to.  The one between is 16 KiB.  */
#define SMALLEST_PAGE 4096
#define LARGEST_PAGE 65536

void
file_match_free (struct file_match *match)
{
  AFDO_VEC_FREE (match->files);
  AFDO_VEC_FREE (match->other_builds);
}

/* Return true if the mappings of FILE end where some code of IMAGE does, with
   pages of some size.  */

static bool
fits_code (const struct mapped_file *file, const struct elf_image *image)
{
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (image, &n);

  for (size_t i = 0; i < n; i++)
    {
      uint64_t end = segments[i].offset + segments[i].size;
      if (file->extent == end)
	return true;
      for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4)
	if (file->extent - end < page
	    && (file->first_offset | file->extent) % page == 0)
	  return true;
    }
  return false;
}

/* Return true if FILE's mappings show that its code is not of the size that
   IMAGE's is.  A loader's first mapping reserves room for the data too, and
   what has been moved may be missing from the mappings.  */

static bool
has_other_size (const struct mapped_file *file, const struct elf_image *image)
{
  return file->identity.kind == FILE_USER && file->first_offset != 0
	 && file->extent != 0 && file->copy_file == NO_FILE
	 && !fits_code (file, image);
}

/* Return true if the file FD has other bytes than IMAGE where that has its
   functions.  Whole segments would not do, as strip rewrites the headers.  */

static bool
functions_differ (int fd, const struct elf_image *image)
{
  uint8_t theirs[LARGEST_PAGE];
  size_t n, size;
  const struct elf_function *functions = elf_image_functions (image, &n);
  uint64_t offset;

  for (uint64_t address = n ? functions[0].start : 0;
       n != 0 && address < functions[n - 1].end
       && elf_image_address_to_offset (image, address, &offset);
       address += size)
    {
      const uint8_t *ours = elf_image_bytes (image, address, &size);
      size = MIN (MIN (size, sizeof theirs), functions[n - 1].end - address);
      if (size == 0)
	break;
      if (pread (fd, theirs, size, offset) != (ssize_t) size
	  || memcmp (ours, theirs, size) != 0)
	return true;
    }
  return false;
}

/* Return what the file at the recorded path, which is open as FD, shows of
   whether IDENTITY, of SESSION, is BINARY.  */

static enum kinship
kinship_by_path (const struct capture_session *session,
		 const struct file_identity *identity, int fd,
		 const struct binary_identity *binary)
{
  enum file_fate fate = fate_of (session, identity, fd);
  struct stat status;

  if (fate == FATE_UNRELATED || fstat (fd, &status) != 0)
    return KINSHIP_UNKNOWN;

  bool alike = afdo_same_file (&status, &binary->status)
	       || !functions_differ (fd, binary->image);
  if (fate == FATE_UNCHANGED)
    return alike ? KINSHIP_SAME : KINSHIP_OTHER;

  /* A binary from before the capture is no copy of what came after it.  */
  if (!alike
      || (is_after_capture (status.st_mtim, session)
	  && !is_after_capture (binary->status.st_mtim, session)))
    return KINSHIP_UNKNOWN;
  return fate == FATE_TOUCHED ? KINSHIP_TOUCHED : KINSHIP_SUCCESSOR;
}

/* Return what can be seen of whether IDENTITY, of SESSION, is BINARY, apart
   from build IDs and samples.  */

static enum kinship
find_kinship (const struct capture_session *session,
	      const struct file_identity *identity,
	      const struct binary_identity *binary)
{
  enum kinship kinship = KINSHIP_UNKNOWN;

  if (identity->kind != FILE_USER)
    return kinship;
  if (identity->inode == 0 && identity->generation != 0)
    return identity->generation == elf_image_code_checksum (binary->image)
	     ? KINSHIP_SAME
	     : KINSHIP_OTHER;

  /* The binary may be the very file, under another name by now.  */
  int fd = identity->inode == binary->status.st_ino
	     ? open_regular_file (binary->real_path)
	     : -1;
  if (fd < 0)
    fd = open_regular_file (identity->path);
  if (fd >= 0)
    {
      kinship = kinship_by_path (session, identity, fd, binary);
      close (fd);
    }
  return kinship;
}

/* The same for FILE, which remembers the answer.  */

static enum kinship
kinship_of (const struct capture_session *session,
	    const struct mapped_file *file,
	    const struct binary_identity *binary)
{
  struct mapped_file *known = session->files.list.items[file->index];

  if (known->compared_with != binary->image)
    known->kinship = find_kinship (session, &file->identity, binary);
  known->compared_with = binary->image;
  return known->kinship;
}

/* Return a number that is higher the more FILE looks like BINARY.  */

static unsigned
likeness (const struct mapped_file *file, const struct binary_identity *binary)
{
  return 2 * path_common_ending (file->identity.path, binary->real_path)
	 + fits_code (file, binary->image);
}

/* Return true if SESSION was recorded on another kind of machine than IMAGE is
   for.  */

static bool
is_foreign (const struct capture_session *session,
	    const struct elf_image *image)
{
  return session->machine != 0 && session->machine != elf_image_machine (image)
	 && elf_image_address_size (image) == 8;
}

/* Add to MATCH the files of SESSION that go by the name of BINARY.  */

static void
match_by_name (const struct capture_session *session,
	       const struct binary_identity *binary, struct file_match *match)
{
  AFDO_VEC (const struct mapped_file *) unknown = { 0 };
  unsigned best = 0;

  for (size_t i = 1; i < session->files.list.length; i++)
    {
      const struct mapped_file *file = session->files.list.items[i];
      if (!file_has_name_of (file, binary))
	continue;

      enum kinship kinship = file->identity.build_id.size != 0
			       ? KINSHIP_OTHER
			       : kinship_of (session, file, binary);
      if (kinship == KINSHIP_SAME)
	AFDO_VEC_PUSH (match->files, file);
      else if (kinship == KINSHIP_OTHER
	       || has_other_size (file, binary->image))
	AFDO_VEC_PUSH (match->other_builds, file);
      else
	AFDO_VEC_PUSH (unknown, file);
      best = MAX (best, likeness (file, binary));
    }

  /* If the likeliest file is another build, its namesakes are no better.  */
  AFDO_VEC_FOR_EACH (file, unknown)
    if (likeness (*file, binary) == best)
      AFDO_VEC_PUSH (match->files, *file);
  AFDO_VEC_FREE (unknown);
}

/* Return true if FILE of SESSION, which has another name than BINARY, seems to
   be that all the same.  */

static bool
is_renamed (const struct capture_session *session,
	    const struct mapped_file *file,
	    const struct binary_identity *binary)
{
  if (!file->sampled || !file->counted || file->identity.kind != FILE_USER
      || file->identity.build_id.size != 0 || !fits_code (file, binary->image))
    return false;

  enum kinship kinship = kinship_of (session, file, binary);
  if (kinship != KINSHIP_UNKNOWN)
    return kinship != KINSHIP_OTHER;
  return sample_fit_of_rebuild (session, file, binary->image) == FIT_PROVEN;
}

void
match_binary (const struct capture_session *session,
	      const struct binary_identity *binary, struct file_match *match)
{
  const struct capture_options *options = session->options;

  *match = (struct file_match){ .how = MATCH_BUILD_ID };
  for (size_t i = 1; i < session->files.list.length; i++)
    {
      const struct mapped_file *file = session->files.list.items[i];
      const struct file_identity *identity = &file->identity;
      if (identity->given)
	match->how = MATCH_GIVEN;
      if (identity->given
	  || build_id_equal (&identity->build_id, &binary->build_id))
	AFDO_VEC_PUSH (match->files, file);
    }
  if (match->files.length == 0)
    {
      match_by_name (session, binary, match);
      match->how = MATCH_NAME;
    }

  /* With nothing else to go by, memory of its size may be all of its code, and
     so may a file of another name.  */
  if (match->files.length == 0 && match->other_builds.length == 0
      && options->n_binaries == 1 && options->binaries[0] == binary->image
      && !is_foreign (session, binary->image))
    for (size_t i = 1; i < session->files.list.length; i++)
      {
	const struct mapped_file *file = session->files.list.items[i];
	if (file->identity.sized_like_code
	      ? file->identity.build_id.size == 0
	      : is_renamed (session, file, binary))
	  AFDO_VEC_PUSH (match->files, file);
      }

  if (match->files.length != 0)
    match->other_builds.length = 0;
  else
    match->how = MATCH_NONE;
}

bool
file_is_proven (const struct mapped_file *file)
{
  return file->identity.build_id.size != 0 && !file->probed;
}

/* Return true if A and B are two files that were mapped under one path.  perf
   lists for both the ID that the path has when the recording ends.  */

static bool
share_path (const struct file_identity *a, const struct file_identity *b)
{
  return a->inode != 0 && b->inode != 0 && a->device == b->device
	 && (a->inode != b->inode || a->generation != b->generation)
	 && strcmp (a->path, b->path) == 0;
}

/* Return another file of SESSION that matches BINARY but may be another build
   than FILE, or NULL.  One that shares its path is preferred, and among those
   one that is known to be BINARY.  */

static const struct mapped_file *
find_rival (const struct capture_session *session,
	    const struct mapped_file *file,
	    const struct binary_identity *binary)
{
  const struct mapped_file *rival = NULL;
  struct file_match match;

  match_binary (session, binary, &match);
  AFDO_VEC_FOR_EACH (other, match.files)
    if (share_path (&file->identity, &(*other)->identity))
      {
	rival = *other;
	if (kinship_of (session, rival, binary) == KINSHIP_SAME)
	  break;
      }
    else if (!rival && match.how == MATCH_NAME
	     && strcmp (file->identity.path, (*other)->identity.path) != 0)
      rival = *other;
  file_match_free (&match);
  return rival;
}

/* Return true if FILE of SESSION is listed with the ID of BINARY only because
   that took its place while it ran.  */

static bool
has_id_of_successor (const struct capture_session *session,
		     const struct mapped_file *file,
		     const struct binary_identity *binary)
{
  int fd
    = file->identity.inode != 0 ? open_regular_file (file->identity.path) : -1;
  if (fd < 0)
    return false;

  bool replaced = fate_of (session, &file->identity, fd) == FATE_REPLACED;
  close (fd);
  return replaced
	 && sample_fit (session, file, 0, binary->image) >= FIT_PARTLY;
}

/* Return a new string that says why FILE of SESSION may not be BINARY, or NULL
   if there is no reason to think so.  Set *OTHER if it surely is not, or is
   better left out.  */

static char *
find_objection (const struct capture_session *session,
		const struct mapped_file *file,
		const struct binary_identity *binary, bool *other)
{
  const struct file_identity *identity = &file->identity;
  const char *path = elf_image_path (binary->image);

  if (!identity->given && !samples_fit_layout (session, file, binary->image))
    return afdo_format (
      _ ("%s: its samples are not where its sections should lie, as when the "
	 "kernel works around Cortex-A53 erratum 843419; build this code into "
	 "the kernel, or record on another processor"),
      path);
  if (file->key.build_id.size != 0 || identity->given
      || (identity->sized_like_code && !file_has_name_of (file, binary)))
    return NULL;
  if (identity->build_id.size == 0 && is_foreign (session, binary->image))
    return afdo_format (
      _ ("%s: %s was recorded on another kind of machine than this binary is "
	 "for; give the binary that was recorded"),
      path, session->name);

  const struct mapped_file *rival = find_rival (session, file, binary);
  bool succeeded = rival && share_path (identity, &rival->identity);
  if (identity->build_id.size != 0 && !succeeded)
    return has_id_of_successor (session, file, binary)
	     ? afdo_format (_ ("%s: %s was replaced during the recording of "
			       "%s, and the samples are of the earlier file; "
			       "give that, and record with --buildid-mmap"),
			    path, identity->path, session->name)
	     : NULL;

  enum kinship kinship = kinship_of (session, file, binary);
  if (kinship == KINSHIP_SAME)
    return NULL;
  if (succeeded)
    {
      *other = kinship_of (session, rival, binary) == KINSHIP_SAME;
      return afdo_format (
	*other
	  ? _ ("%s: %s was replaced during the recording of %s, and only the "
	       "samples of this file are used; record with --buildid-mmap")
	  : _ ("%s: %s was replaced during the recording of %s, and nothing "
	       "tells which of the files is this one; record with "
	       "--buildid-mmap"),
	path, identity->path, session->name);
    }
  if (kinship != KINSHIP_SUCCESSOR && kinship != KINSHIP_TOUCHED && !rival)
    return NULL;

  /* A rebuild may well keep most instructions where they were.  */
  enum sample_fit fit
    = kinship != KINSHIP_UNKNOWN
	? sample_fit_of_rebuild (session, file, binary->image)
	: sample_fit (session, file, 0, binary->image);
  if (fit == FIT_PROVEN || fit == FIT_NEGLIGIBLE)
    return NULL;
  if (kinship != KINSHIP_UNKNOWN && fit != FIT_POSSIBLE)
    return afdo_format (
      _ ("%s: the file has been replaced since it was recorded, and the "
	 "samples of %s do not fit it; give the build that ran"),
      path, session->name);
  if (kinship != KINSHIP_UNKNOWN)
    return session->options->same_build
	     ? NULL
	     : afdo_format (
	       _ (
		 "%s: the file has been replaced since it was recorded, and "
		 "neither a "
		 "build ID nor the samples of %s prove that its code is the "
		 "same; "
		 "give the build that ran, or add --same-build if this is it"),
	       path, session->name);
  *other = fit != FIT_POSSIBLE;
  return *other
	   ? afdo_format (
	     _ ("%s: the %s that was recorded has other code, so its samples "
		"are left out; give that file, or record this one"),
	     path, identity->path)
	   : afdo_format (_ ("%s: with no build ID to go by, both %s and %s "
			     "may be this binary; record with --buildid-mmap, "
			     "or choose the processes with --pid"),
			  path, identity->path, rival->identity.path);
}

bool
admit_file (struct capture_session *session, const struct mapped_file *file,
	    const struct binary_identity *binary)
{
  bool other = false, given = false;
  char *objection
    = find_objection (session, file, binary, &other)
	?: moved_text_judge (session, session->files.list.items[file->index],
			     binary->image);

  if (!objection)
    return !file->identity.sized_like_code || file_has_name_of (file, binary)
	   || file->identity.build_id.size != 0
	   || (file->copy_file != NO_FILE && !file->false_copies);

  for (size_t i = 0; i < session->options->n_binaries; i++)
    given |= session->options->binaries[i] == binary->image;
  if (other)
    afdo_warn (session->diag, "%s", objection);
  else if (given || !session->options->find_binary)
    session->refused = !afdo_fail (session->diag, "%s", objection);
  else
    afdo_warn (session->diag, _ ("passed over %s"), objection);
  free (objection);
  return false;
}
