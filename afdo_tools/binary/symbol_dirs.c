/* Finding binaries and debug files by build ID or name.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A debug file is looked for in the --symdir directories and where GDB looks.
   libdwfl has such a search too, but it ends by asking a debuginfod server.  A
   file is never taken on the strength of its name: the build ID must agree or,
   where there is none, the checksum of the debug link.  */

#include "binary/symbol_dirs.h"

#include "support/cursor.h"

#include <elfutils/libdwelf.h>
#include <fts.h>
#include <unistd.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

typedef AFDO_VEC (char *) path_vec;

/* An ELF file that has a build ID or has been linked.  */

struct entry
{
  char *path;

  /* Its build ID as id_text gives it, without zeros.  */
  char *key;

  /* The number of the directory that it is under.  */
  size_t root;
  bool has_code, has_dwarf;
};

struct symbol_dirs
{
  path_vec roots;

  /* In order of preference.  */
  AFDO_VEC (struct entry) entries;
};

/* Return a new string for the build ID of SIZE bytes at ID, with its final
   zero bytes only if ZEROS.  */

static char *
id_text (const uint8_t *id, size_t size, bool zeros)
{
  char *text = XCNEWVEC (char, 2 * size + 1);

  while (!zeros && size > 0 && id[size - 1] == 0)
    size--;
  for (size_t i = 0; i < size; i++)
    sprintf (text + 2 * i, "%02x", id[i]);
  return text;
}

/* Order entries with debug information first, and then by their places.  */

static int
compare_entries (const void *left, const void *right)
{
  const struct entry *a = left;
  const struct entry *b = right;

  return (AFDO_COMPARE (b->has_dwarf, a->has_dwarf)
	    ?: AFDO_COMPARE (a->root, b->root)
	    ?: strcmp (a->path, b->path));
}

/* Add the directory ROOT and the files under it to DIRS.  Links to files are
   followed, as a .build-id tree consists of them.  Links to directories are
   not, since one might lead to the whole file system.  */

static bool
add_tree (struct symbol_dirs *dirs, const char *root)
{
  char *roots[] = { concat (root, "/", NULL), NULL };
  FTS *walk = (access (roots[0], R_OK | X_OK) == 0
		 ? fts_open (roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL)
		 : NULL);
  struct stat status;
  struct elf_file file;

  AFDO_VEC_PUSH (dirs->roots, roots[0]);
  if (!walk)
    return false;
  for (const FTSENT *item; (item = fts_read (walk));)
    if ((item->fts_info == FTS_F
	 || (item->fts_info == FTS_SL && stat (item->fts_path, &status) == 0
	     && S_ISREG (status.st_mode)))
	&& elf_file_try_open (&file, item->fts_path))
      {
	if (file.build_id || file.header.e_type == ET_EXEC
	    || file.header.e_type == ET_DYN)
	  AFDO_VEC_PUSH (
	    dirs->entries,
	    (struct entry){ xstrdup (file.path),
			    id_text (file.build_id, file.build_id_size, false),
			    dirs->roots.length, !elf_file_lacks_code (&file),
			    elf_file_has_dwarf (&file) });
	elf_file_close (&file);
      }
  fts_close (walk);
  return true;
}

struct symbol_dirs *
symbol_dirs_scan (const char *const *paths, size_t n_paths,
		  struct afdo_diagnostics *diag)
{
  struct symbol_dirs *dirs = XCNEW (struct symbol_dirs);

  for (size_t i = 0; i < n_paths; i++)
    if (!add_tree (dirs, paths[i]))
      {
	afdo_error (diag, _ ("%s: cannot search it for binaries: %s"),
		    paths[i], xstrerror (errno));
	symbol_dirs_free (dirs);
	return NULL;
      }
  AFDO_VEC_SORT (dirs->entries, compare_entries);
  return dirs;
}

void
symbol_dirs_free (struct symbol_dirs *dirs)
{
  if (!dirs)
    return;
  AFDO_VEC_FOR_EACH (root, dirs->roots)
    free (*root);
  AFDO_VEC_FOR_EACH (entry, dirs->entries)
    {
      free (entry->path);
      free (entry->key);
    }
  AFDO_VEC_FREE (dirs->roots);
  AFDO_VEC_FREE (dirs->entries);
  free (dirs);
}

/* Return the path of the best file in DIRS that has the build ID of SIZE
   bytes at ID, and that holds the code if CODE or else the DWARF.  */

static const char *
find_by_id (const struct symbol_dirs *dirs, const uint8_t *id, size_t size,
	    bool code)
{
  char *key = id_text (id, size, false);
  const char *path = NULL;

  if (dirs && *key)
    AFDO_VEC_FOR_EACH (entry, dirs->entries)
      if (!path && (code ? entry->has_code : entry->has_dwarf)
	  && strcmp (entry->key, key) == 0)
	path = entry->path;
  free (key);
  return path;
}

const char *
symbol_dirs_find_binary (const struct symbol_dirs *dirs,
			 const uint8_t *build_id, size_t size)
{
  return find_by_id (dirs, build_id, size, true);
}

const char *
symbol_dirs_find_name (const struct symbol_dirs *dirs, const char *path)
{
  const char *best = NULL;

  AFDO_VEC_FOR_EACH (entry, dirs->entries)
    if (entry->has_code
	&& strcmp (lbasename (entry->path), lbasename (path)) == 0
	&& (!best
	    || path_common_ending (entry->path, path)
		 > path_common_ending (best, path)))
      best = entry->path;
  return best;
}

unsigned
path_common_ending (const char *a, const char *b)
{
  size_t i = strlen (a), j = strlen (b);
  unsigned names = 0;

  while (i > 0 && j > 0 && a[--i] == b[--j])
    names += a[i] == '/';
  return names;
}

/* What one file says of another that holds its DWARF.  */

struct link
{
  const char *name;

  /* The other's build ID, or the like from .debug_sup.  */
  const uint8_t *id;
  size_t id_size;

  /* What must do if there is no ID, or NULL.  */
  const GElf_Word *checksum;
};

/* Set *LINK from the .gnu_debugaltlink or .debug_sup section of FILE, which
   names the file that dwz made.  In that file itself, DWARF 5 has one with no
   name.  Return false if it is damaged.  The name is NULL if there is none. */

static bool
read_shared_link (struct link *link, const struct elf_file *file)
{
  const Elf_Data *standard = elf_file_contents (file, ".debug_sup");
  const Elf_Data *data
    = standard ?: elf_file_contents (file, ".gnu_debugaltlink");

  *link = (struct link){ 0 };
  if (!data)
    return true;

  /* DWARF 5 starts with a version and a flag, and gives the ID a length.  */
  struct afdo_cursor cursor = { .data = data->d_buf, .size = data->d_size };
  afdo_cursor_take (&cursor, standard ? 3 : 0);
  link->name = afdo_cursor_string (&cursor);
  link->id_size
    = standard ? afdo_cursor_u8 (&cursor) : afdo_cursor_left (&cursor);
  link->id = afdo_cursor_take (&cursor, link->id_size);
  return !cursor.overrun;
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

/* Return true if FILE is the one that LINK means.  */

static bool
is_linked_file (const struct elf_file *file, const struct link *link)
{
  struct link own;

  if (link->id_size == 0)
    return link->checksum && link_checksum (file) == *link->checksum;
  if (!read_shared_link (&own, file) || !own.name || *own.name)
    own
      = (struct link){ .id = file->build_id, .id_size = file->build_id_size };
  return own.id_size == link->id_size
	 && memcmp (own.id, link->id, own.id_size) == 0;
}

/* Add to PATHS the places near the file OWNER for one called NAME.  */

static void
add_places_near (path_vec *paths, const char *owner, const char *name)
{
  char *directory = xstrndup (owner, lbasename (owner) - owner);

  AFDO_VEC_PUSH (*paths, concat (*name == '/' ? "" : directory, name, NULL));
  if (strchr (name, '/'))
    AFDO_VEC_PUSH (*paths, concat (directory, lbasename (name), NULL));
  AFDO_VEC_PUSH (*paths, concat (directory, ".debug/", name, NULL));
  if (*directory == '/')
    AFDO_VEC_PUSH (*paths,
		   concat (SYSTEM_DEBUG_DIRECTORY, directory, name, NULL));
  free (directory);
}

/* Open as FILE what the LINK in the file OWNER means, looking also in DIRS.
   Unless STALE_PATH is NULL, it must have units, and *STALE_PATH is as for
   debug_files_find_separate.  */

static bool
follow_link (struct elf_file *file, const struct link *link, const char *owner,
	     const struct symbol_dirs *dirs, char **stale_path)
{
  const char *indexed = find_by_id (dirs, link->id, link->id_size, false);
  char *id = id_text (link->id, link->id_size, true);
  char *real_owner = lrealpath (owner);
  path_vec paths = { 0 };

  if (indexed)
    AFDO_VEC_PUSH (paths, xstrdup (indexed));
  if (*id)
    AFDO_VEC_PUSH (paths, afdo_format ("%s/.build-id/%.2s/%s.debug",
				       SYSTEM_DEBUG_DIRECTORY, id, id + 2));
  add_places_near (&paths, real_owner, link->name);
  add_places_near (&paths, owner, link->name);
  if (dirs)
    AFDO_VEC_FOR_EACH (root, dirs->roots)
      AFDO_VEC_PUSH (paths, concat (*root, lbasename (link->name), NULL));

  AFDO_VEC_FOR_EACH (path, paths)
    {
      if (!file->path && elf_file_try_open (file, *path))
	{
	  if (stale_path && !elf_file_has_dwarf (file))
	    elf_file_close (file);
	  else if (!is_linked_file (file, link))
	    {
	      if (stale_path)
		*stale_path = reconcat (*stale_path, *path, NULL);
	      elf_file_close (file);
	    }
	}
      free (*path);
    }
  AFDO_VEC_FREE (paths);
  free (real_owner);
  free (id);
  return file->path != NULL;
}

bool
debug_files_find_separate (struct elf_file *file,
			   const struct elf_file *binary,
			   const struct symbol_dirs *dirs, char **stale_path)
{
  GElf_Word checksum;
  const char *name = dwelf_elf_gnu_debuglink (binary->elf, &checksum);
  char *usual = concat (lbasename (binary->path), ".debug", NULL);
  struct link link = { name ?: usual, binary->build_id, binary->build_id_size,
		       name ? &checksum : NULL };
  bool found = follow_link (file, &link, binary->path, dirs, stale_path);

  free (usual);
  return found;
}

bool
debug_files_find_shared (struct elf_file *file,
			 const struct elf_file *debug_file,
			 const struct symbol_dirs *dirs,
			 struct afdo_diagnostics *diag)
{
  struct link link;

  if (!read_shared_link (&link, debug_file))
    return elf_file_damaged (debug_file, _ ("the link to dwz's file"), diag);
  return (
    !link.name || follow_link (file, &link, debug_file->path, dirs, NULL)
    || afdo_fail (diag,
		  _ ("%s: dwz moved part of its debug information to %s, "
		     "which is missing or of another build; install that "
		     "file, or name its directory with --symdir"),
		  debug_file->path, link.name));
}
