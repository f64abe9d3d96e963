/* Holding a mapped file against the files of this machine.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/collect/binary_identity.h"

#include "binary/elf_image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

void
binary_identity_start (struct binary_identity *binary,
		       const struct elf_image *image)
{
  const char *path = elf_image_path (image);

  *binary = (struct binary_identity){ .image = image,
				      .build_id = build_id_of_image (image),
				      .real_path = lrealpath (path) };
  stat (path, &binary->status);
  if (elf_image_type (image) == ET_REL)
    binary->kind = FILE_MODULE;
  else if (elf_image_is_kernel (image)
	   || strncmp (lbasename (path), "vmlinux", 7) == 0)
    binary->kind = FILE_KERNEL;
}

bool
file_has_name_of (const struct file_identity *identity,
		  const struct binary_identity *binary)
{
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

/* Return true if TIME is after SESSION's capture was written.  */

static bool
is_after_capture (struct timespec time, const struct capture_session *session)
{
  struct timespec end = session->written;

  return end.tv_sec != 0
	 && (time.tv_sec != end.tv_sec ? time.tv_sec > end.tv_sec
				       : time.tv_nsec > end.tv_nsec);
}

/* A regular file of this machine.  */

struct local_file
{
  /* -1 if it cannot be opened.  */
  int fd;
  struct stat status;

  /* How it compares with a mapped one, whatever its contents.  */
  enum file_comparison comparison;
};

/* Open PATH, and compare it with the file that IDENTITY stood for when
   SESSION's capture was made.  The caller closes it.  */

static struct local_file
open_local (const char *path, const struct capture_session *session,
	    const struct file_identity *identity)
{
  struct local_file file = { .fd = -1 };
  struct statx more;
  long generation = 0;

  if (stat (path, &file.status) != 0 || !S_ISREG (file.status.st_mode)
      || (file.fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
    return file;

  bool written = is_after_capture (file.status.st_mtim, session);
  bool born = statx (file.fd, "", AT_EMPTY_PATH, STATX_BTIME, &more) == 0
	      && (more.stx_mask & STATX_BTIME)
	      && is_after_capture ((struct timespec){ more.stx_btime.tv_sec,
						      more.stx_btime.tv_nsec },
				   session);

  /* On overlayfs and btrfs, stat gives another device than the mapping had.
     A rebuilt file often gets the inode that its forerunner just gave up.  */
  if (identity->inode == file.status.st_ino)
    {
      born |= identity->generation != 0
	      && ioctl (file.fd, FS_IOC_GETVERSION, &generation) == 0
	      && (uint32_t) generation != identity->generation;
      file.comparison = born	  ? COMPARED_REPLACED
			: written ? COMPARED_TOUCHED
				  : COMPARED_SAME;
    }
  else if (!session->host.remote
	   && (written
	       || (identity->inode != 0
		   && identity->device == file.status.st_dev)))
    file.comparison
      = born || identity->inode != 0 ? COMPARED_REPLACED : COMPARED_TOUCHED;
  return file;
}

struct build_id
local_build_id (const struct capture_session *session,
		const struct file_identity *identity)
{
  struct build_id id = { 0 };
  struct local_file file;
  const void *bytes;

  if (identity->inode == 0
      || (file = open_local (identity->path, session, identity)).fd < 0)
    return id;

  Elf *elf = file.comparison == COMPARED_SAME
	       ? elf_begin (file.fd, ELF_C_READ, NULL)
	       : NULL;
  ssize_t size = elf ? dwelf_elf_gnu_build_id (elf, &bytes) : 0;
  if (size > 0)
    id = build_id_make (bytes, size);
  elf_end (elf);
  close (file.fd);
  return id;
}

void
complete_build_ids (struct capture_session *session, bool all)
{
  mapped_files_apply_build_ids (&session->files);
  for (size_t i = 1; i < session->files.list.length; i++)
    {
      struct mapped_file *file = session->files.list.items[i];
      if (file->counted && (all || file->records != 0)
	  && file->identity.build_id.size == 0)
	{
	  file->identity.build_id = local_build_id (session, &file->identity);
	  file->probed = file->identity.build_id.size != 0;
	}
    }
}

bool
file_was_replaced (const struct capture_session *session,
		   const struct file_identity *identity)
{
  struct local_file file = open_local (identity->path, session, identity);

  if (file.fd >= 0)
    close (file.fd);
  return identity->inode != 0 && file.comparison == COMPARED_REPLACED;
}

/* Return true if the file FD has other bytes than IMAGE where that has its
   functions.  Whole segments would not do, as strip rewrites the headers.  */

static bool
functions_differ (int fd, const struct elf_image *image)
{
  uint8_t theirs[65536];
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

/* Like compare_with_binary, for the file IDENTITY.  */

static enum file_comparison
compare_afresh (const struct capture_session *session,
		const struct file_identity *identity,
		const struct binary_identity *binary)
{
  struct local_file file = { .fd = -1 };

  if (identity->kind != FILE_USER)
    return COMPARED_UNKNOWN;
  if (identity->inode == 0 && identity->generation != 0)
    return identity->generation == elf_image_code_checksum (binary->image)
	     ? COMPARED_SAME
	     : COMPARED_DIFFERENT;

  /* The binary may be the very file, under another name by now.  */
  if (identity->inode == binary->status.st_ino)
    file = open_local (binary->real_path, session, identity);
  if (file.fd < 0
      && (file = open_local (identity->path, session, identity)).fd < 0)
    return COMPARED_UNKNOWN;

  bool alike = file.comparison != COMPARED_UNKNOWN
	       && (afdo_same_file (&file.status, &binary->status)
		   || !functions_differ (file.fd, binary->image));
  close (file.fd);
  if (file.comparison == COMPARED_SAME)
    return alike ? COMPARED_SAME : COMPARED_DIFFERENT;

  /* A binary from before the capture is no copy of what came after it.  */
  return alike
	     && (!is_after_capture (file.status.st_mtim, session)
		 || is_after_capture (binary->status.st_mtim, session))
	   ? file.comparison
	   : COMPARED_UNKNOWN;
}

enum file_comparison
compare_with_binary (const struct capture_session *session,
		     struct mapped_file *file,
		     const struct binary_identity *binary)
{
  if (file->compared_with != binary->image)
    file->comparison = compare_afresh (session, &file->identity, binary);
  file->compared_with = binary->image;
  return file->comparison;
}
