/* The files that a project's compiler has made.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PRODUCTS_H
#define AFDO_PRODUCTS_H

#include "support/diagnostic.h"

#include <sys/stat.h>

/* What the names of our own folders in a tree begin with.  */
#define WORK_FOLDER_PREFIX ".afdo_build-"

struct product
{
  char *path;
  struct stat status;

  /* True for a program or a shared library, if it has debug information, and
     if it has the plugin's tags.  */
  bool linked, described, tagged;

  /* The name of another build of it, or NULL.  */
  char *other;
};

typedef AFDO_VEC (struct product) product_vec;

/* Make the products under FOLDER seem older than their sources, so that any
   build system makes them again.  Return them as they were.  */
extern product_vec products_outdate (const char *folder);

/* Give those of PRODUCTS that were not made again their times back, and free
   them all.  */
extern void products_restore (product_vec *products);

/* Return the programs and libraries under FOLDER that have been made since
   products_outdate.  */
extern product_vec products_linked (const char *folder);

/* Keep a copy of each of PRODUCTS in FOLDER, as its other build.  */
extern bool products_copy (product_vec *products, const char *folder,
			   struct afdo_diagnostics *diag);

/* Have each of PRODUCTS that still exists change places with its other build.
   Its time stays, so that the build system sees no change.  */
extern bool products_exchange (const product_vec *products,
			       struct afdo_diagnostics *diag);

extern void products_free (product_vec *products);

/* Remove FOLDER and all in it.  */
extern void remove_work_folder (const char *folder);

#endif /* AFDO_PRODUCTS_H */
