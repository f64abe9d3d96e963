/* Whether a profile helped.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "project/verdict.h"

#include "profile/profile_file.h"
#include "support/count_table.h"
#include "support/symbol_name.h"

#include <math.h>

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

/* Add to MATCHED the hash of the function of the profile that LINE of a report
   has counts from, if any.  */

static void
note_match (struct afdo_count_table *matched, char *line)
{
  static const char key[] = "\"profile_name\":\"";
  char *name = strstr (line, key);

  if (name && !strstr (name, "\"max_count\":0}"))
    {
      name += strlen (key);
      name[strcspn (name, "\"")] = '\0';
      afdo_count_table_bump (matched, afdo_hash_function (name), 0, 1);
    }
}

bool
verdict_print_matches (const char *profile, const char *report,
		       struct afdo_diagnostics *diag)
{
  struct afdo_count_table matched = { 0 };
  FILE *stream = fopen (report, "re");
  char *line = NULL;
  size_t size = 0;

  while (stream && getline (&line, &size, stream) >= 0)
    note_match (&matched, line);
  if (stream)
    fclose (stream);
  free (line);
  if (matched.n_entries == 0)
    return afdo_fail (diag,
		      _ ("%s: no function was built with its counts; build "
			 "with -O2, and give --gcc the compiler that the "
			 "build runs"),
		      profile);

  struct afdo_profile *counts = afdo_profile_new ();
  struct afdo_profile_file file;
  if (afdo_profile_file_open (&file, profile, diag)
      && afdo_profile_file_add (counts, &file, 1, 1, 1, diag))
    {
      double found = 0;

      AFDO_VEC_FOR_EACH (function, counts->functions)
	if (afdo_count_table_get (
	      &matched, afdo_hash_function ((*function)->symbol->name), 0))
	  found += afdo_instance_total (*function);
      printf (_ ("Matched: %.1f%% of the sampled code\n"),
	      100 * found / MAX (afdo_profile_total (counts), 1));
    }
  afdo_profile_file_close (&file);
  afdo_profile_free (counts);
  afdo_count_table_free (&matched);
  return !diag->error;
}
