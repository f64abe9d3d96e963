/* From the bytes of one trace source to events, by way of OpenCSD.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_PACKETS_H
#define AFDO_ETM_PACKETS_H

#include "capture/etm/etm_path.h"

/* The decoder of one unit.  All zeros, but for the PATH that its events go to,
   is a closed one.  */

struct etm_packets
{
  struct etm_path path;

  /* OpenCSD's decoder, and where to print each packet, or NULL.  */
  void *tree;
  FILE *listing;

  /* How many bytes it has ever been fed.  */
  uint64_t position;

  /* If not SYNCHRONIZED, how many zeros have just gone by.  */
  bool synchronized;
  unsigned n_zeros;

  /* The last context ID, or 0.  OpenCSD's is not set until one comes.  */
  uint32_t thread;

  /* What the next address packet gives, but for its VALUE.  */
  struct etm_event next_address;

  /* The events from FIRST on wait for speculation to end.  DEPTH of them are
     elements, which is what commits and cancels count.  */
  AFDO_VEC (struct etm_event) events;
  size_t first;
  uint32_t depth;
};

/* Open PACKETS, or return false if OpenCSD refuses.  */
extern bool etm_packets_open (struct etm_packets *packets);

extern void etm_packets_close (struct etm_packets *packets);

/* Note that the next bytes for PACKETS do not follow from the last.  This also
   comes before the first.  */
extern void etm_packets_restart (struct etm_packets *packets);

/* Decode the SIZE bytes at DATA, which are the next for PACKETS.  */
extern void etm_packets_feed (struct etm_packets *packets, const uint8_t *data,
			      size_t size);

#endif /* AFDO_ETM_PACKETS_H */
