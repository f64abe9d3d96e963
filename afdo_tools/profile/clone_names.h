/* The names of a function's clones and parts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CLONE_NAMES_H
#define AFDO_CLONE_NAMES_H

#include "support/system.h"

/* Turn NAME, such as f.isra.0.cold, into that of the function whose lines it
   counts from, and return it.  */
extern char *strip_clone_suffixes (char *name);

#endif /* AFDO_CLONE_NAMES_H */
