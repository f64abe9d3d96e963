/* What samples tell of code, besides how often it ran.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CODE_EVENT_H
#define AFDO_CODE_EVENT_H

/* Profiles store these numbers, so a new one goes at the end.  Each goes with
   a sum and not with a rate, so that profiles add up exactly.  */

enum afdo_code_event
{
  AFDO_MISPREDICTIONS,

  /* The loads that were sampled, those of them that missed the first cache and
     the last, and the cycles that they all took.  */
  AFDO_LOADS,
  AFDO_LOAD_MISSES,
  AFDO_LAST_LEVEL_MISSES,
  AFDO_LOAD_CYCLES,

  AFDO_N_CODE_EVENTS
};

#endif /* AFDO_CODE_EVENT_H */
