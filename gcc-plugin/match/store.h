/* The functions of a profile file, decoded on demand.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_STORE_H
#define AFDO_STORE_H

#include "profile/gcov_reader.h"
#include "profile/profile_file.h"

/* Functions are numbered in the order of their names.  A file of ours has an
   index.  Another tool's has none, and is skimmed for one on first use.  */

struct afdo_store
{
  struct afdo_profile_file file;
  struct afdo_diagnostics diag;
  bool is_open;

  /* What has been decoded, or NULL before the first use.  */
  struct afdo_profile *profile;

  /* NULL unless the file is another tool's.  */
  struct afdo_gcov_index *index;

  /* By number: a function's symbol, or NULL until it is decoded.  */
  const struct afdo_symbol **symbols;
  uint32_t length;

  uint64_t max_count;
  uint64_t total_count;
};

/* Open PATH as the cleared STORE.  A failure is left in its diagnostics.  */
extern void afdo_store_open (struct afdo_store *store, const char *path);

extern void afdo_store_close (struct afdo_store *store);

/* Make STORE ready for the calls below.  */
extern void afdo_store_prepare (struct afdo_store *store);

/* Return the number of the first function whose name is not before NAME.  */
extern uint32_t afdo_store_find (const struct afdo_store *store,
				 const char *name);

/* Return the name of function number INDEX.  It is empty if there is none.  */
extern const char *afdo_store_name (const struct afdo_store *store,
				    uint32_t index);

/* Return the instance of function number INDEX, or NULL if there is none.  */
extern const struct afdo_instance *afdo_store_load (struct afdo_store *store,
						    uint32_t index);

typedef AFDO_VEC (uint32_t) afdo_numbers;

/* Append to NUMBERS those of the functions of STORE that may hold code from
   the main file with the afdo_unit_number UNIT.  Another tool's profile has
   no units, so there DEFINES is asked about each name, with CONTEXT.  */
extern void afdo_store_find_unit (const struct afdo_store *store,
				  uint32_t unit,
				  bool (*defines) (const char *, const void *),
				  const void *context, afdo_numbers *numbers);

/* Return a new copy of graph number INDEX of STORE, or NULL.  */
extern struct afdo_graph *afdo_store_graph (struct afdo_store *store,
					    uint32_t index);

#endif /* AFDO_STORE_H */
