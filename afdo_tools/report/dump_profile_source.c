/* Printing a profile's counts beside the source.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/source_listing.h"
#include "support/escape.h"

/* Return true if FILE has events on the line NUMBER.  */

static bool
has_events (const struct listed_file *file, int32_t number)
{
  for (unsigned event = 0; event < AFDO_N_CODE_EVENTS; event++)
    if (afdo_counts_find (&file->events,
			  (struct afdo_position){ number, event }))
      return true;
  return false;
}

/* Print FILE of LISTING, with counts that are WIDTH wide.  */

static void
print_file (const struct source_listing *listing,
	    const struct listed_file *file, int width)
{
  fputs ("# ", stdout);
  afdo_print_text (stdout, file->path);
  printf (_ (": %.2f%% of the counts\n"),
	  100.0 * file->total / listing->total);

  AFDO_VEC_FOR_EACH (line, file->lines)
    {
      if (line != file->lines.items && line[-1].number + 1 != line->number)
	printf ("%*s\n", width, "...");
      if (line->has_count)
	printf ("%*" PRIu64, width, line->count);
      else
	printf ("%*s", width, "-");
      printf (":%5" PRIu32 ":", line->number);
      afdo_print_text (stdout, line->text);
      putchar ('\n');
      if (has_events (file, line->number))
	{
	  printf ("%*s:%5" PRIu32 ":", width, "events", line->number);
	  dump_events (&file->events, line->number);
	}
    }
}

bool
dump_profile_source (const struct profile_view *view,
		     const struct dump_profile_options *options,
		     struct afdo_diagnostics *diag)
{
  struct source_listing listing;
  bool ok = source_listing_init (&listing, view, options, SIZE_MAX, diag);
  int width = snprintf (NULL, 0, "%9" PRIu64, listing.max_count);

  if (ok && listing.total == 0)
    fputs (_ ("# no counts\n"), stdout);
  AFDO_VEC_FOR_EACH (file, listing.files)
    if (ok && (*file)->lines.length != 0)
      {
	if (file != listing.files.items)
	  putchar ('\n');
	print_file (&listing, *file, width);
      }
  source_listing_free (&listing);
  return ok;
}
