/* The closing lines of afdo_create.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/create_report.h"

#include "infer/tuning.h"
#include "binary/elf_image.h"
#include "report/console.h"
#include "report/tuning.h"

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

/* Print LIST after the heading that FORMAT gives, unless it is empty, and free
   it.  */

static void ATTRIBUTE_PRINTF_2
list_print (char *list, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  char *heading = afdo_vformat (format, args);
  va_end (args);
  if (list)
    console_say ("%s: %s", heading, list);
  free (heading);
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

/* Print what REPORT is based on.  */

static void
print_input (const struct create_report *report)
{
  const struct capture_result *captures = &report->captures;
  const uint64_t *counters = captures->counters;
  char *list = NULL;

  if (counters[COUNTER_BYTES] < 1000000)
    list_add (&list, _ ("%.1f kB"), counters[COUNTER_BYTES] / 1e3);
  else
    list_add (&list, _ ("%.1f MB"), counters[COUNTER_BYTES] / 1e6);
  list_count (&list, counters[COUNTER_SAMPLES], "sample", "samples");
  list_count (&list, counters[COUNTER_BRANCH_ENTRIES], "branch entry",
	      "branch entries");
  list_count (&list, counters[COUNTER_CALL_CHAINS], "call chain",
	      "call chains");
  list_count (&list, counters[COUNTER_SPE_RECORDS], "SPE record",
	      "SPE records");
  list_count (&list, counters[COUNTER_TRACE_BRANCHES], "traced branch",
	      "traced branches");
  if (captures->sources.length == 0)
    list_add (&list, _ ("nothing sampled"));

  if (captures->n_captures != 1)
    list_print (list, _ ("read %zu captures"), captures->n_captures);
  else
    list_print (list, _ ("read %s"),
		strcmp (report->first_capture, "-") == 0
		  ? _ ("standard input")
		  : report->first_capture);
}

/* Print what was dropped from SOURCE, unless only other sources gave the
   profiles of REPORT.  */

static void
print_drops (const struct create_report *report,
	     const struct capture_source *source)
{
  bool used = false, any_used = false;
  char *list = NULL;

  AFDO_VEC_FOR_EACH (conversion, report->conversions)
    {
      used |= conversion->binary->source == source;
      any_used |= conversion->binary->source != NULL;
    }
  for (size_t i = 0; i < N_DROP_REASONS && used == any_used; i++)
    if (source->drops[i] != 0)
      list_add (&list, "%" PRIu64 " %s", source->drops[i],
		drop_reason_text (i));
  list_print (list, _ ("%s of %s dropped"), items_name (source), source->name);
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
  list_print (list, _ ("gaps"));
}

/* Print what became of the call chains among COUNTERS, if they were used.  */

static void
print_chains (const uint64_t *counters)
{
  uint64_t unwound = counters[COUNTER_CHAINS_UNWOUND];
  uint64_t cut_short = counters[COUNTER_CHAINS_CUT_SHORT];
  uint64_t mismatched = counters[COUNTER_CHAINS_MISMATCHED];

  if (unwound != 0 || cut_short != 0 || mismatched != 0)
    console_say (_ ("call chains: %" PRIu64 " unwound, %" PRIu64 " cut short, "
		    "%" PRIu64 " mismatched"),
		 unwound, cut_short, mismatched);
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
  list_print (list, _ ("left out"));
}

/* Print the share of BINARY, and the sources that it passed over.  */

static void
print_share (const struct capture_binary *binary)
{
  const char *path = elf_image_path (binary->image);
  char *unused = NULL, *loads = NULL;

  if (!binary->source)
    return;
  console_say (
    binary->match == MATCH_NAME
      ? _ ("%s, matched by name, has %" PRIu64 " (%.1f%%) of the %s of %s")
      : _ ("%s has %" PRIu64 " (%.1f%%) of the %s of %s"),
    path, binary->items, 100 * binary_share (binary),
    items_name (binary->source), binary->source->name);
  AFDO_VEC_FOR_EACH (source, binary->load_sources)
    list_add (&loads, _ ("the %s of %s"), items_name (*source),
	      (*source)->name);
  list_print (loads, _ ("used only for the misses and latencies of loads"));
  AFDO_VEC_FOR_EACH (source, binary->unused)
    list_add (&unused, _ ("the %s of %s"), items_name (*source),
	      (*source)->name);
  list_print (unused,
	      _ ("not used, since a better source covers the same runs"));
}

/* Add to *LIST who built the code of CONVERSION, unless that is just the GCC
   that its profile is for.  */

static void
add_origin (char **list, const struct conversion *conversion)
{
  uint64_t gccs = conversion->producers & ~UINT64_C (1);

  if (gccs == UINT64_C (1) << conversion->release)
    return;
  if (conversion->by_line)
    list_add (list, _ ("by line alone"));
  if (gccs == 0)
    list_add (list, _ ("from code that no GCC built (see --gcc)"));
  else if ((gccs & (gccs - 1)) != 0)
    list_add (list, _ ("from code of several GCC releases (see --gcc)"));
  else
    list_add (list, _ ("from code of GCC %d (see --gcc)"),
	      __builtin_ctzll (gccs));
}

/* Print what CONVERSION wrote, with those that it continues.  */

static void
print_output (const struct conversion *conversion)
{
  const struct observations *observations = &conversion->binary->observations;
  size_t n_functions = 0, n_binaries = 0, n_tagged = 0;

  for (const struct conversion *each = conversion; each; each = each->previous)
    if (!each->binary->continued)
      {
	n_functions += each->n_functions;
	n_binaries += each->n_functions != 0;
	n_tagged += each->n_tagged;
      }

  char *list = n_functions == 0 ? xstrdup (_ ("0 functions")) : NULL;
  list_count (&list, n_functions, "function", "functions");
  if (n_binaries > 1)
    list_add (&list, _ ("from %zu binaries"), n_binaries);
  list_count (&list, conversion->n_contexts, "calling context",
	      "calling contexts");
  if (observations->evidence == EVIDENCE_TRACE && observations->n_gaps == 0)
    list_add (&list, _ ("with exact counts"));
  else if (observations->evidence == EVIDENCE_TRACE)
    list_add (&list,
	      dngettext (PACKAGE_TARNAME, "from a trace with %" PRIu64 " gap",
			 "from a trace with %" PRIu64 " gaps",
			 observations->n_gaps),
	      observations->n_gaps);
  if (conversion->n_refined != 0)
    list_add (&list, _ ("%zu with counts by machine block"),
	      conversion->n_refined);
  else if (n_tagged != 0)
    list_add (&list, _ ("with block tags for the plugin"));

  /* Smaller shares would be printed as 0.  */
  if (conversion->counts.impossible_share >= 0.0005)
    list_add (&list, _ ("without the %.1f%% that the code rules out"),
	      100 * conversion->counts.impossible_share);
  if (conversion->broken_share >= 0.0005)
    list_add (&list, _ ("%.1f%% cut at a return address that fits no call"),
	      100 * conversion->broken_share);
  if (conversion->release != 0 && n_functions != 0)
    add_origin (&list, conversion);

  if (conversion->release != 0)
    list_print (list, _ ("wrote %s for GCC %u"), conversion->output,
		conversion->release);
  else
    list_print (list, _ ("wrote %s"), conversion->output);
}

/* Return true if REPORT has a binary that is FILE.  */

static bool
was_found (const struct create_report *report, const struct capture_file *file)
{
  AFDO_VEC_FOR_EACH (conversion, report->conversions)
    {
      struct build_id id = build_id_of_image (conversion->binary->image);
      const char *path = conversion->binary->recorded_path;
      if (build_id_equal (&id, &file->build_id)
	  || ((file->build_id.size == 0 || !report->searched) && path
	      && strcmp (path, file->path) == 0))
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

  AFDO_VEC_FOR_EACH (file, report->captures.files)
    if (file->records != 0 && create_report_seeks (report, file->path)
	&& !was_found (report, file) && n++ < FILES_NAMED)
      list_add (&list, file->build_id.size ? "%s" : _ ("%s (no build ID)"),
		file->path);
  if (n > FILES_NAMED)
    list_add (&list, _ ("and %zu more"), n - FILES_NAMED);
  list_print (list, _ ("sampled, but not found in --symdir"));
}

/* If the binaries that were named have some of the samples in files, but not
   most, name the programs and libraries that have many.  */

static void
print_unnamed (const struct create_report *report)
{
  double total = 0, named = 0;
  char *list = NULL;

  AFDO_VEC_FOR_EACH (file, report->captures.files)
    {
      total += file->records;
      named += was_found (report, file) ? file->records : 0;
    }
  if (named == 0 || named > total / 2)
    return;

  /* Anonymous memory is "//anon".  */
  AFDO_VEC_FOR_EACH (file, report->captures.files)
    if (file->records > NOTABLE_SHARE * total && file->path[0] == '/'
	&& file->path[1] != '/' && !was_found (report, file))
      list_add (&list, "%s (%.0f%%)", file->path, 100 * file->records / total);
  list_print (list, _ ("most samples are in files that no --binary names"));
}

void
create_report_print (const struct create_report *report)
{
  print_input (report);
  print_losses (report->captures.counters);
  print_chains (report->captures.counters);
  print_fits (&report->captures);
  AFDO_VEC_FOR_EACH (source, report->captures.sources)
    print_drops (report, source);
  AFDO_VEC_FOR_EACH (conversion, report->conversions)
    if (conversion->output)
      {
	print_share (conversion->binary);
	if (conversion->counts.bias_loss > 1 - TRUSTED_OVERLAP)
	  console_say (_ ("these samples are biased, and give about %.0f%% of "
			  "the true counts"),
		       100 * conversion->counts.expected_overlap);
	if (!conversion->continued)
	  print_output (conversion);
      }
  if (report->searched)
    print_missing (report);
  else
    print_unnamed (report);
}
