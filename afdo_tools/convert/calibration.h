/* Putting counts in a unit that other captures share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CALIBRATION_H
#define AFDO_CALIBRATION_H

#include "capture/capture.h"
#include "infer/block_counts.h"
#include "profile/source_profile.h"

/* Return the unit of the counts for BINARY, once they are calibrated.  */
extern enum afdo_count_unit
calibrated_unit (const struct capture_binary *binary);

/* Scale COUNTS, which were inferred for BINARY, to be in that unit.  */
extern bool calibrate_counts (struct block_counts *counts,
			      const struct capture_binary *binary,
			      struct afdo_diagnostics *diag);

#endif /* AFDO_CALIBRATION_H */
