/* The files that a capture's processes mapped.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/mapped_file.h"

#include "machine/bolt_map.h"
#include "support/count_table.h"
#include "support/cursor.h"

/* An entry of a capture's table of build IDs.  */

struct listed_id
{
  char *key;

  /* Not known if the table gives the path several.  */
  struct build_id id;
};

/* Return a hash of TEXT.  Paths are long, and there is one for each mapping,
   so this takes eight bytes at a time.  */

static uint64_t
hash_text (const char *text)
{
  size_t length = strlen (text);
  uint64_t hash = 0, rest = 0;

  for (; length >= 8; text += 8, length -= 8)
    hash = afdo_count_hash (hash, afdo_load_le64 (text));
  memcpy (&rest, text, length);
  return afdo_count_hash (hash, rest);
}

static hashval_t
hash_identity (const void *entry)
{
  const struct file_identity *identity = entry;
  uint64_t hash = hash_text (identity->path) + identity->inode;

  if (identity->anchor)
    hash = afdo_count_hash (hash, hash_text (identity->anchor));
  hash = afdo_count_hash (hash + identity->device, identity->generation);
  for (size_t i = 0; i < BUILD_ID_SIZE; i += 4)
    hash
      = afdo_count_hash (hash, afdo_load_le32 (identity->build_id.bytes + i));
  return hash;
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

static hashval_t
hash_listed (const void *entry)
{
  return htab_hash_string (((const struct listed_id *) entry)->key);
}

static int
equal_listed (const void *left, const void *right)
{
  const struct listed_id *a = left, *b = right;

  return strcmp (a->key, b->key) == 0;
}

static void
free_listed (void *entry)
{
  free (((struct listed_id *) entry)->key);
  free (entry);
}

void
mapped_files_start (struct mapped_files *files)
{
  *files = (struct mapped_files){
    .by_identity = htab_create (16, hash_identity, equal_identities, free),
    .build_ids = htab_create (16, hash_listed, equal_listed, free_listed)
  };
  pthread_mutex_init (&files->lock, NULL);
  AFDO_VEC_PUSH (files->list, NULL);
}

void
mapped_files_free (struct mapped_files *files)
{
  htab_delete (files->by_identity);
  htab_delete (files->build_ids);
  AFDO_VEC_FREE (files->list);
  pthread_mutex_destroy (&files->lock);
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

/* Return a new string under which the ID of the file of KIND at PATH is
   listed.  The table and the mappings may spell the kernel's files apart.  */

static char *
listing_key (const char *path, enum file_kind kind)
{
  return kind == FILE_USER ? xstrdup (path)
			   : mapped_file_short_name (path, kind);
}

void
mapped_files_note_build_id (struct mapped_files *files, const char *path,
			    enum file_kind kind, const struct build_id *id)
{
  if (id->size == 0 || files->name_bytes > MAX_MAPPED_NAME_BYTES
      || htab_elements (files->build_ids) >= MAX_MAPPED_FILES)
    return;

  struct listed_id wanted = { listing_key (path, kind), *id };
  void **slot = htab_find_slot (files->build_ids, &wanted, INSERT);
  struct listed_id *listed = *slot;
  if (!listed)
    {
      *slot = XDUP (struct listed_id, &wanted);
      files->name_bytes += strlen (wanted.key);
      return;
    }
  if (!build_id_equal (&listed->id, id))
    listed->id = (struct build_id){ 0 };
  free (wanted.key);
}

/* Return the build ID of IDENTITY, by its own word or by FILES' table.  */

static struct build_id
known_build_id (const struct mapped_files *files,
		const struct file_identity *identity)
{
  if (identity->build_id.size != 0)
    return identity->build_id;

  struct listed_id wanted
    = { .key = listing_key (identity->path, identity->kind) };
  const struct listed_id *listed = htab_find (files->build_ids, &wanted);
  free (wanted.key);
  return listed ? listed->id : identity->build_id;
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
  if (file)
    return file;

  const char *anchor = identity->anchor ? identity->anchor : "";
  size_t name_bytes = strlen (identity->path) + strlen (anchor) + 2;
  files->name_bytes += name_bytes;
  if (files->list.length > MAX_MAPPED_FILES
      || files->name_bytes > MAX_MAPPED_NAME_BYTES)
    return NULL;

  file = xmalloc (sizeof *file + name_bytes);
  *file = (struct mapped_file){ .identity = *identity,
				.index = files->list.length,
				.first_offset = UINT64_MAX,
				.early_id = known_build_id (files, identity) };
  file->counted = may_be_wanted (identity, &file->early_id, options);
  char *path_copy = (char *) (file + 1);
  char *anchor_copy = stpcpy (path_copy, identity->path) + 1;
  strcpy (anchor_copy, anchor);
  file->identity.path = path_copy;
  file->identity.anchor = identity->anchor ? anchor_copy : NULL;
  file->key = file->identity;
  *htab_find_slot (files->by_identity, file, INSERT) = file;
  pthread_mutex_lock (&files->lock);
  AFDO_VEC_PUSH (files->list, file);
  pthread_mutex_unlock (&files->lock);
  return file;
}

const struct mapped_file *
mapped_files_at (struct mapped_files *files, uint32_t index)
{
  pthread_mutex_lock (&files->lock);
  const struct mapped_file *file = files->list.items[index];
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
