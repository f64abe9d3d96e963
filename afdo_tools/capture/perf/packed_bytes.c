/* Stored bytes that are compressed by zstd.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/packed_bytes.h"

#include "support/cursor.h"

#include <zstd.h>

#define BUFFER_SIZE 32768

bool
packed_bytes_recognize (const struct stored_bytes *bytes)
{
  uint8_t buffer[4];
  const uint8_t *head = bytes->size >= sizeof buffer
			  ? stored_bytes_read (bytes, 0, sizeof buffer, buffer)
			  : NULL;

  return head && afdo_load_le32 (head) == ZSTD_MAGICNUMBER;
}

bool
packed_bytes_unpack (const struct stored_bytes *bytes,
		     const struct stored_bytes *copy, uint64_t limit,
		     uint64_t *size)
{
  uint8_t packed[BUFFER_SIZE], unpacked[BUFFER_SIZE];
  ZSTD_DCtx *zstd = ZSTD_createDCtx ();
  ZSTD_inBuffer in = { packed, 0, 0 };
  bool ok = true, more = true;
  uint64_t offset = 0;

  if (!zstd)
    xmalloc_failed (BUFFER_SIZE);
  for (*size = 0; ok && more && *size < limit;)
    {
      if (in.pos == in.size && offset < bytes->size)
	{
	  size_t n = MIN (bytes->size - offset, sizeof packed);
	  in = (ZSTD_inBuffer){ stored_bytes_read (bytes, offset, n, packed),
				n, 0 };
	  offset += n;
	}

      ZSTD_outBuffer out
	= { unpacked, MIN (limit - *size, sizeof unpacked), 0 };
      ok = in.src != NULL;
      more = (ok && !ZSTD_isError (ZSTD_decompressStream (zstd, &out, &in))
	      && (out.pos != 0 || in.pos < in.size || offset < bytes->size));
      ok
	= ok && (!copy || stored_bytes_write (copy, *size, unpacked, out.pos));
      *size += out.pos;
    }
  ZSTD_freeDCtx (zstd);
  return ok;
}
