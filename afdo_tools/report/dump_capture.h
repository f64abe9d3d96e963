/* Showing what a capture holds.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DUMP_CAPTURE_H
#define AFDO_DUMP_CAPTURE_H

#include "capture/capture.h"

/* Print a summary of the capture at PATH, as one object if JSON.  For a
   profile of BOLT's, list all that it has.  */
extern bool dump_capture (const char *path, bool json,
			  struct afdo_diagnostics *diag);

/* Print each packet in PATH, which is a perf.data file or bare SPE bytes.  An
   ETM trace is shown at LEVEL, and followed through BINARY unless that is
   NULL.  */
extern bool dump_capture_packets (const char *path, enum listing_level level,
				  const char *binary,
				  struct afdo_diagnostics *diag);

#endif /* AFDO_DUMP_CAPTURE_H */
