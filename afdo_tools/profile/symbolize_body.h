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

  /* Numbers the sightings in the order of the code.  */
  uint32_t serial;

  /* The executions of the position that it stands for.  */
  uint64_t count;

  /* An enum sighting_kind.  */
  uint8_t kind;

  /* True for a marker on the edge that falls out of the block.  */
  bool on_edge;

  /* True for the block's first marker in this scope.  */
  bool opens;

  /* True for a marker that comes straight after an earlier block's on its
     line, as a loop's test does after the start of the loop.  */
  bool loop_entry;

  /* True for a marker that another with its position follows.  */
  bool repeated;

  /* True for a marker that a later one of its line follows at once, as that of
     the keyword of a loop.  */
  bool empty;

  /* True for a marker that may also stand for edges that cannot hold one.  */
  bool leaky;

  /* True for the branch that ends the block.  */
  bool branch;

  /* True for the call that an inlined body has replaced.  */
  bool inlined_call;
};

/* What the sightings of one position come to.  */

struct statement
{
  uint32_t scope;
  struct afdo_position position;
  uint64_t count;

  /* Its first marker, or NULL.  */
  const struct sighting *marker;

  /* True if it has a branch, and if it has that or a call.  */
  bool has_branch;
  bool fixed;

  /* True if COUNT is a poor guide to how often its block ran.  */
  bool doubtful;
};

/* The last marker of one scope in a block.  */

struct closing_marker
{
  uint32_t scope;
  struct afdo_position position;
  uint32_t column;
  uint64_t address;

  /* Its sighting, until those are sorted.  */
  uint32_t sighting;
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

  /* If not, true once a position has been found to own it.  */
  bool claimed;

  /* The count of the edges into it from blocks that have other ways out.  */
  uint64_t critical_count;

  /* Its place in the body's ORDER.  An edge to a block that is no later there
     closes a loop.  */
  uint32_t rank;

  /* If it is in a small loop with no calls, the count of that loop's top.  */
  uint64_t tight_loop_count;

  /* The serial number of its first sighting.  */
  uint32_t first_sighting;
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

/* How well a compiler's discriminators tell the blocks of a line apart.  */

enum discriminators
{
  /* They belong to machine blocks, and no release reads them.  */
  DISCRIMINATORS_NONE,

  /* GCC 13 to 15: they belong to statements, but blocks may share one.  */
  DISCRIMINATORS_SOME,

  /* GCC 16: each block has its own, in the low bits.  Those above say how many
     iterations a copy stands for, and which copy it is.  */
  DISCRIMINATORS_PACKED
};

/* The function that a thread is working on.  The arrays are reused.  */

struct body
{
  const struct counted_function *counted;
  const struct debug_function *debug;

  /* Code that ran less often than this is not worth a closer look.  */
  uint64_t least_significant;

  /* True if it may be written in C++.  */
  bool cxx;

  /* True if rows with is_stmt are statement markers.  */
  bool has_markers;

  enum discriminators discriminators;

  /* By block, with one more at the end.  */
  AFDO_VEC (struct block_facts) blocks;

  /* Indices of edges, sorted by the block that they lead to.  */
  AFDO_VEC (uint32_t) in_edges;

  /* The blocks in reverse postorder.  */
  AFDO_VEC (uint32_t) order;

  AFDO_VEC (struct scope_facts) scopes;
  AFDO_VEC (struct closing_marker) closing_markers;

  /* Sorted by scope, position, kind, column, copy and block.  */
  AFDO_VEC (struct sighting) sightings;

  /* Sorted by scope and position.  */
  AFDO_VEC (struct statement) statements;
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

static inline bool
body_closes_loop (const struct body *body, const struct counted_edge *edge)
{
  return (body->blocks.items[edge->to].rank
	  <= body->blocks.items[edge->from].rank);
}

/* Make BODY the function with the counts COUNTED that DEBUG describes.  */
extern void body_begin (struct body *body,
			const struct counted_function *counted,
			const struct debug_function *debug);

/* Return the position of LINE and the raw DISCRIMINATOR in SCOPE of BODY.  */
extern struct afdo_position body_position (const struct body *body,
					   uint32_t scope, uint32_t line,
					   uint32_t discriminator);

/* Return the row of BODY that holds the code at ADDRESS, or NULL.  */
extern const struct debug_row *body_row_at (const struct body *body,
					    uint64_t address);

/* Index the edges of BODY by block, and find its order and tight loops.  */
extern void body_study_graph (struct body *body);

extern void body_free (struct body *body);

/* Return a new array that gives, for each block of BODY, the first of the
   blocks that the shape of the graph makes run equally often.  */
extern uint32_t *body_find_classes (const struct body *body);

/* Fill in the rest of BODY, whose scopes have their owners.  */
extern void body_find_sightings (struct body *body);

/* Sort its sightings by scope, position, kind and column.  */
extern void body_sort_sightings (struct body *body);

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

/* Likewise for the line that begins with sighting FIRST.  */
extern const struct sighting *body_line_end (const struct body *body,
					     const struct sighting *first);

/* Add the counts of BODY's positions to its scopes' instances.  */
extern void body_count_positions (struct body *body);

/* Likewise for whole lines.  */
extern void body_count_lines (const struct body *body);

#endif /* AFDO_SYMBOLIZE_BODY_H */
