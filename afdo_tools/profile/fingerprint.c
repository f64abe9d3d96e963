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
   tuning.h has what each rule buys.  */

#include "profile/fingerprint.h"

#include "profile/tuning.h"

#include <assert.h>

/* A score that no alignment recovers from.  */
#define HOPELESS (INT32_MIN / 2)

/* What a location says about the other fingerprint.  */

enum status
{
  /* The other may well lack it.  */
  STATUS_NONE,

  /* Likewise, and its line is like another of its own.  */
  STATUS_DUPLICATE,

  STATUS_SHARED,

  /* The other lacks it, and would hardly if the source were the same.  */
  STATUS_MISSED
};

struct location
{
  uint32_t column;
  bool is_statement, is_closing_brace;
  enum status status;
};

struct line
{
  int number;
  bool has_statement;

  /* Its locations.  */
  struct location *items;
  size_t length;

  /* The line with this number in the other fingerprint, or NULL.  */
  struct line *same;
};

/* One of the two fingerprints, by lines.  */

struct side
{
  unsigned flags;
  AFDO_VEC (struct line) lines;

  /* The lowest column of a statement, or 0 if it has none.  */
  uint32_t margin;
};

/* Return the side for FINGERPRINT.  Its first line owns all the locations.  */

static struct side
make_side (const struct afdo_fingerprint *fingerprint)
{
  struct side side = { .flags = fingerprint->flags };
  struct location *next
    = XCNEWVEC (struct location, fingerprint->locations.length);

  assert (fingerprint->locations.length > 0);
  AFDO_VEC_FOR_EACH (location, fingerprint->locations)
    {
      int number = AFDO_LOCATION_LINE (*location);

      if (side.lines.length == 0
	  || AFDO_VEC_LAST (side.lines).number != number)
	AFDO_VEC_PUSH (side.lines,
		       (struct line){ .number = number, .items = next });
      AFDO_VEC_LAST (side.lines).length++;
      next->column = AFDO_LOCATION_COLUMN (*location);
      next->is_statement = AFDO_LOCATION_IS_STATEMENT (*location);
      AFDO_VEC_LAST (side.lines).has_statement |= next->is_statement;
      if (next->is_statement)
	side.margin = MIN (side.margin ?: UINT32_MAX, next->column);
      next++;
    }
  next[-1].is_closing_brace = side.flags & AFDO_FINGERPRINT_WHOLE;
  return side;
}

/* Return true if the lines X and Y have just the same columns.  */

static bool
lines_match (const struct line *x, const struct line *y)
{
  bool match = x->length == y->length;

  for (size_t i = 0; match && i < x->length; i++)
    match = x->items[i].column == y->items[i].column;
  return match;
}

/* Return true if SIDE has another line like LINE.  GCC keeps only one of two
   blocks that do the same, and not always the same one.  */

static bool
has_duplicate (const struct side *side, const struct line *line)
{
  AFDO_VEC_FOR_EACH (other, side->lines)
    if (other != line && lines_match (line, other))
      return true;
  return false;
}

/* Return the status of LOCATION, which is on LINE of OWN, against OTHER.  */

static enum status
status_of (const struct location *location, const struct line *line,
	   const struct side *own, const struct side *other)
{
  if (line->same)
    AFDO_VEC_FOR_EACH (each, *line->same)
      if (each->column == location->column)
	return STATUS_SHARED;
  if (line->same && (line->same->has_statement || other->margin == 0))
    return STATUS_MISSED;

  if ((other->flags & AFDO_FINGERPRINT_WHOLE)
      && (location->is_statement || own->margin == 0
	  || location->is_closing_brace))
    return STATUS_MISSED;

  /* The path to a later line leads through each outermost statement.  */
  if (location->is_statement && location->column == own->margin
      && line->number < AFDO_VEC_LAST (other->lines).number)
    return STATUS_MISSED;
  return STATUS_NONE;
}

/* Link the lines of OWN to those of OTHER, and give its locations a status. */

static void
compare_with (struct side *own, const struct side *other)
{
  struct line *next = other->lines.items;

  AFDO_VEC_FOR_EACH (line, own->lines)
    {
      while (next < &AFDO_VEC_LAST (other->lines)
	     && next->number < line->number)
	next++;
      line->same = next->number == line->number ? next : NULL;

      bool is_duplicate
	= (!line->same && own->margin != 0 && line->items->column > own->margin
	   && has_duplicate (own, line));
      AFDO_VEC_FOR_EACH (location, *line)
	location->status = is_duplicate
			     ? STATUS_DUPLICATE
			     : status_of (location, line, own, other);
    }
}

/* The lines from FIRST up to END of a side with MARGIN, which the other lacks.
 */

struct arm
{
  uint32_t margin;
  struct line *first, *end;
};

/* Clear the status of the lines in A and B if they may be the arms of an #if.
   They END_FUNCTION, or else the same line follows both.  */

static void
discount_arms (struct arm a, struct arm b, bool end_function)
{
  if (a.first == a.end || b.first == b.end)
    return;

  /* There must be room for an #else between them.  */
  struct arm earlier = a.first->number < b.first->number ? a : b;
  struct arm later = a.first->number < b.first->number ? b : a;
  if (earlier.end[-1].number + 1 >= later.first->number)
    return;

  /* Lines may instead have been added before the end.  Then the earlier has
     the closing brace, to the left of all statements.  */
  uint32_t column = AFDO_VEC_LAST (earlier.end[-1]).column;
  if (end_function
      && (earlier.margin == 0 || column == 1 || column < earlier.margin))
    return;

  for (struct location *each = a.first->items;
       each <= &AFDO_VEC_LAST (a.end[-1]); each++)
    each->status = STATUS_NONE;
  for (struct location *each = b.first->items;
       each <= &AFDO_VEC_LAST (b.end[-1]); each++)
    each->status = STATUS_NONE;
}

/* Take no account of the lines of A and B that #if seems to have chosen.  */

static void
discount_conditionals (const struct side *a, const struct side *b)
{
  struct line *x = a->lines.items, *y = b->lines.items;

  AFDO_VEC_FOR_EACH (line, a->lines)
    if (line->same)
      {
	if (lines_match (line, line->same))
	  discount_arms ((struct arm){ a->margin, x, line },
			 (struct arm){ b->margin, y, line->same }, false);
	x = line + 1;
	y = line->same + 1;
      }
  discount_arms (
    (struct arm){ a->margin, x, a->lines.items + a->lines.length },
    (struct arm){ b->margin, y, b->lines.items + b->lines.length }, true);
}

/* Return how many locations of LINE are shared, and set *OWN to how many of
   its statements are not.  */

static unsigned
count_shared (const struct line *line, unsigned *own)
{
  unsigned shared = *own = 0;

  AFDO_VEC_FOR_EACH (location, *line)
    if (location->status == STATUS_SHARED)
      shared++;
    else
      *own += location->is_statement;
  return shared;
}

/* Return true if LINE of A has other statements in B: each has its own and one
   has two, or one lacks more statements than it shares locations and has
   something else, or the line has changed places with another.  */

static bool
is_replaced (const struct line *line, const struct side *a,
	     const struct side *b)
{
  const struct line *same = line->same;
  unsigned here, there;

  if (!same || !same->has_statement || !line->has_statement)
    return false;

  unsigned shared = count_shared (line, &here);
  count_shared (same, &there);
  if ((MIN (here, there) >= 1 && MAX (here, there) >= 2)
      || (here > shared && same->length > shared)
      || (there > shared && line->length > shared))
    return true;

  /* Among many like lines, any may have lost what another has kept.  */
  if (here + there >= 2 && !has_duplicate (a, line)
      && !has_duplicate (b, same))
    AFDO_VEC_FOR_EACH (other, a->lines)
      if (other->same && lines_match (line, other->same)
	  && lines_match (other, same))
	return true;
  return false;
}

/* Return the score for pairing the locations A and B, which have one column.
 */

static int
score_pair (const struct location *a, const struct location *b)
{
  bool is_telling
    = (a->status == STATUS_MISSED || b->status == STATUS_MISSED
       || ((a->status == STATUS_SHARED || b->status == STATUS_SHARED)
	   && a->status != STATUS_DUPLICATE && b->status != STATUS_DUPLICATE));
  bool is_firm = ((a->is_statement && b->is_statement)
		  || (a->is_closing_brace && b->is_closing_brace));

  return !is_telling ? 0 : is_firm ? FIRM_PAIR_SCORE : PAIR_SCORE;
}

/* Return the score for pairing the lines X and Y.  */

static int
score_lines (const struct line *x, const struct line *y)
{
  int score = 0;

  for (size_t i = 0, j = 0; i < x->length && j < y->length;)
    if (x->items[i].column < y->items[j].column)
      i++;
    else if (x->items[i].column > y->items[j].column)
      j++;
    else
      score += score_pair (&x->items[i++], &y->items[j++]);
  return score;
}

/* Return the score of the best alignment of A with B.  They share no location
   below the line LAST_SHARED.  */

static int
align (const struct side *a, const struct side *b, int last_shared)
{
  int charge = a->margin && b->margin ? SHIFT_CHARGE : UNMARKED_SHIFT_CHARGE;
  int by_shift[2 * MAX_SHIFT + 1], best = 0;

  /* The best score that ends at each line of B.  */
  int *by_line = XCNEWVEC (int, b->lines.length);

  /* The best of those up to the line FIRST, which is the first in reach.  */
  int before_first = 0;
  size_t first = 0;

  for (int shift = -MAX_SHIFT; shift <= MAX_SHIFT; shift++)
    by_shift[MAX_SHIFT + shift] = shift == 0 ? 0 : HOPELESS;
  AFDO_VEC_FOR_EACH (x, a->lines)
    {
      int before = before_first;

      for (size_t j = first; j < b->lines.length; j++)
	{
	  const struct line *y = &b->lines.items[j];
	  int shift = y->number - x->number, earlier = by_line[j], gain;

	  if (shift > MAX_SHIFT)
	    break;
	  if (shift < -MAX_SHIFT)
	    {
	      before_first = MAX (before_first, earlier);
	      first++;
	    }
	  else if ((gain = score_lines (x, y)) != 0)
	    {
	      int *score = &by_shift[MAX_SHIFT + shift];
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

bool
afdo_fingerprints_conflict (const struct afdo_fingerprint *first,
			    const struct afdo_fingerprint *second,
			    bool unrelated)
{
  /* A part begins on a line that it shares with the rest of its function.  */
  if (!(first->flags & second->flags & AFDO_FINGERPRINT_ENTERED)
      || afdo_fingerprint_includes (first, second, false)
      || afdo_fingerprint_includes (second, first, false))
    return false;

  struct side a = make_side (first), b = make_side (second);
  compare_with (&a, &b);
  compare_with (&b, &a);
  discount_conditionals (&a, &b);

  int in_place = 0, last_shared = 0;
  bool replaced = false;
  AFDO_VEC_FOR_EACH (line, a.lines)
    {
      int score = line->same ? score_lines (line, line->same) : 0;

      in_place += score;
      last_shared = score != 0 ? line->number : last_shared;
      replaced |= is_replaced (line, &a, &b);
    }

  int best = align (&a, &b, last_shared);
  int shorter = MIN (first->locations.length, second->locations.length);
  free (a.lines.items->items);
  free (b.lines.items->items);
  AFDO_VEC_FREE (a.lines);
  AFDO_VEC_FREE (b.lines);
  if (unrelated && best < MAX (MIN_RELATED_SCORE, shorter * PAIR_SCORE / 2))
    return false;
  return replaced || best > in_place;
}
