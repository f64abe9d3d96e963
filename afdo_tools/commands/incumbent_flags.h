/* The command lines of create_gcov, profile_merger and dump_gcov.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_INCUMBENT_FLAGS_H
#define AFDO_INCUMBENT_FLAGS_H

#include "commands/command.h"

/* Rewrite the *ARGC arguments in *ARGV for getopt_long_only and a command
   whose options are OWN.  Those may be spelled with hyphens or underscores.
   The flags that only the older tools have are translated or dropped, and a
   --flagfile is read.  The result lasts as long as the process.  */
extern void incumbent_flags_translate (int *argc, char ***argv,
				       const struct option *own);

#endif /* AFDO_INCUMBENT_FLAGS_H */
