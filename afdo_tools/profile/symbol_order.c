/* Numbering the symbols of a profile for output.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/symbol_order.h"

/* Set USED for each symbol id that the tree INSTANCE refers to.  */

static void
mark_symbols (uint32_t *used, const struct afdo_instance *instance,
	      bool with_calls)
{
  used[instance->symbol->id] = true;
  AFDO_VEC_FOR_EACH (target, instance->targets)
    used[target->callee->id] = true;
  if (with_calls)
    AFDO_VEC_FOR_EACH (call, instance->calls)
      used[call->callee->id] = true;
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    mark_symbols (used, site->callee, with_calls);
}

/* Return true if SYMBOL has a fingerprint that says anything.  */

static bool
has_fingerprint (const struct afdo_symbol *symbol)
{
  const struct afdo_fingerprint *fingerprint = symbol->fingerprints;

  while (fingerprint && fingerprint->locations.length == 0)
    fingerprint = fingerprint->next;
  return fingerprint != NULL;
}

static int
compare_symbols (const void *left, const void *right)
{
  const struct afdo_symbol *const *a = left, *const *b = right;
  return afdo_symbol_compare (*a, *b);
}

static int
compare_files (const void *left, const void *right)
{
  const char *const *a = left, *const *b = right;
  return strcmp (*a, *b);
}

static void
collect_files (struct afdo_symbol_order *order)
{
  AFDO_VEC_FOR_EACH (symbol, order->symbols)
    if (*(*symbol)->file)
      AFDO_VEC_PUSH (order->files, (*symbol)->file);
  AFDO_VEC_SORT (order->files, compare_files);

  /* Within a profile, equal file names have one address.  */
  size_t kept = 0;
  AFDO_VEC_FOR_EACH (file, order->files)
    if (kept == 0 || order->files.items[kept - 1] != *file)
      order->files.items[kept++] = *file;
  order->files.length = kept;
}

void
afdo_symbol_order_init (struct afdo_symbol_order *order,
			const struct afdo_profile *profile, bool with_calls)
{
  *order = (struct afdo_symbol_order){ 0 };
  order->places = XCNEWVEC (uint32_t, profile->symbols.length);
  AFDO_VEC_FOR_EACH (function, profile->functions)
    mark_symbols (order->places, *function, with_calls);
  AFDO_VEC_FOR_EACH (symbol, profile->symbols)
    if (order->places[(*symbol)->id]
	|| (with_calls && has_fingerprint (*symbol)))
      AFDO_VEC_PUSH (order->symbols, *symbol);

  AFDO_VEC_SORT (order->symbols, compare_symbols);
  for (size_t i = 0; i < order->symbols.length; i++)
    order->places[order->symbols.items[i]->id] = i;
  collect_files (order);
}

uint32_t
afdo_symbol_order_file (const struct afdo_symbol_order *order,
			const char *file)
{
  const char **found = bsearch (&file, order->files.items, order->files.length,
				sizeof file, compare_files);
  return found - order->files.items;
}

void
afdo_symbol_order_free (struct afdo_symbol_order *order)
{
  AFDO_VEC_FREE (order->symbols);
  AFDO_VEC_FREE (order->files);
  free (order->places);
}
