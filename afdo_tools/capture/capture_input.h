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

struct capture_input
{
  /* The name for messages.  */
  const char *name;

  /* The file that is open.  For a directory, this is the one with the
     header.  NULL for standard input.  */
  char *path;
  int fd;

  /* Only a regular file is seekable and has a SIZE, and a time at which it was
     WRITTEN.  */
  bool seekable;
  uint64_t size;
  struct timespec written;

  /* How far a pipe has been read.  */
  uint64_t position;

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

/* If INPUT is a pipe, read the rest, so that its writer can finish.  */
extern bool capture_input_drain (struct capture_input *input,
				 struct afdo_diagnostics *diag);

#endif /* AFDO_CAPTURE_INPUT_H */
