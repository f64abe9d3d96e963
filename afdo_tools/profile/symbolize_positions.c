/* How often each source position of a function ran.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The largest count among a position's instructions is too low where code was
   copied, and too high where it was speculated.  So markers, branches and
   calls are believed first, and their copies are added up.  Optimization can
   delete any of them, which makes each a lower bound, and the largest wins.
   Other instructions count only for a position that has nothing better.  */

#include "profile/symbolize_body.h"

/* How many blocks are searched backwards for the previous marker.  */
#define MAX_MARKER_DISTANCE 16

/* How many columns of one position are told apart.  */
#define MAX_COLUMNS 16

/* From this release on, GCC's discriminators do that.  */
#define FIRST_USABLE_DISCRIMINATORS 13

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

      uint32_t n_edges = MIN (body_n_in_edges (body, block), 8);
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

/* The evidence for one position.  */

struct testimony
{
  /* By enum sighting_kind: whether there is any, and the count it gives.  */
  bool seen[SIGHTING_CARRIED + 1];
  uint64_t count[SIGHTING_CARRIED + 1];

  /* True if the position is that of several statements in a row.  */
  bool macro;

  /* True if some of its loose code is sure to be where it belongs.  */
  bool at_home;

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

/* Add the piece of BODY from FIRST up to END to TESTIMONY.  */

static void
weigh_piece (const struct body *body, const struct sighting *first,
	     const struct sighting *end, struct testimony *testimony)
{
  bool sequential;
  uint64_t count = body_count_piece (body, first, end, &sequential);

  if (first->kind == SIGHTING_MARKER)
    testimony->macro |= sequential;
  else if (testimony->macro)
    return;

  if (first->kind <= SIGHTING_FIXED)
    note_column (testimony, first, count);
  if (first->kind == SIGHTING_LOOSE)
    for (const struct sighting *loose = first; loose < end; loose++)
      testimony->at_home
	|= loose->copy != 0 || !body->blocks.items[loose->block].anchored;

  testimony->seen[first->kind] = true;
  testimony->count[first->kind] = MAX (testimony->count[first->kind], count);
}

/* Record what TESTIMONY says about the position of SIGHTING in BODY.  */

static void
record_position (struct body *body, const struct sighting *sighting,
		 const struct testimony *testimony)
{
  struct afdo_instance *instance
    = body->scopes.items[sighting->scope].instance;
  bool firm
    = testimony->seen[SIGHTING_MARKER] || testimony->seen[SIGHTING_FIXED];

  if (!firm && !testimony->seen[SIGHTING_LOOSE])
    return;

  uint64_t count = (firm ? MAX (testimony->count[SIGHTING_MARKER],
				testimony->count[SIGHTING_FIXED])
			 : testimony->count[SIGHTING_LOOSE]);
  if (!body->has_markers)
    count = MAX (count, testimony->count[SIGHTING_LOOSE]);
  afdo_count_add (afdo_counts_slot (&instance->counts, sighting->position),
		  count);

  if (body->debug->producer->release < FIRST_USABLE_DISCRIMINATORS)
    for (const struct afdo_count *column = testimony->columns;
	 column < testimony->columns + testimony->n_columns; column++)
      if (column->count < count)
	afdo_count_add (
	  afdo_counts_slot (&instance->shortfalls, column->position),
	  count - column->count);

  /* This is how the arm of a branch looks once it is a conditional move.  */
  if (body->has_markers && !firm && !testimony->at_home && count != 0)
    afdo_count_add (afdo_counts_slot (&instance->doubts, sighting->position),
		    count);
}

void
body_count_positions (struct body *body)
{
  const struct sighting *piece = body->sightings.items;

  for (size_t left = body->sightings.length; left > 0;)
    {
      const struct sighting *first = piece;
      struct afdo_count columns[MAX_COLUMNS];
      struct testimony testimony = { .columns = columns };

      while (left > 0 && piece->scope == first->scope
	     && afdo_position_equal (piece->position, first->position))
	{
	  const struct sighting *end = body_piece_end (body, piece);
	  weigh_piece (body, piece, end, &testimony);
	  left -= end - piece;
	  piece = end;
	}
      record_position (body, first, &testimony);
    }
}
