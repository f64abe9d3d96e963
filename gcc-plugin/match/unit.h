/* What the steps of matching share about a unit.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_UNIT_H
#define AFDO_UNIT_H

#include "match/estimate.h"
#include "match/store.h"
#include "support/hashtab.h"

/* GCC's counts have 61 bits, and it multiplies them.  */
#define AFDO_MAX_COUNT (UINT64_C (1) << 48)

/* A count of fewer samples than this is thin.  */
#define THIN_SAMPLES 50

typedef AFDO_VEC (const struct afdo_instance *) afdo_instances;
typedef AFDO_VEC (struct afdo_call_target) afdo_call_targets;

/* A function of the unit.  */

struct afdo_entry
{
  struct afdo_function *function;

  /* The sum of the counts by line that belong to it, or NULL.  */
  struct afdo_instance *merged;

  /* The trees in that sum whose inlined calls have still to be looked at.  */
  afdo_instances pending;

  /* All the trees in it that are no calling context.  */
  afdo_instances trees;

  /* True once its body is final.  */
  bool settled;

  /* True if it is a part, or has had one split off.  */
  bool split;

  /* True if another function has the same name in the source, and both are in
     the table of those.  */
  bool has_homonym;

  /* True if it closes a cycle of calls.  */
  bool recursive;
};

/* How often all the branches with one hash took a successor edge, or a
   function with that hash was called.  */

struct afdo_prior
{
  uint32_t hash;
  uint32_t successor;
  double count;
};

/* What stands for the successor in the prior of a call.  */
#define AFDO_PRIOR_CALL UINT32_MAX

struct afdo_unit
{
  struct afdo_store store;
  unsigned release;

  /* The main file, and its afdo_unit_number.  */
  const char *file;
  uint32_t number;

  AFDO_VEC (struct afdo_entry *) entries;

  /* The entries that are not parts, by afdo_same_function.  */
  htab_t by_name;

  /* Those of them that are local and have a symbol which is neither mangled
     nor their name in the source, by that name.  */
  htab_t by_source_name;

  /* The graphs that have been decoded.  Matches refer to their names.  */
  struct afdo_graphs graphs;

  /* What those say, by hash and successor.  It is listed on first use.  */
  AFDO_VEC (struct afdo_prior) priors;
  bool has_priors;

  /* Trees of this unit's code that none of its functions has claimed.  */
  afdo_instances orphans;
};

/* What has been found for a function, before it becomes a match.  */

struct afdo_evidence_set
{
  enum afdo_method method;
  const char *source;
  afdo_observations observations;
  afdo_call_targets targets;

  /* From 0 to 1, how much of the function was recognized.  */
  double coverage;

  /* If it is not NULL, this stands in for the guesses of the body.  */
  double *guesses;
};

/* Return the entry of UNIT for the function SYMBOL, or NULL.  */
extern struct afdo_entry *afdo_unit_find (const struct afdo_unit *unit,
					  const char *symbol);

/* Return the entry of UNIT for the one nested or relabelled local function
   that the source calls NAME, or NULL.  */
extern struct afdo_entry *afdo_unit_find_renamed (const struct afdo_unit *unit,
						  const char *name);

/* Return true if target_clones made FUNCTION of UNIT, and if it made OTHER
   from the same source.  Which of them runs depends on the machine, so one
   that was never executed is given the counts of the others.  */
extern bool afdo_unit_is_target_clone (const struct afdo_unit *unit,
				       const struct afdo_function *function);
extern bool afdo_unit_are_target_clones (const struct afdo_unit *unit,
					 const struct afdo_function *function,
					 const struct afdo_function *other);

/* Return true if UNIT's profile has graphs that its compiler would make.  */
extern bool afdo_unit_has_graphs (const struct afdo_unit *unit);

/* Return COUNT of UNIT's profile as GCC is to have it.  */
extern uint64_t afdo_unit_scale (const struct afdo_unit *unit, uint64_t count);

/* Return the count that one sample of UNIT's profile stands for.  Other tools
   count in samples.  */
extern uint64_t afdo_unit_sample_weight (const struct afdo_unit *unit);

/* Bring up to date which zeros of FUNCTION are certain, after its counts have
   been added to.  */
extern void afdo_unit_update_zeros (const struct afdo_unit *unit,
				    struct afdo_function *function);

/* Roughly how often a function was entered, and its largest count.  */

struct afdo_activity
{
  uint64_t entries;
  uint64_t largest;
};

/* Return that of the external function SYMBOL, by UNIT's graphs or by its
   lines.  */
extern struct afdo_activity afdo_block_activity (struct afdo_unit *unit,
						 const char *symbol);
extern struct afdo_activity afdo_line_activity (struct afdo_unit *unit,
						const char *symbol);

/* Make a flow of EVIDENCE, and release that.  If the flow fits at least as
   well as MIN_FIT, make it the match of FUNCTION in UNIT and return true.  */
extern bool afdo_unit_conclude (const struct afdo_unit *unit,
				struct afdo_function *function,
				struct afdo_evidence_set *evidence,
				double min_fit);

/* Match FUNCTION of UNIT with GRAPH, which has its CFG, or with the lines of
   the tree ROOT if they fit.  */
extern void afdo_match_graph (const struct afdo_unit *unit,
			      struct afdo_function *function,
			      const struct afdo_graph *graph);
extern void afdo_match_tree (const struct afdo_unit *unit,
			     struct afdo_function *function,
			     const struct afdo_instance *root);

/* Release MATCH, and leave it absent.  */
extern void afdo_match_clear (struct afdo_match *match);

extern void afdo_evidence_free (struct afdo_evidence_set *evidence);

#endif /* AFDO_UNIT_H */
