/* Counts for a function whose first line is only a guess.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC counts lines from the true first one, so what it looks for under one
   offset may be on the line before or after the one that we have there.  A
   count is given wherever it is right for all three, and is otherwise
   unreliable.  Giving none at all would have a hot lambda compiled for size.
 */

#include "symbolize/symbolize_body.h"

/* What the positions that GCC may mean by one of them say.  */

struct neighbours
{
  uint64_t least;
  bool alike;
};

/* Return that for POSITION of COUNTS, given the UNRELIABLE_COUNTS about those.
 */

static struct neighbours
find_neighbours (const struct afdo_counts *counts,
		 const struct afdo_counts *unreliable_counts,
		 struct afdo_position position)
{
  uint64_t least = UINT64_MAX, most = 0;
  bool unreliable = false;

  position.line--;
  for (int i = 0; i < 3; i++, position.line++)
    {
      const struct afdo_count *entry = afdo_counts_find (counts, position);
      if (!entry)
	continue;
      least = MIN (least, entry->count);
      most = MAX (most, entry->count);
      unreliable |= afdo_counts_find (unreliable_counts, position) != NULL;
    }
  return (struct neighbours){
    least, !unreliable && most - least <= most / SHIFT_TOLERANCE
  };
}

/* Make COUNTS hold for a shift of one line either way, and add to *UNCERTAIN
   those that cannot.  UNRELIABLE_COUNTS are the earlier ones.  */

static void
spread_counts (struct afdo_counts *counts,
	       const struct afdo_counts *unreliable_counts,
	       struct afdo_counts *uncertain)
{
  struct afdo_counts spread = { 0 };

  AFDO_VEC_FOR_EACH (entry, *counts)
    for (int shift = -1; shift <= 1; shift++)
      {
	struct afdo_position position
	  = { entry->position.line + shift, entry->position.discriminator };
	struct neighbours near
	  = find_neighbours (counts, unreliable_counts, position);

	if (shift == 0)
	  {
	    *afdo_counts_slot (&spread, position) = entry->count;
	    if (!near.alike)
	      *afdo_counts_slot (uncertain, position) = MAX (entry->count, 1);
	  }
	else if (near.alike && !afdo_counts_find (counts, position))
	  *afdo_counts_slot (&spread, position) = near.least;
      }
  free (counts->items);
  *counts = spread;
}

void
body_allow_for_shift (const struct body *body, uint32_t scope)
{
  struct afdo_instance *instance = body->scopes.items[scope].instance;
  struct afdo_counts uncertain = { 0 };

  spread_counts (&instance->counts, &instance->unreliable_counts, &uncertain);
  spread_counts (&instance->lines, &instance->unreliable_counts, &uncertain);
  AFDO_VEC_FOR_EACH (entry, uncertain)
    *afdo_counts_slot (&instance->unreliable_counts, entry->position)
      = entry->count;
  free (uncertain.items);

  /* A tight loop may begin or end a line further out.  */
  struct afdo_counts facts = { 0 };
  AFDO_VEC_FOR_EACH (fact, instance->line_facts)
    for (int shift = -1; shift <= 1; shift++)
      if (fact->position.discriminator == AFDO_IN_TIGHT_LOOP)
	*afdo_counts_slot (&facts,
			   (struct afdo_position){ fact->position.line + shift,
						   AFDO_IN_TIGHT_LOOP })
	  = fact->count;
  free (instance->line_facts.items);
  instance->line_facts = facts;
}
