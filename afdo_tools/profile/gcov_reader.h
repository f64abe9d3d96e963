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

/* Return the profile in those bytes, which have that VERSION and no section
   after them, or NULL.  Entries that repeat are added up.  */
extern struct afdo_profile *afdo_gcov_decode (const char *name,
					      const uint8_t *data, size_t size,
					      unsigned version,
					      struct afdo_diagnostics *diag);

#endif /* AFDO_GCOV_READER_H */
