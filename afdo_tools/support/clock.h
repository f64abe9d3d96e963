/* Reading a clock.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CLOCK_H
#define AFDO_CLOCK_H

#include <time.h>

/* Return the seconds on CLOCK.  */

static inline double
read_clock (clockid_t clock)
{
  struct timespec now = { 0, 0 };

  clock_gettime (clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

#endif /* AFDO_CLOCK_H */
