/* What callers and callees tell about each other.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CALL_EVIDENCE_H
#define AFDO_CALL_EVIDENCE_H

#include "infer/function_flow.h"

/* Add to each of the N FLOWS, which are sorted by address and solved, what
   the others show about its entry and its calls.  Mark those that change as
   revised.  */
extern void share_call_evidence (struct function_flow *flows, size_t n,
				 const struct sampling *sampling);

#endif /* AFDO_CALL_EVIDENCE_H */
