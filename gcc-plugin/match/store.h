/* The functions of a profile file, decoded on demand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_STORE_H
#define AFDO_STORE_H

#include "match/match.h"
#include "profile/gcov_reader.h"
#include "profile/graph_table.h"
#include "profile/profile_file.h"

/* Functions are numbered in the order of their names.  A file of ours has an
   index.  Another tool's has none, and is skimmed for one on first use.  */

struct afdo_store
{
  struct afdo_profile_file file;
  struct afdo_diagnostics diag;

  /* What has been decoded, or NULL before the first use.  */
  struct afdo_profile *profile;

  /* NULL unless the file is another tool's.  */
  struct afdo_gcov_index *index;

  /* By number: a function's symbol, or NULL until it is decoded.  */
  const struct afdo_symbol **symbols;
  uint32_t length;
};

/* Open PATH as the cleared STORE.  A failure is left in its diagnostics.  */
extern void afdo_store_open (struct afdo_store *store, const char *path);

/* Make STORE ready to decode functions, and return its totals.  */
extern struct afdo_gcov_totals afdo_store_prepare (struct afdo_store *store);

typedef AFDO_VEC (uint32_t) afdo_numbers;

/* Return the numbers of the graphs in STORE whose names begin with the first
   LENGTH characters of NAME.  If WHOLE, that must be all of the name of their
   function.  */
extern afdo_numbers afdo_store_find_graphs (struct afdo_store *store,
					    const char *name, size_t length,
					    bool whole);

/* Likewise append the out-of-line instances to FOUND.  */
extern void afdo_store_find_instances (struct afdo_store *store,
				       const char *name, size_t length,
				       bool whole,
				       struct afdo_instances *found);

typedef AFDO_VEC (const struct afdo_fingerprint *) afdo_fingerprints;

/* Return the fingerprints in STORE of the functions whose name is the first
   LENGTH characters of NAME.  */
extern afdo_fingerprints
afdo_store_find_fingerprints (struct afdo_store *store, const char *name,
			      size_t length);

/* Append to FOUND the instances in STORE that may hold code from the main file
   with the afdo_unit_number UNIT.  Another tool's profile has no units, so
   there DEFINES is asked about each name, with CONTEXT.  */
extern void afdo_store_find_unit (struct afdo_store *store, uint32_t unit,
				  bool (*defines) (const char *, const void *),
				  const void *context,
				  struct afdo_instances *found);

/* Return a new copy of graph number INDEX of STORE, or NULL.  */
extern struct afdo_graph *afdo_store_graph (struct afdo_store *store,
					    uint32_t index);

#endif /* AFDO_STORE_H */
