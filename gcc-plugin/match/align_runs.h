/* Following the lines of one function through an edit.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ALIGN_RUNS_H
#define AFDO_ALIGN_RUNS_H

#include "match/pairing.h"

/* Some statements of a body.  */

struct afdo_statements
{
  const struct afdo_statement *first, *end;
};

/* Give the STATEMENTS of one scope of BODY the lines that they have in
   INSTANCE.  Note those in PAIRING, with how much was found.  */
extern void afdo_align_runs (struct afdo_pairing *pairing,
			     const struct afdo_body *body,
			     struct afdo_statements statements,
			     const struct afdo_instance *instance);

#endif /* AFDO_ALIGN_RUNS_H */
