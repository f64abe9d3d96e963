/* Showing what a capture holds.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The capture is read just as afdo_create reads it, so the numbers are the
   ones that a profile would rest on.  */

#include "report/dump_capture.h"

#include "binary/elf_image.h"
#include "capture/perf/perf_file_reader.h"
#include "capture/spe/spe_listing.h"
#include "report/console.h"
#include "report/create_report.h"
#include "support/escape.h"
#include "support/parallel.h"

/* Print COUNT in a column, and TEXT after it.  */

static void
print_row (uint64_t count, const char *text)
{
  printf ("%14" PRIu64 "  ", count);
  afdo_print_text (stdout, text);
}

/* Print a summary of RESULT.  */

static void
print_text (const struct capture_result *result)
{
  char id[BUILD_ID_TEXT_SIZE];

  puts (_ ("Totals:"));
  for (int i = 0; i < N_COUNTERS; i++)
    if (result->counters[i] > 0 || i <= COUNTER_SPE_RECORDS)
      printf ("%14" PRIu64 "  %s\n", result->counters[i],
	      capture_counter_key (i));

  puts (_ ("\nSamples by event:"));
  AFDO_VEC_FOR_EACH (event, result->events)
    {
      print_row (event->samples, event->name);
      putchar ('\n');
    }

  puts (_ ("\nRecords by source, best for a profile first:"));
  AFDO_VEC_FOR_EACH (source, result->sources)
    {
      print_row (source->records, source->name);
      printf (" (%s)\n", evidence_key (source->evidence));
      for (int i = 0; i < N_DROP_REASONS; i++)
	if (source->drops[i] > 0)
	  printf (_ ("%14s    left out: %" PRIu64 " %s\n"), "",
		  source->drops[i], drop_reason_text (i));
    }

  puts (_ ("\nRecords by file:"));
  AFDO_VEC_FOR_EACH (file, result->files)
    {
      print_row (file->records, file->path);
      if (file->build_id.size > 0)
	printf (" (%s)", build_id_format (&file->build_id, id));
      putchar ('\n');
    }
}

bool
dump_capture (const char *path, bool json, struct afdo_diagnostics *diag)
{
  struct record_list list = { 0 };
  struct capture_options options = { .jobs = afdo_default_jobs (),
				     .progress = console_progress (),
				     .take_record = record_list_add,
				     .record_context = &list };
  struct capture_result result;
  bool done = capture_read (&result, &path, 1, &options, diag);

  record_list_finish (&list);
  if (done && json)
    capture_print_json (&result, &list);
  else if (done)
    {
      print_text (&result);
      record_list_print (&list);
    }
  record_list_free (&list);
  capture_result_free (&result);
  return done;
}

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
