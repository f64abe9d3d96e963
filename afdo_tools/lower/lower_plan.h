/* What the steps of lowering share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LOWER_PLAN_H
#define AFDO_LOWER_PLAN_H

#include "lower/tuning.h"
#include "profile/source_profile.h"

#include <assert.h>

/* How one GCC release reads a profile.  */

struct release_rules
{
  unsigned release;
  unsigned gcov_version;

  /* Releases with the same number here give the blocks of a line the same
     discriminators.  With 0, a line has one count.  */
  unsigned numbering;

  /* A count is hot if it is at least the highest one divided by this.  */
  unsigned hot_fraction;

  /* The growth that inline hints may cause, as percentages of the code that
     ran, and of the code that never did and is therefore made small.  */
  unsigned executed_budget;
  unsigned never_executed_budget;

  /* How many times its sampled size a function with a hot loop will have.  */
  unsigned loop_growth;

  /* True if an inlined call is looked up with its discriminator.  If not, it
     is found under 0, but replayed only if it is under the discriminator.  */
  bool call_discriminators;

  /* True if a count of 0 is taken as unknown.  */
  bool zero_is_unknown;

  /* True if a function that the profile lacks is taken as cold.  */
  bool absent_is_cold;

  /* True if counts are scaled to agree with the function's head.  If not, the
     head is found from the first block, and harms the last.  */
  bool needs_head;

  /* True if an inlined body that cannot be inlined again is moved to the
     callee's own profile.  If not, it is lost.  */
  bool offlines;

  /* True if any count above 1 is hot.  If not, the file sets a threshold.  */
  bool all_is_hot;

  /* True if names end at their first dot, have no source file, and begin with
     a star if they come from an asm label.  */
  bool bare_names;

  /* A set of enum afdo_naming: the functions that no name reaches.  */
  unsigned lost_namings;

  /* True if an inlined constructor or destructor is replayed under its C1 or
     D1 name, and counted under its C4 or D4 name.  If not, no name works.  */
  bool unified_structors;
};

/* A call in the source of a function, whichever copy of that makes it.  */

struct site
{
  struct source_function *caller;
  struct source_function *callee;
  struct afdo_position position;

  /* How often it ran as an inlined body, and as a call.  */
  uint64_t inlined;
  uint64_t called;
  bool was_inlined;

  /* How many of the calls have counts of their own by calling context.  */
  uint64_t set_apart;

  /* True if the consumer is to inline it.  */
  bool inline_it;

  /* The next site with the same callee that is to be inlined.  */
  struct site *next_inlined;
};

/* A node of the call graph: a function of the source, with all its clones,
   parts and inlined copies.  */

struct source_function
{
  /* In the gathered profile.  */
  const struct afdo_symbol *symbol;

  /* Its calls, by position and callee, and those of it to be inlined.  */
  AFDO_VEC (struct site) sites;
  struct site *first_inlined;

  /* The bytes that it is expected to have, and as in struct afdo_instance.  */
  uint32_t size;
  uint32_t unit;
  uint32_t naming;

  /* The first function that was folded into it, and the next that was folded
     into the same one as this.  The sampled code calls that in place of
     each.  */
  struct source_function *first_folded;
  struct source_function *next_folded;

  /* True if the consumer cannot be told to inline it.  */
  bool stays_out;

  /* True if it is a local function whose mangled name is not known.  */
  bool unmangled;

  /* True if its out-of-line tree is to be copied to the lowered profile.  */
  bool is_written;

  /* While they are being moved, its bodies that will not be inlined again.  */
  struct afdo_instance *outlined;

  /* How many of its calls are to become inlined copies.  */
  uint64_t calls_inlined;

  /* Its names in the lowered profile: as the target of a call; out of line, or
     NULL if the consumer could take it for another; inlined; and, if it has a
     further one, for the replay of inlining.  */
  const struct afdo_symbol *plain_name;
  const struct afdo_symbol *own_name;
  const struct afdo_symbol *inline_name;
  const struct afdo_symbol *replay_name;

  /* If others have the same OWN_NAME, its lowered tree until that is joined to
     theirs, and the next less hot of them.  */
  struct afdo_instance *shared_tree;
  struct source_function *next_namesake;

  /* The sum of the counts of all its copies, without what they inline.  */
  uint64_t total;

  /* For walks of the call graph: the number of the last one to come by, and
     what it found.  */
  uint64_t walk;
  uint64_t found;
};

/* A function that GCC replaced by an identical one, after annotation.  */

struct folding
{
  const struct afdo_symbol *folded;
  const struct afdo_symbol *original;
};

struct lowering
{
  const struct release_rules *rules;
  const struct afdo_profile *source;

  /* Trees are divided into shards by their symbols, and up to JOBS threads
     fill one shard each.  */
  unsigned jobs;
  size_t n_shards;

  /* The source with one symbol for each function, and the consumer's
     positions.  */
  struct afdo_profile *gathered;

  /* In the unit of the gathered profile: the count that one sample stands for,
     and the lowest count of code that is to be made fast rather than small. */
  uint64_t sample_count;
  uint64_t hot_count;

  /* By the id of their symbol.  */
  struct source_function *nodes;
  size_t n_nodes;
  AFDO_VEC (struct folding) foldings;

  /* The hottest function of each name that several share.  */
  AFDO_VEC (struct source_function *) shared_names;

  struct afdo_profile *lowered;
};

/* Return the function of SYMBOL, which is of the gathered profile.  */

static inline struct source_function *
lower_node (const struct lowering *lowering, const struct afdo_symbol *symbol)
{
  assert (symbol->id < lowering->n_nodes);
  return &lowering->nodes[symbol->id];
}

static inline size_t
lower_shard (const struct lowering *lowering, const struct afdo_symbol *symbol)
{
  return symbol->id % lowering->n_shards;
}

/* Optimization leaves no trace of a position in some copies of a body, and a
   sum over the other copies would be too low.  So while INSTANCE is lowered,
   it has this array in place of its lines: for each position, how many of its
   entries the count answers for.  */

static inline struct afdo_counts *
lower_cover (struct afdo_instance *instance)
{
  return &instance->lines;
}

/* Return true if code from the compilers PRODUCERS has the discriminators that
   RULES expect.  */
extern bool lower_shares_discriminators (const struct release_rules *rules,
					 uint64_t producers);

/* Return a new array that gives the symbol in LOWERING's gathered profile for
   each one of its source.  */
extern const struct afdo_symbol **
lower_unify_names (struct lowering *lowering);

/* Find the functions of LOWERING that have the same name in the lowered
   profile and, once their trees are finished, make one function of each
   set.  */
extern void lower_find_namesakes (struct lowering *lowering);
extern void lower_join_namesakes (struct lowering *lowering);

/* Return the rules of the known release that is nearest to RELEASE.  */
extern const struct release_rules *lower_find_rules (unsigned release);

/* Return the highest count in the trees of PROFILE.  */
extern uint64_t lower_highest_count (const struct afdo_profile *profile);

/* Return the colon before the line that a symbol's FILE ends in, or NULL.  */
extern const char *lower_line_suffix (const char *file);

/* Return true if the names A and B have one stem.  */
extern bool lower_same_stem (const char *a, const char *b);

/* Take those steps of afdo_lower that need SOURCE, and then the rest, which
   leaves only the lowered profile in LOWERING.  */
extern void lower_begin (struct lowering *lowering,
			 const struct afdo_profile *source, unsigned release,
			 unsigned jobs);
extern void lower_end (struct lowering *lowering);

/* The steps, in order.  */
extern void lower_gather (struct lowering *lowering);
extern void lower_plan_inlining (struct lowering *lowering);
extern void lower_choose_names (struct lowering *lowering);
extern void lower_emit (struct lowering *lowering);

/* Return the site of CALLER that calls CALLEE at POSITION.  Each call in the
   gathered profile has one.  */
extern const struct site *lower_find_site (struct source_function *caller,
					   struct afdo_position position,
					   struct source_function *callee);

#endif /* AFDO_LOWER_PLAN_H */
