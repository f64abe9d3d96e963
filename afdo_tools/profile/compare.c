/* Comparing two profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Two builds of a program name its functions differently: clones are
   numbered afresh, the sources move to another directory, and the stock format
   may have no files at all.  So both profiles are first copied under one set
   of plain names.  A name loses its suffixes, and keeps the base name of its
   file only where that is needed and both profiles have one.  */

#include "profile/compare.h"

#include "support/symbol_name.h"

/* A function is steady if its shares differ by less than this part of the
   larger.  */
#define STEADY_TOLERANCE 0.1

/* The counts of a profile whose total saturates are divided by this.  */
#define HUGE_DIVISOR (UINT64_C (1) << 32)

/* What is known of a plain name.  */

struct name
{
  /* The file of a function of this name that ran in each profile, or NULL.  */
  const char *files[2];

  /* True if either profile has such functions in several files.  */
  bool shared;

  /* The copy of the function from each profile, or NULL.  */
  struct afdo_instance *trees[2];
};

struct comparer
{
  struct afdo_profile *symbols;

  /* By the id of the symbol.  */
  AFDO_VEC (struct name) names;

  bool by_line;

  /* Which profile is being copied, and what its counts are divided by.  */
  unsigned side;
  uint64_t divisor;
};

/* Return COMPARER's symbol for the stem of NAME and for FILE.  */

static const struct afdo_symbol *
plain_symbol (struct comparer *comparer, const char *name, const char *file)
{
  char *stem = xstrndup (name, afdo_gcc_name_length (name));
  const struct afdo_symbol *symbol
    = afdo_profile_symbol (comparer->symbols, stem, file);

  free (stem);
  if (symbol->id == comparer->names.length)
    AFDO_VEC_PUSH (comparer->names, (struct name){ 0 });
  return symbol;
}

/* Note the files of INSTANCE and of all that is inlined into it.  */

static void
note_files (struct comparer *comparer, const struct afdo_instance *instance)
{
  const char *file = lbasename (instance->symbol->file);

  if (*file && instance->counts.length != 0)
    {
      uint32_t id = plain_symbol (comparer, instance->symbol->name, NULL)->id;
      struct name *name = &comparer->names.items[id];
      const char *other = name->files[comparer->side];

      name->shared |= other && strcmp (other, file) != 0;
      name->files[comparer->side] = file;
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    note_files (comparer, site->callee);
}

/* Return the symbol under which the counts of SYMBOL are compared.  */

static const struct afdo_symbol *
common_symbol (struct comparer *comparer, const struct afdo_symbol *symbol)
{
  const struct afdo_symbol *plain
    = plain_symbol (comparer, symbol->name, NULL);
  const struct name *name = &comparer->names.items[plain->id];

  if (name->shared && name->files[0] && name->files[1])
    return plain_symbol (comparer, symbol->name, lbasename (symbol->file));
  return plain;
}

/* Return the tree that takes the out-of-line counts of SYMBOL.  */

static struct afdo_instance *
tree_of (struct comparer *comparer, const struct afdo_symbol *symbol)
{
  const struct afdo_symbol *common = common_symbol (comparer, symbol);
  struct afdo_instance **tree
    = &comparer->names.items[common->id].trees[comparer->side];

  if (!*tree)
    *tree = afdo_instance_new (common);
  return *tree;
}

/* Add the counts of FROM to TO, and its inlined calls to where they belong. */

static void
copy_counts (struct comparer *comparer, struct afdo_instance *to,
	     const struct afdo_instance *from)
{
  struct afdo_counts lines = { 0 };

  if (comparer->by_line)
    afdo_counts_add_lines (&lines, &from->counts, 0);
  AFDO_VEC_FOR_EACH (entry, *(comparer->by_line ? &lines : &from->counts))
    afdo_count_add (afdo_counts_slot (&to->counts, entry->position),
		    entry->count / comparer->divisor);
  free (lines.items);

  AFDO_VEC_FOR_EACH (site, from->callsites)
    {
      const struct afdo_symbol *callee = site->callee->symbol;

      copy_counts (comparer,
		   comparer->by_line
		     ? tree_of (comparer, callee)
		     : afdo_instance_inline (to, site->position,
					     common_symbol (comparer, callee)),
		   site->callee);
    }
}

static void
copy_profile (struct comparer *comparer, const struct afdo_profile *profile)
{
  uint64_t total = 0;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    afdo_count_add (&total, afdo_instance_total (*function));
  comparer->divisor = total == UINT64_MAX ? HUGE_DIVISOR : 1;
  AFDO_VEC_FOR_EACH (function, profile->functions)
    copy_counts (comparer, tree_of (comparer, (*function)->symbol), *function);
}

/* Return the smaller of the shares that BEFORE and AFTER are of TOTALS, times
   the product of those.  That keeps sums exact.  */

static unsigned __int128
common_part (uint64_t before, uint64_t after, const uint64_t totals[2])
{
  return MIN ((unsigned __int128) before * totals[1],
	      (unsigned __int128) after * totals[0]);
}

/* Return the overlap that SUM, of such parts of TOTALS, stands for.  */

static double
to_overlap (unsigned __int128 sum, const uint64_t totals[2])
{
  unsigned __int128 whole = (unsigned __int128) totals[0] * totals[1];

  return sum == 0 ? 0 : (double) sum / (double) whole;
}

/* Return the sum of the common parts of the counts in the trees BEFORE and
   AFTER. AFTER gains empty copies of the calls that only BEFORE has inlined.
 */

static unsigned __int128
common_counts (const struct afdo_instance *before, struct afdo_instance *after,
	       const uint64_t totals[2])
{
  unsigned __int128 sum = 0;

  AFDO_VEC_FOR_EACH (entry, before->counts)
    {
      const struct afdo_count *other
	= afdo_counts_find (&after->counts, entry->position);
      if (other)
	sum += common_part (entry->count, other->count, totals);
    }
  AFDO_VEC_FOR_EACH (site, before->callsites)
    sum += common_counts (
      site->callee,
      afdo_instance_inline (after, site->position, site->callee->symbol),
      totals);
  return sum;
}

static enum afdo_change
change_of (const struct afdo_compared_function *function)
{
  double before = function->shares[0], after = function->shares[1];

  if (before == 0 || after == 0)
    return before == 0 ? AFDO_APPEARED : AFDO_VANISHED;
  if (MIN (before, after) > (1 - STEADY_TOLERANCE) * MAX (before, after))
    return AFDO_STEADY;
  return after > before ? AFDO_HOTTER : AFDO_COLDER;
}

static int
compare_heat (const void *left, const void *right)
{
  const struct afdo_compared_function *a = left, *b = right;
  double heat_a = MAX (a->shares[0], a->shares[1]);
  double heat_b = MAX (b->shares[0], b->shares[1]);

  if (heat_a != heat_b)
    return AFDO_COMPARE (heat_b, heat_a);
  return afdo_symbol_compare (a->symbol, b->symbol);
}

/* List in COMPARISON the functions of COMPARER that ran, with their totals. */

static void
list_functions (struct afdo_comparison *comparison,
		const struct comparer *comparer)
{
  AFDO_VEC_FOR_EACH (name, comparer->names)
    {
      struct afdo_compared_function function = { 0 };

      for (unsigned side = 0; side < 2; side++)
	if (name->trees[side])
	  {
	    function.symbol = name->trees[side]->symbol;
	    function.totals[side] = afdo_instance_total (name->trees[side]);
	    comparison->totals[side] += function.totals[side];
	  }
      if (function.totals[0] != 0 || function.totals[1] != 0)
	AFDO_VEC_PUSH (comparison->functions, function);
    }
}

/* Work out the shares and overlaps of COMPARISON from COMPARER's trees.  */

static void
measure (struct afdo_comparison *comparison, const struct comparer *comparer)
{
  const uint64_t *totals = comparison->totals;
  unsigned __int128 of_counts = 0, of_functions = 0;

  AFDO_VEC_FOR_EACH (function, comparison->functions)
    {
      struct afdo_instance *const *trees
	= comparer->names.items[function->symbol->id].trees;
      const uint64_t *own = function->totals;

      for (unsigned side = 0; side < 2; side++)
	if (own[side] != 0)
	  function->shares[side] = (double) own[side] / totals[side];
      function->change = change_of (function);
      if (own[0] == 0 || own[1] == 0)
	continue;
      function->overlap
	= to_overlap (common_counts (trees[0], trees[1], own), own);
      of_counts += common_counts (trees[0], trees[1], totals);
      of_functions += common_part (own[0], own[1], totals);
    }
  comparison->overlap = to_overlap (of_counts, totals);
  comparison->function_overlap = to_overlap (of_functions, totals);
}

void
afdo_compare (struct afdo_comparison *comparison,
	      const struct afdo_profile *const profiles[2], bool by_line)
{
  struct comparer comparer
    = { .symbols = afdo_profile_new (), .by_line = by_line };

  for (comparer.side = 0; comparer.side < 2; comparer.side++)
    AFDO_VEC_FOR_EACH (function, profiles[comparer.side]->functions)
      note_files (&comparer, *function);
  for (comparer.side = 0; comparer.side < 2; comparer.side++)
    copy_profile (&comparer, profiles[comparer.side]);

  *comparison = (struct afdo_comparison){ .names = comparer.symbols };
  list_functions (comparison, &comparer);
  measure (comparison, &comparer);
  AFDO_VEC_SORT (comparison->functions, compare_heat);

  AFDO_VEC_FOR_EACH (name, comparer.names)
    for (unsigned side = 0; side < 2; side++)
      if (name->trees[side])
	afdo_instance_free (name->trees[side]);
  AFDO_VEC_FREE (comparer.names);
}

void
afdo_comparison_free (struct afdo_comparison *comparison)
{
  AFDO_VEC_FREE (comparison->functions);
  afdo_profile_free (comparison->names);
}
