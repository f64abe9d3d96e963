/* The block graphs in a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GRAPH_TABLE_H
#define AFDO_GRAPH_TABLE_H

/* The table is an index and then the graphs, both in the order of struct
   afdo_graphs, so a reader can find and decode just those that it wants.  */

#include "profile/block_graph.h"

/* Append the table of GRAPHS to BUFFER.  */
extern void afdo_graph_table_encode (afdo_buffer *buffer,
				     const struct afdo_graphs *graphs);

/* Return how many graphs the bytes TABLE hold.  */
extern uint32_t afdo_graph_table_length (const struct afdo_cursor *table);

/* Return the unit, or the name, of graph number INDEX in TABLE.  A damaged
   name is empty.  */
extern uint32_t afdo_graph_table_unit (const struct afdo_cursor *table,
				       uint32_t index);
extern const char *afdo_graph_table_name (const struct afdo_cursor *table,
					  uint32_t index);

/* Return the index of the first graph in TABLE whose name is not before
   NAME.  */
extern uint32_t afdo_graph_table_find (const struct afdo_cursor *table,
				       const char *name);

/* Return a new copy of graph number INDEX in TABLE, or NULL if it is damaged.
 */
extern struct afdo_graph *
afdo_graph_table_decode (const struct afdo_cursor *table, uint32_t index);

/* Add all of TABLE, times NUMERATOR / DENOMINATOR, to GRAPHS.  If it is
   damaged, add nothing and return false.  */
extern bool afdo_graph_table_add (struct afdo_graphs *graphs,
				  const struct afdo_cursor *table,
				  uint64_t numerator, uint64_t denominator);

#endif /* AFDO_GRAPH_TABLE_H */
