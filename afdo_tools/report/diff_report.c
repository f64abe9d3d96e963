/* Printing a comparison of two profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/diff_report.h"

#include "report/dump_profile.h"
#include "support/json_writer.h"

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

/* Order compared functions by how far their share has moved.  */

static int
compare_moves (const void *left, const void *right)
{
  const struct afdo_compared_function *a = left, *b = right;

  return (AFDO_COMPARE (fabs (b->shares[1] - b->shares[0]),
			fabs (a->shares[1] - a->shares[0]))
	    ?: afdo_symbol_compare (a->symbol, b->symbol));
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

  printf (_ ("Overlap: %.4f by %s, %.4f by function\n"), comparison->overlap,
	  report->unit, comparison->function_overlap);
  for (enum afdo_change change = AFDO_HOTTER; change <= AFDO_VANISHED;
       change++)
    print_list (report, change);
  print_list (report, AFDO_STEADY);
}

void
diff_report_json (const struct diff_report *report)
{
  const struct afdo_comparison *comparison = &report->comparison;
  struct json_writer json = { .stream = stdout };

  json_begin_object (&json, NULL);
  json_string (&json, "old", report->paths[0]);
  json_string (&json, "new", report->paths[1]);
  json_string (&json, "by", report->unit);
  json_number (&json, "overlap", "%.9g", comparison->overlap);
  json_number (&json, "function_overlap", "%.9g",
	       comparison->function_overlap);
  json_uint (&json, "old_total", comparison->totals[0]);
  json_uint (&json, "new_total", comparison->totals[1]);
  json_begin_array (&json, "functions");
  json_newline (&json);
  AFDO_VEC_FOR_EACH (function, comparison->functions)
    {
      json_begin_object (&json, NULL);
      json_string (&json, "name", function->symbol->name);
      json_string (&json, "file", function->symbol->file);
      json_string (&json, "change", changes[function->change].word);
      json_number (&json, "overlap", "%.9g", function->overlap);
      json_uint (&json, "old_total", function->totals[0]);
      json_uint (&json, "new_total", function->totals[1]);
      json_number (&json, "old_share", "%.9g", function->shares[0]);
      json_number (&json, "new_share", "%.9g", function->shares[1]);
      json_end_object (&json);
      json_newline (&json);
    }
  json_end_array (&json);
  json_end_object (&json);
}
