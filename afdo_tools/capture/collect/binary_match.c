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
#include "capture/collect/sample_fit.h"

/* The pages that a mapping may be rounded to.  The one between is 16 KiB.  */
#define SMALLEST_PAGE 4096
#define LARGEST_PAGE 65536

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
  return session->host.machine != 0
	 && session->host.machine != elf_image_machine (image)
	 && elf_image_address_size (image) == 8;
}

/* Set MATCH, which is empty, to the files of SESSION that go by the name of
   BINARY.  */

static void
match_by_name (const struct capture_session *session,
	       const struct binary_identity *binary, struct file_match *match)
{
  struct file_match others = { .how = MATCH_NONE }, unknown = others;
  unsigned best = 0;

  for (size_t i = 1; i < session->files.list.length; i++)
    {
      struct mapped_file *file = session->files.list.items[i];
      if (!file_has_name_of (&file->identity, binary))
	continue;

      enum file_comparison comparison
	= file->identity.build_id.size != 0
	    ? COMPARED_DIFFERENT
	    : compare_with_binary (session, file, binary);
      if (comparison == COMPARED_SAME)
	AFDO_VEC_PUSH (match->files, file);
      else if (comparison == COMPARED_DIFFERENT
	       || has_other_size (file, binary->image))
	AFDO_VEC_PUSH (others.files, file);
      else
	AFDO_VEC_PUSH (unknown.files, file);
      best = MAX (best, likeness (file, binary));
    }

  /* If the likeliest file is another build, its namesakes are no better.  */
  AFDO_VEC_FOR_EACH (file, unknown.files)
    if (likeness (*file, binary) == best)
      AFDO_VEC_PUSH (match->files, *file);
  AFDO_VEC_FREE (unknown.files);
  match->how = MATCH_NAME;
  if (match->files.length == 0)
    *match = others;
  else
    AFDO_VEC_FREE (others.files);
}

/* Return true if FILE of SESSION, which has another name than BINARY, seems to
   be that all the same.  Memory of its size may be all of its code.  */

static bool
is_renamed (const struct capture_session *session, struct mapped_file *file,
	    const struct binary_identity *binary)
{
  if (file->identity.build_id.size != 0 || file->identity.sized_like_code)
    return file->identity.build_id.size == 0;
  if (file->records == 0 || !file->counted || file->identity.kind != FILE_USER
      || !fits_code (file, binary->image))
    return false;

  enum file_comparison comparison
    = compare_with_binary (session, file, binary);
  if (comparison != COMPARED_UNKNOWN)
    return comparison != COMPARED_DIFFERENT;
  return sample_fit (session, file, 0, true, binary->image) == FIT_PROVEN;
}

struct file_match
match_binary (const struct capture_session *session,
	      const struct binary_identity *binary)
{
  struct file_match match = { .how = MATCH_BUILD_ID };

  for (size_t i = 1; i < session->files.list.length; i++)
    {
      struct mapped_file *file = session->files.list.items[i];
      if (file->identity.given)
	match.how = MATCH_GIVEN;
      if (file->identity.given
	  || build_id_equal (&file->identity.build_id, &binary->build_id))
	AFDO_VEC_PUSH (match.files, file);
    }
  if (match.files.length == 0)
    match_by_name (session, binary, &match);
  if (match.files.length == 0
      && capture_is_given (session->options, binary->image)
      && !is_foreign (session, binary->image))
    for (size_t i = 1; i < session->files.list.length; i++)
      if (is_renamed (session, session->files.list.items[i], binary))
	{
	  match.how = MATCH_NAME;
	  AFDO_VEC_PUSH (match.files, session->files.list.items[i]);
	}
  return match;
}

bool
file_matches (const struct capture_session *session,
	      const struct mapped_file *file,
	      const struct binary_identity *binary)
{
  struct file_match match = match_binary (session, binary);
  bool found = false;

  AFDO_VEC_FOR_EACH (other, match.files)
    found |= *other == file;
  AFDO_VEC_FREE (match.files);
  return found && match.how != MATCH_NONE;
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

static struct mapped_file *
find_namesake (const struct capture_session *session,
	       const struct mapped_file *file,
	       const struct binary_identity *binary)
{
  struct file_match match = match_binary (session, binary);
  struct mapped_file *namesake = NULL;

  AFDO_VEC_FOR_EACH (other, match.files)
    if (match.how != MATCH_NONE
	&& share_path (&file->identity, &(*other)->identity))
      {
	namesake = *other;
	if (compare_with_binary (session, namesake, binary) == COMPARED_SAME)
	  break;
      }
    else if (!namesake && match.how == MATCH_NAME
	     && strcmp (file->identity.path, (*other)->identity.path) != 0)
      namesake = *other;
  AFDO_VEC_FREE (match.files);
  return namesake;
}

/* Return a new string that says why FILE of SESSION may not be IMAGE, which
   has been written since, or NULL if the samples show that it is.
   A rebuild may well keep most instructions where they were.  */

static char *
check_rebuild (const struct capture_session *session,
	       const struct mapped_file *file, const struct elf_image *image)
{
  enum sample_fit fit = sample_fit (session, file, 0, true, image);

  if (fit >= FIT_PARTLY)
    return afdo_format (
      _ ("%s: the file has been replaced since it was recorded, and the "
	 "samples of %s do not fit it; give the build that ran"),
      elf_image_path (image), session->name);
  if (fit == FIT_POSSIBLE && !session->options->same_build)
    return afdo_format (
      _ (
	"%s: the file has been replaced since it was recorded, and neither a "
	"build ID nor the samples of %s prove that its code is the same; give "
	"the build that ran, or add --same-build if this is it"),
      elf_image_path (image), session->name);
  return NULL;
}

/* Return a new string that says why FILE of SESSION, whose mappings have no
   build ID, may not be BINARY, or NULL if there is no reason to think so.  Set
   *OTHER if it surely is not, or is better left out.  */

static char *
check_build (const struct capture_session *session, struct mapped_file *file,
	     const struct binary_identity *binary, bool *other)
{
  const struct file_identity *identity = &file->identity;
  const char *path = elf_image_path (binary->image);

  if (identity->build_id.size == 0 && is_foreign (session, binary->image))
    return afdo_format (
      _ ("%s: %s was recorded on another kind of machine than this binary is "
	 "for; give the binary that was recorded"),
      path, session->name);

  /* It may be listed with the ID of BINARY only because that took its place
     while it ran.  */
  struct mapped_file *namesake = find_namesake (session, file, binary);
  bool same_path = namesake && share_path (identity, &namesake->identity);
  if (identity->build_id.size != 0 && !same_path)
    return file_was_replaced (session, identity)
	       && sample_fit (session, file, 0, false, binary->image)
		    >= FIT_PARTLY
	     ? afdo_format (_ ("%s: %s was replaced during the recording of "
			       "%s, and the samples are of the earlier file; "
			       "give that, and record with --buildid-mmap"),
			    path, identity->path, session->name)
	     : NULL;

  enum file_comparison comparison
    = compare_with_binary (session, file, binary);
  if (comparison == COMPARED_SAME
      || (comparison < COMPARED_TOUCHED && !namesake))
    return NULL;
  if (same_path)
    {
      *other
	= compare_with_binary (session, namesake, binary) == COMPARED_SAME;
      return afdo_format (
	*other
	  ? _ ("%s: %s was replaced during the recording of %s, and only the "
	       "samples of this file are used; record with --buildid-mmap")
	  : _ ("%s: %s was replaced during the recording of %s, and nothing "
	       "tells which of the files is this one; record with "
	       "--buildid-mmap"),
	path, identity->path, session->name);
    }
  if (comparison != COMPARED_UNKNOWN)
    return check_rebuild (session, file, binary->image);

  enum sample_fit fit = sample_fit (session, file, 0, false, binary->image);
  if (fit == FIT_POSSIBLE)
    return afdo_format (_ ("%s: with no build ID to go by, both %s and %s may "
			   "be this binary; record with --buildid-mmap, or "
			   "choose the processes with --pid"),
			path, identity->path, namesake->identity.path);
  *other = fit >= FIT_PARTLY;
  return *other
	   ? afdo_format (_ ("%s: the %s that was recorded has other code, "
			     "so its samples are left out; give that file, "
			     "or record this one"),
			  path, identity->path)
	   : NULL;
}

/* Decide which of the copies that SESSION has of FILE hold the code of IMAGE;
   see moved_text.c.  Return a new string with the reason if that cannot be
   known, and otherwise NULL.  */

static char *
check_copies (const struct capture_session *session, struct mapped_file *file,
	      const struct elf_image *image)
{
  enum sample_fit presumed
    = sample_fit (session, file, PLACE_PRESUMED_COPY, false, image);
  enum sample_fit suspected
    = sample_fit (session, file, PLACE_SUSPECTED_COPY, false, image);
  const char *memory
    = session->files.list.items[file->copy_file]->identity.path;

  file->false_copies = (presumed == FIT_NOT ? PLACE_PRESUMED_COPY : 0)
		       | (suspected != FIT_PROVEN ? PLACE_SUSPECTED_COPY : 0);
  if (session->has_memory_offsets)
    return afdo_format (
      _ ("%s: %s has %s in place of its code, and gives only offsets in "
	 "that; give the perf.data, or print brstack in place of "
	 "brstackoff and no call chains"),
      elf_image_path (image), session->name, memory);
  if (presumed == FIT_PARTLY)
    return afdo_format (
      _ ("%s: %s has %s in place of its code, and only some of the "
	 "samples there fit that code; give the build that ran, or "
	 "choose the processes with --pid"),
      elf_image_path (image), session->name, memory);
  if (suspected == FIT_POSSIBLE)
    return afdo_format (
      _ ("%s: %s has %s where its code may have been, and the samples "
	 "cannot tell a copy of it from other code; record branches, or "
	 "with the code left in place"),
      elf_image_path (image), session->name, memory);
  return NULL;
}

bool
admit_file (const struct capture_session *session, struct mapped_file *file,
	    const struct binary_identity *binary, bool *refused)
{
  const struct file_identity *identity = &file->identity;
  bool by_size
    = identity->sized_like_code && !file_has_name_of (identity, binary);
  bool other = false;
  char *objection = NULL;

  if (!identity->given && !samples_fit_layout (session, file, binary->image))
    objection = afdo_format (
      _ ("%s: its samples are not where its sections should lie, as when the "
	 "kernel works around Cortex-A53 erratum 843419; build this code into "
	 "the kernel, or record on another processor"),
      elf_image_path (binary->image));
  else if (!identity->given && file->key.build_id.size == 0 && !by_size)
    objection = check_build (session, file, binary, &other);
  if (!objection && file->copy_file != NO_FILE)
    objection = check_copies (session, file, binary->image);
  if (!objection)
    return !by_size || identity->build_id.size != 0
	   || (file->copy_file != NO_FILE && !file->false_copies);

  if (other)
    afdo_warn (session->diag, "%s", objection);
  else if (capture_is_given (session->options, binary->image)
	   || !session->options->find_binary)
    *refused = !afdo_fail (session->diag, "%s", objection);
  else
    afdo_warn (session->diag, _ ("passed over %s"), objection);
  free (objection);
  return false;
}
