/* Fuzzing perf.data and text, through to inference and the profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* FUZZ_BINARIES names a file that lists the binaries of the seeds.  An input
   is converted for the one that it mentions, so that its samples reach the
   solver.  */

#include "harness.h"

#include "binary/elf_image.h"
#include "capture/capture.h"
#include "convert/conversion.h"
#include "report/dump_capture.h"

#include <fcntl.h>

static AFDO_VEC (const struct elf_image *) images;

static void
open_images (const char *list_name)
{
  struct afdo_diagnostics diag = { 0 };
  FILE *list = fopen (list_name, "r");
  char path[4096];

  REQUIRE (list);
  while (fscanf (list, " %4095[^\n]", path) == 1)
    {
      struct elf_image *image = elf_image_open (path, NULL, &diag);
      if (check_outcome (image, &diag))
	AFDO_VEC_PUSH (images, image);
    }
  fclose (list);
}

/* Return a binary whose path, build ID or else name is among the SIZE bytes at
   DATA, or NULL.  A text has the path in a comment at its start.  */

static const struct elf_image *
mentioned_image (const uint8_t *data, size_t size)
{
  AFDO_VEC_FOR_EACH (image, images)
    {
      const char *path = elf_image_path (*image);
      size_t length = strlen (path);
      if (size > length + 2 && memcmp (data + 2, path, length) == 0
	  && data[length + 2] == '\n')
	return *image;
    }
  AFDO_VEC_FOR_EACH (image, images)
    {
      struct build_id id = build_id_of_image (*image);
      if (id.size != 0 && memmem (data, size, id.bytes, id.size))
	return *image;
    }
  AFDO_VEC_FOR_EACH (image, images)
    {
      const char *name = strrchr (elf_image_path (*image), '/');
      if (name && memmem (data, size, name, strlen (name) + 1))
	return *image;
    }
  return NULL;
}

/* Read the capture at PATH, and make a profile of it for IMAGE, if any, and
   for GCC RELEASE.  */

static void
convert (const char *path, const struct elf_image *image, unsigned release)
{
  struct afdo_diagnostics diag = { 0 };
  struct capture_options reading = { .jobs = 1,
				     .binaries = &image,
				     .n_binaries = image != NULL,
				     .context_depth = MAX_CONTEXT_DEPTH };
  struct conversion_options options
    = { .format = output_format_find ("gcov"), .release = release, .jobs = 1 };
  struct capture_result result;

  if (check_outcome (capture_read (&result, &path, 1, &reading, &diag), &diag)
      && image && result.binaries.items[0].source)
    {
      struct conversion conversion;
      if (!check_outcome (
	    conversion_init (&conversion, &options, image, &diag), &diag))
	options.format = output_format_find ("autofdo-text");
      conversion.binary = result.binaries.items;
      conversion.output = (char[]){ "/dev/null" };
      check_outcome (conversion_run (&conversion, &diag)
		       && conversion_finish (&conversion, &diag),
		     &diag);
      conversion_release (&conversion);
      AFDO_VEC_FREE (conversion.section);
    }
  capture_result_free (&result);
}

/* Return a pipe with as many of the SIZE bytes at DATA as it can hold.  */

static struct named_input
input_as_pipe (const uint8_t *data, size_t size)
{
  int ends[2];

  REQUIRE (pipe2 (ends, O_NONBLOCK) == 0);
  fcntl (ends[1], F_SETPIPE_SZ, (int) size);
  REQUIRE (write (ends[1], data, size) >= 0);
  close (ends[1]);
  return name_descriptor (ends[0]);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  const char *list_name = getenv ("FUZZ_BINARIES");
  struct afdo_diagnostics diag = { 0 };

  if (list_name && images.length == 0)
    open_images (list_name);

  /* A sum picks the options, so that every byte belongs to the file.  */
  unsigned choice = xcrc32 (data, size, 0);
  struct named_input input
    = choice & 1 ? input_as_pipe (data, size) : input_as_file (data, size);

  if ((choice >> 1 & 7) == 0)
    check_outcome (dump_capture (input.path, choice & 16, &diag), &diag);
  else if ((choice >> 1 & 7) == 1)
    check_outcome (
      dump_capture_packets (
	input.path, choice & 16 ? LIST_PACKETS : LIST_ELEMENTS, NULL, &diag),
      &diag);
  else
    convert (input.path, mentioned_image (data, size), choice & 16 ? 12 : 16);
  close (input.fd);
  return 0;
}
