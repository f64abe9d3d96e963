/* What captures held, as JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/capture_json.h"

#include "support/escape.h"

const char *
evidence_key (enum evidence evidence)
{
  static const char *const keys[] = { [EVIDENCE_SAMPLES] = "samples",
				      [EVIDENCE_OPERATIONS] = "operations",
				      [EVIDENCE_EDGES] = "edges",
				      [EVIDENCE_STACKS] = "stacks",
				      [EVIDENCE_TRACE] = "trace" };

  return keys[evidence];
}

/* Begin the INDEXth object of an array, whose MEMBER is the string TEXT.  */

static void
begin_object (FILE *stream, size_t index, const char *member, const char *text)
{
  fprintf (stream, "%s\n{\"%s\":", index ? "," : "", member);
  afdo_print_json_string (stream, text);
}

static void
print_source_json (FILE *stream, size_t index,
		   const struct capture_source *source)
{
  begin_object (stream, index, "name", source->name);
  fprintf (stream,
	   ",\"evidence\":\"%s\",\"records\":%" PRIu64 ",\"dropped\":{",
	   evidence_key (source->evidence), source->records);
  for (int i = 0; i < N_DROP_REASONS; i++)
    fprintf (stream, "%s\"%s\":%" PRIu64, i ? "," : "", drop_reason_key (i),
	     source->drops[i]);
  fputs ("}}", stream);
}

void
capture_print_json (FILE *stream, const struct capture_result *result)
{
  char id[BUILD_ID_TEXT_SIZE];

  for (int i = 0; i < N_COUNTERS; i++)
    fprintf (stream, ",\"%s\":%" PRIu64, capture_counter_key (i),
	     result->counters[i]);

  fputs (",\n\"events\":[", stream);
  AFDO_VEC_FOR_EACH (event, result->events)
    {
      begin_object (stream, event - result->events.items, "name", event->name);
      fprintf (stream, ",\"samples\":%" PRIu64 "}", event->samples);
    }
  fputs ("],\n\"sources\":[", stream);
  AFDO_VEC_FOR_EACH (source, result->sources)
    print_source_json (stream, source - result->sources.items, source);
  fputs ("],\n\"files\":[", stream);
  AFDO_VEC_FOR_EACH (file, result->files)
    {
      begin_object (stream, file - result->files.items, "path", file->path);
      fprintf (stream, ",\"build_id\":\"%s\",\"records\":%" PRIu64 "}",
	       build_id_format (&file->build_id, id), file->records);
    }
  fputs ("]", stream);
}
