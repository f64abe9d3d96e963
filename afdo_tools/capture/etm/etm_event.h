/* What the packets of an ETM trace come down to.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_EVENT_H
#define AFDO_ETM_EVENT_H

#include "support/system.h"

enum etm_event_kind
{
  /* COUNT waypoints were passed.  VALUE has a bit for each, the first lowest,
     which is set if it branched.  */
  ETM_ATOMS,

  /* The next instruction is at VALUE.  */
  ETM_ADDRESS,

  /* The code ran straight up to VALUE, where a branch was taken.  */
  ETM_SOURCE,

  /* An exception came just before the instruction at VALUE.  */
  ETM_EXCEPTION,

  /* The same, when no instruction had run since a branch to VALUE.  */
  ETM_EXCEPTION_AT_TARGET,

  /* The thread is VALUE, or 0 if not traced.  COUNT is 1 in 64-bit code.  */
  ETM_CONTEXT,

  /* The counter stood at VALUE.  */
  ETM_TIME,

  /* Decoding can start here, at position VALUE in the source's bytes.  */
  ETM_SYNC,

  /* What ran since the last event was not traced.  */
  ETM_TRACE_ON,

  /* The same, because the unit could not keep up or its bytes are bad.  */
  ETM_OVERFLOW,
  ETM_BAD_PACKET,

  /* Something that takes part in speculation, and means nothing else.  */
  ETM_NOTHING
};

struct etm_event
{
  enum etm_event_kind kind;
  uint32_t count;
  uint64_t value;
};

#endif /* AFDO_ETM_EVENT_H */
