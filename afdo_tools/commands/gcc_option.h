/* The option --gcc, which takes a release or a compiler.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GCC_OPTION_H
#define AFDO_GCC_OPTION_H

/* Return the release to lower for if TEXT is the argument of --gcc, or 0 if
   TEXT is null.  Unless it is a number, run it as a compiler and ask.  Exit
   for wrong usage if no profile can be written for it.  */
extern unsigned gcc_option_release (const char *text);

#endif /* AFDO_GCC_OPTION_H */
