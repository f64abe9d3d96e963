/* One profile for functions that the consumer cannot tell apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Statics of one name, or a function and its OpenMP regions, may all be given
   the same counts.  The hottest keeps its own.  The others fill the positions
   that it lacks or has as cold, so that their hot code is not made small.
   tuning.h compares this with the other choices.  */

#include "lower/lower_plan.h"

/* Order pointers to functions by their names in the lowered profile, and then
   from the hottest down.  */

static int
compare_namesakes (const void *left, const void *right)
{
  const struct source_function *a = *(struct source_function *const *) left;
  const struct source_function *b = *(struct source_function *const *) right;

  return (AFDO_COMPARE (a->own_name->id, b->own_name->id)
	    ?: AFDO_COMPARE (b->total, a->total) ?: AFDO_COMPARE (a, b));
}

/* The N functions at GROUP have one name, and the first is the hottest.  Link
   those that are to share its profile, and take the name from the rest.  */

static void
link_namesakes (struct lowering *lowering, struct source_function **group,
		size_t n)
{
  struct source_function *hottest = group[0], *last = hottest;
  bool unmangled = false;
  double total = 0;

  for (size_t i = 0; i < n; i++)
    {
      total += group[i]->total;
      unmangled |= group[i]->unmangled;
    }
  for (size_t i = 1; i < n; i++)
    if (unmangled || group[i]->total == 0)
      group[i]->own_name = NULL;
    else
      {
	group[i]->shared_tree = afdo_instance_new (hottest->own_name);
	last = last->next_namesake = group[i];
      }

  if (hottest->next_namesake)
    {
      hottest->shared_tree = afdo_instance_new (hottest->own_name);
      AFDO_VEC_PUSH (lowering->shared_names, hottest);
    }
  else if (hottest->total < total * MIN_UNMANGLED_SHARE / 100
	   && !lowering->rules->absent_is_cold)
    hottest->own_name = NULL;
}

void
lower_find_namesakes (struct lowering *lowering)
{
  uint32_t *uses = XCNEWVEC (uint32_t, lowering->lowered->symbols.length + 1);
  AFDO_VEC (struct source_function *) sharing = { 0 };

  for (size_t i = 0; i < lowering->n_nodes; i++)
    if (lowering->nodes[i].own_name)
      uses[lowering->nodes[i].own_name->id]++;
  for (size_t i = 0; i < lowering->n_nodes; i++)
    if (lowering->nodes[i].own_name
	&& uses[lowering->nodes[i].own_name->id] > 1)
      AFDO_VEC_PUSH (sharing, &lowering->nodes[i]);
  AFDO_VEC_SORT (sharing, compare_namesakes);

  for (size_t first = 0, n; first < sharing.length; first += n)
    {
      n = uses[sharing.items[first]->own_name->id];
      assert (first + n <= sharing.length);
      link_namesakes (lowering, &sharing.items[first], n);
    }
  AFDO_VEC_FREE (sharing);
  free (uses);
}

/* Return the sum of COUNTS, or 1 if that is more.  */

static double
sum_counts (const struct afdo_counts *counts)
{
  double sum = 0;

  AFDO_VEC_FOR_EACH (entry, *counts)
    sum += entry->count;
  return MAX (sum, 1);
}

/* Return true if the counts A and B are nearly in proportion.  */

static bool
are_in_proportion (const struct afdo_counts *a, const struct afdo_counts *b)
{
  double sum_a = sum_counts (a), sum_b = sum_counts (b), overlap = 0;

  AFDO_VEC_FOR_EACH (entry, *a)
    {
      const struct afdo_count *other = afdo_counts_find (b, entry->position);
      if (other)
	overlap += MIN (entry->count / sum_a, other->count / sum_b);
    }
  return overlap * 100 >= MIN_OVERLAP;
}

/* Return true if A and B have counts at the same positions.  */

static bool
have_same_positions (const struct afdo_counts *a, const struct afdo_counts *b)
{
  AFDO_VEC_FOR_EACH (entry, *a)
    if (!afdo_counts_find (b, entry->position))
      return false;
  return a->length == b->length;
}

/* Return true if the tree of HOTTEST does it and its namesakes more good than
   harm.  To an unlike function its counts are noise, but one with the same
   lines that takes other paths loses as much as HOTTEST gains.  */

static bool
is_worth_sharing (const struct source_function *hottest)
{
  double total = hottest->total, fitting = total;

  for (const struct source_function *other = hottest->next_namesake; other;
       other = other->next_namesake)
    {
      const struct afdo_counts *own = &other->shared_tree->counts;

      total += other->total;
      if (are_in_proportion (own, &hottest->shared_tree->counts))
	fitting += other->total;
      else if (have_same_positions (own, &hottest->shared_tree->counts))
	fitting -= other->total;
    }
  return fitting * 100 >= total * MIN_FITTING_SHARE;
}

/* Add the tree FROM to TO, a function of LOWERED, but for the counts that TO
   has already.  */

static void
fill_gaps (struct afdo_profile *lowered, struct afdo_instance *to,
	   struct afdo_instance *from)
{
  if (to->head != 0)
    from->head = 0;
  AFDO_VEC_FOR_EACH (entry, from->counts)
    {
      uint64_t *count = afdo_counts_slot (&to->counts, entry->position);

      /* A count of 1 stands for cold code, and 2 may be hot.  */
      if (*count <= 1)
	*count = MAX (*count, entry->count);
    }
  from->counts.length = 0;
  afdo_instance_add (lowered, to, from, 1, 1);
}

void
lower_join_namesakes (struct lowering *lowering)
{
  AFDO_VEC_FOR_EACH (hottest, lowering->shared_names)
    {
      bool wanted
	= lowering->rules->absent_is_cold || is_worth_sharing (*hottest);

      for (struct source_function *node = *hottest; node;
	   node = node->next_namesake)
	{
	  if (wanted && afdo_instance_total (node->shared_tree) != 0)
	    fill_gaps (
	      lowering->lowered,
	      afdo_profile_function (lowering->lowered, node->own_name),
	      node->shared_tree);
	  afdo_instance_free (node->shared_tree);
	}
    }
  AFDO_VEC_FREE (lowering->shared_names);
}
