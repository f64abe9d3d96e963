/* The calling contexts of each function, as far as the code bears them out.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "contexts/context_tree.h"

#include "binary/elf_image.h"
#include "support/count_math.h"

/* Added to a node's index in the key of a step from it that is a guess.  */
#define GUESSED_STEP (UINT64_C (1) << 32)

/* A run of the table, with the function that it is in.  */

struct placed_run
{
  const struct elf_function *function;
  const struct context_run *run;
};

/* Order placed runs by function and context.  All that is done with those of
   one context is to add them up, so their order does not matter.  */

static int
compare_runs (const void *left, const void *right)
{
  const struct placed_run *x = left, *y = right;
  const struct calling_context *a = x->run->context, *b = y->run->context;

  if (x->function != y->function)
    return AFDO_COMPARE (x->function, y->function);
  for (uint32_t i = 0; a != b && i < MIN (a->depth, b->depth); i++)
    if (a->returns[i] != b->returns[i])
      return AFDO_COMPARE (a->returns[i], b->returns[i]);
  return AFDO_COMPARE (a->depth, b->depth);
}

/* Return the node of TREE for FUNCTION that extends SHORTER by SITE, which may
   be GUESSED or NULL, adding it if it is new.  */

static uint32_t
intern_node (struct context_tree *tree, const struct elf_function *function,
	     uint32_t shorter, const struct call_site *site, bool guessed)
{
  bool is_root = shorter == NO_CONTEXT;
  uint64_t from = shorter + (guessed ? GUESSED_STEP : 0);
  uint64_t to = is_root ? function->start
		: site	? site->address
			: ADDRESS_OUTSIDE;
  uint64_t known = afdo_count_table_get (&tree->steps, from, to);

  if (known)
    return known - 1;

  uint32_t depth = is_root ? 0 : tree->nodes.items[shorter].depth + 1;
  AFDO_VEC_PUSH (tree->nodes, (struct context_node){ function, shorter, depth,
						     site, guessed });
  afdo_count_table_bump (&tree->steps, from, to, tree->nodes.length);
  return tree->nodes.length - 1;
}

/* Return the node of TREE for FUNCTION with as much of CONTEXT as can be.
   Set *BROKEN to whether that is less than all.  */

static uint32_t
add_context (struct context_tree *tree, const struct elf_function *function,
	     const struct calling_context *context, bool *broken)
{
  uint32_t node = intern_node (tree, function, NO_CONTEXT, NULL, false);
  const struct elf_function *callee = function;

  *broken = false;
  for (uint32_t i = 0; i < context->depth; i++)
    {
      if (context->returns[i] == ADDRESS_OUTSIDE)
	return intern_node (tree, function, node, NULL, false);

      struct call_link link
	= call_sites_link (tree->sites, callee, context->returns[i]);
      *broken = link.n_calls == 0;
      if (*broken)
	break;
      for (unsigned call = link.n_calls; call-- > 0;)
	node = intern_node (tree, function, node, link.calls[call],
			    link.guessed && call > 0);
      callee = link.calls[0]->caller;
    }
  return node;
}

void
context_tree_build (struct context_tree *tree,
		    const struct context_table *table)
{
  const struct elf_image *image = tree->image;
  AFDO_VEC (struct placed_run) placed = { 0 };
  uint32_t node = NO_CONTEXT;
  uint64_t weight = 0, broken_weight = 0;
  bool broken = false;

  for (size_t i = 0; i < table->n_slots; i++)
    {
      const struct context_run *run = &table->slots[i];
      const struct elf_function *function
	= run->context ? function_holding (image, run->from) : NULL;

      if (function
	  && (run->start == RUN_LACKS
	      || function_holding (image, run->start) == function))
	AFDO_VEC_PUSH (placed, (struct placed_run){ function, run });
    }
  AFDO_VEC_SORT (placed, compare_runs);

  AFDO_VEC_RESERVE (tree->runs, placed.length);
  AFDO_VEC_FOR_EACH (item, placed)
    {
      const struct context_run *run = item->run;

      if (item == placed.items || compare_runs (item - 1, item) != 0)
	node = add_context (tree, item->function, run->context, &broken);
      afdo_count_add (&weight, run->weight);
      afdo_count_add (&broken_weight, broken ? run->weight : 0);
      AFDO_VEC_PUSH (tree->runs,
		     (struct tree_run){ node, run->start, run->from, run->to,
					run->weight });
    }
  tree->broken_share = (double) broken_weight / MAX (weight, 1);
  AFDO_VEC_FREE (placed);
}

void
context_tree_free (struct context_tree *tree)
{
  call_sites_free (tree->sites);
  AFDO_VEC_FREE (tree->nodes);
  afdo_count_table_free (&tree->steps);
  AFDO_VEC_FREE (tree->runs);
}
