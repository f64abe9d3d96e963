/* Ordering functions by their calls.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The score is that of the cache-directed sort of Pupyrev and others: a call
   earns its count over the fourth root of its distance.  Each function begins
   as a chain, and those chains are joined end to end that gain most for each
   byte of the smaller one.  Each round makes all the joins that are nearly as
   good as its best.  */

#include "support/vec.h"

#include "optimize/cdsort.h"
#include "optimize/tuning.h"

#include <math.h>

/* A function.  The first of a chain also stands for that.  */

struct link
{
  uint32_t chain, next;
  double offset;

  /* For a chain.  */
  uint32_t last, length, round;
  double size, count;
};

/* A call between two chains, of which LOW has the lower index.  */

struct crossing
{
  uint32_t low, high;
  const struct afdo_sorted_call *call;
};

struct join
{
  uint32_t first, second;
  double gain;
};

struct sorter
{
  const struct afdo_sorted_function *functions;
  struct link *links;
  AFDO_VEC (struct crossing) crossings;
  AFDO_VEC (struct join) joins;

  /* What a call scores if its chains stay apart.  */
  double far_score;
};

static double
distance_score (double distance)
{
  return 1 / sqrt (sqrt (fabs (distance) + 1));
}

/* Return what the calls from BEGIN to END of SORTER gain if the chain SECOND
   follows FIRST.  A call is taken to be in the middle of its function.  */

static struct join
score_join (const struct sorter *sorter, uint32_t first, uint32_t second,
	    const struct crossing *begin, const struct crossing *end)
{
  const struct link *links = sorter->links;
  double gain = 0;

  for (; begin < end; begin++)
    {
      const struct afdo_sorted_call *call = begin->call;
      double distance
	= (links[call->to].offset - links[call->from].offset
	   - sorter->functions[call->from].size / 2.0
	   + (links[call->to].chain == second ? 1 : -1) * links[first].size);

      gain += call->count * (distance_score (distance) - sorter->far_score);
    }
  return (struct join){ first, second,
			gain / MIN (links[first].size, links[second].size) };
}

static int
compare_crossings (const void *left, const void *right)
{
  const struct crossing *a = left, *b = right;

  return (AFDO_COMPARE (a->low, b->low)
	    ?: AFDO_COMPARE (a->high, b->high)
	    ?: AFDO_COMPARE (a->call, b->call));
}

/* Keep the crossings of SORTER whose chains may still be joined, by chain.  */

static void
update_crossings (struct sorter *sorter)
{
  const struct link *links = sorter->links;
  size_t n = 0;

  AFDO_VEC_FOR_EACH (crossing, sorter->crossings)
    {
      uint32_t a = links[crossing->call->from].chain;
      uint32_t b = links[crossing->call->to].chain;

      if (a != b && links[a].length + links[b].length <= MAX_CHAIN_FUNCTIONS)
	sorter->crossings.items[n++]
	  = (struct crossing){ MIN (a, b), MAX (a, b), crossing->call };
    }
  sorter->crossings.length = n;
  AFDO_VEC_SORT (sorter->crossings, compare_crossings);
}

static int
compare_joins (const void *left, const void *right)
{
  const struct join *a = left, *b = right;

  return (AFDO_COMPARE (b->gain, a->gain)
	    ?: AFDO_COMPARE (a->first, b->first)
	    ?: AFDO_COMPARE (a->second, b->second));
}

/* List the joins of SORTER that gain, the best first.  */

static void
find_joins (struct sorter *sorter)
{
  update_crossings (sorter);
  sorter->joins.length = 0;

  const struct crossing *begin = sorter->crossings.items;
  AFDO_VEC_FOR_EACH (at, sorter->crossings)
    if (at == &AFDO_VEC_LAST (sorter->crossings) || at[1].low != at->low
	|| at[1].high != at->high)
      {
	struct join a = score_join (sorter, at->low, at->high, begin, at + 1);
	struct join b = score_join (sorter, at->high, at->low, begin, at + 1);

	if (MAX (a.gain, b.gain) > 0)
	  AFDO_VEC_PUSH (sorter->joins, a.gain >= b.gain ? a : b);
	begin = at + 1;
      }
  AFDO_VEC_SORT (sorter->joins, compare_joins);
}

/* Carry out JOIN among LINKS, unless this ROUND has changed its chains.  */

static void
join_chains (struct link *links, const struct join *join, uint32_t round)
{
  struct link *first = &links[join->first], *second = &links[join->second];

  if (first->round == round || second->round == round)
    return;
  for (uint32_t i = 0, at = join->second; i < second->length;
       i++, at = links[at].next)
    {
      links[at].chain = join->first;
      links[at].offset += first->size;
    }
  links[first->last].next = join->second;
  first->last = second->last;
  first->length += second->length;
  first->size += second->size;
  first->count += second->count;
  first->round = second->round = round;
}

/* Order two pointers to chains by falling density.  */

static int
compare_chains (const void *left, const void *right)
{
  const struct link *a = *(const struct link *const *) left;
  const struct link *b = *(const struct link *const *) right;

  return (AFDO_COMPARE (b->count / b->size, a->count / a->size)
	    ?: AFDO_COMPARE (a, b));
}

/* Give the N FUNCTIONS their results, from the chains of their LINKS.  */

static void
rank_functions (struct afdo_sorted_function *functions, uint32_t n,
		const struct link *links)
{
  AFDO_VEC (const struct link *) chains = { 0 };
  uint32_t rank = 0;

  for (uint32_t i = 0; i < n; i++)
    if (links[i].chain == i)
      AFDO_VEC_PUSH (chains, &links[i]);
  AFDO_VEC_SORT (chains, compare_chains);
  AFDO_VEC_FOR_EACH (chain, chains)
    for (uint32_t i = 0, at = (*chain)->chain; i < (*chain)->length;
	 i++, at = links[at].next)
      {
	functions[at].rank = rank++;
	functions[at].density = (*chain)->count / (*chain)->size;
      }
  AFDO_VEC_FREE (chains);
}

void
afdo_order_functions (struct afdo_sorted_function *functions,
		      uint32_t n_functions,
		      const struct afdo_sorted_call *calls, uint32_t n_calls)
{
  struct link *links = XCNEWVEC (struct link, n_functions);
  struct sorter sorter = { .functions = functions, .links = links };
  double size = 0;

  for (uint32_t i = 0; i < n_functions; i++)
    {
      links[i] = (struct link){ .chain = i,
				.last = i,
				.length = 1,
				.size = functions[i].size,
				.count = functions[i].count };
      size += functions[i].size;
    }
  sorter.far_score = distance_score (size);
  for (uint32_t i = 0; i < n_calls; i++)
    AFDO_VEC_PUSH (sorter.crossings, (struct crossing){ .call = &calls[i] });

  for (uint32_t round = 1; find_joins (&sorter), sorter.joins.length; round++)
    AFDO_VEC_FOR_EACH (join, sorter.joins)
      if (join->gain * JOIN_RATIO >= sorter.joins.items[0].gain)
	join_chains (links, join, round);

  rank_functions (functions, n_functions, links);
  AFDO_VEC_FREE (sorter.joins);
  AFDO_VEC_FREE (sorter.crossings);
  free (links);
}
