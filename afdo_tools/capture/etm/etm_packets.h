/* From the bytes of one trace source to events, by way of OpenCSD.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_PACKETS_H
#define AFDO_ETM_PACKETS_H

#include "capture/etm/etm_info.h"

struct etm_path;

/* The decoder for one unit.  Each belongs to one thread at a time.  */
struct etm_packets;

/* Return a decoder that gives the events of UNIT to PATH, or NULL if OpenCSD
   refuses.  If LISTING is not NULL, each packet is printed there.  */
extern struct etm_packets *etm_packets_new (const struct etm_unit *unit,
					    struct etm_path *path,
					    FILE *listing);

extern void etm_packets_free (struct etm_packets *packets);

/* Decode the SIZE bytes at DATA, which are the next of the source.  */
extern void etm_packets_feed (struct etm_packets *packets, const uint8_t *data,
			      size_t size);

/* Return how many bytes PACKETS has ever been fed.  */
extern uint64_t etm_packets_position (const struct etm_packets *packets);

/* Return true if PACKETS has gone past POSITION with no point of
   synchronization to go by, not even one that begins before there.  */
extern bool etm_packets_unsynced (const struct etm_packets *packets,
				  uint64_t position);

/* Note that the next bytes do not follow from the last.  */
extern void etm_packets_restart (struct etm_packets *packets);

#endif /* AFDO_ETM_PACKETS_H */
