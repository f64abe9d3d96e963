/* The command line of the emulated PMU.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_OPTIONS_H
#define PMU_OPTIONS_H

#include "session.h"

struct options
{
  struct settings settings;

  /* The files to write.  The last two may be NULL.  */
  const char *output;
  const char *counts;
  const char *totals;

  /* The program and its arguments, ended by NULL.  */
  char **command;
};

/* Fill in OPTIONS from the ARGC arguments in ARGV, or exit.  */
extern void options_parse (struct options *options, int argc, char **argv);

#endif /* PMU_OPTIONS_H */
