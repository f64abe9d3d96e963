/* A hash table that adds up weights by a pair of addresses.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COUNT_TABLE_H
#define AFDO_COUNT_TABLE_H

#include "support/system.h"

struct afdo_count_entry
{
  uint64_t from;
  uint64_t to;

  /* The sum of the weights added.  Zero marks a free slot.  */
  uint64_t weight;

  /* The earliest of their times.  */
  uint64_t first_time;
};

/* All zeros is an empty table.  The contents do not depend on the order of
   the additions, so threads can fill one each and merge them.  */

struct afdo_count_table
{
  struct afdo_count_entry *slots;
  size_t n_slots;
  size_t n_entries;
};

/* Give TABLE room for N_ENTRIES entries in all.  */
extern void afdo_count_table_reserve (struct afdo_count_table *table,
				      size_t n_entries);

/* Return a number whose low bits are the slot where the search for FROM and TO
   begins.  It goes on through the slots that follow.  */

static inline size_t
afdo_count_hash (uint64_t from, uint64_t to)
{
  return (from * 0x9e3779b97f4a7c15 + to * 0xc2b2ae3d27d4eb4f) >> 32;
}

/* Return the slot of TABLE that holds FROM and TO, or else the free one
   where they belong.  */

static inline struct afdo_count_entry *
afdo_count_table_slot (const struct afdo_count_table *table, uint64_t from,
		       uint64_t to)
{
  for (size_t i = afdo_count_hash (from, to);; i++)
    {
      struct afdo_count_entry *slot = &table->slots[i & (table->n_slots - 1)];
      if ((slot->from == from && slot->to == to) || slot->weight == 0)
	return slot;
    }
}

/* Add WEIGHT, which is not zero and was seen at TIME, under FROM and TO.  */

static inline void
afdo_count_table_add (struct afdo_count_table *table, uint64_t from,
		      uint64_t to, uint64_t weight, uint64_t time)
{
  if (table->n_entries >= table->n_slots / 2)
    afdo_count_table_reserve (table, table->n_entries + 1);

  struct afdo_count_entry *slot = afdo_count_table_slot (table, from, to);
  if (slot->weight == 0)
    {
      *slot = (struct afdo_count_entry){ from, to, weight, time };
      table->n_entries++;
      return;
    }
  slot->weight = afdo_saturating_add (slot->weight, weight);
  slot->first_time = MIN (slot->first_time, time);
}

/* The same for a COUNT that may be zero, and has no time.  */

static inline void
afdo_count_table_bump (struct afdo_count_table *table, uint64_t from,
		       uint64_t to, uint64_t count)
{
  if (count != 0)
    afdo_count_table_add (table, from, to, count, 0);
}

/* Loop with ENTRY, a new variable, pointing to each entry of TABLE in turn. */
#define AFDO_FOR_EACH_COUNT(entry, table)                         \
  for (const struct afdo_count_entry *entry = (table).slots;      \
       entry && entry < (table).slots + (table).n_slots; entry++) \
    if (entry->weight != 0)

/* Return the weight that TABLE has under FROM and TO.  */

static inline uint64_t
afdo_count_table_get (const struct afdo_count_table *table, uint64_t from,
		      uint64_t to)
{
  return table->n_slots ? afdo_count_table_slot (table, from, to)->weight : 0;
}

/* Return a new array of TABLE's N_ENTRIES entries, by FROM and then TO.  */
extern struct afdo_count_entry *
afdo_count_table_sorted (const struct afdo_count_table *table);

/* Release TABLE's memory and leave it empty.  */
extern void afdo_count_table_free (struct afdo_count_table *table);

#endif /* AFDO_COUNT_TABLE_H */
