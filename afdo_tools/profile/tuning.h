/* The numbers that are choices, for comparing and merging profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PROFILE_TUNING_H
#define AFDO_PROFILE_TUNING_H

/* Each new attempt at a sum that is too large divides the counts by this much
   more.  Not tuned: it costs at most 8 of 62 bits, in at most 8 attempts.  */
#define DIVISOR_STEP 256

/* The most of the counts, in percent, that a merge may leave out with
   functions that differ although nobody edited them, and if it is lenient with
   any.  Not tuned: past them, a sum does not stand for its inputs.  */
#define MAX_UNEDITED_PERCENT 50
#define MAX_EDITED_PERCENT 10

/* A function is steady if its shares differ by less than this part of the
   larger.  Not tuned; docs/inspecting.md promises it.  */
#define STEADY_TOLERANCE 0.1

#endif /* AFDO_PROFILE_TUNING_H */
