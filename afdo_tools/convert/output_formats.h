/* The formats that a conversion can write.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OUTPUT_FORMATS_H
#define AFDO_OUTPUT_FORMATS_H

#include "convert/conversion.h"

/* Return the format called NAME, or NULL.  */
extern const struct output_format *output_format_find (const char *name);

#endif /* AFDO_OUTPUT_FORMATS_H */
