/* Bytes of a capture that are put aside for later.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf/byte_store.h"

#include "support/cursor.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

/* The most bytes that a store keeps in memory.  */
#define STORE_MEMORY (16 << 20)

/* Room in the file comes in whole pages, so that it can be given back.  */
#define STORE_PAGE 4096

/* The bytes that are unpacked at a time.  */
#define BUFFER_SIZE 32768

const uint8_t *
stored_bytes_read (const struct stored_bytes *bytes, uint64_t offset,
		   size_t size, uint8_t *buffer)
{
  assert (offset <= bytes->size && size <= bytes->size - offset);
  if (bytes->memory)
    return bytes->memory + offset;

  for (size_t done = 0; done < size;)
    {
      ssize_t n = pread (bytes->fd, buffer + done, size - done,
			 bytes->offset + offset + done);
      if (n == 0)
	errno = ENODATA;
      if (n <= 0)
	return NULL;
      done += n;
    }
  return buffer;
}

bool
stored_bytes_write (const struct stored_bytes *bytes, uint64_t offset,
		    const uint8_t *data, size_t size)
{
  if (bytes->memory)
    {
      memcpy (bytes->memory + offset, data, size);
      return true;
    }

  for (size_t done = 0; done < size;)
    {
      ssize_t n = pwrite (bytes->fd, data + done, size - done,
			  bytes->offset + offset + done);
      if (n < 0)
	return false;
      done += n;
    }
  return true;
}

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

/* Give STORE a temporary file that has no name.  */

static bool
open_file (struct byte_store *store)
{
  char *name = concat (choose_tmpdir (), "afdo-XXXXXX", NULL);

  store->fd = mkostemp (name, O_CLOEXEC);
  if (store->fd >= 0)
    unlink (name);
  free (name);
  return store->fd >= 0;
}

bool
byte_store_reserve (struct byte_store *store, uint64_t size,
		    struct stored_bytes *bytes)
{
  *bytes = (struct stored_bytes){ .size = size };
  if (size <= STORE_MEMORY - store->in_memory)
    {
      bytes->memory = xmalloc (size);
      bytes->room = size;
      store->in_memory += size;
      return true;
    }

  if (store->file_end == 0 && !open_file (store))
    return false;
  bytes->fd = store->fd;
  bytes->offset = store->file_end;
  bytes->room = (size + STORE_PAGE - 1) / STORE_PAGE * STORE_PAGE;
  store->file_end += bytes->room;
  return true;
}

void
byte_store_release (struct byte_store *store, struct stored_bytes *bytes)
{
  if (bytes->memory)
    {
      free (bytes->memory);
      store->in_memory -= bytes->room;
    }
  else if (bytes->room != 0)
    /* A file system that cannot do this only lends the room for longer.  */
    fallocate (store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
	       bytes->offset, bytes->room);
  *bytes = (struct stored_bytes){ 0 };
}

void
byte_store_free (struct byte_store *store)
{
  if (store->file_end != 0)
    close (store->fd);
}

bool
byte_store_failed (const char *name, struct afdo_diagnostics *diag)
{
  return afdo_fail (diag,
		    _ ("%s: cannot put part of the stream aside in %s: %s; "
		       "set TMPDIR to a directory with room, or save the "
		       "capture to a file first"),
		    name, choose_tmpdir (), strerror (errno));
}
