/* Execution counts by function, source position and inline stack.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/source_profile.h"

#include "profile/sorted_array.h"
#include "support/hashtab.h"
#include "support/huge_pages.h"
#include "support/symbol_name.h"

/* Numbers come first.  The loops over this table are unrolled, which lets
   the compiler fold it.  */

const struct afdo_field afdo_instance_fields[]
  = { AFDO_SCHEMA_FIELD (2, FIELD_ADDED, head),
      AFDO_FIELD (4, FIELD_EARLIEST, afdo_instance, first_seen),
      AFDO_SCHEMA_FIELD (6, FIELD_LARGEST, size),
      AFDO_SCHEMA_FIELD (8, FIELD_UNION, flags),
      AFDO_SCHEMA_FIELD (10, FIELD_LARGEST, unit),
      AFDO_SCHEMA_FIELD (12, FIELD_LARGEST, context),
      AFDO_FIELD (14, FIELD_ADDED, afdo_instance, gain),
      AFDO_SCHEMA_FIELD (22, FIELD_LARGEST, symbol_size),
      AFDO_SCHEMA_FIELD (24, FIELD_UNION, naming),
      AFDO_SCHEMA_FIELD (65, FIELD_COUNTS, counts),
      AFDO_SCHEMA_FIELD (67, FIELD_COUNTS, lines),
      AFDO_FIELD (69, FIELD_COUNTS, afdo_instance, unreliable_counts),
      AFDO_FIELD (71, FIELD_TARGETS, afdo_instance, targets),
      AFDO_FIELD (73, FIELD_TARGETS, afdo_instance, calls),
      AFDO_FIELD (75, FIELD_COUNTS, afdo_instance, line_facts),
      AFDO_FIELD (77, FIELD_COUNTS, afdo_instance, line_hints),
      AFDO_SCHEMA_FIELD (91, FIELD_COUNTS, column_deltas),
      AFDO_FIELD (93, FIELD_COUNTS, afdo_instance, events),
      AFDO_SCHEMA_FIELD (127, FIELD_CALLSITES, callsites),
      { 0 } };

struct afdo_symbol_table
{
  /* The symbols, and the distinct file names that they share.  */
  htab_t symbols;
  htab_t files;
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
  struct afdo_symbol key = { .name = name, .file = file ? file : "" };

  key.hash = iterative_hash (name, strlen (name), 0);
  key.hash = iterative_hash (key.file, strlen (key.file), key.hash);
  return intern_symbol (profile, &key);
}

const struct afdo_symbol *
afdo_profile_stem (struct afdo_profile *profile, const char *name,
		   const char *file)
{
  char *stem = xstrndup (name, afdo_gcc_name_length (name));
  const struct afdo_symbol *symbol = afdo_profile_symbol (profile, stem, file);

  free (stem);
  return symbol;
}

int
afdo_symbol_compare (const struct afdo_symbol *a, const struct afdo_symbol *b)
{
  int order = a->name == b->name ? 0 : strcmp (a->name, b->name);
  return order || a->file == b->file ? order : strcmp (a->file, b->file);
}

/* Order locations by line and column.  */

static inline int
compare_locations (const void *left, const void *right)
{
  const uint32_t *a = left, *b = right;
  return AFDO_COMPARE (*a >> 1, *b >> 1);
}

void
afdo_fingerprint_note (struct afdo_fingerprint *fingerprint, uint32_t location)
{
  *SORTED_SLOT (fingerprint->locations, location, compare_locations)
    |= location;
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

uint16_t
afdo_fingerprint_file (const char *path)
{
  return htab_hash_string (lbasename (path));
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
  afdo_fingerprint_add (*link, fingerprint);
}

void
afdo_profile_add_fingerprints (struct afdo_profile *to,
			       const struct afdo_profile *from)
{
  AFDO_VEC_FOR_EACH (symbol, from->symbols)
    AFDO_FOR_EACH_FINGERPRINT (each, *symbol)
      afdo_profile_keep_fingerprint (to, intern_symbol (to, *symbol), each);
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
afdo_instance_clear (struct afdo_instance *instance)
{
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    afdo_instance_free (site->callee);

    /* Each array begins with its items.  */
#pragma GCC unroll 32
  for (const struct afdo_field *field = afdo_instance_fields; field->key;
       field++)
    if (field->kind >= FIELD_COUNTS)
      free (*(void **) field_address (instance, field));
  *instance = (struct afdo_instance){ .symbol = instance->symbol };
}

void
afdo_instance_free (struct afdo_instance *instance)
{
  afdo_instance_clear (instance);
  free (instance);
}

bool
afdo_instance_outline (struct afdo_instance *instance)
{
  struct afdo_instance outline = { .symbol = instance->symbol,
				   .counts = instance->counts,
				   .callsites = instance->callsites };

  outline.callsites.length = 0;
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    if (afdo_instance_outline (site->callee))
      outline.callsites.items[outline.callsites.length++] = *site;
    else
      afdo_instance_free (site->callee);

  afdo_instance_add_scalars (&outline, instance, 1, 1);
  instance->counts = (struct afdo_counts){ 0 };
  instance->callsites = (struct afdo_callsites){ 0 };
  afdo_instance_clear (instance);
  *instance = outline;
  return outline.callsites.length != 0 || afdo_instance_total (instance) != 0;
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

/* Order the items of an instance's arrays, which begin with a position.  */

static inline int
compare_positions (const void *left, const void *right)
{
  const struct afdo_position *a = left, *b = right;
  return AFDO_COMPARE (afdo_position_key (*a), afdo_position_key (*b));
}

static inline int
compare_targets (const void *left, const void *right)
{
  const struct afdo_target *a = left, *b = right;
  return compare_positions (a, b)
	   ?: afdo_symbol_compare (a->callee, b->callee);
}

static inline int
compare_callsites (const void *left, const void *right)
{
  const struct afdo_callsite *a = left, *b = right;
  return compare_positions (a, b)
	   ?: afdo_symbol_compare (a->callee->symbol, b->callee->symbol);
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
  size_t i;

  if (!sorted_find (counts->items, counts->length, sizeof *counts->items,
		    &position, compare_positions, &i))
    return NULL;
  return &counts->items[i];
}

uint64_t *
afdo_counts_slot (struct afdo_counts *counts, struct afdo_position position)
{
  struct afdo_count key = { position, 0 };
  return &SORTED_SLOT (*counts, key, compare_positions)->count;
}

uint64_t *
afdo_targets_slot (struct afdo_targets *targets, struct afdo_position position,
		   const struct afdo_symbol *callee)
{
  struct afdo_target key = { position, callee, 0 };
  return &SORTED_SLOT (*targets, key, compare_targets)->count;
}

struct afdo_instance *
afdo_instance_inline (struct afdo_instance *caller,
		      struct afdo_position position,
		      const struct afdo_symbol *callee)
{
  struct afdo_instance placeholder;
  struct afdo_callsite key = { position, &placeholder };

  placeholder.symbol = callee;
  struct afdo_callsite *site
    = SORTED_SLOT (caller->callsites, key, compare_callsites);
  if (site->callee == &placeholder)
    site->callee = afdo_instance_new (callee);
  return site->callee;
}

struct afdo_counts
afdo_counts_by_line (const struct afdo_counts *counts, uint32_t discriminator)
{
  struct afdo_counts lines = { 0 };

  AFDO_VEC_FOR_EACH (entry, *counts)
    {
      struct afdo_position line = { entry->position.line, discriminator };
      uint64_t *largest = afdo_counts_slot (&lines, line);
      *largest = MAX (*largest, entry->count);
    }
  return lines;
}

void
afdo_instance_add_scalars (struct afdo_instance *to,
			   const struct afdo_instance *from,
			   uint64_t numerator, uint64_t denominator)
{
#pragma GCC unroll 16
  for (size_t i = 0; afdo_instance_fields[i].kind < FIELD_COUNTS; i++)
    field_add (to, &afdo_instance_fields[i],
	       field_number (from, &afdo_instance_fields[i]), numerator,
	       denominator);
}

/* Add FROM, times NUMERATOR / DENOMINATOR, to TO.  */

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

/* Add FROM, times NUMERATOR / DENOMINATOR, to TO, which is in PROFILE.  */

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
#pragma GCC unroll 32
  for (const struct afdo_field *field = afdo_instance_fields; field->key;
       field++)
    if (field->kind == FIELD_COUNTS)
      add_counts (field_address (to, field), field_address (from, field),
		  numerator, denominator);
    else if (field->kind == FIELD_TARGETS)
      add_targets (profile, field_address (to, field),
		   field_address (from, field), numerator, denominator);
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

/* Make the tree INSTANCE name SYMBOLS, which go by the ids of its own.  Return
   false if its arrays are then out of order.  */

static bool
rename_tree (struct afdo_instance *instance,
	     const struct afdo_symbol *const *symbols)
{
  struct afdo_targets *arrays[] = { &instance->targets, &instance->calls };
  bool sorted = true;

  instance->symbol = symbols[instance->symbol->id];
  for (size_t i = 0; i < ARRAY_SIZE (arrays); i++)
    AFDO_VEC_FOR_EACH (target, *arrays[i])
      {
	target->callee = symbols[target->callee->id];
	sorted &= (target == arrays[i]->items
		   || compare_targets (target - 1, target) < 0);
      }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      sorted &= rename_tree (site->callee, symbols);
      sorted &= (site == instance->callsites.items
		 || compare_callsites (site - 1, site) < 0);
    }
  return sorted;
}

/* Add the fingerprints of FROM to those that TO, a symbol of PROFILE, has for
   the same files.  */

static void
absorb_fingerprints (struct afdo_profile *profile, struct afdo_symbol *to,
		     struct afdo_symbol *from)
{
  if (to->fingerprints)
    AFDO_FOR_EACH_FINGERPRINT (part, from)
      afdo_fingerprint_add (afdo_profile_fingerprint (profile, to, part->file),
			    part);
  else
    {
      to->fingerprints = from->fingerprints;
      from->fingerprints = NULL;
    }
}

void
afdo_profile_absorb (struct afdo_profile *to, struct afdo_profile *from,
		     const char *const *files)
{
  AFDO_VEC (const struct afdo_symbol *) symbols = { 0 };

  AFDO_VEC_FOR_EACH (symbol, from->symbols)
    {
      const char *file = files ? files[(*symbol)->id] : (*symbol)->file;
      const struct afdo_symbol *own
	= (file == (*symbol)->file
	     ? intern_symbol (to, *symbol)
	     : afdo_profile_symbol (to, (*symbol)->name, file));

      AFDO_VEC_PUSH (symbols, own);
      absorb_fingerprints (to, to->symbols.items[own->id], *symbol);
    }
  afdo_metadata_add (&to->metadata, &from->metadata, 1, 1);
  afdo_graphs_absorb (&to->graphs, &from->graphs, 1, 1);

  AFDO_VEC_FOR_EACH (function, from->functions)
    {
      struct afdo_instance *tree = *function;

      if (rename_tree (tree, symbols.items) && !tree->symbol->function)
	{
	  to->symbols.items[tree->symbol->id]->function = tree;
	  AFDO_VEC_PUSH (to->functions, tree);
	}
      else
	{
	  afdo_instance_add (to, afdo_profile_function (to, tree->symbol),
			     tree, 1, 1);
	  afdo_instance_free (tree);
	}
    }
  from->functions.length = 0;
  AFDO_VEC_FREE (symbols);
  afdo_profile_free (from);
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
afdo_profile_total (const struct afdo_profile *profile)
{
  uint64_t total = 0;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    afdo_count_add (&total, afdo_instance_total (*function));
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

int
afdo_compare_ranks (const void *left, const void *right)
{
  const struct afdo_ranked_instance *a = left, *b = right;

  return (AFDO_COMPARE (b->total, a->total)
	    ?: afdo_symbol_compare (a->instance->symbol, b->instance->symbol));
}

int
afdo_compare_symbols (const void *left, const void *right)
{
  const struct afdo_symbol *const *a = left, *const *b = right;
  return afdo_symbol_compare (*a, *b);
}

void
afdo_profile_sort (struct afdo_profile *profile)
{
  AFDO_VEC_SORT (profile->symbols, afdo_compare_symbols);
  profile->functions.length = 0;
  AFDO_VEC_FOR_EACH (symbol, profile->symbols)
    {
      (*symbol)->id = symbol - profile->symbols.items;
      if ((*symbol)->function)
	AFDO_VEC_PUSH (profile->functions, (*symbol)->function);
    }
}
