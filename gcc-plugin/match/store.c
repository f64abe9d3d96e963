/* The functions of a profile file, decoded on demand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/store.h"

#include "profile/read_errors.h"
#include "support/sorted_search.h"

void
afdo_store_open (struct afdo_store *store, const char *path)
{
  afdo_profile_file_open (&store->file, path, &store->diag);
}

struct afdo_gcov_totals
afdo_store_prepare (struct afdo_store *store)
{
  const struct afdo_profile_file *file = &store->file;
  struct afdo_gcov_totals totals = { 0 };

  store->profile = afdo_profile_new ();
  if (file->has_section)
    totals = (struct afdo_gcov_totals){ file->section.n_symbols,
					file->section.max_count,
					file->section.total_count };
  else
    store->index
      = afdo_gcov_skim (file->name, file->data, file->size, file->version,
			store->profile, &totals, &store->diag);

  store->length = totals.n_functions;
  store->symbols = XCNEWVEC (const struct afdo_symbol *, store->length);
  return totals;
}

/* Return the name of function number INDEX of STORE, or of its graph with that
   number.  A damaged one is empty, and an error.  */

static const char *
function_name (struct afdo_store *store, uint32_t index)
{
  if (store->index)
    return afdo_gcov_function_name (store->index, index);

  const char *name
    = afdo_section_string (&store->file.section, AFDO_NAMES, index);
  if (!name)
    fail_damaged (&store->diag, store->file.name, _ ("its names"));
  return name ?: "";
}

static const char *
graph_name (struct afdo_store *store, uint32_t index)
{
  const char *name
    = afdo_graph_table_name (&store->file.section.graphs, index);

  if (!*name)
    fail_damaged (&store->diag, store->file.name, _ ("its block counts"));
  return name;
}

/* A search of STORE for the names that begin with LENGTH characters of NAME.
 */

struct name_search
{
  struct afdo_store *store;
  const char *(*name_of) (struct afdo_store *, uint32_t);
  const char *name;
  size_t length;
};

/* Return true if name INDEX sorts before those of the name_search DATA.  */

static bool
is_before_name (size_t index, const void *data)
{
  const struct name_search *search = data;
  return strncmp (search->name_of (search->store, index), search->name,
		  search->length)
	 < 0;
}

/* Return the numbers below N that SEARCH finds.  If WHOLE, it has all of the
   name of their function, so that no more than a suffix may follow.  */

static afdo_numbers
find_names (struct name_search search, uint32_t n, bool whole)
{
  afdo_numbers numbers = { 0 };

  for (uint32_t i = partition_point (n, is_before_name, &search); i < n; i++)
    {
      const char *found = search.name_of (search.store, i);
      if (strncmp (found, search.name, search.length) != 0
	  || (whole && (unsigned char) found[search.length] > '.'))
	break;
      if (!whole || afdo_gcc_name_length (found) == search.length)
	AFDO_VEC_PUSH (numbers, i);
    }
  return numbers;
}

afdo_numbers
afdo_store_find_graphs (struct afdo_store *store, const char *name,
			size_t length, bool whole)
{
  return find_names ((struct name_search){ store, graph_name, name, length },
		     store->file.section.graphs.length, whole);
}

/* Return the symbol of function number INDEX of STORE, or NULL.  */

static const struct afdo_symbol *
load_symbol (struct afdo_store *store, uint32_t index)
{
  if (store->diag.error || index >= store->length)
    return NULL;
  if (!store->symbols[index])
    store->symbols[index]
      = (store->index
	   ? afdo_gcov_add_function (store->index, index)
	   : afdo_section_add_symbol (store->profile, &store->file.section,
				      index, &store->diag));
  return store->symbols[index];
}

/* Append its instance, if any, to FOUND.  */

static void
load_instance (struct afdo_store *store, uint32_t index,
	       struct afdo_instances *found)
{
  const struct afdo_symbol *symbol = load_symbol (store, index);

  if (symbol && symbol->function)
    AFDO_VEC_PUSH (*found, symbol->function);
}

void
afdo_store_find_instances (struct afdo_store *store, const char *name,
			   size_t length, bool whole,
			   struct afdo_instances *found)
{
  struct name_search search = { store, function_name, name, length };
  afdo_numbers numbers = find_names (search, store->length, whole);

  AFDO_VEC_FOR_EACH (number, numbers)
    load_instance (store, *number, found);
  AFDO_VEC_FREE (numbers);
}

afdo_fingerprints
afdo_store_find_fingerprints (struct afdo_store *store, const char *name,
			      size_t length)
{
  struct name_search search = { store, function_name, name, length };
  afdo_numbers numbers = find_names (search, store->length, true);
  afdo_fingerprints found = { 0 };

  AFDO_VEC_FOR_EACH (number, numbers)
    {
      const struct afdo_symbol *symbol = load_symbol (store, *number);
      if (symbol
	  && (!store->file.has_section
	      || afdo_section_add_fingerprints (
		store->profile, &store->file.section, *number, &store->diag)))
	AFDO_FOR_EACH_FINGERPRINT (fingerprint, symbol)
	  AFDO_VEC_PUSH (found, fingerprint);
    }
  AFDO_VEC_FREE (numbers);
  return found;
}

void
afdo_store_find_unit (struct afdo_store *store, uint32_t unit,
		      bool (*defines) (const char *, const void *),
		      const void *context, struct afdo_instances *found)
{
  struct afdo_cursor pairs = store->file.section.units;

  if (store->index)
    {
      bool *hosts = afdo_gcov_find_hosts (store->index, defines, context);

      for (uint32_t i = 0; i < store->length; i++)
	if (hosts[i])
	  load_instance (store, i, found);
      free (hosts);
    }

  while (afdo_cursor_left (&pairs) >= SECTION_UNITS_ENTRY_SIZE)
    {
      uint64_t pair = afdo_cursor_u64 (&pairs);
      if (pair >> 32 == unit)
	load_instance (store, (uint32_t) pair, found);
    }
}

struct afdo_graph *
afdo_store_graph (struct afdo_store *store, uint32_t index)
{
  struct afdo_graph *graph
    = afdo_graph_table_decode (&store->file.section.graphs, index);

  if (!graph)
    fail_damaged (&store->diag, store->file.name, _ ("its block counts"));
  return graph;
}
