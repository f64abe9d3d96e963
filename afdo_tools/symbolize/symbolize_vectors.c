/* The tests of vectorized loops that have no statement markers.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC's vectorizer replaces the test of a loop by one with no position.  The
   line table then gives that branch to the last statement of the body, and the
   loop's own line is left with only its first test.  Two things give such a
   loop away, and say which line it had: a scalar copy of it, and the test for
   the iterations that are left over, which has no position either.  */

#include "symbolize/symbolize_body.h"

/* Return the lines of BLOCK of BODY, whose branch has the row BRANCH, in the
   innermost scope that holds all its code.  */

static struct line_range
lines_of_block (const struct body *body, uint32_t block,
		const struct debug_row *branch)
{
  uint64_t start = body->counted->blocks.items[block].start;
  struct line_range range = { branch->scope, UINT32_MAX, 0, 0 };
  const struct debug_row *first = branch;

  while (first > body->debug->rows && first[-1].address >= start)
    first--;
  for (const struct debug_row *row = first; row < branch; row++)
    if (row->size != 0)
      range.scope = body_common_scope (body, range.scope, row->scope);
  for (const struct debug_row *row = first; row <= branch; row++)
    if (row->size != 0 && row->line != 0)
      {
	uint32_t line
	  = body_line_within (body, range.scope, row->scope, row->line);

	range.first = MIN (range.first, line);
	range.last = MAX (range.last, line);
      }
  return range;
}

/* Return a row of BLOCK of BODY that is on the line of ROW, or NULL.  */

static const struct debug_row *
find_line (const struct body *body, uint32_t block,
	   const struct debug_row *row)
{
  const struct counted_block *code = &body->counted->blocks.items[block];
  const struct debug_row *end = body->debug->rows + body->debug->n_rows;

  for (const struct debug_row *other = body_row_at (body, code->start);
       other && other < end && other->address < code->end; other++)
    if (other->scope == row->scope && other->line == row->line)
      return other;
  return NULL;
}

/* Return the edge of BODY that leaves BLOCK, if that is a loop by itself, and
   else NULL.  */

static const struct counted_edge *
loop_exit (const struct body *body, uint32_t block)
{
  if (body_n_out_edges (body, block) != 2)
    return NULL;

  const struct counted_edge *edge = body_out_edge (body, block, 0);
  return edge[0].to == block ? &edge[1] : edge[1].to == block ? edge : NULL;
}

/* Return the test of a scalar copy of loop number INDEX of the N_LOOPS LOOPS
   of BODY, whose branch has the row BRANCH, or NULL.  */

static const struct debug_row *
test_of_copy (const struct body *body, const uint32_t *loops, size_t n_loops,
	      size_t index, const struct debug_row *branch)
{
  for (size_t i = index - MIN (index, MAX_SIBLING_DISTANCE);
       i < MIN (n_loops, index + MAX_SIBLING_DISTANCE + 1); i++)
    {
      const struct debug_row *test = body_branch_row (body, loops[i]);

      if (test && body_is_later (body, branch, test->scope, test->line)
	  && find_line (body, loops[i], branch))
	return test;
    }
  return NULL;
}

/* Return true if ROW of BODY is among LINES.  */

static bool
is_among (const struct body *body, const struct debug_row *row,
	  const struct line_range *lines)
{
  return (row && body_is_later (body, row, lines->scope, lines->first - 1)
	  && !body_is_later (body, row, lines->scope, lines->last));
}

/* Return true if the line of TEST has code to its left just after one of the N
   BLOCKS of BODY that follow it.  A loop's line sets its counter there, but
   that of an "if" is done.  */

static bool
sets_counter (const struct body *body, const uint32_t *blocks, int n,
	      const struct debug_row *test)
{
  for (int i = 0; i < n; i++)
    for (uint32_t e = 0; e < MIN (body_n_out_edges (body, blocks[i]), 2); e++)
      {
	const struct debug_row *row
	  = find_line (body, body_out_edge (body, blocks[i], e)->to, test);
	if (row && row->column < test->column)
	  return true;
      }
  return false;
}

/* Return true if the branch that ends BLOCK of BODY can skip all the code of
   the loop with LINES.  The vectorizer's own tests lead to a scalar copy.  */

static bool
skips_loop (const struct body *body, uint32_t block, uint32_t towards,
	    struct line_range lines)
{
  const struct counted_edge *edge = body_out_edge (body, block, 0);
  struct row_range rows = body_block_rows (body, edge[edge->to == towards].to);

  lines.first--;
  for (const struct debug_row *row = rows.first; row < rows.end; row++)
    if (row->size != 0 && is_among (body, row, &lines))
      return false;
  return true;
}

/* Return the first test of the loop BLOCK of BODY, which has LINES, if it is
   followed by a test for leftovers, and else NULL.  The first test may have
   been folded away, so it must be on the line of a one-line loop or just
   before the body, or set a counter.  */

static const struct debug_row *
first_test (const struct body *body, uint32_t block,
	    const struct line_range *lines)
{
  uint32_t next = loop_exit (body, block)->to;
  const struct debug_row *after = body_branch_row (body, next);

  if (!is_among (body, after, lines))
    return NULL;

  uint32_t path[MAX_CHECKS + 1] = { block };
  for (int n = 0; n < MAX_CHECKS; n++)
    {
      if (body_n_in_edges (body, path[n]) != (n == 0 ? 2 : 1))
	return NULL;

      uint32_t from = body_in_edge (body, path[n], 0)->from;
      path[n + 1] = from != block ? from : body_in_edge (body, block, 1)->from;

      const struct debug_row *test = body_branch_row (body, path[n + 1]);
      if (!test || body_is_latch (body, path[n + 1]))
	continue;
      if (is_among (body, test, lines)
	  && skips_loop (body, path[n + 1], path[n], *lines))
	return lines->first == lines->last ? test : NULL;
      if (body_is_later (body, test, lines->scope, lines->first - 1))
	continue;
      if ((test->scope == lines->scope && test->line == lines->first - 1)
	  || sets_counter (body, path + 1, n, test))
	return test;
    }
  return NULL;
}

/* Return true if BODY has code on LINE of SCOPE.  A line with none may be the
   end of a loop.  */

static bool
has_code (const struct body *body, uint32_t scope, uint32_t line)
{
  for (size_t i = 0; i < body->debug->n_rows; i++)
    if (body->debug->rows[i].line == line
	&& body->debug->rows[i].scope == scope)
      return true;
  return false;
}

void
body_restore_vector_tests (struct body *body)
{
  AFDO_VEC (uint32_t) loops = { 0 };

  if (body->debug->producer->compiler != DEBUG_COMPILER_GCC)
    return;
  AFDO_VEC_FOR_EACH (block, body->order)
    if (loop_exit (body, *block))
      AFDO_VEC_PUSH (loops, *block);

  for (size_t i = 0; i < loops.length; i++)
    {
      uint32_t block = loops.items[i];
      const struct debug_row *branch = body_branch_row (body, block);

      if (!branch || body_is_marked (body, branch->scope)
	  || body->blocks.items[block].restored_test)
	continue;

      struct line_range lines = lines_of_block (body, block, branch);
      const struct debug_row *test
	= (test_of_copy (body, loops.items, loops.length, i, branch)
	     ?: first_test (body, block, &lines));
      if (!test)
	continue;

      uint32_t next = loop_exit (body, block)->to;
      if (is_among (body, body_branch_row (body, next), &lines))
	body->blocks.items[next].restored_test = test;
      body->blocks.items[block].restored_test = test;

      lines.count = body->counted->blocks.items[block].count;
      if (lines.count == 0)
	continue;
      for (int n = 0; n < MAX_BLENDED_LINES
		      && has_code (body, lines.scope, lines.last + 1);
	   n++)
	lines.last++;
      AFDO_VEC_PUSH (body->vector_loops, lines);
    }
  AFDO_VEC_FREE (loops);
}

uint64_t
body_vector_count (const struct body *body, uint32_t scope, uint32_t line)
{
  uint64_t count = 0;

  AFDO_VEC_FOR_EACH (lines, body->vector_loops)
    if (scope == lines->scope && line >= lines->first && line <= lines->last)
      count = MAX (count, lines->count);
  return count;
}
