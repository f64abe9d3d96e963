/* Show what the records of a capture say about a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Usage: show-operations BINARY CAPTURE JOBS.  The output is a Tcl dictionary,
   which lib/spe.exp describes.  */

#include "binary/elf_image.h"
#include "capture/capture.h"
#include "commands/command.h"

static void
print_address (const struct elf_image *image, uint64_t address)
{
  const struct elf_function *function = elf_image_function_at (image, address);

  if (address == ADDRESS_OUTSIDE)
    fputs ("outside", stdout);
  else if (!function)
    printf ("%#" PRIx64, address);
  else if (address == function->start)
    fputs (function->name, stdout);
  else
    printf ("%s+%" PRIu64, function->name, address - function->start);
}

/* Print TABLE of IMAGE as NAME, unless it is empty.  Give each entry's first
   time if TIMES, and otherwise its weight.  */

static void
print_table (const struct elf_image *image, const char *name,
	     const struct afdo_count_table *table, bool times)
{
  if (table->n_entries == 0)
    return;

  struct afdo_count_entry *entries = afdo_count_table_sorted (table);
  printf ("%s {", name);
  for (size_t i = 0; i < table->n_entries; i++)
    {
      print_address (image, entries[i].from);
      if (entries[i].to != 0)
	{
	  fputs ("->", stdout);
	  print_address (image, entries[i].to);
	}
      printf (" %" PRIu64 " ",
	      times ? entries[i].first_time : entries[i].weight);
    }
  puts ("}");
  free (entries);
}

static void
print_result (const struct capture_result *result)
{
  const struct elf_image *image = result->binaries.items[0].image;
  const struct observations *seen = &result->binaries.items[0].observations;

  print_table (image, "taken", &seen->taken, false);
  print_table (image, "mispredicted", &seen->mispredicted, false);
  print_table (image, "not_taken", &seen->not_taken, false);
  print_table (image, "addresses", &seen->addresses, false);
  print_table (image, "ranges", &seen->ranges, false);
  print_table (image, "times", &seen->taken, true);
  printf ("recorded {%s%s%s}\n",
	  seen->recorded & RECORDED_TAKEN ? " taken" : "",
	  seen->recorded & RECORDED_NOT_TAKEN ? " not_taken" : "",
	  seen->recorded & RECORDED_OTHER ? " other" : "");

  printf ("gaps %" PRIu64 "\n", seen->n_gaps);
  for (int i = 0; i < N_COUNTERS; i++)
    printf ("%s %" PRIu64 "\n", capture_counter_key (i), result->counters[i]);

  fputs ("dropped {", stdout);
  AFDO_VEC_FOR_EACH (source, result->sources)
    for (int i = 0; i < N_DROP_REASONS; i++)
      if (source->drops[i] > 0)
	printf ("%s %" PRIu64 " ", drop_reason_key (i), source->drops[i]);
  puts ("}");
}

int
main (int argc, char **argv)
{
  struct afdo_diagnostics diag = { 0 };

  command_start ("show-operations");
  if (argc != 4)
    command_usage_error ("give a binary, a capture and a number of jobs");

  struct elf_image *image = elf_image_open (argv[1], NULL, &diag);
  if (image)
    {
      const struct elf_image *binary = image;
      const char *path = argv[2];
      struct capture_options options
	= { .jobs = command_parse_number ("JOBS", argv[3], 1, 64),
	    .binaries = &binary,
	    .n_binaries = 1 };
      struct capture_result result;

      if (capture_read (&result, &path, 1, &options, &diag))
	print_result (&result);
      capture_result_free (&result);
      elf_image_close (image);
    }
  return command_finish (&diag);
}
