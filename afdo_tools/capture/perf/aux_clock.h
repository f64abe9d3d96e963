/* Turning the timestamps of AUX data into perf's time.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUX_CLOCK_H
#define AFDO_AUX_CLOCK_H

#include "support/cursor.h"

/* How timestamps become perf's nanoseconds.  All zeros if that is unknown.  */

struct aux_clock
{
  uint64_t shift;
  uint64_t multiplier;
  uint64_t zero;

  /* The counter has only the bits of MASK, and wrapped last before BASE.  */
  uint64_t base;
  uint64_t mask;
};

/* Return the clock that the BODY of a TIME_CONV record describes.  */
extern struct aux_clock aux_clock_parse (struct afdo_cursor body);

/* Return the time of TICKS by CLOCK.  */

static inline uint64_t
aux_clock_time (const struct aux_clock *clock, uint64_t ticks)
{
  ticks = clock->base + ((ticks - clock->base) & clock->mask);
  return (clock->zero
	  + (uint64_t) ((unsigned __int128) ticks * clock->multiplier
			>> (clock->shift & 63)));
}

#endif /* AFDO_AUX_CLOCK_H */
