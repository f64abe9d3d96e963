/* Stored bytes that are compressed by zstd.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PACKED_BYTES_H
#define AFDO_PACKED_BYTES_H

#include "capture/perf/byte_store.h"

/* Return true if BYTES begin like a zstd frame.  */
extern bool packed_bytes_recognize (const struct stored_bytes *bytes);

/* Unpack BYTES into COPY, unless that is NULL, and set *SIZE to what they come
   to.  Stop after LIMIT bytes, or at damage.  Return false, with errno set, if
   the bytes cannot be read or written.  */
extern bool packed_bytes_unpack (const struct stored_bytes *bytes,
				 const struct stored_bytes *copy,
				 uint64_t limit, uint64_t *size);

#endif /* AFDO_PACKED_BYTES_H */
