/* Turning the timestamps of AUX data into perf's time.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/aux_clock.h"

struct aux_clock
aux_clock_parse (struct afdo_cursor body)
{
  struct aux_clock clock = { .mask = UINT64_MAX };

  clock.shift = afdo_cursor_u64 (&body);
  clock.multiplier = afdo_cursor_u64 (&body);
  clock.zero = afdo_cursor_u64 (&body);
  if (body.overrun || clock.shift >= 64)
    return (struct aux_clock){ 0 };

  /* Only the longer form has these.  The first flag is always set.  */
  uint64_t base = afdo_cursor_u64 (&body);
  uint64_t mask = afdo_cursor_u64 (&body);
  afdo_cursor_u8 (&body);
  if (afdo_cursor_u8 (&body))
    {
      clock.base = base;
      clock.mask = mask;
    }
  return clock;
}
