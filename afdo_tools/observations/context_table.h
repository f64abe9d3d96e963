/* What ran under each chain of callers.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_TABLE_H
#define AFDO_CONTEXT_TABLE_H

#include "support/hashtab.h"
#include "support/system.h"

/* The most callers that a context has.  */
#define MAX_CONTEXT_DEPTH 128

/* The most runs that a table holds before its contexts are cut shorter, and
   the most callers in all of those.  */
#define MAX_CONTEXT_RUNS (1 << 19)
#define MAX_CONTEXT_CALLERS (1 << 22)

/* The start of a run that is only an edge, and the target of one that is only
   a range.  */
#define RUN_LACKS (UINT64_MAX - 1)

/* A chain of callers.  A table has one of these for each distinct chain.  */

struct calling_context
{
  /* For a context that a capture gives by source positions, its text, such
     as "main:3 @ parse:2.1 @ next".  DEPTH is then 0.  Otherwise NULL.  */
  const char *name;

  /* Where each caller will go on, the nearest first.  */
  const uint64_t *returns;
  uint32_t depth;

  hashval_t hash;
};

/* The straight code from START to the branch at FROM, which went to TO.  */

struct context_run
{
  /* NULL marks a free slot.  */
  const struct calling_context *context;

  uint64_t start;
  uint64_t from;
  uint64_t to;
  uint64_t weight;
};

/* All zeros is an empty table.  Recursion has no end of distinct chains, so
   a table that gets too full halves their length.  Even so, its contents do
   not depend on the order of the additions.  */

struct context_table
{
  htab_t contexts;
  size_t n_callers;

  /* The depth of the deepest of them.  */
  uint32_t deepest;

  struct context_run *slots;
  size_t n_slots;
  size_t n_runs;

  /* How often the length has been halved.  */
  unsigned n_cuts;
};

/* Return one of the slots of TABLE for each INDEX below their number.  In
   their own order, its runs would pile up in a table that is still small.  */

static inline const struct context_run *
context_table_slot (const struct context_table *table, size_t index)
{
  return &table->slots[index * 0x9e3779b1 & (table->n_slots - 1)];
}

/* Return TABLE's context for the DEPTH callers at RETURNS, or for as many of
   them as it keeps.  It must then get a run, and lasts until TABLE is trimmed.
 */
extern const struct calling_context *
context_table_chain (struct context_table *table, const uint64_t *returns,
		     size_t depth);

/* Likewise for the context whose text is the LENGTH bytes at NAME.  */
extern const struct calling_context *
context_table_named (struct context_table *table, const char *name,
		     size_t length);

/* Add RUN, whose context is one of TABLE's, to TABLE.  */
extern void context_table_add (struct context_table *table,
			       const struct context_run *run);

/* Cut the contexts of TABLE at least N_CUTS times, and until it is no longer
   too full.  */
extern void context_table_trim (struct context_table *table, unsigned n_cuts);

/* Add all of OTHER to TABLE, and trim that.  */
extern void context_table_merge (struct context_table *table,
				 const struct context_table *other);

/* Release TABLE's memory and leave it empty.  */
extern void context_table_free (struct context_table *table);

#endif /* AFDO_CONTEXT_TABLE_H */
