/* The SPE or ETM packets of a capture, one to a line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/dump_capture.h"

#include "binary/elf_image.h"
#include "capture/perf/perf_file_reader.h"
#include "capture/spe/spe_listing.h"

/* Return true if INPUT starts as text does.  An SPE record cannot, since its
   address has a header that is not ASCII.  */

static bool
is_text (const struct capture_input *input)
{
  for (size_t i = 0; i < input->head_size; i++)
    if (!afdo_is_printable (input->head[i])
	&& (input->head[i] < '\t' || input->head[i] > '\r'))
      return false;
  return input->head_size == INPUT_HEAD_SIZE;
}

/* Print INPUT, which is nothing but SPE packets.  */

static bool
print_bare_bytes (struct capture_input *input, struct afdo_diagnostics *diag)
{
  uint8_t buffer[SPE_LISTING_BUFFER_SIZE];
  size_t size = input->head_size;

  memcpy (buffer, input->head, size);
  for (uint64_t offset = 0; size > 0 && !ferror (stdout);)
    {
      size_t added;
      if (!capture_input_read (input, offset + size, buffer + size,
			       sizeof buffer - size, &added, diag))
	return false;
      size += added;

      size_t done
	= spe_list_bytes (stdout, buffer, size, offset, size < sizeof buffer);
      offset += done;
      size -= done;
      memmove (buffer, buffer + done, size);
    }
  return true;
}

bool
dump_capture_packets (const char *path, enum listing_level level,
		      const char *binary, struct afdo_diagnostics *diag)
{
  struct elf_image *image
    = binary ? elf_image_open (binary, NULL, diag) : NULL;
  const struct elf_image *wanted = image;
  const struct capture_options options = { .jobs = 1,
					   .binaries = &wanted,
					   .n_binaries = image != NULL,
					   .listing_level = level,
					   .listing = stdout };
  struct capture_input input;

  if (binary && !image)
    return false;

  bool done = capture_input_open (&input, path, diag);
  if (done && perf_file_recognize (&input))
    do
      done = capture_list (&input, &options, diag);
    while (done && input.followed
	   && (done = capture_input_next (&input, diag)));
  else if (done && is_text (&input))
    done = afdo_fail (diag,
		      _ ("%s: this is text, which has no packets; give the "
			 "perf.data, or leave out --packets"),
		      input.name);
  else if (done)
    done = print_bare_bytes (&input, diag);
  capture_input_close (&input);
  elf_image_close (image);
  return done;
}
