/* Reading the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SECTION_READER_H
#define AFDO_SECTION_READER_H

/* Opening a section takes constant time.  Its functions are then decoded one
   by one and added straight to a profile, so a reader pays only for those it
   wants, and a sum of many files needs no memory but its own.  */

#include "profile/source_profile.h"
#include "support/cursor.h"
#include "support/diagnostic.h"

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

  /* The parts of the file's contents.  */
  struct afdo_cursor strings, index, bodies, units, graphs, fingerprints;
};

/* Its members that a file has, with their keys.  */
extern const struct afdo_field afdo_section_fields[];

/* Open the section that begins the SIZE bytes at DATA, from the file NAME.
   Both must outlast *SECTION, which owns nothing.  */
extern bool afdo_section_open (struct afdo_section *section, const char *name,
			       const uint8_t *data, size_t size,
			       struct afdo_diagnostics *diag);

/* Return a hash of what SECTION measured, leaving out its machine graphs.  */
extern uint32_t afdo_section_identity (const struct afdo_section *section);

/* Add SECTION times NUMERATOR / DENOMINATOR to PROFILE, on JOBS threads.
   After a failure, PROFILE may hold any part of it.  */
extern bool afdo_section_add (struct afdo_profile *profile,
			      const struct afdo_section *section,
			      uint64_t numerator, uint64_t denominator,
			      unsigned jobs, struct afdo_diagnostics *diag);

/* Add just the fingerprints of SECTION to PROFILE.  */
extern bool afdo_section_add_fingerprints (struct afdo_profile *profile,
					   const struct afdo_section *section,
					   struct afdo_diagnostics *diag);

/* Add just symbol number INDEX of SECTION, with its function.  Return it as
   PROFILE has it, or NULL.  */
extern const struct afdo_symbol *
afdo_section_add_symbol (struct afdo_profile *profile,
			 const struct afdo_section *section, uint32_t index,
			 struct afdo_diagnostics *diag);

/* Return the name of symbol number INDEX, or NULL if it is damaged.  */
extern const char *
afdo_section_symbol_name (const struct afdo_section *section, uint32_t index);

#endif /* AFDO_SECTION_READER_H */
