/* Making the calls of a function agree with its entries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A function that is called a few times can run for long.  Samples then show
   its loops, and catch its entry or the call of it only by luck.  But GCC
   scales what it inlines by the ratio of those two, and a call that has a
   count of 0 would make the hottest loop cold.  So where both are thin, the
   smaller is raised to the larger.

   A C++ thunk often holds a copy of its function.  That has neither lines nor
   tags, so only the entries of the thunk are known.  */

#include "match/names.h"
#include "match/paths.h"
#include "match/verify.h"
#include "match/merged_instances.h"

/* Counts that differ by less than one part in this many agree.  */
#define TOLERANCE 8

/* A call within the unit.  */

struct site
{
  struct afdo_entry *caller;
  uint32_t block;
};

typedef AFDO_VEC (struct site) site_list;

static uint64_t
site_count (const struct site *site)
{
  const uint64_t *counts = site->caller->function->match.counts;
  return counts ? counts[site->block] : 0;
}

static uint64_t
total_count (const site_list *sites)
{
  uint64_t total = 0;

  AFDO_VEC_FOR_EACH (site, *sites)
    afdo_count_add (&total, site_count (site));
  return total;
}

/* Add AMOUNT executions to SITE.  */

static void
add_to_site (const struct site *site, uint64_t amount)
{
  struct afdo_function *function = site->caller->function;
  struct afdo_match *match = &function->match;

  if (!match->counts)
    match->counts
      = XCNEWVEC (uint64_t, afdo_cfg_n_slots (&function->body.cfg));
  afdo_add_executions (&function->body, match->counts, site->block, amount);
  if (match->method == AFDO_NEVER_EXECUTED
      && match->counts[AFDO_ENTRY_BLOCK] != 0)
    match->method = AFDO_BY_CALLEES;
}

/* Return how likely SITE, which has no count, is to have run anyway.  */

static int
plausibility (const struct site *site)
{
  const struct afdo_function *function = site->caller->function;

  if (function->body.guesses[site->block] == 0)
    return 0;
  return function->match.never && function->match.never[site->block] ? 1 : 2;
}

/* Raise SITES, which add up to TOTAL, so that they add up to WANTED.  */

static void
raise_calls (const site_list *sites, uint64_t total, uint64_t wanted)
{
  int best = 0;
  size_t n_best = 0;

  AFDO_VEC_FOR_EACH (site, *sites)
    best = MAX (best, plausibility (site));
  AFDO_VEC_FOR_EACH (site, *sites)
    n_best += plausibility (site) == best;

  AFDO_VEC_FOR_EACH (site, *sites)
    if (total > 0 && site_count (site) > 0)
      add_to_site (site,
		   afdo_count_scale (wanted - total,
				     MIN (site_count (site), total), total));
    else if (total == 0 && plausibility (site) == best)
      add_to_site (site, afdo_count_scale (wanted, 1, n_best));
}

static bool
falls_short (uint64_t count, uint64_t wanted)
{
  return count < wanted - wanted / TOLERANCE;
}

/* Give SITE, a call of SYMBOL in another unit than UNIT, a count if it has
   none and the callee has hot loops but fewer than THIN entries.  */

static void
balance_outside_call (struct afdo_unit *unit, const struct site *site,
		      const char *symbol, uint64_t thin)
{
  if (site_count (site) != 0 || plausibility (site) < 2)
    return;

  struct afdo_activity activity = afdo_block_activity (unit, symbol);
  if (activity.largest == 0)
    activity = afdo_line_activity (unit, symbol);
  if (activity.entries < thin && activity.largest > thin)
    add_to_site (site, MAX (activity.entries, 1));
}

/* Return a new array with the calls of each function of UNIT.  If
   WHOLE_PROGRAM, balance those of functions elsewhere on the way.  */

static site_list *
list_sites (struct afdo_unit *unit, bool whole_program, uint64_t thin)
{
  site_list *sites = XCNEWVEC (site_list, unit->entries.length);

  AFDO_VEC_FOR_EACH (entry, unit->entries)
    {
      const struct afdo_function *function = (*entry)->function;
      const struct afdo_cfg *cfg = &function->body.cfg;

      for (uint32_t block = 0; block < cfg->n_blocks; block++)
	AFDO_FOR_EACH_CALL (call, cfg, block)
	  {
	    const struct afdo_callee *callee = &function->body.callees[call];
	    struct site site = { *entry, block };

	    /* Callers come first, but for one call in each cycle.  */
	    if (callee->function
		&& callee->function->number > function->number)
	      AFDO_VEC_PUSH (sites[callee->function->number], site);
	    else if (callee->function)
	      unit->entries.items[callee->function->number]->recursive = true;
	    else if (callee->symbol && whole_program)
	      balance_outside_call (unit, &site, callee->symbol, thin);
	  }
    }
  return sites;
}

bool
afdo_unit_thunk_entries (struct afdo_unit *unit, const char *symbol,
			 uint64_t *entries)
{
  afdo_instances instances = { 0 };
  uint64_t sum = 0;

  afdo_find_instances (unit, symbol, afdo_gcc_name_length (symbol), true,
		       &instances);
  AFDO_VEC_FOR_EACH (instance, instances)
    afdo_count_add (&sum, (*instance)->head);
  *entries = afdo_unit_scale (unit, sum);

  bool found = instances.length > 0;
  AFDO_VEC_FREE (instances);
  return found;
}

/* Scale the counts of FUNCTION, and of its targets, to so many ENTRIES.  */

static void
scale_counts (struct afdo_function *function, uint64_t entries)
{
  struct afdo_match *match = &function->match;
  uint64_t before = match->counts[AFDO_ENTRY_BLOCK];

  match->rounded = true;
  for (uint32_t i = 0; i < afdo_cfg_n_slots (&function->body.cfg); i++)
    match->counts[i] = MIN (
      afdo_count_scale (match->counts[i], entries, before), AFDO_MAX_COUNT);
  for (uint32_t i = 0; i < match->n_targets; i++)
    match->targets[i].count
      = MIN (afdo_count_scale (match->targets[i].count, entries, before),
	     AFDO_MAX_COUNT);
}

/* Give FUNCTION so many ENTRIES, which take the paths that GCC guesses.  */

static void
guess_counts (struct afdo_function *function, uint64_t entries)
{
  struct afdo_match *match = &function->match;
  afdo_observations observations = { 0 };

  AFDO_VEC_PUSH (observations,
		 (struct afdo_observation){ AFDO_ENTRY_BLOCK, entries, 1, 1 });
  match->counts = XRESIZEVEC (uint64_t, match->counts,
			      afdo_cfg_n_slots (&function->body.cfg));
  afdo_estimate (&function->body, &observations, match->counts);
  match->method = AFDO_BY_THUNKS;
  AFDO_VEC_FREE (observations);
}

void
afdo_unit_add_thunks (const struct afdo_unit *unit,
		      struct afdo_function *function, uint64_t entries)
{
  const uint64_t *counts = function->match.counts;
  uint64_t own = counts ? counts[AFDO_ENTRY_BLOCK] : 0, largest = 0;
  uint64_t thin = THIN_SAMPLES * afdo_unit_sample_weight (unit);

  /* Unless it has clearly fewer, the thunks may just have jumped to it.  */
  if (function->match.method < AFDO_NEVER_EXECUTED
      || !falls_short (own, entries) || (own > 0 && entries < thin))
    return;

  for (uint32_t i = 0; own > 0 && i < function->body.cfg.n_blocks; i++)
    largest = MAX (largest, counts[i]);
  if (largest < thin)
    guess_counts (function, own + entries);
  else
    scale_counts (function, own + entries);
}

void
afdo_unit_balance (struct afdo_unit *unit, bool whole_program)
{
  uint64_t thin = THIN_SAMPLES * afdo_unit_sample_weight (unit);
  site_list *sites = list_sites (unit, whole_program, thin);
  size_t n = unit->entries.length;

  for (size_t i = n; i-- > 0;)
    {
      const struct afdo_entry *entry = unit->entries.items[i];
      const uint64_t *counts = entry->function->match.counts;
      uint64_t calls = total_count (&sites[i]);
      uint64_t entries = counts ? counts[AFDO_ENTRY_BLOCK] : 0;

      /* It may have made all but one of its calls itself.  */
      if (entry->recursive)
	entries = MIN (entries, 1);
      if (entries < thin && falls_short (calls, entries)
	  && (calls == 0 || entry->function->local))
	raise_calls (&sites[i], calls, entries);
    }

  for (size_t i = 0; i < n; i++)
    {
      struct afdo_entry *entry = unit->entries.items[i];
      struct afdo_function *function = entry->function;
      uint64_t *counts = function->match.counts;
      uint64_t calls = total_count (&sites[i]);

      if (function->match.method > AFDO_NEVER_EXECUTED)
	{
	  if (calls < thin && falls_short (counts[AFDO_ENTRY_BLOCK], calls))
	    afdo_add_executions (&function->body, counts, AFDO_ENTRY_BLOCK,
				 calls - counts[AFDO_ENTRY_BLOCK]);
	  afdo_unit_update_zeros (unit, function);
	}
      else if (function->match.method < AFDO_NEVER_EXECUTED)
	{
	  /* It only had counts to pass them on to its callers.  */
	  free (counts);
	  function->match.counts = NULL;
	}
      afdo_verify_match (function);
      AFDO_VEC_FREE (sites[i]);
    }
  free (sites);
}
