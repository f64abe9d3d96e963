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

   A name does not prove that the binary is the build that ran, so whatever
   suggests that it is not earns a warning.  */

#include "capture/binary_match.h"

#include "binary/elf_image.h"
#include "binary/symbol_dirs.h"
#include "capture/collector.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The pages that a mapping may be rounded to.  The one between is 16 KiB.  */
#define SMALLEST_PAGE 4096
#define LARGEST_PAGE 65536

void
binary_identity_start (struct binary_identity *binary,
		       const struct elf_image *image)
{
  const char *path = elf_image_path (image);
  size_t n_segments;
  const struct elf_code_segment *code
    = elf_image_code_segments (image, &n_segments);

  *binary = (struct binary_identity){ .image = image,
				      .build_id = build_id_of_image (image),
				      .real_path = lrealpath (path) };
  if (stat (path, &binary->status) != 0)
    binary->status = (struct stat){ 0 };
  if (elf_image_type (image) == ET_REL)
    binary->kind = FILE_MODULE;
  else if (code[0].address >= KERNEL_HALF
	   || strncmp (lbasename (path), "vmlinux", 7) == 0)
    binary->kind = FILE_KERNEL;
}

void
binary_identity_free (struct binary_identity *binary)
{
  free (binary->real_path);
}

void
file_match_free (struct file_match *match)
{
  AFDO_VEC_FREE (match->files);
  AFDO_VEC_FREE (match->other_builds);
}

/* Return true if the file with STATUS was written after SESSION's capture.  */

static bool
is_newer (const struct stat *status, const struct capture_session *session)
{
  const struct timespec *file = &status->st_mtim, *capture = &session->written;

  return capture->tv_sec != 0
	 && (file->tv_sec != capture->tv_sec
	       ? file->tv_sec > capture->tv_sec
	       : file->tv_nsec > capture->tv_nsec);
}

/* Return a descriptor for the file that IDENTITY stood for when SESSION's
   capture was made, or -1 if it has since been changed or is gone.  */

static int
open_same_file (const struct capture_session *session,
		const struct file_identity *identity)
{
  struct stat status;

  /* On overlayfs and btrfs, stat gives another device than the mapping had. */
  if (identity->inode == 0 || stat (identity->path, &status) != 0
      || !S_ISREG (status.st_mode) || status.st_ino != identity->inode
      || is_newer (&status, session))
    return -1;

  /* A rebuilt file often gets the inode that its forerunner just gave up.  */
  int fd = open (identity->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  long generation = 0;
  if (fd >= 0 && identity->generation != 0
      && ioctl (fd, FS_IOC_GETVERSION, &generation) == 0
      && (uint32_t) generation != identity->generation)
    {
      close (fd);
      return -1;
    }
  return fd;
}

static void
probe_build_id (const struct capture_session *session,
		struct mapped_file *file)
{
  int fd = open_same_file (session, &file->identity);
  if (fd < 0)
    return;

  Elf *elf = elf_begin (fd, ELF_C_READ, NULL);
  const void *bytes;
  ssize_t size = elf ? dwelf_elf_gnu_build_id (elf, &bytes) : 0;
  file->probed = size > 0;
  if (file->probed)
    file->identity.build_id = build_id_make (bytes, size);
  elf_end (elf);
  close (fd);
}

void
probe_build_ids (struct capture_session *session, const uint64_t *records)
{
  for (size_t i = 1; i < session->files.list.length; i++)
    {
      struct mapped_file *file = session->files.list.items[i];
      if (file->counted && (!records || records[i] != 0)
	  && file->identity.build_id.size == 0)
	probe_build_id (session, file);
    }
}

/* Return true if FILE goes by one of the names of BINARY.  */

static bool
has_name (const struct mapped_file *file, const struct binary_identity *binary)
{
  const struct file_identity *identity = &file->identity;
  const char *const paths[]
    = { elf_image_path (binary->image), binary->real_path };
  bool found = false;

  if (identity->kind != binary->kind)
    return false;

  char *name = mapped_file_short_name (identity->path, identity->kind);
  for (size_t i = 0; i < ARRAY_SIZE (paths) && !found; i++)
    {
      char *wanted = mapped_file_short_name (paths[i], binary->kind);
      found = strcmp (name, wanted) == 0;
      free (wanted);
    }
  free (name);
  return found;
}

/* Return true if the mappings of FILE end where the code of IMAGE does, with
   pages of some size.  */

static bool
fits_code (const struct mapped_file *file, const struct elf_image *image)
{
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (image, &n);
  uint64_t end = 0;

  for (size_t i = 0; i < n; i++)
    end = MAX (end, segments[i].offset + segments[i].size);
  for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4)
    if (file->extent - end < page
	&& (file->first_offset | file->extent) % page == 0)
      return true;
  return file->extent == end;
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

/* Return true if FILE of SESSION is still there, and has other code than
   BINARY.  This tells builds apart that were linked with no ID.  */

static bool
has_other_code (const struct capture_session *session,
		const struct mapped_file *file,
		const struct binary_identity *binary)
{
  if (file->identity.inode == binary->status.st_ino)
    return false;

  int fd = open_same_file (session, &file->identity);
  if (fd < 0)
    return false;

  bool differs = functions_differ (fd, binary->image);
  close (fd);
  return differs;
}

/* Return a number that is higher the more FILE looks like BINARY.  */

static unsigned
likeness (const struct mapped_file *file, const struct binary_identity *binary)
{
  return 2 * path_common_ending (file->identity.path, binary->real_path)
	 + fits_code (file, binary->image);
}

/* Return true if BINARY may well be, or be a copy of, what took the place of
   FILE after SESSION's capture was made.  */

static bool
was_replaced (const struct capture_session *session,
	      const struct mapped_file *file,
	      const struct binary_identity *binary)
{
  const struct file_identity *identity = &file->identity;
  struct stat status;

  if (is_newer (&binary->status, session)
      && stat (identity->path, &status) == 0 && is_newer (&status, session))
    return true;
  if (identity->inode == 0 || identity->device != binary->status.st_dev
      || strcmp (identity->path, binary->real_path) != 0)
    return false;

  int fd = open_same_file (session, identity);
  if (fd >= 0)
    close (fd);
  return fd < 0;
}

bool
vouch_for_file (const struct capture_session *session,
		const struct mapped_file *file,
		const struct binary_identity *binary)
{
  const char *path = elf_image_path (binary->image);

  if (file->identity.build_id.size != 0 && !file->probed)
    return true;
  if (file->identity.kind != FILE_USER || file->identity.given)
    return false;

  if (was_replaced (session, file, binary))
    afdo_warn (session->diag,
	       _ ("%s: the file has been replaced since it was recorded, and "
		  "the capture has no build ID to tell whether its code is "
		  "the same; record it again, with --buildid-mmap"),
	       path);

  /* A loader's first mapping reserves room for the data too.  */
  else if (file->first_offset != 0 && file->extent != 0
	   && !fits_code (file, binary->image))
    afdo_warn (session->diag,
	       _ ("%s: the file that was recorded had code of another size, "
		  "so the counts are likely wrong; give the build that ran"),
	       path);
  return false;
}

/* Warn if the files of MATCH, for BINARY, may be more than one build.  */

static void
warn_of_mixture (const struct capture_session *session,
		 const struct binary_identity *binary,
		 const struct file_match *match)
{
  const char *path = elf_image_path (binary->image);
  const struct file_identity *first = &match->files.items[0]->identity;

  AFDO_VEC_FOR_EACH (file, match->files)
    {
      const struct file_identity *other = &(*file)->identity;
      bool same_path = strcmp (other->path, first->path) == 0;
      if (!same_path && match->how == MATCH_NAME)
	{
	  afdo_warn (
	    session->diag,
	    _ ("%s: with no build ID to go by, both %s and %s are taken "
	       "to be this binary; record with --buildid-mmap"),
	    path, first->path, other->path);
	  return;
	}

      /* perf lists the ID that a path has when the recording ends.  */
      if (same_path && other->inode != 0 && first->inode != 0
	  && other->device == first->device
	  && (other->inode != first->inode
	      || other->generation != first->generation))
	{
	  afdo_warn (session->diag,
		     _ ("%s: %s was replaced during the recording, so the "
			"counts may mix two builds; record with "
			"--buildid-mmap"),
		     path, first->path);
	  return;
	}
    }
}

static void
match_by_name (const struct capture_session *session,
	       const struct binary_identity *binary, struct file_match *match)
{
  unsigned machine = elf_image_machine (binary->image), best = 0;

  /* The same program, built for another machine, is another program.  */
  if (session->machine != 0 && session->machine != machine
      && elf_image_address_size (binary->image) == 8)
    {
      afdo_warn (
	session->diag,
	_ ("%s: the capture was recorded on another kind of machine than this "
	   "binary is for; give the binary that was recorded"),
	elf_image_path (binary->image));
      return;
    }

  for (size_t i = 1; i < session->files.list.length; i++)
    {
      const struct mapped_file *file = session->files.list.items[i];
      if (!has_name (file, binary))
	continue;

      unsigned score = likeness (file, binary);
      if (file->identity.build_id.size != 0
	  || has_other_code (session, file, binary))
	AFDO_VEC_PUSH (match->other_builds, file);
      else if (score >= best)
	{
	  if (score > best)
	    match->files.length = 0;
	  best = score;
	  AFDO_VEC_PUSH (match->files, file);
	}
    }

  /* If the likeliest file is another build, its namesakes are no better.  */
  AFDO_VEC_FOR_EACH (file, match->other_builds)
    if (likeness (*file, binary) > best)
      match->files.length = 0;
}

void
match_binary (const struct capture_session *session,
	      const struct binary_identity *binary, struct file_match *match)
{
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
      match->how = match->files.length != 0 ? MATCH_NAME : MATCH_NONE;
    }
  if (match->files.length != 0)
    {
      match->other_builds.length = 0;
      warn_of_mixture (session, binary, match);
    }
}

const struct elf_image *
likely_binary (const struct capture_session *session,
	       const struct mapped_file *file)
{
  const struct capture_options *options = session->options;
  struct mapped_file known = { .identity = file->identity };
  const struct build_id *id = &known.identity.build_id;

  known.identity.build_id = file->early_id;
  if (id->size == 0)
    probe_build_id (session, &known);
  for (size_t i = 0; i < options->n_binaries; i++)
    {
      struct binary_identity binary;

      binary_identity_start (&binary, options->binaries[i]);
      bool likely = (known.identity.given
		     || (id->size != 0 ? build_id_equal (id, &binary.build_id)
				       : has_name (&known, &binary)));
      binary_identity_free (&binary);
      if (likely)
	return options->binaries[i];
    }
  return options->find_binary
	   ? collector_find_image (session->collector, &known.identity)
	   : NULL;
}
