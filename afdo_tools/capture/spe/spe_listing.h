/* The SPE packets of a capture, one to a line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_LISTING_H
#define AFDO_SPE_LISTING_H

#include "support/system.h"

/* How many bytes to list at a time.  */
#define SPE_LISTING_BUFFER_SIZE 65536

/* Print to STREAM the packets in the SIZE bytes of DATA, which are at OFFSET
   in their buffer.  Unless they are the LAST, stop where more bytes might
   matter.  Return how many were printed.  */
extern size_t spe_list_bytes (FILE *stream, const uint8_t *data, size_t size,
			      uint64_t offset, bool last);

#endif /* AFDO_SPE_LISTING_H */
