/* Telling whether two names are those of one function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_NAMES_H
#define AFDO_NAMES_H

#include "match/match.h"

/* Return true if a profile may call the function NAME by TEXT.  DWARF has
   only the unqualified name of a C++ function that is local to its unit.  */
extern bool afdo_name_matches (const struct afdo_name *name, const char *text);

/* Return the length of the part of NAME's symbol that a change of its
   parameters would leave alone, or 0 if it is not mangled.  */
extern size_t afdo_overload_length (const struct afdo_name *name);

/* Return true if SYMBOL is of the same template as NAME, with other
   arguments.  */
extern bool afdo_is_other_instance (const struct afdo_name *name,
				    const char *symbol);

/* Return how many components the paths A and B have in common at their
   ends.  A may be followed by a colon and a line number.  */
extern unsigned afdo_path_likeness (const char *a, const char *b);

/* Return the line number at the end of PATH, or 0.  */
extern uint32_t afdo_path_line (const char *path);

#endif /* AFDO_NAMES_H */
