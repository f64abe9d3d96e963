/* The events, sources and files of all the captures.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/collect/inventory.h"

static hashval_t
hash_event (const void *entry)
{
  return htab_hash_string (((const struct capture_event *) entry)->name);
}

static int
compare_events (const void *left, const void *right)
{
  const struct capture_event *a = left, *b = right;

  return strcmp (a->name, b->name);
}

static int
equal_events (const void *left, const void *right)
{
  return compare_events (left, right) == 0;
}

static hashval_t
hash_source (const void *entry)
{
  return htab_hash_string (((const struct capture_source *) entry)->unit);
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

static int
equal_sources (const void *left, const void *right)
{
  return compare_kinds (left, right) == 0;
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

int
capture_source_compare (const void *left, const void *right)
{
  int order = capture_source_compare_worth (left, right);

  return order != 0 ? order : compare_kinds (left, right);
}

static hashval_t
hash_file (const void *entry)
{
  const struct capture_file *file = entry;

  return iterative_hash (file->build_id.bytes, BUILD_ID_SIZE,
			 htab_hash_string (file->path));
}

int
capture_file_compare (const struct capture_file *a,
		      const struct capture_file *b)
{
  int order = strcmp (a->path, b->path);

  return order != 0 ? order
		    : memcmp (&a->build_id, &b->build_id, sizeof a->build_id);
}

static int
equal_files (const void *left, const void *right)
{
  return capture_file_compare (left, right) == 0;
}

static int
compare_file_records (const void *left, const void *right)
{
  const struct capture_file *a = left, *b = right;

  return a->records != b->records ? AFDO_COMPARE (b->records, a->records)
				  : capture_file_compare (a, b);
}

static hashval_t
hash_fit (const void *entry)
{
  return htab_hash_string (((const struct capture_fit *) entry)->function);
}

static int
compare_fits (const void *left, const void *right)
{
  const struct capture_fit *a = left, *b = right;

  return strcmp (a->function, b->function);
}

static int
equal_fits (const void *left, const void *right)
{
  return compare_fits (left, right) == 0;
}

void
inventory_start (struct inventory *inventory)
{
  *inventory = (struct inventory){
    .events = htab_create (16, hash_event, equal_events, free),
    .sources = htab_create (16, hash_source, equal_sources, free),
    .files = htab_create (64, hash_file, equal_files, free),
    .fits = htab_create (16, hash_fit, equal_fits, free)
  };
}

struct capture_file *
inventory_file (struct inventory *inventory,
		const struct file_identity *identity)
{
  struct capture_file wanted
    = { (char *) identity->path, identity->build_id, 0 };
  void **slot = htab_find_slot (inventory->files, &wanted, INSERT);

  if (!*slot)
    {
      wanted.path = xstrdup (wanted.path);
      *slot = XDUP (struct capture_file, &wanted);
    }
  return *slot;
}

static void
add_event (struct inventory *inventory, const struct capture_event *event)
{
  void **slot = htab_find_slot (inventory->events, event, INSERT);

  if (!*slot)
    {
      struct capture_event added = { xstrdup (event->name), 0 };
      *slot = XDUP (struct capture_event, &added);
    }
  ((struct capture_event *) *slot)->samples += event->samples;
}

static void
add_fit (struct inventory *inventory, const struct capture_fit *fit)
{
  void **slot = htab_find_slot (inventory->fits, fit, INSERT);

  if (!*slot)
    {
      struct capture_fit added = { .function = xstrdup (fit->function) };
      *slot = XDUP (struct capture_fit, &added);
    }
  capture_fit_add (*slot, fit);
}

void
inventory_add_capture (struct inventory *inventory,
		       const struct capture_session *session,
		       const uint64_t *records)
{
  inventory->n_captures++;
  for (size_t i = 0; i < N_COUNTERS; i++)
    inventory->counters[i]
      = afdo_saturating_add (inventory->counters[i], session->counters[i]);
  AFDO_VEC_FOR_EACH (event, session->events)
    add_event (inventory, event);
  AFDO_VEC_FOR_EACH (fit, session->fits)
    add_fit (inventory, fit);
  for (size_t i = 1; i < session->files.list.length; i++)
    inventory_file (inventory, &session->files.list.items[i]->identity)
      ->records
      += records[i];
}

const struct capture_source *
inventory_add_source (struct inventory *inventory,
		      const struct capture_source *source)
{
  void **slot = htab_find_slot (inventory->sources, source, INSERT);
  struct capture_source *sum = *slot;

  if (!sum)
    {
      *slot = sum = XDUP (struct capture_source, source);
      sum->name = xstrdup (source->name);
      sum->unit = xstrdup (source->unit);
      return sum;
    }

  /* Whichever capture comes first, the sum is described in the same way.  */
  if (strcmp (source->name, sum->name) < 0)
    {
      free (sum->name);
      sum->name = xstrdup (source->name);
    }
  sum->incomplete |= source->incomplete;
  sum->listed_branches |= source->listed_branches;
  sum->rank = MAX (sum->rank, source->rank);
  sum->period_unit = MIN (sum->period_unit, source->period_unit);
  sum->records += source->records;
  sum->items += source->items;
  sum->gaps += source->gaps;
  for (size_t i = 0; i < N_DROP_REASONS; i++)
    sum->drops[i] += source->drops[i];
  return sum;
}

/* Each of these copies the entry in SLOT to RESULT.  */

static int
list_event (void **slot, void *result)
{
  AFDO_VEC_PUSH (((struct capture_result *) result)->events,
		 *(struct capture_event *) *slot);
  return true;
}

static int
list_source (void **slot, void *result)
{
  AFDO_VEC_PUSH (((struct capture_result *) result)->sources,
		 *(struct capture_source *) *slot);
  return true;
}

static int
list_file (void **slot, void *result)
{
  AFDO_VEC_PUSH (((struct capture_result *) result)->files,
		 *(struct capture_file *) *slot);
  return true;
}

static int
list_fit (void **slot, void *result)
{
  AFDO_VEC_PUSH (((struct capture_result *) result)->fits,
		 *(struct capture_fit *) *slot);
  return true;
}

/* Return the copy that RESULT has of SOURCE.  */

static const struct capture_source *
listed_source (const struct capture_result *result,
	       const struct capture_source *source)
{
  return bsearch (source, result->sources.items, result->sources.length,
		  sizeof *source, capture_source_compare);
}

void
inventory_finish (struct inventory *inventory, struct capture_result *result)
{
  result->n_captures = inventory->n_captures;
  memcpy (result->counters, inventory->counters, sizeof result->counters);
  htab_traverse_noresize (inventory->events, list_event, result);
  htab_traverse_noresize (inventory->sources, list_source, result);
  htab_traverse_noresize (inventory->files, list_file, result);
  htab_traverse_noresize (inventory->fits, list_fit, result);
  AFDO_VEC_SORT (result->fits, compare_fits);
  AFDO_VEC_SORT (result->events, compare_events);
  AFDO_VEC_SORT (result->sources, capture_source_compare);
  AFDO_VEC_SORT (result->files, compare_file_records);

  AFDO_VEC_FOR_EACH (binary, result->binaries)
    {
      if (binary->source)
	binary->source = listed_source (result, binary->source);
      if (binary->stranded)
	binary->stranded = listed_source (result, binary->stranded);
      AFDO_VEC_FOR_EACH (source, binary->unused)
	*source = listed_source (result, *source);
      if (binary->other_build)
	binary->other_build = bsearch (
	  binary->other_build, result->files.items, result->files.length,
	  sizeof *result->files.items, compare_file_records);
    }
  htab_delete (inventory->events);
  htab_delete (inventory->sources);
  htab_delete (inventory->files);
  htab_delete (inventory->fits);
}
