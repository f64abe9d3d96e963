/* The block graphs in a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GRAPH_TABLE_H
#define AFDO_GRAPH_TABLE_H

/* The graphs are numbered in the order of struct afdo_graphs, so a reader can
   find and decode just those that it wants.  */

#include "profile/column.h"
#include "profile/schemas.h"

struct afdo_graph_table
{
  uint32_t length;

  /* For each graph, the key of its schema and its unit.  */
  const uint8_t *index;

  /* Version 1 has no keys and no TALLIES: its counts are among its schemas. */
  struct afdo_column *schemas, *tallies;
};

/* Set *INDEX, *SCHEMAS and *TALLIES to the bytes that store GRAPHS.  */
extern void afdo_graph_table_encode (afdo_buffer *index, afdo_buffer *schemas,
				     afdo_buffer *tallies,
				     const struct afdo_graphs *graphs);

/* Open *TABLE on those bytes, or on the BYTES of version 1.  Return false if
   they are damaged.  It is to be closed even then.  */
extern bool afdo_graph_table_open (struct afdo_graph_table *table,
				   struct afdo_cursor index,
				   struct afdo_cursor schemas,
				   struct afdo_cursor tallies);
extern bool afdo_graph_table_open_v1 (struct afdo_graph_table *table,
				      struct afdo_cursor bytes);

extern void afdo_graph_table_close (struct afdo_graph_table *table);

/* Return the unit, or the name, of graph number INDEX in TABLE.  A damaged
   name is empty.  */
extern uint32_t afdo_graph_table_unit (const struct afdo_graph_table *table,
				       uint32_t index);
extern const char *afdo_graph_table_name (const struct afdo_graph_table *table,
					  uint32_t index);

/* Return the index of the first graph in TABLE whose name is not before
   NAME.  */
extern uint32_t afdo_graph_table_find (const struct afdo_graph_table *table,
				       const char *name);

/* Return a new copy of graph number INDEX in TABLE, or NULL if it is damaged.
 */
extern struct afdo_graph *
afdo_graph_table_decode (const struct afdo_graph_table *table, uint32_t index);

/* Add all of TABLE, times NUMERATOR / DENOMINATOR, to GRAPHS, or if SCHEMAS is
   not NULL, to those.  If STRIPPED, which needs no SCHEMAS, the graphs are
   checked and then stripped.  Return false if it is damaged.  */
extern bool afdo_graph_table_add (struct afdo_graphs *graphs,
				  struct afdo_schemas *schemas,
				  const struct afdo_graph_table *table,
				  uint64_t numerator, uint64_t denominator,
				  bool stripped);

#endif /* AFDO_GRAPH_TABLE_H */
