/* The lines of the report.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/unit.h"

#include <sys/file.h>

#include "support/escape.h"

const char *
afdo_method_name (enum afdo_method method)
{
  static const char *const names[] = {
    [AFDO_ABSENT] = "absent",
    [AFDO_MISMATCH] = "misfit",
    [AFDO_NEVER_EXECUTED] = "idle",
    [AFDO_BY_BLOCK] = "blocks",
    [AFDO_BY_CHANGED_BLOCK] = "changed-blocks",
    [AFDO_BY_LINE] = "lines",
    [AFDO_BY_CHANGED_LINE] = "changed-lines",
    [AFDO_BY_CALLEES] = "callees",
    [AFDO_BY_THUNKS] = "thunks",
  };

  return names[method];
}

/* Return the share of its function that MATCH takes to be unchanged.  */

static double
unchanged_share (const struct afdo_match *match)
{
  switch (match->method)
    {
    case AFDO_ABSENT:
    case AFDO_MISMATCH:
      return 0;
    case AFDO_BY_CHANGED_BLOCK:
    case AFDO_BY_CHANGED_LINE:
      return match->coverage;
    default:
      return 1;
    }
}

/* Print the line of the report for FUNCTION of UNIT to STREAM.  */

static void
print_function (FILE *stream, const struct afdo_unit *unit,
		const struct afdo_function *function)
{
  const struct afdo_match *match = &function->match;
  bool has_flow = match->method > AFDO_NEVER_EXECUTED;

  fputs ("{\"unit\":", stream);
  afdo_print_json_string (stream, unit->file);
  fputs (",\"function\":", stream);
  afdo_print_json_string (stream, function->name.symbol);
  fputs (",\"profile_name\":", stream);
  afdo_print_json_string (stream, match->source ? match->source : "");
  fprintf (stream,
	   ",\"match\":\"%s\",\"fit\":%d,\"entry_count\":%" PRIu64
	   ",\"max_count\":%" PRIu64 ",\"unchanged\":%d}\n",
	   afdo_method_name (match->method), (int) (100 * match->fit + 0.5),
	   has_flow ? match->counts[AFDO_ENTRY_BLOCK] : 0,
	   has_flow ? afdo_largest_count (&function->body, match->counts) : 0,
	   (int) (100 * unchanged_share (match) + 0.5));
}

bool
afdo_unit_report (const struct afdo_unit *unit, const char *path)
{
  FILE *stream = fopen (path, "a");

  if (!stream)
    return false;

  /* Closing the stream writes what is left, and then gives up the lock.  */
  bool ok = flock (fileno (stream), LOCK_EX) == 0;
  if (ok)
    AFDO_VEC_FOR_EACH (function, unit->functions)
      print_function (stream, unit, *function);
  ok &= !ferror (stream);
  return fclose (stream) == 0 && ok;
}
