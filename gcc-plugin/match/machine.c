/* Finding the counts of a function by machine block.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* These are for the very code that the rest of the profile leads to.  So a
   function that has changed in any way has none.  */

#include "match/unit.h"

/* Return the name of the machine graph of FUNCTION, in a new string.  */

static char *
machine_name (const struct afdo_function *function)
{
  return afdo_format ("%c%s", AFDO_MACHINE_MARK, function->name.symbol);
}

uint8_t *
afdo_machine_describe (const struct afdo_unit *unit,
		       const struct afdo_function *function, size_t *size,
		       uint64_t *key)
{
  char *name = machine_name (function);
  afdo_buffer buffer = { 0 };

  afdo_verify_body (&function->body);
  *key = afdo_graph_describe (
    &buffer, name, afdo_section_identity (&unit->store.file.section),
    &function->body.cfg);
  *size = buffer.length;
  free (name);
  return buffer.items;
}

bool
afdo_unit_is_refined (const struct afdo_unit *unit)
{
  const struct afdo_graph_table *table = &unit->store.file.section.graphs;
  const char mark[] = { AFDO_MACHINE_MARK, 0 };
  uint32_t first = afdo_graph_table_find (table, mark);

  return (first < table->length
	  && *afdo_graph_table_name (table, first) == AFDO_MACHINE_MARK);
}

void
afdo_match_machine (struct afdo_unit *unit, struct afdo_function *function)
{
  char *name = machine_name (function);
  afdo_numbers numbers
    = afdo_store_find_graphs (&unit->store, name, strlen (name) + 1, false);
  size_t size;
  uint64_t key;

  afdo_unit_summary (unit);
  free (afdo_machine_describe (unit, function, &size, &key));
  AFDO_VEC_FOR_EACH (number, numbers)
    {
      struct afdo_graph *graph = afdo_store_graph (&unit->store, *number);

      if (graph && graph->key == key)
	afdo_match_graph (unit, function, graph);
      afdo_graph_free (graph);
    }
  function->match.source = NULL;
  AFDO_VEC_FREE (numbers);
  free (name);
}
