/* Finding a body's lines and inlined calls in a tree of counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ALIGN_LINES_H
#define AFDO_ALIGN_LINES_H

#include "match/pairing.h"

/* Set *PAIRING to how the tree ROOT lies over BODY.  */
extern void afdo_pair_lines (struct afdo_pairing *pairing,
			     const struct afdo_body *body,
			     const struct afdo_instance *root);

extern void afdo_pairing_free (struct afdo_pairing *pairing);

#endif /* AFDO_ALIGN_LINES_H */
