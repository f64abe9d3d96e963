/* How often each machine block and edge of a binary ran.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/block_counts.h"

#include "binary/elf_image.h"
#include "support/sorted_search.h"

#include <assert.h>

static void
counted_function_free (struct counted_function *function)
{
  AFDO_VEC_FREE (function->blocks);
  AFDO_VEC_FREE (function->edges);
  AFDO_VEC_FREE (function->calls);
}

void
block_counts_free (struct block_counts *counts)
{
  AFDO_VEC_FOR_EACH (function, counts->functions)
    counted_function_free (function);
  AFDO_VEC_FREE (counts->functions);
  AFDO_VEC_FREE (counts->loose_blocks);
  AFDO_VEC_FREE (counts->events);
  afdo_count_table_free (&counts->unknown);
}

void
block_counts_add_events (struct block_counts *counts,
			 const struct observations *observations)
{
  struct afdo_count_table all = { 0 };

  afdo_count_table_reserve (&all, observations->mispredicted.n_entries
				    + observations->loads.n_entries);
  AFDO_FOR_EACH_COUNT (entry, observations->mispredicted)
    afdo_count_table_bump (&all, entry->from, AFDO_MISPREDICTIONS,
			   entry->weight);
  AFDO_FOR_EACH_COUNT (entry, observations->loads)
    afdo_count_table_bump (&all, entry->from, entry->to, entry->weight);
  counts->events.items = afdo_count_table_sorted (&all);
  counts->events.length = counts->events.capacity = all.n_entries;
  afdo_count_table_free (&all);
}

/* Assert what struct counted_function says of FUNCTION.  */

static void
verify_function (const struct counted_function *function)
{
  size_t n_blocks = function->blocks.length;

  assert (function->entry_block < n_blocks);
  AFDO_VEC_FOR_EACH (block, function->blocks)
    assert (block == function->blocks.items || block[-1].last < block->start);
  AFDO_VEC_FOR_EACH (edge, function->edges)
    {
      assert (edge->from < n_blocks && edge->to < n_blocks);
      assert (edge == function->edges.items || edge[-1].from <= edge->from);
    }
  AFDO_VEC_FOR_EACH (call, function->calls)
    assert (call == function->calls.items
	    || call[-1].address <= call->address);
}

void
block_counts_verify (const struct block_counts *counts)
{
  AFDO_VEC_FOR_EACH (function, counts->functions)
    {
      assert (function == counts->functions.items
	      || function[-1].symbol->start < function->symbol->start);
      verify_function (function);
    }
  AFDO_VEC_FOR_EACH (block, counts->loose_blocks)
    assert (block == counts->loose_blocks.items
	    || block[-1].start <= block->start);
}

double
executed_bytes (const struct counted_function *function)
{
  double bytes = 0;

  AFDO_VEC_FOR_EACH (block, function->blocks)
    bytes += (double) block->count * (block->end - block->start);
  return bytes;
}

/* Compare the symbol KEY with that of the counted function ITEM.  */

static int
compare_symbol_to_function (const void *key, const void *item)
{
  const struct elf_function *symbol = key;
  const struct counted_function *function = item;

  return AFDO_COMPARE (symbol->start, function->symbol->start);
}

struct counted_function *
counts_of_function (const struct block_counts *counts,
		    const struct elf_function *function)
{
  if (counts->functions.length == 0)
    return NULL;
  return bsearch (function, counts->functions.items, counts->functions.length,
		  sizeof *counts->functions.items, compare_symbol_to_function);
}

size_t
first_edge_from (const struct counted_function *function, size_t block)
{
  return COUNT_BELOW (function->edges, from, block);
}
