/* Checking what the steps of matching hand to one another.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_VERIFY_H
#define AFDO_VERIFY_H

/* No profile, however damaged, can make these assertions fail.  */

#include "match/match.h"

/* Assert that the edges and calls of CFG are in range.  */
extern void afdo_verify_cfg (const struct afdo_cfg *cfg);

/* Assert that the statements of BODY are sorted, and refer to slots, scopes
   and calls that it has.  */
extern void afdo_verify_statements (const struct afdo_body *body);

/* Assert that COUNTS, by slot, are a flow through BODY.  */
extern void afdo_verify_flow (const struct afdo_body *body,
			      const uint64_t *counts);

/* Assert that the match of FUNCTION is fit to be given to GCC.  */
extern void afdo_verify_match (const struct afdo_function *function);

#endif /* AFDO_VERIFY_H */
