/* Arrays of byte strings, compressed by the page.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COLUMN_H
#define AFDO_COLUMN_H

/* A column has an entry for each symbol or each graph of a profile.  A reader
   expands only the pages whose entries it asks for.  */

#include "support/byte_buffer.h"
#include "support/cursor.h"

/* A column that is being written.  All zeros is an empty one.  */

struct afdo_column_writer
{
  /* The caller appends the next entry to this.  */
  afdo_buffer entry;

  uint32_t length;
  afdo_buffer page, directory, frames;
  struct ZSTD_CCtx_s *context;
};

/* Add the entry at hand, which may be empty, to the column of WRITER.  */
extern void afdo_column_end_entry (struct afdo_column_writer *writer);

/* Release WRITER, and return the bytes of its column.  */
extern afdo_buffer afdo_column_finish (struct afdo_column_writer *writer);

/* A column that is being read.  */
struct afdo_column;

/* Return the column of LENGTH entries whose bytes are STORED.  If there are
   none, all its entries are empty.  */
extern struct afdo_column *afdo_column_open (struct afdo_cursor stored,
					     uint32_t length);

/* Release COLUMN, which may be NULL.  */
extern void afdo_column_close (struct afdo_column *column);

/* Make the SIZE bytes at DATA entry number INDEX of COLUMN.  */
extern void afdo_column_set (struct afdo_column *column, uint32_t index,
			     const void *data, size_t size);

/* Return entry number INDEX of COLUMN, which lasts as long as that.  If it is
   damaged, it is empty and overrun.  Threads may share an entry once one of
   them has got it.  */
extern struct afdo_cursor afdo_column_get (struct afdo_column *column,
					   uint32_t index);

/* Get all the entries of COLUMN, on up to JOBS threads.  Return false if any
   is damaged.  */
extern bool afdo_column_expand (struct afdo_column *column, unsigned jobs);

#endif /* AFDO_COLUMN_H */
