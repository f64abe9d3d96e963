/* What the threads that symbolize a binary work with.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOLIZE_WORKERS_H
#define AFDO_SYMBOLIZE_WORKERS_H

#include "symbolize/symbolize_body.h"
#include "symbolize/symbolize_names.h"

/* A call whose callee has no symbol yet.  */

struct pending_call
{
  struct afdo_instance *caller;
  struct afdo_position position;
  const struct counted_call *call;
};

/* The tree of one machine function.  */

struct root
{
  struct afdo_instance *instance;
  const struct elf_function *function;
};

struct worker
{
  const struct function_names *names;
  struct afdo_profile *profile;
  struct body body;
  AFDO_VEC (struct pending_call) calls;
  AFDO_VEC (struct root) roots;

  /* What inlined_symbol has found for each definition, in C and in C++.  */
  AFDO_VEC (const struct afdo_symbol *) inlined;
};

/* A part that never ran, as one block with a count of 0.  */

struct unexecuted_part
{
  struct counted_function function;
  struct counted_block block;
};

struct symbolizer
{
  const struct block_counts *counts;
  const struct elf_image *image;
  struct debug_info *info;
  const struct afdo_progress *progress;
  struct afdo_diagnostics *diag;
  struct function_names names;

  /* The functions to visit, by address, and the unexecuted parts among them.
   */
  AFDO_VEC (const struct counted_function *) wanted;
  AFDO_VEC (struct unexecuted_part) unexecuted_parts;

  /* The others, while their fingerprints are taken.  */
  AFDO_VEC (const struct elf_function *) unexecuted;

  /* By function of the binary: its symbol in some worker's profile, once it
     has been visited.  */
  const struct afdo_symbol **symbols;

  /* The plugin's table, an index of that, and the counts by block until the
     workers have been joined.  */
  struct afdo_cursor tag_table;
  struct block_tags *tags;
  struct afdo_graphs graphs;

  /* One for each job.  The first has the profile that is wanted.  */
  struct worker *workers;
  unsigned jobs;
};

/* Return the size of FUNCTION, as a profile holds it.  */

static inline uint32_t
stored_size (const struct elf_function *function)
{
  return MIN (function->end - function->start, UINT32_MAX);
}

/* Each is a debug_visitor for a struct symbolizer.  The first counts one of
   its wanted functions, and the second takes only the fingerprints of one of
   its unexecuted ones.  */
extern debug_visitor symbolizer_visit, symbolizer_visit_unexecuted;

/* Complete the trees of SYMBOLIZER's workers, give them all to the first, and
   release the rest.  */
extern void symbolizer_join (struct symbolizer *symbolizer);

#endif /* AFDO_SYMBOLIZE_WORKERS_H */
