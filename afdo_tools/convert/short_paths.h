/* Keeping the folders of a build out of its profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SHORT_PATHS_H
#define AFDO_SHORT_PATHS_H

#include "convert/conversion.h"

/* Note the main files of the units of CONVERSION, whose debug information is
   still open.  */
extern void note_unit_paths (struct conversion *conversion);

/* Make the absolute paths in the source profile of CONVERSION relative.  That
   is the sum of it and those before it.  */
extern void shorten_paths (struct conversion *conversion);

#endif /* AFDO_SHORT_PATHS_H */
