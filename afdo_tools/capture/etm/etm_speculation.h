/* Holding back the events of a trace until they are certain.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_SPECULATION_H
#define AFDO_ETM_SPECULATION_H

#include "capture/etm/etm_event.h"
#include "support/vec.h"

struct etm_path;

/* All zeros, but for the first two fields, is an empty queue.  */

struct etm_speculation
{
  /* Where the events go.  */
  struct etm_path *path;

  /* A unit with more elements than this in flight commits the oldest.  */
  uint32_t max_depth;

  /* The events from FIRST on wait.  DEPTH of them are elements, which is what
     commits and cancels count.  */
  AFDO_VEC (struct etm_event) events;
  size_t first;
  uint32_t depth;
};

extern void etm_speculation_add (struct etm_speculation *queue,
				 struct etm_event event);

/* Note that DEPTH elements are in flight, though QUEUE may not have them.  */
extern void etm_speculation_set_depth (struct etm_speculation *queue,
				       uint32_t depth);

/* Pass on the oldest N elements of QUEUE.  */
extern void etm_speculation_commit (struct etm_speculation *queue, uint32_t n);

/* Remove the newest N elements of QUEUE, and what followed from them.  */
extern void etm_speculation_cancel (struct etm_speculation *queue, uint32_t n);

/* Make the newest atom of QUEUE go the other way.  */
extern void etm_speculation_mispredict (struct etm_speculation *queue);

#endif /* AFDO_ETM_SPECULATION_H */
