/* The names of source files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PATH_H
#define AFDO_PATH_H

/* Return a new string for PATH as seen from FOLDER, which may be NULL, in its
   simplest spelling.  Neither need exist.  */
extern char *afdo_path_from (const char *folder, const char *path);

#endif /* AFDO_PATH_H */
