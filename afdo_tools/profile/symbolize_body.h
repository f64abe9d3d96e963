/* What the steps of symbolization share about one function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOLIZE_BODY_H
#define AFDO_SYMBOLIZE_BODY_H

#include "binary/debug_info.h"
#include "infer/block_counts.h"
#include "profile/source_profile.h"

/* What a sighting says about its position, best first.  */

enum sighting_kind
{
  /* A statement marker: the statement begins each time control passes.  */
  SIGHTING_MARKER,

  /* A branch or a call, which optimization copies but hardly ever moves.  */
  SIGHTING_FIXED,

  /* Any other instruction.  It may have been hoisted, sunk or speculated.  */
  SIGHTING_LOOSE,

  /* Code that a row of an earlier block runs on into.  It has either that
     row's position or none.  */
  SIGHTING_CARRIED
};

/* A trace of a source position in one machine block.  */

struct sighting
{
  uint32_t scope;
  struct afdo_position position;
  uint32_t column;

  /* Tells apart the copies that GCC 16 numbered.  */
  uint32_t copy;

  uint32_t block;

  /* The executions of the position that it stands for.  */
  uint64_t count;

  /* An enum sighting_kind.  */
  uint8_t kind;

  /* True for a marker on the edge that falls out of the block.  */
  bool on_edge;

  /* True for the block's first marker in this scope.  */
  bool opens;

  /* True for the branch that ends the block.  */
  bool branch;

  /* True for the call that an inlined body has replaced.  */
  bool inlined_call;
};

/* The last marker of one scope in a block.  */

struct closing_marker
{
  uint32_t scope;
  struct afdo_position position;
  uint32_t column;
};

/* What is known of a block besides its count.  Each "first" starts a run that
   ends at the next block's.  */

struct block_facts
{
  /* Indices into the function's edges, and the body's IN_EDGES and
     CLOSING_MARKERS.  */
  uint32_t first_out;
  uint32_t first_in;
  uint32_t first_closing;

  /* True if a marker or a fixed instruction says what source this is.  */
  bool anchored;
};

struct scope_facts
{
  struct afdo_instance *instance;

  /* The scope whose body this is part of: itself, unless it is a part that
     GCC split off and then inlined back.  */
  uint32_t owner;

  /* The column of the marker that is passed on entry, or UINT32_MAX.  */
  uint32_t entry_column;

  /* One more than the index of its latest closing marker, or 0.  */
  uint32_t closing;

  /* Bytes of code, without those of the scopes within it.  */
  uint32_t size;

  uint64_t head;
};

/* The function that a thread is working on.  The arrays are reused.  */

struct body
{
  const struct counted_function *counted;
  const struct debug_function *debug;

  /* True if rows with is_stmt are statement markers.  */
  bool has_markers;

  /* By block, with one more at the end.  */
  AFDO_VEC (struct block_facts) blocks;

  /* Indices of edges, sorted by the block that they lead to.  */
  AFDO_VEC (uint32_t) in_edges;

  AFDO_VEC (struct scope_facts) scopes;
  AFDO_VEC (struct closing_marker) closing_markers;

  /* Sorted by scope, position, kind, column, copy and block.  */
  AFDO_VEC (struct sighting) sightings;
};

static inline uint32_t
body_n_out_edges (const struct body *body, uint32_t block)
{
  const struct block_facts *facts = &body->blocks.items[block];
  return facts[1].first_out - facts[0].first_out;
}

static inline uint32_t
body_n_in_edges (const struct body *body, uint32_t block)
{
  const struct block_facts *facts = &body->blocks.items[block];
  return facts[1].first_in - facts[0].first_in;
}

/* Return edge number N out of BLOCK of BODY, and into it.  */

static inline const struct counted_edge *
body_out_edge (const struct body *body, uint32_t block, uint32_t n)
{
  return &body->counted->edges.items[body->blocks.items[block].first_out + n];
}

static inline const struct counted_edge *
body_in_edge (const struct body *body, uint32_t block, uint32_t n)
{
  uint32_t index = body->blocks.items[block].first_in + n;
  return &body->counted->edges.items[body->in_edges.items[index]];
}

/* Return the position of LINE and the raw DISCRIMINATOR in SCOPE of BODY.  */
extern struct afdo_position body_position (const struct body *body,
					   uint32_t scope, uint32_t line,
					   uint32_t discriminator);

/* Return the row of BODY that holds the code at ADDRESS, or NULL.  */
extern const struct debug_row *body_row_at (const struct body *body,
					    uint64_t address);

/* Index the edges of BODY by block.  */
extern void body_index_edges (struct body *body);

/* Return a new array that gives, for each block of BODY, the first of the
   blocks that the shape of the graph makes run equally often.  */
extern uint32_t *body_find_classes (const struct body *body);

/* Fill in the rest of BODY, whose scopes have their owners.  */
extern void body_find_sightings (struct body *body);

/* Return how often the position of the sightings from FIRST up to END ran.
   They are all those of BODY with one position, kind and column.  Set
   *SEQUENTIAL if some of them follow one another, so that they are not just
   copies of one piece of source.  */
extern uint64_t body_count_piece (const struct body *body,
				  const struct sighting *first,
				  const struct sighting *end,
				  bool *sequential);

/* Return the end of the piece of BODY that begins with sighting FIRST.  */
extern const struct sighting *body_piece_end (const struct body *body,
					      const struct sighting *first);

/* Add the counts of BODY's positions to its scopes' instances.  */
extern void body_count_positions (struct body *body);

/* Likewise for whole lines.  */
extern void body_count_lines (const struct body *body);

#endif /* AFDO_SYMBOLIZE_BODY_H */
