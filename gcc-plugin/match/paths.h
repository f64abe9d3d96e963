/* Adding executions to a flow.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PATHS_H
#define AFDO_PATHS_H

#include "match/match.h"

/* Add AMOUNT executions of BLOCK to the COUNTS of BODY, along the likeliest
   path from the entry through it to an end.  */
extern void afdo_add_executions (const struct afdo_body *body,
				 uint64_t *counts, uint32_t block,
				 uint64_t amount);

/* Samples can show a loop and miss the edge into it.  Add executions to the
   COUNTS of BODY until every block that has any is entered.  */
extern void afdo_connect_loops (const struct afdo_body *body,
				uint64_t *counts);

/* Return true if BODY, which has COUNTS, has a path from BLOCK to the exit or
   to another block with no successors.  */
extern bool afdo_reaches_end (const struct afdo_body *body,
			      const uint64_t *counts, uint32_t block);

/* Return a new array of the blocks of CFG that its entry reaches, in
   postorder, and set *LENGTH.  */
extern uint32_t *afdo_postorder (const struct afdo_cfg *cfg, uint32_t *length);

#endif /* AFDO_PATHS_H */
