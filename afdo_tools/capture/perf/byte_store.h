/* Bytes of a capture that are put aside for later.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BYTE_STORE_H
#define AFDO_BYTE_STORE_H

#include "support/diagnostic.h"

/* Bytes in memory, in the capture's own file, or in a temporary one.  */

struct stored_bytes
{
  uint64_t size;

  /* NULL if they are at OFFSET in the file FD.  */
  uint8_t *memory;
  int fd;
  uint64_t offset;

  /* The room that they take in a store, or 0 if they are in none.  */
  uint64_t room;
};

/* Return the SIZE bytes at OFFSET of BYTES, which holds that many.  They are
   read into BUFFER unless they are in memory.  Return NULL, with errno set,
   on failure.  Any thread may call this.  */
extern const uint8_t *stored_bytes_read (const struct stored_bytes *bytes,
					 uint64_t offset, size_t size,
					 uint8_t *buffer);

/* Where the bytes from a pipe wait.  All zeros is an empty store.  They stay
   in memory up to a bound, and go to a temporary file past it.  */

struct byte_store
{
  uint64_t in_memory;

  /* The temporary file, which exists once FILE_END is not zero.  */
  int fd;
  uint64_t file_end;
};

/* Set *BYTES to room for SIZE bytes in STORE.  This and the next return
   false, with errno set, on failure.  */
extern bool byte_store_reserve (struct byte_store *store, uint64_t size,
				struct stored_bytes *bytes);

/* Copy the SIZE bytes at DATA to OFFSET of BYTES.  */
extern bool stored_bytes_write (const struct stored_bytes *bytes,
				uint64_t offset, const uint8_t *data,
				size_t size);

/* Return true if BYTES begin like a zstd frame.  */
extern bool packed_bytes_recognize (const struct stored_bytes *bytes);

/* Unpack BYTES into COPY, unless that is NULL, and set *SIZE to what they come
   to.  Stop after LIMIT bytes, or at damage.  Return false, with errno set, if
   the bytes cannot be read or written.  */
extern bool packed_bytes_unpack (const struct stored_bytes *bytes,
				 const struct stored_bytes *copy,
				 uint64_t limit, uint64_t *size);

/* Give back the room of BYTES, if it came from STORE.  */
extern void byte_store_release (struct byte_store *store,
				struct stored_bytes *bytes);

extern void byte_store_free (struct byte_store *store);

/* Report that the bytes of the capture NAME could not be stored or read back,
   for the reason in errno.  Return false.  */
extern bool byte_store_failed (const char *name,
			       struct afdo_diagnostics *diag);

#endif /* AFDO_BYTE_STORE_H */
