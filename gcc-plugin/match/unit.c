/* A unit's functions, and its profile as a whole.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/unit.h"

#include "match/tuning.h"

/* The callbacks of the table of functions by name.  */

static hashval_t
hash_function (const void *item)
{
  const struct afdo_function *function = item;
  return afdo_hash_function (function->name.symbol);
}

static int
function_has_name (const void *item, const void *symbol)
{
  const struct afdo_function *function = item;
  return afdo_same_function (function->name.symbol, symbol);
}

struct afdo_unit *
afdo_unit_open (const char *path, unsigned release)
{
  struct afdo_unit *unit = XCNEW (struct afdo_unit);

  unit->release = release;
  unit->by_name = htab_create (64, hash_function, function_has_name, NULL);
  afdo_store_open (&unit->store, path);
  return unit;
}

void
afdo_match_clear (struct afdo_match *match)
{
  free (match->counts);
  free (match->never);
  free (match->targets);
  free (match->odds);
  *match = (struct afdo_match){ 0 };
}

void
afdo_unit_finish (struct afdo_unit *unit)
{
  AFDO_VEC_FOR_EACH (function, unit->functions)
    {
      afdo_match_clear (&(*function)->match);
      if ((*function)->merged)
	afdo_instance_free ((*function)->merged);
      AFDO_VEC_FREE ((*function)->trees);
    }
  AFDO_VEC_FREE (unit->functions);
  AFDO_VEC_FREE (unit->relabelled);
  AFDO_VEC_FREE (unit->orphans);
  afdo_count_table_free (&unit->priors);
  afdo_graphs_free (&unit->graphs);
  htab_empty (unit->by_name);
}

const char *
afdo_unit_error (const struct afdo_unit *unit)
{
  return unit->store.diag.error;
}

uint64_t
afdo_unit_checksum (const struct afdo_unit *unit)
{
  return afdo_graph_key (unit->store.file.data, unit->store.file.size);
}

uint64_t
afdo_unit_scale (const struct afdo_unit *unit, uint64_t count)
{
  return MIN (afdo_count_scale (count, 1, unit->divisor), AFDO_MAX_COUNT);
}

struct afdo_summary
afdo_unit_summary (struct afdo_unit *unit)
{
  if (unit->divisor != 0)
    return unit->summary;

  const struct afdo_metadata *metadata = &unit->store.file.section.metadata;
  struct afdo_gcov_totals totals = afdo_store_prepare (&unit->store);

  /* However long the windows of a trace or the bursts are, a few are too few
     looks at the run to rule anything out.  */
  bool sparse
    = ((metadata->evidence == AFDO_EVIDENCE_TRACE
	|| metadata->evidence == AFDO_EVIDENCE_BRANCH_STACKS)
       && metadata->gaps != 0 && metadata->gaps < COLD_FUNCTION_SAMPLES);

  /* Other tools count in samples.  */
  uint64_t weight
    = metadata->samples ? metadata->weight / metadata->samples : 1;

  unit->divisor = totals.max_count / AFDO_MAX_COUNT + 1;
  unit->sample = afdo_unit_scale (unit, MAX (weight, 1));
  unit->thin = THIN_SAMPLES * unit->sample;
  unit->conclusive = sparse ? UINT64_MAX : COLD_EDGE_SAMPLES * unit->sample;
  unit->summary = (struct afdo_summary){
    .max_count = totals.max_count / unit->divisor,
    .total_count = totals.total_count / unit->divisor,
    .working_set = unit->store.file.section.working_set,
    .lists_all
    = metadata->samples > 0 && !(metadata->evidence & AFDO_EVIDENCE_FOREIGN),
    .unexecuted_is_cold
    = metadata->samples >= COLD_FUNCTION_SAMPLES && !sparse,
  };
  return unit->summary;
}

void
afdo_unit_start (struct afdo_unit *unit, const char *path)
{
  unit->file = path;
  unit->number = afdo_unit_number (path);
  afdo_unit_summary (unit);
}

void
afdo_unit_declare (struct afdo_unit *unit, struct afdo_function *function)
{
  const char *symbol = function->name.symbol;

  afdo_verify_body (&function->body);
  function->number = unit->functions.length;
  function->split = afdo_is_split_part (symbol);
  AFDO_VEC_PUSH (unit->functions, function);
  if (function->split)
    return;

  void **slot = htab_find_slot_with_hash (unit->by_name, symbol,
					  afdo_hash_function (symbol), INSERT);
  if (!*slot)
    *slot = function;
  if (function->local && !afdo_is_mangled (symbol)
      && strcmp (symbol, function->name.plain) != 0)
    AFDO_VEC_PUSH (unit->relabelled, function);
}

struct afdo_function *
afdo_unit_find (const struct afdo_unit *unit, const char *symbol)
{
  return htab_find_with_hash (unit->by_name, symbol,
			      afdo_hash_function (symbol));
}

struct afdo_function *
afdo_unit_find_relabelled (const struct afdo_unit *unit, const char *name)
{
  struct afdo_function *found = NULL;
  size_t n_found = 0;

  AFDO_VEC_FOR_EACH (function, unit->relabelled)
    if (strcmp ((*function)->name.plain, name) == 0)
      found = *function, n_found++;
  return n_found == 1 ? found : NULL;
}

/* Return the default version of FUNCTION in UNIT if target_clones made both,
   or else NULL.  Versions that were written one by one have their own lines.
 */

static const struct afdo_function *
default_clone (const struct afdo_unit *unit,
	       const struct afdo_function *function)
{
  char *name = afdo_default_version (function->name.symbol);
  const struct afdo_function *found
    = name ? afdo_unit_find (unit, name) : NULL;

  free (name);
  return (found && found->line == function->line
	      && !afdo_is_split_part (function->name.symbol)
	    ? found
	    : NULL);
}

const struct afdo_function *
afdo_next_target_clone (const struct afdo_unit *unit,
			const struct afdo_function *function,
			const struct afdo_function *previous)
{
  const struct afdo_function *origin = default_clone (unit, function);

  for (size_t i = previous ? previous->number + 1 : 0;
       origin && i < unit->functions.length; i++)
    if (i != function->number
	&& default_clone (unit, unit->functions.items[i]) == origin)
      return unit->functions.items[i];
  return NULL;
}
