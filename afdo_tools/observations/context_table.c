/* What ran under each chain of callers.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "observations/context_table.h"

#include "support/count_math.h"
#include "support/count_table.h"

#define FIRST_SLOTS 64

/* Return the most callers that a context has after N_CUTS.  */

static uint32_t
depth_after (unsigned n_cuts)
{
  return MAX_CONTEXT_DEPTH >> n_cuts;
}

/* Hash and compare contexts for libiberty.  */

static hashval_t
hash_context (const void *entry)
{
  return ((const struct calling_context *) entry)->hash;
}

static int
equal_contexts (const void *left, const void *right)
{
  const struct calling_context *a = left, *b = right;

  if (a->name || b->name)
    return a->name && b->name && strcmp (a->name, b->name) == 0;
  return (a->depth == b->depth
	  && (a->depth == 0
	      || memcmp (a->returns, b->returns, a->depth * sizeof *a->returns)
		   == 0));
}

/* Return the context of TABLE that equals WANTED, adding a copy if need be. */

static const struct calling_context *
intern (struct context_table *table, const struct calling_context *wanted)
{
  if (!table->contexts)
    table->contexts = htab_create (16, hash_context, equal_contexts, free);

  void **slot
    = htab_find_slot_with_hash (table->contexts, wanted, wanted->hash, INSERT);
  if (*slot)
    return *slot;

  size_t size = wanted->name ? strlen (wanted->name) + 1
			     : wanted->depth * sizeof *wanted->returns;
  struct calling_context *copy = xmalloc (sizeof *copy + size);
  *copy = *wanted;
  table->n_callers += wanted->depth;
  table->deepest = MAX (table->deepest, wanted->depth);
  if (wanted->name)
    copy->name = memcpy (copy + 1, wanted->name, size);
  else
    copy->returns = size ? memcpy (copy + 1, wanted->returns, size) : NULL;
  *slot = copy;
  return copy;
}

const struct calling_context *
context_table_chain (struct context_table *table, const uint64_t *returns,
		     size_t depth)
{
  struct calling_context wanted
    = { .returns = returns,
	.depth = MIN (depth, depth_after (table->n_cuts)) };

  for (uint32_t i = 0; i < wanted.depth; i++)
    wanted.hash = afdo_count_hash (wanted.hash, returns[i]);
  return intern (table, &wanted);
}

const struct calling_context *
context_table_named (struct context_table *table, const char *name,
		     size_t length)
{
  char *text = xstrndup (name, length);
  struct calling_context wanted
    = { .name = text, .hash = htab_hash_string (text) };
  const struct calling_context *context = intern (table, &wanted);

  free (text);
  return context;
}

/* Return the slot of TABLE that holds RUN, or else the free one where it
   belongs.  */

static inline struct context_run *
find_slot (const struct context_table *table, const struct context_run *run)
{
  uint64_t code = run->from + ((uint64_t) run->context->hash << 24);

  for (size_t i = afdo_count_hash (code, run->to + (run->start << 16));; i++)
    {
      struct context_run *slot = &table->slots[i & (table->n_slots - 1)];
      if (!slot->context
	  || (slot->context == run->context && slot->from == run->from
	      && slot->to == run->to && slot->start == run->start))
	return slot;
    }
}

/* Give TABLE more slots.  */

static void
grow (struct context_table *table)
{
  struct context_table old = *table;

  table->n_slots = MAX (old.n_slots * 2, FIRST_SLOTS);
  table->slots = XCNEWVEC (struct context_run, table->n_slots);
  for (size_t i = 0; i < old.n_slots; i++)
    if (old.slots[i].context)
      *find_slot (table, &old.slots[i]) = old.slots[i];
  free (old.slots);
}

void
context_table_add (struct context_table *table, const struct context_run *run)
{
  if (table->n_runs >= table->n_slots / 8 * 5)
    grow (table);

  struct context_run *slot = find_slot (table, run);
  if (slot->context)
    afdo_count_add (&slot->weight, run->weight);
  else
    {
      *slot = *run;
      table->n_runs++;
    }
}

void
context_table_trim (struct context_table *table, unsigned n_cuts)
{
  bool too_full = (table->n_runs > MAX_CONTEXT_RUNS
		   || table->n_callers > MAX_CONTEXT_CALLERS);

  n_cuts = MAX (n_cuts, table->n_cuts);
  while (too_full && table->deepest > 0
	 && depth_after (n_cuts) >= table->deepest)
    n_cuts++;
  table->n_cuts = n_cuts;
  if (depth_after (n_cuts) >= table->deepest)
    return;

  struct context_table old = *table;
  *table = (struct context_table){ .n_cuts = n_cuts };
  context_table_merge (table, &old);
  context_table_free (&old);
}

void
context_table_merge (struct context_table *table,
		     const struct context_table *other)
{
  context_table_trim (table, other->n_cuts);
  for (size_t i = 0; i < other->n_slots; i++)
    {
      struct context_run run = *context_table_slot (other, i);
      if (!run.context)
	continue;
      run.context = run.context->name
		      ? intern (table, run.context)
		      : context_table_chain (table, run.context->returns,
					     run.context->depth);
      context_table_add (table, &run);
    }
  context_table_trim (table, 0);
}

void
context_table_free (struct context_table *table)
{
  if (table->contexts)
    htab_delete (table->contexts);
  free (table->slots);
  *table = (struct context_table){ 0 };
}
