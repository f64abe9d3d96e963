/* From a source profile to the profile for one GCC release.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC annotates functions before it clones or splits them, and after it has
   repeated some of the inlining that the profile shows.  A lowered profile has
   to describe the program as it will be at that moment, in the terms that the
   release can look up.  There are five steps:

   lower_gather.c   joins clones and parts, and picks the positions;
   lower_inline.c   decides which calls the consumer is to inline;
   lower_names.c    finds the names that it will look for;
   lower_emit.c     moves counts to where that inlining leaves them;
   lower_finish.c   adapts each tree to the quirks of the release.

   lower_namesakes.c makes one tree for functions that get the same name, and
   lower_warnings.c names those that cannot get their own counts.

   All that differs between releases is in the table below.  */

#include "lower/lower.h"

#include "lower/lower_plan.h"

/* The release for code that no GCC made.  13 to 15 read its profiles too.  */
#define FALLBACK_RELEASE 12

/* These releases unroll and vectorize all hot loops, which leaves less room
   for inline hints.  */
#define BEFORE_16                                                          \
  .hot_fraction = 2500, .executed_budget = 5, .never_executed_budget = 17, \
  .loop_growth = 4, .all_is_hot = true, .bare_names = true,                \
  .unified_structors = true

/* These discard the names that the unit does not define before they make
   target clones, and the name of their dispatcher after that.  They move the
   counts of a function to the alias that the symver attribute makes, which has
   no body.  They know a file by its base name.  They take an unmangled name
   for that of any C++ function so called.  */
#define SINCE_16                                                             \
  .hot_fraction = 10000, .executed_budget = 32, .never_executed_budget = 25, \
  .loop_growth = 1, .call_discriminators = true, .zero_is_unknown = true,    \
  .absent_is_cold = true, .offlines = true,                                  \
  .lost_namings = AFDO_TARGET_CLONE | AFDO_SYMBOL_VERSION                    \
		  | AFDO_SAME_BASE_NAME | AFDO_C_LINKAGE

static const struct release_rules releases[] = {
  { .release = 11,
    .gcov_version = 1,
    .numbering = 0,
    .needs_head = true,
    BEFORE_16 },
  { .release = 12,
    .gcov_version = 2,
    .numbering = 0,
    .needs_head = true,
    BEFORE_16 },
  { .release = 13, .gcov_version = 2, .numbering = 13, BEFORE_16 },
  { .release = 14, .gcov_version = 2, .numbering = 13, BEFORE_16 },
  { .release = 15, .gcov_version = 2, .numbering = 15, BEFORE_16 },
  { .release = 16, .gcov_version = 3, .numbering = 16, SINCE_16 },
  { .release = 17, .gcov_version = 3, .numbering = 16, SINCE_16 },
};

const struct release_rules *
lower_find_rules (unsigned release)
{
  release = MIN (MAX (release, AFDO_OLDEST_RELEASE), AFDO_NEWEST_RELEASE);
  return &releases[release - AFDO_OLDEST_RELEASE];
}

unsigned
afdo_release_gcov_version (unsigned release)
{
  return lower_find_rules (release)->gcov_version;
}

unsigned
afdo_default_release (const struct afdo_metadata *metadata,
		      unsigned gcov_version)
{
  unsigned wanted = metadata->consumer;

  if (wanted == 0)
    wanted
      = (metadata->producers > 1 ? 63 - __builtin_clzll (metadata->producers)
				 : FALLBACK_RELEASE);
  wanted = lower_find_rules (wanted)->release;
  if (gcov_version == 0)
    return wanted;

  /* The table is in order, so the last match up to WANTED is the nearest, or
     else the first after it.  */
  unsigned nearest = 0;
  for (size_t i = 0; i < ARRAY_SIZE (releases); i++)
    if (releases[i].gcov_version == gcov_version
	&& (nearest == 0 || releases[i].release <= wanted))
      nearest = releases[i].release;
  return nearest;
}

bool
lower_shares_discriminators (const struct release_rules *rules,
			     uint64_t producers)
{
  for (size_t i = 0; i < ARRAY_SIZE (releases); i++)
    if (releases[i].numbering == rules->numbering)
      producers &= ~(UINT64_C (1) << releases[i].release);
  return rules->numbering != 0 && producers == 0;
}

bool
afdo_release_shares_discriminators (const struct afdo_metadata *metadata,
				    unsigned release)
{
  return lower_shares_discriminators (lower_find_rules (release),
				      metadata->producers);
}

void
lower_begin (struct lowering *lowering, const struct afdo_profile *source,
	     unsigned release, unsigned jobs)
{
  size_t n_shards = source->symbols.length / SYMBOLS_PER_SHARD + 1;

  *lowering = (struct lowering){ .rules = lower_find_rules (release),
				 .source = source,
				 .jobs = jobs,
				 .n_shards = MIN (n_shards, MAX_SHARDS),
				 .gathered = afdo_profile_new (),
				 .lowered = afdo_profile_new () };
  lower_gather (lowering);
  lower_plan_inlining (lowering);
  lower_choose_names (lowering);
  lowering->lowered->metadata = source->metadata;
  lowering->source = NULL;
}

void
lower_end (struct lowering *lowering)
{
  lower_emit (lowering);
  afdo_profile_free (lowering->gathered);
  for (size_t i = 0; i < lowering->n_nodes; i++)
    AFDO_VEC_FREE (lowering->nodes[i].sites);
  free (lowering->nodes);
  AFDO_VEC_FREE (lowering->foldings);
}

struct afdo_profile *
afdo_lower (const struct afdo_profile *source, unsigned release, unsigned jobs)
{
  struct lowering lowering;

  lower_begin (&lowering, source, release, jobs);
  lower_end (&lowering);
  return lowering.lowered;
}
