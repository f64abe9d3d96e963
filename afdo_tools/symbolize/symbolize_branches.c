/* Runs of branches that have one position and no statement markers.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Such branches are usually the parts of one condition, which runs once for
   them all.  This file finds the two other cases.  They may be the exits of a
   loop that was unrolled completely, whose blocks each count.  Or they may be
   a SELECT CASE, to which gfortran gives the position of the last statement
   inside it.  */

#include "symbolize/symbolize_body.h"

/* Under LTO the unit does not give the language, so go by the suffix, as
   gfortran does.  */

bool
body_is_fortran (const struct body *body, uint32_t scope, bool free_form)
{
  static const char *const suffixes[]
    = { ".f90", ".f95", ".f03", ".f08", ".f", ".for", ".ftn", ".fpp" };
  const size_t n_free_form = 4;
  const char *file = body->debug->scopes[scope].definition->file;
  const char *suffix = file ? strrchr (file, '.') : NULL;

  if (!suffix || (suffix[1] != 'f' && suffix[1] != 'F')
      || body->debug->producer->compiler != DEBUG_COMPILER_GCC)
    return false;
  for (size_t i = 0; i < (free_form ? n_free_form : ARRAY_SIZE (suffixes));
       i++)
    if (strcasecmp (suffix, suffixes[i]) == 0)
      return true;
  return false;
}

/* Return true if BLOCK of BODY is entered only from a block whose branch has
   the same location as its own.  */

static bool
continues_run (const struct body *body, uint32_t block)
{
  if (body_n_in_edges (body, block) != 1)
    return false;

  const struct counted_edge *edge = body_in_edge (body, block, 0);
  const struct debug_row *before = body_branch_row (body, edge->from);
  const struct debug_row *branch = body_branch_row (body, block);
  return (before && branch && same_location (before, branch)
	  && !body_closes_loop (body, edge));
}

/* If blocks A and B of BODY each have two successors, and share one, return
   the edge from A to that.  Otherwise return NULL.  */

static const struct counted_edge *
shared_exit (const struct body *body, uint32_t a, uint32_t b)
{
  if (body_n_out_edges (body, a) != 2 || body_n_out_edges (body, b) != 2)
    return NULL;

  const struct counted_edge *ours = body_out_edge (body, a, 0);
  const struct counted_edge *theirs = body_out_edge (body, b, 0);
  for (int i = 0; i < 2; i++)
    if (ours[i].to == theirs[0].to || ours[i].to == theirs[1].to)
      return &ours[i];
  return NULL;
}

/* Return true if BLOCK of BODY is too large to be just a test.  */

static bool
does_work (const struct body *body, uint32_t block)
{
  const struct counted_block *code = &body->counted->blocks.items[block];

  return code->end - code->start > MAX_TEST_BYTES;
}

/* Return true if BLOCK of BODY, which continues a run, is a copy of the block
   before it.  The tests of one macro also share an exit, but they are small,
   and have no location but that of its name.  */

static bool
is_peeled (const struct body *body, uint32_t block)
{
  uint32_t before = body_in_edge (body, block, 0)->from;
  const struct counted_edge *exit = shared_exit (body, before, block);
  if (!exit)
    return false;

  /* A vector loop exits to a test for leftovers, which has no position.  */
  const struct debug_row *branch = body_branch_row (body, block);
  const struct debug_row *after = body_branch_row (body, exit->to);
  if (after && same_location (after, branch) && does_work (body, before)
      && does_work (body, block))
    return true;

  struct row_range ours = body_block_rows (body, block);
  struct row_range theirs = body_block_rows (body, before);
  ours.end = ours.first + MIN (ours.end - ours.first, MAX_COMPARED_ROWS);
  theirs.first
    = theirs.end - MIN (theirs.end - theirs.first, MAX_COMPARED_ROWS);
  for (const struct debug_row *a = ours.first; a < ours.end; a++)
    for (const struct debug_row *b = theirs.first; b < theirs.end; b++)
      if (a->size != 0 && b->size != 0 && a->line != 0 && same_location (a, b)
	  && !same_location (a, branch))
	return true;
  return false;
}

/* Return the first line after line AFTER of the scope of BRANCH that has code
   in BLOCK of BODY, or 0.  */

static uint32_t
first_line_of_arm (const struct body *body, uint32_t block,
		   const struct debug_row *branch, uint32_t after)
{
  struct row_range rows = body_block_rows (body, block);
  const struct debug_row *start = body->blocks.items[block].start_row;
  uint32_t first = 0;

  for (const struct debug_row *row = start ?: rows.first; row < rows.end;
       row++)
    if (body_common_scope (body, row->scope, branch->scope) == branch->scope)
      {
	uint32_t line
	  = body_line_within (body, branch->scope, row->scope, row->line);
	if (line > after && (first == 0 || line < first))
	  first = line;
      }
  return first;
}

/* Return true if BLOCK of BODY is entered only from branches that have the
   location of BRANCH.  */

static bool
is_arm (const struct body *body, uint32_t block,
	const struct debug_row *branch)
{
  for (uint32_t n = 0; n < body_n_in_edges (body, block); n++)
    {
      const struct debug_row *from
	= body_branch_row (body, body_in_edge (body, block, n)->from);
      if (!from || !same_location (from, branch))
	return false;
    }
  return true;
}

/* Note if the run of branches that begins with BRANCH, in block START of BODY,
   is a switch with the position of its last arm: two arms begin no later than
   it, with room for a CASE between them.  RUN has room for every block.  */

static void
find_switch (struct body *body, uint32_t start, const struct debug_row *branch,
	     uint32_t *run)
{
  uint32_t after = body->debug->scopes[branch->scope].definition->line;
  uint32_t top = body_loop_of (body, start);
  uint32_t length = 0, first_arm = UINT32_MAX, last_arm = 0;

  /* An arm may end with a copy of the test of the loop around it.  */
  if (top != NO_LOOP && body->loops.items[top].scope == branch->scope)
    after = body->loops.items[top].first_line;

  run[length++] = start;
  for (uint32_t i = 0; i < length; i++)
    for (uint32_t n = 0; n < body_n_out_edges (body, run[i]); n++)
      {
	uint32_t to = body_out_edge (body, run[i], n)->to, line;

	if (continues_run (body, to))
	  run[length++] = to;
	else if (is_arm (body, to, branch)
		 && (line = first_line_of_arm (body, to, branch, after)) != 0
		 && line <= branch->line)
	  {
	    first_arm = MIN (first_arm, line);
	    last_arm = MAX (last_arm, line);
	  }
      }
  if (last_arm == 0 || last_arm - first_arm < 2 || first_arm <= 2)
    return;

  /* The label of the first arm has the position of the SELECT, two lines up,
     and GCC would give the arm its count.  So that line is not trusted either,
     even in a tight loop.  */
  while (length > 0)
    {
      struct block_info *block = &body->blocks.items[run[--length]];

      block->select_line = first_arm - 2;
      block->tight_loop_count = 0;
    }
}

void
body_study_branches (struct body *body)
{
  uint32_t n_blocks = body->counted->blocks.length;
  uint32_t *run = XNEWVEC (uint32_t, n_blocks + 1);

  for (uint32_t i = 0; i < n_blocks; i++)
    {
      const struct debug_row *branch = body_branch_row (body, i);

      if (!branch || body_is_marked (body, branch->scope))
	continue;
      if (!continues_run (body, i))
	{
	  if (body_is_fortran (body, branch->scope, false))
	    find_switch (body, i, branch, run);
	}
      else if (is_peeled (body, i))
	{
	  uint32_t before = body_in_edge (body, i, 0)->from;
	  body->blocks.items[before].peeled = body->blocks.items[i].peeled
	    = true;
	}
    }
  free (run);
}
