/* Showing what a capture holds.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DUMP_CAPTURE_H
#define AFDO_DUMP_CAPTURE_H

#include "support/diagnostic.h"

/* Print a summary of the capture at PATH, as one object if JSON.  */
extern bool dump_capture (const char *path, bool json,
			  struct afdo_diagnostics *diag);

/* Print each SPE packet in PATH, which is a perf.data file or bare bytes.  */
extern bool dump_capture_packets (const char *path,
				  struct afdo_diagnostics *diag);

#endif /* AFDO_DUMP_CAPTURE_H */
