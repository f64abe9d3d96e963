/* The loops of a function, and code that has been moved out of them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Where no marker says that a statement belongs in a loop, the lines of the
   loop's branches do: its source begins at the first of them.  */

#include "symbolize/symbolize_body.h"

uint32_t
body_common_scope (const struct body *body, uint32_t a, uint32_t b)
{
  /* Scopes are in preorder.  */
  while (a != b)
    if (a > b)
      a = body->debug->scopes[a].parent;
    else
      b = body->debug->scopes[b].parent;
  return a;
}

uint32_t
body_line_within (const struct body *body, uint32_t outer, uint32_t scope,
		  uint32_t line)
{
  for (; scope != outer; scope = body->debug->scopes[scope].parent)
    line = body->debug->scopes[scope].call_line;
  return line;
}

const struct debug_row *
body_branch_row (const struct body *body, uint32_t block)
{
  if (body_n_out_edges (body, block) < 2)
    return NULL;
  if (body->blocks.items[block].restored_test)
    return body->blocks.items[block].restored_test;

  const struct debug_row *row = body->blocks.items[block].last_row;
  return row && row->line != 0 ? row : NULL;
}

/* Make LOOP of BODY hold LINE of SCOPE.  */

static void
extend_loop (const struct body *body, struct loop_info *loop, uint32_t scope,
	     uint32_t line)
{
  if (loop->scope != DEBUG_NO_SCOPE)
    {
      uint32_t outer = body_common_scope (body, loop->scope, scope);

      line
	= MIN (body_line_within (body, outer, scope, line),
	       body_line_within (body, outer, loop->scope, loop->first_line));
      scope = outer;
    }
  loop->scope = scope;
  loop->first_line = line;
}

/* Return the top of the outermost loop that BLOCK of LOOPS is known to be in
   so far, or else BLOCK.  */

static uint32_t
outermost (struct loop_info *loops, uint32_t block)
{
  uint32_t top = block;

  while (loops[top].shortcut != top)
    top = loops[top].shortcut;
  loops[block].shortcut = top;
  return top;
}

/* Gather the loop of BODY that begins at TOP, if one does.  The loops inside
   it are known.  STACK has room for every block.  */

static void
gather_loop (struct body *body, uint32_t top, uint32_t *stack)
{
  struct loop_info *loops = body->loops.items, *loop = &loops[top];
  const struct block_info *blocks = body->blocks.items;
  uint32_t depth = 0;

  for (stack[depth++] = top; depth > 0;)
    {
      uint32_t block = stack[--depth];

      for (uint32_t n = 0; n < body_n_in_edges (body, block); n++)
	{
	  const struct counted_edge *edge = body_in_edge (body, block, n);
	  uint32_t from = outermost (loops, edge->from);

	  if (blocks[from].rank < blocks[top].rank)
	    continue;
	  loop->is_top = true;
	  if (from != top)
	    loops[stack[depth++] = from].outer = loops[from].shortcut = top;
	}
      if (!loop->is_top)
	return;

      const struct debug_row *row = body_branch_row (body, block);
      if (block != top && loops[block].scope != DEBUG_NO_SCOPE)
	extend_loop (body, loop, loops[block].scope, loops[block].first_line);
      else if (row)
	extend_loop (body, loop, row->scope, row->line);
    }
}

void
body_find_loops (struct body *body)
{
  uint32_t n_blocks = body->counted->blocks.length;
  if (body->loops.length != 0)
    return;

  uint32_t *stack = XNEWVEC (uint32_t, n_blocks + 1);
  for (uint32_t i = 0; i < n_blocks; i++)
    AFDO_VEC_PUSH (body->loops, (struct loop_info){ .outer = NO_LOOP,
						    .shortcut = i,
						    .scope = DEBUG_NO_SCOPE });
  for (uint32_t i = n_blocks; i-- > 0;)
    gather_loop (body, body->order.items[i], stack);
  free (stack);
}

bool
body_is_in_loop (const struct body *body, uint32_t block, uint32_t top)
{
  const struct block_info *blocks = body->blocks.items;

  assert (body->loops.length != 0);
  while (block != NO_LOOP && blocks[block].rank > blocks[top].rank)
    block = body->loops.items[block].outer;
  return block == top && body->loops.items[top].is_top;
}

uint32_t
body_loop_of (const struct body *body, uint32_t block)
{
  const struct loop_info *loop = &body->loops.items[block];
  return loop->is_top ? block : loop->outer;
}

bool
body_is_latch (const struct body *body, uint32_t block)
{
  for (uint32_t n = 0; n < MIN (body_n_out_edges (body, block), 2); n++)
    if (body_closes_loop (body, body_out_edge (body, block, n)))
      return true;
  return false;
}

bool
body_is_later (const struct body *body, const struct debug_row *row,
	       uint32_t scope, uint32_t line)
{
  uint32_t outer = body_common_scope (body, row->scope, scope);

  return (body_line_within (body, outer, row->scope, row->line)
	  > body_line_within (body, outer, scope, line));
}

/* Return true if the path from BLOCK of BODY that is taken most soon enters a
   loop that begins before ROW in the source.  */

static bool
is_ahead_of_loop (const struct body *body, uint32_t block,
		  const struct debug_row *row)
{
  for (int n = 0; n < MAX_GUARDS; n++)
    {
      uint32_t n_edges = body_n_out_edges (body, block);
      if (n_edges == 0 || n_edges > 2 || body_is_latch (body, block))
	return false;

      const struct counted_edge *edge = body_out_edge (body, block, 0);
      if (edge[n_edges - 1].count > edge->count)
	edge++;
      block = edge->to;

      const struct loop_info *loop = &body->loops.items[block];
      if (loop->is_top)
	return (loop->scope != DEBUG_NO_SCOPE
		&& body_is_later (body, row, loop->scope, loop->first_line));
      if (body_n_in_edges (body, block) > 1)
	return false;
    }
  return false;
}

bool
body_is_hoisted (const struct body *body, uint32_t block,
		 const struct debug_row *row)
{
  if (is_ahead_of_loop (body, block, row))
    return true;

  const struct debug_row *branch = body_branch_row (body, block);
  uint32_t select_line = body->blocks.items[block].select_line;
  if (select_line != 0)
    return body_is_later (body, row, branch->scope, select_line - 1);
  if (!branch || !body_is_later (body, row, branch->scope, branch->line))
    return false;

  /* The body of a loop rightly comes before its test.  */
  if (body->blocks.items[block].peeled)
    return false;

  uint32_t top = body_loop_of (body, block);
  if (top == NO_LOOP)
    return true;

  const struct loop_info *loop = &body->loops.items[top];
  return (!body_is_latch (body, block) && loop->scope != DEBUG_NO_SCOPE
	  && body_is_later (body, branch, loop->scope, loop->first_line));
}

bool
body_leads_into_loop_of (const struct body *body, uint32_t from,
			 uint32_t block)
{
  for (uint32_t n = 0; n < body_n_out_edges (body, from); n++)
    if (body_out_edge (body, from, n)->to == body_loop_of (body, block))
      return true;
  return false;
}

bool
body_enters_loop_of (const struct body *body, uint32_t block,
		     const struct debug_row *row)
{
  const struct loop_info *loops = body->loops.items;
  uint32_t top = body_loop_of (body, block);

  if (block == 0 || top == NO_LOOP || body_is_in_loop (body, block - 1, top))
    return false;

  const struct loop_info *loop = &loops[top];
  return (loop->scope != DEBUG_NO_SCOPE
	  && body_common_scope (body, loop->scope, row->scope) == loop->scope
	  && (body_line_within (body, loop->scope, row->scope, row->line)
	      >= loop->first_line));
}

/* Return the busiest of the occurrences of BODY from FIRST up to END that are
   in place, if they are all plain code of one loop, and else NULL.  */

static const struct occurrence *
plain_code_in_loop (const struct body *body, const struct occurrence *first,
		    const struct occurrence *end)
{
  const struct occurrence *busiest = NULL;

  for (; first < end; first++)
    {
      if (first->kind == OCCURRENCE_CARRIED || first->hoisted)
	continue;

      uint32_t top = body_loop_of (body, first->block);
      if (first->kind != OCCURRENCE_LOOSE || top == NO_LOOP
	  || (busiest && top != body_loop_of (body, busiest->block)))
	return NULL;
      if (!busiest || first->count > busiest->count)
	busiest = first;
    }
  return busiest;
}

/* Return true if the occurrences of BODY from FIRST up to END are all plain
   code on exits from the loop that begins at TOP.  */

static bool
only_on_exits (const struct body *body, const struct occurrence *first,
	       const struct occurrence *end, uint32_t top)
{
  for (; first < end; first++)
    if (first->kind < OCCURRENCE_LOOSE
	|| body_is_in_loop (body, first->block, top)
	|| body_n_in_edges (body, first->block) != 1
	|| !body_is_in_loop (body, body_in_edge (body, first->block, 0)->from,
			     top))
      return false;
  return true;
}

/* All that is left of "j = j - 1" may be the value that J has after its loop.
   In free-form Fortran a loop ends on a line of its own, so the line after one
   of its plain statements is in the loop too.  */

void
body_undo_final_values (struct body *body)
{
  const struct occurrence *before = NULL;

  for (size_t i = 0, n; i < body->occurrences.length; i += n)
    {
      struct occurrence *first = &body->occurrences.items[i];

      n = body_line_end (body, first) - first;
      if (before && before->scope == first->scope
	  && before->position.line + 1 == first->position.line
	  && only_on_exits (body, first, first + n,
			    body_loop_of (body, before->block)))
	for (struct occurrence *moved = first; moved < first + n; moved++)
	  {
	    moved->block = before->block;
	    moved->count = before->count;
	    moved->hoisted = false;
	  }
      before = (body_is_fortran (body, first->scope, true)
		  ? plain_code_in_loop (body, first, first + n)
		  : NULL);
    }
}
