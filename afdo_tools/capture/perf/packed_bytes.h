/* Stored bytes that are compressed by zstd.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PACKED_BYTES_H
#define AFDO_PACKED_BYTES_H

#include "capture/perf/byte_store.h"

#endif /* AFDO_PACKED_BYTES_H */
