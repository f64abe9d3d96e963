/* Printing a comparison of two profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/diff_report.h"

#include "report/dump_profile.h"
#include "support/escape.h"

#include <math.h>

/* What each enum afdo_change is called in JSON, and as a heading.  */

static const struct
{
  const char *word, *heading;
} changes[] = {
  [AFDO_STEADY] = { "steady", N_ ("Steady") },
  [AFDO_HOTTER] = { "hotter", N_ ("Hotter") },
  [AFDO_COLDER] = { "colder", N_ ("Colder") },
  [AFDO_APPEARED] = { "appeared", N_ ("Appeared") },
  [AFDO_VANISHED] = { "vanished", N_ ("Vanished") },
};

static int
compare_moves (const void *left, const void *right)
{
  const struct afdo_compared_function *a = left, *b = right;
  double move_a = fabs (a->shares[1] - a->shares[0]);
  double move_b = fabs (b->shares[1] - b->shares[0]);

  if (move_a != move_b)
    return AFDO_COMPARE (move_b, move_a);
  return afdo_symbol_compare (a->symbol, b->symbol);
}

static void
print_row (const struct afdo_compared_function *function, bool demangle)
{
  for (unsigned side = 0; side < 2; side++)
    if (function->totals[side] != 0)
      printf ("%8.2f%%", 100 * function->shares[side]);
    else
      printf ("%9s", "-");
  if (function->totals[0] != 0 && function->totals[1] != 0)
    printf ("%9.3f  ", function->overlap);
  else
    printf ("%9s  ", "-");
  dump_symbol (function->symbol, demangle);
  putchar ('\n');
}

/* List the functions of REPORT that show CHANGE: the steady ones by their
   heat, and others by how far their share has moved.  */

static void
print_list (const struct diff_report *report, enum afdo_change change)
{
  AFDO_VEC (struct afdo_compared_function) list = { 0 };
  double shares[2] = { 0, 0 };

  AFDO_VEC_FOR_EACH (function, report->comparison.functions)
    if (function->change == change)
      {
	AFDO_VEC_PUSH (list, *function);
	shares[0] += function->shares[0];
	shares[1] += function->shares[1];
      }
  if (list.length == 0)
    return;
  if (change != AFDO_STEADY)
    AFDO_VEC_SORT (list, compare_moves);

  printf (_ ("\n%s: %zu, from %.2f%% to %.2f%% of the counts\n"),
	  _ (changes[change].heading), list.length, 100 * shares[0],
	  100 * shares[1]);
  if (report->top != 0)
    fputs (_ ("      old      new  overlap  function\n"), stdout);
  for (size_t i = 0; i < MIN (list.length, report->top); i++)
    print_row (&list.items[i], report->demangle);
  AFDO_VEC_FREE (list);
}

void
diff_report_text (const struct diff_report *report)
{
  const struct afdo_comparison *comparison = &report->comparison;

  printf (report->by_line
	    ? _ ("Overlap: %.4f by line, %.4f by function\n")
	    : _ ("Overlap: %.4f by position, %.4f by function\n"),
	  comparison->overlap, comparison->function_overlap);
  for (enum afdo_change change = AFDO_HOTTER; change <= AFDO_VANISHED;
       change++)
    print_list (report, change);
  print_list (report, AFDO_STEADY);
}

static void
print_function_json (const struct afdo_compared_function *function)
{
  fputs ("{\"name\":", stdout);
  afdo_print_json_string (stdout, function->symbol->name);
  fputs (",\"file\":", stdout);
  afdo_print_json_string (stdout, function->symbol->file);
  printf (",\"change\":\"%s\",\"overlap\":%.9g,\"old_total\":%" PRIu64
	  ",\"new_total\":%" PRIu64 ",\"old_share\":%.9g,\"new_share\":%.9g}",
	  changes[function->change].word, function->overlap,
	  function->totals[0], function->totals[1], function->shares[0],
	  function->shares[1]);
}

void
diff_report_json (const struct diff_report *report)
{
  const struct afdo_comparison *comparison = &report->comparison;

  fputs ("{\"old\":", stdout);
  afdo_print_json_string (stdout, report->paths[0]);
  fputs (",\"new\":", stdout);
  afdo_print_json_string (stdout, report->paths[1]);
  printf (",\"by\":\"%s\",\"overlap\":%.9g,\"function_overlap\":%.9g"
	  ",\"old_total\":%" PRIu64 ",\"new_total\":%" PRIu64
	  ",\"functions\":[",
	  report->by_line ? "line" : "position", comparison->overlap,
	  comparison->function_overlap, comparison->totals[0],
	  comparison->totals[1]);
  for (size_t i = 0; i < comparison->functions.length; i++)
    {
      fputs (i ? ",\n" : "\n", stdout);
      print_function_json (&comparison->functions.items[i]);
    }
  fputs ("\n]}\n", stdout);
}
