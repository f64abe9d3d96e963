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

   An edit can add calls, or a new function, which then take the counts of
   their callers.  And a C++ thunk often holds a copy of its function.  That
   has neither lines nor tags, so only the entries of the thunk are known.  */

#include "match/unit.h"

#include "match/tuning.h"

/* A call within the unit.  */

struct site
{
  struct afdo_function *caller;
  uint32_t block;
};

/* The calls of a function, but for those that close a cycle.  */

struct callers
{
  AFDO_VEC (struct site) sites;

  /* True if there are any of those.  */
  bool recursive;
};

/* Return how often SITE is known to have run.  */

static uint64_t
site_count (const struct site *site)
{
  const uint64_t *counts = site->caller->match.counts;
  return counts ? counts[site->block] : 0;
}

/* Return the calls that CALLERS made, or if CHANGED, only those of them that
   have changed since they were sampled.  */

static uint64_t
count_calls (const struct callers *callers, bool changed)
{
  uint64_t total = 0;

  AFDO_VEC_FOR_EACH (site, callers->sites)
    if (!changed || site->caller->match.method == AFDO_BY_CHANGED_BLOCK
	|| site->caller->match.method == AFDO_BY_CHANGED_LINE)
      afdo_count_add (&total, site_count (site));
  return total;
}

/* Add AMOUNT executions to SITE.  */

static void
add_to_site (const struct site *site, uint64_t amount)
{
  struct afdo_function *function = site->caller;
  struct afdo_match *match = &function->match;

  if (!match->counts)
    match->counts
      = XCNEWVEC (uint64_t, afdo_cfg_n_slots (&function->body.cfg));
  afdo_add_executions (&function->body, match->counts, site->block, amount);
  if (match->method == AFDO_NEVER_EXECUTED
      && match->counts[AFDO_ENTRY_BLOCK] != 0)
    match->method = AFDO_BY_CALLEES;
}

/* How likely a call with no count is to have been made anyway.  */

enum plausibility
{
  RULED_OUT_BY_GCC,
  RULED_OUT_BY_SAMPLES,
  PLAUSIBLE
};

static enum plausibility
plausibility (const struct site *site)
{
  const bool *never = site->caller->match.never;

  if (site->caller->body.guesses[site->block] == 0)
    return RULED_OUT_BY_GCC;
  return never && never[site->block] ? RULED_OUT_BY_SAMPLES : PLAUSIBLE;
}

/* Return true if COUNT is clearly less than WANTED.  */

static bool
falls_short (uint64_t count, uint64_t wanted)
{
  return count < wanted - wanted / TOLERANCE;
}

/* Return true if a function that any unit can call, and that has so many
   ENTRIES and a LARGEST count, is worth guessing a caller for in UNIT.  Each
   unit guesses anew, so a looser rule warms much of a large program.  */

static bool
caller_unseen_p (const struct afdo_unit *unit, uint64_t entries,
		 uint64_t largest)
{
  return entries <= STRAY_SAMPLES * unit->sample && largest > unit->thin;
}

/* Raise the calls of FUNCTION in UNIT by its CALLERS to its entries, if those
   are thin.  */

static void
raise_calls (const struct afdo_unit *unit,
	     const struct afdo_function *function,
	     const struct callers *callers)
{
  const uint64_t *counts = function->match.counts;
  uint64_t entries = counts ? counts[AFDO_ENTRY_BLOCK] : 0;
  uint64_t calls = count_calls (callers, false);
  enum plausibility best = RULED_OUT_BY_GCC;
  size_t n_best = 0;

  /* It may have made all but one of its calls itself.  */
  if (callers->recursive)
    entries = MIN (entries, 1);
  if (entries >= unit->thin || !falls_short (calls, entries))
    return;

  if (!function->local
      && (calls != 0
	  || !caller_unseen_p (unit, entries,
			       afdo_largest_count (&function->body, counts))))
    return;

  AFDO_VEC_FOR_EACH (site, callers->sites)
    best = MAX (best, plausibility (site));
  AFDO_VEC_FOR_EACH (site, callers->sites)
    n_best += plausibility (site) == best;
  AFDO_VEC_FOR_EACH (site, callers->sites)
    if (calls > 0 && site_count (site) > 0)
      add_to_site (site,
		   afdo_count_scale (entries - calls,
				     MIN (site_count (site), calls), calls));
    else if (calls == 0 && plausibility (site) == best)
      add_to_site (site, afdo_count_scale (entries, 1, n_best));
}

/* Give SITE, a call of SYMBOL in another unit than UNIT, a count if it has
   none and the callee has hot loops but hardly a sampled entry.  */

static void
raise_outside_call (struct afdo_unit *unit, const struct site *site,
		    const char *symbol)
{
  uint64_t entries, largest;

  if (site_count (site) == 0 && plausibility (site) == PLAUSIBLE
      && afdo_unit_activity (unit, symbol, &entries, &largest)
      && caller_unseen_p (unit, entries, largest))
    add_to_site (site, MAX (entries, 1));
}

/* Add the calls that FUNCTION of UNIT makes to the CALLERS of each function.
   If WHOLE_PROGRAM, raise those of functions elsewhere on the way.  */

static void
list_calls (struct afdo_unit *unit, struct afdo_function *function,
	    struct callers *callers, bool whole_program)
{
  const struct afdo_cfg *cfg = &function->body.cfg;

  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    AFDO_FOR_EACH_CALL (call, cfg, block)
      {
	const struct afdo_callee *callee = &function->body.callees[call];
	struct site site = { function, block };

	/* Callers come first, but for one call in each cycle.  */
	if (callee->function && callee->function->number > function->number)
	  {
	    AFDO_VEC_PUSH (callers[callee->function->number].sites, site);
	    callee->function->has_new_call
	      |= (callee->function->match.method == AFDO_NEVER_EXECUTED
		  && afdo_is_new_call (unit, function, block, call));
	  }
	else if (callee->function)
	  callers[callee->function->number].recursive = true;
	else if (callee->symbol && whole_program)
	  raise_outside_call (unit, &site, callee->symbol);
      }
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

/* Give FUNCTION so many ENTRIES, which follow the odds of its match.  */

static void
guess_counts (struct afdo_function *function, uint64_t entries)
{
  struct afdo_match *match = &function->match;
  struct afdo_observation entry
    = { AFDO_ENTRY_BLOCK, MIN (entries, AFDO_MAX_COUNT), 1, 1 };

  match->counts = XRESIZEVEC (uint64_t, match->counts,
			      afdo_cfg_n_slots (&function->body.cfg));
  afdo_estimate (&function->body, match->odds,
		 &(afdo_observations){ &entry, 1, 1 }, match->counts);
}

/* Add the entries of its thunks to those of FUNCTION in UNIT.  */

static void
add_thunks (const struct afdo_unit *unit, struct afdo_function *function)
{
  struct afdo_match *match = &function->match;
  uint64_t own = match->counts ? match->counts[AFDO_ENTRY_BLOCK] : 0;
  uint64_t entries = function->thunk_entries;

  /* Unless it has clearly fewer, the thunks may just have jumped to it.  */
  if (match->method < AFDO_NEVER_EXECUTED || !falls_short (own, entries)
      || (own > 0 && entries < unit->thin))
    return;
  if (own > 0
      && afdo_largest_count (&function->body, match->counts) >= unit->thin)
    scale_counts (function, own + entries);
  else
    {
      guess_counts (function, own + entries);
      match->method = AFDO_BY_THUNKS;
    }
}

/* Raise the entries of FUNCTION in UNIT, which has a flow, to the calls by its
   CALLERS if those are thin, or if changed code makes several times more.  */

static void
raise_entries (const struct afdo_unit *unit, struct afdo_function *function,
	       const struct callers *callers)
{
  uint64_t *counts = function->match.counts,
	   entries = counts[AFDO_ENTRY_BLOCK];
  uint64_t calls = count_calls (callers, false);

  /* Its entries may have been missed, so keep within the rest of the
     profile.  */
  uint64_t most
    = afdo_count_scale (entries, unit->summary.max_count,
			afdo_largest_count (&function->body, counts));
  uint64_t new_calls = count_calls (callers, true);

  if (calls < unit->thin && falls_short (entries, calls))
    afdo_add_executions (&function->body, counts, AFDO_ENTRY_BLOCK,
			 calls - entries);
  else if (new_calls >= unit->thin && MIN (new_calls, most) / 2 >= entries)
    scale_counts (function, MIN (new_calls, most));
  function->match.may_run_long
    = (counts[AFDO_ENTRY_BLOCK] < unit->thin
       && afdo_largest_count (&function->body, counts)
	    >= MAX (unit->thin, LONG_RUN_RATIO * counts[AFDO_ENTRY_BLOCK]));
  afdo_match_update (unit, function);
}

/* Guess the counts of FUNCTION in UNIT, which has no flow, from its CALLERS.
   If it or a call of it is new, that takes HOT calls.  */

static void
guess_function (const struct afdo_unit *unit, struct afdo_function *function,
		const struct callers *callers, uint64_t hot)
{
  struct afdo_match *match = &function->match;
  uint64_t calls = afdo_saturating_add (count_calls (callers, false),
					function->thunk_entries);

  /* It only had counts to pass them on to its callers.  */
  free (match->counts);
  match->counts = NULL;
  if (function->has_unknown_thunk)
    return;

  if (match->method == AFDO_MISMATCH && function->merged)
    calls = MAX (calls, afdo_unit_scale (unit, function->merged->head));
  if (calls >= (match->method == AFDO_NEVER_EXECUTED && !function->has_new_call
		  ? 1
		  : MAX (hot, 2)))
    {
      match->odds = afdo_revise_odds (unit, &function->body);
      guess_counts (function, calls);
    }
  else if (match->method == AFDO_MISMATCH
	   || (match->method == AFDO_ABSENT && unit->summary.lists_all))
    AFDO_VEC_FOR_EACH (site, callers->sites)
      {
	const struct afdo_match *caller = &site->caller->match;
	match->may_run_long
	  |= caller->counts && !(caller->never && caller->never[site->block]);
      }
}

void
afdo_unit_balance (struct afdo_unit *unit, uint64_t hot, bool whole_program)
{
  struct afdo_function **functions = unit->functions.items;
  size_t n = unit->functions.length;
  struct callers *callers = XCNEWVEC (struct callers, n);

  for (size_t i = 0; i < n; i++)
    {
      add_thunks (unit, functions[i]);
      list_calls (unit, functions[i], callers, whole_program);
    }
  for (size_t i = n; i-- > 0;)
    raise_calls (unit, functions[i], &callers[i]);
  for (size_t i = 0; i < n; i++)
    {
      if (functions[i]->match.method > AFDO_NEVER_EXECUTED)
	raise_entries (unit, functions[i], &callers[i]);
      else
	guess_function (unit, functions[i], &callers[i], hot);
      AFDO_VEC_FREE (callers[i].sites);
    }
  free (callers);
}
