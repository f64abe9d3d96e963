/* Finding the traces of source positions in machine blocks.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An optimizing GCC writes two kinds of line table row.  Most give the
   position of an instruction, wherever that ended up.  Those with is_stmt are
   markers: they stay at the point of the control flow where a statement began,
   are copied with it, and vanish when their block does.  A marker takes no
   space, so one at a label may belong to either side of it; see
   count_trailing_markers.

   Only C and C++ have markers, and not with -g1.  Without them a row begins
   only where the position changes, so a block may have none of its own.  */

#include "symbolize/symbolize_body.h"

#include "support/sorted_search.h"

/* The first release whose discriminators belong to statements, and the first
   that packs three fields into them.  */
#define FIRST_STATEMENT_DISCRIMINATORS 13
#define FIRST_PACKED_DISCRIMINATORS 16

#define BASE_BITS 8
#define MULTIPLICITY_BITS 7

/* The first release with statement markers.  */
#define FIRST_MARKERS 8

/* A block and the rows that begin in it.  */

struct block_rows
{
  uint32_t block;
  const struct debug_row *first;
  const struct debug_row *end;

  /* How many iterations of the source one run of the block does.  */
  uint32_t multiplicity;
};

static bool
made_by_gcc_from (const struct body *body, unsigned release)
{
  const struct debug_producer *producer = body->debug->producer;
  return producer->compiler == DEBUG_COMPILER_GCC
	 && producer->release >= release;
}

void
body_begin (struct body *body, const struct counted_function *counted,
	    const struct debug_function *debug)
{
  body->counted = counted;
  body->debug = debug;
  body->cxx = (strncmp (debug->name, "_Z", 2) == 0
	       || strstr (debug->producer->text, "C++"));
  body->discriminators
    = (made_by_gcc_from (body, FIRST_PACKED_DISCRIMINATORS)
	 ? DISCRIMINATORS_PACKED
       : made_by_gcc_from (body, FIRST_STATEMENT_DISCRIMINATORS)
	 ? DISCRIMINATORS_SOME
	 : DISCRIMINATORS_NONE);
}

struct afdo_position
body_position (const struct body *body, uint32_t scope, uint32_t line,
	       uint32_t discriminator)
{
  if (body->discriminators == DISCRIMINATORS_PACKED)
    discriminator &= (1u << BASE_BITS) - 1;
  else if (body->discriminators == DISCRIMINATORS_NONE)
    discriminator = 0;

  /* The format has 16 bits for the difference.  */
  uint32_t first_line = body->debug->scopes[scope].definition->line;
  return (struct afdo_position){ (int16_t) (line - first_line),
				 discriminator };
}

/* Return the fields of ROW's discriminator above the base.  */

static uint32_t
row_copy (const struct body *body, const struct debug_row *row)
{
  return (body->discriminators == DISCRIMINATORS_PACKED
	    ? row->discriminator >> BASE_BITS
	    : 0);
}

static uint32_t
row_multiplicity (const struct body *body, const struct debug_row *row)
{
  return MAX (row_copy (body, row) & ((1u << MULTIPLICITY_BITS) - 1), 1);
}

const struct debug_row *
body_row_at (const struct body *body, uint64_t address)
{
  const struct debug_row *rows = body->debug->rows;
  size_t n = count_up_to (rows, body->debug->n_rows, sizeof *rows,
			  offsetof (struct debug_row, address),
			  sizeof rows->address, address);

  return (n > 0 && address - rows[n - 1].address < rows[n - 1].size
	    ? &rows[n - 1]
	    : NULL);
}

/* Return the first row of BODY at or past ADDRESS, or the end of its rows.  */

static const struct debug_row *
first_row_from (const struct body *body, uint64_t address)
{
  const struct debug_row *rows = body->debug->rows;

  if (address == 0)
    return rows;
  return rows
	 + count_up_to (rows, body->debug->n_rows, sizeof *rows,
			offsetof (struct debug_row, address),
			sizeof rows->address, address - 1);
}

struct row_range
body_block_rows (const struct body *body, uint32_t block)
{
  const struct counted_block *code = &body->counted->blocks.items[block];

  return (struct row_range){ first_row_from (body, code->start),
			     first_row_from (body, code->end) };
}

/* Return true if ROW of BODY is a statement marker.  */

static bool
is_marker (const struct body *body, const struct debug_row *row)
{
  return body->has_markers && row->is_stmt && row->line != 0;
}

/* Return true if MARKER is the one at the entry of its scope in BODY.  */

static bool
is_entry_marker (const struct body *body, const struct debug_row *marker)
{
  return (marker->line == body->debug->scopes[marker->scope].definition->line
	  && marker->column == body->scopes.items[marker->scope].entry_column);
}

/* Return true if ROW of BODY says nothing new.  GCC repeats the last position
   to number a view, whatever code follows.  */

static bool
is_repeat (const struct body *body, const struct debug_row *row)
{
  if (row == body->debug->rows || row->is_stmt)
    return false;

  const struct debug_row *before = row - 1;
  return (before->line == row->line && before->column == row->column
	  && before->file == row->file
	  && before->discriminator == row->discriminator
	  && !(before->is_stmt && before->size == 0));
}

/* Learn from the rows of BODY whether they hold markers, and each scope's size
   and entry marker.  */

static void
survey_rows (struct body *body)
{
  const struct debug_function *debug = body->debug;
  bool two_kinds = false;

  for (size_t i = 0; i < debug->n_rows; i++)
    {
      const struct debug_row *row = &debug->rows[i];
      assert (row->scope < body->scopes.length);

      struct scope_info *scope = &body->scopes.items[row->scope];
      scope->size += row->size;
      if (row->is_stmt
	  && row->line == debug->scopes[row->scope].definition->line)
	scope->entry_column = MIN (scope->entry_column, row->column);

      /* Without markers, is_stmt is off only for a new discriminator.  */
      two_kinds
	|= (!row->is_stmt && i > 0 && row->size != 0
	    && (row->line != row[-1].line || row->column != row[-1].column));
    }

  body->has_markers = two_kinds && made_by_gcc_from (body, FIRST_MARKERS);
}

static int
compare_definitions (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const uintptr_t *) left, *(const uintptr_t *) right);
}

/* Say which scopes of BODY have markers, and return true if all do.  That is
   up to the front end and the options of the unit that defines a function, so
   under LTO it takes a marker in some copy of that function to show it.  */

static bool
find_marked_scopes (struct body *body)
{
  const struct debug_function *debug = body->debug;
  bool mixed = body->has_markers && debug->producer->lto;
  bool all = true;
  AFDO_VEC (uintptr_t) marked = { 0 };

  for (size_t i = 0; mixed && i < debug->n_rows; i++)
    {
      const struct debug_row *row = &debug->rows[i];
      const struct debug_definition *definition
	= debug->scopes[row->scope].definition;

      /* Any function has a row with is_stmt where it, or its cold part,
	 begins.  */
      if (is_marker (body, row) && !is_entry_marker (body, row)
	  && row->file == definition->file && i > 0
	  && row[-1].address + row[-1].size == row->address)
	AFDO_VEC_PUSH (marked, (uintptr_t) definition);
    }
  AFDO_VEC_SORT (marked, compare_definitions);

  for (size_t i = 0; i < debug->n_scopes; i++)
    {
      uintptr_t key = (uintptr_t) debug->scopes[i].definition;

      /* Scopes are in preorder, which ends every walk towards scope 0.  */
      assert (i == 0 || debug->scopes[i].parent < i);
      assert (body->scopes.items[i].owner <= i);
      body->scopes.items[i].marked
	= (mixed ? marked.length > 0
		     && bsearch (&key, marked.items, marked.length, sizeof key,
				 compare_definitions)
		 : body->has_markers);
      all &= body->scopes.items[i].marked;
    }
  AFDO_VEC_FREE (marked);
  return all;
}

/* Add an occurrence of KIND for ROW in BLOCK of BODY, worth COUNT.  */

static struct occurrence *
add_occurrence (struct body *body, const struct debug_row *row,
		enum occurrence_kind kind, uint32_t block, uint64_t count)
{
  struct occurrence occurrence = {
    .scope = body->scopes.items[row->scope].owner,
    .position
    = body_position (body, row->scope, row->line, row->discriminator),
    .column = row->column,
    .copy = row_copy (body, row),
    .block = block,
    .serial = body->occurrences.length,
    .count = count,
    .wraps
    = (row->line - body->debug->scopes[row->scope].definition->line) >> 16,
    .kind = kind,
  };
  AFDO_VEC_PUSH (body->occurrences, occurrence);
  return &AFDO_VEC_LAST (body->occurrences);
}

struct occurrence *
body_add_inlined_call (struct body *body, uint32_t scope,
		       enum occurrence_kind kind, uint32_t block,
		       uint64_t count)
{
  const struct debug_scope *callee = &body->debug->scopes[scope];
  struct debug_row row = { .scope = callee->parent,
			   .line = callee->call_line,
			   .column = callee->call_column,
			   .discriminator = callee->call_discriminator };
  struct occurrence *occurrence
    = add_occurrence (body, &row, kind, block, count);

  /* Calls of one macro have the same column, and must not add up.  */
  occurrence->column = UINT32_MAX - scope;
  occurrence->inlined_call = true;
  return occurrence;
}

/* Return true if a marker that ends the path along EDGE of BODY may have been
   on other paths to the same block too.  A block with only markers is deleted,
   and they survive only where the block before has no other successor.  */

static bool
is_leaky (const struct body *body, const struct counted_edge *edge)
{
  uint64_t others = body->blocks.items[edge->to].critical_count;

  if (body_n_out_edges (body, edge->from) > 1)
    others -= MIN (others, edge->count);
  return others > edge->count / LEAK_TOLERANCE;
}

/* Note that control passes the marker ROW of BODY COUNT times, in BLOCK.  If
   no code follows it there, EDGE is the one that it leads to.  */

static void
add_marker (struct body *body, const struct debug_row *row, uint32_t block,
	    uint64_t count, const struct counted_edge *edge)
{
  uint32_t owner = body->scopes.items[row->scope].owner;
  struct scope_info *scope = &body->scopes.items[owner];
  struct closing_marker marker
    = { owner, body_position (body, owner, row->line, row->discriminator),
	row->column, row->address, body->occurrences.length };
  bool opens = scope->closing <= body->blocks.items[block].first_closing;
  bool entry = is_entry_marker (body, row), loop_entry = false;

  /* Entering a part is not entering the function again.  */
  if (entry && owner != row->scope)
    return;

  if (opens)
    {
      AFDO_VEC_PUSH (body->closing_markers, marker);
      scope->closing = body->closing_markers.length;
    }
  else
    {
      /* The statements of a macro all have the position of its name.  */
      struct closing_marker *last
	= &body->closing_markers.items[scope->closing - 1];
      if (last->column == marker.column
	  && afdo_position_equal (last->position, marker.position))
	{
	  body->occurrences.items[last->occurrence].repeated = true;
	  return;
	}
      if (last->address == marker.address
	  && last->position.line == marker.position.line
	  && last->column < marker.column)
	{
	  body->occurrences.items[last->occurrence].empty = true;
	  loop_entry = ((last->position.line != 0
			 || last->column != scope->entry_column)
			&& last->position.discriminator == 0
			&& marker.position.discriminator != 0);
	}
      *last = marker;
    }

  struct occurrence *occurrence
    = add_occurrence (body, row, OCCURRENCE_MARKER, block, count);
  bool on_edge = edge && body_n_out_edges (body, block) > 1;
  occurrence->opens = opens;
  occurrence->on_edge = on_edge;
  occurrence->loop_entry = loop_entry;
  occurrence->leaky = edge && is_leaky (body, edge);
  body->blocks.items[block].anchored |= !edge;

  if (entry)
    {
      afdo_count_add (&scope->head, count);
      if (owner != 0)
	body_add_inlined_call (body, owner, OCCURRENCE_FIXED, block, count)
	  ->on_edge
	  = on_edge;
    }
}

/* Return the scope of BODY that is inlined into OUTER and holds INNER, or 0 if
   there is none.  */

static uint32_t
child_towards (const struct body *body, uint32_t outer, uint32_t inner)
{
  const struct debug_scope *scopes = body->debug->scopes;

  /* Scopes are in preorder.  */
  while (inner > outer && scopes[inner].parent != outer)
    inner = scopes[inner].parent;
  return inner > outer ? inner : 0;
}

/* Return true if ROW of BODY is code of the statement that MARKER begins, or
   of something that the statement calls.  An inlined body that holds the scope
   LOOPING is left out.  */

static bool
belongs_to_marker (const struct body *body, const struct debug_row *row,
		   const struct debug_row *marker, uint32_t looping)
{
  if (row->scope != marker->scope)
    {
      uint32_t callee = child_towards (body, marker->scope, row->scope);
      return (callee && body->debug->scopes[callee].call_line == marker->line
	      && callee != child_towards (body, marker->scope, looping));
    }
  if (is_entry_marker (body, marker))
    return (marker->scope != 0 && marker->scope != looping
	    && !child_towards (body, marker->scope, looping));
  return (row->line == marker->line
	  && (row->discriminator == marker->discriminator
	      || (body->discriminators != DISCRIMINATORS_PACKED
		  && row->column != marker->column)));
}

/* Return the row of the branch of BODY that loops back to BLOCK, or NULL.  */

static const struct debug_row *
looping_row (const struct body *body, uint32_t block)
{
  for (uint32_t n = 0; n < body_n_in_edges (body, block); n++)
    {
      const struct counted_edge *edge = body_in_edge (body, block, n);
      if (body_closes_loop (body, edge))
	return body->blocks.items[edge->from].last_row;
    }
  return NULL;
}

/* The rows from FIRST up to END are those of BLOCK of BODY, which begins at a
   label.  Return how many of them come before the label.  The table does not
   say.  The first marker whose statement has code in the block is taken to be
   after it, and those before that one to end the previous block: too low a
   count does less harm than too high a one.  The top of a loop comes after the
   marker of its keyword, and after the entry of the function that has it.  */

static size_t
count_trailing_markers (const struct body *body, uint32_t block,
			const struct debug_row *first,
			const struct debug_row *end)
{
  const struct debug_row *code = first;
  while (code + 1 < end && code->size == 0)
    code++;
  if (code == first)
    return 0;
  end = code + MIN (end - code, MARKER_SEARCH_ROWS);

  const struct debug_row *loop = looping_row (body, block);
  const struct debug_row *marker = first;
  for (; marker < code; marker++)
    {
      if (!is_marker (body, marker)
	  || (loop && marker[1].is_stmt && marker[1].line == marker->line
	      && marker[1].column > marker->column
	      && !is_entry_marker (body, marker)))
	continue;
      /* What follows the line of a loop's test is in the loop.  */
      if (loop && marker->scope == loop->scope && marker->line > loop->line)
	break;
      for (const struct debug_row *row = code; row < end; row++)
	if (row->size != 0 && !is_repeat (body, row)
	    && belongs_to_marker (body, row, marker, loop ? loop->scope : 0))
	  return marker - first;
    }
  return marker - first;
}

/* Return the edge of BODY by which BLOCK runs on into the next, or NULL.  */

static const struct counted_edge *
fall_through_edge (const struct body *body, uint32_t block)
{
  for (uint32_t i = 0; i < body_n_out_edges (body, block); i++)
    if (!body_out_edge (body, block, i)->taken)
      return body_out_edge (body, block, i);
  return NULL;
}

/* Return the first row of BODY from ROW on that is at or past ADDRESS.  */

static const struct debug_row *
skip_rows (const struct body *body, const struct debug_row *row,
	   uint64_t address)
{
  const struct debug_row *end = body->debug->rows + body->debug->n_rows;

  while (row < end && row->address < address)
    row++;
  return row;
}

/* Add the markers of BODY from ROW on that lie between BLOCK and the label of
   the next one.  Return the first row after them.  */

static const struct debug_row *
add_trailing_markers (struct body *body, uint32_t block,
		      const struct debug_row *row)
{
  const struct counted_edge *edge = fall_through_edge (body, block);
  if (!edge || !body->has_markers)
    return row;

  const struct counted_block *from = &body->counted->blocks.items[block];
  const struct counted_block *to = &body->counted->blocks.items[edge->to];
  const struct debug_row *end = skip_rows (body, row, to->start);

  /* Padding settles it, and so does a block with one predecessor.  */
  if (from->end == to->start && body_n_in_edges (body, edge->to) > 1)
    end += count_trailing_markers (body, edge->to, end,
				   skip_rows (body, end, to->end));

  for (; row < end; row++)
    if (is_marker (body, row))
      add_marker (body, row, block, edge->count, edge);
  return row;
}

/* Find the rows at which the function of BODY begins and ends.  The end is its
   last line, if it returns there.  Code with the same line is told from them
   only by its column.  */

static void
find_outermost_rows (struct body *body)
{
  const struct debug_function *debug = body->debug;
  const struct debug_row *first
    = body_block_rows (body, body->counted->entry_block).first;
  uint32_t last_line = 0;

  if (first == debug->rows + debug->n_rows)
    return;
  for (size_t i = 0; i < debug->n_rows; i++)
    if (debug->rows[i].scope == 0)
      last_line = MAX (last_line, debug->rows[i].line);
  if (first->column == 0 && first->line == last_line)
    return;

  if (first->scope == 0)
    body->opening_row = first;
  for (uint32_t i = 0; i < body->counted->blocks.length; i++)
    {
      const struct counted_block *block = &body->counted->blocks.items[i];
      const struct debug_row *row = body_n_out_edges (body, i) == 0
				      ? body->blocks.items[i].last_row
				      : NULL;

      if (row && row->scope == 0 && row->line == last_line
	  && row->address >= block->start)
	body->closing_row = row;
    }
}

/* Return true if ROW in BLOCK of BODY says nothing of how often its position
   ran.  Code that GCC makes up for a loop may get the location at which the
   function begins or ends, and scalar code may never run only because a vector
   loop did its work.  */

static bool
is_misleading (const struct body *body, uint32_t block,
	       const struct debug_row *row)
{
  if (((body->opening_row && same_location (row, body->opening_row))
       || (body->closing_row && same_location (row, body->closing_row)))
      && body_loop_of (body, block) != NO_LOOP)
    return true;
  return (body->counted->blocks.items[block].count == 0
	  && body_vector_count (body, row->scope, row->line) != 0);
}

/* Add the occurrence of the BRANCH or call among ROWS of BODY that is in ROW,
   which may be NULL.  */

static void
add_fixed (struct body *body, const struct block_rows *rows,
	   const struct debug_row *row, bool branch)
{
  if (!row || row->line == 0 || is_misleading (body, rows->block, row)
      || (branch && body->blocks.items[rows->block].select_line != 0))
    return;

  /* The vectorizer's own row says how many iterations a turn stands for.  */
  const struct debug_row *restored
    = branch ? body->blocks.items[rows->block].restored_test : NULL;
  uint64_t count = body->counted->blocks.items[rows->block].count;
  if (restored)
    {
      struct occurrence *test
	= add_occurrence (body, restored, OCCURRENCE_FIXED, rows->block,
			  afdo_count_scale (count, rows->multiplicity, 1));

      test->copy = row_copy (body, row);
      test->branch = body->blocks.items[rows->block].anchored = true;
      return;
    }

  /* A call always has a position, but a branch may just follow one.  Where no
     marker can speak for the statement, that risk is the smaller one.  */
  const struct debug_row *origin = row;
  while (branch && origin >= rows->first && is_repeat (body, origin))
    origin--;
  bool carried
    = branch && origin < rows->first && body_is_marked (body, row->scope);

  struct occurrence *occurrence = add_occurrence (
    body, row, carried ? OCCURRENCE_CARRIED : OCCURRENCE_FIXED, rows->block,
    afdo_count_scale (count, row_multiplicity (body, row), 1));
  occurrence->branch = branch;
  body->blocks.items[rows->block].anchored |= !carried;
}

/* Return true if BLOCK of BODY has code of the statement of MARKER.  */

static bool
has_code_of (const struct body *body, uint32_t block,
	     const struct debug_row *marker)
{
  const struct counted_block *code = &body->counted->blocks.items[block];
  const struct debug_row *row = body->blocks.items[block].start_row;
  const struct debug_row *end = body->debug->rows + body->debug->n_rows;

  for (int n = 0;
       row && row < end && row->address < code->end && n < MARKER_SEARCH_ROWS;
       row++, n++)
    if (row->size != 0 && belongs_to_marker (body, row, marker, 0))
      return true;
  return false;
}

/* A marker depends on nothing, so a scheduler that works across blocks, as for
   AArch64, hoists it out of an arm even if all the code stays.  It then stands
   between the marker of a test and that test's branch.  If MARKER among ROWS
   of BODY is such a one, return the edge to its arm, or else NULL.  */

static const struct counted_edge *
hoisted_from (const struct body *body, const struct block_rows *rows,
	      const struct debug_row *marker)
{
  if (body_n_out_edges (body, rows->block) != 2)
    return NULL;

  const struct debug_row *branch = body->blocks.items[rows->block].last_row;
  if (!branch || branch->scope != marker->scope
      || branch->line >= marker->line)
    return NULL;

  /* The body of a rotated loop rightly stands there.  But the marker of a
     loop's test has the column of its branch, and that of an "if" is at the
     keyword.  */
  bool tested = false;
  for (const struct debug_row *row
       = rows->end - MIN (rows->end - rows->first, MARKER_SEARCH_ROWS);
       row < rows->end; row++)
    if (is_marker (body, row) && row->scope == branch->scope
	&& row->line == branch->line)
      tested = row < marker && row->column < branch->column;

  for (uint32_t i = 0; i < 2; i++)
    tested &= !body_closes_loop (body, body_out_edge (body, rows->block, i));
  for (uint32_t i = 0; tested && i < 2; i++)
    {
      const struct counted_edge *edge = body_out_edge (body, rows->block, i);
      if (body_n_in_edges (body, edge->to) == 1
	  && has_code_of (body, edge->to, marker))
	return edge;
    }
  return NULL;
}

/* Add the occurrence of ROW, plain code in BLOCK of BODY that may be HOISTED.
 */

static void
add_loose (struct body *body, uint32_t block, const struct debug_row *row,
	   bool hoisted)
{
  uint64_t count = afdo_count_scale (body->counted->blocks.items[block].count,
				     row_multiplicity (body, row), 1);

  add_occurrence (body, row, OCCURRENCE_LOOSE, block, count)->hoisted
    = hoisted;
}

/* Add the occurrences of the markers and plain code among ROWS of BODY.  */

static void
add_rows (struct body *body, const struct block_rows *rows)
{
  const struct counted_block *block
    = &body->counted->blocks.items[rows->block];
  const struct counted_edge *jump = NULL;
  bool has_code = false;

  if (body_n_out_edges (body, rows->block) == 1
      && body_out_edge (body, rows->block, 0)->taken)
    jump = body_out_edge (body, rows->block, 0);

  for (const struct debug_row *row = rows->first; row < rows->end; row++)
    {
      const struct counted_edge *arm
	= is_marker (body, row) ? hoisted_from (body, rows, row) : NULL;

      if (arm)
	add_marker (body, row, rows->block, arm->count, arm);
      else if (is_marker (body, row))
	{
	  /* The entry of a function may be the top of a loop too.  */
	  bool entry = row->scope == 0 && is_entry_marker (body, row);
	  add_marker (
	    body, row, rows->block,
	    entry ? body->counted->head
		  : afdo_count_scale (block->count, rows->multiplicity, 1),
	    row->address == block->last ? jump : NULL);
	}
      if (row->size == 0 || row->line == 0 || is_repeat (body, row)
	  || is_misleading (body, rows->block, row))
	continue;
      has_code = true;
      add_loose (body, rows->block, row,
		 !body_is_marked (body, row->scope)
		   && body_is_hoisted (body, rows->block, row));
    }

  const struct debug_row *row = body->blocks.items[rows->block].start_row;
  if (!row || row->line == 0)
    return;

  /* No row begins a loop whose first statement has also had code hoisted to
     just before it.  But the instruction may also have no position, so the row
     of a block that does not lead there counts for little.  */
  if (!body_is_marked (body, row->scope)
      && (row < rows->first || is_repeat (body, row))
      && body_enters_loop_of (body, rows->block, row)
      && !is_misleading (body, rows->block, row))
    add_loose (body, rows->block, row,
	       !body_leads_into_loop_of (body, rows->block - 1, rows->block));
  else if (rows->block > 0
	   && body->blocks.items[rows->block - 1].select_line != 0)
    /* The last arm needs no row if it comes straight after its SELECT.  */
    add_loose (body, rows->block, row,
	       body_is_hoisted (body, rows->block, row));
  else if (!has_code)
    add_occurrence (body, row, OCCURRENCE_CARRIED, rows->block, block->count);
}

void
body_find_occurrences (struct body *body)
{
  const struct counted_function *counted = body->counted;
  const struct debug_row *row = body->debug->rows;
  size_t call = 0;

  survey_rows (body);
  body->loops.length = body->vector_loops.length = 0;
  body->opening_row = body->closing_row = NULL;

  bool all_marked = find_marked_scopes (body);
  if (!all_marked)
    {
      body_restore_vector_tests (body);
      body_find_loops (body);
      body_study_branches (body);
      if (!body_is_marked (body, 0) && made_by_gcc_from (body, 0))
	find_outermost_rows (body);
    }
  body->occurrences.length = body->closing_markers.length = 0;

  for (uint32_t i = 0; i < counted->blocks.length; i++)
    {
      const struct counted_block *block = &counted->blocks.items[i];
      struct block_rows rows = { .block = i, .multiplicity = 1 };

      rows.first = skip_rows (body, row, block->start);
      rows.end = skip_rows (body, rows.first, block->end);
      for (row = rows.first; row < rows.end; row++)
	rows.multiplicity
	  = MAX (rows.multiplicity, row_multiplicity (body, row));

      add_rows (body, &rows);
      for (; call < counted->calls.length
	     && counted->calls.items[call].address < block->end;
	   call++)
	if (call == 0
	    || counted->calls.items[call].address
		 != counted->calls.items[call - 1].address)
	  add_fixed (body, &rows,
		     body_row_at (body, counted->calls.items[call].address),
		     false);
      if (body_n_out_edges (body, i) > 1)
	add_fixed (body, &rows, body->blocks.items[i].last_row, true);

      row = add_trailing_markers (body, i, rows.end);
      body->blocks.items[i + 1].first_closing = body->closing_markers.length;
      body->blocks.items[i + 1].first_occurrence = body->occurrences.length;
    }

  body_sort_occurrences (body);
  if (!all_marked)
    body_undo_final_values (body);
  body_count_entries (body);
}
