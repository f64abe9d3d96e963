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

#include "profile/fingerprint.h"
#include "profile/tuning.h"

/* The counts of a profile whose total saturates are divided by this.  */
#define HUGE_DIVISOR (UINT64_C (1) << 32)

/* The new lines of an edited function move this far, beyond any other's.  */
#define EDITED_SHIFT (1u << 16)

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
  struct afdo_comparison *comparison;
  bool by_line;

  /* By the id of a symbol of the comparison.  */
  AFDO_VEC (struct name) names;

  /* NULL, or by the id of a symbol of the new profile, whether it was edited.
   */
  bool *edited;

  /* Which profile is being copied, and what its counts are divided by.  */
  unsigned side;
  uint64_t divisor;

  /* By the id of a symbol of that profile, its common_symbol, or NULL.  */
  const struct afdo_symbol **common;
};

/* Return COMPARER's symbol for the stem of NAME and for FILE.  */

static const struct afdo_symbol *
plain_symbol (struct comparer *comparer, const char *name, const char *file)
{
  const struct afdo_symbol *symbol
    = afdo_profile_stem (comparer->comparison->names, name, file);

  if (symbol->id == comparer->names.length)
    AFDO_VEC_PUSH (comparer->names, (struct name){ 0 });
  return symbol;
}

/* Set RAN, by id, for the symbols that have counts in the tree INSTANCE.  */

static void
mark_counted (bool *ran, const struct afdo_instance *instance)
{
  ran[instance->symbol->id] |= instance->counts.length != 0;
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    mark_counted (ran, site->callee);
}

/* Note the files of the functions of PROFILE that have a copy in code that
   ran.  In an outline, only the fingerprints show them all.  But they do not
   count beside functions that were lowered without their files.  */

static void
note_files (struct comparer *comparer, const struct afdo_profile *profile)
{
  bool *ran = XCNEWVEC (bool, profile->symbols.length);
  bool has_files = false;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    mark_counted (ran, *function);
  AFDO_VEC_FOR_EACH (each, profile->symbols)
    has_files |= ran[(*each)->id] && *(*each)->file;
  AFDO_VEC_FOR_EACH (each, profile->symbols)
    {
      const struct afdo_symbol *symbol = *each;
      const char *file = lbasename (symbol->file);

      AFDO_FOR_EACH_FINGERPRINT (fingerprint, symbol)
	ran[symbol->id]
	  |= has_files && fingerprint->flags & AFDO_FINGERPRINT_COUNTED;
      if (!*file || !ran[symbol->id])
	continue;

      uint32_t id = plain_symbol (comparer, symbol->name, NULL)->id;
      struct name *name = &comparer->names.items[id];
      const char *other = name->files[comparer->side];

      name->shared |= other && strcmp (other, file) != 0;
      name->files[comparer->side] = file;
    }
  free (ran);
}

/* Return the symbol under which the counts of SYMBOL are compared.  */

static const struct afdo_symbol *
common_symbol (struct comparer *comparer, const struct afdo_symbol *symbol)
{
  const struct afdo_symbol **common = &comparer->common[symbol->id];

  if (*common)
    return *common;
  *common = plain_symbol (comparer, symbol->name, NULL);

  const struct name *name = &comparer->names.items[(*common)->id];
  if (name->shared && name->files[0] && name->files[1])
    *common = plain_symbol (comparer, symbol->name, lbasename (symbol->file));
  return *common;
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
  bool is_edited = comparer->side == 1 && comparer->edited
		   && comparer->edited[from->symbol->id];
  uint32_t shift = is_edited ? EDITED_SHIFT : 0;
  struct afdo_counts counts = comparer->by_line
				? afdo_counts_by_line (&from->counts, 0)
				: from->counts;

  AFDO_VEC_FOR_EACH (entry, counts)
    {
      struct afdo_position position = entry->position;
      uint64_t count = entry->count / comparer->divisor;

      position.line += shift;
      if (count != 0)
	afdo_count_add (afdo_counts_slot (&to->counts, position), count);
      comparer->comparison->totals[comparer->side] += count;
    }
  if (comparer->by_line)
    free (counts.items);

  AFDO_VEC_FOR_EACH (site, from->callsites)
    {
      const struct afdo_symbol *callee = site->callee->symbol;
      struct afdo_position position = site->position;

      position.line += shift;
      copy_counts (comparer,
		   comparer->by_line
		     ? tree_of (comparer, callee)
		     : afdo_instance_inline (to, position,
					     common_symbol (comparer, callee)),
		   site->callee);
    }
}

/* Note in COMPARER the functions of which the PROFILES have different
 * versions.  */

static void
find_edited (struct comparer *comparer,
	     const struct afdo_profile *const profiles[2])
{
  struct afdo_profile *both = afdo_profile_new ();
  afdo_edits edits = { 0 };

  afdo_profile_add_fingerprints (both, profiles[0]);
  afdo_profile_add_fingerprints (both, profiles[1]);
  afdo_find_edits (&edits, both);
  if (edits.length > 0)
    {
      comparer->edited = afdo_edited_symbols (profiles[1], &edits);
      comparer->comparison->edited = afdo_name_edits (&edits);
    }
  AFDO_VEC_FREE (edits);
  afdo_profile_free (both);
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
   AFTER, which gains empty copies of the calls that only BEFORE has.  */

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

/* Return what has become of FUNCTION, by its shares.  */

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

/* Order compared functions by the larger of their shares.  */

static int
compare_heat (const void *left, const void *right)
{
  const struct afdo_compared_function *a = left, *b = right;

  return (AFDO_COMPARE (MAX (b->shares[0], b->shares[1]),
			MAX (a->shares[0], a->shares[1]))
	    ?: afdo_symbol_compare (a->symbol, b->symbol));
}

/* List the functions of COMPARER that ran, and work out the overlaps.  */

static void
measure (const struct comparer *comparer)
{
  struct afdo_comparison *comparison = comparer->comparison;
  const uint64_t *totals = comparison->totals;
  unsigned __int128 of_counts = 0, of_functions = 0;

  AFDO_VEC_FOR_EACH (name, comparer->names)
    {
      struct afdo_instance *const *trees = name->trees;
      struct afdo_compared_function function = { 0 };
      uint64_t *own = function.totals;

      for (unsigned side = 0; side < 2; side++)
	if (trees[side] && (own[side] = afdo_instance_total (trees[side])))
	  {
	    function.symbol = trees[side]->symbol;
	    function.shares[side] = (double) own[side] / totals[side];
	  }
      if (own[0] != 0 && own[1] != 0)
	{
	  function.overlap
	    = to_overlap (common_counts (trees[0], trees[1], own), own);
	  of_counts += common_counts (trees[0], trees[1], totals);
	  of_functions += common_part (own[0], own[1], totals);
	}
      function.change = change_of (&function);
      if (function.symbol)
	AFDO_VEC_PUSH (comparison->functions, function);
    }
  AFDO_VEC_SORT (comparison->functions, compare_heat);
  comparison->overlap = to_overlap (of_counts, totals);
  comparison->function_overlap = to_overlap (of_functions, totals);
}

void
afdo_compare (struct afdo_comparison *comparison,
	      const struct afdo_profile *const profiles[2], bool by_line)
{
  struct comparer comparer = { .comparison = comparison, .by_line = by_line };

  *comparison = (struct afdo_comparison){ .names = afdo_profile_new () };
  find_edited (&comparer, profiles);
  for (comparer.side = 0; comparer.side < 2; comparer.side++)
    note_files (&comparer, profiles[comparer.side]);
  for (comparer.side = 0; comparer.side < 2; comparer.side++)
    {
      const struct afdo_profile *profile = profiles[comparer.side];

      comparer.divisor
	= afdo_profile_total (profile) == UINT64_MAX ? HUGE_DIVISOR : 1;
      comparer.common
	= XCNEWVEC (const struct afdo_symbol *, profile->symbols.length);
      AFDO_VEC_FOR_EACH (function, profile->functions)
	if (afdo_instance_total (*function) != 0)
	  copy_counts (&comparer, tree_of (&comparer, (*function)->symbol),
		       *function);
      free (comparer.common);
    }
  measure (&comparer);

  AFDO_VEC_FOR_EACH (name, comparer.names)
    for (unsigned side = 0; side < 2; side++)
      if (name->trees[side])
	afdo_instance_free (name->trees[side]);
  AFDO_VEC_FREE (comparer.names);
  free (comparer.edited);
}

void
afdo_comparison_free (struct afdo_comparison *comparison)
{
  AFDO_VEC_FREE (comparison->functions);
  free (comparison->edited);
  afdo_profile_free (comparison->names);
}
