/* Reading counts off a trace.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRACE_COUNTS_H
#define AFDO_TRACE_COUNTS_H

#include "infer/function_flow.h"

/* Give the arcs of FLOW, which was built from CODE and its traced EVIDENCE,
   their counts.  This takes the place of solving and rounding.  */
extern void trace_count_arcs (struct function_flow *flow,
			      const struct machine_code *code,
			      const struct function_evidence *evidence);

/* Return by how much the overlap of the trace OBSERVATIONS with the counts of
   the whole run can be expected to fall short of 1.  */
extern double trace_expected_loss (const struct observations *observations);

#endif /* AFDO_TRACE_COUNTS_H */
