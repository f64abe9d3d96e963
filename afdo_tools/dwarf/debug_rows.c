/* Putting each row of a function's lines into its scope.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The line table and the scopes are separate in DWARF, and only addresses tie
   them together.  That is enough for code: it belongs to the innermost scope
   that holds it.  But most of GCC's rows are statement markers, several to an
   address and with no code, and those of one address may belong to different
   inlined bodies.

   GCC does open a marker's scope around it, which gives that scope a range
   that holds the address, ends at it, or is empty there.  So we sweep through
   the function and keep the ranges that touch the current address.  Among
   their scopes, a marker belongs to the function that is defined last before
   its line in its file.  If that was inlined here more than once, the entry
   views decide, and then a range that goes on from the address.

   Of 46,954 markers in Lua, pugixml and JsonCpp, 3.5% then get a wrong scope.
   Without the lines it is 9%, without the views 5%, and without the last rule
   3.8%.  */

#include "dwarf/debug_info_internal.h"

#include "support/sorted_search.h"

#include <assert.h>

/* A pass through the code of a function, by rising address.  */

struct sweep
{
  struct debug_reader *reader;

  /* The index of the first of the reader's ranges that is still ahead.  */
  size_t next_range;

  /* The current address, and the ranges that touch it.  */
  uint64_t address;
  debug_range_vec touching;
};

/* Order ranges by their start, and then outer scopes first.  */

static int
compare_ranges (const void *left, const void *right)
{
  const struct debug_range *a = left;
  const struct debug_range *b = right;

  return (AFDO_COMPARE (a->start, b->start)
	    ?: AFDO_COMPARE (a->owner, b->owner)
	    ?: AFDO_COMPARE (a->end, b->end));
}

/* Move SWEEP on to ADDRESS.  */

static void
move_to (struct sweep *sweep, uint64_t address)
{
  struct debug_reader *reader = sweep->reader;
  size_t n_kept = 0;

  if (address == sweep->address)
    return;
  sweep->address = address;

  AFDO_VEC_FOR_EACH (range, sweep->touching)
    if (range->end >= address)
      sweep->touching.items[n_kept++] = *range;
  sweep->touching.length = n_kept;

  while (sweep->next_range < reader->ranges.length
	 && reader->ranges.items[sweep->next_range].start <= address)
    {
      const struct debug_range *range
	= &reader->ranges.items[sweep->next_range++];

      if (range->end < address
	  || (range->end == address
	      && sweep->touching.length >= DEBUG_MAX_INLINE_DEPTH))
	continue;
      if (reader->scopes.items[range->owner].depth <= DEBUG_MAX_INLINE_DEPTH
	  && sweep->touching.length < 2 * DEBUG_MAX_INLINE_DEPTH)
	AFDO_VEC_PUSH (sweep->touching, *range);
      else
	{
	  reader->failed = true;
	  afdo_error (reader->diag,
		      _ ("%s: inlining is more than %d deep, the limit "
			 "DEBUG_MAX_INLINE_DEPTH; build the file again"),
		      reader->info->file.elf.path, DEBUG_MAX_INLINE_DEPTH);
	}
    }
}

/* Return how well the start of DEFINITION fits LINE of FILE: the higher the
   better, and 0 if the line cannot be the function's.  */

static uint64_t
line_fit (const struct debug_definition *definition, const char *file,
	  uint32_t line)
{
  return (definition->file == file && definition->line <= line
	    ? (uint64_t) definition->line + 1
	    : 0);
}

/* Return true if ROW lies past the end of SCOPE, a lambda.  DWARF does not say
   where one ends, but that is before any call of it by the function that
   defines it.  */

static bool
is_past_lambda (const struct debug_reader *reader,
		const struct debug_scope *scope, const struct debug_row *row)
{
  uint32_t line = scope->definition->line;

  for (const struct debug_scope *caller; scope->parent != DEBUG_NO_SCOPE;
       scope = caller)
    {
      caller = &reader->scopes.items[scope->parent];
      if (line_fit (caller->definition, row->file, line)
	  && line < scope->call_line && scope->call_line <= row->line)
	return true;
    }
  return false;
}

/* Return the scope of ROW, a marker at the address where SWEEP is.  */

static uint32_t
scope_of_marker (const struct sweep *sweep, const struct debug_row *row)
{
  const struct debug_reader *reader = sweep->reader;
  uint32_t best = 0;
  uint64_t best_score = 0;

  AFDO_VEC_FOR_EACH (range, sweep->touching)
    {
      const struct debug_scope *scope = &reader->scopes.items[range->owner];
      bool entered_here = scope->has_entry && scope->entry == row->address;
      uint64_t fit = line_fit (scope->definition, row->file, row->line);

      if (entered_here && scope->entry_view == row->view && fit != 0)
	return range->owner;
      if (entered_here && scope->entry_view > row->view
	  && range->start == row->address)
	continue;

      uint64_t score = 2 * fit + (range->end > row->address);
      if (score >= best_score
	  && !(scope->definition->artificial
	       && is_past_lambda (reader, scope, row)))
	{
	  best_score = score;
	  best = range->owner;
	}
    }
  return best;
}

/* Add ROW, whose code goes on up to END, in a piece for each of the innermost
   scopes that hold it.  */

static void
add_code (struct sweep *sweep, struct debug_row row, uint64_t end)
{
  struct debug_reader *reader = sweep->reader;
  const struct debug_scope *scopes = reader->scopes.items;

  for (bool first = true; row.address < end; first = false)
    {
      uint64_t piece_end = end;

      move_to (sweep, row.address);
      if (sweep->next_range < reader->ranges.length)
	piece_end = MIN (end, reader->ranges.items[sweep->next_range].start);
      row.scope = 0;
      AFDO_VEC_FOR_EACH (range, sweep->touching)
	if (range->end > row.address)
	  {
	    piece_end = MIN (piece_end, range->end);
	    if (scopes[range->owner].depth >= scopes[row.scope].depth)
	      row.scope = range->owner;
	  }

      row.size = piece_end - row.address;
      if (!first && AFDO_VEC_LAST (reader->rows).scope == row.scope)
	AFDO_VEC_LAST (reader->rows).size += row.size;
      else
	AFDO_VEC_PUSH (reader->rows, row);
      row.address = piece_end;
      row.is_stmt = false;
      row.view = 0;
    }
}

/* Add the rows of SEQUENCE for the code from START up to END.  */

static void
add_sequence (struct sweep *sweep, const struct line_sequence *sequence,
	      uint64_t start, uint64_t end)
{
  const struct debug_row *rows
    = sweep->reader->lines.items + sequence->first_row;
  size_t n = sequence->n_rows;
  size_t i
    = count_up_to (rows, n, sizeof *rows, offsetof (struct debug_row, address),
		   sizeof rows->address, start)
      - 1;

  /* The markers that end one function share an address with the start of the
     next, but the views start afresh there.  */
  assert (i < n);
  while (i > 0 && rows[i].view != 0 && rows[i - 1].address == start)
    i--;

  for (; i < n && rows[i].address < end && !sweep->reader->failed; i++)
    {
      uint64_t next = i + 1 < n ? MIN (rows[i + 1].address, end) : end;
      struct debug_row row = rows[i];

      row.is_stmt &= row.address >= start;
      row.address = MAX (row.address, start);
      if (next > row.address)
	add_code (sweep, row, next);
      else
	{
	  move_to (sweep, row.address);
	  row.scope = scope_of_marker (sweep, &row);
	  AFDO_VEC_PUSH (sweep->reader->rows, row);
	}
    }
}

/* Return how far the first row of SEQUENCE is below the line where READER's
   function is defined.  */

static uint32_t
distance_to_definition (const struct debug_reader *reader,
			const struct line_sequence *sequence)
{
  const struct debug_row *row = &reader->lines.items[sequence->first_row];
  const struct debug_definition *own = reader->scopes.items[0].definition;

  return line_fit (own, row->file, row->line) ? row->line - own->line
					      : UINT32_MAX;
}

/* Return the sequence of READER that has the code at ADDRESS, or else the
   next one, or NULL.  */

static const struct line_sequence *
find_sequence (const struct debug_reader *reader, uint64_t address)
{
  const struct line_sequence *all = reader->sequences.items;
  size_t above = COUNT_UP_TO (reader->sequences, start, address);
  const struct line_sequence *best = NULL;

  /* Each of the functions that the linker folded has a sequence here.  */
  for (size_t i = above; i-- > 0 && all[i].start == all[above - 1].start;)
    if (all[i].end > address
	&& (!best
	    || (distance_to_definition (reader, &all[i])
		<= distance_to_definition (reader, best))))
      best = &all[i];
  return best ?: above < reader->sequences.length ? &all[above] : NULL;
}

/* Add the rows of PART, a function or its cold part.  */

static void
add_part (struct sweep *sweep, const struct elf_function *part)
{
  for (uint64_t start = part->start; start < part->end;)
    {
      const struct line_sequence *sequence
	= find_sequence (sweep->reader, start);

      if (!sequence || sequence->start >= part->end)
	break;
      start = MAX (start, sequence->start);
      uint64_t end = MIN (part->end, sequence->end);
      if (end > start)
	add_sequence (sweep, sequence, start, end);
      start = MAX (start, end);
    }
}

void
debug_read_rows (struct debug_reader *reader,
		 const struct elf_function *function)
{
  const struct elf_function *cold = function->cold;
  bool cold_first = cold && cold->start < function->start;
  struct sweep sweep = { .reader = reader, .address = UINT64_MAX };

  reader->rows.length = 0;
  AFDO_VEC_SORT (reader->ranges, compare_ranges);
  add_part (&sweep, cold_first ? cold : function);
  if (cold)
    add_part (&sweep, cold_first ? function : cold);
  AFDO_VEC_FREE (sweep.touching);
}
