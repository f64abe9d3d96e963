/* Choosing the sources that a profile is to come from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The sources of one capture show the same run, so only one of them may count.
   A binary takes the source that serves it best.  The captures that did not
   record that one give another, and so on.  Binaries that share a profile
   begin with the one that serves them best together, since the counts of two
   sources may not add up.

   What loads met is chosen apart, since it says nothing of executions.  */

#include "capture/collect/source_choice.h"

#include "capture/collect/inventory.h"
#include "capture/collect/text_evidence.h"
#include "capture/core/tuning.h"

#include <assert.h>

/* One source of one binary.  */

struct candidate
{
  /* Its unit in the inventory, and in the end its place in the result.  */
  const char *unit;
  const struct capture_source *source;

  struct binary_evidence evidence;
  bool chosen;

  /* True if it is chosen, or would count some run that a chosen one does.  */
  bool excluded;

  /* True if its loads count.  */
  bool gives_loads;
};

struct binary_evidence *
source_choice_evidence (struct source_choice *choice, const char *unit,
			const struct capture_source *source)
{
  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    if ((*candidate)->unit == unit)
      return &(*candidate)->evidence;

  struct candidate *added = XCNEW (struct candidate);
  added->unit = unit;
  added->evidence.observations.evidence = source->evidence;
  added->evidence.observations.recorded = source->recorded;
  AFDO_VEC_PUSH (choice->candidates, added);
  return &added->evidence;
}

void
source_choice_add_capture (struct source_choice *choice,
			   const source_set *sources)
{
  size_t n = sources->length, size = n * sizeof *sources->items;

  AFDO_VEC_FOR_EACH (known, choice->captures)
    if (known->length == n && memcmp (known->items, sources->items, size) == 0)
      return;
  AFDO_VEC_PUSH (choice->captures,
		 (source_set){ xmemdup (sources->items, size, size), n, n });
}

/* Return how many items CANDIDATE has that can be used.  The stacks of a burst
   are one look at the run, which matters if there are few.  */

static uint64_t
usable_items (const struct candidate *candidate)
{
  uint64_t bursts = candidate->source->evidence == EVIDENCE_STACKS
		      ? candidate->evidence.observations.n_gaps
		      : 0;

  if (candidate->evidence.weight_inside == 0)
    return 0;
  return (bursts != 0 && bursts < ENOUGH_BURSTS ? bursts
						: candidate->evidence.items);
}

/* Order the candidates of one binary by their worth to it, best first.  */

static int
compare_candidates (const void *left, const void *right)
{
  const struct candidate *a = *(struct candidate *const *) left;
  const struct candidate *b = *(struct candidate *const *) right;
  int order = capture_source_compare_worth (a->source, b->source);

  if (order == 0)
    order = AFDO_COMPARE (usable_items (b), usable_items (a));
  return order ?: AFDO_COMPARE (a->source, b->source);
}

/* Return true if CANDIDATE is in SET.  */

static bool
set_has (const source_set *set, const struct candidate *candidate)
{
  AFDO_VEC_FOR_EACH (unit, *set)
    if (*unit == candidate->unit)
      return true;
  return false;
}

/* Return the next candidate of CHOICE that the profile is to come from, or
   NULL.  They are in order.  */

static struct candidate *
best_candidate (const struct source_choice *choice)
{
  uint64_t most = 0;

  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    if (!(*candidate)->excluded && (*candidate)->source->rank != RANK_BIASED)
      most = MAX (most, usable_items (*candidate));
  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    if (!(*candidate)->excluded
	&& usable_items (*candidate) > most / OVERWHELMING)
      return *candidate;
  return NULL;
}

/* Exclude the sources of the capture SET of CHOICE, and empty it.  */

static void
close_capture (struct source_choice *choice, source_set *set)
{
  AFDO_VEC_FOR_EACH (other, choice->candidates)
    (*other)->excluded |= set_has (set, *other);
  set->length = 0;
}

/* Return true if CANDIDATE is known to follow how often code runs.  */

static bool
tells_executions (const struct candidate *candidate)
{
  enum event_rank rank = candidate->source->rank;

  return rank != RANK_BIASED && rank != RANK_UNKNOWN;
}

/* Find the best source of loads in each capture of CHOICE.  One that has
   nothing better, as from perf mem, is then done with if the FIRST choice
   gives the counts.  */

static void
choose_loads (struct source_choice *choice, const struct candidate *first)
{
  bool has_counts = first && first->source->rank != RANK_BIASED;

  AFDO_VEC_FOR_EACH (set, choice->captures)
    {
      struct candidate *best = NULL;
      bool needed = !has_counts;

      AFDO_VEC_FOR_EACH (each, choice->candidates)
	if (set_has (set, *each))
	  {
	    if (usable_items (*each) != 0)
	      needed |= *each == first || tells_executions (*each);
	    if (!best && (*each)->evidence.observations.loads.n_entries != 0)
	      best = *each;
	  }
      if (best)
	best->gives_loads = true;
      if (best && !needed)
	close_capture (choice, set);
    }
}

/* Return the bias that is known of the stacks of CANDIDATE, if it has any.  */

static enum stack_bias
stack_bias_of (const struct candidate *candidate)
{
  const struct capture_source *source = candidate->source;

  if (source->evidence != EVIDENCE_STACKS)
    return STACK_BIAS_NONE;
  if (source->timed || source->rank == RANK_INSTRUCTIONS
      || candidate->evidence.observations.n_gaps != 0)
    return STACK_BIAS_CORRECTED;
  if (source->rank == RANK_CYCLES || source->rank == RANK_CLOCK)
    return STACK_BIAS_TIME;
  return (source->period_unit == PERIOD_BRANCHES ? STACK_BIAS_BRANCHES
						 : STACK_BIAS_NONE);
}

/* Move the evidence of CHOSEN to PART.  Empty the captures of CHOICE that it
   stands for, and exclude their other sources.  */

static void
choose (struct source_choice *choice, struct candidate *chosen,
	struct capture_binary *part)
{
  struct binary_evidence *evidence = &chosen->evidence;
  double outside = evidence->weight_outside;

  chosen->chosen = chosen->excluded = true;
  AFDO_VEC_FOR_EACH (set, choice->captures)
    if (set_has (set, chosen))
      close_capture (choice, set);

  evidence_finish (evidence);
  if (!chosen->gives_loads)
    afdo_count_table_free (&evidence->observations.loads);
  if (chosen->source->incomplete)
    text_evidence_complete (&evidence->observations, part->image);
  part->source = chosen->source;
  part->items = evidence->items;
  part->observations = evidence->observations;
  part->observations.n_gaps += chosen->source->gaps;
  part->observations.stack_bias = stack_bias_of (chosen);
  if (outside != 0)
    part->outside_code_share = outside / (outside + evidence->weight_inside);
}

/* Note in the LAST part of a binary that CANDIDATE of CHOICE was not chosen,
   and release its evidence.  That part takes any loads that it gives.  */

static void
pass_over (const struct source_choice *choice, struct candidate *candidate,
	   struct capture_binary *last)
{
  if (candidate->gives_loads)
    {
      AFDO_VEC_PUSH (last->load_sources, candidate->source);
      AFDO_FOR_EACH_COUNT (entry, candidate->evidence.observations.loads)
	afdo_count_table_bump (&last->observations.loads, entry->from,
			       entry->to, entry->weight);
    }
  if (usable_items (candidate) != 0 && !candidate->source->leftover)
    {
      if (!candidate->gives_loads)
	AFDO_VEC_PUSH (last->unused, candidate->source);
      AFDO_VEC_FOR_EACH (set, choice->captures)
	if (!last->stranded && set_has (set, candidate))
	  last->stranded = candidate->source;
    }
  observations_free (&candidate->evidence.observations);
  afdo_count_table_free (&candidate->evidence.runs);
}

/* Give the candidates of CHOICE their sources in RESULT, and sort them.  */

static void
sort_candidates (struct source_choice *choice,
		 const struct capture_result *result)
{
  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    {
      AFDO_VEC_FOR_EACH (source, result->sources)
	if (source->unit == (*candidate)->unit)
	  (*candidate)->source = source;
      assert ((*candidate)->source);
    }
  AFDO_VEC_SORT (choice->candidates, compare_candidates);
}

void
source_choice_add (struct source_choice *sum,
		   const struct source_choice *choice)
{
  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    {
      const struct binary_evidence *from = &(*candidate)->evidence;
      struct binary_evidence *to = source_choice_evidence (
	sum, (*candidate)->unit, &(struct capture_source){ 0 });

      to->items += from->items;
      to->observations.n_gaps += from->observations.n_gaps;
      to->weight_inside = MAX (to->weight_inside, from->weight_inside);
    }
}

const char *
source_choice_best (struct source_choice *sum,
		    const struct capture_result *result)
{
  sort_candidates (sum, result);

  const struct candidate *best = best_candidate (sum);
  const char *unit = best ? best->unit : NULL;
  AFDO_VEC_FOR_EACH (candidate, sum->candidates)
    free (*candidate);
  AFDO_VEC_FREE (sum->candidates);
  return unit;
}

void
source_choice_finish (struct source_choice *choice, const char *common,
		      const struct capture_binary *binary,
		      struct capture_result *result)
{
  sort_candidates (choice, result);

  struct candidate *chosen = best_candidate (choice);
  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    AFDO_VEC_FOR_EACH (set, choice->captures)
      if ((*candidate)->unit == common && set_has (set, *candidate))
	chosen = *candidate;

  /* Even with nothing to use, a source can tell why.  */
  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    if (!chosen && (*candidate)->evidence.items != 0)
      chosen = *candidate;
  choose_loads (choice, chosen);
  do
    {
      struct capture_binary part = *binary;
      if (chosen)
	choose (choice, chosen, &part);
      chosen = best_candidate (choice);
      part.continued = chosen != NULL;
      AFDO_VEC_PUSH (result->binaries, part);
    }
  while (chosen);

  AFDO_VEC_FOR_EACH (candidate, choice->candidates)
    {
      if (!(*candidate)->chosen)
	pass_over (choice, *candidate, &AFDO_VEC_LAST (result->binaries));
      free (*candidate);
    }
  AFDO_VEC_FREE (choice->candidates);
  AFDO_VEC_FOR_EACH (set, choice->captures)
    AFDO_VEC_FREE (*set);
  AFDO_VEC_FREE (choice->captures);
}
