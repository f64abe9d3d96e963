/* What the steps of symbolization share about one function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOLIZE_BODY_H
#define AFDO_SYMBOLIZE_BODY_H

#include <assert.h>

#include "dwarf/debug_info.h"
#include "infer/block_counts.h"
#include "profile/source_profile.h"
#include "symbolize/tuning.h"

/* What an occurrence says about its position, best first.  */

enum occurrence_kind
{
  /* A statement marker: the statement begins each time control passes.  */
  OCCURRENCE_MARKER,

  /* A branch or a call, which optimization copies but hardly ever moves.  */
  OCCURRENCE_FIXED,

  /* Any other instruction.  It may have been hoisted, sunk or speculated.  */
  OCCURRENCE_LOOSE,

  /* Code that a row of an earlier block runs on into.  It has either that
     row's position or none.  */
  OCCURRENCE_CARRIED
};

/* A trace of a source position in one machine block.  */

struct occurrence
{
  uint32_t scope;
  struct afdo_position position;
  uint32_t column;

  /* Tells apart the copies that GCC 16 numbered.  */
  uint32_t copy;

  uint32_t block;

  /* Numbers the occurrences in the order of the code.  */
  uint32_t serial;

  /* The executions of the position that it stands for.  */
  uint64_t count;

  /* The multiple of 65,536 lines that POSITION has no room for.  */
  uint16_t wraps;

  /* An enum occurrence_kind.  */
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

  /* True for code with no marker that runs ahead of a test or a loop which
     comes before it in the source.  */
  bool hoisted;

  /* True for the call that an inlined body has replaced.  */
  bool inlined_call;
};

/* What the occurrences of one position come to.  */

struct statement
{
  uint32_t scope;
  struct afdo_position position;
  uint64_t count;

  /* Its first marker, or NULL.  */
  const struct occurrence *marker;

  /* True if it has a branch, and if it has that or a call.  */
  bool has_branch;
  bool fixed;

  /* True if COUNT is a poor guide to how often its block ran.  */
  bool unreliable;
};

/* The last marker of one scope in a block.  */

struct closing_marker
{
  uint32_t scope;
  struct afdo_position position;
  uint32_t column;
  uint64_t address;

  /* Its occurrence, until those are sorted.  */
  uint32_t occurrence;
};

/* What is known of a block besides its count.  Each "first" starts a run that
   ends at the next block's.  */

struct block_info
{
  /* Indices into the function's edges, and the body's IN_EDGES and
     CLOSING_MARKERS.  */
  uint32_t first_out;
  uint32_t first_in;
  uint32_t first_closing;

  /* True if a marker or a fixed instruction says what source this is.  */
  bool anchored;

  /* The count of the edges into it from blocks that have other successors.  */
  uint64_t critical_count;

  /* Its place in the body's ORDER.  An edge to a block that is no later there
     closes a loop.  */
  uint32_t rank;

  /* If it is in a small loop with no calls, the count of that loop's top.  */
  uint64_t tight_loop_count;

  /* The serial number of its first occurrence.  */
  uint32_t first_occurrence;

  /* The rows that hold its first and its last instruction, or NULL.  */
  const struct debug_row *start_row;
  const struct debug_row *last_row;

  /* If its branch has lost its position, a row elsewhere that has it.  */
  const struct debug_row *restored_test;

  /* If its branch is part of a SELECT CASE and has the position of the last
     arm, the line of the SELECT, and else 0.  */
  uint32_t select_line;

  /* True for an iteration of a loop that was unrolled completely.  */
  bool peeled;
};

#define NO_LOOP UINT32_MAX

/* Where a block is among the loops.  A loop goes by the block at its top.  */

struct loop_info
{
  /* The innermost loop around the block, other than its own, or NO_LOOP.  */
  uint32_t outer;

  /* While loops are being found: one that is further out, or the block.  */
  uint32_t shortcut;

  /* For a top: the innermost scope that holds all the loop's branches, or
     DEBUG_NO_SCOPE, and the first of their lines there.  */
  uint32_t scope;
  uint32_t first_line;

  bool is_top;
};

/* The lines that a loop has in one scope, and its count.  */

struct line_range
{
  uint32_t scope;
  uint32_t first;
  uint32_t last;
  uint64_t count;
};

/* The rows from FIRST up to END.  */

struct row_range
{
  const struct debug_row *first;
  const struct debug_row *end;
};

/* The blocks that have the code of one piece of source.  */

struct passage
{
  AFDO_VEC (uint64_t) blocks;

  /* True if the code is a branch or a call.  One before a loop is then a copy
     of that inside, where other code would be a part that was hoisted.  */
  bool tests;

  /* If not NULL, set if some of the blocks run after others in one pass.  */
  bool *sequential;
};

struct scope_info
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

  /* True if its statements have markers.  Under LTO a function can have scopes
     of both kinds.  */
  bool marked;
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

  /* If it has no markers, rows with the locations at which it begins and ends,
     and else NULL.  */
  const struct debug_row *opening_row;
  const struct debug_row *closing_row;

  /* By block, with one more at the end.  */
  AFDO_VEC (struct block_info) blocks;

  /* Indices of edges, sorted by the block that they lead to.  */
  AFDO_VEC (uint32_t) in_edges;

  /* The blocks in reverse postorder.  */
  AFDO_VEC (uint32_t) order;

  /* By block, or empty until they are needed.  */
  AFDO_VEC (struct loop_info) loops;

  /* The bodies of the vector loops that ran and have no markers.  */
  AFDO_VEC (struct line_range) vector_loops;

  AFDO_VEC (struct scope_info) scopes;
  AFDO_VEC (struct closing_marker) closing_markers;

  /* Sorted by scope, position, kind, column, copy and block.  */
  AFDO_VEC (struct occurrence) occurrences;

  /* Sorted by scope and position.  */
  AFDO_VEC (struct statement) statements;
};

static inline uint32_t
body_n_out_edges (const struct body *body, uint32_t block)
{
  const struct block_info *info = &body->blocks.items[block];
  return info[1].first_out - info[0].first_out;
}

static inline uint32_t
body_n_in_edges (const struct body *body, uint32_t block)
{
  const struct block_info *info = &body->blocks.items[block];
  return info[1].first_in - info[0].first_in;
}

static inline bool
body_is_marked (const struct body *body, uint32_t scope)
{
  return body->scopes.items[scope].marked;
}

/* Return true if one of the occurrences from FIRST up to END seems to be where
   its source is.  */

static inline bool
any_in_place (const struct occurrence *first, const struct occurrence *end)
{
  for (; first < end; first++)
    if (first->kind != OCCURRENCE_CARRIED && !first->hoisted)
      return true;
  return false;
}

/* Return true if the occurrences from FIRST up to END, which have one offset,
   are of lines that are too far apart for GCC to tell.  */

static inline bool
lines_collide (const struct occurrence *first, const struct occurrence *end)
{
  for (const struct occurrence *other = first + 1; other < end; other++)
    if (other->wraps != first->wraps)
      return true;
  return false;
}

/* Return true if rows A and B have one scope, line and column.  */

static inline bool
same_location (const struct debug_row *a, const struct debug_row *b)
{
  return a->scope == b->scope && a->line == b->line && a->column == b->column;
}

/* Return SHARE of COUNT.  */

static inline uint64_t
count_share (uint64_t count, double share)
{
  return share >= 1 ? count : (uint64_t) (count * MAX (share, 0) + 0.5);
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

/* Return the rows of BODY that begin in BLOCK.  */
extern struct row_range body_block_rows (const struct body *body,
					 uint32_t block);

/* Index the edges and rows of BODY by block, and find its order and tight
   loops.  */
extern void body_study_graph (struct body *body);

extern void body_free (struct body *body);

/* Return a new array that gives, for each block of BODY, the first of the
   blocks that the CFG makes run equally often.  */
extern uint32_t *body_find_classes (const struct body *body);

/* Return the innermost scope of BODY that holds both A and B.  */
extern uint32_t body_common_scope (const struct body *body, uint32_t a,
				   uint32_t b);

/* Return the line of OUTER that LINE of SCOPE in BODY is inlined at.  */
extern uint32_t body_line_within (const struct body *body, uint32_t outer,
				  uint32_t scope, uint32_t line);

/* Return true if ROW of BODY comes after LINE of SCOPE in the source.  */
extern bool body_is_later (const struct body *body,
			   const struct debug_row *row, uint32_t scope,
			   uint32_t line);

/* Find the positions that the tests of BODY's vector loops have lost, where no
   marker stands in for them.  */
extern void body_restore_vector_tests (struct body *body);

/* Return the count of a vector loop among those that may hold LINE of SCOPE,
   or 0.  */
extern uint64_t body_vector_count (const struct body *body, uint32_t scope,
				   uint32_t line);

/* Return true if gfortran compiled SCOPE of BODY, and from free-form source if
   FREE_FORM.  */
extern bool body_is_fortran (const struct body *body, uint32_t scope,
			     bool free_form);

/* Find the blocks of BODY that are peeled iterations, and those that are parts
   of a switch with a wrong position.  Its loops are known.  */
extern void body_study_branches (struct body *body);

/* Move those of its sorted occurrences that give a variable its final value
   back into their loops.  */
extern void body_undo_final_values (struct body *body);

/* Return the row of the branch that ends BLOCK of BODY, or NULL.  */
extern const struct debug_row *body_branch_row (const struct body *body,
						uint32_t block);

/* Return true if BLOCK of BODY can go back to the top of a loop.  */
extern bool body_is_latch (const struct body *body, uint32_t block);

/* Fill in the loops of BODY, unless that is done.  The functions from here to
   body_count_unmarked need them.  */
extern void body_find_loops (struct body *body);

/* Return the top of the innermost loop of BODY that holds BLOCK, or NO_LOOP.
 */
extern uint32_t body_loop_of (const struct body *body, uint32_t block);

/* Return true if BLOCK of BODY is in the loop that begins at TOP.  */
extern bool body_is_in_loop (const struct body *body, uint32_t block,
			     uint32_t top);

/* Return true if FROM of BODY leads to the top of the innermost loop that
   holds BLOCK.  */
extern bool body_leads_into_loop_of (const struct body *body, uint32_t from,
				     uint32_t block);

/* Return true if BLOCK of BODY is in a loop that the block before it is not
   in, and the source of that loop may hold ROW.  */
extern bool body_enters_loop_of (const struct body *body, uint32_t block,
				 const struct debug_row *row);

/* Return true if the code of ROW in BLOCK of BODY seems to have been hoisted.
 */
extern bool body_is_hoisted (const struct body *body, uint32_t block,
			     const struct debug_row *row);

/* Return how often control passes through PASSAGE of BODY.  This sorts its
   blocks, and removes repeats.  */
extern uint64_t body_count_passes (const struct body *body,
				   struct passage *passage);

/* Likewise for the occurrences from FIRST up to END, which have no markers.
   If some of them follow one another and any ran, set *SEQUENTIAL unless that
   is NULL.  */
extern uint64_t body_count_unmarked (const struct body *body,
				     const struct occurrence *first,
				     const struct occurrence *end,
				     bool *sequential);

/* Fill in the rest of BODY, whose scopes have their owners.  */
extern void body_find_occurrences (struct body *body);

/* Add an occurrence of KIND in BLOCK of BODY, worth COUNT, for the call that
   SCOPE has replaced.  */
extern struct occurrence *body_add_inlined_call (struct body *body,
						 uint32_t scope,
						 enum occurrence_kind kind,
						 uint32_t block,
						 uint64_t count);

/* Count the entries of its inlined scopes that have no entry marker, from its
   sorted occurrences, and add their calls to those.  */
extern void body_count_entries (struct body *body);

/* Sort its occurrences by scope, position, kind and column.  */
extern void body_sort_occurrences (struct body *body);

/* Return how often the position of the occurrences from FIRST up to END ran.
   They are all those of BODY with one position, kind and column.  Set
   *SEQUENTIAL if some of them follow one another, so that they are not just
   copies of one piece of source.  */
extern uint64_t body_count_piece (const struct body *body,
				  const struct occurrence *first,
				  const struct occurrence *end,
				  bool *sequential);

/* Return the end of the piece of BODY that begins with occurrence FIRST.  */
extern const struct occurrence *
body_piece_end (const struct body *body, const struct occurrence *first);

/* Likewise for the line that begins with occurrence FIRST.  */
extern const struct occurrence *body_line_end (const struct body *body,
					       const struct occurrence *first);

/* Add the counts of BODY's positions to its scopes' instances.  */
extern void body_count_positions (struct body *body);

/* Likewise for whole lines.  */
extern void body_count_lines (const struct body *body);

/* Keep GCC from reading a wrong count in SCOPE of BODY, which is counted, if
   it begins a line earlier or later than it seems to.  */
extern void body_allow_for_shift (const struct body *body, uint32_t scope);

#endif /* AFDO_SYMBOLIZE_BODY_H */
