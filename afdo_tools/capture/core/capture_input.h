/* A file or pipe that holds a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CAPTURE_INPUT_H
#define AFDO_CAPTURE_INPUT_H

#include "support/diagnostic.h"

/* The bytes at the start of an input that tell its format.  */
#define INPUT_HEAD_SIZE 16

/* The sizes of the header of a perf.data: of a stream, of a file, and of a
   file from before there were features.  */
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define OLD_HEADER_SIZE 72

/* One capture of a file or pipe, which may hold several that were joined.
   Offsets are measured from its start.  */

struct capture_input
{
  /* The name for messages, and that of the whole file.  */
  const char *name;
  const char *whole_name;
  char *own_name;

  /* The file that is open.  For a directory, this is the one with the
     header.  NULL for standard input.  */
  char *path;
  int fd;

  /* Only a regular file is seekable and has a WHOLE_SIZE, and a time at which
     it was WRITTEN.  */
  bool seekable;
  uint64_t whole_size;
  struct timespec written;

  /* Where the capture starts in the file or pipe.  */
  uint64_t base;

  /* No more bytes than this belong to it.  If it is FOLLOWED, the header of
     another has been found there.  */
  uint64_t size;
  bool followed;

  /* No such header starts before this.  UINT64_MAX if none is looked for.  */
  uint64_t searched;

  /* How far a pipe has been read, and the bytes from there on that have left
     it already.  */
  uint64_t position;
  AFDO_VEC (uint8_t) ahead;

  uint8_t head[INPUT_HEAD_SIZE];
  size_t head_size;
};

/* Open PATH, which must outlast *INPUT, and read its head.  The caller closes
 *INPUT even on failure.  */
extern bool capture_input_open (struct capture_input *input, const char *path,
				struct afdo_diagnostics *diag);

extern void capture_input_close (struct capture_input *input);

/* Fail because PATH cannot be opened, for the reason in errno.  */
extern bool capture_input_missing (const char *path,
				   struct afdo_diagnostics *diag);

/* Read SIZE bytes at OFFSET into BUFFER, or fewer if the input ends, and set
 *DONE to their number.  A pipe can only go forward from its head.  */
extern bool capture_input_read (struct capture_input *input, uint64_t offset,
				uint8_t *buffer, size_t size, size_t *done,
				struct afdo_diagnostics *diag);

/* The same, but leave the bytes in a pipe, which must have been read up to
   OFFSET, and take no notice of where the capture ends.  */
extern bool capture_input_peek (struct capture_input *input, uint64_t offset,
				uint8_t *buffer, size_t size, size_t *done,
				struct afdo_diagnostics *diag);

/* Go on to OFFSET of INPUT.  If it ends before that, its SIZE says so.  */
extern bool capture_input_skip (struct capture_input *input, uint64_t offset,
				struct afdo_diagnostics *diag);

/* Let INPUT end at the first perf.data header from OFFSET on.  */
extern void capture_input_search_from (struct capture_input *input,
				       uint64_t offset);

/* Move INPUT on to the capture by which it is FOLLOWED, and read its head.  */
extern bool capture_input_next (struct capture_input *input,
				struct afdo_diagnostics *diag);

/* Return the first perf.data header that lies wholly among the SIZE bytes at
   BYTES, or NULL.  */
extern const uint8_t *capture_find_header (const uint8_t *bytes, size_t size);

#endif /* AFDO_CAPTURE_INPUT_H */
