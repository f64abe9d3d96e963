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

/* If the tree of ROOTS runs a file that was called PATH, and not the one that
   is now, return a name for that which lasts as long as this process.
   Otherwise return NULL.  */
extern const char *process_tree_find_replaced (const pid_vec *roots,
					       const char *path);

#endif /* AFDO_PROCESS_TREE_H */
