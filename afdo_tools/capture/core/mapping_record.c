/* What perf's MMAP records mean, in a file or as text.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/mapping_record.h"

#include "binary/elf_file.h"
#include "capture/core/moved_text.h"
#include "capture/core/tuning.h"

#include <unistd.h>

/* The longest name of a mapped file: PATH_MAX, and the kernel's additions.  */
#define MAX_MAPPED_NAME 4200

struct mapped_file *
mapping_record_file (struct capture_session *session,
		     const struct file_identity *identity)
{
  struct mapped_file *file
    = mapped_files_intern (&session->files, identity, session->options);

  if (!file)
    afdo_error (session->diag,
		_ ("%s: more than %d mapped files (MAX_MAPPED_FILES), or "
		   "%d bytes in their names (MAX_MAPPED_NAME_BYTES); "
		   "record for a shorter time"),
		session->name, MAX_MAPPED_FILES, MAX_MAPPED_NAME_BYTES);
  return file;
}

/* Make IDENTITY and MAPPING, as an MMAP record has them, those of the kernel
   itself.  The record's name ends in a symbol, and in place of an offset it
   has that symbol's address.  This is how far KASLR moved the kernel.  */

static void
anchor_kernel (struct file_identity *identity, struct mapping *mapping)
{
  const char *symbol = identity->path + strlen (KERNEL_FILE_NAME);
  uint64_t anchor = mapping->place ? mapping->place : mapping->start;
  uint64_t end = afdo_saturating_add (mapping->start, mapping->size);

  identity->kind = FILE_KERNEL;
  identity->path = KERNEL_FILE_NAME;

  /* The recorder may not have been allowed to see the addresses.  */
  if (anchor == 0)
    {
      *mapping = (struct mapping){ 0 };
      return;
    }

  identity->anchor = *symbol ? symbol : "_stext";
  if (anchor - mapping->start > KERNEL_HEAD_SIZE)
    mapping->start = anchor;
  if (strcmp (identity->anchor, "_stext") == 0 && anchor > KERNEL_EARLY_SIZE)
    mapping->start = MIN (mapping->start, anchor - KERNEL_EARLY_SIZE);
  mapping->size = end > mapping->start
		    ? MIN (end - mapping->start, KERNEL_CODE_SIZE)
		    : KERNEL_CODE_SIZE;
  mapping->place = KERNEL_ANCHOR_OFFSET - (anchor - mapping->start);
}

/* Give IDENTITY the build ID of the file that LINK in /proc leads to, if that
   is the same one, and free LINK.  */

static void
identify_by_link (struct file_identity *identity, char *link)
{
  char path[MAX_MAPPED_NAME + 1] = "";
  struct elf_file file;
  struct stat status;

  if (identity->build_id.size == 0
      && readlink (link, path, MAX_MAPPED_NAME) > 0
      && mapped_file_trim_path (path) && strcmp (path, identity->path) == 0
      && stat (link, &status) == 0 && status.st_ino == identity->inode)
    {
      if (elf_file_try_open (&file, link))
	identity->build_id = build_id_make (file.build_id, file.build_id_size);
      elf_file_close (&file);
    }
  free (link);
}

/* perf finds no build ID for a file that was deleted or replaced before it
   attached.  But while the process PID runs on this machine, the file IDENTITY
   of its MAPPING can be read there.  For a library that takes privileges.  */

static void
identify_deleted (struct file_identity *identity, uint32_t pid,
		  const struct mapping *mapping)
{
  identify_by_link (identity, afdo_format ("/proc/%" PRIu32 "/exe", pid));
  identify_by_link (identity, afdo_format ("/proc/%" PRIu32
					   "/map_files/%" PRIx64 "-%" PRIx64,
					   pid, mapping->start,
					   mapping->start + mapping->size));
}

bool
mapping_record_add (struct capture_session *session, uint32_t pid,
		    const char *name, size_t length,
		    const struct file_identity *identity,
		    struct mapping *mapping)
{
  struct file_identity named = *identity;
  char path[MAX_MAPPED_NAME + 1];

  *(char *) mempcpy (path, name, MIN (length, MAX_MAPPED_NAME)) = '\0';
  bool deleted = mapped_file_trim_path (path);
  named.path = path;
  if (mapping->role == ROLE_DATA
      && (pid >= TASK_KERNEL || file_is_anonymous (&named)))
    return true;
  if (deleted && pid < TASK_KERNEL && !session->host.remote)
    identify_deleted (&named, pid, mapping);
  if (pid < TASK_KERNEL)
    moved_text_classify (session, &named, deleted, mapping);
  else if (strncmp (path, KERNEL_FILE_NAME, strlen (KERNEL_FILE_NAME)) == 0)
    {
      pid = TASK_KERNEL;
      anchor_kernel (&named, mapping);
    }
  else
    {
      /* A module's address is 0 if it was hidden.  */
      pid = TASK_MODULES;
      named.kind = FILE_MODULE;
      mapping->place = 0;
      if (mapping->start == 0)
	return true;
    }

  struct mapped_file *file = mapping_record_file (session, &named);
  if (!file)
    return false;

  /* Memory with no file has its address for an offset.  */
  mapping->counted = file->counted && mapping->role != ROLE_MEMORY;
  uint64_t end = mapping->counted ? PLACE_PRESUMED_COPY : PLACE (1, 0);
  uint64_t offset
    = mapping->counted && mapping->place < end ? mapping->place : 0;
  mapping->size = MIN (mapping->size, end - offset);
  mapping->file = file->index;
  mapping->place = PLACE (file->index, offset);
  if (mapping->role != ROLE_DATA)
    {
      file->first_offset = MIN (file->first_offset, offset);
      file->extent = MAX (file->extent, offset + mapping->size);
    }
  address_spaces_map (session->spaces, pid, mapping);
  return true;
}

bool
mapping_record_check_limits (const struct capture_session *session)
{
  if (address_spaces_overflowed (session->spaces))
    return afdo_fail (session->diag,
		      _ ("%s: more than %d mappings, forks and execs "
			 "(MAX_MAPPING_CHANGES), %d pieces of files "
			 "(MAX_MAPPED_PIECES) or %d tasks (MAX_TASKS); record "
			 "for a shorter time"),
		      session->name, MAX_MAPPING_CHANGES, MAX_MAPPED_PIECES,
		      MAX_TASKS);
  return true;
}
