/* The processes that are watched, with their descendants.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PROCESS_TREE_H
#define AFDO_PROCESS_TREE_H

#include "record/process.h"

typedef AFDO_VEC (pid_t) pid_vec;

/* Return ROOTS, and then those of their descendants that we may look into.
   This process and its own are not among those.  */
extern pid_vec process_tree (const pid_vec *roots);

/* Return true if PID still runs, and we may look into it.  */
extern bool process_is_visible (pid_t pid);

/* A program or library that is kept open, since a new release may take its
   PATH.  */

struct running_file
{
  const char *path;
  int fd;
};

typedef AFDO_VEC (struct running_file) running_files;

/* Add to FILES those that the tree of ROOTS runs from the file or the folder
   PLACE.  Of several that have had one path, the one that has it now wins.  */
extern void process_tree_open_files (const pid_vec *roots, const char *place,
				     running_files *files);

/* If FILE has lost its path, return a name for it that lasts as long as this
   process.  Otherwise return NULL.  */
extern const char *running_file_if_replaced (const struct running_file *file);

#endif /* AFDO_PROCESS_TREE_H */
