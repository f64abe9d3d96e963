/* The events, sources and files of all the captures.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/collect/inventory.h"

#include "support/count_math.h"

/* The index of the item with a name, which is the PATH of KEY.  Only a file
   has a build ID too.  */

struct index_entry
{
  struct capture_file key;
  size_t index;
};

int
capture_file_compare (const struct capture_file *a,
		      const struct capture_file *b)
{
  int order = strcmp (a->path, b->path);

  return order != 0 ? order
		    : memcmp (&a->build_id, &b->build_id, sizeof a->build_id);
}

/* These two serve tables of such entries.  */

static hashval_t
hash_entry (const void *entry)
{
  const struct capture_file *key = entry;

  return iterative_hash (key->build_id.bytes, key->build_id.size,
			 htab_hash_string (key->path));
}

static int
equal_entries (const void *left, const void *right)
{
  return capture_file_compare (left, right) == 0;
}

/* Return the entry of TABLE for KEY.  If there is none, add one with a copy of
   its name, which the caller gives to a new item with the index NEXT.  */

static const struct index_entry *
find_entry (htab_t table, struct capture_file key, size_t next)
{
  void **slot = htab_find_slot (table, &key, INSERT);

  if (!*slot)
    {
      struct index_entry added
	= { { xstrdup (key.path), key.build_id, 0 }, next };
      *slot = XDUP (struct index_entry, &added);
    }
  return *slot;
}

void
inventory_start (struct inventory *inventory, struct capture_result *result)
{
  inventory->result = result;
  inventory->events = htab_create (16, hash_entry, equal_entries, free);
  inventory->files = htab_create (64, hash_entry, equal_entries, free);
  inventory->fits = htab_create (16, hash_entry, equal_entries, free);
}

size_t
inventory_file (struct inventory *inventory,
		const struct file_identity *identity)
{
  struct capture_result *result = inventory->result;
  const struct index_entry *entry = find_entry (
    inventory->files,
    (struct capture_file){ (char *) identity->path, identity->build_id, 0 },
    result->files.length);

  if (entry->index == result->files.length)
    AFDO_VEC_PUSH (result->files, entry->key);
  return entry->index;
}

void
inventory_add_capture (struct inventory *inventory,
		       const struct capture_session *session)
{
  struct capture_result *result = inventory->result;
  const struct index_entry *entry;

  result->n_captures++;
  for (size_t i = 0; i < N_COUNTERS; i++)
    afdo_count_add (&result->counters[i], session->counters[i]);
  AFDO_VEC_FOR_EACH (event, session->events)
    {
      entry = find_entry (inventory->events,
			  (struct capture_file){ .path = event->name },
			  result->events.length);
      if (entry->index == result->events.length)
	AFDO_VEC_PUSH (result->events,
		       (struct capture_event){ entry->key.path, 0 });
      result->events.items[entry->index].samples += event->samples;
    }
  AFDO_VEC_FOR_EACH (fit, session->fits)
    {
      entry = find_entry (inventory->fits,
			  (struct capture_file){ .path = fit->function },
			  result->fits.length);
      if (entry->index == result->fits.length)
	AFDO_VEC_PUSH (result->fits,
		       (struct capture_fit){ .function = entry->key.path });
      capture_fit_add (&result->fits.items[entry->index], fit);
    }
  for (size_t i = 1; i < session->files.list.length; i++)
    {
      const struct mapped_file *file = session->files.list.items[i];
      size_t index = inventory_file (inventory, &file->identity);
      result->files.items[index].records += file->records;
    }
}

/* Order sources by what keeps them apart.  */

static int
compare_kinds (const struct capture_source *a, const struct capture_source *b)
{
  if (a->evidence != b->evidence)
    return AFDO_COMPARE (b->evidence, a->evidence);
  if (a->recorded != b->recorded)
    return AFDO_COMPARE (b->recorded, a->recorded);
  if (a->leftover != b->leftover)
    return AFDO_COMPARE (a->leftover, b->leftover);
  return strcmp (a->unit, b->unit);
}

const char *
inventory_add_source (struct inventory *inventory,
		      const struct capture_source *source)
{
  capture_source_vec *sources = &inventory->result->sources;

  AFDO_VEC_FOR_EACH (sum, *sources)
    if (compare_kinds (sum, source) == 0)
      {
	/* Whichever capture comes first, the sum is described alike.  */
	if (strcmp (source->name, sum->name) < 0)
	  sum->name = reconcat (sum->name, source->name, NULL);
	sum->incomplete |= source->incomplete;
	sum->listed_branches |= source->listed_branches;
	sum->timed |= source->timed;
	sum->rank = MAX (sum->rank, source->rank);
	sum->period_unit = MIN (sum->period_unit, source->period_unit);
	sum->records += source->records;
	sum->items += source->items;
	sum->gaps += source->gaps;
	for (size_t i = 0; i < N_DROP_REASONS; i++)
	  sum->drops[i] += source->drops[i];
	return sum->unit;
      }
  AFDO_VEC_PUSH (*sources, *source);
  AFDO_VEC_LAST (*sources).name = xstrdup (source->name);
  return AFDO_VEC_LAST (*sources).unit = xstrdup (source->unit);
}

int
capture_source_compare_worth (const struct capture_source *a,
			      const struct capture_source *b)
{
  if ((a->rank == RANK_BIASED) != (b->rank == RANK_BIASED))
    return a->rank == RANK_BIASED ? 1 : -1;
  if (a->evidence != b->evidence)
    return AFDO_COMPARE (b->evidence, a->evidence);
  return AFDO_COMPARE (b->rank, a->rank);
}

/* These three give the orders of struct capture_result.  An event and a fit
   both start with their name.  */

static int
compare_sources (const void *left, const void *right)
{
  return capture_source_compare_worth (left, right)
	   ?: compare_kinds (left, right);
}

static int
compare_files (const void *left, const void *right)
{
  const struct capture_file *a = left, *b = right;

  return AFDO_COMPARE (b->records, a->records) ?: capture_file_compare (a, b);
}

static int
compare_names (const void *left, const void *right)
{
  return strcmp (*(char *const *) left, *(char *const *) right);
}

void
inventory_finish (struct inventory *inventory)
{
  AFDO_VEC_SORT (inventory->result->sources, compare_sources);
  AFDO_VEC_SORT (inventory->result->files, compare_files);
  AFDO_VEC_SORT (inventory->result->events, compare_names);
  AFDO_VEC_SORT (inventory->result->fits, compare_names);
  htab_delete (inventory->events);
  htab_delete (inventory->files);
  htab_delete (inventory->fits);
}
