/* Reading the section that holds a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SECTION_READER_H
#define AFDO_SECTION_READER_H

/* Functions are decoded one by one and added straight to a profile, so a
   reader pays only for those it wants, and a sum of many files needs no memory
   but its own.  */

#include "profile/section.h"

/* Add SECTION times NUMERATOR / DENOMINATOR to PROFILE, on JOBS threads.
   After a failure, PROFILE may hold any part of it.  If more are to follow,
   it is faster to give them all the same SCHEMAS rather than NULL.  PROFILE
   then lacks counts, and must lose no instance, until those are settled.  */
extern bool afdo_section_add (struct afdo_profile *profile,
			      struct afdo_schemas *schemas,
			      const struct afdo_section *section,
			      uint64_t numerator, uint64_t denominator,
			      unsigned jobs, struct afdo_diagnostics *diag);

/* Give the new PROFILE an outline of SECTION.  All is read and checked, but
   each function is cut down by afdo_instance_outline, and each graph by
   afdo_graph_strip.  */
extern bool afdo_section_outline (struct afdo_profile *profile,
				  const struct afdo_section *section,
				  unsigned jobs,
				  struct afdo_diagnostics *diag);

/* Make the function of SYMBOL in such a PROFILE whole.  */
extern void afdo_section_fill_in (struct afdo_profile *profile,
				  const struct afdo_section *section,
				  const struct afdo_symbol *symbol);

/* Add to PROFILE just the fingerprints of symbol number INDEX of SECTION.  */
extern bool afdo_section_add_fingerprints (struct afdo_profile *profile,
					   const struct afdo_section *section,
					   uint32_t index,
					   struct afdo_diagnostics *diag);

/* Add just that symbol, with its function.  Return it as PROFILE has it, or
   NULL.  */
extern const struct afdo_symbol *
afdo_section_add_symbol (struct afdo_profile *profile,
			 const struct afdo_section *section, uint32_t index,
			 struct afdo_diagnostics *diag);

#endif /* AFDO_SECTION_READER_H */
