/* The closing lines of afdo_create.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/create_report.h"

#include "binary/elf_image.h"
#include "report/console.h"

/* The most files or functions that a line names.  */
#define FILES_NAMED 3

void
create_report_add (struct create_report *report,
		   const struct capture_binary *binary,
		   const struct conversion *conversion, const char *output)
{
  struct create_outcome outcome = { .binary = binary };

  if (conversion)
    outcome = (struct create_outcome){
      .binary = binary,
      .output = xstrdup (output),
      .n_functions = conversion->n_functions,
      .has_counts = conversion->has_counts,
      .impossible_share = conversion->counts.impossible_share,
      .unknown_code_share = conversion->counts.unknown_code_share,
      .misaligned_share = conversion->counts.misaligned_share,
      .expected_overlap = conversion->counts.expected_overlap,
      .record_longer = conversion->counts.record_longer,
      .release = conversion->release,
      .producers = conversion->producers,
      .n_tagged = conversion->n_tagged,
      .n_contexts = conversion->n_contexts,
      .by_line = conversion->by_line,
      .undescribed_share = conversion->undescribed_share
    };
  AFDO_VEC_PUSH (report->outcomes, outcome);
}

void
create_report_free (struct create_report *report)
{
  AFDO_VEC_FOR_EACH (outcome, report->outcomes)
    free (outcome->output);
  AFDO_VEC_FREE (report->outcomes);
}

/* Add an item to *LIST, which is NULL or a new string.  */

static void ATTRIBUTE_PRINTF_2
list_add (char **list, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  char *item = afdo_vformat (format, args);
  va_end (args);
  *list = reconcat (*list, *list ? *list : "", *list ? ", " : "", item, NULL);
  free (item);
}

/* Add the number N to *LIST, followed by ONE or by MANY, unless it is 0.  */

static void
list_count (char **list, uint64_t n, const char *one, const char *many)
{
  if (n != 0)
    list_add (list, "%" PRIu64 " %s", n,
	      dngettext (PACKAGE_TARNAME, one, many, n));
}

/* Print LIST after HEADING, unless it is empty, and free it.  */

static void
list_print (const char *heading, char *list)
{
  if (list)
    console_say ("%s: %s", heading, list);
  free (list);
}

/* Return what the items of SOURCE are called.  */

static const char *
items_name (const struct capture_source *source)
{
  return source->evidence == EVIDENCE_TRACE	   ? _ ("traced branches")
	 : source->evidence >= EVIDENCE_EDGES	   ? _ ("branch entries")
	 : source->listed_branches		   ? _ ("branches")
	 : source->evidence == EVIDENCE_OPERATIONS ? _ ("SPE records")
						   : _ ("samples");
}

static void
print_input (const struct create_report *report)
{
  const struct capture_result *captures = report->captures;
  const uint64_t *counters = captures->counters;
  char *list = NULL;

  if (counters[COUNTER_BYTES] < 1000000)
    list_add (&list, _ ("%.1f kB"), counters[COUNTER_BYTES] / 1e3);
  else
    list_add (&list, _ ("%.1f MB"), counters[COUNTER_BYTES] / 1e6);
  list_count (&list, counters[COUNTER_SAMPLES], "sample", "samples");
  list_count (&list, counters[COUNTER_BRANCH_ENTRIES], "branch entry",
	      "branch entries");
  list_count (&list, counters[COUNTER_SPE_RECORDS], "SPE record",
	      "SPE records");
  list_count (&list, counters[COUNTER_TRACE_BRANCHES], "traced branch",
	      "traced branches");
  if (captures->sources.length == 0)
    list_add (&list, _ ("nothing sampled"));

  char *heading
    = captures->n_captures == 1
	? afdo_format (_ ("read %s"), report->first_capture)
	: afdo_format (_ ("read %zu captures"), captures->n_captures);
  list_print (heading, list);
  free (heading);
}

/* Print what was dropped from SOURCE.  */

static void
print_drops (const struct capture_source *source)
{
  char *list = NULL;

  for (size_t i = 0; i < N_DROP_REASONS; i++)
    if (source->drops[i] != 0)
      list_add (&list, "%" PRIu64 " %s", source->drops[i],
		drop_reason_text (i));

  char *heading
    = afdo_format (_ ("%s of %s dropped"), items_name (source), source->name);
  list_print (heading, list);
  free (heading);
}

/* Return true if SOURCE gave a profile of REPORT, or if none did.  */

static bool
is_relevant (const struct create_report *report,
	     const struct capture_source *source)
{
  bool any = false;

  AFDO_VEC_FOR_EACH (outcome, report->outcomes)
    {
      if (outcome->binary->source == source)
	return true;
      any |= outcome->binary->source != NULL;
    }
  return !any;
}

/* Print what never got as far as being counted.  */

static void
print_losses (const uint64_t *counters)
{
  char *list = NULL;

  list_count (&list, counters[COUNTER_LOST], "record lost by the kernel",
	      "records lost by the kernel");
  list_count (&list, counters[COUNTER_THROTTLES], "pause for too high a rate",
	      "pauses for too high a rate");
  list_count (&list, counters[COUNTER_AUX_TRUNCATED],
	      "pause for a full AUX buffer", "pauses for a full AUX buffer");
  list_count (&list, counters[COUNTER_AUX_COLLISIONS],
	      "AUX span with collisions", "AUX spans with collisions");
  list_count (&list, counters[COUNTER_AUX_MISSING_BYTES], "missing AUX byte",
	      "missing AUX bytes");
  list_count (&list, counters[COUNTER_TRACE_OVERFLOWS],
	      "overflow of the trace", "overflows of the trace");
  list_count (&list, counters[COUNTER_TRACE_BAD_PACKETS], "bad trace packet",
	      "bad trace packets");
  list_count (&list, counters[COUNTER_TRACE_SKIPPED_BYTES],
	      "byte of trace skipped", "bytes of trace skipped");
  list_count (&list, counters[COUNTER_DAMAGED_RECORDS], "damaged record",
	      "damaged records");
  list_count (&list, counters[COUNTER_UNKNOWN_RECORDS],
	      "record of an unknown type", "records of unknown types");
  list_print (_ ("gaps"), list);
}

/* Print how well the functions that CAPTURES name fit the binary.  */

static void
print_fits (const struct capture_result *captures)
{
  struct capture_fit total = { 0 };
  size_t n_unused = 0;
  char *list = NULL;

  AFDO_VEC_FOR_EACH (fit, captures->fits)
    {
      capture_fit_add (&total, fit);
      if (fit->used_count == 0 && n_unused++ < FILES_NAMED)
	list_add (&list, _ ("%s (%" PRIu64 " of %" PRIu64 " lines fit)"),
		  fit->function, fit->fitting_lines, fit->lines);
    }
  if (n_unused > FILES_NAMED)
    list_add (&list, _ ("and %zu more"), n_unused - FILES_NAMED);
  if (total.lines != 0)
    console_say (_ ("%" PRIu64 " of %" PRIu64 " lines fit the binary, and "
		    "%zu of %zu functions are used"),
		 total.fitting_lines, total.lines,
		 captures->fits.length - n_unused, captures->fits.length);
  list_print (_ ("left out"), list);
}

/* Print the share of BINARY, and the sources that it passed over.  */

static void
print_share (const struct capture_binary *binary)
{
  const char *path = elf_image_path (binary->image);
  char *unused = NULL;

  if (!binary->source)
    return;
  console_say (
    binary->match == MATCH_NAME
      ? _ ("%s, matched by name, has %" PRIu64 " (%.1f%%) of the %s of %s")
      : _ ("%s has %" PRIu64 " (%.1f%%) of the %s of %s"),
    path, binary->items, 100 * binary_share (binary),
    items_name (binary->source), binary->source->name);
  AFDO_VEC_FOR_EACH (source, binary->unused)
    list_add (&unused, _ ("the %s of %s"), items_name (*source),
	      (*source)->name);
  list_print (_ ("not used, since a better source covers the same runs"),
	      unused);
}

/* Add to *LIST who built the code of OUTCOME, unless that is just the GCC that
   its profile is for.  */

static void
add_origin (char **list, const struct create_outcome *outcome)
{
  uint64_t gccs = outcome->producers & ~UINT64_C (1);

  if (gccs == UINT64_C (1) << outcome->release)
    return;
  if (outcome->by_line)
    list_add (list, _ ("by line alone"));
  if (gccs == 0)
    list_add (list, _ ("from code that no GCC built (see --gcc)"));
  else if ((gccs & (gccs - 1)) != 0)
    list_add (list, _ ("from code of several GCC releases (see --gcc)"));
  else
    list_add (list, _ ("from code of GCC %d (see --gcc)"),
	      __builtin_ctzll (gccs));
}

/* Add to *LIST how much of the run the trace behind OUTCOME shows.  */

static void
add_exactness (char **list, const struct create_outcome *outcome)
{
  uint64_t n_gaps = outcome->binary->observations.n_gaps;

  if (n_gaps == 0)
    list_add (list, _ ("with exact counts"));
  else
    list_add (list,
	      dngettext (PACKAGE_TARNAME, "from a trace with %" PRIu64 " gap",
			 "from a trace with %" PRIu64 " gaps", n_gaps),
	      n_gaps);
}

static void
print_output (const struct create_outcome *outcome)
{
  char *list = NULL;

  list_add (&list,
	    dngettext (PACKAGE_TARNAME, "%zu function", "%zu functions",
		       outcome->n_functions),
	    outcome->n_functions);
  if (outcome->n_contexts != 0)
    list_add (&list,
	      dngettext (PACKAGE_TARNAME, "%zu calling context",
			 "%zu calling contexts", outcome->n_contexts),
	      outcome->n_contexts);
  if (outcome->binary->observations.evidence == EVIDENCE_TRACE)
    add_exactness (&list, outcome);
  if (outcome->n_tagged != 0)
    list_add (&list, _ ("with block tags for the plugin"));
  if (outcome->impossible_share >= 0.0005)
    list_add (&list, _ ("without the %.1f%% that the code rules out"),
	      100 * outcome->impossible_share);
  if (outcome->release != 0 && outcome->n_functions != 0)
    add_origin (&list, outcome);

  char *heading = outcome->release != 0
		    ? afdo_format (_ ("wrote %s for GCC %u"), outcome->output,
				   outcome->release)
		    : afdo_format (_ ("wrote %s"), outcome->output);
  list_print (heading, list);
  free (heading);
}

/* Return true if REPORT has a binary that is FILE.  */

static bool
was_found (const struct create_report *report, const struct capture_file *file)
{
  AFDO_VEC_FOR_EACH (outcome, report->outcomes)
    {
      struct build_id id = build_id_of_image (outcome->binary->image);
      const char *path = outcome->binary->recorded_path;
      if (file->build_id.size != 0 ? build_id_equal (&id, &file->build_id)
				   : path && strcmp (path, file->path) == 0)
	return true;
    }
  return false;
}

/* Name the most sampled files that the search did not find.  */

static void
print_missing (const struct create_report *report)
{
  char *list = NULL;
  size_t n = 0;

  AFDO_VEC_FOR_EACH (file, report->captures->files)
    if (file->records != 0 && create_report_seeks (report, file->path)
	&& !was_found (report, file) && n++ < FILES_NAMED)
      list_add (&list, file->build_id.size ? "%s" : _ ("%s (no build ID)"),
		file->path);
  if (n > FILES_NAMED)
    list_add (&list, _ ("and %zu more"), n - FILES_NAMED);
  list_print (_ ("sampled, but not found in --symdir"), list);
}

void
create_report_print (const struct create_report *report)
{
  print_input (report);
  print_losses (report->captures->counters);
  print_fits (report->captures);
  AFDO_VEC_FOR_EACH (source, report->captures->sources)
    if (is_relevant (report, source))
      print_drops (source);
  AFDO_VEC_FOR_EACH (outcome, report->outcomes)
    if (outcome->output)
      {
	print_share (outcome->binary);
	if (!outcome->binary->continued)
	  print_output (outcome);
      }
  if (report->searched)
    print_missing (report);
}
