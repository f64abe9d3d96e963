/* Finding the files that hold a binary's DWARF.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The places are those that GDB tries, and the --symdir directories.  libdwfl
   has such a search too, but it ends by asking a debuginfod server.  A file
   is never taken on the strength of its name: the build ID must agree or,
   where there is none, the checksum of the debug link.  */

#include "binary/debug_files.h"

#include "binary/symbol_dirs.h"
#include "support/cursor.h"

#include <elfutils/libdwelf.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

typedef AFDO_VEC (char *) path_vec;

static void
free_paths (path_vec *paths)
{
  AFDO_VEC_FOR_EACH (path, *paths)
    free (*path);
  AFDO_VEC_FREE (*paths);
}

/* Add to PATHS the places in DIRS and in the system's tree for the debug file
   with the build ID of SIZE bytes at BUILD_ID.  */

static void
add_build_id_paths (path_vec *paths, const struct symbol_dirs *dirs,
		    const uint8_t *build_id, size_t size)
{
  if (size < 2)
    return;

  const char *found = symbol_dirs_find_debug (dirs, build_id, size);
  if (found)
    AFDO_VEC_PUSH (*paths, xstrdup (found));

  char *hex = XNEWVEC (char, 2 * size + 1);
  for (size_t i = 0; i < size; i++)
    sprintf (hex + 2 * i, "%02x", build_id[i]);
  AFDO_VEC_PUSH (*paths, afdo_format ("%s/.build-id/%.2s/%s.debug",
				      SYSTEM_DEBUG_DIRECTORY, hex, hex + 2));
  free (hex);
}

/* Return a new string with the directory of PATH and a final slash, or an
   empty one.  */

static char *
directory_of (const char *path)
{
  return xstrndup (path, lbasename (path) - path);
}

/* Add to PATHS the places for a debug file called NAME of the binary at
   PATH.  */

static void
add_named_paths (path_vec *paths, const char *path, const char *name)
{
  char *directory = directory_of (path);

  AFDO_VEC_PUSH (*paths, concat (directory, name, NULL));
  AFDO_VEC_PUSH (*paths, concat (directory, ".debug/", name, NULL));
  if (directory[0] == '/')
    AFDO_VEC_PUSH (*paths,
		   concat (SYSTEM_DEBUG_DIRECTORY, directory, name, NULL));
  free (directory);
}

/* Return the checksum that a debug link has for FILE.  It is zlib's, which
   libiberty's xcrc32 is not.  */

static uint32_t
link_checksum (const struct elf_file *file)
{
  uint32_t table[256];
  uint32_t sum = UINT32_MAX;

  for (unsigned i = 0; i < ARRAY_SIZE (table); i++)
    {
      table[i] = i;
      for (int bit = 0; bit < 8; bit++)
	table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
  for (size_t i = 0; i < file->size; i++)
    sum = table[(sum ^ file->bytes[i]) & 0xff] ^ sum >> 8;
  return ~sum;
}

bool
debug_files_find_separate (struct elf_file *file,
			   const struct elf_file *binary,
			   const struct symbol_dirs *dirs, char **stale_path)
{
  GElf_Word checksum;
  const char *link = dwelf_elf_gnu_debuglink (binary->elf, &checksum);
  char *name = link ? xstrdup (link)
		    : concat (lbasename (binary->path), ".debug", NULL);
  char *real_path = lrealpath (binary->path);
  path_vec paths = { 0 };

  add_build_id_paths (&paths, dirs, binary->build_id, binary->build_id_size);
  add_named_paths (&paths, real_path, name);
  add_named_paths (&paths, binary->path, name);
  for (size_t i = 0; symbol_dirs_root (dirs, i); i++)
    AFDO_VEC_PUSH (paths,
		   concat (symbol_dirs_root (dirs, i), "/", name, NULL));
  free (real_path);
  free (name);

  AFDO_VEC_FOR_EACH (path, paths)
    {
      if (!elf_file_try_open (file, *path))
	continue;
      if (elf_file_has_dwarf (file))
	{
	  if (binary->build_id ? elf_file_has_build_id (file, binary->build_id,
							binary->build_id_size)
			       : link && link_checksum (file) == checksum)
	    break;
	  free (*stale_path);
	  *stale_path = xstrdup (*path);
	}
      elf_file_close (file);
    }
  free_paths (&paths);
  return file->path != NULL;
}

/* What a file says of the shared file that dwz made, or what the shared file
   of DWARF 5 says of itself.  */

struct shared_link
{
  const char *name;
  const uint8_t *id;
  size_t id_size;
};

/* Set *LINK from the .gnu_debugaltlink or .debug_sup section of FILE.  Return
   false if that is damaged.  LINK's name is NULL if there is neither.  */

static bool
read_shared_link (struct shared_link *link, const struct elf_file *file)
{
  const Elf_Data *standard = elf_file_contents (file, ".debug_sup");
  const Elf_Data *data
    = standard ?: elf_file_contents (file, ".gnu_debugaltlink");

  *link = (struct shared_link){ 0 };
  if (!data)
    return true;

  /* DWARF 5 starts with a version and a flag, and gives the ID a length.  */
  struct afdo_cursor cursor = { .data = data->d_buf, .size = data->d_size };
  afdo_cursor_take (&cursor, standard ? 3 : 0);
  link->name = (const char *) cursor.data + cursor.offset;
  afdo_cursor_take (&cursor,
		    strnlen (link->name, afdo_cursor_left (&cursor)) + 1);
  link->id_size
    = standard ? afdo_cursor_u8 (&cursor) : afdo_cursor_left (&cursor);
  link->id = afdo_cursor_take (&cursor, link->id_size);
  return !cursor.overrun;
}

/* Return true if FILE is the one that LINK names.  */

static bool
is_shared_file (const struct elf_file *file, const struct shared_link *link)
{
  struct shared_link own;

  return (elf_file_has_build_id (file, link->id, link->id_size)
	  || (read_shared_link (&own, file) && own.name && !*own.name
	      && own.id_size == link->id_size
	      && memcmp (own.id, link->id, own.id_size) == 0));
}

bool
debug_files_find_shared (struct elf_file *file,
			 const struct elf_file *debug_file,
			 const struct symbol_dirs *dirs,
			 struct afdo_diagnostics *diag)
{
  struct shared_link link;

  if (!read_shared_link (&link, debug_file))
    return elf_file_damaged (debug_file, _ ("the link to dwz's file"), diag);
  if (!link.name)
    return true;

  char *real_path = lrealpath (debug_file->path);
  char *directory = directory_of (real_path);
  const char *base_name = lbasename (link.name);
  path_vec paths = { 0 };

  add_build_id_paths (&paths, dirs, link.id, link.id_size);
  AFDO_VEC_PUSH (
    paths, concat (link.name[0] == '/' ? "" : directory, link.name, NULL));
  AFDO_VEC_PUSH (paths, concat (directory, base_name, NULL));
  for (size_t i = 0; symbol_dirs_root (dirs, i); i++)
    AFDO_VEC_PUSH (paths,
		   concat (symbol_dirs_root (dirs, i), "/", base_name, NULL));
  free (directory);
  free (real_path);

  AFDO_VEC_FOR_EACH (path, paths)
    {
      if (elf_file_try_open (file, *path) && is_shared_file (file, &link))
	break;
      elf_file_close (file);
    }
  free_paths (&paths);

  if (!file->path)
    return afdo_fail (diag,
		      _ ("%s: dwz moved part of its debug information to %s, "
			 "which is missing or of another build; install that "
			 "file, or name its directory with --symdir"),
		      debug_file->path, link.name);
  return true;
}
