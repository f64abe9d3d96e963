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

#include "match/align_blocks.h"
#include "match/names.h"
#include "match/new_code.h"
#include "match/verify.h"
#include "profile/graph_table.h"

/* A copy that optimization made without its tag leaves a count too low.  It
   takes code that has moved to make one too high, which is much rarer.  */
#define EXCESS_COST 1
#define BLOCK_DEFICIT_COST 4
#define EDGE_DEFICIT_COST 6

/* The least fit of a changed function.  */
#define MIN_FIT 0.4

/* Likewise for one of another name or unit, if it has so many blocks, and if
   it has fewer and so resembles others more easily.  */
#define DISTINCTIVE_BLOCKS 12
#define MIN_RENAMED_FIT 0.5
#define MIN_SMALL_RENAMED_FIT 0.75

/* The most graphs that are tried as a function's old version.  */
#define MAX_RENAME_CANDIDATES 64

typedef AFDO_VEC (const struct afdo_graph *) graph_list;

static const struct afdo_cursor *
graph_table (const struct afdo_unit *unit)
{
  return &unit->store.file.section.graphs;
}

/* Return the unit that the graph of FUNCTION has, if it is defined in the one
   whose main file is PATH.  */

static uint32_t
graph_unit (const struct afdo_function *function, const char *path)
{
  return function->shared ? 0 : afdo_unit_number (path);
}

uint8_t *
afdo_function_describe (const struct afdo_function *function, const char *path,
			size_t *size, uint64_t *key)
{
  afdo_buffer buffer = { 0 };

  afdo_verify_cfg (&function->body.cfg);
  *key
    = afdo_graph_describe (&buffer, function->name.symbol,
			   graph_unit (function, path), &function->body.cfg);
  *size = buffer.length;
  return buffer.items;
}

/* Append to NUMBERS those of the graphs of UNIT whose names begin with the
   first LENGTH characters of NAME.  If WHOLE, that must be all of the name
   of their function.  */

static void
find_graphs (const struct afdo_unit *unit, const char *name, size_t length,
	     bool whole, afdo_numbers *numbers)
{
  const struct afdo_cursor *table = graph_table (unit);
  char *prefix = xstrndup (name, length);

  for (uint32_t i = afdo_graph_table_find (table, prefix);
       i < afdo_graph_table_length (table); i++)
    {
      const char *found = afdo_graph_table_name (table, i);
      if (strncmp (found, prefix, length) != 0
	  || (whole && (unsigned char) found[length] > '.'))
	break;
      if (!whole || afdo_gcc_name_length (found) == length)
	AFDO_VEC_PUSH (*numbers, i);
    }
  free (prefix);
}

bool
afdo_unit_was_split (const struct afdo_unit *unit, const char *symbol)
{
  afdo_numbers numbers = { 0 };
  bool split = false, here = false, split_elsewhere = false;

  if (afdo_unit_has_graphs (unit))
    find_graphs (unit, symbol, afdo_gcc_name_length (symbol), true, &numbers);
  AFDO_VEC_FOR_EACH (number, numbers)
    {
      uint32_t owner = afdo_graph_table_unit (graph_table (unit), *number);
      bool is_part = afdo_is_split_part (
	afdo_graph_table_name (graph_table (unit), *number));

      here |= owner == unit->number;
      *(owner == unit->number ? &split : &split_elsewhere) |= is_part;
    }
  AFDO_VEC_FREE (numbers);
  return here ? split : split_elsewhere;
}

/* Append graph number INDEX of UNIT to GRAPHS, unless it is damaged.  */

static void
load_graph (struct afdo_unit *unit, uint32_t index, graph_list *graphs)
{
  struct afdo_graph *graph = afdo_store_graph (&unit->store, index);

  if (graph)
    {
      AFDO_VEC_PUSH (unit->graphs, graph);
      AFDO_VEC_PUSH (*graphs, graph);
    }
}

/* Append to GRAPHS those with FUNCTION's name, under any number: the ones of
   its own unit, or if there are none, any.  Return true in the first case.  */

static bool
load_namesakes (struct afdo_unit *unit, const struct afdo_function *function,
		graph_list *graphs)
{
  const char *symbol = function->name.symbol;
  uint32_t own = graph_unit (function, unit->file);
  size_t length = afdo_length_without_number (symbol);
  afdo_numbers numbers = { 0 };

  find_graphs (unit, symbol, length, length == afdo_gcc_name_length (symbol),
	       &numbers);
  AFDO_VEC_FOR_EACH (number, numbers)
    if (afdo_graph_table_unit (graph_table (unit), *number) == own)
      load_graph (unit, *number, graphs);

  bool found = graphs->length > 0;
  AFDO_VEC_FOR_EACH (number, numbers)
    if (!found && graphs->length < MAX_RENAME_CANDIDATES)
      load_graph (unit, *number, graphs);
  AFDO_VEC_FREE (numbers);
  return found;
}

/* Add to EVIDENCE that SLOT of the function ran as often as OLD_SLOT of
   GRAPH, if that is known.  */

static void
observe (struct afdo_evidence_set *evidence, uint32_t slot,
	 const struct afdo_graph *graph, uint32_t old_slot)
{
  const struct afdo_slot *old = &graph->slots[old_slot];
  bool is_block = old_slot < graph->cfg.n_blocks;

  if (old->seen && (old->count != 0 || old->share == 0))
    AFDO_VEC_PUSH (evidence->observations,
		   (struct afdo_observation){ slot, old->count, EXCESS_COST,
					      is_block ? BLOCK_DEFICIT_COST
						       : EDGE_DEFICIT_COST });
  if (old->share != 0)
    AFDO_VEC_PUSH (
      evidence->observations,
      (struct afdo_observation){
	slot, afdo_saturating_add (old->count, old->share), 0, 0 });
}

/* Add to EVIDENCE that CALL reached what OLD_CALL of GRAPH did.  */

static void
observe_call (struct afdo_evidence_set *evidence, uint32_t call,
	      const struct afdo_graph *graph, uint32_t old_call)
{
  AFDO_VEC_FOR_EACH (target, graph->targets)
    if (target->call == old_call)
      AFDO_VEC_PUSH (evidence->targets, (struct afdo_call_target){
					  call, target->name, target->count });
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

/* Add to EVIDENCE what GRAPH says of the edges out of BLOCK of CFG, given
   the PAIRS of their blocks.  */

static void
observe_edges (struct afdo_evidence_set *evidence, const struct afdo_cfg *cfg,
	       uint32_t block, const struct afdo_graph *graph,
	       const struct afdo_block_pair *pairs)
{
  const struct afdo_cfg *old = &graph->cfg;
  uint32_t old_block = pairs[block].old_block;

  /* Only conditions have counts on their edges.  */
  if (afdo_block_n_edges (cfg, block) != 2
      || afdo_block_n_edges (old, old_block) != 2)
    return;

  bool same_test = cfg->blocks[block].test == old->blocks[old_block].test;
  AFDO_FOR_EACH_EDGE (edge, cfg, block)
    AFDO_FOR_EACH_EDGE (old_edge, old, old_block)
      {
	const struct afdo_block_pair *next = &pairs[cfg->edges[edge]];
	if (same_test ? (edge - cfg->blocks[block].first_edge
			 == old_edge - old->blocks[old_block].first_edge)
		      : (next->likeness > AFDO_SAME_PLACE
			 && next->old_block == old->edges[old_edge]))
	  observe (evidence, afdo_edge_slot (cfg, edge), graph,
		   afdo_edge_slot (old, old_edge));
      }
}

/* Likewise for the indirect calls in BLOCK, which was OLD_BLOCK.  */

static void
observe_calls (struct afdo_evidence_set *evidence, const struct afdo_cfg *cfg,
	       uint32_t block, const struct afdo_graph *graph,
	       uint32_t old_block)
{
  const struct afdo_cfg *old = &graph->cfg;
  uint32_t old_call = old->blocks[old_block].first_call;
  uint32_t end = old->blocks[old_block + 1].first_call;

  AFDO_FOR_EACH_CALL (call, cfg, block)
    if (cfg->calls[call] == AFDO_INDIRECT_CALL)
      {
	while (old_call < end && old->calls[old_call] != AFDO_INDIRECT_CALL)
	  old_call++;
	if (old_call < end)
	  observe_call (evidence, call, graph, old_call++);
      }
}

/* Add to EVIDENCE what GRAPH says of the blocks of FUNCTION that it is more
   sure of than KNOWN says, and update that.  If WHOLE, the two have the same
   entry.  */

static void
observe_changed (struct afdo_evidence_set *evidence,
		 const struct afdo_function *function,
		 const struct afdo_graph *graph, bool whole,
		 enum afdo_likeness *known)
{
  const struct afdo_cfg *cfg = &function->body.cfg;
  struct afdo_block_pair *pairs = afdo_align_blocks (&graph->cfg, cfg, whole);

  for (uint32_t block = 0; block < cfg->n_blocks; block++)
    if (pairs[block].likeness > known[block])
      {
	known[block] = pairs[block].likeness;
	observe (evidence, block, graph, pairs[block].old_block);
	observe_edges (evidence, cfg, block, graph, pairs);
	observe_calls (evidence, cfg, block, graph, pairs[block].old_block);
      }
  free (pairs);
}

/* Return the share of the code of CFG that is recognized, going by what is
   KNOWN of each block.  */

static double
coverage (const struct afdo_cfg *cfg, const enum afdo_likeness *known)
{
  static const double credits[]
    = { [AFDO_SAME_PLACE] = 0.4, [AFDO_SIMILAR] = 0.8, [AFDO_IDENTICAL] = 1 };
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

  observe_changed (&evidence, function, best,
		   !extracted && !afdo_is_split_part (best->name)
		     && !afdo_is_split_part (function->name.symbol),
		   known);
  AFDO_VEC_FOR_EACH (graph, *graphs)
    if ((*graph)->state == AFDO_GRAPH_RAN && (*graph)->unit == best->unit
	&& afdo_is_split_part ((*graph)->name)
	     != afdo_is_split_part (best->name)
	&& afdo_same_function ((*graph)->name, best->name))
      observe_changed (&evidence, function, *graph, false, known);

  evidence.coverage = coverage (cfg, known);
  free (known);
  return evidence;
}

/* Match FUNCTION of UNIT with the one of the GRAPHS that is most like it, if
   that fits as well as MIN_FIT.  If EXTRACTED, it used to be only a piece of
   that.  Return that graph, or NULL.  */

static const struct afdo_graph *
match_changed (struct afdo_unit *unit, struct afdo_function *function,
	       const graph_list *graphs, bool extracted, double min_fit)
{
  const struct afdo_graph *best = NULL;
  struct afdo_evidence_set best_evidence = { 0 };

  AFDO_VEC_FOR_EACH (graph, *graphs)
    {
      if ((*graph)->state != AFDO_GRAPH_RAN
	  || (afdo_is_split_part ((*graph)->name) && !extracted
	      && !afdo_is_split_part (function->name.symbol)))
	continue;

      struct afdo_evidence_set evidence
	= gather_changed (function, *graph, graphs, extracted);
      if (!best || evidence.coverage > best_evidence.coverage
	  || (evidence.coverage == best_evidence.coverage
	      && afdo_graph_max_count (*graph) > afdo_graph_max_count (best)))
	{
	  afdo_evidence_free (&best_evidence);
	  best_evidence = evidence;
	  best = *graph;
	}
      else
	afdo_evidence_free (&evidence);
    }
  if (best)
    best_evidence.guesses = afdo_revise_guesses (unit, &function->body);
  return (best && afdo_unit_conclude (unit, function, &best_evidence, min_fit)
	    ? best
	    : NULL);
}

static double
min_renamed_fit (const struct afdo_function *function)
{
  return (function->body.cfg.n_blocks >= DISTINCTIVE_BLOCKS
	    ? MIN_RENAMED_FIT
	    : MIN_SMALL_RENAMED_FIT);
}

/* The graphs that have the name of a function.  */

struct namesakes
{
  graph_list graphs;

  /* True if they are of its own unit.  */
  bool own;

  /* True if it ran, and has changed since.  */
  bool changed;

  /* True if it cannot have had another name, but for its parameters.  */
  bool overloaded;
};

/* Match FUNCTION of UNIT with the graphs of its NAMESAKES.  */

static void
match_by_name (struct afdo_unit *unit, struct afdo_function *function,
	       struct namesakes *namesakes)
{
  const graph_list *graphs = &namesakes->graphs;
  const struct afdo_graph *same = NULL;
  bool ran = false;
  size_t size;
  uint64_t key;

  free (afdo_function_describe (function, unit->file, &size, &key));
  AFDO_VEC_FOR_EACH (graph, *graphs)
    {
      ran |= (*graph)->state == AFDO_GRAPH_RAN;
      if ((*graph)->key == key)
	same = *graph;
    }

  namesakes->changed = ran && !same;

  /* Of a function that any unit may define, the linker may have kept a copy
     that was optimized differently.  */
  if (same && (same->state == AFDO_GRAPH_RAN || !function->shared || !ran))
    afdo_match_graph (unit, function, same);
  else if (namesakes->own || !function->local)
    {
      if (!match_changed (unit, function, graphs, false, MIN_FIT) && ran)
	function->match.method = AFDO_MISMATCH;
    }
  else
    match_changed (unit, function, graphs, false, min_renamed_fit (function));
}

/* Append to GRAPHS those among NUMBERS that belong to OWNER and are of no
   function that UNIT has.  */

static void
load_orphans (struct afdo_unit *unit, const afdo_numbers *numbers,
	      uint32_t owner, graph_list *graphs)
{
  AFDO_VEC_FOR_EACH (number, *numbers)
    if (afdo_graph_table_unit (graph_table (unit), *number) == owner
	&& !afdo_unit_find (
	  unit, afdo_graph_table_name (graph_table (unit), *number)))
      load_graph (unit, *number, graphs);
}

/* Match FUNCTION of UNIT with one of the ORPHANS of about its size, if that
   fits as well as MIN_FIT, and take it off the list.  Its name must begin with
   the first LENGTH characters of FUNCTION's.  Return true if any does.  */

static bool
match_orphan (struct afdo_unit *unit, struct afdo_function *function,
	      graph_list *orphans, size_t length, double min_fit)
{
  uint32_t n_blocks = function->body.cfg.n_blocks;
  graph_list candidates = { 0 };
  bool any = false;

  AFDO_VEC_FOR_EACH (graph, *orphans)
    {
      if (strncmp ((*graph)->name, function->name.symbol, length) != 0)
	continue;
      any = true;
      if (candidates.length < MAX_RENAME_CANDIDATES
	  && (*graph)->state == AFDO_GRAPH_RAN
	  && (length > 0
	      || ((*graph)->cfg.n_blocks <= 2 * n_blocks
		  && (2 * (*graph)->cfg.n_blocks >= n_blocks
		      || afdo_is_split_part ((*graph)->name)))))
	AFDO_VEC_PUSH (candidates, *graph);
    }

  const struct afdo_graph *taken
    = match_changed (unit, function, &candidates, false, min_fit);
  for (size_t i = 0; taken && i < orphans->length; i++)
    if (orphans->items[i] == taken)
      orphans->items[i] = orphans->items[--orphans->length];
  AFDO_VEC_FREE (candidates);
  return any;
}

/* Look for FUNCTION of UNIT as it was with other parameters, among the ORPHANS
   unless any unit may define it.  Return true if no other name can have been
   its own.  */

static bool
match_overload (struct afdo_unit *unit, struct afdo_function *function,
		graph_list *orphans)
{
  size_t length = afdo_overload_length (&function->name);

  if (length == 0)
    return function->shared;
  if (!function->shared)
    return match_orphan (unit, function, orphans, length, MIN_FIT);

  /* These may still be there, in other units.  */
  afdo_numbers numbers = { 0 };
  graph_list overloads = { 0 };
  find_graphs (unit, function->name.symbol, length, false, &numbers);
  numbers.length = MIN (numbers.length, MAX_RENAME_CANDIDATES);
  load_orphans (unit, &numbers, 0, &overloads);
  match_orphan (unit, function, &overloads, length,
		min_renamed_fit (function));
  AFDO_VEC_FREE (overloads);
  AFDO_VEC_FREE (numbers);
  return true;
}

static bool
calls (const struct afdo_function *caller, const struct afdo_function *callee)
{
  for (uint32_t call = 0; call < caller->body.cfg.n_calls; call++)
    if (caller->body.callees[call].function == callee)
      return true;
  return false;
}

/* Look for FUNCTION of UNIT within the old versions of its callers.  The
   NAMESAKES are by entry.  */

static void
match_extracted (struct afdo_unit *unit, struct afdo_function *function,
		 const struct namesakes *namesakes)
{
  graph_list hosts = { 0 };

  for (size_t i = 0; i < unit->entries.length; i++)
    if (namesakes[i].changed
	&& calls (unit->entries.items[i]->function, function))
      AFDO_VEC_FOR_EACH (graph, namesakes[i].graphs)
	if (hosts.length < MAX_RENAME_CANDIDATES)
	  AFDO_VEC_PUSH (hosts, *graph);
  match_changed (unit, function, &hosts, true, min_renamed_fit (function));
  AFDO_VEC_FREE (hosts);
}

/* Give FUNCTION of UNIT, a target clone with no counts, those of another that
   ran.  The NAMESAKES are by entry.  */

static void
match_target_clone (struct afdo_unit *unit, struct afdo_function *function,
		    const struct namesakes *namesakes)
{
  for (size_t i = 0; i < unit->entries.length; i++)
    if (function->match.method <= AFDO_NEVER_EXECUTED
	&& afdo_unit_are_target_clones (unit, function,
					unit->entries.items[i]->function))
      match_changed (unit, function, &namesakes[i].graphs, false, MIN_FIT);
}

/* Match the functions of UNIT.  The NAMESAKES are by entry.  */

static void
match_functions (struct afdo_unit *unit, struct namesakes *namesakes,
		 graph_list *orphans)
{
  struct afdo_entry **entries = unit->entries.items;

  for (size_t i = 0; i < unit->entries.length; i++)
    match_by_name (unit, entries[i]->function, &namesakes[i]);
  AFDO_VEC_FOR_EACH (entry, unit->entries)
    if (afdo_unit_is_target_clone (unit, (*entry)->function))
      match_target_clone (unit, (*entry)->function, namesakes);
  for (size_t i = 0; i < unit->entries.length; i++)
    if (entries[i]->function->match.method < AFDO_NEVER_EXECUTED)
      namesakes[i].overloaded
	= match_overload (unit, entries[i]->function, orphans);

  /* A function that no longer fits may have taken in a helper that is larger
     than itself.  */
  for (size_t i = 0; i < unit->entries.length; i++)
    if (entries[i]->function->match.method < AFDO_NEVER_EXECUTED
	&& !namesakes[i].overloaded)
      match_orphan (unit, entries[i]->function, orphans, 0,
		    min_renamed_fit (entries[i]->function));
  AFDO_VEC_FOR_EACH (entry, unit->entries)
    if ((*entry)->function->match.method == AFDO_ABSENT)
      match_extracted (unit, (*entry)->function, namesakes);
}

size_t
afdo_unit_match_blocks (struct afdo_unit *unit)
{
  if (!afdo_unit_has_graphs (unit))
    return 0;

  size_t n = unit->entries.length, n_matched = 0;
  struct namesakes *namesakes = XCNEWVEC (struct namesakes, n);
  afdo_numbers numbers = { 0 };
  graph_list orphans = { 0 };

  /* Any of these graphs may give priors to another function.  */
  afdo_store_prepare (&unit->store);
  for (size_t i = 0; i < n; i++)
    namesakes[i].own = load_namesakes (unit, unit->entries.items[i]->function,
				       &namesakes[i].graphs);
  for (uint32_t i = 0; i < afdo_graph_table_length (graph_table (unit)); i++)
    AFDO_VEC_PUSH (numbers, i);
  load_orphans (unit, &numbers, unit->number, &orphans);

  match_functions (unit, namesakes, &orphans);
  for (size_t i = 0; i < n; i++)
    {
      n_matched += unit->entries.items[i]->function->match.method
		   >= AFDO_NEVER_EXECUTED;
      AFDO_VEC_FREE (namesakes[i].graphs);
    }
  AFDO_VEC_FREE (orphans);
  AFDO_VEC_FREE (numbers);
  free (namesakes);
  return n_matched;
}

struct afdo_activity
afdo_block_activity (struct afdo_unit *unit, const char *symbol)
{
  uint32_t index = afdo_graph_table_find (graph_table (unit), symbol);
  struct afdo_activity activity = { 0 };

  if (index == afdo_graph_table_length (graph_table (unit))
      || strcmp (afdo_graph_table_name (graph_table (unit), index), symbol)
	   != 0)
    return activity;

  struct afdo_graph *graph = afdo_store_graph (&unit->store, index);
  if (graph && graph->cfg.n_edges > 0)
    activity = (struct afdo_activity){ graph->slots[graph->cfg.edges[0]].count,
				       afdo_graph_max_count (graph) };
  afdo_graph_free (graph);
  return activity;
}
