/* How often inlined bodies that have no entry marker were entered.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* DWARF gives such a body only its ranges, and the lowest of them may be a
   rare arm, or code hoisted out of the caller's loop.  The best sign of an
   entry is the body's first branch or call, with any copies of that.  Later
   ones may be shared with other code, and other instructions may have been
   moved.  */

#include "symbolize/symbolize_body.h"

/* Return the share of the executions of BLOCK of BODY whose latest branch was
   in SCOPE, or within it.  Look at no more than *STEPS edges.  */

static double
share_from_within (const struct body *body, uint32_t block, uint32_t scope,
		   int *steps)
{
  double within = 0;
  double total = block == body->counted->entry_block ? body->counted->head : 0;

  for (uint32_t n = 0; n < body_n_in_edges (body, block); n++)
    {
      const struct counted_edge *edge = body_in_edge (body, block, n);
      const struct debug_row *row;

      total += edge->count;
      if (edge->count == 0)
	continue;
      if ((row = body_branch_row (body, edge->from)))
	within += (body_common_scope (body, row->scope, scope) == scope
		     ? edge->count
		     : 0);
      else if (--*steps >= 0)
	within
	  += edge->count * share_from_within (body, edge->from, scope, steps);
    }
  return total > 0 ? within / total : 0;
}

/* Return how often control gets to PASSAGE of BODY from a branch that is not
   in SCOPE, or within it.  */

static uint64_t
count_arrivals (const struct body *body, const struct passage *passage,
		uint32_t scope)
{
  uint64_t arrivals = 0;

  AFDO_VEC_FOR_EACH (block, passage->blocks)
    {
      int steps = MAX_ENTRY_STEPS;
      double within = share_from_within (body, *block, scope, &steps);

      afdo_count_add (
	&arrivals,
	count_share (body->counted->blocks.items[*block].count, 1 - within));
    }
  return arrivals;
}

/* Return how poor a sign of an entry OCCURRENCE is.  */

static unsigned
weakness (const struct occurrence *occurrence)
{
  return 2 * MAX (occurrence->kind, OCCURRENCE_FIXED) + occurrence->hoisted;
}

/* Return the one of BODY's occurrences from FIRST up to END that is the best
   and earliest sign of an entry, or NULL.  */

static const struct occurrence *
find_entry (const struct body *body, const struct occurrence *first,
	    const struct occurrence *end)
{
  const struct block_info *blocks = body->blocks.items;
  const struct occurrence *entry = NULL;

  for (; first < end; first++)
    if (!first->on_edge
	&& (!entry
	    || (AFDO_COMPARE (weakness (first), weakness (entry))
		  ?: AFDO_COMPARE (blocks[first->block].rank,
				   blocks[entry->block].rank))
		 < 0))
      entry = first;
  return entry;
}

/* Set the head of SCOPE of BODY from the occurrences from FIRST up to END,
   which are all those in it and in the scopes within it, and add its call.  */

static void
count_scope_entries (struct body *body, uint32_t scope,
		     const struct occurrence *first,
		     const struct occurrence *end)
{
  const struct occurrence *found = find_entry (body, first, end);
  if (!found)
    return;

  struct occurrence entry = *found;
  struct passage passage = { 0 };
  bool loose = entry.kind > OCCURRENCE_FIXED;

  for (; first < end; first++)
    if (weakness (first) == weakness (&entry) && !first->on_edge
	&& (loose
	    || (first->scope == entry.scope
		&& first->position.line <= entry.position.line)))
      AFDO_VEC_PUSH (passage.blocks, first->block);

  /* A turn of the body's own loop is a pass, but no arrival.  */
  body_find_loops (body);
  uint64_t head = body_count_passes (body, &passage);
  head = MIN (head, count_arrivals (body, &passage, scope));
  AFDO_VEC_FREE (passage.blocks);

  struct occurrence *call = body_add_inlined_call (
    body, scope, loose ? OCCURRENCE_LOOSE : OCCURRENCE_FIXED, entry.block,
    head);
  call->hoisted = entry.hoisted;
  body->scopes.items[scope].head = head;
}

void
body_count_entries (struct body *body)
{
  size_t n_sorted = body->occurrences.length, first = 0;

  for (uint32_t i = 1; i < body->scopes.length; i++)
    {
      const struct scope_info *scope = &body->scopes.items[i];
      const struct occurrence *occurrences = body->occurrences.items;
      if (scope->owner != i
	  || (body->has_markers && scope->entry_column != UINT32_MAX))
	continue;

      /* Scopes are in preorder.  */
      uint32_t next = i + 1;
      while (next < body->scopes.length
	     && body->debug->scopes[next].parent >= i)
	next++;
      while (first < n_sorted && occurrences[first].scope < i)
	first++;

      size_t end = first;
      while (end < n_sorted && occurrences[end].scope < next)
	end++;
      if (end > first)
	count_scope_entries (body, i, occurrences + first, occurrences + end);
    }
  if (body->occurrences.length > n_sorted)
    body_sort_occurrences (body);
}
