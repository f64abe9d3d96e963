/* From one machine function to a tree of instances.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Its scopes become the instances, its rows become occurrences of locations
   (symbolize_occurrences.c), and those give the counts of positions
   (symbolize_positions.c) and of lines (symbolize_lines.c).  */

#include "symbolize/symbolize_workers.h"

#include "support/sorted_search.h"
#include "support/symbol_name.h"
#include "symbolize/fingerprint_rows.h"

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

bool
symbolizer_visit (void *context, unsigned worker_index, size_t index,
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
  root->symbol_size = stored_size (counted->symbol);
  take_fingerprints (worker);
  return true;
}

bool
symbolizer_visit_unexecuted (void *context, unsigned worker_index,
			     size_t index,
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
