/* Deciding whether two fingerprints are of one version of a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Two builds of one source have different locations: each optimizer keeps its
   own share of them, and an inlined copy lacks the paths that its caller
   rules out.  So a difference proves nothing, and no hash will do.  An edit
   shows in two other ways.

   Lines have moved if more locations pair up after a shift than where they
   stand.  We find the best alignment of the two lists of lines, with a charge
   for each change of the shift.  The arms of a test often look alike, and two
   copies may have one each, so a shifted pair counts only if one of its
   locations should have been in the other fingerprint, or is.

   The arms of an #if may look alike too.  Each build has the lines of one, so
   no count can fall on another statement.

   A line has been replaced if both have statements on it, but not the same.

   The charges below are the lowest that kept builds of one source together in
   the measurement of docs/profile-format.md.  */

#include "profile/fingerprint.h"

#include <assert.h>

/* What a pair of locations is worth: more if it is of statements or of closing
   braces, which the optimizer seldom removes.  */
#define PAIR_SCORE 1
#define FIRM_PAIR_SCORE 2

/* The charge for a new shift, with statement markers and without.  */
#define SHIFT_CHARGE 1
#define UNMARKED_SHIFT_CHARGE 2

/* The charge for getting back in step.  Few edits add as many lines as they
   remove, but the arms of an #if or the cases of a switch look like that.  */
#define RETURN_CHARGE 6

/* No line is taken to have moved further, which bounds the time.  */
#define MAX_SHIFT 500

/* Functions that may be unrelated are versions of one only if they score
   this much, and as much as half the locations of one would.  */
#define MIN_RELATED_SCORE 5

/* A score that no alignment recovers from.  */
#define HOPELESS (INT32_MIN / 2)

/* What a location says about the other fingerprint.  */

enum standing
{
  /* The other may well lack it.  */
  STANDING_NONE,

  /* Likewise, and its line is like another of its own.  */
  STANDING_DUPLICATE,

  STANDING_SHARED,

  /* The other lacks it, and would hardly if the source were the same.  */
  STANDING_MISSED
};

/* The locations of a line are those from FIRST up to END.  */

struct line
{
  int number;
  size_t first, end;
  bool has_statement;
};

/* One of the two fingerprints.  */

struct side
{
  const uint32_t *locations;
  size_t length;
  unsigned flags;
  AFDO_VEC (struct line) lines;

  /* An enum standing for each location.  */
  uint8_t *standings;

  /* The lowest column of a statement, or 0 if it has none.  */
  uint32_t margin;
};

/* Return the side for FINGERPRINT, with no standings yet.  */

static struct side
make_side (const struct afdo_fingerprint *fingerprint)
{
  struct side side
    = { .locations = fingerprint->locations.items,
	.length = fingerprint->locations.length,
	.flags = fingerprint->flags,
	.standings = XCNEWVEC (uint8_t, fingerprint->locations.length) };

  assert (side.length > 0);
  for (size_t i = 0; i < side.length; i++)
    {
      int number = AFDO_LOCATION_LINE (side.locations[i]);
      uint32_t column = AFDO_LOCATION_COLUMN (side.locations[i]);

      if (i == 0 || AFDO_VEC_LAST (side.lines).number != number)
	AFDO_VEC_PUSH (side.lines,
		       (struct line){ .number = number, .first = i });
      AFDO_VEC_LAST (side.lines).end = i + 1;
      if (AFDO_LOCATION_IS_STATEMENT (side.locations[i]))
	{
	  AFDO_VEC_LAST (side.lines).has_statement = true;
	  side.margin = side.margin ? MIN (side.margin, column) : column;
	}
    }
  return side;
}

/* Return the line NUMBER of SIDE, or NULL.  *NEXT is the index of the first
   that may be it, and is advanced.  */

static const struct line *
seek_line (const struct side *side, int number, size_t *next)
{
  const struct line *lines = side->lines.items;

  while (*next < side->lines.length && lines[*next].number < number)
    ++*next;
  return (*next < side->lines.length && lines[*next].number == number
	    ? &lines[*next]
	    : NULL);
}

/* Return true if LINE of SIDE has the column of LOCATION.  */

static bool
has_column (const struct side *side, const struct line *line,
	    uint32_t location)
{
  for (size_t i = line->first; i < line->end; i++)
    if (AFDO_LOCATION_COLUMN (side->locations[i])
	== AFDO_LOCATION_COLUMN (location))
      return true;
  return false;
}

/* Return true if location number INDEX of SIDE is its closing brace.  */

static bool
is_closing (const struct side *side, size_t index)
{
  return (side->flags & AFDO_FINGERPRINT_WHOLE) && index + 1 == side->length;
}

/* Return true if the line X of A has just the columns that Y of B has.  */

static bool
lines_match (const struct side *a, const struct line *x, const struct side *b,
	     const struct line *y)
{
  if (x->end - x->first != y->end - y->first)
    return false;
  for (size_t i = x->first, j = y->first; i < x->end; i++, j++)
    if (AFDO_LOCATION_COLUMN (a->locations[i])
	!= AFDO_LOCATION_COLUMN (b->locations[j]))
      return false;
  return true;
}

/* Return true if SIDE has another line with just the locations of LINE.  GCC
   keeps only one of two blocks that do the same, and not always the same one.
 */

static bool
has_duplicate (const struct side *side, const struct line *line)
{
  AFDO_VEC_FOR_EACH (other, side->lines)
    if (other != line && lines_match (side, line, side, other))
      return true;
  return false;
}

/* Return the standing of location number INDEX of OWN.  SAME is its line in
   OTHER, or NULL.  */

static enum standing
standing_of (const struct side *own, size_t index, const struct side *other,
	     const struct line *same)
{
  uint32_t location = own->locations[index];
  bool is_statement = AFDO_LOCATION_IS_STATEMENT (location);

  if (same && has_column (other, same, location))
    return STANDING_SHARED;
  if (same && (same->has_statement || other->margin == 0))
    return STANDING_MISSED;

  if ((other->flags & AFDO_FINGERPRINT_WHOLE)
      && (is_statement || own->margin == 0 || is_closing (own, index)))
    return STANDING_MISSED;

  /* The path to a later line leads through each outermost statement.  */
  return (is_statement && AFDO_LOCATION_COLUMN (location) == own->margin
	      && (other->flags & AFDO_FINGERPRINT_ENTERED)
	      && (int) AFDO_LOCATION_LINE (location)
		   < AFDO_VEC_LAST (other->lines).number
	    ? STANDING_MISSED
	    : STANDING_NONE);
}

/* Fill in the standings of OWN against OTHER.  */

static void
find_standings (struct side *own, const struct side *other)
{
  size_t next = 0;

  AFDO_VEC_FOR_EACH (line, own->lines)
    {
      const struct line *same = seek_line (other, line->number, &next);
      bool is_duplicate
	= (!same && own->margin != 0
	   && AFDO_LOCATION_COLUMN (own->locations[line->first]) > own->margin
	   && has_duplicate (own, line));

      for (size_t i = line->first; i < line->end; i++)
	own->standings[i] = is_duplicate ? STANDING_DUPLICATE
					 : standing_of (own, i, other, same);
    }
}

/* The lines of SIDE from index FIRST up to END, which the other lacks.  */

struct arm
{
  struct side *side;
  size_t first, end;
};

/* Return true if SIDE ends with a brace to the left of its statements.  */

static bool
has_closing_brace (const struct side *side)
{
  uint32_t column = AFDO_LOCATION_COLUMN (side->locations[side->length - 1]);

  return column == 1 || column < side->margin;
}

/* Return true if EARLIER, with which its function ends, may be what LATER was
   before lines were added.  Then it has the closing brace, or else both lack
   that, and its last line is in LATER too.  */

static bool
is_pushed_down (struct arm earlier, struct arm later)
{
  const struct line *last = &earlier.side->lines.items[earlier.end - 1];

  if (earlier.side->margin == 0 || has_closing_brace (earlier.side))
    return true;
  if (has_closing_brace (later.side))
    return false;
  for (size_t i = later.first; i < later.end; i++)
    if (lines_match (earlier.side, last, later.side,
		     &later.side->lines.items[i]))
      return true;
  return false;
}

/* Clear the standings of ONE and OTHER if they may be the arms of an #if. They
   END_FUNCTION, or else the same line follows both.  */

static void
discount_arms (struct arm one, struct arm other, bool end_function)
{
  if (one.first == one.end || other.first == other.end)
    return;

  const struct line *a = one.side->lines.items, *b = other.side->lines.items;
  if (a[one.first].number > b[other.first].number)
    {
      discount_arms (other, one, end_function);
      return;
    }

  /* There is an #else between them.  */
  if (a[one.end - 1].number + 1 >= b[other.first].number)
    return;

  if (end_function && is_pushed_down (one, other))
    return;

  memset (one.side->standings + a[one.first].first, STANDING_NONE,
	  a[one.end - 1].end - a[one.first].first);
  memset (other.side->standings + b[other.first].first, STANDING_NONE,
	  b[other.end - 1].end - b[other.first].first);
}

/* Take no account of the lines of A and B that #if seems to have chosen.  */

static void
discount_conditionals (struct side *a, struct side *b)
{
  struct arm x = { a, 0, 0 }, y = { b, 0, 0 };

  for (; x.end < a->lines.length; x.end++)
    {
      const struct line *line = &a->lines.items[x.end];
      const struct line *same = seek_line (b, line->number, &y.end);

      if (!same)
	continue;
      if (lines_match (a, line, b, same))
	discount_arms (x, y, false);
      x.first = x.end + 1;
      y.first = ++y.end;
    }
  y.end = b->lines.length;
  discount_arms (x, y, true);
}

/* How the locations of a line compare with those of the other side.  */

struct counters
{
  unsigned shared, missed, missed_statements;
};

static struct counters
count_matches (const struct side *side, const struct line *line)
{
  struct counters counters = { 0 };

  for (size_t i = line->first; i < line->end; i++)
    if (side->standings[i] == STANDING_SHARED)
      counters.shared++;
    else
      {
	counters.missed++;
	counters.missed_statements
	  += AFDO_LOCATION_IS_STATEMENT (side->locations[i]);
      }
  return counters;
}

/* Return true if LINE of A, which is SAME in B, has changed places with
   another.  */

static bool
is_exchanged (const struct side *a, const struct line *line,
	      const struct side *b, const struct line *same)
{
  size_t next = 0;

  /* Among many like lines, any may have lost what another has kept.  */
  if (has_duplicate (a, line) || has_duplicate (b, same))
    return false;
  AFDO_VEC_FOR_EACH (other, a->lines)
    {
      const struct line *partner = seek_line (b, other->number, &next);

      if (partner && lines_match (a, line, b, partner)
	  && lines_match (a, other, b, same))
	return true;
    }
  return false;
}

/* Return how many lines have other statements in A than in B: they share no
   column, or one lacks two statements and has something else, or they have
   changed places.  */

static unsigned
count_replaced (const struct side *a, const struct side *b)
{
  unsigned n = 0;
  size_t next = 0;

  AFDO_VEC_FOR_EACH (line, a->lines)
    {
      const struct line *same = seek_line (b, line->number, &next);
      if (!same || !same->has_statement || !line->has_statement)
	continue;

      struct counters x = count_matches (a, line), y = count_matches (b, same);
      n += (x.shared == 0 || (x.missed_statements >= 2 && y.missed != 0)
	    || (y.missed_statements >= 2 && x.missed != 0)
	    || (x.missed_statements + y.missed_statements >= 2
		&& is_exchanged (a, line, b, same)));
    }
  return n;
}

/* Return true if it says anything that locations with the standings A and B
   pair up.  */

static bool
is_telling (enum standing a, enum standing b)
{
  return (a == STANDING_MISSED || b == STANDING_MISSED
	  || ((a == STANDING_SHARED || b == STANDING_SHARED)
	      && a != STANDING_DUPLICATE && b != STANDING_DUPLICATE));
}

/* Return the score for pairing the line X of A with Y of B.  */

static int
score_lines (const struct side *a, const struct line *x, const struct side *b,
	     const struct line *y)
{
  int score = 0;

  for (size_t i = x->first, j = y->first; i < x->end && j < y->end;)
    {
      uint32_t left = AFDO_LOCATION_COLUMN (a->locations[i]);
      uint32_t right = AFDO_LOCATION_COLUMN (b->locations[j]);

      /* In place, one statement will do: the other may have lost its marker.
       */
      uint32_t both
	= (x->number == y->number ? a->locations[i] | b->locations[j]
				  : a->locations[i] & b->locations[j]);

      if (left == right && is_telling (a->standings[i], b->standings[j]))
	score += (AFDO_LOCATION_IS_STATEMENT (both)
		      || (is_closing (a, i) && is_closing (b, j))
		    ? FIRM_PAIR_SCORE
		    : PAIR_SCORE);
      i += left <= right;
      j += right <= left;
    }
  return score;
}

/* Return the score of the best alignment of A with B.  They share no location
   below the line LAST_SHARED.  */

static int
align (const struct side *a, const struct side *b, int last_shared)
{
  int charge = a->margin && b->margin ? SHIFT_CHARGE : UNMARKED_SHIFT_CHARGE;
  int by_shift[2 * MAX_SHIFT + 1], best = 0;

  /* The best score that ends at each line of B, and at any before FIRST.  */
  int *by_line = XCNEWVEC (int, b->lines.length), before_first = 0;
  size_t first = 0;

  for (int shift = -MAX_SHIFT; shift <= MAX_SHIFT; shift++)
    by_shift[MAX_SHIFT + shift] = shift == 0 ? 0 : HOPELESS;
  AFDO_VEC_FOR_EACH (x, a->lines)
    {
      for (; first < b->lines.length
	     && b->lines.items[first].number < x->number - MAX_SHIFT;
	   first++)
	before_first = MAX (before_first, by_line[first]);

      int before = before_first;
      for (size_t j = first;
	   j < b->lines.length
	   && b->lines.items[j].number <= x->number + MAX_SHIFT;
	   j++)
	{
	  const struct line *y = &b->lines.items[j];
	  int shift = y->number - x->number, earlier = by_line[j];
	  int gain = score_lines (a, x, b, y),
	      *score = &by_shift[MAX_SHIFT + shift];

	  if (gain != 0)
	    {
	      bool ends_early
		= shift != 0 && MIN (x->number, y->number) < last_shared;

	      *score
		= gain
		  + MAX (*score, before - (shift ? charge : RETURN_CHARGE));
	      by_line[j] = MAX (earlier, *score);
	      best = MAX (best, *score - (ends_early ? RETURN_CHARGE : 0));
	    }
	  before = MAX (before, earlier);
	}
    }
  free (by_line);
  return best;
}

/* Return what afdo_fingerprints_conflict does, for the sides A and B.  */

static bool
sides_conflict (const struct side *a, const struct side *b, bool unrelated)
{
  int in_place = 0, last_shared = 0;
  size_t next = 0;

  AFDO_VEC_FOR_EACH (line, a->lines)
    {
      const struct line *same = seek_line (b, line->number, &next);
      int score = same ? score_lines (a, line, b, same) : 0;

      in_place += score;
      last_shared = score != 0 ? line->number : last_shared;
    }

  /* A stray row can pass for a statement, and outweigh those of a small copy.
   */
  bool whole = a->flags & b->flags & AFDO_FINGERPRINT_WHOLE;
  bool replaced = count_replaced (a, b) >= (whole ? 1u : 2u);
  int best = align (a, b, last_shared);

  if (unrelated
      && best < MAX (MIN_RELATED_SCORE,
		     (int) MIN (a->length, b->length) * PAIR_SCORE / 2))
    return false;
  return replaced || best > in_place;
}

bool
afdo_fingerprints_conflict (const struct afdo_fingerprint *a,
			    const struct afdo_fingerprint *b, bool unrelated)
{
  /* A part begins on a line that it shares with the rest of its function.  */
  if (!(a->flags & b->flags & AFDO_FINGERPRINT_ENTERED)
      || afdo_fingerprint_includes (a, b, false)
      || afdo_fingerprint_includes (b, a, false))
    return false;

  struct side sides[2] = { make_side (a), make_side (b) };
  find_standings (&sides[0], &sides[1]);
  find_standings (&sides[1], &sides[0]);
  discount_conditionals (&sides[0], &sides[1]);

  bool conflict = sides_conflict (&sides[0], &sides[1], unrelated);
  for (int i = 0; i < 2; i++)
    {
      AFDO_VEC_FREE (sides[i].lines);
      free (sides[i].standings);
    }
  return conflict;
}
