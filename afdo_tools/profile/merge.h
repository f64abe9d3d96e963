/* Adding up profile files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MERGE_H
#define AFDO_MERGE_H

#include "profile/source_profile.h"
#include "support/diagnostic.h"
#include "support/progress.h"

/* The largest weight of an input.  */
#define AFDO_MAX_MERGE_WEIGHT 1000000000

/* The most that all the counts of a sum may come to.  It leaves lowering and
   GCC room to add any of them in a signed 64-bit number.  */
#define AFDO_MAX_MERGED_TOTAL (UINT64_C (1) << 62)

struct afdo_merge_input
{
  /* The file, where "-" is standard input.  */
  const char *path;

  /* It counts as if it were named this many times.  */
  uint64_t weight;

  /* True if the user chose WEIGHT.  Inputs of one weight must be on one scale,
     unless the user chose 1.  */
  bool weighted;

  /* True if it is of the newest sources.  If any input is, a function of which
     there are several versions gets the counts of such inputs alone.  */
  bool newest;
};

struct afdo_merge_options
{
  unsigned jobs;
  const struct afdo_progress *progress;

  /* The release of GCC that will use the sum, or 0 for that of the inputs.  */
  unsigned consumer;

  /* True if the caller has no way to say which inputs are the newest.  Then a
     few functions with several versions are left out, and are no error.  */
  bool lenient;

  /* The first input if the caller has opened it already, or NULL.  The merge
     may close it.  */
  struct afdo_profile_file *opened;
};

struct afdo_merge_result
{
  /* The sum of the source profiles.  The caller frees it.  */
  struct afdo_profile *profile;

  /* Bit N is set if some input was made for GCC N.  */
  uint64_t consumers;
};

/* Add up the N_INPUTS files of INPUTS into *RESULT, each with all the profiles
   that it holds.  The sum is exact, and so the same in any order and grouping,
   unless it would pass AFDO_MAX_MERGED_TOTAL.  Then every input is scaled down
   alike, with a warning.  The counts of different versions of a function are
   never added: take one version or none, with a warning, or fail.  */
extern bool afdo_merge (struct afdo_merge_result *result,
			const struct afdo_merge_input *inputs, size_t n_inputs,
			const struct afdo_merge_options *options,
			struct afdo_diagnostics *diag);

#endif /* AFDO_MERGE_H */
