/* Reading captures into observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CAPTURE_H
#define AFDO_CAPTURE_H

#include "capture/core/capture_input.h"
#include "capture/core/capture_options.h"
#include "capture/core/capture_result.h"

/* Read the N_PATHS captures PATHS into *RESULT.  A path is a file, a pipe, a
   directory that perf wrote, or "-" for standard input.  The caller frees
   *RESULT even on failure.  */
extern bool capture_read (struct capture_result *result,
			  const char *const *paths, size_t n_paths,
			  const struct capture_options *options,
			  struct afdo_diagnostics *diag);

/* Print the AUX data of INPUT, a perf.data file, as OPTIONS say.  */
extern bool capture_list (struct capture_input *input,
			  const struct capture_options *options,
			  struct afdo_diagnostics *diag);

#endif /* AFDO_CAPTURE_H */
