/* Numbering the symbols of a profile for output.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/symbol_order.h"

#include "profile/sorted_array.h"

/* Set USED for each symbol id that the tree INSTANCE refers to.  */

static void
mark_symbols (uint32_t *used, const struct afdo_instance *instance,
	      bool for_section)
{
  used[instance->symbol->id] = true;
  AFDO_VEC_FOR_EACH (target, instance->targets)
    used[target->callee->id] = true;
  if (for_section)
    AFDO_VEC_FOR_EACH (call, instance->calls)
      used[call->callee->id] = true;
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    mark_symbols (used, site->callee, for_section);
}

static int
compare_files (const void *left, const void *right)
{
  const char *const *a = left, *const *b = right;
  return strcmp (*a, *b);
}

void
afdo_symbol_order_init (struct afdo_symbol_order *order,
			const struct afdo_profile *profile, bool for_section)
{
  *order = (struct afdo_symbol_order){ 0 };
  order->places = XCNEWVEC (uint32_t, profile->symbols.length);
  AFDO_VEC_FOR_EACH (function, profile->functions)
    mark_symbols (order->places, *function, for_section);

  AFDO_VEC_PUSH (order->files, "");
  AFDO_VEC_FOR_EACH (symbol, profile->symbols)
    {
      bool used = order->places[(*symbol)->id];

      AFDO_FOR_EACH_FINGERPRINT (each, *symbol)
	used |= for_section && each->locations.length > 0;
      if (used)
	{
	  AFDO_VEC_PUSH (order->symbols, *symbol);
	  if (*(*symbol)->file)
	    SORTED_SLOT (order->files, (*symbol)->file, compare_files);
	}
    }

  AFDO_VEC_SORT (order->symbols, afdo_compare_symbols);
  for (size_t i = 0; i < order->symbols.length; i++)
    order->places[order->symbols.items[i]->id] = i;
}

uint32_t
afdo_symbol_order_file (const struct afdo_symbol_order *order,
			const char *file)
{
  size_t place = 0;

  if (*file)
    sorted_find (order->files.items, order->files.length, sizeof file, &file,
		 compare_files, &place);
  return place;
}

void
afdo_symbol_order_free (struct afdo_symbol_order *order)
{
  AFDO_VEC_FREE (order->symbols);
  AFDO_VEC_FREE (order->files);
  free (order->places);
}
