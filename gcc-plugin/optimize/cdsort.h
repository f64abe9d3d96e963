/* Ordering functions by their calls.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CDSORT_H
#define AFDO_CDSORT_H

#include <stdint.h>

struct afdo_sorted_function
{
  /* About how many bytes of it run, and not 0.  */
  uint32_t size;

  /* How often control comes into it.  */
  double count;

  /* The results: its place among all, and the count for each byte of the
     chain that it is in.  Those fall as the places rise.  */
  uint32_t rank;
  double density;
};

struct afdo_sorted_call
{
  uint32_t from, to;
  double count;
};

/* Order the N_FUNCTIONS FUNCTIONS so that their N_CALLS CALLS are short, and
   the most used code takes the fewest pages.  */
extern void afdo_order_functions (struct afdo_sorted_function *functions,
				  uint32_t n_functions,
				  const struct afdo_sorted_call *calls,
				  uint32_t n_calls);

#endif /* AFDO_CDSORT_H */
