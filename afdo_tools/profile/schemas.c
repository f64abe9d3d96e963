/* Adding counts to code that a sum has met before.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/schemas.h"

static int
compare_slots (const void *left, const void *right)
{
  const struct afdo_slot_sum *a = left, *b = right;
  return AFDO_COMPARE (a->slot, b->slot);
}

static inline int
compare_entries (const void *left, const void *right)
{
  const struct afdo_entry_sum *a = left, *b = right;

  return (AFDO_COMPARE (a->place.instance, b->place.instance)
	  ?: AFDO_COMPARE (a->place.field, b->place.field)
	  ?: AFDO_COMPARE (afdo_position_key (a->place.position),
			   afdo_position_key (b->place.position))
	  ?: a->callee == b->callee ? 0
	  : afdo_symbol_compare (a->callee, b->callee));
}

/* Both arrays of a sum are added to in one pass.  What is new goes to the end,
   and is sorted in before the next.  */

void
afdo_tally_add_counts (struct afdo_tally *sum, struct afdo_cursor *cursor,
		       uint64_t numerator, uint64_t denominator)
{
  struct afdo_cursor bytes = *cursor;
  size_t n_found = sum->counts.length, i = 0;
  uint64_t reached = 0, count = 0, code;

  while (afdo_cursor_left (&bytes) > 0 && (code = afdo_cursor_leb128 (&bytes)))
    {
      if (code == 1 || code >> 1 > sum->n_slots - reached)
	{
	  afdo_cursor_spoil (&bytes);
	  break;
	}
      reached += code >> 1;
      if (code % 2 == 0)
	count = afdo_count_scale (afdo_cursor_leb128 (&bytes), numerator,
				  denominator);

      while (i < n_found && sum->counts.items[i].slot < reached - 1)
	i++;
      if (i < n_found && sum->counts.items[i].slot == reached - 1)
	afdo_count_add (&sum->counts.items[i++].count, count);
      else
	AFDO_VEC_PUSH (sum->counts,
		       (struct afdo_slot_sum){ reached - 1, count });
    }
  *cursor = bytes;

  if (n_found != 0 && sum->counts.length > n_found)
    AFDO_VEC_SORT (sum->counts, compare_slots);
  if (sum->n_found != 0 && sum->entries.length > sum->n_found)
    AFDO_VEC_SORT (sum->entries, compare_entries);
  sum->n_found = sum->entries.length;
  sum->n_passed = 0;
}

void
afdo_tally_add_entry (struct afdo_tally *sum, struct afdo_place place,
		      const struct afdo_symbol *callee, uint64_t count)
{
  struct afdo_entry_sum entry = { place, callee, count };

  for (; sum->n_passed < sum->n_found; sum->n_passed++)
    {
      struct afdo_entry_sum *found = &sum->entries.items[sum->n_passed];
      int order = compare_entries (found, &entry);

      if (order > 0)
	break;
      if (order == 0)
	{
	  found->count = field_sum (&afdo_instance_fields[place.field],
				    found->count, count);
	  sum->n_passed++;
	  return;
	}
    }
  AFDO_VEC_PUSH (sum->entries, entry);
}

/* Add COUNT to the function of SUM, at PLACE and for CALLEE.  */

static void
add_at (const struct afdo_tally *sum, const struct afdo_place *place,
	const struct afdo_symbol *callee, uint64_t count)
{
  const struct afdo_field *field = &afdo_instance_fields[place->field];
  struct afdo_instance *instance = sum->instances.items[place->instance];
  void *array = field_address (instance, field);

  if (field->kind == FIELD_COUNTS)
    afdo_count_add (afdo_counts_slot (array, place->position), count);
  else if (field->kind == FIELD_TARGETS)
    afdo_count_add (afdo_targets_slot (array, place->position, callee), count);
  else
    field_add (instance, field, count, 1, 1);
}

void
afdo_tally_settle (struct afdo_tally *sum)
{
  AFDO_VEC_FOR_EACH (each, sum->counts)
    if (sum->graph)
      {
	struct afdo_slot *slot = &sum->graph->slots[each->slot / 2];
	afdo_count_add (each->slot % 2 ? &slot->share : &slot->count,
			each->count);
      }
    else
      add_at (sum, &sum->slots.items[each->slot], NULL, each->count);
  AFDO_VEC_FOR_EACH (entry, sum->entries)
    add_at (sum, &entry->place, entry->callee, entry->count);

  AFDO_VEC_FREE (sum->counts);
  AFDO_VEC_FREE (sum->entries);
  AFDO_VEC_FREE (sum->instances);
  AFDO_VEC_FREE (sum->slots);
}

size_t
afdo_schema_find (struct afdo_schema_table *table, size_t previous,
		  uint64_t key, bool *is_new_pair)
{
  bool is_first = previous == AFDO_NO_SCHEMA;
  size_t next = is_first ? 0 : table->list.items[previous].follower;

  *is_new_pair = false;
  if (next != 0 && table->list.items[next - 1].key == key)
    return next - 1;

  next = afdo_count_table_get (&table->numbers, key, 0);
  if (next == 0)
    {
      AFDO_VEC_PUSH (table->list, (struct afdo_schema){ .key = key });
      next = table->list.length;
      afdo_count_table_add (&table->numbers, key, 0, next, 0);
    }
  if (!is_first)
    table->list.items[previous].follower = next;
  *is_new_pair = !is_first;
  return next - 1;
}

/* Settle the tallies of TABLE, and release it.  */

static void
settle_table (struct afdo_schema_table *table)
{
  AFDO_VEC_FOR_EACH (schema, table->list)
    if (schema->tally)
      {
	afdo_tally_settle (schema->tally);
	free (schema->tally);
      }
  AFDO_VEC_FREE (table->list);
  afdo_count_table_free (&table->numbers);
}

void
afdo_schemas_settle (struct afdo_schemas *schemas,
		     struct afdo_profile *profile)
{
  settle_table (&schemas->symbols);
  settle_table (&schemas->graphs);
  AFDO_VEC_FOR_EACH (graphs, schemas->new_graphs)
    afdo_graphs_absorb (&profile->graphs, graphs, 1, 1);
  AFDO_VEC_FREE (schemas->new_graphs);
  *schemas = (struct afdo_schemas){ 0 };
}
