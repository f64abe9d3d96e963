/* The counts of the plugin's tags, in a form that can be compared.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The count of a line is that of its hottest copy, so it falls when a loop is
   unrolled.  That of a tag is the sum of all copies, in any build.  */

#include "report/tagged_blocks.h"

static bool
has_counts (const struct afdo_graph *graph)
{
  return graph->state == AFDO_GRAPH_RAN && !afdo_is_machine_graph (graph);
}

bool
has_tagged_blocks (const struct afdo_profile *profile)
{
  AFDO_VEC_FOR_EACH (graph, profile->graphs)
    if (has_counts (*graph))
      return true;
  return false;
}

/* Return false if BLOCK has no tag in GRAPH, which may be NULL.  */

static bool
is_seen (const struct afdo_graph *graph, uint32_t block)
{
  if (!graph || graph->state == AFDO_GRAPH_NEVER_EXECUTED)
    return true;
  return (graph->state == AFDO_GRAPH_RAN && block < graph->cfg.n_blocks
	  && graph->slots[block].seen);
}

struct afdo_profile *
tagged_blocks (const struct afdo_profile *profile,
	       const struct afdo_profile *other)
{
  struct afdo_profile *blocks = afdo_profile_new ();

  AFDO_VEC_FOR_EACH (each, profile->graphs)
    {
      const struct afdo_graph *graph = *each;
      if (!has_counts (graph))
	continue;

      struct afdo_graph **counterpart
	= (other->graphs.length == 0
	     ? NULL
	     : bsearch (each, other->graphs.items, other->graphs.length,
			sizeof *each, afdo_graph_compare));
      struct afdo_instance *function = afdo_profile_function (
	blocks, afdo_profile_symbol (blocks, graph->name, NULL));

      /* The key keeps namesakes and versions apart.  */
      for (uint32_t i = 0; i < graph->cfg.n_blocks; i++)
	if (is_seen (graph, i)
	    && is_seen (counterpart ? *counterpart : NULL, i))
	  afdo_count_add (
	    afdo_counts_slot (&function->counts,
			      (struct afdo_position){ i, graph->key }),
	    afdo_saturating_add (graph->slots[i].count,
				 graph->slots[i].share));
    }
  return blocks;
}
