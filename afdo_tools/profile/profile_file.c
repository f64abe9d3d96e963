/* Opening and reading a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/profile_file.h"

#include "profile/file_format.h"
#include "profile/gcov_reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

  file->data = copy->items;
  file->size = copy->length;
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
  file->data = file->mapping = mapping;
  file->size = status.st_size;
  return true;
}

/* Find the version and the section of FILE.  */

static bool
find_parts (struct afdo_profile_file *file, struct afdo_diagnostics *diag)
{
  if (!afdo_gcov_version (file->name, file->data, file->size, &file->version,
			  diag))
    return false;

  size_t section_size = afdo_section_size (file->data, file->size);
  file->stock_size = file->size - section_size;
  file->has_section = section_size != 0;
  return !file->has_section
	 || afdo_section_open (&file->section, file->name,
			       file->data + file->stock_size, section_size,
			       diag);
}

bool
afdo_profile_file_open (struct afdo_profile_file *file, const char *path,
			struct afdo_diagnostics *diag)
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

  if (ok && find_parts (file, diag))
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
    = (struct afdo_profile_file){ .name = name, .data = data, .size = size };
  return find_parts (file, diag);
}

void
afdo_profile_file_close (struct afdo_profile_file *file)
{
  if (file->mapping)
    munmap (file->mapping, file->size);
  AFDO_VEC_FREE (file->copy);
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
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      struct afdo_position line = { entry->position.line, AFDO_WHOLE_LINE };
      uint64_t *count = afdo_counts_slot (&instance->lines, line);
      *count = MAX (*count, entry->count);
    }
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
    return afdo_section_add (profile, &file->section, numerator, denominator,
			     jobs, diag);

  struct afdo_profile *foreign = afdo_profile_file_lowered (file, diag);
  if (!foreign)
    return false;

  /* An empty profile leaves a sum as it is.  */
  foreign->facts.foreign_versions = 1u << file->version;
  if (foreign->functions.length > 0)
    foreign->facts.evidence = AFDO_EVIDENCE_FOREIGN;
  AFDO_VEC_FOR_EACH (function, foreign->functions)
    derive_lines (*function);
  afdo_profile_add (profile, foreign, numerator, denominator);
  afdo_profile_free (foreign);
  return true;
}
