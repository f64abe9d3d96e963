/* Matching functions with the graphs of a tagged build.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A function that has not changed has the key of its graph, and takes the
   counts slot by slot.  One that has changed takes those of the blocks that
   can be recognized, from its own graph and from those of its parts, since it
   may have been split elsewhere this time.  What is then left on both sides
   may have been renamed, or have been taken out of a function that changed. */

#include "match/names.h"
#include "match/tuning.h"
#include "match/unit.h"

typedef AFDO_VEC (const struct afdo_graph *) graph_list;

/* Return the unit of graph number INDEX in UNIT's profile, or its name.  */

static uint32_t
graph_unit (const struct afdo_unit *unit, uint32_t index)
{
  return afdo_graph_table_unit (&unit->store.file.section.graphs, index);
}

static const char *
graph_name (const struct afdo_unit *unit, uint32_t index)
{
  return afdo_graph_table_name (&unit->store.file.section.graphs, index);
}

/* Return how many graphs UNIT's profile has, if its compiler would make such
   graphs, or else 0.  */

static uint32_t
count_graphs (const struct afdo_unit *unit)
{
  const struct afdo_section *section = &unit->store.file.section;

  return (section->metadata.producers >> unit->release & 1
	    ? section->graphs.length
	    : 0);
}

uint8_t *
afdo_function_describe (const struct afdo_function *function, const char *path,
			size_t *size, uint64_t *key)
{
  afdo_buffer buffer = { 0 };

  afdo_verify_body (&function->body);
  *key = afdo_graph_describe (&buffer, function->name.symbol,
			      function->shared ? 0 : afdo_unit_number (path),
			      &function->body.cfg);
  *size = buffer.length;
  return buffer.items;
}

bool
afdo_unit_was_split (struct afdo_unit *unit, const char *path,
		     const char *symbol)
{
  if (count_graphs (unit) == 0)
    return false;

  afdo_numbers numbers = afdo_store_find_graphs (
    &unit->store, symbol, afdo_gcc_name_length (symbol), true);
  bool here = false, split_here = false, split_anywhere = false;

  AFDO_VEC_FOR_EACH (number, numbers)
    {
      bool own = graph_unit (unit, *number) == afdo_unit_number (path);
      bool is_part = afdo_is_split_part (graph_name (unit, *number));

      here |= own;
      split_here |= own && is_part;
      split_anywhere |= is_part;
    }
  AFDO_VEC_FREE (numbers);
  return here ? split_here : split_anywhere;
}

/* Append graph number INDEX of UNIT to GRAPHS, unless it is damaged.  */

static void
load_graph (struct afdo_unit *unit, uint32_t index, graph_list *graphs)
{
  struct afdo_graph *graph = afdo_store_graph (&unit->store, index);

  if (!graph)
    return;
  AFDO_VEC_PUSH (unit->graphs, graph);
  AFDO_VEC_PUSH (*graphs, graph);
  if (graph->state == AFDO_GRAPH_RAN)
    afdo_add_priors (unit, graph);
}

/* Likewise if it belongs to OWNER, and is of no function that UNIT has.  */

static void
load_orphan (struct afdo_unit *unit, uint32_t index, uint32_t owner,
	     graph_list *graphs)
{
  if (graph_unit (unit, index) == owner
      && !afdo_unit_find (unit, graph_name (unit, index)))
    load_graph (unit, index, graphs);
}

/* The graphs that have the name of a function, under any number.  */

struct namesakes
{
  graph_list graphs;

  /* True if they are of its own unit.  Others serve only if it has none.  */
  bool own;

  /* True if any of them ran, and if the function has changed since.  */
  bool ran, changed;
};

/* Return those of FUNCTION in UNIT.  */

static struct namesakes
load_namesakes (struct afdo_unit *unit, const struct afdo_function *function)
{
  const char *symbol = function->name.symbol;
  size_t length = afdo_length_without_number (symbol);
  afdo_numbers numbers = afdo_store_find_graphs (
    &unit->store, symbol, length, length == afdo_gcc_name_length (symbol));
  struct namesakes found = { 0 };

  AFDO_VEC_FOR_EACH (number, numbers)
    if (graph_unit (unit, *number) == (function->shared ? 0 : unit->number))
      load_graph (unit, *number, &found.graphs);
  found.own = found.graphs.length > 0;
  AFDO_VEC_FOR_EACH (number, numbers)
    if (!found.own && found.graphs.length < MAX_CANDIDATES)
      load_graph (unit, *number, &found.graphs);
  AFDO_VEC_FOR_EACH (graph, found.graphs)
    found.ran |= (*graph)->state == AFDO_GRAPH_RAN;
  AFDO_VEC_FREE (numbers);
  return found;
}

/* Add to EVIDENCE that SLOT of the function ran as often as OLD_SLOT of
   GRAPH, if that is known.  A share of merged code is only a hint.  */

static void
observe (struct afdo_evidence_set *evidence, uint32_t slot,
	 const struct afdo_graph *graph, uint32_t old_slot)
{
  const struct afdo_slot *old = &graph->slots[old_slot];
  struct afdo_observation count = { slot, old->count, 1, TAG_DEFICIT_COST };
  struct afdo_observation hint
    = { slot, afdo_saturating_add (old->count, old->share), 0, 0 };

  if (old->seen && (old->count != 0 || old->share == 0))
    AFDO_VEC_PUSH (evidence->observations, count);
  if (old->share != 0)
    AFDO_VEC_PUSH (evidence->observations, hint);
}

void
afdo_match_graph (const struct afdo_unit *unit, struct afdo_function *function,
		  const struct afdo_graph *graph)
{
  struct afdo_evidence_set evidence
    = { .method = AFDO_BY_BLOCK, .source = graph->name, .coverage = 1 };

  if (graph->state == AFDO_GRAPH_NEVER_EXECUTED)
    function->match = (struct afdo_match){ .method = AFDO_NEVER_EXECUTED,
					   .fit = 1,
					   .source = graph->name };
  if (graph->state != AFDO_GRAPH_RAN
      || afdo_cfg_n_slots (&graph->cfg)
	   != afdo_cfg_n_slots (&function->body.cfg))
    return;

  for (uint32_t slot = 0; slot < afdo_cfg_n_slots (&graph->cfg); slot++)
    observe (&evidence, slot, graph, slot);
  AFDO_VEC_FOR_EACH (target, graph->targets)
    AFDO_VEC_PUSH (
      evidence.targets,
      (struct afdo_call_target){ target->call, target->name, target->count });
  afdo_unit_conclude (unit, function, &evidence, 0);
}

/* Add to EVIDENCE that BLOCK of CFG was OLD_BLOCK of GRAPH.  So were its edges
   if it has the same test, and its indirect calls in order.  */

static void
observe_block (struct afdo_evidence_set *evidence, const struct afdo_cfg *cfg,
	       uint32_t block, const struct afdo_graph *graph,
	       uint32_t old_block)
{
  const struct afdo_cfg *old = &graph->cfg;
  const struct afdo_cfg_block *was = &old->blocks[old_block];
  uint32_t old_edge = was->first_edge, old_call = was->first_call;

  observe (evidence, block, graph, old_block);
  if (afdo_is_condition (cfg, block) && afdo_is_condition (old, old_block)
      && cfg->blocks[block].test == was->test)
    AFDO_FOR_EACH_EDGE (edge, cfg, block)
      observe (evidence, afdo_edge_slot (cfg, edge), graph,
	       afdo_edge_slot (old, old_edge++));

  AFDO_FOR_EACH_CALL (call, cfg, block)
    if (cfg->calls[call] == AFDO_INDIRECT_CALL)
      {
	while (old_call < was[1].first_call
	       && old->calls[old_call] != AFDO_INDIRECT_CALL)
	  old_call++;
	AFDO_VEC_FOR_EACH (target, graph->targets)
	  if (target->call == old_call && old_call < was[1].first_call)
	    AFDO_VEC_PUSH (
	      evidence->targets,
	      (struct afdo_call_target){ call, target->name, target->count });
	old_call++;
      }
}

/* Add to EVIDENCE what GRAPH says of the blocks of CFG that it is more sure of
   than KNOWN says, and update that.  If WHOLE, the two have the same entry. */

static void
observe_changed (struct afdo_evidence_set *evidence,
		 const struct afdo_cfg *cfg, const struct afdo_graph *graph,
		 bool whole, enum afdo_likeness *known)
{
  struct afdo_block_pair *pairs = afdo_align_blocks (&graph->cfg, cfg, whole);

  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    if (pairs[block].likeness > known[block])
      {
	known[block] = pairs[block].likeness;
	observe_block (evidence, cfg, block, graph, pairs[block].old_block);
      }
  free (pairs);
}

/* Return the share of the code of CFG that is recognized, going by what is
   KNOWN of each block.  */

static double
coverage (const struct afdo_cfg *cfg, const enum afdo_likeness *known)
{
  static const double credits[] = { [AFDO_SAME_PLACE] = PLACE_CREDIT,
				    [AFDO_SIMILAR] = SIMILAR_CREDIT,
				    [AFDO_IDENTICAL] = 1 };
  double found = 0, total = 0;

  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    if (cfg->blocks[block].content != 0)
      {
	found += credits[known[block]];
	total++;
      }
  return total > 0 ? found / total : credits[AFDO_SAME_PLACE];
}

/* Return the evidence for FUNCTION in BEST and in those of the GRAPHS that
   are other pieces of the same function.  If EXTRACTED, it used to be only a
   piece of that.  */

static struct afdo_evidence_set
gather_changed (const struct afdo_function *function,
		const struct afdo_graph *best, const graph_list *graphs,
		bool extracted)
{
  const struct afdo_cfg *cfg = &function->body.cfg;
  enum afdo_likeness *known = xcalloc (cfg->n_blocks, sizeof *known);
  struct afdo_evidence_set evidence
    = { .method = AFDO_BY_CHANGED_BLOCK, .source = best->name };

  observe_changed (&evidence, cfg, best,
		   !extracted && !afdo_is_split_part (best->name)
		     && !afdo_is_split_part (function->name.symbol),
		   known);
  AFDO_VEC_FOR_EACH (graph, *graphs)
    if ((*graph)->state == AFDO_GRAPH_RAN && (*graph)->unit == best->unit
	&& afdo_is_split_part ((*graph)->name)
	     != afdo_is_split_part (best->name)
	&& afdo_same_function ((*graph)->name, best->name))
      observe_changed (&evidence, cfg, *graph, false, known);

  evidence.coverage = coverage (cfg, known);
  free (known);
  return evidence;
}

/* Match FUNCTION of UNIT with the one of the GRAPHS that is most like it, and
   return true, if that fits as well as MIN_FIT.  If EXTRACTED, it used to be
   only a piece of that.  */

static bool
match_changed (struct afdo_unit *unit, struct afdo_function *function,
	       const graph_list *graphs, bool extracted, double min_fit)
{
  struct afdo_evidence_set best = { .coverage = -1 };

  AFDO_VEC_FOR_EACH (graph, *graphs)
    if ((*graph)->state == AFDO_GRAPH_RAN
	&& (extracted || !afdo_is_split_part ((*graph)->name)
	    || afdo_is_split_part (function->name.symbol)))
      {
	struct afdo_evidence_set evidence
	  = gather_changed (function, *graph, graphs, extracted);
	bool better = evidence.coverage > best.coverage;

	afdo_evidence_free (better ? &best : &evidence);
	best = better ? evidence : best;
      }
  if (best.coverage >= min_fit)
    best.odds = afdo_revise_odds (unit, &function->body);
  return afdo_unit_conclude (unit, function, &best, min_fit);
}

/* Match FUNCTION of UNIT with the graphs of its NAMESAKES.  */

static void
match_by_name (struct afdo_unit *unit, struct afdo_function *function,
	       struct namesakes *namesakes)
{
  const graph_list *graphs = &namesakes->graphs;
  const struct afdo_graph *same = NULL;
  size_t size;
  uint64_t key;

  free (afdo_function_describe (function, unit->file, &size, &key));
  AFDO_VEC_FOR_EACH (graph, *graphs)
    if ((*graph)->key == key)
      same = *graph;
  namesakes->changed = namesakes->ran && !same;
  function->has_same_graph = same != NULL;
  function->has_other_graph = graphs->length > 0 && !same;

  /* Of a function that any unit may define, the linker may have kept a copy
     that was optimized differently.  */
  if (same
      && (same->state == AFDO_GRAPH_RAN || !function->shared
	  || !namesakes->ran))
    afdo_match_graph (unit, function, same);
  else if (!namesakes->own && function->local)
    match_changed (unit, function, graphs, false, MIN_RENAMED_BLOCK_FIT);
  else if (namesakes->ran
	   && !match_changed (unit, function, graphs, false, MIN_BLOCK_FIT))
    function->match.method = AFDO_MISMATCH;
}

/* Look for FUNCTION of UNIT, which any unit may define, as it was with other
   parameters.  Those overloads, which have the first LENGTH characters of
   its name, may still be there in other units.  */

static void
match_shared_overload (struct afdo_unit *unit, struct afdo_function *function,
		       size_t length)
{
  afdo_numbers numbers = afdo_store_find_graphs (
    &unit->store, function->name.symbol, length, false);
  graph_list overloads = { 0 };

  for (size_t i = 0; i < MIN (numbers.length, MAX_CANDIDATES); i++)
    load_orphan (unit, numbers.items[i], 0, &overloads);
  match_changed (unit, function, &overloads, false, MIN_RENAMED_BLOCK_FIT);
  AFDO_VEC_FREE (overloads);
  AFDO_VEC_FREE (numbers);
}

/* Look for FUNCTION of UNIT among the ORPHANS: its overloads, which have the
   first LENGTH characters of its name, or if there are none, all of about its
   size.  */

static void
match_renamed (struct afdo_unit *unit, struct afdo_function *function,
	       const graph_list *orphans, size_t length)
{
  uint32_t size = function->body.cfg.n_blocks;
  graph_list candidates = { 0 };

  AFDO_VEC_FOR_EACH (graph, *orphans)
    if (length > 0
	&& strncmp ((*graph)->name, function->name.symbol, length) == 0)
      AFDO_VEC_PUSH (candidates, *graph);

  bool overloaded = candidates.length > 0;
  AFDO_VEC_FOR_EACH (graph, *orphans)
    if (!overloaded && (*graph)->state == AFDO_GRAPH_RAN
	&& (*graph)->cfg.n_blocks <= 2 * size
	&& (2 * (*graph)->cfg.n_blocks >= size
	    || afdo_is_split_part ((*graph)->name)))
      AFDO_VEC_PUSH (candidates, *graph);
  candidates.length = MIN (candidates.length, MAX_CANDIDATES);
  match_changed (unit, function, &candidates, false,
		 overloaded ? MIN_BLOCK_FIT : MIN_RENAMED_BLOCK_FIT);
  AFDO_VEC_FREE (candidates);
}

/* Return true if CALLER calls CALLEE.  */

static bool
calls (const struct afdo_function *caller, const struct afdo_function *callee)
{
  for (uint32_t call = 0; call < caller->body.cfg.n_calls; call++)
    if (caller->body.callees[call].function == callee)
      return true;
  return false;
}

/* Look for FUNCTION of UNIT within the old versions of its callers.  The
   NAMESAKES are by function.  */

static void
match_extracted (struct afdo_unit *unit, struct afdo_function *function,
		 const struct namesakes *namesakes)
{
  graph_list hosts = { 0 };

  for (size_t i = 0; i < unit->functions.length; i++)
    if (namesakes[i].changed && calls (unit->functions.items[i], function))
      AFDO_VEC_FOR_EACH (graph, namesakes[i].graphs)
	AFDO_VEC_PUSH (hosts, *graph);
  hosts.length = MIN (hosts.length, MAX_CANDIDATES);
  match_changed (unit, function, &hosts, true, MIN_RENAMED_BLOCK_FIT);
  AFDO_VEC_FREE (hosts);
}

/* If FUNCTION of UNIT has no counts under its own name, look for it under
   others.  The NAMESAKES are by function, and the ORPHANS have none.  */

static void
match_by_likeness (struct afdo_unit *unit, struct afdo_function *function,
		   const struct namesakes *namesakes,
		   const graph_list *orphans)
{
  const struct afdo_function *clone = NULL;
  size_t length = afdo_overload_length (&function->name);

  while (function->match.method <= AFDO_NEVER_EXECUTED
	 && (clone = afdo_next_target_clone (unit, function, clone)))
    match_changed (unit, function, &namesakes[clone->number].graphs, false,
		   MIN_BLOCK_FIT);

  /* One that no longer fits may have taken in a helper that is larger than
     itself.  */
  if (function->match.method >= AFDO_NEVER_EXECUTED)
    return;
  if (!function->shared)
    match_renamed (unit, function, orphans, length);
  else if (length > 0)
    match_shared_overload (unit, function, length);
  if (function->match.method == AFDO_ABSENT)
    match_extracted (unit, function, namesakes);
}

size_t
afdo_unit_match_blocks (struct afdo_unit *unit)
{
  uint32_t n_graphs = count_graphs (unit);

  if (n_graphs == 0)
    return 0;

  struct afdo_function **functions = unit->functions.items;
  size_t n = unit->functions.length, n_matched = 0;
  struct namesakes *namesakes = XNEWVEC (struct namesakes, n);
  graph_list orphans = { 0 };

  /* Any of these graphs may give priors to another function.  */
  for (size_t i = 0; i < n; i++)
    namesakes[i] = load_namesakes (unit, functions[i]);
  for (uint32_t index = 0; index < n_graphs; index++)
    load_orphan (unit, index, unit->number, &orphans);

  for (size_t i = 0; i < n; i++)
    match_by_name (unit, functions[i], &namesakes[i]);
  for (size_t i = 0; i < n; i++)
    match_by_likeness (unit, functions[i], namesakes, &orphans);
  for (size_t i = 0; i < n; i++)
    {
      n_matched += functions[i]->match.method >= AFDO_NEVER_EXECUTED;
      AFDO_VEC_FREE (namesakes[i].graphs);
    }
  AFDO_VEC_FREE (orphans);
  free (namesakes);
  return n_matched;
}
