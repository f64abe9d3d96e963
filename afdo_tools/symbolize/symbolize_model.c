/* A model of how GCC 12 turns line counts into branch probabilities.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC gives a block the largest count among its lines, and then the largest
   among all the blocks that must run equally often.  It works out an edge when
   that is the last unknown one on its side of a block, and keeps its static
   guess for a branch whose edges it cannot work out.  A block that nothing
   reaches counts as cold.

   The machine blocks stand in here for the blocks that GCC will see.  For each
   open line, those steps are replayed on the blocks around it, once for
   each count that the line could be given and once without it.  The choice
   that misleads GCC about the fewest executions wins.  */

#include "symbolize/symbolize_model.h"

#include <float.h>
#include <math.h>

/* How often counts are propagated, as in GCC.  */
#define MAX_PROPAGATION_STEPS 10

#define NONE UINT32_MAX

/* A count, or the lack of one.  */

struct estimate
{
  double count;
  bool known;
};

struct model_block
{
  /* The first of the blocks that always run as often as this one, and the
     next in their ring.  */
  uint32_t class;
  uint32_t next_in_class;

  /* For the first of a class: what settled lines give it, and the first of
     the members that open lines have in it.  */
  struct estimate settled;
  uint32_t first_open;

  /* For the first of a class: what the line on trial gives it.  */
  struct estimate said;

  /* For the first of a class: the number of the last window in which one of
     its lines changed.  */
  uint32_t changed;

  /* The number of the last window that held it, what the other lines give it
     there, and its count in the replay.  */
  uint32_t window;
  struct estimate others;
  struct estimate now;
};

struct replay
{
  struct line_model *model;
  const struct body *body;
  struct model_block *blocks;
  struct estimate *edges;

  /* By member: the next open one in its class.  */
  uint32_t *next_open;

  uint32_t window_number;
  uint32_t window[MAX_WINDOW];
  uint32_t window_size;
};

static uint32_t
degree (const struct body *body, uint32_t block, bool out)
{
  return out ? body_n_out_edges (body, block) : body_n_in_edges (body, block);
}

static const struct counted_edge *
nth_edge (const struct body *body, uint32_t block, bool out, uint32_t n)
{
  return out ? body_out_edge (body, block, n) : body_in_edge (body, block, n);
}

static struct estimate *
edge_estimate (const struct replay *replay, const struct counted_edge *edge)
{
  return &replay->edges[edge - replay->body->counted->edges.items];
}

static double
true_count (const struct replay *replay, uint32_t block)
{
  return replay->body->counted->blocks.items[block].count;
}

/* Raise *ESTIMATE to COUNT.  */

static void
raise_estimate (struct estimate *estimate, double count)
{
  estimate->count = MAX (estimate->count, count);
  estimate->known = true;
}

/* Raise *ESTIMATE as GCC would if MEMBER's line had COUNT.  */

static void
apply_member (const struct replay *replay, struct estimate *estimate,
	      const struct line_member *member, uint64_t count)
{
  double here = (double) count * member->share;

  /* A statement that may not exist can do harm, but cannot be relied on.  */
  if (member->sure
      || here > true_count (replay, member->block) * (1 + MISCOUNT_COST))
    raise_estimate (estimate, here);
}

/* Sort the blocks of REPLAY into classes, and give those the counts of the
   settled lines.  */

static void
settle_classes (struct replay *replay)
{
  const struct line_model *model = replay->model;
  const struct counted_function *counted = replay->body->counted;
  struct model_block *blocks = replay->blocks;
  uint32_t *classes = body_find_classes (replay->body);

  for (uint32_t i = 0; i < counted->blocks.length; i++)
    {
      struct model_block *first = &blocks[classes[i]];

      blocks[i].class = classes[i];
      blocks[i].first_open = NONE;
      blocks[i].next_in_class = i == classes[i] ? i : first->next_in_class;
      first->next_in_class = i;
    }
  free (classes);

  if (body_n_in_edges (replay->body, counted->entry_block) == 0)
    raise_estimate (&blocks[blocks[counted->entry_block].class].settled,
		    counted->head);
  for (uint32_t i = 0; i < model->members.length; i++)
    {
      const struct line_member *member = &model->members.items[i];
      const struct model_line *line = &model->lines.items[member->line];
      struct model_block *class = &blocks[blocks[member->block].class];

      if (line->open)
	{
	  replay->next_open[i] = class->first_open;
	  class->first_open = i;
	}
      else if (!line->silent)
	apply_member (replay, &class->settled, member, line->count);
    }
}

static bool
in_window (const struct replay *replay, uint32_t block)
{
  return replay->blocks[block].window == replay->window_number;
}

/* Add BLOCK to the window of REPLAY around LINE, if there is room.  */

static void
widen_window (struct replay *replay, uint32_t block,
	      const struct model_line *line)
{
  if (replay->window_size == MAX_WINDOW || in_window (replay, block))
    return;

  struct model_block *state = &replay->blocks[block];
  const struct model_block *class = &replay->blocks[state->class];
  uint32_t index = class->first_open;

  replay->window[replay->window_size++] = block;
  state->window = replay->window_number;
  state->others = class->settled;
  for (unsigned n = 0; index != NONE && n < MAX_CLASS_MEMBERS; n++)
    {
      const struct line_member *member = &replay->model->members.items[index];
      const struct model_line *other
	= &replay->model->lines.items[member->line];

      if (other != line && !other->silent)
	apply_member (replay, &state->others, member, other->count);
      index = replay->next_open[index];
    }
}

/* Make the window of REPLAY the blocks that LINE can affect.  */

static void
open_window (struct replay *replay, const struct model_line *line)
{
  const struct body *body = replay->body;
  const struct line_member *members
    = &replay->model->members.items[line->first_member];

  replay->window_number++;
  replay->window_size = 0;
  for (uint32_t i = 0; i < line->n_members; i++)
    widen_window (replay, members[i].block, line);

  /* A class matters only if the line can change its count.  */
  for (uint32_t i = 0, size = replay->window_size; i < size; i++)
    {
      const struct model_block *state = &replay->blocks[replay->window[i]];
      uint32_t block = state->next_in_class;

      if (state->others.known && state->others.count >= line->candidates[0])
	continue;
      for (unsigned n = 0; n < MAX_CLASS_BLOCKS && !in_window (replay, block);
	   n++, block = replay->blocks[block].next_in_class)
	widen_window (replay, block, line);
    }

  for (uint32_t ring = 0, i = 0; ring < WINDOW_RADIUS; ring++)
    for (uint32_t size = replay->window_size; i < size; i++)
      for (int out = 0; out < 2; out++)
	{
	  uint32_t block = replay->window[i];
	  uint32_t n_edges = degree (body, block, out);

	  for (uint32_t n = 0; n_edges <= MAX_DEGREE && n < n_edges; n++)
	    {
	      const struct counted_edge *edge = nth_edge (body, block, out, n);
	      widen_window (replay, out ? edge->to : edge->from, line);
	    }
	}
}

/* Give the window of REPLAY the counts that GCC starts from, were LINE to have
 *COUNT, or none if COUNT is NULL.  Edges from outside are taken as right.  */

static void
annotate (struct replay *replay, const struct model_line *line,
	  const uint64_t *count)
{
  const struct body *body = replay->body;
  const struct line_member *members
    = &replay->model->members.items[line->first_member];
  struct model_block *blocks = replay->blocks;

  for (uint32_t i = 0; i < replay->window_size; i++)
    blocks[blocks[replay->window[i]].class].said = (struct estimate){ 0 };
  for (uint32_t i = 0; count && i < MIN (line->n_members, MAX_WINDOW); i++)
    apply_member (replay, &blocks[blocks[members[i].block].class].said,
		  &members[i], *count);

  for (uint32_t i = 0; i < replay->window_size; i++)
    {
      uint32_t block = replay->window[i];
      const struct estimate *said = &blocks[blocks[block].class].said;

      blocks[block].now = blocks[block].others;
      if (said->known)
	raise_estimate (&blocks[block].now, said->count);

      for (int out = 0; out < 2; out++)
	for (uint32_t n = degree (body, block, out); n <= MAX_DEGREE && n > 0;
	     n--)
	  {
	    const struct counted_edge *edge
	      = nth_edge (body, block, out, n - 1);
	    uint32_t other = out ? edge->to : edge->from;
	    bool known = (!in_window (replay, other)
			  && degree (body, other, !out) <= MAX_DEGREE);

	    *edge_estimate (replay, edge)
	      = (struct estimate){ known ? edge->count : 0, known };
	  }
    }
}

/* Do what GCC does for one side of BLOCK.  Return true if that told it
   something.  */

static bool
propagate_side (struct replay *replay, uint32_t block, bool out)
{
  const struct body *body = replay->body;
  struct estimate *now = &replay->blocks[block].now;
  uint32_t n_edges = degree (body, block, out);
  const struct counted_edge *unknown = NULL;
  double total
    = (!out && block == body->counted->entry_block ? body->counted->head : 0);

  if (n_edges > MAX_DEGREE)
    return false;
  for (uint32_t n = 0; n < n_edges; n++)
    {
      const struct counted_edge *edge = nth_edge (body, block, out, n);
      if (edge_estimate (replay, edge)->known)
	total += edge_estimate (replay, edge)->count;
      else if (unknown)
	return false;
      else
	unknown = edge;
    }

  if (!unknown)
    {
      if (total <= now->count)
	return false;
      raise_estimate (now, total);
      return true;
    }
  if (!now->known)
    return false;

  double rest = MAX (now->count - total, 0);
  raise_estimate (edge_estimate (replay, unknown), rest);
  if (n_edges == 1 && rest > 0)
    raise_estimate (&replay->blocks[out ? unknown->to : unknown->from].now,
		    rest);
  return true;
}

static void
propagate (struct replay *replay)
{
  bool changed = true;

  for (unsigned step = 0; changed && step < MAX_PROPAGATION_STEPS; step++)
    {
      changed = false;
      for (int out = 1; out >= 0; out--)
	for (uint32_t i = 0; i < replay->window_size; i++)
	  changed |= propagate_side (replay, replay->window[i], out);
    }
}

/* Return the cost of what GCC believes about the branch that ends BLOCK.  */

static double
branch_cost (const struct replay *replay, uint32_t block)
{
  const struct body *body = replay->body;
  uint32_t n_edges = body_n_out_edges (body, block);
  double count = true_count (replay, block), total = 0, cost = 0;
  bool known = true, backward = false;

  if (n_edges < 2 || n_edges > MAX_DEGREE || count == 0)
    return 0;
  for (uint32_t n = 0; n < n_edges; n++)
    {
      const struct counted_edge *edge = body_out_edge (body, block, n);
      known &= edge_estimate (replay, edge)->known;
      total += edge_estimate (replay, edge)->count;
      backward |= edge->to <= block;
    }

  for (uint32_t n = 0; n < n_edges; n++)
    {
      const struct counted_edge *edge = body_out_edge (body, block, n);
      double lean = (STATIC_FIDELITY - 0.5) / LAYOUT_SLOPE;
      double probability
	= (known && total > 0 ? edge_estimate (replay, edge)->count / total
	   : edge->taken == backward ? 0.5 + lean
				     : 0.5 - lean);
      double in_line = 0.5 + (probability - 0.5) * LAYOUT_SLOPE;
      double skew = probability - edge->count / count;

      cost += edge->count * (1 - MIN (MAX (in_line, 0), 1));
      cost += SKEW_COST * count * skew * skew;
    }
  return cost;
}

/* Return the cost of giving LINE *COUNT, or none if COUNT is NULL.  */

static double
choice_cost (struct replay *replay, const struct model_line *line,
	     const uint64_t *count)
{
  double cost = count && (line->has_branch || line->repeats)
		  ? HIDDEN_BLOCK_COST * *count
		  : 0;

  /* An arm has only this line in GCC, even if it has been merged with what
     follows it here.  */
  if (line->arm_count != 0)
    cost += (count ? MISTOLD_COST * fabs ((double) *count - line->arm_count)
		   : (COLD_COST + UNTOLD_COST) * line->arm_count);

  annotate (replay, line, count);
  for (uint32_t i = 0; i < replay->window_size; i++)
    {
      const struct estimate *given = &replay->blocks[replay->window[i]].now;
      double truth = true_count (replay, replay->window[i]);

      cost += (given->known ? MISTOLD_COST * fabs (given->count - truth)
			    : UNTOLD_COST * truth);
    }
  propagate (replay);
  for (uint32_t i = 0; i < replay->window_size; i++)
    {
      uint32_t block = replay->window[i];
      double truth = true_count (replay, block);
      double belief = replay->blocks[block].now.count;

      cost += branch_cost (replay, block);
      cost += (belief == 0 ? COLD_COST * truth
			   : MISCOUNT_COST * fabs (belief - truth));
    }
  return cost;
}

/* Return true if nothing in the window of REPLAY has changed since LINE was
   last considered.  */

static bool
is_up_to_date (const struct replay *replay, const struct model_line *line)
{
  for (uint32_t i = 0; i < replay->window_size; i++)
    {
      uint32_t class = replay->blocks[replay->window[i]].class;
      if (replay->blocks[class].changed > line->considered)
	return false;
    }
  return line->considered != 0;
}

/* Give LINE its best choice as things stand.  Return true if that is new.  */

static bool
reconsider (struct replay *replay, struct model_line *line)
{
  struct model_line before = *line;

  open_window (replay, line);
  if (is_up_to_date (replay, line))
    return false;
  line->considered = replay->window_number;

  double best = line->loop_count ? DBL_MAX : choice_cost (replay, line, NULL);
  line->silent = true;
  for (uint32_t i = line->n_candidates; i-- > 0;)
    {
      double cost = choice_cost (replay, line, &line->candidates[i]);
      if (cost < best || (cost == best && line->silent))
	{
	  best = cost;
	  line->silent = false;
	  line->count = line->candidates[i];
	}
    }
  if (line->silent == before.silent && line->count == before.count)
    return false;

  for (uint32_t i = 0; i < line->n_members; i++)
    {
      uint32_t block
	= replay->model->members.items[line->first_member + i].block;
      replay->blocks[replay->blocks[block].class].changed = line->considered;
    }
  return true;
}

void
line_model_choose (struct line_model *model)
{
  const struct counted_function *counted = model->body->counted;
  bool changed = false;

  AFDO_VEC_FOR_EACH (line, model->lines)
    changed |= line->open;
  if (!changed)
    return;

  struct replay replay = {
    .model = model,
    .body = model->body,
    .blocks = XCNEWVEC (struct model_block, counted->blocks.length),
    .edges = XCNEWVEC (struct estimate, counted->edges.length + 1),
    .next_open = XNEWVEC (uint32_t, model->members.length),
  };

  settle_classes (&replay);
  for (unsigned round = 0; changed && round < N_ROUNDS; round++)
    {
      changed = false;
      AFDO_VEC_FOR_EACH (line, model->lines)
	if (line->open)
	  changed |= reconsider (&replay, line);
    }

  free (replay.blocks);
  free (replay.edges);
  free (replay.next_open);
}
