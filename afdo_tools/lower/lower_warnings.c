/* Naming the functions that no profile can give their own counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "lower/lower.h"

#include "lower/lower_plan.h"
#include "support/diagnostic.h"
#include "support/symbol_name.h"

/* A function that a warning is about.  */

struct finding
{
  const char *name;
  uint64_t total;
};

typedef AFDO_VEC (struct finding) finding_vec;

/* Append FUNCTION to FINDINGS if it has counts.  Those of one stem come
   together, and are one finding.  */

static void
add_finding (finding_vec *findings, const struct afdo_instance *function)
{
  struct finding found
    = { function->symbol->name, afdo_instance_total (function) };

  if (findings->length != 0
      && lower_same_stem (AFDO_VEC_LAST (*findings).name, found.name))
    afdo_count_add (&AFDO_VEC_LAST (*findings).total, found.total);
  else if (found.total != 0)
    AFDO_VEC_PUSH (*findings, found);
}

static int
compare_findings (const void *left, const void *right)
{
  const struct finding *a = left, *b = right;
  return AFDO_COMPARE (b->total, a->total) ?: strcmp (a->name, b->name);
}

/* Release FINDINGS, and return a new string that lists the hottest of them, or
   NULL if there are none.  */

static char *
list_findings (finding_vec findings)
{
  char *list = NULL;

  AFDO_VEC_SORT (findings, compare_findings);
  for (size_t i = 0; i < MIN (findings.length, MAX_LISTED); i++)
    {
      const char *name = findings.items[i].name;
      char *stem = xstrndup (name, afdo_stem_length (name));
      char *text = cplus_demangle_v3 (stem, 0);

      list = reconcat (list, list ?: "", list ? ", " : "", text ?: stem, NULL);
      free (text);
      free (stem);
    }
  if (findings.length > MAX_LISTED)
    {
      char *hottest = list;

      list = afdo_format (_ ("%s and %zu more"), hottest,
			  findings.length - MAX_LISTED);
      free (hottest);
    }
  AFDO_VEC_FREE (findings);
  return list;
}

/* Return the functions of SOURCE that have counts and one of NAMINGS.  */

static finding_vec
find_by_naming (const struct afdo_profile *source, unsigned namings)
{
  finding_vec findings = { 0 };

  AFDO_VEC_FOR_EACH (function, source->functions)
    if ((*function)->naming & namings)
      add_finding (&findings, *function);
  return findings;
}

/* Return true if A and B, which have one stem, are different functions of the
   source that a consumer of bare names takes for one.  */

static bool
are_namesakes (const struct afdo_instance *a, const struct afdo_instance *b)
{
  const char *file = a->symbol->file, *other = b->symbol->file;

  if (a->naming & b->naming & AFDO_TARGET_CLONE
      || (a->naming ^ b->naming) & AFDO_ASM_LABEL)
    return false;

  /* The aliases of a function that was folded have no file.  */
  return (!afdo_same_function (a->symbol->name, b->symbol->name)
	  || (*file && *other
	      && (a->naming & b->naming & AFDO_SAME_BASE_NAME
		    ? strcmp (file, other)
		    : strcmp (lbasename (file), lbasename (other)))
		   != 0));
}

/* Return the functions of SOURCE with a count above HOT that share their bare
   name with another such.  */

static finding_vec
find_hot_namesakes (const struct afdo_profile *source, uint64_t hot)
{
  const struct afdo_instance *first = NULL;
  finding_vec findings = { 0 };

  AFDO_VEC_FOR_EACH (function, source->functions)
    {
      if (afdo_instance_max_count (*function) <= hot)
	continue;
      if (!first
	  || !lower_same_stem (first->symbol->name, (*function)->symbol->name))
	first = *function;
      else if (are_namesakes (first, *function))
	add_finding (&findings, *function);
    }
  return findings;
}

/* A function with C linkage, and whether a C++ function may hide it.  */

struct c_function
{
  const struct afdo_instance *function;
  bool hidden;
};

typedef AFDO_VEC (struct c_function) c_function_vec;

static int
compare_name_with_function (const void *name, const void *entry)
{
  return strcmp (name,
		 ((const struct c_function *) entry)->function->symbol->name);
}

/* If SYMBOL is that of a C++ function with the unqualified name of one of the
   sorted FUNCTIONS, and may be defined in the same unit, mark that one.  */

static void
mark_hidden (c_function_vec functions, const struct afdo_symbol *symbol)
{
  /* DWARF gives only that name to a local function that was inlined.  */
  bool mangled = afdo_is_mangled (symbol->name);
  if (!mangled && (symbol->function || !lower_line_suffix (symbol->file)))
    return;

  char *text = mangled ? cplus_demangle_v3 (symbol->name, 0) : NULL;
  char *tag = text ? strstr (text, "[abi:") : NULL;
  if (tag && !strstr (tag, "::"))
    *tag = '\0';

  const char *colon = text ? strrchr (text, ':') : NULL;
  struct c_function *found
    = bsearch (colon ? colon + 1 : text ?: symbol->name, functions.items,
	       functions.length, sizeof *found, compare_name_with_function);
  uint32_t unit = symbol->function ? symbol->function->unit : 0;

  if (found
      && (!unit || !found->function->unit || unit == found->function->unit))
    found->hidden = true;
  free (text);
}

/* Return the hot functions of SOURCE that have C linkage, and that a C++
   function may hide.  HOT is the count that they must exceed.  */

static finding_vec
find_hidden (const struct afdo_profile *source, uint64_t hot)
{
  c_function_vec functions = { 0 };
  finding_vec findings = { 0 };

  AFDO_VEC_FOR_EACH (function, source->functions)
    if ((*function)->naming & AFDO_C_LINKAGE
	&& afdo_instance_max_count (*function) > hot)
      AFDO_VEC_PUSH (functions, (struct c_function){ *function, false });
  if (functions.length != 0)
    AFDO_VEC_FOR_EACH (symbol, source->symbols)
      mark_hidden (functions, *symbol);
  AFDO_VEC_FOR_EACH (entry, functions)
    if (entry->hidden)
      add_finding (&findings, entry->function);
  AFDO_VEC_FREE (functions);
  return findings;
}

void
afdo_warn_of_lost_functions (const struct afdo_profile *source,
			     unsigned release, const char *path,
			     struct afdo_diagnostics *diag)
{
  const struct release_rules *rules = lower_find_rules (release);
  unsigned lost = rules->lost_namings;

  /* Block tags show that the plugin is in use.  */
  if (source->graphs.length != 0)
    return;

  uint64_t hot = lower_highest_count (source) / rules->hot_fraction;
  char *clones
    = list_findings (find_by_naming (source, lost & AFDO_TARGET_CLONE));
  char *versions
    = list_findings (find_by_naming (source, lost & AFDO_SYMBOL_VERSION));
  char *hidden
    = lost & AFDO_C_LINKAGE ? list_findings (find_hidden (source, hot)) : NULL;
  char *shared = list_findings (
    rules->bare_names ? find_hot_namesakes (source, hot)
		      : find_by_naming (source, lost & AFDO_SAME_BASE_NAME));

  if (clones)
    afdo_warn (
      diag,
      _ ("%s: with -fauto-profile, GCC %u takes functions with "
	 "target_clones as never executed: %s; add "
	 "-fprofile-partial-training for their files, or use the plugin"),
      path, release, clones);
  if (versions)
    afdo_warn (
      diag,
      _ ("%s: with -fauto-profile, GCC %u takes these functions as never "
	 "executed if they have the symver attribute: %s; add "
	 "-fprofile-partial-training for their files, or use the plugin"),
      path, release, versions);
  if (hidden)
    afdo_warn (
      diag,
      _ ("%s: with -fauto-profile, GCC %u takes these functions as never "
	 "executed if their unit has a C++ function of the same name: %s; "
	 "rename one of each, or use the plugin"),
      path, release, hidden);
  if (shared)
    afdo_warn (
      diag,
      _ ("%s: with -fauto-profile, GCC %u cannot tell apart the functions of "
	 "these names, so at most the hottest of each gets its own counts: "
	 "%s; rename them, or use the plugin"),
      path, release, shared);
  free (shared);
  free (hidden);
  free (versions);
  free (clones);
}

/* Return true if the counts of SYMBOL come from several source files.  */

static bool
has_several_files (const struct afdo_symbol *symbol)
{
  const struct afdo_fingerprint *first = NULL;

  AFDO_FOR_EACH_FINGERPRINT (each, symbol)
    if (each->flags & AFDO_FINGERPRINT_COUNTED)
      {
	first = first ?: each;
	if (each->file != first->file || each->folder != first->folder)
	  return true;
      }
  return false;
}

void
afdo_warn_of_namesakes (const struct afdo_profile *source, const char *path,
			struct afdo_diagnostics *diag)
{
  uint64_t total = afdo_profile_total (source);
  AFDO_VEC_FOR_EACH (function, source->functions)
    if (has_several_files ((*function)->symbol)
	&& afdo_instance_total (*function)
	     > total * (NOTABLE_NAMESAKE / 100.0))
      afdo_warn (diag,
		 _ ("%s: several programs have their own %s, and counts by "
		    "line cannot tell them apart; build with "
		    "-fplugin-arg-afdo-train, or give --output-dir"),
		 path, (*function)->symbol->name);
}
