/* The functions of a profile file, decoded on demand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/store.h"

#include "profile/graph_table.h"
#include "profile/read_errors.h"
#include "support/sorted_search.h"

void
afdo_store_open (struct afdo_store *store, const char *path)
{
  store->is_open = afdo_profile_file_open (&store->file, path, &store->diag);
}

void
afdo_store_close (struct afdo_store *store)
{
  free (store->symbols);
  afdo_gcov_index_free (store->index);
  afdo_profile_free (store->profile);
  if (store->is_open)
    afdo_profile_file_close (&store->file);
  afdo_diagnostics_clear (&store->diag);
}

void
afdo_store_prepare (struct afdo_store *store)
{
  const struct afdo_profile_file *file = &store->file;
  struct afdo_gcov_totals totals = { 0 };

  if (store->profile)
    return;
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
  store->max_count = totals.max_count;
  store->total_count = totals.total_count;
}

const char *
afdo_store_name (const struct afdo_store *store, uint32_t index)
{
  if (index >= store->length)
    return "";
  if (store->symbols[index])
    return store->symbols[index]->name;
  if (store->index)
    return afdo_gcov_function_name (store->index, index);

  const char *name = afdo_section_symbol_name (&store->file.section, index);
  return name ? name : "";
}

struct name_search
{
  const struct afdo_store *store;
  const char *name;
};

/* Return true if function INDEX sorts before the name_search DATA.  */

static bool
is_before_name (size_t index, const void *data)
{
  const struct name_search *search = data;
  return strcmp (afdo_store_name (search->store, index), search->name) < 0;
}

uint32_t
afdo_store_find (const struct afdo_store *store, const char *name)
{
  return partition_point (store->length, is_before_name,
			  &(struct name_search){ store, name });
}

const struct afdo_instance *
afdo_store_load (struct afdo_store *store, uint32_t index)
{
  if (store->diag.error || index >= store->length)
    return NULL;
  if (!store->symbols[index])
    store->symbols[index]
      = (store->index
	   ? afdo_gcov_add_function (store->index, index)
	   : afdo_section_add_symbol (store->profile, &store->file.section,
				      index, &store->diag));
  return store->symbols[index] ? store->symbols[index]->function : NULL;
}

void
afdo_store_find_unit (const struct afdo_store *store, uint32_t unit,
		      bool (*defines) (const char *, const void *),
		      const void *context, afdo_numbers *numbers)
{
  struct afdo_cursor pairs = store->file.section.units;

  if (store->index)
    {
      bool *hosts = afdo_gcov_find_hosts (store->index, defines, context);

      for (uint32_t i = 0; i < store->length; i++)
	if (hosts[i])
	  AFDO_VEC_PUSH (*numbers, i);
      free (hosts);
    }

  while (afdo_cursor_left (&pairs) >= SECTION_UNITS_ENTRY_SIZE)
    {
      uint64_t pair = afdo_cursor_u64 (&pairs);
      if (pair >> 32 == unit && (uint32_t) pair < store->length)
	AFDO_VEC_PUSH (*numbers, (uint32_t) pair);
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
