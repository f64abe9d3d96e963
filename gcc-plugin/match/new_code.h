/* Guessing how often the code that a profile lacks will run.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_NEW_CODE_H
#define AFDO_NEW_CODE_H

#include "match/unit.h"

/* Return a new array of guesses for BODY of UNIT.  They are GCC's, but for
   what the rest of UNIT shows of its branches.  */
extern double *afdo_revise_guesses (struct afdo_unit *unit,
				    const struct afdo_body *body);

#endif /* AFDO_NEW_CODE_H */
