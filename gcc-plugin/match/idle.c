/* Telling a function that never ran from its namesakes.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/unit.h"

#include "match/tuning.h"

/* Return true if FINGERPRINT may be that of FUNCTION.  */

static bool
has_fingerprint (const struct afdo_function *function,
		 const struct afdo_fingerprint *fingerprint)
{
  const struct afdo_body *body = &function->body;
  struct afdo_fingerprint own = { 0 };
  size_t n_found = 0, next = 0;

  if (fingerprint->file != afdo_fingerprint_file (function->file))
    return false;

  for (uint32_t i = 0; i < body->n_statements; i++)
    {
      const struct afdo_statement *at = &body->statements[i];
      if (at->scope == 0 && at->line > 0
	  && at->column <= AFDO_MAX_LOCATION_COLUMN)
	afdo_fingerprint_note (&own, AFDO_LOCATION (at->line, at->column, 1));
    }
  AFDO_VEC_FOR_EACH (location, fingerprint->locations)
    {
      while (next < own.locations.length
	     && own.locations.items[next] < *location)
	next++;
      n_found += (next < own.locations.length
		  && own.locations.items[next] == (*location | 1));
    }

  size_t total = own.locations.length + fingerprint->locations.length;
  AFDO_VEC_FREE (own.locations);
  return 2 * n_found >= MIN_IDLE_LIKENESS * total;
}

/* Return true if the code of FUNCTION's merged instance has room for it.  Each
   operation takes a byte at least, but for the two braces.  */

static bool
fits_size (const struct afdo_function *function)
{
  uint32_t size = function->merged->size, n = 0;

  for (uint32_t i = 0; i < function->body.n_statements; i++)
    n += (function->body.statements[i].kind != AFDO_STATEMENT_MARKER
	  && function->body.statements[i].kind != AFDO_STATEMENT_INLINED);
  return size == 0 || n <= size + 2;
}

bool
afdo_is_idle_function (struct afdo_unit *unit,
		       const struct afdo_function *function)
{
  const char *symbol = function->name.symbol;

  if (function->shared || function->has_other_graph)
    return function->shared;

  afdo_fingerprints fingerprints = afdo_store_find_fingerprints (
    &unit->store, symbol, afdo_gcc_name_length (symbol));

  /* A function of one line has none, and nor has one of a large binary.  */
  bool same = fingerprints.length == 0 && fits_size (function);

  AFDO_VEC_FOR_EACH (fingerprint, fingerprints)
    same = same || has_fingerprint (function, *fingerprint);
  AFDO_VEC_FREE (fingerprints);
  return same;
}
