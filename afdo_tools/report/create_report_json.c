/* The report of afdo_create, as JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"
#include "report/capture_json.h"
#include "report/create_report.h"
#include "support/escape.h"
#include "support/output_file.h"

/* Print the member KEY, which is not an object's first, with TEXT or null.  */

static void
print_string (FILE *stream, const char *key, const char *text)
{
  fprintf (stream, ",\"%s\":", key);
  if (text)
    afdo_print_json_string (stream, text);
  else
    fputs ("null", stream);
}

static void
print_binary (FILE *stream, const struct capture_binary *binary)
{
  static const char *const matches[] = { [MATCH_BUILD_ID] = "build_id",
					 [MATCH_NAME] = "name",
					 [MATCH_GIVEN] = "given" };
  const struct capture_source *source = binary->source;
  struct build_id id = build_id_of_image (binary->image);
  char text[BUILD_ID_TEXT_SIZE];

  fputs ("\"path\":", stream);
  afdo_print_json_string (stream, elf_image_path (binary->image));
  print_string (stream, "build_id", build_id_format (&id, text));
  print_string (stream, "matched_by", matches[binary->match]);
  print_string (stream, "other_build_id",
		binary->other_build
		  ? build_id_format (&binary->other_build->build_id, text)
		  : NULL);
  print_string (stream, "source", source ? source->name : NULL);
  print_string (stream, "evidence",
		source ? evidence_key (source->evidence) : NULL);
  fprintf (stream,
	   ",\"records\":%" PRIu64 ",\"items\":%" PRIu64
	   ",\"share\":%.6f,\"outside_code_share\":%.6f,\"unused_sources\":[",
	   binary->observations.n_samples, binary->items,
	   binary_share (binary), binary->outside_code_share);
  for (size_t i = 0; i < binary->unused.length; i++)
    {
      fputs (i ? "," : "", stream);
      afdo_print_json_string (stream, binary->unused.items[i]->name);
    }
  fprintf (stream, "],\"gaps\":%" PRIu64, binary->observations.n_gaps);
}

static void
print_outcome (FILE *stream, const struct create_outcome *outcome)
{
  print_binary (stream, outcome->binary);
  print_string (stream, "output", outcome->output);
  fprintf (stream,
	   ",\"gcc\":%u,\"by_line\":%s,\"functions\":%zu,"
	   "\"impossible_share\":%.6f,\"unknown_code_share\":%.6f,"
	   "\"undescribed_share\":%.6f,\"expected_overlap\":%.6f,"
	   "\"record_longer\":%.1f,\"tagged_functions\":%zu,\"contexts\":%zu",
	   outcome->release, outcome->by_line ? "true" : "false",
	   outcome->n_functions, outcome->impossible_share,
	   outcome->unknown_code_share, outcome->undescribed_share,
	   outcome->expected_overlap, outcome->record_longer,
	   outcome->n_tagged, outcome->n_contexts);
}

static void
print_fits (FILE *stream, const struct capture_result *captures)
{
  fputs (",\n\"fits\":[", stream);
  AFDO_VEC_FOR_EACH (fit, captures->fits)
    {
      fputs (fit == captures->fits.items ? "\n" : ",\n", stream);
      fputs ("{\"function\":", stream);
      afdo_print_json_string (stream, fit->function);
      fprintf (stream,
	       ",\"lines\":%" PRIu64 ",\"fitting_lines\":%" PRIu64
	       ",\"count\":%" PRIu64 ",\"used_count\":%" PRIu64 "}",
	       fit->lines, fit->fitting_lines, fit->count, fit->used_count);
    }
  fputs ("]", stream);
}

bool
create_report_write_json (const struct create_report *report, const char *name,
			  struct afdo_diagnostics *diag)
{
  struct afdo_output output;

  if (!afdo_output_open (&output, name, diag))
    return false;

  FILE *stream = output.stream;
  fprintf (stream, "{\"captures\":%zu", report->captures->n_captures);
  capture_print_json (stream, report->captures);
  print_fits (stream, report->captures);
  fputs (",\n\"binaries\":[", stream);
  for (size_t i = 0; i < report->outcomes.length; i++)
    {
      fputs (i ? ",\n{" : "\n{", stream);
      print_outcome (stream, &report->outcomes.items[i]);
      fputs ("}", stream);
    }
  fputs ("],\n\"warnings\":[", stream);
  for (size_t i = 0; i < diag->warnings.length; i++)
    {
      fputs (i ? ",\n" : "\n", stream);
      afdo_print_json_string (stream, diag->warnings.items[i]);
    }
  fputs ("]}\n", stream);
  return afdo_output_close (&output, diag);
}
