/* Execution counts by block, for binaries that the GCC plugin tagged.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BLOCK_GRAPH_H
#define AFDO_BLOCK_GRAPH_H

/* A graph is a function as GCC sees it just before it would read a profile.
   Its counts are those of all the machine code that was made of it, wherever
   that was inlined or copied to.  They are plain sums, so that profiles add
   up exactly; the plugin makes a flow of them.  */

#include "support/byte_buffer.h"
#include "support/cursor.h"

/* This comes after config.h, which it does without for the sake of C++.  */
#include "profile/graph_cfg.h"

/* Sums keep the largest.  */

enum afdo_graph_state
{
  /* None of its tags was left in the binary.  */
  AFDO_GRAPH_UNSEEN,

  /* No sample shows that it ran.  */
  AFDO_GRAPH_NEVER_EXECUTED,

  AFDO_GRAPH_RAN
};

struct afdo_slot
{
  /* The executions of the code that is its alone.  */
  uint64_t count;

  /* An even share of those of the code that was merged with others'.  */
  uint64_t share;

  /* False if optimization left no trace of it.  Sums take the union.  */
  bool seen;
};

/* How often an indirect call reached a function.  */

struct afdo_graph_target
{
  uint32_t call;
  char *name;
  uint64_t count;
};

struct afdo_graph
{
  /* The function's symbol, and the afdo_unit_number of its unit, or 0 if any
     unit may define it.  */
  char *name;
  uint32_t unit;

  /* A hash of those and the CFG.  */
  uint64_t key;

  enum afdo_graph_state state;

  /* A profile stores the rest only for a graph that ran.  */
  struct afdo_cfg cfg;
  struct afdo_slot *slots;

  /* Sorted by call and name.  */
  AFDO_VEC (struct afdo_graph_target) targets;
};

/* Sorted by name and key.  */

struct afdo_graphs
{
  struct afdo_graph **items;
  size_t length, capacity;
};

/* Append the description of the function NAME of UNIT, which has CFG, to
   BUFFER.  Return its key.  */
extern uint64_t afdo_graph_describe (afdo_buffer *buffer, const char *name,
				     uint32_t unit,
				     const struct afdo_cfg *cfg);

/* Return the key of the description that is the SIZE bytes at DATA.  */
extern uint64_t afdo_graph_key (const uint8_t *data, size_t size);

/* Return a new, unseen graph for that description, or NULL if it is damaged.
 */
extern struct afdo_graph *afdo_graph_parse (const uint8_t *data, size_t size);

/* Likewise for a graph that never ran, which needs no CFG, and has KEY.  */
extern struct afdo_graph *afdo_graph_parse_name (const uint8_t *data,
						 size_t size, uint64_t key);

/* What the name of a machine graph begins with.  That is a function as the
   plugin sees it just before its final layout, in a build that used a profile.
   Its unit is the afdo_section_identity of that profile.  */
#define AFDO_MACHINE_MARK '#'

static inline bool
afdo_is_machine_graph (const struct afdo_graph *graph)
{
  return *graph->name == AFDO_MACHINE_MARK;
}

/* Release the CFG of GRAPH, and its counts.  */
extern void afdo_graph_strip (struct afdo_graph *graph);

/* Release GRAPH, which may be NULL.  */
extern void afdo_graph_free (struct afdo_graph *graph);

/* Add COUNT to the times that call number CALL of GRAPH reached NAME.  */
extern void afdo_graph_add_target (struct afdo_graph *graph, uint32_t call,
				   const char *name, uint64_t count);

/* Return the largest count of GRAPH.  */
extern uint64_t afdo_graph_max_count (const struct afdo_graph *graph);

/* Order two pointers to graphs, for qsort.  */
extern int afdo_graph_compare (const void *left, const void *right);

/* Add FROM, times NUMERATOR / DENOMINATOR, to TO, and leave FROM empty.  */
extern void afdo_graphs_absorb (struct afdo_graphs *to,
				struct afdo_graphs *from, uint64_t numerator,
				uint64_t denominator);

/* Take the machine graphs out of GRAPHS, and return them.  */
extern struct afdo_graphs
afdo_graphs_take_machine (struct afdo_graphs *graphs);

extern void afdo_graphs_free (struct afdo_graphs *graphs);

#endif /* AFDO_BLOCK_GRAPH_H */
