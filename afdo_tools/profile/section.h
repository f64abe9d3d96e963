/* Opening the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SECTION_H
#define AFDO_SECTION_H

#include "profile/graph_table.h"
#include "support/diagnostic.h"

/* The columns that have an entry for each symbol.  */

enum afdo_symbol_column
{
  AFDO_NAMES,
  AFDO_FILES,
  AFDO_SCHEMAS,
  AFDO_TALLIES,
  AFDO_FINGERPRINTS,
  AFDO_N_SYMBOL_COLUMNS
};

struct afdo_section
{
  /* The name of the file, for messages.  */
  const char *name;

  /* Its size in bytes.  */
  uint64_t size;

  struct afdo_metadata metadata;
  uint32_t n_symbols;

  /* The largest count of a position or block, and the sum of the first.  */
  uint64_t max_count;
  uint64_t total_count;

  /* About how many positions make up 99% of that sum.  */
  uint64_t working_set;

  /* False for version 1, which has no keys, and has its counts among its
     schemas.  */
  bool has_tallies;

  struct afdo_column *columns[AFDO_N_SYMBOL_COLUMNS];
  struct afdo_graph_table graphs;

  /* The parts of the file's contents, and those of version 1.  */
  struct afdo_cursor units, keys, stored[AFDO_N_SYMBOL_COLUMNS];
  struct afdo_cursor graph_index, graph_schemas, graph_tallies;
  struct
  {
    struct afdo_cursor strings, index, bodies, graphs, fingerprints;
  } v1;
};

/* Its members that a file has, with their keys.  */
extern const struct afdo_field afdo_section_fields[];

/* Open the section that begins the SIZE bytes at DATA, from the file NAME.
   Both must outlast *SECTION, which is to be closed even after a failure.  */
extern bool afdo_section_open (struct afdo_section *section, const char *name,
			       const uint8_t *data, size_t size,
			       struct afdo_diagnostics *diag);

/* Release SECTION, and leave it all zeros, which it may be already.  */
extern void afdo_section_close (struct afdo_section *section);

/* Return a hash of what SECTION measured, leaving out its machine graphs.  */
extern uint32_t afdo_section_identity (const struct afdo_section *section);

/* Return the string that COLUMN of SECTION has for symbol number INDEX, or
   NULL if it is damaged.  */
extern const char *afdo_section_string (const struct afdo_section *section,
					enum afdo_symbol_column column,
					uint32_t index);

#endif /* AFDO_SECTION_H */
