/* Holding a mapped file against the files of this machine.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/binary_identity.h"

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
  if (stat (path, &binary->status) != 0)
    binary->status = (struct stat){ 0 };
  if (elf_image_type (image) == ET_REL)
    binary->kind = FILE_MODULE;
  else if (elf_image_is_kernel (image)
	   || strncmp (lbasename (path), "vmlinux", 7) == 0)
    binary->kind = FILE_KERNEL;
}

void
binary_identity_free (struct binary_identity *binary)
{
  free (binary->real_path);
}

/* Return true if the time A is after B.  */

static bool
is_later (struct timespec a, struct timespec b)
{
  return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

bool
is_after_capture (struct timespec time, const struct capture_session *session)
{
  return session->written.tv_sec != 0 && is_later (time, session->written);
}

enum file_fate
fate_of (const struct capture_session *session,
	 const struct file_identity *identity, int fd)
{
  struct stat status;
  struct statx more;
  long generation = 0;

  if (fstat (fd, &status) != 0 || !S_ISREG (status.st_mode))
    return FATE_UNRELATED;

  bool written = is_after_capture (status.st_mtim, session);
  bool born = statx (fd, "", AT_EMPTY_PATH, STATX_BTIME, &more) == 0
	      && (more.stx_mask & STATX_BTIME)
	      && is_after_capture ((struct timespec){ more.stx_btime.tv_sec,
						      more.stx_btime.tv_nsec },
				   session);

  /* On overlayfs and btrfs, stat gives another device than the mapping had.
     A rebuilt file often gets the inode that its forerunner just gave up.  */
  if (identity->inode == status.st_ino)
    return born
	       || (identity->generation != 0
		   && ioctl (fd, FS_IOC_GETVERSION, &generation) == 0
		   && (uint32_t) generation != identity->generation)
	     ? FATE_REPLACED
	   : written ? FATE_TOUCHED
		     : FATE_UNCHANGED;
  if (session->remote)
    return FATE_UNRELATED;
  if (identity->inode == 0)
    return !written ? FATE_UNRELATED : born ? FATE_REPLACED : FATE_TOUCHED;
  return written || identity->device == status.st_dev ? FATE_REPLACED
						      : FATE_UNRELATED;
}

int
open_regular_file (const char *path)
{
  struct stat status;

  return stat (path, &status) == 0 && S_ISREG (status.st_mode)
	   ? open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
	   : -1;
}

/* Give FILE the build ID that it has on this machine, if it is unchanged since
   SESSION's capture was made.  */

static void
probe_build_id (const struct capture_session *session,
		struct mapped_file *file)
{
  int fd
    = file->identity.inode != 0 ? open_regular_file (file->identity.path) : -1;
  if (fd < 0)
    return;

  Elf *elf = fate_of (session, &file->identity, fd) == FATE_UNCHANGED
	       ? elf_begin (fd, ELF_C_READ, NULL)
	       : NULL;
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
      if (records)
	file->sampled = records[i] != 0;
      if (file->counted && (!records || file->sampled)
	  && file->identity.build_id.size == 0)
	probe_build_id (session, file);
    }
}

bool
file_has_name_of (const struct mapped_file *file,
		  const struct binary_identity *binary)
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

  /* What BOLT has rewritten may go by the name of the original.  */
  const struct elf_image *found
    = options->find_binary
	? NULL
	: session->find_image (session->collector, &known.identity);
  for (size_t i = 0; !found && i < options->n_binaries; i++)
    {
      struct binary_identity binary;

      binary_identity_start (&binary, options->binaries[i]);
      if (known.identity.given
	  || (id->size != 0 ? build_id_equal (id, &binary.build_id)
			    : file_has_name_of (&known, &binary)))
	found = options->binaries[i];
      binary_identity_free (&binary);
    }
  return found || !options->find_binary
	   ? found
	   : session->find_image (session->collector, &known.identity);
}
