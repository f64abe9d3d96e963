/* A summary of a capture, as text or JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* docs/spe.md lists the members.  The capture is read just as afdo_create
   reads it, so the numbers are the ones that a profile would rest on.  */

#include "commands/dump_capture.h"

#include "capture/capture.h"
#include "commands/command.h"
#include "support/escape.h"
#include "support/parallel.h"

static const char *
evidence_key (enum evidence evidence)
{
  return (evidence == EVIDENCE_STACKS	    ? "stacks"
	  : evidence == EVIDENCE_OPERATIONS ? "operations"
					    : "samples");
}

/* Begin the INDEXth object of an array, whose MEMBER is the string TEXT.  */

static void
begin_object (size_t index, const char *member, const char *text)
{
  printf ("%s\n{\"%s\":", index ? "," : "", member);
  afdo_print_json_string (stdout, text);
}

static void
print_source_json (size_t index, const struct capture_source *source)
{
  begin_object (index, "name", source->name);
  printf (",\"evidence\":\"%s\",\"records\":%" PRIu64 ",\"dropped\":{",
	  evidence_key (source->evidence), source->records);
  for (int i = 0; i < N_DROP_REASONS; i++)
    printf ("%s\"%s\":%" PRIu64, i ? "," : "", drop_reason_key (i),
	    source->drops[i]);
  fputs ("}}", stdout);
}

static void
print_json (const struct capture_result *result)
{
  char id[BUILD_ID_TEXT_SIZE];

  fputs ("{\"kind\":\"capture\"", stdout);
  for (int i = 0; i < N_TALLIES; i++)
    printf (",\"%s\":%" PRIu64, capture_tally_key (i), result->tallies[i]);

  fputs (",\n\"events\":[", stdout);
  AFDO_VEC_FOR_EACH (event, result->events)
    {
      begin_object (event - result->events.items, "name", event->name);
      printf (",\"samples\":%" PRIu64 "}", event->samples);
    }
  fputs ("],\n\"sources\":[", stdout);
  AFDO_VEC_FOR_EACH (source, result->sources)
    print_source_json (source - result->sources.items, source);
  fputs ("],\n\"files\":[", stdout);
  AFDO_VEC_FOR_EACH (file, result->files)
    {
      begin_object (file - result->files.items, "path", file->path);
      printf (",\"build_id\":\"%s\",\"records\":%" PRIu64 "}",
	      build_id_format (&file->build_id, id), file->records);
    }
  puts ("]}");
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
  for (int i = 0; i < N_TALLIES; i++)
    if (result->tallies[i] > 0 || i <= TALLY_SPE_RECORDS)
      printf ("%14" PRIu64 "  %s\n", result->tallies[i],
	      capture_tally_key (i));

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
    = { .jobs = afdo_default_jobs (), .progress = command_progress () };
  struct capture_result result;
  bool done = capture_read (&result, &path, 1, &options, diag);

  if (done)
    (json ? print_json : print_text) (&result);
  capture_result_free (&result);
  return done;
}
