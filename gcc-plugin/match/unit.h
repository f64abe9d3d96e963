/* What the steps of matching share about a unit.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_UNIT_H
#define AFDO_UNIT_H

#include "match/cfg_algorithms.h"
#include "match/store.h"
#include "support/count_table.h"
#include "support/hashtab.h"

/* GCC's counts have 61 bits, and it multiplies them.  */
#define AFDO_MAX_COUNT (UINT64_C (1) << 48)

struct afdo_unit
{
  struct afdo_store store;
  unsigned release;

  /* The main file, and its afdo_unit_number.  */
  const char *file;
  uint32_t number;

  struct afdo_summary summary;

  /* What the profile's counts are divided by on their way to GCC.  After that:
     the count of one sample, that below which a count is thin, and how often a
     branch must run to show that an edge is never taken.  */
  uint64_t divisor;
  uint64_t sample, thin, conclusive;

  /* Its functions, callers first, and those of them that are not parts, by
     afdo_same_function.  */
  AFDO_VEC (struct afdo_function *) functions;
  htab_t by_name;

  /* Those that are nested or have an asm label, so that DWARF has another name
     for them.  */
  AFDO_VEC (struct afdo_function *) relabelled;

  /* The graphs that have been decoded, and what they say of tests and calls.
     Matches refer to their names.  */
  struct afdo_graphs graphs;
  struct afdo_count_table priors;

  /* Trees of this unit's code that none of its functions has claimed.  */
  struct afdo_instances orphans;
};

/* unit.c */

/* Return the function SYMBOL of UNIT, or NULL.  */
extern struct afdo_function *afdo_unit_find (const struct afdo_unit *unit,
					     const char *symbol);

/* Return the one relabelled function of UNIT that the source calls NAME, or
   NULL.  */
extern struct afdo_function *
afdo_unit_find_relabelled (const struct afdo_unit *unit, const char *name);

/* Return the next function of UNIT after PREVIOUS, which may be NULL, that
   target_clones made from the same source as FUNCTION, or else NULL.  Which of
   them runs depends on the machine, so one that was never executed is given
   the counts of another.  */
extern const struct afdo_function *
afdo_next_target_clone (const struct afdo_unit *unit,
			const struct afdo_function *function,
			const struct afdo_function *previous);

/* Return COUNT of UNIT's profile as GCC is to have it.  */
extern uint64_t afdo_unit_scale (const struct afdo_unit *unit, uint64_t count);

/* evidence.c */

/* What has been found for a function, before it becomes a match.  */

struct afdo_evidence_set
{
  enum afdo_method method;
  const char *source;
  afdo_observations observations;
  AFDO_VEC (struct afdo_call_target) targets;

  /* From 0 to 1, how much of the function was recognized.  */
  double coverage;

  /* The odds for afdo_estimate, or NULL.  */
  double *odds;
};

extern void afdo_evidence_free (struct afdo_evidence_set *evidence);

/* Make a flow of EVIDENCE, and release that.  If the flow fits at least as
   well as MIN_FIT, make it the match of FUNCTION in UNIT and return true.  */
extern bool afdo_unit_conclude (const struct afdo_unit *unit,
				struct afdo_function *function,
				struct afdo_evidence_set *evidence,
				double min_fit);

/* Bring up to date which zeros of FUNCTION in UNIT are certain, and the order
   of its targets, after its counts have changed.  */
extern void afdo_match_update (const struct afdo_unit *unit,
			       struct afdo_function *function);

/* by_block.c and by_line.c */

/* Match FUNCTION of UNIT with GRAPH, which has its CFG, or with the lines of
   the tree ROOT if they fit.  */
extern void afdo_match_graph (const struct afdo_unit *unit,
			      struct afdo_function *function,
			      const struct afdo_graph *graph);
extern void afdo_match_tree (const struct afdo_unit *unit,
			     struct afdo_function *function,
			     const struct afdo_instance *root);

/* idle.c */

/* The merged instance of FUNCTION in UNIT never ran.  Return true if that may
   be the same code, and not just a namesake in another program of the tree.
   Having no counts, it has no lines to show that by.  */
extern bool afdo_is_idle_function (struct afdo_unit *unit,
				   const struct afdo_function *function);

/* priors.c */

/* Add the tests and calls of GRAPH to the priors of UNIT.  */
extern void afdo_add_priors (struct afdo_unit *unit,
			     const struct afdo_graph *graph);

/* Return a new array like the guesses of BODY, with the probabilities of its
   edges revised by the priors of UNIT.  */
extern double *afdo_revise_odds (const struct afdo_unit *unit,
				 const struct afdo_body *body);

#endif /* AFDO_UNIT_H */
