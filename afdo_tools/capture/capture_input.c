/* A file or pipe that holds a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/capture_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe of this size lets the recorder run well ahead of us.  */
#define PIPE_SIZE (1 << 20)

static bool
read_failed (const struct capture_input *input, struct afdo_diagnostics *diag)
{
  return afdo_fail (diag, _ ("%s: cannot read the capture: %s"), input->name,
		    strerror (errno));
}

/* Read from INPUT at OFFSET, which for a pipe is its position, until BUFFER
   has SIZE bytes or the input ends.  Add their number to *DONE.  */

static bool
read_fully (struct capture_input *input, uint64_t offset, uint8_t *buffer,
	    size_t size, size_t *done, struct afdo_diagnostics *diag)
{
  while (size > 0)
    {
      ssize_t n = input->seekable ? pread (input->fd, buffer, size, offset)
				  : read (input->fd, buffer, size);
      if (n < 0 && errno == EINTR)
	continue;
      if (n < 0)
	return read_failed (input, diag);
      if (n == 0)
	break;
      buffer += n;
      size -= n;
      offset += n;
      *done += n;
      input->position = offset;
    }
  return true;
}

/* Read the pipe INPUT up to OFFSET or to its end, and keep nothing.  */

static bool
skip_to (struct capture_input *input, uint64_t offset,
	 struct afdo_diagnostics *diag)
{
  uint8_t buffer[16384];

  for (size_t n = 1; n != 0 && input->position < offset;)
    {
      n = 0;
      if (!read_fully (input, input->position, buffer,
		       MIN (offset - input->position, sizeof buffer), &n,
		       diag))
	return false;
    }
  return true;
}

bool
capture_input_read (struct capture_input *input, uint64_t offset,
		    uint8_t *buffer, size_t size, size_t *done,
		    struct afdo_diagnostics *diag)
{
  *done = 0;
  if (input->seekable)
    return offset >= input->size
	   || read_fully (input, offset, buffer,
			  MIN (size, input->size - offset), done, diag);

  if (offset < input->position && size != 0)
    return afdo_fail (diag,
		      _ ("%s: the parts of this capture are not in the order "
			 "that a pipe needs; give it as a file"),
		      input->name);
  if (!skip_to (input, offset, diag))
    return false;
  return input->position < offset
	 || read_fully (input, offset, buffer, size, done, diag);
}

bool
capture_input_drain (struct capture_input *input,
		     struct afdo_diagnostics *diag)
{
  return input->seekable || skip_to (input, UINT64_MAX, diag);
}

bool
capture_input_missing (const char *path, struct afdo_diagnostics *diag)
{
  return afdo_fail (
    diag,
    _ (
      "%s: cannot open the capture: %s; give the file that perf record wrote"),
    path, strerror (errno));
}

/* Open the file or directory NAME for INPUT.  */

static bool
open_path (struct capture_input *input, const char *name,
	   struct afdo_diagnostics *diag)
{
  struct stat status;
  bool directory = stat (name, &status) == 0 && S_ISDIR (status.st_mode);

  input->path = directory ? concat (name, "/data", NULL) : xstrdup (name);
  input->fd = open (input->path, O_RDONLY | O_CLOEXEC);
  if (input->fd >= 0)
    return true;
  if (directory && errno == ENOENT)
    return afdo_fail (diag,
		      _ ("%s: this directory was not written by perf; to read "
			 "the captures in it, name them, as in %s/*"),
		      name, name);
  return capture_input_missing (input->path, diag);
}

bool
capture_input_open (struct capture_input *input, const char *path,
		    struct afdo_diagnostics *diag)
{
  *input = (struct capture_input){ .name = path, .fd = STDIN_FILENO };
  if (strcmp (path, "-") == 0)
    {
      input->name = _ ("standard input");
      if (isatty (input->fd))
	return afdo_fail (diag, _ ("standard input is a terminal; name a "
				   "capture, or pipe one in"));
    }
  else if (!open_path (input, path, diag))
    return false;

  struct stat status;
  if (fstat (input->fd, &status) != 0)
    return read_failed (input, diag);
  input->seekable
    = S_ISREG (status.st_mode) && lseek (input->fd, 0, SEEK_CUR) == 0;
  if (input->seekable)
    {
      input->size = status.st_size;
      input->written = status.st_mtim;
    }
  else if (S_ISFIFO (status.st_mode))
    fcntl (input->fd, F_SETPIPE_SZ, PIPE_SIZE);
  return capture_input_read (input, 0, input->head, sizeof input->head,
			     &input->head_size, diag);
}

void
capture_input_close (struct capture_input *input)
{
  if (input->path && input->fd >= 0)
    close (input->fd);
  free (input->path);
  input->path = NULL;
}
