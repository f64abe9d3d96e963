/* Output that appears whole or not at all.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OUTPUT_FILE_H
#define AFDO_OUTPUT_FILE_H

#include "support/diagnostic.h"

/* A file being written under a temporary name.  */

struct afdo_output
{
  FILE *stream;

  /* The name as the user gave it.  */
  const char *name;

  /* The file to replace and its stand-in; both NULL for a device or pipe.  */
  char *target;
  char *temporary;
};

/* Fail if writing NAME would destroy the file INPUT.  Either may be NULL.  */
extern bool afdo_output_spares (const char *name, const char *input,
				struct afdo_diagnostics *diag);

/* Start to write NAME, where "-" is standard output.  Only one output is
   open at a time.  */
extern bool afdo_output_open (struct afdo_output *output, const char *name,
			      struct afdo_diagnostics *diag);

/* Close OUTPUT and rename it into place.  If any write to it has failed,
   remove it instead and return false.  */
extern bool afdo_output_commit (struct afdo_output *output,
				struct afdo_diagnostics *diag);

/* Close OUTPUT, and leave what it would have replaced.  */
extern void afdo_output_abandon (struct afdo_output *output);

/* Remove the open output's temporary file.  Safe in a signal handler.  */
extern void afdo_output_remove_pending (void);

#endif /* AFDO_OUTPUT_FILE_H */
