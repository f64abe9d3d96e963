/* Reading the stock part of a profile file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GCOV_READER_H
#define AFDO_GCOV_READER_H

#include "profile/source_profile.h"
#include "support/diagnostic.h"

/* Set *VERSION to the version, from 1 to 3, whose layout the SIZE bytes at
   DATA have.  Fail if they begin no profile.  NAME names them in messages.  */
extern bool afdo_gcov_version (const char *name, const uint8_t *data,
			       size_t size, unsigned *version,
			       struct afdo_diagnostics *diag);

/* Return how many of those bytes, which have that VERSION, are the first
   stock part, or 0 after an error.  For ours that takes constant time.  */
extern size_t afdo_gcov_size (const char *name, const uint8_t *data,
			      size_t size, unsigned version,
			      struct afdo_diagnostics *diag);

/* Return the profile in such bytes, which are one stock part and no more, or
   NULL.  Entries that repeat are added up.  */
extern struct afdo_profile *afdo_gcov_decode (const char *name,
					      const uint8_t *data, size_t size,
					      unsigned version,
					      struct afdo_diagnostics *diag);

/* The functions of a stock part, numbered in the order of their names.  */
struct afdo_gcov_index;

struct afdo_gcov_totals
{
  uint32_t n_functions;
  uint64_t max_count;
  uint64_t total_count;
};

/* Check the same bytes without decoding them, and set *TOTALS.  Return an
   index from which to fill PROFILE, or NULL.  NAME, DATA, PROFILE and DIAG
   must outlast it.  */
extern struct afdo_gcov_index *afdo_gcov_skim (const char *name,
					       const uint8_t *data,
					       size_t size, unsigned version,
					       struct afdo_profile *profile,
					       struct afdo_gcov_totals *totals,
					       struct afdo_diagnostics *diag);

/* Release INDEX, which may be NULL.  */
extern void afdo_gcov_index_free (struct afdo_gcov_index *index);

extern const char *
afdo_gcov_function_name (const struct afdo_gcov_index *index, uint32_t number);

/* Add function NUMBER of INDEX to its profile, and return its symbol.  Where
   the file repeats a function, the first number stands for all, and the others
   give NULL.  */
extern const struct afdo_symbol *
afdo_gcov_add_function (struct afdo_gcov_index *index, uint32_t number);

/* Return a new array that says, for each function of INDEX, whether it has
   inlined one whose name is WANTED.  That is also given CONTEXT.  */
extern bool *afdo_gcov_find_hosts (const struct afdo_gcov_index *index,
				   bool (*wanted) (const char *, const void *),
				   const void *context);

#endif /* AFDO_GCOV_READER_H */
