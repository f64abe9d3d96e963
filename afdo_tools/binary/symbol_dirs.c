/* Finding binaries and debug files by build ID or name.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/symbol_dirs.h"

#include "binary/elf_file.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

/* An ELF file that has a build ID or has been linked.  */

struct entry
{
  char *path;

  /* The build ID without any zeros at its end.  It may be empty.  */
  uint8_t *key;
  size_t key_size;

  /* The number of the directory that it is under.  */
  size_t root;
  bool has_code;
  bool has_dwarf;
};

struct symbol_dirs
{
  AFDO_VEC (char *) roots;

  /* Sorted by build ID, the best file for each first.  */
  AFDO_VEC (struct entry) entries;
};

/* Return the size of the SIZE bytes at BUILD_ID without their final zeros. */

static size_t
key_size (const uint8_t *build_id, size_t size)
{
  while (size > 0 && build_id[size - 1] == 0)
    size--;
  return size;
}

static int
compare_key (const struct entry *entry, const uint8_t *key, size_t size)
{
  return AFDO_COMPARE (entry->key_size, size)
	   ?: memcmp (entry->key, key, size);
}

static int
compare_entries (const void *left, const void *right)
{
  const struct entry *a = left;
  const struct entry *b = right;

  return (compare_key (a, b->key, b->key_size)
	    ?: AFDO_COMPARE (b->has_dwarf, a->has_dwarf)
	    ?: AFDO_COMPARE (a->root, b->root)
	    ?: strcmp (a->path, b->path));
}

/* Add the file PATH to DIRS if it is such a file.  */

static void
add_file (struct symbol_dirs *dirs, const char *path)
{
  struct elf_file file;

  if (!elf_file_try_open (&file, path))
    return;

  size_t size = key_size (file.build_id, file.build_id_size);
  if (size != 0 || file.header.e_type == ET_EXEC
      || file.header.e_type == ET_DYN)
    AFDO_VEC_PUSH (
      dirs->entries,
      (struct entry){
	.path = xstrdup (path),
	.key = xmemdup (size ? file.build_id : (const void *) "", size, size),
	.key_size = size,
	.root = dirs->roots.length,
	.has_code = !elf_file_lacks_code (&file),
	.has_dwarf = elf_file_has_dwarf (&file),
      });
  elf_file_close (&file);
}

/* Add the directory ROOT and the files under it to DIRS.  Links to files are
   followed, as a .build-id tree consists of them.  Links to directories are
   not, since one might lead to the whole file system.  */

static bool
add_tree (struct symbol_dirs *dirs, const char *root,
	  struct afdo_diagnostics *diag)
{
  char *roots[] = { concat (root, "/", NULL), NULL };
  FTS *walk = NULL;

  if (access (roots[0], R_OK | X_OK) == 0)
    walk = fts_open (roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  if (!walk)
    {
      afdo_error (diag, _ ("%s: cannot search it for binaries: %s"), root,
		  xstrerror (errno));
      free (roots[0]);
      return false;
    }

  for (const FTSENT *item; (item = fts_read (walk));)
    {
      struct stat status;

      if (item->fts_info == FTS_F
	  || (item->fts_info == FTS_SL && stat (item->fts_path, &status) == 0
	      && S_ISREG (status.st_mode)))
	add_file (dirs, item->fts_path);
    }
  fts_close (walk);
  free (roots[0]);
  AFDO_VEC_PUSH (dirs->roots, xstrdup (root));
  return true;
}

struct symbol_dirs *
symbol_dirs_scan (const char *const *paths, size_t n_paths,
		  struct afdo_diagnostics *diag)
{
  struct symbol_dirs *dirs = XCNEW (struct symbol_dirs);

  for (size_t i = 0; i < n_paths; i++)
    if (!add_tree (dirs, paths[i], diag))
      {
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

const char *
symbol_dirs_root (const struct symbol_dirs *dirs, size_t index)
{
  return dirs && index < dirs->roots.length ? dirs->roots.items[index] : NULL;
}

/* Return the path of the best file in DIRS that has the build ID of SIZE
   bytes at BUILD_ID, and that holds the code if CODE or else the DWARF.  */

static const char *
find (const struct symbol_dirs *dirs, const uint8_t *build_id, size_t size,
      bool code)
{
  size = key_size (build_id, size);
  if (!dirs || size == 0)
    return NULL;
  AFDO_VEC_FOR_EACH (entry, dirs->entries)
    if (compare_key (entry, build_id, size) == 0
	&& (code ? entry->has_code : entry->has_dwarf))
      return entry->path;
  return NULL;
}

const char *
symbol_dirs_find_binary (const struct symbol_dirs *dirs,
			 const uint8_t *build_id, size_t size)
{
  return find (dirs, build_id, size, true);
}

const char *
symbol_dirs_find_debug (const struct symbol_dirs *dirs,
			const uint8_t *build_id, size_t size)
{
  return find (dirs, build_id, size, false);
}

const char *
symbol_dirs_find_name (const struct symbol_dirs *dirs, const char *path)
{
  const struct entry *best = NULL;
  unsigned most = 0;

  AFDO_VEC_FOR_EACH (entry, dirs->entries)
    {
      if (!entry->has_code
	  || strcmp (lbasename (entry->path), lbasename (path)) != 0)
	continue;

      unsigned names = path_common_ending (entry->path, path);
      if (!best
	  || (AFDO_COMPARE (most, names)
		?: AFDO_COMPARE (best->has_dwarf, entry->has_dwarf)
		?: AFDO_COMPARE (entry->root, best->root)
		?: strcmp (entry->path, best->path))
	       < 0)
	{
	  best = entry;
	  most = names;
	}
    }
  return best ? best->path : NULL;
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
