/* The files that a project's compiler has made.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "project/products.h"

#include "binary/elf_file.h"
#include "profile/tag_format.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Ninja takes a time of 0 for a missing file.  */
static const struct timespec long_ago = { .tv_sec = 2 };

static bool
set_time (const char *path, struct timespec time)
{
  const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, time };

  return utimensat (AT_FDCWD, path, times, 0) == 0;
}

/* Add the file of ENTRY to PRODUCTS if it is one.  The others that a build
   makes are archives, libtool's objects, and precompiled headers.  */

static void
add_product (product_vec *products, const FTSENT *entry)
{
  const char *suffix = strrchr (entry->fts_name, '.') ?: "";
  struct elf_file file;
  int type = (elf_file_try_open (&file, entry->fts_path) ? file.header.e_type
							 : ET_NONE);
  bool linked = type == ET_EXEC || type == ET_DYN;

  if (linked || type == ET_REL || strcmp (suffix, ".a") == 0
      || strcmp (suffix, ".lo") == 0 || strcmp (suffix, ".gch") == 0)
    AFDO_VEC_PUSH (
      *products,
      (struct product){ .path = xstrdup (entry->fts_path),
			.status = *entry->fts_statp,
			.linked = linked,
			.described = elf_file_has_dwarf (&file),
			.tagged = elf_file_section (&file, AFDO_TAG_SECTION)
				  != NULL });
  elf_file_close (&file);
}

/* Start to walk through FOLDER.  */

static FTS *
open_tree (const char *folder)
{
  char *roots[] = { (char *) folder, NULL };

  return fts_open (roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
}

/* Return all the products under FOLDER.  */

static product_vec
find_products (const char *folder)
{
  product_vec products = { 0 };
  FTS *tree = open_tree (folder);

  for (FTSENT *entry; tree && (entry = fts_read (tree));)
    if (entry->fts_info == FTS_F)
      add_product (&products, entry);
    else if (strcmp (entry->fts_name, ".git") == 0
	     || strncmp (entry->fts_name, WORK_FOLDER_PREFIX,
			 strlen (WORK_FOLDER_PREFIX))
		  == 0)
      fts_set (tree, entry, FTS_SKIP);
  if (tree)
    fts_close (tree);
  return products;
}

product_vec
products_outdate (const char *folder)
{
  product_vec products = find_products (folder);

  /* What is not ours to change, the build does not make either.  */
  AFDO_VEC_FOR_EACH (product, products)
    set_time (product->path, long_ago);
  return products;
}

void
products_restore (product_vec *products)
{
  struct stat status;

  AFDO_VEC_FOR_EACH (product, *products)
    if (stat (product->path, &status) == 0
	&& status.st_mtim.tv_sec == long_ago.tv_sec)
      set_time (product->path, product->status.st_mtim);
  products_free (products);
}

product_vec
products_linked (const char *folder)
{
  product_vec products = find_products (folder);
  size_t n_kept = 0;

  AFDO_VEC_FOR_EACH (product, products)
    if (product->linked && product->status.st_mtim.tv_sec != long_ago.tv_sec)
      products.items[n_kept++] = *product;
    else
      free (product->path);
  products.length = n_kept;
  return products;
}

/* Copy PRODUCT to the name of its other build.  A link would not do, since a
   build may write over a file.  */

static bool
copy_product (const struct product *product)
{
  int from = open (product->path, O_RDONLY | O_CLOEXEC);
  int to = open (product->other, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		 product->status.st_mode);
  ssize_t length;

  while ((length = sendfile (to, from, NULL, product->status.st_size)) > 0)
    continue;
  close (from);
  return close (to) == 0 && length == 0;
}

bool
products_copy (product_vec *products, const char *folder,
	       struct afdo_diagnostics *diag)
{
  AFDO_VEC_FOR_EACH (product, *products)
    {
      product->other
	= afdo_format ("%s/%td", folder, product - products->items);
      if (!copy_product (product))
	return afdo_fail (
	  diag,
	  _ (
	    "%s: cannot write: %s; check its folder and the free space there"),
	  product->other, xstrerror (errno));
    }
  return true;
}

bool
products_exchange (const product_vec *products, struct afdo_diagnostics *diag)
{
  struct stat status;

  AFDO_VEC_FOR_EACH (product, *products)
    {
      char *spare = concat (product->other, "~", NULL);

      if (stat (product->path, &status) == 0
	  && !(set_time (product->other, status.st_mtim)
	       && rename (product->path, spare) == 0
	       && rename (product->other, product->path) == 0
	       && rename (spare, product->other) == 0))
	afdo_error (diag,
		    _ ("%s: cannot exchange it for another build: %s; build "
		       "again, with --runs=0"),
		    product->path, xstrerror (errno));
      free (spare);
    }
  return !diag->error;
}

void
products_free (product_vec *products)
{
  AFDO_VEC_FOR_EACH (product, *products)
    {
      free (product->path);
      free (product->other);
    }
  AFDO_VEC_FREE (*products);
}

void
remove_work_folder (const char *folder)
{
  FTS *tree = open_tree (folder);

  for (FTSENT *entry; tree && (entry = fts_read (tree));)
    if (entry->fts_info != FTS_D)
      remove (entry->fts_path);
  if (tree)
    fts_close (tree);
}
