/* Execution counts by function, source position and inline stack.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/source_profile.h"

#include "support/hashtab.h"
#include "support/huge_pages.h"
#include "support/sorted_search.h"

#include <assert.h>

struct afdo_symbol_table
{
  /* The symbols, and the distinct file names that they share.  */
  htab_t symbols;
  htab_t files;

  /* The symbol that was last asked for by name.  */
  struct afdo_symbol *latest;
};

static hashval_t
hash_symbol (const void *entry)
{
  const struct afdo_symbol *symbol = entry;
  return symbol->hash;
}

static int
symbols_equal (const void *entry, const void *key)
{
  const struct afdo_symbol *a = entry, *b = key;
  return a->hash == b->hash && afdo_symbol_compare (a, b) == 0;
}

uint32_t
afdo_unit_number (const char *path)
{
  return htab_hash_string (lbasename (path)) | 1;
}

struct afdo_profile *
afdo_profile_new (void)
{
  struct afdo_profile *profile = XCNEW (struct afdo_profile);
  struct afdo_symbol_table *table = XCNEW (struct afdo_symbol_table);

  table->symbols = htab_create (0, hash_symbol, symbols_equal, free);
  table->files = htab_create (0, htab_hash_string, afdo_equal_strings, free);
  profile->symbol_table = table;
  return profile;
}

void
afdo_profile_free (struct afdo_profile *profile)
{
  if (!profile)
    return;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    afdo_instance_free (*function);
  AFDO_VEC_FREE (profile->functions);
  AFDO_VEC_FOR_EACH (symbol, profile->symbols)
    afdo_profile_drop_fingerprints (profile, *symbol);
  AFDO_VEC_FREE (profile->symbols);
  afdo_graphs_free (&profile->graphs);
  htab_delete (profile->symbol_table->symbols);
  htab_delete (profile->symbol_table->files);
  free (profile->symbol_table);
  free (profile);
}

/* Return PROFILE's symbol that equals KEY, creating it if need be.  */

static struct afdo_symbol *
intern_symbol (struct afdo_profile *profile, const struct afdo_symbol *key)
{
  struct afdo_symbol_table *table = profile->symbol_table;
  void **slot
    = htab_find_slot_with_hash (table->symbols, key, key->hash, INSERT);
  if (*slot)
    return *slot;

  void **file = htab_find_slot (table->files, key->file, INSERT);
  if (!*file)
    *file = xstrdup (key->file);

  size_t name_size = strlen (key->name) + 1;
  struct afdo_symbol *symbol = xmalloc (sizeof *symbol + name_size);
  *symbol
    = (struct afdo_symbol){ .name = memcpy (symbol + 1, key->name, name_size),
			    .file = *file,
			    .id = profile->symbols.length,
			    .hash = key->hash };
  AFDO_VEC_PUSH (profile->symbols, symbol);
  *slot = symbol;
  return symbol;
}

const struct afdo_symbol *
afdo_profile_symbol (struct afdo_profile *profile, const char *name,
		     const char *file)
{
  struct afdo_symbol_table *table = profile->symbol_table;
  struct afdo_symbol key = { .name = name, .file = file ? file : "" };

  /* The inputs of a merge name mostly the same symbols in the same order.  */
  struct afdo_symbol *symbol = table->latest ? table->latest->follower : NULL;
  if (!symbol || afdo_symbol_compare (symbol, &key) != 0)
    {
      key.hash = iterative_hash (name, strlen (name), 0);
      key.hash = iterative_hash (key.file, strlen (key.file), key.hash);
      symbol = intern_symbol (profile, &key);
      if (table->latest)
	table->latest->follower = symbol;
    }
  table->latest = symbol;
  return symbol;
}

int
afdo_symbol_compare (const struct afdo_symbol *a, const struct afdo_symbol *b)
{
  int order = a->name == b->name ? 0 : strcmp (a->name, b->name);
  return order || a->file == b->file ? order : strcmp (a->file, b->file);
}

/* A search of the sorted ITEMS, of SIZE bytes each, for KEY.  */

struct search
{
  const void *items;
  size_t size;
  int64_t key;
};

/* Return the index of the first of LENGTH items for which IS_BEFORE is false
   in SEARCH.  Try the last first, since most callers append.  */

static inline size_t
search_from_end (size_t length, bool (*is_before) (size_t, const void *),
		 struct search search)
{
  return (length == 0 || is_before (length - 1, &search)
	    ? length
	    : partition_point (length - 1, is_before, &search));
}

/* Return true if location number INDEX is before the key of the search DATA.
 */

static inline bool
location_is_before (size_t index, const void *data)
{
  const struct search *search = data;
  return ((const uint32_t *) search->items)[index] < search->key;
}

void
afdo_fingerprint_note (struct afdo_fingerprint *fingerprint, uint32_t location)
{
  uint32_t *items = fingerprint->locations.items;
  size_t length = fingerprint->locations.length;
  size_t low = search_from_end (
    length, location_is_before,
    (struct search){ items, sizeof *items, location & ~1u });

  if (low < length && items[low] >> 1 == location >> 1)
    {
      items[low] |= location;
      return;
    }

  AFDO_VEC_PUSH (fingerprint->locations, location);
  items = fingerprint->locations.items;
  memmove (items + low + 1, items + low, (length - low) * sizeof *items);
  items[low] = location;
}

void
afdo_fingerprint_add (struct afdo_fingerprint *to,
		      const struct afdo_fingerprint *from)
{
  to->flags |= from->flags;
  to->folder = MAX (to->folder, from->folder);
  to->producers |= from->producers;
  AFDO_VEC_FOR_EACH (location, from->locations)
    afdo_fingerprint_note (to, *location);
}

bool
afdo_fingerprint_includes (const struct afdo_fingerprint *fingerprint,
			   const struct afdo_fingerprint *part, bool strictly)
{
  const uint32_t *items = fingerprint->locations.items;
  size_t length = fingerprint->locations.length, i = 0;

  if (part->locations.length > length
      || (strictly
	  && (part->file != fingerprint->file
	      || part->folder != fingerprint->folder
	      || part->producers != fingerprint->producers
	      || (part->flags & ~fingerprint->flags))))
    return false;
  AFDO_VEC_FOR_EACH (location, part->locations)
    {
      while (i < length && items[i] >> 1 < *location >> 1)
	i++;
      if (i == length || items[i] >> 1 != *location >> 1
	  || (strictly && *location > items[i]))
	return false;
    }
  return true;
}

struct afdo_fingerprint *
afdo_profile_fingerprint (struct afdo_profile *profile,
			  const struct afdo_symbol *symbol, uint16_t file)
{
  struct afdo_fingerprint **link
    = &profile->symbols.items[symbol->id]->fingerprints;

  while (*link && (*link)->file != file)
    link = &(*link)->next;
  if (!*link)
    {
      *link = XCNEW (struct afdo_fingerprint);
      (*link)->file = file;
    }
  return *link;
}

/* Release the fingerprint at *LINK, and put the next in its place.  */

static void
unlink_fingerprint (struct afdo_fingerprint **link)
{
  struct afdo_fingerprint *fingerprint = *link;

  *link = fingerprint->next;
  AFDO_VEC_FREE (fingerprint->locations);
  free (fingerprint->encoded);
  free (fingerprint);
}

void
afdo_profile_keep_fingerprint (struct afdo_profile *profile,
			       const struct afdo_symbol *symbol,
			       const struct afdo_fingerprint *fingerprint)
{
  struct afdo_fingerprint **link
    = &profile->symbols.items[symbol->id]->fingerprints;

  while (*link)
    if (afdo_fingerprint_includes (*link, fingerprint, true))
      return;
    else if (afdo_fingerprint_includes (fingerprint, *link, true))
      unlink_fingerprint (link);
    else
      link = &(*link)->next;

  *link = XCNEW (struct afdo_fingerprint);
  (*link)->file = fingerprint->file;
  (*link)->origin = fingerprint->origin;
  (*link)->encoded_size = fingerprint->encoded_size;
  if (fingerprint->encoded)
    (*link)->encoded
      = xmemdup (fingerprint->encoded, fingerprint->encoded_size,
		 fingerprint->encoded_size);
  afdo_fingerprint_add (*link, fingerprint);
}

void
afdo_profile_add_fingerprints (struct afdo_profile *to,
			       const struct afdo_profile *from)
{
  AFDO_VEC_FOR_EACH (symbol, from->symbols)
    for (const struct afdo_fingerprint *fingerprint = (*symbol)->fingerprints;
	 fingerprint; fingerprint = fingerprint->next)
      afdo_profile_keep_fingerprint (to, intern_symbol (to, *symbol),
				     fingerprint);
}

void
afdo_profile_drop_fingerprints (struct afdo_profile *profile,
				const struct afdo_symbol *symbol)
{
  while (symbol->fingerprints)
    unlink_fingerprint (&profile->symbols.items[symbol->id]->fingerprints);
}

struct afdo_instance *
afdo_instance_new (const struct afdo_symbol *symbol)
{
  struct afdo_instance *instance
    = afdo_note_allocation (XNEW (struct afdo_instance), sizeof *instance);

  *instance = (struct afdo_instance){ .symbol = symbol };
  return instance;
}

void
afdo_instance_free (struct afdo_instance *instance)
{
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    afdo_instance_free (site->callee);
  free (instance->counts.items);
  free (instance->lines.items);
  free (instance->unreliable_counts.items);
  free (instance->column_deltas.items);
  free (instance->targets.items);
  free (instance->calls.items);
  free (instance->callsites.items);
  free (instance);
}

struct afdo_instance *
afdo_profile_function (struct afdo_profile *profile,
		       const struct afdo_symbol *symbol)
{
  if (!symbol->function)
    {
      profile->symbols.items[symbol->id]->function
	= afdo_instance_new (symbol);
      AFDO_VEC_PUSH (profile->functions, symbol->function);
    }
  return symbol->function;
}

/* Return true if item number INDEX, which begins with its position, is before
   the key of the search DATA.  */

static inline bool
position_is_before (size_t index, const void *data)
{
  const struct search *search = data;
  const struct afdo_position *position
    = (const void *) ((const char *) search->items + index * search->size);
  return afdo_position_key (*position) < search->key;
}

/* Return the index of the first item of ARRAY that is not before POSITION.  */
#define LOWER_BOUND(array, position)                                        \
  search_from_end ((array)->length, position_is_before,                     \
		   (struct search){ (array)->items, sizeof *(array)->items, \
				    afdo_position_key (position) })

/* Open a gap at INDEX among the *LENGTH ITEMS of SIZE bytes, which have room
   for *CAPACITY.  Return the items, which may have moved.  */

static void *
open_gap (void *items, uint32_t *length, uint32_t *capacity, size_t size,
	  uint32_t index)
{
  assert (index <= *length && *length <= *capacity);
  if (*length == *capacity)
    {
      *capacity += *capacity / 2 + 1;
      items = xrealloc (items, *capacity * size);
    }

  char *gap = (char *) items + index * size;
  if (index < *length)
    memmove (gap + size, gap, (*length - index) * size);
  ++*length;
  return items;
}

#define OPEN_GAP(array, index)                                       \
  ((array)->items                                                    \
   = open_gap ((array)->items, &(array)->length, &(array)->capacity, \
	       sizeof *(array)->items, index))

/* Order A, which has CALLEE_A, and B, which has CALLEE_B.  */

static int
compare_calls (struct afdo_position a, const struct afdo_symbol *callee_a,
	       struct afdo_position b, const struct afdo_symbol *callee_b)
{
  int order = AFDO_COMPARE (afdo_position_key (a), afdo_position_key (b));
  return order ? order : afdo_symbol_compare (callee_a, callee_b);
}

void
afdo_counts_reserve (struct afdo_counts *counts, uint32_t capacity)
{
  if (counts->capacity < capacity)
    {
      counts->items = XRESIZEVEC (struct afdo_count, counts->items, capacity);
      counts->capacity = capacity;
    }
}

const struct afdo_count *
afdo_counts_find (const struct afdo_counts *counts,
		  struct afdo_position position)
{
  uint32_t i = LOWER_BOUND (counts, position);

  if (i < counts->length
      && afdo_position_equal (counts->items[i].position, position))
    return &counts->items[i];
  return NULL;
}

uint64_t *
afdo_counts_slot (struct afdo_counts *counts, struct afdo_position position)
{
  uint32_t i = LOWER_BOUND (counts, position);

  if (i == counts->length
      || !afdo_position_equal (counts->items[i].position, position))
    {
      OPEN_GAP (counts, i);
      counts->items[i] = (struct afdo_count){ position, 0 };
    }
  return &counts->items[i].count;
}

uint64_t *
afdo_targets_slot (struct afdo_targets *targets, struct afdo_position position,
		   const struct afdo_symbol *callee)
{
  uint32_t low = 0, high = targets->length;

  while (low < high)
    {
      uint32_t middle = low + (high - low) / 2;
      struct afdo_target *target = &targets->items[middle];
      int order
	= compare_calls (target->position, target->callee, position, callee);
      if (order == 0)
	return &target->count;
      if (order < 0)
	low = middle + 1;
      else
	high = middle;
    }
  OPEN_GAP (targets, low);
  targets->items[low] = (struct afdo_target){ position, callee, 0 };
  return &targets->items[low].count;
}

struct afdo_instance *
afdo_instance_inline (struct afdo_instance *caller,
		      struct afdo_position position,
		      const struct afdo_symbol *callee)
{
  struct afdo_callsites *sites = &caller->callsites;
  uint32_t low = 0, high = sites->length;

  while (low < high)
    {
      uint32_t middle = low + (high - low) / 2;
      struct afdo_callsite *site = &sites->items[middle];
      int order = compare_calls (site->position, site->callee->symbol,
				 position, callee);
      if (order == 0)
	return site->callee;
      if (order < 0)
	low = middle + 1;
      else
	high = middle;
    }
  OPEN_GAP (sites, low);
  sites->items[low]
    = (struct afdo_callsite){ position, afdo_instance_new (callee) };
  return sites->items[low].callee;
}

void
afdo_counts_add_lines (struct afdo_counts *to, const struct afdo_counts *from,
		       uint32_t shift)
{
  for (uint32_t i = 0; i < from->length;)
    {
      int32_t line = from->items[i].position.line;
      struct afdo_position shifted = { line + shift, 0 };
      uint64_t largest = 0;

      for (; i < from->length && from->items[i].position.line == line; i++)
	largest = MAX (largest, from->items[i].count);
      afdo_count_add (afdo_counts_slot (to, shifted), largest);
    }
}

void
afdo_instance_add_scalars (struct afdo_instance *to,
			   const struct afdo_instance *from,
			   uint64_t numerator, uint64_t denominator)
{
  afdo_count_add (&to->head,
		  afdo_count_scale (from->head, numerator, denominator));
  if (from->first_seen
      && (!to->first_seen || from->first_seen < to->first_seen))
    to->first_seen = from->first_seen;
  to->size = MAX (to->size, from->size);
  to->symbol_size = MAX (to->symbol_size, from->symbol_size);
  to->flags |= from->flags;
  to->naming |= from->naming;
  to->unit = MAX (to->unit, from->unit);
  to->context = MAX (to->context, from->context);
  afdo_count_add (&to->gain,
		  afdo_count_scale (from->gain, numerator, denominator));
}

static void
add_counts (struct afdo_counts *to, const struct afdo_counts *from,
	    uint64_t numerator, uint64_t denominator)
{
  afdo_counts_reserve (to, from->length);
  AFDO_VEC_FOR_EACH (entry, *from)
    afdo_count_add (afdo_counts_slot (to, entry->position),
		    afdo_count_scale (entry->count, numerator, denominator));
}

/* Return PROFILE's symbol for SYMBOL, which may be of any profile.  If it is
   one of its own, no table is touched, and other threads are not disturbed. */

static const struct afdo_symbol *
adopt_symbol (struct afdo_profile *profile, const struct afdo_symbol *symbol)
{
  bool is_own = (symbol->id < profile->symbols.length
		 && profile->symbols.items[symbol->id] == symbol);
  return is_own ? symbol : intern_symbol (profile, symbol);
}

static void
add_targets (struct afdo_profile *profile, struct afdo_targets *to,
	     const struct afdo_targets *from, uint64_t numerator,
	     uint64_t denominator)
{
  AFDO_VEC_FOR_EACH (target, *from)
    afdo_count_add (afdo_targets_slot (to, target->position,
				       adopt_symbol (profile, target->callee)),
		    afdo_count_scale (target->count, numerator, denominator));
}

void
afdo_instance_add (struct afdo_profile *profile, struct afdo_instance *to,
		   const struct afdo_instance *from, uint64_t numerator,
		   uint64_t denominator)
{
  afdo_instance_add_scalars (to, from, numerator, denominator);
  add_counts (&to->counts, &from->counts, numerator, denominator);
  add_counts (&to->lines, &from->lines, numerator, denominator);
  add_counts (&to->unreliable_counts, &from->unreliable_counts, numerator,
	      denominator);
  add_counts (&to->column_deltas, &from->column_deltas, numerator,
	      denominator);
  add_targets (profile, &to->targets, &from->targets, numerator, denominator);
  add_targets (profile, &to->calls, &from->calls, numerator, denominator);
  AFDO_VEC_FOR_EACH (site, from->callsites)
    {
      const struct afdo_symbol *callee
	= adopt_symbol (profile, site->callee->symbol);
      afdo_instance_add (profile,
			 afdo_instance_inline (to, site->position, callee),
			 site->callee, numerator, denominator);
    }
}

void
afdo_metadata_add (struct afdo_metadata *to, const struct afdo_metadata *from,
		   uint64_t numerator, uint64_t denominator)
{
  to->producers |= from->producers;
  to->consumer = MAX (to->consumer, from->consumer);
  to->evidence |= from->evidence;
  to->units |= from->units;
  to->event = MAX (to->event, from->event);
  to->foreign_versions |= from->foreign_versions;

  /* NUMERATOR repeats the samples, and DENOMINATOR makes each worth less.  */
  afdo_count_add (&to->samples,
		  afdo_count_scale (from->samples, numerator, 1));
  afdo_count_add (&to->gaps, from->gaps);
  afdo_count_add (&to->weight,
		  afdo_count_scale (from->weight, numerator, denominator));
}

void
afdo_profile_add (struct afdo_profile *to, const struct afdo_profile *from,
		  uint64_t numerator, uint64_t denominator)
{
  afdo_metadata_add (&to->metadata, &from->metadata, numerator, denominator);
  afdo_profile_add_fingerprints (to, from);
  AFDO_VEC_FOR_EACH (function, from->functions)
    {
      const struct afdo_symbol *symbol
	= intern_symbol (to, (*function)->symbol);
      afdo_instance_add (to, afdo_profile_function (to, symbol), *function,
			 numerator, denominator);
    }
}

uint64_t
afdo_instance_total (const struct afdo_instance *instance)
{
  uint64_t total = 0;

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    afdo_count_add (&total, entry->count);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    afdo_count_add (&total, afdo_instance_total (site->callee));
  return total;
}

uint64_t
afdo_instance_max_count (const struct afdo_instance *instance)
{
  uint64_t largest = 0;

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    largest = MAX (largest, entry->count);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      uint64_t inner = afdo_instance_max_count (site->callee);
      largest = MAX (largest, inner);
    }
  return largest;
}

static int
compare_functions (const void *left, const void *right)
{
  const struct afdo_instance *const *a = left, *const *b = right;
  return afdo_symbol_compare ((*a)->symbol, (*b)->symbol);
}

void
afdo_profile_sort (struct afdo_profile *profile)
{
  AFDO_VEC_SORT (profile->functions, compare_functions);
}
