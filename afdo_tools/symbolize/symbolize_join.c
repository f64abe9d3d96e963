/* Joining the threads' profiles of one binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "symbolize/symbolize_workers.h"

#include "profile/fingerprint.h"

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
		.size = stored_size (function) };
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

static void
free_worker (struct worker *worker)
{
  body_free (&worker->body);
  AFDO_VEC_FREE (worker->calls);
  AFDO_VEC_FREE (worker->roots);
  AFDO_VEC_FREE (worker->inlined);
}

void
symbolizer_join (struct symbolizer *symbolizer)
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
