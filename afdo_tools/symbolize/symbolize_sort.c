/* Putting a function's occurrences in the order of the source.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "symbolize/symbolize_body.h"

/* Order two occurrences of one scope.  */

static inline int
compare_occurrences (const void *left, const void *right)
{
  const struct occurrence *a = left, *b = right;

  if (!afdo_position_equal (a->position, b->position))
    return AFDO_COMPARE (afdo_position_key (a->position),
			 afdo_position_key (b->position));
  if (a->kind != b->kind)
    return AFDO_COMPARE (a->kind, b->kind);
  if (a->column != b->column)
    return AFDO_COMPARE (a->column, b->column);
  if (a->copy != b->copy)
    return AFDO_COMPARE (a->copy, b->copy);
  if (a->block != b->block)
    return AFDO_COMPARE (a->block, b->block);
  return AFDO_COMPARE (a->serial, b->serial);
}

/* Most scopes have only a few occurrences, so dealing them out by scope first
   saves most of the comparisons.  */

void
body_sort_occurrences (struct body *body)
{
  size_t n = body->occurrences.length, n_scopes = body->debug->n_scopes;
  if (n < 2)
    return;

  struct occurrence *items = body->occurrences.items;
  struct occurrence *unsorted
    = xmemdup (items, n * sizeof *items, n * sizeof *items);
  size_t *ends = XCNEWVEC (size_t, n_scopes + 1);

  for (size_t i = 0; i < n; i++)
    ends[unsorted[i].scope + 1]++;
  for (size_t scope = 1; scope < n_scopes; scope++)
    ends[scope] += ends[scope - 1];
  for (size_t i = 0; i < n; i++)
    items[ends[unsorted[i].scope]++] = unsorted[i];
  for (size_t scope = 0, start = 0; scope < n_scopes; start = ends[scope++])
    afdo_sort (items + start, ends[scope] - start, sizeof *items,
	       compare_occurrences);
  free (ends);
  free (unsorted);
}
