/* A hash table that adds up weights by a pair of addresses.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/count_table.h"

#include "support/huge_pages.h"
#include "support/sort.h"

#define FIRST_SIZE 16

void
afdo_count_table_reserve (struct afdo_count_table *table, size_t n_entries)
{
  struct afdo_count_table old = *table;

  while (table->n_slots / 2 < n_entries)
    table->n_slots = MAX (table->n_slots * 2, FIRST_SIZE);
  if (table->n_slots == old.n_slots)
    return;

  size_t size = table->n_slots * sizeof *table->slots;
  table->slots = memset (afdo_note_allocation (xmalloc (size), size), 0, size);
  for (size_t i = 0; i < old.n_slots; i++)
    {
      const struct afdo_count_entry *entry = &old.slots[i];
      if (entry->weight != 0)
	*afdo_count_table_slot (table, entry->from, entry->to) = *entry;
    }
  free (old.slots);
}

static int
compare_entries (const void *left, const void *right)
{
  const struct afdo_count_entry *a = left, *b = right;

  return a->from != b->from ? AFDO_COMPARE (a->from, b->from)
			    : AFDO_COMPARE (a->to, b->to);
}

struct afdo_count_entry *
afdo_count_table_sorted (const struct afdo_count_table *table)
{
  struct afdo_count_entry *entries
    = XNEWVEC (struct afdo_count_entry, table->n_entries);
  size_t n = 0;

  for (size_t i = 0; i < table->n_slots; i++)
    if (table->slots[i].weight != 0)
      entries[n++] = table->slots[i];
  afdo_sort (entries, n, sizeof *entries, compare_entries);
  return entries;
}

void
afdo_count_table_free (struct afdo_count_table *table)
{
  free (table->slots);
  *table = (struct afdo_count_table){ 0 };
}
