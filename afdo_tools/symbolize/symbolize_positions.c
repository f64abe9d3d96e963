/* How often each source position of a function ran.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The largest count among a position's instructions is too low where code was
   copied, and too high where it was speculated.  So markers, branches and
   calls are believed first, and their copies are added up.  Optimization can
   delete any of them, which makes each a lower bound, and the largest wins.
   Other instructions count only for a position that has nothing better.
   Where there are no markers, symbolize_passes.c weighs them instead.  */

#include "symbolize/symbolize_body.h"

#include "support/sorted_search.h"

const struct occurrence *
body_piece_end (const struct body *body, const struct occurrence *first)
{
  const struct occurrence *end
    = body->occurrences.items + body->occurrences.length;
  const struct occurrence *next = first + 1;

  while (next < end && next->scope == first->scope
	 && afdo_position_equal (next->position, first->position)
	 && next->kind == first->kind && next->column == first->column)
    next++;
  return next;
}

/* Return the last marker of SCOPE in BLOCK of BODY, or NULL.  */

static const struct closing_marker *
closing_marker (const struct body *body, uint32_t block, uint32_t scope)
{
  const struct block_info *info = &body->blocks.items[block];

  for (uint32_t i = info[0].first_closing; i < info[1].first_closing; i++)
    if (body->closing_markers.items[i].scope == scope)
      return &body->closing_markers.items[i];
  return NULL;
}

/* Return true if the last marker that control passed before it left BLOCK
   of BODY was most likely one with the position of MARKER.  */

static bool
leaves_same_statement (const struct body *body, uint32_t block,
		       const struct occurrence *marker)
{
  for (unsigned distance = 0; distance < MAX_MARKER_DISTANCE; distance++)
    {
      const struct closing_marker *last
	= closing_marker (body, block, marker->scope);
      if (last)
	return (last->column == marker->column
		&& afdo_position_equal (last->position, marker->position));

      uint32_t n_edges = MIN (body_n_in_edges (body, block), MAX_PREDECESSORS);
      if (n_edges == 0)
	return false;
      const struct counted_edge *best = body_in_edge (body, block, 0);
      for (uint32_t i = 1; i < n_edges; i++)
	if (body_in_edge (body, block, i)->count > best->count)
	  best = body_in_edge (body, block, i);
      block = best->from;
    }
  return false;
}

/* A search for BLOCK among OCCURRENCES, which are sorted by theirs.  */

struct block_search
{
  const struct occurrence *occurrences;
  uint32_t block;
};

/* Return true if occurrence INDEX of the block_search DATA is in an earlier
   block than the one sought.  */

static bool
is_in_earlier_block (size_t index, const void *data)
{
  const struct block_search *search = data;

  return search->occurrences[index].block < search->block;
}

/* Return true if one of the occurrences from FIRST up to END is in BLOCK.  */

static bool
holds_block (const struct occurrence *first, const struct occurrence *end,
	     uint32_t block)
{
  struct block_search search = { first, block };

  first += partition_point (end - first, is_in_earlier_block, &search);
  return first < end && first->block == block;
}

/* Return the executions of OCCURRENCE that only carry on from another of those
   from FIRST up to END in BODY.  Set *SEQUENTIAL if any could.  */

static uint64_t
continued_count (const struct body *body, const struct occurrence *occurrence,
		 const struct occurrence *first, const struct occurrence *end,
		 bool *sequential)
{
  bool marker = occurrence->kind == OCCURRENCE_MARKER;
  uint64_t count = 0;

  if (occurrence->inlined_call || (marker && !occurrence->opens)
      || (!marker && !occurrence->branch))
    return 0;

  for (uint32_t i = 0; i < body_n_in_edges (body, occurrence->block); i++)
    {
      const struct counted_edge *edge
	= body_in_edge (body, occurrence->block, i);
      if (edge->from != edge->to
	  && (marker ? leaves_same_statement (body, edge->from, occurrence)
		     : holds_block (first, end, edge->from)))
	{
	  afdo_count_add (&count, edge->count);
	  *sequential = true;
	}
    }
  return MIN (count, occurrence->count);
}

/* As body_count_piece, for occurrences that also have one copy number.  */

static uint64_t
count_copy (const struct body *body, const struct occurrence *first,
	    const struct occurrence *end, bool *sequential)
{
  bool adds_up = first->kind <= OCCURRENCE_FIXED && end - first > 1;
  uint64_t largest = 0, entries = 0;

  if (!body_is_marked (body, first->scope) && first->kind != OCCURRENCE_MARKER
      && !first->inlined_call)
    return body_count_unmarked (
      body, first, end, first->kind == OCCURRENCE_FIXED ? sequential : NULL);

  for (const struct occurrence *occurrence = first; occurrence < end;
       occurrence++)
    {
      largest = MAX (largest, occurrence->count);

      if (!adds_up)
	continue;
      afdo_count_add (&entries, occurrence->count
				  - continued_count (body, occurrence, first,
						     end, sequential));
    }
  return MAX (largest, entries);
}

uint64_t
body_count_piece (const struct body *body, const struct occurrence *first,
		  const struct occurrence *end, bool *sequential)
{
  uint64_t count = 0;

  *sequential = false;
  while (first < end)
    {
      const struct occurrence *next = first + 1;
      while (next < end && next->copy == first->copy)
	next++;
      afdo_count_add (&count, count_copy (body, first, next, sequential));
      first = next;
    }
  return count;
}

/* What the occurrences of one position say.  */

struct count_estimate
{
  /* By enum occurrence_kind: whether there are any, and their count.  */
  bool seen[OCCURRENCE_CARRIED + 1];
  uint64_t count[OCCURRENCE_CARRIED + 1];

  /* Its loose code that ran most, or NULL.  */
  const struct occurrence *loose;

  /* Its first marker, or NULL, and whether it has a branch.  */
  const struct occurrence *marker;
  bool has_branch;

  /* True if several statements in a row have this position: across blocks, and
     within one.  */
  bool macro;
  bool repeated;

  /* True if some of its code has not been hoisted.  */
  bool in_place;

  /* True if GCC numbered copies of it.  */
  bool numbered;

  /* True if one of its markers is leaky, and if one is not at a loop's
     entry.  */
  bool leaky;
  bool beyond_entry;

  /* The markers, branches and calls, with their columns as discriminators.  */
  struct afdo_count *columns;
  unsigned n_columns;
};

/* Add to ESTIMATE that the column of OCCURRENCE ran COUNT times.  */

static void
note_column (struct count_estimate *estimate,
	     const struct occurrence *occurrence, uint64_t count)
{
  for (unsigned i = 0; i < estimate->n_columns; i++)
    if (estimate->columns[i].position.discriminator == occurrence->column)
      {
	estimate->columns[i].count = MAX (estimate->columns[i].count, count);
	return;
      }
  if (estimate->n_columns < MAX_COLUMNS)
    estimate->columns[estimate->n_columns++]
      = (struct afdo_count){ { occurrence->position.line, occurrence->column },
			     count };
}

/* Record in INSTANCE the columns of ESTIMATE, each with how far it falls
   short of COUNT.  */

static void
record_column_deltas (struct afdo_instance *instance,
		      const struct count_estimate *estimate, uint64_t count)
{
  for (const struct afdo_count *column = estimate->columns;
       column < estimate->columns + estimate->n_columns; column++)
    afdo_count_add (
      afdo_counts_slot (&instance->column_deltas, column->position),
      count - MIN (column->count, count));
}

/* Add the piece of BODY from FIRST up to END to ESTIMATE.  */

static void
weigh_piece (const struct body *body, const struct occurrence *first,
	     const struct occurrence *end, struct count_estimate *estimate)
{
  bool sequential;
  uint64_t count = body_count_piece (body, first, end, &sequential);

  estimate->macro |= first->kind == OCCURRENCE_MARKER && sequential;
  estimate->seen[first->kind] = true;
  estimate->count[first->kind] = MAX (estimate->count[first->kind], count);
  if (!first->inlined_call
      && (first->kind == OCCURRENCE_MARKER
	  || (first->kind == OCCURRENCE_FIXED && !estimate->macro)))
    note_column (estimate, first, count);
  if (first->kind == OCCURRENCE_MARKER && !estimate->marker)
    estimate->marker = first;
  estimate->has_branch |= first->kind == OCCURRENCE_FIXED && first->branch;
  for (const struct occurrence *occurrence = first; occurrence < end;
       occurrence++)
    {
      estimate->numbered |= occurrence->copy != 0;
      estimate->in_place
	|= occurrence->kind != OCCURRENCE_CARRIED && !occurrence->hoisted;
      estimate->leaky |= occurrence->leaky;
      estimate->repeated |= occurrence->repeated;
      if (occurrence->kind == OCCURRENCE_MARKER)
	estimate->beyond_entry |= !occurrence->loop_entry;
      else if (occurrence->kind == OCCURRENCE_LOOSE
	       && (!estimate->loose
		   || occurrence->count > estimate->loose->count))
	estimate->loose = occurrence;
    }
}

/* Record what ESTIMATE says about the position of OCCURRENCE in BODY.  */

static void
record_position (struct body *body, const struct occurrence *occurrence,
		 const struct count_estimate *estimate)
{
  const bool *seen = estimate->seen;
  const uint64_t *counts = estimate->count;
  uint64_t count = MAX (counts[OCCURRENCE_MARKER], counts[OCCURRENCE_FIXED]);
  bool unreliable = false;

  if (!seen[OCCURRENCE_MARKER] && !seen[OCCURRENCE_FIXED] && !estimate->loose)
    return;
  if (!body_is_marked (body, occurrence->scope))
    {
      count = MAX (count, counts[OCCURRENCE_LOOSE]);
      unreliable = !estimate->in_place && count != 0;
    }
  else if (estimate->numbered)
    count = MAX (count, counts[OCCURRENCE_LOOSE]);
  else if (seen[OCCURRENCE_MARKER] && seen[OCCURRENCE_FIXED]
	   && estimate->repeated
	   && body->discriminators == DISCRIMINATORS_SOME)
    /* Other blocks of the macro may have markers with this position.  */
    count = MIN (counts[OCCURRENCE_MARKER], counts[OCCURRENCE_FIXED]);
  else if (seen[OCCURRENCE_MARKER])
    {
      /* A loop whose test is never repeated has become a call or a formula. */
      count = counts[OCCURRENCE_MARKER];
      unreliable = (!estimate->beyond_entry
		    || (estimate->leaky && !seen[OCCURRENCE_FIXED]
			&& !estimate->loose));
    }
  else if (!seen[OCCURRENCE_FIXED])
    {
      /* This is how the arm of a branch looks as a conditional move.  */
      count = counts[OCCURRENCE_LOOSE];
      unreliable
	= body->blocks.items[estimate->loose->block].anchored && count != 0;
    }

  record_column_deltas (
    body->scopes.items[occurrence->scope].instance, estimate,
    body->discriminators == DISCRIMINATORS_NONE ? count : 0);

  struct statement statement = { .scope = occurrence->scope,
				 .position = occurrence->position,
				 .count = count,
				 .marker = estimate->marker,
				 .has_branch = estimate->has_branch,
				 .fixed = seen[OCCURRENCE_FIXED],
				 .unreliable = unreliable };
  AFDO_VEC_PUSH (body->statements, statement);
}

const struct occurrence *
body_line_end (const struct body *body, const struct occurrence *first)
{
  const struct occurrence *end
    = body->occurrences.items + body->occurrences.length;
  const struct occurrence *next = first + 1;

  while (next < end && next->scope == first->scope
	 && next->position.line == first->position.line)
    next++;
  return next;
}

/* If MARKER of BODY is the test of a "for" or "while" that has been moved to
   the bottom of its loop, return how often that loop was entered.  */

static uint64_t
entries_of_rotated_loop (const struct body *body,
			 const struct occurrence *marker)
{
  const struct closing_marker *last
    = closing_marker (body, marker->block, marker->scope);
  uint64_t entries = 0;

  if (marker->on_edge || marker->repeated || !last
      || !afdo_position_equal (last->position, marker->position))
    return 0;
  for (uint32_t n = 0; n < body_n_out_edges (body, marker->block); n++)
    {
      const struct counted_edge *back = body_out_edge (body, marker->block, n);
      const struct debug_row *top = body->blocks.items[back->to].start_row;

      if (!body_closes_loop (body, back) || !top || top->scope != marker->scope
	  || (body_position (body, top->scope, top->line, 0).line
	      <= marker->position.line))
	continue;
      for (uint32_t i = 0; i < body_n_in_edges (body, back->to); i++)
	if (!body_closes_loop (body, body_in_edge (body, back->to, i)))
	  afdo_count_add (&entries, body_in_edge (body, back->to, i)->count);
    }
  return entries;
}

/* The occurrences from FIRST up to END are those of one position, on a line
   whose start has left no trace.  If it is a loop's test, then the first test
   was lost too, and GCC would find that the loop is never entered.  Add those
   to ESTIMATE.  */

static void
restore_first_test (const struct body *body, const struct occurrence *first,
		    const struct occurrence *end,
		    struct count_estimate *estimate)
{
  uint64_t entries = 0;

  for (; first < end; first++)
    if (first->kind == OCCURRENCE_MARKER)
      entries = MAX (entries, entries_of_rotated_loop (body, first));
  afdo_count_add (&estimate->count[OCCURRENCE_MARKER], entries);
}

/* Count the positions of the line whose occurrences in BODY go from FIRST up
   to END.  */

static void
count_line_positions (struct body *body, const struct occurrence *first,
		      const struct occurrence *end)
{
  bool start_is_lost = first->position.discriminator != 0;

  for (const struct occurrence *piece = first; first < end; first = piece)
    {
      struct afdo_count columns[MAX_COLUMNS];
      struct count_estimate estimate = { .columns = columns };

      while (piece < end
	     && afdo_position_equal (piece->position, first->position))
	{
	  const struct occurrence *next = body_piece_end (body, piece);
	  weigh_piece (body, piece, next, &estimate);
	  piece = next;
	}
      if (!body_is_marked (body, first->scope) && estimate.loose
	  && !estimate.numbered)
	estimate.count[OCCURRENCE_LOOSE]
	  = body_count_unmarked (body, first, piece, NULL);
      if (start_is_lost && estimate.marker)
	restore_first_test (body, first, piece, &estimate);
      record_position (body, first, &estimate);
    }
}

/* Add COUNT at POSITION of SCOPE to the profile of BODY, maybe as UNRELIABLE.
 */

static void
add_position (const struct body *body, uint32_t scope,
	      struct afdo_position position, uint64_t count, bool unreliable)
{
  struct afdo_instance *instance = body->scopes.items[scope].instance;

  afdo_count_add (afdo_counts_slot (&instance->counts, position), count);
  if (unreliable)
    afdo_count_add (afdo_counts_slot (&instance->unreliable_counts, position),
		    MAX (count, 1));
}

/* Return true if NEXT is a marked statement at the depth of START, with which
   the line before it begins.  */

static bool
is_sibling (const struct statement *start, const struct statement *next)
{
  return (next->scope == start->scope && start->marker && next->marker
	  && next->position.line > start->position.line
	  && next->marker->column == start->marker->column
	  && !next->unreliable);
}

/* Return true if STATEMENT runs on into NEXT, the sibling after it.  */

static bool
runs_on (const struct statement *statement, const struct statement *next)
{
  return (statement->marker && !statement->fixed
	  && statement->position.line != 0 && statement->count == next->count
	  && statement->marker->block == next->marker->block);
}

/* STATEMENT of BODY is a test, and NEXT is the sibling after it.  If control
   only gets there by one edge from the test, the other was a jump that left no
   code.  Add its count wherever it may stand.  */

static void
add_hidden_jump (const struct body *body, const struct statement *statement,
		 const struct statement *next)
{
  struct afdo_position position = statement->position;
  uint32_t block = next->marker->block;

  if (next->count > statement->count
      || next->position.line - position.line > MAX_JUMP_LINES
      || (!next->marker->on_edge && body_n_in_edges (body, block) > 1))
    return;

  uint64_t count = statement->count - next->count;
  if (body->discriminators == DISCRIMINATORS_PACKED)
    {
      position.discriminator++;
      add_position (body, statement->scope, position, count, false);
    }
  for (position.discriminator = 0; ++position.line < next->position.line;)
    add_position (body, statement->scope, position, count, false);
}

void
body_count_positions (struct body *body)
{
  body->statements.length = 0;
  for (size_t i = 0; i < body->occurrences.length;)
    {
      const struct occurrence *first = &body->occurrences.items[i];
      const struct occurrence *end = body_line_end (body, first);
      size_t next = body->statements.length;

      count_line_positions (body, first, end);
      if (lines_collide (first, end))
	for (; next < body->statements.length; next++)
	  body->statements.items[next].unreliable = true;
      i += end - first;
    }

  const struct statement *start = NULL;
  AFDO_VEC_FOR_EACH (statement, body->statements)
    {
      if (!start || start->scope != statement->scope
	  || start->position.line != statement->position.line)
	start = statement;

      bool followed = (statement != &AFDO_VEC_LAST (body->statements)
		       && is_sibling (start, statement + 1));
      add_position (body, statement->scope, statement->position,
		    statement->count, statement->unreliable);
      if (followed && !statement->unreliable
	  && runs_on (statement, statement + 1))
	afdo_count_add (
	  afdo_counts_slot (
	    &body->scopes.items[statement->scope].instance->line_facts,
	    (struct afdo_position){ statement->position.line, AFDO_RUNS_ON }),
	  MAX (statement->count, 1));
      if (followed && statement->has_branch && !statement->unreliable
	  && statement == start)
	add_hidden_jump (body, statement, statement + 1);
    }
}
