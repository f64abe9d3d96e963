/* Calling contexts as llvm-profgen names them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_TEXT_H
#define AFDO_CONTEXT_TEXT_H

#include "contexts/context_tree.h"

struct debug_info;

struct text_context
{
  /* Such as "main:3 @ parse:2.1 @ next".  */
  char *name;

  /* As in struct observations.  */
  struct afdo_count_table ranges;
  struct afdo_count_table taken;
};

/* Sorted by name.  */
typedef AFDO_VEC (struct text_context) text_contexts;

/* Fill CONTEXTS, which is empty, from TREE and the debug information INFO, on
   up to JOBS threads.  Unless it is NULL, WHOLE has the runs of TREE among
   others, and those others are given no callers.  */
extern bool text_contexts_make (text_contexts *contexts,
				const struct context_tree *tree,
				const struct observations *whole,
				struct debug_info *info, unsigned jobs,
				struct afdo_diagnostics *diag);

extern void text_contexts_free (text_contexts *contexts);

/* The other direction, in context_names.c.  */

/* Return true if TABLE has a context that is given by name.  */
extern bool contexts_have_names (const struct context_table *table);

/* Add the runs of NAMED to CHAINS, under the return addresses that the names
   stand for.  IMAGE has the calls SITES and the debug information INFO, which
   up to JOBS threads read.  */
extern bool contexts_resolve_names (struct context_table *chains,
				    const struct context_table *named,
				    const struct elf_image *image,
				    struct call_sites *sites,
				    struct debug_info *info, unsigned jobs,
				    struct afdo_diagnostics *diag);

#endif /* AFDO_CONTEXT_TEXT_H */
