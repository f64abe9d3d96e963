/* The command that compares a profile with another, or with a build.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/command_line.h"
#include "project/staleness.h"
#include "report/diff_report.h"
#include "report/dump_profile.h"
#include "report/tagged_blocks.h"
#include "support/json_writer.h"
#include "support/output_file.h"

#define DEFAULT_TOP 10

static const char help[] = N_ ("\
Usage: afdo_diff [OPTION]... OLD NEW\n\
  or:  afdo_diff [OPTION]... --report=FILE PROFILE\n\
Show how far two profiles agree, or how stale one is, and in which functions.\n\
\n\
The overlap scales the counts of each profile to sum to 1, and adds up the\n\
smaller of each pair: 1 is the same, and 0 is nothing in common.  A profile\n\
may come from create_gcov, and - is standard input.\n\
\n\
  --min-overlap=X  fail if the overlap is below X, a number from 0 to 1\n\
  --by=UNIT        position: pair counts by inline stack and discriminator;\n\
                     line: pair source lines, wherever they were inlined;\n\
                     block: pair the blocks that the plugin tagged.  The\n\
                     default is position for one build, else block, else line\n\
  --report=FILE    take the plugin's report on a whole build with PROFILE, and\n\
                     show the share of its counts whose code has changed\n\
  --max-stale=X    fail if that share is above X, a number from 0 to 1\n\
  --lowered        compare what GCC reads, and not what was measured\n\
  --json           print one JSON object, with every function\n\
  --top=N          list up to N functions of each kind; the default is 10\n\
  --demangle       show C++ names as the source has them\n\
  --help           print this help and exit\n\
  --version        print the version and exit\n\
\n\
Examples:\n\
  afdo_diff last-week.afdo today.afdo\n\
  afdo_diff --min-overlap=0.9 release.afdo candidate.afdo\n\
  afdo_diff --max-stale=0.1 --report=report.json default.afdo\n");

struct request
{
  struct diff_report report;
  struct dump_profile_options reading;
  bool json;

  /* The plugin's report, in place of a second profile, or NULL.  */
  const char *build_report;
};

/* The arguments of --by, which may be NULL, and of the two gates.  */
static const char *unit;
static double min_overlap, max_stale = 1;

static void
set_unit (const char *text)
{
  if (strcmp (text, "line") != 0 && strcmp (text, "position") != 0
      && strcmp (text, "block") != 0)
    command_usage_error (_ ("--by takes block, position or line, not '%s'"),
			 text);
  unit = text;
}

static void
set_min_overlap (const char *text)
{
  min_overlap = command_parse_real ("--min-overlap", text, 0, 1);
}

static void
set_max_stale (const char *text)
{
  max_stale = command_parse_real ("--max-stale", text, 0, 1);
}

/* Fill in REQUEST from ARGV.  */

static void
parse_arguments (struct request *request, char **argv)
{
  static string_vec operands;
  struct diff_report *report = &request->report;
  unsigned top = DEFAULT_TOP;
  const struct command_option options[]
    = { { "min-overlap", required_argument, .handler = set_min_overlap },
	{ "by", required_argument, .handler = set_unit },
	{ "report", required_argument, .once = &request->build_report },
	{ "max-stale", required_argument, .handler = set_max_stale },
	{ "lowered", no_argument, .flag = &request->reading.lowered },
	{ "json", no_argument, .flag = &request->json },
	{ "top", required_argument, .number = &top, 0, UINT32_MAX },
	{ "demangle", no_argument, .flag = &report->demangle },
	{ 0 } };

  command_line_parse (argv, options, false, help, &operands);
  report->top = top;
  if (request->build_report ? operands.length != 1 || unit || min_overlap != 0
			    : max_stale != 1)
    command_usage_error (_ ("staleness is of one profile; give it --report, "
			    "and neither --by nor --min-overlap"));
  if (!request->build_report && operands.length != 2)
    command_usage_error (_ ("name two profiles, the old one first"));
  report->paths[0] = operands.items[0];
  if (request->build_report)
    return;
  report->paths[1] = operands.items[1];
  if (strcmp (report->paths[0], "-") == 0
      && strcmp (report->paths[1], "-") == 0)
    command_usage_error (_ ("only one profile can be standard input"));
}

/* Return true if A and B, which ran, may be one function of one build.  The
   same code has fewer locations with -g1 than with -g.  Those of fingerprints
   do not depend on the samples, as the positions do.  */

static bool
built_alike (const struct afdo_instance *a, const struct afdo_instance *b)
{
  const struct afdo_fingerprint *x = a->symbol->fingerprints;
  const struct afdo_fingerprint *y = b->symbol->fingerprints;

  return (a->symbol_size == b->symbol_size
	  && (!x || !y || x->next || y->next
	      || x->locations.length == y->locations.length));
}

/* Return true if a function that ran in A is built otherwise in B, or is
   external and missing there.  The two then have other calls inlined, or other
   lines.  Another tool's profile does not tell.  */

static bool
builds_differ (const struct afdo_profile *a, struct afdo_profile *b)
{
  AFDO_VEC_FOR_EACH (function, a->functions)
    {
      const struct afdo_symbol *symbol = (*function)->symbol;

      /* One that did not run has neither a size nor a file.  */
      const struct afdo_instance *other
	= (afdo_profile_symbol (b, symbol->name, symbol->file)->function
	     ?: afdo_profile_symbol (b, symbol->name, NULL)->function);

      if ((*function)->symbol_size != 0
	  && (other
		? other->symbol_size != 0 && !built_alike (*function, other)
		: !*symbol->file))
	return true;
    }
  return false;
}

/* Return true if a position means the same in the two VIEWS.  */

static bool
share_positions (const struct profile_view views[2])
{
  const struct afdo_metadata *a = &views[0].profile->metadata;
  const struct afdo_metadata *b = &views[1].profile->metadata;

  return a->producers == b->producers && views[0].lowered == views[1].lowered
	 && (!views[0].lowered
	     || (views[0].version == views[1].version
		 && a->consumer == b->consumer))
	 && !builds_differ (views[0].profile, views[1].profile);
}

/* As afdo_compare, by the tagged blocks of the two VIEWS.  */

static void
compare_blocks (struct afdo_comparison *comparison,
		const struct profile_view views[2])
{
  for (unsigned side = 0; side < 2; side++)
    AFDO_VEC_FOR_EACH (graph, views[side].profile->graphs)
      profile_view_fill_in_graph (&views[side], graph);

  struct afdo_profile *older
    = tagged_blocks (views[0].profile, views[1].profile);
  struct afdo_profile *newer
    = tagged_blocks (views[1].profile, views[0].profile);

  afdo_compare (comparison, (const struct afdo_profile *[]){ older, newer },
		false);
  afdo_profile_free (older);
  afdo_profile_free (newer);
}

static void
compare (struct request *request, struct profile_view views[2],
	 struct afdo_diagnostics *diag)
{
  const struct afdo_profile *profiles[2]
    = { views[0].profile, views[1].profile };
  struct diff_report *report = &request->report;

  for (unsigned side = 0; side < 2; side++)
    if (views[side].total == 0)
      afdo_warn (diag,
		 _ ("%s: it has no counts, so nothing overlaps with it; see "
		    "what afdo_create said when it wrote it"),
		 report->paths[side]);

  bool tagged
    = has_tagged_blocks (profiles[0]) && has_tagged_blocks (profiles[1]);
  bool one_gcc
    = profiles[0]->metadata.producers == profiles[1]->metadata.producers;

  report->unit = unit
		   ?: share_positions (views) ? "position"
		    : tagged && one_gcc	      ? "block"
					      : "line";
  if (strcmp (report->unit, "block") != 0)
    afdo_compare (&report->comparison, profiles,
		  strcmp (report->unit, "line") == 0);
  else if (tagged)
    compare_blocks (&report->comparison, views);
  else
    {
      afdo_error (diag,
		  _ ("%s: it has no counts by block; sample a build with "
		     "-fplugin-arg-afdo-train, or give --by=line"),
		  report->paths[has_tagged_blocks (profiles[0])]);
      return;
    }
  if (report->comparison.edited)
    afdo_warn (diag,
	       _ ("%s: it has another version of %s than %s; only their "
		  "totals are compared, and none of their lines overlap"),
	       views[1].name, report->comparison.edited, views[0].name);
  command_print_warnings (diag);
  if (request->json)
    diff_report_json (report);
  else
    diff_report_text (report);

  if (report->comparison.overlap < min_overlap)
    afdo_error (
      diag,
      _ ("%s: its overlap with %s is %.9g, below the minimum of %.9g; "
	 "see which functions have changed"),
      report->paths[1], report->paths[0], report->comparison.overlap,
      min_overlap);
  afdo_comparison_free (&report->comparison);
}

/* Print STALENESS as text, as the options in REPORT say.  */

static void
print_staleness (const struct staleness *staleness,
		 const struct diff_report *report)
{
  size_t n = MIN (staleness->functions.length, report->top);

  printf (_ ("Stale: %.4f of the counts\n"), staleness->stale);
  if (n != 0)
    fputs (_ ("\n    share    stale  function\n"), stdout);
  for (size_t i = 0; i < n; i++)
    {
      const struct stale_function *function = &staleness->functions.items[i];

      printf ("%8.2f%%%8.2f%%  ", 100 * function->share,
	      100 * function->stale);
      dump_symbol (function->symbol, report->demangle);
      putchar ('\n');
    }
}

static void
print_staleness_json (const struct staleness *staleness)
{
  struct json_writer json = { .stream = stdout };

  json_begin_object (&json, NULL);
  json_number (&json, "stale", "%.9g", staleness->stale);
  json_begin_array (&json, "functions");
  AFDO_VEC_FOR_EACH (function, staleness->functions)
    {
      json_newline (&json);
      json_begin_object (&json, NULL);
      json_string (&json, "name", function->symbol->name);
      json_string (&json, "file", function->symbol->file);
      json_number (&json, "share", "%.9g", function->share);
      json_number (&json, "stale", "%.9g", function->stale);
      json_end_object (&json);
    }
  json_end_array (&json);
  json_end_object (&json);
}

/* Say how stale the profile of VIEW is, as REQUEST asks.  */

static void
compare_with_build (const struct request *request,
		    const struct profile_view *view,
		    struct afdo_diagnostics *diag)
{
  struct staleness staleness;

  if (!staleness_measure (&staleness, view->profile, request->build_report,
			  diag))
    return;
  if (request->json)
    print_staleness_json (&staleness);
  else
    print_staleness (&staleness, &request->report);
  if (staleness.stale > max_stale)
    afdo_error (diag,
		_ ("%s: %.9g of it is stale, above the maximum of %.9g; "
		   "record it again"),
		view->name, staleness.stale, max_stale);
  AFDO_VEC_FREE (staleness.functions);
}

/* Fill VIEW from profile number SIDE of REQUEST.  */

static bool
read_side (struct profile_view *view, const struct request *request,
	   unsigned side, struct afdo_diagnostics *diag)
{
  /* To seek drops the pages of the section that have been expanded.  */
  return (
    profile_view_read (view, request->report.paths[side], &request->reading,
		       diag)
    && (!view->is_outline || afdo_profile_file_seek (&view->file, 0, diag)));
}

int
main (int argc ATTRIBUTE_UNUSED, char **argv)
{
  struct request request = { 0 };
  struct afdo_diagnostics diag = { 0 };

  /* The end of the process frees these.  */
  static struct profile_view views[2];

  command_start ("afdo_diff");
  parse_arguments (&request, argv);

  const char *const *paths = request.report.paths;
  afdo_note_input (paths[0]);
  afdo_note_input (paths[1] ?: request.build_report);
  if (afdo_output_claim ("-", &diag)
      && read_side (&views[0], &request, 0, &diag))
    {
      if (request.build_report)
	compare_with_build (&request, &views[0], &diag);
      else if (read_side (&views[1], &request, 1, &diag))
	compare (&request, views, &diag);
    }
  return command_finish (&diag);
}
