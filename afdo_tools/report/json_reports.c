/* What captures held and what was made of them, as JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The page afdo_create(1) lists the members.  */

#include "binary/elf_image.h"
#include "report/create_report.h"
#include "support/json_writer.h"
#include "support/output_file.h"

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

/* Begin the array KEY of JSON on a new line.  */

static void
begin_list (struct json_writer *json, const char *key)
{
  json_newline (json);
  json_begin_array (json, key);
}

/* Begin an object of JSON on a new line, with TEXT as its member KEY.  */

static void
begin_item (struct json_writer *json, const char *key, const char *text)
{
  json_newline (json);
  json_begin_object (json, NULL);
  json_string (json, key, text);
}

/* Write the counters, events, sources and files of RESULT to JSON.  */

static void
write_captures (struct json_writer *json, const struct capture_result *result)
{
  char id[BUILD_ID_TEXT_SIZE];

  for (int i = 0; i < N_COUNTERS; i++)
    json_uint (json, capture_counter_key (i), result->counters[i]);

  begin_list (json, "events");
  AFDO_VEC_FOR_EACH (event, result->events)
    {
      begin_item (json, "name", event->name);
      json_uint (json, "samples", event->samples);
      json_end_object (json);
    }
  json_end_array (json);

  begin_list (json, "sources");
  AFDO_VEC_FOR_EACH (source, result->sources)
    {
      begin_item (json, "name", source->name);
      json_string (json, "evidence", evidence_key (source->evidence));
      json_uint (json, "records", source->records);
      json_begin_object (json, "dropped");
      for (int i = 0; i < N_DROP_REASONS; i++)
	json_uint (json, drop_reason_key (i), source->drops[i]);
      json_end_object (json);
      json_end_object (json);
    }
  json_end_array (json);

  begin_list (json, "files");
  AFDO_VEC_FOR_EACH (file, result->files)
    {
      begin_item (json, "path", file->path);
      json_string (json, "build_id", build_id_format (&file->build_id, id));
      json_uint (json, "records", file->records);
      json_end_object (json);
    }
  json_end_array (json);
}

void
capture_print_json (const struct capture_result *result,
		    const struct record_list *list)
{
  struct json_writer json = { .stream = stdout };

  json_begin_object (&json, NULL);
  json_string (&json, "kind", "capture");
  write_captures (&json, result);
  record_list_write_json (list, &json);
  json_end_object (&json);
}

/* Write CONVERSION to JSON.  */

static void
write_conversion (struct json_writer *json,
		  const struct conversion *conversion)
{
  static const char *const matches[] = { [MATCH_BUILD_ID] = "build_id",
					 [MATCH_NAME] = "name",
					 [MATCH_GIVEN] = "given" };
  const struct capture_binary *binary = conversion->binary;
  const struct capture_source *source = binary->source;
  const struct capture_file *other = binary->other_build;
  const struct block_counts *counts = &conversion->counts;
  struct build_id id = build_id_of_image (binary->image);
  char text[BUILD_ID_TEXT_SIZE];

  begin_item (json, "path", elf_image_path (binary->image));
  json_string (json, "build_id", build_id_format (&id, text));
  json_string (json, "matched_by", matches[binary->match]);
  json_string (json, "other_build_id",
	       other ? build_id_format (&other->build_id, text) : NULL);
  json_string (json, "source", source ? source->name : NULL);
  json_string (json, "evidence",
	       source ? evidence_key (source->evidence) : NULL);
  json_uint (json, "records", binary->observations.n_samples);
  json_uint (json, "items", binary->items);
  json_number (json, "share", "%f", binary_share (binary));
  json_number (json, "outside_code_share", "%f", binary->outside_code_share);
  json_begin_array (json, "unused_sources");
  AFDO_VEC_FOR_EACH (unused, binary->unused)
    json_string (json, NULL, (*unused)->name);
  json_end_array (json);
  json_begin_array (json, "load_sources");
  AFDO_VEC_FOR_EACH (loads, binary->load_sources)
    json_string (json, NULL, (*loads)->name);
  json_end_array (json);
  json_uint (json, "gaps", binary->observations.n_gaps);
  json_string (json, "output", conversion->output);
  json_uint (json, "gcc", conversion->release);
  json_bool (json, "by_line", conversion->by_line);
  json_uint (json, "functions", conversion->n_functions);
  json_number (json, "impossible_share", "%f", counts->impossible_share);
  json_number (json, "unknown_code_share", "%f", counts->unknown_code_share);
  json_number (json, "undescribed_share", "%f", conversion->undescribed_share);
  json_number (json, "expected_overlap", "%f", counts->expected_overlap);
  json_number (json, "bias_loss", "%f", counts->bias_loss);
  json_number (json, "record_longer", "%.1f", counts->record_longer);
  json_uint (json, "tagged_functions", conversion->n_tagged);
  json_uint (json, "refined_functions", conversion->n_refined);
  json_uint (json, "contexts", conversion->n_contexts);
  json_number (json, "broken_chain_share", "%f", conversion->broken_share);
  json_end_object (json);
}

bool
create_report_write_json (const struct create_report *report, const char *name,
			  struct afdo_diagnostics *diag)
{
  struct afdo_output output;

  if (!afdo_output_open (&output, name, diag))
    return false;

  struct json_writer json = { .stream = output.stream };
  json_begin_object (&json, NULL);
  json_uint (&json, "captures", report->captures.n_captures);
  write_captures (&json, &report->captures);

  begin_list (&json, "fits");
  AFDO_VEC_FOR_EACH (fit, report->captures.fits)
    {
      begin_item (&json, "function", fit->function);
      json_uint (&json, "lines", fit->lines);
      json_uint (&json, "fitting_lines", fit->fitting_lines);
      json_uint (&json, "count", fit->count);
      json_uint (&json, "used_count", fit->used_count);
      json_end_object (&json);
    }
  json_end_array (&json);

  begin_list (&json, "binaries");
  AFDO_VEC_FOR_EACH (conversion, report->conversions)
    write_conversion (&json, conversion);
  json_end_array (&json);

  begin_list (&json, "warnings");
  AFDO_VEC_FOR_EACH (warning, diag->warnings)
    {
      json_newline (&json);
      json_string (&json, NULL, *warning);
    }
  json_end_array (&json);
  json_end_object (&json);
  return afdo_output_close (&output, diag);
}
