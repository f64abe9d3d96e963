/* One count for each source line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC 12 gives all the statements of a line one count.  For a line of several
   blocks, such as a "for", a one-line "if" or a macro, none is right, and the
   largest is usually the worst: a block takes the largest count of its
   statements, so one that is too high cannot be corrected by another line.
   This file finds each line's blocks and their counts; symbolize_model.c then
   picks one of them, or none.  */

#include "symbolize/symbolize_model.h"

/* The line that is being put together.  */

struct line_builder
{
  struct line_model *model;
  struct model_line line;

  /* By block: one more than the index of its latest member, or 0.  */
  uint32_t *member_of_block;

  /* True if the line has a marker, a branch or a call.  */
  bool firm;

  /* True if several statements in a row have one position on it.  */
  bool macro;

  /* The count of the piece that comes first, and its column.  */
  uint64_t start_count;
  uint32_t start_column;
};

/* Make COUNT one of the candidates of LINE.  If they are too many, the second
   lowest goes.  */

static void
add_candidate (struct model_line *line, uint64_t count)
{
  uint64_t *candidates = line->candidates;
  uint32_t i = 0;

  for (; i < line->n_candidates; i++)
    {
      uint64_t high = MAX (count, candidates[i]);
      uint64_t low = MIN (count, candidates[i]);
      if (high - low <= high / CANDIDATE_TOLERANCE)
	{
	  candidates[i] = low;
	  return;
	}
      if (count > candidates[i])
	break;
    }
  memmove (&candidates[i + 1], &candidates[i],
	   (line->n_candidates++ - i) * sizeof *candidates);
  candidates[i] = count;
  if (line->n_candidates > MAX_CANDIDATES)
    candidates[MAX_CANDIDATES - 1] = candidates[--line->n_candidates];
}

/* Return the member of BUILDER's line in BLOCK, or NULL.  */

static struct line_member *
find_member (const struct line_builder *builder, uint32_t block)
{
  uint32_t index = builder->member_of_block[block];
  return (index > builder->line.first_member
	    ? &builder->model->members.items[index - 1]
	    : NULL);
}

/* Note that BUILDER's line has SHARE of a statement in the block of
   OCCURRENCE.  */

static void
add_member (struct line_builder *builder, const struct occurrence *occurrence,
	    float share)
{
  struct line_model *model = builder->model;
  struct line_member *member = find_member (builder, occurrence->block);

  if (!member)
    {
      AFDO_VEC_PUSH (model->members,
		     (struct line_member){ .line = model->lines.length,
					   .block = occurrence->block });
      builder->member_of_block[occurrence->block] = model->members.length;
      member = &AFDO_VEC_LAST (model->members);
    }
  member->share = MAX (member->share, share);
  member->sure
    |= occurrence->kind != OCCURRENCE_MARKER && !occurrence->inlined_call;
  builder->line.has_branch |= occurrence->branch;
  builder->line.repeats |= occurrence->repeated;
}

/* Add the markers, branches or calls from FIRST up to END to BUILDER.  */

static void
add_firm_piece (struct line_builder *builder, const struct occurrence *first,
		const struct occurrence *end)
{
  const struct body *body = builder->model->body;
  bool sequential;
  uint64_t count = body_count_piece (body, first, end, &sequential);

  builder->firm = true;
  if (first->kind == OCCURRENCE_MARKER)
    builder->macro |= sequential;
  bool copies = !sequential && !builder->macro;
  if (copies)
    add_candidate (&builder->line, count);

  if (first->kind == OCCURRENCE_FIXED && !first->branch && !first->inlined_call
      && copies && count < builder->start_count)
    builder->line.arm_count = MAX (builder->line.arm_count, count);

  /* Any marker comes before any branch.  */
  uint32_t column
    = (MIN (first->column, UINT16_MAX) | (uint32_t) first->kind << 16);
  if (column < builder->start_column)
    {
      builder->start_column = column;
      builder->start_count = count;
    }

  for (const struct occurrence *occurrence = first; occurrence < end;
       occurrence++)
    {
      uint64_t here = body->counted->blocks.items[occurrence->block].count;

      if (!copies)
	add_candidate (&builder->line, occurrence->count);
      if (!occurrence->on_edge && !occurrence->empty)
	add_member (builder, occurrence,
		    copies && count != 0 ? (float) here / count : 1);
    }
}

/* Add OCCURRENCE, of code that may have been moved, to BUILDER.  */

static void
add_loose_occurrence (struct line_builder *builder,
		      const struct occurrence *occurrence)
{
  const struct body *body = builder->model->body;
  struct line_member *member = find_member (builder, occurrence->block);
  bool alone
    = !body->blocks.items[occurrence->block].anchored && !occurrence->hoisted;
  bool branches = builder->line.has_branch;

  /* What comes first after the line's branch is one of its arms.  */
  if (branches && body_n_in_edges (body, occurrence->block) == 1
      && occurrence->serial
	   == body->blocks.items[occurrence->block].first_occurrence
      && find_member (builder,
		      body_in_edge (body, occurrence->block, 0)->from))
    alone = true;

  if (member)
    add_member (builder, occurrence, member->share);
  else if (occurrence->kind == OCCURRENCE_CARRIED
	     ? branches && (alone || occurrence->branch)
	     : alone && (branches || !builder->firm))
    {
      add_candidate (&builder->line, occurrence->count);
      add_member (builder, occurrence, 1);
    }
}

/* Add the occurrences from FIRST up to END to BUILDER.  They are all those of
   a line with no marker, branch or call, which is one block to GCC wherever
   its code has gone.  */

static void
add_plain_line (struct line_builder *builder, const struct occurrence *first,
		const struct occurrence *end)
{
  const struct body *body = builder->model->body;
  uint64_t count = body_count_unmarked (body, first, end, NULL);

  for (; first < end; first++)
    if (first->kind == OCCURRENCE_LOOSE && !first->hoisted)
      {
	uint64_t here = body->counted->blocks.items[first->block].count;

	add_candidate (&builder->line, count);
	add_member (builder, first, count != 0 ? (float) here / count : 1);
      }
}

/* Return true if the occurrences from FIRST up to END are only markers, and
   may have missed executions.  */

static bool
is_unreliable (const struct occurrence *first, const struct occurrence *end)
{
  bool leaky = false;

  if (!any_in_place (first, end))
    return true;
  for (; first < end; first++)
    {
      if (first->kind < OCCURRENCE_CARRIED && first->kind != OCCURRENCE_MARKER)
	return false;
      leaky |= first->leaky;
    }
  return leaky;
}

/* Return the count of the vector loop of BODY that may hold the line of
   OCCURRENCE, or 0.  */

static uint64_t
vector_count (const struct body *body, const struct occurrence *occurrence)
{
  uint32_t start = body->debug->scopes[occurrence->scope].definition->line;

  return body_vector_count (body, occurrence->scope,
			    start + occurrence->position.line);
}

/* Return the count of the tight loop that holds the line whose occurrences in
   BODY go from FIRST up to END, or 0.  */

static uint64_t
tight_loop_count (const struct body *body, const struct occurrence *first,
		  const struct occurrence *end)
{
  uint64_t count = vector_count (body, first);

  for (; first < end; first++)
    if (first->kind != OCCURRENCE_CARRIED)
      count = MAX (count, body->blocks.items[first->block].tight_loop_count);
  return count;
}

/* Add the line whose occurrences go from FIRST up to END to MODEL.  */

static void
add_line (struct line_model *model, const struct occurrence *first,
	  const struct occurrence *end, uint32_t *member_of_block)
{
  struct line_builder builder = {
    .model = model,
    .line = { .scope = first->scope,
	      .line = first->position.line,
	      .first_member = model->members.length },
    .member_of_block = member_of_block,
    .start_column = UINT32_MAX,
  };
  struct model_line *line = &builder.line;

  for (const struct occurrence *piece = first, *next; piece < end;
       piece = next)
    {
      next = body_piece_end (model->body, piece);
      if (piece->kind <= OCCURRENCE_FIXED)
	add_firm_piece (&builder, piece, next);
    }
  if (!builder.firm && !body_is_marked (model->body, first->scope))
    add_plain_line (&builder, first, end);
  else
    for (const struct occurrence *occurrence = first; occurrence < end;
	 occurrence++)
      if (occurrence->kind > OCCURRENCE_FIXED)
	add_loose_occurrence (&builder, occurrence);
  line->loop_count = tight_loop_count (model->body, first, end);
  if (line->n_candidates == 0)
    {
      if (line->loop_count != 0)
	AFDO_VEC_PUSH (model->lines, *line);
      return;
    }

  assert (line->n_candidates > 0 && line->n_candidates <= MAX_CANDIDATES);
  line->n_members = model->members.length - line->first_member;
  line->count = line->candidates[line->n_candidates - 1];
  line->open
    = (line->n_members > 0 && line->candidates[0] != 0
       && (line->n_candidates > 1 || line->has_branch || line->repeats));
  line->unreliable = is_unreliable (first, end) || lines_collide (first, end);
  line->silent = line->unreliable && line->loop_count == 0;
  if (line->unreliable || line->candidates[0] < model->body->least_significant
      || model->body->debug->scopes[line->scope].start_uncertain)
    line->open = false;
  AFDO_VEC_PUSH (model->lines, *line);

  if (builder.firm && (line->n_members > 1 || line->n_candidates > 1))
    {
      struct afdo_instance *instance
	= model->body->scopes.items[line->scope].instance;
      struct afdo_position start = { line->line, AFDO_LINE_START };
      afdo_count_add (afdo_counts_slot (&instance->lines, start),
		      builder.start_count);
    }
}

/* Add COUNT to COUNTS under LINE and DISCRIMINATOR.  */

static void
add_at (struct afdo_counts *counts, int32_t line, uint32_t discriminator,
	uint64_t count)
{
  afdo_count_add (
    afdo_counts_slot (counts, (struct afdo_position){ line, discriminator }),
    count);
}

/* Add LINE of BODY to its instance.  A line that is best left out is raised to
   its largest count, so that sums weigh it fairly.  */

static void
record_line (const struct body *body, const struct model_line *line)
{
  struct afdo_instance *instance = body->scopes.items[line->scope].instance;
  uint64_t lowest = line->candidates[line->n_candidates - 1];
  bool omit = line->open && line->silent;
  uint64_t hint = omit ? line->candidates[0] : line->count;

  add_at (&instance->lines, line->line, AFDO_WHOLE_LINE, lowest);
  if (line->unreliable)
    add_at (&instance->unreliable_counts, line->line, AFDO_WHOLE_LINE,
	    MAX (lowest, 1));
  if (hint > lowest)
    add_at (&instance->line_hints, line->line, AFDO_HINT_RAISE, hint - lowest);
  if (omit)
    add_at (&instance->line_hints, line->line, AFDO_HINT_OMIT, hint);
}

void
body_count_lines (const struct body *body)
{
  struct line_model model = { .body = body };
  uint32_t *member_of_block = XCNEWVEC (uint32_t, body->blocks.length);

  for (size_t i = 0; i < body->occurrences.length;)
    {
      const struct occurrence *first = &body->occurrences.items[i];
      const struct occurrence *end = body_line_end (body, first);

      add_line (&model, first, end, member_of_block);
      i += end - first;
    }

  line_model_choose (&model);
  AFDO_VEC_FOR_EACH (line, model.lines)
    {
      bool last
	= line == &AFDO_VEC_LAST (model.lines) || line[1].scope != line->scope;
      bool may_shift = body->debug->scopes[line->scope].start_uncertain;

      if (line->n_candidates > 0)
	record_line (body, line);

      /* Arms that became conditional moves may have left no trace.  */
      int32_t end
	= line->line + 1
	  + (line->has_branch || may_shift ? 0 : MAX_TRACELESS_LINES);
      for (int32_t i = line->line;
	   line->loop_count != 0 && i < end && (last || i < line[1].line); i++)
	add_at (&body->scopes.items[line->scope].instance->line_facts, i,
		AFDO_IN_TIGHT_LOOP, line->loop_count);

      if (last && may_shift)
	body_allow_for_shift (body, line->scope);
    }

  free (member_of_block);
  AFDO_VEC_FREE (model.lines);
  AFDO_VEC_FREE (model.members);
}
