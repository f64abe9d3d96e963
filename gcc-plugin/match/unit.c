/* A unit's functions, and the conclusions about them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/unit.h"

#include "match/names.h"
#include "match/verify.h"

#include <sys/file.h>

#include "profile/graph_table.h"
#include "support/escape.h"

/* An edge that was never seen taken is cold if its branch has this many
   samples, and a function if the whole profile has this many.  */
#define COLD_EDGE_SAMPLES 20
#define COLD_FUNCTION_SAMPLES 1000

static hashval_t
hash_entry (const void *item)
{
  const struct afdo_entry *entry = item;
  return afdo_hash_function (entry->function->name.symbol);
}

static int
entry_has_name (const void *item, const void *symbol)
{
  const struct afdo_entry *entry = item;
  return afdo_same_function (entry->function->name.symbol, symbol);
}

static hashval_t
hash_source_name (const void *item)
{
  const struct afdo_entry *entry = item;
  return htab_hash_string (entry->function->name.plain);
}

static int
entry_has_source_name (const void *item, const void *name)
{
  const struct afdo_entry *entry = item;
  return strcmp (entry->function->name.plain, name) == 0;
}

struct afdo_unit *
afdo_unit_open (const char *path, unsigned release)
{
  struct afdo_unit *unit = XCNEW (struct afdo_unit);

  unit->release = release;
  unit->by_name = htab_create (64, hash_entry, entry_has_name, NULL);
  unit->by_source_name
    = htab_create (16, hash_source_name, entry_has_source_name, NULL);
  afdo_store_open (&unit->store, path);
  return unit;
}

void
afdo_match_clear (struct afdo_match *match)
{
  free (match->counts);
  free (match->never);
  free (match->targets);
  free (match->guesses);
  *match = (struct afdo_match){ 0 };
}

void
afdo_unit_close (struct afdo_unit *unit)
{
  AFDO_VEC_FOR_EACH (entry, unit->entries)
    {
      afdo_match_clear (&(*entry)->function->match);
      if ((*entry)->merged)
	afdo_instance_free ((*entry)->merged);
      AFDO_VEC_FREE ((*entry)->pending);
      AFDO_VEC_FREE ((*entry)->trees);
      free (*entry);
    }
  AFDO_VEC_FREE (unit->entries);
  AFDO_VEC_FREE (unit->orphans);
  AFDO_VEC_FREE (unit->priors);
  afdo_graphs_free (&unit->graphs);
  htab_delete (unit->by_name);
  htab_delete (unit->by_source_name);
  afdo_store_close (&unit->store);
  free (unit);
}

const char *
afdo_unit_error (const struct afdo_unit *unit)
{
  return unit->store.diag.error;
}

void
afdo_unit_set_file (struct afdo_unit *unit, const char *path)
{
  unit->file = path;
  unit->number = afdo_unit_number (path);
}

bool
afdo_unit_has_graphs (const struct afdo_unit *unit)
{
  const struct afdo_section *section = &unit->store.file.section;

  return (afdo_graph_table_length (&section->graphs) > 0
	  && section->metadata.producers >> unit->release & 1);
}

/* Return what the counts of UNIT are divided by on their way to GCC.  */

static uint64_t
count_divisor (const struct afdo_unit *unit)
{
  return unit->store.max_count / AFDO_MAX_COUNT + 1;
}

uint64_t
afdo_unit_scale (const struct afdo_unit *unit, uint64_t count)
{
  return MIN (afdo_count_scale (count, 1, count_divisor (unit)),
	      AFDO_MAX_COUNT);
}

uint64_t
afdo_unit_max_count (struct afdo_unit *unit)
{
  afdo_store_prepare (&unit->store);
  return unit->store.max_count / count_divisor (unit);
}

uint64_t
afdo_unit_total_count (struct afdo_unit *unit)
{
  afdo_store_prepare (&unit->store);
  return unit->store.total_count / count_divisor (unit);
}

bool
afdo_unit_lists_all (const struct afdo_unit *unit)
{
  const struct afdo_metadata *metadata = &unit->store.file.section.metadata;
  return metadata->samples > 0
	 && !(metadata->evidence & AFDO_EVIDENCE_FOREIGN);
}

/* Return true if UNIT's profile rests on a few windows of a trace.  However
   long those are, they are too few looks at the run to rule anything out.  */

static bool
is_sparse_trace (const struct afdo_unit *unit)
{
  const struct afdo_metadata *metadata = &unit->store.file.section.metadata;
  return (metadata->evidence == AFDO_EVIDENCE_TRACE && metadata->gaps != 0
	  && metadata->gaps < COLD_FUNCTION_SAMPLES);
}

bool
afdo_unit_unexecuted_is_cold (const struct afdo_unit *unit)
{
  return (unit->store.file.section.metadata.samples >= COLD_FUNCTION_SAMPLES
	  && !is_sparse_trace (unit));
}

struct afdo_entry *
afdo_unit_find (const struct afdo_unit *unit, const char *symbol)
{
  return htab_find_with_hash (unit->by_name, symbol,
			      afdo_hash_function (symbol));
}

struct afdo_entry *
afdo_unit_find_renamed (const struct afdo_unit *unit, const char *name)
{
  struct afdo_entry *entry = htab_find_with_hash (unit->by_source_name, name,
						  htab_hash_string (name));
  return entry && !entry->has_homonym ? entry : NULL;
}

bool
afdo_unit_is_target_clone (const struct afdo_unit *unit,
			   const struct afdo_function *function)
{
  char *name = afdo_default_version (function->name.symbol);
  const struct afdo_entry *entry = name ? afdo_unit_find (unit, name) : NULL;

  /* Versions that were written one by one have lines of their own.  */
  free (name);
  return (entry && entry->function->line == function->line
	  && !afdo_is_split_part (function->name.symbol));
}

bool
afdo_unit_are_target_clones (const struct afdo_unit *unit,
			     const struct afdo_function *function,
			     const struct afdo_function *other)
{
  const char *symbol = function->name.symbol;

  return (
    other != function && other->line == function->line
    && strncmp (symbol, other->name.symbol, afdo_stem_length (symbol) + 1) == 0
    && afdo_unit_is_target_clone (unit, other));
}

void
afdo_unit_declare (struct afdo_unit *unit, struct afdo_function *function)
{
  struct afdo_entry *entry = XCNEW (struct afdo_entry);
  const char *symbol = function->name.symbol;

  afdo_verify_cfg (&function->body.cfg);
  function->number = unit->entries.length;
  entry->function = function;
  entry->split = afdo_is_split_part (symbol);
  AFDO_VEC_PUSH (unit->entries, entry);
  if (entry->split)
    return;

  void **slot = htab_find_slot_with_hash (unit->by_name, symbol,
					  afdo_hash_function (symbol), INSERT);
  if (!*slot)
    *slot = entry;

  const char *plain = function->name.plain;
  if (!function->local || afdo_is_mangled (symbol) || !strcmp (symbol, plain))
    return;
  slot = htab_find_slot_with_hash (unit->by_source_name, plain,
				   htab_hash_string (plain), INSERT);
  entry->has_homonym = *slot != NULL;
  *slot = entry;
}

void
afdo_evidence_free (struct afdo_evidence_set *evidence)
{
  AFDO_VEC_FREE (evidence->observations);
  AFDO_VEC_FREE (evidence->targets);
  free (evidence->guesses);
}

uint64_t
afdo_unit_sample_weight (const struct afdo_unit *unit)
{
  const struct afdo_metadata *metadata = &unit->store.file.section.metadata;
  uint64_t weight
    = metadata->samples ? metadata->weight / metadata->samples : 1;

  return MIN (MAX (weight / count_divisor (unit), 1), AFDO_MAX_COUNT);
}

/* Return how often a branch must run, by UNIT's profile, for an edge that it
   was not seen to take to count as never taken.  */

static uint64_t
cold_edge_count (const struct afdo_unit *unit)
{
  return (is_sparse_trace (unit)
	    ? UINT64_MAX
	    : COLD_EDGE_SAMPLES * afdo_unit_sample_weight (unit));
}

/* Clear NEVER for EDGE of CFG, and for all that it leads to while that is
   set.  */

static void
clear_never_from (const struct afdo_cfg *cfg, uint32_t edge, bool *never)
{
  AFDO_VEC (uint32_t) waiting = { 0 };

  AFDO_VEC_PUSH (waiting, edge);
  while (waiting.length > 0)
    {
      uint32_t next = waiting.items[--waiting.length];

      never[afdo_edge_slot (cfg, next)] = false;
      if (!never[cfg->edges[next]])
	continue;
      never[cfg->edges[next]] = false;
      AFDO_FOR_EACH_EDGE (onward, cfg, cfg->edges[next])
	AFDO_VEC_PUSH (waiting, onward);
    }
  AFDO_VEC_FREE (waiting);
}

/* Clear those zeros of MATCH that are behind a branch of BODY that ran less
   than MIN_COUNT times or, if that is not NULL, that was not OBSERVED to leave
   them out.  So are those behind a switch: its unused cases are the likeliest
   to serve another input, and a jump table reaches them at no cost to the
   others.  GCC's own certainties stay.  */

static void
clear_uncertain_zeros (const struct afdo_body *body, struct afdo_match *match,
		       uint64_t min_count, const bool *observed)
{
  const struct afdo_cfg *cfg = &body->cfg;
  const uint64_t *counts = match->counts;

  for (uint32_t slot = 0; slot < afdo_cfg_n_slots (cfg); slot++)
    match->never[slot] &= counts[slot] == 0;
  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    AFDO_FOR_EACH_EDGE (edge, cfg, block)
      {
	uint32_t slot = afdo_edge_slot (cfg, edge);
	bool shown = !observed || observed[slot] || observed[cfg->edges[edge]];

	if (counts[block] != 0 && counts[slot] == 0 && body->guesses[slot] != 0
	    && (counts[block] < min_count || !shown
		|| afdo_block_n_edges (cfg, block) > 2))
	  clear_never_from (cfg, edge, match->never);
      }
}

void
afdo_unit_update_zeros (const struct afdo_unit *unit,
			struct afdo_function *function)
{
  struct afdo_match *match = &function->match;
  uint32_t n_slots = afdo_cfg_n_slots (&function->body.cfg);

  if (!match->never)
    match->never = XCNEWVEC (bool, n_slots);
  clear_uncertain_zeros (&function->body, match, cold_edge_count (unit), NULL);
}

/* Find the zeros in MATCH, for BODY of UNIT, that OBSERVATIONS make sure of.
 */

static void
find_certain_zeros (const struct afdo_unit *unit, const struct afdo_body *body,
		    const afdo_observations *observations,
		    struct afdo_match *match)
{
  uint32_t n_slots = afdo_cfg_n_slots (&body->cfg);
  bool *observed = XCNEWVEC (bool, n_slots);

  AFDO_VEC_FOR_EACH (observation, *observations)
    observed[observation->slot] |= observation->count == 0;
  match->never = memset (XNEWVEC (bool, n_slots), true, n_slots);
  clear_uncertain_zeros (body, match, cold_edge_count (unit), observed);
  free (observed);
}

static int
compare_target_names (const void *left, const void *right)
{
  const struct afdo_call_target *a = left, *b = right;

  if (a->call != b->call)
    return AFDO_COMPARE (a->call, b->call);
  return (afdo_same_function (a->symbol, b->symbol)
	    ? 0
	    : strcmp (a->symbol, b->symbol));
}

static int
compare_target_counts (const void *left, const void *right)
{
  const struct afdo_call_target *a = left, *b = right;

  if (a->call == b->call && a->count != b->count)
    return AFDO_COMPARE (b->count, a->count);
  return compare_target_names (left, right);
}

/* Move TARGETS to MATCH, divided by DIVISOR and with one entry for all the
   clones of a function.  */

static void
take_targets (struct afdo_match *match, afdo_call_targets *targets,
	      uint64_t divisor)
{
  size_t length = 0;

  AFDO_VEC_SORT (*targets, compare_target_names);
  AFDO_VEC_FOR_EACH (target, *targets)
    {
      struct afdo_call_target *last
	= length ? &targets->items[length - 1] : NULL;

      target->count = MIN (target->count / divisor, AFDO_MAX_COUNT);
      if (last && compare_target_names (last, target) == 0)
	last->count = MIN (last->count + target->count, AFDO_MAX_COUNT);
      else
	targets->items[length++] = *target;
    }
  targets->length = length;
  AFDO_VEC_SORT (*targets, compare_target_counts);
  match->targets = targets->items;
  match->n_targets = length;
  *targets = (afdo_call_targets){ 0 };
}

/* Set MATCH, which is clear, to what EVIDENCE says of BODY in UNIT.  */

static void
weigh_evidence (const struct afdo_unit *unit, const struct afdo_body *body,
		struct afdo_evidence_set *evidence, struct afdo_match *match)
{
  struct afdo_body revised = *body;

  if (evidence->guesses)
    revised.guesses = evidence->guesses;
  AFDO_VEC_FOR_EACH (observation, evidence->observations)
    observation->count = afdo_unit_scale (unit, observation->count);
  match->counts = XNEWVEC (uint64_t, afdo_cfg_n_slots (&body->cfg));
  match->fit
    = evidence->coverage
      * afdo_estimate (&revised, &evidence->observations, match->counts);
  match->method = match->counts[AFDO_ENTRY_BLOCK] != 0 ? evidence->method
						       : AFDO_NEVER_EXECUTED;
  match->source = evidence->source;
  if (match->method != AFDO_NEVER_EXECUTED)
    find_certain_zeros (unit, body, &evidence->observations, match);
  take_targets (match, &evidence->targets, count_divisor (unit));
}

bool
afdo_unit_conclude (const struct afdo_unit *unit,
		    struct afdo_function *function,
		    struct afdo_evidence_set *evidence, double min_fit)
{
  struct afdo_match match = { .fit = evidence->coverage };

  if (match.fit >= min_fit)
    weigh_evidence (unit, &function->body, evidence, &match);
  afdo_evidence_free (evidence);

  double fit = match.fit;
  if (fit < min_fit)
    {
      afdo_match_clear (&match);
      function->match.fit = MAX (function->match.fit, fit);
      return false;
    }
  afdo_match_clear (&function->match);
  function->match = match;
  return true;
}

const char *
afdo_method_name (enum afdo_method method)
{
  static const char *const names[] = {
    [AFDO_ABSENT] = "absent",
    [AFDO_MISMATCH] = "misfit",
    [AFDO_NEVER_EXECUTED] = "idle",
    [AFDO_BY_BLOCK] = "blocks",
    [AFDO_BY_CHANGED_BLOCK] = "changed-blocks",
    [AFDO_BY_LINE] = "lines",
    [AFDO_BY_CHANGED_LINE] = "changed-lines",
    [AFDO_BY_CALLEES] = "callees",
    [AFDO_BY_THUNKS] = "thunks",
  };

  return names[method];
}

/* Print the line of the report for FUNCTION of UNIT to STREAM.  */

static void
print_function (FILE *stream, const struct afdo_unit *unit,
		const struct afdo_function *function)
{
  const struct afdo_match *match = &function->match;
  uint64_t largest = 0;

  for (uint32_t i = 0; match->counts && i < function->body.cfg.n_blocks; i++)
    largest = MAX (largest, match->counts[i]);

  fputs ("{\"unit\":", stream);
  afdo_print_json_string (stream, unit->file);
  fputs (",\"function\":", stream);
  afdo_print_json_string (stream, function->name.symbol);
  fputs (",\"profile_name\":", stream);
  afdo_print_json_string (stream, match->source ? match->source : "");
  fprintf (stream,
	   ",\"match\":\"%s\",\"fit\":%d,\"entry_count\":%" PRIu64
	   ",\"max_count\":%" PRIu64 "}\n",
	   afdo_method_name (match->method), (int) (100 * match->fit + 0.5),
	   match->counts ? match->counts[AFDO_ENTRY_BLOCK] : 0, largest);
}

bool
afdo_unit_report (const struct afdo_unit *unit, const char *path)
{
  FILE *stream = fopen (path, "a");

  if (!stream)
    return false;

  /* Closing the stream writes what is left, and then gives up the lock.  */
  bool ok = flock (fileno (stream), LOCK_EX) == 0;
  if (ok)
    AFDO_VEC_FOR_EACH (entry, unit->entries)
      print_function (stream, unit, (*entry)->function);
  ok &= !ferror (stream);
  return fclose (stream) == 0 && ok;
}
