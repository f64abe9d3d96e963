/* Arithmetic on counts, which never wraps.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COUNT_MATH_H
#define AFDO_COUNT_MATH_H

#include "support/system.h"

/* Add COUNT to *SUM.  */

static inline void
afdo_count_add (uint64_t *sum, uint64_t count)
{
  *sum = afdo_saturating_add (*sum, count);
}

/* Return COUNT * NUMERATOR / DENOMINATOR, rounded, but never 0 for a product
   that is not: code that ran must not turn into code that did not.  */

static inline uint64_t
afdo_count_scale (uint64_t count, uint64_t numerator, uint64_t denominator)
{
  unsigned __int128 scaled = (unsigned __int128) count * numerator;

  if (denominator != 1 && scaled != 0)
    scaled = MAX ((scaled + denominator / 2) / denominator, 1);
  return MIN (scaled, UINT64_MAX);
}

#endif /* AFDO_COUNT_MATH_H */
