/* How much of a profile no longer fits the sources.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The report says how much of each function is unchanged, and the profile how
   much each matters.  Only the profile knows of those that have gone.  */

#include "project/staleness.h"

#include "support/count_table.h"
#include "support/symbol_name.h"

/* Stands for the unit of a function, if that is not known or has changed.  */
#define ANY_UNIT 0

/* Return the key of the function or split part SYMBOL.  */

static uint64_t
key_of (const char *symbol)
{
  return (uint64_t) afdo_hash_function (symbol) << 1
	 | afdo_is_split_part (symbol);
}

/* Note in TABLE that PERCENT of SYMBOL in UNIT is unchanged.  Its weights are
   one more than that.  A source may be built in several ways, of which one
   was sampled, so the best counts.  */

static void
note_function (struct afdo_count_table *table, const char *symbol,
	       uint32_t unit, unsigned percent)
{
  uint64_t known = afdo_count_table_get (table, key_of (symbol), unit);

  afdo_count_table_bump (table, key_of (symbol), unit,
			 MAX (percent + 1, known) - known);
}

/* Move *TEXT past the next KEY, and return its string, or NULL if there is
   none.  Escapes stay, as symbols have none.  */

static const char *
take_string (char **text, const char *key)
{
  char *start = strstr (*text, key);

  if (!start)
    return NULL;
  start += strlen (key);
  for (char *end = start; *end; end += 1 + (*end == '\\' && end[1]))
    if (*end == '"')
      {
	*end = '\0';
	*text = end + 1;
	return start;
      }
  return NULL;
}

/* Add LINE of a report to TABLE.  Return false if it is no such line.  */

static bool
read_line (struct afdo_count_table *table, char *line)
{
  const char *unit = take_string (&line, "{\"unit\":\"");
  const char *function = take_string (&line, "\"function\":\"");
  const char *source = take_string (&line, "\"profile_name\":\"");
  const char *match = take_string (&line, "\"match\":\"");
  const char *unchanged = strstr (line, "\"unchanged\":");
  unsigned percent;

  if (!unit || !function || !source || !match || !unchanged
      || sscanf (unchanged, "\"unchanged\":%3u", &percent) != 1
      || percent > 100)
    return false;
  if (strcmp (match, "absent") != 0)
    {
      source = *source ? source : function;
      note_function (table, source, afdo_unit_number (unit), percent);
      note_function (table, source, ANY_UNIT, percent);
    }
  return true;
}

/* Fill TABLE from the file REPORT.  */

static bool
read_report (struct afdo_count_table *table, const char *report,
	     struct afdo_diagnostics *diag)
{
  FILE *stream = fopen (report, "re");
  char *line = NULL;
  size_t size = 0;

  for (size_t number = 1;
       stream && !diag->error && getline (&line, &size, stream) >= 0; number++)
    if (!read_line (table, line))
      afdo_error (diag,
		  _ ("%s:%zu: this is no line of the plugin's report; delete "
		     "the file, and build again with this release"),
		  report, number);
  if (!stream || ferror (stream))
    afdo_error (diag,
		_ ("%s: cannot read the plugin's report: %s; build everything "
		   "with -fplugin-arg-afdo-report, and without ccache"),
		report, xstrerror (errno));
  if (stream)
    fclose (stream);
  free (line);
  return !diag->error;
}

/* Add the counts of INSTANCE to STALENESS, whose functions are still by the
   ids of their symbols.  A call that is inlined early has no line in the
   report's TABLE, and is as STALE as its caller.  */

static void
add_instance (struct staleness *staleness,
	      const struct afdo_count_table *table,
	      const struct afdo_instance *instance, double stale)
{
  const struct afdo_symbol *symbol = instance->symbol;
  uint64_t key = key_of (symbol->name);
  uint64_t weight = (afdo_count_table_get (table, key, instance->unit)
		       ?: afdo_count_table_get (table, key, ANY_UNIT));

  if (weight != 0)
    stale = 1 - (weight - 1) / 100.0;
  while (staleness->functions.length <= symbol->id)
    AFDO_VEC_PUSH (staleness->functions, (struct stale_function){ 0 });

  struct stale_function *function = &staleness->functions.items[symbol->id];
  function->symbol = symbol;
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      function->share += entry->count;
      function->stale += entry->count * stale;
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    add_instance (staleness, table, site->callee, stale);
}

/* Order functions by their stale parts, the largest first.  */

static int
compare_functions (const void *left, const void *right)
{
  const struct stale_function *a = left, *b = right;

  return (AFDO_COMPARE (b->stale, a->stale)
	    ?: afdo_symbol_compare (a->symbol, b->symbol));
}

bool
staleness_measure (struct staleness *staleness,
		   const struct afdo_profile *profile, const char *report,
		   struct afdo_diagnostics *diag)
{
  struct afdo_count_table table = { 0 };
  double total = 0, stale = 0;
  size_t n_kept = 0;

  *staleness = (struct staleness){ 0 };
  if (read_report (&table, report, diag))
    AFDO_VEC_FOR_EACH (function, profile->functions)
      add_instance (staleness, &table, *function, 1);
  afdo_count_table_free (&table);

  AFDO_VEC_FOR_EACH (function, staleness->functions)
    {
      total += function->share;
      stale += function->stale;
    }
  AFDO_VEC_FOR_EACH (function, staleness->functions)
    if (function->stale > 0)
      staleness->functions.items[n_kept++]
	= (struct stale_function){ function->symbol, function->share / total,
				   function->stale / total };
  staleness->functions.length = n_kept;
  AFDO_VEC_SORT (staleness->functions, compare_functions);
  staleness->stale = total > 0 ? stale / total : 1;
  return !diag->error;
}
