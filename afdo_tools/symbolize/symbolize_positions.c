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

/* How many blocks are searched backwards for the previous marker, and how many
   edges into each.  */
#define MAX_MARKER_DISTANCE 16
#define MAX_WAYS_IN 8

/* How many columns of one position are told apart.  */
#define MAX_COLUMNS 16

/* The most lines that "if (...) break;" is taken to be spread over.  */
#define MAX_JUMP_LINES 4

const struct sighting *
body_piece_end (const struct body *body, const struct sighting *first)
{
  const struct sighting *end = body->sightings.items + body->sightings.length;
  const struct sighting *next = first + 1;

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
  const struct block_facts *facts = &body->blocks.items[block];

  for (uint32_t i = facts[0].first_closing; i < facts[1].first_closing; i++)
    if (body->closing_markers.items[i].scope == scope)
      return &body->closing_markers.items[i];
  return NULL;
}

/* Return true if the last marker that control passed on its way out of BLOCK
   of BODY was most likely one with the position of MARKER.  */

static bool
leaves_same_statement (const struct body *body, uint32_t block,
		       const struct sighting *marker)
{
  for (unsigned distance = 0; distance < MAX_MARKER_DISTANCE; distance++)
    {
      const struct closing_marker *last
	= closing_marker (body, block, marker->scope);
      if (last)
	return (last->column == marker->column
		&& afdo_position_equal (last->position, marker->position));

      uint32_t n_edges = MIN (body_n_in_edges (body, block), MAX_WAYS_IN);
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

/* Return true if one of the sightings from FIRST up to END is in BLOCK.  */

static bool
holds_block (const struct sighting *first, const struct sighting *end,
	     uint32_t block)
{
  while (first < end)
    {
      const struct sighting *middle = first + (end - first) / 2;
      if (middle->block == block)
	return true;
      if (middle->block < block)
	first = middle + 1;
      else
	end = middle;
    }
  return false;
}

/* Return the executions of SIGHTING that only carry on from another of those
   from FIRST up to END in BODY.  Set *SEQUENTIAL if any could.  */

static uint64_t
continued_count (const struct body *body, const struct sighting *sighting,
		 const struct sighting *first, const struct sighting *end,
		 bool *sequential)
{
  bool marker = sighting->kind == SIGHTING_MARKER;
  uint64_t count = 0;

  if (sighting->inlined_call || (marker && !sighting->opens)
      || (!marker && !sighting->branch))
    return 0;

  for (uint32_t i = 0; i < body_n_in_edges (body, sighting->block); i++)
    {
      const struct counted_edge *edge
	= body_in_edge (body, sighting->block, i);
      if (edge->from != edge->to
	  && (marker ? leaves_same_statement (body, edge->from, sighting)
		     : holds_block (first, end, edge->from)))
	{
	  afdo_count_add (&count, edge->count);
	  *sequential = true;
	}
    }
  return MIN (count, sighting->count);
}

/* As body_count_piece, for sightings that also have one copy number.  */

static uint64_t
count_copy (const struct body *body, const struct sighting *first,
	    const struct sighting *end, bool *sequential)
{
  bool adds_up = first->kind <= SIGHTING_FIXED && end - first > 1;
  uint64_t largest = 0, entries = 0;

  if (!body_is_marked (body, first->scope) && first->kind != SIGHTING_MARKER
      && !first->inlined_call)
    return body_count_unmarked (body, first, end, sequential);

  for (const struct sighting *sighting = first; sighting < end; sighting++)
    {
      largest = MAX (largest, sighting->count);

      /* Two calls in a row with one position come from a macro.  */
      if (!adds_up
	  || (sighting->kind == SIGHTING_FIXED && !sighting->inlined_call
	      && sighting > first && sighting->block == sighting[-1].block))
	continue;
      afdo_count_add (&entries, sighting->count
				  - continued_count (body, sighting, first,
						     end, sequential));
    }
  return MAX (largest, entries);
}

uint64_t
body_count_piece (const struct body *body, const struct sighting *first,
		  const struct sighting *end, bool *sequential)
{
  uint64_t count = 0;

  *sequential = false;
  while (first < end)
    {
      const struct sighting *next = first + 1;
      while (next < end && next->copy == first->copy)
	next++;
      afdo_count_add (&count, count_copy (body, first, next, sequential));
      first = next;
    }
  return count;
}

/* What the sightings of one position say.  */

struct testimony
{
  /* By enum sighting_kind: whether there are any, and the count they give.  */
  bool seen[SIGHTING_CARRIED + 1];
  uint64_t count[SIGHTING_CARRIED + 1];

  /* Its loose code that ran most, or NULL.  */
  const struct sighting *loose;

  /* Its first marker, or NULL, and the count of its branches.  */
  const struct sighting *marker;
  uint64_t branch_count;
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

/* Add to TESTIMONY that the column of SIGHTING ran COUNT times.  */

static void
note_column (struct testimony *testimony, const struct sighting *sighting,
	     uint64_t count)
{
  for (unsigned i = 0; i < testimony->n_columns; i++)
    if (testimony->columns[i].position.discriminator == sighting->column)
      {
	testimony->columns[i].count = MAX (testimony->columns[i].count, count);
	return;
      }
  if (testimony->n_columns < MAX_COLUMNS)
    testimony->columns[testimony->n_columns++]
      = (struct afdo_count){ { sighting->position.line, sighting->column },
			     count };
}

/* Record in INSTANCE the columns of TESTIMONY, each with how far it falls
   short of COUNT.  */

static void
record_column_deltas (struct afdo_instance *instance,
		      const struct testimony *testimony, uint64_t count)
{
  for (const struct afdo_count *column = testimony->columns;
       column < testimony->columns + testimony->n_columns; column++)
    afdo_count_add (
      afdo_counts_slot (&instance->column_deltas, column->position),
      count - MIN (column->count, count));
}

/* Add the piece of BODY from FIRST up to END to TESTIMONY.  */

static void
weigh_piece (const struct body *body, const struct sighting *first,
	     const struct sighting *end, struct testimony *testimony)
{
  bool sequential;
  uint64_t count = body_count_piece (body, first, end, &sequential);

  testimony->macro |= first->kind == SIGHTING_MARKER && sequential;
  testimony->seen[first->kind] = true;
  testimony->count[first->kind] = MAX (testimony->count[first->kind], count);
  if (!first->inlined_call
      && (first->kind == SIGHTING_MARKER
	  || (first->kind == SIGHTING_FIXED && !testimony->macro)))
    note_column (testimony, first, count);
  if (first->kind == SIGHTING_MARKER && !testimony->marker)
    testimony->marker = first;
  if (first->kind == SIGHTING_FIXED && first->branch)
    {
      testimony->has_branch = true;
      testimony->branch_count = MAX (testimony->branch_count, count);
    }
  for (const struct sighting *sighting = first; sighting < end; sighting++)
    {
      testimony->numbered |= sighting->copy != 0;
      testimony->in_place
	|= sighting->kind != SIGHTING_CARRIED && !sighting->hoisted;
      testimony->leaky |= sighting->leaky;
      testimony->repeated |= sighting->repeated;
      if (sighting->kind == SIGHTING_MARKER)
	testimony->beyond_entry |= !sighting->loop_entry;
      else if (sighting->kind == SIGHTING_LOOSE
	       && (!testimony->loose
		   || sighting->count > testimony->loose->count))
	testimony->loose = sighting;
    }
}

/* Return true if the loose code SIGHTING of BODY is where it belongs.  In a
   block with no better sign of what it is, that is the first in the source. */

static bool
claim_block (struct body *body, const struct sighting *sighting)
{
  struct block_facts *block = &body->blocks.items[sighting->block];
  bool vacant = !block->anchored && !block->claimed;

  block->claimed = true;
  return vacant;
}

/* Record what TESTIMONY says about the position of SIGHTING in BODY.  */

static void
record_position (struct body *body, const struct sighting *sighting,
		 const struct testimony *testimony)
{
  const bool *seen = testimony->seen;
  const uint64_t *counts = testimony->count;
  uint64_t count = MAX (counts[SIGHTING_MARKER], counts[SIGHTING_FIXED]);
  bool doubtful = false;

  if (!seen[SIGHTING_MARKER] && !seen[SIGHTING_FIXED] && !testimony->loose)
    return;
  if (!body_is_marked (body, sighting->scope))
    {
      count = MAX (count, counts[SIGHTING_LOOSE]);
      doubtful = !testimony->in_place && count != 0;
    }
  else if (testimony->numbered)
    count = MAX (count, counts[SIGHTING_LOOSE]);
  else if (seen[SIGHTING_MARKER] && seen[SIGHTING_FIXED] && testimony->repeated
	   && body->discriminators == DISCRIMINATORS_SOME)
    /* Other blocks of the macro may have markers with this position.  */
    count = MIN (counts[SIGHTING_MARKER], counts[SIGHTING_FIXED]);
  else if (seen[SIGHTING_MARKER])
    {
      /* Calls are often shared with other statements, and branches seldom.  A
	 loop whose test is never repeated has become a call or a formula.  */
      count = counts[SIGHTING_MARKER];
      if (testimony->branch_count > count && !testimony->macro)
	count = testimony->branch_count;
      else
	doubtful = (!testimony->beyond_entry
		    || (testimony->leaky && !seen[SIGHTING_FIXED]
			&& !testimony->loose));
    }
  else if (!seen[SIGHTING_FIXED])
    {
      /* This is how the arm of a branch looks as a conditional move.  */
      count = counts[SIGHTING_LOOSE];
      doubtful = !claim_block (body, testimony->loose) && count != 0;
    }

  record_column_deltas (
    body->scopes.items[sighting->scope].instance, testimony,
    body->discriminators == DISCRIMINATORS_NONE ? count : 0);

  struct statement statement = { .scope = sighting->scope,
				 .position = sighting->position,
				 .count = count,
				 .marker = testimony->marker,
				 .has_branch = testimony->has_branch,
				 .fixed = seen[SIGHTING_FIXED],
				 .doubtful = doubtful };
  AFDO_VEC_PUSH (body->statements, statement);
}

const struct sighting *
body_line_end (const struct body *body, const struct sighting *first)
{
  const struct sighting *end = body->sightings.items + body->sightings.length;
  const struct sighting *next = first + 1;

  while (next < end && next->scope == first->scope
	 && next->position.line == first->position.line)
    next++;
  return next;
}

/* If MARKER of BODY is the test of a "for" or "while" that has been moved to
   the bottom of its loop, return how often that loop was entered.  */

static uint64_t
entries_of_rotated_loop (const struct body *body,
			 const struct sighting *marker)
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
      const struct debug_row *top
	= body_row_at (body, body->counted->blocks.items[back->to].start);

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

/* The sightings from FIRST up to END are those of one position, on a line
   whose start has left no trace.  If it is a loop's test, then the first test
   was lost too, and GCC would find that the loop is never entered.  Add those
   to TESTIMONY.  */

static void
restore_first_test (const struct body *body, const struct sighting *first,
		    const struct sighting *end, struct testimony *testimony)
{
  uint64_t entries = 0;

  for (; first < end; first++)
    if (first->kind == SIGHTING_MARKER)
      entries = MAX (entries, entries_of_rotated_loop (body, first));
  afdo_count_add (&testimony->count[SIGHTING_MARKER], entries);
}

/* Count the positions of the line whose sightings in BODY go from FIRST up to
   END.  */

static void
count_line_positions (struct body *body, const struct sighting *first,
		      const struct sighting *end)
{
  bool start_is_lost = first->position.discriminator != 0;

  for (const struct sighting *piece = first; first < end; first = piece)
    {
      struct afdo_count columns[MAX_COLUMNS];
      struct testimony testimony = { .columns = columns };

      while (piece < end
	     && afdo_position_equal (piece->position, first->position))
	{
	  const struct sighting *next = body_piece_end (body, piece);
	  weigh_piece (body, piece, next, &testimony);
	  piece = next;
	}
      if (!body_is_marked (body, first->scope) && testimony.loose
	  && !testimony.numbered)
	{
	  bool sequential = false;
	  testimony.count[SIGHTING_LOOSE]
	    = body_count_unmarked (body, first, piece, &sequential);
	}
      if (start_is_lost && testimony.marker)
	restore_first_test (body, first, piece, &testimony);
      record_position (body, first, &testimony);
    }
}

/* Add COUNT at POSITION of SCOPE to the profile of BODY, maybe as DOUBTFUL. */

static void
add_position (const struct body *body, uint32_t scope,
	      struct afdo_position position, uint64_t count, bool doubtful)
{
  struct afdo_instance *instance = body->scopes.items[scope].instance;

  afdo_count_add (afdo_counts_slot (&instance->counts, position), count);
  if (doubtful)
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
	  && next->marker->column == start->marker->column && !next->doubtful);
}

/* Return true if NEXT, the sibling after STATEMENT, says all that that does.
   GCC 16 gives an empty block the count of any assignment whose value passes
   through it, so a count that is not needed is best not given.  */

static bool
is_redundant (const struct statement *statement, const struct statement *next)
{
  return (statement->marker && !statement->fixed
	  && statement->position.line != 0 && statement->count == next->count
	  && statement->marker->block == next->marker->block);
}

/* STATEMENT of BODY is a test, and NEXT is the sibling after it.  If control
   only gets there by one way from the test, the other was a jump that left no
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
  for (size_t i = 0; i < body->sightings.length;)
    {
      const struct sighting *first = &body->sightings.items[i];
      const struct sighting *end = body_line_end (body, first);
      size_t next = body->statements.length;

      count_line_positions (body, first, end);
      if (lines_collide (first, end))
	for (; next < body->statements.length; next++)
	  body->statements.items[next].doubtful = true;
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
      add_position (
	body, statement->scope, statement->position, statement->count,
	statement->doubtful
	  || (followed && is_redundant (statement, statement + 1)));
      if (followed && statement->has_branch && !statement->doubtful
	  && statement == start)
	add_hidden_jump (body, statement, statement + 1);
    }
}
