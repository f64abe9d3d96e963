/* The formats that a conversion can write.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OUTPUT_FORMATS_H
#define AFDO_OUTPUT_FORMATS_H

#include "convert/conversion.h"

#endif /* AFDO_OUTPUT_FORMATS_H */
