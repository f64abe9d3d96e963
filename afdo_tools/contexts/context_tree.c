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

static int
compare_contexts (const struct calling_context *a,
		  const struct calling_context *b)
{
  for (uint32_t i = 0; a != b && i < MIN (a->depth, b->depth); i++)
    if (a->returns[i] != b->returns[i])
      return AFDO_COMPARE (a->returns[i], b->returns[i]);
  return AFDO_COMPARE (a->depth, b->depth);
}

/* Order placed runs by function and context.  All that is done with those of
   one context is to add them up, so their order does not matter.  */

static int
compare_runs (const void *left, const void *right)
{
  const struct placed_run *a = left, *b = right;

  return (a->function != b->function
	    ? AFDO_COMPARE (a->function->start, b->function->start)
	    : compare_contexts (a->run->context, b->run->context));
}

/* Return the node of TREE under FROM and TO, or NO_CONTEXT.  */

static uint32_t
find_node (const struct context_tree *tree, uint64_t from, uint64_t to)
{
  return afdo_count_table_get (&tree->steps, from, to) - 1;
}

uint32_t
context_tree_root (const struct context_tree *tree,
		   const struct elf_function *function)
{
  return find_node (tree, NO_CONTEXT, function->start);
}

uint32_t
context_tree_extend (const struct context_tree *tree, uint32_t node,
		     const struct call_site *site)
{
  return node == NO_CONTEXT ? node : find_node (tree, node, site->address);
}

/* Return the index of NODE in TREE, adding it if it is new.  */

static uint32_t
intern_node (struct context_tree *tree, struct context_node node)
{
  uint64_t from = node.shorter + (node.guessed ? GUESSED_STEP : 0);
  uint64_t to = (node.shorter == NO_CONTEXT ? node.function->start
		 : node.site		    ? node.site->address
					    : ADDRESS_OUTSIDE);
  uint32_t index = find_node (tree, from, to);

  if (index != NO_CONTEXT)
    return index;
  AFDO_VEC_PUSH (tree->nodes, node);
  afdo_count_table_add (&tree->steps, from, to, tree->nodes.length, 0);
  return tree->nodes.length - 1;
}

/* Return the node of TREE that extends SHORTER by SITE, which may be GUESSED
   or NULL.  */

static uint32_t
add_caller (struct context_tree *tree, uint32_t shorter,
	    const struct call_site *site, bool guessed)
{
  const struct context_node *known = &tree->nodes.items[shorter];

  return intern_node (tree, (struct context_node){ .function = known->function,
						   .shorter = shorter,
						   .depth = known->depth + 1,
						   .site = site,
						   .guessed = guessed });
}

/* Return the node of TREE for FUNCTION with as much of CONTEXT as can be.  */

static uint32_t
add_context (struct context_tree *tree, const struct elf_function *function,
	     const struct calling_context *context)
{
  uint32_t node
    = intern_node (tree, (struct context_node){ .function = function,
						.shorter = NO_CONTEXT });

  for (uint32_t i = 0; i < context->depth; i++)
    {
      if (context->returns[i] == ADDRESS_OUTSIDE)
	return add_caller (tree, node, NULL, false);

      const struct call_link *link
	= call_sites_link (tree->sites, function, context->returns[i]);
      if (link->n_calls == 0)
	break;
      for (unsigned call = 0; call < link->n_calls; call++)
	node = add_caller (tree, node, link->calls[call],
			   link->guessed && call + 1 < link->n_calls);
      function = link->calls[link->n_calls - 1]->caller;
    }
  return node;
}

/* Give each node of TREE its weight.  */

static void
weigh_nodes (struct context_tree *tree)
{
  struct context_node *nodes = tree->nodes.items;

  AFDO_VEC_FOR_EACH (run, tree->runs)
    if (run->start != RUN_LACKS)
      afdo_count_add (&nodes[run->node].weight, run->weight);
  for (size_t i = tree->nodes.length; i-- > 0;)
    if (nodes[i].shorter != NO_CONTEXT)
      afdo_count_add (&nodes[nodes[i].shorter].weight, nodes[i].weight);
}

void
context_tree_build (struct context_tree *tree,
		    const struct context_table *table,
		    const struct elf_image *image, struct call_sites *sites)
{
  AFDO_VEC (struct placed_run) placed = { 0 };
  uint32_t node = NO_CONTEXT;

  *tree = (struct context_tree){ .image = image, .sites = sites };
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
	node = add_context (tree, item->function, run->context);
      AFDO_VEC_PUSH (tree->runs,
		     (struct tree_run){ node, run->start, run->from, run->to,
					run->weight });
    }
  AFDO_VEC_FREE (placed);
  weigh_nodes (tree);
}

void
context_tree_free (struct context_tree *tree)
{
  AFDO_VEC_FREE (tree->nodes);
  afdo_count_table_free (&tree->steps);
  AFDO_VEC_FREE (tree->runs);
}
