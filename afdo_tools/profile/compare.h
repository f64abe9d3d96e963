/* Comparing two profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COMPARE_H
#define AFDO_COMPARE_H

#include "profile/source_profile.h"

/* An overlap scales two sets of counts to sum to 1 each, and adds up the
   smaller of each pair.  It is 1 for counts in the same proportions, and 0 if
   they have nothing in common or either set is empty.  Arrays of two hold the
   old profile's value, and then the new one's.  */

enum afdo_change
{
  AFDO_STEADY,
  AFDO_HOTTER,
  AFDO_COLDER,
  AFDO_APPEARED,
  AFDO_VANISHED
};

/* A function that ran in either profile.  */

struct afdo_compared_function
{
  const struct afdo_symbol *symbol;

  /* The sum of its counts, and the part of its profile's that this is.  */
  uint64_t totals[2];
  double shares[2];

  /* The overlap of its own counts.  */
  double overlap;

  enum afdo_change change;
};

struct afdo_comparison
{
  uint64_t totals[2];

  /* The overlap of all counts, and that of the functions' totals.  */
  double overlap;
  double function_overlap;

  /* By the larger of their shares, hottest first.  */
  AFDO_VEC (struct afdo_compared_function) functions;

  /* The names of those of which the profiles have different versions, or NULL.
     None of their lines are paired.  */
  char *edited;

  /* What holds the symbols.  */
  struct afdo_profile *names;
};

/* Fill *COMPARISON from the two PROFILES.  A count is paired with the one at
   the same position of the same inline stack.  If BY_LINE, it is instead added
   to the line of the function that its source belongs to, which does not
   depend on how the program was compiled.  */
extern void afdo_compare (struct afdo_comparison *comparison,
			  const struct afdo_profile *const profiles[2],
			  bool by_line);

extern void afdo_comparison_free (struct afdo_comparison *comparison);

#endif /* AFDO_COMPARE_H */
