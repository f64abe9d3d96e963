/* The calling contexts of each function, as far as the code bears them out.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_TREE_H
#define AFDO_CONTEXT_TREE_H

#include "contexts/call_sites.h"

/* The index of no node.  */
#define NO_CONTEXT UINT32_MAX

/* A function with a chain of its callers.  The root of a function has none,
   and each other node one more than the node that it is SHORTER than.  */

struct context_node
{
  const struct elf_function *function;
  uint32_t shorter;
  uint32_t depth;

  /* The farthest call, or NULL if that came from another binary.  */
  const struct call_site *site;

  /* True if that is only the likeliest of several.  */
  bool guessed;
};

/* As struct context_run.  NODE has all the callers that are known.  */

struct tree_run
{
  uint32_t node;
  uint64_t start;
  uint64_t from;
  uint64_t to;
  uint64_t weight;
};

/* Nothing here depends on the order of the table that it was made from.  */

struct context_tree
{
  const struct elf_image *image;
  struct call_sites *sites;

  /* Each comes after the one that is shorter.  */
  AFDO_VEC (struct context_node) nodes;

  /* One more than the index of each node, under what leads to it.  */
  struct afdo_count_table steps;

  /* By the address of their function.  */
  AFDO_VEC (struct tree_run) runs;

  /* The share of their weight that has lost callers, since a return address
     fits no call.  */
  double broken_share;
};

/* Add to TREE, which has only its image and its sites, the contexts of TABLE.
   None of them is by name.  */
extern void context_tree_build (struct context_tree *tree,
				const struct context_table *table);

extern void context_tree_free (struct context_tree *tree);

#endif /* AFDO_CONTEXT_TREE_H */
