/* The files that a capture's processes mapped.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/mapped_file.h"

#include "machine/bolt_map.h"
#include "support/count_table.h"

/* These three serve the tables of files, which go by their keys.  */

static hashval_t
hash_identity (const void *entry)
{
  const struct file_identity *key = entry;
  hashval_t hash = afdo_count_hash (key->inode + key->device, key->generation)
		   + (key->anchor ? htab_hash_string (key->anchor) : 0);

  hash = iterative_hash (key->build_id.bytes, key->build_id.size, hash);
  return iterative_hash (key->path, strlen (key->path), hash);
}

static int
equal_identities (const void *left, const void *right)
{
  const struct file_identity *a = left, *b = right;

  return a->kind == b->kind && a->device == b->device && a->inode == b->inode
	 && a->generation == b->generation && a->given == b->given
	 && a->sized_like_code == b->sized_like_code
	 && memcmp (&a->build_id, &b->build_id, sizeof a->build_id) == 0
	 && strcmp (a->path, b->path) == 0
	 && (a->anchor && b->anchor ? strcmp (a->anchor, b->anchor) == 0
				    : a->anchor == b->anchor);
}

static void
free_file (void *entry)
{
  free (((struct mapped_file *) entry)->code);
  free (entry);
}

void
mapped_files_start (struct mapped_files *files)
{
  *files = (struct mapped_files){
    .by_identity
    = htab_create (16, hash_identity, equal_identities, free_file),
    .listed = htab_create (16, hash_identity, equal_identities, free_file)
  };
  pthread_mutex_init (&files->lock, NULL);
  AFDO_VEC_PUSH (files->list, NULL);
}

void
mapped_files_free (struct mapped_files *files)
{
  htab_delete (files->by_identity);
  htab_delete (files->listed);
  AFDO_VEC_FREE (files->list);
}

char *
mapped_file_short_name (const char *path, enum file_kind kind)
{
  if (kind == FILE_KERNEL)
    return xstrdup (KERNEL_FILE_NAME);

  const char *base = lbasename (path);
  if (kind == FILE_USER)
    return xstrdup (base);

  /* The module foo_bar may be [foo_bar], foo-bar.ko or foo-bar.ko.xz.  */
  base += *base == '[';
  char *name = xstrndup (base, strcspn (base, ".]"));
  for (char *dash = name; (dash = strchr (dash, '-'));)
    *dash = '_';
  return name;
}

/* Add a file with a copy of KEY to TABLE, one of those of FILES, and return
   it.  Return NULL past a limit.  */

static struct mapped_file *
add_file (struct mapped_files *files, htab_t table,
	  const struct file_identity *key)
{
  const char *anchor = key->anchor ?: "";
  size_t name_bytes = strlen (key->path) + strlen (anchor) + 2;

  files->name_bytes += name_bytes;
  if (htab_elements (table) >= MAX_MAPPED_FILES
      || files->name_bytes > MAX_MAPPED_NAME_BYTES)
    return NULL;

  struct mapped_file *file = xcalloc (1, sizeof *file + name_bytes);
  char *path_copy = (char *) (file + 1);
  char *anchor_copy = strcpy (stpcpy (path_copy, key->path) + 1, anchor);
  file->key = *key;
  file->key.path = path_copy;
  file->key.anchor = key->anchor ? anchor_copy : NULL;
  file->identity = file->key;
  return *htab_find_slot (table, file, INSERT) = file;
}

/* Return the entry for the file of KIND at PATH in the table of build IDs of
   FILES.  If there is none, add one with ID, or return NULL if that is.  */

static struct mapped_file *
find_listed (struct mapped_files *files, const char *path, enum file_kind kind,
	     const struct build_id *id)
{
  /* The table and the mappings may spell the kernel's files apart.  */
  char *name = kind == FILE_USER ? NULL : mapped_file_short_name (path, kind);
  const struct file_identity key = { .path = name ?: path };
  struct mapped_file *listed = htab_find (files->listed, &key);

  if (!listed && id && (listed = add_file (files, files->listed, &key)))
    listed->identity.build_id = *id;
  free (name);
  return listed;
}

void
mapped_files_note_build_id (struct mapped_files *files, const char *path,
			    enum file_kind kind, const struct build_id *id)
{
  struct mapped_file *listed
    = id->size != 0 ? find_listed (files, path, kind, id) : NULL;

  if (listed && !build_id_equal (&listed->identity.build_id, id))
    listed->identity.build_id = (struct build_id){ 0 };
}

/* Return the build ID of IDENTITY, by its own word or by FILES' table.  */

static struct build_id
known_build_id (struct mapped_files *files,
		const struct file_identity *identity)
{
  const struct mapped_file *listed
    = identity->build_id.size == 0
	? find_listed (files, identity->path, identity->kind, NULL)
	: NULL;

  return listed ? listed->identity.build_id : identity->build_id;
}

bool
file_is_anonymous (const struct file_identity *identity)
{
  const char *path = identity->path;

  return identity->kind == FILE_USER
	 && (path[0] == '[' || strcmp (path, "//anon") == 0
	     || strcmp (path, "/anon_hugepage") == 0
	     || strcmp (path, "/dev/zero") == 0
	     || strncmp (path, "/SYSV", strlen ("/SYSV")) == 0);
}

/* Return false if the file IDENTITY, whose build ID may be ID, is surely none
   that OPTIONS want.  */

static bool
may_be_wanted (const struct file_identity *identity, const struct build_id *id,
	       const struct capture_options *options)
{
  if (identity->kind == FILE_KERNEL && !identity->anchor)
    return false;
  if (id->size == 0)
    return capture_wants_binaries (options)
	   && (identity->sized_like_code || !file_is_anonymous (identity));

  for (size_t i = 0; i < options->n_binaries; i++)
    {
      struct build_id wanted = build_id_of_image (options->binaries[i]);
      if (build_id_equal (id, &wanted)
	  || bolt_gives_id (options->binaries[i], id->bytes, id->size))
	return true;
    }
  return options->find_binary != NULL;
}

struct mapped_file *
mapped_files_intern (struct mapped_files *files,
		     const struct file_identity *identity,
		     const struct capture_options *options)
{
  struct mapped_file *file = htab_find (files->by_identity, identity);

  if (file || !(file = add_file (files, files->by_identity, identity)))
    return file;
  file->index = files->list.length;
  file->first_offset = UINT64_MAX;
  file->early_id = known_build_id (files, identity);
  file->counted = may_be_wanted (identity, &file->early_id, options);
  pthread_mutex_lock (&files->lock);
  AFDO_VEC_PUSH (files->list, file);
  pthread_mutex_unlock (&files->lock);
  return file;
}

struct mapped_file *
mapped_files_at (struct mapped_files *files, uint32_t index)
{
  pthread_mutex_lock (&files->lock);
  struct mapped_file *file = files->list.items[index];
  pthread_mutex_unlock (&files->lock);
  return file;
}

void
mapped_files_apply_build_ids (struct mapped_files *files)
{
  for (size_t i = 1; i < files->list.length; i++)
    {
      struct file_identity *identity = &files->list.items[i]->identity;
      identity->build_id = known_build_id (files, identity);
    }
}

bool
mapped_file_trim_path (char *path)
{
  static const char mark[] = " (deleted)";
  size_t length = strlen (path);

  if (length <= strlen (mark)
      || strcmp (path + length - strlen (mark), mark) != 0)
    return false;
  path[length - strlen (mark)] = '\0';
  return true;
}
