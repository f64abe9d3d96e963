/* Recording branch stacks with no hardware for that.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BURSTS_H
#define AFDO_BURSTS_H

#include "support/diagnostic.h"

#include <sys/types.h>

/* Return true if bursts can be recorded here.  */
extern bool bursts_try (struct afdo_diagnostics *diag);

/* Get ready to record the next child that we start, at RATE times the usual
   rate.  The capture goes to OUTPUT, or for "-" to standard output.  */
extern bool bursts_begin (double rate, const char *output,
			  struct afdo_diagnostics *diag);

/* Record the descendants of that CHILD until it ends.  Return false if the
   capture is not whole, or if CHILD fails.  This needs a process of its own,
   as it waits for all our children and leaves our process group.  */
extern bool bursts_record (pid_t child, struct afdo_diagnostics *diag);

#endif /* AFDO_BURSTS_H */
