/* One run of afdo_record.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_RECORD_JOB_H
#define AFDO_RECORD_JOB_H

#include "commands/create_job.h"
#include "record/recording.h"

struct record_request
{
  struct recording recording;

  /* Where the capture goes, or NULL if it is only to be converted.  */
  const char *output;

  /* The conversion, if that has a binary.  It names no captures.  */
  struct create_request create;

  /* Print the recorder's command, and do not run it.  */
  bool dry_run;
};

/* Do what REQUEST asks, and set *OUTCOME to how afdo_record should end.  An
   error is left in DIAG.  */
extern void record_run (struct record_request *request,
			struct record_outcome *outcome,
			struct afdo_diagnostics *diag);

#endif /* AFDO_RECORD_JOB_H */
