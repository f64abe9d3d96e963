/* Arguments that come from a file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ARGUMENT_FILES_H
#define AFDO_ARGUMENT_FILES_H

#include "support/system.h"

/* Replace each @FILE among the *ARGC arguments in *ARGV with the words of
   FILE.  One that cannot be opened stays as it is, as for GCC.  */
extern void argument_files_expand (int *argc, char ***argv);

/* Exit for wrong usage if some @FILE was empty.  A command calls this when it
   has no operand, since the list was then meant to give some.  */
extern void argument_files_refuse_empty (void);

#endif /* AFDO_ARGUMENT_FILES_H */
