/* Whether a profile helped.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "project/verdict.h"

#include "profile/profile_file.h"
#include "project/staleness.h"

#include <math.h>
#include <unistd.h>

/* Return the standard errors that the 95% interval of a mean of N values
   reaches to, by Student's t.  Beyond the table that errs on the wide side. */

static double
interval_width (size_t n)
{
  static const double quantiles[]
    = { 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23 };

  return quantiles[MIN (n - 2, ARRAY_SIZE (quantiles) - 1)];
}

void
verdict_print_times (const timed_pairs *pairs)
{
  double n = pairs->length, before = 0, after = 0, squares = 0;

  /* Logarithms, so that the means have the mean of the ratios.  */
  AFDO_VEC_FOR_EACH (pair, *pairs)
    {
      before += log (pair->before) / n;
      after += log (pair->after) / n;
    }

  double mean = after - before;
  AFDO_VEC_FOR_EACH (pair, *pairs)
    squares += pow (log (pair->after / pair->before) - mean, 2);

  double margin = interval_width (n) * sqrt (squares / (n - 1) / n);
  printf (_ ("Time:    %.3f s before, %.3f s after, over %zu runs of each\n"),
	  exp (before), exp (after), pairs->length);
  printf (_ ("Change:  %+.1f%% (95%% interval %+.1f%% to %+.1f%%): %s\n"),
	  100 * expm1 (mean), 100 * expm1 (mean - margin),
	  100 * expm1 (mean + margin),
	  (mean + margin < 0   ? _ ("faster")
	   : mean - margin > 0 ? _ ("slower")
			       : _ ("no clear difference")));
}

bool
verdict_print_matches (const char *profile, const char *report,
		       struct afdo_diagnostics *diag)
{
  struct afdo_profile *counts = afdo_profile_new ();
  struct staleness staleness = { .stale = 1 };
  struct afdo_profile_file file;

  if (afdo_profile_file_open (&file, profile, diag)
      && afdo_profile_file_add (counts, &file, 1, 1, 1, diag)
      && access (report, F_OK) == 0)
    staleness_measure (&staleness, counts, report, diag);
  if (staleness.stale < 1)
    printf (_ ("Matched: %.1f%% of the sampled code\n"),
	    100 * (1 - staleness.stale));
  else if (!diag->error)
    afdo_error (diag,
		_ ("%s: no function was built with its counts; see that the "
		   "build compiles again, with no cache but ccache"),
		profile);
  AFDO_VEC_FREE (staleness.functions);
  afdo_profile_file_close (&file);
  afdo_profile_free (counts);
  return !diag->error;
}
