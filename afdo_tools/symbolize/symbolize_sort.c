/* Putting a function's occurrences in the order of the source.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "symbolize/symbolize_body.h"

/* Order A and B, which are of one scope.  */

static inline int
compare_occurrences (const struct occurrence *a, const struct occurrence *b)
{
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

/* Sort the N OCCURRENCES of one scope, with ROOM for as many.  Code mostly
   follows its source, so there is often little or nothing to merge, which
   qsort would not notice.  */

static void
sort_scope (struct occurrence *occurrences, size_t n, struct occurrence *room)
{
  struct occurrence *left = occurrences, *right = left + n / 2;

  if (n < 2)
    return;
  sort_scope (left, n / 2, room);
  sort_scope (right, n - n / 2, room);
  if (compare_occurrences (right - 1, right) < 0)
    return;

  while (compare_occurrences (left, right) < 0)
    left++;
  memcpy (room, left, (right - left) * sizeof *room);
  while (left < right)
    *left++ = (right < occurrences + n && compare_occurrences (right, room) < 0
		 ? *right++
		 : *room++);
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
    sort_scope (items + start, ends[scope] - start, unsorted);
  free (ends);
  free (unsorted);
}
