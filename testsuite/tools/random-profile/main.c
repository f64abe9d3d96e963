/* Writing random profiles, and checking properties of them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* random-profile write SEED FUNCTIONS FILE
     writes a profile of our own kind.
   random-profile PROPERTY SEEDS
     prints for how many of that many seeds PROPERTY holds.  */

#include "generate.h"
#include "profile/gcov_writer.h"
#include "profile/profile_file.h"
#include "profile/section_writer.h"
#include "support/output_file.h"

static bool
same_counts (const struct afdo_counts *a, const struct afdo_counts *b)
{
  return a->length == b->length
	 && (a->length == 0
	     || memcmp (a->items, b->items, a->length * sizeof *a->items)
		  == 0);
}

static bool
same_targets (const struct afdo_targets *a, const struct afdo_targets *b)
{
  bool same = a->length == b->length;

  for (uint32_t i = 0; same && i < a->length; i++)
    same = afdo_position_equal (a->items[i].position, b->items[i].position)
	   && afdo_symbol_compare (a->items[i].callee, b->items[i].callee) == 0
	   && a->items[i].count == b->items[i].count;
  return same;
}

static bool
same_trees (const struct afdo_instance *a, const struct afdo_instance *b)
{
  bool same = afdo_symbol_compare (a->symbol, b->symbol) == 0
	      && a->head == b->head && a->first_seen == b->first_seen
	      && a->size == b->size && a->flags == b->flags
	      && a->unit == b->unit && same_counts (&a->counts, &b->counts)
	      && same_counts (&a->lines, &b->lines)
	      && same_counts (&a->unreliable_counts, &b->unreliable_counts)
	      && same_counts (&a->column_deltas, &b->column_deltas)
	      && same_counts (&a->events, &b->events)
	      && same_targets (&a->targets, &b->targets)
	      && same_targets (&a->calls, &b->calls)
	      && a->callsites.length == b->callsites.length;

  for (uint32_t i = 0; same && i < a->callsites.length; i++)
    {
      const struct afdo_callsite *x = &a->callsites.items[i];
      const struct afdo_callsite *y = &b->callsites.items[i];
      same = afdo_position_equal (x->position, y->position)
	     && same_trees (x->callee, y->callee);
    }
  return same;
}

/* Return true if A, which may be null, equals B.  Release both.  */

static bool
consume_same (struct afdo_profile *a, struct afdo_profile *b)
{
  bool same = a && a->metadata.producers == b->metadata.producers
	      && a->metadata.consumer == b->metadata.consumer
	      && a->metadata.evidence == b->metadata.evidence
	      && a->metadata.samples == b->metadata.samples
	      && a->metadata.weight == b->metadata.weight
	      && a->functions.length == b->functions.length;

  if (same)
    {
      afdo_profile_sort (a);
      afdo_profile_sort (b);
    }
  for (size_t i = 0; same && i < a->functions.length; i++)
    same = same_trees (a->functions.items[i], b->functions.items[i]);
  afdo_profile_free (a);
  afdo_profile_free (b);
  return same;
}

/* Return the profile in the SIZE bytes at DATA, or its stock part if LOWERED,
   or NULL.  A copy of just that size lets a sanitizer see any overrun.  */

static struct afdo_profile *
decode (const uint8_t *data, size_t size, bool lowered)
{
  struct afdo_diagnostics diag = { 0 };
  struct afdo_profile_file file;
  struct afdo_profile *profile = NULL;
  uint8_t *copy = xmemdup (data, size, size);

  if (afdo_profile_file_open_memory (&file, "test", copy, size, &diag))
    {
      profile = lowered ? afdo_profile_file_lowered (&file, &diag)
			: afdo_profile_new ();
      if (!lowered && !afdo_profile_file_add (profile, &file, 1, 1, 2, &diag))
	{
	  afdo_profile_free (profile);
	  profile = NULL;
	}
      afdo_profile_file_close (&file);
    }

  /* A failure always comes with a message.  */
  if (!profile == !diag.error)
    abort ();
  afdo_diagnostics_clear (&diag);
  free (copy);
  return profile;
}

/* Return a whole file for SEED with N_FUNCTIONS, and set *STOCK_SIZE.  */

static afdo_buffer
encode (uint64_t seed, unsigned n_functions, size_t *stock_size)
{
  struct afdo_profile *lowered
    = generate_profile (seed, n_functions, seed % 3 + 1);
  struct afdo_profile *source = generate_profile (seed, n_functions, 0);
  afdo_buffer bytes = { 0 };

  afdo_gcov_encode (&bytes, seed % 3 + 1, lowered);
  *stock_size = bytes.length;
  afdo_section_encode (&bytes, source);
  afdo_profile_free (lowered);
  afdo_profile_free (source);
  return bytes;
}

/* Both parts of a file read back as they were written.  */

static bool
round_trips (uint64_t seed)
{
  unsigned n = seed % 20 == 0 ? 600 : seed % 20 - 1;
  size_t stock_size;
  afdo_buffer bytes = encode (seed, n, &stock_size);
  bool holds = consume_same (decode (bytes.items, bytes.length, true),
			     generate_profile (seed, n, seed % 3 + 1))
	       && consume_same (decode (bytes.items, bytes.length, false),
				generate_profile (seed, n, 0));

  AFDO_VEC_FREE (bytes);
  return holds;
}

/* A file that is cut anywhere is refused, except where a whole profile of
   another tool could end: after its functions, modules or working set.  */

static bool
refuses_cuts (uint64_t seed)
{
  const size_t working_set = 8 + 128 * 12, modules = 12;
  size_t stock_size;
  afdo_buffer bytes = encode (seed, 2, &stock_size);
  bool holds = true;

  for (size_t size = 0; size < bytes.length; size++)
    {
      struct afdo_profile *profile = decode (bytes.items, size, false);
      holds &= (profile != NULL)
	       == (size == stock_size || size == stock_size - working_set
		   || size == stock_size - working_set - modules);
      afdo_profile_free (profile);
    }
  AFDO_VEC_FREE (bytes);
  return holds;
}

/* A file with changed bytes is refused, or else is a sound profile: one that
   can be stored and read again.  */

static bool
survives_damage (uint64_t seed)
{
  size_t stock_size;
  afdo_buffer bytes = encode (seed, 4, &stock_size);

  for (unsigned n = 1 + random_below (&seed, 4); n > 0; n--)
    {
      size_t offset = random_below (&seed, bytes.length);
      bytes.items[offset] = random_below (&seed, 256);
    }
  afdo_profile_free (decode (bytes.items, bytes.length, true));
  struct afdo_profile *profile = decode (bytes.items, bytes.length, false);

  bool holds = true;
  if (profile)
    {
      bytes.length = 0;
      afdo_gcov_encode (&bytes, 3, profile);
      afdo_section_encode (&bytes, profile);
      holds
	= consume_same (decode (bytes.items, bytes.length, false), profile);
    }
  AFDO_VEC_FREE (bytes);
  return holds;
}

/* Add B to A, release B, and return A.  */

static struct afdo_profile *
plus (struct afdo_profile *a, struct afdo_profile *b)
{
  afdo_profile_add (a, b, 1, 1);
  afdo_profile_free (b);
  return a;
}

/* (a + b) + c is a + (c + b).  */

static bool
sums_agree (uint64_t seed)
{
  struct afdo_profile *terms[6];

  for (size_t i = 0; i < ARRAY_SIZE (terms); i++)
    terms[i] = generate_profile (3 * seed + i % 3, 12, 0);
  return consume_same (plus (plus (terms[0], terms[1]), terms[2]),
		       plus (terms[3], plus (terms[5], terms[4])));
}

/* Make the tree INSTANCE that of another run of its binary, by *STATE.  */

static void
resample (struct afdo_instance *instance, uint64_t *state)
{
  instance->head *= random_below (state, 3);
  instance->first_seen *= random_below (state, 3);
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    entry->count = random_below (state, 3);
  instance->calls.length = random_below (state, instance->calls.length + 1);
  for (unsigned n = random_below (state, 3); n > 0; n--)
    {
      struct afdo_position position = { .line = random_below (state, 4) };

      ++*afdo_counts_slot (&instance->events, position);
      ++*afdo_targets_slot (&instance->targets, position, instance->symbol);
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    resample (site->callee, state);
}

/* A sum of files by their schemas is that of their trees.  The files are runs
   of two binaries, so that no function has more than two schemas.  */

static bool
schemas_agree (uint64_t seed)
{
  struct afdo_profile *sum = afdo_profile_new (), *trees = afdo_profile_new ();
  struct afdo_schemas schemas = { 0 };
  struct afdo_diagnostics diag = { 0 };
  uint64_t state = seed;
  size_t n_functions = 0, n_schemas = 0;
  bool holds = true;

  for (unsigned i = 0; i < 8; i++)
    {
      struct afdo_profile *run = generate_profile (2 * seed + i % 2, 12, 0);
      struct afdo_section section;
      afdo_buffer bytes = { 0 };

      n_functions += i < 2 ? run->functions.length : 0;
      AFDO_VEC_FOR_EACH (function, run->functions)
	resample (*function, &state);
      afdo_section_encode (&bytes, run);
      holds
	&= (afdo_section_open (&section, "test", bytes.items, bytes.length,
			       &diag)
	    && afdo_section_add (sum, &schemas, &section, i + 1, 3, 2, &diag));
      afdo_profile_add (trees, run, i + 1, 3);
      afdo_section_close (&section);
      afdo_profile_free (run);
      AFDO_VEC_FREE (bytes);
    }
  AFDO_VEC_FOR_EACH (schema, schemas.symbols.list)
    n_schemas += schema->tally && schema->tally->n_slots > 0;
  afdo_schemas_settle (&schemas, sum);
  afdo_diagnostics_clear (&diag);
  return consume_same (sum, trees) && holds && n_schemas <= n_functions;
}

static int
write_profile (uint64_t seed, unsigned n_functions, const char *name)
{
  struct afdo_profile *source = generate_profile (seed, n_functions, 0);
  struct afdo_profile *lowered = generate_profile (seed, n_functions, 2);
  struct afdo_diagnostics diag = { 0 };
  bool ok
    = afdo_gcov_write (name, 2, lowered, afdo_section_finish (source), &diag)
      && afdo_outputs_commit (&diag);

  if (!ok)
    fprintf (stderr, "%s\n", diag.error);
  afdo_diagnostics_clear (&diag);
  afdo_profile_free (source);
  afdo_profile_free (lowered);
  return !ok;
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const char *name;
    bool (*holds) (uint64_t seed);
  } properties[] = { { "round-trips", round_trips },
		     { "refuses-cuts", refuses_cuts },
		     { "survives-damage", survives_damage },
		     { "sums-agree", sums_agree },
		     { "schemas-agree", schemas_agree } };

  if (argc == 5 && strcmp (argv[1], "write") == 0)
    return write_profile (atoi (argv[2]), atoi (argv[3]), argv[4]);

  for (size_t i = 0; argc == 3 && i < ARRAY_SIZE (properties); i++)
    if (strcmp (argv[1], properties[i].name) == 0)
      {
	unsigned n_held = 0;
	for (int seed = 1; seed <= atoi (argv[2]); seed++)
	  if (properties[i].holds (seed))
	    n_held++;
	  else
	    fprintf (stderr, "fails for seed %d\n", seed);
	printf ("%u", n_held);
	return 0;
      }
  fputs ("random-profile: wrong usage\n", stderr);
  return 2;
}
