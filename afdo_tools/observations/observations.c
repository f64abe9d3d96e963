/* What the captures say about one binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "observations/observations.h"

void
observations_free (struct observations *observations)
{
  afdo_count_table_free (&observations->ranges);
  afdo_count_table_free (&observations->half);
  afdo_count_table_free (&observations->taken);
  afdo_count_table_free (&observations->mispredicted);
  afdo_count_table_free (&observations->thunked);
  afdo_count_table_free (&observations->not_taken);
  afdo_count_table_free (&observations->addresses);
  afdo_count_table_free (&observations->loads);
  context_table_free (&observations->contexts);
}
