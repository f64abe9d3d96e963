/* A summary of a capture, as text or JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* docs/captures.md lists the members.  The capture is read just as afdo_create
   reads it, so the numbers are the ones that a profile would rest on.  */

#include "report/dump_capture.h"

#include "report/capture_json.h"
#include "report/console.h"
#include "support/escape.h"
#include "support/parallel.h"

static void
print_json (const struct capture_result *result)
{
  fputs ("{\"kind\":\"capture\"", stdout);
  capture_print_json (stdout, result);
  puts ("}");
}

/* Print COUNT in a column, and TEXT after it.  */

static void
print_row (uint64_t count, const char *text)
{
  printf ("%14" PRIu64 "  ", count);
  afdo_print_text (stdout, text);
}

static void
print_source_text (const struct capture_source *source)
{
  print_row (source->records, source->name);
  printf (" (%s)\n", evidence_key (source->evidence));
  for (int i = 0; i < N_DROP_REASONS; i++)
    if (source->drops[i] > 0)
      printf (_ ("%14s    left out: %" PRIu64 " %s\n"), "", source->drops[i],
	      drop_reason_text (i));
}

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
    print_source_text (source);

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
  struct capture_options options
    = { .jobs = afdo_default_jobs (), .progress = console_progress () };
  struct capture_result result;
  bool done = capture_read (&result, &path, 1, &options, diag);

  if (done)
    (json ? print_json : print_text) (&result);
  capture_result_free (&result);
  return done;
}
