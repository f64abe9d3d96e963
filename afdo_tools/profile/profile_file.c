/* Opening and reading a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/profile_file.h"

#include "profile/gcov_reader.h"
#include "profile/read_errors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The bytes to read from a stream at a time.  */
#define READ_SIZE 65536

/* Copy the stream FD into FILE, but give up early on one that is no profile,
   since it may have no end.  */

static bool
copy_stream (struct afdo_profile_file *file, int fd)
{
  afdo_buffer *copy = &file->copy;
  ssize_t size;

  do
    {
      AFDO_VEC_RESERVE (*copy, READ_SIZE);
      size = read (fd, copy->items + copy->length, READ_SIZE);
      copy->length += MAX (size, 0);
    }
  while (size > 0
	 && (copy->length < 4 || afdo_load_le32 (copy->items) == GCOV_MAGIC));

  file->contents.data = copy->items;
  file->contents.size = copy->length;
  return size >= 0;
}

/* Make the contents of FD those of FILE.  On failure, errno says why.  Most
   readers skip the larger part of a file, so it is mapped where possible.  */

static bool
load (struct afdo_profile_file *file, int fd)
{
  struct stat status;

  if (fstat (fd, &status) != 0)
    return false;
  if (!S_ISREG (status.st_mode) || status.st_size == 0)
    return copy_stream (file, fd);

  void *mapping = mmap (NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (mapping == MAP_FAILED)
    return false;
  file->contents.data = file->mapping = mapping;
  file->contents.size = status.st_size;
  return true;
}

bool
afdo_profile_file_seek (struct afdo_profile_file *file, size_t offset,
			struct afdo_diagnostics *diag)
{
  struct afdo_cursor *contents = &file->contents;
  size_t left = contents->size - offset;

  file->data = offset ? contents->data + offset : contents->data;
  if (!afdo_gcov_version (file->name, file->data, left, &file->version, diag))
    return false;
  file->stock_size
    = afdo_gcov_size (file->name, file->data, left, file->version, diag);
  contents->offset = offset + file->stock_size;
  file->has_section = is_at_section (contents);
  afdo_section_close (&file->section);
  if (file->stock_size == 0
      || (file->has_section
	  && !afdo_section_open (&file->section, file->name,
				 file->data + file->stock_size,
				 afdo_cursor_left (contents), diag)))
    return false;
  contents->offset += file->section.size;
  file->size = contents->offset - offset;

  struct afdo_cursor rest = *contents;
  return (afdo_profile_file_at_last (file)
	  || afdo_cursor_u32 (&rest) == GCOV_MAGIC
	  || fail_damaged (diag, file->name, _ ("its trailer")));
}

/* Fail if more profiles follow the one that FILE stands at.  */

static bool
check_last (const struct afdo_profile_file *file,
	    struct afdo_diagnostics *diag)
{
  return (afdo_profile_file_at_last (file)
	  || afdo_fail (diag,
			_ ("%s: it holds several profiles, of which GCC reads "
			   "only the first; add them up with afdo_merge"),
			file->name));
}

bool
afdo_profile_file_open_joined (struct afdo_profile_file *file,
			       const char *path, struct afdo_diagnostics *diag)
{
  bool is_stdin = strcmp (path, "-") == 0;

  *file = (struct afdo_profile_file){ .name = is_stdin ? _ ("standard input")
						       : path };
  int fd = is_stdin ? dup (STDIN_FILENO) : open (path, O_RDONLY);
  bool ok = fd >= 0 && load (file, fd);
  if (!ok)
    afdo_error (
      diag,
      _ ("%s: cannot read the profile: %s; check its name and permissions"),
      file->name, xstrerror (errno));
  if (fd >= 0)
    close (fd);

  if (ok && afdo_profile_file_seek (file, 0, diag))
    return true;
  afdo_profile_file_close (file);
  return false;
}

bool
afdo_profile_file_open (struct afdo_profile_file *file, const char *path,
			struct afdo_diagnostics *diag)
{
  if (afdo_profile_file_open_joined (file, path, diag)
      && check_last (file, diag))
    return true;
  afdo_profile_file_close (file);
  return false;
}

bool
afdo_profile_file_open_memory (struct afdo_profile_file *file,
			       const char *name, const uint8_t *data,
			       size_t size, struct afdo_diagnostics *diag)
{
  *file
    = (struct afdo_profile_file){ .name = name,
				  .contents = { .data = data, .size = size } };
  if (afdo_profile_file_seek (file, 0, diag) && check_last (file, diag))
    return true;
  afdo_profile_file_close (file);
  return false;
}

void
afdo_profile_file_close (struct afdo_profile_file *file)
{
  afdo_section_close (&file->section);
  if (file->mapping)
    munmap (file->mapping, file->contents.size);
  AFDO_VEC_FREE (file->copy);
  *file = (struct afdo_profile_file){ 0 };
}

struct afdo_profile *
afdo_profile_file_lowered (const struct afdo_profile_file *file,
			   struct afdo_diagnostics *diag)
{
  return afdo_gcov_decode (file->name, file->data, file->stock_size,
			   file->version, diag);
}

/* Give each line of the tree INSTANCE the largest count on it.  */

static void
derive_lines (struct afdo_instance *instance)
{
  instance->lines = afdo_counts_by_line (&instance->counts, AFDO_WHOLE_LINE);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    derive_lines (site->callee);
}

bool
afdo_profile_file_add (struct afdo_profile *profile,
		       const struct afdo_profile_file *file,
		       uint64_t numerator, uint64_t denominator, unsigned jobs,
		       struct afdo_diagnostics *diag)
{
  if (file->has_section)
    return afdo_section_add (profile, NULL, &file->section, numerator,
			     denominator, jobs, diag);

  struct afdo_profile *foreign = afdo_profile_file_lowered (file, diag);
  if (!foreign)
    return false;

  /* An empty profile leaves a sum as it is.  */
  foreign->metadata.foreign_versions = 1u << file->version;
  if (foreign->functions.length > 0)
    foreign->metadata.evidence = AFDO_EVIDENCE_FOREIGN;
  AFDO_VEC_FOR_EACH (function, foreign->functions)
    derive_lines (*function);
  afdo_profile_add (profile, foreign, numerator, denominator);
  afdo_profile_free (foreign);
  return true;
}
