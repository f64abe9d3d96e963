/* From machine block counts to a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each function is handled alone, by whichever thread reads its unit, and
   goes into that thread's own profile.  Its scopes become a tree of instances,
   its rows become occurrences of locations (symbolize_occurrences.c), and
   those give the counts of positions (symbolize_positions.c) and of lines
   (symbolize_lines.c).  Calls wait until the end, when every callee has a
   name.  */

#include "symbolize/symbolize.h"

#include "profile/fingerprint.h"
#include "support/parallel.h"
#include "support/sorted_search.h"
#include "support/symbol_name.h"
#include "symbolize/block_tags.h"
#include "symbolize/symbolize_body.h"
#include "symbolize/symbolize_names.h"
#include "symbolize/fingerprint_rows.h"

/* A call whose callee has no symbol yet.  */

struct pending_call
{
  struct afdo_instance *caller;
  struct afdo_position position;
  const struct counted_call *call;
};

/* The tree of one machine function.  */

struct root
{
  struct afdo_instance *instance;
  const struct elf_function *function;
};

struct worker
{
  const struct function_names *names;
  struct afdo_profile *profile;
  struct body body;
  AFDO_VEC (struct pending_call) calls;
  AFDO_VEC (struct root) roots;

  /* What inlined_symbol has found for each definition, in C and in C++.  */
  AFDO_VEC (const struct afdo_symbol *) inlined;
};

/* A part that never ran, as one block with a count of 0.  */

struct unexecuted_part
{
  struct counted_function function;
  struct counted_block block;
};

struct symbolizer
{
  const struct block_counts *counts;
  const struct elf_image *image;
  struct debug_info *info;
  struct afdo_diagnostics *diag;
  struct function_names names;

  /* The functions to visit, by address, and the unexecuted parts among them.
   */
  AFDO_VEC (const struct counted_function *) wanted;
  AFDO_VEC (struct unexecuted_part) unexecuted_parts;

  /* The others, while their fingerprints are taken.  */
  AFDO_VEC (const struct elf_function *) unexecuted;

  /* By function of the binary: its symbol in some worker's profile, once it
     has been visited.  */
  const struct afdo_symbol **symbols;

  /* The counts by block, until the workers have been joined.  */
  struct afdo_graphs graphs;

  /* One for each job.  The first has the profile that is wanted.  */
  struct worker *workers;
  unsigned jobs;
};

/* Return the size of FUNCTION, as a profile holds it.  */

static uint32_t
size_of (const struct elf_function *function)
{
  return MIN (function->end - function->start, UINT32_MAX);
}

/* Return the number that stands for the unit of DEFINITION, a scope of
   FUNCTION, or 0 if it is in a header.  */

static uint32_t
unit_number (const struct debug_function *function,
	     const struct debug_definition *definition)
{
  const char *dot = definition->file ? strrchr (definition->file, '.') : NULL;
  if (!dot || (dot[1] != 'c' && dot[1] != 'C'))
    return 0;

  /* Code made at link time has no unit of its own.  */
  const char *unit
    = (function->producer->lto || !function->unit_name ? definition->file
						       : function->unit_name);
  return afdo_unit_number (unit);
}

/* Return true if SCOPE of FUNCTION is a part that GCC split off its parent
   and then inlined back.  The call of a part is at the function's name, and a
   recursive one on that line comes after it.  */

static bool
is_rejoined_part (const struct debug_function *function,
		  const struct debug_scope *scope)
{
  const struct debug_definition *inner = scope->definition;
  const struct debug_definition *outer
    = function->scopes[scope->parent].definition;

  return (
    scope->call_line == outer->line && inner->line == outer->line
    && (outer->column == 0 || scope->call_column <= outer->column)
    && inner->file == outer->file
    && (inner == outer
	|| (inner->name && outer->name
	    && strcmp (inner->name, outer->name) == 0
	    && !inner->linkage_name == !outer->linkage_name
	    && (!inner->linkage_name
		|| !strcmp (inner->linkage_name, outer->linkage_name)))));
}

/* Return the symbol of WORKER's profile for the inlined copies of DEFINITION,
   which may be written in C++ if CXX.  */

static const struct afdo_symbol *
inlined_symbol (struct worker *worker,
		const struct debug_definition *definition, bool cxx)
{
  const char *name = definition->linkage_name ?: definition->name ?: "?";
  size_t index = 2 * definition->number + cxx;

  while (worker->inlined.length <= index)
    AFDO_VEC_PUSH (worker->inlined, NULL);

  /* A line that DWARF lacks is guessed afresh for each function.  */
  if (!worker->inlined.items[index] || definition->lineless)
    worker->inlined.items[index] = definition_symbol (
      worker->names, worker->profile, name, definition, cxx);
  return worker->inlined.items[index];
}

/* Return a new instance for the inlined scope number INDEX of WORKER's
   function.  */

static struct afdo_instance *
inline_scope (struct worker *worker, uint32_t index)
{
  const struct body *body = &worker->body;
  const struct debug_scope *scope = &body->debug->scopes[index];
  const struct debug_definition *definition = scope->definition;
  struct afdo_instance *caller = body->scopes.items[scope->parent].instance;
  const struct afdo_symbol *symbol
    = inlined_symbol (worker, definition, body->cxx);
  struct afdo_position position = body_position (
    body, scope->parent, scope->call_line, scope->call_discriminator);

  /* Two calls that DWARF gives the same position stay two calls.  */
  for (unsigned duplicates = 0;; duplicates++)
    {
      uint32_t length = caller->callsites.length;
      struct afdo_instance *instance
	= afdo_instance_inline (caller, position, symbol);
      if (caller->callsites.length > length
	  || duplicates == AFDO_MAX_DUPLICATES)
	return instance;
      position.discriminator += AFDO_DUPLICATE_STEP;
    }
}

/* Give each scope of WORKER's function an instance in the tree ROOT.  */

static void
make_instances (struct worker *worker, struct afdo_instance *root)
{
  struct body *body = &worker->body;
  const struct debug_function *function = body->debug;

  body->scopes.length = 0;
  for (uint32_t i = 0; i < function->n_scopes; i++)
    {
      const struct debug_scope *scope = &function->scopes[i];
      struct scope_info info
	= { .instance = root, .owner = i, .entry_column = UINT32_MAX };

      if (i > 0 && is_rejoined_part (function, scope))
	{
	  info.instance = body->scopes.items[scope->parent].instance;
	  info.owner = body->scopes.items[scope->parent].owner;
	}
      else if (i > 0)
	info.instance = inline_scope (worker, i);
      info.instance->unit = unit_number (function, scope->definition);
      AFDO_VEC_PUSH (body->scopes, info);
    }
}

/* Queue the calls of WORKER's function.  */

static void
queue_calls (struct worker *worker)
{
  const struct body *body = &worker->body;

  AFDO_VEC_FOR_EACH (call, body->counted->calls)
    {
      /* Even unused, a call of a part shows that this is half a function.  */
      if (call->count == 0 && !afdo_is_split_part (call->callee->name))
	continue;

      const struct debug_row *row = body_row_at (body, call->address);
      if (!row || row->line == 0 || !*call->callee->name)
	continue;

      struct pending_call pending
	= { body->scopes.items[row->scope].instance,
	    body_position (body, row->scope, row->line, row->discriminator),
	    call };
      AFDO_VEC_PUSH (worker->calls, pending);
    }
}

/* Return an unused out-of-line instance of SYMBOL in PROFILE.  A static
   function of a header can have a copy in each unit, and these are kept apart
   until all is counted.  */

static struct afdo_instance *
new_root (struct afdo_profile *profile, const struct afdo_symbol *symbol)
{
  return (symbol->function ? afdo_instance_new (symbol)
			   : afdo_profile_function (profile, symbol));
}

/* Fill the tree ROOT from the body that WORKER has begun.  */

static void
count_tree (struct worker *worker, struct afdo_instance *root)
{
  struct body *body = &worker->body;

  make_instances (worker, root);
  body_study_graph (body);
  body_find_occurrences (body);
  body_count_positions (body);
  body_count_lines (body);
  queue_calls (worker);

  AFDO_VEC_FOR_EACH (scope, body->scopes)
    {
      afdo_count_add (&scope->instance->head, scope->head);
      scope->instance->size += scope->size;
      scope->instance->flags = afdo_producer_bit (body->debug->producer);
    }
  root->head = body->counted->head;
  body_apply_names (body, worker->names);
}

/* Give the events of COUNTS that lie in BODY to their lines.  */

static void
place_events (const struct body *body, const struct block_counts *counts)
{
  const struct afdo_count_entry *events = counts->events.items;
  size_t next = 0, n = counts->events.length;
  uint64_t reached = 0;

  if (n == 0)
    return;
  AFDO_VEC_FOR_EACH (block, body->counted->blocks)
    {
      if (block->start != reached)
	next = COUNT_BELOW (counts->events, from, block->start);
      for (reached = block->end; next < n && events[next].from < reached;
	   next++)
	{
	  const struct debug_row *row = body_row_at (body, events[next].from);
	  if (!row || row->line == 0)
	    continue;

	  struct afdo_instance *instance
	    = body->scopes.items[row->scope].instance;
	  struct afdo_position at
	    = body_position (body, row->scope, row->line, 0);
	  at.discriminator = events[next].to;
	  afdo_count_add (afdo_counts_slot (&instance->events, at),
			  events[next].weight);
	}
    }
}

/* Take the fingerprints of the function that WORKER has just counted.  */

static void
take_fingerprints (struct worker *worker)
{
  const struct body *body = &worker->body;
  AFDO_VEC (const struct afdo_symbol *) symbols = { 0 };

  AFDO_VEC_FOR_EACH (scope, body->scopes)
    AFDO_VEC_PUSH (symbols, scope->instance->symbol);
  afdo_take_fingerprints (
    worker->profile, body->debug, symbols.items,
    AFDO_FINGERPRINT_COUNTED
      | (body->counted->symbol->has_namesake ? AFDO_FINGERPRINT_NAMESAKE : 0));
  AFDO_VEC_FREE (symbols);
}

/* A debug_visitor for the struct symbolizer CONTEXT.  */

static bool
visit_function (void *context, unsigned worker_index, size_t index,
		const struct debug_function *function)
{
  struct symbolizer *symbolizer = context;
  struct worker *worker = &symbolizer->workers[worker_index];
  struct body *body = &worker->body;
  const struct counted_function *counted = symbolizer->wanted.items[index];
  body_begin (body, counted, function);
  const struct afdo_symbol *symbol
    = definition_symbol (worker->names, worker->profile, function->name,
			 function->scopes[0].definition, body->cxx);
  struct afdo_instance *root = new_root (worker->profile, symbol);

  symbolizer->symbols[counted->symbol - symbolizer->names.functions] = symbol;
  worker->profile->metadata.producers
    |= afdo_producer_bit (function->producer);
  AFDO_VEC_PUSH (worker->roots, (struct root){ root, counted->symbol });

  count_tree (worker, root);
  place_events (body, symbolizer->counts);
  root->first_seen = counted->first_time;
  root->symbol_size = size_of (counted->symbol);
  take_fingerprints (worker);
  return true;
}

/* Return the symbol of PROFILE for FUNCTION.  */

static const struct afdo_symbol *
function_symbol (const struct symbolizer *symbolizer,
		 struct afdo_profile *profile,
		 const struct elf_function *function)
{
  const struct afdo_symbol *symbol
    = symbolizer->symbols[function - symbolizer->names.functions];

  return (symbol ? afdo_profile_symbol (profile, symbol->name, symbol->file)
		 : undescribed_symbol (profile, function));
}

/* Give WORKER's calls their callees.  */

static void
resolve_calls (const struct symbolizer *symbolizer, struct worker *worker)
{
  AFDO_VEC_FOR_EACH (pending, worker->calls)
    {
      const struct counted_call *call = pending->call;
      struct afdo_targets *targets
	= (call->indirect ? &pending->caller->targets
			  : &pending->caller->calls);
      const struct afdo_symbol *callee
	= function_symbol (symbolizer, worker->profile, call->callee);

      afdo_count_add (afdo_targets_slot (targets, pending->position, callee),
		      call->count);
    }
}

/* Finish the trees of WORKER.  Functions that were folded into one have its
   code, so each gets its counts.  */

static void
finish_roots (struct worker *worker)
{
  struct afdo_profile *profile = worker->profile;

  AFDO_VEC_FOR_EACH (root, worker->roots)
    {
      const struct afdo_symbol *symbol = root->instance->symbol;
      const struct elf_function *function = root->function;

      for (uint32_t i = 0; function->n_aliases && i <= function->n_aliases;
	   i++)
	{
	  const char *name = i ? function->aliases[i - 1] : function->name;
	  if (strcmp (name, symbol->name) != 0)
	    afdo_instance_add (
	      profile,
	      afdo_profile_function (
		profile, afdo_profile_symbol (profile, name, NULL)),
	      root->instance, 1, 1);
	}
    }
  AFDO_VEC_FOR_EACH (root, worker->roots)
    if (root->instance != root->instance->symbol->function)
      {
	afdo_instance_add (profile, root->instance->symbol->function,
			   root->instance, 1, 1);
	afdo_instance_free (root->instance);
      }
}

/* Return the share of the executed bytes that were in no visited function.
   Thunks do not count, as no option makes GCC describe them.  */

static double
unvisited_share (const struct symbolizer *symbolizer)
{
  double total = 0, unvisited = 0;

  AFDO_VEC_FOR_EACH (function, symbolizer->counts->functions)
    {
      double bytes = executed_bytes (function);

      total += bytes;
      if (!symbolizer->symbols[function->symbol - symbolizer->names.functions]
	  && !elf_function_is_thunk (function->symbol))
	unvisited += bytes;
    }
  return total > 0 ? unvisited / total : 0;
}

/* Add to PROFILE the functions that were not visited.  They have no counts,
   but those that ran without debug information, such as thunks, have a head.
 */

static void
add_unvisited (const struct symbolizer *symbolizer,
	       struct afdo_profile *profile)
{
  const struct function_names *names = &symbolizer->names;
  const struct counted_function *counted = symbolizer->counts->functions.items;
  size_t left = symbolizer->counts->functions.length;
  const struct elf_function **same_code = find_same_code (symbolizer->image);

  for (size_t i = 0; i < names->n_functions; i++)
    {
      const struct elf_function *function = &names->functions[i];
      bool ran = left > 0 && counted->symbol == function;

      if (!symbolizer->symbols[i] && !function->parent && *function->name
	  && !afdo_count_table_get (&symbolizer->counts->unknown,
				    function->start, 0))
	{
	  struct afdo_instance own
	    = { .head = ran ? MAX (counted->head, 1) : 0,
		.first_seen = ran ? counted->first_time : 0,
		.size = size_of (function) };
	  struct afdo_instance *instance = afdo_profile_function (
	    profile, undescribed_symbol (profile, function));
	  const struct elf_function *original = same_code[i];

	  afdo_instance_add_scalars (instance, &own, 1, 1);
	  if (original)
	    afdo_targets_slot (
	      &instance->calls, AFDO_FOLDED_INTO,
	      function_symbol (symbolizer, profile, original));
	}
      if (ran)
	counted++, left--;
    }
  free (same_code);
}

/* Choose the functions that SYMBOLIZER visits: those that ran, and the
   unexecuted parts that were split off them.  Only the rows of such a part can
   tell which lines of the function never ran.  */

static void
choose_wanted (struct symbolizer *symbolizer)
{
  const struct function_names *names = &symbolizer->names;
  const struct counted_function **chosen
    = XCNEWVEC (const struct counted_function *, names->n_functions + 1);
  bool *called = XCNEWVEC (bool, names->n_functions + 1);

  AFDO_VEC_FOR_EACH (function, symbolizer->counts->functions)
    {
      chosen[function->symbol - names->functions] = function;
      AFDO_VEC_FOR_EACH (call, function->calls)
	if (call->count == 0)
	  called[call->callee - names->functions] = true;
    }
  for (size_t i = 0; i < names->n_functions; i++)
    {
      const struct elf_function *part = &names->functions[i];
      if (called[i] && !chosen[i] && !part->parent
	  && afdo_is_split_part (part->name))
	AFDO_VEC_PUSH (
	  symbolizer->unexecuted_parts,
	  (struct unexecuted_part){
	    .function.symbol = part,
	    .block = { part->start, part->end - 1, part->end, 0 } });
    }
  AFDO_VEC_FOR_EACH (part, symbolizer->unexecuted_parts)
    {
      part->function.blocks.items = &part->block;
      part->function.blocks.length = 1;
      chosen[part->function.symbol - names->functions] = &part->function;
    }
  for (size_t i = 0; i < names->n_functions; i++)
    if (chosen[i])
      AFDO_VEC_PUSH (symbolizer->wanted, chosen[i]);
  free (called);
  free (chosen);
}

/* Visit the wanted functions of SYMBOLIZER.  */

static bool
visit_wanted (struct symbolizer *symbolizer,
	      const struct afdo_progress *progress)
{
  size_t n = symbolizer->wanted.length;
  const struct elf_function **functions
    = XNEWVEC (const struct elf_function *, n + 1);

  for (size_t i = 0; i < n; i++)
    functions[i] = symbolizer->wanted.items[i]->symbol;
  bool ok = debug_info_visit (symbolizer->info, functions, n, symbolizer->jobs,
			      visit_function, symbolizer, progress,
			      symbolizer->diag);
  free (functions);
  return ok;
}

/* A debug_visitor for the struct symbolizer CONTEXT, which takes only the
   fingerprints of a function that did not run.  */

static bool
visit_unexecuted (void *context, unsigned worker_index, size_t index,
		  const struct debug_function *function)
{
  struct symbolizer *symbolizer = context;
  struct worker *worker = &symbolizer->workers[worker_index];
  bool cxx = (afdo_is_mangled (function->name)
	      || strstr (function->producer->text, "C++"));
  const struct afdo_symbol **symbols
    = XNEWVEC (const struct afdo_symbol *, function->n_scopes);

  symbols[0]
    = definition_symbol (worker->names, worker->profile, function->name,
			 function->scopes[0].definition, cxx);
  for (size_t i = 1; i < function->n_scopes; i++)
    symbols[i]
      = (is_rejoined_part (function, &function->scopes[i])
	   ? symbols[function->scopes[i].parent]
	   : inlined_symbol (worker, function->scopes[i].definition, cxx));
  afdo_take_fingerprints (worker->profile, function, symbols,
			  (symbolizer->unexecuted.items[index]->has_namesake
			     ? AFDO_FINGERPRINT_NAMESAKE
			     : 0));
  free (symbols);
  return true;
}

/* Another profile may have counts of the functions that SYMBOLIZER has not
   visited, so take their fingerprints if that is cheap.  */

static void
fingerprint_unexecuted (struct symbolizer *symbolizer)
{
  struct debug_info *info = symbolizer->info;
  const struct function_names *names = &symbolizer->names;
  struct afdo_diagnostics ignored = { 0 };

  if (debug_info_section (info, ".debug_line").size > SMALL_LINE_TABLES)
    return;
  for (size_t i = 0; i < names->n_functions; i++)
    if (!symbolizer->symbols[i] && !names->functions[i].parent)
      AFDO_VEC_PUSH (symbolizer->unexecuted, &names->functions[i]);

  /* No count needs these units, so a fault in them is no error.  */
  debug_info_visit (info, symbolizer->unexecuted.items,
		    symbolizer->unexecuted.length, symbolizer->jobs,
		    visit_unexecuted, symbolizer, NULL, &ignored);
  afdo_diagnostics_clear (&ignored);
  AFDO_VEC_FREE (symbolizer->unexecuted);
}

/* Return the count below which the blocks of COUNTS hardly matter.  */

static uint64_t
least_significant_count (const struct block_counts *counts)
{
  uint64_t highest = 0;

  AFDO_VEC_FOR_EACH (function, counts->functions)
    AFDO_VEC_FOR_EACH (block, function->blocks)
      highest = MAX (highest, block->count);
  return highest / SIGNIFICANT_FRACTION;
}

static void
free_worker (struct worker *worker)
{
  body_free (&worker->body);
  AFDO_VEC_FREE (worker->calls);
  AFDO_VEC_FREE (worker->roots);
  AFDO_VEC_FREE (worker->inlined);
}

/* Complete the trees of SYMBOLIZER's workers, and give them all to the first.
 */

static void
join_workers (struct symbolizer *symbolizer)
{
  struct worker *workers = symbolizer->workers;
  struct afdo_profile *profile = workers->profile;

  /* These use the symbols of all the workers.  */
  for (unsigned i = 0; i < symbolizer->jobs; i++)
    resolve_calls (symbolizer, &workers[i]);
  if (symbolizer->counts->functions.length > 0)
    add_unvisited (symbolizer, profile);

  for (unsigned i = 0; i < symbolizer->jobs; i++)
    {
      finish_roots (&workers[i]);
      if (i > 0)
	afdo_profile_absorb (profile, workers[i].profile, NULL);
      free_worker (&workers[i]);
    }
  afdo_gather_fingerprints (profile);
  afdo_profile_sort (profile);
  mark_same_base_names (profile);
}

/* Do number INDEX of the two last steps of the struct symbolizer CONTEXT.
   Each takes one thread.  */

static bool
finish (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct symbolizer *symbolizer = context;

  if (index == 0)
    join_workers (symbolizer);
  return (index == 0
	  || block_tags_count (&symbolizer->graphs, symbolizer->counts,
			       symbolizer->image, symbolizer->info,
			       symbolizer->diag));
}

bool
symbolize (struct afdo_profile *profile, const struct block_counts *counts,
	   const struct elf_image *image, struct debug_info *info,
	   unsigned jobs, const struct afdo_progress *progress,
	   double *undescribed_share, struct afdo_diagnostics *diag)
{
  struct symbolizer symbolizer = {
    .counts = counts, .image = image, .info = info, .diag = diag, .jobs = jobs
  };
  struct worker *workers = XCNEWVEC (struct worker, jobs);
  uint64_t least_significant = least_significant_count (counts);

  function_names_init (&symbolizer.names, image);
  symbolizer.symbols
    = XCNEWVEC (const struct afdo_symbol *, symbolizer.names.n_functions + 1);
  symbolizer.workers = workers;
  for (unsigned i = 0; i < jobs; i++)
    {
      workers[i].names = &symbolizer.names;
      workers[i].body.least_significant = least_significant;
      workers[i].profile = i ? afdo_profile_new () : profile;
    }

  choose_wanted (&symbolizer);
  bool ok = visit_wanted (&symbolizer, progress);
  *undescribed_share = unvisited_share (&symbolizer);
  if (ok && counts->functions.length > 0)
    fingerprint_unexecuted (&symbolizer);
  ok &= afdo_parallel_for (jobs, ok ? 2 : 1, finish, &symbolizer);
  afdo_graphs_absorb (&profile->graphs, &symbolizer.graphs, 1, 1);

  function_names_free (&symbolizer.names);
  AFDO_VEC_FREE (symbolizer.wanted);
  AFDO_VEC_FREE (symbolizer.unexecuted_parts);
  free (symbolizer.symbols);
  free (workers);
  return ok;
}
