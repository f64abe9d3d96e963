/* One run of afdo_create, from its captures to its outputs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CREATE_JOB_H
#define AFDO_CREATE_JOB_H

#include "commands/command_line.h"
#include "convert/conversion.h"

#include <regex.h>

struct create_request
{
  string_vec captures;

  /* The first binary that is named, and any others.  With none, they are all
     to be found in SYMBOL_DIRS.  */
  const char *binary;
  string_vec more_binaries, symbol_dirs;

  /* Names for files that ran from under SYMBOL_DIRS, and have left them.  */
  string_vec replaced;

  /* As in struct capture_options.  */
  bool same_build;

  /* If there are any, the only processes to count.  */
  AFDO_VEC (uint32_t) pids;

  /* If not NULL, what the recorded path of a binary to find must match.  */
  const regex_t *only;

  /* Exactly one of these is NULL.  With OUTPUT, only the binaries that are
     named are wanted, if there are any.  */
  const char *output;
  const char *output_dir;

  /* Where the report goes, or NULL.  */
  const char *report;

  /* True to fail, and write nothing, if an output has no samples.  */
  bool needs_samples;

  bool quiet;
  struct conversion_options conversion;
};

/* Give REQUEST, which has its SYMBOL_DIRS, the binaries NAMES.  As with
   create_gcov, a script may override a default that is no file.  */
extern void create_set_binaries (struct create_request *request,
				 const string_vec *names);

/* Claim the outputs of REQUEST, and return true if they can be written.  This
   comes before create_run.  */
extern bool create_claim_outputs (const struct create_request *request,
				  struct afdo_diagnostics *diag);

/* Return true if the binaries that REQUEST names are fit for use.  That is
   worth knowing before a long recording.  */
extern bool create_check (const struct create_request *request,
			  struct afdo_diagnostics *diag);

/* Write the profiles that REQUEST asks for, and say how it went.  An error is
   left in DIAG.  A process does this only once.  */
extern void create_run (const struct create_request *request,
			struct afdo_diagnostics *diag);

#endif /* AFDO_CREATE_JOB_H */
