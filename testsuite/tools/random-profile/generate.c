/* Profiles made from a seed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "generate.h"

#define MAX_DEPTH 4

struct generator
{
  struct afdo_profile *profile;
  uint64_t state;
  unsigned n_functions;
  unsigned stock_version;
};

uint64_t
random_below (uint64_t *state, uint64_t limit)
{
  *state = *state * 6364136223846793005 + 1442695040888963407;
  return ((unsigned __int128) *state * limit) >> 64;
}

static uint64_t
below (struct generator *generator, uint64_t limit)
{
  return random_below (&generator->state, limit);
}

/* Return a count of up to 40 bits, or often 0.  */

static uint64_t
random_count (struct generator *generator)
{
  uint64_t limit = UINT64_C (1) << below (generator, 41);
  return below (generator, 4) ? below (generator, limit) : 0;
}

static struct afdo_position
random_position (struct generator *generator)
{
  struct afdo_position position = { .line = (int) below (generator, 8) - 1 };

  position.discriminator = below (generator, 3);
  if (below (generator, 16) == 0)
    {
      int64_t limit = INT64_C (1) << (generator->stock_version ? 16 : 32);
      position.line = (int64_t) below (generator, limit) - limit / 2;
      position.discriminator = below (generator, limit);
    }
  return position;
}

/* Return the symbol of function NUMBER.  Neighbours share a name where files
   can tell them apart.  */

static const struct afdo_symbol *
symbol (struct generator *generator, unsigned number)
{
  static const char *const files[] = { "", "a/unit.c", "b/unit.c" };
  bool has_files
    = generator->stock_version == 0 || generator->stock_version >= 3;
  char name[32];

  sprintf (name, "f%u", has_files ? number / 2 : number);
  return afdo_profile_symbol (generator->profile, name,
			      files[has_files ? number % 3 : 0]);
}

static const struct afdo_symbol *
random_symbol (struct generator *generator)
{
  return symbol (generator, below (generator, generator->n_functions));
}

static void
add_count (struct generator *generator, struct afdo_counts *counts,
	   struct afdo_position position)
{
  *afdo_counts_slot (counts, position) += random_count (generator);
}

static void
add_targets (struct generator *generator, struct afdo_targets *targets,
	     struct afdo_position position)
{
  while (below (generator, 4) == 0)
    {
      const struct afdo_symbol *callee = random_symbol (generator);
      *afdo_targets_slot (targets, position, callee)
	+= random_count (generator);
    }
}

/* Fill the fields of INSTANCE that only a source profile has.  */

static void
fill_source_fields (struct generator *generator,
		    struct afdo_instance *instance)
{
  instance->head += random_count (generator);
  instance->size = below (generator, 500);
  instance->flags = below (generator, 8);
  instance->unit = below (generator, 3);
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      add_count (generator, &instance->lines,
		 (struct afdo_position){ .line = entry->position.line });
      add_targets (generator, &instance->calls, entry->position);
      if (below (generator, 8) == 0)
	add_count (generator, &instance->unreliable_counts, entry->position);
      if (below (generator, 8) == 0)
	add_count (generator, &instance->column_deltas, entry->position);
      if (below (generator, 8) == 0)
	add_count (generator, &instance->events, entry->position);
    }
}

static void
fill_instance (struct generator *generator, struct afdo_instance *instance,
	       unsigned depth)
{
  for (unsigned n = below (generator, 10); n > 0; n--)
    {
      struct afdo_position position = random_position (generator);
      add_count (generator, &instance->counts, position);
      add_targets (generator, &instance->targets, position);
    }
  if (generator->stock_version == 0)
    fill_source_fields (generator, instance);

  for (unsigned n = below (generator, MAX_DEPTH - depth); n > 0; n--)
    {
      struct afdo_position position = random_position (generator);
      const struct afdo_symbol *callee
	= symbol (generator, below (generator, 4));
      fill_instance (generator,
		     afdo_instance_inline (instance, position, callee),
		     depth + 1);
    }
}

struct afdo_profile *
generate_profile (uint64_t seed, unsigned n_functions, unsigned stock_version)
{
  struct generator generator
    = { afdo_profile_new (), seed, n_functions, stock_version };
  struct afdo_metadata *metadata = &generator.profile->metadata;

  for (unsigned i = 0; i < n_functions; i++)
    {
      struct afdo_instance *function = afdo_profile_function (
	generator.profile, random_symbol (&generator));
      function->head = random_count (&generator);
      if (stock_version == 0 || stock_version >= 3)
	function->first_seen = random_count (&generator);
      fill_instance (&generator, function, 0);
    }

  if (stock_version == 0)
    {
      metadata->consumer = 12;
      metadata->producers = 1 << metadata->consumer;
      metadata->evidence = 1 << below (&generator, 3);
      metadata->units = AFDO_UNIT_EXECUTIONS;
      metadata->samples = 1 + below (&generator, 100000);
      metadata->weight = metadata->samples * (1 + below (&generator, 100000));
    }
  afdo_profile_sort (generator.profile);
  return generator.profile;
}
