/* The command that compares two profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/command_line.h"
#include "report/diff_report.h"
#include "report/dump_profile.h"
#include "support/output_file.h"

#define DEFAULT_TOP 10

static const char help[] = N_ ("\
Usage: afdo_diff [OPTION]... OLD NEW\n\
Show how far two profiles agree, and which functions differ.\n\
\n\
The overlap scales the counts of each profile to sum to 1, and adds up the\n\
smaller of each pair: 1 is the same, and 0 is nothing in common.  A profile\n\
may come from create_gcov, and - is standard input.\n\
\n\
  --min-overlap=X  fail if the overlap is below X, a number from 0 to 1\n\
  --by=UNIT        position: pair counts by inline stack and discriminator;\n\
                     line: pair source lines, wherever they were inlined.  The\n\
                     default is line if the compilers or converters differ\n\
  --lowered        compare what GCC reads, and not what was measured\n\
  --json           print one JSON object, with every function\n\
  --top=N          list up to N functions of each kind; the default is 10\n\
  --demangle       show C++ names as the source has them\n\
  --help           print this help and exit\n\
  --version        print the version and exit\n\
\n\
Examples:\n\
  afdo_diff last-week.afdo today.afdo\n\
  afdo_diff --min-overlap=0.9 --by=line release.afdo candidate.afdo\n");

struct request
{
  struct diff_report report;
  struct dump_profile_options reading;
  bool json;
};

/* The argument of --by, or NULL, and that of --min-overlap.  */
static const char *unit;
static double min_overlap;

static void
set_unit (const char *text)
{
  if (strcmp (text, "line") != 0 && strcmp (text, "position") != 0)
    command_usage_error (_ ("--by takes position or line, not '%s'"), text);
  unit = text;
}

static void
set_min_overlap (const char *text)
{
  min_overlap = command_parse_real ("--min-overlap", text, 0, 1);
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
	{ "lowered", no_argument, .flag = &request->reading.lowered },
	{ "json", no_argument, .flag = &request->json },
	{ "top", required_argument, .number = &top, 0, UINT32_MAX },
	{ "demangle", no_argument, .flag = &report->demangle },
	{ 0 } };

  command_line_parse (argv, options, false, help, &operands);
  report->top = top;
  if (operands.length != 2)
    command_usage_error (_ ("name two profiles, the old one first"));
  report->paths[0] = operands.items[0];
  report->paths[1] = operands.items[1];
  if (strcmp (report->paths[0], "-") == 0
      && strcmp (report->paths[1], "-") == 0)
    command_usage_error (_ ("only one profile can be standard input"));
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
		 && a->consumer == b->consumer));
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

  report->by_line
    = unit ? strcmp (unit, "line") == 0 : !share_positions (views);
  afdo_compare (&report->comparison, profiles, report->by_line);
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

int
main (int argc ATTRIBUTE_UNUSED, char **argv)
{
  struct request request = { 0 };
  struct afdo_diagnostics diag = { 0 };
  struct profile_view views[2] = { 0 };

  command_start ("afdo_diff");
  parse_arguments (&request, argv);

  const char *const *paths = request.report.paths;
  afdo_note_input (paths[0]);
  afdo_note_input (paths[1]);
  if (afdo_output_claim ("-", &diag)
      && profile_view_read (&views[0], paths[0], &request.reading, &diag)
      && profile_view_read (&views[1], paths[1], &request.reading, &diag))
    compare (&request, views, &diag);
  profile_view_free (&views[0]);
  profile_view_free (&views[1]);
  return command_finish (&diag);
}
