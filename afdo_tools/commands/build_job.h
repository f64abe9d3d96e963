/* One run of afdo_build, from a project to a faster one.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BUILD_JOB_H
#define AFDO_BUILD_JOB_H

#include "commands/command_line.h"
#include "project/compiler.h"

#include <limits.h>

#define RUNS_AS_NEEDED UINT_MAX

struct build_request
{
  /* Commands for the shell.  */
  const char *build, *train;

  /* Where the build puts its files, and the profile.  Both are absolute.  */
  const char *folder, *profile;

  struct compiler compiler;
  string_vec record_options;

  /* Whether to take a second round.  */
  enum
  {
    REFINE_NEVER,
    REFINE_IF_IT_PAYS,
    REFINE_ALWAYS
  } refine;

  /* A training that has less time than this in user code is repeated.  */
  unsigned seconds;

  /* How often to time each build: not at all, twice or more, or
     RUNS_AS_NEEDED.  */
  unsigned runs;
};

/* Do what REQUEST asks, and say how it went.  An error is left in DIAG.  */
extern void build_run (struct build_request *request,
		       struct afdo_diagnostics *diag);

#endif /* AFDO_BUILD_JOB_H */
