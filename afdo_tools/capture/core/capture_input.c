/* A file or pipe that holds a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A perf.data file that was cut short promises bytes that it does not have,
   and a stream does not say how long it is.  So where captures have been
   joined, each ends at the header of the next, wherever that is.  It is looked
   for here, as the bytes go by, and the reader just finds its input at an
   end.  */

#include "capture/core/capture_input.h"

#include "capture/core/tuning.h"
#include "support/cursor.h"
#include "support/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Fail because INPUT cannot be read, for the reason in errno.  */

static bool
read_failed (const struct capture_input *input, struct afdo_diagnostics *diag)
{
  return afdo_fail (diag, _ ("%s: cannot read the capture: %s"), input->name,
		    strerror (errno));
}

/* Read from INPUT at OFFSET, or from wherever a pipe is, until BUFFER has SIZE
   bytes or the input ends.  Add their number to *DONE.  */

static bool
read_fully (const struct capture_input *input, uint64_t offset,
	    uint8_t *buffer, size_t size, size_t *done,
	    struct afdo_diagnostics *diag)
{
  while (size > 0)
    {
      ssize_t n = input->seekable
		    ? pread (input->fd, buffer, size, input->base + offset)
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
    }
  return true;
}

bool
capture_input_peek (struct capture_input *input, uint64_t offset,
		    uint8_t *buffer, size_t size, size_t *done,
		    struct afdo_diagnostics *diag)
{
  *done = 0;
  if (input->seekable)
    return offset >= input->whole_size - input->base
	   || read_fully (input, offset, buffer, size, done, diag);

  size_t held = input->ahead.length;
  AFDO_VEC_RESERVE (input->ahead, size + 1);
  if (held < size
      && !read_fully (input, 0, input->ahead.items + held, size - held,
		      &input->ahead.length, diag))
    return false;
  *done = MIN (size, input->ahead.length);
  memcpy (buffer, input->ahead.items, *done);
  return true;
}

/* Return true if BYTES start with perf's magic number and a size that its
   header can have, in either byte order.  */

static bool
is_header (const uint8_t *bytes)
{
  uint64_t size = afdo_load_le64 (bytes + 8);

  if (memcmp (bytes, "2ELIFREP", 8) == 0)
    size = __builtin_bswap64 (size);
  else if (memcmp (bytes, "PERFILE2", 8) != 0)
    return false;
  return size == PIPE_HEADER_SIZE || size == OLD_HEADER_SIZE
	 || size == FILE_HEADER_SIZE;
}

const uint8_t *
capture_find_header (const uint8_t *bytes, size_t size)
{
  typedef uint8_t lanes __attribute__ ((vector_size (16)));
  typedef uint64_t halves __attribute__ ((vector_size (16)));
  const size_t step = 16 * sizeof (lanes);

  for (size_t at = 0; at + INPUT_HEAD_SIZE <= size; at += step)
    {
      /* Either way round, the magic number has these two letters.  */
      if (at + step + INPUT_HEAD_SIZE <= size)
	{
	  halves hits = { 0 };
#pragma GCC unroll 16
	  for (size_t i = 0; i < step; i += sizeof (lanes))
	    {
	      lanes second, seventh;
	      memcpy (&second, bytes + at + i + 1, sizeof second);
	      memcpy (&seventh, bytes + at + i + 6, sizeof seventh);
	      hits |= (halves) ((second == 'E') & (seventh == 'E'));
	    }
	  if ((hits[0] | hits[1]) == 0)
	    continue;
	}
      for (size_t i = at; i < at + step && i + INPUT_HEAD_SIZE <= size; i++)
	if (bytes[i + 1] == 'E' && is_header (bytes + i))
	  return bytes + i;
    }
  return NULL;
}

/* BUFFER has the *SIZE bytes that have just been read at OFFSET of INPUT.  If
   another capture starts among them, end INPUT there and lower *SIZE.  */

static bool
search (struct capture_input *input, uint64_t offset, const uint8_t *buffer,
	size_t *size, struct afdo_diagnostics *diag)
{
  size_t known = input->searched - offset, end = *size, more;
  const uint8_t *header = capture_find_header (buffer + known, end - known);

  if (header)
    end = header - buffer;
  else
    {
      /* One may start in the last bytes, and go on after them.  */
      uint8_t seam[2 * (INPUT_HEAD_SIZE - 1)];
      size_t kept = MIN (end - known, sizeof seam / 2);
      memcpy (seam, buffer + end - kept, kept);
      if (!capture_input_peek (input, offset + end, seam + kept,
			       sizeof seam / 2, &more, diag))
	return false;
      if ((header = capture_find_header (seam, kept + more)))
	end -= kept - (header - seam);
    }

  input->searched = offset + end;
  if (header)
    {
      input->size = offset + end;
      input->followed = true;
      if (!input->seekable)
	{
	  /* Put the rest back.  */
	  size_t rest = *size - end;
	  AFDO_VEC_RESERVE (input->ahead, rest);
	  memmove (input->ahead.items + rest, input->ahead.items,
		   input->ahead.length);
	  memcpy (input->ahead.items, buffer + end, rest);
	  input->ahead.length += rest;
	  input->position -= rest;
	}
      *size = end;
    }
  return true;
}

/* Like capture_input_read, for an OFFSET that INPUT has reached.  */

static bool
read_here (struct capture_input *input, uint64_t offset, uint8_t *buffer,
	   size_t size, size_t *done, struct afdo_diagnostics *diag)
{
  size = MIN (size, input->size - MIN (offset, input->size));
  *done = MIN (size, input->ahead.length);
  if (*done != 0)
    {
      memcpy (buffer, input->ahead.items, *done);
      AFDO_VEC_DROP_FIRST (input->ahead, *done);
    }
  if (!read_fully (input, offset, buffer + *done, size - *done, done, diag))
    return false;
  if (!input->seekable)
    input->position += *done;
  if (*done < size)
    input->size = offset + *done;
  return *done == 0 || offset + *done <= input->searched
	 || search (input, offset, buffer, done, diag);
}

bool
capture_input_skip (struct capture_input *input, uint64_t offset,
		    struct afdo_diagnostics *diag)
{
  const uint64_t *at = input->seekable ? &input->searched : &input->position;
  uint8_t buffer[65536];
  size_t done;

  while (*at < MIN (offset, input->size))
    if (!read_here (input, *at, buffer, MIN (offset - *at, sizeof buffer),
		    &done, diag))
      return false;
  return true;
}

bool
capture_input_read (struct capture_input *input, uint64_t offset,
		    uint8_t *buffer, size_t size, size_t *done,
		    struct afdo_diagnostics *diag)
{
  *done = 0;
  if (offset < input->position && size != 0)
    return afdo_fail (diag,
		      _ ("%s: the parts of this capture are not in the order "
			 "that a pipe needs; give it as a file"),
		      input->name);
  return capture_input_skip (input, offset, diag)
	 && read_here (input, offset, buffer, size, done, diag);
}

void
capture_input_search_from (struct capture_input *input, uint64_t offset)
{
  input->searched = offset;
  input->followed = false;
  input->size = input->seekable ? input->whole_size - input->base : UINT64_MAX;
}

/* Start on the capture at the BASE of INPUT.  */

static bool
read_head (struct capture_input *input, struct afdo_diagnostics *diag)
{
  input->position = 0;
  capture_input_search_from (input, UINT64_MAX);
  return capture_input_read (input, 0, input->head, sizeof input->head,
			     &input->head_size, diag);
}

bool
capture_input_next (struct capture_input *input, struct afdo_diagnostics *diag)
{
  input->base += input->size;
  free (input->own_name);
  input->name = input->own_name = afdo_format (_ ("%s, from byte %" PRIu64),
					       input->whole_name, input->base);
  return read_head (input, diag);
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
  afdo_note_input (input->path);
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
  input->whole_name = input->name;

  struct stat status;
  if (fstat (input->fd, &status) != 0)
    return read_failed (input, diag);
  input->seekable
    = S_ISREG (status.st_mode) && lseek (input->fd, 0, SEEK_CUR) == 0;
  if (input->seekable)
    {
      input->whole_size = status.st_size;
      input->written = status.st_mtim;
    }
  else if (S_ISFIFO (status.st_mode))
    fcntl (input->fd, F_SETPIPE_SZ, PIPE_SIZE);
  return read_head (input, diag);
}

void
capture_input_close (struct capture_input *input)
{
  if (input->path && input->fd >= 0)
    close (input->fd);
  free (input->path);
  free (input->own_name);
  AFDO_VEC_FREE (input->ahead);
  input->path = input->own_name = NULL;
}
