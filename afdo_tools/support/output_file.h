/* The outputs of a command, which appear together or not at all.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OUTPUT_FILE_H
#define AFDO_OUTPUT_FILE_H

/* Every command keeps one rule: no output is an input or another output,
   whatever links lead to it, and a failure leaves each old output as it was.
   So outputs are written under temporary names, and take their places when
   the command has succeeded.  The name "-" is standard input or output.  */

#include "support/diagnostic.h"

struct afdo_output
{
  FILE *stream;

  /* The name as the user gave it.  */
  const char *name;
};

/* Note that the command reads the file NAME, which may be NULL or missing.
   Any thread may call this, and only this.  ELF files need no note, as no
   output ever replaces one.  */
extern void afdo_note_input (const char *name);

/* Say that NAME, unless it is NULL, will be an output, and fail if it cannot
   or must not be.  That is better known before a long piece of work.  */
extern bool afdo_output_claim (const char *name,
			       struct afdo_diagnostics *diag);

/* Likewise for a capture, which alone may replace another.  */
extern bool afdo_output_claim_capture (const char *name,
				       struct afdo_diagnostics *diag);

/* Start to write NAME, which is claimed now if it has not been.  */
extern bool afdo_output_open (struct afdo_output *output, const char *name,
			      struct afdo_diagnostics *diag);

/* Close OUTPUT, and fail if any write to it did.  */
extern bool afdo_output_close (struct afdo_output *output,
			       struct afdo_diagnostics *diag);

/* Put all the outputs that were written in their places, unless DIAG has an
   error.  Return false, and leave all the old ones, if it has one then.  */
extern bool afdo_outputs_commit (struct afdo_diagnostics *diag);

/* Remove the temporary files.  Safe in a signal handler.  */
extern void afdo_outputs_discard (void);

#endif /* AFDO_OUTPUT_FILE_H */
